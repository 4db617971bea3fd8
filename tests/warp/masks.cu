#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

struct MaskFacts {
    unsigned count, first, last, index;
    bool has_lane, has_lane_32_higher;
};

__global__ void describe_masks(const uint32_t *masks, MaskFacts *facts) {
    const LaneMask mask = masks[blockIdx.x];
    facts[blockIdx.x * 32 + threadIdx.x] = {
        num_lanes_in(mask),     first_lane_in(mask),           last_lane_in(mask),
        lane_index_among(mask), is_lane_in(threadIdx.x, mask), is_lane_in(threadIdx.x + 32, mask)};
}

} // namespace

TEST(masks_are_counted_and_bounded_and_an_empty_one_gives_lane_32) {
    std::vector<uint32_t> masks = {0};
    for (unsigned thread = 0; thread < probe::thread_count; thread += 32)
        masks.push_back(probe::mask_of(thread + thread / 256));
    const DeviceArray<uint32_t> device_masks(masks);
    const DeviceArray<MaskFacts> device_facts(masks.size() * 32);
    launch_and_wait({static_cast<unsigned>(masks.size()), 32}, describe_masks, device_masks.data(),
                    device_facts.data());

    const auto all_facts = device_facts.to_host();
    for (unsigned thread = 0; thread < all_facts.size(); thread++) {
        const probe::Caller caller = {thread, masks[thread / 32]};
        const auto group = caller.group();
        unsigned earlier = 0;
        for (const unsigned other : group)
            earlier += other < thread;
        const MaskFacts facts = all_facts[thread];
        CHECK_EQUAL_AT(thread, facts.count, group.size());
        CHECK_EQUAL_AT(thread, facts.first, group.empty() ? 32 : group.front() % 32);
        CHECK_EQUAL_AT(thread, facts.last, group.empty() ? 32 : group.back() % 32);
        CHECK_EQUAL_AT(thread, facts.index, earlier);
        CHECK_EQUAL_AT(thread, facts.has_lane, caller.includes(caller.lane()));
        CHECK_EQUAL_AT(thread, facts.has_lane_32_higher, false);
    }
}
