#include "host/format/parquet/write_footer.h"

#include "host/base/version.h"
#include "host/format/parquet/thrift_writer.h"

// A chunk's description ends at this place in the footer's `groups`.
typedef struct ChunkEnd {
    size_t place;
    size_t column_index_size;
    size_t offset_index_size;
} ChunkEnd;

FooterWriter footer_writer(Memory *memory) {
    Buffer empty = {.memory = memory};
    return (FooterWriter){
        .groups = empty, .column_indexes = empty, .offset_indexes = empty, .chunk_ends = empty};
}

void footer_writer_free(FooterWriter *footer) {
    buffer_free(&footer->groups);
    buffer_free(&footer->column_indexes);
    buffer_free(&footer->offset_indexes);
    buffer_free(&footer->chunk_ends);
}

static bool add_indexes(FooterWriter *footer, const ChunkDetails *chunk, uint64_t offset,
                        Error *error) {
    footer->lacks_an_index |= !chunk->locations.size;
    if (footer->lacks_an_index)
        return true;
    size_t start = footer->offset_indexes.size;
    ThriftWriter thrift = {.out = &footer->offset_indexes, .error = error};
    put_offset_index(&thrift, chunk->locations, offset);
    Text bounds = chunk->column_index;
    ChunkEnd end = {footer->groups.size, bounds.size, footer->offset_indexes.size - start};
    return !thrift.failed && buffer_append(&footer->chunk_ends, &end, sizeof end, error) &&
           (!bounds.size ||
            buffer_append(&footer->column_indexes, bounds.data, bounds.size, error));
}

static void put_path(ThriftWriter *thrift, const Node *node, size_t below) {
    if (!node->parent) {
        thrift_put_list(thrift, COLUMN_PATH, THRIFT_BINARY, below);
        return;
    }
    put_path(thrift, node->parent, below + 1);
    thrift_put_binary(thrift, NO_FIELD, node->name);
}

// Moves the offsets past the chunk and its filter, and returns its uncompressed size.
static uint64_t put_chunk(FooterWriter *footer, ThriftWriter *thrift, const Node *leaf,
                          ByteCursor *details, uint64_t *offset, uint64_t *bloom_offset) {
    ChunkDetails taken = take_chunk_details(details);
    ChunkRecord record = taken.record;
    ThriftValue statistics = {THRIFT_STRUCT, 0, taken.statistics};
    ThriftValue metadata = {THRIFT_LIST, 0, taken.metadata};
    thrift_begin(thrift, NO_FIELD);
    thrift_put_i64(thrift, CHUNK_OFFSET, 0);
    thrift_begin(thrift, CHUNK_COLUMN);
    thrift_put_i32(thrift, COLUMN_PHYSICAL, leaf->physical);
    thrift_put_list(thrift, COLUMN_ENCODINGS, THRIFT_I32,
                    (size_t)__builtin_popcountll(record.encodings));
    for (uint64_t encodings = record.encodings; encodings; encodings &= encodings - 1)
        thrift_put_i32(thrift, NO_FIELD, __builtin_ctzll(encodings));
    put_path(thrift, leaf, 0);
    thrift_put_i32(thrift, COLUMN_CODEC, record.codec);
    thrift_put_i64(thrift, COLUMN_ENTRIES, record.entries);
    thrift_put_i64(thrift, COLUMN_SIZE, record.size);
    thrift_put_i64(thrift, COLUMN_STORED_SIZE, record.stored_size);
    if (record.metadata_size)
        thrift_put_encoded(thrift, COLUMN_METADATA, metadata);
    thrift_put_i64(thrift, COLUMN_DATA_OFFSET, *offset + record.dictionary_size);
    if (record.dictionary_size)
        thrift_put_i64(thrift, COLUMN_DICTIONARY_OFFSET, *offset);
    thrift_put_encoded(thrift, COLUMN_STATISTICS, statistics);
    if (record.bloom_size) {
        thrift_put_i64(thrift, COLUMN_BLOOM_OFFSET, *bloom_offset);
        thrift_put_i32(thrift, COLUMN_BLOOM_SIZE, (int64_t)record.bloom_size);
    }
    thrift_end(thrift);
    thrift->failed = thrift->failed || !add_indexes(footer, &taken, *offset, thrift->error);
    thrift_end(thrift);
    *offset += record.stored_size;
    *bloom_offset += record.bloom_size;
    return record.size;
}

static bool add_group(FooterWriter *footer, ByteCursor *details, uint64_t *offset, Error *error) {
    const Node *root = footer->root;
    ThriftValue sorting = {.type = THRIFT_LIST};
    GroupRecord group = take_group_details(details, &sorting.bytes);
    ThriftWriter thrift = {.out = &footer->groups, .error = error};
    uint64_t size = 0, start = *offset, bloom_offset = start;
    ByteCursor ahead = *details;
    for (size_t i = 0; i < root->leaves; i++)
        bloom_offset += take_chunk_details(&ahead).record.stored_size;
    thrift_begin(&thrift, NO_FIELD);
    thrift_put_list(&thrift, GROUP_CHUNKS, THRIFT_STRUCT, root->leaves);
    for (const Node *node = root; node < root + root->size; node++)
        if (node_is_leaf(node))
            size += put_chunk(footer, &thrift, node, details, offset, &bloom_offset);
    thrift_put_i64(&thrift, GROUP_SIZE, size);
    thrift_put_i64(&thrift, GROUP_ROWS, group.rows);
    if (group.sorting_size)
        thrift_put_encoded(&thrift, GROUP_SORTING, sorting);
    thrift_put_i64(&thrift, GROUP_OFFSET, start);
    thrift_put_i64(&thrift, GROUP_STORED_SIZE, *offset - start);
    thrift_end(&thrift);
    *offset = bloom_offset;
    footer->group_count++;
    footer->rows += group.rows;
    return !thrift.failed;
}

