// The backend counts how often each value of each column occurs, and the profiles are made from
// those counts. A column has a counter of its own, unless they are many: then all those of one type
// share a counter, whose first key is the column's number.
#include "host/operator/describe/describe.h"

#include "host/operator/aggregate/visit.h"
#include "host/operator/describe/shards.h"

// Nanoseconds of one thread's time on the CPU, for each value.
#define FEW_VALUES_COST 1.0
#define NUMBER_COST 15.0
#define TEXT_COST 60.0

// What a counter may take on each thread, before any of its memory goes to groups.
#define COUNTER_BYTES (16 * MIB)
enum { MOST_OWN_COUNTERS = 64 };

typedef struct DescribeOperator DescribeOperator;

typedef struct ValueCounter {
    DescribeOperator *owner;
    Grouping grouping;
    Type keys[2];
    size_t *members; // the numbers of its profiles
    size_t member_count;
    struct ValueCounter *next;
} ValueCounter;

struct DescribeOperator {
    Operator base;
    Plan *plan;
    Schema columns; // of the result
    Profile *profiles;
    Term *terms; // for each of those that is counted, in order
    size_t *term_numbers;
    size_t count;
    size_t term_count;
    bool shares_counters;
    ValueCounter *counters;
    uint32_t counter_count;
    Shaping shard_rows;
};

// ---- Binding

static bool is_described(const Plan *plan, size_t column) {
    const Field *field = &plan->schema.fields[column];
    return !field->hidden || (column < plan->dataset->schema.count && !field->labels_rows);
}

static double value_cost(const Plan *plan, const Term *term) {
    EncodedSize size;
    if (plan_is_stored_column(plan, term) &&
        dataset_encoded_size(plan->dataset, term->expr->column, &size) && size.has_short_dictionary)
        return FEW_VALUES_COST;
    return type_domain(term->expr->type) == DOMAIN_TEXT ? TEXT_COST : NUMBER_COST;
}

static bool add_term(DescribeOperator *self, size_t column, Error *error) {
    Plan *plan = self->plan;
    // Not through the binder, which refuses a nested column.
    Expr plain = {.kind = EXPR_COLUMN, .type = plan->schema.fields[column].type, .column = column};
    const Expr *expr =
        plan->definitions[column] ? plan->definitions[column] : PLAN_NEW(plan, plain, error);
    Term *term = &self->terms[self->term_count];
    self->term_numbers[self->count] = self->term_count++;
    TRY(expr && plan_term(plan, expr, term, error) && plan_compute(plan, *term, error));
    plan->workload.row_nanoseconds += value_cost(plan, term);
    return true;
}

static bool add_to_counter(DescribeOperator *self, Type type, Error *error) {
    Arena *arena = &self->plan->arena;
    ValueCounter *counter = self->shares_counters ? self->counters : NULL;
    while (counter && !type_equal(counter->keys[1], type))
        counter = counter->next;
    if (!counter) {
        TRY(counter = ARENA_ARRAY(arena, ValueCounter, 1, error));
        *counter =
            (ValueCounter){self, .keys = {type_of(TYPE_UINT32), type}, .next = self->counters};
        counter->grouping = (Grouping){.plan = self->plan,
                                       .flag = "--describe",
                                       .shape = {.keys = counter->keys + !self->shares_counters,
                                                 .key_count = 1U + self->shares_counters}};
        self->counters = counter;
        self->counter_count++;
    }
    TRY(ARENA_GROW(arena, counter->members, counter->member_count, error));
    counter->members[counter->member_count++] = self->count;
    return true;
}

static bool bind_profile(DescribeOperator *self, size_t column, Error *error) {
    Plan *plan = self->plan;
    const Field *field = &plan->schema.fields[column];
    bool is_nested = field->type.kind == TYPE_OPAQUE;
    Profile *profile = &self->profiles[self->count];
    *profile =
        (Profile){field->name, arena_format(&plan->arena, error, "%s", field_type_name(field).text),
                  field->conflict ? PROFILE_NOTHING
                  : is_nested     ? PROFILE_NULLS
                                  : PROFILE_VALUES,
                  .type = is_nested ? type_of(TYPE_BOOL) : field->type};
    TRY(profile->type_text &&
        profile_open(profile, plan->query->draws_histograms, &plan->arena, error) &&
        (field->conflict ||
         (add_term(self, column, error) && add_to_counter(self, profile->type, error))));
    self->count++;
    return true;
}

// Dates with two readings cannot be computed on, but they can be described as the text that they
// are.
static void accept_doubtful_dates(Plan *plan) {
    const ColumnList *tested = &plan->predicate.needs;
    for (size_t column = 0, i = 0; column < plan->schema.count; column++) {
        if (i < tested->count && tested->items[i] == column)
            i++;
        else if (plan->schema.fields[column].doubt == DOUBT_DATE_SPELLING &&
                 !plan->query->step_count)
            plan->schema.fields[column].doubt = NO_DOUBT;
    }
}

static bool bind_profiles(DescribeOperator *self, Error *error) {
    Plan *plan = self->plan;
    const Context *context = plan->context;
    size_t columns = plan->schema.count;
    size_t affordable = memory_capacity(context->memory) / 2 / context->threads / COUNTER_BYTES;
    self->shares_counters = columns > MIN(affordable, (size_t)MOST_OWN_COUNTERS);
    TRY((self->profiles = ARENA_ARRAY(&plan->arena, Profile, columns, error)) &&
        (self->terms = ARENA_ARRAY(&plan->arena, Term, columns, error)) &&
        (self->term_numbers = ARENA_ARRAY(&plan->arena, size_t, columns, error)));
    for (size_t column = 0; column < columns; column++)
        TRY(!is_described(plan, column) ||
            bind_profile(self, schema_latest(&plan->schema, column), error));
    accept_doubtful_dates(plan);
    plan->workload.needs_one_device = true;
    return true;
}

