// The predicate kernel: a warp runs a program's tests on a tile. Once a test has left its bits in
// the lanes, all logic costs one instruction for 1,024 rows. host/expr/program.h has the machine.
#pragma once

#include "device/kernels/code_tests.cuh"
#include "device/kernels/text_sieve.cuh"
#include "device/kernels/word_values.cuh"
#include "device/kernels/zone_shift.cuh"

namespace bitfilter {

struct WarpPair {
    uint32_t is_true;
    uint32_t unknown;
};

struct WarpFrame {
    WarpPair pair;
    uint32_t open;
};

// A warp's counts for the first 32 results, one in each lane, so that they cost no atomics until
// the warp has finished. Later results go to memory tile by tile.
struct WarpTallies {
    Tally *tallies;
    uint32_t true_rows = 0;
    uint32_t unknown_rows = 0;

    __device__ __forceinline__ void add(uint32_t result, WarpPair pair) {
        const uint32_t both =
            warp::sum(warp::num_lanes_in(pair.is_true) | warp::num_lanes_in(pair.unknown) << 16);
        if (result >= warp::warp_size && warp::lane_id() == 0)
            publish(result, both & 0xffff, both >> 16);
        if (result == warp::lane_id()) {
            true_rows += both & 0xffff;
            unknown_rows += both >> 16;
        }
    }

    __device__ __forceinline__ void finish() const {
        publish(warp::lane_id(), true_rows, unknown_rows);
    }

