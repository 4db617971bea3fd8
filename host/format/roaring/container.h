// Roaring's containers, which each hold the set rows of one window, and the headers that list them.
#pragma once

#include "host/format/positions.h"

enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    WINDOWS_PER_BUCKET = 65536, // a bucket is one 32-bit bitmap
};

typedef struct Container {
    uint64_t window_number;
    uint64_t offset; // in a file being read
    uint32_t cardinality;
    uint32_t size;
    bool is_runs;
} Container;

static inline bool header_has_offsets(bool has_runs, size_t containers) {
    return !has_runs || containers >= 4;
}

// The size of one that is not runs: an array while that is no larger than a bitset.
static inline uint32_t container_plain_size(uint32_t cardinality) {
    return MIN(2 * cardinality, WINDOW_ROWS / 8);
}

// Writes the smallest form at `out`, which has room for a bitset. It is empty if the window is.
Container container_encode(const uint64_t *window, uint16_t *out);

// False if the bytes are out of order, out of range or not of the stated cardinality.
MUST_USE bool container_decode(const Container *container, const uint16_t *stored,
                               uint64_t *window);
