// The bitmap functions that gain from POPCNT and BMI. Callers use bitmap.h.
#pragma once

#include "host/base/isa.h"
#include "host/table/bitmap.h"

// Word number `word` of a bitmap of `rows` rows, without the tail. It must hold a row.
static inline uint64_t bitmap_word(const uint64_t *bitmap, size_t word, size_t rows) {
    return bitmap[word] & low_bits((unsigned)MIN(rows - 64 * word, 64));
}

typedef struct BitmapKernels {
    size_t (*count)(const uint64_t *bitmap, size_t rows);
    size_t (*rows)(const uint64_t *bitmap, size_t rows, uint32_t *out);
} BitmapKernels;

ISA_DECLARE(BitmapKernels, bitmap_kernels)
