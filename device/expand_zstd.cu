// Expands zstd pages in three steps:
//
//  1. measure: a thread walks a page's block headers, and the host allocates its scratch.
//  2. decode: a warp decodes each block's sequences, and another its literals. This is most of the
//     work, and the blocks are independent but for tables that they repeat.
//  3. execute: a thread block makes each page from those.
#include "device/expand.cuh"
#include "device/kernels/zstd/execute.cuh"
#include "device/kernels/zstd/literals.cuh"

namespace bitfilter {

// All the sequences come first, so that the warps of a thread block take about equally long.
static __global__ __launch_bounds__(block_threads) void decode_blocks_kernel(Expansion *pages,
                                                                             uint32_t count,
                                                                             uint32_t blocks) {
    __shared__ union {
        zstd::SequenceSpace sequences;
        zstd::LiteralSpace literals;
    } spaces[block_warps];
    for_each_warp_item(2 * blocks, [&](uint32_t item) {
        const uint32_t block = item < blocks ? item : item - blocks;
        Expansion &page = page_having(pages, count, &Expansion::first_block, block);
        auto &space = spaces[warp::warp_id()];
        const uint32_t number = block - page.first_block;
        __syncwarp();
        const bool is_sound = item < blocks ? zstd::decode_sequences(page, number, &space.sequences)
                                            : zstd::decode_literals(page, number, &space.literals);
        if (!is_sound && warp::lane_id() == 0)
            page.state = ExpansionState::rejected;
    });
}

static __global__ __launch_bounds__(block_threads, 4) void execute_kernel(Expansion *pages,
                                                                          uint32_t count) {
    __shared__ zstd::ExecutionSpace space;
    for (uint32_t number = blockIdx.x; number < count; number += gridDim.x) {
        Expansion &page = pages[number];
        if (page.codec == PAGES_ZSTD && page.state == ExpansionState::sound &&
            !zstd::execute_frame(page, &space) && threadIdx.x == 0)
            page.state = ExpansionState::rejected;
    }
}

bool expand_zstd_pages(const Queue &queue, Expansion *pages, Expansion *on_device, uint32_t count,
                       DevicePool *pool, Error *error) {
    TRY(run_threads(queue, count, error, zstd::measure_kernel, on_device, count) &&
        copy_to_host(queue, pages, on_device, count * sizeof *pages, error));
    size_t size = page_slack;
    for (const Expansion *page = pages; page < pages + count; page++)
        size += page->scratch_size;
    auto *scratch = pool_array<uint8_t>(pool, size, error);
    TRY(scratch);
    uint32_t blocks = 0;
    for (Expansion *page = pages; page < pages + count; page++) {
        page->first_block = blocks;
        page->scratch = scratch;
        blocks += page->block_count;
        scratch += page->scratch_size;
    }
    return copy_to_device(queue, on_device, pages, count * sizeof *pages, error) &&
           run_warps(queue, 2 * blocks, error, decode_blocks_kernel, on_device, count, blocks) &&
           run_warps(queue, count * block_warps, error, execute_kernel, on_device, count);
}

} // namespace bitfilter
