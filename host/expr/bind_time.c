// Conversions between instants and wall time, and the divisions that take times apart.
#include "host/expr/binder.h"
#include "host/expr/function_ops.h"
#include "host/expr/functions/function.h"
#include "host/expr/walk.h"

static const Type INT64 = {.kind = TYPE_INT64}, SECONDS = {.kind = TYPE_TIMESTAMP};

// A date moved by many days, or a timestamp made finer, can pass what the calendar takes.
static const Expr *within_calendar(Binder *binder, const Expr *time) {
    Int128 most = time->type.kind == TYPE_DATE ? MOST_DAYS : INT64_MAX;
    return node_within(&binder->nodes, time, -most - 1, most);
}

static Int128 rounded_down(Int128 value, Int128 divisor) {
    return value / divisor - (value % divisor < 0);
}

const Expr *floor_divided(Binder *binder, const Expr *operand, Int128 divisor, TypeKind kind) {
    TRY(operand);
    assert(divisor > 0);
    if (divisor == 1)
        return node_retype(&binder->nodes, operand, type_of(kind));
    Int128 least = rounded_down(operand->least, divisor);
    Expr *node = operand->kind == EXPR_CONSTANT
                     ? node_constant(&binder->nodes, INT64, (Scalar){.integer = least})
                     : node_unary(&binder->nodes, EXPR_FLOOR_DIVIDE, INT64, operand);
    TRY(with_bounds(node, least, rounded_down(operand->greatest, divisor), 0));
    node->type = type_of(kind);
    if (node->kind == EXPR_FLOOR_DIVIDE)
        node->low.integer = divisor;
    return node;
}

const Expr *floor_modulo(Binder *binder, const Expr *operand, Int128 divisor) {
    assert(divisor > 0);
    Expr *node = node_unary(&binder->nodes, EXPR_FLOOR_MODULO, INT64, operand);
    TRY(with_bounds(node, 0, divisor - 1, 0));
    node->low.integer = divisor;
    return node;
}

// ---- Zones

// A date or timestamp as a timestamp of whole seconds, shifted.
static Expr *shifted_seconds(Binder *binder, const Expr *time, const Shifts *shifts) {
    Int128 second = power_of_ten(time->type.scale);
    time = node_within(&binder->nodes, in_finer_units(binder, EXPR_MULTIPLY, time, SECONDS),
                       INT64_MIN, INT64_MAX);
    if (second > 1)
        time = floor_divided(binder, time, second, TYPE_TIMESTAMP);
    Expr *node = node_unary(&binder->nodes, EXPR_ZONE_SHIFT, SECONDS, time);
    TRY(node);
    node->shifts = shifts;
    node->least = MAX(time->least - SHIFT_LIMIT, INT64_MIN);
    node->greatest = MIN(time->greatest + SHIFT_LIMIT, INT64_MAX);
    return node;
}

// The result is a timestamp in the zone `label`, or wall time if that is NULL.
static const Expr *shifted(Binder *binder, const Expr *time, const Shifts *shifts,
                           const char *label) {
    Type type = {TYPE_TIMESTAMP, 0, time->type.scale, label};
    if (time->kind == EXPR_CONSTANT) {
        Int128 units = time->low.integer * (time->type.kind == TYPE_DATE ? SECONDS_PER_DAY : 1);
        Scalar value = {.integer = shifts_apply(shifts, units, type.scale)};
        return node_constant(&binder->nodes, type, value);
    }
    Expr *node = shifted_seconds(binder, time, shifts);
    TRY(node);
    if (type.scale) {
        Int128 second = power_of_ten(type.scale);
        const Expr *whole = in_finer_units(binder, EXPR_MULTIPLY, node, type);
        node =
            node_binary(&binder->nodes, EXPR_ADD, type, whole, floor_modulo(binder, time, second));
        TRY(node && with_bounds(node, whole->least, whole->greatest + second - 1, 0));
    }
    node->type = type;
    return node;
}

// Of several, as in `coalesce`, the first gives the zone.
static WalkStep stop_at_zoned_leaf(const Expr *node, void *context) {
    (void)context;
    bool is_leaf = node->kind == EXPR_COLUMN || node->kind == EXPR_CONSTANT;
    return is_leaf && node->type.label ? WALK_STOP : WALK_ENTER;
}

