// CAST and TRY_CAST. A value that cannot be converted is an overflow, which TRY_CAST makes NULL.
// Numbers and times convert in the kernels, and text on the host.
#include <strings.h>

#include "host/expr/binder.h"
#include "host/expr/functions/conversions.h"
#include "host/expr/functions/function.h"

typedef struct Target {
    Type type;
    Duration duration;
    bool keeps_zone; // TIMESTAMPTZ leaves an instant in its own zone
} Target;

// ---- The names of types

// In lower case, without spaces.
static const struct {
    const char *sql;
    const char *ours;
} SQL_NAMES[] = {
    {"boolean", "bool"},
    {"tinyint", "int8"},
    {"smallint", "int16"},
    {"int", "int32"},
    {"integer", "int32"},
    {"bigint", "int64"},
    {"hugeint", "decimal(38,0)"},
    {"utinyint", "uint8"},
    {"usmallint", "uint16"},
    {"uinteger", "uint32"},
    {"ubigint", "uint64"},
    {"real", "float32"},
    {"float", "float32"},
    {"double", "float64"},
    {"doubleprecision", "float64"},
    {"decimal", "decimal(18,3)"},
    {"numeric", "decimal(18,3)"},
    {"varchar", "string"},
    {"char", "string"},
    {"text", "string"},
    {"blob", "binary"},
    {"bytea", "binary"},
    {"varbinary", "binary"},
    {"datetime", "timestamp"},
    {"timestampwithouttimezone", "timestamp"},
    {"timestamp_s", "timestamp(s)"},
    {"timestamp_ms", "timestamp(ms)"},
    {"timestamp_ns", "timestamp(ns)"},
    {"timestampwithtimezone", "timestamptz"},
    {"interval", "duration(us)"},
    {"duration", "duration(us)"},
};

static const char *our_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(SQL_NAMES); i++)
        if (strcasecmp(name, SQL_NAMES[i].sql) == 0)
            return SQL_NAMES[i].ours;
    return name;
}

// What follows `start` in `name`, or NULL.
static char *after_start(char *name, const char *start) {
    return strncasecmp(name, start, strlen(start)) == 0 ? name + strlen(start) : NULL;
}

// Takes the zone out of `timestamp(us,ZONE)`.
static bool take_zone(Binder *binder, char *name, const char **label) {
    char *comma = after_start(name, "timestamp(") ? strchr(name, ',') : NULL;
    char *end = name + strlen(name) - 1;
    if (!comma || *end != ')')
        return true;
    *end = '\0';
    const char *copy = arena_copy(binder->nodes.arena, text_of(comma + 1), binder->error);
    const Zone *zone = copy ? zones_find(binder->zones, copy, binder->error) : NULL;
    TRY(zone);
    *label = binder->zones->options.chosen ? binder->zones->options.chosen : zone->name;
    memcpy(comma, ")", sizeof ")");
    return true;
}

static bool read_target(Binder *binder, const char *written, Target *target) {
    char *bare = arena_copy(binder->scratch, text_of(written), binder->error), *end = bare;
    TRY(bare);
    for (const char *at = written; *at; at++)
        if (!strchr(" \t\r\n", *at))
            *end++ = *at;
    *end = '\0';
    const char *label = NULL;
    TRY(take_zone(binder, bare, &label));
    const char *name = after_start(bare, "varchar(") ? "string" : our_name(bare);
    const char *digits = after_start(bare, "decimal(");
    if (digits || (digits = after_start(bare, "numeric(")))
        TRY(name =
                arena_format(binder->scratch, binder->error, "decimal(%.*s%s",
                             (int)strcspn(digits, ")"), digits, strchr(digits, ',') ? ")" : ",0)"));
    *target = (Target){.type = type_of(TYPE_INT64), .keeps_zone = !strcasecmp(name, "timestamptz")};
    for (target->duration = DURATION_NS; target->duration; target->duration--)
        if (!strcasecmp(name, field_type_name(&(Field){.duration = target->duration}).text))
            return true;
    TRY(type_parse(target->keeps_zone ? "timestamp" : name, &target->type, binder->error));
    target->type.label = target->keeps_zone ? default_zone(binder) : label;
    return true;
}

