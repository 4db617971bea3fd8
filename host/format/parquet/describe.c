// Walks a column chunk's page headers, and describes the pages that have a wanted row. Their bodies
// are read later, when the backend has room for them.
#include "host/format/parquet/describe.h"

#include "host/format/parquet/split_group.h"

// These cannot be split, so a kernel would take longer over a larger page than the host does.
#define LONGEST_LZ4_PAGE (2 * MIB)
#define LONGEST_ZSTD_PAGE (4 * MIB)

// The backend decodes whole pages, and holds a task for each. Past these limits, which only odd
// files reach, that would take far more memory than the rows do.
enum { MOST_EXCESS = 8, SPARE_ROWS = 1 << 20, ROWS_PER_PAGE = 64, SPARE_PAGES = 4096 };

// The host tests a dictionary's entries where the rows are this many times more.
enum { ROWS_PER_ENTRY = 8 };

enum { SAMPLED_GROUPS = 4, SHORT_DICTIONARY_BYTES = 2048, LONG_DICTIONARY_BYTES = 1 << 17 };

typedef struct Description {
    PageReader reader;
    EncodedColumn *column;
    Page *pages; // the same ones as the column's
} Description;

static bool has_encoding(const ColumnChunk *chunk, int64_t encoding) {
    for (ThriftList encodings = thrift_list(chunk->encodings); encodings.left;)
        if (thrift_item(&encodings).integer == encoding)
            return true;
    return false;
}

static bool can_describe(const Node *leaf, const ColumnChunk *chunk) {
    return leaf->type.kind != TYPE_NULL && !leaf->calendar &&
           codec_from_parquet(chunk->codec) != CODEC_DEFAULT &&
           !has_encoding(chunk, PARQUET_DELTA_BYTE_ARRAY);
}

// PAGES_UNCOMPRESSED also stands for one that the reader must expand.
static PageCodec backend_codec(int64_t codec, uint32_t page_size) {
    return codec == PARQUET_SNAPPY                                     ? PAGES_SNAPPY
           : codec == PARQUET_LZ4_RAW && page_size <= LONGEST_LZ4_PAGE ? PAGES_LZ4
           : codec == PARQUET_ZSTD && page_size <= LONGEST_ZSTD_PAGE   ? PAGES_ZSTD
                                                                       : PAGES_UNCOMPRESSED;
}

static bool needs_host_codec(int64_t codec, uint32_t page_size) {
    return codec != PARQUET_UNCOMPRESSED && backend_codec(codec, page_size) == PAGES_UNCOMPRESSED;
}

// A writer that does not count its pages is taken to make short ones.
static uint32_t mean_page_size(const ColumnChunk *chunk) {
    uint64_t pages = footer_page_counts(chunk).all;
    return pages ? (uint32_t)MIN(chunk->size / pages, UINT32_MAX) : 0;
}

bool encoded_size(const Reader *reader, const Part *part, size_t column, EncodedSize *size) {
    const Footer *footer = &((const ParquetFile *)reader)->footer;
    const Node *leaf = reader->schema.fields[column].origin.detail;
    TRY(leaf && node_is_flat(leaf) && footer->group_count);
    size_t count = part ? 1 : MIN(footer->group_count, (size_t)SAMPLED_GROUPS);
    double rows = 0, stored = 0, expanded = 0;
    *size = (EncodedSize){.has_short_dictionary = true, .outgrows_dictionary = !part};
    for (size_t i = 0; i < count; i++) {
        const RowGroup *group = part ? ((const ParquetPart *)part->state)->group
                                     : footer->groups + i * footer->group_count / count;
        ColumnChunk chunk;
        Error ignored;
        TRY(footer_chunk(footer, group, leaf, &chunk, &ignored) && can_describe(leaf, &chunk));
        rows += (double)group->rows;
        stored += (double)chunk.pages.size;
        expanded += (double)chunk.size;
        size->has_short_dictionary &=
            chunk.dictionary_size && chunk.dictionary_size <= SHORT_DICTIONARY_BYTES;
        size->outgrows_dictionary = size->outgrows_dictionary &&
                                    chunk.dictionary_size >= LONG_DICTIONARY_BYTES &&
                                    footer_page_counts(&chunk).without_codes;
        size->codec = codec_from_parquet(chunk.codec);
        size->is_expanded_by_reader |= needs_host_codec(chunk.codec, mean_page_size(&chunk));
    }
    size->stored = stored / rows;
    size->expanded = expanded / rows;
    return true;
}

