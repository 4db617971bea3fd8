#include <math.h>

#include "tests/unit/col_files.h"
#include "tests/unit/unit.h"

static Arena arena;
static Error error;
static uint64_t seed = 1;

static const Type types[] = {
    {.kind = TYPE_BOOL},
    {.kind = TYPE_INT8},
    {.kind = TYPE_INT16},
    {.kind = TYPE_INT32},
    {.kind = TYPE_INT64},
    {.kind = TYPE_UINT8},
    {.kind = TYPE_UINT16},
    {.kind = TYPE_UINT32},
    {.kind = TYPE_UINT64},
    {.kind = TYPE_IPV4},
    {.kind = TYPE_FLOAT32},
    {.kind = TYPE_FLOAT64},
    {TYPE_DECIMAL, 9, 2, NULL},
    {TYPE_DECIMAL, 38, 7, NULL},
    {.kind = TYPE_DATE},
    {TYPE_TIME, 0, 3, NULL},
    {TYPE_TIMESTAMP, 0, 9, "Asia/Tokyo"},
    {.kind = TYPE_STRING},
    {.kind = TYPE_BINARY},
};

static const uint32_t awkward_lengths[] = {1, 2, 31, 33, 63, 65, 1023, 1024, 1025, 3001};

typedef enum Shape { CONSTANT, FEW_AND_FAR, NARROW, ANYTHING, SHAPE_COUNT } Shape;

static Scalar random_text(bool narrow) {
    size_t size = next_random(&seed) % (narrow ? 9 : 70);
    char *text = arena_allocate(&arena, size, 1, &error);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(narrow ? 'a' + next_random(&seed) % 2 : next_random(&seed));
    return (Scalar){.text = {text, size}};
}

static Scalar random_float(Type type, bool narrow) {
    static const double special[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 5e-324};
    uint64_t draw = next_random(&seed);
    double value = narrow         ? ((double)(draw % 2000) - 700) / 100
                   : draw % 3 > 0 ? ldexp((double)draw, (int)(draw % 200) - 150)
                                  : special[draw / 3 % COUNT_OF(special)];
    return (Scalar){.real = type.kind == TYPE_FLOAT32 ? (float)value : value};
}

static Scalar random_value(Type type, bool narrow) {
    if (type_domain(type) != DOMAIN_INTEGER)
        return type_domain(type) == DOMAIN_TEXT ? random_text(narrow) : random_float(type, narrow);
    Uint128 span = (Uint128)type_greatest(type) - (Uint128)type_least(type);
    Uint128 draw = (Uint128)next_random(&seed) << 64 | next_random(&seed);
    Uint128 below_top = narrow     ? draw % MIN(span + 1, 20)
                        : draw % 5 ? draw % span
                                   : draw % 2 * span;
    return (Scalar){.integer = (Int128)((Uint128)type_greatest(type) - below_top)};
}

static Scalar *random_values(Type type, Shape shape, uint32_t rows) {
    Scalar *values = ARENA_ARRAY(&arena, Scalar, rows, &error);
    uint32_t fresh = shape == CONSTANT ? 1 : shape == FEW_AND_FAR ? 9 : rows;
    for (uint32_t row = 0; row < rows; row++)
        values[row] =
            row < fresh ? random_value(type, shape == NARROW) : values[next_random(&seed) % fresh];
    return values;
}

static Vector vector_of(Type type, const Scalar *values, uint32_t rows) {
    Vector vector;
    ASSERT_OK(vector_of_scalars(type, values, rows, &arena, &vector, &error));
    return vector;
}

// The tail is random too.
static uint64_t *random_validity(uint32_t rows) {
    uint64_t *validity = arena_allocate(&arena, bitmap_bytes(rows), 1, &error);
    for (size_t word = 0; word < bitmap_bytes(rows) / sizeof *validity; word++) {
        validity[word] = next_random(&seed);
        validity[word] |= next_random(&seed);
    }
    return validity;
}

static Text file_of(Vector vector, Codec codec) {
    Text file;
    ASSERT_OK(col_file_write(&(Chunk){vector.rows, 1, &vector}, 1, codec, &arena, &file, &error));
    return file;
}

