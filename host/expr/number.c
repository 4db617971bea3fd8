#include "host/expr/number.h"

#include <stdlib.h>

#include "host/table/value_parse.h"

// Far past every type, yet the exponents of a whole expression still add up within int64.
#define GREATEST_EXPONENT 1000000000000

static Number normalised(bool negative, Text digits, int64_t exponent) {
    Number number = {.digits = digits, .exponent = exponent, .scale = MAX(-exponent, 0)};
    for (; number.digits.size && number.digits.data[0] == '0'; number.digits.size--)
        number.digits.data++;
    for (; number.digits.size && number.digits.data[number.digits.size - 1] == '0';
         number.digits.size--)
        number.exponent++;
    if (!number.digits.size)
        number.exponent = 0;
    return negative ? number_negated(number) : number;
}

enum { MOST_DIGITS = 39 };

static Number from_magnitude(bool negative, Uint128 magnitude, int64_t scale, char *digits) {
    size_t start = MOST_DIGITS;
    for (; magnitude; magnitude /= 10)
        digits[--start] = (char)('0' + magnitude % 10);
    return normalised(negative, (Text){digits + start, MOST_DIGITS - start}, -scale);
}

bool number_of_integer(Int128 value, int64_t scale, Arena *arena, Number *number, Error *error) {
    char *digits = arena_allocate(arena, MOST_DIGITS, 1, error);
    TRY(digits);
    *number =
        from_magnitude(value < 0, value < 0 ? -(Uint128)value : (Uint128)value, scale, digits);
    return true;
}

// Skips a sign, and says whether it was a minus.
static bool take_sign(const char **at, const char *end) {
    bool negative = *at < end && **at == '-';
    *at += negative || (*at < end && **at == '+');
    return negative;
}

static bool take_exponent(const char **at, const char *end, int64_t *exponent) {
    bool negative = take_sign(at, end);
    const char *start = *at;
    for (; *at < end && is_digit(**at); ++*at)
        *exponent = MIN(*exponent * 10 + (**at - '0'), GREATEST_EXPONENT);
    if (negative)
        *exponent = -*exponent;
    return *at > start;
}

size_t number_digit_room(Text text) {
    return MAX(text.size, (size_t)MOST_DIGITS);
}

static bool starts_as_hexadecimal(const char *at, const char *end) {
    return end - at > 2 && at[0] == '0' && (at[1] | ' ') == 'x';
}

bool number_read(Text text, char *digits, Number *number) {
    const char *at = text.data, *end = at + text.size;
    bool negative = take_sign(&at, end);
    if (starts_as_hexadecimal(at, end)) {
        Uint128 magnitude = 0;
        for (at += 2; at < end; at++) {
            TRY(hex_digit_value(*at) >= 0 && !(magnitude >> 124));
            magnitude = magnitude << 4 | (unsigned)hex_digit_value(*at);
        }
        *number = from_magnitude(negative, magnitude, 0, digits);
        return true;
    }
    size_t count = 0;
    int64_t places = 0, exponent = 0;
    while (at < end && is_digit(*at))
        digits[count++] = *at++;
    if (at < end && *at == '.')
        for (at++; at < end && is_digit(*at); places++)
            digits[count++] = *at++;
    if (at < end && (*at | ' ') == 'e') {
        at++;
        TRY(take_exponent(&at, end, &exponent));
    }
    TRY(count && at == end);
    *number = normalised(negative, (Text){digits, count}, exponent - places);
    return true;
}

bool number_parse(Text text, Arena *arena, Number *number, Error *error) {
    char *digits = arena_allocate(arena, number_digit_room(text), 1, error);
    TRY(digits);
    if (number_read(text, digits, number))
        return true;
    if (text.size > strlen("0x") + 32 && starts_as_hexadecimal(text.data, text.data + text.size))
        return FAIL(error, "a hexadecimal number can have at most 32 digits");
    return FAIL(error, "'%.*s' is not a number", (int)MIN(text.size, 60), text.data);
}

Number number_negated(Number number) {
    number.negative = !number.negative && number.digits.size;
    return number;
}

static int sign_of(const Number *number) {
    return number->negative ? -1 : number->digits.size > 0;
}

int number_compare(const Number *a, const Number *b) {
    int sign = sign_of(a);
    if (sign != sign_of(b))
        return sign - sign_of(b);
    int64_t longer_by =
        (int64_t)a->digits.size + a->exponent - (int64_t)b->digits.size - b->exponent;
    if (longer_by)
        return longer_by > 0 ? sign : -sign;
    return sign * text_compare(a->digits, b->digits);
}

TypePosition number_position(const Number *number, int64_t scale) {
    if (!number->digits.size)
        return (TypePosition){.ceiling.integer = 0, .exact = true};
    const TypePosition beyond = {.ceiling.integer = INT128_LEAST, .above_all = !number->negative};
    int64_t count = (int64_t)number->digits.size, whole_digits = count + number->exponent + scale;
    Int128 value = 0;
    for (int64_t i = 0; i < whole_digits; i++) {
        int digit = i < count ? number->digits.data[i] - '0' : 0;
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, number->negative ? -digit : digit, &value))
            return beyond;
    }
    bool exact = whole_digits >= count;
    if (!exact && !number->negative && __builtin_add_overflow(value, 1, &value))
        return beyond;
    return (TypePosition){.ceiling.integer = value, .exact = exact};
}

bool number_to_integer(const Number *number, int64_t scale, Int128 *value) {
    TypePosition position = number_position(number, scale);
    *value = position.ceiling.integer;
    return position.exact;
}

bool number_to_real(const Number *number, TypeKind kind, Arena *arena, double *value,
                    Error *error) {
    // Without a decimal point, the locale plays no part.
    const char *text =
        arena_format(arena, error, "%s0%.*se%lld", number->negative ? "-" : "",
                     (int)number->digits.size, number->digits.data, (long long)number->exponent);
    TRY(text);
    *value = kind == TYPE_FLOAT32 ? strtof(text, NULL) : strtod(text, NULL);
    return true;
}
