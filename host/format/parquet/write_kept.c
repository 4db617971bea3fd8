// A spliced block no longer starts afresh at multiples of SNAPPY_FRAGMENT, so it must be short. A
// long one is divided at the values in which the old fragments start: no later copy reaches back
// across those, so hardly anything is lost.
#include "host/format/parquet/write_kept.h"

#include <math.h>

#include "host/codec/snappy_elements.h"
#include "host/codec/snappy_splice.h"

// Of the old content, for each new page. That leaves room for levels and repeated values.
enum { DIVIDED_BYTES = LONGEST_UNDIVIDED - SNAPPY_FRAGMENT };

// A value that is out of order is not compressed. At most one byte in so many may be.
enum { BYTES_PER_STRAY = 50 };

typedef struct KeptWriter {
    GroupWriter *group;
    ChunkRecord *record;
    const Node *leaf;
    const StoredValues *stored;
    SpliceSource source; // empty once splicing has failed
    KeptRows left;
    uint32_t taken;  // of the first run that is left
    uint32_t passed; // the value after the last that the pages so far have
} KeptWriter;

static size_t stored_place(const Node *leaf, const StoredValues *stored, size_t value) {
    return leaf->physical == PHYSICAL_BYTE_ARRAY
               ? ((const uint64_t *)stored->vector.data)[value] + value * sizeof(uint32_t)
               : value * leaf_width(leaf);
}

bool is_nearly_in_order(const Node *leaf, const StoredValues *stored, const KeptRows *rows) {
    size_t passed = 0, all = 0, stray = 0;
    for (size_t i = 0; i < rows->run_count; i++) {
        size_t start = stored_place(leaf, stored, rows->runs[i].first);
        size_t end = stored_place(leaf, stored, rows->runs[i].end);
        all += end - start;
        stray += MIN(MAX(passed, start), end) - start;
        passed = MAX(passed, end);
    }
    return stray <= all / BYTES_PER_STRAY;
}

static void add_measure(const Vector *values, Statistics *all) {
    Statistics more = vector_measure(values);
    statistics_add(all, &more, type_domain(values->type));
}

static uint32_t end_of_runs(const KeptRows *rows, uint32_t at_least) {
    for (size_t i = 0; i < rows->run_count; i++)
        at_least = MAX(at_least, rows->runs[i].end);
    return at_least;
}

// Runs may be short, so those from `first` on are measured as one vector with NULLs between them.
bool measure_kept_rows(const StoredValues *stored, const KeptRows *rows, uint32_t first,
                       Arena *scratch, Statistics *statistics, Error *error) {
    Vector span = plain_rows(&stored->vector, first, end_of_runs(rows, first) - first);
    uint64_t *used = bitmap_new(span.rows, false, scratch, error), count = 0;
    TRY(span.validity = used);
    *statistics = (Statistics){.has_null_count = true, .has_nan_count = true};
    for (const ValueRun *run = rows->runs; run != rows->runs + rows->run_count; run++) {
        Vector values = plain_rows(&stored->vector, run->first, run->end - run->first);
        count += values.rows;
        if (run->first < first)
            add_measure(&values, statistics);
        else
            bitmap_fill(used, run->first - first, values.rows, true);
    }
    if (span.rows)
        add_measure(&span, statistics);
    bool has_nans = statistics->nan_count;
    statistics->nan_count = 0;
    for (size_t i = 0; has_nans && i < rows->run_count; i++)
        for (uint32_t value = rows->runs[i].first; value < rows->runs[i].end; value++)
            statistics->nan_count += isnan(vector_get(&stored->vector, value).real) != 0;
    statistics->null_count = rows->count - count;
    return true;
}

