// A column chunk is a sequence of pages, each a Thrift header and a body. Only the header tells how
// long a page is, so they are read in order, through a window on the file. A read takes the next
// header too, and small pages are read many at a time.
//
// A data page's body is repetition levels, definition levels and values. Version 1 compresses all
// three, and version 2 only the values.
#include "host/format/parquet/pages.h"

#include "host/format/parquet/hadoop_lz4.h"
#include "host/format/parquet/offset_index.h"
#include "host/format/parquet/split_group.h"
#include "host/format/parquet/values.h"

#include <libdeflate.h>

// How far to read past a page for the next header, and the smallest read.
#define USUAL_HEADER (256)
#define LEAST_READ (32 * KIB)

bool pages_open(PageReader *pages, Part *part, const Node *leaf, Workspace *workspace,
                Error *error) {
    *pages = (PageReader){.part = part, .leaf = leaf, .workspace = workspace};
    workspace->window.size = 0;
    TRY(part_chunk(part, leaf, &pages->chunk, error));
    pages->next = pages->chunk.pages.offset;
    pages->entries_left = pages->chunk.entries;
    pages->rows_align = leaf->max_repetition == 0;
    if (pages->chunk.codec == PARQUET_LZO)
        return FAIL(error, "LZO compression is not supported; write the file with another codec");
    if (codec_from_parquet(pages->chunk.codec) == CODEC_DEFAULT)
        return FAIL(error, "compression number %ld is unknown; write the file with another codec",
                    pages->chunk.codec);
    return true;
}

void pages_close(PageReader *pages) {
    shared_page_release(pages);
}

// What the window holds from `offset` on.
static Text window_from(const PageReader *pages, uint64_t offset) {
    const Buffer *window = &pages->workspace->window;
    uint64_t at = offset - pages->window_offset;
    return at < window->size ? (Text){window->data + at, window->size - at} : text_of("");
}

// A chunk's stated size limits only how far to read ahead: some writers understate it.
static bool move_window(PageReader *pages, uint64_t offset, uint64_t needed, uint64_t wanted,
                        Error *error) {
    ParquetFile *file = part_file(pages->part);
    uint64_t end = MIN(pages->chunk.pages.offset + pages->chunk.pages.size, file->footer.offset);
    wanted = MIN(wanted, end - MIN(offset, end));
    pages->window_offset = offset;
    return file_read(file, (ByteRange){offset, MAX(needed, wanted)}, &pages->workspace->window,
                     error);
}

static bool read_header_fields(PageReader *pages, Page *page, ThriftValue *fields, Error *error) {
    uint64_t data_end = part_file(pages->part)->footer.offset;
    if (page->offset < PARQUET_MAGIC_BYTES || page->offset >= data_end)
        return DAMAGED(error, "a page lies outside the file's data");
    for (;;) {
        Text bytes = window_from(pages, page->offset);
        ByteCursor cursor = cursor_of(bytes);
        thrift_struct(&cursor, fields, HEADER_FIELDS);
        page->header_size = (uint32_t)(cursor.at - bytes.data);
        if (!cursor.failed)
            return true;
        // A header may hold two of the page's values, as bounds.
        uint64_t size = MIN(MAX(4 * bytes.size, USUAL_HEADER), data_end - page->offset);
        if (size <= bytes.size || bytes.size >= 64 * MIB)
            return DAMAGED(error, "a page header is malformed");
        // A small chunk takes one read in all.
        bool is_small = pages->chunk.pages.size <= 2 * LEAST_READ;
        TRY(move_window(pages, page->offset, size, is_small ? 2 * LEAST_READ : size, error));
    }
}

static bool take_size(ThriftValue value, uint32_t *size) {
    *size = (uint32_t)value.integer;
    return value.type && value.integer >= 0 && value.integer <= INT32_MAX;
}

static bool parse_header(const ThriftValue *header, Page *page) {
    page->kind = thrift_integer_or(header[HEADER_KIND], ABSENT);
    page->crc = header[HEADER_CRC];
    TRY(take_size(header[HEADER_SIZE], &page->size));
    TRY(take_size(header[HEADER_STORED_SIZE], &page->stored_size));
    ThriftValue fields[V2_FIELDS];
    if (page->kind == PAGE_DATA_V2) {
        thrift_fields(header[HEADER_DATA_V2], fields, V2_FIELDS);
        page->encoding = thrift_integer_or(fields[V2_ENCODING], ABSENT);
        page->definition_encoding = page->repetition_encoding = PARQUET_RLE;
        page->statistics = fields[V2_STATISTICS];
        page->compressed &= thrift_integer_or(fields[V2_COMPRESSED], true) != 0;
        TRY(take_size(fields[V2_DEFINITION_SIZE], &page->definition_size));
        TRY(take_size(fields[V2_REPETITION_SIZE], &page->repetition_size));
        TRY(page->definition_size + page->repetition_size <= MIN(page->size, page->stored_size));
    } else if (page->kind == PAGE_DATA || page->kind == PAGE_DICTIONARY) {
        thrift_fields(header[page->kind == PAGE_DATA ? HEADER_DATA : HEADER_DICTIONARY], fields,
                      V2_FIELDS);
        page->encoding = thrift_integer_or(fields[DATA_ENCODING], ABSENT);
        page->statistics = fields[DATA_STATISTICS];
        page->definition_encoding = fields[DATA_DEFINITION_ENCODING].integer;
        page->repetition_encoding = fields[DATA_REPETITION_ENCODING].integer;
    } else {
        return !header[HEADER_DATA].type && !header[HEADER_DATA_V2].type;
    }
    if (!page->compressed)
        page->size = page->stored_size;
    return take_size(fields[DATA_ENTRIES], &page->entries);
}

