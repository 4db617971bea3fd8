// + - * / % & and signs. Literals are folded exactly, a float makes the operation one of float64,
// and anything else is exact arithmetic on scaled integers, whose bounds are carried along.
#include "host/expr/binder.h"

#include <math.h>

static const Type FLOAT64 = {.kind = TYPE_FLOAT64};

static Int128 saturating_negate(Int128 value) {
    return saturating_multiply(value, -1);
}

// ---- Constants

// False on overflow.
static bool compute_exactly(ExprKind kind, Int128 a, Int128 b, Int128 *result) {
    if (kind == EXPR_ADD)
        return !__builtin_add_overflow(a, b, result);
    if (kind == EXPR_SUBTRACT)
        return !__builtin_sub_overflow(a, b, result);
    if (kind == EXPR_MULTIPLY)
        return !__builtin_mul_overflow(a, b, result);
    assert(kind == EXPR_BIT_AND || (kind == EXPR_REMAINDER && b != 0));
    *result = kind == EXPR_BIT_AND ? a & b : b == -1 ? 0 : a % b;
    return true;
}

static bool fold_numbers(Binder *binder, ExprKind kind, const Number *a, const Number *b,
                         BoundTerm *result) {
    if (kind == EXPR_REMAINDER && !b->digits.size)
        return (result->expr = node_null(&binder->nodes, type_of(TYPE_INT64), NULL));
    bool product = kind == EXPR_MULTIPLY;
    int64_t shared = kind == EXPR_BIT_AND ? 0 : -MIN(a->exponent, b->exponent);
    int64_t a_scale = product ? -a->exponent : shared, b_scale = product ? -b->exponent : shared;
    Int128 x = 0, y = 0, value = 0;
    if (!number_to_integer(a, a_scale, &x) || !number_to_integer(b, b_scale, &y) ||
        !compute_exactly(kind, x, y, &value))
        return FAIL(binder->error, "this overflows the 128 bits of exact arithmetic; "
                                   "divide an operand by 1 to compute in float64");
    TRY(number_of_integer(value, product ? a_scale + b_scale : shared, binder->scratch,
                          &result->number, binder->error));
    result->number.scale = product ? a->scale + b->scale : MAX(a->scale, b->scale);
    return true;
}

static const Expr *real_arithmetic(Binder *binder, ExprKind kind, const Expr *a, const Expr *b) {
    TRY(a && b);
    if (a->kind != EXPR_CONSTANT || b->kind != EXPR_CONSTANT)
        return node_binary(&binder->nodes, kind, FLOAT64, a, b);
    double x = a->low.real, y = b->low.real;
    if ((kind == EXPR_DIVIDE || kind == EXPR_REMAINDER) && y == 0)
        return node_null(&binder->nodes, FLOAT64, NULL);
    assert(kind >= EXPR_ADD && kind <= EXPR_DIVIDE);
    Scalar value = {.real = kind == EXPR_ADD        ? x + y
                            : kind == EXPR_SUBTRACT ? x - y
                            : kind == EXPR_MULTIPLY ? x * y
                            : kind == EXPR_DIVIDE   ? x / y
                                                    : fmod(x, y)};
    return node_constant(&binder->nodes, FLOAT64, value);
}

// ---- Integers and decimals

static Expr *bound_product(Expr *node, const Expr *a, const Expr *b) {
    const Int128 corners[] = {
        saturating_multiply(a->least, b->least), saturating_multiply(a->least, b->greatest),
        saturating_multiply(a->greatest, b->least), saturating_multiply(a->greatest, b->greatest)};
    Int128 least = corners[0], greatest = corners[0];
    for (size_t i = 1; i < COUNT_OF(corners); i++) {
        least = MIN(least, corners[i]);
        greatest = MAX(greatest, corners[i]);
    }
    return with_bounds(node, least, greatest, a->type.scale + b->type.scale);
}

static Expr *bound_bit_and(Expr *node, const Expr *a, const Expr *b) {
    if (a->least >= 0 || b->least >= 0) {
        Int128 of_a = a->least >= 0 ? a->greatest : INT128_GREATEST;
        return with_bounds(node, 0, b->least >= 0 ? MIN(of_a, b->greatest) : of_a, 0);
    }
    // The leading ones that every negative operand has stay.
    Int128 least = -1;
    while (least > MIN(a->least, b->least))
        least *= 2;
    return with_bounds(node, least, MAX(a->greatest, b->greatest), 0);
}

