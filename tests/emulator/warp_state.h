// The state of one warp, and the rules by which its waiting lanes go on.
#pragma once

#include "collectives.h"

namespace emulator {

// SplitMix64. Every choice of order comes from it, so a seed repeats a run.
struct Random {
    uint64_t state;

    unsigned next() {
        state += 0x9e3779b97f4a7c15;
        uint64_t mixed = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
        return static_cast<unsigned>(mixed >> 32);
    }

    unsigned below(unsigned limit) {
        return static_cast<unsigned>(uint64_t{next()} * limit >> 32);
    }
};

struct Request {
    Collective collective;
    unsigned mask;
    unsigned source;
    uint64_t value; // For __activemask(), the address of the call.
    uint64_t result;
};

// A live lane is running, or in one of the three other sets, or else waits at __syncthreads().
struct Warp {
    unsigned live;
    unsigned ready;
    unsigned at_collective;
    unsigned at_activemask;
    Request requests[lane_count];
};

inline unsigned lowest_lane(unsigned lanes) {
    return static_cast<unsigned>(__builtin_ctz(lanes));
}

// Answers the requests that can be answered, and makes their lanes ready.
void release_lanes(Warp &warp, Random &random);

const char *name_of(Collective collective);

} // namespace emulator
