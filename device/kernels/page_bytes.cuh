// Reading a page's bytes, which are untrusted and have no alignment, and dividing pages' work.
#pragma once

#include "device/kernels/tiles.cuh"

namespace bitfilter {

// Pages lie in buffers that start on a word, and of which this much more can be read.
constexpr size_t page_slack = 32;

// The first five bytes at least; the rest may be zero.
__device__ __forceinline__ uint64_t load_40(const uint8_t *at) {
    const unsigned skipped = reinterpret_cast<uintptr_t>(at) % 4;
    const auto *words = reinterpret_cast<const uint32_t *>(at - skipped);
    return (uint64_t{words[1]} << 32 | words[0]) >> 8 * skipped;
}

__device__ __forceinline__ uint32_t load_32(const uint8_t *at) {
    return static_cast<uint32_t>(load_40(at));
}

__device__ __forceinline__ uint64_t load_64(const uint8_t *at) {
    return uint64_t{load_32(at + 4)} << 32 | load_32(at);
}

// At most 32 bits, from bit number `first` on.
__device__ __forceinline__ uint32_t load_bits(const uint8_t *bytes, uint64_t first,
                                              unsigned width) {
    return static_cast<uint32_t>(load_40(bytes + first / 8) >> first % 8 &
                                 ((uint64_t{1} << width) - 1));
}

// A read past the end gives zeros, and sets `failed` for good.
struct PageCursor {
    const uint8_t *at;
    uint32_t left;
    bool failed = false;

    __device__ __forceinline__ PageCursor take(uint64_t size) {
        failed |= size > left;
        const PageCursor taken = {at, failed ? 0 : static_cast<uint32_t>(size), failed};
        at += taken.left;
        left = failed ? 0 : left - taken.left;
        return taken;
    }

    __device__ __forceinline__ uint32_t integer(unsigned size) {
        const PageCursor bytes = take(size);
        return load_bits(bytes.at, 0, 8 * bytes.left);
    }

    // Bytes that follow their 32-bit size.
    __device__ __forceinline__ PageCursor sized() {
        return take(integer(sizeof(uint32_t)));
    }

    __device__ __forceinline__ uint64_t varint() {
        uint64_t value = 0;
        for (unsigned shift = 0; shift < 64 && left != 0; shift += 7) {
            const uint8_t byte = *at++;
            left--;
            value |= uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80)
                return value;
        }
        take(UINT64_MAX);
        return 0;
    }

    __device__ __forceinline__ uint64_t zigzag() {
        const uint64_t value = varint();
        return value >> 1 ^ (0 - (value & 1));
    }
};

// A launch numbers the items of all its pages in one row. This is the page that has an item.
template <typename Task>
__device__ __forceinline__ Task &page_having(Task *pages, uint32_t count,
                                             uint32_t std::remove_const_t<Task>::*first_item,
                                             uint32_t item) {
    while (count > 1) {
        const uint32_t half = count / 2;
        pages += pages[half].*first_item <= item ? half : 0;
        count -= half;
    }
    return *pages;
}

} // namespace bitfilter
