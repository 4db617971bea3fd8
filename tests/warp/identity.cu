#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

struct Identity {
    unsigned lane, warp, ballot;
};

// Each thread writes to the slot of its coordinates, in a box that holds every tested block.
constexpr unsigned box_width = 128, box_height = 16, box_depth = 8;

__global__ void identify(Identity *box) {
    // The ballot shows where the hardware puts the lanes.
    box[(threadIdx.z * box_height + threadIdx.y) * box_width + threadIdx.x] = {
        lane_id(), warp_id(), __ballot_sync(full_warp, lane_id() == warp_id())};
}

void check_identities(dim3 block) {
    const DeviceArray<Identity> box(size_t{box_width} * box_height * box_depth);
    launch_and_wait({1, block}, identify, box.data());
    const auto identities = box.to_host();
    unsigned thread = 0;
    for (unsigned z = 0; z < block.z; z++) {
        for (unsigned y = 0; y < block.y; y++) {
            for (unsigned x = 0; x < block.x; x++, thread++) {
                const Identity identity = identities[(z * box_height + y) * box_width + x];
                CHECK_EQUAL_AT(thread, identity.lane, thread % 32);
                CHECK_EQUAL_AT(thread, identity.warp, thread / 32);
                CHECK_EQUAL_AT(thread, identity.ballot, 1U << thread / 32);
            }
        }
    }
}

} // namespace

TEST(lanes_and_warps_follow_the_linear_index_in_blocks_of_any_shape) {
    for (const dim3 block : {dim3(32), dim3(128), dim3(8, 12), dim3(6, 16), dim3(3, 4, 8),
                             dim3(1, 16, 4), dim3(16, 8, 8)})
        check_identities(block);
}
