#include "host/scan/forecast.h"

#include "host/dataset/lookahead.h"

enum { MOST_GUESSED_NODES = 64 };

// Each has an entry for each of the plan's columns.
typedef struct ScanColumns {
    const Scan *scan;
    bool *tested; // by the conditions
    bool *used;   // by the operators
    bool *only_used;
    bool *either;
} ScanColumns;

// A top N rules out more parts the further it has come.
static bool operator_narrows(const Scan *scan) {
    const Query *query = scan->plan->query;
    return query->top.given && query_sorts_rows(query) && !scan->chosen;
}

static TermList filters_to_run(const Scan *scan) {
    size_t done = scan->first_filter != NULL;
    return (TermList){scan->plan->filters + done, scan->plan->filter_count - done};
}

static bool forecast_part(const void *context, TablePart *part, uint64_t first_row,
                          PartNeeds *needs, Error *error) {
    const ScanColumns *columns = context;
    const Scan *scan = columns->scan;
    const Plan *plan = scan->plan;
    uint32_t rows = part->part.rows;
    PartState state = {*part, first_row, .chunk.rows = rows, .selection.count = rows};
    TRY(part_preselect(scan, &state, error));
    bool is_open =
        state.selection.count && !state.settled && !scan->chosen && filters_to_run(scan).count;
    bool inverts = plan->query->invert && !scan->chosen;
    if (plan->workload.reads_other_rows)
        needs->certain = is_open ? columns->either : columns->used;
    else if (is_open)
        *needs = (PartNeeds){.certain = columns->tested, .possible = columns->only_used};
    else if (inverts ? state.selection.count < rows : state.selection.count > 0)
        *(operator_narrows(scan) ? &needs->possible : &needs->certain) = columns->used;
    // A terminal shows the first rows, and only counts the others.
    if (!plan->workload.reads_other_rows && !plan->result.count && scan->outputs[ROLE_RESULT] &&
        output_is_sated(scan->outputs[ROLE_RESULT]))
        *needs = (PartNeeds){.certain = is_open ? columns->tested : NULL};
    if (!plan->workload.reads_other_rows && !inverts)
        needs->rows = row_set_filter(state.selection, &state);
    return true;
}

// A guess at whether a part that statistics admit has a row that passes. It mostly does for a
// range, or for a test that only excludes some values, and seldom for one that picks them.
static bool usually_passes(const Plan *plan, const Expr *test) {
    if (test->kind == EXPR_AND || test->kind == EXPR_OR) {
        size_t count = 0;
        for (size_t i = 0; i < test->operand_count; i++)
            count += test->operands[i]->node_count <= MOST_GUESSED_NODES &&
                     usually_passes(plan, test->operands[i]);
        return test->kind == EXPR_AND ? count == test->operand_count : count > 0;
    }
    bool is_negated = test->kind == EXPR_NOT;
    test = is_negated ? test->operands[0] : test;
    const Expr *operand = test->operand_count ? test->operands[0] : test;
    TRY(operand->kind == EXPR_COLUMN);
    if (test->kind == EXPR_IS_NULL)
        return is_negated == !plan_search_of(plan, operand->column);
    Domain domain = type_domain(operand->type);
    return is_negated || (test->kind == EXPR_RANGE && domain != DOMAIN_TEXT &&
                          scalar_compare(domain, test->low, test->high) < 0);
}

static void mark_terms(TermList terms, bool *columns) {
    for (const Term *term = terms.items; term < terms.items + terms.count; term++)
        for (size_t i = 0; i < term->needs.count; i++)
            columns[term->needs.items[i]] = true;
}

bool forecast_start(Scan *scan, Error *error) {
    const Plan *plan = scan->plan;
    if (!plan->dataset->has_objects)
        return true;
    size_t count = plan->schema.count;
    ScanColumns *columns = ARENA_ARRAY(&scan->arena, ScanColumns, 1, error);
    bool *marks = ARENA_ZEROED(&scan->arena, bool, 4 * count, error);
    TRY(columns && marks);
    *columns = (ScanColumns){scan, marks, marks + count, marks + 2 * count, marks + 3 * count};
    const Workload *workload = &plan->workload;
    memset(columns->used, workload->loads_every_column, count);
    mark_terms(filters_to_run(scan), columns->tested);
    mark_terms(workload->computed, columns->used);
    mark_terms(workload->group_keys, columns->used);
    mark_terms(workload->written, columns->used);
    for (size_t i = 0; i < count; i++) {
        columns->only_used[i] = columns->used[i] && !columns->tested[i];
        columns->either[i] = columns->used[i] || columns->tested[i];
    }
    bool is_shown = plan->context->terminal_width && !plan->query->output && !plan->result.count;
    const Expr *test = plan->predicate.expr;
    bool expects_rows =
        test && !operator_narrows(scan) && usually_passes(plan, test) != plan->query->invert;
    lookahead_start(plan->dataset, (Forecaster){forecast_part, columns, workload->written.count > 0,
                                                scan->stops_at_limit || is_shown, expects_rows});
    return true;
}

void forecast_note_selected(Batch *batch) {
    FOR_EACH_PART (state, batch) {
        if (state->part.foreseen && !operator_narrows(batch->scan))
            lookahead_note_need(&state->part, state->selection.count);
    }
}

void forecast_note_consumed(Batch *batch) {
    FOR_EACH_PART (state, batch) {
        if (state->part.foreseen && operator_narrows(batch->scan))
            lookahead_note_need(&state->part, state->skipped ? 0 : state->chunk.rows);
    }
}

void forecast_load(Batch *batch) {
    const Dataset *dataset = batch->scan->plan->dataset;
    if (!dataset->has_objects)
        return;
    ArenaMark mark = arena_mark(&batch->scratch);
    size_t *columns = ARENA_ARRAY(&batch->scratch, size_t, dataset->schema.count, &(Error){0});
    FOR_EACH_PART (state, batch) {
        RangeRequest request = {.columns = columns,
                                .selection = row_set_filter(rows_that_matter(batch, state), state)};
        for (size_t column = 0; columns && column < dataset->schema.count; column++)
            if (state->columns[column] == COLUMN_WANTED)
                columns[request.count++] = column;
        if (request.count)
            table_part_prefetch(&state->part, request);
    }
    arena_rewind(&batch->scratch, mark);
}
