// Questions put to several lanes at once. Every lane in `mask`, and no other, must make the call,
// with the same mask. Lanes outside it have no say.
#pragma once

#include "masks.cuh"

#include <string.h>
#include <type_traits>

namespace bitfilter::warp {

__device__ __forceinline__ LaneMask lanes_satisfying(bool condition, LaneMask mask = full_warp) {
    return __ballot_sync(mask, condition) & mask;
}

__device__ __forceinline__ bool all_lanes_satisfy(bool condition, LaneMask mask = full_warp) {
    return __all_sync(mask, condition) != 0;
}

__device__ __forceinline__ bool some_lanes_satisfy(bool condition, LaneMask mask = full_warp) {
    return __any_sync(mask, condition) != 0;
}

__device__ __forceinline__ bool no_lanes_satisfy(bool condition, LaneMask mask = full_warp) {
    return !some_lanes_satisfy(condition, mask);
}

__device__ __forceinline__ unsigned num_lanes_satisfying(bool condition,
                                                         LaneMask mask = full_warp) {
    return num_lanes_in(lanes_satisfying(condition, mask));
}

// True if more than half of the lanes satisfy the condition. A tie is no majority.
__device__ __forceinline__ bool majority_vote(bool condition, LaneMask mask = full_warp) {
    return 2 * num_lanes_satisfying(condition, mask) > num_lanes_in(mask);
}

// The lowest such lane, or no_lane.
__device__ __forceinline__ unsigned first_lane_satisfying(bool condition,
                                                          LaneMask mask = full_warp) {
    return first_lane_in(lanes_satisfying(condition, mask));
}

// The lanes that hold the caller's value, the caller among them. This and the functions below
// compare bits, so 0.0 differs from -0.0 and a NaN agrees with itself.
template <typename T>
__device__ __forceinline__ LaneMask lanes_agreeing_on(T value, LaneMask mask = full_warp) {
    static_assert(std::is_scalar_v<T> && sizeof(T) <= 8, "needs a scalar of at most 64 bits");
    std::conditional_t<sizeof(T) <= 4, unsigned, unsigned long long> bits = 0;
    memcpy(&bits, static_cast<const void *>(&value), sizeof(T));
    return __match_any_sync(mask, bits) & mask;
}

template <typename T>
__device__ __forceinline__ bool all_lanes_agree_on(T value, LaneMask mask = full_warp) {
    return lanes_agreeing_on(value, mask) == mask;
}

// Counts the caller, so it is at least 1.
template <typename T>
__device__ __forceinline__ unsigned num_lanes_agreeing_on(T value, LaneMask mask = full_warp) {
    return num_lanes_in(lanes_agreeing_on(value, mask));
}

// True if no other lane holds the caller's value.
template <typename T>
__device__ __forceinline__ bool in_unique_lane_with(T value, LaneMask mask = full_warp) {
    return num_lanes_agreeing_on(value, mask) == 1;
}

} // namespace bitfilter::warp
