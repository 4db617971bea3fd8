#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

struct Vote {
    uint32_t voters; // The condition is true in these lanes.

    struct Result {
        unsigned lanes, count, first;
        bool all, some, none, majority;
    };
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        const bool condition = (voters >> thread % 32 & 1) != 0;
        return {lanes_satisfying(condition, mask),      num_lanes_satisfying(condition, mask),
                first_lane_satisfying(condition, mask), all_lanes_satisfy(condition, mask),
                some_lanes_satisfy(condition, mask),    no_lanes_satisfy(condition, mask),
                majority_vote(condition, mask)};
    }
};

void check_votes(uint32_t voters) {
    const auto results = probe::run(Vote{voters});
    for (const probe::Caller &caller : probe::callers()) {
        unsigned ayes = 0, noes = 0, first = 32;
        for (const unsigned other : caller.group()) {
            if ((voters >> other % 32 & 1) == 0)
                noes++;
            else if (ayes++ == 0)
                first = other % 32;
        }
        const Vote::Result result = results[caller.thread];
        CHECK_EQUAL_AT(caller.thread, result.lanes, voters & caller.mask);
        CHECK_EQUAL_AT(caller.thread, result.count, ayes);
        CHECK_EQUAL_AT(caller.thread, result.first, first);
        CHECK_EQUAL_AT(caller.thread, result.all, noes == 0);
        CHECK_EQUAL_AT(caller.thread, result.some, ayes != 0);
        CHECK_EQUAL_AT(caller.thread, result.none, ayes == 0);
        CHECK_EQUAL_AT(caller.thread, result.majority, ayes > noes);
    }
}

template <typename T>
struct Agree {
    unsigned distinct_values;

    // The values differ only in their highest byte.
    __host__ __device__ T value_of(unsigned thread) const {
        return static_cast<T>(noise(thread) % distinct_values << 8 * (sizeof(T) - 1));
    }
    struct Result {
        unsigned lanes, count;
        bool all, unique;
    };
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        const T value = value_of(thread);
        return {lanes_agreeing_on(value, mask), num_lanes_agreeing_on(value, mask),
                all_lanes_agree_on(value, mask), in_unique_lane_with(value, mask)};
    }
};

template <typename T>
void check_agreement(unsigned distinct_values) {
    const Agree<T> agree = {distinct_values};
    const auto results = probe::run(agree);
    for (const probe::Caller &caller : probe::callers()) {
        unsigned lanes = 0, count = 0;
        for (const unsigned other : caller.group()) {
            if (agree.value_of(other) == agree.value_of(caller.thread)) {
                lanes |= 1U << other % 32;
                count++;
            }
        }
        const auto result = results[caller.thread];
        CHECK_EQUAL_AT(caller.thread, result.lanes, lanes);
        CHECK_EQUAL_AT(caller.thread, result.count, count);
        CHECK_EQUAL_AT(caller.thread, result.all, count == caller.group().size());
        CHECK_EQUAL_AT(caller.thread, result.unique, count == 1);
    }
}

} // namespace

TEST(only_lanes_in_the_mask_vote) {
    for (const uint32_t voters : {0U, ~0U, 1U, 1U << 31, ~1U, 0x9d2c5680U})
        check_votes(voters);
}

TEST(a_tie_is_no_majority) {
    check_votes(0x0000ffff);
    check_votes(0x0001ffff);
    check_votes(0xaaaaaaaa);
}

TEST(lanes_agree_when_every_bit_of_their_values_does) {
    for (const unsigned distinct_values : {1U, 2U, 40U}) {
        check_agreement<uint8_t>(distinct_values);
        check_agreement<float>(distinct_values);
        check_agreement<uint64_t>(distinct_values);
    }
}
