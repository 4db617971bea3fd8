// Split-block Bloom filters. One that cannot be read or understood rules nothing out.
#include "host/format/parquet/bloom.h"

#include "host/format/parquet/calendar.h"
#include "host/format/parquet/skipping.h"
#include "host/format/parquet/thrift_writer.h"
#include "host/format/parquet/to_stored.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { BLOCK_WORDS = 8, BLOCK_BYTES = BLOCK_WORDS * sizeof(uint32_t), LONGEST_HEADER = 64 };

// The one kind of algorithm, hash and compression that the specification has.
enum { STANDARD_KIND = 1 };

// A filter has at least this many, for about one false positive in 750.
enum { BITS_PER_VALUE = 16 };

enum { PROBES_BEFORE_PREFETCH = 3 };

// Arrow's reader takes no more.
#define LARGEST_FILTER (128 * MIB)

static uint64_t block_offset(uint64_t hash, uint64_t blocks) {
    return ((hash >> 32) * blocks >> 32) * BLOCK_BYTES;
}

static uint32_t bit_in_word(uint64_t hash, size_t word) {
    static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                                0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    return 1U << ((uint32_t)hash * salts[word] >> 27);
}

// One that is missing or malformed has no blocks. Only reading can fail.
static bool find_filter(Part *part, const Node *leaf, Buffer *buffer, BloomFilter *filter,
                        Error *error) {
    ParquetFile *file = part_file(part);
    uint64_t end = file->footer.offset;
    *filter = (BloomFilter){.leaf = leaf};
    ColumnChunk chunk;
    if (!part_chunk(part, leaf, &chunk, error) || chunk.bloom_offset == 0 ||
        chunk.bloom_offset >= end)
        return true;
    ByteRange header = {chunk.bloom_offset, MIN(LONGEST_HEADER, end - chunk.bloom_offset)};
    TRY(file_read(file, header, buffer, error));
    ByteCursor cursor = cursor_of((Text){buffer->data, buffer->size});
    ThriftValue fields[BLOOM_FIELDS];
    thrift_struct(&cursor, fields, BLOOM_FIELDS);
    uint64_t size = (uint64_t)fields[BLOOM_SIZE].integer;
    bool understood = !cursor.failed && size % BLOCK_BYTES == 0 && size <= INT32_MAX;
    for (size_t field = BLOOM_ALGORITHM; field < BLOOM_FIELDS; field++)
        understood &= thrift_union(fields[field], NULL) == STANDARD_KIND;
    filter->header_offset = header.offset;
    filter->offset = header.offset + (uint64_t)(cursor.at - buffer->data);
    filter->blocks = understood && size <= end - filter->offset ? size / BLOCK_BYTES : 0;
    return true;
}

static bool filter_may_hold(Part *part, BloomFilter filter, Scalar value, Buffer *buffer) {
    Error ignored;
    Text stored;
    if (!scalar_to_stored(filter.leaf, value, buffer, &stored, &ignored))
        return true;
    uint64_t hash = XXH64(stored.data, stored.size, 0);
    ByteRange block = {filter.offset + block_offset(hash, filter.blocks), BLOCK_BYTES};
    if (!file_read(part_file(part), block, buffer, &ignored))
        return true;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        TRY(load_32(buffer->data + 4 * i) & bit_in_word(hash, i));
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
    if (!leaf || !has_one_stored_form(leaf))
        return true;
    bool is_real = type_domain(leaf->type) == DOMAIN_REAL;
    if ((leaf->calendar && calendar_is_ancient(leaf, value)) ||
        (is_real && __builtin_isnan(value.real)))
        return true;
    BloomFilter *filter = &((ParquetPart *)part->state)->bloom;
    Buffer buffer = {.memory = part->arena->memory};
    Error ignored;
    if (filter->leaf != leaf)
        (void)find_filter(part, leaf, &buffer, filter, &ignored);
    // In an object, each block that is asked for by itself takes a request.
    if (++filter->probes == PROBES_BEFORE_PREFETCH)
        source_prefetch(part_file(part)->source,
                        &(ByteRange){filter->offset, filter->blocks * BLOCK_BYTES}, 1, true,
                        part->arena);
    bool may = filter->blocks == 0 || filter_may_hold(part, *filter, value, &buffer) ||
               (is_real && value.real == 0 &&
                filter_may_hold(part, *filter, (Scalar){.real = -value.real}, &buffer));
    buffer_free(&buffer);
    return may;
}

// Writers leave some chunks of a column without one, by whether they have a dictionary.
void bloom_mark_leaves(ParquetFile *file) {
    if (file->has_marked_bloom_filters)
        return;
    file->has_marked_bloom_filters = true;
    const Footer *footer = &file->footer;
    for (Node *leaf = footer->nodes; leaf < footer->nodes + footer->nodes->size; leaf++) {
        if (!node_is_leaf(leaf) || leaf->physical == PHYSICAL_BOOLEAN)
            continue;
        ColumnChunk chunk;
        Error ignored;
        for (size_t i = 0; i < footer->group_count && !leaf->has_bloom_filter; i++)
            leaf->has_bloom_filter =
                footer_chunk(footer, &footer->groups[i], leaf, &chunk, &ignored) &&
                chunk.bloom_offset;
    }
}

bool bloom_copy(Part *part, const Node *leaf, Buffer *temporary, Buffer *out, Error *error) {
    BloomFilter filter;
    TRY(find_filter(part, leaf, temporary, &filter, error));
    if (!filter.blocks)
        return true;
    ByteRange whole = {filter.header_offset,
                       filter.offset + filter.blocks * BLOCK_BYTES - filter.header_offset};
    return file_read(part_file(part), whole, temporary, error) &&
           buffer_append(out, temporary->data, temporary->size, error);
}

static void insert_all(Text stored, size_t width, char *bits, uint64_t blocks) {
    for (ByteCursor cursor = cursor_of(stored); cursor_left(&cursor);) {
        Text value = width ? cursor_take(&cursor, width) : cursor_sized(&cursor);
        uint64_t hash = XXH64(value.data, value.size, 0);
        char *word = bits + block_offset(hash, blocks);
        for (size_t i = 0; i < BLOCK_WORDS; i++, word += sizeof(uint32_t))
            memcpy(word, &(uint32_t){load_32(word) | bit_in_word(hash, i)}, sizeof(uint32_t));
    }
}

// Its size is a power of two, which some readers require.
bool bloom_build(const Node *leaf, const Vector *values, Buffer *temporary, Buffer *out,
                 Error *error) {
    size_t size = BLOCK_BYTES;
    while (size < MIN((size_t)values->rows * BITS_PER_VALUE / 8, LARGEST_FILTER))
        size *= 2;
    ThriftWriter header = {.out = out, .error = error};
    thrift_begin(&header, NO_FIELD);
    thrift_put_i32(&header, BLOOM_SIZE, (int64_t)size);
    for (unsigned field = BLOOM_ALGORITHM; field < BLOOM_FIELDS; field++)
        thrift_put_choice(&header, field, STANDARD_KIND);
    thrift_end(&header);
    char *bits = header.failed ? NULL : buffer_reserve(out, size, error);
    TRY(bits);
    memset(bits, 0, size);
    out->size += size;
    for (uint32_t first = 0, count; first < values->rows; first += count) {
        count = MIN(values->rows - first, TILE_ROWS);
        temporary->size = 0;
        TRY(to_stored(leaf, values, first, count, temporary, error));
        insert_all((Text){temporary->data, temporary->size}, leaf_width(leaf), bits,
                   size / BLOCK_BYTES);
    }
    return true;
}
