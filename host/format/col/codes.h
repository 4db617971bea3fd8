// The encoder's inner loops.
#pragma once

#include "host/base/isa.h"

typedef struct ColCodeKernels {
    // The low 64 bits of each value minus `base`, for a tile of integers of 1 to 16 bytes.
    void (*subtract)(const void *values, unsigned value_bytes, uint64_t base, uint64_t *codes);

    // Rounds `count` floats of 4 or 8 bytes, times `factor`, to integers, which must be within
    // 2^51. Tells whether dividing gives them all back, bit for bit.
    bool (*scale)(const void *values, unsigned value_bytes, size_t count, double factor,
                  int64_t *integers);
} ColCodeKernels;

ISA_DECLARE(ColCodeKernels, col_code_kernels)
