// Kernels that keep values beside their groups' numbers, and read quantiles from them once sorted.
#pragma once

#include "device/kernels/row_groups.cuh"

namespace bitfilter {

// Two arrays of one length.
struct KeptValues {
    uint64_t *codes;
    uint32_t *groups;
};

struct KeepTask {
    RowGroups groups;
    Operand values;
};

// Appends the values that are not NULL, in any order.
static __global__ __launch_bounds__(block_threads) void keep_values_kernel(
    QuantileForm form, KeptValues kept, uint32_t *count, const KeepTask *__restrict__ tasks) {
    const KeepTask &task = tasks[blockIdx.y];
    for_each_item(task.groups.rows, [&](uint32_t row) {
        if (task.groups.selection && !bitmap_get(task.groups.selection, row))
            return;
        const Value value = operand_load(&task.values, row);
        if (value.flags)
            return;
        const uint32_t place = warp::active_lanes_atomically_increment(count);
        kept.codes[place] = quantile_code(&form, value);
        kept.groups[place] = task.groups.group_of(row);
    });
}

// Prepares to sort the values' places by their groups.
static __global__ __launch_bounds__(block_threads) void number_places_kernel(const uint32_t *groups,
                                                                             uint64_t *keys,
                                                                             uint32_t *places,
                                                                             uint32_t count) {
    for_each_item(count, [&](uint32_t item) {
        keys[item] = groups[item];
        places[item] = item;
    });
}

// Where a group lies among the sorted values.
struct ValueSpan {
    uint32_t first;
    uint32_t count;
};

// Lists the different groups among `count` that ascend, in any order.
static __global__
__launch_bounds__(block_threads) void find_spans_kernel(const uint64_t *__restrict__ groups,
                                                        uint32_t count, uint32_t *listed,
                                                        uint32_t *list, ValueSpan *spans) {
    for_each_item(count, [&](uint32_t first) {
        const uint64_t group = groups[first];
        if (first != 0 && groups[first - 1] == group)
            return;
        uint32_t last = first;
        for (uint32_t end = count; end - last > 1;) {
            const uint32_t middle = last + (end - last) / 2;
            (groups[middle] == group ? last : end) = middle;
        }
        const uint32_t place = warp::active_lanes_atomically_increment(listed);
        list[place] = static_cast<uint32_t>(group);
        spans[place] = {first, last - first + 1};
    });
}

// These two are sources for column.cuh: one quantile of some groups, and some values as they were.
struct QuantileValue {
    QuantileForm form;
    double fraction;
    const uint64_t *codes;  // ascending
    const uint32_t *places; // among those, group by group
    const ValueSpan *spans;

    __device__ __forceinline__ Value operator()(uint32_t row) const {
        const uint32_t *own = places + spans[row].first;
        const QuantilePlace place = quantile_place(spans[row].count, fraction);
        return quantile_between(&form, codes[own[place.lower]], codes[own[place.upper]],
                                place.share);
    }
};

struct KeptValue {
    QuantileForm form;
    const uint64_t *codes;

    __device__ __forceinline__ Value operator()(uint32_t row) const {
        return quantile_value(&form, codes[row]);
    }
};

} // namespace bitfilter
