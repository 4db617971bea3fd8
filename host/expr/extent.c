#include "host/expr/extent.h"

#include <math.h>

#include "host/expr/functions/function.h"
#include "host/expr/walk.h"
#include "host/expr/wide_ops.h"
#include "host/table/calendar.h"

Extent extent_of_integers(Int128 least, Int128 greatest) {
    return (Extent){.has_values = true, .least.integer = least, .greatest.integer = greatest};
}

static Extent truths(bool may_be_false, bool may_be_true) {
    Extent extent = extent_of_integers(may_be_true && !may_be_false, may_be_true);
    extent.has_values = may_be_false || may_be_true;
    return extent;
}

static bool may_be_false(const Extent *extent) {
    return extent->has_values && extent->least.integer == 0;
}

static bool may_be_true(const Extent *extent) {
    return extent->greatest.integer != 0;
}

Extent extent_of_domain(Domain domain) {
    if (domain == DOMAIN_INTEGER)
        return extent_of_integers(INT128_LEAST, INT128_GREATEST);
    if (domain == DOMAIN_TEXT)
        return (Extent){.has_values = true};
    return (Extent){
        .has_values = true, .may_be_nan = true, .least.real = -INFINITY, .greatest.real = INFINITY};
}

Extent extent_of_statistics(Type type, const Statistics *statistics, uint32_t rows) {
    if (type.kind == TYPE_NULL || (statistics->has_null_count && statistics->null_count == rows))
        return (Extent){.may_be_null = true};
    Domain domain = type_domain(type);
    Extent extent = domain == DOMAIN_INTEGER
                        ? extent_of_integers(type_least(type), type_greatest(type))
                        : extent_of_domain(domain);
    extent.may_be_null = !statistics->has_null_count || statistics->null_count;
    extent.may_be_nan &= !statistics->has_nan_count || statistics->nan_count;
    if (statistics->has_bounds) {
        extent.least = statistics->least;
        extent.greatest = statistics->greatest;
    }
    return extent;
}

Extent extent_of_vector(const Vector *vector) {
    Extent extent = extent_of_statistics(vector->type, &vector->statistics, vector->rows);
    extent.may_be_null &= vector->validity || !extent.has_values;
    if (vector->encoding == ENCODING_SCALED)
        extent.may_be_nan = false;
    Int128 top = 0;
    if (extent.has_values && vector->encoding == ENCODING_OFFSET &&
        !__builtin_add_overflow(vector->base, low_bits(vector->width), &top)) {
        extent.least.integer = MAX(extent.least.integer, vector->base);
        extent.greatest.integer = MIN(extent.greatest.integer, top);
    }
    return extent;
}

static bool is_unbounded(Domain domain, Scalar greatest) {
    return domain == DOMAIN_TEXT && !greatest.text.data;
}

// Whether every value of the extent is below `bound`, or at most `bound`.
static bool all_below(Domain domain, const Extent *extent, Scalar bound, bool or_equal) {
    return !is_unbounded(domain, extent->greatest) &&
           scalar_compare(domain, extent->greatest, bound) < (int)or_equal;
}

static bool bloom_allows(const Expr *operand, const Evidence *evidence, Scalar value) {
    return !evidence->may_contain || operand->kind != EXPR_COLUMN ||
           evidence->may_contain(evidence->context, operand->column, value);
}

static Extent range_extent(const Expr *expr, const Extent *operand, const Evidence *evidence) {
    Domain domain = type_domain(expr->operands[0]->type);
    bool closed = domain != DOMAIN_TEXT;
    bool open_ended = is_unbounded(domain, expr->high);
    int width = open_ended ? 1 : scalar_compare(domain, expr->high, expr->low);
    bool meets = width >= !closed && !all_below(domain, operand, expr->low, false) &&
                 (open_ended || scalar_compare(domain, operand->least, expr->high) < (int)closed);
    bool inside = scalar_compare(domain, operand->least, expr->low) >= 0 &&
                  (open_ended || all_below(domain, operand, expr->high, closed));
    if (meets && width == 0)
        meets = bloom_allows(expr->operands[0], evidence, expr->low);
    return truths(!inside || !meets, meets);
}

