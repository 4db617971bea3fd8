#include "device/prefix_sum.cuh"

#include <cub/device/device_scan.cuh>

namespace bitfilter {

template <typename T>
static bool sum_in_place(GpuExecutor *executor, T *items, size_t count, Error *error) {
    cudaStream_t stream = executor->queue.stream;
    size_t size = 0;
    TRY_CUDA(cub::DeviceScan::ExclusiveSum(nullptr, size, items, count, stream));
    void *storage = pool_allocate(&executor->scratch, size, error);
    TRY(storage);
    TRY_CUDA(cub::DeviceScan::ExclusiveSum(storage, size, items, count, stream));
    return true;
}

bool prefix_sum(GpuExecutor *executor, uint32_t *items, size_t count, Error *error) {
    return sum_in_place(executor, items, count, error);
}

bool prefix_sum(GpuExecutor *executor, uint64_t *items, size_t count, Error *error) {
    return sum_in_place(executor, items, count, error);
}

} // namespace bitfilter
