#include "host/expr/nodes.h"

#include <stdlib.h>

#include "host/expr/bind.h"
#include "host/expr/functions/function.h"
#include "host/expr/walk.h"

Int128 saturating_add(Int128 a, Int128 b) {
    Int128 sum = 0;
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? INT128_LEAST : INT128_GREATEST;
    return sum;
}

Int128 saturating_subtract(Int128 a, Int128 b) {
    Int128 difference = 0;
    if (__builtin_sub_overflow(a, b, &difference))
        return a < 0 ? INT128_LEAST : INT128_GREATEST;
    return difference;
}

Int128 saturating_multiply(Int128 a, Int128 b) {
    Int128 product = 0;
    if (__builtin_mul_overflow(a, b, &product))
        return (a < 0) != (b < 0) ? INT128_LEAST : INT128_GREATEST;
    return product;
}

Int128 greatest_magnitude(Int128 least, Int128 greatest) {
    return MAX(saturating_multiply(least, -1), greatest);
}

bool check_node_count(size_t count, Error *error) {
    return count <= EXPR_MAX_NODES ||
           FAIL(error,
                "with its added columns, the expression has more than %d parts; "
                "split the work into several commands",
                EXPR_MAX_NODES);
}

// Sets the node's depth and count of nodes, and fails if it is too deep.
static bool measure(Expr *node, const Expr *const *operands, size_t count, Error *error) {
    size_t nodes = 1;
    node->depth = 1;
    for (size_t i = 0; i < count; i++) {
        TRY(operands[i]);
        nodes += operands[i]->node_count;
        node->depth = MAX(node->depth, operands[i]->depth + 1);
    }
    if (node->depth > EXPR_MAX_DEPTH)
        return FAIL(error,
                    "with added columns written out, the expression is nested more than %d deep; "
                    "simplify it",
                    EXPR_MAX_DEPTH);
    node->node_count = (uint32_t)MIN(nodes, UINT32_MAX);
    return true;
}

static Expr *node_new(Builder *builder, ExprKind kind, Type type, const Expr *const *operands,
                      size_t count) {
    Expr shape = {.kind = kind, .type = type, .operand_count = count, .source = builder->source};
    TRY(measure(&shape, operands, count, builder->error));
    if (type_domain(type) == DOMAIN_INTEGER) {
        shape.least = type_least(type);
        shape.greatest = type_greatest(type);
    }
    // The array of operands follows the node.
    Expr *node =
        arena_allocate(builder->arena, sizeof *node + count * sizeof *operands, 1, builder->error);
    TRY(node);
    *node = shape;
    if (count)
        node->operands = memcpy(node + 1, (const void *)operands, count * sizeof *operands);
    return node;
}

Expr *node_unary(Builder *builder, ExprKind kind, Type type, const Expr *operand) {
    return node_new(builder, kind, type, &operand, 1);
}

Expr *node_binary(Builder *builder, ExprKind kind, Type type, const Expr *left, const Expr *right) {
    return node_new(builder, kind, type, (const Expr *[]){left, right}, 2);
}

static Expr *calling(const Function *function, Expr *node) {
    TRY(node);
    assert(!op_pushes(function->op) && op_is_binary(function->op) == (node->operand_count == 2));
    node->function = function;
    node->least = function->least;
    node->greatest = function->greatest;
    return node;
}

Expr *node_call(Builder *builder, const Function *function, Type type, const Expr *argument) {
    return calling(function, node_unary(builder, EXPR_CALL, type, argument));
}

Expr *node_binary_call(Builder *builder, const Function *function, Type type, const Expr *left,
                       const Expr *right) {
    return calling(function, node_binary(builder, EXPR_CALL, type, left, right));
}

