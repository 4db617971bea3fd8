// Takes a grouping's groups on many threads, wherever they are.
#pragma once

#include "host/operator/aggregate/grouping.h"

typedef bool VisitGroups(void *context, Executor *executor, const Chunk *groups, Error *error);

// Finishes it. `top` is as for grouping_finish, and the rest as in a GroupVisitor.
MUST_USE bool grouping_visit(Grouping *grouping, uint64_t top, VisitGroups *take, void *context,
                             Error *error);

// A copy of a visit's groups that the host can read, in the executor's arena.
MUST_USE bool fetch_groups(Executor *executor, const Chunk *groups, Chunk *fetched, Error *error);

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
