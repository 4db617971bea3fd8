// The predicate kernel beside a copy, and with compaction beside cub::DeviceSelect::If.
#include "tests/bench/kernels/bench.cuh"

#include <cub/device/device_select.cuh>

// `code <= span` on each chunk, into bitmaps.
struct RangeTasks {
    std::vector<Operand> operands;
    Test tests[2];
    std::vector<SelectTask> tasks;

    RangeTasks(const std::vector<Vector> &chunks, uint64_t span)
        : tests{{TEST_RANGE, 0, 0, 0, 0, span}, {TEST_RESULT}} {
        for (const Vector &chunk : chunks)
            operands.push_back(operand_of(&chunk));
    }

    void prepare(Bench &bench) {
        const size_t words = bitmap_bytes(operands[0].rows) / sizeof(uint64_t);
        auto *tallies = bench.result<Tally>(chunk_count);
        auto *bitmaps = bench.result<uint64_t>(chunk_count * words);
        tasks.clear();
        for (size_t i = 0; i < chunk_count; i++)
            tasks.push_back({{tests, nullptr, &operands[i], 2, 0, 1, 1},
                             operands[i].rows,
                             nullptr,
                             bitmaps + i * words,
                             tallies + i});
    }

    void queue(Bench &bench) const {
        REQUIRE(bench.ops->select(bench.executor, tasks.data(), tasks.size(), error));
    }
};

struct Noise {
    __device__ uint64_t operator()(size_t index) const {
        return noise(index);
    }
};

static double copy_bytes_per_second() {
    constexpr size_t size = 2048 * MIB;
    Bench bench;
    auto *source = plain_column<uint64_t>(bench, size / 8, Noise{});
    auto *target = bench.on_device<char>(size);
    return 2.0 * size / bench.seconds([&] {
        REQUIRE_CUDA(cudaMemcpyAsync(target, source, size, cudaMemcpyDeviceToDevice, bench.stream));
    });
}

void bench_predicate() {
    const double copy = copy_bytes_per_second();
    printf("predicate to bitmap; a copy reads and writes %.0f GB/s; target 85%% from 12 bits\n",
           copy / 1e9);
    for (const unsigned width : {4U, 12U, 20U, 32U, 33U, 48U, 64U}) {
        Bench bench;
        const size_t rows = size_t{1} << (width <= 20 ? 31 : width <= 33 ? 30 : 29);
        const auto code = [=](size_t row) { return noise(row) & low_bits(width); };
        RangeTasks range(bench.packed_column(type_of(TYPE_UINT64), rows, width, code),
                         low_bits(width) / 3);
        const double seconds =
            bench.seconds([&] { range.queue(bench); }, [&] { range.prepare(bench); });
        const SelectTask &last = range.tasks.back();
        REQUIRE(bench.ops->fetch(bench.executor, last.bitmaps, error) &&
                bench.ops->wait(bench.executor, error));
        for (uint32_t row = 0; row < last.rows; row += 7)
            if (bitmap_get(last.bitmaps, row) !=
                (code(rows - last.rows + row) <= range.tests->span))
                quit("predicate", "a bit is wrong");
        const double rate = static_cast<double>(rows) / seconds, bytes = rate * (width + 1) / 8;
        printf("  %2u bits %6.0f G rows/s %6.0f GB/s %4.0f%%\n", width, rate / 1e9, bytes / 1e9,
               100 * bytes / copy);
    }
}

struct Thousandth {
    __host__ __device__ int operator()(size_t row) const {
        return static_cast<int>(noise(row) % 1000);
    }
};

struct Below {
    int limit;
    __device__ bool operator()(int value) const {
        return value < limit;
    }
};

void bench_compaction() {
    constexpr size_t rows = 1 << 30;
    Bench bench;
    const std::vector<Vector> chunks =
        bench.packed_column(type_of(TYPE_INT32), rows, 10, Thousandth{});
    const int *plain = plain_column<int>(bench, rows, Thousandth{});
    int *kept = bench.on_device<int>(rows), *kept_count = bench.on_device<int>(1);
    printf("predicate and compaction of 2^30 rows, beside cub::DeviceSelect::If; target 1.3x\n");
    for (const int limit : {10, 500}) {
        void *storage = nullptr;
        size_t size = 0;
        const auto cub_select = [&] {
            REQUIRE_CUDA(cub::DeviceSelect::If(storage, size, plain, kept, kept_count, rows,
                                               Below{limit}, bench.stream));
        };
        cub_select();
        storage = bench.on_device<char>(size);
        const double baseline = bench.seconds(cub_select);

        // As in the engine, the host waits for the counts before it makes room for the rows.
        RangeTasks range(chunks, static_cast<uint64_t>(limit) - 1);
        std::vector<CompactTask> tasks(chunk_count);
        std::vector<Vector> results(chunk_count);
        const auto select_and_compact = [&] {
            range.queue(bench);
            REQUIRE(bench.ops->wait(bench.executor, error));
            for (size_t i = 0; i < chunk_count; i++)
                REQUIRE(compact_task(&chunks[i], range.tasks[i].bitmaps,
                                     range.tasks[i].tallies->true_rows, &bench.executor->arena,
                                     &tasks[i], &results[i], error));
            REQUIRE(bench.ops->compact(bench.executor, tasks.data(), chunk_count, error));
        };
        const double seconds = bench.seconds(select_and_compact, [&] { range.prepare(bench); });
        REQUIRE(bench.ops->wait(bench.executor, error));
        const std::vector<int> expected =
            bench.to_host(kept, static_cast<size_t>(bench.to_host(kept_count, 1)[0]));
        auto next = expected.begin();
        for (const Vector &result : results) {
            REQUIRE(
                result.rows <= expected.end() - next &&
                std::equal(next, next + result.rows, static_cast<const uint16_t *>(result.data)));
            next += result.rows;
        }
        REQUIRE(next == expected.end());
        printf("  keeping %2d%% %6.2f ms, CUB %5.2f ms %5.2fx\n", limit / 10, seconds * 1e3,
               baseline * 1e3, baseline / seconds);
    }
}
