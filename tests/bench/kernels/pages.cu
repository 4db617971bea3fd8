// Expanding the pages of one column of a Parquet file, repeated to give each number of pages.
#include "device/expand.cuh"
#include "tests/bench/kernels/bench.cuh"

using bitfilter::Expansion;

struct SamplePage {
    PageCodec codec;
    std::vector<char> compressed, plain;
};

static void add_pages(const EncodedColumn &column, std::vector<SamplePage> *pages) {
    for (size_t i = column.has_dictionary_page; i < column.page_count; i++) {
        const EncodedPage &page = column.pages[i];
        if (page.codec == PAGES_UNCOMPRESSED || page.encoding == ENCODED_CODES)
            continue;
        SamplePage sample = {page.codec, std::vector<char>(page.sent_size - page.level_size),
                             std::vector<char>(page.size - page.level_size)};
        const Text stored = {sample.compressed.data(), sample.compressed.size()};
        REQUIRE(column.read(column.reader, i, page.level_size, page.sent_size - page.level_size,
                            sample.compressed.data(), error));
        REQUIRE(decompress_block(page.codec == PAGES_SNAPPY ? CODEC_SNAPPY
                                 : page.codec == PAGES_LZ4  ? CODEC_LZ4
                                                            : CODEC_ZSTD,
                                 stored, sample.plain.data(), sample.plain.size(), error));
        pages->push_back(std::move(sample));
    }
}

static std::vector<SamplePage> read_pages(const char *path, const char *name) {
    constexpr size_t enough = 64;
    const SampleFile file(path);
    Dataset *dataset = file.dataset;
    size_t column = 0;
    REQUIRE(schema_resolve(&dataset->schema, name, &column, error));
    std::vector<SamplePage> pages;
    for (bool found = true; found && pages.size() < enough;) {
        Arena arena = {};
        TablePart part;
        REQUIRE(dataset_next_part(dataset, &arena, &part, &found, error));
        if (found) {
            const PageRequest request = {part.part.rows, nullptr};
            EncodedColumn encoded;
            REQUIRE(table_part_open(&part, error) &&
                    table_part_describe_pages(&part, column, &request, &encoded));
            add_pages(encoded, &pages);
            table_part_close(&part);
        }
        arena_free(&arena);
    }
    REQUIRE(!pages.empty());
    return pages;
}

static void time_pages(const char *name, const std::vector<SamplePage> &samples, uint32_t count) {
    Bench bench;
    const bitfilter::Queue &queue = bitfilter::gpu_executor_of(bench.executor)->queue;
    auto *pages = bench.on_host<Expansion>(count);
    double stored = 0, expanded = 0;
    for (uint32_t i = 0; i < count; i++) {
        const SamplePage &sample = samples[i % samples.size()];
        const auto size = static_cast<uint32_t>(sample.compressed.size());
        auto *sent = bench.on_device<uint8_t>(size + bitfilter::page_slack);
        REQUIRE(copy_to_device(queue, sent, sample.compressed.data(), size, error));
        pages[i] = {sent,
                    size,
                    0,
                    bench.on_device<uint8_t>(sample.plain.size() + bitfilter::page_slack),
                    static_cast<uint32_t>(sample.plain.size()),
                    sample.codec};
        stored += size;
        expanded += pages[i].out_size;
    }
    bitfilter::DevicePool scratch = {"the benchmark"};
    const double seconds = bench.seconds([&] {
        pool_reset(&scratch);
        REQUIRE(expand_pages(queue, pages, count, &scratch, error));
    });
    pool_free(&scratch);
    for (uint32_t i = count - MIN(count, static_cast<uint32_t>(samples.size())); i < count; i++)
        REQUIRE(bench.to_host(reinterpret_cast<const char *>(pages[i].out), pages[i].out_size) ==
                samples[i % samples.size()].plain);
    printf("expand %s, %u pages of %.0f KiB at %.1f:1: %.2f ms, %.0f GB/s\n", name, count,
           expanded / count / KIB, expanded / stored, seconds * 1e3, expanded / seconds / 1e9);
}

void bench_pages(const char *path, const char *column) {
    const std::vector<SamplePage> samples = read_pages(path, column);
    for (const uint32_t count : {128, 512, 2048})
        time_pages(column, samples, count);
}
