// Adds a batch's selected rows to the counters and the rules' totals.
#include "host/engine/batch.h"
#include "host/expr/specialise.h"

static void want_in_selected(Batch *batch, const Term *terms, size_t count) {
    FOR_EACH_WORK(work, batch) {
        for (size_t i = 0; work->selection.count && i < count; i++)
            work_want(work, &terms[i]);
    }
}

// Part by part, each with all its keys.
static Vector *evaluate_keys(Batch *batch, Error *error) {
    const Plan *plan = batch->scan->plan;
    uint32_t key_count = plan->shape.key_count;
    RowSet rows[BATCH_MAX_PARTS];
    for (size_t i = 0; i < batch->count; i++)
        rows[i] = batch->works[i].selection;
    Vector *keys = ARENA_ARRAY(batch->arena, Vector, batch->count * key_count, error);
    Vector *values = ARENA_ZEROED(batch->arena, Vector, batch->count, error);
    TRY(keys && values);
    for (uint32_t key = 0; key < key_count; key++) {
        TRY(batch_evaluate(batch, &plan->keys[key], rows, values, error));
        for (size_t i = 0; i < batch->count; i++)
            keys[i * key_count + key] = values[i];
    }
    return keys;
}

static bool count_groups(Batch *batch, Error *error) {
    const Scan *scan = batch->scan;
    const Plan *plan = scan->plan;
    uint32_t measure_count = plan->shape.measure_count;
    want_in_selected(batch, plan->keys, plan->shape.key_count);
    want_in_selected(batch, plan->measures, measure_count);
    TRY(batch_load(batch, false, error));
    for (uint32_t i = 0; i < measure_count; i++)
        TRY(batch_prepare_term(batch, &plan->measures[i], error));

    const Vector *keys = evaluate_keys(batch, error);
    TRY(keys);
    CountTask *tasks = ARENA_ARRAY(batch->arena, CountTask, batch->count, error);
    Tally *tallies = ARENA_ZEROED(batch->arena, Tally, batch->count, error);
    TRY(tasks && tallies);
    size_t count = 0;
    FOR_EACH_WORK(work, batch) {
        if (!work->selection.count)
            continue;
        Program *values = ARENA_ARRAY(batch->arena, Program, measure_count, error);
        TRY(values);
        for (uint32_t i = 0; i < measure_count; i++)
            TRY(specialise_value(plan->measures[i].expr, &work->chunk, batch->arena, &values[i],
                                 error));
        tasks[count] = (CountTask){.rows = work->chunk.rows,
                                   .selection = row_set_filter(work->selection, work),
                                   .selected = work->selection.count,
                                   .keys = keys + (work - batch->works) * plan->shape.key_count,
                                   .values = values,
                                   .tally = &tallies[count]};
        count++;
    }
    TRY(!count || (scan->backend->ops->count(batch->executor, scan->counter, tasks, count, error) &&
                   batch_wait(batch, error)));
    for (size_t i = 0; i < count; i++)
        TRY(check_overflow(&tallies[i], "--sum, --min or --max", error));
    return true;
}

static bool tally_rules(Batch *batch, Work *work, const SelectTask *task, Error *error) {
    const Job *job = batch->scan->plan->job;
    for (size_t rule = 0; rule < job->rule_count; rule++) {
        const Tally *tally = &task->tallies[rule];
        RuleTotal *total = &batch->scan->rule_totals[rule];
        TRY(check_overflow(tally, job->rules[rule].text, error));
        __atomic_add_fetch(&total->passed, tally->true_rows, __ATOMIC_RELAXED);
        if (tally->unknown_rows)
            __atomic_add_fetch(&total->unknown, tally->unknown_rows, __ATOMIC_RELAXED);
    }
    if (!task->bitmaps)
        return true;
    uint64_t *passed = row_set_copy(work->selection, task->rows, batch->arena, error);
    TRY(passed);
    for (size_t rule = 0; rule < job->rule_count; rule++)
        bitmap_and(passed, task->bitmaps + rule * bitmap_bytes(task->rows) / sizeof *passed,
                   task->rows);
    work->rule_bitmaps = task->bitmaps;
    work->passed = (RowSet){passed, (uint32_t)bitmap_count(passed, task->rows)};
    return true;
}

static bool check_rules(Batch *batch, Error *error) {
    const Plan *plan = batch->scan->plan;
    size_t rules = plan->job->rule_count, count = 0;
    want_in_selected(batch, &plan->all_rules, 1);
    TRY(batch_load(batch, false, error) && batch_prepare_term(batch, &plan->all_rules, error));
    SelectTask *tasks = ARENA_ZEROED(batch->arena, SelectTask, batch->count, error);
    Tally *tallies = ARENA_ZEROED(batch->arena, Tally, batch->count * rules, error);
    TRY(tasks && tallies);
    FOR_EACH_WORK(work, batch) {
        if (!work->selection.count)
            continue;
        SelectTask *task = &tasks[count];
        task->rows = work->chunk.rows;
        task->within = row_set_filter(work->selection, work);
        task->tallies = tallies + rules * count++;
        if (plan->job->passed || plan->job->failed)
            TRY(task->bitmaps =
                    arena_allocate(batch->arena, rules, bitmap_bytes(task->rows), error));
        TRY(specialise_tests(plan->rules, rules, &work->chunk, batch->arena, &task->program,
                             error));
    }
    TRY(!count || batch->scan->backend->ops->select(batch->executor, tasks, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(batch_fetch(batch, tasks[i].bitmaps, error));
    TRY(batch_wait(batch, error));
    FOR_EACH_WORK(work, batch) {
        if (work->selection.count)
            TRY(tally_rules(batch, work, tasks++, error));
    }
    return true;
}

bool batch_count(Batch *batch, Error *error) {
    const Plan *plan = batch->scan->plan;
    if (plan->counts_groups)
        return count_groups(batch, error);
    return !plan->job->rule_count || check_rules(batch, error);
}
