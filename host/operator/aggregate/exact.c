// The variance is (n * S2 - S1^2) / (n * (n - 1)), where S1 is the sum of the values and S2 that of
// their squares. In floats that subtraction cancels nearly every digit, so here it is done in long
// integers: arrays of 64-bit limbs, the lowest first, in two's complement.
#include "host/operator/aggregate/exact.h"

#include <math.h>

#include "host/table/type.h"

enum {
    MOST_SPAN = NOT_FINITE_BAND * BAND_BITS,                    // between two exponents
    SPARE_BITS = 128 + 64 * (MOST_SQUARE_DIGITS - 1) + 16 + 64, // n * S2 at one exponent, and more
    MOST_LIMBS = (2 * MOST_SPAN + SPARE_BITS) / 64 + 1,
    LIMB_DIGITS = 19, // the greatest power of ten in a limb
    MOST_DIVISORS = 2 + 2 * DECIMAL_MAX_DIGITS / LIMB_DIGITS,
};

typedef struct Divisors {
    uint64_t items[MOST_DIVISORS];
    size_t count;
} Divisors;

// It is `bits * 2^exponent`, or a little more if it is not exact. The exponent is even.
typedef struct Quotient {
    Uint128 bits; // 125 or 126 of them
    int exponent;
    bool is_inexact;
} Quotient;

static void add_powers_of_ten(Divisors *divisors, unsigned exponent) {
    for (unsigned step = 0; exponent; exponent -= step) {
        step = MIN(exponent, (unsigned)LIMB_DIGITS);
        divisors->items[divisors->count++] = (uint64_t)power_of_ten(step);
    }
}

// Of a positive number, whose last limb is not 0. Zero limbs below it keep the quotient long.
static Quotient divide(const uint64_t *dividend, size_t size, const Divisors *divisors) {
    uint64_t limbs[MOST_LIMBS + MOST_DIVISORS + 3];
    size_t below = divisors->count + 2;
    memset(limbs, 0, below * sizeof *limbs);
    memcpy(limbs + below, dividend, size * sizeof *limbs);
    size += below;
    uint64_t lost = 0;
    for (size_t i = 0; i < divisors->count; i++) {
        uint64_t remainder = 0;
        for (size_t limb = size; limb--;) {
            Uint128 part = (Uint128)remainder << 64 | limbs[limb];
            limbs[limb] = (uint64_t)(part / divisors->items[i]);
            remainder = (uint64_t)part - limbs[limb] * divisors->items[i];
        }
        lost |= remainder;
        size -= !limbs[size - 1];
    }
    limbs[size] = 0;
    size_t dropped = round_up(64 * (size - 1) + bit_width(limbs[size - 1]) - 126, 2);
    const uint64_t *kept = limbs + dropped / 64;
    unsigned shift = dropped % 64;
    for (const uint64_t *limb = limbs; limb < kept; limb++)
        lost |= *limb;
    return (Quotient){((Uint128)kept[2] << 64 | kept[1]) << 1 << (63 - shift) | kept[0] >> shift,
                      (int)dropped - 64 * (int)below, lost || kept[0] & low_bits(shift)};
}

static size_t used_limbs(const uint64_t *limbs, size_t size) {
    while (size && !limbs[size - 1])
        size--;
    return size;
}

// The last bit stands for any that were lost below it. A long double holds all of them, so this
// rounds once, also where the result is subnormal.
static double rounded(uint64_t bits, bool is_inexact, int exponent) {
    return (double)ldexpl((long double)(bits | is_inexact), exponent);
}

// Adds `value * 2^shift`.
static void add_shifted(uint64_t *limbs, size_t size, Int128 value, unsigned shift) {
    Uint128 shifted = (Uint128)value << shift % 64, carry = 0;
    uint64_t addend[] = {(uint64_t)shifted, (uint64_t)(shifted >> 64),
                         (uint64_t)(value >> 1 >> (127 - shift % 64)), value < 0 ? UINT64_MAX : 0};
    for (size_t i = 0; value && shift / 64 + i < size; i++, carry >>= 64) {
        carry += (Uint128)limbs[shift / 64 + i] + addend[MIN(i, COUNT_OF(addend) - 1)];
        limbs[shift / 64 + i] = (uint64_t)carry;
    }
}

