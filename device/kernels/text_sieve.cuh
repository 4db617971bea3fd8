// Searches the bytes of a tile's texts once, side by side, for a few that a match must hold.
#pragma once

#include "device/kernels/tiles.cuh"

namespace bitfilter {

// Searching a whole tile beats testing its open rows, if at least one in this many is.
constexpr unsigned rows_per_sifted_text = 8;

// Up to four bytes, and the bits of them that must agree.
struct Needle {
    uint32_t bytes;
    uint32_t mask;
};

// The last of the tile's rows that starts at or before this byte.
__device__ __forceinline__ unsigned row_having(const uint64_t *offsets, unsigned rows,
                                               uint64_t byte) {
    unsigned row = 0;
    for (unsigned step = TILE_ROWS / 2; step != 0; step /= 2)
        row += row + step < rows && offsets[row + step] <= byte ? step : 0;
    return row;
}

// The set of the rows of plain text in which the needle starts, and perhaps those at the ends.
// All lanes must call.
__device__ __forceinline__ uint32_t rows_with_needle(const Operand &text, uint32_t tile,
                                                     Needle needle) {
    constexpr unsigned loads_in_flight = 4;
    __shared__ uint32_t all_found[block_warps][TILE_LANES];
    uint32_t *found = all_found[warp::warp_id()];
    const unsigned lane = warp::lane_id(),
                   rows = min(text.rows - tile * TILE_ROWS, unsigned{TILE_ROWS});
    const uint64_t *offsets = static_cast<const uint64_t *>(text.values) + tile * TILE_ROWS;
    const uint64_t start = offsets[0], size = offsets[rows] - start;
    const uint64_t skipped = reinterpret_cast<uintptr_t>(text.bytes + start) % sizeof(uint64_t);
    const auto *words = reinterpret_cast<const uint64_t *>(text.bytes + start - skipped);
    const uint64_t count = size ? divide_up(skipped + size, sizeof(uint64_t)) : 0;
    found[lane] = 0;
    __syncwarp();
    for (uint64_t first = lane; first < count; first += loads_in_flight * warp::warp_size) {
        uint32_t hits = 0;
#pragma unroll
        for (unsigned load = 0; load < loads_in_flight; load++) {
            const uint64_t at = first + load * warp::warp_size;
            const uint64_t word = at < count ? __ldg(words + at) : 0;
            const uint32_t halves[] = {
                static_cast<uint32_t>(word), static_cast<uint32_t>(word >> 32),
                at + 1 < count ? __ldg(reinterpret_cast<const uint32_t *>(words + at + 1)) : 0};
#pragma unroll
            for (unsigned byte = 0; byte < sizeof word; byte++) {
                const uint32_t four =
                    __funnelshift_r(halves[byte / 4], halves[byte / 4 + 1], 8 * byte);
                if (((four ^ needle.bytes) & needle.mask) == 0)
                    hits |= 1U << (8 * load + byte);
            }
        }
        for (; hits != 0; hits &= hits - 1) {
            const unsigned hit = warp::first_lane_in(hits);
            const uint64_t place = (first + hit / 8 * warp::warp_size) * sizeof(uint64_t) + hit % 8;
            const unsigned row = row_having(offsets, rows, start + max(place, skipped) - skipped);
            atomicOr(found + row / TILE_LANES, 1U << row % TILE_LANES);
        }
    }
    __syncwarp();
    return found[lane];
}

} // namespace bitfilter
