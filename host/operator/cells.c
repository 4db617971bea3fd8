#include "host/operator/cells.h"

bool cells_new(const Schema *schema, size_t rows, Arena *arena, Cells *cells, Error *error) {
    assert(rows <= UINT32_MAX);
    *cells = (Cells){.schema = schema, .rows = (uint32_t)rows};
    TRY((cells->values = ARENA_ZEROED(arena, Scalar, schema->count * rows, error)) &&
        (cells->validity = ARENA_ARRAY(arena, uint64_t *, schema->count, error)));
    for (size_t column = 0; column < schema->count; column++)
        TRY(cells->validity[column] = bitmap_new(rows, false, arena, error));
    return true;
}

static Scalar *valid_cell(Cells *cells, size_t row, size_t column) {
    bitmap_set(cells->validity[column], row);
    return &cells->values[column * cells->rows + row];
}

void cells_set_integer(Cells *cells, size_t row, size_t column, Int128 value) {
    valid_cell(cells, row, column)->integer = value;
}

void cells_set_real(Cells *cells, size_t row, size_t column, double value) {
    valid_cell(cells, row, column)->real = value;
}

void cells_set_text(Cells *cells, size_t row, size_t column, Text value) {
    valid_cell(cells, row, column)->text = value;
}

bool cells_finish(const Cells *cells, Arena *arena, Chunk *chunk, Error *error) {
    size_t columns = cells->schema->count;
    Vector *vectors = ARENA_ARRAY(arena, Vector, columns, error);
    TRY(vectors);
    for (size_t i = 0; i < columns; i++) {
        TRY(vector_of_scalars(cells->schema->fields[i].type, cells->values + i * cells->rows,
                              cells->rows, arena, &vectors[i], error));
        if (bitmap_count(cells->validity[i], cells->rows) == cells->rows)
            continue;
        vectors[i].validity = cells->validity[i];
        vectors[i].statistics = (Statistics){0};
    }
    *chunk = (Chunk){cells->rows, columns, vectors};
    return true;
}

bool cells_stream(const Cells *cells, Arena *arena, RowStream **table, Error *error) {
    Chunk *chunk = ARENA_ARRAY(arena, Chunk, 1, error);
    return chunk && cells_finish(cells, arena, chunk, error) &&
           (*table = row_stream_of((ChunkList){chunk, 1}, arena, error));
}
