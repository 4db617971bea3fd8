// Expands Snappy and LZ4 with one warp. Both are *sequences*: a literal, whose bytes follow, and
// then a copy of earlier output. Either may be empty. For each window of 32 input bytes:
//
//  1. Each lane reads the sequence that would start at its byte.
//  2. The real ones are the chain from lane 0, and a scan of their lengths places them.
//  3. The output is made 32 bytes at a time. A mask of the places where a literal or a copy starts
//     tells each lane which one its byte belongs to.
//  4. A byte may copy another of the same 32. Doubling those links leads to a byte that is loaded.
//
// For the literal `ab` and a copy of 4 at offset 2, the mask is 101, bytes 2 to 5 link to 0 1 2 3
// and then to 0 1 0 1, and the output is `ababab`.
#pragma once

#include "device/kernels/page_bytes.cuh"

namespace bitfilter {

// A length is capped at this, which no page has room for.
constexpr uint32_t too_long = PAGE_MOST_BYTES + 1;

struct Sequence {
    uint32_t size; // in the input; 0 if it was not read
    uint32_t literal_at;
    uint32_t literal_length;
    uint32_t copy_length;
    uint32_t offset;
};

// A place in a page's input, and the output before it.
struct Progression {
    uint32_t in;
    uint32_t out;
};

// Byte number i of a window's output comes from `from + i`, in the output or the input.
struct alignas(8) ByteSource {
    uint32_t from;
    uint32_t is_copy;
};

__device__ __forceinline__ uint32_t bit_within_step(uint32_t place, uint32_t length) {
    return length != 0 && place < warp::warp_size ? 1U << place : 0;
}

// `first` is the place of the lane's own sequence among the window's `total` bytes.
__device__ __forceinline__ void write_window(const Sequence &own, uint32_t first, uint32_t total,
                                             const uint8_t *in, uint8_t *out, Progression window) {
    __shared__ ByteSource all_sources[block_warps][warp::warp_size];
    ByteSource *sources = all_sources[warp::warp_id()];
    const unsigned lane = warp::lane_id();
    const unsigned rank = warp::lane_index_among(warp::lanes_satisfying(own.literal_length != 0)) +
                          warp::lane_index_among(warp::lanes_satisfying(own.copy_length != 0));
    if (own.literal_length != 0)
        sources[rank] = {window.in + lane + own.literal_at - first, false};
    if (own.copy_length != 0)
        sources[rank + (own.literal_length != 0)] = {window.out - own.offset, true};
    __syncwarp();

    for (uint32_t base = 0, begun = 0; base < total; base += warp::warp_size) {
        const uint32_t starts =
            warp::sum(bit_within_step(first - base, own.literal_length) |
                      bit_within_step(first + own.literal_length - base, own.copy_length));
        const ByteSource source = sources[begun + warp::num_lanes_in(starts << (31 - lane)) - 1];
        begun += warp::num_lanes_in(starts);
        const bool is_live = base + lane < total;
        const uint32_t from = source.from + base + lane, step_start = window.out + base;
        const bool is_linked = is_live && source.is_copy && from >= step_start;
        uint32_t byte = is_live && !is_linked ? (source.is_copy ? out : in)[from] : 0;
        if (warp::some_lanes_satisfy(is_linked)) {
            unsigned link = is_linked ? from - step_start : lane;
#pragma unroll
            for (unsigned length = 1; length < warp::warp_size; length *= 2)
                link = warp::get_from_lane(link, link % warp::warp_size);
            byte = warp::get_from_lane(byte, link % warp::warp_size);
        }
        if (is_live)
            out[step_start + lane] = static_cast<uint8_t>(byte);
        __syncwarp();
    }
}

// All lanes must call. False unless the input makes exactly `out_size` bytes, by itself.
template <typename Codec>
__device__ __forceinline__ bool expand_sequences(const uint8_t *in, uint32_t in_size, uint8_t *out,
                                                 uint32_t out_size) {
    constexpr unsigned most_in_window = 16;
    const unsigned lane = warp::lane_id();
    Progression done = {0, 0};
    while (done.in < in_size) {
        const uint32_t at = done.in + lane;
        Sequence own = at < in_size ? Codec::read(in + at, in_size - at, lane == 0) : Sequence{};
        const warp::LaneMask chain =
            warp::lanes_on_chain<most_in_window>(own.size != 0 ? lane + own.size : warp::no_lane);
        if (!warp::is_lane_in(lane, chain))
            own = {};
        const uint32_t consumed = warp::get_from_lane(lane + own.size, warp::last_lane_in(chain));
        const uint32_t length = own.literal_length + own.copy_length;
        const uint32_t end = warp::inclusive_scan(length), first = end - length;
        const uint32_t total = warp::get_from_last_lane(end);
        const uint32_t before_copy = done.out + first + own.literal_length;
        const bool has_bad_copy =
            own.copy_length != 0 && (own.offset - 1 >= before_copy ||
                                     !Codec::allows_copy(before_copy, own.copy_length, out_size));
        if (warp::some_lanes_satisfy(has_bad_copy) || consumed - 1 >= in_size - done.in ||
            total > out_size - done.out)
            return false;
        write_window(own, first, total, in, out, done);
        done = {done.in + consumed, done.out + total};
    }
    return done.out == out_size;
}

} // namespace bitfilter