// ---- Conversions

const Expr *rescaled(Binder *binder, const Expr *exact, unsigned scale) {
    TRY(exact);
    unsigned own = exact->type.scale;
    if (own > scale)
        return quotient(binder, ROUND_NEAREST, exact, power_of_ten(own - scale));
    return times_constant(binder, exact, power_of_ten(scale - own));
}

const Expr *real_to_exact(Binder *binder, const Expr *real, double power) {
    static const Function to_integer = {"integer", .op = OP_TO_INTEGER, .ascends = true,
                                        .may_fail = true};
    return ascending_call(binder, &to_integer, real, (Scalar){.real = power});
}

// Gives a count of the target's units its type.
static Expr *checked_as(Binder *binder, const Expr *count, Type type) {
    TRY(count);
    if (count->least >= type_least(type) && count->greatest <= type_greatest(type))
        return node_retype(&binder->nodes, count, type);
    Expr *node = node_unary(&binder->nodes, EXPR_WITHIN, type, count);
    TRY(node);
    node->low.integer = node->least;
    node->high.integer = node->greatest;
    node->is_cast = true;
    return node;
}

static const Expr *to_real(Binder *binder, const BoundTerm *value, Type type) {
    static const Function to_float32 = {"float32", .op = OP_TO_FLOAT32, .ascends = true,
                                        .may_fail = true};
    const Expr *real = term_real(binder, value);
    if (type.kind == TYPE_FLOAT64)
        return node_retype(&binder->nodes, real, type);
    Expr *node = node_call(&binder->nodes, &to_float32, type, real);
    TRY(node);
    node->is_cast = true;
    return node;
}

// As in DuckDB, a float's ties go to the even integer, and all others away from zero.
static const Expr *to_number(Binder *binder, const BoundTerm *value, Type type) {
    if (type_domain(type) == DOMAIN_REAL)
        return to_real(binder, value, type);
    if (type.kind == TYPE_BOOL) {
        const Expr *number = term_expr(binder, value);
        return node_not(&binder->nodes,
                        node_range(&binder->nodes, number, (Scalar){0}, (Scalar){0}));
    }
    double power = type.kind == TYPE_DECIMAL ? (double)power_of_ten(type.scale) : 0;
    return checked_as(binder,
                      term_is_real(value) ? real_to_exact(binder, value->expr, power)
                                          : rescaled(binder, term_expr(binder, value), type.scale),
                      type);
}

static const Expr *to_time(Binder *binder, const Expr *time, Target target) {
    Type type = target.type;
    if (type.kind == TYPE_DATE)
        return checked_as(binder, day_of(binder, wall_time(binder, time)), type);
    if (target.keeps_zone && time->type.label)
        type.label = time->type.label;
    time = type.label ? time_like(binder, time, type) : exact_wall_time(binder, time);
    if (type.kind == TYPE_TIMESTAMP)
        return checked_as(binder, rescaled(binder, in_seconds(binder, time), type.scale), type);
    // It is not rounded up, which could reach the next day.
    const Expr *seconds = seconds_in_day(binder, time);
    TRY(seconds);
    unsigned own = seconds->type.scale;
    return checked_as(binder,
                      own > type.scale
                          ? quotient(binder, ROUND_DOWN, seconds, power_of_ten(own - type.scale))
                          : rescaled(binder, seconds, type.scale),
                      type);
}

static const Expr *to_duration(Binder *binder, const BoundTerm *value, Duration unit) {
    const Expr *count = term_is_duration(value) ? rescaled(binder, in_seconds(binder, value->expr),
                                                           duration_scale(unit))
                                                : to_number(binder, value, type_of(TYPE_INT64));
    Expr *node = checked_as(binder, count, type_of(TYPE_INT64));
    TRY(node);
    node->duration = unit;
    return node;
}

