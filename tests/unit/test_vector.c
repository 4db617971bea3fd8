#include <math.h>

#include "tests/unit/random_vectors.h"

enum { ROUNDS = 40 * SAMPLE_TYPE_COUNT };

// Runs `check` on vectors of every type and encoding.
static void for_random_vectors(int isa, void (*check)(Dice *dice, const Vector *vector)) {
    use_isa(isa);
    Dice dice = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        Type type = sample_types[round % SAMPLE_TYPE_COUNT];
        Vector vector = random_vector(&dice, type, random_rows(&dice));
        check(&dice, &vector);
        arena_reset(&dice.arena);
    }
    arena_free(&dice.arena);
}

static void expect_rows(const Vector *result, uint32_t first, const Vector *source,
                        const uint32_t *rows, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        EXPECT(same_row(result, first + i, source, rows ? rows[i] : i),
               "%s, encoding %d, width %d: row %u of %u", type_name(source->type).text,
               source->encoding, source->width, i, count);
}

static void check_flatten(Dice *dice, const Vector *vector) {
    Vector plain = *vector;
    REQUIRE(vector_flatten(&plain, &dice->arena, &plain, &error));
    ck_assert(plain.encoding == ENCODING_PLAIN && plain.rows == vector->rows);
    expect_rows(&plain, 0, vector, NULL, vector->rows);
    if (vector->encoding != ENCODING_DICTIONARY)
        return;
    uint32_t *entries = NULL;
    REQUIRE(entries = vector_entry_numbers(vector, &dice->arena, &error));
    for (uint32_t row = 0; row < round_up(vector->rows, TILE_ROWS); row++) {
        EXPECT(entries[row] < vector->dictionary->rows, "row %u is out of range", row);
        if (row < vector->rows && vector_is_valid(vector, row))
            EXPECT(same_row(vector, row, vector->dictionary, entries[row]), "row %u", row);
    }
}

START_TEST(flattening_keeps_every_value) {
    for_random_vectors(_i, check_flatten);
}

static void check_take(Dice *dice, const Vector *vector) {
    static const unsigned percents[] = {0, 1, 5, 50, 90, 100};
    uint32_t *rows = random_bytes(dice, vector->rows * sizeof *rows);
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        const uint64_t *selection = random_bitmap(dice, vector->rows, percents[i]);
        uint32_t count = (uint32_t)bitmap_rows(selection, vector->rows, rows);
        for (uint32_t strays = random_below(dice, 2) * random_below(dice, count / 8 + 1); strays--;)
            rows[random_below(dice, count)] = random_below(dice, vector->rows);
        Vector taken = *vector;
        REQUIRE(vector_take(&taken, rows, count, &dice->arena, &taken, &error));
        ck_assert(taken.encoding == ENCODING_PLAIN && taken.rows == count);
        expect_rows(&taken, 0, vector, rows, count);
    }
}

START_TEST(taking_gives_the_rows_asked_for_in_any_order) {
    for_random_vectors(_i, check_take);
}

static void check_concatenate(Dice *dice, const Vector *vector) {
    Vector parts[] = {*vector, random_vector(dice, vector->type, random_below(dice, 200)), *vector};
    Vector whole, blank;
    REQUIRE(vector_concatenate(parts, COUNT_OF(parts), &dice->arena, &whole, &error));
    REQUIRE(vector_constant(whole.type, &(Scalar){0}, 1, &dice->arena, &blank, &error));
    uint32_t first = 0;
    for (size_t i = 0; i < COUNT_OF(parts); first += parts[i++].rows)
        expect_rows(&whole, first, &parts[i], NULL, parts[i].rows);
    ck_assert_uint_eq(whole.rows, first);
    ck_assert(!whole.validity || bitmap_count(whole.validity, whole.rows) < whole.rows);
    Vector stored = whole;
    stored.validity = NULL;
    for (uint32_t row = 0; row < whole.rows; row++)
        EXPECT(vector_is_valid(&whole, row) || same_row(&stored, row, &blank, 0), "row %u", row);
}

START_TEST(concatenating_joins_any_encodings_and_blanks_nulls) {
    for_random_vectors(_i, check_concatenate);
}

static bool precedes(Domain domain, Scalar a, Scalar b) {
    if (domain == DOMAIN_REAL && a.real == b.real)
        return signbit(a.real) && !signbit(b.real);
    return scalar_compare(domain, a, b) < 0;
}

