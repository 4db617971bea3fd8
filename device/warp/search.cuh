// Binary search in a haystack that lives in the lanes' registers.
#pragma once

#include "shuffles.cuh"

namespace bitfilter::warp {

template <typename T>
struct SearchResult {
    unsigned lane; // The first lane whose straw is greater than the needle, or no_lane.
    T straw;       // That lane's straw. With no_lane, the last straw.
};

namespace detail {

// A hole repeats the next straw, or else the last, which keeps all 32 positions sorted.
__device__ __forceinline__ unsigned lane_holding(unsigned position, LaneMask mask) {
    if (mask == full_warp)
        return position;
    const LaneMask rest = mask & ~lanes_below(position);
    return rest != 0 ? first_lane_in(rest) : last_lane_in(mask);
}

} // namespace detail

// Each lane brings a needle and one straw. The straws must not decrease in lane order, by T's
// operator<, and may repeat. The needles may be in any order. Every lane in the mask, and no other,
// must call, with the same mask. It costs each lane six shuffles of a T, whatever the data.
template <typename T>
__device__ __forceinline__ SearchResult<T> multisearch(T needle, T straw,
                                                       LaneMask mask = full_warp) {
    unsigned position = 0;
#pragma unroll
    for (unsigned half = warp_size / 2; half != 0; half /= 2) {
        const unsigned probe = detail::lane_holding(position + half - 1, mask);
        if (!(needle < detail::get_from_valid_lane(straw, probe, mask)))
            position += half;
    }
    const unsigned lane = detail::lane_holding(position, mask);
    const T found = detail::get_from_valid_lane(straw, lane, mask);
    return {needle < found ? lane : no_lane, found};
}

} // namespace bitfilter::warp
