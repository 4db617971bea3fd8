#include "host/table/value_print.h"

#include <math.h>

#include "host/table/calendar.h"
#include "host/table/digits.h"
#include "host/table/float_text.h"

static char *print_bytes(char *out, const char *bytes, size_t size) {
    return mempcpy(out, bytes, size);
}

static char *print_zeros(char *out, size_t count) {
    memset(out, '0', count);
    return out + count;
}

char *print_bool(char *out, bool value) {
    static const char words[2][8] = {"false", "true"};
    memcpy(out, words[value], sizeof words[0]);
    return out + 5 - value;
}

// ---- Exact numbers

static char *print_uint128(char *out, Uint128 value) {
    uint32_t groups[3];
    size_t count = 0;
    for (; value > UINT64_MAX; value /= TEN_TO_THE_8)
        groups[count++] = (uint32_t)(value % TEN_TO_THE_8);
    out = print_uint64(out, (uint64_t)value);
    while (count)
        out = put_digits(out, eight_digits(groups[--count]), 8);
    return out;
}

static Uint128 wide_magnitude(Int128 value) {
    return value < 0 ? -(Uint128)value : (Uint128)value;
}

char *print_integer(char *out, Int128 value) {
    return print_uint128(print_minus_if(out, value < 0), wide_magnitude(value));
}

// The number that is `digits` with its point after `whole` of them, which may be 0 or less.
static char *print_with_point(char *out, Text digits, int whole) {
    if (whole > 0) {
        out = print_bytes(out, digits.data, (size_t)whole);
        *out++ = '.';
        return print_bytes(out, digits.data + whole, digits.size - (size_t)whole);
    }
    out = print_zeros(print_bytes(out, "0.", 2), (size_t)-whole);
    return print_bytes(out, digits.data, digits.size);
}

