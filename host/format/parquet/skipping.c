#include "host/format/parquet/skipping.h"

#include "host/format/parquet/offset_index.h"
#include "host/format/parquet/statistics.h"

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
    if (!node_is_flat(leaf) || !part_chunk(part, leaf, &chunk, &ignored))
        return (Statistics){0};
    return share_of(chunk_statistics(&part_file(part)->footer, leaf, &chunk, part->arena),
                    chunk.entries, part->rows);
}

// A column index's lists, which have an item for each page.
typedef struct PageLists {
    ThriftList null_pages, mins, maxes, nulls, nans;
} PageLists;

static bool open_lists(const Buffer *bytes, size_t pages, PageLists *lists) {
    Cursor cursor = cursor_of((Text){bytes->data, bytes->size});
    ThriftValue index[INDEX_FIELDS];
    thrift_struct(&cursor, index, INDEX_FIELDS);
    *lists = (PageLists){thrift_list(index[INDEX_NULL_PAGES]), thrift_list(index[INDEX_MINS]),
                         thrift_list(index[INDEX_MAXES]), thrift_list(index[INDEX_NULLS]),
                         thrift_list(index[INDEX_NANS])};
    return !cursor.failed && lists->null_pages.left == pages && lists->mins.left == pages &&
           lists->maxes.left == pages && lists->nulls.left % pages == 0 &&
           lists->nans.left % pages == 0;
}

// Some writers mark every page of a column without statistics as all NULL, so only the count is
// believed.
static Statistics next_page_statistics(const Part *part, const Node *leaf, PageLists *lists,
                                       uint64_t rows) {
    Statistics statistics = {0};
    statistics_set_counts(&statistics, leaf, thrift_item(&lists->nulls), thrift_item(&lists->nans),
                          rows);
    Text least = thrift_item(&lists->mins).bytes, greatest = thrift_item(&lists->maxes).bytes;
    if (!thrift_item(&lists->null_pages).integer)
        statistics_set_bounds(&statistics, &part_file(part)->footer, leaf, least, greatest,
                              part->arena);
    return statistics;
}

static bool prune_pages(Part *part, const Pruner *pruner, size_t column, const Buffer *starts,
                        const Buffer *index, uint64_t **candidates, Error *error) {
    const Place *place = part->state;
    const PageStart *pages = (const PageStart *)starts->data;
    size_t count = starts->size / sizeof *pages;
    PageLists lists;
    if (!open_lists(index, count, &lists))
        return DAMAGED(error, "a column index is malformed");
    uint64_t first = place->first_row, end = first + part->rows;
    for (size_t i = 0; i < count && pages[i].first_row < end; i++) {
        uint64_t page_end = i + 1 < count ? pages[i + 1].first_row : place->group->rows;
        uint64_t page_rows = page_end - pages[i].first_row;
        Statistics statistics =
            next_page_statistics(part, part_node(part, column), &lists, page_rows);
        uint64_t from = MAX(first, pages[i].first_row), to = MIN(end, page_end);
        if (to <= from)
            continue;
        statistics = share_of(statistics, page_rows, (uint32_t)(to - from));
        if (pruner->may_match(pruner->context, column, &statistics, (uint32_t)(to - from)))
            continue;
        TRY(*candidates || (*candidates = bitmap_new(part->rows, true, part->arena, error)));
        bitmap_fill(*candidates, from - first, to - from, false);
    }
    return true;
}

static bool prune_column(Part *part, const Pruner *pruner, size_t column, Workspace *workspace,
                         uint64_t **candidates, Error *error) {
    const Node *leaf = part_node(part, column);
    if (!node_is_flat(leaf))
        return true;
    ColumnChunk chunk;
    TRY(part_chunk(part, leaf, &chunk, error));
    if (chunk.column_index.size == 0 || chunk.offset_index.size == 0)
        return true;
    Buffer starts = {.memory = workspace->scratch.memory};
    bool pruned = offset_index_read(part, &chunk, &starts, error) &&
                  file_read(part_file(part), chunk.column_index, &workspace->window, error) &&
                  prune_pages(part, pruner, column, &starts, &workspace->window, candidates, error);
    buffer_free(&starts);
    return pruned;
}

bool part_prune(Part *part, const Pruner *pruner, uint64_t **candidates, Error *error) {
    Workspace *workspace = workspace_borrow(part_file(part), error);
    TRY(workspace);
    bool pruned = true;
    for (size_t i = 0; pruned && i < pruner->count; i++)
        pruned = prune_column(part, pruner, pruner->columns[i], workspace, candidates, error) ||
                 part_locate_error(part, pruner->columns[i], error);
    workspace_return(part_file(part), workspace);
    return pruned;
}
