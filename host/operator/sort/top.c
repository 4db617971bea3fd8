// A sorter with a limit gets the keys and the rows' numbers. As soon as it has enough rows it has a
// threshold, and that becomes a condition like any other: statistics rule out parts and pages, and
// the backend's kernels the rows. Few rows pass once a few parts have been seen. The query's own
// scan then loads the other columns for the winners alone, and puts them in order.
#include "host/operator/sort/top.h"

#include <math.h>

#include "host/backend/host_rows.h"
#include "host/expr/walk.h"
#include "host/operator/rows/slices.h"
#include "host/operator/sort/last_parts.h"
#include "host/operator/sort/threshold.h"
#include "host/query/sort_keys.h"

// With more than one row in this many wanted, a pass saves less than it costs.
enum { WORTHWHILE_SHARE = 8 };

// Winners' numbers that are this near share a piece of the mask.
enum { PIECE_ROWS = 1 << 16 };

enum { FIRST_SHARE_ROWS = 1 << 15 };

typedef struct TopOperator {
    Operator base;
    const Plan *plan;
    OrderKey *keys;
    size_t key_count;
    Term all_keys; // only its needs are of use
    bool uses_threshold;
    bool has_bound; // of the first key, from statistics
    Scalar bound;
    RowMask *mask;
    Sorter *sorter;  // of the row's number, and then the keys
    Sorter *numbers; // of the winners, ascending
} TopOperator;

// ---- Scanning

static bool open_sorter(Operator *base, Scan *scan, Error *error) {
    TopOperator *self = (TopOperator *)base;
    Type types[1 + MOST_SORT_KEYS] = {type_of(TYPE_INT64)};
    SortColumn keys[MOST_SORT_KEYS];
    for (size_t i = 0; i < self->key_count; i++) {
        types[1 + i] = self->keys[i].term.expr->type;
        keys[i] = (SortColumn){1 + i, self->keys[i].descends};
    }
    const Query *query = self->plan->query;
    bool selects_all = !self->plan->filter_count && !query->invert && !query->max_count.given &&
                       !scan->masks->count && !scan->chosen;
    self->has_bound = self->uses_threshold && selects_all &&
                      last_parts_bound(scan->plan, self->keys,
                                       query_sorted_rows_needed(query).value, &self->bound);
    SortSpec spec = {.types = types,
                     .column_count = 1 + self->key_count,
                     .output_count = 1,
                     .keys = keys,
                     .key_count = self->key_count,
                     .limit = query_sorted_rows_needed(query),
                     .budget = sorter_default_budget(self->plan->context) / 2,
                     .backend = scan->backend};
    if (query_selects_by_rank(query))
        spec = order_with_limits(spec, query);
    return (self->sorter = sorter_open(&spec, self->plan->context, error));
}

static bool bound_is_better(const TopOperator *self, SortThreshold threshold) {
    const Scalar *value = threshold.values ? threshold.values[1] : NULL;
    if (!self->has_bound || !value)
        return self->has_bound;
    bool is_nan = type_domain(self->keys->term.expr->type) == DOMAIN_REAL && isnan(value->real);
    return is_nan ? !self->keys->descends : key_value_precedes(self->keys, self->bound, *value);
}

// `first` is the first part that has rows left. In a later part than the threshold's, ties lose.
static bool apply_threshold(const TopOperator *self, Batch *batch, const PartState *first,
                            Error *error) {
    SortThreshold threshold;
    TRY(sorter_threshold(self->sorter, &batch->scratch, &threshold, error));
    Term condition = self->all_keys;
    if (bound_is_better(self, threshold)) {
        condition = self->keys->term;
        condition.expr = threshold_condition(self->keys, &(const Scalar *){&self->bound}, 1, true,
                                             batch->arena, error);
    } else if (threshold.values) {
        condition.expr =
            threshold_condition(self->keys, threshold.values + 1, self->key_count,
                                first->part.part.number <= threshold.sequence, batch->arena, error);
    } else {
        return true;
    }
    return condition.expr && batch_narrow(batch, &condition, error);
}