static void check_measure(Dice *dice, const Vector *vector) {
    Domain domain = type_domain(vector->type);
    Statistics expected = {0};
    for (uint32_t row = 0; row < vector->rows; row++) {
        Scalar value = vector_get(vector, row);
        if (!vector_is_valid(vector, row)) {
            expected.null_count++;
        } else if (domain == DOMAIN_REAL && isnan(value.real)) {
            expected.nan_count++;
        } else {
            if (!expected.has_bounds || precedes(domain, value, expected.least))
                expected.least = value;
            if (!expected.has_bounds || precedes(domain, expected.greatest, value))
                expected.greatest = value;
            expected.has_bounds = true;
        }
    }
    Vector plain;
    REQUIRE(vector_flatten(vector, &dice->arena, &plain, &error));
    Statistics got = vector_measure(&plain);
    ck_assert(got.has_null_count && got.has_nan_count && got.has_bounds == expected.has_bounds);
    ck_assert(got.null_count == expected.null_count && got.nan_count == expected.nan_count);
    Scalar bounds[][2] = {{got.least, expected.least}, {got.greatest, expected.greatest}};
    for (size_t i = 0; got.has_bounds && i < COUNT_OF(bounds); i++)
        ck_assert(!precedes(domain, bounds[i][0], bounds[i][1]) &&
                  !precedes(domain, bounds[i][1], bounds[i][0]));
}

START_TEST(measuring_is_exact) {
    for_random_vectors(_i, check_measure);
}

static void expect_distinct(const Vector *entries) {
    for (uint32_t a = 0; a < MIN(entries->rows, 30); a++)
        for (uint32_t b = a + 1; b < entries->rows; b++)
            EXPECT(!same_row(entries, a, entries, b), "entries %u and %u are equal", a, b);
}

static void check_dictionary(Dice *dice, const Vector *vector) {
    Vector coded = *vector;
    bool fits = false;
    REQUIRE(vector_make_dictionary(&coded, UINT32_MAX, &dice->arena, &coded, &fits, &error));
    ck_assert(fits == (vector->validity ? bitmap_count(vector->validity, vector->rows) > 0
                                        : vector->rows > 0));
    if (!fits)
        return;
    expect_rows(&coded, 0, vector, NULL, vector->rows);
    expect_distinct(coded.dictionary);
    uint32_t used = 0;
    for (uint32_t row = 0; row < coded.rows; row++) {
        uint32_t code = ((const uint32_t *)coded.data)[row];
        EXPECT(code <= (vector_is_valid(vector, row) ? used : 0), "row %u is out of order", row);
        used += vector_is_valid(vector, row) && code == used;
    }
    ck_assert_uint_eq(coded.dictionary->rows, used);

    Vector again;
    REQUIRE(vector_flatten(vector, &dice->arena, &again, &error));
    REQUIRE(vector_make_dictionary(&again, used - 1, &dice->arena, &again, &fits, &error));
    ck_assert(!fits && again.encoding == ENCODING_PLAIN);
    REQUIRE(vector_make_dictionary(&again, used, &dice->arena, &again, &fits, &error));
    ck_assert(fits && memcmp(again.data, coded.data, vector_data_bytes(&coded)) == 0);
}

START_TEST(a_dictionary_lists_distinct_values_in_order_of_first_use) {
    for_random_vectors(_i, check_dictionary);
}

START_TEST(a_dictionary_outgrows_its_first_tables) {
    enum { DISTINCT = 70000 };
    Arena arena = {0};
    Vector vector;
    bool fits = false;
    uint64_t *values = NULL;
    REQUIRE(values = vector_allocate(type_of(TYPE_UINT64), 2 * DISTINCT, &arena, &vector, &error));
    for (uint64_t row = 0; row < vector.rows; row++)
        values[row] = row % DISTINCT << 40;
    REQUIRE(vector_make_dictionary(&vector, DISTINCT, &arena, &vector, &fits, &error));
    ck_assert(fits);
    for (uint32_t row = 0; row < vector.rows; row++)
        EXPECT(((const uint32_t *)vector.data)[row] == row % DISTINCT, "row %u", row);
    arena_free(&arena);
}

static Vector near_values(Type type, Int128 least, uint32_t range, Arena *arena) {
    Vector vector;
    void *values = NULL;
    REQUIRE(values = vector_allocate(type, 3000, arena, &vector, &error));
    for (uint32_t row = 0; row < vector.rows; row++)
        plain_set(type, values, row, (Scalar){.integer = least + row * 7 % range});
    return vector;
}

START_TEST(integers_of_a_short_range_get_a_dictionary_wherever_it_lies) {
    enum { RANGE = 100 };
    Arena arena = {0};
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++) {
        Type type = sample_types[i];
        if (type_domain(type) != DOMAIN_INTEGER || type_greatest(type) < RANGE)
            continue;
        Int128 starts[] = {type_least(type),
                           type_least(type) / 2 + type_greatest(type) / 2 - RANGE / 2,
                           type_greatest(type) - RANGE + 1};
        for (size_t j = 0; j < COUNT_OF(starts); j++) {
            Vector vector = near_values(type, starts[j], RANGE, &arena), coded;
            bool fits = false;
            REQUIRE(vector_make_dictionary(&vector, RANGE - 1, &arena, &coded, &fits, &error));
            ck_assert(!fits);
            REQUIRE(vector_make_dictionary(&vector, RANGE, &arena, &coded, &fits, &error));
            ck_assert(fits);
            expect_rows(&coded, 0, &vector, NULL, vector.rows);
        }
    }
    arena_free(&arena);
}