// ---- Counting

static bool open_counters(Operator *base, Scan *scan, Error *error) {
    const DescribeOperator *self = (DescribeOperator *)base;
    for (ValueCounter *each = self->counters; each; each = each->next) {
        each->grouping.shape.siblings = self->counter_count - 1;
        TRY(grouping_open(&each->grouping, scan->backend, error));
    }
    return true;
}

static bool prepare_task(const DescribeOperator *self, size_t member, const PartState *state,
                         const Vector *values, Arena *arena, CountTask *task, Error *error) {
    Vector *keys = ARENA_ARRAY(arena, Vector, 2, error);
    TRY(keys && vector_constant(type_of(TYPE_UINT32), &(Scalar){.integer = member}, values->rows,
                                arena, keys, error));
    keys[1] = self->profiles[member].depth == PROFILE_NULLS ? presence_of(values) : *values;
    *task =
        (CountTask){values->rows, row_set_filter(state->selection, state), state->selection.count,
                    keys + !self->shares_counters, .tally = ARENA_ZEROED(arena, Tally, 1, error)};
    return task->tally;
}

static bool count_values(ValueCounter *counter, Batch *batch, const Vector *values, Error *error) {
    const DescribeOperator *self = counter->owner;
    CountTask *tasks =
        ARENA_ARRAY(batch->arena, CountTask, batch->count * counter->member_count, error);
    size_t count = 0;
    TRY(tasks);
    FOR_EACH_PART (state, batch) {
        for (size_t i = 0; state->selection.count && i < counter->member_count; i++)
            TRY(prepare_task(self, counter->members[i], state,
                             &values[self->term_numbers[counter->members[i]]], batch->arena,
                             &tasks[count++], error));
        values += self->term_count;
    }
    return grouping_count(&counter->grouping, batch->executor, tasks, count, error);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    DescribeOperator *self = (DescribeOperator *)base;
    const Vector *values = batch_evaluate_selected(batch, self->terms, self->term_count, error);
    TRY(values);
    for (ValueCounter *counter = self->counters; counter; counter = counter->next)
        TRY(count_values(counter, batch, values, error));
    return true;
}

// ---- The result

static bool take_values(void *context, size_t number, const Vector *values, const Vector *counts,
                        Arena *scratch, Error *error) {
    DescribeOperator *self = context;
    return self->plan->query->shard.count
               ? shard_add_values(&self->shard_rows, number, values, counts, scratch, error)
               : profile_add(&self->profiles[number], values, counts->data, error);
}

static bool take_groups(void *context, Executor *executor, const Chunk *given, Error *error) {
    const ValueCounter *counter = context;
    Arena scratch = {.memory = executor->arena.memory};
    Chunk groups;
    bool taken = fetch_groups(executor, given, &groups, error) &&
                 (counter->owner->shares_counters
                      ? for_each_column(&groups, take_values, counter->owner, &scratch, error)
                      : take_values(counter->owner, *counter->members, &groups.vectors[0],
                                    &groups.vectors[1], &scratch, error));
    arena_free(&scratch);
    return taken;
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    DescribeOperator *self = (DescribeOperator *)base;
    bool is_shard = self->plan->query->shard.count;
    TRY(!is_shard || (shaping_open(&self->shard_rows, scan->backend, error) &&
                      shard_add_columns(&self->shard_rows, self->profiles, self->count, error)));
    for (ValueCounter *counter = self->counters; counter; counter = counter->next) {
        TRY(grouping_visit(&counter->grouping, 0, take_groups, counter, error));
        grouping_close(&counter->grouping);
    }
    if (is_shard)
        return (*result = shaping_finish(&self->shard_rows, error));
    return profiles_stream(self->profiles, self->count, &self->columns, &self->plan->arena, result,
                           error);
}

static void explain(const Operator *base, const Notes *out) {
    note(out, "count:   the values of %zu columns", ((const DescribeOperator *)base)->term_count);
    note(out, "on host: extremes and means, from each distinct value once");
}

static void close_operator(Operator *base) {
    DescribeOperator *self = (DescribeOperator *)base;
    shaping_close(&self->shard_rows);
    for (ValueCounter *counter = self->counters; counter; counter = counter->next)
        grouping_close(&counter->grouping);
    for (size_t i = 0; i < self->count; i++)
        profile_close(&self->profiles[i]);
}

bool describe_is_wanted(const Query *query) {
    return query->describe;
}

Operator *describe_bind(Plan *plan, Destinations *destinations, Error *error) {
    static const OperatorOps ops = {.open = open_counters,
                                    .consume = consume,
                                    .finish = finish,
                                    .explain = explain,
                                    .close = close_operator};
    if (plan->query->merge)
        return merged_describe_bind(plan, destinations, error);
    DescribeOperator *self = PLAN_NEW(
        plan, ((DescribeOperator){.base.ops = &ops, .plan = plan, .shard_rows.plan = plan}), error);
    TRY(self && bind_profiles(self, error) &&
        (plan->query->shard.count
             ? shard_bind_columns(&self->shard_rows, error)
             : profile_columns(plan->query->draws_histograms, &plan->arena, &plan->result, error)));
    self->columns = plan->result;
    return &self->base;
}
