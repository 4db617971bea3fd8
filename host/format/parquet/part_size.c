// A part must fit in memory once it is decoded, and the stored size can understate that by any
// factor. So the width of a row is estimated from the footer, and a row group that would be too
// large is split evenly.
#include "host/format/parquet/part_size.h"

// A row group within both limits is one part. A larger one is split into parts of half the limits.
#define WHOLE_GROUP_BYTES (64 * MIB)
enum { WHOLE_GROUP_ROWS = 1 << 19 };

// With a text dictionary of this size, twice the rows are allowed. Codes take less than CODE_BYTES.
#define LONG_DICTIONARY (32 * KIB)
enum { CODE_BYTES = 3 };

// A nested value has no dictionary in memory, and is held several times on its way to a writer.
enum { NESTED_COPIES = 3 };

// What a row of the nested columns takes, which their stored size may understate by any factor.
static uint64_t nested_row_width(const Footer *footer, const RowGroup *group) {
    uint64_t width = 0;
    for (const Node *leaf = footer->nodes; leaf < footer->nodes + footer->nodes->size; leaf++) {
        ColumnChunk chunk;
        Error ignored;
        if (!node_is_leaf(leaf) || (leaf->parent == footer->nodes && node_is_flat(leaf)) ||
            !footer_chunk(footer, group, leaf, &chunk, &ignored))
            continue;
        Uint128 bytes = (Uint128)chunk.entries * (2 + MAX(leaf_width(leaf), sizeof(uint32_t))) +
                        chunk.text_size;
        width += (uint64_t)MIN(bytes / group->rows, WHOLE_GROUP_BYTES);
    }
    return width * NESTED_COPIES;
}

// Whether a text column has a large dictionary and only codes. Each part evaluates the whole
// dictionary again, which can take longer than its rows, so fewer parts are faster.
static bool has_long_dictionary(const Footer *footer, const RowGroup *group) {
    for (const Node *leaf = footer->nodes; leaf < footer->nodes + footer->nodes->size; leaf++) {
        ColumnChunk chunk;
        Error ignored;
        if (node_is_flat(leaf) && leaf->physical == PHYSICAL_BYTE_ARRAY &&
            footer_chunk(footer, group, leaf, &chunk, &ignored) &&
            chunk.dictionary_size >= LONG_DICTIONARY &&
            (chunk.pages.size - chunk.dictionary_size) / group->rows < CODE_BYTES)
            return true;
    }
    return false;
}

// Text that is not all codes is loaded without a dictionary. It may then be far longer than its
// pages, from the repeats before a dictionary filled up or from shared prefixes.
static uint64_t expanded_row_width(const Footer *footer, const RowGroup *group) {
    enum { LEAST_GROWTH = 4 };
    uint64_t width = 0;
    for (const Node *leaf = footer->nodes; leaf < footer->nodes + footer->nodes->size; leaf++) {
        ColumnChunk chunk;
        Error ignored;
        if (node_is_flat(leaf) && leaf->physical == PHYSICAL_BYTE_ARRAY &&
            footer_chunk(footer, group, leaf, &chunk, &ignored) &&
            chunk.text_size / LEAST_GROWTH > chunk.size && footer_page_counts(&chunk).without_codes)
            width += MIN(chunk.text_size / group->rows, WHOLE_GROUP_BYTES);
    }
    return width;
}

uint64_t rows_per_part(const ParquetFile *file, const RowGroup *group) {
    uint64_t row_width = MAX(file->row_width + nested_row_width(&file->footer, group) +
                                 expanded_row_width(&file->footer, group),
                             group->size / group->rows);
    uint64_t fitting = MIN(2 * WHOLE_GROUP_ROWS, WHOLE_GROUP_BYTES / row_width);
    if (MIN(fitting, group->rows) > WHOLE_GROUP_ROWS && !has_long_dictionary(&file->footer, group))
        fitting = WHOLE_GROUP_ROWS;
    if (group->rows <= fitting)
        return group->rows;
    if (fitting < 2 * TILE_ROWS)
        return MAX(fitting / 2, 1);
    uint64_t parts = divide_up(group->rows, fitting / 2 / TILE_ROWS * TILE_ROWS);
    return round_up(divide_up(group->rows, parts), TILE_ROWS);
}
