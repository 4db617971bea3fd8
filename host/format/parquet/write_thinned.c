// Rewrites a column chunk that loses few of its rows, page by page. Its last pages, those that are
// PLAIN, keep their stored values:
//  - a page that loses no row is copied as it is compressed, under a new header;
//  - one in Snappy has the lost values taken out of its compressed form;
//  - any other is compressed anew.
// Many writers put even distinct values in a dictionary, in order of first use. That is nearly the
// PLAIN page of its rows, so one in Snappy is made into such pages in the same way. Any other rows
// before the PLAIN pages are loaded and encoded as usual, with a dictionary that is built afresh.
// The statistics are measured on the rows that stay.
#include "host/format/parquet/split_group.h"
#include "host/format/parquet/statistics.h"
#include "host/format/parquet/values.h"
#include "host/format/parquet/write_kept.h"

#define PAGE_CHANGED "a page changed while it was read"

// A larger page is better divided, and may be shared by many parts.
#define LARGEST_PAGE (16 * MIB)

// A dictionary is taken to hold distinct values if at most one in so many of its rows repeats one.
enum { ROWS_PER_REPEAT = 50 };

typedef struct Thinner {
    GroupWriter *group;
    const Node *leaf;
    Part part;
    const uint64_t *selection; // over the part
    uint32_t first, end;       // the part's rows from the first that stays to the last
    uint32_t plain_from;       // the first of those in the PLAIN pages
    bool may_splice_dictionary;
    PageReader pages;
    ChunkRecord record;
} Thinner;

// What stays of a page.
typedef struct Remainder {
    PageBody body;
    uint32_t rows;
    uint32_t *definition;    // NULL if the page has no NULL
    uint32_t values;         // in the page
    const uint64_t *staying; // a bit for each of those
} Remainder;

static bool has_plain_form(const Node *leaf) {
    return node_is_flat(leaf) && leaf->form == FORM_SAME && leaf->physical != PHYSICAL_BOOLEAN &&
           leaf->type.kind != TYPE_NULL && !leaf->calendar && !leaf->categories;
}

// Rows are counted from the part's first, so a page that began in an earlier part starts below 0.
static bool seek_part(Thinner *thinner, PageReader *pages, int64_t *row, Error *error) {
    uint64_t in_group;
    TRY(pages_seek_part(pages, &in_group, error));
    *row = (int64_t)(in_group - ((const ParquetPart *)thinner->part.state)->first_row);
    return true;
}

// How often each entry of the chunk's dictionary is used on average, or 0 if it has none.
static bool find_entry_uses(PageReader pages, Arena *scratch, double *uses, Error *error) {
    Page page;
    TRY(pages_next(&pages, &page, error));
    *uses = 0;
    if (page.kind != PAGE_DICTIONARY || !page.entries)
        return true;
    uint64_t distinct = page.entries, coded = 0, rows = pages.chunk.entries;
    while (pages.entries_left) {
        TRY(pages_next_data(&pages, &page, error));
        if (!is_dictionary_encoding(page.encoding))
            break;
        coded += page.entries;
    }
    const Footer *footer = &part_file(pages.part)->footer;
    uint64_t nulls = chunk_statistics(footer, pages.leaf, &pages.chunk, scratch).null_count;
    *uses = coded ? (double)coded / (double)distinct * (1 - (double)nulls / (double)rows) : 0;
    return true;
}

// Leaves `plain_from` at the end if no page is worth keeping. Most writers turn to PLAIN once their
// dictionary has a megabyte, however well it was paying. If the values repeated until then,
// encoding them anew with a larger one gives a smaller chunk.
static bool survey_pages(Thinner *thinner, PageReader *pages, Error *error) {
    double uses;
    TRY(find_entry_uses(*pages, thinner->group->scratch, &uses, error));
    thinner->plain_from = thinner->end;
    if (uses > 8.0 / 7)
        return true;
    pages->workspace->window.size = 0;
    int64_t row;
    TRY(seek_part(thinner, pages, &row, error));
    thinner->plain_from = thinner->first;
    int64_t coded_until = thinner->first;
    for (Page page; row < thinner->end; row += page.entries) {
        TRY(pages_next_data(pages, &page, error));
        int64_t after = MIN(row + page.entries, thinner->end);
        if (after > thinner->first && (page.encoding != PARQUET_PLAIN || page.size > LARGEST_PAGE))
            thinner->plain_from = (uint32_t)after;
        if (row <= coded_until && is_dictionary_encoding(page.encoding))
            coded_until = MAX(after, coded_until);
    }
    thinner->may_splice_dictionary =
        thinner->record.codec == PARQUET_SNAPPY && uses <= 1 + 1.0 / ROWS_PER_REPEAT &&
        coded_until > thinner->first && coded_until == thinner->plain_from;
    return true;
}

