// The CPU backend's search, against a plain binary search and a scan of the keys.
#include <stdlib.h>

#include "host/engine/key_table.h"
#include "tests/unit/cpu_executor.h"

typedef enum Shape { SPARSE, DENSE, OUTLIERS, CLUSTERS, NESTED, STRIDED, SHAPE_COUNT } Shape;

static uint64_t random_code(Dice *dice, Shape shape, uint32_t count) {
    uint64_t any = next_random(&dice->seed), small = any % (3 * count + 1);
    switch (shape) {
    case DENSE: return UINT64_MAX - small;
    case OUTLIERS: return small < 4 ? 0 - small / 2 : SIGN_BIT - count + small;
    case CLUSTERS: return (any >> 61 << 61) + small;
    case NESTED: return any >> any % 64;
    case STRIDED: return small << 32;
    default: return any;
    }
}

static int compare_codes(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static uint32_t sort_distinct(uint64_t *codes, uint32_t count) {
    qsort(codes, count, sizeof *codes, compare_codes);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!kept || codes[i] != codes[kept - 1])
            codes[kept++] = codes[i];
    return kept;
}

static uint32_t plain_search(const KeyTable *sorted, Match match, uint64_t needle) {
    uint32_t first = 0;
    for (uint32_t end = sorted->code_count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (sorted->codes[middle] <= needle)
            first = middle + 1;
        else
            end = middle;
    }
    bool found = first && (match == MATCH_FLOOR || sorted->codes[first - 1] == needle);
    return found ? sorted->rows[first - 1] : NO_ROW;
}

// Searches some of the rows, and checks that each finds its expected row.
static void expect_matches(Executor *executor, Dice *dice, const KeyTable *table,
                           const Operand *needles, const uint32_t *expected) {
    uint32_t rows = needles->rows;
    SearchOutput output = {NULL, random_bytes(dice, round_up(rows, TILE_ROWS) * sizeof(uint32_t)),
                           random_bitmap(dice, rows, 50)};
    SearchTask task = {rows,    random_within(dice, rows),   needles, random_bitmap(dice, rows, 50),
                       &output, table->match != MATCH_MEMBER};
    const BackendOps *ops = executor->backend->ops;
    KeyIndex *index = NULL;
    REQUIRE(index = ops->open_index(executor->backend, table, &error));
    REQUIRE(ops->search(executor, index, &task, 1, &error));
    ops->close_index(index);
    for (uint32_t row = 0; row < round_up(rows, TILE_ROWS); row++) {
        bool found =
            row < rows && (!task.within || bitmap_get(task.within, row)) && expected[row] != NO_ROW;
        EXPECT(bitmap_get(task.found, row) == found, "row %u of %u, match %d, %u codes", row, rows,
               table->match, table->code_count);
        if (task.output_count)
            EXPECT(bitmap_get(output.validity, row) == found &&
                       (row >= rows || output.codes[row] == (found ? expected[row] : 0)),
                   "row %u found row %u", row, output.codes[row]);
    }
}

static void check_codes(Executor *executor, Dice *dice, Shape shape, uint32_t count) {
    uint64_t *unsorted = random_bytes(dice, count * sizeof *unsorted);
    uint64_t *codes = random_bytes(dice, count * sizeof *codes);
    uint32_t *rows = random_bytes(dice, count * sizeof *rows);
    for (uint32_t i = 0; i < count; i++)
        codes[i] = unsorted[i] = random_code(dice, shape, count);
    KeyTable sorted = {.codes = codes, .rows = rows, .key_count = 1};
    sorted.code_count = sorted.row_count = sort_distinct(codes, count);
    if (count) {
        sorted.least_code = codes[0];
        sorted.greatest_code = codes[sorted.code_count - 1];
    }
    for (uint32_t i = 0, reversed = random_below(dice, 2); i < sorted.row_count; i++)
        rows[i] = reversed ? sorted.row_count - 1 - i : i;

    Vector needles = random_plain(dice, type_of(TYPE_UINT64), 3000 + random_rows(dice));
    uint64_t *values = (uint64_t *)needles.data;
    // From hardly any hits to nothing else, which puts the filter to rest.
    for (uint32_t row = 0, hits = random_below(dice, 6); count && row < needles.rows; row++)
        if (row % 8)
            values[row] = unsorted[random_below(dice, count)] +
                          (random_below(dice, 5) < hits ? 0 : random_below(dice, 2) * 2ULL - 1);
    uint32_t *expected = random_bytes(dice, needles.rows * sizeof *expected);
    Operand operand = operand_of(&needles);
    for (Match match = MATCH_MEMBER; match <= MATCH_FLOOR; match++) {
        for (uint32_t row = 0; row < needles.rows; row++)
            expected[row] = plain_search(&sorted, match, values[row]);
        KeyTable table = sorted;
        table.match = match;
        if (match == MATCH_MEMBER) {
            table.rows = NULL;
            table.codes = unsorted;
            table.code_count = table.row_count = count;
        }
        expect_matches(executor, dice, &table, &operand, expected);
    }
    arena_reset(&dice->arena);
}

START_TEST(the_index_agrees_with_a_binary_search) {
    static const uint32_t counts[] = {0, 1, 2, 7, 8, 9, 33, 500, 4000};
    Executor *executor = open_cpu(_i);
    executor->backend->threads = 3;
    Dice dice = {0};
    for (Shape shape = SPARSE; shape < SHAPE_COUNT; shape++) {
        for (size_t round = 0; round < 4 * COUNT_OF(counts); round++)
            check_codes(executor, &dice, shape, counts[round % COUNT_OF(counts)]);
        check_codes(executor, &dice, shape, 140000);
    }
    arena_free(&dice.arena);
    close_cpu(executor);
}

