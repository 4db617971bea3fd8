#include "tests/warp/probe.cuh"

using namespace bitfilter::warp;

namespace {

constexpr uint32_t untouched = 0xdeadbeef;

__host__ __device__ bool is_kept(uint64_t row) {
    return noise(row) % 4 != 0;
}

// The bitmap of rows first_row to first_row + length - 1, and a tile that nothing may write.
std::vector<uint32_t> expected_bitmap(uint64_t first_row, uint64_t length) {
    std::vector<uint32_t> words((length + 31) / 32);
    for (uint64_t row = 0; row < length; row++)
        words[row / 32] |= uint32_t{is_kept(first_row + row)} << row % 32;
    words.resize(words.size() + 32, untouched);
    return words;
}

void check_words(const DeviceArray<uint32_t> &device_words, const std::vector<uint32_t> &expected) {
    const auto words = device_words.to_host();
    for (size_t index = 0; index < words.size(); index++)
        CHECK_EQUAL_AT(index, words[index], expected[index]);
}

__global__ void mark_rows(uint32_t *marks, uint64_t length) {
    at_warp_stride(length, [=](uint64_t row) { marks[row] += 1 + threadIdx.x; });
}

template <unsigned unroll>
__global__ void judge_tile(uint32_t *words) {
    unsigned next_step = 0;
    words[threadIdx.x] = compute_predicate_at_warp_stride<unroll>(
        [&](unsigned step) { return step == next_step++ && is_kept(step * 32 + threadIdx.x); });
}

template <Slack slack, bool whole_grid>
__global__ void judge_rows(uint32_t *bitmap, uint64_t length, uint32_t *calls) {
    const auto predicate = [=](uint64_t row) {
        atomicAdd(calls + row, 1U);
        return is_kept(row);
    };
    if constexpr (whole_grid)
        compute_predicate_at_grid_stride<slack, 4>(bitmap, length, predicate);
    else
        compute_predicate_at_warp_stride<slack>(bitmap, length, predicate);
}

template <Slack slack, bool whole_grid>
void check_bitmap(LaunchShape shape, uint64_t length) {
    const auto expected = expected_bitmap(0, length);
    const DeviceArray<uint32_t> bitmap(std::vector<uint32_t>(expected.size(), untouched));
    const DeviceArray<uint32_t> calls(length + tile_rows);
    launch_and_wait(shape, judge_rows<slack, whole_grid>, bitmap.data(), length, calls.data());
    check_words(bitmap, expected);
    std::vector<uint32_t> once_each(length, 1);
    once_each.resize(length + tile_rows);
    check_words(calls, once_each);
}

template <Slack slack>
void check_bitmaps(std::initializer_list<uint64_t> lengths) {
    for (const uint64_t length : lengths) {
        check_bitmap<slack, false>({1, 32}, length);
        check_bitmap<slack, true>({1, 32}, length);
        check_bitmap<slack, true>({3, 64}, length);
        check_bitmap<slack, true>({dim3(2, 3, 2), dim3(4, 8, 2)}, length);
    }
}

// Starts late in a bitmap, as one warp of a huge grid would, so that only its end need exist.
__global__ void judge_last_rows(uint32_t *last_words, uint64_t first_row, uint64_t length) {
    const auto predicate = [](uint64_t row) { return is_kept(row); };
    detail::write_tiles<Slack::any_length, 1>(last_words - first_row / 32, length, predicate,
                                              first_row / tile_rows, 1);
}

} // namespace

TEST(a_warp_stride_visits_each_row_once_in_its_own_lane) {
    for (const unsigned length : {0U, 1U, 31U, 32U, 33U, 1000U}) {
        const DeviceArray<uint32_t> marks(length + 32);
        launch_and_wait({1, 32}, mark_rows, marks.data(), length);
        std::vector<uint32_t> expected(length + 32);
        for (unsigned row = 0; row < length; row++)
            expected[row] = 1 + row % 32;
        check_words(marks, expected);
    }
}

TEST(each_lane_keeps_the_ballot_of_its_own_step_however_far_unrolled) {
    for (const auto kernel : {judge_tile<1>, judge_tile<2>, judge_tile<4>, judge_tile<8>,
                              judge_tile<16>, judge_tile<32>}) {
        const DeviceArray<uint32_t> words(32);
        launch_and_wait({1, 32}, kernel, words.data());
        check_words(words, expected_bitmap(0, tile_rows));
    }
}

TEST(whole_tiles_become_a_bitmap) {
    check_bitmaps<Slack::multiple_of_tile>({0, 1024, 7168, 26624});
}

TEST(whole_words_become_a_bitmap_with_nothing_written_after_it) {
    check_bitmaps<Slack::multiple_of_warp>({0, 32, 992, 1024, 1056, 26624 + 96});
}

TEST(any_length_becomes_a_bitmap_with_zero_tail_bits) {
    check_bitmaps<Slack::any_length>({0, 1, 31, 32, 33, 1023, 1024, 1025, 6144 + 7, 26624 + 999});
}

TEST(rows_and_words_are_counted_in_64_bits) {
    for (const uint64_t boundary : {uint64_t{1} << 32, uint64_t{1} << 37}) {
        const uint64_t first_row = boundary - tile_rows, rows = 2 * tile_rows + 45;
        const auto expected = expected_bitmap(first_row, rows);
        const DeviceArray<uint32_t> words(std::vector<uint32_t>(expected.size(), untouched));
        launch_and_wait({1, 32}, judge_last_rows, words.data(), first_row, first_row + rows);
        check_words(words, expected);
    }
}
