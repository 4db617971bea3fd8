#pragma once

#include "../two_phase.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace emulator {

// The indices of the keys, in a stable order by bits begin_bit to end_bit - 1.
template <typename Key>
std::vector<size_t> radix_order(const Key *keys, size_t count, int begin_bit, int end_bit) {
    static_assert(std::is_integral_v<Key>, "only integer keys are emulated");
    using Bits = std::make_unsigned_t<Key>;
    constexpr int width = sizeof(Key) * 8;
    if (begin_bit < 0 || begin_bit > end_bit || end_bit > width)
        abort_with("a radix sort of %d-bit keys by bits %d to %d", width, begin_bit, end_bit);
    constexpr Bits sign = std::is_signed_v<Key> ? Bits{1} << (width - 1) : 0;
    Bits sorted_bits = 0;
    for (int bit = begin_bit; bit < end_bit; bit++)
        sorted_bits |= static_cast<Bits>(Bits{1} << bit);
    const auto digits = [=](size_t index) { return (keys[index] ^ sign) & sorted_bits; };
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), size_t{0});
    std::sort(order.begin(), order.end(), [&](size_t left, size_t right) {
        return std::pair(digits(left), left) < std::pair(digits(right), right);
    });
    return order;
}

template <typename Item>
void gather_sorted(const std::vector<size_t> &order, const Item *input, Item *output) {
    if (!order.empty() && input == output)
        abort_with("cub::DeviceRadixSort cannot work in place");
    for (const size_t index : order)
        *output++ = input[index];
}

} // namespace emulator

namespace cub {

struct DeviceRadixSort {
    template <typename Key, typename Count>
    static cudaError_t SortKeys(void *storage, size_t &storage_bytes, const Key *keys,
                                Key *sorted_keys, Count count, int begin_bit = 0,
                                int end_bit = sizeof(Key) * 8, cudaStream_t stream = nullptr) {
        const auto size = static_cast<size_t>(count);
        const auto work = [=] {
            const auto order = emulator::radix_order(keys, size, begin_bit, end_bit);
            emulator::gather_sorted(order, keys, sorted_keys);
        };
        return emulator::run_two_phase(storage, storage_bytes, size, stream, work, keys,
                                       sorted_keys);
    }

    template <typename Key, typename Value, typename Count>
    static cudaError_t SortPairs(void *storage, size_t &storage_bytes, const Key *keys,
                                 Key *sorted_keys, const Value *values, Value *sorted_values,
                                 Count count, int begin_bit = 0, int end_bit = sizeof(Key) * 8,
                                 cudaStream_t stream = nullptr) {
        const auto size = static_cast<size_t>(count);
        const auto work = [=] {
            const auto order = emulator::radix_order(keys, size, begin_bit, end_bit);
            emulator::gather_sorted(order, keys, sorted_keys);
            emulator::gather_sorted(order, values, sorted_values);
        };
        return emulator::run_two_phase(storage, storage_bytes, size, stream, work, keys,
                                       sorted_keys, values, sorted_values);
    }
};

} // namespace cub
