// XXH64 with a seed of 0, whose low half is a frame's checksum.
#pragma once

#include "device/kernels/page_bytes.cuh"

namespace bitfilter::zstd {

constexpr uint64_t prime_1 = 0x9E3779B185EBCA87, prime_2 = 0xC2B2AE3D27D4EB4F,
                   prime_3 = 0x165667B19E3779F9, prime_4 = 0x85EBCA77C2B2AE63,
                   prime_5 = 0x27D4EB2F165667C5;
constexpr unsigned accumulators = 4, stripe_bytes = accumulators * sizeof(uint64_t);

__device__ __forceinline__ uint64_t rotate_left(uint64_t value, unsigned bits) {
    return value << bits | value >> (64 - bits);
}

__device__ __forceinline__ uint64_t absorb(uint64_t accumulator, uint64_t word) {
    return rotate_left(accumulator + word * prime_2, 31) * prime_1;
}

// Each of the first four lanes has an accumulator, and the warp loads eight stripes at a time.
__device__ __forceinline__ uint64_t hash_stripes(const uint8_t *bytes, uint32_t stripes) {
    constexpr unsigned stripes_in_load = warp::warp_size / accumulators;
    const unsigned lane = warp::lane_id(), own = lane % accumulators;
    const auto load = [&](uint32_t first) {
        const uint32_t word = first * accumulators + lane;
        return word < stripes * accumulators ? load_64(bytes + word * sizeof(uint64_t)) : 0;
    };
    uint64_t accumulator = own == 0   ? prime_1 + prime_2
                           : own == 1 ? prime_2
                                      : (2 - uint64_t{own}) * prime_1;
    uint64_t ahead = load(0);
    for (uint32_t first = 0; first < stripes; first += stripes_in_load) {
        const uint64_t word = ahead;
        ahead = load(first + stripes_in_load);
#pragma unroll
        for (unsigned i = 0; i < stripes_in_load; i++)
            if (first + i < stripes)
                accumulator =
                    absorb(accumulator, warp::get_from_lane(word, i * accumulators + own));
    }
    const unsigned turn = own == 0 ? 1 : own == 1 ? 7 : 6 * own;
    uint64_t hash = warp::sum(lane < accumulators ? rotate_left(accumulator, turn) : 0);
    for (unsigned i = 0; i < accumulators; i++)
        hash = (hash ^ absorb(0, warp::get_from_lane(accumulator, i))) * prime_1 + prime_4;
    return hash;
}

// All lanes must call, and all get it.
__device__ __forceinline__ uint32_t checksum_of(const uint8_t *bytes, uint32_t size) {
    uint64_t hash =
        (size < stripe_bytes ? prime_5 : hash_stripes(bytes, size / stripe_bytes)) + size;
    uint32_t at = size - size % stripe_bytes;
    for (; at + 8 <= size; at += 8)
        hash = rotate_left(hash ^ absorb(0, load_64(bytes + at)), 27) * prime_1 + prime_4;
    for (; at + 4 <= size; at += 4)
        hash = rotate_left(hash ^ load_32(bytes + at) * prime_1, 23) * prime_2 + prime_3;
    for (; at < size; at++)
        hash = rotate_left(hash ^ bytes[at] * prime_5, 11) * prime_1;
    hash = (hash ^ hash >> 33) * prime_2;
    hash = (hash ^ hash >> 29) * prime_3;
    return static_cast<uint32_t>(hash ^ hash >> 32);
}

} // namespace bitfilter::zstd
