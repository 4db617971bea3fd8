#include "host/cpu/count_subtotals.h"

#include <immintrin.h>

#include "host/backend/search.h"

// A chunk has fewer than 2^32 rows, so a sum of its 64-bit values fits in this many bits.
enum { SUM_BITS = 96 };

ALWAYS_INLINE uint64_t flip_of(AccumulatorOp op) {
    return op == ACCUMULATE_LEAST ? ~SIGN_BIT : SIGN_BIT;
}

ALWAYS_INLINE Subtotal subtotal_of(AccumulatorOp op, uint64_t value) {
    switch (op) {
    case ACCUMULATE_INTEGER_SUM:
        return (Subtotal){.integer_sum = (Uint128)(int64_t)value + ((Uint128)1 << SUM_BITS)};
    case ACCUMULATE_REAL_SUM:
        return (Subtotal){.real_sum = value_real((Value){value, 0, 0}), .values = 1};
    case ACCUMULATE_LEAST:
    case ACCUMULATE_GREATEST: return (Subtotal){.best = value ^ flip_of(op), .values = 1};
    case ACCUMULATE_LEAST_TEXT:
    case ACCUMULATE_GREATEST_TEXT: break;
    }
    UNREACHABLE();
}

// `other` has seen a value.
ALWAYS_INLINE void join(AccumulatorOp op, Subtotal *cell, Subtotal other) {
    switch (op) {
    case ACCUMULATE_INTEGER_SUM: cell->integer_sum += other.integer_sum; return;
    case ACCUMULATE_REAL_SUM: cell->real_sum += other.real_sum; break;
    case ACCUMULATE_LEAST:
    case ACCUMULATE_GREATEST: cell->best = MAX(cell->best, other.best); break;
    case ACCUMULATE_LEAST_TEXT:
    case ACCUMULATE_GREATEST_TEXT: UNREACHABLE();
    }
    cell->values += other.values;
}

ALWAYS_INLINE void add_as(AccumulatorOp op, Subtotals subtotals, const uint32_t *slots,
                          const uint64_t *values) {
    for (size_t row = 0; row < TILE_ROWS; row += COPIES)
        for (size_t copy = 0; copy < COPIES; copy++)
            join(op, subtotals.cells + copy * subtotals.copy_stride + slots[row + copy],
                 subtotal_of(op, values[row + copy]));
}

#ifdef __AVX512F__
// With very few slots, a masked addition in a register for each is quicker than a store for each
// row. False, with nothing added, if a value is so large that a tile's sum might not fit 64 bits.
ALWAYS_INLINE bool sum_in_registers(uint32_t slot_count, Subtotal *cells, const uint32_t *slots,
                                    const uint64_t *values) {
    __m512i sums[MOST_SLOTS_IN_REGISTERS] = {0}, sizes = {0}, seen = {0};
    for (size_t row = 0; row < TILE_ROWS; row += sizeof *sums / sizeof *values) {
        __m512i some = _mm512_loadu_si512(values + row);
        __m256i places = _mm256_loadu_si256((const __m256i *)(slots + row));
        sizes |= _mm512_abs_epi64(some);
        seen |= _mm512_zextsi256_si512(_mm256_sllv_epi32(_mm256_set1_epi32(1), places));
        for (uint32_t slot = 0; slot < slot_count; slot++)
            sums[slot] = _mm512_mask_add_epi64(
                sums[slot], _mm256_cmpeq_epi32_mask(places, _mm256_set1_epi32((int)slot)),
                sums[slot], some);
    }
    TRY((uint64_t)_mm512_reduce_or_epi64(sizes) <= INT64_MAX / TILE_ROWS);
    uint32_t used = (uint32_t)_mm512_reduce_or_epi32(seen);
    for (uint32_t slot = 0; slot < slot_count; slot++)
        if (used >> slot & 1)
            join(
                ACCUMULATE_INTEGER_SUM, &cells[slot],
                subtotal_of(ACCUMULATE_INTEGER_SUM, (uint64_t)_mm512_reduce_add_epi64(sums[slot])));
    return true;
}
#endif

static void add_integers(const Subtotals *subtotals, const uint32_t *slots,
                         const uint64_t *values) {
#ifdef __AVX512F__
    // Rounding up costs a little, and keeps the number of loops down. The slot after the last is
    // never read, and no row has a later one.
    if (subtotals->slots <= MOST_SLOTS_IN_REGISTERS / 2
            ? sum_in_registers(MOST_SLOTS_IN_REGISTERS / 2, subtotals->cells, slots, values)
            : subtotals->slots <= MOST_SLOTS_IN_REGISTERS &&
                  sum_in_registers(MOST_SLOTS_IN_REGISTERS, subtotals->cells, slots, values))
        return;
#endif
    add_as(ACCUMULATE_INTEGER_SUM, *subtotals, slots, values);
}

static void add(const Subtotals *subtotals, const uint32_t *slots, const uint64_t *values) {
    switch (subtotals->op) {
    case ACCUMULATE_INTEGER_SUM: add_integers(subtotals, slots, values); break;
    case ACCUMULATE_REAL_SUM: add_as(ACCUMULATE_REAL_SUM, *subtotals, slots, values); break;
    case ACCUMULATE_LEAST: add_as(ACCUMULATE_LEAST, *subtotals, slots, values); break;
    case ACCUMULATE_GREATEST: add_as(ACCUMULATE_GREATEST, *subtotals, slots, values); break;
    case ACCUMULATE_LEAST_TEXT:
    case ACCUMULATE_GREATEST_TEXT: UNREACHABLE();
    }
}

static Value value_of_subtotal(AccumulatorOp op, Subtotal cell) {
    switch (op) {
    case ACCUMULATE_INTEGER_SUM:
        return value_of_wide((Int128)(cell.integer_sum << (128 - SUM_BITS)) >> (128 - SUM_BITS));
    case ACCUMULATE_REAL_SUM: return value_of_real(cell.real_sum);
    case ACCUMULATE_LEAST:
    case ACCUMULATE_GREATEST: return value_of_wide((int64_t)(cell.best ^ flip_of(op)));
    case ACCUMULATE_LEAST_TEXT:
    case ACCUMULATE_GREATEST_TEXT: break;
    }
    UNREACHABLE();
}

// A negative sum has borrowed one from the count above it.
static uint32_t values_in(AccumulatorOp op, Subtotal cell) {
    Uint128 half = (Uint128)1 << (SUM_BITS - 1);
    return (uint32_t)(op == ACCUMULATE_INTEGER_SUM ? (cell.integer_sum + half) >> SUM_BITS
                                                   : cell.values);
}

static void finish(const Subtotals *subtotals, Totals totals, uint32_t *counts) {
    assert(!counts || subtotals->slots > MOST_SLOTS_IN_REGISTERS);
    size_t stride = subtotals->copy_stride;
    for (size_t slot = 0; slot < subtotals->slots; slot++) {
        Subtotal *cell = &subtotals->cells[slot];
        for (size_t copy = 1; stride && copy < COPIES; copy++)
            if (cell[copy * stride].integer_sum)
                join(subtotals->op, cell, cell[copy * stride]);
        if (!cell->integer_sum)
            continue;
        if (counts)
            counts[slot] += values_in(subtotals->op, *cell);
        Value value = value_of_subtotal(subtotals->op, *cell);
        *(Total *)(totals.first + slot * totals.stride) = (Total){value.low, value.high, 1};
    }
}

const SubtotalKernels ISA_NAME(subtotal_kernels) = {add, finish};
