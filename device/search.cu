#include "device/executor.cuh"
#include "device/kernels/key_index.cuh"
#include "device/kernels/search.cuh"
#include "device/sort.cuh"
#include "device/staging.cuh"

struct KeyIndex {
    KeyTable table; // with the device's pointers
    bitfilter::SortedCodes sorted;
    bitfilter::DevicePool memory;
};

namespace bitfilter {

// While the codes and a bucket for each fit the cache, a search seldom reads two of them. Beyond
// that it is the directory alone that should fit, and a bucket's codes share a read from memory.
constexpr uint32_t most_codes_in_cache = 1 << 21;
constexpr uint32_t codes_per_bucket_beyond = 8;

static bool build_levels(const Queue &queue, KeyIndex *index, Error *error) {
    SortedCodes &sorted = index->sorted;
    sorted.segment_size = MAX(static_cast<uint32_t>(divide_up(sorted.count, most_segments)), 1U);
    sorted.segment_count = static_cast<uint32_t>(divide_up(sorted.count, sorted.segment_size));
    while (warp::warp_size << sorted.lane_bits < sorted.segment_count)
        sorted.lane_bits++;
    if (sorted.segment_size > 1)
        sorted.segment_buckets = sorted.segment_size /
                                 (sorted.count > most_codes_in_cache ? codes_per_bucket_beyond : 1);
    const uint32_t entries = sorted.segment_count * sorted.segment_buckets + 1;
    return (sorted.segments = pool_array<Segments>(&index->memory, 1, error)) &&
           (sorted.directory = pool_array<uint32_t>(&index->memory, entries, error)) &&
           launch(queue, grid_of_items(most_segments), error, segments_kernel, sorted) &&
           (!sorted.segment_buckets ||
            launch(queue, grid_of_items(entries), error, directory_kernel, sorted)) &&
           drain(queue, error);
}

template <typename T>
static bool own_copy(Gpu *gpu, KeyIndex *index, const T **items, size_t count, Error *error) {
    if (!*items)
        return true;
    T *copy = pool_array<T>(&index->memory, count, error);
    TRY(copy && send_buffer(gpu, copy, *items, count * sizeof(T), error));
    *items = copy;
    return true;
}

static bool own_operands(Gpu *gpu, KeyIndex *index, const Operand **operands, size_t count,
                         Error *error) {
    if (!*operands)
        return true;
    Operand *copies = pool_array<Operand>(&index->memory, count, error);
    TRY(copies);
    for (size_t i = 0; i < count; i++) {
        Operand operand = (*operands)[i];
        const auto place = [&](const void *buffer, size_t size) -> const void * {
            const auto *bytes = static_cast<const char *>(buffer);
            return own_copy(gpu, index, &bytes, size, error) ? bytes : nullptr;
        };
        TRY(place_operand(&operand, place) &&
            copy_to_device(gpu->queue, copies + i, &operand, sizeof operand, error));
    }
    *operands = copies;
    return true;
}

static bool build_index(Gpu *gpu, KeyIndex *index, Error *error) {
    KeyTable *table = &index->table;
    TRY(own_copy(gpu, index, &table->rows, table->row_count, error));
    if (table->ranked)
        return own_copy(gpu, index, &table->ranked, ranked_codes_of(table).count + 1, error) &&
               drain(gpu->queue, error);
    return (index->sorted.codes = send_sorted_codes(gpu, table, &index->sorted.count, error)) &&
           own_copy(gpu, index, &table->run_starts, table->code_count + size_t{1}, error) &&
           own_operands(gpu, index, &table->keys, table->key_count, error) &&
           own_operands(gpu, index, &table->ends, 1, error) &&
           own_copy(gpu, index, &table->enclosing, table->enclosing_count, error) &&
           build_levels(gpu->queue, index, error);
}

static KeyIndex *new_index(Backend *backend, const KeyTable *table, Error *error) {
    TRY(make_current(backend, error));
    auto *index = static_cast<KeyIndex *>(memory_allocate(nullptr, sizeof(KeyIndex), error));
    TRY(index);
    *index = {*table, {}, {"the keys"}};
    return index;
}

KeyIndex *gpu_open_index(Backend *backend, const KeyTable *table, Error *error) {
    KeyIndex *index = new_index(backend, table, error);
    if (!index || build_index(gpu_of(backend), index, error))
        return index;
    gpu_close_index(index);
    return nullptr;
}

// Codes between two others share the high bits that those do, so the sort can leave them out.
static bool sort_into_index(Gpu *gpu, DevicePool *pool, KeyIndex *index, uint32_t *has_repeat,
                            Error *error) {
    const Queue &queue = gpu->queue;
    KeyTable *table = &index->table;
    const uint32_t count = index->sorted.count = table->code_count;
    SortPairs from, to;
    uint32_t *flag = nullptr;
    SortScratch scratch = {pool};
    TRY((index->sorted.codes = to.codes = static_cast<uint64_t *>(
             device_allocate(count * sizeof *to.codes, "the keys", error))) &&
        (to.rows = pool_array<uint32_t>(&index->memory, count, error)) &&
        (from.codes = pool_array<uint64_t>(pool, count, error)) &&
        (from.rows = pool_array<uint32_t>(pool, count, error)) &&
        (flag = pool_array<uint32_t>(pool, 1, error)) &&
        copy_to_device(queue, flag, has_repeat, sizeof *flag, error) &&
        send_buffer(gpu, from.codes, table->codes, count * sizeof *from.codes, error) &&
        send_buffer(gpu, from.rows, table->rows, count * sizeof *from.rows, error));
    table->rows = to.rows;
    return sort_on_device(queue, &scratch, from, to, count,
                          bit_width((table->least_code ^ table->greatest_code) | 1), error) &&
           launch(queue, grid_of_items(count), error, repeats_kernel, index->sorted.codes, count,
                  flag) &&
           copy_to_host(queue, has_repeat, flag, sizeof *flag, error);
}

static bool build_bitmap(const Queue &queue, KeyIndex *index, Error *error) {
    SortedCodes &sorted = index->sorted;
    const auto count = static_cast<uint32_t>(ranked_codes_of(&index->table).count);
    auto *words = pool_array<RankedBits>(&index->memory, count + size_t{1}, error);
    TRY(words && run_threads(queue, count + 1, error, ranked_bits_kernel, sorted.codes,
                             sorted.count, words, count));
    index->table.ranked = words;
    device_free(const_cast<uint64_t *>(sorted.codes));
    sorted = {};
    return true;
}

static bool build_single_runs(Gpu *gpu, KeyIndex *index, Error *error) {
    KeyTable *table = &index->table;
    auto *starts = pool_array<uint32_t>(&index->memory, table->code_count + size_t{1}, error);
    return (table->run_starts = starts) &&
           run_threads(gpu->queue, table->code_count + 1, error, single_runs_kernel, starts,
                       table->code_count) &&
           own_operands(gpu, index, &table->keys, table->key_count, error);
}

static bool sort_and_build(Gpu *gpu, KeyIndex *index, SortPairs host, bool wants_bitmap,
                           uint32_t *has_repeat, Error *error) {
    const Queue &queue = gpu->queue;
    const KeyTable &table = index->table;
    const size_t count = table.code_count;
    DevicePool pool = {"the keys while they are sorted"};
    const bool is_sorted = sort_into_index(gpu, &pool, index, has_repeat, error);
    pool_free(&pool);
    TRY(is_sorted &&
        ((table.hashed && !*has_repeat) ||
         copy_to_host(queue, host.codes, index->sorted.codes, count * sizeof *host.codes, error)));
    if (*has_repeat)
        return copy_to_host(queue, host.rows, table.rows, count * sizeof *host.rows, error);
    if (wants_bitmap)
        return build_bitmap(queue, index, error);
    return (!table.hashed || build_single_runs(gpu, index, error)) &&
           build_levels(queue, index, error);
}

bool gpu_sort_and_index(Backend *backend, const KeyTable *table, uint32_t *rows, bool wants_bitmap,
                        KeyIndex **built, Error *error) {
    assert(table->code_count > 0 && !table->ends && rows == table->rows);
    KeyIndex *index = new_index(backend, table, error);
    TRY(index);
    uint32_t has_repeat = 0;
    const bool succeeded = sort_and_build(gpu_of(backend), index, {table->codes, rows},
                                          wants_bitmap, &has_repeat, error);
    *built = succeeded && !has_repeat ? index : nullptr;
    if (!*built)
        gpu_close_index(index);
    return succeeded;
}

void gpu_close_index(KeyIndex *index) {
    device_free(const_cast<uint64_t *>(index->sorted.codes));
    pool_free(&index->memory);
    memory_free(nullptr, index, sizeof *index);
}

static bool place_outputs(GpuExecutor *executor, const KeyTable &table, SearchTask *task,
                          Error *error) {
    const size_t bitmap_size = bitmap_bytes(task->rows);
    SearchOutput *outputs = arena_duplicate(executor, task->outputs, task->output_count, error);
    TRY(outputs && place_result(executor, &task->found, bitmap_size, false, error));
    for (SearchOutput *output = outputs; output < outputs + task->output_count; output++) {
        const auto *code_of_row = static_cast<const char *>(output->code_of_row);
        const size_t code_size = output->width / 8;
        TRY(place_input(executor, &code_of_row, table.row_count * code_size, error) &&
            place_result(executor, &output->codes, task->rows * code_size, false, error) &&
            place_result(executor, &output->validity, bitmap_size, false, error));
        output->code_of_row = code_of_row;
    }
    task->outputs = outputs;
    return place_input(executor, &task->outputs, task->output_count, error);
}

bool gpu_search(Executor *base, const KeyIndex *index, const SearchTask *tasks, size_t count,
                Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    const KeyTable &table = index->table;
    SearchTask *placed = arena_duplicate(executor, tasks, count, error);
    TRY(placed);
    Grid grid = {count, 0, 4};
    bool is_linear = !table.ends;
    for (SearchTask *task = placed; task < placed + count; task++) {
        assert(search_task_is_sound(&table, task));
        is_linear &= has_linear_codes(table, *task->needles);
        TRY(place_bitmap(executor, &task->within, task->rows, error) &&
            place_operands(executor, &task->needles, table.key_count, error) &&
            place_outputs(executor, table, task, error));
        grid.most_rows = MAX(grid.most_rows, task->rows);
    }
    const auto search = [&](auto codes) {
        using Codes = decltype(codes);
        return launch_tasks(executor, placed, grid, error,
                            is_linear ? search_kernel<true, Codes> : search_kernel<false, Codes>,
                            table, codes);
    };
    return table.ranked ? search(ranked_codes_of(&table)) : search(index->sorted);
}

} // namespace bitfilter
