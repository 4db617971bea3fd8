#include "host/format/parquet/footer.h"

#include "host/format/parquet/encodings.h"

enum { TAIL_BYTES = sizeof(uint32_t) + PARQUET_MAGIC_BYTES };

#define ENCRYPTED "is encrypted, which bitfilter cannot read; decrypt it first"

static bool read_bytes(const Source *source, Arena *arena, Footer *footer, Error *error) {
    uint64_t size = source_size(source);
    char tail[TAIL_BYTES] = {0};
    if (size >= PARQUET_MAGIC_BYTES + TAIL_BYTES)
        TRY(source_read_at(source, size - TAIL_BYTES, tail, TAIL_BYTES, error));
    Text magic = {tail + sizeof(uint32_t), PARQUET_MAGIC_BYTES};
    if (text_starts_with(magic, PARQUET_ENCRYPTED_MAGIC))
        return FAIL(error, "the Parquet file " ENCRYPTED);
    if (!text_starts_with(magic, PARQUET_MAGIC))
        return FAIL(error, "it does not end in a Parquet footer: it is truncated, still being "
                           "written, or not Parquet");
    uint32_t length = load_32(tail);
    if (length > size - PARQUET_MAGIC_BYTES - TAIL_BYTES)
        return DAMAGED(error, "its footer is longer than the file");
    source_note_footer(source, length + TAIL_BYTES);
    char *bytes = arena_allocate(arena, length, 1, error);
    TRY(bytes);
    footer->bytes = (Text){bytes, length};
    footer->offset = size - TAIL_BYTES - length;
    return source_read_at(source, footer->offset, bytes, length, error);
}

static bool read_schema(ByteCursor *cursor, ThriftType type, Arena *arena, Footer *footer,
                        Error *error) {
    size_t count = thrift_struct_list(cursor, type);
    ByteCursor ahead = *cursor;
    for (size_t i = 0; i < count && !ahead.failed; i++)
        node_read(&ahead);
    if (ahead.failed || footer->nodes)
        return DAMAGED(error, "its schema is malformed");
    TRY(footer->nodes = ARENA_ARRAY(arena, Node, count, error));
    for (size_t i = 0; i < count; i++)
        footer->nodes[i] = node_read(cursor);
    return nodes_link(footer->nodes, count, error);
}

static bool find_chunks(ByteCursor *cursor, ThriftType type, Arena *arena, const Footer *footer,
                        RowGroup *group, Error *error) {
    size_t count = thrift_struct_list(cursor, type);
    if (count != footer->nodes->leaves)
        return DAMAGED(error, "a row group does not have the columns of the schema");
    TRY(group->chunks = ARENA_ARRAY(arena, uint32_t, count, error));
    for (size_t i = 0; i < count; i++) {
        group->chunks[i] = (uint32_t)(cursor->at - footer->bytes.data);
        thrift_value(cursor, THRIFT_STRUCT);
    }
    return true;
}

// A row group without rows or columns is left out.
static bool read_group(ByteCursor *cursor, Arena *arena, Footer *footer, Error *error) {
    RowGroup group = {.rows = UINT64_MAX};
    for (ThriftField field = {0}; thrift_next_field(cursor, &field);) {
        if (field.id == GROUP_CHUNKS) {
            TRY(find_chunks(cursor, field.type, arena, footer, &group, error));
            continue;
        }
        ThriftValue value = thrift_value(cursor, field.type);
        if (field.id == GROUP_SIZE)
            group.size = (uint64_t)value.integer;
        else if (field.id == GROUP_ROWS)
            group.rows = (uint64_t)value.integer;
        else if (field.id == GROUP_SORTING)
            group.sorting = value;
    }
    if (!group.chunks || group.rows > INT64_MAX - footer->rows)
        return DAMAGED(error, "a row group is malformed");
    if (group.rows == 0 || footer->nodes->leaves == 0)
        return true;
    TRY(ARENA_GROW(arena, footer->groups, footer->group_count, error));
    footer->groups[footer->group_count++] = group;
    footer->rows += group.rows;
    return true;
}

