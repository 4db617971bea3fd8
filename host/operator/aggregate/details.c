#include "host/operator/aggregate/details.h"

#include "host/operator/aggregate/deviation.h"
#include "host/operator/aggregate/merge.h"
#include "host/operator/aggregate/visit.h"

// ---- Binding

// In a shard's summary: the further key, and how many rows have it.
static const char *key_name(const Detail *detail, Error *error) {
    return arena_format(&detail->grouping.plan->arena, error, "%s.%s", detail->name,
                        detail->kind == DETAIL_BANDS ? "band" : "value");
}

static const char *count_name(const Detail *detail, Error *error) {
    return arena_format(&detail->grouping.plan->arena, error, "%s.count", detail->name);
}

static bool bind_grouping(Detail *detail, const Expr *key, Error *error) {
    Grouping *grouping = &detail->grouping;
    const char *flag = grouping->flag;
    TRY(grouping_bind_keys(grouping, grouping->plan->query->count_by, error) &&
        grouping_add_key(grouping, key, error));
    grouping->flag = flag;
    return plan_compute(grouping->plan, grouping->keys[grouping->shape.key_count - 1], error);
}

static bool bind_quantiles(Detail *detail, const Grouping *groups, const Expr *value,
                           Error *error) {
    Plan *plan = groups->plan;
    TRY(quantile_check_type(plan, value, error));
    if (plan->query->shard.count)
        return bind_grouping(detail, value, error);
    const char *name = count_name(detail, error);
    const Expr *weight = NULL;
    return name && (!plan->query->merge || (weight = merge_integers(plan, name, error))) &&
           (detail->quantiles = ARENA_ZEROED(&plan->arena, Quantiles, 1, error)) &&
           quantiles_bind(detail->quantiles, groups, value, weight, error);
}

static bool bind_bands(Detail *detail, const Expr *value, Error *error) {
    Grouping *grouping = &detail->grouping;
    Arena *arena = &grouping->plan->arena;
    const Expr *band = deviation_band(value, arena, error);
    const Expr *units = band ? deviation_units(value, arena, error) : NULL;
    return units && bind_grouping(detail, band, error) &&
           deviation_add_sums(grouping, units, detail->name, error);
}

static bool bind_merged_bands(Detail *detail, const char *key, Error *error) {
    Grouping *grouping = &detail->grouping;
    const Expr *band = merge_integers(grouping->plan, key, error);
    const char *count = band ? count_name(detail, error) : NULL;
    return count && bind_grouping(detail, band, error) &&
           merge_add_exact_sum(grouping, count, error) &&
           deviation_add_sums(grouping, NULL, detail->name, error);
}

bool detail_bind(Detail *detail, const Grouping *groups, const char *flag, const Expr *value,
                 Error *error) {
    Plan *plan = groups->plan;
    detail->grouping = (Grouping){.plan = plan, .flag = flag};
    const char *key = key_name(detail, error);
    TRY(key && (value || (value = merge_column(plan, key, error))));
    switch (detail->kind) {
    case DETAIL_DISTINCT: return bind_grouping(detail, value, error);
    case DETAIL_QUANTILES: return bind_quantiles(detail, groups, value, error);
    case DETAIL_BANDS:
        return plan->query->merge ? bind_merged_bands(detail, key, error)
                                  : bind_bands(detail, value, error);
    }
    UNREACHABLE();
}

Type detail_result_type(const Detail *detail) {
    return detail->quantiles ? detail->quantiles->shape.results
                             : type_of(detail->kind == DETAIL_DISTINCT ? TYPE_INT64 : TYPE_FLOAT64);
}

bool detail_bind_results(Detail *detail, GroupJoin *join, Error *error) {
    if (detail->kind == DETAIL_DISTINCT)
        return join_add_count(join, detail->name, &detail->first_result, error);
    for (size_t i = 0, column = 0; i < detail->result_count; i++) {
        TRY(join_add_values(join, detail_result_type(detail), detail->name, &column, error));
        detail->first_result = column - i;
    }
    return true;
}