static bool same_value(Domain domain, Scalar a, Scalar b) {
    if (domain == DOMAIN_REAL)
        return array_code(&a.real, 64, 0) == array_code(&b.real, 64, 0);
    return scalar_compare(domain, a, b) == 0;
}

// Returns the first group's vector.
static Vector check_round_trip(Vector written, Codec codec, bool as_stream) {
    ColContents contents;
    ASSERT_OK(col_file_read(file_of(written, codec), as_stream, &arena, &contents, &error));
    uint32_t row = 0;
    for (size_t part = 0; part < contents.part_count; part++) {
        const Vector *read = contents.parts[part].vectors;
        ck_assert_int_eq(read->type.kind, written.type.kind);
        for (uint32_t i = 0; i < read->rows; i++, row++) {
            bool valid = vector_is_valid(&written, row);
            if (valid != vector_is_valid(read, i) ||
                (valid && !same_value(type_domain(written.type), vector_get(&written, row),
                                      vector_get(read, i))))
                ck_abort_msg("%s differs in row %u of %u", type_name(written.type).text, row,
                             written.rows);
        }
    }
    ck_assert_uint_eq(row, written.rows);
    contents.parts[0].vectors[0].type = written.type;
    return contents.parts[0].vectors[0];
}

START_TEST(every_type_survives_in_every_shape_and_length) {
    Type type = types[_i];
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++) {
        for (size_t i = 0; i < COUNT_OF(awkward_lengths); i++) {
            uint32_t rows = awkward_lengths[i];
            Vector vector = vector_of(type, random_values(type, shape, rows), rows);
            check_round_trip(vector, CODEC_DEFAULT, i % 2);
            vector.validity = random_validity(rows);
            check_round_trip(vector, shape % 2 ? CODEC_NONE : CODEC_ZSTD, !(i % 2));
            arena_reset(&arena);
        }
    }
}
END_TEST

START_TEST(integers_are_packed_in_just_the_bits_of_their_span) {
    enum { ROWS = 2100 };
    static Scalar values[ROWS];
    Type type = {TYPE_DECIMAL, 38, 0, NULL};
    for (unsigned width = 0; width <= 64; width++) {
        Int128 base = -power_of_ten(30);
        for (uint32_t row = 0; row < ROWS; row++)
            values[row].integer =
                base + ((row < 2 ? -(uint64_t)row : next_random(&seed)) & low_bits(width));
        Vector read = check_round_trip(vector_of(type, values, ROWS), CODEC_DEFAULT, false);
        ck_assert(read.encoding == ENCODING_OFFSET && read.packed && read.base == base);
        ck_assert_uint_eq(read.width, width);
    }
}
END_TEST

static Vector stored_form(TypeKind kind, Shape shape) {
    Type type = type_of(kind);
    return check_round_trip(vector_of(type, random_values(type, shape, 5000), 5000), CODEC_DEFAULT,
                            false);
}

START_TEST(the_smallest_encoding_is_chosen) {
    ck_assert_int_eq(stored_form(TYPE_INT64, CONSTANT).width, 0);
    ck_assert_int_eq(stored_form(TYPE_STRING, CONSTANT).width, 0);
    ck_assert_int_eq(stored_form(TYPE_INT64, NARROW).encoding, ENCODING_OFFSET);
    ck_assert_int_eq(stored_form(TYPE_INT64, ANYTHING).encoding, ENCODING_PLAIN);
    ck_assert_int_eq(stored_form(TYPE_FLOAT64, ANYTHING).encoding, ENCODING_PLAIN);
    ck_assert_int_eq(stored_form(TYPE_STRING, ANYTHING).encoding, ENCODING_PLAIN);
    ck_assert(stored_form(TYPE_INT64, FEW_AND_FAR).sorted);
    ck_assert(stored_form(TYPE_STRING, FEW_AND_FAR).sorted);
    for (TypeKind kind = TYPE_FLOAT32; kind <= TYPE_FLOAT64; kind++) {
        Vector prices = stored_form(kind, NARROW);
        ck_assert(prices.encoding == ENCODING_SCALED && prices.exponent == 2 && prices.width == 11);
    }
}
END_TEST

