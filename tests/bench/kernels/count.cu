// The counter beside the best of global atomics, the same after __match_any_sync, and
// cub::DeviceHistogram. The baselines read int32, and the counter the same values packed.
#include "tests/bench/kernels/bench.cuh"

#include <cub/device/device_histogram.cuh>

constexpr size_t rows = 1 << 28;

struct Key {
    unsigned bits;
    bool skewed; // half the rows have key 1

    __host__ __device__ uint32_t operator()(uint64_t row) const {
        return skewed && noise(row) & 1 ? 1 : static_cast<uint32_t>(noise(row) >> (64 - bits));
    }
};

template <bool matches>
__global__ void atomics_kernel(const int *keys, uint32_t *counts) {
    const int key = keys[blockIdx.x * blockDim.x + threadIdx.x];
    const unsigned peers = matches ? __match_any_sync(~0U, key) : 1U << threadIdx.x % 32;
    if (peers >> threadIdx.x % 32 == 1)
        atomicAdd(counts + key, __popc(peers));
}

struct Baseline {
    const char *name;
    double seconds;
    std::vector<uint32_t> counts;
};

static Baseline best_baseline(Bench &bench, Key key) {
    const int groups = 1 << key.bits;
    const int *keys = plain_column<int>(bench, rows, key);
    auto *counts = bench.on_device<uint32_t>(static_cast<size_t>(groups));
    Baseline best = {nullptr, INFINITY};
    const auto enter = [&](const char *name, const std::function<void()> &queue) {
        const double seconds = bench.seconds(queue, [&] {
            REQUIRE_CUDA(cudaMemsetAsync(counts, 0, groups * sizeof *counts, bench.stream));
        });
        if (seconds < best.seconds)
            best = {name, seconds, bench.to_host(counts, static_cast<size_t>(groups))};
    };
    enter("atomics",
          [&] { atomics_kernel<false><<<rows / 256, 256, 0, bench.stream>>>(keys, counts); });
    enter("match_any",
          [&] { atomics_kernel<true><<<rows / 256, 256, 0, bench.stream>>>(keys, counts); });
    // It takes a copy of the bins for each block.
    if (key.bits > 16)
        return best;
    void *storage = nullptr;
    size_t size = 0;
    const auto histogram = [&] {
        REQUIRE_CUDA(cub::DeviceHistogram::HistogramEven(storage, size, keys, counts, groups + 1, 0,
                                                         groups, static_cast<int>(rows),
                                                         bench.stream));
    };
    histogram();
    storage = bench.on_device<char>(size);
    enter("CUB", histogram);
    return best;
}

// An odd factor spreads keys over 64 bits, and its inverse brings them back.
constexpr uint64_t spreading = 0x9E3779B97F4A7C15, gathering = 0xF1DE83E19937733D;

static void compare(Key key, bool sparse) {
    Bench bench;
    const Baseline baseline = best_baseline(bench, key);
    const Type type = type_of(TYPE_UINT64);
    const std::vector<Vector> chunks =
        bench.packed_column(type, rows, sparse ? 64 : key.bits,
                            [=](size_t row) { return key(row) * (sparse ? spreading : 1); });
    const CounterShape shape = {&type, 1};
    Counter *counter = nullptr;
    CountTask tasks[chunk_count];
    const auto count = [&] {
        REQUIRE(bench.ops->count(bench.executor, counter, tasks, chunk_count, error));
    };
    // A sparse counter starts anew each time, so that it has to insert its keys and grow. A dense
    // one keeps its array, as the baselines do.
    uint64_t runs = 0;
    const double seconds = bench.seconds(count, [&] {
        if (counter && sparse)
            bench.ops->close_counter(counter);
        if (!counter || sparse)
            REQUIRE(counter = bench.ops->open_counter(bench.backend, &shape, error));
        runs = sparse ? 1 : runs + 1;
        auto *tallies = bench.result<Tally>(chunk_count);
        for (size_t i = 0; i < chunk_count; i++)
            tasks[i] = {chunks[i].rows, nullptr, chunks[i].rows, &chunks[i], nullptr, tallies + i};
    });

    Groups groups;
    REQUIRE(bench.ops->finish_counter(counter, 0, &groups, error));
    uint64_t total = 0;
    for (const Chunk *chunk = groups.chunks; chunk < groups.chunks + groups.count; chunk++) {
        const auto *keys = static_cast<const uint64_t *>(chunk->vectors[0].data);
        const auto *counts = static_cast<const uint64_t *>(chunk->vectors[1].data);
        for (uint32_t row = 0; row < chunk->rows; total += counts[row++])
            if (counts[row] != runs * baseline.counts.at(keys[row] * (sparse ? gathering : 1)))
                quit("counter", "a count is wrong");
    }
    REQUIRE(total == runs * rows);
    bench.ops->close_counter(counter);
    printf("  2^%-2u %-6s %6.1f G rows/s", key.bits,
           sparse       ? "sparse"
           : key.skewed ? "skewed"
                        : "even",
           rows / seconds / 1e9);
    if (sparse)
        printf("; target 5\n");
    else
        printf(", %-9s %5.1f %5.2fx\n", baseline.name, rows / baseline.seconds / 1e9,
               baseline.seconds / seconds);
}

void bench_counter() {
    printf("counting 2^28 rows by group, beside the best baseline; target 1x\n");
    for (const bool skewed : {false, true})
        for (const unsigned bits : {2U, 8U, 16U, 24U})
            compare({bits, skewed}, false);
    compare({24, false}, true);
}
