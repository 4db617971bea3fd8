// Comparisons, IN lists and IN sets.
//
// A comparison with a constant becomes a closed range of the other operand's own values, so no row
// needs a cast. For an integer x, `x < 5.5` is the range up to 5, and `x = 5.5` the empty range.
#include "host/expr/binder.h"

#include <math.h>

static const Type BOOL = {.kind = TYPE_BOOL};

// The same comparison with its operands swapped.
static SyntaxKind mirrored(SyntaxKind kind) {
    static const SyntaxKind mirrors[] = {[SYNTAX_EQUAL] = SYNTAX_EQUAL,
                                         [SYNTAX_LESS] = SYNTAX_GREATER,
                                         [SYNTAX_LESS_EQUAL] = SYNTAX_GREATER_EQUAL,
                                         [SYNTAX_GREATER] = SYNTAX_LESS,
                                         [SYNTAX_GREATER_EQUAL] = SYNTAX_LESS_EQUAL};
    assert(kind >= SYNTAX_EQUAL && kind <= SYNTAX_GREATER_EQUAL);
    return mirrors[kind];
}

static bool holds_below(SyntaxKind kind) {
    return kind == SYNTAX_LESS || kind == SYNTAX_LESS_EQUAL;
}

static bool holds_above(SyntaxKind kind) {
    return kind == SYNTAX_GREATER || kind == SYNTAX_GREATER_EQUAL;
}

static bool holds_at(SyntaxKind kind) {
    return kind != SYNTAX_LESS && kind != SYNTAX_GREATER;
}

// ---- Against a constant

// Moves a number to the next value of its type in a direction, 1 or -1, if there is one.
static bool step(Type type, int direction, Scalar *value) {
    if (type_domain(type) == DOMAIN_INTEGER)
        return !__builtin_add_overflow(value->integer, direction, &value->integer);
    float end = (float)direction * INFINITY;
    TRY(value->real != end);
    value->real = type.kind == TYPE_FLOAT32 ? nextafterf((float)value->real, end)
                                            : nextafter(value->real, end);
    return true;
}

static const Expr *number_range(Binder *binder, SyntaxKind kind, const Expr *subject,
                                TypePosition position) {
    Scalar least = {.integer = INT128_LEAST}, greatest = {.integer = INT128_GREATEST};
    if (type_domain(subject->type) == DOMAIN_REAL) {
        least.real = -INFINITY;
        greatest.real = INFINITY;
    }
    Scalar bound = position.above_all ? greatest : position.ceiling;
    if (holds_below(kind)) {
        if (position.above_all || (position.exact && holds_at(kind)) ||
            step(subject->type, -1, &bound))
            return node_range(&binder->nodes, subject, least, bound);
    } else if (!position.above_all &&
               (!position.exact || holds_at(kind) || step(subject->type, 1, &bound))) {
        return node_range(&binder->nodes, subject, bound, greatest);
    }
    return node_never(&binder->nodes, subject);
}

static const Expr *text_range(Binder *binder, SyntaxKind kind, const Expr *subject, Text text) {
    // Ranges of text leave out their end. The successor of a text is the text with a NUL added, and
    // the copy already ends in one.
    Scalar bound = {.text = {arena_copy(binder->nodes.arena, text, binder->error), text.size}};
    TRY(bound.text.data);
    bound.text.size += kind == SYNTAX_LESS_EQUAL || kind == SYNTAX_GREATER;
    if (holds_below(kind))
        return node_range(&binder->nodes, subject, (Scalar){.text = text_of("")}, bound);
    return node_range(&binder->nodes, subject, bound, (Scalar){.text = {NULL, 0}});
}

static bool is_nan_constant(const BoundTerm *constant) {
    return term_is_real(constant) && isnan(constant->expr->low.real);
}

// Adds the value of the subject's type that equals the constant, if there is one.
static bool add_match(Binder *binder, const Expr *subject, const BoundTerm *constant,
                      Scalar *values, size_t *count) {
    if (is_nan_constant(constant))
        return true;
    TypePosition position;
    TRY(constant_position(binder, constant, subject->type, &position));
    if (position.exact)
        values[(*count)++] = position.ceiling;
    return true;
}

