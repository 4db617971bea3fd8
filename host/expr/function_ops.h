// The instructions that only some functions need. A kernel calls them out of line, so that they
// do not lengthen the interpreter's loop for programs that have none.
#pragma once

#include <math.h>

#include "host/expr/program.h"
#include "host/expr/text_ops.h"
#include "host/expr/wide_ops.h"
#include "host/table/calendar.h"

#ifdef __CUDA_ARCH__
#define OUTLINE_ON_DEVICE static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define OUTLINE_ON_DEVICE SHARED_INLINE
#endif

enum { MONTHS_PER_YEAR = 12 };

// Any timestamp's day or month is within this, and the calendar cannot overflow on it.
SHARED_INLINE int64_t calendar_count(Value count) {
    return (int64_t)(count.low << 12) >> 12;
}

// Months are counted from January of the year 0.
SHARED_INLINE int64_t month_of_day(int64_t days) {
    CivilDate date = civil_from_days(days);
    return date.year * MONTHS_PER_YEAR + date.month - 1;
}

SHARED_INLINE int64_t first_day_of_month(int64_t months) {
    int64_t year = floor_divide(months, MONTHS_PER_YEAR);
    CivilDate date = {year, (unsigned)(months - year * MONTHS_PER_YEAR) + 1, 1};
    return days_from_civil(date);
}

// To a multiple of 1 / `power`, or of -`power` if that is negative.
SHARED_INLINE double real_rounded(double real, double power) {
    double rounded = power > 0 ? round(real * power) / power : round(real / -power) * -power;
    if (isfinite(rounded))
        return rounded;
    return power > 0 || !isfinite(real) ? real : 0;
}

SHARED_INLINE Value real_to_integer(double real, double power) {
    double whole = power == 0 ? rint(real) : round(real * power);
    if (!(fabs(whole) < 0x1p127))
        return value_flagged(VALUE_OVERFLOWED);
    Uint128 magnitude = wide_of_whole(fabs(whole));
    return value_of_wide((Int128)(whole < 0 ? 0 - magnitude : magnitude));
}

SHARED_INLINE Int128 wide_quotient(Int128 value, Uint128 divisor, bool is_nearest) {
    Uint128 magnitude = wide_magnitude(value);
    Uint128 quotient =
        (magnitude | divisor) >> 64 ? magnitude / divisor : (uint64_t)magnitude / (uint64_t)divisor;
    Uint128 rest = magnitude - quotient * divisor;
    quotient += is_nearest ? rest >= divisor - rest : value < 0 && rest;
    return (Int128)(value < 0 ? 0 - quotient : quotient);
}

// An integer result is right both as a narrow and as a wide one.
OUTLINE_ON_DEVICE Value function_unary(unsigned op, unsigned kind, Value a, Value first) {
    double real = value_real(a);
    switch ((FunctionOp)op) {
    case OP_ROUND: return value_of_real(real_rounded(real, value_real(first)));
    case OP_FLOOR: return value_of_real(floor(real));
    case OP_CEIL: return value_of_real(ceil(real));
    case OP_SQRT: return value_of_real(sqrt(real));
    case OP_TO_FLOAT32:
        return isfinite(real) && !isfinite((float)real) ? value_flagged(VALUE_OVERFLOWED)
                                                        : value_of_real((double)(float)real);
    case OP_TO_INTEGER: return real_to_integer(real, value_real(first));
    case OP_MONTHS: return value_of_wide(month_of_day(calendar_count(a)));
    case OP_MONTH_START: return value_of_wide(first_day_of_month(calendar_count(a)));
    case OP_FLOOR_QUOTIENT:
    case OP_NEAREST_QUOTIENT:
    case FUNCTION_OP_END: break;
    }
    return value_of_wide(wide_quotient(kind == VALUE_WIDE ? value_wide(a) : (int64_t)a.low,
                                       (Uint128)value_wide(first), op == OP_NEAREST_QUOTIENT));
}

// It keeps the change of case.
SHARED_INLINE Value text_slice(Value text, uint64_t start, uint64_t size) {
    Value slice = {text.low + start, size | (text.high ^ text_size(text)), 0};
    return slice;
}

SHARED_INLINE uint64_t text_skip_code_points(Value text, uint64_t at, int64_t count) {
    // This may stop inside a code point, but only with another to skip.
    for (; count > 8 && at + 8 < text_size(text); at += 8)
        count -= 8 - (int64_t)continuing_bytes(text_word(text_bytes(text) + at + 1, 8));
    for (; count > 0 && at < text_size(text); count--)
        at = text_next_code_point(text, at);
    return at;
}

// The operand of OP_SUBSTRING is `start * SPAN_UNIT + length - INT32_MIN`, of two int32.
#define SPAN_UNIT ((int64_t)1 << 32)
enum { SPAN_TO_THE_END = INT32_MAX };

SHARED_INLINE Value text_substring(Value text, int64_t span) {
    int64_t start = span >> 32, length = (span & (SPAN_UNIT - 1)) + INT32_MIN;
    int64_t from = start < 0 ? (int64_t)text_code_points(text) + start : start - 1;
    int64_t first = MAX(MIN(from, from + length), 0), end = MAX(from, from + length);
    uint64_t at = text_skip_code_points(text, 0, first);
    uint64_t until =
        length == SPAN_TO_THE_END ? text_size(text) : text_skip_code_points(text, at, end - first);
    return text_slice(text, at, until - at);
}

SHARED_INLINE bool text_has_at(Value text, uint64_t at, Value part) {
    for (uint64_t i = 0; i < text_size(part); i++)
        if (text_byte(text, at + i) != text_byte(part, i))
            return false;
    return true;
}

SHARED_INLINE int64_t text_position(Value text, Value part) {
    bool can_skip = part.high && part.high == text_size(part);
    for (uint64_t at = 0;; at++) {
        at = can_skip ? text_skip_to(text, at, text_bytes(part), part.high) : at;
        if (at + text_size(part) > text_size(text))
            return 0;
        if (text_has_at(text, at, part))
            return (int64_t)text_code_points(text_slice(text, 0, at)) + 1;
    }
}

OUTLINE_ON_DEVICE Value function_binary(unsigned op, Value text, Value other) {
    if (op == OP_SUBSTRING)
        return text_substring(text, (int64_t)other.low);
    if (op == OP_POSITION)
        return value_of_narrow(text_position(text, other));
    uint64_t at = op == OP_STARTS_WITH ? 0 : text_size(text) - text_size(other);
    return value_of_narrow(text_size(other) <= text_size(text) && text_has_at(text, at, other));
}