static bool read_orders(ThriftValue orders, Arena *arena, Footer *footer, Error *error) {
    size_t leaves = footer->nodes->leaves;
    TRY(footer->orders = ARENA_ZEROED(arena, uint8_t, leaves, error));
    ThriftList list = thrift_list(orders);
    for (size_t i = 0, count = list.left == leaves ? leaves : 0; i < count; i++) {
        unsigned order = thrift_union(thrift_item(&list), NULL);
        footer->orders[i] = (uint8_t)MIN(order, UINT8_MAX);
    }
    return true;
}

static bool read_pairs(ThriftValue list, Arena *arena, Footer *footer, Error *error) {
    for (ThriftList pairs = thrift_list(list); pairs.left;) {
        ThriftValue fields[PAIR_FIELDS];
        thrift_fields(thrift_item(&pairs), fields, PAIR_FIELDS);
        Pair pair = {.key = fields[PAIR_KEY].bytes, .value = fields[PAIR_VALUE].bytes};
        TRY(fields[PAIR_KEY].type != THRIFT_BINARY ||
            metadata_add(&footer->metadata, pair, arena, error));
    }
    return true;
}

bool footer_read(const Source *source, Arena *arena, Footer *footer, Error *error) {
    *footer = (Footer){0};
    TRY(read_bytes(source, arena, footer, error));
    ByteCursor cursor = cursor_of(footer->bytes);
    ThriftValue fields[FILE_ENCRYPTION] = {0};
    for (ThriftField field = {0}; thrift_next_field(&cursor, &field);) {
        if (field.id == FILE_SCHEMA) {
            TRY(read_schema(&cursor, field.type, arena, footer, error));
        } else if (field.id == FILE_GROUPS && footer->nodes) {
            for (size_t count = thrift_struct_list(&cursor, field.type); count; count--)
                TRY(read_group(&cursor, arena, footer, error));
        } else {
            ThriftValue value = thrift_value(&cursor, field.type);
            if (field.id < COUNT_OF(fields))
                fields[field.id] = value;
        }
    }
    if (cursor.failed || !footer->nodes || !fields[FILE_ROWS].type || fields[FILE_GROUPS].type)
        return DAMAGED(error, "its footer is malformed");
    if (footer->nodes->leaves == 0)
        return FAIL(error, "the Parquet file has no columns");
    // Some writers leave the total at zero.
    if (fields[FILE_ROWS].integer && (uint64_t)fields[FILE_ROWS].integer != footer->rows)
        return DAMAGED(error, "its row groups do not add up to its number of rows");
    TRY(read_pairs(fields[FILE_METADATA], arena, footer, error));
    footer->creator = fields[FILE_CREATOR].bytes;
    footer->version = fields[FILE_VERSION].integer;
    return read_orders(fields[FILE_ORDERS], arena, footer, error);
}

static ByteRange range_of(ThriftValue offset, ThriftValue size) {
    return (ByteRange){(uint64_t)offset.integer, (uint64_t)size.integer};
}

// A scan asks for each chunk several times, so the inner struct is not skipped before it is read.
static void read_chunk(ByteCursor cursor, ThriftValue *outer, ThriftValue *inner) {
    for (ThriftField field = {0}; thrift_next_field(&cursor, &field);) {
        if (field.id == CHUNK_COLUMN && field.type == THRIFT_STRUCT) {
            thrift_struct(&cursor, inner, COLUMN_FIELDS);
            continue;
        }
        ThriftValue value = thrift_value(&cursor, field.type);
        if (field.id < CHUNK_FIELDS)
            outer[field.id] = value;
    }
}