Expr *node_host_call(Builder *builder, const Function *function, Type type,
                     const Expr *const *arguments, size_t count) {
    assert(function->on_host && count);
    const Expr **checked = ARENA_ARRAY(builder->arena, const Expr *, count, builder->error);
    TRY(checked);
    for (size_t i = 0; i < count; i++)
        TRY(arguments[i] && (checked[i] = node_within_type(builder, arguments[i])));
    Expr *node = node_new(builder, EXPR_HOST_CALL, type, checked, count);
    TRY(node);
    node->function = function;
    return node;
}

static Expr *with_bounds_of(const Expr *operand, Expr *node) {
    TRY(node);
    node->least = operand->least;
    node->greatest = operand->greatest;
    return node;
}

Expr *node_retype(Builder *builder, const Expr *operand, Type type) {
    TRY(operand);
    assert(type_domain(type) == type_domain(operand->type) && type_domain(type) != DOMAIN_TEXT);
    if (operand->kind == EXPR_CONSTANT)
        return node_constant(builder, type, operand->low);
    return with_bounds_of(operand, node_unary(builder, EXPR_RETYPE, type, operand));
}

Expr *node_or_null(Builder *builder, ExprKind kind, const Expr *value, const Expr *condition) {
    TRY(value);
    Expr *node = node_new(builder, kind, value->type, (const Expr *[]){value, condition},
                          kind == EXPR_TRY ? 1 : 2);
    TRY(node);
    node->duration = value->duration;
    return with_bounds_of(value, node);
}

Expr *node_column(Builder *builder, const Schema *schema, size_t column) {
    Expr *node = node_new(builder, EXPR_COLUMN, schema->fields[column].type, NULL, 0);
    TRY(node);
    node->column = column;
    node->duration = schema->fields[column].duration;
    return node;
}

Expr *node_constant(Builder *builder, Type type, Scalar value) {
    Expr *node = node_new(builder, EXPR_CONSTANT, type, NULL, 0);
    TRY(node);
    node->low = value;
    if (type_domain(type) == DOMAIN_INTEGER)
        node->least = node->greatest = value.integer;
    return node;
}

Expr *node_truth(Builder *builder, bool value) {
    return node_constant(builder, type_of(TYPE_BOOL), (Scalar){.integer = value});
}

// The cause stays, so that its column is read: a text reader learns only then that it has values.
Expr *node_null(Builder *builder, Type type, const Expr *cause) {
    return node_new(builder, EXPR_NULL, type, &cause, cause != NULL);
}

const Expr *node_not(Builder *builder, const Expr *operand) {
    if (operand && operand->kind == EXPR_NOT)
        return operand->operands[0];
    return node_unary(builder, EXPR_NOT, type_of(TYPE_BOOL), operand);
}

static bool ranges_share_operand(const Expr *a, const Expr *b) {
    if (a->kind != EXPR_RANGE || b->kind != EXPR_RANGE)
        return false;
    a = a->operands[0];
    b = b->operands[0];
    return a == b || (a->kind == EXPR_COLUMN && b->kind == EXPR_COLUMN && a->column == b->column);
}

static const Expr *intersect(Builder *builder, const Expr *a, const Expr *b) {
    Domain domain = type_domain(a->operands[0]->type);
    Scalar low = scalar_compare(domain, a->low, b->low) > 0 ? a->low : b->low;
    bool a_ends_first = domain == DOMAIN_TEXT && !(a->high.text.data && b->high.text.data)
                            ? a->high.text.data != NULL
                            : scalar_compare(domain, a->high, b->high) < 0;
    return node_range(builder, a->operands[0], low, a_ends_first ? a->high : b->high);
}

// Without this, `b AND b` would double the list of an added column `b`. A long list is only
// searched at its start, to keep the time linear.
static bool is_listed_early(const Expr *const *list, size_t size, const Expr *term) {
    for (size_t i = 0; i < MIN(size, EXPR_MAX_DEPTH); i++)
        if (list[i] == term)
            return true;
    return false;
}

