// Rules out rows by statistics: a whole part by its column chunk's, and single pages by the column
// index or, in a file without one, by the bounds in their headers.
#include "host/format/parquet/skipping.h"

#include "host/format/parquet/column_index.h"
#include "host/format/parquet/offset_index.h"
#include "host/format/parquet/ranges.h"
#include "host/format/parquet/split_group.h"
#include "host/format/parquet/statistics.h"

// A smaller chunk is about as quickly decoded as its pages are ruled out.
#define LEAST_PRUNED_CHUNK (256 * KIB)

// A count for the whole group holds for some of its rows only if it is of none or of all.
static void share_count(bool *has_count, uint64_t *count, uint64_t group_rows, uint32_t rows) {
    if (rows == group_rows || *count == 0)
        return;
    *has_count = *count == group_rows;
    *count = *has_count ? rows : 0;
}

static Statistics share_of(Statistics statistics, uint64_t all_rows, uint32_t rows) {
    share_count(&statistics.has_null_count, &statistics.null_count, all_rows, rows);
    share_count(&statistics.has_nan_count, &statistics.nan_count, all_rows, rows);
    return statistics;
}

Statistics part_statistics(const Part *part, size_t column) {
    const Node *leaf = part_node(part, column);
    ColumnChunk chunk;
    Error ignored;
    const ParquetPart *place = part->state;
    if (!leaf)
        return pandas_label_statistics(part_file(part)->labels,
                                       place->earlier_rows + place->first_row, part->rows);
    if (!node_is_flat(leaf) || !part_chunk(part, leaf, &chunk, &ignored))
        return (Statistics){0};
    return share_of(chunk_statistics(&part_file(part)->footer, leaf, &chunk, part->arena),
                    chunk.entries, part->rows);
}

// The state of pruning one column's pages.
typedef struct Pruning {
    Part *part;
    const Pruner *pruner;
    size_t column;
    uint64_t **candidates;
    bool ruled_out; // whether the latest page was
} Pruning;

// The page has the group's rows from `first` to `end`.
static bool prune_page(Pruning *pruning, Statistics statistics, uint64_t first, uint64_t end,
                       Error *error) {
    const Part *part = pruning->part;
    const Pruner *pruner = pruning->pruner;
    uint64_t from = MAX(part->rows_before, first), to = MIN(part->rows_before + part->rows, end);
    if (to <= from)
        return true;
    uint32_t rows = (uint32_t)(to - from);
    statistics = share_of(statistics, end - first, rows);
    pruning->ruled_out = !pruner->may_match(pruner->context, pruning->column, &statistics, rows);
    if (!pruning->ruled_out)
        return true;
    uint64_t **candidates = pruning->candidates;
    TRY(*candidates || (*candidates = bitmap_new(part->rows, true, part->arena, error)));
    bitmap_fill(*candidates, from - part->rows_before, rows, false);
    return true;
}

static bool prune_by_index(Pruning *pruning, const Buffer *starts, const Buffer *index,
                           Error *error) {
    const Part *part = pruning->part;
    const ParquetPart *place = part->state;
    const PageStart *pages = (const PageStart *)starts->data;
    size_t count = starts->size / sizeof *pages;
    ColumnIndex lists;
    if (!column_index_open((Text){index->data, index->size}, count, &lists))
        return DAMAGED(error, "a column index is malformed");
    for (size_t i = 0; i < count && pages[i].first_row < part->rows_before + part->rows; i++) {
        uint64_t first = pages[i].first_row;
        uint64_t end = i + 1 < count ? pages[i + 1].first_row : place->group->rows;
        Statistics statistics =
            column_index_next(&lists, &part_file(part)->footer, part_node(part, pruning->column),
                              end - first, part->arena);
        TRY(prune_page(pruning, statistics, first, end, error));
    }
    return true;
}

static bool bounds_overlap(const Node *leaf, const Statistics *a, const Statistics *b) {
    Domain domain = type_domain(leaf->type);
    return a->has_bounds && scalar_compare(domain, a->least, b->greatest) < 0 &&
           scalar_compare(domain, b->least, a->greatest) < 0;
}

// Each header is a read, so this goes on only while it rules pages out or finds them in order.
static bool prune_by_headers(Pruning *pruning, PageReader *pages, Error *error) {
    const Part *part = pruning->part;
    uint64_t first;
    TRY(pages_seek_part(pages, &first, error));
    for (Statistics last = {0}; first < part->rows_before + part->rows;) {
        Page page;
        TRY(pages_next_data(pages, &page, error));
        Statistics bounds =
            header_bounds(&part_file(part)->footer, pages->leaf, page.statistics, part->arena);
        if (!bounds.has_bounds)
            break;
        TRY(prune_page(pruning, bounds, first, first + page.entries, error));
        if (!pruning->ruled_out && bounds_overlap(pages->leaf, &last, &bounds))
            break;
        last = bounds;
        first += page.entries;
    }
    return true;
}

// Few readers look at a header's statistics, so writers' mistakes there go unnoticed. Only the
// bounds of numbers are believed.
static bool headers_are_worth_reading(const Node *leaf, const ColumnChunk *chunk) {
    return leaf->physical != PHYSICAL_BYTE_ARRAY && type_domain(leaf->type) != DOMAIN_TEXT &&
           chunk->size >= LEAST_PRUNED_CHUNK;
}

static bool prune_column(Pruning *pruning, Workspace *workspace, Error *error) {
    Part *part = pruning->part;
    const Node *leaf = part_node(part, pruning->column);
    if (!leaf || !node_is_flat(leaf))
        return true;
    ColumnChunk chunk;
    TRY(part_chunk(part, leaf, &chunk, error));
    if (chunk.column_index.size == 0 || chunk.offset_index.size == 0) {
        PageReader pages;
        return !headers_are_worth_reading(leaf, &chunk) ||
               source_is_remote(part_file(part)->source) ||
               (pages_open(&pages, part, leaf, workspace, error) &&
                prune_by_headers(pruning, &pages, error));
    }
    Buffer starts = {.memory = workspace->scratch.memory};
    bool pruned = offset_index_read(part, &chunk, &starts, error) &&
                  file_read(part_file(part), chunk.column_index, &workspace->window, error) &&
                  prune_by_index(pruning, &starts, &workspace->window, error);
    buffer_free(&starts);
    return pruned;
}

bool part_prune(Part *part, const Pruner *pruner, uint64_t **candidates, Error *error) {
    Workspace *workspace = workspace_borrow(part_file(part), error);
    TRY(workspace);
    part_prefetch_indexes(part, pruner->columns, pruner->count, true);
    bool pruned = true;
    for (size_t i = 0; pruned && i < pruner->count; i++)
        pruned = prune_column(&(Pruning){part, pruner, pruner->columns[i], candidates, false},
                              workspace, error) ||
                 part_locate_error(part, pruner->columns[i], error);
    workspace_return(part_file(part), workspace);
    return pruned;
}
