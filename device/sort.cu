#include "device/sort.cuh"

#include "device/staging.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

namespace bitfilter {

constexpr const char *sorted_keys = "the keys while they are sorted";

bool sort_on_device(const Queue &queue, SortScratch *scratch, SortPairs from, SortPairs to,
                    uint32_t count, unsigned bits, Error *error) {
    void *storage = nullptr;
    size_t size = 0;
    const auto sort = [&] {
        return cub::DeviceRadixSort::SortPairs(storage, size, from.codes, to.codes, from.rows,
                                               to.rows, count, 0, static_cast<int>(bits),
                                               queue.stream);
    };
    TRY_CUDA(sort());
    if (!scratch->storage || size > scratch->size)
        *scratch = {scratch->pool, pool_allocate(scratch->pool, size, error), size};
    TRY(storage = scratch->storage);
    TRY_CUDA(sort());
    return true;
}

static bool sort_pairs(Gpu *gpu, DevicePool *pool, uint64_t *codes, uint32_t *rows, uint32_t count,
                       Error *error) {
    const Queue &queue = gpu->queue;
    uint64_t *keys = pool_array<uint64_t>(pool, 2 * size_t{count}, error);
    uint32_t *values = keys ? pool_array<uint32_t>(pool, 2 * size_t{count}, error) : nullptr;
    TRY(values && send_buffer(gpu, keys, codes, count * sizeof *codes, error) &&
        send_buffer(gpu, values, rows, count * sizeof *rows, error));
    SortScratch scratch = {pool};
    return sort_on_device(queue, &scratch, {keys, values}, {keys + count, values + count}, count,
                          64, error) &&
           copy_to_host(queue, codes, keys + count, count * sizeof *codes, error) &&
           copy_to_host(queue, rows, values + count, count * sizeof *rows, error);
}

bool gpu_sort(Backend *backend, uint64_t *codes, uint32_t *rows, uint32_t count, Error *error) {
    TRY(make_current(backend, error));
    DevicePool pool = {sorted_keys};
    const bool sorted = !count || sort_pairs(gpu_of(backend), &pool, codes, rows, count, error);
    pool_free(&pool);
    return sorted;
}

// Codes between two others share the high bits that those do, so the sort can leave them out.
static bool sort_unique(const Queue &queue, DevicePool *pool, const KeyTable *table,
                        uint64_t *codes, uint32_t *count, Error *error) {
    const auto bits = static_cast<int>(bit_width((table->least_code ^ table->greatest_code) | 1));
    auto *sorted = pool_array<uint64_t>(pool, *count, error);
    auto *distinct = sorted ? pool_array<uint32_t>(pool, 1, error) : nullptr;
    TRY(distinct);
    void *storage = nullptr;
    size_t sort_size = 0, unique_size = 0;
    const auto sort = [&] {
        return cub::DeviceRadixSort::SortKeys(storage, sort_size, codes, sorted, *count, 0, bits,
                                              queue.stream);
    };
    const auto unique = [&] {
        return cub::DeviceSelect::Unique(storage, unique_size, sorted, codes, distinct, *count,
                                         queue.stream);
    };
    TRY_CUDA(sort());
    TRY_CUDA(unique());
    TRY(storage = pool_allocate(pool, MAX(sort_size, unique_size), error));
    TRY_CUDA(sort());
    TRY_CUDA(unique());
    return copy_to_host(queue, count, distinct, sizeof *count, error);
}

uint64_t *send_sorted_codes(Gpu *gpu, const KeyTable *table, uint32_t *count, Error *error) {
    *count = table->code_count;
    const size_t size = *count * sizeof *table->codes;
    auto *codes = static_cast<uint64_t *>(device_allocate(size, "the keys", error));
    const bool is_sorted = !is_set_of_numbers(table) || *count == 0;
    DevicePool pool = {sorted_keys};
    const bool sent = codes && send_buffer(gpu, codes, table->codes, size, error) &&
                      (is_sorted || sort_unique(gpu->queue, &pool, table, codes, count, error));
    pool_free(&pool);
    if (!sent)
        device_free(codes);
    return sent ? codes : nullptr;
}

} // namespace bitfilter
