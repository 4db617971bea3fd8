// Reaching a GPU takes a fifth of a second, and the link carries bytes more slowly than a CPU scans
// them. So a GPU pays where the CPU would spend long on expanding pages or on each row, or where
// the cores are few. Both sides' times are estimated from the metadata and, if need be, from a
// sample.
//
// A job without searches or many groups is *shared*: it starts on the CPU, and the scan decides by
// its real pace whether to wake a GPU. For it the estimate only tells how much faster that would
// be.
#include "host/plan/device_choice.h"

#include <math.h>
#include <stdio.h>

#include "host/plan/demand.h"
#include "host/plan/device_costs.h"
#include "host/plan/skipping_estimate.h"

// To start CUDA and pin memory.
#define GPU_START_SECONDS 0.18
// What it costs a scan on the CPU to be joined.
#define JOINING_SECONDS 0.1
// A job seldom takes this many times its estimate.
#define ESTIMATE_ERROR 2.0
// Past this, two counters would take too long to unite.
#define MOST_SHARED_GROUPS 65536.0

static bool may_share(const Plan *plan) {
    const Query *query = plan->query;
    for (size_t i = 0; i < plan->search_count; i++)
        TRY(!plan->searches[i].used);
    return !query->merge && !query->max_count.given && !query->quiet &&
           !plan->workload.needs_one_device && !plan->passes;
}

// Short dictionaries, and codes of few bits in all, leave room for few groups.
static double most_groups(const Plan *plan) {
    TermList keys = plan->workload.group_keys;
    double rows = (double)plan->dataset->total_rows, bits = 0;
    for (const Term *key = keys.items; key != keys.items + keys.count; key++) {
        EncodedSize size;
        if (!plan_is_stored_column(plan, key) ||
            !dataset_encoded_size(plan->dataset, key->expr->column, &size) ||
            !size.has_short_dictionary)
            return rows;
        bits += 8 * size.expanded;
    }
    return MIN(exp2(bits), rows);
}

// If so, a sample of the first part would only confirm that the groups are many.
static bool has_key_of_many_values(const Plan *plan) {
    TermList keys = plan->workload.group_keys;
    for (const Term *key = keys.items; key != keys.items + keys.count; key++) {
        EncodedSize size;
        if (plan_is_stored_column(plan, key) &&
            dataset_encoded_size(plan->dataset, key->expr->column, &size) &&
            size.outgrows_dictionary)
            return true;
    }
    return false;
}

static bool gpu_gains(const DeviceCosts *costs) {
    return costs->cpu_seconds > GPU_START_SECONDS + costs->gpu_seconds;
}

static DeviceChoice on_cpu_because(const char *reason) {
    DeviceChoice choice = {.place = ON_CPU};
    (void)snprintf(choice.reason, sizeof choice.reason, "%s", reason);
    return choice;
}

static DeviceChoice on_cpu_for_short_job(double most_seconds, unsigned threads) {
    DeviceChoice choice = {.place = ON_CPU};
    (void)snprintf(choice.reason, sizeof choice.reason,
                   "the job takes at most about %.2f s on %u thread%s, and a GPU %.2f s to start",
                   most_seconds, threads, threads == 1 ? "" : "s", GPU_START_SECONDS);
    return choice;
}

// While the GPU wakes the CPU works, so whatever is left after that gains.
static DeviceChoice choose_by_costs(const Plan *plan, const Sample *sample, unsigned threads) {
    static const double least_gain = 0.25;
    DeviceCosts costs = estimate_costs(plan, sample, threads);
    DeviceChoice choice = {.place = gpu_gains(&costs) ? ON_GPU : ON_CPU};
    if (may_share(plan) && sample->groups <= MOST_SHARED_GROUPS) {
        double gain = 1 - costs.gpu_seconds / costs.cpu_seconds;
        choice.place = gain >= least_gain ? ON_BOTH : ON_CPU;
        choice.least_seconds_left = GPU_START_SECONDS + JOINING_SECONDS / MAX(gain, least_gain);
    }
    (void)snprintf(choice.reason, sizeof choice.reason,
                   "the CPU would take about %.2f s on %u thread%s (%.0f%% kept, %.0f keys, %s "
                   "%.0f groups), and a GPU %.2f s to start and %.2f s with %.1f GB to send",
                   costs.cpu_seconds, threads, threads == 1 ? "" : "s", 100 * sample->kept,
                   (double)costs.keys,
                   sample->groups < (double)plan->dataset->total_rows ? "about" : "up to",
                   sample->groups, GPU_START_SECONDS, costs.gpu_seconds, costs.sent_bytes / 1e9);
    return choice;
}

// A range at the start of a sorted table would mislead the scan: its pace is slow, and then nothing
// is left.
static bool statistics_leave_little(const Plan *plan, const DeviceChoice *choice,
                                    double most_seconds) {
    enum { SURVEYED_INPUTS = 16 };
    double longest = most_seconds * ESTIMATE_ERROR;
    TRY(longest > choice->least_seconds_left && plan->context->skips &&
        plan_early_selection(plan).has_filter && !plan->dataset->has_objects);
    return longest * share_left_by_statistics(plan, SURVEYED_INPUTS) < choice->least_seconds_left;
}

DeviceChoice choose_device(const Plan *plan, unsigned threads) {
    const Dataset *dataset = plan->dataset;
    const Workload *workload = &plan->workload;
    // If the GPU fails, the query starts again on the CPU.
    if (!dataset->has_total_rows || !plan_can_start_again(plan))
        return on_cpu_because("text and pipes arrive more slowly than the CPU works on them");
    // Once CUDA has started, its memory is lost to a job that would have fitted without it.
    if (dataset->options.memory->limit < 1024 * MIB)
        return on_cpu_because("CUDA would take too much of a memory limit below 1 GiB");
    if (plan->context->always_shares && may_share(plan))
        return (DeviceChoice){.place = ON_BOTH, .reason = "BITFILTER_SHARING is always"};

    // Only a job that might be long enough is worth a look at its rows.
    Sample sample = {1, most_groups(plan), 1};
    double most_seconds = estimate_costs(plan, &sample, threads).cpu_seconds;
    if (most_seconds <= GPU_START_SECONDS * (may_share(plan) ? 0.6 : 1))
        return on_cpu_for_short_job(most_seconds, threads);
    if (!has_key_of_many_values(plan) || workload->counts_groups_again) {
        bool needs_sample = !may_share(plan) || sample.groups > MOST_SHARED_GROUPS ||
                            (workload->written.count && plan->predicate.expr);
        if (needs_sample && !sample_table(plan, SAMPLE_FIRST_PART, &sample))
            return on_cpu_because("the first rows could not be sampled");
        sample.loaded = 1;
    }
    DeviceChoice choice = choose_by_costs(plan, &sample, threads);
    if (choice.place == ON_BOTH && statistics_leave_little(plan, &choice, most_seconds))
        return on_cpu_because("statistics leave too few rows for a GPU to gain");
    if (choice.place == ON_GPU && plan->filter_count &&
        sample_table(plan, SAMPLE_THROUGHOUT, &sample))
        choice = choose_by_costs(plan, &sample, threads);
    return choice;
}
