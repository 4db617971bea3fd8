// Durations: INTERVAL, the difference of two times, and a time that is moved by one.
//
// A duration is an int64 that counts its unit. To compute, times and durations are retyped as
// decimals that count seconds, so that ordinary arithmetic takes care of their units: a
// timestamp(ms) minus a timestamp(s) has three decimal places, and so is a duration(ms).
#include "host/expr/binder.h"
#include "host/expr/excerpt.h"
#include "host/expr/functions/function.h"
#include "host/expr/interval.h"
#include "host/expr/walk.h"

bool term_is_duration(const BoundTerm *operand) {
    return operand->expr && operand->expr->duration;
}

const Expr *in_seconds(Binder *binder, const Expr *time) {
    TRY(time);
    if (time->type.kind == TYPE_DATE)
        return times_constant(binder, time, SECONDS_PER_DAY);
    unsigned scale = time->duration ? duration_scale(time->duration) : time->type.scale;
    return with_bounds(node_retype(&binder->nodes, time, type_of(TYPE_INT64)), time->least,
                       time->greatest, scale);
}

const Expr *as_duration(Binder *binder, const Expr *seconds) {
    Expr *node = node_retype(&binder->nodes, seconds, type_of(TYPE_INT64));
    TRY(node);
    node->duration = duration_of_scale(seconds->type.scale);
    return node;
}

static const Expr *as_time(Binder *binder, const Expr *seconds, TypeKind kind, const char *zone) {
    TRY(seconds);
    return node_retype(&binder->nodes, seconds, (Type){kind, 0, seconds->type.scale, zone});
}

// ---- Literals

static const Expr *constant_count(Binder *binder, Int128 count) {
    return node_constant(&binder->nodes, type_of(TYPE_INT64), (Scalar){.integer = count});
}

static bool set_interval(Binder *binder, Interval interval, BoundTerm *result) {
    Int128 count = interval.days * NANOSECONDS_PER_DAY + interval.nanoseconds;
    Duration unit = DURATION_NS;
    for (; unit > DURATION_S && count % 1000 == 0; unit--)
        count /= 1000;
    if (count < INT64_MIN || count > INT64_MAX)
        return FAIL(binder->error, "this overflows the 64 bits of a duration");
    Expr *node = node_constant(&binder->nodes, type_of(TYPE_INT64), (Scalar){.integer = count});
    TRY(result->expr = node);
    node->duration = unit;
    return (!interval.months || (result->months = constant_count(binder, interval.months))) &&
           (!interval.days || (result->days = constant_count(binder, interval.days)));
}

static bool read_interval(Binder *binder, Text text, BoundTerm *result) {
    Interval interval;
    if (parse_interval(text, &interval))
        return set_interval(binder, interval, result);
    error_set(binder->error,
              "'%s' is not a length of time, such as '90 minutes', '1 day 12 hours' or '01:30:00'",
              excerpt_of(text).text);
    return blame(binder, result);
}

static bool multiply(Binder *binder, const BoundTerm *duration, const Expr *factor,
                     BoundTerm *result) {
    const Expr *months = duration->months, *days = duration->days;
    TRY(!months || (result->months = integer_arithmetic(binder, EXPR_MULTIPLY, months, factor)));
    TRY(!days || (result->days = integer_arithmetic(binder, EXPR_MULTIPLY, days, factor)));
    const Expr *seconds = in_seconds(binder, duration->expr);
    return (result->expr = folded(
                binder,
                as_duration(binder, integer_arithmetic(binder, EXPR_MULTIPLY, seconds, factor))));
}

bool bind_interval(Binder *binder, const BoundTerm *amount, BoundTerm *result) {
    const char *unit = result->syntax->value;
    if (term_is(amount, TYPE_NULL))
        return (result->expr = amount->expr);
    if (term_is_constant_string(amount)) {
        Text text = amount->expr->low.text;
        const char *spelled =
            arena_format(binder->scratch, binder->error, "%.*s%s%s", (int)text.size, text.data,
                         unit ? " " : "", unit ? unit : "");
        return spelled && read_interval(binder, text_of(spelled), result);
    }
    if (!term_is_whole(amount) || term_is_duration(amount))
        return wrong_type(binder, amount,
                          "INTERVAL takes a whole number, or text such as '1.5 hours'");
    Interval length = {0};
    BoundTerm one = {0};
    (void)interval_of_unit(text_of(unit), &length);
    return set_interval(binder, length, &one) &&
           multiply(binder, &one, term_whole(binder, *amount), result);
}

