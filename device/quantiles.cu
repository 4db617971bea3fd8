// The GPU's quantiles. A counter that counts nothing numbers the groups, and each batch appends its
// values' codes and groups to a block of its own. In the end CUB sorts them all by code, and then,
// keeping that order, by group. A quantile is then two reads, and only the results leave.
//
// The counter is never drained, since that would make its numbers void. Once it is full, or there
// would be no room to sort more, the store refuses every batch.
#include "device/column.cuh"
#include "device/group_visit.cuh"
#include "device/kernels/quantiles.cuh"
#include "device/row_groups.cuh"
#include "device/sort.cuh"

struct ValueBlock {
    bitfilter::KeptValues values;
    uint32_t count;
};

struct ValueStore {
    const QuantileShape *shape;
    CounterShape keys;
    Counter *counter;
    pthread_mutex_t lock; // for the rest
    bool is_full;
    uint64_t reserved; // values, of which some may turn out to be NULL
    uint64_t affordable;
    bitfilter::DevicePool memory;
    Buffer blocks; // of ValueBlock
};

namespace bitfilter {

constexpr const char *the_values = "the values of a quantile";
constexpr size_t kept_bytes = sizeof(uint64_t) + sizeof(uint32_t);
// For each value: what is sorted, two results, and CUB's own copy with a little more.
constexpr size_t sorting_bytes = 3 * kept_bytes + sizeof(uint64_t) + 4;

static bool free_bytes(size_t *bytes, Error *error) {
    size_t total = 0;
    TRY_CUDA(cudaMemGetInfo(bytes, &total));
    return true;
}

ValueStore *gpu_open_values(Backend *backend, const QuantileShape *shape, Error *error) {
    constexpr uint64_t forced_values = 1 << 11;
    size_t available = 0;
    TRY(make_current(backend, error) && free_bytes(&available, error));
    auto *store = static_cast<ValueStore *>(memory_allocate(nullptr, sizeof(ValueStore), error));
    TRY(store);
    *store = {shape, {shape->keys, shape->key_count}, nullptr, PTHREAD_MUTEX_INITIALIZER};
    store->memory.what = the_values;
    if (!(store->counter = gpu_open_counter(backend, &store->keys, error))) {
        memory_free(nullptr, store, sizeof *store);
        return nullptr;
    }
    store->affordable = is_forced_to_spill(store->counter)
                            ? forced_values
                            : MIN(available / 2 / (kept_bytes + sorting_bytes), size_t{INT32_MAX});
    return store;
}

void gpu_close_values(ValueStore *store) {
    gpu_close_counter(store->counter);
    pool_free(&store->memory);
    buffer_free(&store->blocks);
    memory_free(nullptr, store, sizeof *store);
}

// ---- Keeping

// Leaves the block empty if the store is full. Other stores and counters want memory too.
static bool reserve_block(ValueStore *store, uint64_t rows, bool has_groups, ValueBlock *block,
                          uint32_t **count, Error *error) {
    constexpr size_t share_of_memory = 4;
    const Lock lock(&store->lock);
    const size_t bytes = rows * kept_bytes + 3 * pool_alignment;
    size_t available = SIZE_MAX;
    TRY(bytes <= store->memory.left || free_bytes(&available, error));
    store->is_full |= !has_groups || store->reserved + rows > store->affordable ||
                      (store->reserved + rows) * kept_bytes > available / share_of_memory;
    if (store->is_full)
        return true;
    store->reserved += rows;
    return pool_reserve(&store->memory, bytes, error) &&
           (block->values.codes = pool_array<uint64_t>(&store->memory, rows, error)) &&
           (block->values.groups = pool_array<uint32_t>(&store->memory, rows, error)) &&
           (*count = pool_array<uint32_t>(&store->memory, 1, error));
}

static bool is_full(ValueStore *store) {
    const Lock lock(&store->lock);
    return store->is_full;
}

bool gpu_keep_values(Executor *base, ValueStore *store, const CountTask *tasks, size_t count,
                     bool *are_kept, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    *are_kept = false;
    if (is_full(store))
        return true;
    RowPlan plan;
    bool has_groups = false;
    auto *placed = ARENA_ARRAY(&base->arena, KeepTask, count, error);
    TRY(placed && plan_row_groups(executor, store->counter, tasks, count, &plan, error) &&
        assign_groups(executor, store->counter, plan, false, &has_groups, error));
    Grid grid = {count, 0};
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        placed[i] = {plan.groups[i], operand_of(&tasks[i].keys[store->keys.key_count])};
        TRY(send_operand(executor, &placed[i].values, error));
        grid.most_rows = MAX(grid.most_rows, tasks[i].rows);
        rows += tasks[i].selected;
    }
    ValueBlock block = {};
    uint32_t *kept = nullptr;
    TRY(reserve_block(store, rows, has_groups, &block, &kept, error));
    if (!(*are_kept = kept))
        return true;
    TRY_CUDA(cudaMemsetAsync(kept, 0, sizeof *kept, executor->queue.stream));
    TRY(launch_tasks(executor, placed, grid, error, keep_values_kernel, store->shape->form,
                     block.values, kept) &&
        copy_to_host(executor->queue, &block.count, kept, sizeof *kept, error));
    const Lock lock(&store->lock);
    return !block.count || buffer_append(&store->blocks, &block, sizeof block, error);
}

