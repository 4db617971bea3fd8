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

// Where the bytes of a plain vector of text end. Nothing after may be read.
static inline const char *vector_text_end(const Vector *vector) {
    return vector->bytes + ((const uint64_t *)vector->data)[vector->rows];
}

// Up to eight bytes as a little-endian number. Anything before `end` may be read.
ALWAYS_INLINE uint64_t text_first_bytes(Text text, const char *end) {
    uint64_t bytes = 0;
    if (end - text.data >= (ptrdiff_t)sizeof bytes) {
        memcpy(&bytes, text.data, sizeof bytes);
        return bytes & low_bits(8 * (unsigned)MIN(text.size, sizeof bytes));
    }
    for (size_t i = 0; i < text.size; i++)
        bytes |= (uint64_t)(uint8_t)text.data[i] << 8 * i;
    return bytes;
}
