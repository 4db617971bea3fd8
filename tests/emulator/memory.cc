// Device memory is heap memory, so AddressSanitizer checks what kernels do with it.
#include "cuda_runtime_api.h"

#include <map>
#include <mutex>
#include <stdlib.h>
#include <string.h>
#include <vector>

using namespace emulator;

namespace {

// Disjoint ranges of memory: the length of each, by its start.
using Ranges = std::map<uintptr_t, size_t>;

std::mutex memory_mutex;
Ranges device_blocks, registered_ranges;
size_t used_bytes;

uintptr_t address_of(const void *pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

// The distance from the pointer to the end of the range that holds it, or 0 if none does.
size_t bytes_left_in(const Ranges &ranges, const void *pointer) {
    const std::lock_guard lock(memory_mutex);
    const auto after = ranges.upper_bound(address_of(pointer));
    if (after == ranges.begin())
        return 0;
    const auto [start, length] = *std::prev(after);
    return address_of(pointer) - start < length ? start + length - address_of(pointer) : 0;
}

// Returns whether this side of a copy is ordinary, pageable host memory.
bool check_copy_side(const void *start, size_t bytes, bool on_device, const char *role) {
    if (on_device) {
        require_device_range(start, bytes, role);
        return false;
    }
    if (bytes_left_in(device_blocks, start) != 0)
        abort_with("%s should be host memory, but is device memory", role);
    const size_t registered = bytes_left_in(registered_ranges, start);
    if (registered != 0 && registered < bytes)
        abort_with("%s starts in registered host memory, but runs past its end", role);
    return registered == 0;
}

} // namespace

void emulator::require_device_range(const void *start, size_t bytes, const char *role) {
    if (bytes > bytes_left_in(device_blocks, start))
        abort_with("%s (%zu bytes at %p) is not inside one cudaMalloc block", role, bytes, start);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    const std::lock_guard lock(memory_mutex);
    *total_bytes = device_bytes();
    *free_bytes = *total_bytes - std::min(used_bytes, *total_bytes);
    return check_device();
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    *pointer = nullptr;
    if (const cudaError_t error = check_device(); error != cudaSuccess || bytes == 0)
        return error;
    const std::lock_guard lock(memory_mutex);
    if (bytes > device_bytes() || used_bytes > device_bytes() - bytes ||
        posix_memalign(pointer, 256, bytes) != 0)
        return report(cudaErrorMemoryAllocation);
    memset(*pointer, poison, bytes);
    device_blocks[address_of(*pointer)] = bytes;
    used_bytes += bytes;
    return cudaSuccess;
}

cudaError_t cudaFree(void *pointer) {
    if (pointer == nullptr)
        return check_device();
    const cudaError_t error = cudaDeviceSynchronize();
    const std::lock_guard lock(memory_mutex);
    const auto block = device_blocks.find(address_of(pointer));
    if (block == device_blocks.end())
        abort_with("cudaFree of %p, which is not a live cudaMalloc block", pointer);
    used_bytes -= block->second;
    device_blocks.erase(block);
    free(pointer);
    return error;
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned) {
    if (const cudaError_t error = check_device())
        return error;
    if (pointer == nullptr || bytes == 0)
        return report(cudaErrorInvalidValue);
    const std::lock_guard lock(memory_mutex);
    const auto after = registered_ranges.lower_bound(address_of(pointer) + bytes);
    if (after != registered_ranges.begin() &&
        std::prev(after)->first + std::prev(after)->second > address_of(pointer))
        return report(cudaErrorHostMemoryAlreadyRegistered);
    registered_ranges[address_of(pointer)] = bytes;
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void *pointer) {
    const std::lock_guard lock(memory_mutex);
    const bool known = registered_ranges.erase(address_of(pointer)) != 0;
    return report(known ? cudaSuccess : cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    if (const cudaError_t error = check_device(); error != cudaSuccess || bytes == 0)
        return error;
    check_copy_side(target, bytes, kind != cudaMemcpyDeviceToHost, "a copy's target");
    if (check_copy_side(source, bytes, kind != cudaMemcpyHostToDevice, "a copy's source")) {
        // CUDA stages pageable memory before the call returns.
        const char *first = static_cast<const char *>(source);
        enqueue(stream, [target, staged = std::vector<char>(first, first + bytes)] {
            memcpy(target, staged.data(), staged.size());
        });
    } else {
        enqueue(stream, [=] { memcpy(target, source, bytes); });
    }
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, cudaMemcpyKind kind) {
    if (const cudaError_t error = cudaMemcpyAsync(target, source, bytes, kind))
        return error;
    return cudaStreamSynchronize(nullptr);
}

cudaError_t cudaMemsetAsync(void *target, int byte, size_t bytes, cudaStream_t stream) {
    if (const cudaError_t error = check_device(); error != cudaSuccess || bytes == 0)
        return error;
    require_device_range(target, bytes, "a memset's target");
    enqueue(stream, [=] { memset(target, byte, bytes); });
    return cudaSuccess;
}
