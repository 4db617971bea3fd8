// Sorting codes, and finding needles among them.
#include <stdlib.h>

#include "tests/backend/suite.h"

static int compare_codes(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

typedef enum Spread { EVEN, DENSE, CLUSTERED, DOUBLING, AT_BOTH_ENDS, SPREAD_COUNT } Spread;

static uint64_t random_code(Dice *dice, Spread spread, uint32_t count) {
    uint64_t noise = next_random(&dice->seed), near = noise % (2 * count + 1);
    switch (spread) {
    case EVEN: return noise;
    case DENSE: return SIGN_BIT - count + near;
    case CLUSTERED: return hash_mix(1, random_below(dice, 1 + count / 300)) + near;
    case DOUBLING: return noise >> random_below(dice, 64);
    default: return random_below(dice, 2) ? near : ~near;
    }
}

// `*sorted` is the table's distinct codes, whatever a backend does with its own.
static KeyTable random_table(Dice *dice, Match match, Spread spread, uint32_t count,
                             bool is_in_order, const uint64_t **sorted, uint32_t *distinct) {
    uint64_t *codes = random_bytes(dice, count * sizeof *codes);
    for (uint32_t i = 0; i < count; i++)
        codes[i] = random_code(dice, spread, count);
    uint64_t *ordered =
        memcpy(random_bytes(dice, count * sizeof *codes), codes, count * sizeof *codes);
    qsort(ordered, count, sizeof *ordered, compare_codes);
    *sorted = ordered;
    *distinct = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!i || ordered[i] != ordered[*distinct - 1])
            ordered[(*distinct)++] = ordered[i];
    KeyTable table = {.match = match,
                      .codes = codes,
                      .code_count = count,
                      .least_code = count ? ordered[0] : UINT64_MAX,
                      .greatest_code = count ? ordered[*distinct - 1] : 0,
                      .key_count = 1};
    if (match == MATCH_MEMBER)
        return table;
    uint32_t *rows = random_bytes(dice, *distinct * sizeof *rows);
    for (uint32_t i = 0; i < *distinct; i++)
        rows[i] = *distinct - 1 - i;
    table.codes = ordered;
    table.rows = is_in_order ? NULL : rows;
    table.code_count = table.row_count = *distinct;
    return table;
}

static void add_ranked_bitmap(Dice *dice, KeyTable *table) {
    size_t words = ranked_words(table->least_code, table->greatest_code) + 1;
    RankedBits *ranked = random_bytes(dice, words * sizeof *ranked);
    for (uint32_t word = 0, i = 0; word < words; word++) {
        ranked[word].bits = 0;
        for (;
             i < table->code_count && ranked_words(table->least_code, table->codes[i]) == word + 1;
             i++)
            ranked[word].bits |= 1U << table->codes[i] % RANKED_BITS;
        ranked[word].end = i;
    }
    table->ranked = ranked;
    table->codes = NULL;
}

// Keys, their neighbours, extremes and anything else.
static Vector random_needles(Dice *dice, const uint64_t *codes, uint32_t count, uint32_t rows) {
    Vector needles = random_plain(dice, type_of(TYPE_UINT64), rows);
    uint64_t *values = (uint64_t *)needles.data;
    for (uint32_t row = 0; row < rows; row++)
        if (random_below(dice, 4))
            values[row] = (count && row % 64 ? codes[random_below(dice, count)] : 0) +
                          random_below(dice, 3) - 1;
    needles.validity = random_below(dice, 2) ? random_bitmap(dice, rows, 90) : NULL;
    return needles;
}

static uint32_t plain_match(Match match, const uint64_t *codes, uint32_t count, uint64_t needle) {
    uint32_t at_most = 0;
    for (uint32_t step = 1U << 31; step; step /= 2)
        if (step <= count - at_most && codes[at_most + step - 1] <= needle)
            at_most += step;
    bool found = at_most && (match == MATCH_FLOOR || codes[at_most - 1] == needle);
    return found ? at_most - 1 : NO_ROW;
}