const char *expr_zone_conflict(const Expr *expr, const Schema *schema) {
    const Expr *leaf = expr->type.label ? expr_walk(expr, stop_at_zoned_leaf, NULL) : NULL;
    return leaf && leaf->kind == EXPR_COLUMN ? schema->fields[leaf->column].zone_conflict : NULL;
}

static bool check_has_one_zone(Binder *binder, const Expr *time) {
    const char *conflict = expr_zone_conflict(time, binder->scope->schema);
    return !conflict || FAIL(binder->error, "%s", conflict);
}

bool check_zone_between(Binder *binder, const Expr *a, const Expr *b) {
    const Expr *zoned = a->type.label ? a : b, *other = a->type.label ? b : a;
    return type_family(other->type) != FAMILY_INSTANT || other->type.label ||
           check_has_one_zone(binder, zoned);
}

const Expr *time_like(Binder *binder, const Expr *time, Type other) {
    TRY(time);
    const char *own = time->type.label;
    if (type_family(time->type) != FAMILY_INSTANT || !own == !other.label)
        return time;
    const Zone *zone = zones_find(binder->zones, own ? own : other.label, binder->error);
    TRY(zone);
    const Shifts *shifts = own ? &zone->to_wall : &zone->to_instant;
    return shifts_are_none(shifts) ? time : shifted(binder, time, shifts, other.label);
}

const Expr *wall_time(Binder *binder, const Expr *time) {
    if (!time->type.label)
        return within_calendar(binder, time);
    TRY(check_has_one_zone(binder, time));
    const Zone *zone = zones_find(binder->zones, time->type.label, binder->error);
    TRY(zone);
    return shifts_are_none(&zone->to_wall) ? within_calendar(binder, time)
                                           : shifted_seconds(binder, time, &zone->to_wall);
}

const Expr *exact_wall_time(Binder *binder, const Expr *time) {
    TRY(time && check_has_one_zone(binder, time));
    return time_like(binder, time, SECONDS);
}

bool find_wall_shifts(Binder *binder, const Expr *time, const Shifts **shifts) {
    *shifts = NULL;
    if (time->type.kind != TYPE_TIMESTAMP || !time->type.label)
        return true;
    TRY(check_has_one_zone(binder, time));
    const Zone *zone = zones_find(binder->zones, time->type.label, binder->error);
    return zone && (*shifts = &zone->to_wall);
}

const char *default_zone(const Binder *binder) {
    return binder->zones->options.chosen ? binder->zones->options.chosen : "UTC";
}

// ---- The calendar

static Int128 units_per_day(Type type) {
    return nanoseconds_per_unit(type_of(TYPE_DATE)) / nanoseconds_per_unit(type);
}

const Expr *day_of(Binder *binder, const Expr *wall) {
    TRY(wall && (wall = within_calendar(binder, wall)));
    if (wall->type.kind == TYPE_DATE)
        return wall;
    return floor_divided(binder, wall, units_per_day(wall->type), TYPE_DATE);
}

const Expr *seconds_in_day(Binder *binder, const Expr *wall) {
    TRY(wall);
    Int128 day = units_per_day(wall->type);
    const Expr *units = floor_modulo(binder, within_calendar(binder, wall), day);
    return with_bounds(node_retype(&binder->nodes, units, INT64), 0, day - 1, wall->type.scale);
}

static Int128 first_day_with_month(Int128 month) {
    if (month < -2 * MOST_MONTHS || month > 2 * MOST_MONTHS)
        return month < 0 ? INT128_LEAST + 1 : INT128_GREATEST;
    return first_day_of_month((int64_t)month);
}

static Int128 first_month_from_day(Int128 day) {
    if (day < -8 * MOST_DAYS || day > 8 * MOST_DAYS)
        return day < 0 ? INT128_LEAST + 1 : INT128_GREATEST;
    return month_of_day((int64_t)day - 1) + 1;
}

const Expr *month_number(Binder *binder, const Expr *day) {
    static const Function months = {"months", .op = OP_MONTHS, .takes_int64 = true, .ascends = true,
                                    .threshold = first_day_with_month};
    return ascending_call(binder, &months, day, (Scalar){0});
}

const Expr *month_start(Binder *binder, const Expr *month) {
    static const Function start = {"month-start", .op = OP_MONTH_START, .takes_int64 = true,
                                   .ascends = true, .threshold = first_month_from_day};
    return ascending_call(binder, &start, month, (Scalar){0});
}
