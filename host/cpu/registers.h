// Values for a whole tile at once: loading them from an operand, and computing them.
#pragma once

#include "host/cpu/tile.h"
#include "host/expr/program.h"

// A Value for each row, field by field. `high` is only kept for wide integers and text.
typedef struct Register {
    _Alignas(MEMORY_SLACK) uint64_t low[TILE_ROWS];
    uint64_t high[TILE_ROWS];
    TileBits null;
    TileBits overflowed;
    const Operand *text_source; // of all its text, if that came from one operand
    uint64_t text_case;         // the TEXT_AS_ flag of all that text
    size_t first_row;           // of the tile, in that operand
} Register;

ALWAYS_INLINE uint64_t register_flagged(const Register *values, size_t word) {
    return values->null.words[word] | values->overflowed.words[word];
}

ALWAYS_INLINE uint32_t register_flags(const Register *values, size_t row) {
    return (bitmap_get(values->null.words, row) ? VALUE_IS_NULL : 0U) |
           (bitmap_get(values->overflowed.words, row) ? VALUE_OVERFLOWED : 0U);
}

// Without its flags.
ALWAYS_INLINE Value register_get(const Register *values, size_t row) {
    return (Value){values->low[row], values->high[row], 0};
}

// Where a tile starts in an operand's `data`, packed or not.
ALWAYS_INLINE const void *tile_items(const Operand *operand, size_t tile) {
    return (const char *)operand->data + tile * TILE_BITMAP_BYTES * operand->width;
}

typedef struct LoadKernels {
    // A tile of codes that are at most 32 bits wide, with any above `last` lowered to it.
    void (*codes)(const Operand *operand, size_t tile, uint32_t last, uint32_t *codes);
    // A tile of codes of any width, each added to `base` modulo 2^64.
    void (*sums)(const Operand *operand, size_t tile, uint64_t base, uint64_t *sums);
    // As operand_load, for each row of a tile.
    void (*values)(const Operand *operand, ValueKind kind, size_t tile, Register *out);
    // The same for just the listed rows of a tile, where loads_rows_singly. Others get any value.
    void (*listed_values)(const Operand *operand, size_t tile, const uint32_t *rows, size_t count,
                          Register *out);
} LoadKernels;

// A whole tile of these takes a read for each row too.
static inline bool loads_rows_singly(const Operand *operand, ValueKind kind) {
    return operand->encoding == ENCODING_DICTIONARY && !operand->packed && kind == VALUE_NARROW &&
           operand->value_width >= sizeof(uint32_t) && operand->value_width <= sizeof(uint64_t);
}

ISA_DECLARE(LoadKernels, load_kernels)

// The slots follow the stack, its top and an immediate operand.
enum { FIRST_SLOT_REGISTER = VALUE_STACK_DEPTH + 2 };

// Enough registers to run any value of the program.
MUST_USE Register *registers_for(const Program *program, Arena *arena, Error *error);

typedef struct ValueKernels {
    // As value_run, for the `open` rows of a tile; the others may hold anything. The result is the
    // first of `registers`.
    void (*run)(const Instruction *instructions, uint32_t count, const Operand *operands,
                size_t tile, const TileBits *open, Register *registers);
} ValueKernels;

ISA_DECLARE(ValueKernels, value_kernels)