static Extent list_extent(const Expr *expr, const Extent *operand, const Evidence *evidence) {
    Domain domain = type_domain(expr->operands[0]->type);
    uint32_t first = 0;
    for (uint32_t end = expr->list->rows; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (scalar_compare(domain, vector_get(expr->list, middle), operand->least) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (uint32_t item = first; item < expr->list->rows; item++) {
        Scalar value = vector_get(expr->list, item);
        if (all_below(domain, operand, value, false))
            break;
        if (item - first == MOST_BLOOM_PROBES || bloom_allows(expr->operands[0], evidence, value))
            return truths(!all_below(domain, operand, operand->least, true), true);
    }
    return truths(true, false);
}

static Extent comparison_extent(const Expr *expr, const Extent *a, const Extent *b) {
    Domain domain = type_domain(expr->operands[0]->type);
    if (expr->kind == EXPR_EQUAL)
        return truths(true, !all_below(domain, a, b->least, false) &&
                                !all_below(domain, b, a->least, false));
    bool or_equal = expr->kind == EXPR_LESS_EQUAL;
    return truths(!all_below(domain, a, b->least, or_equal),
                  !all_below(domain, b, a->least, !or_equal));
}

// Sums and products are at their extremes where their operands are.
static Extent corner_extent(ExprKind kind, const Extent *a, const Extent *b) {
    Extent extent = extent_of_integers(INT128_GREATEST, INT128_LEAST);
    for (int corner = 0; corner < 4; corner++) {
        Int128 left = corner & 1 ? a->greatest.integer : a->least.integer;
        Int128 right = corner & 2 ? b->greatest.integer : b->least.integer;
        Int128 result = 0;
        if (kind == EXPR_ADD        ? __builtin_add_overflow(left, right, &result)
            : kind == EXPR_SUBTRACT ? __builtin_sub_overflow(left, right, &result)
                                    : __builtin_mul_overflow(left, right, &result)) {
            extent = extent_of_domain(DOMAIN_INTEGER);
            extent.may_overflow = kind != EXPR_SCALE_SATURATE;
            break;
        }
        extent.least.integer = MIN(extent.least.integer, result);
        extent.greatest.integer = MAX(extent.greatest.integer, result);
    }
    return extent;
}

static Extent remainder_extent(const Extent *a, const Extent *b) {
    // One less than the divisor's greatest magnitude, which may itself be 2^127.
    Int128 most = MAX(MAX(b->greatest.integer, 1) - 1, -(MIN(b->least.integer, -1) + 1));
    Extent extent = extent_of_integers(MAX(MIN(a->least.integer, 0), -most),
                                       MIN(MAX(a->greatest.integer, 0), most));
    extent.may_be_null = b->least.integer <= 0 && b->greatest.integer >= 0;
    return extent;
}

static Extent bit_and_extent(const Extent *a, const Extent *b) {
    if (a->least.integer >= 0 || b->least.integer >= 0)
        return extent_of_integers(
            0, MIN(a->least.integer >= 0 ? a->greatest.integer : INT128_GREATEST,
                   b->least.integer >= 0 ? b->greatest.integer : INT128_GREATEST));
    bool narrow = MIN(a->least.integer, b->least.integer) >= INT64_MIN;
    return extent_of_integers(narrow ? INT64_MIN : INT128_LEAST,
                              MAX(a->greatest.integer, b->greatest.integer));
}

static Extent within_extent(const Expr *expr, const Extent *a) {
    Int128 low = expr->low.integer, high = expr->high.integer;
    Extent extent = extent_of_integers(MIN(MAX(a->least.integer, low), high),
                                       MAX(MIN(a->greatest.integer, high), low));
    extent.may_overflow = a->least.integer < low || a->greatest.integer > high;
    return extent;
}

// Loose bounds may lie outside their type.
static int64_t nearest_int64(Int128 value) {
    return (int64_t)MIN(MAX(value, INT64_MIN), INT64_MAX);
}

Shifts shifts_for_extent(const Expr *expr, const Extent *operand) {
    return shifts_between(expr->shifts, nearest_int64(operand->least.integer),
                          nearest_int64(operand->greatest.integer));
}

static Extent shift_extent(const Expr *expr, const Extent *a) {
    Shifts shifts = shifts_for_extent(expr, a);
    int64_t least_amount = SHIFT_LIMIT, greatest_amount = -SHIFT_LIMIT;
    for (uint32_t i = 0; i < shifts.count; i++) {
        least_amount = MIN(least_amount, shifts.amounts[i]);
        greatest_amount = MAX(greatest_amount, shifts.amounts[i]);
    }
    Int128 least = (Int128)nearest_int64(a->least.integer) + least_amount;
    Int128 greatest = (Int128)nearest_int64(a->greatest.integer) + greatest_amount;
    Extent extent = extent_of_integers(nearest_int64(least), nearest_int64(greatest));
    extent.may_overflow = least < INT64_MIN || greatest > INT64_MAX;
    return extent;
}

static Extent quotient_extent(const Expr *expr, const Extent *a) {
    int64_t divisor = (int64_t)expr->low.integer;
    return extent_of_integers(floor_divide(nearest_int64(a->least.integer), divisor),
                              floor_divide(nearest_int64(a->greatest.integer), divisor));
}

static Extent real_extent(const Expr *expr, const Extent *a) {
    return (Extent){.has_values = true,
                    .least.real = wide_to_real(a->least.integer) / expr->low.real,
                    .greatest.real = wide_to_real(a->greatest.integer) / expr->low.real};
}

static Extent call_extent(const Estimate *call) {
    const Function *function = call->expr->function;
    Domain domain = type_domain(call->expr->type);
    if (function->bounds)
        return function->bounds(call);
    if (function->ascends)
        return ascending_extent(call->expr, &call->operands[0].extent);
    Extent extent = domain == DOMAIN_INTEGER
                        ? extent_of_integers(call->expr->least, call->expr->greatest)
                        : extent_of_domain(domain);
    extent.may_overflow = function->may_fail;
    return extent;
}

// A strict operation is NULL where an operand is. This gives its values where none is NULL.
static Extent strict_values(const Estimate *node, const Extent *a, const Extent *b,
                            const Evidence *evidence) {
    const Expr *expr = node->expr;
    Extent constant = extent_of_integers(expr->low.integer, expr->low.integer),
           zero = extent_of_integers(0, 0);
    Extent any = extent_of_domain(type_domain(expr->type));
    bool is_exact = type_domain(expr->type) == DOMAIN_INTEGER;
    switch (expr->kind) {
    case EXPR_NOT: return truths(may_be_true(a), may_be_false(a));
    case EXPR_RANGE: return range_extent(expr, a, evidence);
    case EXPR_IN_LIST: return list_extent(expr, a, evidence);
    case EXPR_IS_NAN: return truths(true, a->may_be_nan);
    case EXPR_EQUAL:
    case EXPR_LESS:
    case EXPR_LESS_EQUAL: return comparison_extent(expr, a, b);
    case EXPR_ADD:
    case EXPR_SUBTRACT:
    case EXPR_MULTIPLY: return is_exact ? corner_extent(expr->kind, a, b) : any;
    case EXPR_SCALE_SATURATE: return corner_extent(expr->kind, a, &constant);
    case EXPR_NEGATE: return is_exact ? corner_extent(EXPR_SUBTRACT, &zero, a) : any;
    case EXPR_DIVIDE:
    case EXPR_REMAINDER: any.may_be_null = true; return is_exact ? remainder_extent(a, b) : any;
    case EXPR_BIT_AND: return bit_and_extent(a, b);
    case EXPR_WITHIN: return within_extent(expr, a);
    case EXPR_ZONE_SHIFT: return shift_extent(expr, a);
    case EXPR_FLOOR_DIVIDE: return quotient_extent(expr, a);
    case EXPR_FLOOR_MODULO: return extent_of_integers(0, expr->low.integer - 1);
    case EXPR_LIKE:
    case EXPR_REGEX: return truths(true, true);
    case EXPR_RETYPE:
    case EXPR_TRY: return *a;
    case EXPR_TO_REAL: return real_extent(expr, a);
    case EXPR_EXACT_ORDER: return any;
    case EXPR_CALL:
    case EXPR_HOST_CALL: return call_extent(node);
    // These are not strict: node_extent has them.
    case EXPR_COLUMN:
    case EXPR_CONSTANT:
    case EXPR_NULL:
    case EXPR_AND:
    case EXPR_OR:
    case EXPR_IS_NULL:
    case EXPR_COALESCE:
    case EXPR_WHEN:
    case EXPR_UNLESS: break;
    }
    UNREACHABLE();
}

static Extent strict_extent(const Estimate *node, const Evidence *evidence) {
    const Extent *a = &node->operands[0].extent;
    const Extent *b = &node->operands[node->expr->operand_count - 1].extent;
    Extent all = {.has_values = true}, extent = {0};
    for (size_t i = 0; i < node->expr->operand_count; i++) {
        const Extent *operand = &node->operands[i].extent;
        all.may_overflow |= operand->may_overflow;
        if (node->expr->function && node->expr->function->takes_null)
            continue;
        all.has_values &= operand->has_values;
        all.may_be_null |= operand->may_be_null;
    }
    if (all.has_values)
        extent = strict_values(node, a, b, evidence);
    // NaN fails every comparison.
    if (node->expr->type.kind == TYPE_BOOL && extent.has_values && (a->may_be_nan || b->may_be_nan))
        extent.least.integer = 0;
    extent.may_be_null |= all.may_be_null;
    extent.may_overflow |= all.may_overflow;
    if (node->expr->kind == EXPR_TRY) {
        extent.may_be_null |= extent.may_overflow;
        extent.may_overflow = false;
    }
    return extent;
}

static Extent logic_extent(const Estimate *node) {
    bool is_and = node->expr->kind == EXPR_AND;
    // A deciding operand is a false one of AND, or a true one of OR.
    bool may_decide = false, all_may_pass = true, may_be_null = false, may_overflow = false;
    bool still_open = true;
    for (size_t i = 0; still_open && i < node->expr->operand_count; i++) {
        const Extent *operand = &node->operands[i].extent;
        bool passes = is_and ? may_be_true(operand) : may_be_false(operand);
        may_decide |= is_and ? may_be_false(operand) : may_be_true(operand);
        all_may_pass &= passes;
        may_be_null |= operand->may_be_null;
        may_overflow |= operand->may_overflow;
        still_open = passes || operand->may_be_null || operand->may_overflow;
    }
    Extent extent = is_and ? truths(may_decide, all_may_pass) : truths(all_may_pass, may_decide);
    extent.may_be_null = may_be_null && still_open;
    extent.may_overflow = may_overflow;
    return extent;
}

static Extent coalesce_extent(Domain domain, const Extent *a, const Extent *b) {
    if (!a->may_be_null)
        return *a;
    Extent extent = a->has_values ? *a : *b;
    if (a->has_values && b->has_values)
        extent = domain != DOMAIN_INTEGER
                     ? extent_of_domain(domain)
                     : extent_of_integers(MIN(a->least.integer, b->least.integer),
                                          MAX(a->greatest.integer, b->greatest.integer));
    extent.may_be_null = b->may_be_null;
    extent.may_be_nan = a->may_be_nan || b->may_be_nan;
    extent.may_overflow = a->may_overflow || b->may_overflow;
    return extent;
}

static Extent condition_extent(bool wanted, const Extent *value, const Extent *condition) {
    bool may_hold = may_be_true(condition);
    bool may_not_hold = may_be_false(condition) || condition->may_be_null;
    Extent extent = (wanted ? may_hold : may_not_hold) ? *value : (Extent){0};
    extent.may_be_null |= wanted ? may_not_hold : may_hold;
    extent.may_overflow |= condition->may_overflow;
    return extent;
}

static Extent node_extent(const Estimate *node, const Evidence *evidence) {
    const Expr *expr = node->expr;
    Domain domain = type_domain(expr->type);
    if (expr->kind == EXPR_COLUMN)
        return evidence->column(evidence->context, expr->column);
    if (expr->kind == EXPR_NULL)
        return (Extent){.may_be_null = true};
    if (expr->kind == EXPR_CONSTANT)
        return domain == DOMAIN_REAL && isnan(expr->low.real)
                   ? extent_of_domain(domain)
                   : (Extent){.has_values = true, .least = expr->low, .greatest = expr->low};
    if (expr->kind == EXPR_AND || expr->kind == EXPR_OR)
        return logic_extent(node);
    if (expr->kind == EXPR_IS_NULL) {
        const Extent *operand = &node->operands[0].extent;
        Extent extent = truths(operand->has_values || operand->may_overflow, operand->may_be_null);
        extent.may_overflow = operand->may_overflow;
        return extent;
    }
    if (expr->kind == EXPR_COALESCE)
        return coalesce_extent(domain, &node->operands[0].extent, &node->operands[1].extent);
    if (expr->kind == EXPR_WHEN || expr->kind == EXPR_UNLESS)
        return condition_extent(expr->kind == EXPR_WHEN, &node->operands[0].extent,
                                &node->operands[1].extent);
    return strict_extent(node, evidence);
}

typedef struct Estimator {
    const Evidence *evidence;
    Estimate **known; // a hash table of the finished nodes that have operands
    size_t capacity;  // a power of two, more than twice the count
    size_t count;
    Arena *arena;
    Error *error;
} Estimator;

static Estimate **place_of(const Estimator *estimator, const Expr *expr) {
    size_t mask = estimator->capacity - 1, place = expr_hash(expr) & mask;
    while (estimator->known[place] && estimator->known[place]->expr != expr)
        place = (place + 1) & mask;
    return &estimator->known[place];
}

static bool remember(Estimator *estimator, Estimate *node) {
    if (2 * ++estimator->count >= estimator->capacity) {
        Estimator old = *estimator;
        estimator->capacity *= 4;
        TRY(estimator->known =
                ARENA_ZEROED(estimator->arena, Estimate *, estimator->capacity, estimator->error));
        for (size_t i = 0; i < old.capacity; i++)
            if (old.known[i])
                *place_of(estimator, old.known[i]->expr) = old.known[i];
    }
    node->first_use = *place_of(estimator, node->expr) = node;
    node->uses = 1;
    return true;
}

static bool estimate_node(Estimator *estimator, const Expr *expr, Estimate *result) {
    Estimate *known = expr->operand_count ? *place_of(estimator, expr) : NULL;
    if (known) {
        known->uses++;
        *result = *known;
        return true;
    }
    bool is_column = expr->kind == EXPR_COLUMN;
    *result = (Estimate){.expr = expr,
                         .sole_column = is_column ? expr->column : NO_COLUMN,
                         .reads_columns = is_column};
    if (expr->operand_count)
        TRY(result->operands =
                ARENA_ARRAY(estimator->arena, Estimate, expr->operand_count, estimator->error));
    unsigned deepest = 0, next_deepest = 0;
    for (size_t i = 0; i < expr->operand_count; i++) {
        Estimate *operand = &result->operands[i];
        TRY(estimate_node(estimator, expr->operands[i], operand));
        if (operand->reads_columns) {
            bool agrees = !result->reads_columns || result->sole_column == operand->sole_column;
            result->sole_column = agrees ? operand->sole_column : NO_COLUMN;
            result->reads_columns = true;
        }
        next_deepest = MAX(next_deepest, MIN(deepest, operand->stack_depth));
        deepest = MAX(deepest, operand->stack_depth);
    }
    result->stack_depth = MAX(deepest, next_deepest + 1);
    result->extent = node_extent(result, estimator->evidence);
    return !expr->operand_count || remember(estimator, result);
}

bool estimate(const Expr *expr, const Evidence *evidence, Arena *arena, Estimate *result,
              Error *error) {
    Estimate *known[32] = {0};
    return estimate_node(&(Estimator){evidence, known, COUNT_OF(known), 0, arena, error}, expr,
                         result);
}

bool predicate_may_hold(const Expr *predicate, const Evidence *evidence, Memory *memory) {
    Arena scratch = {.memory = memory};
    Estimate root;
    Error ignored;
    bool may_be = !estimate(predicate, evidence, &scratch, &root, &ignored) ||
                  !extent_is_never_true(&root.extent);
    arena_free(&scratch);
    return may_be;
}
