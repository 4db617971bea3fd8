// The types of operands, and the conversions between them.
#include "host/expr/binder.h"

#include <stdio.h>

#include "host/expr/excerpt.h"
#include "host/expr/specialise.h"
#include "host/expr/time_literal.h"
#include "host/expr/walk.h"
#include "host/table/calendar.h"

Family type_family(Type type) {
    switch (type.kind) {
    case TYPE_NULL: return FAMILY_NULL;
    case TYPE_BOOL: return FAMILY_TRUTH;
    case TYPE_DATE:
    case TYPE_TIMESTAMP: return FAMILY_INSTANT;
    case TYPE_TIME: return FAMILY_CLOCK;
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_OPAQUE: return FAMILY_TEXT;
    case TYPE_INT8 ... TYPE_UINT64:
    case TYPE_IPV4:
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
    case TYPE_DECIMAL: return FAMILY_NUMBER;
    }
    UNREACHABLE();
}

Family term_family(const BoundTerm *operand) {
    return operand->expr ? type_family(operand->expr->type) : FAMILY_NUMBER;
}

bool term_is(const BoundTerm *operand, TypeKind kind) {
    return operand->expr && operand->expr->type.kind == kind;
}

bool term_is_real(const BoundTerm *operand) {
    return operand->expr && type_domain(operand->expr->type) == DOMAIN_REAL;
}

bool term_is_constant(const BoundTerm *operand) {
    return !operand->expr || operand->expr->kind == EXPR_CONSTANT;
}

bool term_is_constant_string(const BoundTerm *operand) {
    return term_is(operand, TYPE_STRING) && term_is_constant(operand);
}

Int128 nanoseconds_per_unit(Type type) {
    return power_of_ten(NANOSECOND_SCALE - type.scale) *
           (type.kind == TYPE_DATE ? SECONDS_PER_DAY : 1);
}

// ---- Faults

bool blame(Binder *binder, const BoundTerm *operand) {
    if (operand->syntax)
        binder->fault = operand->syntax->text.data;
    return false;
}

static WalkStep stop_at_provisional(const Expr *node, void *fields) {
    bool stops = node->kind == EXPR_COLUMN && ((const Field *)fields)[node->column].provisional;
    return stops ? WALK_STOP : WALK_ENTER;
}

static WalkStep stop_at_empty_provisional(const Expr *node, void *fields) {
    return node->type.kind == TYPE_NULL ? stop_at_provisional(node, fields) : WALK_ENTER;
}

// Whether it reads a column whose type was inferred from the first rows of text. With `empty`, only
// a column that has held no value counts.
static bool reads_provisional(const Binder *binder, const Expr *expr, bool empty) {
    return expr && expr_walk(expr, empty ? stop_at_empty_provisional : stop_at_provisional,
                             binder->scope->schema->fields);
}

bool fail_unless_widened(Binder *binder, const BoundTerm *operand) {
    if (reads_provisional(binder, operand->expr, false))
        binder->error->kind = ERROR_TYPE_MISMATCH;
    return false;
}

// A column of text that has been empty so far can still get any type, as can a `coalesce` of it.
static bool may_become_anything(const Binder *binder, const BoundTerm *operand) {
    return reads_provisional(binder, operand->expr, true);
}

static bool may_be_text(const Binder *binder, const BoundTerm *operand) {
    return term_family(operand) == FAMILY_TEXT || reads_provisional(binder, operand->expr, false);
}

typedef struct TermText {
    char text[480];
} TermText;

// "`x` is a string, as line 7 holds 'n/a'"
static TermText describe(const Binder *binder, const BoundTerm *operand) {
    const Expr *expr = operand->expr;
    const char *hint = NULL;
    if (expr && expr->kind == EXPR_COLUMN) {
        const Field *field = &binder->scope->schema->fields[expr->column];
        hint = field->provisional ? "by its first rows; --type sets another" : field->hint;
    }
    TypeName type = expr ? field_type_name(&(Field){.type = expr->type, .duration = expr->duration})
                         : (TypeName){"a number"};
    TermText description;
    (void)snprintf(description.text, sizeof description.text, "%s is %s%s%.200s%s",
                   excerpt_of(operand->syntax->text).text, type.text, hint ? " (" : "",
                   hint ? hint : "", hint ? ")" : "");
    return description;
}

