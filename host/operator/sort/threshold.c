// Each key is tested against a range, which statistics and stored codes can decide. For `a DESC, b`
// and the values 7 and 3, it is: a >= 7 AND (a > 7 OR b < 3).
#include "host/operator/sort/threshold.h"

#include <math.h>

#include "host/expr/nodes.h"

// Rows that tie on so many keys are few, and are left for the sorter to compare.
enum { MOST_TESTED_KEYS = 8 };

static const Expr *integers_before(Builder *builder, const OrderKey *key, Int128 value,
                                   bool takes_ties) {
    Scalar low = {.integer = key->descends ? saturating_add(value, !takes_ties) : INT128_LEAST};
    Scalar high = {.integer =
                       key->descends ? INT128_GREATEST : saturating_subtract(value, !takes_ties)};
    return node_range(builder, key->term.expr, low, high);
}

static const Expr *numbers_before(Builder *builder, const OrderKey *key, double value,
                                  bool takes_ties) {
    double end = key->descends ? INFINITY : -INFINITY;
    if (!takes_ties && value == end)
        return node_never(builder, key->term.expr);
    double bound = takes_ties ? value : nextafter(value, end);
    if (bound == 0)
        bound = key->descends ? -0.0 : 0.0;
    return node_range(builder, key->term.expr, (Scalar){.real = key->descends ? bound : end},
                      (Scalar){.real = key->descends ? end : bound});
}

static const Expr *reals_before(Builder *builder, const OrderKey *key, double value,
                                bool takes_ties) {
    const Expr *is_nan = node_unary(builder, EXPR_IS_NAN, type_of(TYPE_BOOL), key->term.expr);
    bool takes_nan = isnan(value) ? takes_ties : key->descends;
    const Expr *numbers = isnan(value) ? numbers_before(builder, key, INFINITY, !key->descends)
                                       : numbers_before(builder, key, value, takes_ties);
    return takes_nan ? node_join(builder, EXPR_OR, numbers, is_nan) : numbers;
}

// A range of text leaves out its upper end, and the next text after one has a NUL more.
static const Expr *text_before(Builder *builder, const OrderKey *key, Text value, bool takes_ties) {
    Scalar bound = {.text = {arena_copy(builder->arena, value, builder->error),
                             value.size + (takes_ties != key->descends)}};
    TRY(bound.text.data);
    return key->descends
               ? node_range(builder, key->term.expr, bound, (Scalar){.text = {0}})
               : node_range(builder, key->term.expr, (Scalar){.text = text_of("")}, bound);
}

static const Expr *key_before(Builder *builder, const OrderKey *key, const Scalar *value,
                              bool takes_ties) {
    const Expr *expr = key->term.expr;
    if (!value)
        return takes_ties
                   ? node_truth(builder, true)
                   : node_not(builder, node_unary(builder, EXPR_IS_NULL, type_of(TYPE_BOOL), expr));
    switch (type_domain(expr->type)) {
    case DOMAIN_INTEGER: return integers_before(builder, key, value->integer, takes_ties);
    case DOMAIN_REAL: return reals_before(builder, key, value->real, takes_ties);
    case DOMAIN_TEXT: return text_before(builder, key, value->text, takes_ties);
    }
    UNREACHABLE();
}

const Expr *threshold_condition(const OrderKey *keys, const Scalar *const *values, size_t count,
                                bool takes_ties, Arena *arena, Error *error) {
    Builder builder = {arena, "--top", error};
    size_t key = MIN(count, MOST_TESTED_KEYS) - 1;
    const Expr *condition =
        key_before(&builder, &keys[key], values[key], takes_ties || key + 1 < count);
    while (key--)
        condition =
            node_join(&builder, EXPR_AND, key_before(&builder, &keys[key], values[key], true),
                      node_join(&builder, EXPR_OR,
                                key_before(&builder, &keys[key], values[key], false), condition));
    return condition;
}
