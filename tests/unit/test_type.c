#include <stdio.h>

#include "host/table/schema.h"
#include "tests/unit/unit.h"

static Type parsed(const char *text) {
    Error error;
    Type type;
    ASSERT_OK(type_parse(text, &type, &error));
    return type;
}

START_TEST(names_parse_to_the_type_that_prints_them) {
    static const char *const cases[][2] = {
        {"bool", "bool"},
        {"UInt16", "uint16"},
        {"ipv4", "ipv4"},
        {"binary", "binary"},
        {"decimal( 12, 2 )", "decimal(12,2)"},
        {"decimal(38,38)", "decimal(38,38)"},
        {"time", "time(us)"},
        {"time(s)", "time(s)"},
        {"timestamp", "timestamp(us)"},
        {"timestamp(ns,utc)", "timestamp(ns,UTC)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        TypeName name = type_name(parsed(cases[i][0]));
        ck_assert_str_eq(name.text, cases[i][1]);
    }
}

START_TEST(bad_type_names_say_what_to_write) {
    Error error;
    Type type;
    ASSERT_FAILS(type_parse("", &type, &error), "choose bool");
    ASSERT_FAILS(type_parse("int", &type, &error), "int8 to int64");
    ASSERT_FAILS(type_parse("int64x", &type, &error), "'int64x' is not a type");
    ASSERT_FAILS(type_parse("decimal", &type, &error), "write decimal(P,S)");
    ASSERT_FAILS(type_parse("decimal(39,0)", &type, &error), "1 to 38");
    ASSERT_FAILS(type_parse("decimal(2,3)", &type, &error), "after the point");
    ASSERT_FAILS(type_parse("timestamp(us,CET)", &type, &error), "timestamp(UNIT,UTC)");
    ASSERT_FAILS(type_parse("time(us,UTC)", &type, &error), "time(UNIT)");
}

START_TEST(limits_are_those_of_the_type) {
    ck_assert(type_least(parsed("int8")) == -128 && type_greatest(parsed("int8")) == 127);
    ck_assert(type_least(parsed("uint64")) == 0 && type_greatest(parsed("uint64")) == UINT64_MAX);
    ck_assert(type_least(parsed("timestamp")) == INT64_MIN);
    ck_assert(type_least(parsed("decimal(3,1)")) == -999);
    ck_assert_uint_eq(type_width(parsed("decimal(18,0)")), 8);
    ck_assert_uint_eq(type_width(parsed("decimal(19,0)")), 16);
    ck_assert(power_of_ten(0) == 1);
    for (unsigned exponent = 1; exponent <= DECIMAL_MAX_DIGITS; exponent++)
        ck_assert(power_of_ten(exponent) == 10 * power_of_ten(exponent - 1));
}

static void expect_widening(Type a, Type b, const char *expected) {
    for (int swapped = 0; swapped < 2; swapped++) {
        Type wider;
        bool possible = type_widen(swapped ? b : a, swapped ? a : b, &wider);
        TypeName name = possible ? type_name(wider) : (TypeName){"none"};
        ck_assert_msg(strcmp(name.text, expected) == 0, "%s and %s gave %s", type_name(a).text,
                      type_name(b).text, name.text);
    }
}

START_TEST(widening_finds_the_narrowest_lossless_type) {
    static const char *const cases[][3] = {
        {"int8", "int32", "int32"},
        {"uint8", "uint16", "uint16"},
        {"int8", "uint8", "int16"},
        {"int16", "uint32", "int64"},
        {"int64", "uint64", "decimal(20,0)"},
        {"int32", "decimal(5,2)", "decimal(12,2)"},
        {"decimal(10,0)", "decimal(5,5)", "decimal(15,5)"},
        {"int64", "decimal(20,19)", "decimal(38,19)"},
        {"uint64", "decimal(20,19)", "none"},
        {"float32", "float64", "float64"},
        {"uint32", "float32", "float64"},
        {"int64", "float64", "none"},
        {"decimal(5,2)", "float64", "none"},
        {"bool", "int8", "none"},
        {"ipv4", "uint32", "ipv4"},
        {"ipv4", "int64", "none"},
        {"time(s)", "time(ns)", "time(ns)"},
        {"time", "timestamp", "none"},
        {"date", "time", "none"},
        {"date", "timestamp(ms)", "timestamp(ms)"},
        {"date", "timestamp(ms,UTC)", "none"},
        {"timestamp(s)", "timestamp(s,UTC)", "none"},
        {"timestamp(s,UTC)", "timestamp(us,UTC)", "timestamp(us,UTC)"},
        {"string", "binary", "binary"},
        {"string", "int8", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_widening(parsed(cases[i][0]), parsed(cases[i][1]), cases[i][2]);
    Type list = {TYPE_OPAQUE, 0, 0, "list<int32>"};
    Type oslo = {TYPE_TIMESTAMP, 0, 3, "Europe/Oslo"};
    expect_widening(type_of(TYPE_NULL), list, "list<int32>");
    expect_widening(list, list, "list<int32>");
    expect_widening(list, (Type){TYPE_OPAQUE, 0, 0, "list<int64>"}, "none");
    expect_widening(oslo, (Type){TYPE_TIMESTAMP, 0, 0, "Asia/Tokyo"}, "timestamp(ms,UTC)");
    expect_widening(oslo, (Type){TYPE_TIMESTAMP, 0, 9, "Europe/Oslo"}, "timestamp(ns,Europe/Oslo)");
}

static size_t resolved(const Schema *schema, const char *name) {
    Error error;
    size_t column = 0;
    ASSERT_OK(schema_resolve(schema, name, &column, &error));
    return column;
}

START_TEST(a_name_matches_exactly_or_else_without_case) {
    Field fields[] = {{.name = "id"}, {.name = "ID"}, {.name = "Größe"}, {.name = "caf\xE9"}};
    Schema schema = {.fields = fields, .count = COUNT_OF(fields)};
    Error error;
    size_t column = 0;
    ck_assert_uint_eq(resolved(&schema, "ID"), 1);
    ck_assert_uint_eq(resolved(&schema, "GRÖßE"), 2);
    ck_assert_uint_eq(resolved(&schema, "CAF\xE9"), 3);
    ASSERT_FAILS(schema_resolve(&schema, "Id", &column, &error), "columns, 'id' and 'ID'");
    ASSERT_FAILS(schema_resolve(&schema, "göße", &column, &error), "did you mean 'Größe'?");
    ASSERT_FAILS(schema_resolve(&schema, "weight", &column, &error), "are 'id', 'ID', 'Größe'");
}

START_TEST(a_wide_schema_still_suggests_or_lists_a_few) {
    Arena arena = {0};
    Schema schema = {0};
    Error error;
    for (int i = 0; i < 5000; i++) {
        Field field = {.name = arena_format(&arena, &error, "sensor_%d", i)};
        ASSERT_OK(field.name && schema_add(&schema, field, &arena, &error));
    }
    size_t column = 0;
    ck_assert_uint_eq(resolved(&schema, "SENSOR_4999"), 4999);
    ASSERT_FAILS(schema_resolve(&schema, "snesor_4321", &column, &error), "'sensor_4321'?");
    ASSERT_FAILS(schema_resolve(&schema, "x", &column, &error), "and 4988 more");
    arena_free(&arena);
}

START_TEST(only_a_near_name_is_suggested) {
    const char *const names[] = {"x", "price", "prices", "quantity"};
    ck_assert_pstr_eq(nearest_name("pirce", names, COUNT_OF(names)), "price");
    ck_assert_pstr_eq(nearest_name("QUANTTY", names, COUNT_OF(names)), "quantity");
    ck_assert_ptr_null(nearest_name("y", names, COUNT_OF(names)));
    ck_assert_ptr_null(nearest_name("", names, COUNT_OF(names)));
    char long_name[1000];
    (void)snprintf(long_name, sizeof long_name, "%900s", "price");
    ck_assert_ptr_null(nearest_name(long_name, names, COUNT_OF(names)));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, names_parse_to_the_type_that_prints_them);
    tcase_add_test(tests, bad_type_names_say_what_to_write);
    tcase_add_test(tests, limits_are_those_of_the_type);
    tcase_add_test(tests, widening_finds_the_narrowest_lossless_type);
    tcase_add_test(tests, a_name_matches_exactly_or_else_without_case);
    tcase_add_test(tests, a_wide_schema_still_suggests_or_lists_a_few);
    tcase_add_test(tests, only_a_near_name_is_suggested);
}
