#include "host/format/text/full_scan.h"

#include "host/base/threads.h"

#include <pthread.h>

bool examine_again(Source *source, const ReadOptions *options, ExamineSource *examine,
                   void *context, Error *error) {
    ReadOptions quiet = *options;
    quiet.notes = NULL;
    Source *second = source_is_seekable(source) ? source : source_open_again(source, error);
    TRY(second);
    source_use_threads(second, quiet.threads);
    bool examined = examine(context, second, &quiet, error);
    if (second != source)
        source_close(second);
    return examined;
}

typedef struct FullScan {
    Reader *reader;
    Memory *memory;
    ExaminePart *examine;
    void *context;
    pthread_mutex_t lock;
    uint64_t next_part;
    uint64_t failed_part; // the first; UINT64_MAX while there is none
    Error failure;
} FullScan;

// Under the lock.
static void record_failure(FullScan *scan, const Part *part, const Error *error) {
    if (part->number < scan->failed_part) {
        scan->failed_part = part->number;
        scan->failure = *error;
    }
}

static bool take_part(FullScan *scan, Part *part, Error *error) {
    bool found = false;
    pthread_mutex_lock(&scan->lock);
    part->number = scan->next_part++;
    if (scan->failed_part == UINT64_MAX &&
        !scan->reader->ops->next_part(scan->reader, part, &found, error))
        record_failure(scan, part, error);
    pthread_mutex_unlock(&scan->lock);
    return found;
}

static bool work(void *context, size_t index, unsigned thread, Error *error) {
    (void)index, (void)thread;
    FullScan *scan = context;
    Arena arena = {.memory = scan->memory};
    for (;; arena_reset(&arena)) {
        Part part = {.reader = scan->reader, .arena = &arena};
        if (!take_part(scan, &part, error))
            break;
        if (scan->examine(scan->context, &part, error))
            continue;
        pthread_mutex_lock(&scan->lock);
        record_failure(scan, &part, error);
        pthread_mutex_unlock(&scan->lock);
    }
    arena_free(&arena);
    return true;
}

bool examine_parts(Reader *reader, const ReadOptions *options, ExaminePart *examine, void *context,
                   Error *error) {
    FullScan scan = {.reader = reader,
                     .memory = options->memory,
                     .examine = examine,
                     .context = context,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .failed_part = UINT64_MAX};
    unsigned threads = MAX(options->threads, 1);
    TRY(parallel_for(threads, threads, work, &scan, error));
    if (scan.failed_part == UINT64_MAX)
        return true;
    *error = scan.failure;
    return false;
}
