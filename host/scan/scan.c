#include "host/scan/scan.h"

#include "host/dataset/lookahead.h"
#include "host/scan/forecast.h"

#define NO_END UINT64_MAX

static void end_scan(Scan *scan, uint64_t end, const Error *error) {
    pthread_mutex_lock(&scan->lock);
    if (end < scan->end) {
        __atomic_store_n(&scan->end, end, __ATOMIC_RELAXED);
        if (error)
            scan->error = *error;
    }
    pthread_cond_broadcast(&scan->changed);
    pthread_mutex_unlock(&scan->lock);
    dataset_interrupt(scan->plan->dataset);
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (scan->outputs[role])
            output_release_waiters(scan->outputs[role]);
}

void scan_complete(Scan *scan, uint64_t batch) {
    end_scan(scan, 2 * batch + 1, NULL);
}

bool scan_was_whole(const Scan *scan) {
    return scan->end == NO_END;
}

bool scan_add_in_order(Scan *scan, PrefixSum *sum, uint64_t batch, uint64_t amount,
                       uint64_t *before, Error *error) {
    pthread_mutex_lock(&scan->lock);
    while (sum->next_batch != batch && scan->end > 2 * batch)
        pthread_cond_wait(&scan->changed, &scan->lock);
    bool goes_on = scan->end > 2 * batch;
    if (goes_on) {
        *before = sum->total;
        sum->total += amount;
        sum->next_batch++;
        pthread_cond_broadcast(&scan->changed);
    }
    pthread_mutex_unlock(&scan->lock);
    return goes_on || FAIL(error, "the scan has ended");
}

// A batch may grow to twice its size to take the rest of a group, which shares its dictionaries.
// With a limit, a fault in a later part must stay unseen on every backend alike.
static bool may_follow(const Batch *batch, const TablePart *last, double *filled) {
    const Scan *scan = batch->scan;
    TRY(batch->executor->backend->batch_bytes && !scan->limit.given);
    double share = batch_share(&scan->limits, last);
    *filled += MAX(share, lookahead_share(last) * scan->backend->threads);
    return *filled < (last->part.rows_after && scan->limits.encoded.count && share < 1 ? 2 : 1) &&
           dataset_has_spare_descriptors(scan->plan->dataset);
}

static bool claim_parts(Scan *scan, Batch *batch, Error *error) {
    const bool *is_cancelled = scan->plan->context->is_cancelled;
    if (is_cancelled && __atomic_load_n(is_cancelled, __ATOMIC_RELAXED))
        return FAIL(error, "nobody waits for the answer");
    double filled = 0;
    for (bool wants_more = true; wants_more && batch->count < BATCH_MAX_PARTS;) {
        PartState *state = &batch->states[batch->count];
        bool found = false;
        *state = (PartState){0};
        TRY(dataset_next_part(scan->plan->dataset, batch->arena, &state->part, &found, error));
        if (!found) {
            scan->exhausted = true;
            break;
        }
        batch->count++;
        wants_more = may_follow(batch, &state->part, &filled);
    }
    return true;
}

static bool claim_batch(Scan *scan, Batch *batch, Error *error) {
    stopwatch_switch(&batch->stopwatch, STAGE_READ);
    dataset_open_ahead(scan->plan->dataset);
    stopwatch_switch(&batch->stopwatch, STAGE_WAIT);
    pthread_mutex_lock(&scan->claim_lock);
    stopwatch_switch(&batch->stopwatch, STAGE_READ);
    batch->count = 0;
    batch->number = scan->next_batch;
    bool claimed = scan->exhausted || __atomic_load_n(&scan->end, __ATOMIC_RELAXED) != NO_END ||
                   claim_parts(scan, batch, error);
    scan->exhausted |= !claimed;
    scan->next_batch += batch->count > 0;
    pthread_mutex_unlock(&scan->claim_lock);
    return claimed;
}

