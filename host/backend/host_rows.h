// Compacts vectors, and brings them to the host from wherever they are.
#pragma once

#include "host/backend/backend.h"

// As in BackendOps, for any backend. `buffer` may be NULL.
MUST_USE bool executor_fetch(Executor *executor, const void *buffer, Error *error);
MUST_USE bool executor_wait(Executor *executor, Error *error);

typedef struct HostRows {
    Vector *vector;            // the result replaces it
    const uint64_t *selection; // ignored if the vector has just `selected` rows
    uint32_t selected;
} HostRows;

// It waits for the backend.
MUST_USE bool bring_to_host(Executor *executor, const HostRows *wanted, size_t count, Error *error);