// ---- The end

// Fills `count` vectors of a type, each from `source(i)`. Fails if a value does not fit.
template <typename Source, typename MakeSource>
static bool make_vectors(GpuExecutor *executor, Type type, uint32_t rows, size_t count,
                         Vector *vectors, MakeSource source, Error *error) {
    Arena *arena = &executor->base.arena;
    auto *tasks = ARENA_ZEROED(arena, ColumnTask<Source>, count, error);
    Tally *tally = ARENA_ARRAY(arena, Tally, 1, error), *placed = tally;
    TRY(tasks && tally && place_tallies(executor, &placed, 1, error));
    for (size_t i = 0; i < count; i++) {
        tasks[i].source = source(i);
        tasks[i].column.kind = static_cast<uint8_t>(domain_kind(type_domain(type)));
        tasks[i].column.tally = placed;
        vectors[i] = {type, rows};
    }
    return make_columns(
               executor, tasks, count, [&](size_t i) { return &vectors[i]; }, error) &&
           gpu_wait(&executor->base, error) &&
           (!tally->overflowed || result_overflows(type, error));
}

static size_t row_bytes_with(const ValueStore *store, uint32_t groups, size_t columns) {
    return fetched_row_bytes(store->counter, groups) + columns * sizeof(uint64_t);
}

static bool give_values(const ValueStore *store, const GroupVisitor &visitor, Error *error) {
    const QuantileShape *shape = store->shape;
    for (const ValueBlock &block : Items<ValueBlock>{store->blocks}) {
        const auto make = [&](GpuExecutor *executor, uint32_t first, Chunk *chunk, Error *failure) {
            const auto source = [&](size_t) {
                return KeptValue{shape->form, block.values.codes + first};
            };
            return start_chunk(store->counter, executor, block.values.groups + first,
                               shape->key_count, shape->key_count + 1, chunk, failure) &&
                   make_vectors<KeptValue>(executor, shape->values, chunk->rows, 1,
                                           chunk->vectors + shape->key_count, source, failure);
        };
        TRY(visit_chunks(store->counter, block.count, row_bytes_with(store, 1, 1), visitor, make,
                         error));
    }
    return true;
}

struct SortedValues {
    uint64_t *codes;
    uint32_t *places;
    uint32_t *list; // of the groups that have values
    ValueSpan *spans;
    uint32_t listed;
};

