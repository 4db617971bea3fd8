#include "host/engine/run.h"

#include <stdio.h>

#include "host/dataset/catalog/logged_tables.h"
#include "host/dataset/pipe_copies.h"
#include "host/engine/fingerprint.h"
#include "host/engine/key_pass.h"
#include "host/engine/passes.h"
#include "host/engine/shard.h"
#include "host/format/choice.h"
#include "host/io/output_object.h"
#include "host/plan/demand.h"
#include "host/plan/device_start.h"
#include "host/plan/explain.h"
#include "host/plan/file_pruning.h"

// ---- Before the scan

static bool find_replaced_inputs(Run *run, Error *error) {
    const Plan *plan = &run->attempt.plan;
    for (size_t i = 0; i < plan->search_count; i++) {
        const Dataset *keys = plan->searches[i].lookup->dataset;
        TRY(!keys || destinations_find_inputs(&run->destinations, keys, true, error));
    }
    return destinations_find_inputs(&run->destinations, plan->dataset, false, error);
}

// The caller of a WriterSource reads the inputs too, and knows rows by the numbers of their parts.
// So the parts, and their types, must stay those of a first reading.
static bool must_keep_parts(const Run *run) {
    return run->context.writers && query_writes_rows(run->query);
}

// A column that the job names may yet turn up among the rows that have not been examined.
static void suspect_late_column(const Plan *plan, Error *error) {
    if (error->kind != ERROR_UNKNOWN_COLUMN || !plan->dataset->has_open_schema)
        return;
    error->kind = ERROR_TYPE_MISMATCH;
    if (!plan_can_start_again(plan))
        error_append(error, " (--type KEY=TYPE names a key that the first rows lack)");
}

static void suspect_new_name(const Query *query, Error *error) {
    for (size_t i = 0; error->kind == ERROR_UNKNOWN_COLUMN && i < query->rename.count; i++) {
        NewName rename = query->rename.items[i];
        if (strcmp(error->unknown_name, rename.name) == 0) {
            error_set(error,
                      "--rename comes last, so the other options must say \"%s\", and not \"%s\"",
                      rename.column, rename.name);
            error->kind = ERROR_UNKNOWN_COLUMN;
            return;
        }
    }
}

static bool bind(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    Plan *plan = &attempt->plan;
    bool bound = plan_bind(plan, run->query, &run->context, attempt->dataset, error) &&
                 operators_bind(plan, &run->destinations, &attempt->operators, error) &&
                 plan_seal(plan, error);
    run->can_start_again = plan_can_start_again(plan) && !must_keep_parts(run);
    if (!bound) {
        suspect_new_name(run->query, error);
        suspect_late_column(plan, error);
    }
    if (bound && run->stand_in)
        operators_replace(&attempt->operators, run->stand_in);
    return bound && find_replaced_inputs(run, error) &&
           shard_check_merged_types(&run->destinations, plan, error);
}

// Those of --quiet are bound only to check them.
static bool runs_passes(const Run *run) {
    return run->attempt.plan.passes && !run->stand_in && !run->query->quiet;
}

// Passes may number the rows without those of files that they all pass over. But a sample depends
// on the numbers, and a shard passes over files that its passes read.
static bool counts_every_row(const Run *run) {
    const Query *query = run->query;
    const Workload *workload = &run->attempt.plan.workload;
    return workload->numbers_rows || workload->needs_every_part || run->masks.count ||
           (query_needs_passes(query) && (query->sample.given || query->shard.count));
}

static bool keeps_ruled_out_files(const Run *run) {
    return run->query->invert || run->attempt.plan.workload.reads_other_rows ||
           counts_every_row(run);
}

// Leaves out the files that cannot match, and then the other shards' parts.
static bool narrow_input(Run *run, Error *error) {
    Dataset *dataset = run->attempt.dataset;
    return prune_files(&run->attempt.plan, NULL, keeps_ruled_out_files(run), run->report, error) &&
           (!dataset->has_total_rows ||
            masks_check_length(&run->masks, dataset->total_rows, error)) &&
           shard_divide(dataset, run->query, counts_every_row(run), error) &&
           dataset_open_model(dataset, error);
}