START_TEST(one_float_that_does_not_scale_keeps_all_exact) {
    const double spoilers[] = {-0.0, NAN, INFINITY, 0.1 + 0.2, 1e300, 5e-324};
    Type type = type_of(TYPE_FLOAT64);
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        Scalar *values = random_values(type, NARROW, 2500);
        values[2499].real = spoilers[i];
        Vector read = check_round_trip(vector_of(type, values, 2500), CODEC_DEFAULT, false);
        ck_assert_int_ne(read.encoding, ENCODING_SCALED);
    }
}
END_TEST

START_TEST(a_dictionary_with_nan_or_both_zeros_is_not_called_sorted) {
    const double pairs[][2] = {{1e300, 1.5}, {NAN, 1.5}, {-0.0, 0.0}, {NAN, NAN}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        Scalar values[500];
        for (size_t row = 0; row < COUNT_OF(values); row++)
            values[row].real = pairs[i][row % 2];
        Vector vector = vector_of(type_of(TYPE_FLOAT64), values, COUNT_OF(values));
        Vector read = check_round_trip(vector, CODEC_DEFAULT, false);
        ck_assert(read.encoding == ENCODING_DICTIONARY && read.sorted == (i == 0));
    }
}
END_TEST

START_TEST(the_bytes_ignore_the_encoding_and_what_null_rows_hold) {
    enum { ROWS = 1500 };
    Type type = types[_i];
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++) {
        Scalar *values = random_values(type, shape, ROWS);
        Vector original = vector_of(type, values, ROWS);
        original.validity = random_validity(ROWS);
        for (uint32_t row = 0; row < ROWS; row++)
            if (!vector_is_valid(&original, row))
                values[row] = random_value(type, false);
        Vector other = vector_of(type, values, ROWS);
        other.validity = original.validity;
        Vector forms[] = {other, check_round_trip(other, CODEC_NONE, false), other};
        bool fits = false;
        ASSERT_OK(vector_make_dictionary(&other, ROWS, &arena, &forms[2], &fits, &error) && fits);
        Text expected = file_of(original, CODEC_DEFAULT);
        for (size_t i = 0; i < COUNT_OF(forms); i++)
            ck_assert_int_eq(text_compare(file_of(forms[i], CODEC_DEFAULT), expected), 0);
    }
}
END_TEST

START_TEST(columns_of_nothing_but_nulls_survive) {
    for (size_t i = 0; i <= COUNT_OF(types); i++) {
        Vector nulls;
        Type type = i < COUNT_OF(types) ? types[i] : type_of(TYPE_NULL);
        ASSERT_OK(vector_constant(type, NULL, 1030, &arena, &nulls, &error));
        ck_assert_uint_eq(check_round_trip(nulls, CODEC_DEFAULT, i % 2).statistics.null_count,
                          1030);
    }
}
END_TEST

START_TEST(a_large_slice_of_any_encoding_becomes_even_groups) {
    const uint32_t rows = 2 * COL_GROUP_ROWS + 77;
    Type type = type_of(_i ? TYPE_STRING : TYPE_INT16);
    Vector plain = vector_of(type, random_values(type, NARROW, rows), rows);
    plain.validity = random_validity(rows);
    Vector coded;
    bool fits = false;
    ASSERT_OK(vector_make_dictionary(&plain, rows, &arena, &coded, &fits, &error) && fits);
    ck_assert_uint_eq(check_round_trip(plain, CODEC_DEFAULT, true).rows,
                      COL_GROUP_ROWS + TILE_ROWS);
    ck_assert_int_eq(text_compare(file_of(coded, CODEC_DEFAULT), file_of(plain, CODEC_DEFAULT)), 0);
}
END_TEST

static Text repeated(const char *unit, size_t count) {
    size_t size = strlen(unit);
    char *text = arena_allocate(&arena, count, size, &error);
    for (size_t i = 0; i < count * size; i++)
        text[i] = unit[i % size];
    return (Text){text, count * size};
}

