#include "host/operator/aggregate/visit.h"

#include "host/backend/host_rows.h"
#include "host/base/threads.h"

typedef struct Visit {
    VisitGroups *visit;
    void *context;
    bool has_failed; // so the error is not the counter's
    GroupVisitor visitor;
    Groups round;
} Visit;

static bool pass_on(void *context, Executor *executor, const Chunk *groups, Error *error) {
    Visit *visit = context;
    if (visit->visit(visit->context, executor, groups, error))
        return true;
    __atomic_store_n(&visit->has_failed, true, __ATOMIC_RELAXED);
    return false;
}

static bool visit_chunk(void *context, size_t index, unsigned thread, Error *error) {
    const Visit *visit = context;
    return visit_host_groups(&visit->visitor, thread, &visit->round.chunks[index], error);
}

bool grouping_visit(Grouping *grouping, uint64_t top, VisitGroups *take, void *context,
                    Error *error) {
    Backend *backend = grouping->backend;
    Visit visit = {take, context, .visitor = {backend, pass_on, &visit}};
    grouping->shape.visitor = &visit.visitor;
    bool done = true;
    do
        done = grouping_finish(grouping, top, &visit.round, error) &&
               parallel_for(visit.round.count, backend->threads, visit_chunk, &visit, error);
    while (done && visit.round.has_more);
    grouping->shape.visitor = NULL;
    return done || (!visit.has_failed && grouping_fail(grouping, error));
}

bool fetch_groups(Executor *executor, const Chunk *groups, Chunk *fetched, Error *error) {
    *fetched = *groups;
    HostRows *wanted = ARENA_ARRAY(&executor->arena, HostRows, groups->count, error);
    TRY(wanted && (fetched->vectors = ARENA_ARRAY(&executor->arena, Vector, groups->count, error)));
    for (size_t i = 0; i < groups->count; i++) {
        fetched->vectors[i] = groups->vectors[i];
        wanted[i] = (HostRows){&fetched->vectors[i], NULL, groups->rows};
    }
    TRY(bring_to_host(executor, wanted, groups->count, error));
    for (Vector *vector = fetched->vectors; vector < fetched->vectors + groups->count; vector++)
        if (vector->validity && bitmap_count(vector->validity, vector->rows) == vector->rows)
            vector->validity = NULL;
    return true;
}