static unsigned useful_threads(const Plan *plan) {
    uint64_t keys = 0;
    for (size_t i = 0; i < plan->search_count; i++)
        keys += plan->searches[i].lookup->estimated_keys;
    bool reads_other_shards = plan->passes && plan->query->shard.count;
    return reads_other_shards ? plan->dataset->options.threads
                              : dataset_useful_threads(plan->dataset, keys);
}

static DeviceChoice device_for(const Run *run, unsigned threads) {
    DeviceChoice choice = {.place = ON_CPU, .reason = "it was asked for"};
    if (run->context.backend)
        (void)snprintf(choice.reason, sizeof choice.reason, "%s", run->context.why_this_backend);
    else if (run->gpu_has_failed)
        (void)snprintf(choice.reason, sizeof choice.reason, "%s",
                       run->first_failure.kind == ERROR_DEVICE_MEMORY
                           ? "the job did not fit the GPU's memory"
                           : "the job failed with a GPU");
    else if (!run->stand_in && run->query->device == DEVICE_AUTO)
        choice = runs_passes(run) ? passes_choose_device(&run->attempt.plan, threads)
                                  : choose_device(&run->attempt.plan, threads);
    else if (!run->stand_in && run->query->device == DEVICE_GPU)
        choice.place = ON_GPU;
    return choice;
}

static bool build_lookups(Run *run, Error *error) {
    const Plan *plan = &run->attempt.plan;
    Backend *backend = run->attempt.backend;
    LookupCache *cache = run->context.lookups;
    Scan *scan = &run->attempt.scan;
    TRY(key_pass_run(scan, &run->attempt.first_filter, error));
    for (size_t i = 0; i < plan->search_count; i++) {
        const Search *search = &plan->searches[i];
        if (!search->used)
            continue;
        bool is_built = search->lender ? lookup_borrow(search->lookup, search->lender, error)
                        : cache && search->step->path
                            ? cache->build(cache, search->lookup, error)
                            : lookup_build(search->lookup, backend, error);
        if (!is_built)
            return FAIL_AT(error, "%s", step_flag(search->step));
    }
    // Shards have been dealt their parts, and a pass has numbered the rows, before any key was
    // known.
    bool keeps_files = keeps_ruled_out_files(run) || run->query->shard.count ||
                       must_keep_parts(run) || scan->first_filter;
    return !plan->search_count || prune_files(plan, backend, keeps_files, run->report, error);
}

// Whether the scan neither numbers rows nor looks at any that are not selected.
static bool can_mask_deleted_rows(const Run *run) {
    const Attempt *attempt = &run->attempt;
    return !keeps_ruled_out_files(run) && !query_writes_rows(run->query) && !attempt->plan.passes &&
           !attempt->scan.first_filter && !attempt->plan.workload.loads_every_column;
}

static bool open_backend(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    Report *report = run->report;
    report->threads = useful_threads(&attempt->plan);
    TRY(run->stand_in || plan_find_demand(&attempt->plan, error));
    DeviceChoice *choice = &attempt->choice;
    *choice = device_for(run, report->threads);
    double started = clock_seconds();
    TRY(attempt->scan.backend = attempt->backend =
            start_device(&attempt->plan, choice, report->threads, error));
    report->start_seconds = clock_seconds() - started;
    (void)snprintf(report->device, sizeof report->device, "%s", attempt->backend->name);
    attempt->scan.sharing = (Sharing){.is_wanted = choice->place == ON_BOTH,
                                      .least_seconds_left = choice->least_seconds_left};
    if (choice->place != ON_CPU && run->query->device == DEVICE_AUTO)
        destinations_expect_rewind(&run->destinations);
    if (run->stand_in)
        return true;
    TRY(build_lookups(run, error));
    attempt->dataset->masks_deleted_rows = can_mask_deleted_rows(run);
    const Notes *out = &run->context.explain;
    if (out->say) {
        explain_selection(&attempt->plan, out);
        if (runs_passes(run))
            passes_explain(&attempt->plan, out);
        operators_explain(attempt->operators, out);
        explain_device(&attempt->plan, attempt->backend, choice, out);
    }
    return true;
}

// ---- An attempt

