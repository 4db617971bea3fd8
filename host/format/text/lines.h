// Lines of text from columns of cells, in batches that stay in the cache.
#pragma once

#include "host/base/buffer.h"
#include "host/format/text/cells.h"

typedef struct CellBatch {
    uint32_t first; // row
    uint32_t rows;
    size_t columns;
    Text *cells; // column by column
} CellBatch;

static inline Text *batch_column(const CellBatch *batch, size_t column) {
    return batch->cells + column * batch->rows;
}

// Fills in a batch's cells. What it takes from `arena` is released after the batch.
typedef bool FillBatch(const void *context, const CellBatch *batch, Arena *arena, Error *error);

// A FillBatch whose context is an array of CellPrinter, one for each column.
MUST_USE bool fill_from_printers(const void *printers, const CellBatch *batch, Arena *arena,
                                 Error *error);

// What goes before each column, and then what ends the line. These need slack, as cells do.
typedef struct LineLayout {
    size_t columns;
    Text *joints;
    uint64_t *ends; // optional: gets where each row's line ends in the buffer
} LineLayout;

// Appends a line for each row of one batch.
MUST_USE bool lines_join(const LineLayout *layout, const CellBatch *batch, Buffer *out,
                         Error *error);

// Appends `rows` lines, batch after batch.
MUST_USE bool lines_print(const LineLayout *layout, uint32_t rows, FillBatch *fill,
                          const void *context, Arena *scratch, Buffer *out, Error *error);

// Appends lines that were printed earlier, one for each row of the vector.
MUST_USE bool lines_append(const Vector *lines, Arena *scratch, Buffer *out, Error *error);

// The numbers of those of `rows` rows that `selection` has, or of all if that is NULL.
MUST_USE uint32_t *list_selected_rows(const uint64_t *selection, uint32_t rows, Arena *arena,
                                      uint32_t *count, Error *error);
