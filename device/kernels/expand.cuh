// The kernels that expand pages: a warp for each fragment, and then for each page that needs it.
#pragma once

#include "device/kernels/lz4.cuh"
#include "device/kernels/snappy.cuh"

namespace bitfilter {

// One warp would take longer over a larger page than the host does.
constexpr uint32_t longest_unsplit_page = 2 * MIB;

__device__ __forceinline__ bool expand_snappy(const Expansion &page, Progression from,
                                              Progression to) {
    return from.in != 0 && expand_sequences<Snappy>(page.in() + from.in, to.in - from.in,
                                                    page.out + from.out, to.out - from.out);
}

__device__ __forceinline__ bool expand_fragment(const Expansion &page, const Progression *starts,
                                                uint32_t fragment) {
    if (page.codec == PAGES_LZ4)
        return expand_sequences<Lz4>(page.in(), page.in_size(), page.out, page.out_size);
    return expand_snappy(
        page, fragment ? starts[fragment] : Progression{Snappy::header_size(page), 0},
        fragment + 1 < fragments_of(page) ? starts[fragment + 1]
                                          : Progression{page.in_size(), page.out_size});
}

static __global__ __launch_bounds__(block_threads, most_resident_blocks) void expand_kernel(
    Expansion *pages, uint32_t count, const Progression *__restrict__ starts, uint32_t fragments) {
    for_each_warp_item(fragments, [&](uint32_t fragment) {
        Expansion &page = page_having(pages, count, &Expansion::first_fragment, fragment);
        // Only an earlier kernel rejects a page that is split, so the lanes agree.
        if (is_split(page) && page.state == ExpansionState::rejected)
            return;
        if (!expand_fragment(page, starts + page.first_fragment, fragment - page.first_fragment) &&
            warp::lane_id() == 0)
            page.state = is_split(page) ? ExpansionState::unsplit : ExpansionState::rejected;
    });
}

static __global__ __launch_bounds__(block_threads) void expand_unsplit_kernel(Expansion *pages,
                                                                              uint32_t count) {
    for_each_warp_item(count, [&](uint32_t number) {
        Expansion &page = pages[number];
        if (warp::no_lanes_satisfy(page.state == ExpansionState::unsplit))
            return;
        const bool is_sound =
            page.out_size <= longest_unsplit_page &&
            expand_snappy(page, {Snappy::header_size(page), 0}, {page.in_size(), page.out_size});
        if (warp::lane_id() == 0)
            page.state = is_sound ? ExpansionState::sound : ExpansionState::rejected;
    });
}

} // namespace bitfilter
