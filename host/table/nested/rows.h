// Reading and making vectors of nested values, a row at a time.
#pragma once

#include "host/table/nested/items.h"
#include "host/table/vector.h"

// It gives any vector's rows as items, and lives in the arena that it was opened with.
typedef struct NestedReader {
    const NestedType *root;
    Vector rows;
    Buffer *payload;
    Text *rests;
} NestedReader;

MUST_USE bool nested_reader_open(NestedReader *reader, const Vector *vector, Arena *arena,
                                 Error *error);

// The payload lasts until the next call, and has a buffer's slack. It has no `data` if the row is
// NULL, and perhaps if it is one that its reader was not asked for.
MUST_USE bool nested_reader_row(const NestedReader *reader, uint32_t row, Text *payload,
                                Error *error);

// Append each row's bytes to `out`, and then end that row. The vector is whole after the last.
typedef struct NestedBuilder {
    Buffer *out;
    Vector *vector;
    uint64_t *offsets;
    uint64_t *validity;
    uint32_t row;
} NestedBuilder;

MUST_USE bool nested_builder_open(NestedBuilder *builder, Type type, uint32_t rows, Arena *arena,
                                  Vector *vector, Error *error);
void nested_builder_end_row(NestedBuilder *builder, bool is_null);