static bool read_header(PageReader *pages, uint64_t offset, Page *page, Error *error) {
    *page = (Page){.offset = offset, .compressed = pages->chunk.codec != PARQUET_UNCOMPRESSED};
    ThriftValue header[HEADER_FIELDS];
    TRY(read_header_fields(pages, page, header, error));
    // Memory is set aside for a page that expands this much only if the footer agrees.
    if (!parse_header(header, page) ||
        (page->size / 32 > page->stored_size && page->size > pages->chunk.size))
        return DAMAGED(error, "a page header is malformed");
    return true;
}

bool pages_skip_unselected(PageReader *pages, const uint64_t *selection, uint32_t rows,
                           Error *error) {
    if (!selection || !source_is_remote(part_file(pages->part)->source) ||
        pages->chunk.pages.size <= 2 * LEAST_READ)
        return true;
    Arena *scratch = &pages->workspace->scratch;
    Buffer index = {.memory = scratch->memory};
    bool is_read = offset_index_read(pages->part, &pages->chunk, &index, error) &&
                   (pages->indexed = (const PageStart *)arena_copy(
                        scratch, (Text){index.data, index.size}, error));
    pages->indexed_count = is_read ? index.size / sizeof(PageStart) : 0;
    pages->selection = selection;
    pages->selection_rows = rows;
    buffer_free(&index);
    return is_read;
}

// The index is believed while it agrees with the headers that have been read.
static bool pass_unselected_page(PageReader *pages, Page *page) {
    for (; pages->indexed_count && pages->indexed->offset < pages->next; pages->indexed_count--)
        pages->indexed++;
    const PageStart *start = pages->indexed;
    TRY(pages->indexed_count && start->offset == pages->next &&
        start->entries_left == pages->entries_left);
    bool is_last = pages->indexed_count == 1;
    uint64_t end = is_last ? pages->chunk.entries : start[1].first_row;
    uint64_t first = pages->part->rows_before, entries = end - start->first_row;
    uint64_t from = MAX(first, start->first_row), to = MIN(first + pages->selection_rows, end);
    TRY(entries <= INT32_MAX &&
        (to <= from || !bitmap_any(pages->selection, from - first, to - from)));
    *page = (Page){.offset = pages->next, .kind = PAGE_DATA, .entries = (uint32_t)entries};
    pages->next = is_last ? pages->chunk.pages.offset + pages->chunk.pages.size : start[1].offset;
    pages->entries_left -= entries;
    pages->indexed++;
    pages->indexed_count--;
    return true;
}

bool pages_next(PageReader *pages, Page *page, Error *error) {
    if (pass_unselected_page(pages, page))
        return true;
    TRY(read_header(pages, pages->next, page, error));
    pages->next += (uint64_t)page->header_size + page->stored_size;
    if (pages->next > part_file(pages->part)->footer.offset)
        return DAMAGED(error, "a page lies outside the file's data");
    if (page_has_data(page)) {
        if (page->entries > pages->entries_left)
            return DAMAGED(error, "the pages hold more values than the footer says");
        pages->entries_left -= page->entries;
    }
    return true;
}

bool pages_next_data(PageReader *pages, Page *page, Error *error) {
    if (pages->entries_left == 0)
        return DAMAGED(error, "the pages hold fewer rows than the footer says");
    do
        TRY(pages_next(pages, page, error));
    while (!page_has_data(page) || page->entries == 0);
    return true;
}

bool page_stored(PageReader *pages, const Page *page, Text *bytes, Error *error) {
    size_t size = (size_t)page->header_size + page->stored_size;
    size_t least = pages->indexed_count ? 0 : LEAST_READ;
    if (window_from(pages, page->offset).size < size)
        TRY(move_window(pages, page->offset, size, MAX(size + USUAL_HEADER, least), error));
    *bytes = (Text){window_from(pages, page->offset).data, size};
    if (page->crc.type &&
        (uint32_t)page->crc.integer !=
            libdeflate_crc32(0, bytes->data + page->header_size, page->stored_size))
        return DAMAGED(error, "the page at byte %lu fails its checksum", page->offset);
    return true;
}

