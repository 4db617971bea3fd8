#include "device/counter.cuh"
#include "device/kernels/growth.cuh"

namespace bitfilter {

constexpr const char *the_groups = "the groups";
constexpr uint32_t forced_capacity = 1 << 4, least_capacity = 1 << 10, greatest_capacity = 1 << 30;
constexpr size_t least_heap = 64 * KIB;

Accumulation accumulation_of(const Accumulator &accumulator) {
    const Domain domain = type_domain(accumulator.type);
    const auto width = static_cast<uint8_t>(type_width(accumulator.type));
    AccumulatorForm form = AccumulatorForm::exact_sum;
    switch (accumulator.kind) {
    case ACCUMULATOR_SUM:
        form = domain == DOMAIN_REAL ? AccumulatorForm::real_sum : AccumulatorForm::exact_sum;
        break;
    case ACCUMULATOR_MIN:
    case ACCUMULATOR_MAX:
        form = domain == DOMAIN_TEXT || width > sizeof(Word) ? AccumulatorForm::extreme_value
                                                             : AccumulatorForm::extreme_code;
        break;
    }
    return {form, static_cast<uint8_t>(domain_kind(domain)),
            domain == DOMAIN_INTEGER && type_is_signed(accumulator.type),
            accumulator.kind == ACCUMULATOR_MIN, width};
}

static bool send_accumulations(Counter *counter, Error *error) {
    const CounterShape *shape = counter->shape;
    auto *accumulations =
        ARENA_ARRAY(&counter->results, Accumulation, shape->accumulator_count, error);
    auto *sent = pool_array<Accumulation>(&counter->memory, shape->accumulator_count, error);
    TRY(accumulations && sent);
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        accumulations[i] = accumulation_of(shape->accumulators[i]);
    counter->totals = {nullptr, sent, shape->accumulator_count};
    return copy_to_device(counter->gpu->queue, sent, accumulations,
                          shape->accumulator_count * sizeof(Accumulation), error);
}

Counter *gpu_open_counter(Backend *backend, const CounterShape *shape, Error *error) {
    assert(shape->key_count <= COUNTER_MAX_KEYS);
    TRY(make_current(backend, error));
    auto *counter = static_cast<Counter *>(memory_allocate(nullptr, sizeof(Counter), error));
    TRY(counter);
    *counter = {gpu_of(backend), shape, PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                PTHREAD_MUTEX_INITIALIZER};
    counter->memory.what = the_groups;
    counter->results.memory = backend->memory;
    counter->table.records.key_count = shape->key_count;
    for (uint32_t i = 0; i < shape->key_count; i++)
        counter->table.kinds[i] = static_cast<uint8_t>(domain_kind(type_domain(shape->keys[i])));
    if (send_accumulations(counter, error))
        return counter;
    gpu_close_counter(counter);
    return nullptr;
}

static void free_all(Buffer *arrays) {
    for (void *array : Items<void *>{*arrays})
        device_free(array);
    buffer_free(arrays);
}

void gpu_close_counter(Counter *counter) {
    if (const HostCounter &host = counter->host; host.is_own) {
        host.backend->ops->close_counter(host.counter);
        host.backend->ops->close(host.backend);
    }
    device_free(counter->table.slots);
    device_free(counter->table.records.keys);
    device_free(counter->table.records.nulls);
    device_free(counter->counts);
    device_free(counter->carried);
    device_free(counter->totals.totals);
    free_all(&counter->heap_blocks);
    free_all(&counter->outgrown);
    pool_free(&counter->memory);
    arena_free(&counter->results);
    memory_free(nullptr, counter, sizeof *counter);
}

static size_t numbered_group_bytes(const Counter *counter) {
    return sizeof(uint32_t) + counter->shape->accumulator_count * sizeof(GpuTotal);
}

bool affordable_window(const Counter *counter, size_t *groups, Error *error) {
    constexpr size_t share_of_memory = 8;
    size_t available = 0, total = 0;
    TRY_CUDA(cudaMemGetInfo(&available, &total));
    *groups =
        MIN(available / share_of_memory / numbered_group_bytes(counter), size_t{greatest_capacity});
    return true;
}

// Freeing waits for every thread's kernels, so it is put off while memory is plentiful.
static void discard(Counter *counter, void *array) {
    Error ignored;
    if (!array || !counter->has_plenty ||
        !buffer_append(&counter->outgrown, static_cast<void *>(&array), sizeof array, &ignored))
        device_free(array);
}

// Gives an array `count` items, keeping its first `kept` and zeroing the others.
template <typename T>
static bool enlarge(Counter *counter, const Queue &queue, T **items, size_t kept, size_t count,
                    Error *error) {
    if (count == 0)
        return true;
    auto *larger = static_cast<T *>(device_allocate(count * sizeof(T), the_groups, error));
    TRY(larger);
    const auto fill = [&] {
        if (kept != 0)
            TRY_CUDA(cudaMemcpyAsync(larger, *items, kept * sizeof(T), cudaMemcpyDeviceToDevice,
                                     queue.stream));
        TRY_CUDA(cudaMemsetAsync(larger + kept, 0, (count - kept) * sizeof(T), queue.stream));
        return static_cast<int>(drain(queue, error));
    };
    const bool filled = fill();
    discard(counter, filled ? *items : larger);
    *items = filled ? larger : *items;
    return filled;
}

// The slots come last, so that a failure leaves a table that works.
static bool set_capacity(Counter *counter, const Queue &queue, uint32_t capacity, Error *error) {
    GroupTable &table = counter->table;
    const size_t kept = counter->has_started ? group_count(counter) : 0;
    const size_t groups = size_t{table.window_size} + capacity, keys = table.records.key_count;
    const size_t accumulators = counter->totals.accumulator_count;
    TRY_CUDA(cudaDeviceSynchronize());
    TRY(enlarge(counter, queue, &counter->counts, kept, groups, error) &&
        (!counter->carried || enlarge(counter, queue, &counter->carried, kept, groups, error)) &&
        enlarge(counter, queue, &counter->totals.totals, kept * accumulators, groups * accumulators,
                error) &&
        enlarge(counter, queue, &table.records.keys, counter->record_count * keys, capacity * keys,
                error) &&
        enlarge(counter, queue, &table.records.nulls, counter->record_count, capacity, error) &&
        enlarge(counter, queue, &table.slots, 0, 2 * size_t{capacity}, error));
    table.capacity = capacity;
    return !counter->record_count || launch(queue, grid_of_items(counter->record_count), error,
                                            rehash_kernel, table, counter->record_count);
}

bool start_counter(Counter *counter, const Queue &queue, KeyWindow window, Error *error) {
    assert(!counter->has_started);
    GroupTable &table = counter->table;
    const TableUsage unused = {};
    table.window_base = window.base;
    table.window_size = window.size;
    char *heap = nullptr;
    TRY((counter->word = pool_array<uint32_t>(&counter->memory, 1, error)) &&
        (table.usage = pool_array<TableUsage>(&counter->memory, 1, error)) &&
        (heap = pool_array<char>(&counter->memory, least_heap, error)));
    table.heap = counter->first_heap = {heap, least_heap, &table.usage->heap_bytes};
    const uint32_t capacity = is_forced_to_spill(counter) ? forced_capacity : least_capacity;
    return counter->has_started =
               copy_to_device(queue, table.usage, &unused, sizeof unused, error) &&
               set_capacity(counter, queue, capacity, error);
}

// Growing stops every thread, and costs a pass over the rows in hand. So the less of the free
// memory something takes, the larger its step.
static uint64_t growth_factor(uint64_t bytes, size_t available) {
    return bytes * 64 <= available / 64  ? 64
           : bytes * 16 <= available / 8 ? 16
           : bytes * 4 <= available / 4  ? 4
                                         : 2;
}

static size_t table_bytes(const Counter *counter) {
    return counter->table.capacity *
           (2 * sizeof(Word) + sizeof(uint64_t) + counter->shape->key_count * sizeof(ulonglong2) +
            numbered_group_bytes(counter));
}

static void set_needs_drain(Counter *counter, bool needs) {
    __atomic_store_n(&counter->needs_drain, needs, __ATOMIC_RELAXED);
}

// What the table may still take. Draining it needs an executor, and siblings that each took all
// that is left would leave nothing for the rows in hand.
static bool spare_memory(const Counter *counter, size_t *bytes, Error *error) {
    constexpr size_t executor_bytes = 11 * MIB, ample_bytes = 4096 * MIB;
    size_t total = 0;
    TRY_CUDA(cudaMemGetInfo(bytes, &total));
    *bytes -= counter->drain_list ? 0 : MIN(*bytes, executor_bytes);
    // Few of them grow large, so on a large card an equal share would drain those for nothing.
    *bytes = MAX(*bytes / (1 + counter->shape->siblings), (*bytes - MIN(*bytes, ample_bytes)) / 4);
    return true;
}

// The heap's earlier blocks stay in use, so it never needs a very large one.
static bool grow_heap(Counter *counter, size_t spare, bool must_grow, bool *has_grown,
                      Error *error) {
    const size_t last = counter->table.heap.capacity;
    const size_t size = MAX(MIN(last * growth_factor(last, spare / 8), spare / 4), least_heap);
    if (size <= last)
        set_needs_drain(counter, true);
    if (!(*has_grown = must_grow || size > last))
        return true;
    TRY(buffer_reserve(&counter->heap_blocks, sizeof(void *), error));
    void *block = device_allocate(size, the_groups, error);
    TRY(block &&
        buffer_append(&counter->heap_blocks, static_cast<void *>(&block), sizeof block, error));
    counter->table.heap.bytes = static_cast<char *>(block);
    counter->table.heap.capacity = size;
    counter->full_heap_bytes += last;
    counter->heap_used = 0;
    return true;
}

static bool grow_table(Counter *counter, const Queue &queue, size_t spare, bool *has_grown,
                       Error *error) {
    const uint64_t factor = growth_factor(table_bytes(counter), spare);
    const uint64_t capacity = MIN(counter->table.capacity * factor, greatest_capacity);
    const size_t bytes =
        factor * table_bytes(counter) + counter->table.window_size * numbered_group_bytes(counter);
    *has_grown = capacity > counter->table.capacity && bytes <= spare &&
                 (!is_forced_to_spill(counter) || counter->was_drained_at_this_size);
    if (!*has_grown) {
        set_needs_drain(counter, true);
        return true;
    }
    counter->has_plenty = factor > 2;
    counter->was_drained_at_this_size = false;
    return set_capacity(counter, queue, static_cast<uint32_t>(capacity), error) &&
           drain(queue, error);
}

bool make_room(Counter *counter, const Queue &queue, Room *room, Error *error) {
    GroupTable &table = counter->table;
    TableUsage asked;
    TRY(copy_to_host(queue, &asked, table.usage, sizeof asked, error));
    counter->record_count = MIN(asked.records, table.capacity);
    counter->heap_used = MIN(asked.heap_bytes, table.heap.capacity);
    bool has_records = asked.records <= table.capacity;
    bool has_heap = asked.heap_bytes <= table.heap.capacity;
    *room = Room::enough;
    if (has_records && has_heap)
        return true;

    size_t spare = 0;
    // Draining cannot help rows that are half counted, or a key that is too long for an empty
    // table.
    const bool must_grow = counter->refers_to_rows || !counter->record_count;
    TRY(has_heap || (spare_memory(counter, &spare, error) &&
                     grow_heap(counter, spare, must_grow, &has_heap, error)));
    const TableUsage used = {counter->record_count, counter->heap_used};
    TRY(copy_to_device(queue, table.usage, &used, sizeof used, error));
    TRY(has_records || (spare_memory(counter, &spare, error) &&
                        grow_table(counter, queue, spare, &has_records, error)));
    *room = has_records && has_heap ? Room::made : Room::lacking;
    return true;
}

bool empty_counter(Counter *counter, Error *error) {
    const Queue &queue = counter->gpu->queue;
    GroupTable &table = counter->table;
    const size_t groups = group_count(counter);
    const auto zero = [&](auto *items, size_t count) {
        return !items ||
               cuda_succeeded(cudaMemsetAsync(items, 0, count * sizeof *items, queue.stream),
                              "cudaMemsetAsync", error);
    };
    TRY(zero(counter->counts, groups) && zero(counter->carried, groups) &&
        zero(counter->totals.totals, groups * counter->totals.accumulator_count) &&
        zero(table.slots, 2 * size_t{table.capacity}) && zero(table.usage, 1) &&
        drain(queue, error));
    free_all(&counter->heap_blocks);
    free_all(&counter->outgrown);
    table.heap = counter->first_heap;
    counter->record_count = counter->rows_in_counts = 0;
    counter->full_heap_bytes = counter->heap_used = 0;
    set_needs_drain(counter, false);
    counter->was_drained_at_this_size = true;
    return true;
}

bool admit_rows(Counter *counter, const Queue &queue, uint32_t rows, Error *error) {
    if (rows > UINT32_MAX - counter->rows_in_counts) {
        const size_t room = size_t{counter->table.window_size} + counter->table.capacity;
        const uint32_t groups = group_count(counter);
        TRY_CUDA(cudaDeviceSynchronize());
        TRY((counter->carried || enlarge(counter, queue, &counter->carried, 0, room, error)) &&
            launch(queue, grid_of_items(groups), error, carry_kernel, counter->counts,
                   counter->carried, groups) &&
            drain(queue, error));
        counter->rows_in_counts = 0;
    }
    counter->rows_in_counts += rows;
    counter->rows += rows;
    return true;
}

} // namespace bitfilter
