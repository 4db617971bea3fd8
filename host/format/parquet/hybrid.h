// Parquet's hybrid of run lengths and bit packing, for levels, dictionary codes and booleans.
#pragma once

#include "host/base/isa.h"
#include "host/format/parquet/cursor.h"

// Which of a page's values to decode: `count` of the `span` values from number `first` on.
typedef struct Picks {
    uint32_t first;
    uint32_t span;
    uint32_t count;
    const uint32_t *indexes; // ascending, from `first`; NULL for all of the span
    bool is_whole_page;      // it is known that the page has no other values
} Picks;

static inline Picks picks_of_range(uint32_t first, uint32_t count) {
    return (Picks){first, count, count, NULL, false};
}

// Decoding may overwrite this many values after those asked for.
enum { HYBRID_OVERRUN = 32 };

// Runs must be followed by MEMORY_SLACK readable bytes. Their values are 0 to 32 bits wide.
typedef struct HybridKernels {
    // Into an array of `out_bits`-bit numbers: 8, 16 or 32. False if the runs end early, or a value
    // is `limit` or more, which must be below 2^out_bits.
    bool (*decode)(Text runs, unsigned width, Picks picks, uint32_t limit, unsigned out_bits,
                   void *out);

    // One-bit values, into a zeroed bitmap with a word to spare. False if the runs end early.
    bool (*decode_bits)(Text runs, uint32_t count, uint64_t *bitmap);

    // Writes at most hybrid_bound bytes, and returns their end. The width is at least 1.
    char *(*encode)(const uint32_t *values, size_t count, unsigned width, char *out);
} HybridKernels;

ISA_DECLARE(HybridKernels, hybrid_kernels)

// At worst, each group of eight values is a run of its own.
static inline size_t hybrid_bound(size_t count, unsigned width) {
    return (count / 8 + 2) * (width + 2) + 16;
}

// Bits `at` to `at + width` of bytes that are followed by MEMORY_SLACK. At most 57 of them.
static inline uint64_t bits_at(const char *bytes, uint64_t at, unsigned width) {
    return load_64(bytes + at / 8) >> at % 8 & low_bits(width);
}

static inline char *put_varint(char *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

// One run of `count` values. It takes at most hybrid_bound(0, width) bytes.
static inline char *put_repeated_run(char *out, uint32_t value, size_t count, unsigned width) {
    out = put_varint(out, count << 1);
    memcpy(out, &value, sizeof value);
    return out + divide_up(width, 8);
}
