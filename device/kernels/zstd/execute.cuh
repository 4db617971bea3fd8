// Makes a page from its blocks' decoded literals and sequences, with one thread block: a copy may
// reach into any earlier block of the page.
#pragma once

#include "device/kernels/zstd/checksum.cuh"
#include "device/kernels/zstd/output.cuh"
#include "device/kernels/zstd/sequences.cuh"

namespace bitfilter::zstd {

// The three offsets that were used last, after some sequences. Each is a number, or else refers to
// one of the three from before those sequences, less a little. So the effects of two runs of
// sequences can be joined, and a scan gives each thread its offset.
struct RecentOffsets {
    uint32_t first, second, third;

    static constexpr uint32_t reference_shift = 30, bias = block_threads;

    static __device__ __forceinline__ uint32_t reference(uint32_t rank) {
        return (rank << reference_shift) + bias;
    }

    __device__ __forceinline__ uint32_t resolve(uint32_t offset) const {
        const uint32_t rank = offset >> reference_shift;
        const uint32_t referred = rank == 1 ? first : rank == 2 ? second : third;
        return rank == 0 ? offset : referred + offset - reference(rank);
    }

    __device__ __forceinline__ RecentOffsets operator+(const RecentOffsets &later) const {
        return {resolve(later.first), resolve(later.second), resolve(later.third)};
    }
};

// Values up to 3 are ranks, which without a literal are one higher. Rank 4 is the first, less one.
// Without a copy the rank is 1, which changes nothing.
__device__ __forceinline__ RecentOffsets effect_of(const CodedSequence &sequence) {
    const auto earlier = [](uint32_t rank) { return RecentOffsets::reference(rank); };
    if (sequence.offset_value > 3)
        return {sequence.offset_value - 3, earlier(1), earlier(2)};
    const uint32_t rank =
        sequence.copy_length ? sequence.offset_value + (sequence.literal_length == 0) : 1;
    return {rank == 4 ? earlier(1) - 1 : earlier(rank), earlier(rank == 1 ? 2 : 1),
            earlier(rank <= 2 ? 3 : 2)};
}

// What some sequences take, make and leave.
struct Advance {
    RecentOffsets recent;
    uint32_t literals;
    uint32_t bytes;
    uint32_t sources;

    __device__ __forceinline__ Advance operator+(const Advance &later) const {
        return {recent + later.recent, literals + later.literals, bytes + later.bytes,
                sources + later.sources};
    }
};

struct ExecutionSpace {
    Advance of_warps[block_warps];
    OutputSpace output;
};

// An inclusive scan over the thread block, which also gives the total.
__device__ __forceinline__ Advance scan_block(Advance own, Advance *of_warps, Advance *total) {
    const unsigned lane = warp::lane_id(), number = warp::warp_id();
    own = warp::inclusive_scan(own);
    if (lane == warp::warp_size - 1)
        of_warps[number] = own;
    __syncthreads();
    Advance warps = of_warps[lane % block_warps];
#pragma unroll
    for (unsigned delta = 1; delta < block_warps; delta *= 2) {
        const Advance earlier = warp::shuffle_up(warps, delta);
        if (lane >= delta)
            warps = earlier + warps;
    }
    *total = warp::get_from_lane(warps, block_warps - 1);
    return number == 0 ? own : warp::get_from_lane(warps, (number - 1) % block_warps) + own;
}

struct Execution {
    ExecutionSpace *space;
    uint8_t *out;
    RecentOffsets recent;
    const uint8_t *literals;
    Progression done; // in the block's literals, and in the page
    Progression end;
};

// All threads must call, with a sequence or with zeros.
__device__ __forceinline__ bool execute_sequences(Execution *execution, CodedSequence sequence) {
    const Progression done = execution->done;
    const uint32_t literals = sequence.literal_length, copied = sequence.copy_length;
    Advance own = {effect_of(sequence), literals, literals + copied,
                   (literals != 0 ? 1U : 0U) + (copied != 0)},
            total;
    if (threadIdx.x == 0)
        own.recent = execution->recent + own.recent;
    const Advance end = scan_block(own, execution->space->of_warps, &total);
    const uint32_t offset = end.recent.first;
    TRY(!__syncthreads_or(done.in + end.literals > execution->end.in ||
                          done.out + end.bytes > execution->end.out ||
                          (copied != 0 && offset - 1 >= done.out + end.bytes - copied)));
    execution->recent = total.recent;
    execution->done = {done.in + total.literals, done.out + total.bytes};
    write_output({done.in + end.literals - literals, literals, copied, offset,
                  end.bytes - own.bytes, end.sources - own.sources},
                 {execution->literals, execution->out, done.out, total.bytes},
                 &execution->space->output);
    return true;
}

__device__ __forceinline__ bool execute_block(Execution *execution, const uint64_t *sequences,
                                              uint32_t count) {
    const auto load = [&](uint32_t first) {
        return first + threadIdx.x < count ? sequences[first + threadIdx.x] : 0;
    };
    uint64_t ahead = load(0);
    // The last round has the literals that the sequences left.
    for (uint32_t first = 0; first < count + block_threads; first += block_threads) {
        CodedSequence own = CodedSequence::unpack(ahead);
        ahead = load(first + block_threads);
        if (first >= count && threadIdx.x == 0)
            own = {execution->end.in - execution->done.in};
        TRY(execute_sequences(execution, own));
    }
    return true;
}

// All threads must call, and the first warp's answer counts.
__device__ __forceinline__ bool execute_frame(const Expansion &page, ExecutionSpace *space) {
    if (threadIdx.x < round_words)
        space->output.starts[threadIdx.x] = 0;
    Execution execution = {space, page.out, {1, 4, 8}};
    FrameWalk walk = open_frame(page);
    for (const Block &block = walk.block; next_block(&walk);) {
        execution.literals =
            block.form == LiteralForm::raw ? block.literals.at : block.decoded_literals(page);
        execution.done.in = 0;
        execution.end = {block.literal_count,
                         min(execution.done.out + walk.block_limit, page.out_size)};
        TRY(execute_block(&execution, block.decoded_sequences(page), block.sequence_count));
    }
    return execution.done.out == page.out_size &&
           (!walk.has_checksum || warp::warp_id() != 0 ||
            checksum_of(page.out, page.out_size) == walk.rest.integer(4));
}

} // namespace bitfilter::zstd
