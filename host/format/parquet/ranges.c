#include "host/format/parquet/ranges.h"

#include "host/format/parquet/offset_index.h"

// Most writers start a new page at this size.
#define USUAL_PAGE_BYTES (1 * MIB)

// A smaller chunk is fetched sooner than its index and then some of its pages.
#define LEAST_INDEXED_CHUNK (64 * KIB)

// pages.c reads this far past a page, for the next header.
enum { HEADER_BYTES = 256 };

static bool add_range(Buffer *ranges, ByteRange range, Error *error) {
    return !range.size || buffer_append(ranges, &range, sizeof range, error);
}

// Steps through the leaves of some columns. One whose chunk is damaged is left for `load` to find.
typedef struct LeafWalk {
    const Part *part;
    const size_t *columns;
    size_t count;
    size_t node; // within the first column
    ColumnChunk chunk;
} LeafWalk;

static bool next_chunk(LeafWalk *walk) {
    for (Error ignored; walk->count; walk->columns++, walk->count--, walk->node = 0) {
        const Node *root =
            *walk->columns == NO_COLUMN ? NULL : part_node(walk->part, *walk->columns);
        while (root && walk->node < root->size) {
            const Node *node = root + walk->node++;
            if (node_is_leaf(node) && part_chunk(walk->part, node, &walk->chunk, &ignored))
                return true;
        }
    }
    return false;
}

// All the groups' indexes lie together. So one is fetched with its neighbours, in blocks that are
// small beside the footer, which the job has read anyway.
static bool add_index(const Footer *footer, ByteRange index, Buffer *ranges, Error *error) {
    uint64_t block = footer->bytes.size / 4 + 1, start = index.offset / block * block;
    if (!index.size || index.offset > footer->offset || index.size > footer->offset - index.offset)
        return true;
    uint64_t end = MIN(round_up(index.offset + index.size, block), footer->offset);
    return add_range(ranges, (ByteRange){start, end - start}, error);
}

void part_prefetch_indexes(Part *part, const size_t *columns, size_t count, bool with_bounds) {
    const ParquetFile *file = part_file(part);
    if (!source_is_remote(file->source))
        return;
    Buffer ranges = {.memory = part->arena->memory};
    Error ignored;
    for (LeafWalk walk = {part, columns, .count = count}; next_chunk(&walk);)
        (void)(add_index(&file->footer, walk.chunk.offset_index, &ranges, &ignored) &&
               with_bounds && add_index(&file->footer, walk.chunk.column_index, &ranges, &ignored));
    source_prefetch(file->source, (ByteRange *)ranges.data, ranges.size / sizeof(ByteRange), true,
                    part->arena);
    buffer_free(&ranges);
}

// The dictionary, and the part's pages that have a selected row.
static bool add_indexed_pages(const Part *part, const ColumnChunk *chunk, const Buffer *index,
                              const uint64_t *selection, Buffer *ranges, Error *error) {
    const PageStart *pages = (const PageStart *)index->data;
    size_t count = index->size / sizeof *pages;
    uint64_t chunk_end = chunk->pages.offset + chunk->pages.size;
    uint64_t first = part->rows_before, end = first + part->rows;
    TRY(add_range(
        ranges,
        (ByteRange){chunk->pages.offset, pages->offset - chunk->pages.offset + HEADER_BYTES},
        error));
    for (size_t i = 0; i < count && pages[i].first_row < end; i++) {
        bool is_last = i + 1 == count;
        uint64_t from = MAX(first, pages[i].first_row);
        uint64_t to = is_last ? end : MIN(end, pages[i + 1].first_row);
        uint64_t page_end = is_last ? chunk_end : pages[i + 1].offset + HEADER_BYTES;
        if (from < to && (!selection || bitmap_any(selection, from - first, to - from)))
            TRY(add_range(ranges, (ByteRange){pages[i].offset, page_end - pages[i].offset}, error));
    }
    return true;
}

// Without an index, a part's pages are taken to be where its share of the group's rows would be.
static bool add_share(const Part *part, const ColumnChunk *chunk, Buffer *ranges, Error *error) {
    uint64_t rows = ((const ParquetPart *)part->state)->group->rows, size = chunk->pages.size;
    uint64_t dictionary = MIN(chunk->dictionary_size, size), data = size - dictionary;
    uint64_t from = (uint64_t)((Uint128)data * part->rows_before / rows);
    uint64_t to = (uint64_t)((Uint128)data * (rows - part->rows_after) / rows);
    from -= MIN(from, USUAL_PAGE_BYTES);
    to += MIN(data - to, USUAL_PAGE_BYTES);
    return add_range(ranges, (ByteRange){chunk->pages.offset, dictionary}, error) &&
           add_range(ranges, (ByteRange){chunk->pages.offset + dictionary + from, to - from},
                     error);
}

static bool add_pages(const Part *part, const ColumnChunk *chunk, const uint64_t *selection,
                      Buffer *ranges, Error *error) {
    if (chunk->pages.size <= LEAST_INDEXED_CHUNK ||
        (!selection && !part->rows_before && !part->rows_after))
        return add_range(ranges, chunk->pages, error);
    Buffer index = {.memory = ranges->memory};
    bool is_added = offset_index_read(part, chunk, &index, error) &&
                    (index.size ? add_indexed_pages(part, chunk, &index, selection, ranges, error)
                                : add_share(part, chunk, ranges, error));
    buffer_free(&index);
    return is_added;
}

bool part_list_ranges(Part *part, const RangeRequest *request, Buffer *ranges, Error *error) {
    const Footer *footer = &part_file(part)->footer;
    if (request->selection || part->rows_before || part->rows_after)
        part_prefetch_indexes(part, request->columns, request->count, false);
    for (LeafWalk walk = {part, request->columns, .count = request->count}; next_chunk(&walk);) {
        const ColumnChunk *chunk = &walk.chunk;
        bool skips_pages = node_is_flat(part_node(part, *walk.columns));
        TRY(add_pages(part, chunk, skips_pages ? request->selection : NULL, ranges, error));
        TRY(!request->may_be_copied || part->rows_before ||
            (add_index(footer, chunk->offset_index, ranges, error) &&
             add_index(footer, chunk->column_index, ranges, error) &&
             add_range(ranges, (ByteRange){chunk->bloom_offset, chunk->bloom_size}, error)));
    }
    return true;
}

void part_prefetch_stored(const Part *part, uint32_t rows, const size_t *columns, size_t count,
                          Arena *arena) {
    const Source *source = part_file(part)->source;
    if (!source_is_remote(source))
        return;
    Part span = *part;
    span.arena = arena;
    span.rows = MAX(rows, part->rows);
    span.rows_after -= MIN(span.rows - part->rows, span.rows_after);
    Buffer ranges = {.memory = arena->memory};
    if (part_list_ranges(&span, &(RangeRequest){columns, count, .may_be_copied = true}, &ranges,
                         &(Error){0}))
        source_prefetch(source, (ByteRange *)ranges.data, ranges.size / sizeof(ByteRange), true,
                        arena);
    buffer_free(&ranges);
}
