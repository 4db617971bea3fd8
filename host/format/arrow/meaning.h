// What an Arrow field says of a column beyond its type: extension types, durations and categories.
// It is read from an Arrow file or from the schema that a Parquet file embeds, and written to
// either.
#pragma once

#include "host/format/arrow/node.h"

// Sets the field's geometry, and what its origin knows through Arrow. The origin gets another
// variant if the values have a meaning that other files may not share, as an enum's do.
MUST_USE bool arrow_note_meaning(const ArrowNode *node, Arena *arena, Field *field, Error *error);

// A checksum of ordered categories, for those within a nested column, which must be equal.
uint64_t categories_checksum(const struct Vector *categories, uint64_t seed);

// The field for an output's column, as a tree of its own. If `keeps_storage`, the column is written
// in its origin's format, as it came. Otherwise it is stored in the usual way for its nested type,
// or else for `stored`.
typedef struct FieldRequest {
    const Field *field;
    bool keeps_storage;
    Type stored;
    bool for_parquet;
    bool one_input;
} FieldRequest;

MUST_USE bool arrow_describe(FieldRequest request, Arena *arena, ArrowNode *node, Error *error);
