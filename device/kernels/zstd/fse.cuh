// Finite state entropy: a table's row gives a symbol, and the range of rows in which the next bits
// of the stream pick the following one. All lanes must call the functions that make tables.
#pragma once

#include "device/kernels/page_bytes.cuh"

namespace bitfilter::zstd {

constexpr unsigned most_symbols = 2 * warp::warp_size;

// A stream is read from its end, where a 1 marks the first bit. A frame's header precedes every
// stream, so five bytes before one can be loaded.
struct BackwardBits {
    const uint8_t *start;
    int32_t left; // negative once too many were taken, or if there is no mark

    __device__ __forceinline__ explicit BackwardBits(PageCursor stream) : start(stream.at) {
        const uint32_t last = stream.left ? stream.at[stream.left - 1] : 0;
        left = last ? static_cast<int32_t>(8 * (stream.left - 1) + warp::last_lane_in(last)) : -1;
    }

    // The next 33 bits, the first of them highest. `left` must not be negative.
    __device__ __forceinline__ uint64_t peek() const {
        return load_40(start - 5 + (left + 7) / 8) >> (left + 7) % 8 << 31;
    }

    __device__ __forceinline__ uint32_t take(unsigned width) {
        const uint64_t bits = left >= 0 ? peek() >> 1 >> (63 - width) : 0;
        left -= static_cast<int32_t>(width);
        return static_cast<uint32_t>(bits);
    }
};

// Each symbol's share of 2^log rows. A lane has those of two symbols, 32 apart. A share of -1 is a
// symbol too rare for a whole row.
struct Distribution {
    unsigned log;
    int shares[2];
};

// False unless the shares add up, within so many symbols.
__device__ __forceinline__ bool read_distribution(PageCursor *description, unsigned symbols,
                                                  unsigned most_log, Distribution *distribution) {
    const uint8_t *bytes = description->at;
    *distribution = {load_bits(bytes, 0, 4) + 5};
    TRY(distribution->log <= most_log);
    uint32_t at = 4, rows_left = 1U << distribution->log;
    for (unsigned symbol = 0; rows_left != 0;) {
        TRY(symbol < symbols && at / 8 < description->left);
        // A number up to rows_left + 1. The spare values of its width let small ones drop a bit.
        const unsigned width = warp::last_lane_in(rows_left + 1) + 1;
        const uint32_t spare = (1U << width) - 2 - rows_left, half = 1U << (width - 1);
        const uint32_t bits = load_bits(bytes, at, width), low = bits & (half - 1);
        const uint32_t value = low < spare || bits < half ? low : bits - spare;
        at += width - (low < spare);
        if (symbol == warp::lane_id())
            distribution->shares[0] = static_cast<int>(value) - 1;
        if (symbol == warp::lane_id() + warp::warp_size)
            distribution->shares[1] = static_cast<int>(value) - 1;
        rows_left -= value ? value - 1 : 1;
        symbol++;
        for (uint32_t zeros = value == 1 ? 3 : 0; zeros == 3 && symbol < symbols; at += 2)
            symbol += zeros = load_bits(bytes, at, 2);
    }
    return !description->take((at + 7) / 8).failed;
}

// For a warp, while it makes a table.
struct TableWorkspace {
    uint16_t share_ends[most_symbols];
    uint16_t next_numbers[most_symbols];
};

// Leaves just its symbol in each row. Rare symbols take the last rows. The others take theirs in
// turn, along a stride that visits every row once.
__device__ __forceinline__ void spread_symbols(const Distribution &distribution, uint32_t *rows,
                                               TableWorkspace *workspace) {
    const unsigned lane = warp::lane_id();
    const uint32_t size = 1U << distribution.log, stride = size / 2 + size / 8 + 3;
    uint32_t common_rows = size, shared_out = 0;
#pragma unroll
    for (unsigned half = 0; half < 2; half++) {
        const unsigned symbol = half * warp::warp_size + lane;
        const int share = distribution.shares[half];
        const warp::LaneMask rare = warp::lanes_satisfying(share < 0);
        if (share < 0)
            rows[common_rows - 1 - warp::lane_index_among(rare)] = symbol;
        common_rows -= warp::num_lanes_in(rare);
        const uint32_t end = shared_out + warp::inclusive_scan(share < 0 ? 0U : share);
        workspace->share_ends[symbol] = static_cast<uint16_t>(end);
        workspace->next_numbers[symbol] = static_cast<uint16_t>(share < 0 ? 1 : share);
        shared_out = warp::get_from_last_lane(end);
    }
    __syncwarp();
    for (uint32_t visit = lane, taken = 0; visit < size; visit += warp::warp_size) {
        const uint32_t row = visit * stride & (size - 1);
        const warp::LaneMask taking = warp::lanes_satisfying(row < common_rows);
        const uint32_t turn = taken + warp::lane_index_among(taking);
        taken += warp::num_lanes_in(taking);
        unsigned symbol = 0;
        for (unsigned step = most_symbols / 2; step != 0; step /= 2)
            symbol += workspace->share_ends[symbol + step - 1] <= turn ? step : 0;
        if (row < common_rows)
            rows[row] = symbol;
    }
    __syncwarp();
}

// A table's row, in one word. The sum of three rows has the sums of their widths.
struct Row {
    uint32_t word;

    // `next` is the first row that may follow. `extra_width` is that of the symbol's own bits.
    static __device__ __forceinline__ uint32_t pack(uint32_t symbol, uint32_t state_width,
                                                    uint32_t extra_width, uint32_t next) {
        return next << 20 | symbol << 12 | (state_width + extra_width) << 5 | state_width;
    }

    __device__ __forceinline__ uint32_t state_width() const {
        return word & 31;
    }

    __device__ __forceinline__ uint32_t whole_width() const {
        return word >> 5 & 127;
    }

    __device__ __forceinline__ uint32_t symbol() const {
        return word >> 12 & 63;
    }

    // The low state_width() of `bits` count.
    __device__ __forceinline__ uint32_t next(uint32_t bits) const {
        return (word >> 20) + (bits & ~(~0U << state_width()));
    }
};

// Fills the rows of `table` from number `first` on. A symbol with n rows numbers them from n, in
// order, and a row reads as many bits as bring its number up to the table's size.
template <typename ExtraWidth>
__device__ __forceinline__ void make_table(const Distribution &distribution, uint32_t *table,
                                           uint32_t first, TableWorkspace *workspace,
                                           ExtraWidth extra_width) {
    const uint32_t size = 1U << distribution.log;
    uint32_t *rows = table + first;
    spread_symbols(distribution, rows, workspace);
    for (uint32_t row = warp::lane_id(); row < size; row += warp::warp_size) {
        const uint32_t symbol = rows[row];
        const warp::LaneMask peers = warp::lanes_agreeing_on(symbol);
        const uint32_t number = workspace->next_numbers[symbol] + warp::lane_index_among(peers);
        const uint32_t width = distribution.log - warp::last_lane_in(number);
        rows[row] = Row::pack(symbol, width, extra_width(symbol), first + (number << width) - size);
        __syncwarp();
        if (warp::lane_id() == warp::last_lane_in(peers))
            workspace->next_numbers[symbol] = static_cast<uint16_t>(number + 1);
        __syncwarp();
    }
}

} // namespace bitfilter::zstd
