// Sets of lanes. Nothing here communicates, so any lane may call these on its own.
#pragma once

#include "identity.cuh"

#include <stdint.h>

namespace bitfilter::warp {

// Bit i stands for lane i.
using LaneMask = uint32_t;

constexpr LaneMask full_warp = 0xffffffff;

// The answer when no lane qualifies.
constexpr unsigned no_lane = warp_size;

// Lanes 0 to lane - 1, for a lane of 0 to 31.
__device__ __forceinline__ LaneMask lanes_below(unsigned lane) {
    return ~(full_warp << lane);
}

// False for a lane of 32 or more.
__device__ __forceinline__ bool is_lane_in(unsigned lane, LaneMask mask) {
    return lane < warp_size && (mask >> lane & 1) != 0;
}

__device__ __forceinline__ unsigned num_lanes_in(LaneMask mask) {
    return static_cast<unsigned>(__popc(mask));
}

// The lowest lane, or no_lane for an empty mask.
__device__ __forceinline__ unsigned first_lane_in(LaneMask mask) {
    return static_cast<unsigned>(__clz(static_cast<int>(__brev(mask))));
}

// The highest lane, or no_lane for an empty mask.
__device__ __forceinline__ unsigned last_lane_in(LaneMask mask) {
    return mask == 0 ? no_lane : 31 - static_cast<unsigned>(__clz(static_cast<int>(mask)));
}

// How many lanes of the mask come before the caller, who need not be in it.
__device__ __forceinline__ unsigned lane_index_among(LaneMask mask) {
    return num_lanes_in(mask & lanes_below(lane_id()));
}

} // namespace bitfilter::warp
