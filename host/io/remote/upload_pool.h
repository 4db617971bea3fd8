// What a job's uploads share: room for their bytes, and a gate that a signal closes.
#pragma once

#include <pthread.h>

#include "host/base/error.h"

typedef struct Upload Upload;

// Zero is ready.
typedef struct UploadPool {
    bool is_stopping;    // atomic, so that a signal handler may set it
    bool heeds_if_match; // the store is known to, also where the object is gone; atomic
    size_t held;         // bytes in memory that wait to fill a part; atomic

    pthread_mutex_t lock; // for the rest
    pthread_cond_t changed;
    unsigned guards;
    unsigned probes; // that have no verdict yet
    Upload *begun;   // a list of those that the store knows of
    size_t sending;  // bytes of the parts that are under way
    int scratch;     // a sparse file for the bytes that find no room in memory
    uint64_t scratch_end;
    bool has_failed;
    Error failure; // of the first part or probe that failed, which ends the job
} UploadPool;

// Of the process, which must have a network.
UploadPool *upload_pool(void);

// Between these, a signal waits. Once one has come, the first never returns. They do not nest.
void uploads_guard(void);
void uploads_unguard(void);

// For long work under a guard, which should then take itself back.
bool uploads_are_stopping(void);

// Takes the lock, unless a signal has come: then it never returns.
void upload_pool_enter(UploadPool *pool);

// Whether the store has an open upload of the job's.
bool upload_pool_has_begun(void);

// Waits until no guard is left.
void uploads_await_guards(void);

// Under the lock: fails if the pool has.
MUST_USE bool upload_pool_check(const UploadPool *pool, Error *error);

// For condition_probe.h. `failure` is NULL if the store has passed.
void upload_pool_begin_probe(void);
void upload_pool_end_probe(const Error *failure);
MUST_USE bool upload_pool_await_probes(Error *error);
