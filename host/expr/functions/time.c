// Functions of dates and times. A timestamp with a zone is first turned into that zone's wall time.
#include "host/expr/binder.h"
#include "host/expr/function_ops.h"
#include "host/expr/functions/conversions.h"
#include "host/expr/functions/function.h"
#include "host/expr/interval.h"

static const Expr *instant_argument(Binder *binder, BoundTerm *argument) {
    if (term_is_constant_string(argument))
        TRY(term_read_as(binder, argument, TYPE_TIMESTAMP));
    TRY(term_family(argument) == FAMILY_INSTANT ||
        wrong_type(binder, argument, "a date or a timestamp is needed here"));
    return argument->expr;
}

static const Expr *calendar_argument(Binder *binder, BoundTerm *argument) {
    return instant_argument(binder, argument) ? wall_time(binder, argument->expr) : NULL;
}

static const Expr *date_of(Binder *binder, BoundTerm *argument) {
    return day_of(binder, calendar_argument(binder, argument));
}

static bool bind_date(Binder *binder, const Call *call, BoundTerm *result) {
    return (result->expr = date_of(binder, call->arguments));
}

// For a function whose op takes a count of days.
static bool bind_date_part(Binder *binder, const Call *call, BoundTerm *result) {
    return (result->expr = node_call(&binder->nodes, call->function, type_of(TYPE_INT64),
                                     date_of(binder, call->arguments)));
}

// How many times `unit` has passed since the start of a `cycle`. Both are nanoseconds.
static bool bind_clock_part(Binder *binder, BoundTerm *argument, int64_t unit, int64_t cycle,
                            BoundTerm *result) {
    const Expr *time = term_family(argument) == FAMILY_CLOCK ? wall_time(binder, argument->expr)
                                                             : calendar_argument(binder, argument);
    TRY(time);
    if (time->type.kind == TYPE_DATE)
        return (result->expr = floor_modulo(binder, time, 1));
    Int128 step = nanoseconds_per_unit(time->type);
    const Expr *rest = floor_modulo(binder, time, cycle / step);
    return (result->expr =
                unit == step ? rest : floor_divided(binder, rest, unit / step, TYPE_INT64));
}

static bool bind_hour(Binder *binder, const Call *call, BoundTerm *result) {
    return bind_clock_part(binder, call->arguments, NANOSECONDS_PER_HOUR, NANOSECONDS_PER_DAY,
                           result);
}

static bool bind_minute(Binder *binder, const Call *call, BoundTerm *result) {
    return bind_clock_part(binder, call->arguments, NANOSECONDS_PER_MINUTE, NANOSECONDS_PER_HOUR,
                           result);
}

static bool bind_second(Binder *binder, const Call *call, BoundTerm *result) {
    return bind_clock_part(binder, call->arguments, NANOSECONDS_PER_SECOND, NANOSECONDS_PER_MINUTE,
                           result);
}

// Day 0, the first of 1970, was a Thursday.
enum { MONDAY_TO_THURSDAY = 3 };

static bool bind_dayofweek(Binder *binder, const Call *call, BoundTerm *result) {
    const Expr *days =
        plus_constant(binder, date_of(binder, call->arguments), MONDAY_TO_THURSDAY + 1);
    return (result->expr = floor_modulo(binder, days, DAYS_PER_WEEK));
}

// Rounds down to a multiple.
static const Expr *truncated(Binder *binder, const Expr *count, Int128 step) {
    return step <= 1 ? count
                     : times_constant(binder, floor_divided(binder, count, step, TYPE_INT64), step);
}

static const Expr *thursday_of(Binder *binder, const Expr *day) {
    return truncated(binder, plus_constant(binder, day, MONDAY_TO_THURSDAY), DAYS_PER_WEEK);
}

static const Expr *start_of_months(Binder *binder, const Expr *day, Int128 months) {
    return month_start(binder, truncated(binder, month_number(binder, day), months));
}

// An ISO week belongs to the year of its Thursday.
static bool bind_week(Binder *binder, const Call *call, BoundTerm *result) {
    const Expr *thursday = thursday_of(binder, date_of(binder, call->arguments));
    const Expr *in_year = integer_arithmetic(binder, EXPR_SUBTRACT, thursday,
                                             start_of_months(binder, thursday, MONTHS_PER_YEAR));
    // The modulo changes nothing, but gives the result its bounds.
    in_year = floor_modulo(binder, in_year, 366);
    return (result->expr = plus_constant(
                binder, floor_divided(binder, in_year, DAYS_PER_WEEK, TYPE_INT64), 1));
}