static const Expr *against_constant(Binder *binder, SyntaxKind kind, const Expr *subject,
                                    const BoundTerm *constant) {
    TRY(subject);
    if (kind == SYNTAX_EQUAL || is_nan_constant(constant)) {
        Scalar value;
        size_t count = 0;
        TRY(add_match(binder, subject, constant, &value, &count));
        return node_among(&binder->nodes, subject, &value, count);
    }
    TypePosition position;
    TRY(constant_position(binder, constant, subject->type, &position));
    if (type_domain(subject->type) == DOMAIN_TEXT)
        return text_range(binder, kind, subject, position.ceiling.text);
    return number_range(binder, kind, subject, position);
}

// ---- Between two values that vary

static const Expr *ordered(Binder *binder, SyntaxKind kind, const Expr *left, const Expr *right) {
    if (kind == SYNTAX_EQUAL)
        return node_binary(&binder->nodes, EXPR_EQUAL, BOOL, left, right);
    return node_binary(&binder->nodes, holds_at(kind) ? EXPR_LESS_EQUAL : EXPR_LESS, BOOL,
                       holds_below(kind) ? left : right, holds_below(kind) ? right : left);
}

// A decimal that has a fraction is converted to float64 to be compared with a float.
static bool meets_as_real(const BoundTerm *exact, const BoundTerm *other) {
    return term_is_real(other) && term_is(exact, TYPE_DECIMAL) && exact->expr->type.scale;
}

static const Expr *integer_against_real(Binder *binder, SyntaxKind kind, const BoundTerm *integer,
                                        const BoundTerm *real) {
    const Int128 exact_in_double = (Int128)1 << 53;
    if (meets_as_real(integer, real) ||
        (integer->expr->least >= -exact_in_double && integer->expr->greatest <= exact_in_double))
        return ordered(binder, kind, term_real(binder, integer), real->expr);
    const Expr *order = node_binary(&binder->nodes, EXPR_EXACT_ORDER, type_of(TYPE_FLOAT64),
                                    integer->expr, real->expr);
    Scalar low = {.real = holds_below(kind) ? -1 : !holds_at(kind)};
    Scalar high = {.real = holds_above(kind) ? 1 : -!holds_at(kind)};
    return node_range(&binder->nodes, order, low, high);
}

static const Expr *between_values(Binder *binder, SyntaxKind kind, const BoundTerm *left,
                                  const BoundTerm *right) {
    const Expr *a = left->expr, *b = right->expr;
    if (term_is_real(left) != term_is_real(right))
        return term_is_real(right) ? integer_against_real(binder, kind, left, right)
                                   : integer_against_real(binder, mirrored(kind), right, left);
    if (type_domain(a->type) != DOMAIN_INTEGER)
        return ordered(binder, kind, a, b);
    // Wall time beside an instant is read in the instant's zone.
    TRY(b->type.label ? (a = time_like(binder, a, b->type)) : (b = time_like(binder, b, a->type)));
    return ordered(binder, kind, in_finer_units(binder, EXPR_SCALE_SATURATE, a, b->type),
                   in_finer_units(binder, EXPR_SCALE_SATURATE, b, a->type));
}

// ---- Any operands

static bool refuse_null(Binder *binder, const BoundTerm *operand) {
    if (operand->syntax->kind != SYNTAX_NULL)
        return true;
    error_set(binder->error, "a comparison with NULL is never true; write IS NULL or IS NOT NULL");
    return blame(binder, operand);
}

bool adapt_compared(Binder *binder, BoundTerm *operand, const BoundTerm *subject) {
    Int128 value = 0;
    if (term_is(subject, TYPE_BOOL) && !operand->expr &&
        number_to_integer(&operand->number, 0, &value) && (value == 0 || value == 1))
        return (operand->expr = node_truth(&binder->nodes, value));
    TRY(term_adapt(binder, operand, subject, "compare"));
    if (!operand->expr || !subject->expr)
        return true;
    TRY(check_zone_between(binder, operand->expr, subject->expr));
    return !term_is_constant(operand) ||
           (operand->expr = time_like(binder, operand->expr, subject->expr->type));
}

// Of two operands, the one that ranks higher is the subject, and the other adapts to it.
static int subject_rank(const BoundTerm *operand) {
    if (!term_is_constant(operand))
        return 3;
    return term_is(operand, TYPE_STRING) ? 0 : operand->expr ? 2 : 1;
}

static bool compare_in_seconds(Binder *binder, BoundTerm *left, BoundTerm *right) {
    BoundTerm both[] = {*left, *right};
    TRY(durations_to_seconds(binder, both, COUNT_OF(both), &(bool){false}));
    *left = both[0];
    *right = both[1];
    return true;
}

