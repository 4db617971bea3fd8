// The backend counts the groups and their accumulators, and any details gather what those cannot
// tell. If there are details, a join brings each group's columns together. The measures' results
// are then computed from those, on the host, and the shaping filters and orders the rows.
//
// A shard stops before the join. Its summary has a row of accumulators for each group, and a row
// with a count of 0 for each group of each detail. --merge takes those in again.
#include "host/operator/aggregate/aggregate.h"

#include "host/backend/host_rows.h"
#include "host/operator/aggregate/measures.h"
#include "host/operator/aggregate/merge.h"
#include "host/operator/aggregate/visit.h"
#include "host/operator/having/shaping.h"

// Nanoseconds of one thread's time on the CPU, for each row of each further count of distinct
// values. The choice of device judges the first by a sample.
#define DISTINCT_COST 30.0
// The same for the deviation of floats.
#define BANDS_COST 20.0

typedef struct AggregateOperator {
    Operator base;
    Plan *plan;
    Measures measures;
    bool has_counter; // a bare count needs none, and distinct values can give the counts themselves
    bool has_join;
    GroupJoin join;
    Shaping shaping;
} AggregateOperator;

static size_t key_count_of(const AggregateOperator *self) {
    return self->measures.groups.shape.key_count;
}

// ---- Binding

static bool bind_shard_columns(AggregateOperator *self, Error *error) {
    TRY(merge_bind_accumulators(&self->measures.groups, error));
    for (Detail *detail = self->measures.details; detail; detail = detail->next)
        TRY(detail_bind_shard_columns(detail, error) &&
            shaping_add_key(&self->shaping, detail->first_result, error));
    return true;
}

// A quantile's type, and so its digits, follow from that of its values, and text does not show all.
static bool check_text_shard(const AggregateOperator *self, Error *error) {
    for (const Detail *detail = self->measures.details; detail; detail = detail->next) {
        if (detail->kind != DETAIL_QUANTILES)
            continue;
        Type type = detail->grouping.shape.keys[key_count_of(self)];
        if (type.kind == TYPE_FLOAT32 || type.kind == TYPE_UINT64 ||
            (type.kind == TYPE_DECIMAL && !type.scale) ||
            (type_is_temporal(type) && type.scale > QUANTILE_TIME_SCALE))
            return FAIL(error,
                        "--shard: the values of %s are %s, which text does not keep for --merge; "
                        "write the shards' results as .col",
                        detail->name, type_name(type).text);
    }
    return true;
}

static bool bind_final_columns(AggregateOperator *self, Error *error) {
    const Measures *measures = &self->measures;
    for (const Measure *measure = measures->items; measure < measures->items + measures->count;
         measure++)
        if (!plan_add_result_column(self->plan, measure->field, error))
            return !self->plan->query->merge &&
                   FAIL_AT(error, "--%s", measure->aggregate->function);
    self->has_join = measures->details;
    TRY(!self->has_join || join_bind(&self->join, &measures->groups, error));
    for (Detail *detail = measures->details; detail; detail = detail->next)
        TRY(detail_bind_results(detail, &self->join, error));
    return true;
}

static bool bind_columns(AggregateOperator *self, Error *error) {
    Plan *plan = self->plan;
    const Grouping *groups = &self->measures.groups;
    TRY(measures_bind(&self->measures, error));
    for (size_t key = 0; key < key_count_of(self); key++)
        TRY((plan_add_result_column(plan, groups->key_columns.fields[key], error) ||
             grouping_fail(groups, error)) &&
            shaping_add_key(&self->shaping, key, error));
    return plan_add_result_column(plan, (Field){.name = "count", .type = type_of(TYPE_INT64)},
                                  error) &&
           (plan->query->shard.count ? bind_shard_columns : bind_final_columns)(self, error);
}

// The first detail that groups by values, or NULL.
static Detail *first_of_values(const AggregateOperator *self) {
    Detail *detail = self->measures.details;
    while (detail && (detail->quantiles || detail->kind == DETAIL_BANDS))
        detail = detail->next;
    return detail;
}

static void declare_costs(const AggregateOperator *self) {
    Workload *workload = &self->plan->workload;
    const Detail *first = first_of_values(self);
    for (const Detail *detail = self->measures.details; detail; detail = detail->next)
        workload->row_nanoseconds += detail->kind == DETAIL_BANDS ? BANDS_COST : 0;
    if (!first)
        return;
    workload->group_keys = (TermList){first->grouping.keys, first->grouping.shape.key_count};
    workload->counts_groups_again = key_count_of(self) > 0;
    for (const Detail *detail = first->next; detail; detail = detail->next)
        workload->row_nanoseconds += detail->kind == DETAIL_DISTINCT ? DISTINCT_COST : 0;
}

static void share_memory(AggregateOperator *self) {
    uint32_t counters = self->has_counter;
    for (const Detail *detail = self->measures.details; detail; detail = detail->next)
        counters += !detail->quantiles;
    uint32_t siblings = self->measures.groups.shape.siblings = MAX(counters, 1U) - 1;
    for (Detail *detail = self->measures.details; detail; detail = detail->next)
        detail->grouping.shape.siblings = siblings;
}

