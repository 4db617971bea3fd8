// The end of a count: lists the groups that are wanted, and fetches them round by round.
#include "device/group_visit.cuh"
#include "device/kernels/group_ranks.cuh"

namespace bitfilter {

// As `top` goes by them.
static GroupSizes ranks_of(const Counter *counter) {
    const CounterShape *shape = counter->shape;
    GroupSizes sizes = sizes_of(counter);
    sizes.ranked =
        shape->ranked ? counter->totals.totals + (shape->ranked - shape->accumulators) : nullptr;
    sizes.stride = shape->accumulator_count;
    return sizes;
}

// No more than `top` groups are larger.
static bool bound_sizes(Counter *counter, uint64_t top, uint64_t *most, Error *error) {
    constexpr uint64_t step = 256;
    *most = !top ? 0 : counter->shape->ranked ? step : counter->rows / top;
    for (uint32_t larger = 0; top && counter->shape->ranked && *most <= UINT64_MAX / step;
         *most *= step) {
        TRY(list_at_least(counter, ranks_of(counter), *most, nullptr, &larger, error));
        if (larger < top)
            break;
    }
    return true;
}

// Halves the sizes' number of bits first, and then their range.
static uint64_t middle_size(uint64_t least, uint64_t most) {
    const unsigned bits = bit_width(most) - bit_width(least);
    return bits >= 2 ? least << bits / 2 : most - (most - least) / 2;
}

// Bisects for a size that the `top` largest groups have, and few others but for ties.
static bool list_groups(Counter *counter, uint64_t top, Error *error) {
    constexpr uint32_t few_others = 64;
    const GroupSizes sizes = ranks_of(counter);
    uint32_t *listed = &counter->listed;
    uint64_t least = 1, most = 0;
    TRY(bound_sizes(counter, top, &most, error));
    while (least < most) {
        const uint64_t middle = middle_size(least, most);
        TRY(list_at_least(counter, sizes, middle, nullptr, listed, error));
        least = *listed >= top ? middle : least;
        most = *listed < top ? middle - 1 : *listed - top <= few_others ? least : most;
    }
    return list_at_least(counter, sizes, least, nullptr, listed, error) &&
           (counter->list = pool_array<uint32_t>(&counter->memory, *listed, error)) &&
           list_at_least(counter, sizes, least, counter->list, listed, error);
}

// Groups of one size may be nearly all. Each pass ranks a sample of the list, and keeps the groups
// up to a pivot that very likely has `top` of them before it. If it has not, the list stays.
static bool break_ties(Counter *counter, uint64_t top, Error *error) {
    constexpr uint64_t margin = 8, worth_a_pass = 8;
    const GroupOrder order = {counter->table, ranks_of(counter)};
    const Queue &queue = counter->gpu->queue;
    for (uint32_t *spare = nullptr;
         top != 0 && counter->listed / worth_a_pass >= MAX(top, uint64_t{pivot_sample});) {
        const GroupList list = {counter->list, counter->listed};
        const auto rank =
            static_cast<uint32_t>(MIN(top - 1, 2 * top * pivot_sample / list.count + margin));
        uint32_t pivot = 0, kept = 0;
        TRY((spare || (spare = pool_array<uint32_t>(&counter->memory, list.count, error))) &&
            launch(queue, grid_of_items(pivot_sample * TILE_LANES), error, find_pivot_kernel, order,
                   list, rank, counter->word) &&
            copy_to_host(queue, &pivot, counter->word, sizeof pivot, error) &&
            ask(counter, group_count(counter), &kept, error, keep_up_to_pivot_kernel, order, list,
                pivot, counter->word, spare));
        if (kept < top)
            break;
        counter->list = spare;
        counter->listed = kept;
        spare = list.groups;
    }
    return true;
}

static bool choose_groups(Counter *counter, uint64_t top, Error *error) {
    const Accumulator *overflowing = nullptr;
    return find_overflow(counter, &overflowing, error) &&
           (!overflowing || accumulator_overflows(overflowing, error)) &&
           list_groups(counter, top, error) && break_ties(counter, top, error);
}

// A round ends once its chunks take this much. Whoever takes the groups needs room too.
static size_t round_limit(const Counter *counter) {
    const Memory *memory = counter->results.memory;
    if (is_forced_to_spill(counter))
        return 0;
    // Groups without keys are not put in order, so small rounds can use the same pages again.
    if (counter->shape->omits_keys)
        return MIN(16 * MIB, round_memory(memory) / 2);
    const size_t all = counter->listed * fetched_row_bytes(counter, counter->listed);
    return all <= memory_room(memory) / 2 ? SIZE_MAX : round_memory(memory) / 2;
}

static bool fetch_round(Counter *counter, GpuExecutor *executor, Groups *groups, Error *error) {
    const size_t limit = round_limit(counter);
    const uint32_t rows = fetched_chunk_rows(counter, counter->listed);
    while (counter->fetched < counter->listed && arena_bytes(&counter->results) <= limit) {
        const ListedGroups listed = {counter->list + counter->fetched,
                                     MIN(counter->listed - counter->fetched, rows)};
        TRY(fetch_chunk(counter, executor, listed, GroupForm::whole, groups, error));
        counter->fetched += listed.count;
    }
    groups->has_more = counter->fetched < counter->listed;
    return true;
}

static bool visit_groups(const Counter *counter, Error *error) {
    const CounterShape *shape = counter->shape;
    const uint32_t width = shape->key_count + 1 + shape->accumulator_count;
    const auto make = [&](GpuExecutor *executor, uint32_t first, Chunk *chunk, Error *failure) {
        return start_chunk(counter, executor, counter->list + first, width, width, chunk, failure);
    };
    return visit_chunks(counter, counter->listed, fetched_row_bytes(counter, counter->listed),
                        *shape->visitor, make, error);
}

bool gpu_finish_counter(Counter *counter, uint64_t top, Groups *groups, Error *error) {
    *groups = {};
    if (const HostCounter &host = counter->host; host.counter) {
        TRY(!counter->has_started || drain_counter(counter, error));
        counter->has_started = false;
        return host.backend->ops->finish_counter(host.counter, top, groups, error);
    }
    if (!counter->has_started)
        return true;
    arena_reset(&counter->results);
    Backend *backend = &counter->gpu->base;
    TRY(counter->list || choose_groups(counter, top, error));
    if (counter->shape->visitor)
        return visit_groups(counter, error);
    Executor *executor = gpu_open_executor(backend, backend->memory, error);
    TRY(executor);
    const bool fetched = fetch_round(counter, gpu_executor_of(executor), groups, error);
    gpu_close_executor(executor);
    return fetched;
}

} // namespace bitfilter
