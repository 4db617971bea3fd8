// Atomic adds that lanes pool: one atomic for each distinct address. Each lane gets the counter's
// previous value, as if the lanes had gone one by one in lane order. A counter is a 32- or 64-bit
// unsigned integer in shared or global memory, and wraps around.
#pragma once

#include "active_lanes.cuh"
#include "scans.cuh"

namespace bitfilter::warp {

namespace detail {

// The last of the peers, whose running total is the whole, adds it. All get the previous value.
template <typename T>
__device__ __forceinline__ T add_for_peers(T *address, T running_total, LaneMask peers,
                                           LaneMask mask) {
    static_assert(std::is_unsigned_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                  "needs a 32- or 64-bit unsigned counter");
    // atomicAdd has no overload for unsigned long, which is what uint64_t is.
    using Word = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    const unsigned last = last_lane_in(peers);
    T previous = 0;
    if (lane_id() == last)
        previous = atomicAdd(reinterpret_cast<Word *>(address), static_cast<Word>(running_total));
    return get_from_valid_lane(previous, last, mask);
}

} // namespace detail

// Every lane in the mask, and no other, must call, with the same mask.
template <typename T>
__device__ __forceinline__ T atomically_increment(T *counter, LaneMask mask = full_warp) {
    const LaneMask peers = lanes_agreeing_on(counter, mask);
    const T earlier = lane_index_among(peers);
    return detail::add_for_peers<T>(counter, earlier + 1, peers, mask) + earlier;
}

// Every lane in the mask, and no other, must call, with the same mask.
template <typename T>
__device__ __forceinline__ T atomically_add(T *address, std::common_type_t<T> amount,
                                            LaneMask mask = full_warp) {
    const LaneMask peers = lanes_agreeing_on(address, mask);
    const T running_total = detail::scan_groups(amount, detail::Add{}, peers, mask);
    return detail::add_for_peers(address, running_total, peers, mask) + (running_total - amount);
}

// Any lane may call, also inside a divergent branch. It pools with the lanes converged with it.
template <typename T>
__device__ __forceinline__ T active_lanes_atomically_increment(T *counter) {
    return atomically_increment(counter, get_active_lanes());
}

// Any lane may call, also inside a divergent branch. It pools with the lanes converged with it.
template <typename T>
__device__ __forceinline__ T active_lanes_atomically_add(T *address, std::common_type_t<T> amount) {
    return atomically_add(address, amount, get_active_lanes());
}

} // namespace bitfilter::warp
