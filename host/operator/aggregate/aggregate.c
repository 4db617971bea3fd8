// Each aggregate is lowered to accumulators, as its row in aggregates.def says. The backend counts
// the groups; they are put in order; and each aggregate's result is computed from its accumulators.
// A shard stops before that last step and writes the accumulators, which --merge takes in again.
#include "host/operator/aggregate/aggregate.h"

#include "host/expr/specialise.h"
#include "host/expr/syntax.h"
#include "host/operator/aggregate/group_order.h"
#include "host/operator/aggregate/merge.h"

// A column of the result that comes after the count.
typedef struct AggregateColumn {
    size_t first; // of its accumulators
    size_t count;
    const Expr *result; // of those; NULL for the only one
} AggregateColumn;

typedef struct AggregateOperator {
    Operator base;
    Grouping grouping;
    bool has_counter; // a bare count needs none: the scan has it
    AggregateColumn *columns;
    size_t column_count;
    Backend *cpu; // with its executor, for the results
    Executor *executor;
} AggregateOperator;

// ---- Binding

// Binds an accumulator's input, in which `$` stands for `value`.
static const Expr *bind_input(Plan *plan, const char *input, const Expr *value, Error *error) {
    const char *mark = strchr(input, '$');
    assert(mark);
    const char *name = arena_format(&plan->arena, error, "$%zu", plan->schema.count);
    TRY(name && plan_add_column(plan, (Field){.name = name, .type = value->type, .hidden = true},
                                value, error));
    const char *text = arena_format(&plan->arena, error, "%.*s\"%s\"%s", (int)(mark - input), input,
                                    name, mark + 1);
    Scope scope = plan_scope(plan);
    return text ? bind_value(text, &scope, NULL, error) : NULL;
}

// `value` is NULL for a merge, whose inputs have the accumulators as columns.
static bool add_accumulator(Grouping *grouping, const AccumulatorUse *use, const Expr *value,
                            const char *aggregate, Error *error) {
    Plan *plan = grouping->plan;
    const char *name =
        use->name ? arena_format(&plan->arena, error, "%s.%s", aggregate, use->name) : aggregate;
    TRY(name);
    if (!value)
        return merge_add_column(grouping, use->kind, name, error);
    TRY(!use->input || (value = bind_input(plan, use->input, value, error)));
    return grouping_add(grouping, use->kind, value, name, error);
}

static bool add_column(AggregateOperator *self, const char *name, AggregateColumn column,
                       Error *error) {
    Plan *plan = self->grouping.plan;
    TRY(ARENA_GROW(&plan->arena, self->columns, self->column_count, error));
    self->columns[self->column_count++] = column;
    if (column.result)
        return plan_add_result_column(plan, (Field){.name = name, .type = column.result->type},
                                      error);
    const Accumulator *accumulator = &self->grouping.shape.accumulators[column.first];
    const Expr *input = self->grouping.inputs[column.first].expr;
    Field field = {.name = name, .type = accumulator->type};
    if (accumulator->kind != ACCUMULATOR_SUM && input->kind == EXPR_COLUMN)
        field.duration = plan->schema.fields[input->column].duration;
    return plan_add_result_column(plan, field, error);
}

static const Expr *bind_result(Plan *plan, const AggregateFunction *function,
                               const Accumulator *accumulators, Error *error) {
    Schema schema = {0};
    for (size_t i = 0; i < function->accumulator_count; i++)
        TRY(schema_add(
            &schema, (Field){.name = function->accumulators[i].name, .type = accumulators[i].type},
            &plan->arena, error));
    Scope scope = {.schema = &schema, .zones = &plan->zones, .arena = &plan->arena};
    return bind_value(function->result, &scope, NULL, error);
}