// ---- Beside other operands

bool refuse_months(Binder *binder, const BoundTerm *operand) {
    if (!operand->months)
        return true;
    error_set(binder->error, "months differ in length, so this INTERVAL can only be added to a "
                             "date or a timestamp, or be subtracted from one");
    return blame(binder, operand);
}

static WalkStep stop_at_stored_duration(const Expr *node, void *context) {
    (void)context;
    return !node->duration || node->kind != EXPR_COLUMN ? WALK_ENTER : WALK_STOP;
}

// The unit of a stored column is in its schema, but that of a computed duration is easily mistaken.
bool need_known_unit(Binder *binder, const BoundTerm *operand) {
    return !term_is_duration(operand) || expr_walk(operand->expr, stop_at_stored_duration, NULL) ||
           wrong_type(
               binder, operand,
               "a number does not go with a duration; write one such as INTERVAL 5 MINUTE, or "
               "take the seconds with epoch()");
}

static bool is_unitless(const BoundTerm *operand) {
    return term_is(operand, TYPE_NULL) || (!operand->expr && !operand->number.digits.size);
}

bool durations_to_seconds(Binder *binder, BoundTerm *operands, size_t count, bool *are_durations) {
    bool has_duration = false, has_number = false;
    for (size_t i = 0; i < count; i++) {
        has_duration |= term_is_duration(&operands[i]);
        has_number |= term_family(&operands[i]) == FAMILY_NUMBER &&
                      !term_is_duration(&operands[i]) && !is_unitless(&operands[i]);
    }
    *are_durations = has_duration && !has_number;
    for (BoundTerm *operand = operands; has_duration && operand < operands + count; operand++) {
        if (has_number) {
            TRY(need_known_unit(binder, operand));
            continue;
        }
        if (term_is_constant_string(operand))
            TRY(read_interval(binder, operand->expr->low.text, operand) &&
                refuse_months(binder, operand));
        if (term_is_duration(operand))
            TRY(term_set(binder, operand, in_seconds(binder, operand->expr)));
        else if (!operand->expr)
            *operand = (BoundTerm){.syntax = operand->syntax};
    }
    return true;
}

// ---- Arithmetic

// The day stays, unless the new month is too short for it.
static const Expr *moved_by_months(Binder *binder, ExprKind kind, const Expr *wall,
                                   const Expr *months) {
    const Expr *day = day_of(binder, wall);
    TRY(day);
    const Expr *month = node_within(
        &binder->nodes, integer_arithmetic(binder, kind, month_number(binder, day), months),
        -MOST_MONTHS, MOST_MONTHS);
    const Expr *in_month =
        node_call(&binder->nodes, function_named("day"), type_of(TYPE_INT64), day);
    const Expr *after = integer_arithmetic(binder, EXPR_ADD, month_start(binder, month), in_month);
    after = extreme(binder, false, after, month_start(binder, plus_constant(binder, month, 1)),
                    type_of(TYPE_INT64));
    const Expr *midnight =
        times_constant(binder, plus_constant(binder, after, -1), SECONDS_PER_DAY);
    if (wall->type.kind != TYPE_DATE)
        midnight = integer_arithmetic(binder, EXPR_ADD, midnight, seconds_in_day(binder, wall));
    return as_time(binder, midnight, TYPE_TIMESTAMP, NULL);
}

// Months and days go by the clocks of the time's zone, and the rest by the time that passes.
static const Expr *moved_instant(Binder *binder, ExprKind kind, const Expr *time,
                                 const BoundTerm *by) {
    const Expr *rest = in_seconds(binder, by->expr), *wall = time;
    Type type = time->type;
    if (by->months || by->days)
        TRY(wall = exact_wall_time(binder, time));
    bool is_shifted = wall != time;
    if (by->months)
        wall = moved_by_months(binder, kind, wall, by->months);
    if (by->days && is_shifted) {
        const Expr *days = times_constant(binder, by->days, SECONDS_PER_DAY);
        wall = as_time(binder, integer_arithmetic(binder, kind, in_seconds(binder, wall), days),
                       TYPE_TIMESTAMP, NULL);
        rest = integer_arithmetic(binder, EXPR_SUBTRACT, rest, days);
    }
    const Expr *start = in_seconds(binder, is_shifted ? time_like(binder, wall, type) : wall);
    return as_time(binder, integer_arithmetic(binder, kind, start, rest), TYPE_TIMESTAMP,
                   type.label);
}