// -1, 0 or 1, or 2 if either is NULL or NaN.
static int order_of(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row) {
    if (!vector_is_valid(a, a_row) || !vector_is_valid(b, b_row))
        return 2;
    Domain domain = type_domain(a->type);
    Scalar left = vector_get(a, a_row), right = vector_get(b, b_row);
    if (domain == DOMAIN_REAL && (isnan(left.real) || isnan(right.real)))
        return 2;
    int order = scalar_compare(domain, left, right);
    return (order > 0) - (order < 0);
}

static uint32_t scan_keys(const KeyTable *table, const Vector *keys, const Vector *needles,
                          uint32_t row) {
    uint32_t best = NO_ROW, last = table->key_count - 1;
    for (uint32_t key = 0; key < keys->rows; key++) {
        if (last && order_of(keys, key, needles, row) != 0)
            continue;
        int order = order_of(keys + last, key, needles + last, row);
        if (order == 0)
            return key;
        if (order < 0 && table->match == MATCH_FLOOR &&
            (best == NO_ROW || order_of(keys + last, key, keys + last, best) > 0))
            best = key;
    }
    return best;
}

// The keys are some of the needles, all different.
static void pick_keys(Dice *dice, const Vector *needles, uint32_t key_count, Vector *keys) {
    enum { MOST_KEYS = 12 };
    uint32_t picked[MOST_KEYS] = {0}, count = 0, last = key_count - 1;
    for (uint32_t tries = 0; needles->rows && tries < MOST_KEYS; tries++) {
        uint32_t row = random_below(dice, needles->rows);
        bool is_new = true;
        for (uint32_t i = 0; i < count; i++)
            is_new &= order_of(needles, row, needles, picked[i]) != 0 ||
                      order_of(needles + last, row, needles + last, picked[i]) != 0;
        picked[count] = row;
        count += is_new;
    }
    for (uint32_t i = 0; i < key_count; i++)
        REQUIRE(vector_take(needles + i, picked, count, &dice->arena, keys + i, &error));
}

START_TEST(needles_of_every_type_and_encoding_find_what_a_scan_does) {
    Executor *executor = open_cpu(_i);
    executor->backend->threads = 1;
    Dice dice = {0};
    for (unsigned round = 0; round < 60 * SAMPLE_TYPE_COUNT; round++) {
        KeyTable table = {.match = (Match)(round % 3), .key_count = round % 5 ? 1 : 2};
        Type types[] = {sample_types[round % SAMPLE_TYPE_COUNT],
                        sample_types[random_below(&dice, SAMPLE_TYPE_COUNT)]};
        uint32_t rows = random_rows(&dice);
        Vector keys[2], needles[] = {random_vector(&dice, types[0], rows),
                                     random_vector(&dice, types[1], rows)};
        pick_keys(&dice, needles, table.key_count, keys);
        key_table_start(&table, types);
        if (table.match == MATCH_MEMBER && !table.hashed)
            REQUIRE(key_table_gather(&table, types[0], &(Chunk){keys->rows, 1, keys}, 1, 1,
                                     &dice.arena, &error));
        else
            REQUIRE(
                key_table_order(&table, types, keys, NULL, executor->backend, &dice.arena, &error));
        uint32_t *expected = random_bytes(&dice, rows * sizeof *expected);
        for (uint32_t row = 0; row < rows; row++)
            expected[row] = scan_keys(&table, keys, needles, row);
        expect_matches(executor, &dice, &table,
                       (Operand[]){operand_of(needles), operand_of(needles + 1)}, expected);
        arena_reset(&dice.arena);
    }
    arena_free(&dice.arena);
    close_cpu(executor);
}

// The command's tests rely on these keys too.
START_TEST(keys_with_one_hash_are_told_apart) {
    enum { COUNT = 200 };
    Executor *executor = open_cpu(_i);
    executor->backend->threads = 1;
    Dice dice = {0};
    Type type = {TYPE_DECIMAL, DECIMAL_MAX_DIGITS, 0, NULL};
    Scalar twins[COUNT];
    uint32_t expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        Int128 half = i * 77 % COUNT;
        twins[i].integer = half << 64 | half;
        expected[i] = i < COUNT / 2 ? i : NO_ROW;
    }
    Vector keys, needles;
    REQUIRE(vector_of_scalars(type, twins, COUNT / 2, &dice.arena, &keys, &error));
    REQUIRE(vector_of_scalars(type, twins, COUNT, &dice.arena, &needles, &error));
    KeyTable table = {.match = MATCH_EQUAL, .key_count = 1};
    key_table_start(&table, &type);
    REQUIRE(key_table_order(&table, &type, &keys, NULL, executor->backend, &dice.arena, &error));
    ck_assert_uint_eq(table.code_count, 1);
    for (int round = 0; round < 8; round++)
        expect_matches(executor, &dice, &table, (Operand[]){operand_of(&needles)}, expected);
    arena_free(&dice.arena);
    close_cpu(executor);
}

void add_tests(TCase *tests) {
    ADD_ISA_TEST(tests, the_index_agrees_with_a_binary_search);
    ADD_ISA_TEST(tests, needles_of_every_type_and_encoding_find_what_a_scan_does);
    ADD_ISA_TEST(tests, keys_with_one_hash_are_told_apart);
}
