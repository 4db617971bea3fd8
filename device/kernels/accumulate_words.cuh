// The kernel that adds rows' values to their groups' totals, where those values are words and most
// rows are selected. With few indexes a block gathers its rows in shared memory, in as many copies
// of their totals as fit, so that lanes seldom meet at one.
#pragma once

#include "device/kernels/accumulate.cuh"
#include "device/kernels/word_values.cuh"

namespace bitfilter {

// A block's rows cannot take an exact sum past 96 bits.
struct SharedTotals {
    static constexpr unsigned count = 2048;
    Word words[count];
    uint32_t carries[count];
    uint32_t has_values[count];

    __device__ __forceinline__ void add(const Accumulation &accumulation, unsigned place,
                                        const GpuTotal &part) {
        atomicOr(has_values + place, 1U);
        if (accumulation.form == AccumulatorForm::real_sum) {
            atomicAdd(reinterpret_cast<double *>(words + place), value_real({part.limbs[0]}));
        } else if (accumulation.form == AccumulatorForm::extreme_code) {
            atomicMax(words + place, part.limbs[0]);
        } else {
            // Shared memory adds only 32 bits by itself.
            auto *halves = reinterpret_cast<uint32_t *>(words + place);
            const auto low = static_cast<uint32_t>(part.limbs[0]);
            const int64_t upper =
                (static_cast<int64_t>(part.limbs[0]) >> 32) + (atomicAdd(halves, low) + low < low);
            if (upper == 0)
                return;
            const auto middle = static_cast<uint32_t>(upper);
            const uint32_t high = static_cast<uint32_t>(upper >> 32) +
                                  (atomicAdd(halves + 1, middle) + middle < middle);
            if (high != 0)
                atomicAdd(carries + place, high);
        }
    }

    __device__ __forceinline__ GpuTotal at(unsigned place) const {
        const int64_t high = static_cast<int32_t>(carries[place]);
        return {{words[place], static_cast<Word>(high), static_cast<Word>(high >> 63)},
                has_values[place]};
    }
};

// Calls `function(index, part)` in all lanes, for each step of the block's tiles. A row that does
// not count has a part without values.
template <typename Function>
__device__ __forceinline__ void for_each_word_part(const AccumulateTask &task,
                                                   const Accumulation &accumulation,
                                                   Function function) {
    const RowGroups &groups = task.groups;
    const WordValue value = {task.program.instructions, task.program.instruction_count,
                             task.program.operands};
    for_each_tile(groups.rows, [&](uint32_t tile) {
        const uint32_t counted =
            rows_within(groups.selection, groups.rows, tile) & value.valid_rows(tile);
        if (warp::no_lanes_satisfy(counted != 0))
            return;
#pragma unroll 1
        for (unsigned first = 0; first < TILE_STEPS; first += word_steps) {
            uint32_t indexes[word_steps];
            uint64_t words[word_steps] = {};
            groups.find_indexes(tile, first, warp::lane_id(), indexes);
            value.compute(tile, first, words);
#pragma unroll
            for (unsigned i = 0; i < word_steps; i++)
                function(indexes[i],
                         has_row_at(counted, first + i)
                             ? accumulation.total_of(value_of_wide(static_cast<int64_t>(words[i])))
                             : GpuTotal{});
        }
    });
}

// Every task has at most SharedTotals::count indexes.
static __global__ __launch_bounds__(block_threads, 3) void accumulate_few_kernel(
    GpuTotals totals, const AccumulateTask *__restrict__ tasks) {
    __shared__ SharedTotals shared;
    const AccumulateTask &task = tasks[blockIdx.y];
    const Accumulation accumulation = totals.accumulations[task.accumulator];
    const uint32_t indexes = task.groups.index_count;
    const unsigned copy_bits =
        warp::last_lane_in(min(SharedTotals::count / indexes, block_threads));
    const auto places = static_cast<unsigned>(round_up(indexes << copy_bits, warp::warp_size));
    for (unsigned place = threadIdx.x; place < places; place += block_threads)
        shared.words[place] = shared.carries[place] = shared.has_values[place] = 0;
    __syncthreads();
    const unsigned copy = threadIdx.x & ((1U << copy_bits) - 1);
    for_each_word_part(task, accumulation, [&](uint32_t index, const GpuTotal &part) {
        if (part.has_values)
            shared.add(accumulation, (index << copy_bits) + copy, part);
    });
    __syncthreads();
    for (unsigned place = threadIdx.x; place < places; place += block_threads) {
        const uint32_t index = place >> copy_bits;
        task.publish(totals, accumulation, index,
                     join_peers(accumulation, index, shared.at(place), warp::full_warp));
    }
}

static __global__ __launch_bounds__(block_threads, 4) void accumulate_many_kernel(
    GpuTotals totals, const AccumulateTask *__restrict__ tasks) {
    const AccumulateTask &task = tasks[blockIdx.y];
    const Accumulation accumulation = totals.accumulations[task.accumulator];
    for_each_word_part(task, accumulation, [&](uint32_t index, GpuTotal part) {
        // Two neighbours agree if keys come in runs, and now and then if one is frequent.
        if (warp::some_lanes_satisfy(warp::shuffle_xor(index, 1) == index && part.has_values))
            part = join_peers(accumulation, index, part, warp::full_warp);
        task.publish(totals, accumulation, index, part);
    });
}

} // namespace bitfilter
