// All the rules run as one program of tests, so each tile of a column is loaded once for them all.
#include "host/operator/rules/rules.h"

#include "host/expr/specialise.h"
#include "host/expr/walk.h"
#include "host/operator/rules/failed_rules.h"
#include "host/operator/rules/totals.h"
#include "host/operator/unique/unique.h"

// A rule of uniqueness tests a column that is NULL outside the mask which its pass has made.
typedef struct MaskColumn {
    const RowMask *mask;
    size_t column;
} MaskColumn;

typedef struct RulesOperator {
    Operator base;
    Plan *plan;
    const Expr **tests;
    Term all;       // never run: it gathers what the tests need
    size_t *ranges; // for each column, how many ranges the tests compare it with
    MaskColumn *masks;
    size_t mask_count;
    RuleTotal *totals;
} RulesOperator;

static bool read_masks(const RulesOperator *self, Batch *batch, PartState *state, Error *error) {
    for (size_t i = 0; state->selection.count && i < self->mask_count; i++) {
        const MaskColumn *own = &self->masks[i];
        const uint64_t *bitmap =
            row_mask_read(own->mask, state->first_row, state->chunk.rows, batch->arena, error);
        TRY(bitmap);
        state->chunk.vectors[own->column] = (Vector){.type = type_of(TYPE_BOOL),
                                                     .rows = state->chunk.rows,
                                                     .encoding = ENCODING_OFFSET,
                                                     .packed = true,
                                                     .validity = bitmap};
        state->columns[own->column] = COLUMN_READY;
    }
    return true;
}

static bool route_rows(Batch *batch, PartState *state, const uint64_t *outcomes, Error *error) {
    const Plan *plan = batch->scan->plan;
    uint32_t rows = state->chunk.rows;
    uint64_t *passed = row_set_copy(state->selection, rows, batch->arena, error);
    TRY(passed && (state->routes = ARENA_ZEROED(batch->arena, Route, ROLE_COUNT, error)));
    for (size_t rule = 0; rule < plan->query->rule_count; rule++)
        bitmap_and(passed, outcomes + rule * bitmap_bytes(rows) / sizeof *passed, rows);
    Route *good = &state->routes[ROLE_PASSED], *bad = &state->routes[ROLE_FAILED];
    *good = (Route){.is_set = true, .rows = {passed, (uint32_t)bitmap_count(passed, rows)}};
    if (!plan->query->failed)
        return true;
    bad->is_set = true;
    TRY(row_set_minus(state->selection, good->rows, rows, batch->arena, &bad->rows, error));
    const Projection *failed = &plan->outputs[ROLE_FAILED];
    size_t width = failed->schema.count, names = width - 1;
    // Keys to sort by may come after it.
    while (failed->terms[names].expr)
        names--;
    return !bad->rows.count || ((bad->columns = ARENA_ZEROED(batch->arena, Vector, width, error)) &&
                                list_failed_rules(plan->query, outcomes, rows, bad->rows,
                                                  batch->arena, &bad->columns[names], error));
}

static bool tally_rules(const Expr *const *tests, Batch *batch, PartState *state,
                        const SelectTask *task, Error *error) {
    const Query *query = batch->scan->plan->query;
    for (size_t rule = 0; rule < query->rule_count; rule++) {
        const Definition *definition = &query->rules[rule];
        if (!check_overflow(&task->tallies[rule], tests[rule], definition->text, error))
            return FAIL_AT(error, "%s: rule %s", definition->place, definition->name);
    }
    return !task->bitmaps || route_rows(batch, state, task->bitmaps, error);
}

// Once for a batch, since all threads add to the same totals.
static void add_to_totals(const RulesOperator *self, const Tally *tallies, size_t task_count) {
    size_t rules = self->plan->query->rule_count;
    for (size_t rule = 0; rule < rules; rule++) {
        RuleTotal sum = {0}, *total = &self->totals[rule];
        for (size_t task = 0; task < task_count; task++) {
            sum.passed += tallies[task * rules + rule].true_rows;
            sum.unknown += tallies[task * rules + rule].unknown_rows;
        }
        __atomic_add_fetch(&total->passed, sum.passed, __ATOMIC_RELAXED);
        if (sum.unknown)
            __atomic_add_fetch(&total->unknown, sum.unknown, __ATOMIC_RELAXED);
    }
}