static bool translate_encoding(const Node *leaf, int64_t stated, PageEncoding *encoding) {
    bool is_boolean = leaf->physical == PHYSICAL_BOOLEAN;
    switch (stated) {
    case PARQUET_PLAIN: *encoding = ENCODED_PLAIN; return true;
    case PARQUET_PLAIN_DICTIONARY:
    case PARQUET_RLE_DICTIONARY: *encoding = ENCODED_CODES; return true;
    case PARQUET_RLE: *encoding = ENCODED_BOOLEAN_RUNS; return is_boolean;
    case PARQUET_DELTA_BINARY_PACKED:
        *encoding = ENCODED_DELTAS;
        return leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64;
    case PARQUET_DELTA_LENGTH_BYTE_ARRAY:
        *encoding = ENCODED_DELTA_LENGTHS;
        return leaf->physical == PHYSICAL_BYTE_ARRAY;
    case PARQUET_BYTE_STREAM_SPLIT:
        *encoding = ENCODED_BYTE_STREAMS;
        return !is_boolean && leaf->physical != PHYSICAL_BYTE_ARRAY;
    default: return false;
    }
}

static bool translate_page(const PageReader *reader, const Page *page, EncodedPage *encoded) {
    int64_t codec = page->compressed ? reader->chunk.codec : PARQUET_UNCOMPRESSED;
    // Some writers leave out the compressed form of no values.
    bool on_host = needs_host_codec(codec, page->size) ||
                   (page->compressed && page->size == page->definition_size);
    *encoded = (EncodedPage){
        .rows = page->entries,
        .sent_size = on_host ? page->size : page->stored_size,
        .size = page->size,
        .level_size = page->definition_size,
        .has_levels_apart = page->kind == PAGE_DATA_V2,
        .has_crc = page->crc.type && !on_host,
        .crc = (uint32_t)page->crc.integer,
        .codec = on_host ? PAGES_UNCOMPRESSED : backend_codec(codec, page->size),
        .is_expanded_by_reader = on_host,
    };
    TRY(MAX(page->size, page->stored_size) <= PAGE_MOST_BYTES && !page->repetition_size);
    if (page->kind == PAGE_DICTIONARY)
        return page->encoding == PARQUET_PLAIN || page->encoding == PARQUET_PLAIN_DICTIONARY;
    return (!reader->leaf->max_definition || page->definition_encoding == PARQUET_RLE) &&
           translate_encoding(reader->leaf, page->encoding, &encoded->encoding);
}

// The first place is kept for the dictionary.
static bool make_room(Description *description, Error *error) {
    Arena *arena = description->reader.part->arena;
    EncodedColumn *column = description->column;
    return ARENA_GROW(arena, description->pages, column->page_count, error) &&
           ARENA_GROW(arena, column->pages, column->page_count, error);
}

