// Which of a batch's rows are selected: statistics, masks, conditions, -v and -m, in that order. Or
// else an earlier pass has chosen them.
#include "host/expr/extent.h"
#include "host/expr/specialise.h"
#include "host/plan/path_search.h"
#include "host/scan/batch.h"

// The metadata of a part, or of some of its rows if one column's statistics are finer.
typedef struct PartFacts {
    const Plan *plan;
    Arena *scratch;
    PartState *state;
    const Expr *condition;
    size_t finer_column;
    const Statistics *finer;
    uint32_t finer_rows;
} PartFacts;

static Statistics stored_statistics(const PartFacts *metadata, size_t column) {
    return column == metadata->finer_column ? *metadata->finer
                                            : table_part_statistics(&metadata->state->part, column);
}

static bool column_may_contain(void *context, size_t column, Scalar value) {
    const PartFacts *metadata = context;
    return metadata->finer || column >= metadata->plan->dataset->schema.count ||
           table_part_may_contain(&metadata->state->part, column, value);
}

static Extent column_extent(void *context, size_t column) {
    const PartFacts *metadata = context;
    const Plan *plan = metadata->plan;
    size_t stored = plan->dataset->schema.count;
    const Search *search = column < stored ? NULL : plan_search_of(plan, column);
    Evidence evidence = {column_extent, column_may_contain, context};
    if (search && plan_search_finds_nothing(plan, column, &evidence))
        return (Extent){.may_be_null = true};
    Statistics statistics = search ? (Statistics){0} : stored_statistics(metadata, column);
    uint32_t rows =
        column == metadata->finer_column ? metadata->finer_rows : metadata->state->chunk.rows;
    return extent_of_statistics(plan->schema.fields[column].type, &statistics, rows);
}

static bool predicate_extent(PartFacts *metadata, Extent *extent, Error *error) {
    Arena *scratch = metadata->scratch;
    ArenaMark mark = arena_mark(scratch);
    Evidence evidence = {column_extent, column_may_contain, metadata};
    Estimate root;
    TRY(estimate(metadata->condition, &evidence, scratch, &root, error));
    *extent = root.extent;
    arena_rewind(scratch, mark);
    return true;
}

static bool rows_may_match(void *context, size_t column, const Statistics *statistics,
                           uint32_t rows) {
    PartFacts metadata = *(const PartFacts *)context;
    metadata.finer_column = column;
    metadata.finer = statistics;
    metadata.finer_rows = rows;
    Extent extent;
    Error error;
    return !predicate_extent(&metadata, &extent, &error) || !extent_is_never_true(&extent);
}

static void narrow_to(PartState *state, uint64_t *bitmap) {
    if (state->selection.bitmap)
        bitmap_and(bitmap, state->selection.bitmap, state->chunk.rows);
    state->selection = (RowSet){bitmap, (uint32_t)bitmap_count(bitmap, state->chunk.rows)};
}

// Statistics must not decide whether a job fails.
static bool may_mismatch(const PartState *state, const Term *term) {
    for (size_t i = 0; i < term->needs.count; i++)
        if (table_part_may_mismatch(&state->part, term->needs.items[i]))
            return true;
    return false;
}

static bool consult_statistics(const Plan *plan, PartState *state, const Term *condition,
                               Arena *scratch, Error *error) {
    // What the types of text rule out, a later row may yet hold.
    if (!condition->expr || !plan->context->skips || table_part_is_text(&state->part) ||
        may_mismatch(state, condition))
        return true;
    PartFacts metadata = {plan, scratch, state, condition->expr, NO_COLUMN, NULL, 0};
    Extent extent;
    TRY(predicate_extent(&metadata, &extent, error));
    state->skipped = state->settled =
        extent_is_never_true(&extent) || extent_is_always_true(&extent);
    if (extent_is_never_true(&extent))
        state->selection.count = 0;
    if (state->settled)
        return true;

    ColumnList needs = condition->needs;
    while (needs.count && needs.items[needs.count - 1] >= plan->dataset->schema.count)
        needs.count--;
    Pruner pruner = {needs.items, needs.count, rows_may_match, &metadata};
    uint64_t *candidates = NULL;
    TRY(table_part_prune(&state->part, &pruner, &candidates, error));
    if (candidates)
        narrow_to(state, candidates);
    return true;
}