bool footer_add_groups(FooterWriter *footer, const Piece *piece, uint64_t offset, Error *error) {
    ByteCursor details = cursor_of((Text){piece->details.data, piece->details.size});
    while (cursor_left(&details))
        TRY(add_group(footer, &details, &offset, error));
    return true;
}

static void put_present(ThriftWriter *thrift, unsigned field, int32_t value) {
    if (value != ABSENT)
        thrift_put_i32(thrift, field, value);
}

static void put_element(ThriftWriter *thrift, const Node *node) {
    thrift_begin(thrift, NO_FIELD);
    put_present(thrift, ELEMENT_PHYSICAL, node->physical);
    put_present(thrift, ELEMENT_LENGTH, node->length);
    put_present(thrift, ELEMENT_REPETITION, node->repetition);
    thrift_put_binary(thrift, ELEMENT_NAME, node->name);
    if (!node_is_leaf(node))
        thrift_put_i32(thrift, ELEMENT_CHILDREN, node->children);
    put_present(thrift, ELEMENT_CONVERTED, node->converted);
    put_present(thrift, ELEMENT_SCALE, node->scale);
    put_present(thrift, ELEMENT_PRECISION, node->precision);
    if (node->id.type)
        thrift_put_i32(thrift, ELEMENT_ID, node->id.integer);
    thrift_put_encoded(thrift, ELEMENT_LOGICAL, node->logical);
    thrift_end(thrift);
}

static void put_pairs(ThriftWriter *thrift, Metadata metadata) {
    if (metadata.count)
        thrift_put_list(thrift, FILE_METADATA, THRIFT_STRUCT, metadata.count);
    for (size_t i = 0; i < metadata.count; i++) {
        thrift_begin(thrift, NO_FIELD);
        thrift_put_binary(thrift, PAIR_KEY, metadata.pairs[i].key);
        if (metadata.pairs[i].value.data)
            thrift_put_binary(thrift, PAIR_VALUE, metadata.pairs[i].value);
        thrift_end(thrift);
    }
}

static void put_place(ThriftWriter *thrift, unsigned offset_field, uint64_t *offset, size_t size) {
    if (!size)
        return;
    thrift_put_i64(thrift, offset_field, *offset);
    thrift_put_i32(thrift, offset_field + 1, (int64_t)size);
    *offset += size;
}

// All the column indexes lie from `bounds` on, and then all the offset indexes.
static bool put_groups(const FooterWriter *footer, uint64_t bounds, Buffer *out, Error *error) {
    const ChunkEnd *ends = (const ChunkEnd *)footer->chunk_ends.data;
    size_t count = footer->lacks_an_index ? 0 : footer->chunk_ends.size / sizeof *ends, done = 0;
    uint64_t offsets = bounds + footer->column_indexes.size;
    for (size_t i = 0; i < count; done = ends[i++].place) {
        TRY(buffer_append(out, footer->groups.data + done, ends[i].place - done, error));
        ThriftWriter thrift = {.out = out, .error = error, .last_field = {CHUNK_COLUMN}};
        put_place(&thrift, CHUNK_OFFSET_INDEX, &offsets, ends[i].offset_index_size);
        put_place(&thrift, CHUNK_COLUMN_INDEX, &bounds, ends[i].column_index_size);
        TRY(!thrift.failed);
    }
    return !footer->groups.size ||
           buffer_append(out, footer->groups.data + done, footer->groups.size - done, error);
}

static bool encode(const FooterWriter *footer, uint64_t indexes_offset, Buffer *out, Error *error) {
    const Node *root = footer->root;
    TRY(footer->lacks_an_index ||
        (buffer_append(out, footer->column_indexes.data, footer->column_indexes.size, error) &&
         buffer_append(out, footer->offset_indexes.data, footer->offset_indexes.size, error)));
    size_t start = out->size;
    ThriftWriter thrift = {.out = out, .error = error};
    thrift_begin(&thrift, NO_FIELD);
    thrift_put_i32(&thrift, FILE_VERSION, footer->version);
    thrift_put_list(&thrift, FILE_SCHEMA, THRIFT_STRUCT, root->size);
    for (const Node *node = root; node < root + root->size; node++)
        put_element(&thrift, node);
    thrift_put_i64(&thrift, FILE_ROWS, footer->rows);
    thrift_put_list(&thrift, FILE_GROUPS, THRIFT_STRUCT, footer->group_count);
    TRY(!thrift.failed && put_groups(footer, indexes_offset, out, error));
    put_pairs(&thrift, footer->metadata);
    thrift_put_binary(&thrift, FILE_CREATOR, text_of("bitfilter version " BITFILTER_VERSION));
    thrift_put_list(&thrift, FILE_ORDERS, THRIFT_STRUCT, root->leaves);
    for (size_t i = 0; i < root->leaves; i++)
        thrift_put_choice(&thrift, NO_FIELD, ORDER_OF_TYPE);
    thrift_end(&thrift);
    TRY(!thrift.failed);
    if (out->size - start > INT32_MAX)
        return FAIL(error, "the Parquet footer would exceed 2 GiB; write several files");
    return buffer_append(out, &(uint32_t){(uint32_t)(out->size - start)}, sizeof(uint32_t),
                         error) &&
           buffer_append(out, PARQUET_MAGIC, PARQUET_MAGIC_BYTES, error);
}

bool footer_write(const FooterWriter *footer, Sink *sink, Error *error) {
    Buffer bytes = {.memory = footer->groups.memory};
    bool written = encode(footer, sink_position(sink), &bytes, error) &&
                   sink_write(sink, bytes.data, bytes.size, error);
    buffer_free(&bytes);
    return written;
}