// `rows` has those of each part that are to be added.
static bool add_rows(const TopOperator *self, Batch *batch, const RowSet *rows, Error *error) {
    size_t columns = 1 + self->key_count, count = 0;
    Vector *values = ARENA_ARRAY(batch->arena, Vector, batch->count, error);
    Vector *vectors = ARENA_ARRAY(batch->arena, Vector, batch->count * columns, error);
    HostRows *wanted = ARENA_ARRAY(batch->arena, HostRows, batch->count * columns, error);
    TRY(values && vectors && wanted);
    for (size_t key = 0; key < self->key_count; key++) {
        TRY(batch_evaluate(batch, &self->keys[key].term, rows, values, error));
        for (size_t i = 0; i < batch->count; i++) {
            if (!rows[i].count)
                continue;
            vectors[i * columns + 1 + key] = values[i];
            wanted[count++] =
                (HostRows){&vectors[i * columns + 1 + key], rows[i].bitmap, rows[i].count};
        }
    }
    TRY(bring_to_host(batch->executor, wanted, count, error));
    for (size_t i = 0; i < batch->count; i++) {
        const PartState *state = &batch->states[i];
        Chunk chunk = {rows[i].count, columns, vectors + i * columns};
        TRY(!chunk.rows || (number_rows(state, rows[i], &batch->scratch, chunk.vectors, error) &&
                            sorter_add(self->sorter, &chunk, state->part.part.number, error)));
    }
    return true;
}

static PartState *first_with_rows(Batch *batch) {
    FOR_EACH_PART (state, batch) {
        if (state->selection.count)
            return state;
    }
    return NULL;
}

// A GPU's batch has many parts. They go in ever larger shares, so the first set a threshold for the
// others, and rows that come in the worst order still take few launches.
static bool consume(Operator *base, Batch *batch, Error *error) {
    const TopOperator *self = (const TopOperator *)base;
    ArenaMark mark = arena_mark(&batch->scratch);
    PartState *state = NULL;
    for (uint64_t share = FIRST_SHARE_ROWS; (state = first_with_rows(batch)); share *= 4) {
        TRY(!self->uses_threshold || apply_threshold(self, batch, state, error));
        batch_want_in_selected(batch, &self->all_keys, 1);
        TRY(batch_load(batch, error));
        RowSet rows[BATCH_MAX_PARTS] = {0};
        uint64_t taken = 0;
        for (; state < batch->states + batch->count && taken < share; state++) {
            rows[state - batch->states] = state->selection;
            taken += state->selection.count;
            state->selection = (RowSet){0};
        }
        TRY(!taken || add_rows(self, batch, rows, error));
    }
    arena_rewind(&batch->scratch, mark);
    return true;
}

// ---- The mask

static bool take_winners(void *numbers, uint64_t number, const Chunk *chunk, Arena *scratch,
                         Error *error) {
    (void)scratch;
    return sorter_add(numbers, chunk, number, error);
}

static bool mark_winners(void *mask, uint64_t number, const Chunk *chunk, Arena *scratch,
                         Error *error) {
    (void)number;
    const uint64_t *winners = chunk->vectors->data;
    for (uint32_t first = 0, end = 0; first < chunk->rows; first = end) {
        while (end < chunk->rows && winners[end] - winners[first] < PIECE_ROWS)
            end++;
        uint32_t rows = (uint32_t)(winners[end - 1] - winners[first] + 1);
        ArenaMark mark = arena_mark(scratch);
        uint64_t *bitmap = bitmap_new(rows, false, scratch, error);
        TRY(bitmap);
        for (uint32_t i = first; i < end; i++)
            bitmap_set(bitmap, winners[i] - winners[first]);
        TRY(row_mask_put(mask, winners[first], rows, bitmap, end - first, error));
        arena_rewind(scratch, mark);
    }
    return true;
}

static bool visit_sorted(Sorter *sorter, ChunkVisitor visitor, const Context *context,
                         Error *error) {
    RowStream *rows = sorter_finish(sorter, error);
    return rows && row_stream_visit(rows, visitor, context->threads, context->memory, error);
}