static bool apply_masks(const Masks *masks, PartState *state, Error *error) {
    for (size_t i = 0; state->selection.count && i < masks->count; i++) {
        uint64_t *bitmap = bitmap_new(state->chunk.rows, false, state->part.part.arena, error);
        TRY(bitmap && masks_read(masks, i, state->first_row, state->chunk.rows, bitmap, error));
        narrow_to(state, bitmap);
    }
    return true;
}

static bool is_open(const PartState *state) {
    return !state->settled && state->selection.count;
}

// A reader may use a selection to load less.
static bool host_reads_bitmaps(const Batch *batch) {
    return batch->scan->host_reads_bitmaps || !batch->is_resident;
}

static bool apply_filter(Batch *batch, const Term *filter, bool needs_bitmaps, Error *error) {
    size_t count = 0, bitmap_size = 0;
    FOR_EACH_PART (state, batch) {
        if (!is_open(state))
            continue;
        part_want(state, filter);
        count++;
        bitmap_size += needs_bitmaps ? bitmap_bytes(state->chunk.rows) : 0;
    }
    if (!count)
        return true;
    TRY(batch_load(batch, error) && batch_prepare_term(batch, filter, error));
    SelectTask *tasks = ARENA_ZEROED(batch->arena, SelectTask, count, error), *task = tasks;
    Tally *tallies = ARENA_ZEROED(batch->arena, Tally, count, error);
    // Side by side, they come back from a device in one copy.
    uint64_t *bitmaps = arena_allocate(batch->arena, bitmap_size, 1, error);
    TRY(tasks && tallies && bitmaps);
    FOR_EACH_PART (state, batch) {
        if (!is_open(state))
            continue;
        *task = (SelectTask){.rows = state->chunk.rows,
                             .within = row_set_filter(state->selection, state),
                             .bitmaps = needs_bitmaps ? bitmaps : NULL,
                             .tallies = tallies++};
        bitmaps += needs_bitmaps ? bitmap_bytes(task->rows) / sizeof *bitmaps : 0;
        TRY(specialise_tests(&filter->expr, 1, &state->chunk, batch->arena, &task++->program,
                             error));
    }
    TRY(batch_ops(batch)->select(batch->executor, tasks, count, error));
    for (task = tasks; host_reads_bitmaps(batch) && task < tasks + count; task++)
        TRY(executor_fetch(batch->executor, task->bitmaps, error));
    TRY(executor_wait(batch->executor, error));
    task = tasks;
    FOR_EACH_PART (state, batch) {
        if (!is_open(state))
            continue;
        TRY(check_overflow(task->tallies, filter->expr, "the predicate", error));
        state->selection = (RowSet){task->bitmaps, task->tallies->true_rows};
        task++;
    }
    return true;
}

// On a device, the kernels are to search the text, so the readers do not sift it.
static bool apply_first_filter(Batch *batch, bool needs_bitmaps, Error *error) {
    const Plan *plan = batch->scan->plan;
    bool sifts = plan->sifted.sieve && !batch_ops(batch)->send;
    if (sifts)
        batch->sifted = plan->sifted;
    bool applied = apply_filter(batch, plan->filters, needs_bitmaps, error);
    batch->sifted = (SiftedColumn){0};
    FOR_EACH_PART (state, batch) {
        if (sifts && !plan->sieve_drops_rows)
            state->columns[plan->sifted.column] = COLUMN_ABSENT;
    }
    return applied;
}

static bool invert(Batch *batch, PartState *state, Error *error) {
    uint32_t rows = state->chunk.rows;
    if (batch->scan->needs_bitmaps)
        return row_set_minus((RowSet){NULL, rows}, state->selection, rows, batch->arena,
                             &state->selection, error);
    state->selection = (RowSet){NULL, rows - state->selection.count};
    return true;
}

// A scan with a limit has one part in each batch.
static bool apply_limit(Batch *batch, PartState *state, Error *error) {
    Scan *scan = batch->scan;
    uint64_t before = 0;
    stopwatch_switch(&batch->stopwatch, STAGE_WAIT);
    TRY(scan_add_in_order(scan, &scan->selected, batch->number, state->selection.count, &before,
                          error));
    stopwatch_switch(&batch->stopwatch, STAGE_COMPUTE);
    uint64_t room = scan->limit.value - MIN(before, scan->limit.value);
    if (state->selection.count >= room && scan->stops_at_limit)
        scan_complete(scan, batch->number);
    if (state->selection.count <= room)
        return true;
    uint64_t *bitmap = row_set_copy(state->selection, state->chunk.rows, batch->arena, error);
    TRY(bitmap);
    bitmap_keep_first(bitmap, state->chunk.rows, room);
    state->selection = (RowSet){bitmap, (uint32_t)room};
    return true;
}

