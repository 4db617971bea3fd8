// Copying a wholly selected row group's pages as they are.
#include "host/format/parquet/bloom.h"
#include "host/format/parquet/column_index.h"
#include "host/format/parquet/file_reference.h"
#include "host/format/parquet/group_writer.h"
#include "host/format/parquet/pages.h"
#include "host/format/parquet/statistics.h"

// The column's types are known to be equal, and so are the structures of opaque ones.
static bool stores_alike(const Node *ours, const Node *theirs) {
    return ours->physical == theirs->physical && ours->max_definition == theirs->max_definition &&
           ours->max_repetition == theirs->max_repetition &&
           (!node_is_leaf(ours) || leaf_width(ours) == leaf_width(theirs));
}

// Pages in another calendar can be copied only if all their dates are modern. statistics.c gives
// bounds only in that case.
static bool counts_days_alike(const Part *part, const Node *ours, const Node *theirs,
                              const ColumnChunk *chunk) {
    return ours->calendar == theirs->calendar ||
           chunk_statistics(&part_file(part)->footer, theirs, chunk, part->arena).has_bounds;
}

// The input's categories are known to be among the output's, in the same order.
static bool has_all_categories(const Node *ours, const Node *theirs) {
    return !ours->categories ||
           (theirs->categories && theirs->categories->rows == ours->categories->rows);
}

bool can_copy(const Part *part, size_t column, const Node *node, const uint8_t *codecs) {
    const Node *source = part_node(part, column);
    TRY(source && source->size == node->size);
    for (size_t i = 0; i < node->size; i++) {
        ColumnChunk chunk;
        Error ignored;
        TRY(stores_alike(node + i, source + i) && has_all_categories(node + i, source + i) &&
            !may_refer_to_own_file(node + i));
        TRY(!node_is_leaf(node + i) || (part_chunk(part, source + i, &chunk, &ignored) &&
                                        chunk.codec == codecs[node[i].first_leaf] &&
                                        counts_days_alike(part, node + i, source + i, &chunk)));
    }
    return true;
}

static uint64_t encoding_bit(int64_t encoding) {
    return (uint64_t)encoding < 32 ? (uint64_t)1 << encoding : 0;
}

// The input's page index, at the next data page. It is believed while it agrees with the headers.
typedef struct CopiedIndex {
    ThriftList locations;
    ColumnIndex bounds;
    bool has_bounds;
    bool has_failed; // there is a page that no index can describe
} CopiedIndex;

static bool read_index_part(PageReader *pages, ByteRange range, Buffer *buffer, Text *bytes,
                            Error *error) {
    ParquetFile *file = part_file(pages->part);
    *bytes = text_of("");
    if (!range.size || range.offset > file->footer.offset ||
        range.size > file->footer.offset - range.offset)
        return true;
    TRY(file_read(file, range, buffer, error));
    *bytes = (Text){buffer->data, buffer->size};
    return true;
}

// The group's two buffers hold it. One that is malformed is left behind.
static bool open_index(GroupWriter *group, PageReader *pages, CopiedIndex *index, Error *error) {
    Text offsets, bounds;
    TRY(read_index_part(pages, pages->chunk.offset_index, &group->page, &offsets, error) &&
        read_index_part(pages, pages->chunk.column_index, &group->compressed, &bounds, error));
    ByteCursor cursor = cursor_of(offsets);
    ThriftValue fields[OFFSETS_FIELDS];
    thrift_struct(&cursor, fields, OFFSETS_FIELDS);
    *index = (CopiedIndex){.locations = thrift_list(fields[OFFSETS_LOCATIONS])};
    index->has_bounds = column_index_open(bounds, index->locations.left, &index->bounds);
    return true;
}

