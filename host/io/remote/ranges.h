// Arithmetic on the ranges of an object.
#pragma once

#include "host/base/common.h"
#include "host/io/byte_range.h"

static inline uint64_t end_of(ByteRange range) {
    return range.offset + range.size;
}

// `bytes` has the range `from`, and `out` has room for the range `to`.
void copy_overlap(ByteRange from, const char *bytes, ByteRange to, char *out);

// Sorts them, cuts them to the object, and joins those that are so near that one request is better
// than two. Returns how many are left.
size_t merge_ranges(ByteRange *ranges, size_t count, uint64_t object_size);
