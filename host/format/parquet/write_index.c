#include "host/format/parquet/write_index.h"

typedef struct IndexedPage {
    Statistics statistics; // with short bounds
    bool is_all_null;
} IndexedPage;

void page_index_begin(PageIndex *index, const Node *leaf) {
    arena_reset(&index->arena);
    index->leaf = leaf;
    index->pages = NULL;
    index->count = index->locations.size = 0;
    index->whole = (Statistics){.has_null_count = true, .has_nan_count = true};
}

void page_index_free(PageIndex *index) {
    buffer_free(&index->locations);
    arena_free(&index->arena);
}

bool page_index_add(PageIndex *index, PageLocation location, size_t entries, Statistics statistics,
                    Error *error) {
    const Node *leaf = index->leaf;
    IndexedPage page = {statistics, statistics.has_null_count && statistics.null_count == entries};
    TRY(copy_bounds(leaf, &statistics, &index->arena, error) &&
        copy_bounds(leaf, &page.statistics, &index->arena, error) &&
        ARENA_GROW(&index->arena, index->pages, index->count, error));
    statistics_add(&index->whole, &statistics, type_domain(leaf->type));
    shorten_bounds(leaf, &page.statistics);
    index->pages[index->count++] = page;
    return buffer_append(&index->locations, &location, sizeof location, error);
}

static int boundary_order(const PageIndex *index) {
    Domain domain = type_domain(index->leaf->type);
    bool rises = false, falls = false;
    const Statistics *last = NULL;
    for (const IndexedPage *page = index->pages; page < index->pages + index->count; page++) {
        if (page->is_all_null)
            continue;
        const Statistics *next = &page->statistics;
        int least = last ? scalar_compare(domain, last->least, next->least) : 0;
        int greatest = last ? scalar_compare(domain, last->greatest, next->greatest) : 0;
        rises |= least < 0 || greatest < 0;
        falls |= least > 0 || greatest > 0;
        last = next;
    }
    return !falls ? BOUNDS_ASCEND : !rises ? BOUNDS_DESCEND : BOUNDS_UNORDERED;
}

static void put_bounds(ThriftWriter *thrift, unsigned field, const PageIndex *index,
                       Buffer *temporary) {
    thrift_put_list(thrift, field, THRIFT_BINARY, index->count);
    for (const IndexedPage *page = index->pages; page < index->pages + index->count; page++) {
        if (page->is_all_null)
            thrift_put_binary(thrift, NO_FIELD, text_of(""));
        else
            put_bound(thrift, NO_FIELD, index->leaf, &page->statistics, field == INDEX_MINS,
                      temporary);
    }
}

static void put_counts(ThriftWriter *thrift, unsigned field, const PageIndex *index) {
    thrift_put_list(thrift, field, THRIFT_I64, index->count);
    for (const IndexedPage *page = index->pages; page < index->pages + index->count; page++) {
        const Statistics *counts = &page->statistics;
        thrift_put_i64(thrift, NO_FIELD,
                       field == INDEX_NULLS ? counts->null_count : counts->nan_count);
    }
}

static bool can_have_column_index(const PageIndex *index) {
    TRY(index->count && index->leaf->physical != PHYSICAL_INT96);
    for (const IndexedPage *page = index->pages; page < index->pages + index->count; page++) {
        TRY(page->is_all_null || has_writable_bounds(index->leaf, &page->statistics));
    }
    return true;
}

void put_column_index(ThriftWriter *thrift, const PageIndex *index, Buffer *temporary) {
    if (!can_have_column_index(index))
        return;
    thrift_begin(thrift, NO_FIELD);
    thrift_put_list(thrift, INDEX_NULL_PAGES, THRIFT_TRUE, index->count);
    for (const IndexedPage *page = index->pages; page < index->pages + index->count; page++) {
        thrift_put_i8(thrift, NO_FIELD, page->is_all_null ? THRIFT_TRUE : THRIFT_FALSE);
    }
    put_bounds(thrift, INDEX_MINS, index, temporary);
    put_bounds(thrift, INDEX_MAXES, index, temporary);
    thrift_put_i32(thrift, INDEX_BOUNDARY_ORDER, boundary_order(index));
    if (index->whole.has_null_count)
        put_counts(thrift, INDEX_NULLS, index);
    if (index->whole.has_nan_count && type_domain(index->leaf->type) == DOMAIN_REAL)
        put_counts(thrift, INDEX_NANS, index);
    thrift_end(thrift);
}

void put_offset_index(ThriftWriter *thrift, Text locations, uint64_t offset) {
    PageLocation page;
    thrift_begin(thrift, NO_FIELD);
    thrift_put_list(thrift, OFFSETS_LOCATIONS, THRIFT_STRUCT, locations.size / sizeof page);
    for (size_t at = 0; at < locations.size; at += sizeof page) {
        memcpy(&page, locations.data + at, sizeof page);
        thrift_begin(thrift, NO_FIELD);
        thrift_put_i64(thrift, LOCATION_OFFSET, offset + page.offset);
        thrift_put_i32(thrift, LOCATION_SIZE, (int64_t)page.size);
        thrift_put_i64(thrift, LOCATION_FIRST_ROW, page.first_row);
        thrift_end(thrift);
    }
    thrift_end(thrift);
}
