#include "host/operator/aggregate/grouping.h"

#include "host/expr/specialise.h"
#include "host/expr/text_doubts.h"

// Nanoseconds of one thread's time on the CPU, for each row.
#define ACCUMULATOR_COST 1.0

bool grouping_fail(const Grouping *grouping, Error *error) {
    return grouping->flag && FAIL_AT(error, "%s", grouping->flag);
}

// ---- Binding

bool grouping_add_key(Grouping *grouping, const Expr *key, Error *error) {
    Arena *arena = &grouping->plan->arena;
    CounterShape *shape = &grouping->shape;
    if (shape->key_count == COUNTER_MAX_KEYS)
        return FAIL(error, "it needs a key of its own, so --count-by can have at most %d columns",
                    COUNTER_MAX_KEYS - 1);
    TRY(ARENA_GROW(arena, shape->keys, shape->key_count, error) &&
        ARENA_GROW(arena, grouping->keys, shape->key_count, error));
    ((Type *)shape->keys)[shape->key_count] = key->type;
    return plan_term(grouping->plan, key, &grouping->keys[shape->key_count++], error);
}

static bool bind_keys(Grouping *grouping, Names names, Error *error) {
    Plan *plan = grouping->plan;
    if (names.count > COUNTER_MAX_KEYS)
        return FAIL(error, "it takes at most %d columns", COUNTER_MAX_KEYS);
    for (size_t i = 0; i < names.count; i++) {
        size_t column = 0;
        const Expr *expr = plan_column(plan, names.items[i], &column, error);
        TRY(expr && grouping_add_key(grouping, expr, error));
        const Field *field = &plan->schema.fields[column];
        Field key = {.name = field->name,
                     .type = expr->type,
                     .doubt = field->doubt,
                     .duration = field->duration,
                     .hint = field->hint};
        TRY(schema_add(&grouping->key_columns, key, &plan->arena, error));
    }
    grouping->flag = names.count ? "--count-by" : NULL;
    plan->workload.group_keys = (TermList){grouping->keys, names.count};
    plan->workload.reads_selection |= names.count > 0;
    return true;
}

bool grouping_bind_keys(Grouping *grouping, Names names, Error *error) {
    return bind_keys(grouping, names, error) || FAIL_AT(error, "--count-by");
}

static bool sum_type(const Plan *plan, const Expr *expr, Type *type, Error *error) {
    if (type_domain(expr->type) == DOMAIN_REAL) {
        *type = type_of(TYPE_FLOAT64);
        return true;
    }
    *type = (Type){TYPE_DECIMAL, DECIMAL_MAX_DIGITS, expr->type.scale, NULL};
    if (type_is_number(expr->type) || expr->type.kind == TYPE_BOOL || expr->type.kind == TYPE_NULL)
        return true;
    const char *hint = expr->kind == EXPR_COLUMN ? plan->schema.fields[expr->column].hint : NULL;
    return FAIL(error, "%s is %s, and only numbers have a sum%s%s", expr->source,
                type_name(expr->type).text, hint ? ": " : "", hint ? hint : "");
}

// Checks the input, and gives it as the accumulator takes it in.
static const Expr *suit_input(Plan *plan, const Expr *input, Accumulator *accumulator,
                              Error *error) {
    Scope scope = plan_scope(plan);
    accumulator->type = input->type;
    switch (accumulator->kind) {
    case ACCUMULATOR_SUM:
        TRY((input = null_words_as_null(input, &scope, error)) &&
            (input = expr_widened(input, &plan->arena, error)));
        return sum_type(plan, input, &accumulator->type, error) ? input : NULL;
    case ACCUMULATOR_MIN:
    case ACCUMULATOR_MAX: return check_has_text_order(input, &plan->schema, error) ? input : NULL;
    }
    UNREACHABLE();
}

bool grouping_add(Grouping *grouping, AccumulatorKind kind, const Expr *input, const char *name,
                  Error *error) {
    Plan *plan = grouping->plan;
    CounterShape *shape = &grouping->shape;
    Accumulator accumulator = {.kind = kind, .name = name};
    Term term;
    TRY((input = suit_input(plan, input, &accumulator, error)) &&
        plan_term(plan, input, &term, error) &&
        ARENA_GROW(&plan->arena, shape->accumulators, shape->accumulator_count, error) &&
        ARENA_GROW(&plan->arena, grouping->inputs, shape->accumulator_count, error));
    ((Accumulator *)shape->accumulators)[shape->accumulator_count] = accumulator;
    grouping->inputs[shape->accumulator_count++] = term;
    plan->workload.row_nanoseconds += ACCUMULATOR_COST;
    return plan_compute(plan, term, error);
}

