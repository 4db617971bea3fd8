// Moving values of any trivially copyable type between lanes. Every lane in `mask`, and no other,
// must make the call, with the same mask. The source or delta may differ by lane.
//
// A source beyond either end of the warp gives the caller its own value, where the hardware would
// take it modulo 32. A source inside the warp but outside the mask gives an undefined value.
#pragma once

#include "masks.cuh"

#include <string.h>
#include <type_traits>

namespace bitfilter::warp {

namespace detail {

template <typename T, typename Shuffle>
__device__ __forceinline__ T shuffle_words(T value, Shuffle shuffle) {
    static_assert(std::is_trivially_copyable_v<T>, "a shuffle copies bytes");
    constexpr unsigned word_count = (sizeof(T) + 3) / 4;
    unsigned words[word_count] = {};
    memcpy(words, static_cast<const void *>(&value), sizeof(T));
#pragma unroll
    for (unsigned index = 0; index < word_count; index++)
        words[index] = shuffle(words[index]);
    memcpy(static_cast<void *>(&value), words, sizeof(T));
    return value;
}

// For a source that is known to be below 32, which saves the range check.
template <typename T>
__device__ __forceinline__ T get_from_valid_lane(T value, unsigned source, LaneMask mask) {
    return shuffle_words(
        value, [=](unsigned word) { return __shfl_sync(mask, word, static_cast<int>(source)); });
}

__device__ __forceinline__ unsigned zero_if_out_of_range(unsigned delta) {
    return delta < warp_size ? delta : 0;
}

} // namespace detail

template <typename T>
__device__ __forceinline__ T get_from_lane(T value, unsigned source, LaneMask mask = full_warp) {
    return detail::get_from_valid_lane(value, source < warp_size ? source : lane_id(), mask);
}

// From the lowest lane in the mask.
template <typename T>
__device__ __forceinline__ T get_from_first_lane(T value, LaneMask mask = full_warp) {
    return detail::get_from_valid_lane(value, first_lane_in(mask), mask);
}

// From the highest lane in the mask.
template <typename T>
__device__ __forceinline__ T get_from_last_lane(T value, LaneMask mask = full_warp) {
    return detail::get_from_valid_lane(value, last_lane_in(mask), mask);
}

// From lane - delta.
template <typename T>
__device__ __forceinline__ T shuffle_up(T value, unsigned delta, LaneMask mask = full_warp) {
    return detail::shuffle_words(value, [=](unsigned word) {
        return __shfl_up_sync(mask, word, detail::zero_if_out_of_range(delta));
    });
}

// From lane + delta.
template <typename T>
__device__ __forceinline__ T shuffle_down(T value, unsigned delta, LaneMask mask = full_warp) {
    return detail::shuffle_words(value, [=](unsigned word) {
        return __shfl_down_sync(mask, word, detail::zero_if_out_of_range(delta));
    });
}

// From lane ^ bits.
template <typename T>
__device__ __forceinline__ T shuffle_xor(T value, unsigned bits, LaneMask mask = full_warp) {
    return detail::shuffle_words(value, [=](unsigned word) {
        return __shfl_xor_sync(mask, word, static_cast<int>(detail::zero_if_out_of_range(bits)));
    });
}

// From lane - delta, or `fill` if that is outside the warp or the mask. A lane that takes the fill
// is still a source for others, so the choice comes after the shuffle.
template <typename T>
__device__ __forceinline__ T shift_up(T value, unsigned delta, T fill, LaneMask mask = full_warp) {
    const T shifted = shuffle_up(value, delta, mask);
    return delta < warp_size && is_lane_in(lane_id(), mask << delta) ? shifted : fill;
}

// From lane + delta, or `fill` if that is outside the warp or the mask.
template <typename T>
__device__ __forceinline__ T shift_down(T value, unsigned delta, T fill,
                                        LaneMask mask = full_warp) {
    const T shifted = shuffle_down(value, delta, mask);
    return delta < warp_size && is_lane_in(lane_id(), mask >> delta) ? shifted : fill;
}

} // namespace bitfilter::warp