static bool put_first_rows(Thinner *thinner, size_t column, Error *error) {
    GroupWriter *group = thinner->group;
    uint32_t count = (uint32_t)bitmap_count(thinner->selection, thinner->plain_from);
    if (count == 0)
        return true;
    uint64_t *selection = bitmap_new(thinner->part.rows, false, group->scratch, error);
    TRY(selection);
    bitmap_copy(selection, 0, thinner->selection, 0, thinner->plain_from);
    LoadRequest request = {&column, 1, selection, count, .may_compact = true};
    Vector vector;
    LeafEntries entries;
    return thinner->part.reader->ops->load(&thinner->part, &request, &vector, error) &&
           flat_entries(group, thinner->leaf, &vector, &entries, error) &&
           put_entries(group, entries, &thinner->record, error);
}

// Reads a page that starts at the part's row `start`, unless none of its rows stay from `from` to
// `to`.
static bool find_remainder(Thinner *thinner, Page *page, int64_t start, int64_t from, int64_t to,
                           Remainder *remainder, Error *error) {
    Arena *scratch = thinner->group->scratch;
    *remainder = (Remainder){.values = page->entries};
    from = MAX(start, from);
    to = MIN(start + page->entries, to);
    if (to <= from)
        return true;
    uint64_t *kept = bitmap_new(page->entries, false, scratch, error);
    TRY(remainder->staying = kept);
    bitmap_copy(kept, (size_t)(from - start), thinner->selection, (size_t)from,
                (size_t)(to - from));
    if (!(remainder->rows = (uint32_t)bitmap_count(kept, page->entries)))
        return true;
    page->crosses_parts = start < 0 || start + page->entries > thinner->part.rows;
    const uint64_t *present;
    TRY(page_read(&thinner->pages, page, NULL, &remainder->body, error) &&
        decode_presence(remainder->body.definition, page->entries, scratch, &present, error));
    if (!present)
        return true;
    uint64_t *staying = bitmap_new(page->entries, false, scratch, error);
    TRY(staying &&
        (remainder->definition = ARENA_ARRAY(scratch, uint32_t, remainder->rows + 1, error)));
    size_t value = 0;
    for (size_t row = 0, entry = 0; row < page->entries; row++) {
        bool has_value = bitmap_get(present, row), stays = bitmap_get(kept, row);
        remainder->definition[entry] = has_value;
        staying[value / 64] |= (uint64_t)(has_value & stays) << value % 64;
        entry += stays;
        value += has_value;
    }
    remainder->values = (uint32_t)value;
    remainder->staying = staying;
    return true;
}

// The first place from `at` on whose bit is `bit`, or else `end`.
static size_t next_with(const uint64_t *bitmap, size_t at, size_t end, bool bit) {
    for (; at < end; at = round_up(at + 1, 64)) {
        uint64_t word = (bit ? bitmap[at / 64] : ~bitmap[at / 64]) >> at % 64;
        if (word)
            return MIN(at + (size_t)__builtin_ctzll(word), end);
    }
    return end;
}

// Moves `run`, which starts out empty, to the next values that stay.
static bool next_run(const Remainder *remainder, ValueRun *run) {
    run->first = (uint32_t)next_with(remainder->staying, run->end, remainder->values, true);
    run->end = (uint32_t)next_with(remainder->staying, run->first, remainder->values, false);
    return run->first < run->end;
}

static bool add_run(KeptRows *rows, ValueRun run, Arena *arena, Error *error) {
    TRY(ARENA_GROW(arena, rows->runs, rows->run_count, error));
    rows->runs[rows->run_count++] = run;
    return true;
}

// The compressed part of a page that has been read.
static bool find_block(Thinner *thinner, const Page *page, Text *block, size_t *size,
                       Error *error) {
    TRY(page_stored(&thinner->pages, page, block, error));
    size_t bare = page->definition_size + page->repetition_size;
    *block = (Text){block->data + page->header_size + bare, page->stored_size - bare};
    *size = page->size - bare;
    return true;
}

static bool decode_stored(Thinner *thinner, const Page *page, Text bytes, uint32_t count,
                          StoredValues *stored, Error *error) {
    Arena *scratch = thinner->group->scratch;
    Picks picks = picks_of_range(0, count);
    picks.is_whole_page = true;
    Values values;
    Text block;
    size_t size;
    TRY(values_open(&values, thinner->pages.leaf, count, scratch, error) &&
        values_decode(&values, (Encoded){bytes, PARQUET_PLAIN}, picks, scratch, error) &&
        find_block(thinner, page, &block, &size, error));
    bool is_snappy = thinner->record.codec == PARQUET_SNAPPY && page->compressed && size;
    *stored = (StoredValues){bytes, values_vector(&values), is_snappy ? block : (Text){0},
                             size - bytes.size};
    return true;
}

