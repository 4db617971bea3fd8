// The three delta encodings. Each function decodes `count` values from number `first` on.
#pragma once

#include "host/base/arena.h"
#include "host/format/parquet/cursor.h"

// Integers of 4 or 8 bytes.
MUST_USE void *delta_integers(Text bytes, uint32_t first, uint32_t count, size_t width,
                              Arena *arena, Error *error);

// Byte arrays after all their lengths. They point into `bytes`.
MUST_USE Text *delta_length_texts(Text bytes, uint32_t first, uint32_t count, Arena *arena,
                                  Error *error);

// Byte arrays that each share a prefix with the one before.
MUST_USE Text *delta_prefix_texts(Text bytes, uint32_t first, uint32_t count, Arena *arena,
                                  Error *error);
