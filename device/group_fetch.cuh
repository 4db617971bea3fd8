// From a counter's state on the device to chunks of groups on the host, while nothing is counted.
#pragma once

#include "device/counter.cuh"

namespace bitfilter {

constexpr uint32_t most_fetched_rows = 1 << 18;

inline GroupSizes sizes_of(const Counter *counter) {
    return {counter->counts, counter->carried, group_count(counter)};
}

// Runs `kernel(arguments...)` on so many items, with `*answer` in the counter's word before and
// after.
template <typename Kernel, typename... Arguments>
MUST_USE bool ask(const Counter *counter, uint32_t items, uint32_t *answer, Error *error,
                  Kernel kernel, Arguments... arguments) {
    const Queue &queue = counter->gpu->queue;
    return copy_to_device(queue, counter->word, answer, sizeof *answer, error) &&
           launch(queue, grid_of_items(items), error, kernel, arguments...) &&
           copy_to_host(queue, answer, counter->word, sizeof *answer, error);
}

// Counts those of the groups that have at least `least` rows, and lists them unless `list` is NULL.
MUST_USE bool list_at_least(const Counter *counter, GroupSizes sizes, uint64_t least,
                            uint32_t *list, uint32_t *listed, Error *error);

// The first accumulator with a total that does not fit its type, or NULL.
MUST_USE bool find_overflow(const Counter *counter, const Accumulator **accumulator, Error *error);

// About what one of so many `groups` takes in a chunk.
size_t fetched_row_bytes(const Counter *counter, uint32_t groups);

// How many of them a chunk should have.
uint32_t fetched_chunk_rows(const Counter *counter, uint32_t groups);

// Finished groups, or those that BackendOps' `add_groups` takes.
enum class GroupForm : uint8_t { whole, partial, partial_with_wraps };

struct ListedGroups {
    const uint32_t *list; // on the device: their numbers, less `first_group`
    uint32_t count;
    uint32_t first_group;
};

// Adds them as one more chunk, in the counter's `results`. It resets the executor.
MUST_USE bool fetch_chunk(Counter *counter, GpuExecutor *executor, ListedGroups listed,
                          GroupForm form, Groups *groups, Error *error);

} // namespace bitfilter
