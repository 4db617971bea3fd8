#include "host/operator/aggregate/measures.h"

#include "host/expr/nodes.h"
#include "host/expr/syntax.h"
#include "host/expr/text_doubts.h"
#include "host/operator/aggregate/deviation.h"
#include "host/operator/aggregate/exact.h"
#include "host/operator/aggregate/merge.h"

// ---- Binding

typedef struct Binding {
    Measures *measures;
    Measure *measure;
    const char *flag;
    Text source;       // of the expression
    const Expr *value; // NULL in a merge, whose inputs have the accumulators as columns
} Binding;

static Plan *plan_of(const Binding *binding) {
    return binding->measures->groups.plan;
}

static const char *part_name(const Binding *binding, const char *part, Error *error) {
    return arena_format(&plan_of(binding)->arena, error, "%s.%s", binding->measure->field.name,
                        part);
}

static bool add_accumulator(const Binding *binding, AccumulatorKind kind, const char *name,
                            Error *error) {
    Grouping *groups = &binding->measures->groups;
    return name && (binding->value ? grouping_add(groups, kind, binding->value, name, error)
                                   : merge_add_column(groups, kind, name, error));
}

static bool bind_total(Binding *binding, AccumulatorKind kind, Error *error) {
    Measure *measure = binding->measure;
    const Grouping *groups = &binding->measures->groups;
    TRY(add_accumulator(binding, kind, measure->field.name, error));
    measure->field = merge_field_of_accumulator(groups, measure->first);
    return true;
}

// NAME.n: how many values are not NULL.
static bool add_value_count(const Binding *binding, Error *error) {
    Grouping *groups = &binding->measures->groups;
    const char *name = part_name(binding, "n", error);
    TRY(name);
    if (!binding->value)
        return merge_add_exact_sum(groups, name, error);
    Builder builder = {&groups->plan->arena, binding->value->source, error};
    const Expr *present =
        node_not(&builder, node_unary(&builder, EXPR_IS_NULL, type_of(TYPE_BOOL), binding->value));
    return present && grouping_add(groups, ACCUMULATOR_SUM, present, name, error);
}

static bool is_shared_by(const Detail *detail, DetailKind kind, Text source) {
    return detail->kind == kind && text_compare(detail->source, source) == 0 &&
           detail->result_count < MOST_SHARED_QUANTILES;
}

static bool bind_detail(Binding *binding, DetailKind kind, Error *error) {
    Measure *measure = binding->measure;
    Detail **link = &binding->measures->details;
    while (*link && !is_shared_by(*link, kind, binding->source))
        link = &(*link)->next;
    if (!*link) {
        Detail added = {kind, measure->field.name, .source = binding->source};
        TRY((*link = PLAN_NEW(plan_of(binding), added, error)) &&
            detail_bind(*link, &binding->measures->groups, binding->flag, binding->value, error));
    }
    Detail *detail = measure->detail = *link;
    measure->first = kind == DETAIL_QUANTILES ? detail->result_count : 0;
    measure->field.type = detail_result_type(detail);
    detail->result_count = measure->first + 1;
    if (detail->quantiles)
        quantiles_add_fraction(detail->quantiles, measure->aggregate->fraction);
    return true;
}

static bool is_of_floats(const Binding *binding, bool *floats, Error *error) {
    if (binding->value) {
        *floats = type_domain(binding->value->type) == DOMAIN_REAL;
        return true;
    }
    for (const Detail *detail = binding->measures->details; detail; detail = detail->next)
        *floats |= is_shared_by(detail, DETAIL_BANDS, binding->source);
    const char *band = part_name(binding, "band", error);
    *floats |= band && merge_has_column(plan_of(binding), band);
    return band;
}

// A column of nothing but words like `n/a` is NULL to whatever takes numbers.
static bool read_as_numbers(Binding *binding, Error *error) {
    Scope scope = plan_scope(plan_of(binding));
    return !binding->value ||
           ((binding->value = null_words_as_null(binding->value, &scope, error)) &&
            (binding->value = expr_widened(binding->value, scope.arena, error)));
}

static bool is_exact_number(const Expr *expr) {
    return type_is_number(expr->type) && type_domain(expr->type) == DOMAIN_INTEGER &&
           !expr->duration && expr->least > INT128_LEAST && expr->greatest < INT128_GREATEST;
}

static bool is_small_constant(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && expr->low.integer >= INT32_MIN &&
           expr->low.integer <= INT32_MAX;
}

