// Hands a counter's groups to a GroupVisitor, without their leaving the device.
#pragma once

#include "device/group_fetch.cuh"

extern "C" {
#include "host/base/threads.h"
}

namespace bitfilter {

// As many threads as there are executors whose memory is pinned already, and at least one.
unsigned threads_to_visit(Gpu *gpu);

// Cuts `count` rows into chunks that fit an executor's first block, and visits them side by side.
// `make(executor, first, chunk)` gives vectors to a chunk that has its rows.
template <typename Make>
MUST_USE bool visit_chunks(const Counter *counter, uint32_t count, size_t row_bytes,
                           const GroupVisitor &visitor, Make make, Error *error) {
    constexpr size_t chunk_bytes = 6 * MIB;
    const auto rows = static_cast<uint32_t>(
        MIN(size_t{fetched_chunk_rows(counter, count)}, chunk_bytes / row_bytes + 1));
    Backend *backend = &counter->gpu->base;
    auto visit = [&](size_t index, unsigned thread, Error *failure) {
        Executor *executor = gpu_open_executor(backend, backend->memory, failure);
        if (!executor)
            return false;
        executor->number = thread;
        const auto first = static_cast<uint32_t>(index * rows);
        Chunk chunk = {MIN(count - first, rows)};
        const bool visited = make(gpu_executor_of(executor), first, &chunk, failure) &&
                             visitor.visit(visitor.context, executor, &chunk, failure) &&
                             gpu_reset(executor, failure);
        gpu_close_executor(executor);
        return visited;
    };
    return parallel_for(
        divide_up(count, rows), threads_to_visit(counter->gpu),
        [](void *context, size_t index, unsigned thread, Error *failure) {
            return (*static_cast<decltype(visit) *>(context))(index, thread, failure);
        },
        &visit, error);
}

// Gives the chunk room for `width` vectors, and makes the first `made` of the listed groups' own.
MUST_USE bool start_chunk(const Counter *counter, GpuExecutor *executor, const uint32_t *list,
                          uint32_t made, uint32_t width, Chunk *chunk, Error *error);

} // namespace bitfilter
