// The Arrow schema that a Parquet file can carry, as a message in base64. It tells readers what
// Parquet has no type for: a time zone's name, a duration, a category.
#pragma once

#include "host/table/schema.h"

#define EMBEDDED_SCHEMA_KEY "ARROW:schema"

typedef struct EmbeddedColumn {
    const Field *field;
    size_t earlier; // its number in the earlier schema, or NO_COLUMN
    Type stored;    // what the file holds; opaque if only the earlier schema can describe it
} EmbeddedColumn;

// `earlier` is an input's schema, and is ignored unless it has `earlier_count` columns. The result
// is empty if some column cannot be described.
MUST_USE bool arrow_embed_schema(Text earlier, size_t earlier_count, const EmbeddedColumn *columns,
                                 size_t count, Arena *arena, Text *embedded, Error *error);

// Gives a file's columns their zones' names and their durations' units. A column's origin gets
// another variant if its values have a meaning that other files may not share, as an enum's do.
MUST_USE bool arrow_apply_embedded(Text embedded, Arena *arena, Schema *schema, Error *error);
