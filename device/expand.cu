#include "device/expand.cuh"
#include "device/kernels/expand.cuh"
#include "device/kernels/page_crc.cuh"

namespace bitfilter {

size_t expansion_scratch(const Expansion &page) {
    return sizeof page + segments_of(page) * sizeof(SegmentWalk) +
           fragments_of(page) * sizeof(Progression) +
           (page.codec == PAGES_ZSTD ? static_cast<size_t>(page.out_size * ZSTD_SCRATCH_RATIO) : 0);
}

const Expansion *expand_pages(const Queue &queue, Expansion *pages, uint32_t count,
                              DevicePool *scratch, Error *error) {
    uint32_t pieces = 0, segments = 0, fragments = 0;
    bool has_split_page = false, has_zstd_page = false;
    for (Expansion *page = pages; page < pages + count; page++) {
        page->state = ExpansionState::sound;
        page->first_piece = pieces;
        page->first_segment = segments;
        page->first_fragment = fragments;
        if (page->has_crc)
            pieces += static_cast<uint32_t>(divide_up(page->sent_size, crc_piece_bytes));
        segments += segments_of(*page);
        fragments += fragments_of(*page);
        has_split_page |= is_split(*page);
        has_zstd_page |= page->codec == PAGES_ZSTD;
    }
    auto *tasks = pool_array<Expansion>(scratch, count, error);
    auto *walks = pool_array<SegmentWalk>(scratch, segments, error);
    auto *starts = pool_array<Progression>(scratch, fragments, error);
    TRY(tasks && walks && starts &&
        copy_to_device(queue, tasks, pages, count * sizeof *pages, error) &&
        (!has_zstd_page || expand_zstd_pages(queue, pages, tasks, count, scratch, error)));
    const uint32_t split_count = has_split_page ? count : 0;
    TRY(run_threads(queue, pieces, error, crc_kernel, tasks, count, pieces, CrcShifts{}) &&
        run_threads(queue, segments, error, trace_kernel, tasks, count, walks, segments) &&
        run_warps(queue, split_count, error, link_kernel, tasks, count, walks) &&
        run_threads(queue, segments, error, locate_kernel, tasks, count, walks, segments, starts) &&
        run_warps(queue, fragments, error, expand_kernel, tasks, count, starts, fragments) &&
        run_warps(queue, split_count, error, expand_unsplit_kernel, tasks, count));
    return tasks;
}

} // namespace bitfilter