// ---- Counting

static bool open_counters(Operator *base, Scan *scan, Error *error) {
    AggregateOperator *self = (AggregateOperator *)base;
    for (Detail *detail = self->measures.details; detail; detail = detail->next)
        TRY(detail_open(detail, scan->backend, error));
    return !self->has_counter || grouping_open(&self->measures.groups, scan->backend, error);
}

static void close_counters(AggregateOperator *self) {
    grouping_close(&self->join.grouping);
    for (Detail *detail = self->measures.details; detail; detail = detail->next)
        detail_close(detail);
    grouping_close(&self->measures.groups);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    AggregateOperator *self = (AggregateOperator *)base;
    TRY(!self->has_counter || grouping_consume(&self->measures.groups, batch, error));
    for (Detail *detail = self->measures.details; detail; detail = detail->next)
        TRY(detail_consume(detail, batch, error));
    return true;
}

// ---- A shard's rows

typedef struct ShardRows {
    AggregateOperator *self;
    size_t first; // the summary's column of the grouping's first after the keys
} ShardRows;

static bool fill_with_nulls(const AggregateOperator *self, Chunk *rows, Arena *arena,
                            Error *error) {
    const Schema *schema = &self->shaping.columns;
    rows->count = schema->count;
    TRY(rows->vectors = ARENA_ARRAY(arena, Vector, schema->count, error));
    for (size_t i = 0; i < schema->count; i++)
        TRY(vector_constant(schema->fields[i].type, i == key_count_of(self) ? &(Scalar){0} : NULL,
                            rows->rows, arena, &rows->vectors[i], error));
    return true;
}

static bool add_shard_rows(void *context, Executor *executor, const Chunk *given, Error *error) {
    const ShardRows *source = context;
    size_t keys = key_count_of(source->self);
    Chunk groups, rows = {.rows = given->rows};
    TRY(fetch_groups(executor, given, &groups, error) &&
        fill_with_nulls(source->self, &rows, &executor->arena, error));
    for (size_t i = 0; i < groups.count; i++)
        rows.vectors[i < keys ? i : source->first + i - keys] = groups.vectors[i];
    // A detail has no use for its NULLs.
    const uint64_t *kept = source->first == keys ? NULL : groups.vectors[keys].validity;
    return shaping_add(&source->self->shaping, &rows, kept, 0, error);
}

static bool add_shard_groups(AggregateOperator *self, Error *error) {
    ShardRows source = {self, key_count_of(self)};
    TRY(!self->has_counter ||
        grouping_visit(&self->measures.groups, 0, add_shard_rows, &source, error));
    grouping_close(&self->measures.groups);
    for (Detail *detail = self->measures.details; detail; detail = detail->next) {
        source.first = detail->first_result;
        TRY(grouping_visit(&detail->grouping, 0, add_shard_rows, &source, error));
        detail_close(detail);
    }
    return true;
}

// ---- The final rows

static bool join_groups(void *context, Executor *executor, const Chunk *groups, Error *error) {
    AggregateOperator *self = context;
    const Vector *counts = groups->vectors + key_count_of(self);
    JoinRows rows = {groups->rows, groups->vectors,
                     counts,       0,
                     counts + 1,   groups->count - key_count_of(self) - 1};
    return join_add(&self->join, executor, rows, error);
}

// Each source is freed as soon as the join has its rows.
static bool fill_join(AggregateOperator *self, Backend *backend, Error *error) {
    Grouping *groups = &self->measures.groups;
    TRY(grouping_open(&self->join.grouping, backend, error) &&
        (!self->has_counter || grouping_visit(groups, 0, join_groups, self, error)));
    grouping_close(groups);
    for (Detail *detail = self->measures.details; detail; detail = detail->next) {
        TRY(detail_finish(detail, &self->join,
                          !self->has_counter && detail == first_of_values(self), error));
        detail_close(detail);
    }
    return true;
}

static bool compute_rows(AggregateOperator *self, Chunk groups, Arena *arena, Error *error) {
    const Measures *measures = &self->measures;
    size_t keys = key_count_of(self), width = keys + 1 + measures->count;
    Chunk rows = {groups.rows, width, ARENA_ARRAY(arena, Vector, width, error)};
    TRY(rows.vectors);
    memcpy(rows.vectors, groups.vectors, (keys + 1) * sizeof *rows.vectors);
    // The join's own count is in the way. The keys are not read again.
    groups.vectors += self->has_join;
    const Vector *totals = groups.vectors + keys + 1;
    if (self->plan->query->merge)
        TRY(merge_restore_counts(&measures->groups, &groups, arena, &rows.vectors[keys], error));
    else if (self->has_join)
        TRY(counts_of_sums(totals - 1, arena, &rows.vectors[keys], error));
    for (size_t i = 0; i < measures->count; i++)
        TRY(measure_result(&measures->items[i], totals, arena, &rows.vectors[keys + 1 + i], error));
    return shaping_add(&self->shaping, &rows, NULL, 0, error);
}

