// What a key table's index needs beside its sorted codes. Each item has one writer.
#pragma once

#include "device/kernels/tiles.cuh"

namespace bitfilter {

// `*has_repeat` starts as 0.
static __global__
__launch_bounds__(block_threads) void repeats_kernel(const uint64_t *__restrict__ sorted,
                                                     uint32_t count, uint32_t *has_repeat) {
    bool has_seen_one = false;
    for_each_item(count - 1, [&](uint32_t i) { has_seen_one |= sorted[i] == sorted[i + 1]; });
    if (warp::some_lanes_satisfy(has_seen_one) && warp::lane_id() == 0)
        atomicOr(has_repeat, 1U);
}

// As KeyTable.run_starts, where each code has one row.
static __global__ __launch_bounds__(block_threads) void single_runs_kernel(uint32_t *run_starts,
                                                                           uint32_t count) {
    for_each_item(count + 1, [&](uint32_t i) { run_starts[i] = i; });
}

// As KeyTable.ranked, with the word after the last. The codes are distinct.
static __global__ __launch_bounds__(block_threads) void ranked_bits_kernel(
    const uint64_t *__restrict__ sorted, uint32_t count, RankedBits *words, uint32_t word_count) {
    for_each_item(word_count + 1, [&](uint32_t number) {
        const uint64_t word = sorted[0] / RANKED_BITS + number;
        uint32_t first = 0;
        for (uint32_t end = count; first < end;) {
            const uint32_t middle = first + (end - first) / 2;
            if (sorted[middle] / RANKED_BITS < word)
                first = middle + 1;
            else
                end = middle;
        }
        RankedBits ranked = {0, first};
        for (; ranked.end < count && sorted[ranked.end] / RANKED_BITS == word; ranked.end++)
            ranked.bits |= 1U << sorted[ranked.end] % RANKED_BITS;
        words[number] = ranked;
    });
}

} // namespace bitfilter