// The first stored value that is not for the next page.
static uint32_t value_after_page(const KeptWriter *writer) {
    const StoredValues *stored = writer->stored;
    uint32_t high = stored->vector.rows;
    if (!writer->source.in || !writer->left.run_count ||
        stored->lead + stored->bytes.size <= LONGEST_UNDIVIDED)
        return high;
    uint32_t low = writer->left.runs->first + writer->taken + 1;
    size_t limit = round_up(stored->lead + stored_place(writer->leaf, stored, low), DIVIDED_BYTES);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (stored->lead + stored_place(writer->leaf, stored, middle + 1) <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Moves the next page's runs to `page`, and counts their values.
static bool take_runs(KeptWriter *writer, KeptRows *page, uint32_t *values, Error *error) {
    KeptRows *left = &writer->left;
    uint32_t stop = value_after_page(writer);
    while (left->run_count && left->runs->first + writer->taken < stop) {
        ValueRun run = {left->runs->first + writer->taken, MIN(left->runs->end, stop)};
        TRY(ARENA_GROW(writer->group->scratch, page->runs, page->run_count, error));
        page->runs[page->run_count++] = run;
        *values += run.end - run.first;
        writer->taken = run.end - left->runs->first;
        if (run.end == left->runs->end) {
            left->runs++;
            left->run_count--;
            writer->taken = 0;
        }
    }
    return true;
}

// The same for the rows that have those values. The last page gets all that are left.
static void take_rows(KeptRows *left, uint32_t values, KeptRows *page) {
    page->definition = left->definition;
    page->count = !left->run_count ? left->count : left->definition ? 0 : values;
    while (left->run_count && left->definition && values)
        values -= left->definition[page->count++];
    left->count -= page->count;
    if (left->definition)
        left->definition += page->count;
}

// Appends the values to the group's page, and lists those that are in their stored order.
static bool put_values(const KeptWriter *writer, const KeptRows *rows, KeptSpan *spans,
                       size_t *count, Error *error) {
    const StoredValues *stored = writer->stored;
    Buffer *page = &writer->group->page;
    for (size_t i = 0, passed = 0; i < rows->run_count; i++) {
        size_t start = stored_place(writer->leaf, stored, rows->runs[i].first);
        size_t end = stored_place(writer->leaf, stored, rows->runs[i].end);
        size_t from = MAX(start, passed);
        if (from < end)
            spans[(*count)++] =
                (KeptSpan){stored->lead + from, page->size + from - start, end - from};
        passed = MAX(passed, end);
        TRY(buffer_append(page, stored->bytes.data + start, end - start, error));
    }
    return true;
}

static bool put_next_page(KeptWriter *writer, Error *error) {
    GroupWriter *group = writer->group;
    KeptRows rows = {0};
    uint32_t values = 0;
    TRY(take_runs(writer, &rows, &values, error));
    take_rows(&writer->left, values, &rows);
    KeptSpan *spans = ARENA_ARRAY(group->scratch, KeptSpan, rows.run_count, error);
    size_t count = 0;
    group->page.size = 0;
    TRY(spans &&
        put_levels(&group->page, rows.definition, writer->leaf->max_definition, rows.count,
                   error) &&
        put_values(writer, &rows, spans, &count, error));
    Text content = {group->page.data, group->page.size}, block = {0};
    TRY(!count ||
        snappy_splice(&writer->source, spans, count, content, group->scratch, &block, error));
    PageFacts facts = {PAGE_DATA, rows.count, PARQUET_PLAIN,
                       .int64s = int64s_among(writer->leaf, values)};
    TRY(measure_kept_rows(writer->stored, &rows, writer->passed, group->scratch, &facts.statistics,
                          error));
    writer->passed = end_of_runs(&rows, writer->passed);
    return block.size
               ? put_compressed_page(group, writer->record, facts, block, content.size, error)
               : put_page(group, writer->record, facts, error);
}

bool put_kept_rows(GroupWriter *group, ChunkRecord *record, const Node *leaf,
                   const StoredValues *stored, const KeptRows *rows, Error *error) {
    KeptWriter writer = {group, record, leaf, stored, .left = *rows};
    if (stored->snappy.size)
        writer.source = splice_source(stored->snappy);
    for (ArenaMark mark = arena_mark(group->scratch); writer.left.count;
         arena_rewind(group->scratch, mark))
        TRY(put_next_page(&writer, error));
    return true;
}
