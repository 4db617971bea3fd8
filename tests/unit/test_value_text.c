#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/table/value_parse.h"
#include "host/table/value_print.h"
#include "tests/unit/unit.h"

typedef struct Printed {
    char text[VALUE_TEXT_MAX + 1];
} Printed;

static Printed printed(Type type, Scalar value) {
    Printed result;
    *print_value(result.text, type, value) = '\0';
    return result;
}

static Type named(const char *name) {
    Type type;
    Error error;
    ASSERT_OK(type_parse(name, &type, &error));
    return type;
}

// The text gets a block of just its size, so that a sanitizer sees a read past it.
static bool parses(Type type, const char *string, Scalar *value) {
    Text text = text_of(string);
    char *copy = malloc(MAX(text.size, 1));
    text.data = memcpy(copy, text.data, text.size);
    bool accepted = parse_value(type, text, value);
    free(copy);
    return accepted;
}

static void check_reads_back(Type type, Scalar value) {
    Printed text = printed(type, value);
    Scalar back;
    if (!parses(type, text.text, &back) || scalar_compare(type_domain(type), value, back) != 0)
        ck_abort_msg("%s %s", type_name(type).text, text.text);
}

// A type, a text, and its standard form, or NULL if it is refused.
static const char *const spellings[][3] = {
    {"bool", "TRUE", "true"},
    {"bool", "False", "false"},
    {"bool", "truee", NULL},
    {"int8", "-128", "-128"},
    {"int8", "128", NULL},
    {"uint8", "-1", NULL},
    {"uint64", "+18446744073709551615", "18446744073709551615"},
    {"int64", "1.50e1", "15"},
    {"int64", "1.5", NULL},
    {"int64", "0e999999999999999999999999", "0"},
    {"int64", "1e999999999999999999999999", NULL},
    {"int64", "1e-999999999999999999999999", NULL},
    {"int64", "340282366920938463463374607431768211457", NULL},
    {"int64", "", NULL},
    {"int64", "-", NULL},
    {"int64", "+-1", NULL},
    {"int64", ".", NULL},
    {"int64", "1e", NULL},
    {"int64", " 1", NULL},
    {"decimal(5,2)", "-.5", "-0.50"},
    {"decimal(5,2)", "1.2300000000000000000000000000000000000000000000", "1.23"},
    {"decimal(5,2)", "12300e-4", "1.23"},
    {"decimal(5,2)", "1.234", NULL},
    {"decimal(5,2)", "1000", NULL},
    {"decimal(38,38)", "-1e-38", "-0.00000000000000000000000000000000000001"},
    {"float64", "10", "10.0"},
    {"float64", "-0", "-0.0"},
    {"float64", "+1.50", "1.5"},
    {"float64", "0.0001", "0.0001"},
    {"float64", "0.00001", "1e-05"},
    {"float64", "0.00012345678", "0.00012345678"},
    {"float64", "1e15", "1000000000000000.0"},
    {"float64", "1e16", "1e+16"},
    {"float64", "1.5e105", "1.5e+105"},
    {"float64", "5e-324", "5e-324"},
    {"float64", "0.01e999", "inf"},
    {"float64", "-100e-999", "-0.0"},
    {"float64", "-Infinity", "-inf"},
    {"float64", "nan", "NaN"},
    {"float64", "nan(1)", NULL},
    {"float64", "0x10", NULL},
    {"float64", "+-1", NULL},
    {"float64", "++1", NULL},
    {"float64", "", NULL},
    {"float32", "0.1", "0.1"},
    {"float32", "1e15", "1000000000000000.0"},
    {"float32", "1.00000005960464477539062501", "1.0000001"},
    {"float32", "1e39", "inf"},
    {"ipv4", "255.0.10.1", "255.0.10.1"},
    {"ipv4", "16909060", "1.2.3.4"},
    {"ipv4", "1.2.3.256", NULL},
    {"ipv4", "1.2.3.04", NULL},
    {"ipv4", "1.2.3", NULL},
    {"ipv4", "1.2.3.4.", NULL},
    {"date", "2000-02-29", "2000-02-29"},
    {"date", "2024-01-02T00:00Z", "2024-01-02"},
    {"date", "-0001-12-31", "-0001-12-31"},
    {"date", "+10000-01-01", "+10000-01-01"},
    {"date", "10000-01-01", NULL},
    {"date", "1900-02-29", NULL},
    {"date", "2024-00-01", NULL},
    {"date", "2024-01-00", NULL},
    {"date", "2024-01-02 00:01", NULL},
    {"date", "00:00:00", NULL},
    {"time(ms)", "09:05", "09:05:00"},
    {"time(ms)", "23:59:59.500000000000", "23:59:59.5"},
    {"time(ms)", "00:30+01", "23:30:00"},
    {"time(ms)", "125:00:00", "125:00:00"},
    {"time(ms)", "-00:00:00.001", "-00:00:00.001"},
    {"time(ms)", "00:00:00.0001", NULL},
    {"time(ms)", "00:60", NULL},
    {"time(ms)", "25:00", NULL},
    {"time(ms)", "00:00:00.", NULL},
    {"timestamp(s)", "2024-01-02", "2024-01-02T00:00:00"},
    {"timestamp(us,UTC)", "2024-01-01 00:30:00-0130", "2024-01-01T02:00:00Z"},
    {"timestamp(us,UTC)", "2024-01-01T00:30+01:00", "2023-12-31T23:30:00Z"},
    {"timestamp(ns)", "1969-12-31T23:59:59.999999999", "1969-12-31T23:59:59.999999999"},
    {"timestamp(ns)", "2263-01-01", NULL},
    {"timestamp(ns)", "2024-01-01T00:00+01:", NULL},
    {"timestamp(ns)", "2024-01-01T", NULL},
};

