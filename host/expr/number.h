// Number literals, kept exact at any length until the type that they meet is known.
#pragma once

#include "host/base/arena.h"
#include "host/table/type.h"

// The value is `digits` times 10^exponent.
typedef struct Number {
    bool negative;
    Text digits; // with no zero at either end, so none for 0
    int64_t exponent;
    int64_t scale; // decimal places as written: 1.50 has two
} Number;

// Where a constant falls among the values of a type.
typedef struct TypePosition {
    Scalar ceiling; // the least value that is not below the constant
    bool exact;     // the ceiling is the constant
    bool above_all; // there is no ceiling
} TypePosition;

// An optional sign, then decimal digits with an optional point and exponent, or `0x` and hex
// digits.
MUST_USE bool number_parse(Text text, Arena *arena, Number *number, Error *error);

// The same without a message. `digits` is for the result, and has number_digit_room bytes.
bool number_read(Text text, char *digits, Number *number);
size_t number_digit_room(Text text);

// `value` divided by 10^scale.
MUST_USE bool number_of_integer(Int128 value, int64_t scale, Arena *arena, Number *number,
                                Error *error);

Number number_negated(Number number);
int number_compare(const Number *a, const Number *b);

// The position of the number times 10^scale among 128-bit integers.
TypePosition number_position(const Number *number, int64_t scale);

// Whether the number times 10^scale is a 128-bit integer.
bool number_to_integer(const Number *number, int64_t scale, Int128 *value);

// The nearest float32 or float64, which is infinite past the type's range.
MUST_USE bool number_to_real(const Number *number, TypeKind kind, Arena *arena, double *value,
                             Error *error);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
