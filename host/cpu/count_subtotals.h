// Totals of 64-bit values within one chunk. They cannot overflow, so a row needs no branch.
#pragma once

#include "host/cpu/count_totals.h"

// Neighbouring rows go to different copies of an array, so that they need not wait for each other.
enum { COPIES = 4 };

// So few are summed a tile at a time, which counts as one value.
enum { MOST_SLOTS_IN_REGISTERS = 8 };

// All zero, it has seen no value.
typedef union Subtotal {
    Uint128 integer_sum; // plus 2^96 for each value
    struct {
        union {
            double real_sum;
            uint64_t best; // with the bits flipped that make it the greatest, unsigned
        };
        uint64_t values;
    };
} Subtotal;

// One accumulator's, by slot.
typedef struct Subtotals {
    AccumulatorOp op;
    Subtotal *cells;
    size_t copy_stride; // 0 if the copies are one
    uint32_t slots;     // one more takes the rows that are left out
} Subtotals;

typedef struct SubtotalKernels {
    // A slot and a value for each row of a tile.
    void (*add)(const Subtotals *subtotals, const uint32_t *slots, const uint64_t *values);
    // Sets the Totals of the slots, which have seen nothing yet. Unless `counts` is NULL, it adds
    // to them how many values each slot has had; that takes over MOST_SLOTS_IN_REGISTERS slots.
    void (*finish)(const Subtotals *subtotals, Totals totals, uint32_t *counts);
} SubtotalKernels;

ISA_DECLARE(SubtotalKernels, subtotal_kernels)
