// Casts from a string. They take more than a reader does: spaces around a value, and more digits
// than its type has, which are rounded.
#include <strings.h>

#include "host/expr/binder.h"
#include "host/expr/function_ops.h"
#include "host/expr/functions/conversions.h"
#include "host/expr/interval.h"
#include "host/expr/time_literal.h"

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static Text without_spaces(Text text) {
    while (text.size && is_space(*text.data))
        text = (Text){text.data + 1, text.size - 1};
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool read_truth(Text text, Scalar *value) {
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        value->integer = i % 2;
        if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
            return true;
    }
    return false;
}

static bool nearest_integer(Number number, int64_t scale, Int128 *value) {
    int64_t size = (int64_t)number.digits.size, kept = size + number.exponent + scale;
    if (kept >= size)
        return number_to_integer(&number, scale, value);
    bool grows = kept >= 0 && number.digits.data[kept] >= '5';
    number.digits.size = (size_t)MAX(kept, 0);
    number.exponent = -scale;
    return number_to_integer(&number, scale, value) &&
           !__builtin_add_overflow(*value, number.negative ? -grows : grows, value);
}

static bool read_plain_number(Type type, Text text, Scalar *value) {
    if (type_domain(type) == DOMAIN_REAL || type.kind == TYPE_IPV4)
        return parse_value(type, text, value);
    return parse_decimal(text, type.scale, &value->integer);
}

// The rare spellings: `1_000`, `0x1F`, and digits past the type's scale.
static bool read_other_number(const HostCall *call, Text text, Scalar *value, bool *is_read) {
    Type type = call->expr->type;
    char *digits = arena_allocate(call->arena, text.size, 1, call->error);
    TRY(digits);
    Text bare = {digits, 0};
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '_' || !i || i + 1 == text.size || !is_digit(text.data[i - 1]) ||
            !is_digit(text.data[i + 1]))
            digits[bare.size++] = text.data[i];
    if (type_domain(type) == DOMAIN_REAL || type.kind == TYPE_IPV4) {
        *is_read = read_plain_number(type, bare, value);
        return true;
    }
    Number number;
    TRY(digits = arena_allocate(call->arena, number_digit_room(bare), 1, call->error));
    *is_read =
        number_read(bare, digits, &number) && nearest_integer(number, type.scale, &value->integer);
    return true;
}

static Int128 nearest_units(Int128 nanoseconds, unsigned scale) {
    return wide_quotient(nanoseconds, (Uint128)power_of_ten(NANOSECOND_SCALE - scale), true);
}

static bool read_time(const Expr *cast, Text text, Scalar *value) {
    Type type = cast->type;
    Moment moment;
    TRY(parse_time_literal(text, &moment) &&
        (type.kind == TYPE_TIME ? moment.has_time : moment.has_date));
    Int128 time = moment.nanoseconds;
    if (moment.has_date && moment.has_offset == !type.label)
        time = shifts_apply(cast->shifts, time, NANOSECOND_SCALE);
    if (type.kind == TYPE_TIMESTAMP) {
        // DuckDB reads microseconds, and rounds those to a coarser unit.
        Int128 step = type.scale > MICROSECOND_SCALE ? 1 : 1000;
        value->integer =
            nearest_units(wide_quotient(time, (Uint128)step, false) * step, type.scale);
        return true;
    }
    Int128 day = NANOSECONDS_PER_DAY, days = wide_quotient(time, (Uint128)day, false);
    value->integer =
        type.kind == TYPE_DATE ? days : (time - days * day) / nanoseconds_per_unit(type);
    return true;
}

static bool read_duration(Duration unit, Text text, Scalar *value) {
    Interval interval;
    TRY(parse_interval(text, &interval) && !interval.months);
    value->integer = nearest_units(interval.days * NANOSECONDS_PER_DAY + interval.nanoseconds,
                                   duration_scale(unit));
    return true;
}

static bool read_value(const HostCall *call, Text text, Scalar *value, bool *is_read) {
    const Expr *cast = call->expr;
    *is_read = cast->duration                 ? read_duration(cast->duration, text, value)
               : type_is_temporal(cast->type) ? read_time(cast, text, value)
               : cast->type.kind == TYPE_BOOL ? read_truth(text, value)
                                              : read_plain_number(cast->type, text, value);
    if (*is_read || cast->duration || !type_is_number(cast->type))
        return true;
    ArenaMark mark = arena_mark(call->arena);
    TRY(read_other_number(call, text, value, is_read));
    arena_rewind(call->arena, mark);
    return true;
}

bool parse_values(HostCall *call, Vector *out) {
    const Expr *cast = call->expr;
    void *values = vector_allocate(cast->type, call->rows, call->arena, out, call->error);
    uint64_t *validity = values ? bitmap_new(call->rows, false, call->arena, call->error) : NULL;
    TRY(out->validity = validity);
    bool is_real = type_domain(cast->type) == DOMAIN_REAL;
    for (uint32_t row = 0; row < call->rows; row++) {
        Scalar value = {0};
        bool is_read = false;
        if (row_is_wanted(call, row) && argument_is_valid(call, 0, row)) {
            TRY(read_value(call, without_spaces(argument_text(call, 0, row)), &value, &is_read));
            is_read =
                is_read &&
                (is_real || (value.integer >= cast->least && value.integer <= cast->greatest));
            call->failed[row] = !is_read;
        }
        plain_set(cast->type, values, row, is_read ? value : (Scalar){0});
        if (is_read)
            bitmap_set(validity, row);
    }
    return true;
}

bool write_unescaped(const HostCall *call, uint32_t row, Buffer *out) {
    const size_t escape_size = strlen("\\xFF");
    Text text = argument_text(call, 0, row);
    for (size_t at = 0; at < text.size && !call->failed[row];) {
        char byte = text.data[at];
        bool is_escape = byte == '\\';
        call->failed[row] =
            is_escape && !(text.size - at >= escape_size && text.data[at + 1] == 'x' &&
                           parse_hex((Text){text.data + at + 2, 2}, &byte));
        TRY(append_text(call, out, (Text){&byte, 1}));
        at += is_escape ? escape_size : 1;
    }
    return true;
}
