// Many allocations of device memory with one lifetime: cudaMalloc is slow, and cudaFree slower.
#pragma once

#include "device/runtime.cuh"

namespace bitfilter {

// Each block is at least half the size of all before it, so that this many are enough.
constexpr size_t most_pool_blocks = 64;

// `DevicePool{what}` is empty. One thread uses it at a time.
struct DevicePool {
    const char *what; // for an error
    char *blocks[most_pool_blocks];
    size_t block_count;
    size_t total;
    char *next; // in the newest block
    size_t left;
};

// Uninitialised, and aligned for any use.
MUST_USE void *pool_allocate(DevicePool *pool, size_t size, Error *error);

template <typename T>
MUST_USE T *pool_array(DevicePool *pool, size_t count, Error *error) {
    return static_cast<T *>(pool_allocate(pool, count * sizeof(T), error));
}

// Frees every allocation. Once a pool has found its size, this calls CUDA no more.
void pool_reset(DevicePool *pool);

void pool_free(DevicePool *pool);

} // namespace bitfilter
