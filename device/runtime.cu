#include "device/runtime.cuh"

namespace bitfilter {

bool drain(const Queue &queue, Error *error) {
    TRY_CUDA(cudaStreamSynchronize(queue.stream));
    return true;
}

bool copy_to_device(const Queue &queue, void *device, const void *host, size_t size, Error *error) {
    TRY_CUDA(cudaMemcpyAsync(device, host, size, cudaMemcpyHostToDevice, queue.stream));
    __atomic_add_fetch(&queue.backend->bytes_sent, size, __ATOMIC_RELAXED);
    return drain(queue, error);
}

bool copy_to_host(const Queue &queue, void *host, const void *device, size_t size, Error *error) {
    TRY_CUDA(cudaMemcpyAsync(host, device, size, cudaMemcpyDeviceToHost, queue.stream));
    return drain(queue, error);
}

void *device_allocate(size_t size, const char *what, Error *error) {
    void *memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, MAX(size, size_t{1}));
    if (status != cudaErrorMemoryAllocation)
        return cuda_succeeded(status, "cudaMalloc", error) ? memory : nullptr;
    (void)cudaGetLastError(); // CUB would take it for its own
    size_t available = 0, total = 0;
    TRY_CUDA(cudaMemGetInfo(&available, &total));
    error_set(error,
              "the GPU's memory cannot hold %s: %zu MiB more were needed, and %zu of its %zu MiB "
              "are free; use --device cpu or auto",
              what, divide_up(size, MIB), available / MIB, total / MIB);
    error->kind = ERROR_DEVICE_MEMORY;
    return nullptr;
}

void device_free(void *memory) {
    if (memory)
        (void)cudaFree(memory);
}

} // namespace bitfilter