void expect_matches(Backend *backend, Dice *dice, const KeyTable *table, const Operand *needles,
                    const uint32_t *expected) {
    uint32_t rows = needles->rows;
    KeyIndex *index = NULL;
    REQUIRE(index = backend->ops->open_index(backend, table, &error));
    Executor *executor = open_executor(backend);
    SearchOutput output = {
        .codes = result_buffer(executor, dice, round_up(rows, TILE_ROWS) * sizeof(uint32_t)),
        .validity = result_buffer(executor, dice, bitmap_bytes(rows)),
        .width = 32};
    SearchTask task = {rows,    random_within(dice, rows),
                       needles, result_buffer(executor, dice, bitmap_bytes(rows)),
                       &output, table->match != MATCH_MEMBER};
    REQUIRE(backend->ops->search(executor, index, &task, 1, &error));
    fetch(executor, task.found);
    fetch(executor, output.codes);
    fetch(executor, output.validity);
    for (uint32_t row = 0; row < 8 * bitmap_bytes(rows); row++) {
        bool found =
            row < rows && (!task.within || bitmap_get(task.within, row)) && expected[row] != NO_ROW;
        EXPECT(bitmap_get(task.found, row) == found &&
                   (!task.output_count || (bitmap_get(output.validity, row) == found &&
                                           (row >= rows || array_code(output.codes, 32, row) ==
                                                               (found ? expected[row] : 0)))),
               "match %d, %u codes: row %u", table->match, table->code_count, row);
    }
    end_round(executor, dice);
    backend->ops->close_executor(executor);
    backend->ops->close_index(index);
}

static void check_table(Backend *backend, Dice *dice, Match match, Spread spread, uint32_t size) {
    const uint64_t *codes = NULL;
    uint32_t count = 0, rows = 1 + random_rows(dice);
    bool is_in_order = random_below(dice, 2);
    KeyTable table = random_table(dice, match, spread, size, is_in_order, &codes, &count);
    if (match == MATCH_EQUAL && spread == DENSE && count && random_below(dice, 4))
        add_ranked_bitmap(dice, &table);
    Vector needles = random_needles(dice, codes, count, rows);
    uint32_t *expected = random_bytes(dice, rows * sizeof *expected);
    for (uint32_t row = 0; row < rows; row++) {
        expected[row] =
            vector_is_valid(&needles, row)
                ? plain_match(match, codes, count, ((const uint64_t *)needles.data)[row])
                : NO_ROW;
        if (table.rows && expected[row] != NO_ROW)
            expected[row] = table.rows[expected[row]];
    }
    expect_matches(backend, dice, &table, (Operand[]){operand_of(&needles)}, expected);
}

START_TEST(searches_agree_with_a_binary_search) {
    static const uint32_t sizes[] = {0, 1, 2, 31, 32, 33, 65, 1023, 1024, 1025, 2049, 30000};
    Backend *backend = open_backend(_i);
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(600); round++)
        check_table(backend, &dice, (Match)random_below(&dice, MATCH_FLOOR + 1),
                    (Spread)(round % SPREAD_COUNT), sizes[round % COUNT_OF(sizes)]);
    // Past the caches, indexes take another shape.
    for (Match match = MATCH_MEMBER; rounds(2) == 2 && match <= MATCH_FLOOR; match += MATCH_FLOOR)
        check_table(backend, &dice, match, match == MATCH_MEMBER ? EVEN : CLUSTERED, 2300000);
    // A set is built in ranges, which skew and repeats fill unevenly.
    for (Spread spread = CLUSTERED; rounds(2) == 2 && spread < SPREAD_COUNT; spread++)
        check_table(backend, &dice, MATCH_MEMBER, spread, 140000);
    arena_free(&dice.arena);
    backend->ops->close(backend);
}

START_TEST(sorting_keeps_ties_in_order) {
    Backend *backend = open_backend(_i);
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(50); round++) {
        uint32_t count = random_rows(&dice);
        const uint64_t *given = random_plain(&dice, type_of(TYPE_UINT64), count).data;
        uint64_t *codes = random_bytes(&dice, count * sizeof *codes);
        uint32_t *rows = random_bytes(&dice, count * sizeof *rows);
        for (uint32_t i = 0; i < count; i++)
            codes[rows[i] = i] = given[i];
        REQUIRE(backend->ops->sort(backend, codes, rows, count, &error));
        for (uint32_t i = 0; i < count; i++)
            EXPECT(codes[i] == given[rows[i]] &&
                       (!i || codes[i - 1] < codes[i] ||
                        (codes[i - 1] == codes[i] && rows[i - 1] < rows[i])),
                   "item %u of %u", i, count);
    }
    arena_free(&dice.arena);
    backend->ops->close(backend);
}

void add_search_tests(TCase *tests) {
    ADD_TEST(tests, searches_agree_with_a_binary_search);
    ADD_TEST(tests, sorting_keeps_ties_in_order);
}