bool detail_bind_shard_columns(Detail *detail, Error *error) {
    Plan *plan = detail->grouping.plan;
    const CounterShape *shape = &detail->grouping.shape;
    Field key = {.name = key_name(detail, error), .type = shape->keys[shape->key_count - 1]};
    Field count = {.name = count_name(detail, error), .type = type_of(TYPE_INT64)};
    detail->first_result = plan->result.count;
    return key.name && count.name && plan_add_result_column(plan, key, error) &&
           plan_add_result_column(plan, count, error) &&
           merge_bind_accumulators(&detail->grouping, error);
}

// ---- The scan

bool detail_open(Detail *detail, Backend *backend, Error *error) {
    return detail->quantiles ? quantiles_open(detail->quantiles, backend, error)
                             : grouping_open(&detail->grouping, backend, error);
}

bool detail_consume(Detail *detail, Batch *batch, Error *error) {
    return detail->quantiles ? quantiles_consume(detail->quantiles, batch, error) ||
                                   grouping_fail(&detail->grouping, error)
                             : grouping_consume(&detail->grouping, batch, error);
}

void detail_close(Detail *detail) {
    if (detail->quantiles)
        quantiles_close(detail->quantiles);
    grouping_close(&detail->grouping);
    collector_free(&detail->bands);
}

// ---- The results

typedef struct Delivery {
    Detail *detail;
    GroupJoin *join;
    size_t key_count;
    bool gives_counts;
} Delivery;

// Each row is one value of its group, which counts unless it is NULL.
static bool join_values(void *context, Executor *executor, const Chunk *pairs, Error *error) {
    const Delivery *delivery = context;
    const Vector *values = pairs->vectors + delivery->key_count;
    Vector ones = presence_of(values);
    JoinRows rows = {pairs->rows,
                     pairs->vectors,
                     delivery->gives_counts ? values + 1 : NULL,
                     delivery->detail->first_result,
                     &ones,
                     1};
    return join_add(delivery->join, executor, rows, error);
}

static bool join_results(void *context, Executor *executor, const Chunk *groups, Error *error) {
    const Delivery *delivery = context;
    size_t keys = delivery->key_count;
    JoinRows rows = {
        groups->rows,           groups->vectors,     NULL, delivery->detail->first_result,
        groups->vectors + keys, groups->count - keys};
    return join_add(delivery->join, executor, rows, error);
}

static bool collect_bands(void *context, Executor *executor, const Chunk *groups, Error *error) {
    const Delivery *delivery = context;
    Chunk keys;
    TRY(fetch_groups(executor, groups, &keys, error));
    Chunk sums = {keys.rows, keys.count - delivery->key_count, keys.vectors + delivery->key_count};
    keys.count = delivery->key_count;
    // There the counter has counted rows of summaries, and its first accumulator the values.
    if (delivery->detail->grouping.plan->query->merge) {
        sums.vectors[1] = sums.vectors[0];
        sums = (Chunk){sums.rows, sums.count - 1, sums.vectors + 1};
    }
    Arena scratch = {.memory = executor->arena.memory};
    bool added = bands_add(&delivery->detail->bands, &keys, &sums, &scratch, error);
    arena_free(&scratch);
    return added;
}

bool detail_finish(Detail *detail, GroupJoin *join, bool gives_counts, Error *error) {
    const Grouping *groups = &join->grouping;
    Delivery delivery = {detail, join, groups->shape.key_count, gives_counts};
    GroupVisitor results = {groups->backend, join_results, &delivery};
    switch (detail->kind) {
    case DETAIL_DISTINCT:
        return grouping_visit(&detail->grouping, 0, join_values, &delivery, error);
    case DETAIL_QUANTILES:
        return quantiles_finish(detail->quantiles, &results, error) ||
               grouping_fail(&detail->grouping, error);
    case DETAIL_BANDS:
        bands_init(&detail->bands, &groups->shape, groups->plan->context->memory);
        return grouping_visit(&detail->grouping, 0, collect_bands, &delivery, error) &&
               (bands_finish(&detail->bands, &results, error) ||
                grouping_fail(&detail->grouping, error));
    }
    UNREACHABLE();
}