static bool list_data_pages(Description *description, const uint64_t *selection, Error *error) {
    PageReader *reader = &description->reader;
    EncodedColumn *column = description->column;
    uint64_t first = ((const ParquetPart *)reader->part->state)->first_row, page_first;
    uint64_t end = first + column->rows, listed_rows = 0;
    TRY(pages_seek_part(reader, &page_first, error) &&
        pages_skip_unselected(reader, selection, column->rows, error));
    for (Page page; page_first < end; page_first += page.entries) {
        TRY(pages_next_data(reader, &page, error));
        uint64_t from = MAX(first, page_first), to = MIN(end, page_first + page.entries);
        if (to <= from || (selection && !bitmap_any(selection, from - first, to - from)))
            continue;
        TRY(make_room(description, error));
        EncodedPage *encoded = &column->pages[column->page_count];
        description->pages[column->page_count++] = page;
        TRY(translate_page(reader, &page, encoded));
        encoded->first_row = (int64_t)page_first - (int64_t)first;
        listed_rows += page.entries;
        TRY(listed_rows <= (uint64_t)column->rows * MOST_EXCESS + SPARE_ROWS &&
            column->page_count <= column->rows / ROWS_PER_PAGE + SPARE_PAGES);
    }
    return true;
}

static bool add_dictionary(Description *description, Error *error) {
    PageReader *reader = &description->reader;
    EncodedColumn *column = description->column;
    size_t with_codes = 0;
    for (size_t i = 1; i < column->page_count; i++)
        with_codes += column->pages[i].encoding == ENCODED_CODES;
    if (!with_codes)
        return true;
    Page *page = description->pages;
    TRY(pages_find_dictionary(reader, page, error));
    if (with_codes == column->page_count - 1 && page->entries &&
        page->entries <= reader->part->rows / ROWS_PER_ENTRY + TILE_LANES) {
        TRY(pages_load_dictionary(reader, page + 1, reader->part->arena, error));
        column->dictionary = reader->dictionary;
        return true;
    }
    column->has_dictionary_page = true;
    return translate_page(reader, page, column->pages);
}

static bool expand_page(PageReader *reader, const Page *page, char *out, Error *error) {
    ParquetFile *file = part_file(reader->part);
    TRY(reader->workspace = workspace_borrow(file, error));
    reader->workspace->window.size = 0;
    bool expanded = page_decompress(reader, page, out, error);
    workspace_return(file, reader->workspace);
    return expanded;
}

static bool read_page(void *context, size_t number, uint32_t first, uint32_t size, char *out,
                      Error *error) {
    Description *description = context;
    const Page *page = &description->pages[number];
    if (description->column->pages[number].is_expanded_by_reader) {
        assert(first == 0 && size == page->size);
        return expand_page(&description->reader, page, out, error);
    }
    ParquetFile *file = part_file(description->reader.part);
    reader_count_bytes(&file->reader, size);
    return source_read_at(file->source, page->offset + page->header_size + first, out, size, error);
}

static bool describe(Description *description, const PageRequest *request, Error *error) {
    const Node *leaf = description->reader.leaf;
    EncodedColumn *column = description->column;
    *column = (EncodedColumn){.type = leaf->type,
                              .form = leaf->form,
                              .stored_width = (uint32_t)leaf_width(leaf),
                              .greatest_level = leaf->max_definition,
                              .rows = request->rows,
                              .read = read_page,
                              .reader = description};
    TRY(can_describe(leaf, &description->reader.chunk) && make_room(description, error));
    column->page_count = 1;
    TRY(list_data_pages(description, request->selection, error) &&
        add_dictionary(description, error));
    if (!column->has_dictionary_page) {
        description->pages++;
        column->pages++;
        column->page_count--;
    }
    return true;
}

bool describe_pages(Part *part, size_t column, const PageRequest *request, EncodedColumn *encoded) {
    const Node *leaf = part_node(part, column);
    Error error;
    TRY(leaf && node_is_flat(leaf));
    Description *description = ARENA_ZEROED(part->arena, Description, 1, &error);
    Workspace *workspace = description ? workspace_borrow(part_file(part), &error) : NULL;
    TRY(workspace);
    description->column = encoded;
    bool described = pages_open(&description->reader, part, leaf, workspace, &error) &&
                     describe(description, request, &error);
    pages_close(&description->reader);
    workspace_return(part_file(part), workspace);
    return described;
}
