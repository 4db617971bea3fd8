// Means and standard deviations from exact sums. Each is the float64 nearest to the true value.
#pragma once

#include "host/expr/moment_ops.h"

// Of `count` decimals with `scale` places, whose unscaled values add up to `total`.
double exact_mean(Int128 total, uint64_t count, unsigned scale);

// The sums of `count` integers, and of each digit of their squares. Each stands for itself times
// 2^exponent.
typedef struct Moments {
    uint64_t count;
    int exponent; // those of one call lie within the range of float64's
    Int128 total;
    Int128 squares[MOST_SQUARE_DIGITS];
} Moments;

static inline int band_exponent(int band) {
    return BAND_BITS * band + LEAST_BAND_EXPONENT;
}

// Of the values of all the parts, divided by 10^scale. They are one or more, and fewer than 2^63.
// Their squares are not read.
double exact_mean_of_parts(const Moments *parts, size_t count, unsigned scale);

// The sample's, of the values of all the parts, divided by 10^scale. They are two or more, and
// fewer than 2^63. It is NaN if no values could have such sums.
double exact_deviation(const Moments *parts, size_t count, unsigned scale);