static bool join_blocks(const ValueStore *store, KeptValues all, Error *error) {
    cudaStream_t stream = store->counter->gpu->queue.stream;
    for (const ValueBlock &block : Items<ValueBlock>{store->blocks}) {
        TRY_CUDA(cudaMemcpyAsync(all.codes, block.values.codes, block.count * sizeof *all.codes,
                                 cudaMemcpyDeviceToDevice, stream));
        TRY_CUDA(cudaMemcpyAsync(all.groups, block.values.groups, block.count * sizeof *all.groups,
                                 cudaMemcpyDeviceToDevice, stream));
        all = {all.codes + block.count, all.groups + block.count};
    }
    return true;
}

// The two arrays that are sorted from have a new use at each step.
static bool sort_values(const ValueStore *store, uint32_t count, DevicePool *pool,
                        SortedValues *sorted, Error *error) {
    const Counter *counter = store->counter;
    const Queue &queue = counter->gpu->queue;
    KeptValues from = {};
    uint64_t *groups = nullptr;
    SortScratch scratch = {pool};
    TRY(pool_reserve(pool, count * sorting_bytes, error) &&
        (from.codes = pool_array<uint64_t>(pool, count, error)) &&
        (from.groups = pool_array<uint32_t>(pool, count, error)) &&
        (sorted->codes = pool_array<uint64_t>(pool, count, error)) &&
        (sorted->places = pool_array<uint32_t>(pool, count, error)) &&
        (groups = pool_array<uint64_t>(pool, count, error)) && join_blocks(store, from, error));
    const SortPairs unsorted = {from.codes, from.groups};
    sorted->list = from.groups;
    sorted->spans = reinterpret_cast<ValueSpan *>(from.codes);
    return sort_on_device(queue, &scratch, unsorted, {sorted->codes, sorted->places}, count, 64,
                          error) &&
           launch(queue, grid_of_items(count), error, number_places_kernel, sorted->places,
                  from.codes, from.groups, count) &&
           sort_on_device(queue, &scratch, unsorted, {groups, sorted->places}, count,
                          bit_width(group_count(counter)), error) &&
           ask(counter, count, &sorted->listed, error, find_spans_kernel, groups, count,
               counter->word, sorted->list, sorted->spans);
}

static bool give_quantiles(const ValueStore *store, const SortedValues &sorted,
                           const GroupVisitor &visitor, Error *error) {
    const QuantileShape *shape = store->shape;
    const auto make = [&](GpuExecutor *executor, uint32_t first, Chunk *chunk, Error *failure) {
        const auto source = [&](size_t i) {
            return QuantileValue{shape->form, shape->fractions[i], sorted.codes, sorted.places,
                                 sorted.spans + first};
        };
        return start_chunk(store->counter, executor, sorted.list + first, shape->key_count,
                           shape->key_count + shape->fraction_count, chunk, failure) &&
               make_vectors<QuantileValue>(executor, shape->results, chunk->rows,
                                           shape->fraction_count, chunk->vectors + shape->key_count,
                                           source, failure);
    };
    return visit_chunks(store->counter, sorted.listed,
                        row_bytes_with(store, sorted.listed, shape->fraction_count), visitor, make,
                        error);
}

bool gpu_finish_values(ValueStore *store, const GroupVisitor *quantiles, const GroupVisitor *values,
                       Error *error) {
    uint32_t count = 0;
    for (const ValueBlock &block : Items<ValueBlock>{store->blocks})
        count += block.count;
    size_t available = 0;
    TRY(make_current(&store->counter->gpu->base, error) && free_bytes(&available, error));
    if (store->is_full || !count || count * sorting_bytes + 8 * MIB > available / 4 * 3)
        return give_values(store, *values, error);
    DevicePool pool = {the_values};
    SortedValues sorted = {};
    const bool given = sort_values(store, count, &pool, &sorted, error) &&
                       give_quantiles(store, sorted, *quantiles, error);
    pool_free(&pool);
    return given;
}

} // namespace bitfilter
