// The start of a `.col` file: its magic, version and schema.
#pragma once

#include "host/base/buffer.h"
#include "host/format/col/layout.h"
#include "host/table/schema.h"

// Fills an empty buffer with the whole header, which starts with a ColFileHeader.
MUST_USE bool col_file_header_write(const Schema *schema, Buffer *out, Error *error);

// Checks the fixed part, after which `header_bytes` is safe to allocate.
MUST_USE bool col_file_header_check(const ColFileHeader *header, Error *error);

// `rest` is what follows the fixed part. The schema's strings are copied.
MUST_USE bool col_file_header_parse(const ColFileHeader *header, Text rest, Arena *arena,
                                    Schema *schema, Error *error);
