#include "host/scan/sharing.h"

#include <time.h>

#include "host/base/threads.h"
#include "host/plan/device_start.h"
#include "host/scan/scan.h"

// The pace is taken over at least this long, and a batch for each thread.
#define WATCH_SECONDS 0.008

// False if the scan has claimed its last part.
static bool pause_while_scanning(Scan *scan) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)(WATCH_SECONDS * 1e9);
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_mutex_lock(&scan->lock);
    while (!scan->has_idle_thread &&
           pthread_cond_clockwait(&scan->changed, &scan->lock, CLOCK_MONOTONIC, &until) == 0) {
    }
    bool goes_on = !scan->has_idle_thread;
    pthread_mutex_unlock(&scan->lock);
    return goes_on;
}

static uint64_t rows_done(const Scan *scan) {
    return __atomic_load_n(&scan->report->rows, __ATOMIC_RELAXED);
}

static uint64_t parts_done(const Scan *scan) {
    return __atomic_load_n(&scan->report->parts, __ATOMIC_RELAXED);
}

static uint64_t rows_left(const Scan *scan) {
    uint64_t total = scan->plan->dataset->total_rows;
    return total - MIN(rows_done(scan), total);
}

// The first batches are slow, and do not count. After them it goes by the pace so far, so that a
// few costly parts among skipped ones do not count for much.
static bool waits_for_enough_work(Scan *scan) {
    uint64_t threads = scan->report->threads;
    do
        TRY(pause_while_scanning(scan));
    while (parts_done(scan) < threads);
    double started = clock_seconds();
    uint64_t first_row = rows_done(scan), first_part = parts_done(scan);
    while (pause_while_scanning(scan)) {
        double pace = (double)(rows_done(scan) - first_row) / (clock_seconds() - started);
        if (parts_done(scan) >= first_part + threads &&
            (double)rows_left(scan) > pace * scan->sharing.least_seconds_left)
            return true;
    }
    return false;
}

static void set_waking(Scan *scan, bool is_waking) {
    pthread_mutex_lock(&scan->lock);
    __atomic_store_n(&scan->sharing.is_waking, is_waking, __ATOMIC_RELAXED);
    pthread_cond_broadcast(&scan->changed);
    pthread_mutex_unlock(&scan->lock);
}

static void start_sharing(Scan *scan) {
    const Plan *plan = scan->plan;
    Error ignored;
    unsigned threads = scan->backend->threads;
    Backend *gpu = start_gpu(plan, &ignored);
    if (!gpu)
        return;
    gpu->threads = plan->workload.written.count ? threads : MIN(threads, (unsigned)FEEDING_THREADS);
    if (batch_limits_settle(&scan->limits, plan, gpu, rows_left(scan), &scan->arena, &ignored))
        __atomic_store_n(&scan->sharing.gpu, gpu, __ATOMIC_RELEASE);
    else
        gpu->ops->close(gpu);
}

void sharing_wake_gpu(Scan *scan) {
    if (!scan->plan->context->always_shares && !waits_for_enough_work(scan))
        return;
    set_waking(scan, true);
    start_sharing(scan);
    set_waking(scan, false);
}

bool sharing_admits(Scan *scan, unsigned thread) {
    Sharing *sharing = &scan->sharing;
    if (!sharing->is_wanted || thread < scan->report->threads)
        return true;
    pthread_mutex_lock(&scan->lock);
    while (!scan->has_idle_thread && !__atomic_load_n(&sharing->gpu, __ATOMIC_ACQUIRE))
        pthread_cond_wait(&scan->changed, &scan->lock);
    bool has_work = !scan->has_idle_thread;
    pthread_mutex_unlock(&scan->lock);
    return has_work;
}

Backend *sharing_backend(Scan *scan, unsigned thread, uint64_t turn) {
    Sharing *sharing = &scan->sharing;
    if (thread == 0 && __atomic_load_n(&sharing->is_waking, __ATOMIC_RELAXED)) {
        pthread_mutex_lock(&scan->lock);
        while (sharing->is_waking)
            pthread_cond_wait(&scan->changed, &scan->lock);
        pthread_mutex_unlock(&scan->lock);
    }
    Backend *gpu = __atomic_load_n(&sharing->gpu, __ATOMIC_ACQUIRE);
    bool is_cpus_turn = scan->plan->context->always_shares && (thread + turn) % 2 == 0;
    return gpu && thread < gpu->threads && !is_cpus_turn ? gpu : scan->backend;
}
