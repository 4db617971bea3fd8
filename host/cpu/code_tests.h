// Tests that need only look at one tile of an operand's `data`. They ignore its validity.
#pragma once

#include "host/cpu/tile.h"

typedef struct CodeTestKernels {
    // As TEST_RANGE.
    void (*range)(const Operand *operand, size_t tile, uint64_t low, uint64_t span, TileBits *out);
    // As TEST_CODE_SET: bit min(code, last) of `set`.
    void (*code_set)(const Operand *operand, size_t tile, const uint64_t *set, uint64_t last,
                     TileBits *out);
    // Which of a tile's worth of numbers are not 0.
    void (*nonzero)(const uint64_t *numbers, TileBits *out);
} CodeTestKernels;

ISA_DECLARE(CodeTestKernels, code_test_kernels)
