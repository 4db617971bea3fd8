// Loops in which neighbouring lanes take neighbouring rows, so that their reads coalesce.
// All 32 lanes must call, with the same bitmap and length.
#pragma once

#include "masks.cuh"

namespace bitfilter::warp {

// 32 ballots of 32 lanes: one 32-bit word of bitmap for each lane.
constexpr unsigned tile_rows = warp_size * warp_size;

// What the caller promises about a length. A stronger promise compiles to fewer checks.
enum class Slack { multiple_of_tile, multiple_of_warp, any_length };

// Calls `function(row)` once for each row below `length`, in lane row % 32.
template <typename Function>
__device__ __forceinline__ void at_warp_stride(uint64_t length, Function function) {
    for (uint64_t row = lane_id(); row < length; row += warp_size)
        function(row);
}

namespace detail {

// Ballots `count` steps, and returns that of step first + lane % count. Choosing by the bits of the
// lane costs one select a step, where comparing the lane with each step would cost a compare too.
template <unsigned count, typename Predicate>
__device__ __forceinline__ uint32_t ballot_steps(Predicate &predicate, unsigned first,
                                                 unsigned lane) {
    if constexpr (count == 1) {
        return __ballot_sync(full_warp, static_cast<bool>(predicate(first)));
    } else {
        const uint32_t low = ballot_steps<count / 2>(predicate, first, lane);
        const uint32_t high = ballot_steps<count / 2>(predicate, first + count / 2, lane);
        return (lane & count / 2) != 0 ? high : low;
    }
}

} // namespace detail

// One tile. Each lane calls `predicate(step)` for steps 0 to 31 in order, to judge row
// step * 32 + lane. Lane i returns the ballot of step i, which is word i of the tile's bitmap.
//
// The body is repeated `unroll` times. At 32, `step` is a constant in each inlined copy.
template <unsigned unroll = warp_size, typename Predicate>
__device__ __forceinline__ uint32_t compute_predicate_at_warp_stride(Predicate predicate) {
    static_assert(unroll != 0 && warp_size % unroll == 0, "unroll must be 1, 2, 4, 8, 16 or 32");
    const unsigned lane = lane_id();
    // ptxas checks convergence at the first collective, and moves no load up across that check.
    // Were it the first ballot, the other 31 loads would wait for the first to arrive.
    __syncwarp();
    uint32_t word = 0;
#pragma unroll 1
    for (unsigned first = 0; first < warp_size; first += unroll) {
        const uint32_t ballot = detail::ballot_steps<unroll>(predicate, first, lane);
        if (lane >= first)
            word = ballot;
    }
    return word;
}

namespace detail {

// Writes tiles first_tile, first_tile + tile_stride and so on. Only a last, short tile checks rows.
template <Slack slack, unsigned unroll, typename Predicate>
__device__ __forceinline__ void write_tiles(uint32_t *bitmap, uint64_t length, Predicate &predicate,
                                            uint64_t first_tile, uint64_t tile_stride) {
    const unsigned lane = lane_id();
    uint64_t tile = first_tile;
    for (; tile < length / tile_rows; tile += tile_stride) {
        const uint64_t row = tile * tile_rows + lane;
        bitmap[tile * warp_size + lane] = compute_predicate_at_warp_stride<unroll>(
            [&](unsigned step) { return predicate(row + uint64_t{step} * warp_size); });
    }
    if constexpr (slack != Slack::multiple_of_tile) {
        const auto rows = static_cast<unsigned>(length % tile_rows);
        if (tile != length / tile_rows || rows == 0)
            return;
        const uint32_t word = compute_predicate_at_warp_stride<1>([&](unsigned step) {
            const unsigned row = step * warp_size + lane;
            // Testing the step alone keeps the branch uniform across the warp.
            const unsigned tested = slack == Slack::multiple_of_warp ? step * warp_size : row;
            return tested < rows && predicate(tile * tile_rows + row);
        });
        if (lane * warp_size < rows)
            bitmap[tile * warp_size + lane] = word;
    }
}

} // namespace detail

// Sets bit row % 32 of bitmap[row / 32] to `predicate(row)`, which is called once for each row
// below `length`. Writes exactly ceil(length / 32) words, 128 bytes at a time, with zero tail bits.
template <Slack slack = Slack::any_length, unsigned unroll = warp_size, typename Predicate>
__device__ __forceinline__ void compute_predicate_at_warp_stride(uint32_t *bitmap, uint64_t length,
                                                                 Predicate predicate) {
    detail::write_tiles<slack, unroll>(bitmap, length, predicate, 0, 1);
}

// The same, with the tiles dealt out to the warps of a 1-, 2- or 3-D grid. Every thread of the grid
// must call, and a block must be a whole number of warps.
template <Slack slack = Slack::any_length, unsigned unroll = warp_size, typename Predicate>
__device__ __forceinline__ void compute_predicate_at_grid_stride(uint32_t *bitmap, uint64_t length,
                                                                 Predicate predicate) {
    const unsigned block_warps = blockDim.x * blockDim.y * blockDim.z / warp_size;
    const uint64_t block = blockIdx.x + gridDim.x * (blockIdx.y + uint64_t{gridDim.y} * blockIdx.z);
    const uint64_t blocks = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
    detail::write_tiles<slack, unroll>(bitmap, length, predicate, block * block_warps + warp_id(),
                                       blocks * block_warps);
}

} // namespace bitfilter::warp
