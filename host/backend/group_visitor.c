#include "host/backend/backend.h"

bool visit_host_groups(const GroupVisitor *visitor, unsigned thread, const Chunk *groups,
                       Error *error) {
    if (!groups->rows)
        return true;
    Backend *backend = visitor->backend;
    Executor *executor = backend->ops->open_executor(backend, backend->memory, error);
    TRY(executor);
    executor->number = thread;
    bool visited = visitor->visit(visitor->context, executor, groups, error) &&
                   (!backend->ops->reset || backend->ops->reset(executor, error));
    backend->ops->close_executor(executor);
    return visited;
}