// Takes the constants that are added to an exact number off it.
static const Expr *without_offset(const Expr *value, Int128 *offset) {
    TRY(is_exact_number(value));
    if (value->kind != EXPR_ADD && value->kind != EXPR_SUBTRACT)
        return value;
    bool is_left = value->kind == EXPR_ADD && is_small_constant(value->operands[0]);
    const Expr *constant = value->operands[!is_left];
    if (!is_small_constant(constant))
        return value;
    *offset += value->kind == EXPR_ADD ? constant->low.integer : -constant->low.integer;
    return without_offset(value->operands[is_left], offset);
}

static bool is_same_value(const Expr *a, const Expr *b) {
    return a == b ||
           (a && a->kind == EXPR_COLUMN && b->kind == EXPR_COLUMN && a->column == b->column);
}

// The shards' summaries have a column for each sum, which a merge adds up.
static bool bind_sum(Binding *binding, Error *error) {
    Measure *measure = binding->measure;
    const Measure *first = NULL, *last = NULL;
    if (binding->value && !plan_of(binding)->query->shard.count)
        measure->summed = without_offset(binding->value, &measure->offset);
    for (const Measure *other = binding->measures->items; measure->summed && other < measure;
         other++) {
        if (!is_same_value(other->summed, measure->summed))
            continue;
        first = first ? first : other;
        last = other;
    }
    if (!first)
        return bind_total(binding, ACCUMULATOR_SUM, error);
    measure->values = last->is_shifted ? last->values : measure->first;
    measure->is_shifted = true;
    measure->first = first->first;
    measure->offset -= first->offset;
    measure->field.type = first->field.type;
    binding->value = measure->summed;
    return last->is_shifted || add_value_count(binding, error);
}

static bool bind_min(Binding *binding, Error *error) {
    return bind_total(binding, ACCUMULATOR_MIN, error);
}

static bool bind_max(Binding *binding, Error *error) {
    return bind_total(binding, ACCUMULATOR_MAX, error);
}

static bool bind_avg(Binding *binding, Error *error) {
    return read_as_numbers(binding, error) &&
           add_accumulator(binding, ACCUMULATOR_SUM, part_name(binding, "total", error), error) &&
           add_value_count(binding, error);
}

static bool bind_stddev(Binding *binding, Error *error) {
    bool floats = false;
    TRY(read_as_numbers(binding, error) && is_of_floats(binding, &floats, error));
    return floats ? bind_detail(binding, DETAIL_BANDS, error)
                  : deviation_add_sums(&binding->measures->groups, binding->value,
                                       binding->measure->field.name, error) &&
                        add_value_count(binding, error);
}

static bool bind_count_distinct(Binding *binding, Error *error) {
    return bind_detail(binding, DETAIL_DISTINCT, error);
}

static bool bind_quantile(Binding *binding, Error *error) {
    Scope scope = plan_scope(plan_of(binding));
    return (!binding->value ||
            (binding->value = null_words_as_null(binding->value, &scope, error))) &&
           bind_detail(binding, DETAIL_QUANTILES, error);
}

static bool (*const binders[])(Binding *binding, Error *error) = {
#define AGGREGATE(id, name, argument, setter, help, bind, result) bind,
#include "host/query/aggregates.def"
#undef AGGREGATE
};

static bool bind_measure(Binding *binding, const Aggregate *aggregate, Error *error) {
    const Grouping *groups = &binding->measures->groups;
    Plan *plan = groups->plan;
    Scope scope = plan_scope(plan);
    const char *name = NULL;
    const Syntax *syntax = syntax_parse(aggregate->text, &name, &plan->arena, error);
    TRY(syntax && (plan->query->merge ||
                   (binding->value = bind_value(aggregate->text, &scope, &name, error))));
    TRY(name || (name = arena_format(&plan->arena, error, "%s(%s)", aggregate->function,
                                     aggregate->argument)));
    binding->source = syntax->text;
    Measure *measure = binding->measure;
    *measure = (Measure){aggregate,
                         {.name = name, .type = type_of(TYPE_FLOAT64)},
                         .first = groups->shape.accumulator_count};
    TRY(binders[aggregate->kind](binding, error));
    measure->count = measure->detail ? 0 : groups->shape.accumulator_count - measure->first;
    return true;
}

bool measures_bind(Measures *measures, Error *error) {
    Grouping *groups = &measures->groups;
    Plan *plan = groups->plan;
    const Query *query = plan->query;
    TRY((query->merge ? merge_bind_keys(groups, query->count_by, error)
                      : grouping_bind_keys(groups, query->count_by, error)) &&
        (measures->items = ARENA_ARRAY(&plan->arena, Measure, query->aggregate_count, error)));
    for (; measures->count < query->aggregate_count; measures->count++) {
        const Aggregate *aggregate = &query->aggregates[measures->count];
        Binding binding = {measures, &measures->items[measures->count],
                           .flag = arena_format(&plan->arena, error, "--%s", aggregate->function)};
        TRY(binding.flag);
        if (!bind_measure(&binding, aggregate, error))
            return !query->merge && FAIL_AT(error, "%s", binding.flag);
    }
    return !query->merge || merge_add_count(groups, "count", error);
}

