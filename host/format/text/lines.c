#include "host/format/text/lines.h"

// Not a power of two, which would put every column's cells in the same cache sets.
enum { BATCH_CELLS = 2000, BATCH_LEAST_ROWS = 15 };

bool fill_from_printers(const void *printers, const CellBatch *batch, Arena *arena, Error *error) {
    for (size_t column = 0; column < batch->columns; column++)
        TRY(cell_printer_fill((const CellPrinter *)printers + column, batch->first, batch->rows,
                              batch_column(batch, column), arena, error));
    return true;
}

bool lines_join(const LineLayout *layout, const CellBatch *batch, Buffer *out, Error *error) {
    const Text *joints = layout->joints;
    const Text *cells = batch->cells;
    size_t columns = layout->columns;
    size_t rows = batch->rows;
    uint64_t *ends = layout->ends;
    size_t size = 0;
    for (size_t i = 0; i <= columns; i++)
        size += joints[i].size * rows;
    for (size_t i = 0; i < columns * rows; i++)
        size += cells[i].size;
    char *end = buffer_reserve(out, size + CELL_SLACK, error);
    TRY(end);
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0; column < columns; column++) {
            end = cell_copy(end, joints[column], CELL_SLACK / 2);
            end = cell_copy(end, cells[column * rows + row], CELL_SLACK);
        }
        end = cell_copy(end, joints[columns], CELL_SLACK / 2);
        if (ends)
            ends[batch->first + row] = (uint64_t)(end - out->data);
    }
    out->size += size;
    return true;
}

// Spares the copies of a buffer that doubles. The cap keeps one long cell from inflating it.
static bool reserve_like_first(const CellBatch *first, size_t bytes, uint32_t rows, Buffer *out,
                               Error *error) {
    size_t line = MIN(bytes / first->rows + 1, first->columns * CELL_SLACK);
    return buffer_reserve(out, (line + line / 8) * (rows - first->rows), error) != NULL;
}

bool lines_print(const LineLayout *layout, uint32_t rows, FillBatch *fill, const void *context,
                 Arena *scratch, Buffer *out, Error *error) {
    uint32_t batch_rows = (uint32_t)MAX(BATCH_CELLS / (layout->columns + 1), BATCH_LEAST_ROWS);
    CellBatch batch = {.columns = layout->columns};
    TRY(batch.cells = ARENA_ARRAY(scratch, Text, batch.columns * batch_rows, error));
    ArenaMark mark = arena_mark(scratch);
    size_t start = out->size;
    for (; batch.first < rows; batch.first += batch.rows) {
        batch.rows = MIN(batch_rows, rows - batch.first);
        TRY(fill(context, &batch, scratch, error) && lines_join(layout, &batch, out, error));
        arena_rewind(scratch, mark);
        if (batch.first == 0)
            TRY(reserve_like_first(&batch, out->size - start, rows, out, error));
    }
    return true;
}

bool lines_append(const Vector *lines, Arena *scratch, Buffer *out, Error *error) {
    Vector plain;
    TRY(vector_flatten(lines, scratch, &plain, error));
    const uint64_t *offsets = plain.data;
    return buffer_append(out, plain.bytes + *offsets, offsets[plain.rows] - *offsets, error);
}

uint32_t *list_selected_rows(const uint64_t *selection, uint32_t rows, Arena *arena,
                             uint32_t *count, Error *error) {
    uint32_t *selected = ARENA_ARRAY(arena, uint32_t, rows, error);
    TRY(selected);
    *count = selection ? (uint32_t)bitmap_rows(selection, rows, selected) : rows;
    for (uint32_t row = 0; !selection && row < rows; row++)
        selected[row] = row;
    return selected;
}
