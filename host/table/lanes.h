// A tile's lanes in the widest registers of the instruction set. Only for *.simd.c files.
#pragma once

#include "host/table/packing.h"

#if defined(__AVX512F__)
enum { REGISTER_BYTES = 64 };
#elif defined(__AVX2__)
enum { REGISTER_BYTES = 32 };
#else
enum { REGISTER_BYTES = 16 };
#endif

enum { REGISTER_LANES = REGISTER_BYTES / sizeof(uint32_t) };

// With a tile's steps unrolled, every shift is a constant. Instrumented, that compiles for minutes.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { UNROLLED_STEPS = 1 };
#else
enum { UNROLLED_STEPS = TILE_STEPS };
#endif

// A word from each of some neighbouring lanes.
typedef uint32_t Lanes __attribute__((vector_size(REGISTER_BYTES), aligned(4)));

ALWAYS_INLINE Lanes lanes_load(const uint32_t *words) {
    return *(const Lanes *)words;
}

ALWAYS_INLINE void lanes_store(uint32_t *words, Lanes lanes) {
    *(Lanes *)words = lanes;
}

// `(double)(int64_t)bits`, in a form that vectorises without AVX-512: each half becomes the low
// bits of a large double, so that only the last addition rounds.
ALWAYS_INLINE double real_of_int64(uint64_t bits) {
#ifdef __AVX512DQ__
    return (double)(int64_t)bits;
#else
    union {
        uint64_t bits;
        double real;
    } high = {(bits >> 32) ^ 0x4530000080000000}, low = {(bits & UINT32_MAX) | 0x4330000000000000};
    return (high.real - (0x1p84 + 0x1p63 + 0x1p52)) + low.real;
#endif
}

// Expands `CASE(width)` for each width of a plane, so that a switch can make it a constant.
// clang-format off
#define FOR_EACH_PLANE_WIDTH(CASE)                                                                 \
    CASE(1)  CASE(2)  CASE(3)  CASE(4)  CASE(5)  CASE(6)  CASE(7)  CASE(8)                         \
    CASE(9)  CASE(10) CASE(11) CASE(12) CASE(13) CASE(14) CASE(15) CASE(16)                        \
    CASE(17) CASE(18) CASE(19) CASE(20) CASE(21) CASE(22) CASE(23) CASE(24)                        \
    CASE(25) CASE(26) CASE(27) CASE(28) CASE(29) CASE(30) CASE(31) CASE(32)
// clang-format on
