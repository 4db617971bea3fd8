// The values become the one loaded column of a batch of their own, on which the clauses run as they
// do on rows.
#include "host/operator/removals/erased_values.h"

#include "host/expr/specialise.h"
#include "host/table/value_parse.h"

// A row goes if one operand of an AND is not true, or with -v if one operand of an OR is.
static bool add_clauses(Plan *plan, const Expr *expr, Clauses *clauses, Error *error) {
    if (expr->kind == (plan->query->invert ? EXPR_OR : EXPR_AND)) {
        for (size_t i = 0; i < expr->operand_count; i++)
            TRY(add_clauses(plan, expr->operands[i], clauses, error));
        return true;
    }
    Term term;
    TRY(plan_term(plan, expr, &term, error));
    size_t stored = 0;
    while (stored < term.needs.count && term.needs.items[stored] < plan->dataset->schema.count)
        stored++;
    if (stored != 1)
        return true;
    TRY(ARENA_GROW(&plan->arena, clauses->items, clauses->count, error));
    clauses->items[clauses->count++] = (Clause){term, term.needs.items[0]};
    return true;
}

bool clauses_find(Plan *plan, Clauses *clauses, Error *error) {
    *clauses = (Clauses){0};
    // With -v, the rows that a mask leaves out stay whatever they hold.
    return !plan->predicate.expr || (plan->query->invert && plan->query->masks.count) ||
           add_clauses(plan, plan->predicate.expr, clauses, error);
}

bool clauses_test(Clauses clauses, size_t column) {
    for (size_t i = 0; i < clauses.count; i++)
        if (clauses.items[i].column == column)
            return true;
    return false;
}

// Text that --type cannot parse becomes NULL.
static bool convert(const Vector *values, Type type, Arena *arena, Vector *out, Error *error) {
    *out = *values;
    if (type_equal(values->type, type))
        return true;
    if (type_domain(values->type) != DOMAIN_TEXT)
        return vector_widen(values, type, arena, out, error);
    out->type = type;
    if (type_domain(type) == DOMAIN_TEXT)
        return true;
    Scalar *parsed = ARENA_ZEROED(arena, Scalar, values->rows, error);
    uint64_t *validity = bitmap_new(values->rows, false, arena, error);
    TRY(parsed && validity);
    for (uint32_t row = 0; row < values->rows; row++)
        if (vector_is_valid(values, row) &&
            parse_value(type, vector_text(values, row), &parsed[row]))
            bitmap_set(validity, row);
    TRY(vector_of_scalars(type, parsed, values->rows, arena, out, error));
    out->validity = validity;
    return true;
}

// Gives the rows in which the term is true.
static uint64_t *run_clause(Batch *batch, const Term *term, Error *error) {
    PartState *state = batch->states;
    part_want(state, term);
    SelectTask *task = ARENA_ZEROED(batch->arena, SelectTask, 1, error);
    TRY(task && batch_load(batch, error) && batch_prepare_term(batch, term, error));
    task->rows = state->chunk.rows;
    TRY((task->tallies = ARENA_ZEROED(batch->arena, Tally, 1, error)) &&
        (task->bitmaps = arena_allocate(batch->arena, bitmap_bytes(task->rows), 1, error)) &&
        specialise_tests(&term->expr, 1, &state->chunk, batch->arena, &task->program, error) &&
        batch_ops(batch)->select(batch->executor, task, 1, error) &&
        executor_fetch(batch->executor, task->bitmaps, error) &&
        executor_wait(batch->executor, error));
    return task->bitmaps;
}

static Batch *batch_of(const Trial *trial, size_t column, const Vector *values, Error *error) {
    const Schema *schema = &trial->scan->plan->schema;
    Arena *arena = &trial->executor->arena;
    Batch *batch = ARENA_ZEROED(arena, Batch, 1, error);
    TRY(batch);
    batch->scan = trial->scan;
    batch->executor = trial->executor;
    batch->arena = arena;
    batch->count = 1;
    PartState *state = batch->states;
    state->selection.count = values->rows;
    state->chunk = (Chunk){values->rows, schema->count, NULL};
    TRY((state->chunk.vectors = ARENA_ZEROED(arena, Vector, schema->count, error)) &&
        (state->columns = ARENA_ZEROED(arena, ColumnState, schema->count, error)) &&
        convert(values, schema->fields[column].type, arena, &state->chunk.vectors[column], error));
    state->columns[column] = COLUMN_READY;
    return batch;
}

bool find_erased(const Trial *trial, size_t column, const Vector *values, uint64_t **erased,
                 Error *error) {
    *erased = NULL;
    if (!values->rows)
        return true;
    Batch *batch = batch_of(trial, column, values, error);
    uint64_t *found = batch ? bitmap_new(values->rows, false, batch->arena, error) : NULL;
    TRY(found);
    const Vector *tried = &batch->states->chunk.vectors[column];
    for (size_t i = 0; i < trial->clauses.count; i++) {
        const Clause *clause = &trial->clauses.items[i];
        if (clause->column != column)
            continue;
        const uint64_t *holds = run_clause(batch, &clause->term, error);
        arena_free(&batch->scratch);
        TRY(holds);
        for (uint32_t row = 0; row < values->rows; row++) {
            if (vector_is_valid(tried, row) &&
                bitmap_get(holds, row) == trial->scan->plan->query->invert) {
                bitmap_set(found, row);
                *erased = found;
            }
        }
    }
    return true;
}
