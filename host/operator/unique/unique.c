// It is a GROUP BY of the keys, on the backend's counter, with the least rank of each group. Those
// ranks tell the rows, which become a mask.
#include "host/operator/unique/unique.h"

#include "host/base/threads.h"
#include "host/expr/nodes.h"
#include "host/operator/aggregate/grouping.h"
#include "host/operator/unique/rank.h"
#include "host/operator/unique/scattered_rows.h"

typedef struct UniqueOperator {
    Operator base;
    const char *name; // for errors and --explain
    Grouping grouping;
    OrderKey *keys;
    size_t key_count;
    KeyBytes last_keys; // as one, if there are more than a counter takes
    Rank rank;
    RowMask *mask;
    Groups round;
    ScatteredRows firsts;
} UniqueOperator;

// ---- Binding

// A nested value is not computed on, but its bytes tell whether it equals another.
static bool add_key(UniqueOperator *self, size_t column, Error *error) {
    Plan *plan = self->grouping.plan;
    const Field *field = &plan->schema.fields[column];
    TRY(!field->conflict || FAIL(error, "%s", field->conflict));
    const Expr *expr = plan->definitions[column];
    TRY((expr || (expr = node_column(&(Builder){&plan->arena, field->name, error}, &plan->schema,
                                     column))) &&
        ARENA_GROW(&plan->arena, self->keys, self->key_count, error));
    OrderKey *key = &self->keys[self->key_count++];
    *key = (OrderKey){0};
    return plan_term(plan, expr, &key->term, error);
}

// The rows of a file without a column that the key is made of could all have one key.
static bool check_key_spares_files(const Dataset *dataset, ColumnList needs, Error *error) {
    for (const size_t *column = needs.items; column != needs.items + needs.count; column++)
        for (size_t i = 0; *column < dataset->schema.count && i < dataset->input_count; i++)
            if (!input_has_column(&dataset->inputs[i], *column))
                return FAIL(error,
                            "%s has no column \"%s\", and --in-place would take its rows for "
                            "duplicates; leave it out",
                            dataset->inputs[i].name, dataset->schema.fields[*column].name);
    return true;
}

// Added columns follow from the stored ones, so a whole row needs only those, unless one of them
// is replaced.
static bool list_keys(UniqueOperator *self, KeyColumns columns, Error *error) {
    const Plan *plan = self->grouping.plan;
    bool replaces = query_has(plan->query, OPTION_REPLACE);
    size_t width = replaces ? plan->schema.count : plan->dataset->schema.count;
    for (size_t column = 0; columns.is_whole_row && column < width; column++)
        TRY(plan->schema.fields[column].hidden ||
            add_key(self, replaces ? schema_latest(&plan->schema, column) : column, error));
    for (size_t i = 0; i < columns.names.count; i++) {
        size_t column = 0;
        TRY(plan_find_column(plan, columns.names.items[i], &column, error) &&
            add_key(self, column, error));
        ColumnList needs = self->keys[self->key_count - 1].term.needs;
        TRY(!plan->query->in_place || check_key_spares_files(plan->dataset, needs, error));
    }
    return true;
}

static bool bind_keys(UniqueOperator *self, KeyColumns columns, Error *error) {
    Grouping *grouping = &self->grouping;
    Plan *plan = grouping->plan;
    TRY(list_keys(self, columns, error));
    size_t apart = self->key_count > COUNTER_MAX_KEYS ? COUNTER_MAX_KEYS - 1 : self->key_count;
    for (size_t i = 0; i < apart; i++)
        TRY(grouping_add_key(grouping, self->keys[i].term.expr, error));
    self->last_keys = (KeyBytes){.parts = self->keys + apart, .count = self->key_count - apart};
    if (self->last_keys.count) {
        const Expr *joined = key_bytes_bind(&self->last_keys, plan, error);
        TRY(joined && grouping_add_key(grouping, joined, error));
    }
    plan->workload.group_keys = (TermList){grouping->keys, grouping->shape.key_count};
    return true;
}

