// Decoding each column of a Parquet file, whose row groups are repeated to give enough pages.
#include "tests/bench/kernels/bench.cuh"

extern "C" {
#include "host/backend/host_rows.h"
}

#include <deque>

constexpr size_t pages_at_once = 2048;

// The clock starts once the last page has been read, and so counts the kernels and their launches.
struct TimedColumn {
    EncodedColumn column;
    double *last_read;

    static bool read(void *self, size_t page, uint32_t first, uint32_t size, char *out,
                     Error *error) {
        const auto *timed = static_cast<const TimedColumn *>(self);
        const bool is_read =
            timed->column.read(timed->column.reader, page, first, size, out, error);
        *timed->last_read = clock_seconds();
        return is_read;
    }
};

static void check_values(Bench &bench, TablePart *part, size_t column, Vector decoded) {
    Vector loaded;
    const LoadRequest request = {&column, 1, nullptr, part->part.rows};
    const HostRows rows = {&decoded, nullptr, decoded.rows};
    REQUIRE(table_part_load(part, &request, &loaded, error) &&
            bring_to_host(bench.executor, &rows, 1, error));
    for (uint32_t row = 0; row < loaded.rows; row++) {
        REQUIRE(vector_is_valid(&loaded, row) == vector_is_valid(&decoded, row));
        REQUIRE(!vector_is_valid(&loaded, row) ||
                scalar_compare(type_domain(loaded.type), vector_get(&loaded, row),
                               vector_get(&decoded, row)) == 0);
    }
}

static void time_column(std::deque<TablePart> &parts, size_t column, const char *name) {
    Bench bench;
    double last_read = 0, rows = 0, expanded = 0;
    std::deque<TimedColumn> columns;
    std::vector<DecodeTask> tasks;
    size_t pages = 0;
    while (pages < pages_at_once) {
        TablePart &part = parts[tasks.size() % parts.size()];
        const PageRequest request = {part.part.rows, nullptr};
        TimedColumn &timed = columns.emplace_back(TimedColumn{{}, &last_read});
        REQUIRE(table_part_describe_pages(&part, column, &request, &timed.column));
        EncodedColumn &encoded = tasks.emplace_back(DecodeTask{timed.column}).column;
        encoded.read = TimedColumn::read;
        encoded.reader = &timed;
        pages += encoded.page_count;
        rows += encoded.rows;
        for (size_t i = 0; i < encoded.page_count; i++)
            expanded += encoded.pages[i].size;
    }
    double runs[5];
    for (double &seconds : runs) {
        REQUIRE(bench.ops->reset(bench.executor, error));
        arena_reset(&bench.executor->arena);
        REQUIRE(bench.ops->decode(bench.executor, tasks.data(), tasks.size(), error) &&
                bench.ops->wait(bench.executor, error));
        seconds = clock_seconds() - last_read;
    }
    for (const DecodeTask &task : tasks)
        REQUIRE(!task.is_refused);
    check_values(bench, &parts[(tasks.size() - 1) % parts.size()], column, tasks.back().result);
    std::sort(std::begin(runs), std::end(runs));
    const double seconds = runs[COUNT_OF(runs) / 2];
    printf("decode %s, %zu pages of %.0f KiB: %.2f ms, %.1f G rows/s, %.0f GB/s of pages\n", name,
           pages, expanded / static_cast<double>(pages) / KIB, seconds * 1e3, rows / seconds / 1e9,
           expanded / seconds / 1e9);
}

void bench_decoding(const char *path) {
    const SampleFile file(path);
    Arena arena = {};
    std::deque<TablePart> parts;
    for (bool found = true; found;) {
        REQUIRE(dataset_next_part(file.dataset, &arena, &parts.emplace_back(), &found, error));
        REQUIRE(!found || table_part_open(&parts.back(), error));
    }
    parts.pop_back();
    const Schema &schema = file.dataset->schema;
    for (size_t column = 0; column < schema.count; column++)
        time_column(parts, column, schema.fields[column].name);
    for (TablePart &part : parts)
        table_part_close(&part);
    arena_free(&arena);
}
