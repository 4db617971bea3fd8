// Kernels that choose groups by the order of --top.
#pragma once

#include "device/kernels/totals.cuh"
#include "host/backend/key_order.h"

namespace bitfilter {

struct GroupOrder {
    GroupTable table;
    GroupSizes sizes;

    __device__ __forceinline__ Value key(uint32_t group, uint32_t column) const {
        return group < table.window_size ? value_of_wide(table.window_base + group)
                                         : table.records.key(group - table.window_size, column);
    }

    __device__ __forceinline__ bool comes_after(uint32_t group, uint32_t other) const {
        const uint64_t size = sizes(group), other_size = sizes(other);
        int order = (size < other_size) - (size > other_size);
        for (uint32_t column = 0; order == 0 && column < table.records.key_count; column++)
            order = group_key_order(table.kinds[column], key(group, column), key(other, column));
        return order > 0;
    }
};

struct GroupList {
    uint32_t *groups;
    uint32_t count;
};

constexpr uint32_t pivot_sample = 256;

// Of an even sample of the list, finds the group that has `rank` others before it. A warp ranks
// each.
static __global__ __launch_bounds__(block_threads) void find_pivot_kernel(GroupOrder order,
                                                                          GroupList list,
                                                                          uint32_t rank,
                                                                          uint32_t *pivot) {
    const uint32_t stride = list.count / pivot_sample;
    for_each_item(pivot_sample * TILE_LANES, [&](uint32_t item) {
        const uint32_t group = list.groups[item / TILE_LANES * stride];
        uint32_t before = 0;
        for (uint32_t other = warp::lane_id(); other < pivot_sample; other += TILE_LANES)
            before += order.comes_after(group, list.groups[other * stride]);
        if (warp::inclusive_scan(before) == rank && warp::lane_id() == TILE_LANES - 1)
            *pivot = group;
    });
}

// Counts the listed groups that do not come after the pivot, and puts them in `kept`.
static __global__ __launch_bounds__(block_threads) void keep_up_to_pivot_kernel(
    GroupOrder order, GroupList list, uint32_t pivot, uint32_t *count, uint32_t *kept) {
    for_each_item(list.count, [&](uint32_t item) {
        if (!order.comes_after(list.groups[item], pivot))
            kept[warp::active_lanes_atomically_increment(count)] = list.groups[item];
    });
}

} // namespace bitfilter
