// The kernel that adds rows' values to their groups' totals.
#pragma once

#include "device/kernels/row_groups.cuh"
#include "device/kernels/totals.cuh"

namespace bitfilter {

// One accumulator of one chunk.
struct AccumulateTask {
    RowGroups groups;
    Program program;
    uint32_t accumulator;
    Tally *tally;

    // An integer comes wide.
    __device__ __forceinline__ Value value_at(uint32_t row) const {
        Value value =
            value_run(program.instructions, program.instruction_count, program.operands, row);
        if (value.flags & VALUE_OVERFLOWED)
            tally->overflowed = 1;
        if (program.value_kind == VALUE_NARROW)
            value.high = static_cast<int64_t>(value.low) < 0 ? ~uint64_t{0} : 0;
        return value;
    }

    __device__ __forceinline__ void publish(const GpuTotals &totals,
                                            const Accumulation &accumulation, uint32_t index,
                                            const GpuTotal &part) const {
        if (part.has_values)
            accumulation.join_atomically(totals.of(groups.group_at(index), accumulator), part);
    }
};

// Calls `function(row, lanes)` for each selected row, in all of `lanes` at once.
template <typename Function>
__device__ __forceinline__ void for_each_selected_row(const RowGroups &groups, Function function) {
    for_each_tile(groups.rows, [&](uint32_t tile) {
        const RowList list = list_rows(rows_within(groups.selection, groups.rows, tile));
        for (unsigned first = 0; first < list.count; first += warp::warp_size) {
            const unsigned index = first + warp::lane_id();
            __syncwarp(); // a step may read what other lanes wrote in the last
            const warp::LaneMask lanes = warp::lanes_satisfying(index < list.count);
            if (index < list.count)
                function(tile * TILE_ROWS + list[index], lanes);
        }
    });
}

// Lanes with the same index join their parts. The last of them gets the result, and the others a
// total without values.
__device__ __forceinline__ GpuTotal join_peers(const Accumulation &accumulation, uint32_t index,
                                               GpuTotal part, warp::LaneMask lanes) {
    const warp::LaneMask peers = warp::lanes_agreeing_on(index, lanes);
    part = warp::scan_peers(
        part, [&](GpuTotal a, GpuTotal b) { return accumulation.join(a, b); }, peers, lanes);
    return warp::lane_id() == warp::last_lane_in(peers) ? part : GpuTotal{};
}

// Atomics on one address take turns. So with at most this many indexes, a warp gathers its rows in
// shared memory until it has finished, and with one index in registers.
constexpr unsigned warp_totals = 64;

static __global__ __launch_bounds__(block_threads, 3) void accumulate_kernel(
    GpuTotals totals, const AccumulateTask *__restrict__ tasks) {
    const AccumulateTask &task = tasks[blockIdx.y];
    const Accumulation accumulation = totals.accumulations[task.accumulator];
    const auto publish = [&](uint32_t index, const GpuTotal &part) {
        task.publish(totals, accumulation, index, part);
    };
    __shared__ GpuTotal all_held[block_warps][warp_totals];
    GpuTotal *held = all_held[warp::warp_id()], gathered = {};
    const uint32_t indexes = task.groups.index_count;
    const uint32_t held_count = indexes > 1 && indexes <= warp_totals ? indexes : 0;
    for (uint32_t index = warp::lane_id(); index < held_count; index += warp::warp_size)
        held[index] = {};
    for_each_selected_row(task.groups, [&](uint32_t row, warp::LaneMask lanes) {
        const Value value = task.value_at(row);
        GpuTotal part = value.flags ? GpuTotal{} : accumulation.total_of(value);
        if (indexes == 1) {
            gathered = accumulation.join(gathered, part);
            return;
        }
        const uint32_t index = task.groups.index_of(row);
        part = join_peers(accumulation, index, part, lanes);
        if (held_count == 0)
            publish(index, part);
        else if (part.has_values)
            held[index] = accumulation.join(held[index], part);
    });
    if (indexes == 1)
        publish(0, join_peers(accumulation, 0, gathered, warp::full_warp));
    __syncwarp();
    for (uint32_t index = warp::lane_id(); index < held_count; index += warp::warp_size)
        publish(index, held[index]);
}

} // namespace bitfilter