static Expr *bounded_arithmetic(Binder *binder, ExprKind kind, const Expr *a, const Expr *b) {
    TRY(a && b);
    if (kind != EXPR_MULTIPLY && a->type.scale != b->type.scale) {
        Type a_type = a->type;
        TRY(a = in_finer_units(binder, EXPR_MULTIPLY, a, b->type));
        TRY(b = in_finer_units(binder, EXPR_MULTIPLY, b, a_type));
    } else if (kind == EXPR_MULTIPLY && a->type.scale + b->type.scale > DECIMAL_MAX_DIGITS) {
        TRY(FAIL(binder->error,
                 "this product would have %d decimal places, and at most %d are exact; "
                 "divide an operand by 1 to compute in float64",
                 a->type.scale + b->type.scale, DECIMAL_MAX_DIGITS));
    }
    Expr *node = node_binary(&binder->nodes, kind, a->type, a, b);
    unsigned scale = a->type.scale;
    Int128 divisor = greatest_magnitude(b->least, b->greatest);
    Int128 remainder = divisor == INT128_GREATEST ? divisor : MAX(divisor - 1, 0);
    if (kind == EXPR_ADD)
        return with_bounds(node, saturating_add(a->least, b->least),
                           saturating_add(a->greatest, b->greatest), scale);
    if (kind == EXPR_SUBTRACT)
        return with_bounds(node, saturating_subtract(a->least, b->greatest),
                           saturating_subtract(a->greatest, b->least), scale);
    if (kind == EXPR_REMAINDER)
        return with_bounds(node, MAX(MIN(a->least, 0), -remainder),
                           MIN(MAX(a->greatest, 0), remainder), scale);
    if (kind == EXPR_MULTIPLY)
        return bound_product(node, a, b);
    assert(kind == EXPR_BIT_AND);
    return bound_bit_and(node, a, b);
}

Expr *integer_arithmetic(Binder *binder, ExprKind kind, const Expr *a, const Expr *b) {
    return with_exact_type(bounded_arithmetic(binder, kind, a, b));
}

bool term_is_whole(const BoundTerm *operand) {
    if (!operand->expr)
        return operand->number.exponent >= 0;
    return term_family(operand) == FAMILY_NUMBER && !term_is_real(operand) &&
           operand->expr->type.scale == 0;
}

static const Expr *with_constant(Binder *binder, ExprKind kind, const Expr *count,
                                 Int128 constant) {
    const Expr *right =
        with_bounds(node_constant(&binder->nodes, FLOAT64, (Scalar){.integer = constant}), constant,
                    constant, 0);
    Expr *node = node_binary(&binder->nodes, kind, FLOAT64, count, right);
    TRY(node);
    node->low.integer = constant;
    if (kind == EXPR_ADD)
        return with_bounds(node, saturating_add(count->least, constant),
                           saturating_add(count->greatest, constant), 0);
    Int128 a = saturating_multiply(count->least, constant);
    Int128 b = saturating_multiply(count->greatest, constant);
    return with_bounds(node, MIN(a, b), MAX(a, b), 0);
}

const Expr *plus_constant(Binder *binder, const Expr *count, Int128 amount) {
    return with_constant(binder, EXPR_ADD, count, amount);
}

const Expr *times_constant(Binder *binder, const Expr *count, Int128 factor) {
    return factor == 1 ? count : with_constant(binder, EXPR_MULTIPLY, count, factor);
}

const Expr *term_whole(Binder *binder, BoundTerm operand) {
    operand.typed = NULL;
    operand.number.scale = 0;
    return term_expr(binder, &operand);
}

static bool bind_bit_and(Binder *binder, BoundTerm left, BoundTerm right, BoundTerm *result) {
    bool address = term_is(&left, TYPE_IPV4) || term_is(&right, TYPE_IPV4);
    BoundTerm *both[] = {&left, &right};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        if (address && term_is_constant_string(both[i]))
            TRY(term_read_as(binder, both[i], TYPE_IPV4));
        if (!term_is_whole(both[i]))
            return wrong_type(binder, both[i], "& takes integers (AND joins conditions)");
    }
    if (!left.expr && !right.expr)
        return fold_numbers(binder, EXPR_BIT_AND, &left.number, &right.number, result);
    const Expr *a = term_whole(binder, left);
    Expr *node = a ? integer_arithmetic(binder, EXPR_BIT_AND, a, term_whole(binder, right)) : NULL;
    if (node && address)
        node->type = type_of(TYPE_IPV4);
    return (result->expr = node);
}

// ---- Dates