bool page_decompress(PageReader *pages, const Page *page, char *out, Error *error) {
    Text stored;
    TRY(page_stored(pages, page, &stored, error));
    size_t bare = page->compressed ? page->definition_size + page->repetition_size : page->size;
    memcpy(out, stored.data + page->header_size, bare);
    Text compressed = {stored.data + page->header_size + bare, page->stored_size - bare};
    size_t size = page->size - bare;
    if (size == 0 || (pages->chunk.codec == PARQUET_LZ4_HADOOP &&
                      hadoop_lz4_decompress(compressed, out + bare, size)))
        return true;
    return decompress_block(codec_from_parquet(pages->chunk.codec), compressed, out + bare, size,
                            error) ||
           FAIL_AT(error, "the page at byte %lu", page->offset);
}

static const char *read_content(PageReader *pages, const Page *page, char *place, Error *error) {
    shared_page_release(pages);
    if (page_is_worth_sharing(pages, page))
        return shared_page_acquire(pages, page, error);
    if (!page->compressed) {
        Text stored;
        TRY(page_stored(pages, page, &stored, error));
        return stored.data + page->header_size;
    }
    TRY(place || (place = buffer_reserve(&pages->workspace->decompressed, page->size, error)));
    return page_decompress(pages, page, place, error) ? place : NULL;
}

static Levels take_levels(ByteCursor *cursor, const Page *page, int64_t encoding, uint32_t size,
                          uint8_t greatest) {
    Levels levels = {.encoding = encoding, .greatest = greatest};
    if (page->kind == PAGE_DATA_V2 || greatest == 0)
        levels.bytes = cursor_take(cursor, size);
    else if (encoding == PARQUET_RLE)
        levels.bytes = cursor_sized(cursor);
    else if (encoding == PARQUET_BIT_PACKED)
        levels.bytes =
            cursor_take(cursor, divide_up((uint64_t)page->entries * bit_width(greatest), 8));
    else
        cursor_fail(cursor);
    return levels;
}

bool page_read(PageReader *pages, const Page *page, char *place, PageBody *body, Error *error) {
    const char *content = read_content(pages, page, place, error);
    TRY(content);
    ByteCursor cursor = cursor_of((Text){content, page->size});
    body->repetition = take_levels(&cursor, page, page->repetition_encoding, page->repetition_size,
                                   pages->leaf->max_repetition);
    body->definition = take_levels(&cursor, page, page->definition_encoding, page->definition_size,
                                   pages->leaf->max_definition);
    body->values = (Encoded){cursor_rest(&cursor), page->encoding};
    return !cursor.failed || DAMAGED(error, "a page's levels are malformed");
}

bool pages_find_dictionary(PageReader *pages, Page *page, Error *error) {
    TRY(read_header(pages, pages->chunk.pages.offset, page, error));
    if (page->kind != PAGE_DICTIONARY)
        return DAMAGED(error, "a dictionary page is missing");
    if (page->entries > (uint64_t)page->size * (pages->leaf->physical == PHYSICAL_BOOLEAN ? 8 : 1))
        return DAMAGED(error, "a dictionary page is too short");
    return page->offset + page->header_size + page->stored_size <=
               part_file(pages->part)->footer.offset ||
           DAMAGED(error, "a page lies outside the file's data");
}

static bool decode_dictionary(PageReader *pages, const Page *page, Arena *arena, Error *error) {
    Values values;
    TRY(values_open(&values, pages->leaf, page->entries, arena, error));
    int64_t encoding = page->encoding == PARQUET_PLAIN_DICTIONARY ? PARQUET_PLAIN : page->encoding;
    bool is_vector = values_are_as_stored(pages->leaf, encoding) &&
                     page->size == page->entries * leaf_width(pages->leaf);
    const char *content = read_content(pages, page, is_vector ? values.data : NULL, error);
    TRY(content);
    Encoded encoded = {{content, page->size}, encoding};
    Picks picks = picks_of_range(0, page->entries);
    picks.is_whole_page = true;
    TRY(values_decode(&values, encoded, picks, &pages->workspace->scratch, error));
    Vector *dictionary = ARENA_ARRAY(arena, Vector, 1, error);
    TRY(dictionary);
    *dictionary = values_vector(&values);
    pages->dictionary = dictionary;
    return true;
}

bool pages_load_dictionary(PageReader *pages, const Page *page, Arena *arena, Error *error) {
    if (pages->dictionary || !is_dictionary_encoding(page->encoding))
        return true;
    Page first;
    return pages_find_dictionary(pages, &first, error) &&
           decode_dictionary(pages, &first, arena, error);
}