static bool begin_result(Run *run, const Schema *schema, unsigned threads, Error *error) {
    return !schema->count ||
           destination_begin(&run->destinations, ROLE_RESULT, schema, NULL, threads, error);
}

static bool scan_rows(Run *run, double started, Error *error) {
    Attempt *attempt = &run->attempt;
    Dataset *dataset = attempt->dataset;
    Report *report = run->report;
    Scan *scan = &attempt->scan;
    if (dataset->has_text && dataset->repeatable)
        destinations_expect_rewind(&run->destinations);
    TRY(narrow_input(run, error) && open_backend(run, error));
    double passes_began = clock_seconds();
    TRY(!runs_passes(run) || passes_run(scan, &attempt->selection, error));
    double passes_seconds = clock_seconds() - passes_began;
    TRY(begin_result(run, &attempt->plan.result, scan->backend->threads, error) &&
        operators_open(attempt->operators, scan, error));
    progress_restart(run->context.progress, dataset_file_bytes(dataset));

    double prepared = clock_seconds() - passes_seconds;
    run->must_keep_types = run->query->shard.count > 1;
    TRY(scan_run(scan, error));
    if (scan->sharing.gpu)
        (void)snprintf(report->device, sizeof report->device, "%.24s and %.96s",
                       attempt->backend->name, scan->sharing.gpu->name);
    attempt->scanned = clock_seconds();
    report->prepare_seconds = prepared - started - report->start_seconds;
    report->scan_seconds = attempt->scanned - prepared;
    return !scan_was_whole(scan) || masks_check_length(&run->masks, scan->rows.total, error);
}

static bool open_and_bind(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    const char *outputs[ROLE_COUNT];
    TRY(attempt->dataset = dataset_open(run->query->inputs, query_output_paths(run->query, outputs),
                                        &run->read, error));
    TRY(shard_check_version(attempt->dataset, run->query, error) &&
        shard_arrange_inputs(&attempt->dataset, run->query, &run->arena, error));
    run->report->files = attempt->dataset->input_count;
    return bind(run, error);
}

// What was not listed may have the column that the job lacks, or the type that it needs. A store's
// failure is no such cause: the table's columns, and a shard's share, must not depend on luck.
static bool check_listing(Run *run, bool is_bound, Error *error) {
    PartitionPruning *pruning = &run->pruning;
    bool holds = is_bound && (!pruning->unlisted.count ||
                              (!keeps_ruled_out_files(run) &&
                               partition_pruning_holds(pruning, &run->attempt.plan, error)));
    run->must_list_all = !holds && pruning->unlisted.count && !pruning->filter.has_failed;
    return run->must_list_all ? FAIL(error, "every partition must be listed") : holds;
}

static bool make_attempt(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    double started = clock_seconds();
    *run->report = (Report){0};
    run->pruning.unlisted = (Names){0};
    TRY(check_listing(run, open_and_bind(run, error), error));
    if (run->pruning.unlisted.count)
        note(&run->context.explain,
             "listing: not under %zu partition%s that the predicate rules out",
             run->pruning.unlisted.count, run->pruning.unlisted.count == 1 ? "" : "s");
    attempt->scan = (Scan){.plan = &attempt->plan,
                           .masks = &run->masks,
                           .operators = attempt->operators,
                           .report = run->report};
    TRY(attempt->plan.workload.reads_no_rows ? begin_result(run, &attempt->plan.result, 1, error)
                                             : scan_rows(run, started, error));
    return operators_finish(attempt->operators, &attempt->scan, &attempt->result, error);
}

// A reader's last notes come only now.
static void close_files(Run *run) {
    Attempt *attempt = &run->attempt;
    destinations_end_attempt(&run->destinations);
    for (size_t i = 0; i < attempt->plan.search_count; i++)
        lookup_close_file(attempt->plan.searches[i].lookup);
    dataset_close(attempt->dataset);
    attempt->dataset = NULL;
}

static void close_attempt(Run *run) {
    Attempt *attempt = &run->attempt;
    close_files(run);
    operators_close(attempt->operators);
    passes_close(&attempt->plan);
    row_mask_free(&attempt->selection);
    row_mask_free(&attempt->first_filter);
    plan_free(&attempt->plan);
    if (attempt->backend)
        attempt->backend->ops->close(attempt->backend);
    if (attempt->scan.sharing.gpu)
        attempt->scan.sharing.gpu->ops->close(attempt->scan.sharing.gpu);
    *attempt = (Attempt){0};
}

