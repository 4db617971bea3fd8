// Walking a zstd frame's blocks, as RFC 8878 defines them. The walk accepts one frame without a
// dictionary, and is never more lenient than the host's library, which takes what it refuses.
#pragma once

#include "device/kernels/expansion.cuh"

namespace bitfilter::zstd {

constexpr uint32_t most_block_bytes = 128 * 1024, least_copy = 3;

// A raw or RLE block is taken as one with such literals and no sequences.
enum class LiteralForm : uint32_t { raw, rle, huffman, treeless };

struct Block {
    LiteralForm form;
    bool has_four_streams;
    uint32_t literal_count;
    PageCursor literals;
    uint32_t sequence_count;
    uint32_t modes;       // of its three tables
    PageCursor sequences; // the tables' descriptions, and then the bit stream
    size_t scratch_at;    // in the page's scratch, which has its sequences and then its literals

    __device__ __forceinline__ uint64_t *decoded_sequences(const Expansion &page) const {
        return reinterpret_cast<uint64_t *>(page.scratch + scratch_at);
    }

    __device__ __forceinline__ uint8_t *decoded_literals(const Expansion &page) const {
        return page.scratch + scratch_at + sequence_count * sizeof(uint64_t);
    }

    __device__ __forceinline__ size_t scratch_end() const {
        const uint32_t literal_words = form == LiteralForm::raw ? 0 : (literal_count + 7) / 8;
        return scratch_at + (sequence_count + literal_words) * sizeof(uint64_t);
    }
};

struct FrameWalk {
    PageCursor rest;
    uint32_t block_limit; // on the bytes of a block, before and after
    bool has_checksum;
    bool has_ended;
    Block block;
};

__device__ __forceinline__ FrameWalk open_frame(const Expansion &page) {
    constexpr uint32_t magic = 0xFD2FB528, reserved_or_dictionary = 0x0B, most_window_log = 27;
    PageCursor rest = {page.in(), page.in_size()};
    bool is_sound = rest.integer(4) == magic;
    const uint32_t descriptor = rest.integer(1), size_form = descriptor >> 6;
    const bool is_single_segment = descriptor & 0x20;
    uint32_t window = page.out_size;
    if (!is_single_segment) {
        const uint32_t stated = rest.integer(1), log = 10 + stated / 8;
        is_sound &= log <= most_window_log;
        window = (8 + stated % 8) << (min(log, most_window_log) - 3);
    }
    if (is_single_segment || size_form != 0) {
        const uint32_t size = rest.integer(min(1U << size_form, 4U)) + (size_form == 1 ? 256 : 0);
        is_sound &= size == page.out_size && (size_form != 3 || rest.integer(4) == 0);
    }
    rest.failed |= !is_sound || (descriptor & reserved_or_dictionary) != 0;
    return {rest, min(window, most_block_bytes), (descriptor & 4) != 0};
}

__device__ __forceinline__ void read_literals_header(PageCursor *content, Block *block) {
    const uint64_t header = load_40(content->at);
    const uint32_t size_form = header >> 2 & 3;
    block->form = static_cast<LiteralForm>(header & 3);
    if (block->form == LiteralForm::raw || block->form == LiteralForm::rle) {
        block->literal_count = size_form % 2 == 0 ? content->integer(1) >> 3
                                                  : content->integer(size_form == 1 ? 2 : 3) >> 4;
        block->literals = content->take(block->form == LiteralForm::raw ? block->literal_count : 1);
        return;
    }
    const uint32_t width = size_form < 2 ? 10 : 4 * size_form + 6, mask = (1U << width) - 1;
    content->take((4 + 2 * width) / 8);
    block->has_four_streams = size_form != 0;
    block->literal_count = static_cast<uint32_t>(header >> 4) & mask;
    block->literals = content->take(header >> (4 + width) & mask);
}

__device__ __forceinline__ bool read_sequences_header(PageCursor content, Block *block) {
    const uint32_t first = content.integer(1);
    if (first == 0)
        return !content.failed && content.left == 0;
    block->sequence_count = first < 128   ? first
                            : first < 255 ? (first - 128) * 256 + content.integer(1)
                                          : 0x7F00 + content.integer(2);
    block->modes = content.integer(1);
    block->sequences = content;
    return !content.failed && block->sequence_count != 0 && block->modes % 4 == 0;
}

// False after the last block, and at one that is not sound: then `rest` has failed.
__device__ __forceinline__ bool next_block(FrameWalk *walk) {
    constexpr uint32_t compressed = 2, least_compressed_size = 3;
    TRY(!walk->has_ended);
    const uint32_t header = walk->rest.integer(3), kind = header >> 1 & 3, size = header >> 3;
    walk->has_ended = header & 1;
    Block block = {static_cast<LiteralForm>(kind), false, size};
    block.scratch_at = walk->block.scratch_end();
    PageCursor content = walk->rest.take(block.form == LiteralForm::rle ? 1 : size);
    bool is_sound = kind <= compressed && size <= walk->block_limit;
    block.literals = content;
    if (kind == compressed) {
        read_literals_header(&content, &block);
        is_sound &= size >= least_compressed_size && size < most_block_bytes &&
                    read_sequences_header(content, &block);
    }
    walk->block = block;
    walk->rest.failed |= !is_sound;
    return !walk->rest.failed;
}

// Finds how many blocks a page has and how much scratch they need, which is under three times its
// size. A page that is rejected here has no blocks.
static __global__ __launch_bounds__(block_threads) void measure_kernel(Expansion *pages,
                                                                       uint32_t count) {
    // Each block's warps walk the headers before it, so the blocks must be few.
    constexpr uint32_t bytes_for_each_block = 4096, spare_blocks = 64;
    for_each_item(count, [&](uint32_t number) {
        Expansion &page = pages[number];
        if (page.codec != PAGES_ZSTD)
            return;
        FrameWalk walk = open_frame(page);
        uint32_t blocks = 0, least_output = 0;
        while (next_block(&walk)) {
            least_output += walk.block.literal_count + least_copy * walk.block.sequence_count;
            walk.rest.failed |= ++blocks > page.out_size / bytes_for_each_block + spare_blocks ||
                                least_output > page.out_size;
        }
        if (walk.rest.failed || walk.rest.left != (walk.has_checksum ? sizeof(uint32_t) : 0)) {
            page.state = ExpansionState::rejected;
            return;
        }
        page.block_count = blocks;
        page.scratch_size = static_cast<uint32_t>(walk.block.scratch_end());
    });
}

} // namespace bitfilter::zstd