static bool bind_days(Binder *binder, ExprKind kind, BoundTerm left, BoundTerm right,
                      BoundTerm *result) {
    if (kind == EXPR_ADD && !term_is(&left, TYPE_DATE))
        return bind_days(binder, kind, right, left, result);
    if (kind == EXPR_SUBTRACT &&
        (term_is_constant_string(&left) || term_is_constant_string(&right)))
        TRY(term_read_as(binder, term_is_constant_string(&left) ? &left : &right, TYPE_DATE));
    bool difference = kind == EXPR_SUBTRACT && term_is(&right, TYPE_DATE);
    if (!term_is(&left, TYPE_DATE))
        return wrong_type(binder, &left, "a date can only be subtracted from a date");
    if (!difference && !term_is_whole(&right))
        return wrong_type(binder, &right, "a date moves by a whole number of days");

    const Expr *a = left.expr, *b = term_whole(binder, right);
    Type type = difference ? type_of(TYPE_INT64) : a->type;
    TRY(b);
    if (a->kind != EXPR_CONSTANT || b->kind != EXPR_CONSTANT) {
        Expr *node = integer_arithmetic(binder, kind, a, b);
        if (node && !difference)
            node->type = type;
        return (result->expr = node);
    }
    Scalar days;
    if (!compute_exactly(kind, a->low.integer, b->low.integer, &days.integer) ||
        days.integer < type_least(type) || days.integer > type_greatest(type))
        return FAIL(binder->error, "this overflows the range of dates");
    return term_set(binder, result, node_constant(&binder->nodes, type, days));
}

// ---- Any operands

bool need_number(Binder *binder, const BoundTerm *operand) {
    if (term_family(operand) == FAMILY_NUMBER)
        return need_known_unit(binder, operand);
    return wrong_type(binder, operand,
                      term_is(operand, TYPE_TIMESTAMP)
                          ? "arithmetic takes numbers, days as date() gives them, or a time and "
                            "an INTERVAL such as INTERVAL 1 DAY"
                          : "a number is needed here");
}

bool bind_arithmetic(Binder *binder, ExprKind kind, BoundTerm left, BoundTerm right,
                     BoundTerm *result) {
    if (term_is(&left, TYPE_NULL) || term_is(&right, TYPE_NULL))
        return (result->expr = (term_is(&left, TYPE_NULL) ? left : right).expr);
    TRY(bind_time_arithmetic(binder, kind, left, right, result));
    if (result->expr)
        return true;
    TRY(need_known_unit(binder, &left) && need_known_unit(binder, &right));
    if (kind == EXPR_BIT_AND)
        return bind_bit_and(binder, left, right, result);
    if ((kind == EXPR_ADD || kind == EXPR_SUBTRACT) &&
        (term_is(&left, TYPE_DATE) || term_is(&right, TYPE_DATE)))
        return bind_days(binder, kind, left, right, result);
    TRY(need_number(binder, &left) && need_number(binder, &right));
    if (kind == EXPR_DIVIDE || term_is_real(&left) || term_is_real(&right))
        return (result->expr = real_arithmetic(binder, kind, term_real(binder, &left),
                                               term_real(binder, &right)));
    if (!left.expr && !right.expr)
        return fold_numbers(binder, kind, &left.number, &right.number, result);
    result->expr =
        integer_arithmetic(binder, kind, term_expr(binder, &left), term_expr(binder, &right));
    // A column inferred as integers may yet turn out to be floats, which take any literal.
    return result->expr || fail_unless_widened(binder, &left) ||
           fail_unless_widened(binder, &right);
}

bool bind_negation(Binder *binder, const BoundTerm *operand, BoundTerm *result) {
    const Expr *expr = operand->expr;
    if (term_is(operand, TYPE_NULL))
        return (result->expr = expr);
    if (term_is_duration(operand))
        return bind_duration_negation(binder, operand, result);
    TRY(need_number(binder, operand));
    if (!expr) {
        result->number = number_negated(operand->number);
        return true;
    }
    if (term_is_real(operand) && term_is_constant(operand))
        return (result->expr =
                    node_constant(&binder->nodes, FLOAT64, (Scalar){.real = -expr->low.real}));
    Expr *node = node_unary(&binder->nodes, EXPR_NEGATE, FLOAT64, expr);
    if (!term_is_real(operand))
        node = with_exact_type(with_bounds(node, saturating_negate(expr->greatest),
                                           saturating_negate(expr->least), expr->type.scale));
    return (result->expr = node);
}
