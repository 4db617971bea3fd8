#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

template <typename T>
struct Search {
    const T *needles, *straws;

    using Result = SearchResult<T>;
    __device__ Result operator()(unsigned thread, LaneMask mask) const {
        return multisearch(needles[thread], straws[thread], mask);
    }
};

template <typename T, typename Needle, typename Straw>
std::vector<SearchResult<T>> check_search(Needle needle_of, Straw straw_of) {
    std::vector<T> needles(probe::thread_count), straws(probe::thread_count);
    for (unsigned thread = 0; thread < probe::thread_count; thread++) {
        needles[thread] = static_cast<T>(needle_of(thread));
        straws[thread] = static_cast<T>(straw_of(thread));
    }
    const DeviceArray<T> device_needles(needles), device_straws(straws);
    auto results = probe::run(Search<T>{device_needles.data(), device_straws.data()});
    for (const probe::Caller &caller : probe::callers()) {
        SearchResult<T> expected = {32, 0};
        for (const unsigned other : caller.group()) {
            expected.straw = straws[other];
            if (straws[other] > needles[caller.thread]) {
                expected.lane = other % 32;
                break;
            }
        }
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].lane, expected.lane);
        CHECK_EQUAL_AT(caller.thread, results[caller.thread].straw, expected.straw);
    }
    return results;
}

int tens(unsigned thread) {
    return static_cast<int>(thread % 32 + 1) * 10;
}

int scattered(unsigned thread) {
    return static_cast<int>(noise(thread) % 68) * 5;
}

} // namespace

TEST(a_needle_finds_the_first_greater_straw_or_lane_32) {
    const int needles[] = {5, 10, 319, 320};
    const auto results = check_search<int>([&](unsigned at) { return needles[at % 4]; }, tens);
    ck_assert_uint_eq(results[0].lane, 0);
    ck_assert_uint_eq(results[1].lane, 1);
    ck_assert_int_eq(results[1].straw, 20);
    ck_assert_uint_eq(results[2].lane, 31);
    ck_assert_uint_eq(results[3].lane, 32);
}

TEST(needles_may_be_sorted_or_not) {
    check_search<int>(tens, tens);
    check_search<int>(scattered, tens);
}

TEST(the_first_of_repeated_straws_is_found) {
    for (const int run : {20, 70, 160, 1000})
        check_search<int>(scattered, [=](unsigned thread) { return tens(thread) / run * run; });
}

TEST(straws_compare_by_sign_and_by_all_64_bits) {
    const auto widen = [](int number) { return (number - 160) * (int64_t{1} << 30); };
    check_search<int64_t>([=](unsigned thread) { return widen(scattered(thread)); },
                          [=](unsigned thread) { return widen(tens(thread)); });
}