static bool bind_quarter(Binder *binder, const Call *call, BoundTerm *result) {
    const Expr *month = node_call(&binder->nodes, function_named("month"), type_of(TYPE_INT64),
                                  date_of(binder, call->arguments));
    return (result->expr = floor_divided(binder, plus_constant(binder, month, 2), 3, TYPE_INT64));
}

// The result counts the time's own units. An hour that came twice stays the one that it was.
static const Expr *start_within_day(Binder *binder, const Expr *time, Int128 nanoseconds) {
    const Expr *wall = nanoseconds > NANOSECONDS_PER_SECOND ? wall_time(binder, time) : time;
    TRY(wall && (time = node_within_type(&binder->nodes, time)));
    if (wall->type.label == time->type.label)
        return truncated(binder, time, nanoseconds / nanoseconds_per_unit(time->type));
    Int128 second = power_of_ten(time->type.scale);
    const Expr *start =
        integer_arithmetic(binder, EXPR_SUBTRACT, floor_divided(binder, time, second, TYPE_INT64),
                           floor_modulo(binder, wall, nanoseconds / NANOSECONDS_PER_SECOND));
    return times_constant(binder, start, second);
}

// So does this. A date counts seconds.
static const Expr *start_in_calendar(Binder *binder, const Expr *time, Interval unit) {
    const Expr *day = day_of(binder, wall_time(binder, time));
    if (unit.months)
        day = start_of_months(binder, day, unit.months);
    else if (unit.days == DAYS_PER_WEEK)
        day = plus_constant(binder, thursday_of(binder, day), -MONDAY_TO_THURSDAY);
    const Expr *midnight = node_retype(&binder->nodes, times_constant(binder, day, SECONDS_PER_DAY),
                                       type_of(TYPE_TIMESTAMP));
    return times_constant(binder, time_like(binder, midnight, time->type),
                          power_of_ten(time->type.scale));
}

static bool bind_date_trunc(Binder *binder, const Call *call, BoundTerm *result) {
    Text name = {0};
    Interval unit;
    TRY(need_constant_text(binder, call->arguments, "the unit", &name));
    if (!interval_of_unit(name, &unit)) {
        error_set(binder->error,
                  "the units are year, quarter, month, week, day, hour, minute, second, "
                  "millisecond and microsecond, and decade, century and millennium");
        return blame(binder, call->arguments);
    }
    const Expr *time = instant_argument(binder, &call->arguments[1]);
    TRY(time);
    Type type = time->type;
    type.kind = TYPE_TIMESTAMP;
    const Expr *start = unit.nanoseconds && time->type.kind != TYPE_DATE
                            ? start_within_day(binder, time, unit.nanoseconds)
                            : start_in_calendar(binder, time, unit);
    return (result->expr = node_retype(&binder->nodes, start, type));
}

static bool bind_epoch(Binder *binder, const Call *call, BoundTerm *result) {
    BoundTerm *time = call->arguments;
    TRY(term_is_duration(time) || term_family(time) == FAMILY_CLOCK ||
        instant_argument(binder, time));
    BoundTerm seconds = {.expr = in_seconds(binder, time->expr)};
    return seconds.expr && (result->expr = term_real(binder, &seconds));
}

static bool bind_to_timestamp(Binder *binder, const Call *call, BoundTerm *result) {
    const Type type = {TYPE_TIMESTAMP, 0, MICROSECOND_SCALE, default_zone(binder)};
    const BoundTerm *seconds = call->arguments;
    TRY(need_number(binder, seconds));
    const Expr *count = NULL;
    if (term_is_real(seconds)) {
        const Type real = type_of(TYPE_FLOAT64);
        const Expr *million = node_constant(&binder->nodes, real, (Scalar){.real = 1e6});
        count = real_to_exact(
            binder, node_binary(&binder->nodes, EXPR_MULTIPLY, real, seconds->expr, million), 0);
    } else {
        count = rescaled(binder, term_expr(binder, seconds), type.scale);
    }
    return (result->expr = node_retype(&binder->nodes, count, type));
}

