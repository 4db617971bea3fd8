#include "host/table/bitmap_kernels.h"

#ifdef __AVX512F__
#include <immintrin.h>
#endif

// From this many set bits in a word, writing several rows at a time beats finding each.
enum { DENSE_WORD = 10 };

// Word number `word` of a bitmap of `rows` rows, without the tail. It must hold a row.
static uint64_t bitmap_word(const uint64_t *bitmap, size_t word, size_t rows) {
    return bitmap[word] & low_bits((unsigned)MIN(rows - 64 * word, 64));
}

static size_t count_set(const uint64_t *bitmap, size_t rows) {
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t word = 0; word < rows / 64; word++)
        count += (size_t)__builtin_popcountll(bitmap[word]);
    if (rows % 64)
        count += (size_t)__builtin_popcountll(bitmap_word(bitmap, rows / 64, rows));
    return count;
}

#ifdef __AVX512F__
typedef uint32_t SixteenRows __attribute__((vector_size(64), aligned(4)));

// Writes up to 64 numbers, perhaps more than it returns the end of.
static uint32_t *list_dense_word(uint64_t bits, uint32_t first_row, uint32_t *out) {
    SixteenRows rows =
        (SixteenRows){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first_row;
    for (unsigned quarter = 0; quarter < 4; quarter++, bits >>= 16, rows += 16) {
        *(SixteenRows *)out =
            (SixteenRows)_mm512_maskz_compress_epi32((__mmask16)bits, (__m512i)rows);
        out += __builtin_popcount((uint16_t)bits);
    }
    return out;
}
#else
typedef uint32_t FourRows __attribute__((vector_size(16), aligned(4)));

// Writes up to four numbers past those that it returns the end of.
static uint32_t *list_dense_word(uint64_t bits, uint32_t first_row, uint32_t *out) {
    static const FourRows set_in[16] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3},
    };
    static const uint8_t count_in[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    FourRows first = (FourRows){0} + first_row;
    for (unsigned nibble = 0; nibble < 16; nibble++, bits >>= 4, first += 4) {
        *(FourRows *)out = set_in[bits & 15] + first;
        out += count_in[bits & 15];
    }
    return out;
}
#endif

// A loop's end would be mispredicted in most words, so it writes four numbers whatever their count.
static uint32_t *list_sparse_word(uint64_t bits, uint32_t first_row, uint32_t *out) {
    uint32_t *end = out + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++, bits &= bits - 1)
            *out++ = first_row + (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
    } while (bits);
    return end;
}

static size_t list_set(const uint64_t *bitmap, size_t rows, uint32_t *out) {
    size_t total = count_set(bitmap, rows);
    const uint32_t *end = out + total;
    size_t word = 0;
    // While more than a word's worth is to come, this word is whole and there is room to spare.
    for (; end - out > 64; word++) {
        uint64_t bits = bitmap[word];
        if (__builtin_popcountll(bits) >= DENSE_WORD)
            out = list_dense_word(bits, (uint32_t)(64 * word), out);
        else
            out = list_sparse_word(bits, (uint32_t)(64 * word), out);
    }
    uint32_t last[64 + 4], *next = last;
    for (; next - last < end - out; word++)
        next = list_sparse_word(bitmap_word(bitmap, word, rows), (uint32_t)(64 * word), next);
    if (out < end)
        memcpy(out, last, (size_t)(end - out) * sizeof *out);
    return total;
}

const BitmapKernels ISA_NAME(bitmap_kernels) = {count_set, list_set};
