// What a row group's `sorting_columns` say: the order that the writer was told, or an input's while
// that is still true.
#pragma once

#include "host/format/parquet/file.h"
#include "host/format/writer.h"

// Appends them as a Thrift list, or nothing if the slice is not known to be sorted. `root` is the
// output's schema.
MUST_USE bool put_sorting_columns(const WriteOptions *options, const Node *root, const Slice *slice,
                                  Arena *scratch, Buffer *out, Error *error);
