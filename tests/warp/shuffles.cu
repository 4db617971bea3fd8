#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

constexpr unsigned differs_by_lane = 1000;

template <typename T>
struct Shuffle {
    unsigned delta;

    __host__ __device__ unsigned delta_of(unsigned thread) const {
        return delta == differs_by_lane ? static_cast<unsigned>(noise(thread) % 36) : delta;
    }
    static __host__ __device__ T value_of(unsigned thread) {
        return static_cast<T>(noise(thread) >> 1);
    }
    static __host__ __device__ T fill_of(unsigned thread) {
        return value_of(~thread);
    }
    struct Result {
        uint64_t from_lane, first, last, up, down, across, shifted_up, shifted_down;
    };
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        const T value = value_of(thread), fill = fill_of(thread);
        const unsigned by = delta_of(thread);
        return {static_cast<uint64_t>(get_from_lane(value, by, mask)),
                static_cast<uint64_t>(get_from_first_lane(value, mask)),
                static_cast<uint64_t>(get_from_last_lane(value, mask)),
                static_cast<uint64_t>(shuffle_up(value, by, mask)),
                static_cast<uint64_t>(shuffle_down(value, by, mask)),
                static_cast<uint64_t>(shuffle_xor(value, by, mask)),
                static_cast<uint64_t>(shift_up(value, by, fill, mask)),
                static_cast<uint64_t>(shift_down(value, by, fill, mask))};
    }
};

template <typename T>
void check_shuffles(unsigned delta) {
    const Shuffle<T> shuffle = {delta};
    const auto results = probe::run(shuffle);
    for (const probe::Caller &caller : probe::callers()) {
        const unsigned thread = caller.thread;
        const auto value_or = [&](uint64_t source, T other) {
            return caller.includes(source)
                       ? shuffle.value_of(caller.thread_at(static_cast<unsigned>(source)))
                       : other;
        };
        const auto check_source = [&](uint64_t shuffled, uint64_t source) {
            if (source >= 32 || caller.includes(source)) // Otherwise it is undefined.
                CHECK_EQUAL_AT(thread, shuffled, value_or(source, shuffle.value_of(thread)));
        };
        const auto result = results[thread];
        const uint64_t lane = caller.lane(), by = shuffle.delta_of(thread);
        check_source(result.from_lane, by);
        check_source(result.first, caller.group().front() % 32);
        check_source(result.last, caller.group().back() % 32);
        check_source(result.up, lane - by);
        check_source(result.down, lane + by);
        check_source(result.across, lane ^ by);
        CHECK_EQUAL_AT(thread, result.shifted_up, value_or(lane - by, shuffle.fill_of(thread)));
        CHECK_EQUAL_AT(thread, result.shifted_down, value_or(lane + by, shuffle.fill_of(thread)));
    }
}

} // namespace

TEST(shuffles_read_the_lane_that_they_name) {
    for (const unsigned delta : {0U, 1U, 5U, 16U, 31U})
        check_shuffles<uint32_t>(delta);
}

TEST(a_delta_of_32_or_more_does_not_wrap_around) {
    for (const unsigned delta : {32U, 33U, 64U, ~0U})
        check_shuffles<uint32_t>(delta);
}

TEST(values_of_any_size_move_by_a_delta_that_differs_by_lane) {
    check_shuffles<uint8_t>(differs_by_lane);
    check_shuffles<uint32_t>(differs_by_lane);
    check_shuffles<uint64_t>(differs_by_lane);
    check_shuffles<probe::OddSized>(differs_by_lane);
}
