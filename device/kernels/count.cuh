// The counter kernel. Atomics on one address of global memory take turns, so a block first counts
// in its shared memory: every index if they are few, and otherwise those that it meets first, which
// the frequent ones are among.
#pragma once

#include "device/kernels/row_groups.cuh"

namespace bitfilter {

constexpr unsigned shared_counters = 4096;
constexpr unsigned steps_at_once = 8;

// Calls `count(index, is_selected)` in all lanes, for each step of the block's tiles.
template <typename Count>
__device__ __forceinline__ void for_each_index(const RowGroups &task, Count count) {
    for_each_tile(task.rows, [&](uint32_t tile) {
        const uint32_t selected = rows_within(task.selection, task.rows, tile);
        if (warp::no_lanes_satisfy(selected != 0))
            return;
        const bool is_whole = warp::all_lanes_satisfy(selected == ~0U);
#pragma unroll 1
        for (unsigned first = 0; first < TILE_STEPS; first += steps_at_once) {
            uint32_t indexes[steps_at_once];
            task.find_indexes(tile, first, warp::lane_id(), indexes);
#pragma unroll
            for (unsigned step = 0; step < steps_at_once; step++)
                count(indexes[step], is_whole || has_row_at(selected, first + step));
        }
    });
}

__device__ __forceinline__ void count_few(const RowGroups &task, uint32_t *shared,
                                          uint32_t *counts) {
    for (unsigned index = threadIdx.x; index < task.index_count; index += block_threads)
        shared[index] = 0;
    __syncthreads();
    for_each_index(task, [&](uint32_t index, bool is_selected) {
        if (is_selected)
            atomicAdd(shared + index, 1U);
    });
    __syncthreads();
    for (unsigned index = threadIdx.x; index < task.index_count; index += block_threads)
        if (shared[index] != 0)
            atomicAdd(counts + task.group_at(index), shared[index]);
}

// Counters for the indexes of a sample of the block's rows. Each place has one owner at most.
struct CountCache {
    static constexpr unsigned place_bits = 11, places = 1 << place_bits;
    static constexpr uint32_t unowned = UINT32_MAX;
    uint32_t *owners;
    uint32_t *counts;

    static __device__ __forceinline__ unsigned place_of(uint32_t index) {
        return index * 0x9E3779B1U >> (32 - place_bits);
    }

    // Every thread of the block must call.
    __device__ __forceinline__ void start(const RowGroups &task) const {
        for (unsigned place = threadIdx.x; place < places; place += block_threads) {
            owners[place] = unowned;
            counts[place] = 0;
        }
        __syncthreads();
        const uint32_t tile = blockIdx.x * block_warps + warp::warp_id();
        if (tile < tile_count(task.rows)) {
            const uint32_t selected = rows_within(task.selection, task.rows, tile);
            uint32_t indexes[steps_at_once];
            task.find_indexes(tile, 0, warp::lane_id(), indexes);
#pragma unroll
            for (unsigned step = 0; step < steps_at_once; step++)
                if (has_row_at(selected, step))
                    atomicCAS(owners + place_of(indexes[step]), unowned, indexes[step]);
        }
        __syncthreads();
    }

    __device__ __forceinline__ bool add(uint32_t index) const {
        const bool is_owner = owners[place_of(index)] == index;
        if (is_owner)
            atomicAdd(counts + place_of(index), 1U);
        return is_owner;
    }
};

static_assert(2 * CountCache::places <= shared_counters);

__device__ __forceinline__ void count_many(const RowGroups &task, uint32_t *shared,
                                           uint32_t *counts) {
    const CountCache cache = {shared, shared + CountCache::places};
    cache.start(task);
    for_each_index(task, [&](uint32_t index, bool is_selected) {
        const bool is_left = is_selected && !cache.add(index);
        // Sorted keys come in runs, which the sample knows nothing of.
        const bool repeats = warp::shuffle_xor(index, 1) == index;
        if (warp::some_lanes_satisfy(is_left && repeats)) {
            const warp::LaneMask lanes = warp::lanes_satisfying(is_left);
            if (is_left)
                warp::atomically_increment(counts + task.group_at(index), lanes);
        } else if (is_left) {
            atomicAdd(counts + task.group_at(index), 1U);
        }
    });
    __syncthreads();
    for (unsigned place = threadIdx.x; place < CountCache::places; place += block_threads)
        if (cache.counts[place] != 0)
            atomicAdd(counts + task.group_at(cache.owners[place]), cache.counts[place]);
}

// Adds to each group's count, which has 32 bits so that twice as many fit the GPU's cache.
static __global__
__launch_bounds__(block_threads) void count_kernel(uint32_t *counts,
                                                   const RowGroups *__restrict__ tasks) {
    __shared__ uint32_t shared[shared_counters];
    const RowGroups task = tasks[blockIdx.y];
    if (task.index_count <= shared_counters)
        count_few(task, shared, counts);
    else
        count_many(task, shared, counts);
}

} // namespace bitfilter
