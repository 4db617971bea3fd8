// What every test of device code needs, on a real GPU and on the emulator alike.
#pragma once

#include <check.h>
#include <cuda_runtime.h>
#include <stdint.h>
#include <vector>

// Defines a test and adds it to the program. The file's name is its test case.
#define TEST(name)                                                                                 \
    static void name##_body();                                                                     \
    START_TEST(name) {                                                                             \
        name##_body();                                                                             \
    }                                                                                              \
    END_TEST                                                                                       \
    static const bool name##_is_added = add_test(name);                                            \
    static void name##_body()

#define CHECK_CUDA(call)                                                                           \
    do {                                                                                           \
        const cudaError_t status = (call);                                                         \
        if (status != cudaSuccess)                                                                 \
            ck_abort_msg("%s: %s", #call, cudaGetErrorString(status));                             \
    } while (0)

// For loops: ck_assert records every pass with a system call. `index` is reported on failure.
#define CHECK_EQUAL_AT(index, actual, expected)                                                    \
    do {                                                                                           \
        const auto got = static_cast<uint64_t>(actual), wanted = static_cast<uint64_t>(expected);  \
        if (got != wanted)                                                                         \
            ck_abort_msg("at %lu, %s is 0x%lx, not 0x%lx", static_cast<uint64_t>(index), #actual,  \
                         got, wanted);                                                             \
    } while (0)

inline std::vector<const TTest *> &all_tests() {
    static std::vector<const TTest *> tests;
    return tests;
}

inline bool add_test(const TTest *test) noexcept {
    all_tests().push_back(test);
    return true;
}

// Owns device memory, which starts as a copy of a host vector.
template <typename T>
class DeviceArray {
  public:
    explicit DeviceArray(const std::vector<T> &items) : count(items.size()) {
        CHECK_CUDA(cudaMalloc(&pointer, count * sizeof(T)));
        if (count != 0)
            CHECK_CUDA(
                cudaMemcpy(pointer, items.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    // Zeroed.
    explicit DeviceArray(size_t item_count) : DeviceArray(std::vector<T>(item_count)) {}
    DeviceArray(const DeviceArray &) = delete;
    DeviceArray &operator=(const DeviceArray &) = delete;
    ~DeviceArray() {
        cudaFree(pointer);
    }

    T *data() const {
        return pointer;
    }

    std::vector<T> to_host() const {
        std::vector<T> items(count);
        if (count != 0)
            CHECK_CUDA(
                cudaMemcpy(items.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost));
        return items;
    }

  private:
    T *pointer = nullptr;
    size_t count;
};

struct LaunchShape {
    dim3 grid, block;
    size_t shared_bytes = 0;
};

template <typename... Parameters, typename... Arguments>
void launch_and_wait(LaunchShape shape, void (*kernel)(Parameters...), Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = shape.grid;
    config.blockDim = shape.block;
    config.dynamicSmemBytes = shape.shared_bytes;
    CHECK_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
    CHECK_CUDA(cudaDeviceSynchronize());
}

// Repeatable noise for test inputs, the same on the host and the device.
__host__ __device__ inline uint64_t noise(uint64_t index) {
    const uint64_t spread = (index + 1) * 0x9e3779b97f4a7c15;
    const uint64_t mixed = (spread ^ spread >> 32) * 0xd6e8feb86659fd93;
    return mixed ^ mixed >> 32;
}
