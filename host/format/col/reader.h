// What the writer needs of an open `.col` part, to copy its columns as they are stored.
#pragma once

#include "host/base/buffer.h"
#include "host/format/col/layout.h"
#include "host/format/reader.h"

// Appends the column's block to `out`, having checked it, and gives its entry.
MUST_USE bool col_copy_block(Part *part, size_t column, Buffer *out, ColEntry *entry, Error *error);
