// What a group knows of each measure, and how values are folded into that.
#pragma once

#include "host/backend/counter.h"
#include "host/cpu/registers.h"

typedef enum Fold {
    FOLD_INTEGER_SUM,
    FOLD_REAL_SUM,
    FOLD_LEAST, // of Int128s; a real is its order code, read as signed
    FOLD_GREATEST,
    FOLD_LEAST_TEXT,
    FOLD_GREATEST_TEXT,
} Fold;

// Of one value or of many. All zero, it has seen none.
typedef struct Total {
    uint64_t low; // these two as in a Value
    uint64_t high;
    // Odd once it has seen a value. The rest is how often an integer sum has wrapped upwards, less
    // downwards, or how much room a group's own copy of text has.
    int64_t state;
} Total;

// A group's record is an array of words: its count, a Total for each measure, and perhaps its key.
enum { TOTAL_WORDS = sizeof(Total) / sizeof(uint64_t) };

ALWAYS_INLINE size_t total_word(size_t measure) {
    return 1 + measure * TOTAL_WORDS;
}

static inline bool has_high_words(const Program *program) {
    return program->value_kind == VALUE_WIDE || program->value_kind == VALUE_TEXT;
}

// Of a register that `evaluate` has filled.
ALWAYS_INLINE Total total_of_row(const Register *values, size_t row) {
    return (Total){values->low[row], values->high[row], !bitmap_get(values->null.words, row)};
}

// One measure of an array of records.
typedef struct Totals {
    Fold fold;
    uint64_t *first;
    size_t stride; // in words
    Arena *text;   // for their copies of text
} Totals;

// Item `i` of `count` goes to record number `slots[i]`. Only text can fail, for want of memory.
typedef struct TotalKernels {
    // Leaves a tile's values in the first of `registers`, NULL in the rows that the measure leaves
    // out. False if one overflowed.
    bool (*run)(const Program *program, Fold fold, size_t tile, const TileBits *selected,
                Register *registers);
    // The same, with high words for every kind of value.
    bool (*evaluate)(const Program *program, Fold fold, size_t tile, const TileBits *selected,
                     Register *registers);
    // Runs it, and folds all the values into the first record.
    bool (*fold_tile)(Totals totals, const Program *program, size_t tile, const TileBits *selected,
                      Register *registers, uint32_t *overflowed, Error *error);
    bool (*fold_rows)(Totals totals, const uint32_t *slots, const Register *values,
                      const uint32_t *rows, size_t count, Error *error);
    // The Total at `word` of each of `records`.
    bool (*fold_records)(Totals totals, const uint32_t *slots, const uint64_t *const *records,
                         size_t word, size_t count, Error *error);
} TotalKernels;

ISA_DECLARE(TotalKernels, total_kernels)
