// The search kernel: finds each row's key in a table. host/backend/search.h says what a match is.
#pragma once

#include "device/kernels/sorted_codes.cuh"

namespace bitfilter {

struct Needle {
    uint64_t code;
    bool can_match;
};

// The needles of any key.
struct HashedNeedles {
    const KeyTable &table;
    const Operand *keys;

    __device__ __forceinline__ Needle operator()(uint32_t row) const {
        Needle needle;
        needle.can_match = key_code(&table, keys, row, &needle.code);
        return needle;
    }
};

// The needles of one number, with its operand in registers. The rows are not NULL.
struct NumberNeedles {
    Operand key;

    __device__ __forceinline__ Needle operator()(uint32_t row) const {
        const Value value = key.encoding == ENCODING_PLAIN
                                ? operand_entry(&key, row)
                                : operand_decode(&key, operand_code(&key, row));
        return {number_code(&key, value), key.domain != DOMAIN_REAL || !isnan(value_real(value))};
    }
};

__device__ __forceinline__ void store_outputs(const SearchTask &task, uint32_t row,
                                              uint32_t match) {
    for (const SearchOutput *output = task.outputs; output < task.outputs + task.output_count;
         output++) {
        const uint32_t code =
            match == NO_ROW || !output->code_of_row ? match : __ldg(output->code_of_row + match);
        output->codes[row] = code == NO_ROW ? 0 : code;
        const uint32_t valid = warp::lanes_satisfying(code != NO_ROW);
        if (warp::lane_id() == 0)
            reinterpret_cast<uint32_t *>(output->validity)[row / TILE_LANES] = valid;
    }
}

template <typename Needles>
__device__ __forceinline__ void search_tiles(const KeyTable &table, const Ranker &ranker,
                                             const SearchTask &task, const Needles &needles) {
    for_each_tile(task.rows, [&](uint32_t tile) {
        const uint32_t wanted =
            rows_within(task.within, task.rows, tile) & load_word(task.needles->validity, tile);
        const auto needle_at = [&](unsigned step) {
            return has_row_at(wanted, step) && step < TILE_STEPS ? needles(row_at(tile, step))
                                                                 : Needle{0, false};
        };
        // The next needle is on its way while this one is searched for.
        Needle next = needle_at(0);
        const uint32_t found = warp::compute_predicate_at_warp_stride<1>([&](unsigned step) {
            const Needle needle = next;
            next = needle_at(step + 1);
            const uint32_t row = row_at(tile, step);
            const Rank rank = ranker(needle.code, needle.can_match);
            const uint32_t match = key_match(&table, task.needles, row, rank.at_most, rank.equal);
            store_outputs(task, row, match);
            return match != NO_ROW;
        });
        store_word(task.found, tile, found);
    });
}

template <bool hashed>
__global__
__launch_bounds__(block_threads) void search_kernel(KeyTable table, const SortedCodes index,
                                                    const SearchTask *__restrict__ tasks) {
    table.hashed = hashed; // as a constant
    const SearchTask &task = tasks[blockIdx.y];
    const Ranker ranker = load_ranker(index);
    if constexpr (hashed)
        search_tiles(table, ranker, task, HashedNeedles{table, task.needles});
    else
        search_tiles(table, ranker, task, NumberNeedles{*task.needles});
}

} // namespace bitfilter