// Version 2 keeps levels out of the compression, and may leave a page uncompressed.
static bool is_as_we_write(const Thinner *thinner, const Page *page) {
    if (thinner->leaf->max_definition)
        return page->kind == PAGE_DATA && page->definition_encoding == PARQUET_RLE;
    return page->compressed == (thinner->record.codec != PARQUET_UNCOMPRESSED);
}

// The page starts at the part's row `start`.
static bool thin_page(Thinner *thinner, Page *page, int64_t start, Error *error) {
    GroupWriter *group = thinner->group;
    Remainder remainder;
    TRY(find_remainder(thinner, page, start, thinner->plain_from, thinner->end, &remainder, error));
    if (remainder.rows == 0)
        return true;
    if (page->encoding != PARQUET_PLAIN)
        return DAMAGED(error, PAGE_CHANGED);
    KeptRows rows = {remainder.rows, remainder.definition, NULL, 0};
    for (ValueRun run = {0}; next_run(&remainder, &run);)
        TRY(add_run(&rows, run, group->scratch, error));
    StoredValues stored;
    TRY(decode_stored(thinner, page, remainder.body.values.bytes, remainder.values, &stored,
                      error));
    if (rows.count < page->entries || !is_as_we_write(thinner, page))
        return put_kept_rows(group, &thinner->record, thinner->leaf, &stored, &rows, error);
    PageFacts facts = {PAGE_DATA, rows.count, .encoding = PARQUET_PLAIN};
    Text block;
    size_t size;
    return measure_kept_rows(&stored, &rows, 0, group->scratch, &facts.statistics, error) &&
           find_block(thinner, page, &block, &size, error) &&
           put_compressed_page(group, &thinner->record, facts, block, size, error);
}

// How many of the codes follow one another. Whole blocks are compared without a branch.
static uint32_t count_successive(const uint32_t *codes, uint32_t count) {
    enum { BLOCK = 32 };
    size_t length = 1;
    for (; length + BLOCK <= count && codes[length] == codes[0] + length; length += BLOCK) {
        uint32_t gaps = 0;
        for (size_t i = length; i < length + BLOCK; i++)
            gaps |= codes[i] - codes[i - 1] - 1;
        if (gaps)
            break;
    }
    while (length < count && codes[length] == codes[0] + length)
        length++;
    return (uint32_t)length;
}

// Adds what stays of a page of codes to the rows, which will be `total` in the end.
static bool add_coded_rows(Thinner *thinner, const Remainder *remainder, uint32_t entries,
                           uint32_t total, KeptRows *rows, Error *error) {
    Arena *scratch = thinner->group->scratch;
    if (remainder->definition && !rows->definition) {
        TRY(rows->definition = ARENA_ARRAY(scratch, uint32_t, total, error));
        for (size_t row = 0; row < total; row++)
            rows->definition[row] = 1;
    }
    if (remainder->definition)
        memcpy(rows->definition + rows->count, remainder->definition,
               remainder->rows * sizeof(uint32_t));
    rows->count += remainder->rows;
    if (!remainder->values)
        return true;
    uint32_t *codes =
        ARENA_ARRAY(scratch, uint32_t, (size_t)remainder->values + HYBRID_OVERRUN, error);
    TRY(codes && decode_codes(remainder->body.values.bytes, picks_of_range(0, remainder->values),
                              entries, 32, codes, scratch, error));
    for (ValueRun run = {0}; next_run(remainder, &run);) {
        for (uint32_t i = run.first, length; i < run.end; i += length) {
            length = count_successive(codes + i, run.end - i);
            TRY(add_run(rows, (ValueRun){codes[i], codes[i] + length}, scratch, error));
        }
    }
    return true;
}

static bool find_coded_rows(Thinner *thinner, uint32_t entries, KeptRows *rows, Error *error) {
    uint32_t total = (uint32_t)bitmap_count(thinner->selection, thinner->plain_from);
    int64_t row;
    TRY(seek_part(thinner, &thinner->pages, &row, error));
    for (Page page; row < thinner->plain_from; row += page.entries) {
        Remainder remainder;
        TRY(pages_next_data(&thinner->pages, &page, error) &&
            find_remainder(thinner, &page, row, thinner->first, thinner->plain_from, &remainder,
                           error));
        if (remainder.rows)
            TRY((is_dictionary_encoding(page.encoding) || DAMAGED(error, PAGE_CHANGED)) &&
                add_coded_rows(thinner, &remainder, entries, total, rows, error));
    }
    return true;
}