// Only an index tells in which row a later page of a repeated leaf starts.
static bool index_page(GroupWriter *group, const PageReader *pages, const Page *page,
                       CopiedIndex *index, Error *error) {
    const ColumnChunk *chunk = &pages->chunk;
    const Footer *footer = &part_file(pages->part)->footer;
    uint64_t before = chunk->entries - pages->entries_left - page->entries;
    PageLocation location = {page->offset - chunk->pages.offset,
                             (uint64_t)page->header_size + page->stored_size, before};
    ThriftValue listed[LOCATION_FIELDS];
    thrift_fields(thrift_item(&index->locations), listed, LOCATION_FIELDS);
    uint64_t listed_row = (uint64_t)listed[LOCATION_FIRST_ROW].integer;
    bool is_listed = (uint64_t)listed[LOCATION_OFFSET].integer == page->offset &&
                     !pages->entries_left == !index->locations.left;
    if (pages->leaf->max_repetition && before) {
        const PageLocation *last =
            (const PageLocation *)group->index.locations.data + group->index.count - 1;
        index->has_failed |=
            !is_listed || listed_row <= last->first_row || listed_row >= group->rows;
        location.first_row = listed_row;
    }
    index->has_failed |= !page->entries || location.size > INT32_MAX;
    index->has_bounds &= is_listed && listed_row == location.first_row;
    Statistics statistics = {0};
    if (index->has_bounds)
        statistics =
            column_index_next(&index->bounds, footer, pages->leaf, page->entries, group->scratch);
    else if (page->entries == chunk->entries)
        statistics = chunk_statistics(footer, pages->leaf, chunk, group->scratch);
    return page_index_add(&group->index, location, page->entries, statistics, error);
}

// The pages of a split group are only checked here, and write_commit.c copies them from the input.
static bool copy_page(GroupWriter *group, PageReader *pages, const Page *page, ChunkRecord *record,
                      Error *error) {
    Text bytes;
    if (record->input)
        TRY(!page->crc.type || page_stored(pages, page, &bytes, error));
    else
        TRY(page_stored(pages, page, &bytes, error) &&
            buffer_append(&group->piece->bytes, bytes.data, bytes.size, error));
    record->stored_size = pages->next - record->input_offset;
    record->size += (uint64_t)page->header_size + page->size;
    record->encodings |= encoding_bit(page->encoding);
    if (page_has_data(page))
        record->encodings |=
            encoding_bit(page->definition_encoding) | encoding_bit(page->repetition_encoding);
    else if (page->offset == record->input_offset && page->kind == PAGE_DICTIONARY)
        record->dictionary_size = record->stored_size;
    return true;
}

// The page headers are walked because the footer's offsets and sizes cannot be relied on.
static bool copy_chunk(GroupWriter *group, PageReader *pages, Error *error) {
    const ColumnChunk *chunk = &pages->chunk;
    ChunkRecord record = {pages->part->rows_after ? part_file(pages->part) : NULL,
                          chunk->pages.offset, .entries = chunk->entries, .codec = chunk->codec};
    CopiedIndex index;
    page_index_begin(&group->index, pages->leaf);
    TRY(open_index(group, pages, &index, error));
    while (pages->entries_left) {
        Page page;
        TRY(pages_next(pages, &page, error) && copy_page(group, pages, &page, &record, error) &&
            (!page_has_data(&page) || index_page(group, pages, &page, &index, error)));
    }
    if (index.has_failed)
        page_index_begin(&group->index, pages->leaf);
    const Footer *footer = &part_file(pages->part)->footer;
    Statistics statistics = chunk_statistics(footer, pages->leaf, chunk, group->scratch);
    return bloom_copy(pages->part, pages->leaf, &group->page, &group->bloom, error) &&
           record_chunk(group, record, &statistics, false, chunk->metadata, error);
}

bool write_copy(GroupWriter *group, Part *part, size_t column, Error *error) {
    Workspace *workspace = workspace_borrow(part_file(part), error);
    TRY(workspace);
    const Node *node = part_node(part, column);
    bool copied = true;
    for (const Node *leaf = node; copied && leaf < node + node->size; leaf++) {
        PageReader pages;
        if (node_is_leaf(leaf))
            copied = pages_open(&pages, part, leaf, workspace, error) &&
                     copy_chunk(group, &pages, error);
    }
    workspace_return(part_file(part), workspace);
    return copied;
}