const Expr *node_junction(Builder *builder, ExprKind kind, const Expr *const *operands,
                          size_t count) {
    assert(kind == EXPR_AND || kind == EXPR_OR);
    TRY(measure(&(Expr){0}, operands, count, builder->error));
    const Expr **flat = NULL;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        bool nested = operands[i]->kind == kind;
        for (size_t j = 0; j < (nested ? operands[i]->operand_count : 1); j++) {
            const Expr *term = nested ? operands[i]->operands[j] : operands[i];
            if (nested && is_listed_early(flat, size, term))
                continue;
            if (kind == EXPR_AND && size && ranges_share_operand(flat[size - 1], term)) {
                TRY(flat[size - 1] = intersect(builder, flat[size - 1], term));
                continue;
            }
            TRY(check_node_count(size + 1, builder->error) &&
                ARENA_GROW(builder->arena, flat, size, builder->error));
            flat[size++] = term;
        }
    }
    if (size < 2)
        return size ? flat[0] : node_truth(builder, kind == EXPR_AND);
    return node_new(builder, kind, type_of(TYPE_BOOL), flat, size);
}

const Expr *node_join(Builder *builder, ExprKind kind, const Expr *left, const Expr *right) {
    return node_junction(builder, kind, (const Expr *[]){left, right}, 2);
}

static bool cannot_overflow(const Expr *node) {
    return node->least > INT128_LEAST && node->greatest < INT128_GREATEST;
}

// The least operand for which a node gives at least `result`. False if the node is not monotonic.
static bool first_giving(const Expr *node, Int128 result, Int128 *first) {
    if (node->kind == EXPR_ZONE_SHIFT)
        return shifts_threshold(node->shifts, result, first);
    bool has_constant = (node->kind == EXPR_ADD || node->kind == EXPR_MULTIPLY) &&
                        node->low.integer && cannot_overflow(node) &&
                        cannot_overflow(node->operands[0]);
    if (node->kind == EXPR_RETYPE)
        *first = result;
    else if (has_constant && node->kind == EXPR_ADD)
        *first = saturating_subtract(result, node->low.integer);
    else if (has_constant && node->low.integer > 0)
        *first = result / node->low.integer + (result % node->low.integer > 0);
    else if (node->kind == EXPR_FLOOR_DIVIDE)
        *first = saturating_multiply(result, node->low.integer);
    else if (node->kind == EXPR_CALL && node->function->threshold)
        *first = node->function->threshold(result);
    else
        return false;
    return true;
}

const Expr *node_range(Builder *builder, const Expr *operand, Scalar low, Scalar high) {
    TRY(operand);
    while (operand->kind == EXPR_RETYPE)
        operand = operand->operands[0];
    for (Int128 first = 0, end = 0;
         type_domain(operand->type) == DOMAIN_INTEGER && cannot_overflow(operand) &&
         first_giving(operand, low.integer, &first) &&
         first_giving(operand, saturating_add(high.integer, 1), &end);
         operand = operand->operands[0]) {
        low.integer = first;
        high.integer = saturating_add(end, -1);
    }
    Expr *node = node_unary(builder, EXPR_RANGE, type_of(TYPE_BOOL), operand);
    TRY(node);
    node->low = low;
    node->high = high;
    return node;
}

const Expr *node_never(Builder *builder, const Expr *operand) {
    TRY(operand);
    Scalar low = {.integer = 1}, high = {.integer = 0};
    if (type_domain(operand->type) == DOMAIN_REAL) {
        low.real = 1;
        high.real = 0;
    } else if (type_domain(operand->type) == DOMAIN_TEXT) {
        low.text = high.text = text_of("");
    }
    return node_range(builder, operand, low, high);
}

static int compare_in_domain(const void *a, const void *b, void *domain) {
    return scalar_compare(*(Domain *)domain, *(const Scalar *)a, *(const Scalar *)b);
}

