#include "host/engine/passes.h"

#include "host/operator/operators.h"

// The plan as one pass sees it. On failure too, it needs close_view.
static bool open_view(const Plan *plan, const Pass *pass, Plan *view, Error *error) {
    *view = *plan;
    view->arena = (Arena){.memory = plan->arena.memory};
    view->workload = pass->workload;
    view->sifted = (SiftedColumn){0};
    bool reads_all = plan->query->shard.count && !pass->workload.stays_in_shard;
    return (view->dataset = dataset_fork(plan->dataset, reads_all, error)) &&
           plan_seal(view, error);
}

static void close_view(Plan *view) {
    dataset_close(view->dataset);
    arena_free(&view->arena);
}

DeviceChoice passes_choose_device(const Plan *plan, unsigned threads) {
    DeviceChoice choice = choose_device(plan, threads);
    for (const Pass *pass = plan->passes;
         pass && plan->dataset->has_total_rows && choice.place != ON_GPU; pass = pass->next) {
        Plan view;
        // A failure comes again when the pass runs.
        Error ignored;
        if (open_view(plan, pass, &view, &ignored))
            choice = choose_device(&view, threads);
        close_view(&view);
    }
    return choice;
}

void passes_explain(const Plan *plan, const Notes *out) {
    for (const Pass *pass = plan->passes; pass; pass = pass->next)
        operators_explain(pass->operators, out);
}

// The rows are counted once, by the last scan.
static void add_work(Report *report, const Report *pass, const Dataset *dataset) {
    report->bytes_read += dataset_bytes_read(dataset);
    page_counts_add(&report->pages, pass->pages);
    for (Stage stage = STAGE_READ; stage < STAGE_COUNT; stage++)
        report->stage_seconds[stage] += pass->stage_seconds[stage];
}

static bool scan_view(const Plan *view, Pass *pass, Scan *last, RowMask *selection, Error *error) {
    Report report = {0};
    Scan scan = {.plan = view,
                 .backend = last->backend,
                 .masks = last->masks,
                 .chosen = last->chosen,
                 .recorded = pass->workload.records_selection && !last->chosen ? selection : NULL,
                 .operators = pass->operators,
                 .report = &report};
    progress_restart(view->context->progress, dataset_file_bytes(view->dataset));
    TRY(operators_open(pass->operators, &scan, error) && scan_run(&scan, error) &&
        (!scan_was_whole(&scan) || masks_check_length(scan.masks, scan.rows.total, error)));
    if (scan.recorded) {
        row_mask_seal(selection);
        last->chosen = selection;
    }
    TRY(operators_finish(pass->operators, &scan, &(RowStream *){NULL}, error));
    if (pass->selects)
        last->chosen = &pass->mask;
    add_work(last->report, &report, view->dataset);
    return true;
}

bool pass_run(Pass *pass, Scan *last, RowMask *selection, Error *error) {
    Plan view;
    bool has_run =
        open_view(last->plan, pass, &view, error) && scan_view(&view, pass, last, selection, error);
    close_view(&view);
    return has_run;
}

bool passes_run(Scan *last, RowMask *selection, Error *error) {
    const Plan *plan = last->plan;
    plan_init_mask(plan, selection);
    for (Pass *pass = plan->passes; pass; pass = pass->next) {
        plan_init_mask(plan, &pass->mask);
        TRY(pass_run(pass, last, selection, error));
    }
    return true;
}

void passes_close(const Plan *plan) {
    for (Pass *pass = plan->passes; pass; pass = pass->next) {
        operators_close(pass->operators);
        row_mask_free(&pass->mask);
    }
}
