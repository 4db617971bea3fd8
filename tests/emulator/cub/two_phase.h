// CUB's calling convention: a call without storage asks for its size, and the next does the work.
#pragma once

#include <cuda_runtime.h>

namespace emulator {

// `arrays` are those that must have room for `count` items.
template <typename... Items>
cudaError_t run_two_phase(void *storage, size_t &storage_bytes, size_t count, cudaStream_t stream,
                          const Work &work, const Items *...arrays) {
    // It grows with the input, so that storage sized for a smaller call is refused.
    const size_t needed = 256 + count / 64;
    if (storage == nullptr) {
        storage_bytes = needed;
        return check_device();
    }
    if (storage_bytes < needed)
        return report(cudaErrorInvalidValue);
    require_device_range(storage, storage_bytes, "CUB's temporary storage");
    (require_device_range(arrays, count * sizeof(Items), "an array given to CUB"), ...);
    enqueue(stream, [=] {
        memset(storage, poison, needed);
        work();
    });
    return cudaSuccess;
}

} // namespace emulator
