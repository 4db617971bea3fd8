// Writes the output of a sequence from each thread of a block. A page cannot be cut, so it takes a
// whole block to keep its time short. The method is that of sequences.cuh, but in *rounds* of a few
// steps for each warp: a byte that copies another of its round is a link, and doubling those in
// shared memory leads to a byte that is loaded.
#pragma once

#include "device/kernels/sequences.cuh"

namespace bitfilter::zstd {

// 32 sequences of 64-bit numbers mostly fit this many steps.
constexpr unsigned round_steps = 9;
constexpr unsigned round_words = block_warps * round_steps;
constexpr unsigned round_bytes = round_words * warp::warp_size;

// A byte of a round is its value, or this and the number of an earlier one that it equals.
constexpr uint32_t linked = 0x8000;

struct OutputSpace {
    ByteSource sources[2 * block_threads];
    uint32_t starts[round_words]; // a bit where a literal or a copy starts; zero between rounds
    uint16_t round[round_bytes];
};

// The output of the sequences that are written together.
struct OutputSpan {
    const uint8_t *literals;
    uint8_t *out;
    uint32_t start;
    uint32_t size;
};

struct PlacedSequence {
    uint32_t literal_at;
    uint32_t literal_length;
    uint32_t copy_length;
    uint32_t offset;
    uint32_t first; // in the span
    uint32_t rank;  // the literals and copies before it
};

__device__ __forceinline__ void mark_start(OutputSpace *space, uint32_t place, uint32_t length) {
    if (length != 0 && place < round_bytes)
        atomicOr(space->starts + place / warp::warp_size, 1U << place % warp::warp_size);
}

// How many bits the first words have.
__device__ __forceinline__ uint32_t count_starts(const OutputSpace *space, unsigned words) {
    uint32_t own = 0;
    for (unsigned word = warp::lane_id(); word < words; word += warp::warp_size)
        own += warp::num_lanes_in(space->starts[word]);
    return warp::sum(own);
}

// The place in a round of the lane's byte at this step.
__device__ __forceinline__ unsigned own_byte(unsigned step) {
    return (warp::warp_id() * round_steps + step) * warp::warp_size + warp::lane_id();
}

// `earlier` counts the sources that start before the round.
__device__ __forceinline__ void load_round(const OutputSpan &span, const OutputSpace *space,
                                           uint32_t round, uint32_t earlier,
                                           uint32_t (&bytes)[round_steps]) {
    const unsigned first_word = warp::warp_id() * round_steps;
    const uint32_t round_start = span.start + round;
    uint32_t begun = earlier + count_starts(space, first_word);
#pragma unroll
    for (unsigned step = 0; step < round_steps; step++) {
        const uint32_t starts = space->starts[first_word + step];
        const ByteSource source =
            space->sources[begun + warp::num_lanes_in(starts << (31 - warp::lane_id())) - 1];
        begun += warp::num_lanes_in(starts);
        const bool is_live = round + own_byte(step) < span.size;
        const uint32_t from = source.from + round + own_byte(step);
        const bool is_linked = is_live && source.is_copy && from >= round_start;
        bytes[step] = is_linked ? linked + from - round_start : 0;
        if (is_live && !is_linked)
            bytes[step] = (source.is_copy ? span.out : span.literals)[from];
    }
}

__device__ __forceinline__ void follow_links(OutputSpace *space, uint32_t (&bytes)[round_steps]) {
    for (;;) {
        uint32_t any = 0;
#pragma unroll
        for (const uint32_t byte : bytes)
            any |= byte;
        if (!__syncthreads_or(any >= linked))
            return;
#pragma unroll
        for (unsigned step = 0; step < round_steps; step++)
            space->round[own_byte(step)] = static_cast<uint16_t>(bytes[step]);
        __syncthreads();
#pragma unroll
        for (uint32_t &byte : bytes)
            if (byte >= linked)
                byte = space->round[byte - linked];
    }
}

// All threads must call.
__device__ __forceinline__ void write_output(const PlacedSequence &own, const OutputSpan &span,
                                             OutputSpace *space) {
    if (own.literal_length != 0)
        space->sources[own.rank] = {own.literal_at - own.first, false};
    if (own.copy_length != 0)
        space->sources[own.rank + (own.literal_length != 0)] = {span.start - own.offset, true};
    for (uint32_t round = 0, earlier = 0; round < span.size; round += round_bytes) {
        mark_start(space, own.first - round, own.literal_length);
        mark_start(space, own.first + own.literal_length - round, own.copy_length);
        __syncthreads();
        uint32_t bytes[round_steps];
        load_round(span, space, round, earlier, bytes);
        if (round + round_bytes < span.size)
            earlier += count_starts(space, round_words);
        follow_links(space, bytes);
        if (threadIdx.x < round_words)
            space->starts[threadIdx.x] = 0;
        uint8_t *out = span.out + span.start + round + own_byte(0);
#pragma unroll
        for (unsigned step = 0; step < round_steps; step++)
            if (round + own_byte(step) < span.size)
                out[step * warp::warp_size] = static_cast<uint8_t>(bytes[step]);
        __syncthreads();
    }
}

} // namespace bitfilter::zstd
