// The loops that turn codes into values, and what the functions of vector.h share besides.
#pragma once

#include "host/table/vector.h"

// Each reads the `count` rows that `rows` lists, or the first `count` if it is NULL, and writes
// exactly that many results.
typedef struct DecodeKernels {
    // Plain values of a vector that is not text.
    void (*values)(const Vector *vector, const uint32_t *rows, uint32_t count, void *out);
    // Entry numbers of a dictionary vector, all in range.
    void (*entries)(const Vector *vector, const uint32_t *rows, uint32_t count, uint32_t *out);
} DecodeKernels;

ISA_DECLARE(DecodeKernels, decode_kernels)

// Expands `CASE(T)` for an unsigned type of each size that plain values have.
#define FOR_EACH_VALUE_SIZE(CASE)                                                                  \
    CASE(uint8_t) CASE(uint16_t) CASE(uint32_t) CASE(uint64_t) CASE(Uint128)

// Overwrites each of `rows` values of `width` bytes whose `validity` bit is clear.
void fill_nulls(void *values, unsigned width, const uint64_t *validity, size_t rows,
                const void *filler);

// The first row that is not NULL, or else the count of rows.
static inline uint32_t vector_first_valid(const Vector *vector) {
    uint32_t row = 0;
    while (row < vector->rows && !vector_is_valid(vector, row))
        row++;
    return row;
}

// Where the bytes of a plain vector of text end. Nothing after may be read.
static inline const char *vector_text_end(const Vector *vector) {
    return vector->bytes + ((const uint64_t *)vector->data)[vector->rows];
}

// Up to eight bytes as a little-endian number. Anything before `end` may be read.
ALWAYS_INLINE uint64_t text_first_bytes(Text text, const char *end) {
    // Computed, the mask would become a branch on the size.
    static const uint64_t masks[] = {0,           ~0ULL >> 56, ~0ULL >> 48,
                                     ~0ULL >> 40, ~0ULL >> 32, ~0ULL >> 24,
                                     ~0ULL >> 16, ~0ULL >> 8,  ~0ULL};
    uint64_t bytes = 0;
    if (__builtin_expect(end - text.data >= (ptrdiff_t)sizeof bytes, true))
        memcpy(&bytes, text.data, sizeof bytes);
    else
        for (size_t i = 0; i < text.size; i++)
            bytes |= (uint64_t)(uint8_t)text.data[i] << 8 * i;
    return bytes & masks[MIN(text.size, sizeof bytes)];
}

enum { KEYED_BYTES = 7 };

// The first seven bytes, then the size or 8. Texts order as their keys do, unless the keys are
// equal and the texts are longer than seven bytes.
ALWAYS_INLINE uint64_t text_key(Text text, const char *end) {
    uint64_t first_bytes = __builtin_bswap64(text_first_bytes(text, end));
    return (first_bytes & ~(uint64_t)0xFF) | MIN(text.size, KEYED_BYTES + 1);
}
