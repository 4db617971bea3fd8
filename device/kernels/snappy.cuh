// Snappy's elements, and the kernels that cut a page into *fragments* for separate warps.
//
// The usual encoders start afresh at every 64 KiB of output. To find those places in the input,
// the input is taken in *segments* of 1 KiB:
//
//  1. trace: a thread begins a little before its segment, at what may be no element's start. Such
//     a walk soon falls in with the real one. It notes where it enters and leaves the segment.
//  2. link: a warp goes through a page's segments, mends those that were not entered where the one
//     before was left, and adds up their output.
//  3. locate: the thread of a segment that reaches a multiple of 64 KiB finds the element there.
//
// The format promises none of this. A fragment with a copy from before its start fails to expand,
// and the page is then tried whole.
#pragma once

#include "device/kernels/expansion.cuh"
#include "device/kernels/sequences.cuh"

namespace bitfilter {

constexpr uint32_t fragment_bytes = 64 * 1024, segment_bytes = 1024, run_up_bytes = 128;

struct Snappy {
    static constexpr uint32_t longest_tagged_literal = 60;

    static __device__ __forceinline__ Sequence read(const uint8_t *in, uint32_t, bool) {
        const uint64_t bytes = load_40(in);
        const uint32_t tag = bytes & 255, kind = tag & 3, length = tag / 4 + 1;
        const auto after = static_cast<uint32_t>(bytes >> 8);
        if (kind == 1)
            return {2, 0, 0, tag / 4 % 8 + 4, tag / 32 * 256 + (after & 255)};
        if (kind != 0)
            return {kind == 2 ? 3U : 5U, 0, 0, length, kind == 2 ? after & 0xFFFF : after};
        if (length <= longest_tagged_literal)
            return {1 + length, 1, length};
        const uint32_t length_bytes = length - longest_tagged_literal;
        const uint32_t stated = min(after & ~0U >> (32 - 8 * length_bytes), too_long - 1) + 1;
        return {1 + length_bytes + stated, 1 + length_bytes, stated};
    }

    static __device__ __forceinline__ bool allows_copy(uint32_t, uint32_t, uint32_t) {
        return true;
    }

    // The bytes that state the expanded size, or 0 if they do not state the page's.
    static __device__ __forceinline__ uint32_t header_size(const Expansion &page) {
        constexpr uint32_t longest = 5;
        PageCursor cursor = {page.in(), min(page.in_size(), longest)};
        const bool agrees = cursor.varint() == page.out_size && !cursor.failed;
        return agrees ? static_cast<uint32_t>(cursor.at - page.in()) : 0;
    }

