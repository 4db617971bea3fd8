#include "host/operator/aggregate/visit.h"

#include "host/backend/host_rows.h"
#include "host/base/threads.h"

bool visit_groups(Backend *backend, unsigned thread, const GroupRequest *request,
                  const Chunk *groups, Error *error) {
    Executor *executor = backend->ops->open_executor(backend, backend->memory, error);
    TRY(executor);
    executor->number = thread;
    bool visited = request->visit(request->context, executor, groups, error) &&
                   (!backend->ops->reset || backend->ops->reset(executor, error));
    backend->ops->close_executor(executor);
    return visited;
}

typedef struct Round {
    Backend *backend;
    const GroupRequest *request;
    Groups groups;
} Round;

static bool visit_chunk(void *context, size_t index, unsigned thread, Error *error) {
    const Round *round = context;
    const Chunk *groups = &round->groups.chunks[index];
    return !groups->rows || visit_groups(round->backend, thread, round->request, groups, error);
}

bool grouping_visit(Grouping *grouping, const GroupRequest *request, Error *error) {
    Round round = {grouping->backend, request, {0}};
    do {
        TRY((grouping_finish(grouping, request->ranked ? 0 : request->top, &round.groups, error) ||
             grouping_fail(grouping, error)) &&
            parallel_for(round.groups.count, round.backend->threads, visit_chunk, &round, error));
    } while (round.groups.has_more);
    return true;
}

bool fetch_groups(Executor *executor, const Chunk *groups, Chunk *fetched, Error *error) {
    *fetched = *groups;
    HostRows *wanted = ARENA_ARRAY(&executor->arena, HostRows, groups->count, error);
    TRY(wanted && (fetched->vectors = ARENA_ARRAY(&executor->arena, Vector, groups->count, error)));
    for (size_t i = 0; i < groups->count; i++) {
        fetched->vectors[i] = groups->vectors[i];
        wanted[i] = (HostRows){&fetched->vectors[i], NULL, groups->rows};
    }
    return bring_to_host(executor, wanted, groups->count, error);
}