// DuckDB takes the two arguments in either order.
static bool bind_strftime(Binder *binder, const Call *call, BoundTerm *result) {
    bool is_swapped = term_family(&call->arguments[1]) == FAMILY_INSTANT;
    const BoundTerm *format = &call->arguments[!is_swapped];
    const Expr *time = instant_argument(binder, &call->arguments[is_swapped]);
    Text written = {0};
    TRY(time && need_constant_text(binder, format, "a format", &written));
    TRY(check_time_format(written, binder->error) || blame(binder, format));
    Expr *node = node_host_call(&binder->nodes, call->function, type_of(TYPE_STRING),
                                (const Expr *[]){time, format->expr}, 2);
    return (result->expr = node) && find_wall_shifts(binder, time, &node->shifts);
}

static bool bind_now(Binder *binder, const Call *call, BoundTerm *result) {
    (void)call;
    const Type type = {TYPE_TIMESTAMP, 0, MICROSECOND_SCALE, default_zone(binder)};
    const char *text = binder->scope->now;
    if (!text)
        return FAIL(binder->error,
                    "now() must be one instant in all the shards of a job; give each "
                    "the same --now, such as --now 2024-01-31T12:30Z");
    TRY((result->expr = node_constant(&binder->nodes, type_of(TYPE_STRING),
                                      (Scalar){.text = text_of(text)})) &&
        term_read_as(binder, result, TYPE_TIMESTAMP));
    const Expr *seconds = in_seconds(binder, time_like(binder, result->expr, type));
    return (result->expr =
                node_retype(&binder->nodes, rescaled(binder, seconds, type.scale), type));
}

static Extent year_bounds(const Estimate *call) {
    const Int128 calendar_limit = (Int128)1 << 50;
    const Extent *days = &call->operands[0].extent;
    if (days->least.integer < -calendar_limit || days->greatest.integer > calendar_limit)
        return extent_of_integers(INT64_MIN, INT64_MAX);
    return extent_of_integers(civil_from_days((int64_t)days->least.integer).year,
                              civil_from_days((int64_t)days->greatest.integer).year);
}

static Int128 first_day_of_year(Int128 year) {
    const int64_t past_any_year = (int64_t)1 << 48;
    if (year < -past_any_year || year > past_any_year)
        return year < 0 ? INT128_LEAST + 1 : INT128_GREATEST;
    return days_from_civil((CivilDate){(int64_t)year, 1, 1});
}

const Function TIME_FUNCTIONS[] = {
    {"date", "t", "The date of a timestamp", 1, 1, .bind = bind_date},
    {"year", "t", "Of a date or a timestamp, as are the next five", 1, 1, bind_date_part,
     .op = OP_YEAR, .takes_int64 = true, .least = -MOST_DAYS / 365, .greatest = MOST_DAYS / 365,
     .bounds = year_bounds, .threshold = first_day_of_year},
    {"quarter", "t", "1 to 4", 1, 1, .bind = bind_quarter},
    {"month", "t", "1 to 12", 1, 1, bind_date_part, .op = OP_MONTH, .takes_int64 = true, .least = 1,
     .greatest = 12},
    {"week", "t", "The ISO week, 1 to 53, which starts on a Monday", 1, 1, .bind = bind_week},
    {"day", "t", "1 to 31", 1, 1, bind_date_part, .op = OP_DAY, .takes_int64 = true, .least = 1,
     .greatest = 31},
    {"dayofweek", "t", "0 for Sunday to 6 for Saturday", 1, 1, .bind = bind_dayofweek},
    {"hour", "t", "0 to 23, of a timestamp or a time; 0 for a date", 1, 1, .bind = bind_hour},
    {"minute", "t", "0 to 59", 1, 1, .bind = bind_minute},
    {"second", "t", "0 to 59, without the fraction", 1, 1, .bind = bind_second},
    {"date_trunc", "unit, t", "The timestamp at which its year, week, hour or the like starts", 2,
     2, .bind = bind_date_trunc},
    {"epoch", "t", "The seconds since 1970, or of a time or a duration, as a float64", 1, 1,
     .bind = bind_epoch},
    {"to_timestamp", "seconds", "The instant that long after 1970, in microseconds", 1, 1,
     .bind = bind_to_timestamp},
    {"strftime", "t, format", "A date or a timestamp as a string", 2, 2, bind_strftime,
     .on_host = map_to_text, .write_text = write_formatted_time},
    {"now", "", "The instant at which the job started, in microseconds", 0, 0, .bind = bind_now},
    {0},
};
