// Kernels that turn a counter's groups into its results.
#pragma once

#include "device/kernels/totals.cuh"

namespace bitfilter {

// Counts the groups of at least some size, and lists them in any order unless `list` is NULL.
static __global__ __launch_bounds__(block_threads) void list_groups_kernel(GroupSizes sizes,
                                                                           uint64_t least,
                                                                           uint32_t *count,
                                                                           uint32_t *list) {
    for_each_tile(sizes.groups, [&](uint32_t tile) {
        const RowList large =
            list_rows(warp::compute_predicate_at_warp_stride<8>([&](unsigned step) {
                return row_at(tile, step) < sizes.groups && sizes(row_at(tile, step)) >= least;
            }));
        if (large.count == 0)
            return;
        const uint32_t first =
            warp::have_first_lane_compute([&] { return atomicAdd(count, large.count); });
        warp::at_warp_stride(list ? large.count : 0, [&](uint64_t index) {
            list[first + index] = tile * TILE_ROWS + large[static_cast<unsigned>(index)];
        });
    });
}

// Lowers `*overflowing` to the first accumulator that has a total which does not fit its type.
static __global__ __launch_bounds__(block_threads) void check_totals_kernel(GpuTotals totals,
                                                                            uint32_t groups,
                                                                            uint32_t *overflowing) {
    for_each_item(groups, [&](uint32_t group) {
        for (uint32_t accumulator = 0; accumulator < totals.accumulator_count; accumulator++) {
            const Accumulation accumulation = totals.accumulations[accumulator];
            const GpuTotal &total = *totals.of(group, accumulator);
            Int128 stored = 0;
            if (accumulation.kind == VALUE_WIDE &&
                (accumulation.wraps_of(total) != 0 ||
                 !value_store(VALUE_WIDE, accumulation.value_of(total), accumulation.width,
                              accumulation.is_signed, &stored, 0)))
                atomicMin(overflowing, accumulator);
        }
    });
}

// One column of some groups, as a source for column.cuh: a key, then the count, then an
// accumulator, then how often an accumulator's sum has wrapped past 128 bits.
struct GroupValue {
    Int128 window_base;
    uint32_t window_size;
    Records records;
    GroupSizes sizes;
    GpuTotals totals;
    const uint32_t *list;
    uint32_t first_group; // to add to those of the list
    uint32_t column;

    __device__ __forceinline__ Value operator()(uint32_t row) const {
        const uint32_t group = first_group + list[row], key_count = records.key_count;
        if (column > key_count) {
            const bool is_wraps = column > key_count + totals.accumulator_count;
            const uint32_t index =
                column - key_count - 1 - (is_wraps ? totals.accumulator_count : 0);
            const Accumulation &accumulation = totals.accumulations[index];
            const GpuTotal &total = *totals.of(group, index);
            return is_wraps ? value_of_wide(accumulation.wraps_of(total))
                            : accumulation.value_of(total);
        }
        if (column == key_count)
            return value_of_wide(sizes(group));
        return group < window_size ? value_of_wide(window_base + group)
                                   : records.key(group - window_size, column);
    }
};

} // namespace bitfilter
