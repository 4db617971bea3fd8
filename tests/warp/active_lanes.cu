// The hardware may make any subset of a branch's lanes active, so the tests without a mask ask only
// what holds for every subset.
#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

struct Observe {
    struct Result {
        unsigned lanes, count, index, last, leader, computed_by;
        bool leads;
    };
    __device__ Result operator()(unsigned thread, LaneMask) const {
        return {get_active_lanes(),
                num_active_lanes(),
                index_among_active_lanes(),
                last_active_lane_index(),
                select_leader_lane(),
                have_a_single_lane_compute([=] { return thread; }),
                am_leader_lane()};
    }
};

struct Lead {
    unsigned *calls; // By thread.

    struct Result {
        unsigned first_leader, any_leader;
        bool is_first_leader, is_any_leader;
        uint64_t by_single, by_first, by_last;
    };
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        unsigned *own_calls = calls + thread;
        const auto compute = [=] {
            ++*own_calls;
            return probe::OddSized(noise(thread));
        };
        return {select_leader_lane(mask),
                select_leader_lane<Leader::any>(mask),
                am_leader_lane(mask),
                am_leader_lane<Leader::any>(mask),
                static_cast<uint64_t>(have_a_single_lane_compute<Leader::any>(compute, mask)),
                static_cast<uint64_t>(have_first_lane_compute(compute, mask)),
                static_cast<uint64_t>(have_last_lane_compute(compute, mask))};
    }
};

} // namespace

TEST(active_lanes_split_the_callers_into_groups_that_agree) {
    const auto results = probe::run(Observe{});
    for (const probe::Caller &caller : probe::callers()) {
        const unsigned thread = caller.thread;
        const Observe::Result result = results[thread];
        const probe::Caller active = {thread, result.lanes};
        CHECK_EQUAL_AT(thread, active.includes(caller.lane()), true);
        for (const unsigned other : active.group())
            CHECK_EQUAL_AT(thread, results[other].lanes, result.lanes);

        unsigned with_same_count = 0;
        for (unsigned lane = 0; lane < 32; lane++)
            with_same_count += results[caller.thread_at(lane)].count == result.count;
        CHECK_EQUAL_AT(thread, result.count != 0 && with_same_count % result.count == 0, true);

        CHECK_EQUAL_AT(thread, result.index <= caller.lane(), true);
        CHECK_EQUAL_AT(thread, result.last >= caller.lane() && result.last < 32, true);
        CHECK_EQUAL_AT(thread, results[caller.thread_at(result.last)].last, result.last);
        CHECK_EQUAL_AT(thread, result.leader <= caller.lane(), true);
        CHECK_EQUAL_AT(thread, results[caller.thread_at(result.leader)].leader, result.leader);
        CHECK_EQUAL_AT(thread, result.computed_by <= thread, true);
        CHECK_EQUAL_AT(thread, results[result.computed_by].computed_by, result.computed_by);
        CHECK_EQUAL_AT(thread, result.leads || caller.lane() != 0, true);
    }
}

#ifdef BITFILTER_EMULATED
// Only the emulator is sure to keep some warps whole and to split others.
TEST(a_converged_warp_is_seen_whole_and_a_split_one_is_not) {
    const auto results = probe::run(Observe{});
    unsigned whole = 0, split = 0, counted = 0, indexed = 0, bounded = 0, led = 0, shared = 0;
    for (const probe::Caller &caller : probe::callers()) {
        if (caller.mask != full_warp || caller.lane() != 20)
            continue;
        const Observe::Result result = results[caller.thread];
        (result.lanes == full_warp ? whole : split)++;
        counted += result.count == 32;
        indexed += result.index == 20;
        bounded += result.last == 31;
        led += result.leader == 0 && !result.leads;
        shared += result.computed_by == caller.thread_at(0);
    }
    for (const unsigned times : {whole, split, counted, indexed, bounded, led, shared})
        ck_assert_uint_gt(times, 0);
}
#endif

TEST(one_lane_of_the_mask_computes_and_every_lane_gets_its_value) {
    const DeviceArray<unsigned> device_calls(probe::thread_count);
    const auto results = probe::run(Lead{device_calls.data()});
    const auto calls = device_calls.to_host();
    for (const probe::Caller &caller : probe::callers()) {
        const unsigned thread = caller.thread;
        const unsigned first = caller.group().front(), last = caller.group().back();
        const Lead::Result result = results[thread];
        const unsigned any = caller.thread_at(result.any_leader);
        CHECK_EQUAL_AT(thread, result.first_leader, first % 32);
        CHECK_EQUAL_AT(thread, caller.includes(result.any_leader), true);
        CHECK_EQUAL_AT(thread, result.any_leader, results[first].any_leader);
        CHECK_EQUAL_AT(thread, result.is_first_leader, thread == first);
        CHECK_EQUAL_AT(thread, result.is_any_leader, thread == any);
        CHECK_EQUAL_AT(thread, result.by_single, probe::OddSized(noise(any)));
        CHECK_EQUAL_AT(thread, result.by_first, probe::OddSized(noise(first)));
        CHECK_EQUAL_AT(thread, result.by_last, probe::OddSized(noise(last)));
        CHECK_EQUAL_AT(thread, calls[thread],
                       (thread == any) + (thread == first) + (thread == last));
    }
}
