// Functions of numbers.
#include <math.h>

#include "host/expr/binder.h"
#include "host/expr/functions/function.h"

static bool bind_abs(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *argument = call->arguments;
    const Expr *expr = argument->expr;
    const Type real = type_of(TYPE_FLOAT64);
    TRY(term_is_duration(argument) || need_number(binder, argument));
    if (!expr) {
        result->number = argument->number;
        result->number.negative = false;
        return true;
    }
    if (term_is_real(argument) && term_is_constant(argument))
        return (result->expr =
                    node_constant(&binder->nodes, real, (Scalar){.real = fabs(expr->low.real)}));
    Expr *node = node_call(&binder->nodes, call->function, real, expr);
    if (!term_is_real(argument))
        node = with_exact_type(with_bounds(node, 0, greatest_magnitude(expr->least, expr->greatest),
                                           expr->type.scale));
    if (node)
        node->duration = expr->duration;
    return (result->expr = node);
}

static Extent abs_bounds(const Estimate *call) {
    if (type_domain(call->expr->type) == DOMAIN_REAL)
        return extent_of_domain(DOMAIN_REAL);
    const Extent *argument = &call->operands[0].extent;
    Extent extent = extent_of_integers(
        0, greatest_magnitude(argument->least.integer, argument->greatest.integer));
    extent.may_overflow = argument->least.integer == INT128_LEAST;
    return extent;
}

static bool bind_isnan(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *argument = call->arguments;
    Builder *nodes = &binder->nodes;
    TRY(term_family(argument) == FAMILY_NUMBER ||
        wrong_type(binder, argument, "isnan takes a number"));
    if (term_is_real(argument))
        return (result->expr = node_unary(nodes, EXPR_IS_NAN, type_of(TYPE_BOOL), argument->expr));
    return (result->expr =
                argument->expr ? node_never(nodes, argument->expr) : node_truth(nodes, false));
}

// ---- Rounding

const Expr *quotient(Binder *binder, QuotientRounding rounding, const Expr *exact, Int128 divisor) {
    static const Function down = {"quotient", .op = OP_FLOOR_QUOTIENT, .ascends = true};
    static const Function nearest = {"nearest", .op = OP_NEAREST_QUOTIENT, .ascends = true};
    TRY(exact);
    if (rounding == ROUND_UP)
        return times_constant(
            binder, quotient(binder, ROUND_DOWN, times_constant(binder, exact, -1), divisor), -1);
    if (rounding == ROUND_DOWN && exact->least >= INT64_MIN &&
        MAX(exact->greatest, divisor) <= INT64_MAX)
        return floor_divided(binder, exact, divisor, TYPE_INT64);
    return ascending_call(binder, rounding == ROUND_DOWN ? &down : &nearest, exact,
                          (Scalar){.integer = divisor});
}

// To `places` after the point, or to a multiple of a power of ten if that is negative.
static const Expr *rounded_exactly(Binder *binder, QuotientRounding rounding, const Expr *exact,
                                   int64_t places) {
    TRY(exact);
    int64_t dropped = exact->type.scale - places;
    if (dropped <= 0)
        return exact;
    const Expr *digits = times_constant(binder, exact, 0);
    if (dropped <= DECIMAL_MAX_DIGITS)
        digits = times_constant(binder,
                                quotient(binder, rounding, exact, power_of_ten((unsigned)dropped)),
                                power_of_ten((unsigned)MAX(-places, 0)));
    Expr *node = node_retype(&binder->nodes, digits,
                             type_of(exact->type.kind == TYPE_UINT64 ? TYPE_UINT64 : TYPE_INT64));
    if (!node || exact->type.kind != TYPE_DECIMAL)
        return node;
    return with_bounds(node, node->least, node->greatest, (unsigned)MAX(places, 0));
}

static bool bind_round(Binder *binder, const Call *call, BoundTerm *result) {
    enum { MOST_PLACES = 400 }; // past any float64
    const BoundTerm *number = call->arguments;
    int64_t places = 0;
    TRY(need_number(binder, number) &&
        (call->count < 2 || need_constant_integer(binder, number + 1, "the count of places",
                                                  -MOST_PLACES, MOST_PLACES, &places)));
    if (!term_is_real(number))
        return term_set(binder, result,
                        rounded_exactly(binder, ROUND_NEAREST, term_expr(binder, number), places));
    Expr *node = node_call(&binder->nodes, call->function, type_of(TYPE_FLOAT64), number->expr);
    TRY(result->expr = node);
    node->low.real = copysign(pow(10, fabs((double)places)), (double)places);
    return true;
}

static bool bind_real_function(Binder *binder, const Call *call, BoundTerm *result) {
    return need_number(binder, call->arguments) &&
           (result->expr = node_call(&binder->nodes, call->function, type_of(TYPE_FLOAT64),
                                     term_real(binder, call->arguments)));
}

static bool bind_whole(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *number = call->arguments;
    if (term_is_real(number))
        return bind_real_function(binder, call, result);
    QuotientRounding rounding = call->function->op == OP_FLOOR ? ROUND_DOWN : ROUND_UP;
    return need_number(binder, number) &&
           term_set(binder, result,
                    rounded_exactly(binder, rounding, term_expr(binder, number), 0));
}

const Function NUMBER_FUNCTIONS[] = {
    {"abs", "x", "The magnitude", 1, 1, bind_abs, .op = OP_ABS, .bounds = abs_bounds},
    {"isnan", "x", "Whether a number is NaN", 1, 1, .bind = bind_isnan},
    {"round", "x [, places]", "To that many decimal places, or none; ties go away from zero", 1, 2,
     bind_round, .op = OP_ROUND},
    {"floor", "x", "The greatest whole number that is not above it", 1, 1, bind_whole,
     .op = OP_FLOOR, .ascends = true},
    {"ceil", "x", "The least one that is not below it", 1, 1, bind_whole, .alias = "ceiling",
     .op = OP_CEIL, .ascends = true},
    {"sqrt", "x", "The square root as a float64, which is NaN below zero", 1, 1, bind_real_function,
     .op = OP_SQRT},
    {0},
};
