// Bit masks of 64 bytes, for files that are built for each instruction set.
#pragma once

#include "host/base/common.h"

#include <immintrin.h>

enum { WORD_BYTES = 64 };

// Bit i of `match` says that byte i of 64 is `wanted`, and of `high_bits` that it is not ASCII.
#if defined(__AVX512BW__)

ALWAYS_INLINE uint64_t match(const char *bytes, char wanted) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(wanted));
}

ALWAYS_INLINE uint64_t high_bits(const char *bytes) {
    return _mm512_movepi8_mask(_mm512_loadu_si512(bytes));
}

#else

#if defined(__AVX2__)
typedef char ByteLanes __attribute__((vector_size(32), aligned(1)));
#define SIGN_BITS(lanes) _mm256_movemask_epi8((__m256i)(lanes))
#else
typedef char ByteLanes __attribute__((vector_size(16), aligned(1)));
#define SIGN_BITS(lanes) _mm_movemask_epi8((__m128i)(lanes))
#endif

ALWAYS_INLINE uint64_t match(const char *bytes, char wanted) {
    uint64_t bits = 0;
    for (size_t at = 0; at < WORD_BYTES; at += sizeof(ByteLanes))
        bits |= (uint64_t)(uint32_t)SIGN_BITS(*(const ByteLanes *)(bytes + at) == wanted) << at;
    return bits;
}

ALWAYS_INLINE uint64_t high_bits(const char *bytes) {
    uint64_t bits = 0;
    for (size_t at = 0; at < WORD_BYTES; at += sizeof(ByteLanes))
        bits |= (uint64_t)(uint32_t)SIGN_BITS(*(const ByteLanes *)(bytes + at)) << at;
    return bits;
}

#endif