// Every part that was claimed must be opened, whatever fails. The earliest failure counts.
static bool open_parts(Batch *batch, bool claimed, Error *error) {
    bool opened = true;
    for (size_t i = 0; i < batch->count; i++) {
        Error later;
        opened &= table_part_open(&batch->states[i].part, opened ? error : &later);
    }
    return opened && claimed;
}

static void add_to_report(Scan *scan, const Batch *batch) {
    Report sum = {0};
    uint64_t bytes = 0;
    for (const PartState *state = batch->states; state < batch->states + batch->count; state++) {
        if (state->part.is_foreign)
            continue;
        sum.parts++;
        sum.rows += table_part_live_count(&state->part);
        sum.selected += state->selection.count;
        sum.skipped_parts += state->skipped;
        bytes += state->part.file_bytes;
    }
    __atomic_add_fetch(&scan->report->rows, sum.rows, __ATOMIC_RELAXED);
    __atomic_add_fetch(&scan->report->selected, sum.selected, __ATOMIC_RELAXED);
    __atomic_add_fetch(&scan->report->skipped_parts, sum.skipped_parts, __ATOMIC_RELAXED);
    __atomic_add_fetch(&scan->report->parts, sum.parts, __ATOMIC_RELAXED);
    const Workload *workload = &scan->plan->workload;
    if (batch_ops(batch)->decode && workload->written.count && !workload->reads_other_rows)
        __atomic_store_n(&scan->limits.is_sparse, sum.selected <= sum.rows / SPARSE_SELECTION,
                         __ATOMIC_RELAXED);
    if (batch->executor->backend != scan->backend)
        __atomic_add_fetch(&scan->report->shared_rows, sum.rows, __ATOMIC_RELAXED);
    Progress *progress = scan->plan->context->progress;
    if (progress) {
        __atomic_add_fetch(&progress->rows, sum.rows, __ATOMIC_RELAXED);
        __atomic_add_fetch(&progress->done_bytes, bytes, __ATOMIC_RELAXED);
    }
}

static bool work_on_batch(Scan *scan, Batch *batch, Error *error) {
    bool is_selected_elsewhere = scan->operators && scan->operators->ops->selects;
    TRY(batch_begin(batch, error) && (is_selected_elsewhere || batch_select(batch, error)));
    forecast_note_selected(batch);
    for (Operator *next = scan->operators; next; next = next->next)
        TRY(!next->ops->consume || next->ops->consume(next, batch, error));
    forecast_note_consumed(batch);
    add_to_report(scan, batch);
    return true;
}

// An empty batch comes after all the others. What fails here may be any earlier batch's rows, so
// the failure counts as the first, even beyond a limit.
static bool work_on_outputs(Scan *scan, Batch *batch, Error *error) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++) {
        Output *output = scan->outputs[role];
        Stopwatch *stopwatch = &batch->stopwatch;
        if (output && !(batch->count ? output_deliver(output, batch->number, &batch->pending[role],
                                                      stopwatch, error)
                                     : output_help(output, batch->number, stopwatch, error))) {
            end_scan(scan, 0, error);
            return false;
        }
    }
    return true;
}

static void close_executor(Batch *batch) {
    if (batch->executor)
        batch_ops(batch)->close_executor(batch->executor);
    batch->executor = NULL;
}

static bool move_to(Batch *batch, Backend *backend, unsigned thread, Error *error) {
    if (batch->executor && batch->executor->backend == backend)
        return true;
    close_executor(batch);
    TRY(batch->executor = backend->ops->open_executor(backend, backend->memory, error));
    batch->executor->number = thread;
    batch->arena = &batch->executor->arena;
    return true;
}

static uint64_t own_rows(const Batch *batch) {
    uint64_t rows = 0;
    for (const PartState *state = batch->states; state < batch->states + batch->count; state++)
        rows += state->chunk.rows;
    return rows;
}