static Statistics statistics_of_text(Text text) {
    Vector vector = vector_of(type_of(TYPE_BINARY), &(Scalar){.text = text}, 1);
    return check_round_trip(vector, CODEC_DEFAULT, false).statistics;
}

START_TEST(long_text_gets_short_bounds_that_hold_it) {
    const struct {
        const char *unit;
        size_t least_units;
        const char *greatest_end;
    } cases[] = {{"a", 32, "ab"},
                 {"€", 10, "€₭"},
                 {"a\xff", 16,
                  "\xff"
                  "b"},
                 {"aÿ", 10, "ÿb"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text text = repeated(cases[i].unit, 50);
        Statistics bounds = statistics_of_text(text);
        Text greatest = bounds.greatest.text;
        Text end = text_of(cases[i].greatest_end);
        ck_assert(bounds.has_bounds && text_compare(text, greatest) < 0);
        ck_assert_mem_eq(greatest.data + greatest.size - end.size, end.data, end.size);
        ck_assert_int_ge(
            text_compare(bounds.least.text, repeated(cases[i].unit, cases[i].least_units)), 0);
        ck_assert_int_lt(text_compare(bounds.least.text, text), 0);
    }
    ck_assert(statistics_of_text(repeated("\xff", 32)).has_bounds);
    ck_assert(!statistics_of_text(repeated("\xff", 33)).has_bounds);
}
END_TEST

START_TEST(text_that_is_long_or_very_regular_survives) {
    Vector vector = vector_of(type_of(TYPE_STRING), &(Scalar){.text = repeated("ab", 17 * MIB)}, 1);
    check_round_trip(vector, CODEC_NONE, true);
    check_round_trip(vector, CODEC_ZSTD, false);
    ck_assert_uint_lt(file_of(vector, CODEC_ZSTD).size, MIB);
}
END_TEST

START_TEST(a_table_without_rows_has_no_groups) {
    ColContents contents;
    Text file = file_of((Vector){.type = type_of(TYPE_DATE)}, CODEC_DEFAULT);
    ASSERT_OK(col_file_read(file, _i, &arena, &contents, &error));
    ck_assert_uint_eq(contents.part_count, 0);
}
END_TEST

START_TEST(what_the_format_cannot_hold_is_refused_by_name) {
    Text file;
    Vector vector = {.type = {.kind = TYPE_OPAQUE, .label = "list<int32>"}};
    Chunk chunk = {0, 1, &vector};
    ASSERT_FAILS(col_file_write(&chunk, 1, CODEC_DEFAULT, &arena, &file, &error), "column 'c0'");
    ck_assert(strstr(error.message, "--select"));
    vector = vector_of((Type){TYPE_DECIMAL, 2, 0, NULL}, &(Scalar){.integer = 100}, 1);
    chunk.rows = 1;
    ASSERT_FAILS(col_file_write(&chunk, 1, CODEC_SNAPPY, &arena, &file, &error), "snappy");
    ASSERT_FAILS(col_file_write(&chunk, 1, CODEC_DEFAULT, &arena, &file, &error), "decimal(2,0)");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_type_survives_in_every_shape_and_length, 0, COUNT_OF(types));
    tcase_add_test(tests, integers_are_packed_in_just_the_bits_of_their_span);
    tcase_add_test(tests, the_smallest_encoding_is_chosen);
    tcase_add_test(tests, one_float_that_does_not_scale_keeps_all_exact);
    tcase_add_test(tests, a_dictionary_with_nan_or_both_zeros_is_not_called_sorted);
    tcase_add_loop_test(tests, the_bytes_ignore_the_encoding_and_what_null_rows_hold, 0,
                        COUNT_OF(types));
    tcase_add_test(tests, columns_of_nothing_but_nulls_survive);
    tcase_add_loop_test(tests, a_large_slice_of_any_encoding_becomes_even_groups, 0, 2);
    tcase_add_test(tests, long_text_gets_short_bounds_that_hold_it);
    tcase_add_test(tests, text_that_is_long_or_very_regular_survives);
    tcase_add_loop_test(tests, a_table_without_rows_has_no_groups, 0, 2);
    tcase_add_test(tests, what_the_format_cannot_hold_is_refused_by_name);
}
