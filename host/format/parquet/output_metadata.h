// The key-value metadata of a file that is to be written.
#pragma once

#include "host/format/parquet/file.h"

// Appends the encoded list, or nothing if it would be empty. It is that of `input`, which may be
// NULL, without what describes columns that have changed; the Arrow schema is made anew.
MUST_USE bool output_metadata(const Schema *schema, const Node *root, const ParquetFile *input,
                              Arena *arena, Buffer *out, Error *error);
