#include <stdlib.h>

#include "host/base/radix_sort.h"
#include "tests/unit/unit.h"

typedef enum Pattern {
    RANDOM,
    FEW_VALUES,
    ASCENDING,
    DESCENDING,
    ASCENDING_TWICE,
    EVERY_MAGNITUDE,
    ONE_OUTLIER,
    ONE_HEAVY_VALUE,
    PATTERNS
} Pattern;

static uint64_t code_at(Pattern pattern, uint32_t row, uint32_t count) {
    uint64_t seed = row, random = next_random(&seed);
    switch (pattern) {
    case RANDOM: return random;
    case FEW_VALUES: return UINT64_MAX - random % 5;
    case ASCENDING: return row / 3;
    case DESCENDING: return (count - row) / 3;
    case ASCENDING_TWICE: return row % MAX(count / 2, 1);
    case EVERY_MAGNITUDE: return random >> random % 64;
    case ONE_OUTLIER: return row == count / 2 ? UINT64_MAX : random % 100000;
    default: return row % 4 ? 0 : random;
    }
}

static void check_sort(Pattern pattern, uint32_t count, unsigned threads) {
    SortPairs pairs = {calloc(count + 1, sizeof(uint64_t)), calloc(count + 1, sizeof(uint32_t))};
    for (uint32_t row = 0; row < count; row++) {
        pairs.codes[row] = code_at(pattern, row, count);
        pairs.rows[row] = row;
    }
    Memory memory = {0};
    Error error;
    ASSERT_OK(radix_sort(pairs, count, threads, &memory, &error));
    ck_assert_uint_eq(memory.used, 0);
    for (uint32_t i = 0; i < count; i++) {
        bool follows = i == 0 || pairs.codes[i - 1] < pairs.codes[i] ||
                       (pairs.codes[i - 1] == pairs.codes[i] && pairs.rows[i - 1] < pairs.rows[i]);
        if (!follows || pairs.rows[i] >= count ||
            pairs.codes[i] != code_at(pattern, pairs.rows[i], count))
            ck_abort_msg("pair %u of %u, on %u threads", i, count, threads);
    }
    free(pairs.codes);
    free(pairs.rows);
}

START_TEST(codes_ascend_with_their_rows_and_ties_keep_their_order) {
    const uint32_t counts[] = {0, 1, 2, 24, 25, 1000, 70000, 300000};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        for (unsigned threads = 1; threads <= 8; threads *= 2)
            check_sort((Pattern)_i, counts[i], threads);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, codes_ascend_with_their_rows_and_ties_keep_their_order, 0, PATTERNS);
}