// On the host, unpacking a column once is quicker than unpacking it for each of many rules.
static bool specialise_rules(const RulesOperator *self, Batch *batch, const PartState *state,
                             Program *program, Error *error) {
    enum { RANGES_WORTH_UNPACKING = 4 };
    const Plan *plan = batch->scan->plan;
    Chunk chunk = state->chunk;
    TRY(chunk.vectors = ARENA_ARRAY(batch->arena, Vector, chunk.count, error));
    bool on_host = !batch_ops(batch)->fetch;
    for (size_t i = 0; i < self->all.needs.count; i++) {
        size_t column = self->all.needs.items[i];
        chunk.vectors[column] = state->chunk.vectors[column];
        if (on_host && self->ranges[column] >= RANGES_WORTH_UNPACKING)
            TRY(vector_unpack(&chunk.vectors[column], batch->arena, error));
    }
    return specialise_tests(self->tests, plan->query->rule_count, &chunk, batch->arena, program,
                            error);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    const RulesOperator *self = (const RulesOperator *)base;
    const Plan *plan = batch->scan->plan;
    size_t rules = plan->query->rule_count, count = 0;
    FOR_EACH_PART (state, batch) {
        TRY(read_masks(self, batch, state, error));
    }
    batch_want_in_selected(batch, &self->all, 1);
    TRY(batch_load(batch, error) && batch_prepare_term(batch, &self->all, error));
    SelectTask *tasks = ARENA_ZEROED(batch->arena, SelectTask, batch->count, error);
    Tally *tallies = ARENA_ZEROED(batch->arena, Tally, batch->count * rules, error);
    TRY(tasks && tallies);
    FOR_EACH_PART (state, batch) {
        if (!state->selection.count)
            continue;
        SelectTask *task = &tasks[count];
        task->rows = state->chunk.rows;
        task->within = row_set_filter(state->selection, state);
        task->tallies = tallies + rules * count++;
        if (plan->query->passed || plan->query->failed)
            TRY(task->bitmaps =
                    arena_allocate(batch->arena, rules, bitmap_bytes(task->rows), error));
        TRY(specialise_rules(self, batch, state, &task->program, error));
    }
    TRY(!count || batch_ops(batch)->select(batch->executor, tasks, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(executor_fetch(batch->executor, tasks[i].bitmaps, error));
    TRY(executor_wait(batch->executor, error));
    FOR_EACH_PART (state, batch) {
        if (state->selection.count)
            TRY(tally_rules(self->tests, batch, state, tasks++, error));
    }
    add_to_totals(self, tallies, count);
    return true;
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    RulesOperator *self = (RulesOperator *)base;
    return rule_totals_finish(self->plan, self->totals, scan->report->selected, scan->report,
                              result, error);
}

static void explain(const Operator *self, const Notes *out) {
    note(out, "count:   %zu rules in one pass",
         ((const RulesOperator *)self)->plan->query->rule_count);
}

static WalkStep count_range(const Expr *node, void *ranges) {
    if (node->kind == EXPR_RANGE && node->operands[0]->kind == EXPR_COLUMN)
        ((size_t *)ranges)[node->operands[0]->column]++;
    return WALK_ENTER;
}

static const Expr *bind_test(RulesOperator *self, const Definition *rule, Error *error) {
    Plan *plan = self->plan;
    Scope scope = plan_scope(plan);
    if (!key_columns_given(rule->unique))
        return bind_predicate(rule->text, &scope, error);
    const RowMask *mask = unique_bind_rule(plan, rule, error);
    const Expr *test = mask ? plan_add_own_column(plan, type_of(TYPE_BOOL), error) : NULL;
    TRY(test && ARENA_GROW(&plan->arena, self->masks, self->mask_count, error));
    self->masks[self->mask_count++] = (MaskColumn){mask, test->column};
    TRY(test = expr_logic(EXPR_IS_NULL, &test, 1, &plan->arena, error));
    return expr_logic(EXPR_NOT, &test, 1, &plan->arena, error);
}

static bool bind_tests(RulesOperator *self, Error *error) {
    Plan *plan = self->plan;
    const Query *query = plan->query;
    TRY(self->tests = ARENA_ARRAY(&plan->arena, const Expr *, query->rule_count, error));
    for (size_t i = 0; i < query->rule_count; i++)
        if (!(self->tests[i] = bind_test(self, &query->rules[i], error)))
            return FAIL_AT(error, "%s: rule %s", query->rules[i].place, query->rules[i].name);
    plan->workload.numbers_rows |= self->mask_count > 0;
    Expr *all = PLAN_NEW(
        plan,
        ((Expr){.kind = EXPR_AND, .operands = self->tests, .operand_count = query->rule_count}),
        error);
    TRY(all && (self->ranges = ARENA_ZEROED(&plan->arena, size_t, plan->schema.count, error)));
    expr_walk(all, count_range, self->ranges);
    plan->workload.row_bytes += query->rule_count / 8;
    return plan_term(plan, all, &self->all, error) && plan_compute(plan, self->all, error);
}

bool rules_are_wanted(const Query *query) {
    return query->rule_count;
}

Operator *rules_bind(Plan *plan, Destinations *destinations, Error *error) {
    if (plan->query->merge)
        return merged_rules_bind(plan, destinations, error);
    static const OperatorOps ops = {.consume = consume, .finish = finish, .explain = explain};
    RulesOperator *self = PLAN_NEW(plan, ((RulesOperator){.base.ops = &ops, .plan = plan}), error);
    TRY(self && bind_tests(self, error) && (self->totals = rule_totals_bind(plan, error)));
    return &self->base;
}
