// The few steps that each instruction set spells its own way. Only for *.simd.c files.
#pragma once

#include <immintrin.h>

#include "host/table/lanes.h"

typedef int8_t Lanes8 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int16_t Lanes16 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int32_t Lanes32 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));
typedef int64_t Lanes64 __attribute__((vector_size(REGISTER_BYTES), aligned(1)));

// Each greater_ function has a bit for each lane, the first lowest, set where `a` is above `b`.
// equal_8 is alike. lanes_pick has, in each lane, the lane of `table` that `index` names there.

#if defined(__AVX512F__)

#define greater_8(a, b) ((uint64_t)_mm512_cmpgt_epi8_mask((__m512i)(a), (__m512i)(b)))
#define greater_16(a, b) ((uint64_t)_mm512_cmpgt_epi16_mask((__m512i)(a), (__m512i)(b)))
#define greater_32(a, b) ((uint64_t)_mm512_cmpgt_epi32_mask((__m512i)(a), (__m512i)(b)))
#define greater_64(a, b) ((uint64_t)_mm512_cmpgt_epi64_mask((__m512i)(a), (__m512i)(b)))
#define equal_8(a, b) ((uint64_t)_mm512_cmpeq_epi8_mask((__m512i)(a), (__m512i)(b)))
#define lanes_pick(table, index)                                                                   \
    ((Lanes)_mm512_permutexvar_epi32((__m512i)(index), (__m512i)(table)))

#elif defined(__AVX2__)

ALWAYS_INLINE uint64_t greater_16(Lanes16 a, Lanes16 b) {
    __m256i greater = (__m256i)(a > b);
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(greater), _mm256_extracti128_si256(greater, 1)));
}

#define greater_8(a, b) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)((a) > (b))))
#define greater_32(a, b) ((uint64_t)(uint32_t)_mm256_movemask_ps((__m256)((a) > (b))))
#define greater_64(a, b) ((uint64_t)(uint32_t)_mm256_movemask_pd((__m256d)((a) > (b))))
#define equal_8(a, b) ((uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)((a) == (b))))
#define lanes_pick(table, index)                                                                   \
    ((Lanes)_mm256_permutevar8x32_epi32((__m256i)(table), (__m256i)(index)))

#else

ALWAYS_INLINE uint64_t greater_16(Lanes16 a, Lanes16 b) {
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16((__m128i)(a > b), _mm_setzero_si128()));
}

ALWAYS_INLINE uint64_t greater_64(Lanes64 a, Lanes64 b) {
    return (uint64_t)(a[0] > b[0]) | (uint64_t)(a[1] > b[1]) << 1;
}

ALWAYS_INLINE Lanes lanes_pick(Lanes table, Lanes index) {
    return (Lanes){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

#define greater_8(a, b) ((uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)((a) > (b))))
#define greater_32(a, b) ((uint64_t)(uint32_t)_mm_movemask_ps((__m128)((a) > (b))))
#define equal_8(a, b) ((uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)((a) == (b))))

#endif
