// The active lanes, leaders, and work that one lane does for the others.
//
// The active lanes are those that happen to be converged with the caller. They may be fewer than
// took the branch, and may differ from one call to the next. So read them once, pass that mask on,
// and use it only where any subset gives a right answer.
#pragma once

#include "shuffles.cuh"

namespace bitfilter::warp {

// Any lane may call these four on its own. Each reads the active lanes afresh.

__device__ __forceinline__ LaneMask get_active_lanes() {
    return __activemask();
}

__device__ __forceinline__ unsigned num_active_lanes() {
    return num_lanes_in(get_active_lanes());
}

__device__ __forceinline__ unsigned index_among_active_lanes() {
    return lane_index_among(get_active_lanes());
}

// The highest active lane.
__device__ __forceinline__ unsigned last_active_lane_index() {
    return last_lane_in(get_active_lanes());
}

// `any` lets the library choose the lane that is cheapest to find.
enum class Leader { first, any };

// One lane of the mask, the same for all who ask. Any lane may call it on its own.
template <Leader leader = Leader::first>
__device__ __forceinline__ unsigned select_leader_lane(LaneMask mask = get_active_lanes()) {
    return leader == Leader::first ? first_lane_in(mask) : last_lane_in(mask);
}

template <Leader leader = Leader::first>
__device__ __forceinline__ bool am_leader_lane(LaneMask mask = get_active_lanes()) {
    return select_leader_lane<leader>(mask) == lane_id();
}

namespace detail {

template <typename Function>
__device__ __forceinline__ auto have_lane_compute(Function function, unsigned lane, LaneMask mask) {
    // The union spares the result a default constructor.
    union Slot {
        unsigned char bytes[sizeof(function())];
        std::decay_t<decltype(function())> result;
    } slot = {};
    if (lane_id() == lane) {
        const auto result = function();
        memcpy(slot.bytes, static_cast<const void *>(&result), sizeof slot.bytes);
    }
    return get_from_valid_lane(slot, lane, mask).result;
}

} // namespace detail

// In these three, one lane calls `function()` and every lane in the mask gets the result, of any
// trivially copyable type. Every lane in the mask, and no other, must call, with the same mask.

// The leader computes. Without a mask, any lane may call, and each converged group computes once.
template <Leader leader = Leader::first, typename Function>
__device__ __forceinline__ auto have_a_single_lane_compute(Function function,
                                                           LaneMask mask = get_active_lanes()) {
    return detail::have_lane_compute(function, select_leader_lane<leader>(mask), mask);
}

template <typename Function>
__device__ __forceinline__ auto have_first_lane_compute(Function function,
                                                        LaneMask mask = full_warp) {
    return detail::have_lane_compute(function, first_lane_in(mask), mask);
}

template <typename Function>
__device__ __forceinline__ auto have_last_lane_compute(Function function,
                                                       LaneMask mask = full_warp) {
    return detail::have_lane_compute(function, last_lane_in(mask), mask);
}

} // namespace bitfilter::warp
