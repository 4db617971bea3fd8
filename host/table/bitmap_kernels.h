// The bitmap functions that gain from POPCNT and BMI. Callers use bitmap.h.
#pragma once

#include "host/base/isa.h"
#include "host/table/bitmap.h"

typedef struct BitmapKernels {
    size_t (*count)(const uint64_t *bitmap, size_t rows);
    size_t (*rows)(const uint64_t *bitmap, size_t rows, uint32_t *out);
} BitmapKernels;

ISA_DECLARE(BitmapKernels, bitmap_kernels)