// Makes `squares` that times `count`, less the square of `total`.
static void spread_of(uint64_t *squares, const uint64_t *total, size_t size, uint64_t count) {
    Uint128 carry = 0;
    for (size_t i = 0; i < size; i++, carry >>= 64)
        squares[i] = (uint64_t)(carry += (Uint128)squares[i] * count);
    for (size_t i = 0; i < size; i++) {
        Uint128 borrow = 0;
        for (size_t j = 0; total[i] && i + j < size; j++) {
            borrow += (Uint128)total[i] * total[j];
            bool wraps = __builtin_sub_overflow(squares[i + j], (uint64_t)borrow, &squares[i + j]);
            borrow = (borrow >> 64) + wraps;
        }
    }
}

static double square_root(Quotient variance, int exponent) {
    uint64_t root = (uint64_t)sqrtl((long double)variance.bits) + 1;
    while ((Uint128)root * root > variance.bits)
        root--;
    return rounded(root, variance.is_inexact || (Uint128)root * root != variance.bits,
                   variance.exponent / 2 + exponent);
}

// What some parts have in common. Those of nothing but zeros have no say in it.
typedef struct Span {
    uint64_t values;
    int least;   // of the exponents
    size_t size; // the limbs that sums need at that exponent; 0 if every value is
} Span;

static bool is_all_zeros(const Moments *part) {
    return !(part->total | part->squares[0] | part->squares[1] | part->squares[2] |
             part->squares[3]);
}

static Span span_of(const Moments *parts, size_t count) {
    Span span = {.least = INT32_MAX};
    int greatest = INT32_MIN;
    for (const Moments *part = parts; part < parts + count; part++) {
        span.values += part->count;
        span.least = is_all_zeros(part) ? span.least : MIN(span.least, part->exponent);
        greatest = is_all_zeros(part) ? greatest : MAX(greatest, part->exponent);
    }
    span.size =
        span.least > greatest ? 0 : (size_t)(2 * (greatest - span.least) + SPARE_BITS) / 64 + 1;
    assert(span.size <= MOST_LIMBS);
    return span;
}

static void add_totals(const Moments *parts, size_t count, Span span, uint64_t *total) {
    memset(total, 0, span.size * sizeof *total);
    for (const Moments *part = parts; part < parts + count; part++)
        if (part->total)
            add_shifted(total, span.size, part->total, (unsigned)(part->exponent - span.least));
}

double exact_mean_of_parts(const Moments *parts, size_t count, unsigned scale) {
    Span span = span_of(parts, count);
    uint64_t total[MOST_LIMBS];
    add_totals(parts, count, span, total);
    bool is_negative = span.size && total[span.size - 1] >> 63;
    for (size_t i = 0; is_negative && i < span.size; i++)
        total[i] = ~total[i];
    add_shifted(total, span.size, is_negative, 0);
    size_t size = used_limbs(total, span.size);
    if (!size)
        return 0;
    Divisors divisors = {{span.values}, 1};
    add_powers_of_ten(&divisors, scale);
    Quotient mean = divide(total, size, &divisors);
    return rounded((uint64_t)(mean.bits >> 64), mean.is_inexact || (uint64_t)mean.bits,
                   mean.exponent + 64 + span.least) *
           (is_negative ? -1 : 1);
}

double exact_mean(Int128 total, uint64_t count, unsigned scale) {
    const Uint128 exact_in_double = (Uint128)1 << 53;
    if (wide_magnitude(total) <= exact_in_double && scale < LIMB_DIGITS) {
        Uint128 divisor = (Uint128)count * (uint64_t)power_of_ten(scale);
        if (divisor <= exact_in_double)
            return (double)(int64_t)total / (double)(int64_t)divisor;
    }
    return exact_mean_of_parts(&(Moments){.count = count, .total = total}, 1, scale);
}

double exact_deviation(const Moments *parts, size_t count, unsigned scale) {
    Span span = span_of(parts, count);
    if (!span.size)
        return 0;
    uint64_t total[MOST_LIMBS], squares[MOST_LIMBS];
    add_totals(parts, count, span, total);
    memset(squares, 0, span.size * sizeof *squares);
    for (const Moments *part = parts; part < parts + count; part++)
        for (unsigned digit = 0; digit < MOST_SQUARE_DIGITS; digit++)
            if (part->squares[digit])
                add_shifted(squares, span.size, part->squares[digit],
                            2 * (unsigned)(part->exponent - span.least) + 64 * digit);
    spread_of(squares, total, span.size, span.values);
    if (squares[span.size - 1] >> 63)
        return NAN;
    Divisors divisors = {{span.values, span.values - 1}, 2};
    add_powers_of_ten(&divisors, 2 * scale);
    size_t size = used_limbs(squares, span.size);
    return size ? square_root(divide(squares, size, &divisors), span.least) : 0;
}
