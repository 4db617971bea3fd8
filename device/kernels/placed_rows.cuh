// The kernel that tells the rows which have found a group from those that a full table refused.
#pragma once

#include "device/kernels/group_table.cuh"
#include "device/kernels/row_groups.cuh"

namespace bitfilter {

struct PlacementTask {
    RowGroups groups;
    uint64_t *placed;
    uint64_t *refused;
};

// A repeat looks only at the rows that were refused before.
static __global__
__launch_bounds__(block_threads) void placed_rows_kernel(bool is_repeat,
                                                         const PlacementTask *__restrict__ tasks) {
    const PlacementTask &task = tasks[blockIdx.y];
    for_each_tile(task.groups.rows, [&](uint32_t tile) {
        const uint32_t pending =
            rows_within(is_repeat ? task.refused : task.groups.selection, task.groups.rows, tile);
        const uint32_t placed = warp::compute_predicate_at_warp_stride<1>([&](unsigned step) {
            return has_row_at(pending, step) &&
                   task.groups.group_of(row_at(tile, step)) != no_group;
        });
        store_word(task.placed, tile, placed);
        store_word(task.refused, tile, pending & ~placed);
    });
}

} // namespace bitfilter
