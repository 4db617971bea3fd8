#include "tests/warp/probe.cuh"

#include <math.h>

using namespace bitfilter::warp;

namespace {

template <typename T>
struct Scan {
    const T *values;

    struct Result {
        T total, inclusive, exclusive;
    };
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        const T value = values[thread];
        return {sum(value, mask), inclusive_scan(value, mask), exclusive_scan(value, mask)};
    }
};

template <typename T, typename Generate>
void check_scans(Generate generate) {
    std::vector<T> values(probe::thread_count);
    for (unsigned thread = 0; thread < values.size(); thread++)
        values[thread] = static_cast<T>(generate(thread));
    const DeviceArray<T> device_values(values);
    const auto results = probe::run(Scan<T>{device_values.data()});
    for (const probe::Caller &caller : probe::callers()) {
        T total = 0, earlier = 0;
        for (const unsigned other : caller.group()) {
            if (other == caller.thread)
                earlier = total;
            total = static_cast<T>(total + values[other]);
        }
        const auto result = results[caller.thread];
        const auto inclusive = static_cast<T>(earlier + values[caller.thread]);
        CHECK_EQUAL_AT(caller.thread, result.total == total, true);
        CHECK_EQUAL_AT(caller.thread, result.inclusive == inclusive, true);
        CHECK_EQUAL_AT(caller.thread, result.exclusive == earlier, true);
    }
}

// The function x * scale + offset. Composing them is associative but not commutative.
struct Line {
    uint32_t scale, offset;
};

struct Compose {
    __host__ __device__ Line operator()(Line first, Line second) const {
        return {first.scale * second.scale, first.offset * second.scale + second.offset};
    }
};

struct ComposeLines {
    static __host__ __device__ Line line_of(unsigned thread) {
        return {static_cast<uint32_t>(noise(thread)) | 1, thread};
    }
    using Result = Line;
    __device__ Line operator()(unsigned thread, LaneMask mask) const {
        return reduce(line_of(thread), Compose{}, mask);
    }
};

struct ComposePeers {
    static __host__ __device__ unsigned key_of(unsigned thread) {
        return static_cast<unsigned>(noise(thread) % 3);
    }
    using Result = Line;
    __device__ Line operator()(unsigned thread, LaneMask mask) const {
        return scan_peers(ComposeLines::line_of(thread), Compose{},
                          lanes_agreeing_on(key_of(thread), mask), mask);
    }
};

} // namespace

TEST(unsigned_sums_and_scans_skip_holes_and_wrap_around) {
    check_scans<uint8_t>(noise);
    check_scans<uint32_t>(noise);
    check_scans<uint64_t>(noise);
}

TEST(signed_sums_and_scans_keep_their_sign) {
    check_scans<int>([](unsigned thread) { return static_cast<int>(noise(thread) % 2001) - 1000; });
}

TEST(an_infinity_does_not_reach_the_exclusive_scan_of_its_own_lane) {
    check_scans<double>([](unsigned thread) {
        return thread % 61 == 0 ? HUGE_VAL : static_cast<double>(noise(thread) % 1000) / 8;
    });
}

TEST(reduce_combines_in_lane_order) {
    const auto results = probe::run(ComposeLines{});
    for (const probe::Caller &caller : probe::callers()) {
        Line line = {1, 0};
        for (const unsigned other : caller.group())
            line = Compose{}(line, ComposeLines::line_of(other));
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].scale, line.scale);
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].offset, line.offset);
    }
}

TEST(scan_peers_combines_each_group_in_lane_order) {
    const auto results = probe::run(ComposePeers{});
    for (const probe::Caller &caller : probe::callers()) {
        Line line = {1, 0};
        for (const unsigned other : caller.group())
            if (other <= caller.thread &&
                ComposePeers::key_of(other) == ComposePeers::key_of(caller.thread))
                line = Compose{}(line, ComposeLines::line_of(other));
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].scale, line.scale);
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].offset, line.offset);
    }
}