const Expr *as_string(Binder *binder, const BoundTerm *value) {
    static const Function to_text = {"the conversion to text", .on_host = map_to_text,
                                     .write_text = write_value};
    const Expr *expr = term_expr(binder, value);
    if (!expr || expr->type.kind == TYPE_STRING)
        return expr;
    if (expr->type.kind == TYPE_NULL)
        return node_null(&binder->nodes, type_of(TYPE_STRING), expr);
    TRY(expr->duration || (expr = expr_widened(expr, binder->nodes.arena, binder->error)));
    Expr *node = node_host_call(&binder->nodes, &to_text, type_of(TYPE_STRING), &expr, 1);
    TRY(node && find_wall_shifts(binder, expr, &node->shifts));
    return node;
}

static const Expr *from_string(Binder *binder, const Expr *text, Target target) {
    static const Function to_value = {"the conversion from text", .on_host = parse_values,
                                      .may_fail = true};
    static const Function to_binary = {"the conversion from text", .on_host = map_to_text,
                                       .write_text = write_unescaped, .may_fail = true};
    Type type = target.type;
    Expr *node = node_host_call(&binder->nodes, type.kind == TYPE_BINARY ? &to_binary : &to_value,
                                type, &text, 1);
    TRY(node);
    node->duration = target.duration;
    node->is_cast = true;
    if (!type_is_temporal(type))
        return node;
    const Zone *zone =
        zones_find(binder->zones, type.label ? type.label : default_zone(binder), binder->error);
    TRY(zone);
    node->shifts = type.label ? &zone->to_instant : &zone->to_wall;
    return node;
}

static const Expr *converted(Binder *binder, const BoundTerm *value, Target target) {
    Family from = term_family(value), to = type_family(target.type);
    const Expr *expr = value->expr;
    if (expr && type_equal(expr->type, target.type) && expr->duration == target.duration)
        return node_within_type(&binder->nodes, expr);
    if (from == FAMILY_NULL) {
        Expr *null = node_null(&binder->nodes, target.type, expr);
        TRY(null);
        null->duration = target.duration;
        return null;
    }
    if (target.type.kind == TYPE_STRING)
        return as_string(binder, value);
    if (term_is(value, TYPE_STRING))
        return from_string(binder, expr, target);
    if ((from == FAMILY_NUMBER || from == FAMILY_TRUTH) &&
        (to == FAMILY_NUMBER || to == FAMILY_TRUTH))
        return target.duration ? to_duration(binder, value, target.duration)
                               : to_number(binder, value, target.type);
    if (type_is_temporal(target.type) && (from == to || term_is(value, TYPE_TIMESTAMP)))
        return to_time(binder, expr, target);
    const char *fix =
        from == FAMILY_NUMBER && to == FAMILY_INSTANT ? " (to_timestamp() takes seconds since 1970)"
        : to == FAMILY_NUMBER && from != FAMILY_TEXT  ? " (epoch() gives a time's seconds)"
                                                      : "";
    const char *requirement = arena_format(binder->scratch, binder->error,
                                           "a cast to %s takes text or a value of its own kind%s",
                                           type_name(target.type).text, fix);
    if (requirement && !wrong_type(binder, value, requirement))
        fail_unless_widened(binder, value);
    return NULL;
}

bool bind_cast(Binder *binder, const BoundTerm *value, BoundTerm *result) {
    Builder *nodes = &binder->nodes;
    Target target;
    TRY(read_target(binder, result->syntax->value, &target));
    const Expr *cast = converted(binder, value, target);
    if (result->syntax->kind == SYNTAX_TRY_CAST) {
        cast = node_or_null(nodes, EXPR_TRY, cast, NULL);
        // The operand's own overflow stays one.
        if (!term_is_constant(value) && value->expr->kind != EXPR_COLUMN)
            cast = node_or_null(nodes, EXPR_UNLESS, cast,
                                node_unary(nodes, EXPR_IS_NULL, type_of(TYPE_BOOL), value->expr));
    }
    TRY(result->typed = folded(binder, cast));
    return term_set(binder, result, result->typed);
}
