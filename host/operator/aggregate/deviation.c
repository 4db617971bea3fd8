#include "host/operator/aggregate/deviation.h"

#include <math.h>

#include "host/expr/functions/function.h"
#include "host/expr/nodes.h"
#include "host/operator/aggregate/exact.h"
#include "host/operator/aggregate/merge.h"

// ---- What the backends compute

static Extent digit_bounds(const Estimate *call) {
    const Extent *value = &call->operands[0].extent;
    Int128 magnitude = greatest_magnitude(value->least.integer, value->greatest.integer);
    unsigned digits = square_digit_count((Uint128)magnitude);
    if (call->expr->low.integer >= digits)
        return extent_of_integers(0, 0);
    return digits == 1 ? extent_of_integers(0, magnitude * magnitude)
                       : extent_of_integers(INT64_MIN, INT64_MAX);
}

#define MOST_UNITS ((int64_t)1 << (52 + BAND_BITS))

static const Function DIGIT = {"digit", .op = OP_SQUARE_DIGIT, .least = INT64_MIN,
                               .greatest = INT64_MAX, .bounds = digit_bounds};
static const Function BAND = {"band", .op = OP_REAL_BAND, .greatest = NOT_FINITE_BAND};
static const Function UNITS = {"units", .op = OP_REAL_UNITS, .least = -MOST_UNITS,
                               .greatest = MOST_UNITS};

const Expr *deviation_band(const Expr *value, Arena *arena, Error *error) {
    return node_call(&(Builder){arena, value->source, error}, &BAND, type_of(TYPE_UINT8), value);
}

const Expr *deviation_units(const Expr *value, Arena *arena, Error *error) {
    return node_call(&(Builder){arena, value->source, error}, &UNITS, type_of(TYPE_INT64), value);
}

static bool add_digit(Grouping *grouping, const Expr *value, unsigned index, const char *name,
                      Error *error) {
    Builder builder = {&grouping->plan->arena, value->source, error};
    Expr *digit = node_call(&builder, &DIGIT, type_of(TYPE_INT64), value);
    TRY(digit);
    digit->low.integer = index;
    return grouping_add(grouping, ACCUMULATOR_SUM, digit, name, error);
}

bool deviation_add_sums(Grouping *grouping, const Expr *value, const char *name, Error *error) {
    Plan *plan = grouping->plan;
    const char *total = arena_format(&plan->arena, error, "%s.total", name);
    TRY(total && (value ? grouping_add(grouping, ACCUMULATOR_SUM, value, total, error)
                        : merge_add_exact_sum(grouping, total, error)));
    unsigned digits =
        value ? square_digit_count((Uint128)greatest_magnitude(value->least, value->greatest))
              : MOST_SQUARE_DIGITS;
    for (unsigned i = 0; i < digits; i++) {
        const char *squares = arena_format(&plan->arena, error, "%s.squares%u", name, i);
        TRY(squares);
        if (value)
            TRY(add_digit(grouping, value, i, squares, error));
        else if (!i || merge_has_column(plan, squares))
            TRY(merge_add_exact_sum(grouping, squares, error));
        else
            break;
    }
    return true;
}

// ---- Results

static Int128 sum_at(const Vector *sums, uint32_t row) {
    return vector_is_valid(sums, row) ? vector_get(sums, row).integer : 0;
}

static Moments moments_at(uint64_t values, const Vector *sums, size_t count, uint32_t row) {
    Moments moments = {.count = values, .total = sum_at(sums, row)};
    for (size_t i = 1; i < count; i++)
        moments.squares[i - 1] = sum_at(&sums[i], row);
    return moments;
}

Value deviation_of_sums(uint64_t values, const Vector *sums, size_t count, uint32_t row) {
    Moments moments = moments_at(values, sums, count, row);
    return values < 2 ? value_flagged(VALUE_IS_NULL)
                      : value_of_real(exact_deviation(&moments, 1, sums->type.scale));
}

// ---- Floats. An item is a Moments

void bands_init(Collector *bands, const CounterShape *groups, Memory *memory) {
    collector_init(bands, groups, sizeof(Moments) / sizeof(uint64_t), memory);
}

bool bands_add(Collector *bands, const Chunk *keys, const Chunk *sums, Arena *scratch,
               Error *error) {
    enum { BANDS, VALUES, SUMS };
    const Vector *columns = sums->vectors;
    Moments *items = ARENA_ZEROED(scratch, Moments, keys->rows, error);
    TRY(items);
    for (uint32_t row = 0; row < keys->rows; row++) {
        if (!vector_is_valid(&columns[BANDS], row))
            continue;
        Int128 band = vector_get(&columns[BANDS], row).integer;
        Int128 values = sum_at(&columns[VALUES], row);
        if (band < 0 || band > NOT_FINITE_BAND || values < 1 || values > INT64_MAX / 256)
            return FAIL(error, "a summary has sums that no shard wrote; run its shard again");
        items[row] = moments_at((uint64_t)values, columns + SUMS, sums->count - SUMS, row);
        items[row].exponent = band_exponent((int)band);
    }
    return collector_add(bands, keys, (const uint64_t *)items, columns[BANDS].validity, scratch,
                         error);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is a Reducer's
static void reduce_bands(const void *context, uint64_t *items, size_t count, uint64_t *spare,
                         Value *result) {
    (void)context, (void)spare;
    const Moments *bands = (const Moments *)items;
    bool is_finite = true;
    for (size_t i = 0; i < count; i++)
        is_finite &= bands[i].exponent != band_exponent(NOT_FINITE_BAND);
    *result = count == 1 && bands->count == 1
                  ? value_flagged(VALUE_IS_NULL)
                  : value_of_real(is_finite ? exact_deviation(bands, count, 0) : NAN);
}

bool bands_finish(Collector *bands, const GroupVisitor *visitor, Error *error) {
    Reducer reducer = {type_of(TYPE_FLOAT64), 1, .reduce = reduce_bands};
    return collector_finish(bands, &reducer, visitor, error);
}
