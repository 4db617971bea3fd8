// The one emulated device: its presence, properties, errors and launch limits.
#include "cuda_runtime_api.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

namespace emulator {

namespace {

constexpr int multiprocessor_threads = 1024;

thread_local cudaError_t last_error = cudaSuccess;

std::atomic<uint64_t> calls;

std::mutex limits_mutex;
std::map<const void *, size_t> shared_limits;

size_t shared_limit(const void *kernel) {
    const std::lock_guard lock(limits_mutex);
    return shared_limits.try_emplace(kernel, default_shared_bytes).first->second;
}

bool fits(dim3 shape, dim3 limit) {
    return shape.x - 1 < limit.x && shape.y - 1 < limit.y && shape.z - 1 < limit.z;
}

} // namespace

cudaError_t report(cudaError_t error) {
    if (error != cudaSuccess)
        last_error = error;
    return error;
}

cudaError_t check_device(int device) {
    if (setting("BITFILTER_EMULATOR_ABSENT", 0) != 0)
        return report(cudaErrorNoDevice);
    if (++calls == setting("BITFILTER_EMULATOR_FAILING_CALL", 0))
        return report(cudaErrorUnknown);
    return report(device == 0 ? cudaSuccess : cudaErrorInvalidDevice);
}

size_t device_bytes() {
    return setting("BITFILTER_EMULATOR_MEMORY", size_t{4} << 30);
}

cudaError_t allow_shared_bytes(const void *kernel, int bytes) {
    if (static_cast<size_t>(bytes) > max_shared_bytes)
        return report(cudaErrorInvalidValue);
    const std::lock_guard lock(limits_mutex);
    shared_limits[kernel] = static_cast<size_t>(bytes);
    return check_device();
}

int resident_blocks(const void *kernel, int block_threads, size_t shared_bytes) {
    if (shared_bytes > shared_limit(kernel))
        return 0;
    const size_t by_memory = max_shared_bytes / std::max<size_t>(shared_bytes, 1);
    return std::min(multiprocessor_threads / block_threads, static_cast<int>(by_memory));
}

cudaError_t launch(const cudaLaunchConfig_t &config, const void *kernel, Work call) {
    if (const cudaError_t error = check_device())
        return error;
    const dim3 block = config.blockDim;
    if (!fits(config.gridDim, {0x7fffffff, 65535, 65535}) || !fits(block, {1024, 1024, 64}) ||
        block.x * block.y * block.z > max_block_threads)
        return report(cudaErrorInvalidConfiguration);
    if (config.dynamicSmemBytes > shared_limit(kernel))
        return report(cudaErrorInvalidValue);
    enqueue(config.stream, [config, body = std::move(call)] {
        run_grid(config.gridDim, config.blockDim, config.dynamicSmemBytes, body);
    });
    return cudaSuccess;
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaGetLastError() {
    return std::exchange(last_error, cudaSuccess);
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInsufficientDriver: return "the CUDA driver is too old";
    case cudaErrorNoDevice: return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorHostMemoryAlreadyRegistered: return "host memory is already registered";
    case cudaErrorHostMemoryNotRegistered: return "host memory is not registered";
    case cudaErrorUnknown: return "unknown error";
    }
    return "unrecognized error code";
}

cudaError_t cudaGetDeviceCount(int *count) {
    const cudaError_t error = check_device();
    *count = error == cudaSuccess ? 1 : 0;
    return error;
}

cudaError_t cudaSetDevice(int device) {
    return check_device(device);
}

cudaError_t cudaSetDeviceFlags(unsigned) {
    return check_device();
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
    *properties = {
        "Emulated GPU",         device_bytes(), default_shared_bytes, max_shared_bytes, 9, 0, 2,
        multiprocessor_threads, 4 << 20};
    return check_device(device);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
    cudaDeviceProp properties;
    const cudaError_t error = cudaGetDeviceProperties(&properties, device);
    switch (attribute) {
    case cudaDevAttrMaxSharedMemoryPerBlock: *value = default_shared_bytes; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = max_shared_bytes; break;
    case cudaDevAttrMaxThreadsPerMultiProcessor: *value = multiprocessor_threads; break;
    case cudaDevAttrMultiProcessorCount: *value = properties.multiProcessorCount; break;
    case cudaDevAttrComputeMode: *value = cudaComputeModeDefault; break;
    case cudaDevAttrL2CacheSize: *value = properties.l2CacheSize; break;
    case cudaDevAttrComputeCapabilityMajor: *value = properties.major; break;
    case cudaDevAttrComputeCapabilityMinor: *value = properties.minor; break;
    }
    return error;
}