static bool bind_aggregate(AggregateOperator *self, const Aggregate *aggregate, Error *error) {
    Grouping *grouping = &self->grouping;
    Plan *plan = grouping->plan;
    const AggregateFunction *function = aggregate->function;
    Scope scope = plan_scope(plan);
    const char *name;
    const Expr *value = NULL;
    TRY(plan->query->merge ? syntax_parse(aggregate->text, &name, &plan->arena, error) != NULL
                           : (value = bind_value(aggregate->text, &scope, &name, error)) != NULL);
    TRY(name ||
        (name = arena_format(&plan->arena, error, "%s(%s)", function->name, aggregate->text)));
    AggregateColumn column = {grouping->shape.accumulator_count, function->accumulator_count, NULL};
    for (size_t i = 0; i < column.count; i++) {
        TRY(add_accumulator(grouping, &function->accumulators[i], value, name, error));
        // A sum reads words like `n/a` as NULL, and the others must agree with it.
        if (value)
            value = grouping->inputs[column.first].expr;
    }

    const Accumulator *accumulators = grouping->shape.accumulators + column.first;
    if (function->result && !plan->query->shard.count)
        return (column.result = bind_result(plan, function, accumulators, error)) &&
               add_column(self, name, column, error);
    for (size_t i = 0; i < column.count; i++)
        TRY(add_column(self, accumulators[i].name, (AggregateColumn){column.first + i, 1, NULL},
                       error));
    return true;
}

static bool bind_columns(AggregateOperator *self, Error *error) {
    Grouping *grouping = &self->grouping;
    Plan *plan = grouping->plan;
    const Query *query = plan->query;
    TRY(query->merge ? merge_bind_keys(grouping, query->count_by, error)
                     : grouping_bind_keys(grouping, query->count_by, error));
    for (const Field *key = grouping->key_columns.fields;
         key != grouping->key_columns.fields + grouping->key_columns.count; key++)
        TRY(plan_add_result_column(plan, *key, error) || grouping_fail(grouping, error));
    TRY(plan_add_result_column(plan, (Field){.name = "count", .type = type_of(TYPE_INT64)}, error));
    for (size_t i = 0; i < query->aggregate_count; i++)
        if (!bind_aggregate(self, &query->aggregates[i], error))
            return query->merge ? false
                                : FAIL_AT(error, "--%s", query->aggregates[i].function->name);
    return !query->merge || merge_add_count(grouping, "count", error);
}

// ---- Counting

static bool open_counter(Operator *base, Scan *scan, Error *error) {
    AggregateOperator *self = (AggregateOperator *)base;
    return !self->has_counter || grouping_open(&self->grouping, scan->backend, error);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    AggregateOperator *self = (AggregateOperator *)base;
    return !self->has_counter || grouping_consume(&self->grouping, batch, error);
}

// ---- The result

// One row: the number of selected rows, and NULL for each aggregate, which had none to take in.
static bool give_count(Plan *plan, uint64_t count, RowStream **result, Error *error) {
    const Schema *schema = &plan->result;
    Chunk chunk = {1, schema->count, ARENA_ARRAY(&plan->arena, Vector, schema->count, error)};
    TRY(chunk.vectors);
    for (size_t i = 0; i < schema->count; i++)
        TRY(vector_constant(schema->fields[i].type, i ? NULL : &(Scalar){.integer = count}, 1,
                            &plan->arena, &chunk.vectors[i], error));
    ChunkList rows = {PLAN_NEW(plan, chunk, error), 1};
    return rows.chunks && (*result = row_stream_of(rows, &plan->arena, error));
}

// The counter has counted rows of summaries. Their own counts are in its last accumulators.
static bool restore_counts(const Grouping *grouping, Groups *groups, Error *error) {
    size_t first = grouping->shape.accumulator_count - ACCUMULATORS_OF_A_COUNT;
    for (Chunk *chunk = groups->chunks; chunk != groups->chunks + groups->count; chunk++) {
        uint64_t *counts = vector_allocate(type_of(TYPE_INT64), chunk->rows, &grouping->plan->arena,
                                           &chunk->vectors[grouping->shape.key_count], error);
        TRY(counts);
        for (uint32_t row = 0; row < chunk->rows; row++)
            TRY(merge_read_count(grouping, chunk, first, row, &counts[row], error));
        chunk->count -= ACCUMULATORS_OF_A_COUNT;
    }
    return true;
}

static bool compute_result(AggregateOperator *self, const Expr *expr, const Chunk *accumulators,
                           Vector *result, Error *error) {
    Memory *memory = self->grouping.plan->context->memory;
    TRY(self->cpu || (self->cpu = cpu_backend_open(error)));
    TRY(self->executor ||
        (self->executor = self->cpu->ops->open_executor(self->cpu, memory, error)));
    Vector computed = {.type = expr->type, .rows = accumulators->rows};
    Tally tally = {0};
    ComputeTask task = {.result = &computed, .tally = &tally};
    TRY(specialise_value(expr, accumulators, NULL, &self->executor->arena, &task.program, error) &&
        self->cpu->ops->compute(self->executor, &task, 1, error));
    *result = computed;
    return check_overflow(&tally, expr->source, error);
}