// Without narrowing, a part's column is loaded whole or not at all. It must be whole, or else a
// value that does not fit its type would fail the job only if its neighbours were selected.
static bool load_possible_mismatchs(Batch *batch, Error *error) {
    const Dataset *dataset = batch->scan->plan->dataset;
    FOR_EACH_PART (state, batch) {
        for (size_t column = 0; state->chunk.rows && column < dataset->schema.count; column++)
            if (dataset->computed[column] && table_part_may_mismatch(&state->part, column))
                state->columns[column] = COLUMN_WANTED;
    }
    return batch_load(batch, error);
}

static bool apply_row_mask(const RowMask *mask, PartState *state, Error *error) {
    uint64_t *bitmap =
        row_mask_read(mask, state->first_row, state->chunk.rows, state->part.part.arena, error);
    TRY(bitmap);
    narrow_to(state, bitmap);
    return true;
}

static bool apply_metadata(const Scan *scan, PartState *state, Arena *scratch, Error *error) {
    // A pass that leaves out the predicate must see the files that it rules out.
    if (state->chunk.rows && state->part.input->is_ruled_out && scan->plan->predicate.expr) {
        state->skipped = state->settled = true;
        state->selection.count = 0;
    }
    return !state->selection.count ||
           (consult_statistics(scan->plan, state, &scan->plan->predicate, scratch, error) &&
            apply_masks(scan->masks, state, error) &&
            (!scan->first_filter || !is_open(state) ||
             apply_row_mask(scan->first_filter, state, error)));
}

static bool apply_conditions(Batch *batch, Error *error) {
    const Scan *scan = batch->scan;
    const Plan *plan = scan->plan;
    FOR_EACH_PART (state, batch) {
        TRY(apply_metadata(scan, state, &batch->scratch, error));
    }
    for (size_t i = scan->first_filter != NULL; i < plan->filter_count; i++) {
        bool needs_bitmaps = scan->needs_bitmaps || i + 1 < plan->filter_count;
        TRY(i ? apply_filter(batch, &plan->filters[i], needs_bitmaps, error)
              : apply_first_filter(batch, needs_bitmaps, error));
    }
    FOR_EACH_PART (state, batch) {
        TRY(!plan->query->invert || invert(batch, state, error));
    }
    return true;
}

static bool apply_chosen_to_part(const Scan *scan, PartState *state, Error *error) {
    if (!state->chunk.rows)
        return true;
    TRY(apply_row_mask(scan->chosen, state, error));
    state->skipped =
        scan->plan->context->skips && !state->selection.count && !table_part_is_text(&state->part);
    return true;
}

static bool apply_chosen(Batch *batch, Error *error) {
    FOR_EACH_PART (state, batch) {
        TRY(apply_chosen_to_part(batch->scan, state, error));
    }
    return true;
}

bool part_preselect(const Scan *scan, PartState *state, Error *error) {
    Arena scratch = {.memory = state->part.part.arena->memory};
    bool succeeded = scan->chosen ? apply_chosen_to_part(scan, state, error)
                                  : apply_metadata(scan, state, &scratch, error);
    arena_free(&scratch);
    return succeeded;
}

bool batch_narrow(Batch *batch, const Term *condition, Error *error) {
    FOR_EACH_PART (state, batch) {
        state->settled = false;
        TRY(!state->selection.count ||
            consult_statistics(batch->scan->plan, state, condition, &batch->scratch, error));
    }
    return apply_filter(batch, condition, true, error);
}

bool batch_select(Batch *batch, Error *error) {
    const Scan *scan = batch->scan;
    const Plan *plan = scan->plan;
    batch->narrows = !plan->workload.reads_other_rows && (scan->chosen || !plan->query->invert);
    TRY((batch->narrows || load_possible_mismatchs(batch, error)) &&
        (scan->chosen ? apply_chosen : apply_conditions)(batch, error));
    FOR_EACH_PART (state, batch) {
        TRY((!scan->limit.given || apply_limit(batch, state, error)) &&
            (!scan->recorded ||
             row_mask_put(scan->recorded, state->first_row, state->chunk.rows,
                          state->selection.bitmap, state->selection.count, error)));
    }
    batch->narrows = !plan->workload.reads_other_rows;
    return true;
}
