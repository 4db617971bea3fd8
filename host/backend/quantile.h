// What a quantile is, once for both backends: values become codes that order as they do, and a
// quantile lies between the values of two neighbouring ranks.
#pragma once

#include <math.h>

#include "host/backend/search.h"
#include "host/expr/wide_ops.h"

typedef enum Interpolation {
    INTERPOLATE_FLOATS,
    INTERPOLATE_INTEGERS, // as float64
    INTERPOLATE_DECIMALS, // towards zero, at their own scale
    INTERPOLATE_TIMES,    // to the nearest of the result's units
} Interpolation;

typedef struct QuantileForm {
    Interpolation interpolation;
    Uint128 sign;   // the bit that is flipped in an integer's code, if it is signed
    uint64_t units; // of the result, in one of a time's own
} QuantileForm;

// Some quantiles of one expression, for each group. A device takes values of up to 64 bits.
typedef struct QuantileShape {
    const Type *keys;
    uint32_t key_count;
    Type values;
    Type results;
    QuantileForm form;
    const double *fractions;
    uint32_t fraction_count;
} QuantileShape;

static inline bool result_overflows(Type type, Error *error) {
    return FAIL(error, "a result does not fit %s; leave out the extreme rows",
                type_name(type).text);
}

// Of a value of up to 64 bits. NaN is above all numbers, and -0.0 is 0.0.
SHARED_INLINE uint64_t quantile_code(const QuantileForm *form, Value value) {
    return form->interpolation == INTERPOLATE_FLOATS ? real_order_code(real_canonical(value).low)
                                                     : value.low ^ (uint64_t)form->sign;
}

SHARED_INLINE Value quantile_value(const QuantileForm *form, Uint128 code) {
    if (form->interpolation != INTERPOLATE_FLOATS)
        return value_of_wide((Int128)(code - form->sign));
    return value_of_narrow((int64_t)(code & SIGN_BIT ? code ^ SIGN_BIT : ~code));
}

// Ranks count from 0. The upper one is the lower if `share` is 0, and else the next.
typedef struct QuantilePlace {
    uint64_t lower;
    uint64_t upper;
    double share;
} QuantilePlace;

SHARED_INLINE QuantilePlace quantile_place(uint64_t values, double fraction) {
    double position = (double)(values - 1) * fraction, share = position - floor(position);
    uint64_t lower = MIN((uint64_t)position, values - 1);
    QuantilePlace place = {lower, lower + (share > 0), share};
    return place;
}

// The product, with `nudge` added in units of 2^-64, rounded down.
SHARED_INLINE Uint128 share_of_distance(Uint128 distance, double share, uint64_t nudge) {
    uint64_t factor = (uint64_t)(share * 0x1p64);
    return (distance >> 64) * factor + (((Uint128)(uint64_t)distance * factor + nudge) >> 64);
}

// The arithmetic in float64 is that of DuckDB's quantile_cont, so that the two agree to the digit.
SHARED_INLINE Value quantile_between(const QuantileForm *form, Uint128 lower, Uint128 upper,
                                     double share) {
    Value low = quantile_value(form, lower), high = quantile_value(form, upper);
    Int128 least = value_wide(low), greatest = value_wide(high);
    if (form->interpolation == INTERPOLATE_TIMES) {
        Uint128 step = share_of_distance((upper - lower) * form->units, share, SIGN_BIT);
        return value_of_wide(least * form->units + (Int128)step);
    }
    bool is_real = form->interpolation == INTERPOLATE_FLOATS;
    double a = is_real ? value_real(low) : wide_to_real(least);
    double b = is_real ? value_real(high) : wide_to_real(greatest);
    double between = a == b || share == 0 ? a : fma(a, 1 - share, b * share);
    if (form->interpolation != INTERPOLATE_DECIMALS)
        return value_of_real(between);
    if (a > -0x1p50 && b < 0x1p50)
        return value_of_wide((int64_t)fmin(fmax(between, a), b));
    return value_of_wide((Int128)((Uint128)least + share_of_distance(upper - lower, share, 0)));
}
