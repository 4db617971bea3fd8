// How kernels divide their work. Row y of a grid takes task y, and a warp takes one of its tiles at
// a time. A set of a tile's rows is one word in each lane: bit j of lane i is row 32 * i + j.
#pragma once

#include "device/kernels/host_types.cuh"
#include "device/warp/warp.cuh"

namespace bitfilter {

constexpr unsigned block_warps = 8;
constexpr unsigned block_threads = block_warps * warp::warp_size;

// The most that a launch bound may ask of a multiprocessor. Turing's hold only 1,024 threads.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr unsigned most_resident_blocks = 4;
#else
constexpr unsigned most_resident_blocks = 6;
#endif

// Each warp takes one item at a time. There are fewer than 2^31.
template <typename Function>
__device__ __forceinline__ void for_each_warp_item(uint32_t count, Function function) {
    for (uint32_t item = blockIdx.x * block_warps + warp::warp_id(); item < count;
         item += gridDim.x * block_warps)
        function(item);
}

template <typename Function>
__device__ __forceinline__ void for_each_tile(uint32_t rows, Function function) {
    for_each_warp_item(static_cast<uint32_t>(tile_count(rows)), function);
}

// For work that is not on tiles: a thread takes one item at a time.
template <typename Function>
__device__ __forceinline__ void for_each_item(uint32_t count, Function function) {
    for (uint64_t item = blockIdx.x * block_threads + threadIdx.x; item < count;
         item += gridDim.x * block_threads)
        function(static_cast<uint32_t>(item));
}

__device__ __forceinline__ uint32_t row_at(uint32_t tile, unsigned step) {
    return tile * TILE_ROWS + step * TILE_LANES + warp::lane_id();
}

// A bitmap's bits for the tile. NULL has them all.
__device__ __forceinline__ uint32_t load_word(const uint64_t *bitmap, uint32_t tile) {
    const auto *words = reinterpret_cast<const uint32_t *>(bitmap);
    return bitmap ? __ldg(words + tile * TILE_LANES + warp::lane_id()) : ~0U;
}

__device__ __forceinline__ void store_word(uint64_t *bitmap, uint32_t tile, uint32_t word) {
    reinterpret_cast<uint32_t *>(bitmap)[tile * TILE_LANES + warp::lane_id()] = word;
}

// The same as load_word, without the rows past the end.
__device__ __forceinline__ uint32_t rows_within(const uint64_t *bitmap, uint32_t rows,
                                                uint32_t tile) {
    const uint32_t first = tile * TILE_ROWS + warp::lane_id() * TILE_LANES;
    const uint32_t left = rows - min(rows, first);
    return load_word(bitmap, tile) & (left < TILE_LANES ? warp::lanes_below(left) : ~0U);
}

// Whether the set has the caller's row of this step. All lanes must call.
__device__ __forceinline__ bool has_row_at(uint32_t word, unsigned step) {
    return (warp::get_from_lane(word, step % TILE_STEPS) >> warp::lane_id() & 1) != 0;
}

// The rows of a set, in order, so that every lane has work however few they are.
struct RowList {
    const uint16_t *rows;
    unsigned count;

    // Within the tile.
    __device__ __forceinline__ unsigned operator[](unsigned index) const {
        return count == TILE_ROWS ? index : rows[index];
    }
};

// All lanes must call. It overwrites the warp's previous list.
__device__ __forceinline__ RowList list_rows(uint32_t word) {
    __shared__ uint16_t lists[block_warps][TILE_ROWS];
    uint16_t *list = lists[warp::warp_id()];
    const unsigned end = warp::inclusive_scan(warp::num_lanes_in(word));
    const unsigned count = warp::get_from_last_lane(end);
    if (count != TILE_ROWS) {
        __syncwarp();
        for (uint16_t *place = list + end; word != 0;) {
            const unsigned bit = warp::last_lane_in(word);
            *--place = static_cast<uint16_t>(warp::lane_id() * TILE_LANES + bit);
            word ^= 1U << bit;
        }
        __syncwarp();
    }
    return {list, count};
}

} // namespace bitfilter
