// Feeds a backend's counter: the keys of the groups, and what each accumulator takes in.
#pragma once

#include "host/scan/batch.h"

// `(Grouping){.plan = plan}` has no keys and no accumulators.
typedef struct Grouping {
    Plan *plan;
    const char *flag; // that an error of counting is put down to, or NULL
    CounterShape shape;
    Schema key_columns;
    Term *keys;
    Term *inputs; // one for each accumulator
    Backend *backend;
    Counter *counter;

    // A GPU that joins the scan gets a counter of its own, from the first thread to need it. Its
    // groups join those of the CPU's.
    pthread_mutex_t lock;
    Backend *late_backend;
    Counter *late_counter;
} Grouping;

MUST_USE bool grouping_bind_keys(Grouping *grouping, Names names, Error *error);

// One more key, after those.
MUST_USE bool grouping_add_key(Grouping *grouping, const Expr *key, Error *error);

// `name` is for errors.
MUST_USE bool grouping_add(Grouping *grouping, AccumulatorKind kind, const Expr *input,
                           const char *name, Error *error);

// As in OperatorOps. It may be closed early, and again.
MUST_USE bool grouping_open(Grouping *grouping, Backend *backend, Error *error);
MUST_USE bool grouping_consume(Grouping *grouping, Batch *batch, Error *error);
void grouping_close(Grouping *grouping);

// Gives the next round of groups, as BackendOps' `finish_counter` does. The caller may change its
// chunks and their arrays of vectors.
MUST_USE bool grouping_finish(Grouping *grouping, uint64_t top, Groups *groups, Error *error);

// Counts rows that are no part of the scan. It does not wait.
MUST_USE bool grouping_count(Grouping *grouping, Executor *executor, const CountTask *tasks,
                             size_t count, Error *error);

// Puts the flag before an error. It is false.
bool grouping_fail(const Grouping *grouping, Error *error);
