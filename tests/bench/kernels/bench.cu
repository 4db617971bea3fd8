// bench-kernels [predicate|compaction|search|counter]...
// bench-kernels pages FILE COLUMN
// bench-kernels decode FILE
#include "tests/bench/kernels/bench.cuh"

void quit(const char *what, const char *why) {
    (void)fprintf(stderr, "bench-kernels: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

SampleFile::SampleFile(const char *path) {
    options.threads = 1;
    options.memory = &memory;
    REQUIRE(dataset = dataset_open({&path, 1}, {}, &options, error));
}

SampleFile::~SampleFile() {
    dataset_close(dataset);
}

Bench::Bench() {
    REQUIRE(backend = gpu_backend_open(0, {}, error));
    ops = backend->ops;
    backend->threads = 1;
    REQUIRE(executor = ops->open_executor(backend, nullptr, error));
    stream = bitfilter::gpu_executor_of(executor)->queue.stream;
}

Bench::~Bench() {
    ops->close_executor(executor);
    ops->close(backend);
    pool_free(&device);
    arena_free(&host);
}

std::vector<Vector> Bench::packed_column(Type type, size_t rows, unsigned width,
                                         const std::function<uint64_t(size_t)> &code) {
    const size_t words = packed_tile_words(width), chunk_tiles = tile_count(rows / chunk_count);
    auto *tiles = on_host<uint32_t>(tile_count(rows) * words);
    std::function<void(size_t)> pack_chunk = [&](size_t chunk) {
        for (size_t tile = chunk * chunk_tiles; tile < (chunk + 1) * chunk_tiles; tile++) {
            alignas(MEMORY_SLACK) uint64_t codes[TILE_ROWS];
            for (size_t row = 0; row < TILE_ROWS; row++)
                codes[row] = code(tile * TILE_ROWS + row);
            packing_kernels()->pack_wide(codes, width, tiles + tile * words);
        }
    };
    const auto call = [](void *task, size_t chunk) {
        (*static_cast<decltype(&pack_chunk)>(task))(chunk);
    };
    parallel_each(chunk_count, available_cores(), call, &pack_chunk);
    std::vector<Vector> chunks(chunk_count, {type, static_cast<uint32_t>(rows / chunk_count),
                                             ENCODING_OFFSET, true, static_cast<uint8_t>(width)});
    for (size_t i = 0; i < chunk_count; i++) {
        chunks[i].data = tiles + i * chunk_tiles * words;
        REQUIRE(ops->keep_vector(backend, &chunks[i], error));
    }
    return chunks;
}

double Bench::seconds(const std::function<void()> &queue, const std::function<void()> &prepare) {
    cudaEvent_t start, stop;
    REQUIRE_CUDA(cudaEventCreate(&start));
    REQUIRE_CUDA(cudaEventCreate(&stop));
    float milliseconds[7];
    for (float &run : milliseconds) {
        REQUIRE(ops->reset(executor, error));
        arena_reset(&executor->arena);
        prepare();
        REQUIRE_CUDA(cudaEventRecord(start, stream));
        queue();
        REQUIRE_CUDA(cudaEventRecord(stop, stream));
        REQUIRE_CUDA(cudaEventSynchronize(stop));
        REQUIRE_CUDA(cudaEventElapsedTime(&run, start, stop));
    }
    REQUIRE_CUDA(cudaEventDestroy(start));
    REQUIRE_CUDA(cudaEventDestroy(stop));
    std::sort(std::begin(milliseconds), std::end(milliseconds));
    return milliseconds[COUNT_OF(milliseconds) / 2] / 1e3;
}

int main(int count, char **names) {
    const std::pair<const char *, void (*)()> benchmarks[] = {{"predicate", bench_predicate},
                                                              {"compaction", bench_compaction},
                                                              {"search", bench_search},
                                                              {"counter", bench_counter}};
    (void)setvbuf(stdout, nullptr, _IOLBF, 0);
    if (count == 4 && strcmp(names[1], "pages") == 0) {
        bench_pages(names[2], names[3]);
        return EXIT_SUCCESS;
    }
    if (count == 3 && strcmp(names[1], "decode") == 0) {
        bench_decoding(names[2]);
        return EXIT_SUCCESS;
    }
    for (const auto &benchmark : benchmarks)
        if (count == 1 || std::any_of(names + 1, names + count, [&](const char *name) {
                return strcmp(name, benchmark.first) == 0;
            }))
            benchmark.second();
    return EXIT_SUCCESS;
}
