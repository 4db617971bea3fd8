// A tile's bits a register at a time. Left to itself, the compiler mixes words and vectors in such
// short loops, and then loads wait for stores of the other size.
#pragma once

#include <immintrin.h>

#include "host/cpu/tile.h"
#include "host/table/lanes.h"

typedef uint64_t BitPiece __attribute__((vector_size(REGISTER_BYTES), aligned(8)));

enum { PIECE_WORDS = REGISTER_BYTES / 8, TILE_PIECES = TILE_WORDS / PIECE_WORDS };

#define FOR_EACH_PIECE(i) _Pragma("GCC unroll 8") for (size_t i = 0; (i) < TILE_PIECES; (i)++)
#define PIECE(bits, i) (((BitPiece *)(bits).words)[i])

ALWAYS_INLINE bool piece_any(BitPiece piece) {
#if defined(__AVX512F__)
    return _mm512_test_epi64_mask((__m512i)piece, (__m512i)piece);
#elif defined(__AVX2__)
    return !_mm256_testz_si256((__m256i)piece, (__m256i)piece);
#else
    return piece[0] | piece[1];
#endif
}

// How many bits are set in each byte.
ALWAYS_INLINE BitPiece piece_byte_counts(BitPiece bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F;
}

ALWAYS_INLINE uint32_t piece_byte_sum(BitPiece bytes) {
#if defined(__AVX512F__)
    return (uint32_t)_mm512_reduce_add_epi64(_mm512_sad_epu8((__m512i)bytes, (__m512i){0}));
#elif defined(__AVX2__)
    BitPiece sums = (BitPiece)_mm256_sad_epu8((__m256i)bytes, (__m256i){0});
    return (uint32_t)(sums[0] + sums[1] + sums[2] + sums[3]);
#else
    BitPiece sums = (BitPiece)_mm_sad_epu8((__m128i)bytes, (__m128i){0});
    return (uint32_t)(sums[0] + sums[1]);
#endif
}
