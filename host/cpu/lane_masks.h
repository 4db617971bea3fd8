// The few steps that each instruction set spells its own way. Only for *.simd.c files.
#pragma once

#include <immintrin.h>

#include "host/cpu/tile.h"
#include "host/table/lanes.h"

typedef int8_t Lanes8 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int16_t Lanes16 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int32_t Lanes32 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int64_t Lanes64 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));

// A tile's 32 lanes.
enum { STEP_REGISTERS = TILE_LANES / REGISTER_LANES };

// Each greater_ function has a bit for each lane, the first lowest, set where `a` is above `b`.
// greater_32 takes STEP_REGISTERS registers for `a`. equal_8 and equal_64 are alike. lanes_pick
// has, in each lane, the lane of `table` that `index` names there, and lanes_gather that item of an
// array, which must be below 2^31.

#if defined(__AVX512F__)

// GCC 12 fuses a comparison with the widening of its mask. If it then spills the result, it stores
// only the mask and loads garbage above it. The empty statement keeps the two apart.
#define DEFINE_BITS_OF(lanes)                                                                      \
    ALWAYS_INLINE uint64_t bits_of_##lanes(__mmask##lanes mask) {                                  \
        __asm__("" : "+k"(mask));                                                                  \
        return mask;                                                                               \
    }
DEFINE_BITS_OF(8)
DEFINE_BITS_OF(16)
DEFINE_BITS_OF(32)

ALWAYS_INLINE uint32_t greater_32(const Lanes32 *a, Lanes32 b) {
    uint32_t low = (uint32_t)bits_of_16(_mm512_cmpgt_epi32_mask((__m512i)a[0], (__m512i)b));
    uint32_t high = (uint32_t)bits_of_16(_mm512_cmpgt_epi32_mask((__m512i)a[1], (__m512i)b));
    return low | high << 16;
}

#define greater_8(a, b) ((uint64_t)_mm512_cmpgt_epi8_mask((__m512i)(a), (__m512i)(b)))
#define greater_16(a, b) bits_of_32(_mm512_cmpgt_epi16_mask((__m512i)(a), (__m512i)(b)))
#define greater_64(a, b) bits_of_8(_mm512_cmpgt_epi64_mask((__m512i)(a), (__m512i)(b)))
#define equal_8(a, b) ((uint64_t)_mm512_cmpeq_epi8_mask((__m512i)(a), (__m512i)(b)))
#define equal_64(a, b) bits_of_8(_mm512_cmpeq_epi64_mask((__m512i)(a), (__m512i)(b)))
#define lanes_pick(table, index)                                                                   \
    ((Lanes)_mm512_permutexvar_epi32((__m512i)(index), (__m512i)(table)))
#define lanes_gather(array, index) ((Lanes)_mm512_i32gather_epi32((__m512i)(index), array, 4))

#elif defined(__AVX2__)

// Packing works within each half of a register, so the groups of four bytes come out of order.
ALWAYS_INLINE uint32_t greater_32(const Lanes32 *a, Lanes32 b) {
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32((__m256i)(a[0] > b), (__m256i)(a[1] > b)),
                           _mm256_packs_epi32((__m256i)(a[2] > b), (__m256i)(a[3] > b)));
    __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    return (uint32_t)_mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order));
}

ALWAYS_INLINE uint64_t greater_16(Lanes16 a, Lanes16 b) {
    __m256i greater = (__m256i)(a > b);
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(greater), _mm256_extracti128_si256(greater, 1)));
}

#define greater_8(a, b) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)((a) > (b))))
#define greater_64(a, b) ((uint64_t)(uint32_t)_mm256_movemask_pd((__m256d)((a) > (b))))
#define equal_8(a, b) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)((a) == (b))))
#define equal_64(a, b) ((uint64_t)(uint32_t)_mm256_movemask_pd((__m256d)((a) == (b))))
#define lanes_pick(table, index)                                                                   \
    ((Lanes)_mm256_permutevar8x32_epi32((__m256i)(table), (__m256i)(index)))
#define lanes_gather(array, index)                                                                 \
    ((Lanes)_mm256_i32gather_epi32((const int *)(array), (__m256i)(index), 4))

#else

ALWAYS_INLINE uint32_t greater_in_four(const Lanes32 *a, Lanes32 b) {
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32((__m128i)(a[0] > b), (__m128i)(a[1] > b)),
                        _mm_packs_epi32((__m128i)(a[2] > b), (__m128i)(a[3] > b))));
}

ALWAYS_INLINE uint32_t greater_32(const Lanes32 *a, Lanes32 b) {
    return greater_in_four(a, b) | greater_in_four(a + 4, b) << 16;
}

ALWAYS_INLINE uint64_t greater_16(Lanes16 a, Lanes16 b) {
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)(a > b), _mm_setzero_si128()));
}

ALWAYS_INLINE uint64_t greater_64(Lanes64 a, Lanes64 b) {
    return (uint64_t)(a[0] > b[0]) | (uint64_t)(a[1] > b[1]) << 1;
}

ALWAYS_INLINE Lanes lanes_gather(const uint32_t *array, Lanes index) {
    return (Lanes){array[index[0]], array[index[1]], array[index[2]], array[index[3]]};
}

ALWAYS_INLINE Lanes lanes_pick(Lanes table, Lanes index) {
    return (Lanes){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

#define greater_8(a, b) ((uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)((a) > (b))))
#define equal_8(a, b) ((uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)((a) == (b))))
#define equal_64(a, b) ((uint64_t)(uint32_t)_mm_movemask_pd((__m128d)((a) == (b))))

#endif

// With AVX-512, two stores cost less than joining the masks.
ALWAYS_INLINE void store_greater_32(const Lanes32 *a, Lanes32 b, uint32_t *out) {
#if defined(__AVX512F__)
    for (size_t i = 0; i < STEP_REGISTERS; i++)
        _store_mask16((__mmask16 *)out + i, _mm512_cmpgt_epi32_mask((__m512i)a[i], (__m512i)b));
#else
    *out = greater_32(a, b);
#endif
}

// Clears the rows of a tile whose numbers, taken as signed, are not above `limit`.
ALWAYS_INLINE void keep_above(const uint32_t *numbers, int32_t limit, TileBits *live) {
    const Lanes32 limits = (Lanes32){0} + limit;
    FOR_EACH_WORD (word) {
        const Lanes32 *lanes = (const Lanes32 *)(numbers + 64 * word);
        live->words[word] &=
            greater_32(lanes, limits) | (uint64_t)greater_32(lanes + STEP_REGISTERS, limits) << 32;
    }
}
