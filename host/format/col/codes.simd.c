#include "host/format/col/codes.h"

#include "host/table/bitmap.h"

// Wrapping in the values' own width makes their sign irrelevant.
#define SUBTRACT(Value, Code)                                                                      \
    for (size_t i = 0; i < TILE_ROWS; i++)                                                         \
    codes[i] = (Code)((Code)((const Value *)values)[i] - (Code)base)

static void subtract(const void *restrict values, unsigned value_bytes, uint64_t base,
                     uint64_t *restrict codes) {
    switch (value_bytes) {
    case 1: SUBTRACT(uint8_t, uint8_t); break;
    case 2: SUBTRACT(uint16_t, uint16_t); break;
    case 4: SUBTRACT(uint32_t, uint32_t); break;
    case 8: SUBTRACT(uint64_t, uint64_t); break;
    default: SUBTRACT(Uint128, uint64_t); break;
    }
}

ALWAYS_INLINE int64_t bits_of(double value) {
    int64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE bool scale_floats(const void *restrict values, bool narrow, size_t count,
                                double factor, int64_t *restrict integers) {
    // Adding this leaves the nearest integer in the low bits, without a conversion that AVX2 lacks.
    const double rounder = 0x1.8p52;
    int64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        double value = narrow ? ((const float *)values)[i] : ((const double *)values)[i];
        double shifted = value * factor + rounder;
        double back = (shifted - rounder) / factor;
        integers[i] = bits_of(shifted) - bits_of(rounder);
        differences |= bits_of(narrow ? (float)back : back) ^ bits_of(value);
    }
    return differences == 0;
}

static bool scale(const void *values, unsigned value_bytes, size_t count, double factor,
                  int64_t *integers) {
    return value_bytes == sizeof(float) ? scale_floats(values, true, count, factor, integers)
                                        : scale_floats(values, false, count, factor, integers);
}

const ColCodeKernels ISA_NAME(col_code_kernels) = {subtract, scale};