static bool add_final_rows(void *context, Executor *executor, const Chunk *given, Error *error) {
    Arena scratch = {.memory = executor->arena.memory};
    Chunk groups;
    bool added = fetch_groups(executor, given, &groups, error) &&
                 compute_rows(context, groups, &scratch, error);
    arena_free(&scratch);
    return added;
}

// A counter can leave out most groups itself if they are ranked by one of its counts. A merge
// checks every group's.
static uint64_t ask_for_top(AggregateOperator *self) {
    size_t keys = key_count_of(self), column = 0;
    uint64_t top = self->plan->query->merge ? 0 : shaping_top(&self->shaping, &column);
    TRY(top && column >= keys);
    const Measure *measure = column > keys ? &self->measures.items[column - keys - 1] : NULL;
    TRY(!measure || measure->aggregate->kind == AGGREGATE_COUNT_DISTINCT);
    if (self->has_join)
        join_rank_by(&self->join, measure ? measure->detail->first_result : NO_COLUMN);
    return top;
}

static bool add_final_groups(AggregateOperator *self, Backend *backend, Error *error) {
    return (!self->has_join || fill_join(self, backend, error)) &&
           grouping_visit(self->has_join ? &self->join.grouping : &self->measures.groups,
                          ask_for_top(self), add_final_rows, self, error);
}

// Without keys there is always a row. This is it if no counter has one: the measures had no values.
static bool add_only_row(AggregateOperator *self, uint64_t count, Error *error) {
    Arena *arena = &self->plan->arena;
    Chunk row = {.rows = 1};
    TRY(fill_with_nulls(self, &row, arena, error) &&
        vector_constant(type_of(TYPE_INT64), &(Scalar){.integer = count}, 1, arena, row.vectors,
                        error));
    for (size_t i = 0; !self->plan->query->shard.count && i < self->measures.count; i++)
        if (self->measures.items[i].aggregate->kind == AGGREGATE_COUNT_DISTINCT)
            row.vectors[1 + i] = row.vectors[0];
    return shaping_add(&self->shaping, &row, NULL, 0, error);
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    AggregateOperator *self = (AggregateOperator *)base;
    bool is_shard = self->plan->query->shard.count;
    uint64_t selected = scan->report->selected;
    bool has_groups = selected && (self->has_counter || self->has_join);
    TRY(shaping_open(&self->shaping, scan->backend, error) &&
        (has_groups || key_count_of(self) || add_only_row(self, selected, error)));
    TRY(is_shard ? add_shard_groups(self, error)
                 : !has_groups || add_final_groups(self, scan->backend, error));
    // A whole summary may need their memory, on the host and on a device, to be put in order.
    if (!self->shaping.spec.limit.given)
        close_counters(self);
    return (*result = shaping_finish(&self->shaping, error));
}

// ---- The operator

static void explain(const Operator *base, const Notes *out) {
    const AggregateOperator *self = (const AggregateOperator *)base;
    const Measures *measures = &self->measures;
    note(out, "count:   %zu keys, %zu measures", key_count_of(self), measures->count);
    for (const Measure *measure = measures->items;
         !self->plan->query->shard.count && measure < measures->items + measures->count;
         measure++) {
        AggregateKind kind = measure->aggregate->kind;
        if (kind == AGGREGATE_AVG || kind == AGGREGATE_STDDEV || measure->is_shifted)
            note(out, "on host: %s from its sums, once for each group", measure->field.name);
        if (kind == AGGREGATE_QUANTILE && !measure->first)
            note(out, "on host: the values of %s%s", measure->field.name,
                 quantiles_suit_a_device(measure->detail->quantiles)
                     ? ", if they do not fit a GPU's memory"
                     : "");
    }
    shaping_explain(&self->shaping, out);
}

static void close_operator(Operator *base) {
    AggregateOperator *self = (AggregateOperator *)base;
    shaping_close(&self->shaping);
    close_counters(self);
}

Operator *aggregate_bind(Plan *plan, Destinations *destinations, Error *error) {
    static const OperatorOps ops = {.open = open_counters,
                                    .consume = consume,
                                    .finish = finish,
                                    .explain = explain,
                                    .close = close_operator};
    AggregateOperator *self = ARENA_ZEROED(&plan->arena, AggregateOperator, 1, error);
    TRY(self);
    self->base.ops = &ops;
    self->plan = self->measures.groups.plan = self->shaping.plan = plan;
    TRY((bind_columns(self, error) || (plan->query->merge && FAIL_AT(error, "--merge"))) &&
        shaping_bind(&self->shaping, error));
    const Format *format = destinations->roles[ROLE_RESULT].format;
    TRY(!plan->query->shard.count || (format && format->is_binary) ||
        check_text_shard(self, error));
    declare_costs(self);
    const CounterShape *shape = &self->measures.groups.shape;
    bool is_counted_by_values = self->has_join && first_of_values(self);
    self->has_counter =
        shape->accumulator_count || ((shape->key_count || self->has_join) && !is_counted_by_values);
    share_memory(self);
    return &self->base;
}