// No column lies after its own accumulators, so the columns can take their places.
static bool replace_accumulators(AggregateOperator *self, Chunk *chunk, Error *error) {
    size_t leading = self->grouping.shape.key_count + (size_t)1;
    Vector *vectors = chunk->vectors + leading;
    for (size_t i = 0; i < self->column_count; i++) {
        const AggregateColumn *column = &self->columns[i];
        Chunk accumulators = {chunk->rows, column->count, vectors + column->first};
        if (column->result)
            TRY(compute_result(self, column->result, &accumulators, &vectors[i], error));
        else
            vectors[i] = *accumulators.vectors;
    }
    chunk->count = leading + self->column_count;
    return true;
}

static bool gather_rounds(Grouping *grouping, uint64_t top, Groups *all, Error *error) {
    Arena *arena = &grouping->plan->arena;
    TRY(grouping_finish(grouping, top, all, error));
    if (!all->has_more)
        return true;
    Groups round = *all;
    for (*all = (Groups){0};;) {
        for (const Chunk *chunk = round.chunks; chunk != round.chunks + round.count; chunk++) {
            Vector *copies = ARENA_ARRAY(arena, Vector, chunk->count, error);
            TRY(copies && ARENA_GROW(arena, all->chunks, all->count, error));
            all->chunks[all->count++] = (Chunk){chunk->rows, chunk->count, copies};
            for (size_t i = 0; i < chunk->count; i++)
                TRY(vector_concatenate(&chunk->vectors[i], 1, arena, &copies[i], error));
        }
        if (!round.has_more)
            return true;
        TRY(grouping_finish(grouping, top, &round, error));
    }
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    AggregateOperator *self = (AggregateOperator *)base;
    Grouping *grouping = &self->grouping;
    Plan *plan = grouping->plan;
    const Query *query = plan->query;
    if (!self->has_counter || !(grouping->shape.key_count || scan->report->selected))
        return give_count(plan, scan->report->selected, result, error);
    Limit top = query->shard.count ? (Limit){0} : query->top;
    Groups groups, ordered;
    // In a merge, the counter's own counts do not tell which groups are the largest.
    if (!gather_rounds(grouping, query->merge ? 0 : top.value, &groups, error))
        return grouping_fail(grouping, error);
    TRY(!query->merge || restore_counts(grouping, &groups, error));
    if (!groups_order(&groups, grouping->shape.key_count, top, scan->backend->threads, &plan->arena,
                      &ordered, error))
        return grouping_fail(grouping, error);
    for (size_t i = 0; i < ordered.count; i++)
        TRY(replace_accumulators(self, &ordered.chunks[i], error));
    return (*result =
                row_stream_of((ChunkList){ordered.chunks, ordered.count}, &plan->arena, error));
}

static void explain(const Operator *base, const Notes *out) {
    const AggregateOperator *self = (const AggregateOperator *)base;
    const Query *query = self->grouping.plan->query;
    note(out, "count:   %zu keys, %zu measures", query->count_by.count, query->aggregate_count);
    for (size_t i = 0; i < self->column_count; i++)
        if (self->columns[i].result)
            note(out, "on host: %s, once for each group", self->columns[i].result->source);
}

static void close_operator(Operator *base) {
    AggregateOperator *self = (AggregateOperator *)base;
    grouping_close(&self->grouping);
    if (self->executor)
        self->cpu->ops->close_executor(self->executor);
    if (self->cpu)
        self->cpu->ops->close(self->cpu);
}

bool aggregate_is_wanted(const Query *query) {
    return query_has_summary(query) && !query->rule_count;
}

Operator *aggregate_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {.open = open_counter,
                                    .consume = consume,
                                    .finish = finish,
                                    .explain = explain,
                                    .close = close_operator};
    AggregateOperator *self =
        PLAN_NEW(plan, ((AggregateOperator){.base.ops = &ops, .grouping.plan = plan}), error);
    TRY(self);
    TRY(bind_columns(self, error) || (plan->query->merge && FAIL_AT(error, "--merge")));
    self->has_counter = self->grouping.shape.key_count || self->grouping.shape.accumulator_count;
    return &self->base;
}
