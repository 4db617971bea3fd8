// Decodes a block's literals with one warp. A lane takes each of its Huffman streams.
#pragma once

#include "device/kernels/zstd/frame.cuh"
#include "device/kernels/zstd/fse.cuh"

namespace bitfilter::zstd {

constexpr unsigned longest_code = 11, byte_values = 256, most_weights_log = 6;

struct LiteralSpace {
    uint16_t codes[1 << longest_code]; // for each start of a stream: its byte, and its code's width
    uint8_t weights[byte_values];      // a byte has 2^weight / 2 of `codes`
    uint32_t weight_table[1 << most_weights_log];
    TableWorkspace workspace;
};

// Two states take turns until the stream has run out. Gives the number of weights, or 0.
__device__ __forceinline__ uint32_t decode_weights(PageCursor stream, unsigned log,
                                                   LiteralSpace *space) {
    BackwardBits bits(stream);
    uint32_t state = bits.take(log), other = bits.take(log), count = 0;
    for (; bits.left >= 0 && count < byte_values - 2; count++) {
        const Row row = {space->weight_table[state]};
        space->weights[count] = static_cast<uint8_t>(row.symbol());
        state = other;
        other = row.next(bits.take(row.state_width()));
    }
    TRY(count != 0 && bits.left < 0);
    space->weights[count] = static_cast<uint8_t>(Row{space->weight_table[state]}.symbol());
    return count + 1;
}

// Gives the number of those that are stated, or 0.
__device__ __forceinline__ uint32_t read_weights(PageCursor *tree, LiteralSpace *space) {
    constexpr uint32_t first_direct = 128;
    const uint32_t header = tree->integer(1);
    if (header >= first_direct) {
        const uint32_t count = header - first_direct + 1;
        const PageCursor pairs = tree->take((count + 1) / 2);
        TRY(!pairs.failed);
        for (uint32_t i = warp::lane_id(); i < count; i += warp::warp_size)
            space->weights[i] = static_cast<uint8_t>(load_bits(pairs.at, 4 * (i ^ 1), 4));
        return count;
    }
    PageCursor stream = tree->take(header);
    Distribution distribution;
    TRY(read_distribution(&stream, longest_code + 1, most_weights_log, &distribution));
    make_table(distribution, space->weight_table, 0, &space->workspace,
               [](uint32_t) { return 0U; });
    return warp::sum(warp::lane_id() == 0 ? decode_weights(stream, distribution.log, space) : 0);
}

// Gives the width of the longest code, or 0. The last byte's weight is what fills the table.
__device__ __forceinline__ unsigned make_codes(PageCursor *tree, LiteralSpace *space) {
    const unsigned lane = warp::lane_id();
    const uint32_t stated = read_weights(tree, space);
    __syncwarp();
    uint32_t own_rows = 0;
    for (uint32_t byte = lane; byte < stated; byte += warp::warp_size)
        own_rows += 1U << space->weights[byte] >> 1;
    const uint32_t rows = warp::sum(own_rows);
    TRY(rows != 0 && rows < 1U << longest_code);
    const unsigned log = warp::last_lane_in(rows) + 1;
    const uint32_t last_rows = (1U << log) - rows, last_weight = warp::last_lane_in(last_rows) + 1;
    TRY(warp::num_lanes_in(last_rows) == 1);

    uint32_t filled = 0;
    for (uint32_t weight = 1; weight <= log; weight++) {
        const uint32_t each = 1U << (weight - 1);
        for (uint32_t byte = lane; byte - lane <= stated; byte += warp::warp_size) {
            const bool has_it =
                byte <= stated && weight == (byte < stated ? space->weights[byte] : last_weight);
            const warp::LaneMask having = warp::lanes_satisfying(has_it);
            uint16_t *own = space->codes + filled + warp::lane_index_among(having) * each;
            for (uint32_t i = 0; has_it && i < each; i++)
                own[i] = static_cast<uint16_t>(byte << 8 | (log + 1 - weight));
            filled += warp::num_lanes_in(having) * each;
        }
        TRY(filled != 0);
    }
    __syncwarp();
    return log;
}

// False unless the stream has exactly `count` codes.
__device__ __forceinline__ bool decode_stream(PageCursor stream, const uint16_t *codes,
                                              unsigned log, uint8_t *out, uint32_t count) {
    constexpr unsigned codes_in_peek = 3;
    BackwardBits bits(stream);
    for (uint32_t first = 0; first < count && bits.left >= 0; first += codes_in_peek) {
        uint64_t ahead = bits.peek();
#pragma unroll
        for (unsigned i = 0; i < codes_in_peek; i++) {
            const uint32_t code = codes[static_cast<uint32_t>(ahead >> 32) >> (32 - log)];
            if (first + i < count) {
                out[first + i] = static_cast<uint8_t>(code >> 8);
                bits.left -= static_cast<int32_t>(code & 15);
            }
            ahead <<= code & 15;
        }
    }
    return bits.left == 0;
}

__device__ __forceinline__ bool decode_streams(const Block &block, PageCursor streams, unsigned log,
                                               const uint16_t *codes, uint8_t *out) {
    constexpr uint32_t least_for_four = 6;
    const unsigned lane = warp::lane_id(), last = block.has_four_streams ? 3 : 0;
    const uint32_t count = block.literal_count, each = (count + last) / (last + 1);
    TRY(count >= (last ? least_for_four : 1));
    PageCursor sizes = streams.take(2 * last), own = {};
    for (unsigned i = 0; i <= min(lane, last); i++)
        own = streams.take(i < last ? sizes.integer(2) : streams.left);
    return warp::all_lanes_satisfy(lane > last ||
                                   decode_stream(own, codes, log, out + lane * each,
                                                 lane < last ? each : count - last * each));
}

// Of the page's block with this number. All lanes must call.
__device__ __forceinline__ bool decode_literals(const Expansion &page, uint32_t number,
                                                LiteralSpace *space) {
    FrameWalk walk = open_frame(page);
    const Block &block = walk.block;
    PageCursor tree = {page.in(), 0};
    for (uint32_t i = 0; i <= number && next_block(&walk); i++)
        if (block.form == LiteralForm::huffman)
            tree = block.literals;
    uint8_t *out = block.decoded_literals(page);
    if (block.form == LiteralForm::rle)
        for (uint32_t i = warp::lane_id(); i < block.literal_count; i += warp::warp_size)
            out[i] = *block.literals.at;
    if (block.form == LiteralForm::raw || block.form == LiteralForm::rle)
        return true;
    const unsigned log = make_codes(&tree, space);
    return log != 0 &&
           decode_streams(block, block.form == LiteralForm::huffman ? tree : block.literals, log,
                          space->codes, out);
}

} // namespace bitfilter::zstd