static Scalar widened(Scalar value, Type from, Type to) {
    if (type_domain(from) != DOMAIN_INTEGER)
        return value;
    if (type_domain(to) == DOMAIN_REAL)
        return (Scalar){.real = (double)value.integer};
    return (Scalar){.integer = value.integer * power_of_ten((unsigned)(to.scale - from.scale))};
}

static void check_widen(Dice *dice, const Vector *vector) {
    Type type;
    while (!type_widen(vector->type, sample_types[random_below(dice, SAMPLE_TYPE_COUNT)], &type))
        continue;
    Scalar *values = random_bytes(dice, vector->rows * sizeof *values);
    for (uint32_t row = 0; row < vector->rows; row++)
        values[row] = widened(vector_get(vector, row), vector->type, type);
    Vector expected, wider = *vector;
    REQUIRE(vector_of_scalars(type, values, vector->rows, &dice->arena, &expected, &error));
    expected.validity = vector->validity;
    REQUIRE(vector_widen(&wider, type, &dice->arena, &wider, &error));
    ck_assert(type_equal(wider.type, type));
    ck_assert(!wider.dictionary || type_equal(wider.dictionary->type, type));
    expect_rows(&wider, 0, &expected, NULL, vector->rows);
}

START_TEST(widening_keeps_every_value) {
    for_random_vectors(_i, check_widen);
}

START_TEST(a_day_beyond_a_finer_unit_fails_unless_it_is_null) {
    Arena arena = {0};
    Error error;
    Type date = type_of(TYPE_DATE), nanoseconds = {TYPE_TIMESTAMP, 0, 9, NULL};
    const Scalar days[] = {{.integer = -2}, {.integer = 200000}};
    Vector vector, wider;
    ASSERT_OK(vector_of_scalars(date, days, 2, &arena, &vector, &error));
    ASSERT_FAILS(vector_widen(&vector, nanoseconds, &arena, &wider, &error), "timestamp(ns)");
    ck_assert(!statistics_widen(vector_measure(&vector), date, nanoseconds).has_bounds);

    const uint64_t only_first[TILE_ROWS / 64] = {1};
    vector.validity = only_first;
    vector.statistics = vector_measure(&vector);
    ASSERT_OK(vector_widen(&vector, nanoseconds, &arena, &wider, &error));
    ck_assert(vector_get(&wider, 0).integer == -172800000000000);
    ck_assert(wider.statistics.has_bounds && wider.statistics.least.integer == -172800000000000);
    ck_assert_uint_eq(wider.statistics.null_count, 1);
    arena_free(&arena);
}

START_TEST(a_constant_has_its_value_and_exact_statistics) {
    Dice dice = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        Vector one = random_plain(&dice, sample_types[round % SAMPLE_TYPE_COUNT], 1), constant;
        Scalar value = vector_get(&one, 0);
        REQUIRE(vector_constant(one.type, &value, 1500, &dice.arena, &constant, &error));
        ck_assert(same_row(&constant, 1499, &one, 0));
        ck_assert_uint_eq(constant.statistics.nan_count, 1500 * vector_measure(&one).nan_count);
        ck_assert(constant.statistics.has_bounds == !constant.statistics.nan_count);
        check_measure(&dice, &constant);

        REQUIRE(vector_constant(type_of(TYPE_NULL), NULL, 70, &dice.arena, &constant, &error));
        REQUIRE(vector_widen(&constant, one.type, &dice.arena, &constant, &error));
        ck_assert(constant.statistics.null_count == 70 && !bitmap_count(constant.validity, 70));
        check_flatten(&dice, &constant);
        arena_reset(&dice.arena);
    }
    arena_free(&dice.arena);
}

void add_tests(TCase *tests) {
    ADD_ISA_TEST(tests, flattening_keeps_every_value);
    ADD_ISA_TEST(tests, taking_gives_the_rows_asked_for_in_any_order);
    ADD_ISA_TEST(tests, concatenating_joins_any_encodings_and_blanks_nulls);
    ADD_ISA_TEST(tests, measuring_is_exact);
    ADD_ISA_TEST(tests, a_dictionary_lists_distinct_values_in_order_of_first_use);
    tcase_add_test(tests, a_dictionary_outgrows_its_first_tables);
    tcase_add_test(tests, integers_of_a_short_range_get_a_dictionary_wherever_it_lies);
    ADD_ISA_TEST(tests, widening_keeps_every_value);
    tcase_add_test(tests, a_day_beyond_a_finer_unit_fails_unless_it_is_null);
    tcase_add_test(tests, a_constant_has_its_value_and_exact_statistics);
}
