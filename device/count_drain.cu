// Moves the groups that a counter has so far to one on the CPU, which adds up their parts and
// spills them as it must.
#include "device/group_fetch.cuh"

namespace bitfilter {

void gpu_join_counter(Counter *counter, Backend *cpu, Counter *joined) {
    counter->host = {cpu, joined, false};
}

static bool open_host_counter(Counter *counter, Error *error) {
    Backend *cpu = cpu_backend_open(error);
    TRY(cpu);
    cpu->threads = counter->gpu->base.threads;
    cpu->memory = counter->gpu->base.memory;
    Counter *opened = cpu->ops->open_counter(cpu, counter->shape, error);
    if (opened)
        counter->host = {cpu, opened, true};
    else
        cpu->ops->close(cpu);
    return opened;
}

// The host's threads take a chunk each.
static bool send_groups(Counter *counter, GpuExecutor *executor, GroupForm form, Error *error) {
    const HostCounter &host = counter->host;
    const GroupSizes all = sizes_of(counter);
    const uint32_t step = fetched_chunk_rows(counter, all.groups);
    const size_t most_bytes = round_memory(counter->results.memory) / 2;
    Groups groups = {};
    for (uint32_t first = 0; first < all.groups; first += step) {
        const GroupSizes some = {all.counts + first, all.carried ? all.carried + first : nullptr,
                                 MIN(all.groups - first, step)};
        ListedGroups listed = {counter->drain_list, 0, first};
        TRY(list_at_least(counter, some, 1, counter->drain_list, &listed.count, error));
        TRY(!listed.count || fetch_chunk(counter, executor, listed, form, &groups, error));
        if (host.is_own || counter->needs_drain)
            __atomic_add_fetch(&counter->gpu->base.drained_groups, listed.count, __ATOMIC_RELAXED);
        if (first + some.groups == all.groups || groups.count == host.backend->threads ||
            arena_bytes(&counter->results) > most_bytes) {
            TRY(host.backend->ops->add_groups(host.counter, &groups, error));
            groups = {};
            arena_reset(&counter->results);
        }
    }
    arena_free(&counter->results);
    return true;
}

bool drain_counter(Counter *counter, Error *error) {
    TRY(!counter->refers_to_rows || FAIL(error, "another thread failed to count its rows"));
    TRY_CUDA(cudaDeviceSynchronize());
    Backend *backend = &counter->gpu->base;
    const Accumulator *overflowing = nullptr;
    Executor *executor = nullptr;
    TRY((counter->host.counter || open_host_counter(counter, error)) &&
        (counter->drain_list || (counter->drain_list = pool_array<uint32_t>(
                                     &counter->memory, most_fetched_rows, error))) &&
        find_overflow(counter, &overflowing, error) &&
        (executor = gpu_open_executor(backend, backend->memory, error)));
    const bool sent =
        send_groups(counter, gpu_executor_of(executor),
                    overflowing ? GroupForm::partial_with_wraps : GroupForm::partial, error);
    gpu_close_executor(executor);
    return sent;
}

} // namespace bitfilter
