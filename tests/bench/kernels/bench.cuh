// What the kernel benchmarks share. They call the GPU backend as the engine does, on columns that
// are already on the device, and check each result against the baseline's or the CPU's.
#pragma once

#include "device/executor.cuh"

extern "C" {
#include "host/base/threads.h"
#include "host/dataset/dataset.h"
}

#include <algorithm>
#include <functional>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

[[noreturn]] void quit(const char *what, const char *why);

// The call may fill `error`.
#define REQUIRE(call)                                                                              \
    do {                                                                                           \
        Error failure = {ERROR_FINAL, false, "it is false"}, *error = &failure;                    \
        if (!(call))                                                                               \
            quit(#call, error->message);                                                           \
    } while (0)
#define REQUIRE_CUDA(call) REQUIRE(bitfilter::cuda_succeeded(call, #call, error))

// A launch takes this many, as from the engine.
constexpr uint32_t chunk_count = 64;

__host__ __device__ inline uint64_t noise(uint64_t index) {
    return hash_mix(hash_mix(1, index), index);
}

struct SampleFile {
    Memory memory = {};
    ReadOptions options = {};
    Dataset *dataset = nullptr;

    explicit SampleFile(const char *path);
    SampleFile(const SampleFile &) = delete;
    SampleFile &operator=(const SampleFile &) = delete;
    ~SampleFile();
};

// A backend with one executor, and the memory of one benchmark.
struct Bench {
    Backend *backend;
    Executor *executor;
    const BackendOps *ops;
    cudaStream_t stream;
    Arena host = {};
    bitfilter::DevicePool device = {"the benchmark"};

    Bench();
    Bench(const Bench &) = delete;
    Bench &operator=(const Bench &) = delete;
    ~Bench();

    template <typename T>
    T *on_host(size_t count) {
        T *items = nullptr;
        REQUIRE(items = ARENA_ARRAY(&host, T, count, error));
        return items;
    }

    template <typename T>
    T *on_device(size_t count) {
        T *items = nullptr;
        REQUIRE(items = bitfilter::pool_array<T>(&device, count, error));
        return items;
    }

    template <typename T>
    T *result(size_t count) {
        T *items = nullptr;
        REQUIRE(items = ARENA_ARRAY(&executor->arena, T, count, error));
        return items;
    }

    template <typename T>
    std::vector<T> to_host(const T *items, size_t count) {
        std::vector<T> copy(count);
        REQUIRE_CUDA(
            cudaMemcpyAsync(copy.data(), items, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
        REQUIRE_CUDA(cudaStreamSynchronize(stream));
        return copy;
    }

    // Chunks of packed codes that the device keeps. `code(row)` has at most `width` bits.
    std::vector<Vector> packed_column(Type type, size_t rows, unsigned width,
                                      const std::function<uint64_t(size_t)> &code);

    // The median seconds, by the device's clock, of the work that `queue` puts in the stream.
    // Before each run `prepare` is called, and the executor forgets its buffers.
    double
    seconds(const std::function<void()> &queue, const std::function<void()> &prepare = [] {});
};

template <typename T, typename Function>
__global__ void fill_kernel(T *items, size_t count, Function function) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        items[i] = static_cast<T>(function(i));
}

// A plain array of `function(row)`, for a baseline.
template <typename T, typename Function>
T *plain_column(Bench &bench, size_t rows, Function function) {
    T *items = bench.on_device<T>(rows);
    fill_kernel<<<1024, 256, 0, bench.stream>>>(items, rows, function);
    REQUIRE_CUDA(cudaGetLastError());
    return items;
}

void bench_predicate();
void bench_compaction();
void bench_search();
void bench_counter();
void bench_decoding(const char *path);
void bench_pages(const char *path, const char *column);
