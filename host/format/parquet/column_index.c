#include "host/format/parquet/column_index.h"

#include "host/format/parquet/statistics.h"

bool column_index_open(Text bytes, size_t pages, ColumnIndex *index) {
    ByteCursor cursor = cursor_of(bytes);
    ThriftValue fields[INDEX_FIELDS];
    thrift_struct(&cursor, fields, INDEX_FIELDS);
    *index = (ColumnIndex){thrift_list(fields[INDEX_NULL_PAGES]), thrift_list(fields[INDEX_MINS]),
                           thrift_list(fields[INDEX_MAXES]), thrift_list(fields[INDEX_NULLS]),
                           thrift_list(fields[INDEX_NANS])};
    return !cursor.failed && pages && index->null_pages.left == pages &&
           index->mins.left == pages && index->maxes.left == pages &&
           index->nulls.left % pages == 0 && index->nans.left % pages == 0;
}

// Some writers mark every page of a column without statistics as all NULL, so only the count is
// believed.
Statistics column_index_next(ColumnIndex *index, const Footer *footer, const Node *leaf,
                             uint64_t entries, Arena *arena) {
    Statistics statistics = {0};
    statistics_set_counts(&statistics, leaf, thrift_item(&index->nulls), thrift_item(&index->nans),
                          entries);
    Text least = thrift_item(&index->mins).bytes, greatest = thrift_item(&index->maxes).bytes;
    if (!thrift_item(&index->null_pages).integer)
        statistics_set_bounds(&statistics, footer, leaf, least, greatest, arena);
    return statistics;
}