// A time of day goes round the clock.
static const Expr *moved_clock(Binder *binder, ExprKind kind, const Expr *time,
                               const BoundTerm *by) {
    TRY(refuse_months(binder, by));
    const Expr *sum =
        integer_arithmetic(binder, kind, in_seconds(binder, time), in_seconds(binder, by->expr));
    return as_time(binder, seconds_in_day(binder, as_time(binder, sum, TYPE_TIME, NULL)), TYPE_TIME,
                   NULL);
}

static const Expr *difference(Binder *binder, BoundTerm left, BoundTerm right) {
    TRY(term_is_constant_string(&left) ? term_adapt(binder, &left, &right, "subtract")
                                       : term_adapt(binder, &right, &left, "subtract"));
    const Expr *a = left.expr, *b = right.expr;
    TRY(check_zone_between(binder, a, b));
    // Wall time beside an instant is read in the instant's zone.
    TRY(b->type.label ? (a = time_like(binder, a, b->type)) : (b = time_like(binder, b, a->type)));
    return as_duration(binder, integer_arithmetic(binder, EXPR_SUBTRACT, in_seconds(binder, a),
                                                  in_seconds(binder, b)));
}

// A part that is NULL is none.
static bool combine_part(Binder *binder, ExprKind kind, const Expr *a, const Expr *b,
                         const Expr **part) {
    *part = a;
    return !b || (*part = integer_arithmetic(binder, kind, a ? a : constant_count(binder, 0), b));
}

static bool between_durations(Binder *binder, ExprKind kind, const BoundTerm *left,
                              const BoundTerm *right, BoundTerm *result) {
    const Expr *a = in_seconds(binder, left->expr), *b = in_seconds(binder, right->expr);
    TRY(a && b);
    if (kind == EXPR_ADD || kind == EXPR_SUBTRACT)
        TRY(combine_part(binder, kind, left->months, right->months, &result->months) &&
            combine_part(binder, kind, left->days, right->days, &result->days));
    else
        TRY(refuse_months(binder, left) && refuse_months(binder, right));
    if (kind != EXPR_DIVIDE)
        return (result->expr = as_duration(binder, integer_arithmetic(binder, kind, a, b)));
    return bind_arithmetic(binder, kind, (BoundTerm){.syntax = left->syntax, .expr = a},
                           (BoundTerm){.syntax = right->syntax, .expr = b}, result);
}

static bool is_time(const BoundTerm *operand) {
    return operand->expr && type_is_temporal(operand->expr->type);
}

static bool is_time_or_literal(const BoundTerm *operand) {
    return is_time(operand) || term_is_constant_string(operand);
}

static bool is_finer_than_days(const BoundTerm *operand) {
    return is_time(operand) && !term_is(operand, TYPE_DATE);
}

bool bind_time_arithmetic(Binder *binder, ExprKind kind, BoundTerm left, BoundTerm right,
                          BoundTerm *result) {
    bool is_sum = kind == EXPR_ADD || kind == EXPR_SUBTRACT;
    bool commutes = kind == EXPR_ADD || kind == EXPR_MULTIPLY;
    if (commutes && term_is_duration(&left) && !term_is_duration(&right))
        return bind_time_arithmetic(binder, kind, right, left, result);
    if (kind == EXPR_SUBTRACT && is_time_or_literal(&left) && is_time_or_literal(&right) &&
        (is_finer_than_days(&left) || is_finer_than_days(&right))) {
        TRY(result->expr = difference(binder, left, right));
    } else if (!term_is_duration(&right)) {
        return true;
    } else if (is_sum && is_time_or_literal(&left)) {
        TRY(is_time(&left) || term_read_as(binder, &left, TYPE_TIMESTAMP));
        TRY(result->expr = (term_is(&left, TYPE_TIME) ? moved_clock : moved_instant)(
                binder, kind, left.expr, &right));
    } else if (term_is_duration(&left) && kind != EXPR_MULTIPLY && kind != EXPR_BIT_AND) {
        TRY(between_durations(binder, kind, &left, &right, result));
    } else if (kind == EXPR_MULTIPLY && term_is_whole(&left) && !term_is_duration(&left)) {
        TRY(multiply(binder, &right, term_whole(binder, left), result));
    }
    return !result->expr || (result->expr = folded(binder, result->expr));
}

bool bind_duration_negation(Binder *binder, const BoundTerm *operand, BoundTerm *result) {
    return multiply(binder, operand, constant_count(binder, -1), result);
}