// ---- Starting again

// Rows that were printed cannot be taken back: the first mismatch says what to do about that. It is
// false.
static bool blame_first_mismatch(const Run *run, Error *error) {
    if (run->first_failure.kind == ERROR_TYPE_MISMATCH && error->kind == ERROR_TYPE_MISMATCH)
        *error = run->first_failure;
    return false;
}

static bool may_be_for_the_gpu(ErrorKind kind) {
    switch (kind) {
    case ERROR_MEMORY:
    case ERROR_DEVICE_MEMORY:
    case ERROR_DEVICE_FAULT: return true;
    case ERROR_FINAL:
    case ERROR_UNKNOWN_COLUMN:
    case ERROR_TYPE_MISMATCH: break;
    }
    return false;
}

// The one that has done the work, or shared it.
static Backend *last_backend(const Attempt *attempt) {
    return attempt->scan.sharing.gpu ? attempt->scan.sharing.gpu : attempt->backend;
}

// Changes what went wrong in the attempt, if that can help.
static bool find_remedy(Run *run, const Error *error) {
    if (run->must_list_all) {
        run->read.partitions = NULL;
        return true;
    }
    bool has_tried_gpu = run->attempt.choice.place == ON_GPU || run->attempt.scan.sharing.gpu;
    bool *remedy = NULL;
    if (error->kind == ERROR_TYPE_MISMATCH && !run->must_keep_types)
        remedy = &run->read.infer_from_all_rows;
    if (has_tried_gpu && run->query->device == DEVICE_AUTO && may_be_for_the_gpu(error->kind))
        remedy = &run->gpu_has_failed;
    TRY(remedy && !*remedy && run->can_start_again);
    *remedy = true;
    run->stand_in = NULL;
    run->first_failure = *error;
    return true;
}

// Shards and --in-place refuse a pipe, so they must see that it is one.
static bool make_inputs_repeatable(Run *run, Error *error) {
    const Query *query = run->query;
    return !query_needs_passes(query) || query->shard.count || query->in_place || run->read.given ||
           copy_pipes(query->inputs, &run->arena, &run->read.copies, error);
}

bool run_scan(Run *run, Error *error) {
    TRY(make_inputs_repeatable(run, error));
    while (!make_attempt(run, error)) {
        bool has_remedy = find_remedy(run, error);
        close_attempt(run);
        TRY(has_remedy || blame_first_mismatch(run, error));
        TRY(destinations_rewind(&run->destinations, error));
    }
    return true;
}

// ---- The other steps

static LateColumns late_columns_of(const Query *query) {
    if (query->describe || query->unique.is_whole_row)
        return LATE_COLUMNS_REFUSED;
    // Each file that has a column must be known.
    if (query->in_place && query_changes_columns(query))
        return LATE_COLUMNS_SOUGHT;
    // A header that has been printed cannot gain a column.
    bool prints_header = query->action == ACTION_QUERY && query->to && !query->output &&
                         !query->in_place && !format_keeps_late_columns(query->to) &&
                         !query->to->takes_positions && !query_has_summary(query);
    return prints_header && !query->select.count && !query->max_count.given ? LATE_COLUMNS_SOUGHT
                                                                            : LATE_COLUMNS_AWAITED;
}

static bool refuse_to_change_tables(const Query *query, const ReadOptions *read, Error *error) {
    for (size_t i = 0; query->in_place && i < query->inputs.count; i++) {
        const Snapshot *table = NULL;
        TRY(catalog_find(query->inputs.items[i], read, &table, error));
        TRY(!table || fail_on_changing_delta_table(table->folder, error) ||
            FAIL_AT(error, "--in-place"));
        TRY(!read->version ||
            FAIL(error, "--at-version goes with a Delta table, and --in-place with none"));
    }
    const char *room[ROLE_COUNT];
    Names outputs = query_output_paths(query, room);
    for (size_t i = 0; i < outputs.count; i++)
        TRY(check_output_scheme(outputs.items[i], error) &&
            refuse_output_in_delta_table(outputs.items[i], error));
    return true;
}