bool wrong_type(Binder *binder, const BoundTerm *operand, const char *requirement) {
    error_set(binder->error, "%s, but %s", requirement, describe(binder, operand).text);
    if (may_become_anything(binder, operand))
        binder->error->kind = ERROR_TYPE_MISMATCH;
    return blame(binder, operand);
}

static bool spells_date(const BoundTerm *literal) {
    Text quoted = literal->syntax->text;
    Moment moment;
    return quoted.size > 2 && memchr(quoted.data, '-', quoted.size) &&
           parse_time_literal((Text){quoted.data + 1, quoted.size - 2}, &moment);
}

// Advice for a type mismatch, if `odd` is the operand that was likely written wrong. Else NULL.
static const char *mismatch_fix(const BoundTerm *odd, const BoundTerm *other) {
    Family family = term_family(odd), wanted = term_family(other);
    if (!term_is_constant(odd))
        return family == FAMILY_TEXT && !term_is_constant(other)
                   ? "; --type sets the type of a column of delimited text"
                   : NULL;
    switch (wanted) {
    case FAMILY_TRUTH: return "; write TRUE or FALSE";
    case FAMILY_NUMBER:
        if (family == FAMILY_INSTANT || (family == FAMILY_TEXT && spells_date(odd)))
            return term_is_constant(other) ? NULL
                                           : "; if a spreadsheet saved its dates as day numbers, "
                                             "DATE '1899-12-30' + COL is the date";
        return family == FAMILY_TEXT ? "; write a number without quotes" : NULL;
    case FAMILY_INSTANT: return "; write a date in single quotes, as '2024-01-31'";
    case FAMILY_CLOCK: return "; write a time of day in single quotes, as '12:30'";
    case FAMILY_NULL:
    case FAMILY_TEXT:
        return term_is_constant(other)
                   ? NULL
                   : "; write text in single quotes, or for delimited text see --null and --type";
    }
    UNREACHABLE();
}

// ---- Conversions

bool term_set(Binder *binder, BoundTerm *operand, const Expr *expr) {
    TRY(operand->expr = expr);
    if (expr->kind != EXPR_CONSTANT || term_family(operand) != FAMILY_NUMBER ||
        term_is_real(operand) || term_is(operand, TYPE_IPV4) || expr->duration)
        return true;
    operand->expr = NULL;
    return number_of_integer(expr->low.integer, expr->type.scale, binder->scratch, &operand->number,
                             binder->error);
}

const Expr *folded(Binder *binder, const Expr *expr) {
    if (!expr || !expr->operand_count || expr_reads_columns(expr))
        return expr;
    Builder *nodes = &binder->nodes;
    const Expr *checked = node_within_type(nodes, expr);
    Vector row;
    bool overflowed = false;
    TRY(checked && evaluate_constant(checked, binder->scratch, &row, &overflowed, binder->error));
    if (overflowed)
        return expr;
    Scalar value = vector_is_valid(&row, 0) ? vector_get(&row, 0) : (Scalar){0};
    if (vector_is_valid(&row, 0) && type_domain(expr->type) == DOMAIN_TEXT)
        TRY(value.text.data = arena_copy(nodes->arena, value.text, binder->error));
    Expr *node = vector_is_valid(&row, 0) ? node_constant(nodes, expr->type, value)
                                          : node_null(nodes, expr->type, NULL);
    TRY(node);
    node->duration = expr->duration;
    return node;
}

bool need_constant_integer(Binder *binder, const BoundTerm *operand, const char *what,
                           int64_t least, int64_t greatest, int64_t *value) {
    Int128 integer = 0;
    if (!operand->expr && number_to_integer(&operand->number, 0, &integer) && integer >= least &&
        integer <= greatest) {
        *value = (int64_t)integer;
        return true;
    }
    error_set(binder->error, "%s must be a whole number from %lld to %lld, the same in every row",
              what, (long long)least, (long long)greatest);
    return blame(binder, operand);
}

