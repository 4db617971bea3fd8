// bitfilter's own format, whose stored bytes are what the kernels read: see docs/col-format.md.
#pragma once

#include "host/format/format.h"

// The writer's groups have about this many rows.
enum { COL_GROUP_ROWS = 131072 };

extern const Format col_format;

// The same rows as a file would give them back: packed, and with exact statistics.
MUST_USE bool col_pack(const Vector *vector, Arena *arena, Vector *packed, Error *error);

MUST_USE Reader *col_open_reader(Source *source, const ReadOptions *options, Error *error);
MUST_USE Writer *col_open_writer(Sink *sink, const WriteOptions *options, Error *error);