// ---- Counting

bool grouping_open(Grouping *grouping, Backend *backend, Error *error) {
    grouping->backend = backend;
    grouping->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return (grouping->counter = backend->ops->open_counter(backend, &grouping->shape, error));
}

static Counter *counter_on(Grouping *grouping, Backend *backend, Error *error) {
    if (backend == grouping->backend)
        return grouping->counter;
    pthread_mutex_lock(&grouping->lock);
    grouping->late_backend = backend;
    if (!grouping->late_counter &&
        (grouping->late_counter = backend->ops->open_counter(backend, &grouping->shape, error)))
        backend->ops->join_counter(grouping->late_counter, grouping->backend, grouping->counter);
    Counter *counter = grouping->late_counter;
    pthread_mutex_unlock(&grouping->lock);
    return counter;
}

bool grouping_count(Grouping *grouping, Executor *executor, const CountTask *tasks, size_t count,
                    Error *error) {
    Counter *counter = counter_on(grouping, executor->backend, error);
    return (counter &&
            (!count || executor->backend->ops->count(executor, counter, tasks, count, error))) ||
           grouping_fail(grouping, error);
}

bool grouping_finish(Grouping *grouping, uint64_t top, Groups *groups, Error *error) {
    if (grouping->late_counter)
        return grouping->late_backend->ops->finish_counter(grouping->late_counter, top, groups,
                                                           error);
    return grouping->backend->ops->finish_counter(grouping->counter, top, groups, error);
}

void grouping_close(Grouping *grouping) {
    if (grouping->late_counter)
        grouping->late_backend->ops->close_counter(grouping->late_counter);
    if (grouping->counter)
        grouping->backend->ops->close_counter(grouping->counter);
    grouping->counter = grouping->late_counter = NULL;
}

// A tally does not say which input it was; computing each by itself does.
static bool name_overflow(const Grouping *grouping, Batch *batch, Error *error) {
    return batch_evaluate_selected(batch, grouping->inputs, grouping->shape.accumulator_count,
                                   error);
}

static bool prepare_task(const Grouping *grouping, Batch *batch, const PartState *state,
                         CountTask *task, Error *error) {
    Program *values = ARENA_ARRAY(batch->arena, Program, grouping->shape.accumulator_count, error);
    TRY(values);
    for (uint32_t i = 0; i < grouping->shape.accumulator_count; i++)
        TRY(specialise_value(grouping->inputs[i].expr, &state->chunk, NULL, batch->arena,
                             &values[i], error));
    task->rows = state->chunk.rows;
    task->selection = row_set_filter(state->selection, state);
    task->selected = state->selection.count;
    task->values = values;
    return true;
}

bool grouping_consume(Grouping *grouping, Batch *batch, Error *error) {
    uint32_t accumulator_count = grouping->shape.accumulator_count;
    batch_want_in_selected(batch, grouping->inputs, accumulator_count);
    const Vector *keys =
        batch_evaluate_selected(batch, grouping->keys, grouping->shape.key_count, error);
    TRY(keys);
    for (uint32_t i = 0; i < accumulator_count; i++)
        TRY(batch_prepare_term(batch, &grouping->inputs[i], error));

    CountTask *tasks = ARENA_ARRAY(batch->arena, CountTask, batch->count, error);
    Tally *tallies = ARENA_ZEROED(batch->arena, Tally, batch->count, error);
    TRY(tasks && tallies);
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->states[i].selection.count)
            continue;
        tasks[count].keys = keys + i * grouping->shape.key_count;
        tasks[count].tally = &tallies[count];
        TRY(prepare_task(grouping, batch, &batch->states[i], &tasks[count++], error));
    }
    TRY(grouping_count(grouping, batch->executor, tasks, count, error) &&
        executor_wait(batch->executor, error));
    for (size_t i = 0; i < count; i++)
        TRY((!tallies[i].overflowed || name_overflow(grouping, batch, error)) &&
            check_overflow(&tallies[i], NULL, "a measure", error));
    return true;
}
