// Searching for keys of every type, alone and compound, against a scan of the keys.
#include "host/lookup/key_table.h"
#include "tests/backend/suite.h"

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
static void pick_keys(Dice *dice, const Vector *needles, uint32_t key_count, Arena *arena,
                      Vector *keys) {
    enum { MOST_KEYS = 12 };
    uint32_t picked[MOST_KEYS] = {0}, count = 0, last = key_count - 1;
    for (uint32_t tries = 0; tries < MOST_KEYS; tries++) {
        uint32_t row = random_below(dice, needles->rows);
        bool is_new = true;
        for (uint32_t i = 0; i < count; i++)
            is_new &= order_of(needles, row, needles, picked[i]) != 0 ||
                      order_of(needles + last, row, needles + last, picked[i]) != 0;
        picked[count] = row;
        count += is_new;
    }
    for (uint32_t i = 0; i < key_count; i++)
        REQUIRE(vector_take(needles + i, picked, count, arena, keys + i, &error));
}

START_TEST(needles_of_every_type_and_encoding_find_what_a_scan_does) {
    Backend *backend = open_backend(_i);
    Dice dice = {0};
    Arena tables = {0}; // a backend may keep them until it closes
    for (unsigned round = 0; round < rounds(60) * SAMPLE_TYPE_COUNT; round++) {
        KeyTable table = {.match = (Match)(round % 3), .key_count = round % 5 ? 1 : 2};
        Type types[] = {sample_types[round % SAMPLE_TYPE_COUNT],
                        sample_types[random_below(&dice, SAMPLE_TYPE_COUNT)]};
        uint32_t rows = 1 + random_rows(&dice);
        Vector keys[2], needles[] = {random_vector(&dice, types[0], rows),
                                     random_vector(&dice, types[1], rows)};
        pick_keys(&dice, needles, table.key_count, &tables, keys);
        key_table_start(&table, types);
        if (table.match == MATCH_MEMBER && !table.hashed)
            REQUIRE(key_table_gather(
                &table, (NumberKeys){&(Chunk){keys->rows, 1, keys}, 1, 0, types[0], NULL}, 1,
                &tables, &error));
        else
            REQUIRE(key_table_order(&table, &(FileKeys){types, .keys = keys}, backend, NULL,
                                    &tables, &error));
        uint32_t *expected = random_bytes(&dice, rows * sizeof *expected);
        for (uint32_t row = 0; row < rows; row++)
            expected[row] = scan_keys(&table, keys, needles, row);
        expect_matches(backend, &dice, &table,
                       (Operand[]){operand_of(needles), operand_of(needles + 1)}, expected);
    }
    arena_free(&dice.arena);
    backend->ops->close(backend);
    arena_free(&tables);
}

// The command's tests rely on these keys too.
START_TEST(keys_with_one_hash_are_told_apart) {
    enum { COUNT = 200 };
    Backend *backend = open_backend(_i);
    Dice dice = {0};
    Arena tables = {0}; // a backend may keep them until it closes
    Type type = {TYPE_DECIMAL, DECIMAL_MAX_DIGITS, 0, NULL};
    Scalar twins[COUNT];
    uint32_t expected[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) {
        Int128 half = i * 77 % COUNT;
        twins[i].integer = half << 64 | half;
        expected[i] = i < COUNT / 2 ? i : NO_ROW;
    }
    Vector keys, needles;
    REQUIRE(vector_of_scalars(type, twins, COUNT / 2, &tables, &keys, &error));
    REQUIRE(vector_of_scalars(type, twins, COUNT, &tables, &needles, &error));
    KeyTable table = {.match = MATCH_EQUAL, .key_count = 1};
    key_table_start(&table, &type);
    KeyIndex *index = NULL;
    REQUIRE(key_table_order(&table, &(FileKeys){&type, .keys = &keys}, backend, &index, &tables,
                            &error));
    ck_assert_ptr_null(index);
    ck_assert_uint_eq(table.code_count, 1);
    for (int round = 0; round < 8; round++)
        expect_matches(backend, &dice, &table, (Operand[]){operand_of(&needles)}, expected);
    arena_free(&dice.arena);
    backend->ops->close(backend);
    arena_free(&tables);
}

void add_key_tests(TCase *tests) {
    ADD_TEST(tests, needles_of_every_type_and_encoding_find_what_a_scan_does);
    ADD_TEST(tests, keys_with_one_hash_are_told_apart);
}