bool footer_chunk(const Footer *footer, const RowGroup *group, const Node *leaf, ColumnChunk *chunk,
                  Error *error) {
    ByteCursor cursor = cursor_of(footer->bytes);
    cursor.at += group->chunks[leaf->first_leaf];
    ThriftValue outer[CHUNK_FIELDS] = {0}, inner[COLUMN_FIELDS] = {0}, sizes[SIZES_FIELDS];
    read_chunk(cursor, outer, inner);
    thrift_fields(inner[COLUMN_SIZES], sizes, SIZES_FIELDS);
    if (outer[CHUNK_ENCRYPTION].type)
        return FAIL(error, "the column " ENCRYPTED);
    if (outer[CHUNK_PATH].bytes.size)
        return FAIL(error, "the data is in another file; read that one instead");
    // The dictionary's offset is unreliable: some writers omit it, and some set it without a
    // dictionary. It is used only if it lies before the first data page.
    ThriftValue start = inner[COLUMN_DATA_OFFSET], dictionary = inner[COLUMN_DICTIONARY_OFFSET];
    if (dictionary.integer >= PARQUET_MAGIC_BYTES && dictionary.integer < start.integer)
        start = dictionary;
    *chunk = (ColumnChunk){
        .codec = thrift_integer_or(inner[COLUMN_CODEC], ABSENT),
        .entries = (uint64_t)inner[COLUMN_ENTRIES].integer,
        .size = (uint64_t)inner[COLUMN_SIZE].integer,
        .text_size = (uint64_t)sizes[SIZES_TEXT].integer,
        .pages = range_of(start, inner[COLUMN_STORED_SIZE]),
        .dictionary_size = (uint64_t)inner[COLUMN_DATA_OFFSET].integer - (uint64_t)start.integer,
        .offset_index = range_of(outer[CHUNK_OFFSET_INDEX], outer[CHUNK_OFFSET_INDEX_SIZE]),
        .column_index = range_of(outer[CHUNK_COLUMN_INDEX], outer[CHUNK_COLUMN_INDEX_SIZE]),
        .bloom_offset = (uint64_t)inner[COLUMN_BLOOM_OFFSET].integer,
        .bloom_size = (uint64_t)inner[COLUMN_BLOOM_SIZE].integer,
        .encodings = inner[COLUMN_ENCODINGS],
        .statistics = inner[COLUMN_STATISTICS],
        .metadata = inner[COLUMN_METADATA],
        .page_counts = inner[COLUMN_PAGE_COUNTS],
    };
    if (thrift_integer_or(inner[COLUMN_PHYSICAL], ABSENT) != leaf->physical)
        return DAMAGED(error, "a column chunk does not have the type of the schema");
    if (leaf->max_repetition ? chunk->entries < group->rows : chunk->entries != group->rows)
        return DAMAGED(error, "a column chunk does not have the rows of its row group");
    return true;
}

PageTally footer_page_counts(const ColumnChunk *chunk) {
    PageTally tally = {0};
    for (ThriftList counts = thrift_list(chunk->page_counts); counts.left;) {
        ThriftValue count[PAGE_COUNT_FIELDS];
        thrift_fields(thrift_item(&counts), count, PAGE_COUNT_FIELDS);
        uint32_t pages = (uint32_t)count[PAGE_COUNT_PAGES].integer;
        tally.all += pages;
        if (count[PAGE_COUNT_KIND].integer != PAGE_DICTIONARY &&
            !is_dictionary_encoding(count[PAGE_COUNT_ENCODING].integer))
            tally.without_codes += pages;
    }
    return tally;
}

Codec codec_from_parquet(int64_t codec) {
    static const Codec codecs[] = {CODEC_NONE,   CODEC_SNAPPY, CODEC_GZIP, CODEC_DEFAULT,
                                   CODEC_BROTLI, CODEC_LZ4,    CODEC_ZSTD, CODEC_LZ4};
    return (uint64_t)codec < COUNT_OF(codecs) ? codecs[codec] : CODEC_DEFAULT;
}
