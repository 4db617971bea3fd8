// IEEE 754's 16-bit floats, which are read as float32.
#pragma once

#include "host/base/common.h"

// Exact, and without branches, so that a loop of them vectorises.
ALWAYS_INLINE float float_from_half(uint16_t half) {
    // In a float's fields the number is 2^112 too small, subnormal or not.
    uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7FFF) << 13;
    bits |= (half & 0x7C00) == 0x7C00 ? 0x7F800000U : 0;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value * 0x1p112F;
}
