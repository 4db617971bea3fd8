// Fills a vector from the text of its values, in batches of rows. A fast path reads the usual
// spelling of the type (batch.simd.c), and the values that it declines go one by one through the
// general parser (column.c).
#pragma once

#include "host/format/text/batch.h"
#include "host/format/text/column.h"

// Which rows to parse, and where they go.
typedef struct RowChoice {
    uint32_t count;            // rows of the vector
    const uint32_t *rows;      // the row that each comes from; NULL if none is left out
    const uint64_t *selection; // if none is left out: those that matter, or NULL for all
} RowChoice;

MUST_USE bool choose_rows(const Part *part, const LoadRequest *request, RowChoice *choice,
                          Error *error);

typedef struct VectorBuilder {
    const TextColumn *column;
    ValueSyntax syntax;
    const Passage *passage;
    Vector *vector;
    void *data; // the values or, for text, the offsets, which are the caller's to write
    uint64_t *validity;
    uint64_t null_count;
    FastReader reader;
    FastValues fast;
    Int128 least; // of what the fast path declined
    Int128 greatest;
} VectorBuilder;

MUST_USE bool vector_builder_open(VectorBuilder *builder, const TextColumn *column,
                                  ValueSyntax syntax, const Passage *passage, uint32_t rows,
                                  Arena *arena, Vector *vector, Error *error);

// For a column that is not text. Each of `fast.declined` then needs one of the next two.
void vector_builder_read_batch(VectorBuilder *builder, const FieldBatch *batch);

void vector_builder_set(VectorBuilder *builder, uint32_t row, Scalar scalar);

static inline void vector_builder_set_null(VectorBuilder *builder, uint32_t row) {
    bitmap_clear(builder->validity, row);
    builder->null_count++;
}

void vector_builder_close(VectorBuilder *builder);
