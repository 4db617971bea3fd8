// Kernels that let a counter take more groups, and more rows.
#pragma once

#include "device/kernels/group_table.cuh"

namespace bitfilter {

// Enters the first `count` records into empty slots.
static __global__
__launch_bounds__(block_threads) void rehash_kernel(const __grid_constant__ GroupTable table,
                                                    uint32_t count) {
    for_each_item(count, [&](uint32_t record) {
        const auto key = [&](uint32_t column) { return table.records.key(record, column); };
        const uint64_t hash = hash_key(table, key).hash;
        for (uint64_t index = hash; atomicCAS(table.slots + (index & slot_mask(table)), empty_slot,
                                              slot_of(hash, record)) != empty_slot;)
            index++;
    });
}

// Empties the 32-bit counts into 64-bit ones, before they can wrap.
static __global__ __launch_bounds__(block_threads) void carry_kernel(uint32_t *counts,
                                                                     uint64_t *carried,
                                                                     uint32_t groups) {
    for_each_item(groups, [&](uint32_t group) {
        carried[group] += counts[group];
        counts[group] = 0;
    });
}

} // namespace bitfilter