// ---- Results

// Only a damaged summary has a sum that is no count.
static uint64_t count_at(const Vector *sums, uint32_t row) {
    Int128 sum = vector_is_valid(sums, row) ? ((const Int128 *)sums->data)[row] : 0;
    return sum >= 0 && sum <= INT64_MAX ? (uint64_t)sum : 0;
}

bool counts_of_sums(const Vector *sums, Arena *arena, Vector *counts, Error *error) {
    uint64_t *values = vector_allocate(type_of(TYPE_INT64), sums->rows, arena, counts, error);
    for (uint32_t row = 0; values && row < sums->rows; row++)
        values[row] = count_at(sums, row);
    return values;
}

static Value mean_of_sum(uint64_t values, const Vector *sums, size_t count, uint32_t row) {
    (void)count;
    if (!values || !vector_is_valid(sums, row))
        return value_flagged(VALUE_IS_NULL);
    return value_of_real(
        type_domain(sums->type) == DOMAIN_REAL
            ? ((const double *)sums->data)[row] / (double)values
            : exact_mean(((const Int128 *)sums->data)[row], values, sums->type.scale));
}

typedef Value Statistic(uint64_t values, const Vector *sums, size_t count, uint32_t row);

// The last of the sums is the number of values.
ALWAYS_INLINE bool compute_statistic(Statistic *statistic, const Vector *sums, size_t count,
                                     Arena *arena, Vector *result, Error *error) {
    double *values = vector_allocate(type_of(TYPE_FLOAT64), sums->rows, arena, result, error);
    uint64_t *validity = values ? bitmap_new(sums->rows, true, arena, error) : NULL;
    TRY(validity);
    for (uint32_t row = 0; row < sums->rows; row++) {
        Value value = statistic(count_at(&sums[count - 1], row), sums, count - 1, row);
        values[row] = isnan(value_real(value)) ? NAN : value_real(value);
        if (value.flags) {
            bitmap_clear(validity, row);
            result->validity = validity;
        }
    }
    return true;
}

// `own` are a measure's accumulators, or else its detail's result.
typedef bool MakeResult(const Measure *measure, const Vector *own, Arena *arena, Vector *result,
                        Error *error);

// A float has been through the join as its bits.
static bool result_as_it_is(const Measure *measure, const Vector *own, Arena *arena, Vector *result,
                            Error *error) {
    (void)arena, (void)error;
    *result = *own;
    result->type = measure->field.type;
    result->statistics = (Statistics){0};
    return true;
}

static bool result_as_count(const Measure *measure, const Vector *own, Arena *arena, Vector *result,
                            Error *error) {
    (void)measure;
    return counts_of_sums(own, arena, result, error);
}

static bool result_of_avg(const Measure *measure, const Vector *own, Arena *arena, Vector *result,
                          Error *error) {
    return compute_statistic(mean_of_sum, own, measure->count, arena, result, error);
}

static bool result_of_stddev(const Measure *measure, const Vector *own, Arena *arena,
                             Vector *result, Error *error) {
    return measure->detail
               ? result_as_it_is(measure, own, arena, result, error)
               : compute_statistic(deviation_of_sums, own, measure->count, arena, result, error);
}

static bool result_of_shifted_sum(const Measure *measure, const Vector *totals, Arena *arena,
                                  Vector *result, Error *error) {
    const Vector *sums = &totals[measure->first];
    Int128 *values = vector_allocate(measure->field.type, sums->rows, arena, result, error);
    TRY(values);
    result->validity = sums->validity;
    for (uint32_t row = 0; row < sums->rows; row++) {
        Int128 sum = vector_is_valid(sums, row) ? ((const Int128 *)sums->data)[row] : 0;
        if (__builtin_add_overflow(sum, measure->offset * count_at(&totals[measure->values], row),
                                   &values[row]))
            return accumulator_overflows(
                &(Accumulator){ACCUMULATOR_SUM, .name = measure->field.name}, error);
    }
    return true;
}

bool measure_result(const Measure *measure, const Vector *totals, Arena *arena, Vector *result,
                    Error *error) {
    static MakeResult *const makers[] = {
#define AGGREGATE(id, name, argument, setter, help, bind, make) make,
#include "host/query/aggregates.def"
#undef AGGREGATE
    };
    if (measure->is_shifted)
        return result_of_shifted_sum(measure, totals, arena, result, error);
    size_t first = measure->first + (measure->detail ? measure->detail->first_result : 0);
    return makers[measure->aggregate->kind](measure, totals + first, arena, result, error);
}
