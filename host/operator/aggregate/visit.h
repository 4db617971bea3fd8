// Takes a grouping's groups on many threads, wherever they are.
#pragma once

#include "host/operator/aggregate/grouping.h"

typedef struct GroupRequest {
    uint64_t top;
    uint32_t ranked;
    bool (*visit)(void *context, Executor *executor, const Chunk *groups, Error *error);
    void *context;
} GroupRequest;

MUST_USE bool grouping_visit(Grouping *grouping, const GroupRequest *request, Error *error);

// Calls the request's `visit` for groups that are on the host, with an executor of that number.
MUST_USE bool visit_groups(Backend *backend, unsigned thread, const GroupRequest *request,
                           const Chunk *groups, Error *error);

// `true` in each row that is not NULL. It reads no row, so they may be on the device.
static inline Vector presence_of(const Vector *values) {
    return (Vector){.type = type_of(TYPE_BOOL),
                    .rows = values->rows,
                    .encoding = ENCODING_OFFSET,
                    .packed = true,
                    .is_on_device = values->is_on_device,
                    .validity = values->validity,
                    .base = 1};
}

// A copy of the groups that the host can read, in the executor's arena.
MUST_USE bool fetch_groups(Executor *executor, const Chunk *groups, Chunk *fetched, Error *error);