static bool bind_rank(UniqueOperator *self, bool follows_sort, Error *error) {
    Plan *plan = self->grouping.plan;
    const OrderKey *keys = NULL;
    return (!follows_sort || (keys = order_bind(plan, error))) &&
           rank_bind(&self->rank, plan, keys, keys ? plan->query->sort.count : 0, error) &&
           grouping_add(&self->grouping, ACCUMULATOR_MIN, self->rank.expr, "--sort", error);
}

// ---- Running

static bool open_counter(Operator *self, Scan *scan, Error *error) {
    return grouping_open(&((UniqueOperator *)self)->grouping, scan->backend, error);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    UniqueOperator *self = (UniqueOperator *)base;
    return key_bytes_fill(&self->last_keys, batch, error) && rank_fill(&self->rank, batch, error) &&
           grouping_consume(&self->grouping, batch, error);
}

static bool take_chunk(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    UniqueOperator *self = context;
    const Chunk *groups = &self->round.chunks[index];
    uint64_t rows[TILE_ROWS];
    for (uint32_t first = 0, count; first < groups->rows; first += count) {
        count = MIN(groups->rows - first, (uint32_t)TILE_ROWS);
        rank_read_rows(&self->rank, &groups->vectors[groups->count - 1], first, count, rows);
        TRY(scattered_rows_add(&self->firsts, rows, count, error));
    }
    return true;
}

static bool take_groups(UniqueOperator *self, unsigned threads, Error *error) {
    do
        TRY(grouping_finish(&self->grouping, 0, &self->round, error) &&
            parallel_for(self->round.count, threads, take_chunk, self, error));
    while (self->round.has_more);
    return true;
}

static void close_counter(Operator *base) {
    Grouping *grouping = &((UniqueOperator *)base)->grouping;
    grouping_close(grouping);
    *grouping = (Grouping){0};
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    (void)result;
    UniqueOperator *self = (UniqueOperator *)base;
    unsigned threads = scan->backend->threads;
    bool are_found =
        scattered_rows_open(&self->firsts, scan->rows.total, scan->plan->context->memory, error) &&
        take_groups(self, threads, error);
    close_counter(base);
    are_found = are_found && scattered_rows_finish(&self->firsts, threads, self->mask, error);
    scattered_rows_close(&self->firsts);
    return are_found || FAIL_AT(error, "%s", self->name);
}

static void explain(const Operator *base, const Notes *out) {
    const UniqueOperator *self = (const UniqueOperator *)base;
    note(out, "unique:  %s, by %zu key%s, in a pass of its own", self->name, self->key_count,
         self->key_count == 1 ? "" : "s");
    if (self->last_keys.count)
        note(out, "on host: joining its last %zu keys into one", self->last_keys.count);
    if (self->rank.bytes.count)
        note(out, "on host: joining its sort keys into one, since they are text or long");
}

static UniqueOperator *new_operator(Plan *plan, const char *name, Error *error) {
    static const OperatorOps ops = {.open = open_counter,
                                    .consume = consume,
                                    .finish = finish,
                                    .explain = explain,
                                    .close = close_counter};
    plan->workload.numbers_rows = plan->workload.only_compares_keys = true;
    return PLAN_NEW(
        plan,
        ((UniqueOperator){.base.ops = &ops,
                          .name = name,
                          .grouping = {.plan = plan, .flag = name, .shape.omits_keys = true}}),
        error);
}

bool unique_bind_pass(Plan *plan, Error *error) {
    const Query *query = plan->query;
    UniqueOperator *self = new_operator(plan, "--unique", error);
    TRY(self && (bind_keys(self, query->unique, error) || FAIL_AT(error, "--unique")) &&
        bind_rank(self, query_sorts_rows(query) || query->in_place, error));
    return (self->mask = plan_add_pass(plan, &self->base, true, error));
}

const RowMask *unique_bind_rule(Plan *plan, const Definition *rule, Error *error) {
    const char *name = arena_format(&plan->arena, error, "rule %s", rule->name);
    UniqueOperator *self = name ? new_operator(plan, name, error) : NULL;
    TRY(self && bind_keys(self, rule->unique, error) && bind_rank(self, false, error));
    plan->workload.records_selection = plan->filter_count > 0;
    return self->mask = plan_add_pass(plan, &self->base, false, error);
}
