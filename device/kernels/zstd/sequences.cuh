// Decodes a block's sequences with one warp, 32 at a time. Three states share one bit stream, so
// nothing says where a sequence starts but the one before it. One lane therefore follows just the
// states and their widths, and then each lane takes the three numbers of one sequence.
#pragma once

#include "device/kernels/zstd/frame.cuh"
#include "device/kernels/zstd/fse.cuh"

namespace bitfilter::zstd {

// As it waits in the scratch. The offset may still be the number of a recent one.
struct CodedSequence {
    uint32_t literal_length;
    uint32_t offset_value;
    uint32_t copy_length;

    __device__ __forceinline__ uint64_t pack() const {
        return uint64_t{offset_value} << 35 | uint64_t{copy_length} << 17 | literal_length;
    }

    static __device__ __forceinline__ CodedSequence unpack(uint64_t word) {
        return {static_cast<uint32_t>(word) & 0x1FFFF, static_cast<uint32_t>(word >> 35),
                static_cast<uint32_t>(word >> 17) & 0x3FFFF};
    }
};

// A symbol stands for its baseline, plus some extra bits of the stream.
struct Alphabet {
    uint32_t symbols;
    uint32_t first_row; // of its table, among the three
    uint32_t most_log;
    uint32_t predefined_log;
    int8_t predefined_shares[most_symbols];
    uint8_t extra_widths[most_symbols];
    uint32_t baselines[most_symbols];
};

constexpr Alphabet with_baselines(Alphabet alphabet, uint32_t least) noexcept {
    for (uint32_t symbol = 0; symbol < alphabet.symbols; symbol++) {
        alphabet.baselines[symbol] = least;
        least += 1U << alphabet.extra_widths[symbol];
    }
    return alphabet;
}

enum Field : unsigned { literal_lengths, offsets, copy_lengths, field_count };

// Offsets stop at 2^29, far beyond any page.
// clang-format off
static __device__ const Alphabet alphabets[field_count] = {
    with_baselines({36, 0, 9, 6,
        {4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1,
         -1, -1, -1, -1},
        {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12,
         13, 14, 15, 16}}, 0),
    with_baselines({29, 512, 8, 5,
        {1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1},
        {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
         27, 28}}, 1),
    with_baselines({53, 768, 9, 6,
        {1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
         1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1},
        {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
         1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}}, least_copy),
};
// clang-format on

// 32 sequences take at most 86 bits each.
constexpr unsigned window_words = 96, all_rows = 1280;

// A sequence's three rows, and the place in the window just above its bits.
struct alignas(16) SequenceStart {
    Row rows[field_count];
    uint32_t place;
};

struct SequenceSpace {
    uint32_t table[all_rows];
    uint32_t window[window_words];
    union {
        TableWorkspace workspace;
        SequenceStart starts[warp::warp_size];
    };
};

enum class TableMode : uint32_t { predefined, rle, described, repeated };

__device__ __forceinline__ TableMode mode_of(uint32_t modes, unsigned field) {
    return static_cast<TableMode>(modes >> (6 - 2 * field) & 3);
}

// An RLE table has one row, and the symbol is in `shares[0]`.
__device__ __forceinline__ bool read_table(PageCursor *descriptions, uint32_t modes, unsigned field,
                                           Distribution *distribution) {
    const Alphabet &alphabet = alphabets[field];
    const int8_t *shares = alphabet.predefined_shares + warp::lane_id();
    switch (mode_of(modes, field)) {
    case TableMode::predefined:
        *distribution = {alphabet.predefined_log, {shares[0], shares[warp::warp_size]}};
        return true;
    case TableMode::rle:
        *distribution = {0, {static_cast<int>(descriptions->integer(1))}};
        return distribution->shares[0] < static_cast<int>(alphabet.symbols);
    case TableMode::described:
        return read_distribution(descriptions, alphabet.symbols, alphabet.most_log, distribution);
    case TableMode::repeated: return true;
    }
    return false;
}

// Reads the tables of the blocks up to this one, since it may repeat any of them. That leaves its
// `sequences` at the bit stream.
__device__ __forceinline__ bool find_tables(const Expansion &page, uint32_t number, Block *block,
                                            Distribution (&distributions)[field_count]) {
    FrameWalk walk = open_frame(page);
    uint32_t sources[field_count] = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
    for (uint32_t i = 0; i <= number && next_block(&walk); i++) {
#pragma unroll
        for (unsigned field = 0; field < field_count; field++)
            if (walk.block.sequence_count &&
                mode_of(walk.block.modes, field) != TableMode::repeated)
                sources[field] = i;
    }
    *block = walk.block;
    if (block->sequence_count == 0)
        return true;
    TRY((sources[0] | sources[1] | sources[2]) != UINT32_MAX);
    walk = open_frame(page);
    for (uint32_t i = 0; i <= number && next_block(&walk); i++) {
        if (i != number && i != sources[0] && i != sources[1] && i != sources[2])
            continue;
#pragma unroll
        for (unsigned field = 0; field < field_count; field++)
            TRY(read_table(&walk.block.sequences, walk.block.modes, field, &distributions[field]));
    }
    *block = walk.block;
    return true;
}

__device__ __forceinline__ void make_field_table(const Distribution &distribution,
                                                 const Alphabet &alphabet, SequenceSpace *space) {
    const auto extra_width = [&](uint32_t symbol) { return alphabet.extra_widths[symbol]; };
    const auto only = static_cast<uint32_t>(distribution.shares[0]);
    if (distribution.log != 0)
        make_table(distribution, space->table, alphabet.first_row, &space->workspace, extra_width);
    else if (warp::lane_id() == 0)
        space->table[alphabet.first_row] =
            Row::pack(only, 0, extra_width(only), alphabet.first_row);
}

// Loads the words that end with the next bit, and gives the place just above that.
__device__ __forceinline__ uint32_t load_window(const BackwardBits &bits, uint32_t *window) {
    constexpr int32_t top_word = window_words - 2;
    const auto skipped = static_cast<int32_t>(reinterpret_cast<uintptr_t>(bits.start) % 4);
    const auto *words = reinterpret_cast<const uint32_t *>(bits.start - skipped);
    const int32_t place = 8 * skipped + bits.left, first = place / 32 - top_word;
    for (auto i = static_cast<int32_t>(warp::lane_id()); i < top_word + 2; i += warp::warp_size)
        window[i] = first + i >= 0 ? words[first + i] : 0;
    __syncwarp();
    return static_cast<uint32_t>(32 * top_word + place % 32);
}

__device__ __forceinline__ uint32_t bits_from(const uint32_t *window, uint32_t place) {
    return __funnelshift_r(window[place / 32], window[place / 32 + 1], place);
}

// Notes the starts of `count` sequences, and gives the place after them.
__device__ __forceinline__ uint32_t follow_states(uint32_t (&states)[field_count], uint32_t place,
                                                  uint32_t count, SequenceSpace *space) {
#pragma unroll 4
    for (uint32_t i = 0; i < count; i++) {
        const Row literal = {space->table[states[literal_lengths]]};
        const Row offset = {space->table[states[offsets]]};
        const Row copy = {space->table[states[copy_lengths]]};
        space->starts[i] = {{literal, offset, copy}, place};
        place -= Row{literal.word + offset.word + copy.word}.whole_width();
        const uint32_t bits = bits_from(space->window, place), rest = bits >> offset.state_width();
        states[offsets] = offset.next(bits);
        states[copy_lengths] = copy.next(rest);
        states[literal_lengths] = literal.next(rest >> copy.state_width());
    }
    return place;
}

__device__ __forceinline__ CodedSequence sequence_at(SequenceStart start, const uint32_t *window) {
    const auto take = [&](Field field) {
        const Row row = start.rows[field];
        const uint32_t width = row.whole_width() - row.state_width();
        start.place -= width;
        return alphabets[field].baselines[row.symbol()] +
               (bits_from(window, start.place) & ~(~0U << width));
    };
    const uint32_t offset_value = take(offsets), copy_length = take(copy_lengths);
    return {take(literal_lengths), offset_value, copy_length};
}

// Of the page's block with this number. All lanes must call.
__device__ __forceinline__ bool decode_sequences(const Expansion &page, uint32_t number,
                                                 SequenceSpace *space) {
    const unsigned lane = warp::lane_id();
    Block block;
    Distribution distributions[field_count] = {};
    TRY(find_tables(page, number, &block, distributions));
    if (block.sequence_count == 0)
        return true;
    BackwardBits bits(block.sequences);
    uint32_t states[field_count], count = 0;
#pragma unroll
    for (unsigned field = 0; field < field_count; field++) {
        make_field_table(distributions[field], alphabets[field], space);
        states[field] = alphabets[field].first_row + bits.take(distributions[field].log);
    }
    uint64_t *out = block.decoded_sequences(page);
    for (uint32_t done = 0; done < block.sequence_count; done += count) {
        TRY(bits.left >= 0);
        count = min(block.sequence_count - done, warp::warp_size);
        __syncwarp();
        const uint32_t top = load_window(bits, space->window);
        const uint32_t taken = lane == 0 ? top - follow_states(states, top, count, space) : 0;
        __syncwarp();
        bits.left -= static_cast<int32_t>(warp::get_from_first_lane(taken));
        if (lane < count)
            out[done + lane] = sequence_at(space->starts[lane], space->window).pack();
    }
    // The stream has no bits for the states after its last sequence.
    for (const Row row : space->starts[count - 1].rows)
        bits.left += static_cast<int32_t>(row.state_width());
    return bits.left == 0;
}

} // namespace bitfilter::zstd
