// Copying, comparing and hashing the words of serialised keys. Only for *.simd.c files.
//
// A loop over each word would end in a mispredicted branch, so these take a *step* of bytes at a
// time. AVX-512 masks its loads and stores. Without it, a step is MEMORY_SLACK, and so many bytes
// past the end may be read and written.
#pragma once

#include <immintrin.h>

#include "host/cpu/count_keys.h"
#include "host/cpu/tile_pieces.h"

typedef uint64_t KeyWords __attribute__((vector_size(REGISTER_BYTES), aligned(1)));

#ifdef __AVX512F__
enum { KEY_STEP_BYTES = 2 * REGISTER_BYTES };
#else
enum { KEY_STEP_BYTES = MEMORY_SLACK };
#endif

enum {
    KEY_STEP_WORDS = KEY_STEP_BYTES / sizeof(uint64_t),
    KEY_STEP_PARTS = KEY_STEP_BYTES / REGISTER_BYTES,
    KEY_PART_WORDS = REGISTER_BYTES / sizeof(uint64_t),
};

// One register of a step, with zeros from word number `count` of the step on.
ALWAYS_INLINE KeyWords load_key_part(const uint64_t *step, size_t count, size_t part) {
    count = MIN(count, (size_t)KEY_STEP_WORDS);
#ifdef __AVX512F__
    __mmask8 mask = (__mmask8)(_bzhi_u32(UINT32_MAX, (unsigned)count) >> part * KEY_PART_WORDS);
    return (KeyWords)_mm512_maskz_loadu_epi64(mask, step + part * KEY_PART_WORDS);
#else
    static const uint64_t masks[2 * KEY_STEP_WORDS] = {~0ULL, ~0ULL, ~0ULL, ~0ULL,
                                                       ~0ULL, ~0ULL, ~0ULL, ~0ULL};
    return ((const KeyWords *)step)[part] &
           ((const KeyWords *)(masks + KEY_STEP_WORDS - count))[part];
#endif
}

// Copies the first step of `size` bytes.
ALWAYS_INLINE void copy_key_step(void *to, const void *from, size_t size) {
#ifdef __AVX512F__
    for (size_t done = 0; done < KEY_STEP_BYTES; done += REGISTER_BYTES) {
        size_t left = MIN(size, (size_t)KEY_STEP_BYTES);
        __mmask64 mask = _bzhi_u64(UINT64_MAX, (unsigned)(MAX(left, done) - done));
        _mm512_mask_storeu_epi8((char *)to + done, mask,
                                _mm512_maskz_loadu_epi8(mask, (const char *)from + done));
    }
#else
    (void)size;
    for (size_t part = 0; part < KEY_STEP_PARTS; part++)
        ((KeyWords *)to)[part] = ((const KeyWords *)from)[part];
#endif
}

// To the end of a block. The processor cannot follow a stream for each partition by itself.
ALWAYS_INLINE void append_record(uint64_t *to, const uint64_t *from, size_t words) {
    if (words <= LINE_WORDS) {
        __builtin_prefetch(to + 2 * LINE_WORDS, 1);
        memcpy(to, from, LINE_WORDS * sizeof *to);
        return;
    }
    for (size_t word = 0; word < words; word += KEY_STEP_WORDS) {
        for (size_t line = 0; line < KEY_STEP_WORDS; line += LINE_WORDS)
            __builtin_prefetch(to + word + line + 2 * LINE_WORDS, 1);
        copy_key_step(to + word, from + word, (words - word) * sizeof *to);
    }
}

ALWAYS_INLINE bool same_serial_key(const uint64_t *a, const uint64_t *b) {
    TRY(*a == *b);
    size_t words = serial_key_words(a);
    if (words <= 2)
        return !((a[1] ^ b[1]) & (1 - words));
    KeyWords difference = {0};
    for (size_t first = 1; first < words; first += KEY_STEP_WORDS)
        for (size_t part = 0; part < KEY_STEP_PARTS; part++)
            difference |= load_key_part(a + first, words - first, part) ^
                          load_key_part(b + first, words - first, part);
    return !piece_any((BitPiece)difference);
}

ALWAYS_INLINE uint64_t folded_product(uint64_t a, uint64_t b) {
    Uint128 product = (Uint128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// Of each word's two halves.
ALWAYS_INLINE KeyWords half_products(KeyWords words) {
#if defined(__AVX512F__)
    return (KeyWords)_mm512_mul_epu32((__m512i)words, (__m512i)(words >> 32));
#elif defined(__AVX2__)
    return (KeyWords)_mm256_mul_epu32((__m256i)words, (__m256i)(words >> 32));
#else
    return (KeyWords)_mm_mul_epu32((__m128i)words, (__m128i)(words >> 32));
#endif
}

ALWAYS_INLINE uint64_t sum_of_words(KeyWords words) {
#if defined(__AVX512F__)
    // The compiler's own reduction is signed, and so must not overflow.
    __m256i four = _mm256_add_epi64(_mm512_castsi512_si256((__m512i)words),
                                    _mm512_extracti64x4_epi64((__m512i)words, 1));
    __m128i two = _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
    return (uint64_t)two[0] + (uint64_t)two[1];
#elif defined(__AVX2__)
    return words[0] + words[1] + words[2] + words[3];
#else
    return words[0] + words[1];
#endif
}

// A step of a long key is hashed by NH, the sum of the products of salted halves. Each instruction
// set has its own hash.
ALWAYS_INLINE uint64_t hash_serial_key(const uint64_t *serial_key) {
    // The fractions of the first primes' square roots.
    static const uint64_t salts[] = {
        0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1,
        0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179,
        0xCBBB9D5DC1059ED8, 0x629A292A367CD507, 0x9159015A3070DD17, 0x152FECD8F70E5939,
        0x67332667FFC00B31, 0x8EB44A8768581511, 0xDB0C2E0D64F98FA7, 0x47B5481DBEFA4FA4};
    const uint64_t stir = 0x9E3779B97F4A7C15;
    size_t words = serial_key_words(serial_key);
    if (words <= 2)
        return folded_product(
            folded_product(serial_key[0] ^ salts[0], (serial_key[1] & (1 - words)) ^ salts[1]),
            stir);
    uint64_t hash = 0;
    for (size_t first = 0; first < words; first += KEY_STEP_WORDS) {
        KeyWords sums = {0};
        for (size_t part = 0; part < KEY_STEP_PARTS; part++)
            sums += half_products(load_key_part(serial_key + first, words - first, part) ^
                                  ((const KeyWords *)salts)[part]);
        hash = folded_product(hash ^ sum_of_words(sums), stir);
    }
    return hash;
}
