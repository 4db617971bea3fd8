// Makes a page from its blocks' decoded literals and sequences, with one warp: a copy may reach
// into any earlier block.
#pragma once

#include "device/kernels/sequences.cuh"
#include "device/kernels/zstd/checksum.cuh"
#include "device/kernels/zstd/sequences.cuh"

namespace bitfilter::zstd {

// The three offsets that were used last, after some sequences. Each is a number, or else refers to
// one of the three from before those sequences, less a little. So the effects of two runs of
// sequences can be joined, and a scan gives each lane its offset.
struct RecentOffsets {
    uint32_t first, second, third;

    static constexpr uint32_t reference_shift = 30, bias = warp::warp_size;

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

struct Execution {
    uint8_t *out;
    RecentOffsets recent;
    const uint8_t *literals;
    Progression done; // in the block's literals, and in the page
    Progression end;
};

// All lanes must call, with a sequence or with zeros.
__device__ __forceinline__ bool execute_sequences(Execution *execution, CodedSequence own) {
    // 32 sequences of 64-bit numbers mostly fit this many steps.
    constexpr unsigned steps_in_round = 10;
    const Progression done = execution->done;
    RecentOffsets effect = effect_of(own);
    if (warp::lane_id() == 0)
        effect = execution->recent + effect;
    const RecentOffsets recent = warp::inclusive_scan(effect);
    const uint32_t length = own.literal_length + own.copy_length;
    const uint32_t literals_end = warp::inclusive_scan(own.literal_length);
    const uint32_t end = warp::inclusive_scan(length), first = end - length;
    const bool is_sound =
        done.in + literals_end <= execution->end.in && done.out + end <= execution->end.out &&
        (own.copy_length == 0 || recent.first - 1 < done.out + first + own.literal_length);
    TRY(warp::all_lanes_satisfy(is_sound));
    const Progression made = warp::get_from_last_lane(Progression{literals_end, end});
    execution->recent = warp::get_from_last_lane(recent);
    execution->done = {done.in + made.in, done.out + made.out};
    write_sequences<steps_in_round>({done.in + literals_end - own.literal_length,
                                     own.literal_length, own.copy_length, recent.first, first},
                                    made.out, execution->literals, execution->out, done.out);
    return true;
}

__device__ __forceinline__ bool execute_block(Execution *execution, const uint64_t *sequences,
                                              uint32_t count) {
    const auto load = [&](uint32_t first) {
        return first + warp::lane_id() < count ? sequences[first + warp::lane_id()] : 0;
    };
    uint64_t ahead = load(0);
    // The last round has the literals that the sequences left.
    for (uint32_t first = 0; first < count + warp::warp_size; first += warp::warp_size) {
        CodedSequence own = CodedSequence::unpack(ahead);
        ahead = load(first + warp::warp_size);
        if (first >= count && warp::lane_id() == 0)
            own = {execution->end.in - execution->done.in};
        TRY(execute_sequences(execution, own));
    }
    return true;
}

__device__ __forceinline__ bool execute_frame(const Expansion &page) {
    Execution execution = {page.out, {1, 4, 8}};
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
           (!walk.has_checksum || checksum_of(page.out, page.out_size) == walk.rest.integer(4));
}

} // namespace bitfilter::zstd
