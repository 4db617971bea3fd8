#include "warp_state.h"

namespace emulator {

namespace {

template <typename Function>
void for_each_lane(unsigned lanes, Function function) {
    for (; lanes != 0; lanes &= lanes - 1)
        function(lowest_lane(lanes));
}

template <typename Test>
unsigned lanes_where(const Warp &warp, unsigned lanes, Test test) {
    unsigned found = 0;
    for_each_lane(lanes,
                  [&](unsigned lane) { found |= unsigned{test(warp.requests[lane])} << lane; });
    return found;
}

unsigned lanes_holding(const Warp &warp, unsigned lanes, uint64_t value) {
    return lanes_where(warp, lanes, [=](const Request &other) { return other.value == value; });
}

uint64_t shuffled(const Warp &warp, unsigned lanes, unsigned lane, unsigned source) {
    if (source >= lane_count)
        return warp.requests[lane].value;
    return (lanes >> source & 1) != 0 ? warp.requests[source].value : poison * 0x0101010101010101U;
}

// What a vote or a sum gives, which is the same in every lane.
uint64_t common_result(const Warp &warp, unsigned lanes, Collective collective) {
    uint64_t total = 0;
    for_each_lane(lanes, [&](unsigned lane) {
        total += warp.requests[lane].value << (collective == Collective::ballot ? lane : 0);
    });
    return total;
}

void answer(Warp &warp, unsigned lanes, Collective collective) {
    const uint64_t common = common_result(warp, lanes, collective);
    const auto result = [&](unsigned lane, const Request &request) -> uint64_t {
        switch (collective) {
        case Collective::shfl: return shuffled(warp, lanes, lane, request.source);
        case Collective::shfl_up: return shuffled(warp, lanes, lane, lane - request.source);
        case Collective::shfl_down: return shuffled(warp, lanes, lane, lane + request.source);
        case Collective::shfl_xor: return shuffled(warp, lanes, lane, lane ^ request.source);
        case Collective::match_any: return lanes_holding(warp, lanes, request.value);
        case Collective::match_all: return lanes_holding(warp, lanes, request.value) == lanes;
        default: return common;
        }
    };
    for_each_lane(lanes, [&](unsigned lane) {
        warp.requests[lane].result = result(lane, warp.requests[lane]);
    });
}

void release_collectives(Warp &warp) {
    for (unsigned unseen = warp.at_collective; unseen != 0;) {
        const Request &first = warp.requests[lowest_lane(unseen)];
        const unsigned arrived = lanes_where(warp, unseen, [&](const Request &other) {
            return other.collective == first.collective && other.mask == first.mask;
        });
        unseen &= ~arrived;
        if (arrived != (first.mask & warp.live))
            continue;
        answer(warp, arrived, first.collective);
        warp.at_collective &= ~arrived;
        warp.ready |= arrived;
    }
}

// The hardware promises no convergence, so one time in four some lanes are left for a later group.
void release_converged(Warp &warp, Random &random) {
    while (warp.at_activemask != 0) {
        const unsigned first = lowest_lane(warp.at_activemask);
        unsigned group = lanes_holding(warp, warp.at_activemask, warp.requests[first].value);
        if (random.below(4) == 0)
            group &= random.next() | 1U << first;
        for_each_lane(group, [&](unsigned lane) { warp.requests[lane].result = group; });
        warp.at_activemask &= ~group;
        warp.ready |= group;
    }
}

} // namespace

void release_lanes(Warp &warp, Random &random) {
    release_collectives(warp);
    release_converged(warp, random);
}

const char *name_of(Collective collective) {
    static const char *const names[] = {
        "__ballot_sync",    "__any_sync",        "__all_sync",      "__shfl_sync",
        "__shfl_up_sync",   "__shfl_down_sync",  "__shfl_xor_sync", "__match_any_sync",
        "__match_all_sync", "__reduce_add_sync", "__syncwarp",
    };
    return names[static_cast<int>(collective)];
}

} // namespace emulator
