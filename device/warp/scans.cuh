// Sums, scans and reductions over the lanes in `mask`, which may have holes. Every lane in it, and
// no other, must make the call, with the same mask.
#pragma once

#include "shuffles.cuh"
#include "votes.cuh"

namespace bitfilter::warp {

namespace detail {

struct Add {
    template <typename T>
    __device__ __forceinline__ T operator()(T left, T right) const {
        return static_cast<T>(left + right);
    }
};

__device__ __forceinline__ unsigned previous_lane_in(LaneMask mask) {
    return last_lane_in(mask & lanes_below(lane_id()));
}

// An inclusive scan of each of the disjoint groups that make up `mask`, by pointer jumping. All
// groups shuffle under the one mask, because the hardware runs different masks one after another.
template <typename T, typename Operation>
__device__ __forceinline__ T scan_groups(T value, Operation operation, LaneMask group,
                                         LaneMask mask) {
    unsigned source = previous_lane_in(group);
    while (some_lanes_satisfy(source != no_lane, mask)) {
        const T earlier = get_from_lane(value, source, mask);
        if (source != no_lane)
            value = operation(earlier, value);
        source = get_from_lane(source, source, mask);
    }
    return value;
}

template <typename T, typename Operation>
__device__ __forceinline__ T scan(T value, Operation operation, LaneMask mask) {
    if (mask != full_warp)
        return scan_groups(value, operation, mask, mask);
#pragma unroll
    for (unsigned delta = 1; delta < warp_size; delta *= 2) {
        const T earlier = shuffle_up(value, delta);
        if (lane_id() >= delta)
            value = operation(earlier, value);
    }
    return value;
}

} // namespace detail

// Combines the values in lane order, and gives every lane the same result. `operation(T, T)` must
// be associative, need not be commutative, and must not communicate between lanes.
template <typename T, typename Operation>
__device__ __forceinline__ T reduce(T value, Operation operation, LaneMask mask = full_warp) {
    return get_from_last_lane(detail::scan(value, operation, mask), mask);
}

// An inclusive scan, in lane order, of each of the disjoint groups of lanes that make up the mask.
// `peers` is the caller's group, as lanes_agreeing_on gives it. `operation` is as for reduce.
template <typename T, typename Operation>
__device__ __forceinline__ T scan_peers(T value, Operation operation, LaneMask peers,
                                        LaneMask mask = full_warp) {
    return detail::scan_groups(value, operation, peers, mask);
}

// Every lane gets the same total.
template <typename T>
__device__ __forceinline__ T sum(T value, LaneMask mask = full_warp) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
    if constexpr (std::is_integral_v<T> && sizeof(T) <= 4)
        return static_cast<T>(__reduce_add_sync(mask, static_cast<unsigned>(value)));
    else
#endif
        return reduce(value, detail::Add{}, mask);
}

// The sum of the caller's value and those of the lanes before it.
template <typename T>
__device__ __forceinline__ T inclusive_scan(T value, LaneMask mask = full_warp) {
    return detail::scan(value, detail::Add{}, mask);
}

// The sum of the values of the lanes before the caller, and T{} in the first.
template <typename T>
__device__ __forceinline__ T exclusive_scan(T value, LaneMask mask = full_warp) {
    const T inclusive = inclusive_scan(value, mask);
    if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(inclusive - value);
    } else {
        // Subtracting would not undo a rounding or an infinity.
        const unsigned source = detail::previous_lane_in(mask);
        const T earlier = get_from_lane(inclusive, source, mask);
        return source == no_lane ? T{} : earlier;
    }
}

} // namespace bitfilter::warp