  private:
    __device__ __forceinline__ void publish(uint32_t result, uint32_t passed,
                                            uint32_t unknown) const {
        if (passed != 0)
            atomicAdd(&tallies[result].true_rows, passed);
        if (unknown != 0)
            atomicAdd(&tallies[result].unknown_rows, unknown);
    }
};

template <Demand demand>
__device__ __forceinline__ WarpPair test_operand(const Operand *operands, const Test &test,
                                                 uint32_t tile) {
    const Operand &operand = operands[test.operand];
    const StoredCodes codes = codes_of(operand);
    const uint32_t valid = load_word(operand.validity, tile);
    uint32_t is_true = ~0U;
    if (test.op == TEST_RANGE)
        is_true = codes_in_range<demand>(codes, tile, {test.low, test.span});
    else if (test.op == TEST_CODE_SET)
        is_true = codes_in_set(codes, tile, operands[test.other].validity,
                               static_cast<uint32_t>(test.span));
    return {is_true & valid, ~valid};
}

template <Demand demand>
__device__ __forceinline__ WarpPair test_value(const Program &program, const Test &test,
                                               uint32_t tile, uint32_t open, bool &overflowed) {
    uint32_t unknown = 0;
    const uint32_t is_true = warp::compute_predicate_at_warp_stride<1>([&](unsigned step) {
        if (warp::get_from_lane(open, step % TILE_STEPS) == 0)
            return false;
        Value value = value_of_narrow(0);
        if constexpr (demand == Demand::zones)
            value = value_run_in_warp(program.instructions + test.operand, test.count,
                                      program.operands, row_at(tile, step), has_row_at(open, step));
        else if (has_row_at(open, step))
            value = value_run(program.instructions + test.operand, test.count, program.operands,
                              row_at(tile, step));
        overflowed |= (value.flags & VALUE_OVERFLOWED) != 0;
        const uint32_t flagged = warp::lanes_satisfying(value.flags != 0);
        unknown = step == warp::lane_id() ? flagged : unknown;
        return value.low != 0;
    });
    return {is_true & ~unknown, unknown};
}

// The host leaves one in a TEST_VALUE's `other`. With a needle, `low` has its bytes and `span` its
// mask, and the first instruction loads the text.
enum Shortcut : uint32_t { no_shortcut, by_words, by_needle };

__device__ __forceinline__ WarpPair test_words(WordValue value, uint32_t tile, uint32_t open) {
    const uint32_t valid = value.valid_rows(tile);
    if (warp::no_lanes_satisfy((valid & open) != 0))
        return {0, ~valid};
    uint64_t words[word_steps] = {};
    const uint32_t is_true = warp::compute_predicate_at_warp_stride<word_steps>([&](unsigned step) {
        if (step % word_steps == 0)
            value.compute(tile, step, words);
        return words[step % word_steps] != 0;
    });
    return {is_true & valid, ~valid};
}

template <Demand demand>
__device__ __forceinline__ WarpPair test_value_by_shortcut(const Program &program, const Test &test,
                                                           uint32_t tile, uint32_t open,
                                                           bool &overflowed) {
    const Instruction *instructions = program.instructions + test.operand;
    if constexpr (demand == Demand::values) {
        if (test.other == by_words)
            return test_words({instructions, test.count, program.operands}, tile, open);
    }
    if (test.other == by_needle &&
        warp::sum(warp::num_lanes_in(open)) >= TILE_ROWS / rows_per_sifted_text) {
        const Operand &text = program.operands[instructions->operand];
        const Needle needle = {static_cast<uint32_t>(test.low), static_cast<uint32_t>(test.span)};
        const uint32_t nulls = ~load_word(text.validity, tile);
        open &= rows_with_needle(text, tile, needle) | nulls;
        if (warp::no_lanes_satisfy((open & ~nulls) != 0))
            return {0, nulls};
    }
    return test_value<demand>(program, test, tile, open, overflowed);
}

__device__ __forceinline__ WarpPair combine(WarpPair left, WarpPair right, bool conjunction) {
    const uint32_t maybe_left = left.is_true | left.unknown;
    const uint32_t maybe_right = right.is_true | right.unknown;
    const uint32_t is_true =
        conjunction ? left.is_true & right.is_true : left.is_true | right.is_true;
    return {is_true,
            (conjunction ? maybe_left & maybe_right : maybe_left | maybe_right) & ~is_true};
}

__device__ __forceinline__ void store_result(const SelectTask &task, uint32_t result, uint32_t tile,
                                             uint32_t word) {
    if (task.bitmaps)
        store_word(task.bitmaps + result * (bitmap_bytes(task.rows) / sizeof *task.bitmaps), tile,
                   word);
}

template <Demand demand>
__device__ __forceinline__ void run_tests(const SelectTask &task, uint32_t tile, uint32_t open,
                                          WarpTallies &tallies) {
    const Program &program = task.program;
    WarpFrame frames[TEST_STACK_DEPTH];
    unsigned depth = 0;
    WarpPair pair = {0, 0};
    bool overflowed = false;
    for (uint32_t next = 0; next < program.test_count; next++) {
        const Test test = program.tests[next];
        const uint32_t op = test.op;
        if (op == TEST_PRESENT || op == TEST_RANGE || op == TEST_CODE_SET) {
            pair = test_operand<demand>(program.operands, test, tile);
        } else if (op == TEST_RESULT) {
            store_result(task, test.operand, tile, pair.is_true & open);
            tallies.add(test.operand, {pair.is_true & open, pair.unknown & open});
            if (overflowed)
                task.tallies[test.operand].overflowed = 1;
            overflowed = false;
        } else if (op == TEST_AND_THEN || op == TEST_OR_ELSE) {
            const uint32_t undecided =
                open & (op == TEST_AND_THEN ? pair.is_true | pair.unknown : ~pair.is_true);
            if (warp::no_lanes_satisfy(undecided != 0)) {
                next += test.count;
                continue;
            }
            frames[depth++] = {pair, open};
            open = undecided;
        } else if (op == TEST_AND || op == TEST_OR) {
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the stack is balanced
            const WarpFrame left = frames[--depth];
            pair = combine(left.pair, pair, op == TEST_AND);
            open = left.open;
        } else if (op == TEST_NOT) {
            pair.is_true = ~(pair.is_true | pair.unknown);
        } else if (op == TEST_IS_UNKNOWN) {
            pair = {pair.unknown, 0};
        } else if (op == TEST_CONSTANT) {
            pair = {test.low == TRUTH_TRUE ? ~0U : 0, test.low == TRUTH_UNKNOWN ? ~0U : 0};
        } else if constexpr (demand >= Demand::values) {
            pair = test_value_by_shortcut<demand>(program, test, tile, open, overflowed);
        }
    }
}

// The tallies start at zero.
template <Demand demand>
__global__ __launch_bounds__(block_threads,
                             demand == Demand::narrow_codes
                                 ? 4
                                 : 3) void predicate_kernel(const SelectTask *__restrict__ tasks) {
    const SelectTask task = tasks[blockIdx.y];
    WarpTallies tallies = {task.tallies};
    for_each_tile(task.rows, [&](uint32_t tile) {
        const uint32_t open = rows_within(task.within, task.rows, tile);
        if (warp::some_lanes_satisfy(open != 0))
            run_tests<demand>(task, tile, open, tallies);
        else
            for (uint32_t result = 0; result < task.program.result_count; result++)
                store_result(task, result, tile, 0);
    });
    tallies.finish();
}

} // namespace bitfilter