    // An element that runs past the input ends one byte after it.
    static __device__ __forceinline__ void step(const uint8_t *in, uint32_t in_size,
                                                Progression *walk) {
        const Sequence element = read(in + walk->in, 0, false);
        walk->in = min(walk->in + element.size, in_size + 1);
        walk->out += element.literal_length + element.copy_length;
    }
};

__host__ __device__ __forceinline__ bool is_split(const Expansion &page) {
    return page.codec == PAGES_SNAPPY && page.out_size > fragment_bytes + fragment_bytes / 2;
}

__host__ __device__ __forceinline__ uint32_t segments_of(const Expansion &page) {
    return is_split(page) ? (page.in_size() + segment_bytes - 1) / segment_bytes : 0;
}

__host__ __device__ __forceinline__ uint32_t fragments_of(const Expansion &page) {
    return is_split(page) ? (page.out_size + fragment_bytes - 1) / fragment_bytes
                          : page.codec == PAGES_SNAPPY || page.codec == PAGES_LZ4;
}

// The elements that start within a segment.
struct alignas(16) SegmentWalk {
    uint32_t entry; // the start of the first
    uint32_t exit;  // the end of the last
    uint32_t output;
    uint32_t output_before; // once it is linked
};

static __global__ __launch_bounds__(block_threads) void trace_kernel(
    const Expansion *__restrict__ pages, uint32_t count, SegmentWalk *walks, uint32_t segments) {
    for_each_item(segments, [&](uint32_t segment) {
        const Expansion &page = page_having(pages, count, &Expansion::first_segment, segment);
        const uint8_t *in = page.in();
        const uint32_t in_size = page.in_size();
        const uint32_t start = (segment - page.first_segment) * segment_bytes;
        Progression walk = {start ? start - run_up_bytes : Snappy::header_size(page), 0};
        // A long literal is more likely a false start than real, and would lead far away.
        while (walk.in < start) {
            const Sequence element = Snappy::read(in + walk.in, 0, false);
            walk.in += element.literal_at > 1 ? 1 : element.size;
        }
        const uint32_t entry = walk.in;
        while (walk.in < min(start + segment_bytes, in_size))
            Snappy::step(in, in_size, &walk);
        walks[segment] = {entry, walk.in, walk.out, 0};
    });
}

// Walks from the real entry, only until that meets the walk that was traced.
__device__ __forceinline__ void mend_walk(const Expansion &page, uint32_t entry, uint32_t stop,
                                          SegmentWalk *walk) {
    Progression traced = {walk->entry, 0}, real = {entry, 0};
    while (real.in < stop && real.in != traced.in) {
        if (traced.in < real.in)
            Snappy::step(page.in(), page.in_size(), &traced);
        else
            Snappy::step(page.in(), page.in_size(), &real);
    }
    *walk = real.in < stop ? SegmentWalk{entry, walk->exit, walk->output - traced.out + real.out}
                           : SegmentWalk{entry, real.in, real.out};
}

// False unless the elements end with the input, and make the page's size.
__device__ __forceinline__ bool link_segments(const Expansion &page, SegmentWalk *walks) {
    const uint32_t segments = segments_of(page), in_size = page.in_size();
    uint32_t reached = Snappy::header_size(page);
    uint64_t output = 0;
    TRY(reached != 0);
    for (uint32_t first = 0; first < segments; first += warp::warp_size) {
        const uint32_t segment = first + warp::lane_id();
        const uint32_t start = min(segment * segment_bytes, in_size);
        SegmentWalk walk = segment < segments ? walks[segment] : SegmentWalk{};
        for (;;) {
            const uint32_t expected = warp::shift_up(walk.exit, 1, reached);
            const unsigned wrong = warp::first_lane_satisfying(walk.entry != expected);
            if (wrong == warp::no_lane)
                break;
            // A long literal may span several segments, which are all mended at once.
            const uint32_t entry = warp::get_from_lane(expected, wrong);
            if (warp::lane_id() >= wrong && entry >= start)
                mend_walk(page, entry, min(start + segment_bytes, in_size), &walk);
        }
        const uint64_t end = output + warp::inclusive_scan(uint64_t{walk.output});
        walk.output_before = static_cast<uint32_t>(end - walk.output);
        if (segment < segments)
            walks[segment] = walk;
        reached = warp::get_from_last_lane(walk.exit);
        output = warp::get_from_last_lane(end);
    }
    return reached == in_size && output == page.out_size;
}

static __global__ __launch_bounds__(block_threads) void link_kernel(Expansion *pages,
                                                                    uint32_t count,
                                                                    SegmentWalk *walks) {
    for_each_warp_item(count, [&](uint32_t number) {
        Expansion &page = pages[number];
        if (is_split(page) && !link_segments(page, walks + page.first_segment) &&
            warp::lane_id() == 0)
            page.state = ExpansionState::rejected;
    });
}

// Fragment number n, from 1 on, starts where the output has first reached n * fragment_bytes.
static __global__ __launch_bounds__(block_threads) void locate_kernel(
    const Expansion *__restrict__ pages, uint32_t count, const SegmentWalk *__restrict__ walks,
    uint32_t segments, Progression *starts) {
    for_each_item(segments, [&](uint32_t segment) {
        const SegmentWalk walk = walks[segment];
        const uint32_t last = (walk.output_before + walk.output) / fragment_bytes;
        uint32_t fragment = walk.output_before / fragment_bytes + 1;
        if (fragment > last)
            return;
        const Expansion &page = page_having(pages, count, &Expansion::first_segment, segment);
        if (page.state != ExpansionState::sound)
            return;
        Progression at = {walk.entry, walk.output_before};
        for (; fragment <= last && fragment < fragments_of(page); fragment++) {
            while (at.out < fragment * fragment_bytes)
                Snappy::step(page.in(), page.in_size(), &at);
            starts[page.first_fragment + fragment] = at;
        }
    });
}

} // namespace bitfilter