char *print_decimal(char *out, Int128 value, unsigned scale) {
    static const uint32_t units[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    if (scale == 0)
        return print_integer(out, value);
    out = print_minus_if(out, value < 0);
    Uint128 magnitude = wide_magnitude(value);
    if (magnitude <= UINT64_MAX && scale < COUNT_OF(units)) {
        out = print_uint64(out, (uint64_t)magnitude / units[scale]);
        *out++ = '.';
        return put_digits(out, eight_digits((uint32_t)((uint64_t)magnitude % units[scale])), scale);
    }
    char digits[VALUE_TEXT_MAX];
    size_t count = (size_t)(print_uint128(digits, magnitude) - digits);
    return print_with_point(out, (Text){digits, count}, (int)count - (int)scale);
}

char *print_ipv4(char *out, uint32_t value) {
    for (int shift = 24; shift >= 0; shift -= 8) {
        out = print_below_10_to_the_8(out, value >> shift & 0xFF);
        *out++ = '.';
    }
    return out - 1;
}

// ---- Floats

// Eight digits of a fraction without their trailing zeros, though never fewer than one.
ALWAYS_INLINE char *print_trimmed(char *out, uint32_t fraction) {
    uint64_t digits = eight_digits(fraction);
    return put_digits(out, digits, 8) - __builtin_clzll(digits | 1) / 8;
}

// Rewrites `d.ddde+xx` without its exponent, if that is from -4 to 15.
static char *print_plainly(char *out, char *start, char *end) {
    char *mark = end[-4] == 'e' ? end - 4 : end - 5;
    int exponent = (end[-2] - '0') * 10 + (end[-1] - '0');
    exponent = mark[1] == '-' ? -exponent : exponent;
    if (mark != end - 4 || exponent < -4 || exponent > 15)
        return print_bytes(out, start, (size_t)(end - start));
    if (start[1] == '.') {
        start[1] = start[0];
        start++;
    }
    Text digits = {start, (size_t)(mark - start)};
    int whole = exponent + 1;
    if (whole < (int)digits.size)
        return print_with_point(out, digits, whole);
    out = print_zeros(print_bytes(out, digits.data, digits.size), (size_t)whole - digits.size);
    return print_bytes(out, ".0", 2);
}

static char *print_not_finite(char *out, double value) {
    if (isnan(value))
        return print_bytes(out, "NaN", 3);
    return print_bytes(print_minus_if(out, value < 0), "inf", 3);
}

char *print_float64(char *out, double value) {
    if (!isfinite(value))
        return print_not_finite(out, value);
    out = print_minus_if(out, signbit(value) != 0);
    value = fabs(value);
    // Most data has few decimals. No two numbers of up to 15 digits are the same double, so one
    // that reads back the same is the shortest, and the general search can be spared.
    if (value < 1e9 && (value >= 1e-4 || value == 0)) {
        int64_t millionths = (int64_t)(value * 2e6 + 1) / 2; // rounded
        if ((double)millionths / 1e6 == value) {
            out = print_uint64(out, (uint64_t)millionths / 1000000);
            *out++ = '.';
            return print_trimmed(out, (uint32_t)((uint64_t)millionths % 1000000) * 100);
        }
    }
    char text[FLOAT_SCIENTIFIC_MAX];
    return print_plainly(out, text, float64_scientific(text, value));
}

char *print_float32(char *out, float value) {
    if (!isfinite(value))
        return print_not_finite(out, value);
    char text[FLOAT_SCIENTIFIC_MAX];
    out = print_minus_if(out, signbit(value) != 0);
    return print_plainly(out, text, float32_scientific(text, fabsf(value)));
}

// ---- Dates and times

// The last four of eight digits as two pairs, each after a separator.
ALWAYS_INLINE char *print_two_pairs(char *out, uint64_t digits, char separator) {
    uint64_t text = (digits >> 32 & 0xFFFF) << 8 | (digits >> 48) << 32 | 0x303000303000U |
                    (uint64_t)separator * 0x1000001U;
    memcpy(out, &text, sizeof text);
    return out + 6;
}

char *print_date(char *out, int64_t days) {
    CivilDate date = civil_from_days(days);
    uint64_t year = magnitude_of(date.year);
    if (date.year < 0 || date.year > 9999) {
        *out++ = date.year < 0 ? '-' : '+';
        if (year > 9999)
            out = print_uint64(out, year / 10000);
        year %= 10000;
    }
    uint64_t digits = eight_digits((uint32_t)year * 10000 + date.month * 100 + date.day);
    return print_two_pairs(put_digits(out, digits, 8) - 4, digits, '-');
}

ALWAYS_INLINE char *print_clock(char *out, uint64_t seconds, uint32_t nanoseconds) {
    uint64_t hours = seconds / 3600;
    uint32_t in_hour = (uint32_t)(seconds % 3600);
    if (hours > 99) {
        out = print_uint64(out, hours / 100);
        hours %= 100;
    }
    uint64_t digits = eight_digits((uint32_t)hours * 10000 + in_hour / 60 * 100 + in_hour % 60);
    out = print_two_pairs(put_digits(out, digits, 6) - 4, digits, ':');
    if (nanoseconds == 0)
        return out;
    *out++ = '.';
    *out++ = (char)('0' + nanoseconds / TEN_TO_THE_8);
    nanoseconds %= TEN_TO_THE_8;
    return nanoseconds ? print_trimmed(out, nanoseconds) : out;
}

static int64_t units_per_second(unsigned scale) {
    static const int64_t units[] = {1, 1000, 1000000, 1000000000};
    return units[scale / 3];
}

static uint32_t nanoseconds_of(uint64_t fraction, unsigned scale) {
    return (uint32_t)fraction * (uint32_t)units_per_second(9 - scale);
}

char *print_time(char *out, int64_t units, unsigned scale) {
    uint64_t magnitude = magnitude_of(units);
    uint64_t second = (uint64_t)units_per_second(scale);
    return print_clock(print_minus_if(out, units < 0), magnitude / second,
                       nanoseconds_of(magnitude % second, scale));
}

// The remainder that goes with floor_divide.
ALWAYS_INLINE uint64_t floor_remainder(int64_t value, int64_t divisor) {
    int64_t remainder = value % divisor;
    return (uint64_t)(remainder < 0 ? remainder + divisor : remainder);
}

char *print_timestamp(char *out, int64_t units, unsigned scale, bool has_zone) {
    int64_t second = units_per_second(scale);
    int64_t seconds = floor_divide(units, second);
    uint32_t nanoseconds = nanoseconds_of(floor_remainder(units, second), scale);
    out = print_date(out, floor_divide(seconds, SECONDS_PER_DAY));
    *out++ = 'T';
    out = print_clock(out, floor_remainder(seconds, SECONDS_PER_DAY), nanoseconds);
    *out = 'Z';
    return out + has_zone;
}

char *print_value(char *out, Type type, Scalar value) {
    switch (type.kind) {
    case TYPE_NULL: return out;
    case TYPE_BOOL: return print_bool(out, value.integer != 0);
    case TYPE_IPV4: return print_ipv4(out, (uint32_t)value.integer);
    case TYPE_FLOAT32: return print_float32(out, (float)value.real);
    case TYPE_FLOAT64: return print_float64(out, value.real);
    case TYPE_DECIMAL: return print_decimal(out, value.integer, type.scale);
    case TYPE_DATE: return print_date(out, (int64_t)value.integer);
    case TYPE_TIME: return print_time(out, (int64_t)value.integer, type.scale);
    case TYPE_TIMESTAMP:
        return print_timestamp(out, (int64_t)value.integer, type.scale, type.label != NULL);
    case TYPE_INT8 ... TYPE_UINT64: return print_integer(out, value.integer);
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_OPAQUE: break;
    }
    UNREACHABLE();
}

static char hex_digit(unsigned nibble) {
    return (char)(nibble + (nibble < 10 ? '0' : 'a' - 10));
}

char *print_hex(char *restrict out, Text bytes) {
    const uint8_t *restrict in = (const uint8_t *)bytes.data;
    for (size_t i = 0; i < bytes.size; i++) {
        out[2 * i] = hex_digit(in[i] >> 4);
        out[2 * i + 1] = hex_digit(in[i] & 15);
    }
    return out + 2 * bytes.size;
}
