// The search kernel, returning positions, beside thrust::lower_bound.
#include "tests/bench/kernels/bench.cuh"

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

constexpr size_t rows = 1 << 27;

// Ascending keys: spread over all 64 bits, or in tight clusters whose sizes are far from equal.
struct Keys {
    unsigned bits;
    bool clustered;

    __host__ __device__ uint64_t operator()(uint64_t index) const {
        if (!clustered)
            return index << (64 - bits) | noise(index) >> bits;
        const auto cluster = static_cast<uint64_t>(sqrt(static_cast<double>(index)));
        return (cluster << 49 | noise(cluster) >> 16) + (index << 4 | noise(index) >> 60);
    }
};

// Half are keys, and the others lie just above one.
struct Needles {
    Keys keys;

    __host__ __device__ uint64_t operator()(uint64_t row) const {
        return keys(noise(~row) >> (64 - keys.bits)) + (noise(~row) & 1);
    }
};

static void compare(Keys keys) {
    Bench bench;
    const uint32_t count = 1U << keys.bits;
    const uint64_t *haystack = plain_column<uint64_t>(bench, count, keys);
    const uint64_t *needles = plain_column<uint64_t>(bench, rows, Needles{keys});
    auto *positions = bench.on_device<uint32_t>(rows);
    const double baseline = bench.seconds([&] {
        thrust::lower_bound(thrust::cuda::par_nosync.on(bench.stream), haystack, haystack + count,
                            needles, needles + rows, positions);
    });

    std::vector<uint64_t> codes = bench.to_host(haystack, count);
    KeyTable table = {MATCH_FLOOR, false, codes.data(), count, codes.front(), codes.back()};
    table.key_count = 1;
    KeyIndex *index = nullptr;
    REQUIRE(index = bench.ops->open_index(bench.backend, &table, error));
    const std::vector<Vector> chunks =
        bench.packed_column(type_of(TYPE_UINT64), rows, 64, Needles{keys});
    Operand operands[chunk_count];
    SearchOutput outputs[chunk_count];
    SearchTask tasks[chunk_count];
    const auto prepare = [&] {
        for (size_t i = 0; i < chunk_count; i++) {
            const uint32_t size = chunks[i].rows;
            operands[i] = operand_of(&chunks[i]);
            outputs[i] = {nullptr, bench.result<uint32_t>(size), bench.result<uint64_t>(size / 64),
                          32};
            tasks[i] = {size,        nullptr, &operands[i], bench.result<uint64_t>(size / 64),
                        &outputs[i], 1};
        }
    };
    const double seconds = bench.seconds(
        [&] { REQUIRE(bench.ops->search(bench.executor, index, tasks, chunk_count, error)); },
        prepare);

    REQUIRE(bench.ops->fetch(bench.executor, outputs->codes, error) &&
            bench.ops->wait(bench.executor, error));
    const std::vector<uint32_t> bounds = bench.to_host(positions, tasks->rows);
    for (uint32_t row = 0; row < tasks->rows; row++) {
        const bool is_key = bounds[row] < count && codes[bounds[row]] == Needles{keys}(row);
        if (array_code(outputs->codes, 32, row) != bounds[row] - !is_key)
            quit("search", "a position is wrong");
    }
    bench.ops->close_index(index);
    printf("  2^%u %-9s %6.1f G/s, thrust %5.1f %5.2fx\n", keys.bits,
           keys.clustered ? "clustered" : "spread", rows / seconds / 1e9, rows / baseline / 1e9,
           baseline / seconds);
}

void bench_search() {
    printf("search of 64-bit keys, beside thrust::lower_bound; target 2x at 2^10, else 3x; "
           "clustered 1x\n");
    for (const bool clustered : {false, true})
        for (const unsigned bits : {10U, 20U, 24U, 27U})
            compare({bits, clustered});
}
