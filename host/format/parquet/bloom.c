// Split-block Bloom filters. One that cannot be read or understood rules nothing out.
#include "host/format/parquet/skipping.h"
#include "host/format/parquet/to_stored.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_WORDS = 8, BLOCK_BYTES = BLOCK_WORDS * sizeof(uint32_t), LONGEST_HEADER = 64 };

// The one kind of algorithm, hash and compression that the specification has.
enum { STANDARD_KIND = 1 };

static BloomFilter find_filter(Part *part, const Node *leaf, Buffer *buffer) {
    ParquetFile *file = part_file(part);
    BloomFilter filter = {.leaf = leaf};
    ColumnChunk chunk;
    Error ignored;
    if (!part_chunk(part, leaf, &chunk, &ignored) || chunk.bloom_offset == 0)
        return filter;
    Extent header = {chunk.bloom_offset,
                     MIN(LONGEST_HEADER, file->footer.offset - chunk.bloom_offset)};
    if (!file_read(file, header, buffer, &ignored))
        return filter;
    Cursor cursor = cursor_of((Text){buffer->data, buffer->size});
    ThriftValue fields[BLOOM_FIELDS];
    thrift_struct(&cursor, fields, BLOOM_FIELDS);
    uint64_t size = (uint64_t)fields[BLOOM_SIZE].integer;
    bool understood = !cursor.failed && size % BLOCK_BYTES == 0 && size <= INT32_MAX;
    for (size_t field = BLOOM_ALGORITHM; field < BLOOM_FIELDS; field++)
        understood &= thrift_union(fields[field], NULL) == STANDARD_KIND;
    filter.offset = header.offset + (uint64_t)(cursor.at - buffer->data);
    filter.blocks = understood ? size / BLOCK_BYTES : 0;
    return filter;
}

static bool filter_may_hold(Part *part, BloomFilter filter, Scalar value, Buffer *buffer) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    Error ignored;
    Text stored;
    if (!scalar_to_stored(filter.leaf, value, buffer, &stored, &ignored))
        return true;
    uint64_t hash = XXH64(stored.data, stored.size, 0);
    Extent block = {filter.offset + ((hash >> 32) * filter.blocks >> 32) * BLOCK_BYTES,
                    BLOCK_BYTES};
    if (!file_read(part_file(part), block, buffer, &ignored))
        return true;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        TRY(load_32(buffer->data + 4 * i) >> ((uint32_t)hash * salts[i] >> 27) & 1);
    return true;
}

// A filter is of stored bytes, so it is no use where a value can be stored in several ways.
static bool has_one_stored_form(const Node *leaf) {
    return node_is_flat(leaf) && leaf->type.kind != TYPE_NULL && leaf->type.kind != TYPE_BOOL &&
           leaf->form != FORM_INT96 &&
           !(leaf->form == FORM_BIG_ENDIAN && leaf->physical == PHYSICAL_BYTE_ARRAY);
}

bool part_may_contain(Part *part, size_t column, Scalar value) {
    const Node *leaf = part_node(part, column);
    bool is_real = type_domain(leaf->type) == DOMAIN_REAL;
    if (!has_one_stored_form(leaf) || (is_real && __builtin_isnan(value.real)))
        return true;
    BloomFilter *filter = &((Place *)part->state)->bloom;
    Buffer buffer = {.memory = part->arena->memory};
    if (filter->leaf != leaf)
        *filter = find_filter(part, leaf, &buffer);
    bool may = filter->blocks == 0 || filter_may_hold(part, *filter, value, &buffer) ||
               (is_real && value.real == 0 &&
                filter_may_hold(part, *filter, (Scalar){.real = -value.real}, &buffer));
    buffer_free(&buffer);
    return may;
}
