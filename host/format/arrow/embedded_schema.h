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

// Sets a number for each of the `count` columns: 0, unless the schema gives its stored values a
// meaning that other files may not share, as a duration's unit and an enum's members do.
MUST_USE bool arrow_embedded_meanings(Text embedded, size_t count, Memory *memory,
                                      uint64_t *meanings, Error *error);
