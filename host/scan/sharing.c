#include "host/scan/sharing.h"

#include <time.h>

#include "host/plan/device_start.h"
#include "host/scan/scan.h"

#define WATCH_SECONDS 0.002
// The pace counts once it is over this long, and a batch, for each thread.
#define PACE_SECONDS 0.006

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

static uint64_t rows_left(const Scan *scan) {
    uint64_t total = scan->plan->dataset->total_rows;
    return total - MIN(__atomic_load_n(&scan->report->rows, __ATOMIC_RELAXED), total);
}

void sharing_note_batch(Scan *scan, uint64_t turn, uint64_t rows, double seconds) {
    // A thread's first batch is slow, since it faults its memory in.
    if (!scan->sharing.is_wanted || turn == 0)
        return;
    pthread_mutex_lock(&scan->lock);
    Pace *pace = &scan->sharing.pace;
    *pace = (Pace){pace->batches + 1, pace->rows + rows, pace->seconds + seconds};
    pthread_mutex_unlock(&scan->lock);
}

// By the pace so far, in which a few costly parts among skipped ones do not count for much. It is 0
// until that is known.
static double seconds_left(Scan *scan) {
    pthread_mutex_lock(&scan->lock);
    Pace pace = scan->sharing.pace;
    pthread_mutex_unlock(&scan->lock);
    unsigned threads = scan->report->threads;
    if (pace.batches < threads || pace.seconds < PACE_SECONDS * threads || !pace.rows)
        return 0;
    return (double)rows_left(scan) / (double)pace.rows * pace.seconds / threads;
}

static bool waits_for_enough_work(Scan *scan) {
    do
        TRY(pause_while_scanning(scan));
    while (seconds_left(scan) <= scan->sharing.least_seconds_left);
    return true;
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
    unsigned feeding =
        plan->workload.written.count ? threads : MIN(threads, (unsigned)FEEDING_THREADS);
    Backend *gpu = start_gpu(plan, feeding, &ignored);
    if (!gpu)
        return;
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