static void close_sorters(Operator *base) {
    TopOperator *self = (TopOperator *)base;
    sorter_close(self->sorter);
    sorter_close(self->numbers);
    self->sorter = self->numbers = NULL;
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    (void)scan, (void)result;
    TopOperator *self = (TopOperator *)base;
    const Context *context = self->plan->context;
    SortSpec spec = {.types = (Type[]){type_of(TYPE_INT64)},
                     .column_count = 1,
                     .output_count = 1,
                     .keys = &(SortColumn){0},
                     .key_count = 1,
                     .has_no_ties = true,
                     .budget = sorter_default_budget(context) / 2};
    TRY((self->numbers = sorter_open(&spec, context, error)) &&
        visit_sorted(self->sorter, (ChunkVisitor){take_winners, NULL, self->numbers}, context,
                     error) &&
        visit_sorted(self->numbers, (ChunkVisitor){mark_winners, NULL, self->mask}, context,
                     error));
    row_mask_seal(self->mask);
    close_sorters(base);
    return true;
}

// ---- Binding

static void explain(const Operator *base, const Notes *out) {
    const TopOperator *self = (const TopOperator *)base;
    note(out, "top:     a pass over the keys finds the rows%s",
         self->uses_threshold ? ", and tests them against the last so far" : "");
    note(out, "on host: keeping the first of the rows that remain");
}

static WalkStep stop_at_overflow(const Expr *node, void *context) {
    (void)context;
    bool is_unbounded = type_domain(node->type) == DOMAIN_INTEGER && node->operand_count &&
                        (node->least == INT128_LEAST || node->greatest == INT128_GREATEST);
    return is_unbounded || node->kind == EXPR_WITHIN || node->kind == EXPR_ZONE_SHIFT ? WALK_STOP
                                                                                      : WALK_ENTER;
}

// Which rows a threshold spares depends on the threads' pace, and whether a job fails must not.
static bool may_overflow(const Expr *key) {
    bool may_not_fit =
        key->operand_count && type_domain(key->type) == DOMAIN_INTEGER &&
        (key->least < type_least(key->type) || key->greatest > type_greatest(key->type));
    return may_not_fit || expr_walk(key, stop_at_overflow, NULL);
}

// Reading text twice would cost more than sorting its lines.
static bool is_worthwhile(const Plan *plan) {
    const Query *query = plan->query;
    const Dataset *dataset = plan->dataset;
    return query_sorts_rows(query) && !query_has_summary(query) && query->top.given &&
           dataset->repeatable && !dataset->has_text && dataset->has_total_rows &&
           query_sorted_rows_needed(query).value <= dataset->total_rows / WORTHWHILE_SHARE;
}

bool top_bind_pass(Plan *plan, Error *error) {
    static const OperatorOps ops = {.open = open_sorter,
                                    .consume = consume,
                                    .finish = finish,
                                    .explain = explain,
                                    .close = close_sorters};
    const Query *query = plan->query;
    if (!query_selects_by_rank(query) && !is_worthwhile(plan))
        return true;
    TopOperator top = {.base.ops = &ops,
                       .plan = plan,
                       .keys = order_bind(plan, error),
                       .key_count = query->sort.count,
                       .uses_threshold = query->top.given};
    const Expr **exprs = ARENA_ARRAY(&plan->arena, const Expr *, top.key_count, error);
    TRY(top.keys && exprs);
    for (size_t i = 0; i < top.key_count; i++) {
        exprs[i] = top.keys[i].term.expr;
        top.uses_threshold &= !may_overflow(exprs[i]);
        TRY(plan_compute(plan, top.keys[i].term, error));
    }
    Expr *all = PLAN_NEW(
        plan, ((Expr){.kind = EXPR_AND, .operands = exprs, .operand_count = top.key_count}), error);
    TRY(all && plan_term(plan, all, &top.all_keys, error));
    Workload *workload = &plan->workload;
    workload->numbers_rows = workload->reads_selection_on_host = workload->stays_in_shard = true;
    TopOperator *self = PLAN_NEW(plan, top, error);
    return self && (self->mask = plan_add_pass(plan, &self->base, true, error));
}