Expr *with_bounds(Expr *node, Int128 least, Int128 greatest, unsigned scale) {
    TRY(node);
    node->least = least;
    node->greatest = greatest;
    node->type = type_of(TYPE_INT64);
    if (scale == 0 && least >= INT64_MIN && greatest <= INT64_MAX)
        return node;
    unsigned digits = MAX(scale, 1);
    while (digits < DECIMAL_MAX_DIGITS &&
           (greatest >= power_of_ten(digits) || least <= -power_of_ten(digits)))
        digits++;
    node->type = (Type){TYPE_DECIMAL, (uint8_t)digits, (uint8_t)scale, NULL};
    return node;
}

// As in DuckDB, a uint64 makes the result a uint64. Beside a signed operand, where DuckDB has 128
// bits, the decimal stays.
static Type exact_result_type(const Expr *node) {
    bool has_uint64 = false, has_sign = node->kind == EXPR_NEGATE;
    for (size_t i = 0; i < node->operand_count; i++) {
        const Expr *operand = node->operands[i];
        if (operand->type.kind == TYPE_DECIMAL)
            return node->type;
        has_uint64 |= operand->type.kind == TYPE_UINT64;
        has_sign |= operand->type.kind != TYPE_UINT64 && operand->least < 0;
    }
    if (node->type.kind == TYPE_INT64 || !has_uint64)
        return type_of(TYPE_INT64);
    return has_sign && node->least < 0 ? node->type : type_of(TYPE_UINT64);
}

Expr *with_exact_type(Expr *node) {
    TRY(node);
    node->type = exact_result_type(node);
    return node;
}

const Expr *expr_widened(const Expr *expr, Arena *arena, Error *error) {
    Type type = expr->type;
    if ((type.kind != TYPE_INT64 && type.kind != TYPE_UINT64) ||
        (expr->least >= type_least(type) && expr->greatest <= type_greatest(type)))
        return expr;
    Expr *copy = ARENA_ARRAY(arena, Expr, 1, error);
    TRY(copy);
    *copy = *expr;
    copy->duration = NO_DURATION;
    return with_bounds(copy, expr->least, expr->greatest, 0);
}

static const Expr *integer_constant(Binder *binder, Int128 value, unsigned scale) {
    Expr *node = node_constant(&binder->nodes, type_of(TYPE_UINT64), (Scalar){.integer = value});
    bool needs_uint64 = scale == 0 && value > INT64_MAX && value <= UINT64_MAX;
    return needs_uint64 ? node : with_bounds(node, value, value, scale);
}

const Expr *term_expr(Binder *binder, const BoundTerm *operand) {
    if (operand->expr || operand->typed)
        return operand->expr ? operand->expr : operand->typed;
    // Zeros at the end of the fraction are kept where they fit.
    const int64_t scales[] = {operand->number.scale, MAX(-operand->number.exponent, 0)};
    Int128 value = 0;
    for (size_t i = 0; i < COUNT_OF(scales); i++)
        if (scales[i] <= DECIMAL_MAX_DIGITS &&
            number_to_integer(&operand->number, scales[i], &value))
            return integer_constant(binder, value, (unsigned)scales[i]);
    error_set(binder->error,
              "%s does not fit the 128 bits and %d decimal places of exact arithmetic; "
              "divide it by 1 to compute in float64",
              excerpt_of(operand->syntax->text).text, DECIMAL_MAX_DIGITS);
    blame(binder, operand);
    return NULL;
}

const Expr *term_real(Binder *binder, const BoundTerm *operand) {
    if (term_is_real(operand))
        return operand->expr;
    if (!operand->expr) {
        Scalar value;
        TRY(number_to_real(&operand->number, TYPE_FLOAT64, binder->scratch, &value.real,
                           binder->error));
        return node_constant(&binder->nodes, type_of(TYPE_FLOAT64), value);
    }
    Expr *node = node_unary(&binder->nodes, EXPR_TO_REAL, type_of(TYPE_FLOAT64), operand->expr);
    TRY(node);
    node->low.real = (double)power_of_ten(operand->expr->type.scale);
    return node;
}