// Goes back to the chunk's first page.
static bool reopen_pages(Thinner *thinner, Error *error) {
    PageReader *pages = &thinner->pages;
    pages_close(pages);
    return pages_open(pages, &thinner->part, pages->leaf, pages->workspace, error);
}

static bool is_plain_dictionary(const Page *page) {
    return page->kind == PAGE_DICTIONARY && page->entries <= page->size &&
           page->size <= LARGEST_PAGE &&
           (page->encoding == PARQUET_PLAIN || page->encoding == PARQUET_PLAIN_DICTIONARY);
}

// Writes the rows before the PLAIN pages, unless their codes turn out not to ascend.
static bool splice_dictionary(Thinner *thinner, bool *spliced, Error *error) {
    Page page;
    TRY(pages_next(&thinner->pages, &page, error));
    if (!is_plain_dictionary(&page))
        return true;
    KeptRows rows = {0};
    StoredValues stored;
    TRY(reopen_pages(thinner, error) && find_coded_rows(thinner, page.entries, &rows, error));
    char *content = arena_allocate(thinner->group->scratch, page.size, 1, error);
    TRY(content && page_decompress(&thinner->pages, &page, content, error) &&
        decode_stored(thinner, &page, (Text){content, page.size}, page.entries, &stored, error));
    *spliced = is_nearly_in_order(thinner->leaf, &stored, &rows);
    return !*spliced ||
           put_kept_rows(thinner->group, &thinner->record, thinner->leaf, &stored, &rows, error);
}

static bool put_chunk(Thinner *thinner, size_t column, Error *error) {
    GroupWriter *group = thinner->group;
    ArenaMark mark = arena_mark(group->scratch);
    bool spliced = false;
    if (thinner->may_splice_dictionary)
        TRY(splice_dictionary(thinner, &spliced, error) && reopen_pages(thinner, error));
    arena_rewind(group->scratch, mark);
    int64_t row;
    TRY((spliced || put_first_rows(thinner, column, error)) &&
        seek_part(thinner, &thinner->pages, &row, error));
    for (Page page; thinner->plain_from < thinner->end && row < thinner->end; row += page.entries) {
        arena_rewind(group->scratch, mark);
        TRY(pages_next_data(&thinner->pages, &page, error) &&
            thin_page(thinner, &page, row, error));
    }
    return record_chunk(group, thinner->record, &group->index.whole, true, (ThriftValue){0}, error);
}

static bool find_span(Thinner *thinner, Error *error) {
    uint32_t rows = thinner->part.rows;
    TRY(thinner->selection ||
        (thinner->selection = bitmap_new(rows, true, thinner->group->scratch, error)));
    thinner->first = (uint32_t)next_with(thinner->selection, 0, rows, true);
    thinner->end = rows;
    while (thinner->end > thinner->first && !bitmap_get(thinner->selection, thinner->end - 1))
        thinner->end--;
    return true;
}

// Each run of rows that stay costs about as much as encoding this many rows anew.
static bool has_few_runs(const Thinner *thinner) {
    enum { ROWS_PER_RUN = 40 };
    size_t runs = 0;
    for (uint64_t word = 0, before = 0; word < divide_up(thinner->end, 64); word++) {
        uint64_t bits = thinner->selection[word];
        runs += (size_t)__builtin_popcountll(bits & ~(bits << 1 | before));
        before = bits >> 63;
    }
    return runs <= 1 + (thinner->end - thinner->first) / ROWS_PER_RUN;
}

bool write_thinned(GroupWriter *group, const Slice *slice, size_t column, const Node *leaf,
                   bool *written, Error *error) {
    const Node *source = part_node(slice->part, column);
    ChunkRecord record = begin_chunk(group, leaf);
    *written = false;
    if (!has_plain_form(leaf) || !has_plain_form(source) || leaf->has_bloom_filter ||
        leaf->type.scale != source->type.scale || record.codec == PARQUET_LZ4_HADOOP)
        return true;
    Thinner thinner = {group, leaf, *slice->part, slice->selection, .record = record};
    thinner.part.arena = group->scratch;
    TRY(find_span(&thinner, error));
    if (!loses_few_rows(thinner.end - thinner.first, group->rows) || !has_few_runs(&thinner))
        return true;
    Workspace *workspace = workspace_borrow(part_file(slice->part), error);
    TRY(workspace);
    bool sound = pages_open(&thinner.pages, &thinner.part, source, workspace, error);
    PageReader headers = thinner.pages;
    sound = sound && survey_pages(&thinner, &headers, error);
    workspace->window.size = 0;
    *written = sound && (thinner.plain_from < thinner.end || thinner.may_splice_dictionary);
    thinner.record.entries = group->rows;
    sound = sound && (!*written || put_chunk(&thinner, column, error));
    pages_close(&thinner.pages);
    workspace_return(part_file(slice->part), workspace);
    return sound;
}