const Expr *bind_comparison(Binder *binder, SyntaxKind kind, BoundTerm left, BoundTerm right) {
    TRY(refuse_null(binder, &left) && refuse_null(binder, &right));
    if (term_is(&left, TYPE_NULL) || term_is(&right, TYPE_NULL))
        return node_null(&binder->nodes, BOOL, (term_is(&left, TYPE_NULL) ? left : right).expr);
    TRY(compare_in_seconds(binder, &left, &right));
    if (subject_rank(&left) < subject_rank(&right))
        return bind_comparison(binder, mirrored(kind), right, left);
    TRY(adapt_compared(binder, &right, &left));
    if (!left.expr) {
        int order = number_compare(&left.number, &right.number);
        return node_truth(&binder->nodes, order < 0   ? holds_below(kind)
                                          : order > 0 ? holds_above(kind)
                                                      : holds_at(kind));
    }
    if (!term_is_constant(&right))
        return between_values(binder, kind, &left, &right);
    const Expr *subject = meets_as_real(&left, &right) ? term_real(binder, &left) : left.expr;
    return against_constant(binder, kind, subject, &right);
}

const Expr *bind_sameness(Binder *binder, BoundTerm left, BoundTerm right) {
    Builder *nodes = &binder->nodes;
    const Expr *equal = bind_comparison(binder, SYNTAX_EQUAL, left, right);
    if (!term_is_real(&left) || !term_is_real(&right))
        return equal;
    return node_join(nodes, EXPR_OR, equal,
                     node_join(nodes, EXPR_AND, node_unary(nodes, EXPR_IS_NAN, BOOL, left.expr),
                               node_unary(nodes, EXPR_IS_NAN, BOOL, right.expr)));
}

const Expr *bind_in_list(Binder *binder, const BoundTerm *needle, const BoundTerm *items,
                         size_t count) {
    Scalar *values = ARENA_ARRAY(binder->scratch, Scalar, count, binder->error);
    const Expr **tests = ARENA_ARRAY(binder->scratch, const Expr *, count + 1, binder->error);
    TRY(values && tests);
    // The first test is kept for the list of the constants.
    size_t value_count = 0, test_count = 1;
    bool varies = !term_is_constant(needle) && !term_is(needle, TYPE_NULL);
    for (size_t i = 0; i < count; i++) {
        BoundTerm item = items[i];
        bool has_units = term_is_duration(&item) || (term_is_duration(needle) && item.expr);
        TRY(item.expr || !item.number.digits.size || need_known_unit(binder, needle));
        if (varies && term_is_constant(&item) && !meets_as_real(needle, &item) && !has_units)
            TRY(adapt_compared(binder, &item, needle) &&
                add_match(binder, needle->expr, &item, values, &value_count));
        else
            TRY(tests[test_count++] = bind_comparison(binder, SYNTAX_EQUAL, *needle, item));
    }
    if (term_is(needle, TYPE_NULL))
        return tests[1];
    if (test_count > count)
        return node_junction(&binder->nodes, EXPR_OR, tests + 1, count);
    tests[0] = node_among(&binder->nodes, needle->expr, values, value_count);
    return node_junction(&binder->nodes, EXPR_OR, tests, test_count);
}

const Expr *bind_in_set(Binder *binder, const BoundTerm *needle, const char *name) {
    const Scope *scope = binder->scope;
    Builder *nodes = &binder->nodes;
    size_t list = list_column_named(binder, name);
    if (list != NO_COLUMN)
        return refuse_null(binder, needle) ? bind_in_column(binder, needle, list) : NULL;
    if (!scope->find_set)
        TRY(FAIL(binder->error, "no set can be used here; a list goes in parentheses"));
    const Expr *value = NULL;
    size_t found = 0;
    TRY(refuse_null(binder, needle) && (value = term_expr(binder, needle)));
    TRY(name = arena_copy(nodes->arena, text_of(name), binder->error));
    TRY(scope->find_set(scope->context, name, value, &found, binder->error));
    const Expr *absent =
        node_unary(nodes, EXPR_IS_NULL, BOOL, node_column(nodes, scope->schema, found));
    if (scope->sets_match_nulls)
        return node_not(nodes, absent);
    // This is NULL for a NULL needle, and else false.
    const Expr *unknown = node_never(nodes, value);
    return node_join(nodes, EXPR_OR, node_not(nodes, absent), unknown);
}