// Whether the query could start again, as far as that shows before anything is opened.
static bool has_only_repeatable_inputs(const Query *query) {
    for (size_t i = 0; i < query->inputs.count; i++)
        TRY(source_would_repeat(query->inputs.items[i]));
    for (size_t i = 0; i < query->step_count; i++)
        TRY(!query->steps[i].path || source_would_repeat(query->steps[i].path));
    return true;
}

bool run_open(Run *run, const Query *query, const Context *context, const InPlaceCopy *in_place,
              Report *report, Error *error) {
    *run = (Run){.query = query,
                 .context = *context,
                 .report = report,
                 .arena = {.memory = context->memory},
                 .read = query_read_options(query)};
    *report = (Report){0};
    note_filter_init(&run->notes, &context->notes);
    run->context.notes = run->notes.notes;
    ReadOptions *read = &run->read;
    read->threads = context->threads;
    read->memory = context->memory;
    read->notes = &run->context.notes;
    read->given = context->files;
    read->cache = context->readers;
    catalog_init(read->catalog = &run->catalog, context->memory);

    if (context->skips && query_reads_urls(query) && has_only_repeatable_inputs(query))
        read->partitions = partition_pruning_open(&run->pruning, query, &run->arena);
    read->late_columns = late_columns_of(query);
    if (query->merge)
        read->text = (TextOptions){.has_skip = true, .shows_types = true};
    read->text.sets_bad_rows_aside |= query->bad_rows != NULL;
    TRY(context->writers || in_place || refuse_to_change_tables(query, read, error));
    if (query->in_place && query_changes_columns(query)) {
        TRY(earlier_runs_open(&run->earlier, query, read, &run->arena, error));
        read->filter = &run->earlier.filter;
        run->earlier.for_other_shards = *read;
        run->earlier.for_other_shards.late_columns = LATE_COLUMNS_AWAITED;
    }
    Destinations *destinations = &run->destinations;
    TRY(in_place ? masks_borrow(&run->masks, in_place->kept_rows, context->memory, error)
                 : masks_open(&run->masks, query->masks, read, error));
    TRY(destinations_open(destinations, query, &run->context, in_place ? in_place->original : NULL,
                          error));
    return !query->shard.count || context->writers ||
           (shard_check_outputs(destinations, error) &&
            label_shard(query, context, read, &run->arena, &destinations->label,
                        &destinations->rows_label, error));
}

bool run_take_result(Run *run, const Schema *schema, RowStream *rows, Error *error) {
    assert(!query_writes_rows(run->query));
    run->attempt.result = rows;
    return begin_result(run, schema, run->context.threads, error);
}

bool run_publish(Run *run, Error *error) {
    Attempt *attempt = &run->attempt;
    Report *report = run->report;
    Output *result = run->destinations.roles[ROLE_RESULT].output;
    TRY(((!attempt->result || output_write_stream(result, attempt->result, error)) &&
         destinations_publish(&run->destinations, error)) ||
        blame_first_mismatch(run, error));
    if (attempt->backend) {
        report->finish_seconds = clock_seconds() - attempt->scanned;
        report->bytes_read += dataset_bytes_read(attempt->dataset);
        report->bytes_to_device = last_backend(attempt)->bytes_sent;
        report->drained_groups = last_backend(attempt)->drained_groups;
        report->kernel_launches = last_backend(attempt)->launches;
    }
    close_files(run);
    report->peak_memory = __atomic_load_n(&run->context.memory->peak, __ATOMIC_RELAXED);
    report->spilled_bytes = __atomic_load_n(&run->context.memory->spilled, __ATOMIC_RELAXED);
    run->has_succeeded = true;
    return true;
}

void run_close(Run *run) {
    Backend *backend = last_backend(&run->attempt);
    if (!run->has_succeeded || !run->context.ends_process)
        close_attempt(run);
    else if (backend && backend->ops->abandon)
        backend->ops->abandon(backend);
    destinations_close(&run->destinations);
    masks_close(&run->masks);
    if (!run->has_succeeded || !run->context.ends_process)
        catalog_free(&run->catalog);
    note_filter_free(&run->notes);
    arena_free(&run->arena);
}