START_TEST(a_spelling_gives_its_standard_form_or_is_refused) {
    const char *const *spelling = spellings[_i];
    Type type = named(spelling[0]);
    Scalar value;
    ck_assert_int_eq(parses(type, spelling[1], &value), spelling[2] != NULL);
    if (spelling[2]) {
        Printed standard = printed(type, value);
        ck_assert_str_eq(standard.text, spelling[2]);
    }
}
END_TEST

static const char *const exact_types[] = {
    "int64",          "uint64",       "ipv4",          "decimal(18,2)",     "decimal(18,7)",
    "decimal(38,20)", "date",         "time(s)",       "time(ms)",          "time(ns)",
    "decimal(38,0)",  "timestamp(s)", "timestamp(ms)", "timestamp(us,UTC)", "timestamp(ns)",
};

START_TEST(exact_values_of_every_size_read_back) {
    Type type = named(exact_types[_i]);
    Int128 greatest =
        type.kind == TYPE_DECIMAL ? power_of_ten(type.precision) - 1 : type_greatest(type);
    Int128 least = type.kind == TYPE_DECIMAL ? -greatest : type_least(type);
    check_reads_back(type, (Scalar){.integer = least});
    check_reads_back(type, (Scalar){.integer = greatest});
    uint64_t seed = 1;
    for (unsigned i = 0; i < 50000; i++) {
        Uint128 bits = (Uint128)next_random(&seed) << 64;
        Int128 value = (Int128)(bits | next_random(&seed)) >> (i % 128);
        if (value >= least && value <= greatest)
            check_reads_back(type, (Scalar){.integer = value});
    }
}
END_TEST

START_TEST(integers_print_as_printf_does) {
    uint64_t seed = 2;
    for (unsigned i = 0; i < 100000; i++) {
        long long value = (long long)next_random(&seed) >> (i % 64);
        char expected[VALUE_TEXT_MAX];
        snprintf(expected, sizeof expected, "%lld", value);
        if (strcmp(printed(type_of(TYPE_INT64), (Scalar){.integer = value}).text, expected) != 0)
            ck_abort_msg("%s", expected);
    }
}
END_TEST

START_TEST(integers_end_at_128_bits) {
    Int128 value;
    ck_assert(parse_integer(text_of("-170141183460469231731687303715884105728"), &value));
    ck_assert(value == INT128_LEAST);
    Printed least = printed(type_of(TYPE_INT64), (Scalar){.integer = value});
    ck_assert_str_eq(least.text, "-170141183460469231731687303715884105728");
    ck_assert(!parse_integer(text_of("170141183460469231731687303715884105728"), &value));
    ck_assert(!parse_integer(text_of("1.0"), &value));
}
END_TEST

START_TEST(floats_of_any_bits_read_back) {
    uint64_t seed = 3;
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = next_random(&seed);
        double wide;
        float narrow;
        memcpy(&wide, &bits, sizeof wide);
        memcpy(&narrow, &bits, sizeof narrow);
        if (!isnan(wide))
            check_reads_back(type_of(TYPE_FLOAT64), (Scalar){.real = wide});
        if (!isnan(narrow))
            check_reads_back(type_of(TYPE_FLOAT32), (Scalar){.real = narrow});
    }
}
END_TEST

START_TEST(short_decimals_print_without_noise) {
    uint64_t seed = 4;
    for (unsigned i = 0; i < 100000; i++) {
        uint64_t digits = next_random(&seed) % (uint64_t)power_of_ten(1 + i % 15);
        double value = (double)digits / (double)power_of_ten(i % 11);
        char expected[VALUE_TEXT_MAX];
        snprintf(expected, sizeof expected, "%.15g", value);
        if (!strpbrk(expected, ".e"))
            snprintf(expected, sizeof expected, "%.1f", value);
        if (strcmp(printed(type_of(TYPE_FLOAT64), (Scalar){.real = value}).text, expected) != 0)
            ck_abort_msg("%s", expected);
    }
}
END_TEST

START_TEST(a_moment_says_which_parts_it_had) {
    Moment moment;
    ck_assert(parse_moment(text_of("1970-01-02"), &moment));
    ck_assert(moment.has_date && !moment.has_time && !moment.has_offset);
    ck_assert(moment.nanoseconds == 86400000000000);
    ck_assert(parse_moment(text_of("00:00:01.250Z"), &moment));
    ck_assert(!moment.has_date && moment.has_time && moment.has_offset);
    ck_assert(moment.fraction_digits == 3 && moment.nanoseconds == 1250000000);
    ck_assert(!parse_moment(text_of("25:00:00"), &moment));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_spelling_gives_its_standard_form_or_is_refused, 0,
                        COUNT_OF(spellings));
    tcase_add_loop_test(tests, exact_values_of_every_size_read_back, 0, COUNT_OF(exact_types));
    tcase_add_test(tests, integers_print_as_printf_does);
    tcase_add_test(tests, integers_end_at_128_bits);
    tcase_add_test(tests, floats_of_any_bits_read_back);
    tcase_add_test(tests, short_decimals_print_without_noise);
    tcase_add_test(tests, a_moment_says_which_parts_it_had);
}