static bool run_batches(Scan *scan, Batch *batch, unsigned thread, Error *error) {
    for (uint64_t turn = 0;; turn++) {
        TRY(move_to(batch, sharing_backend(scan, thread, turn), thread, error));
        double started = clock_seconds();
        bool claimed = claim_batch(scan, batch, error);
        if (claimed && batch->count == 0)
            return work_on_outputs(scan, batch, error);
        bool worked = open_parts(batch, claimed, error) && work_on_batch(scan, batch, error);
        Error later;
        worked &= batch_end(batch, worked ? error : &later);
        TRY(worked && work_on_outputs(scan, batch, error));
        sharing_note_batch(scan, turn, own_rows(batch), clock_seconds() - started);
    }
}

static bool run_thread(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Scan *scan = context;
    Backend *backend = scan->backend;
    if (index == backend->threads) {
        sharing_wake_gpu(scan);
        return true;
    }
    if (!sharing_admits(scan, (unsigned)index))
        return true;
    Batch batch = {.scan = scan, .scratch = {.memory = backend->memory}};
    if (!run_batches(scan, &batch, (unsigned)index, error))
        end_scan(scan, 2 * batch.number, error);
    stopwatch_switch(&batch.stopwatch, STAGE_WAIT);

    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        pending_discard(&batch.pending[role]);
    arena_free(&batch.scratch);
    close_executor(&batch);
    pthread_mutex_lock(&scan->lock);
    scan->has_idle_thread = true;
    pthread_cond_broadcast(&scan->changed);
    for (Stage stage = STAGE_READ; stage < STAGE_COUNT; stage++)
        scan->report->stage_seconds[stage] += batch.stopwatch.seconds[stage];
    page_counts_add(&scan->report->pages, batch.pages);
    pthread_mutex_unlock(&scan->lock);
    return true;
}

static void settle_strategy(Scan *scan) {
    const Plan *plan = scan->plan;
    const Query *query = plan->query;
    const Workload *workload = &plan->workload;
    scan->limit = query->max_count;
    if (query->quiet)
        scan->limit = (Limit){true, query->max_count.given ? MIN(query->max_count.value, 1U) : 1};
    // The limit then only ends the scan at the last row.
    if (scan->chosen)
        scan->limit.value = scan->chosen->count;
    scan->needs_row_numbers = workload->numbers_rows || scan->masks->count || scan->chosen ||
                              scan->first_filter || scan->recorded;
    scan->needs_bitmaps = workload->reads_selection || scan->limit.given || scan->recorded;
    scan->host_reads_bitmaps =
        workload->reads_selection_on_host || query->invert || scan->limit.given || scan->recorded;
    scan->stops_at_limit =
        scan->limit.given && !workload->reads_other_rows && !workload->needs_every_part;
}

bool scan_run(Scan *scan, Error *error) {
    scan->claim_lock = scan->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    scan->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    scan->end = NO_END;
    settle_strategy(scan);
    const Plan *plan = scan->plan;
    scan->arena = (Arena){.memory = plan->context->memory};
    bool watches = scan->sharing.is_wanted && !plan->context->always_shares;
    unsigned threads = scan->backend->threads + watches;
    if (scan->sharing.is_wanted && !watches)
        sharing_wake_gpu(scan);
    bool has_run = (!scan->backend->batch_bytes ||
                    batch_limits_settle(&scan->limits, plan, scan->backend,
                                        plan->dataset->total_rows, &scan->arena, error)) &&
                   forecast_start(scan, error) &&
                   parallel_for(threads, threads, run_thread, scan, error);
    lookahead_stop(plan->dataset);
    scan->limits = (BatchLimits){0};
    arena_free(&scan->arena);
    TRY(has_run);
    scan->report->parts_to_limit = scan_was_whole(scan) ? 0 : scan->end / 2 + 1;
    if (scan->end % 2)
        return true;
    *error = scan->error;
    return false;
}