const Expr *term_truth(Binder *binder, const BoundTerm *operand) {
    if (term_is(operand, TYPE_NULL))
        return node_null(&binder->nodes, type_of(TYPE_BOOL), operand->expr);
    TRY(term_is(operand, TYPE_BOOL) ||
        wrong_type(binder, operand, "a condition is needed here, such as x > 5"));
    return operand->expr;
}

static bool read_moment(Text text, TypeKind kind, const char *chosen_zone, Type *type,
                        Scalar *value) {
    Moment moment;
    TRY(parse_time_literal(text, &moment) && moment.has_date == (kind != TYPE_TIME));
    *type = type_of(!moment.has_date ? TYPE_TIME : moment.has_time ? TYPE_TIMESTAMP : TYPE_DATE);
    while (moment.nanoseconds % nanoseconds_per_unit(*type) != 0)
        type->scale += 3;
    if (moment.has_date && moment.has_offset)
        type->label = chosen_zone ? chosen_zone : "UTC";
    value->integer = moment.nanoseconds / nanoseconds_per_unit(*type);
    return true;
}

bool term_read_as(Binder *binder, BoundTerm *operand, TypeKind kind) {
    assert(term_is_constant_string(operand));
    Text text = operand->expr->low.text;
    Type type = type_of(kind);
    Scalar value;
    if (kind == TYPE_IPV4 ? parse_value(type, text, &value)
                          : read_moment(text, kind, binder->zones->options.chosen, &type, &value))
        return (operand->expr = node_constant(&binder->nodes, type, value));
    error_set(binder->error, "'%s' is not %s", excerpt_of(text).text,
              kind == TYPE_IPV4 ? "an IPv4 address, such as '192.0.2.1'"
              : kind == TYPE_TIME
                  ? "a time of day, such as '12:30' or '12:30:59.5'"
                  : "an ISO 8601 calendar date, such as '2024-01-31' or '2024-01-31 12:30:59.5'");
    return blame(binder, operand);
}

static bool is_readable_as(const BoundTerm *text, const BoundTerm *other) {
    return term_is_constant_string(text) && other->expr &&
           (type_is_temporal(other->expr->type) || term_is(other, TYPE_IPV4));
}

bool term_adapt(Binder *binder, BoundTerm *operand, const BoundTerm *other, const char *verb) {
    if (is_readable_as(operand, other))
        return term_read_as(binder, operand, other->expr->type.kind) ||
               fail_unless_widened(binder, other);
    if (term_family(operand) == term_family(other))
        return true;
    const char *fix = mismatch_fix(operand, other);
    fix = fix ? fix : mismatch_fix(other, operand);
    error_set(binder->error, "cannot %s these: %s, and %s%s", verb, describe(binder, other).text,
              describe(binder, operand).text, fix ? fix : "");
    if (may_become_anything(binder, operand) || may_become_anything(binder, other) ||
        (may_be_text(binder, operand) && may_be_text(binder, other)))
        binder->error->kind = ERROR_TYPE_MISMATCH;
    return blame(binder, operand);
}

const Expr *in_finer_units(Binder *binder, ExprKind kind, const Expr *expr, Type other) {
    TRY(expr);
    assert(kind == EXPR_MULTIPLY || kind == EXPR_SCALE_SATURATE);
    Type own = expr->type;
    Int128 factor = 1;
    if (type_is_temporal(own))
        factor = nanoseconds_per_unit(own) / nanoseconds_per_unit(other);
    else if (other.scale > own.scale)
        factor = power_of_ten(other.scale - own.scale);
    if (factor <= 1)
        return expr;
    Int128 least = saturating_multiply(expr->least, factor);
    Int128 greatest = saturating_multiply(expr->greatest, factor);
    if (expr->kind == EXPR_CONSTANT && least > INT128_LEAST && greatest < INT128_GREATEST)
        return integer_constant(binder, least, other.scale);
    Expr *node = kind == EXPR_MULTIPLY
                     ? node_binary(&binder->nodes, kind, own, expr,
                                   integer_constant(binder, factor, other.scale - own.scale))
                     : node_unary(&binder->nodes, kind, own, expr);
    TRY(node);
    node->low.integer = factor;
    return with_bounds(node, least, greatest, other.scale);
}
