// The search kernel: finds each row's key in a table. host/backend/search.h says what a match is.
#pragma once

#include "device/kernels/codes.cuh"
#include "device/kernels/sorted_codes.cuh"

namespace bitfilter {

// Integers that are plain or offsets have the code (item ^ flips) + addend, which is quick to load.
SHARED_INLINE bool has_linear_codes(const KeyTable &table, const Operand &key) {
    return !table.hashed && key.domain == DOMAIN_INTEGER && key.encoding != ENCODING_DICTIONARY &&
           key.width != 0;
}

// Each kind of needle has a loader, which fills in a lane's searches for some consecutive steps.

struct LinearNeedles {
    StoredCodes codes;
    uint64_t flips;
    uint64_t addend;

    __device__ __forceinline__ LinearNeedles(const KeyTable &, const Operand *key)
        : codes(codes_of(*key)) {
        const bool is_plain = key->encoding == ENCODING_PLAIN;
        flips = is_plain && key->is_signed ? uint64_t{1} << (key->width - 1) : 0;
        addend = (is_plain ? 0 - flips : static_cast<uint64_t>(key->base)) +
                 (key->is_signed ? SIGN_BIT : 0);
    }

    __device__ __forceinline__ void operator()(uint32_t tile, unsigned first_step,
                                               Searches &searches) const {
        const auto load = [&](auto read) {
            FOR_EACH_NEEDLE (i)
                searches.needle[i] = (read(first_step + i, warp::lane_id()) ^ flips) + addend;
        };
        if (codes.width > 32)
            with_wide_reader(codes, tile, load);
        else
            with_narrow_reader(codes, tile, load);
    }
};

struct AnyNeedles {
    const KeyTable &table;
    const Operand *keys;

    __device__ __forceinline__ void operator()(uint32_t tile, unsigned first_step,
                                               Searches &searches) const {
#pragma unroll 1
        for (unsigned i = 0; i < needles_at_once; i++) {
            searches.needle[i] = 0;
            searches.is_wanted[i] =
                searches.is_wanted[i] &&
                key_code(&table, keys, row_at(tile, first_step + i), &searches.needle[i]);
        }
    }
};

// As a Ranker, for the needles that are equal to a code: one read each.
struct BitmapRanker {
    RankedCodes index;

    __device__ __forceinline__ void operator()(Searches &searches) const {
        RankedBits words[needles_at_once];
        FOR_EACH_NEEDLE (i)
            words[i] =
                searches.is_wanted[i] ? *ranked_word(index, searches.needle[i]) : RankedBits{};
        FOR_EACH_NEEDLE (i) {
            const uint32_t onwards = words[i].bits >> searches.needle[i] % RANKED_BITS;
            searches.is_equal[i] = onwards & 1;
            searches.rank[i] = words[i].end - __popc(onwards >> 1);
        }
    }
};

__device__ __forceinline__ BitmapRanker load_ranker(const RankedCodes &index) {
    return {index};
}

// Leaves each search's match in its `rank`.
__device__ __forceinline__ void find_matches(const KeyTable &table, const Operand *needles,
                                             uint32_t first_row, Searches &searches) {
    FOR_EACH_NEEDLE (i)
        searches.rank[i] = key_match(&table, needles, first_row + i * TILE_LANES, searches.rank[i],
                                     searches.is_equal[i]);
}

__device__ __forceinline__ void store_bits(uint64_t *bitmap, uint32_t first_row,
                                           const uint32_t (&matches)[needles_at_once]) {
    static_assert(needles_at_once == 4);
    const auto found = [&](unsigned i) { return warp::lanes_satisfying(matches[i] != NO_ROW); };
    const uint4 words = {found(0), found(1), found(2), found(3)};
    if (warp::lane_id() == 0)
        *reinterpret_cast<uint4 *>(bitmap + first_row / 64) = words;
}

__device__ __forceinline__ void store_matches(const SearchTask &task, uint32_t first_row,
                                              const Searches &searches) {
    uint32_t codes[needles_at_once];
    FOR_EACH_NEEDLE (i)
        codes[i] = searches.rank[i];
    store_bits(task.found, first_row, codes);
    for (uint32_t number = 0; number < task.output_count; number++) {
        const SearchOutput output = task.outputs[number];
        FOR_EACH_NEEDLE (i)
            codes[i] = searches.rank[i] == NO_ROW ? NO_ROW : output_code(&output, searches.rank[i]);
        FOR_EACH_NEEDLE (i)
            output_store(&output, first_row + i * TILE_LANES, codes[i]);
        store_bits(output.validity, first_row, codes);
    }
}

// Linear needles in a table without ends get a kernel of their own, which needs far fewer
// registers.
template <bool is_linear, typename Codes>
__global__ __launch_bounds__(block_threads, is_linear ? 4 : 2) void search_kernel(
    KeyTable table, const Codes index, const SearchTask *__restrict__ tasks) {
    if (is_linear || std::is_same_v<Codes, RankedCodes>) {
        table.hashed = table.matches_nulls = false;
        table.ends = nullptr;
    }
    const SearchTask &task = tasks[blockIdx.y];
    const auto rank = load_ranker(index);
    const std::conditional_t<is_linear, LinearNeedles, AnyNeedles> load_needles{table,
                                                                                task.needles};
    for_each_tile(task.rows, [&](uint32_t tile) {
        const uint32_t wanted =
            rows_within(task.within, task.rows, tile) &
            (table.matches_nulls ? ~0U : load_word(task.needles->validity, tile));
        const bool is_whole = warp::all_lanes_satisfy(wanted == ~0U);
#pragma unroll 1
        for (unsigned first = 0; first < TILE_STEPS; first += needles_at_once) {
            Searches searches;
            FOR_EACH_NEEDLE (i)
                searches.is_wanted[i] = is_whole || has_row_at(wanted, first + i);
            load_needles(tile, first, searches);
            rank(searches);
            find_matches(table, task.needles, row_at(tile, first), searches);
            store_matches(task, row_at(tile, first), searches);
        }
    });
}

} // namespace bitfilter