static Type list_type(Type operand, const Scalar *ascending, size_t count) {
    if (type_domain(operand) != DOMAIN_INTEGER)
        return type_domain(operand) == DOMAIN_REAL ? type_of(TYPE_FLOAT64) : operand;
    Int128 least = ascending[0].integer, greatest = ascending[count - 1].integer;
    if (least >= INT64_MIN && greatest <= INT64_MAX)
        return type_of(TYPE_INT64);
    if (least >= 0 && greatest <= UINT64_MAX)
        return type_of(TYPE_UINT64);
    return (Type){TYPE_DECIMAL, DECIMAL_MAX_DIGITS, operand.scale, NULL};
}

const Expr *node_among(Builder *builder, const Expr *operand, Scalar *values, size_t count) {
    if (!operand || !count)
        return node_never(builder, operand);
    Domain domain = type_domain(operand->type);
    qsort_r(values, count, sizeof *values, compare_in_domain, &domain);
    uint32_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (scalar_compare(domain, values[distinct - 1], values[i]) != 0)
            values[distinct++] = values[i];
    if (distinct == 1 && domain != DOMAIN_TEXT)
        return node_range(builder, operand, values[0], values[0]);
    Vector *list = ARENA_ARRAY(builder->arena, Vector, 1, builder->error);
    TRY(list && vector_of_scalars(list_type(operand->type, values, distinct), values, distinct,
                                  builder->arena, list, builder->error));
    Expr *node = node_unary(builder, EXPR_IN_LIST, type_of(TYPE_BOOL), operand);
    TRY(node);
    node->list = list;
    return node;
}

const Expr *node_within(Builder *builder, const Expr *operand, Int128 least, Int128 greatest) {
    TRY(operand);
    if (operand->least >= least && operand->greatest <= greatest)
        return operand;
    Expr *node = node_unary(builder, EXPR_WITHIN, operand->type, operand);
    TRY(node);
    node->least = node->low.integer = least;
    node->greatest = node->high.integer = greatest;
    node->duration = operand->duration;
    return node;
}

const Expr *node_within_type(Builder *builder, const Expr *expr) {
    TRY(expr);
    if (expr->kind == EXPR_COLUMN || type_domain(expr->type) != DOMAIN_INTEGER ||
        expr->type.kind == TYPE_DECIMAL)
        return expr;
    return node_within(builder, expr, type_least(expr->type), type_greatest(expr->type));
}

static WalkStep stop_at_cast(const Expr *node, void *context) {
    (void)context;
    return node->is_cast ? WALK_STOP : WALK_ENTER;
}

bool expr_fail_overflow(const Expr *expr, const char *source, Error *error) {
    const Expr *cast = expr ? expr_walk(expr, stop_at_cast, NULL) : NULL;
    if (cast)
        return FAIL(error,
                    "in %s, a value overflows, or %s cannot convert one; TRY_CAST gives NULL for "
                    "a value that is not of the type or does not fit it",
                    source, cast == expr ? "the cast" : cast->source);
    return FAIL(error,
                "arithmetic overflow in %s: a value does not fit its type; multiply an integer by "
                "1.0 for a decimal of 128 bits, or divide an operand by 1 to compute in float64",
                source);
}

const Expr *expr_logic(ExprKind kind, const Expr *const *operands, size_t count, Arena *arena,
                       Error *error) {
    Builder builder = {arena, count && operands[0] ? operands[0]->source : "", error};
    if (kind == EXPR_AND || kind == EXPR_OR)
        return node_junction(&builder, kind, operands, count);
    assert(count == 1 && (kind == EXPR_NOT || kind == EXPR_IS_NULL));
    if (kind == EXPR_NOT)
        return node_not(&builder, operands[0]);
    return node_unary(&builder, kind, type_of(TYPE_BOOL), operands[0]);
}

static WalkStep mark_column(const Expr *node, void *used) {
    if (node->kind == EXPR_COLUMN)
        ((bool *)used)[node->column] = true;
    return WALK_ENTER;
}

void expr_mark_columns(const Expr *expr, bool *used) {
    expr_walk(expr, mark_column, used);
}
