#include <stdio.h>

#include "host/base/buffer.h"
#include "tests/unit/bound.h"
#include "tests/unit/unit.h"

typedef struct Case {
    const char *text;
    const char *expected;
} Case;

static Arena arena;
static Scope scope;
static Error error;

static void set_up(void) {
    scope = sample_scope(&arena);
}

static void tear_down(void) {
    arena_free(&arena);
}

typedef enum Shown { LOWERING, TYPE, MESSAGE } Shown;

static void check_cases(Shown shown, const Case *cases, size_t count) {
    for (const Case *it = cases; it < cases + count; it++) {
        const Expr *expr = shown == MESSAGE ? bind_predicate(it->text, &scope, &error)
                                            : bind_value(it->text, &scope, NULL, &error);
        ck_assert_msg(!expr == (shown == MESSAGE), "%s: %s", it->text, expr ? "" : error.message);
        TypeName type = type_name(expr ? expr->type : type_of(TYPE_NULL));
        const char *got = !expr ? error.message : shown == TYPE ? type.text : expr_text(expr);
        ck_assert_msg(expr ? strcmp(got, it->expected) == 0 : strstr(got, it->expected) != NULL,
                      "%s gave %s", it->text, got);
    }
}

#define CHECK(shown, ...)                                                                          \
    const Case cases[] = {__VA_ARGS__};                                                            \
    check_cases(shown, cases, COUNT_OF(cases))

START_TEST(literals_compare_with_integers_mathematically) {
    CHECK(LOWERING, {"i32 < 5.5", "(range i32 -inf 5)"}, {"i32 > -5.5", "(range i32 -5 inf)"},
          {"5 < i32", "(range i32 6 inf)"}, {"u8 > -1", "(range u8 0 inf)"},
          {"i32 = 3.4", "(range i32 1 0)"}, {"i32 != 0xFF", "(not (range i32 255 255))"},
          {"i64 = 9007199254740993.0", "(range i64 9007199254740993 9007199254740993)"},
          {"i64 < 1e400", "(range i64 -inf inf)"}, {"i64 <= -1e400", "(range i64 1 0)"},
          {"i64 >= 1e-400", "(range i64 1 inf)"},
          {"i64 > 4.99999999999999999999999999999999999999999999999999", "(range i64 5 inf)"},
          {"price <= .0599", "(range price -inf 5)"}, {"i32 < 7/2", "(range i32 -inf 3)"},
          {"i32 < inf", "(range i32 -inf inf)"}, {"1e400 > 1e399", "1"});
}

START_TEST(literals_are_rounded_to_a_float_columns_type) {
    CHECK(LOWERING, {"f32 = 0.1", "(range f32 0.10000000149011612 0.10000000149011612)"},
          // Through a double this would round to even, which is 1.
          {"f32 >= 1.00000005960464477539062500001", "(range f32 1.0000001192092896 inf)"},
          {"f64 > 1", "(range f64 1.0000000000000002 inf)"},
          {"f64 < 0.1 + 0.2", "(range f64 -inf 0.29999999999999993)"},
          {"f64 > 1e400", "(range f64 1 0)"}, {"f64 IN (0, -0.0, 8)", "(in f64 0 8)"},
          {"f64 < inf - inf", "(range f64 1 0)"});
}

START_TEST(times_and_addresses_are_read_in_the_columns_units) {
    CHECK(LOWERING, {"date = '1970-01-03'", "(range date 2 2)"},
          {"date < '1970-01-03 00:00:01'", "(range date -inf 2)"},
          {"at_s >= DATE '1970-01-02'", "(range at_s 86400 inf)"},
          {"at_s > '1969-12-31T23:59:58.5'", "(range at_s -1 inf)"},
          {"at_s = TIMESTAMP '1970-01-01 01:00+01:00'", "(range at_s 0 0)"},
          {"at_ns < '9999-01-01'", "(range at_ns -inf 253370764799999999999)"},
          {"clock <= '00:01'", "(range clock -inf 60000)"},
          {"date < DATE '1970-02-01' - 30", "(range date -inf 0)"},
          {"date(at_s) = '1970-01-02'", "(range at_s 86400 172799)"},
          {"year(date) = 1971", "(range date 365 729)"},
          {"hour(at_s)", "(floor (modulo at_s 86400) 3600)"},
          {"ip & '255.0.0.0' = '1.0.0.0'", "(range (& ip 4278190080) 16777216 16777216)"});
}

START_TEST(text_tests_become_lists_and_half_open_ranges) {
    CHECK(LOWERING, {"mode = 'it''s'", "(in mode 'it's')"},
          {"\"say \"\"hi\"\"\" < ''", "(range say \"hi\" '' '')"},
          {"mode <= 'b'", "(range mode '' 'b<00>')"}, {"mode > 'b'", "(range mode 'b<00>' inf)"},
          {"mode LIKE 'abc%%'", "(range mode 'abc' 'abd')"},
          {"mode LIKE '%'", "(range mode '' inf)"},
          {"mode LIKE 'a!%' ESCAPE '!'", "(in mode 'a%')"},
          {"mode NOT LIKE '\\_%%b'", "(not (like mode '\\<fe><ff>b'))"},
          {"mode ILIKE '%É_'", "(like (lower mode) '<ff>é<fe>')"},
          {"blob IN (x'00ff', 'a')", "(in blob '<00><ff>' 'a')"},
          {"upper(coalesce(mode, 'é'))", "(coalesce (upper mode) 'É')"},
          {"coalesce(mode, 'b') !~ '^a'", "(not (coalesce (regex mode) 0))"});
}

START_TEST(logic_is_flat_and_neighbouring_ranges_merge) {
    CHECK(LOWERING, {"i32 >= 1 and I32 < 9 && flag", "(and (range i32 1 8) flag)"},
          {"i32 NOT BETWEEN 1 AND 2.5", "(not (range i32 1 2))"},
          {"mode >= 'a' AND mode < 'c' AND mode > 'b'", "(range mode 'b<00>' 'c')"},
          {"flag || (a.b = 1 OR !flag)", "(or flag (range a.b 1 1) (not flag))"},
          {"NOT i32 = 1 AND flag OR TRUE", "(or (and (not (range i32 1 1)) flag) 1)"},
          {"i32 IN (3, 1.5, 1, 3, u8)", "(or (in i32 1 3) (= i32 u8))"},
          {"i32 > 1 IS NOT NULL", "(not (is-null (range i32 2 inf)))"},
          {"(i32 > 1) = flag", "(= (range i32 2 inf) flag)"}, {"flag = 1", "(range flag 1 1)"},
          {"i32 IN my-set", "(or (not (is-null found)) (range i32 1 0))"});
}

START_TEST(columns_are_brought_to_one_unit) {
    CHECK(LOWERING, {"i32 > price", "(< price (scale i32 100))"},
          {"date = at_s", "(= (scale date 86400) at_s)"}, {"price + i32", "(+ price (* i32 100))"},
          {"price - 1", "(- price 100)"}, {"i32 + date", "(+ date i32)"},
          {"f64 <= i64", "(range (order i64 f64) 0 1)"}, {"i32 < f32", "(< (real i32 1) f32)"},
          {"price = f64", "(= (real price 100) f64)"},
          {"-i32 + 2 * u8 & 3", "(& (+ (negate i32) (* 2 u8)) 3)"});
}

START_TEST(a_column_without_values_gives_null_and_is_still_read) {
    CHECK(LOWERING, {"empty + 1 > 5", "(null empty)"}, {"empty LIKE 'a%'", "(null empty)"},
          {"coalesce(empty, 'a')", "(coalesce (null empty) 'a')"},
          {"year(empty) IN (1, 2)", "(null empty)"});
    bool used[32] = {0};
    expr_mark_columns(bind_predicate("empty = 'a'", &scope, &error), used);
    ck_assert(used[schema_find(scope.schema, "empty")] && !used[0]);
}

START_TEST(results_have_the_narrowest_type_that_is_proved) {
    CHECK(TYPE, {"i32 * i32 + i32", "int64"}, {"i64 + 1", "int64"}, {"-i64", "int64"},
          {"i64 * i64 * i64", "int64"}, {"coalesce(i64 + 1, empty, 0)", "int64"},
          {"u8 - found", "int64"}, {"u64 - 1", "uint64"}, {"u64 * u8", "uint64"},
          {"u64 & i64", "uint64"}, {"coalesce(u64, 0)", "uint64"}, {"0xFFFFFFFFFFFFFFFF", "uint64"},
          {"u64 + i32", "decimal(20,0)"}, {"-u64", "decimal(20,0)"}, {"i64 * 1.0", "decimal(20,1)"},
          {"u64 % 10", "int64"}, {"i64 & i64", "int64"}, {"price * price", "decimal(24,4)"},
          {"wide * i64", "decimal(38,20)"}, {"1.50", "decimal(3,2)"}, {"f32 + 1", "float64"},
          {"i32 / 2", "float64"}, {"coalesce(i64, 0)", "int64"},
          {"coalesce(u8, 0.5)", "decimal(4,1)"}, {"coalesce(date, at_ns)", "timestamp(ns,UTC)"},
          {"coalesce('a', blob)", "binary"}, {"date + i32", "date"}, {"date - date", "int64"},
          {"date(at_ns)", "date"}, {"ip & 0xFF00", "ipv4"});
}

START_TEST(errors_give_the_cause_and_the_fix) {
    CHECK(MESSAGE, {"", "expression ends"}, {"i32 >", "expected a column or a value"},
          {"(flag", "expected an operator or )"}, {"flag)", "closes nothing"},
          {"mode = 'a", "never closed"}, {"i32 = NULL", "IS NULL"}, {"i32 IN (1, NULL)", "IS NULL"},
          {"mode = \"AIR\"", "single quotes: 'AIR'"}, {"mode IN (AIR)", "single quotes: 'AIR'"},
          {"1 < i32 < 5", "BETWEEN"}, {"i32 > 1 & u8 < 2", "AND"}, {"flag | flag", "write OR"},
          {"prcie > 1", "did you mean 'price'"}, {"lenght(mode) > 1", "did you mean 'length'"},
          {"median(f64) > 1", "abs, isnan"}, {"abs(1, 2) > 1", "one argument"},
          {"mode > 5", "line 7 holds 'n/a'"}, {"mode + 1 > 5", "line 7 holds 'n/a'"},
          {"i32 = '5'", "without quotes"}, {"date > 2024-01-01", "single quotes"},
          {"date > '2024-02-30'", "ISO 8601"}, {"clock > '2024-01-01'", "time of day"},
          {"ip = '1.2.3'", "IPv4"}, {"tags IS NULL", "'tags' is list<string>"},
          {"i32", "a condition is needed"}, {"f64 = nan", "isnan"}, {"i32 = 1x", "not a number"},
          {"wide * wide > 1", "40 decimal places"}, {"i32 + 1e40 > 1", "128 bits"},
          {"i32 < 170141183460469231731687303715884105727 + 1", "128 bits"},
          {"price & 1 = 1", "& takes integers"}, {"mode LIKE mode", "single quotes"},
          {"mode LIKE 'a!' ESCAPE '!'", "ends in its escape"}, {"mode LIKE '\xff'", "not UTF-8"},
          {"mode LIKE 'a' ESCAPE 'ab'", "one character"}, {"blob LIKE 'a'", "a string is needed"},
          {"i32 IN vips", "no set 'vips'"}, {"blob = X'0'", "two hexadecimal digits"});
}

START_TEST(the_caret_is_under_the_fault_by_display_width) {
    CHECK(MESSAGE, {"i32 > oops", "\n  i32 > oops\n        ^"},
          {"mode = '日本'\nOR oops", "\n  mode = '日本' OR oops\n                   ^"},
          {"mode ~ 'a''b)c'", "\n  mode ~ 'a''b)c'\n              ^"});
}

// The prefix and the suffix `count` times around the middle, each suffix perhaps with a number.
static const char *repeated(const char *prefix, const char *middle, const char *suffix,
                            bool numbered, int count, const char *end) {
    Buffer text = {0};
    for (int i = 0; i < count; i++)
        ASSERT_OK(buffer_append(&text, prefix, strlen(prefix), &error));
    ASSERT_OK(buffer_append(&text, middle, strlen(middle), &error));
    for (int i = count; i > 0; i--) {
        char piece[64];
        int size = snprintf(piece, sizeof piece, "%s%.0d", suffix, numbered ? i : 0);
        ASSERT_OK(buffer_append(&text, piece, (size_t)size, &error));
    }
    const char *all = arena_format(&arena, &error, "%.*s%s", (int)text.size, text.data, end);
    buffer_free(&text);
    return all;
}

START_TEST(long_lists_and_chains_stay_shallow) {
    const Expr *expr = NULL;
    ASSERT_OK(
        expr = bind_predicate(repeated("", "i64 IN (0", ",", true, 100000, ")"), &scope, &error));
    ck_assert_uint_eq(expr->list->rows, 100001);
    ASSERT_OK(
        expr = bind_predicate(repeated("", "flag", " OR i32=", true, 10000, ""), &scope, &error));
    ck_assert(expr->operand_count == 10001 && expr->depth == 3);
}

START_TEST(a_long_expression_is_shown_around_its_fault) {
    const char *text = repeated("flag OR ", "oops", " OR flag", false, 500, "");
    ASSERT_FAILS(bind_predicate(text, &scope, &error), "...\n");
    const char *line = strchr(error.message, '\n'), *caret_line = strrchr(error.message, '\n');
    ck_assert_int_eq(strstr(line, "oops") - line, strchr(caret_line, '^') - caret_line);
}

START_TEST(depth_is_limited) {
    const char *const wrappers[][2] = {
        {"(", ")"}, {"-", ""}, {"NOT ", ""}, {"abs(", ")"}, {"", "+u8"}};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        const char *before = wrappers[i][0], *after = wrappers[i][1];
        ASSERT_OK(
            bind_value(repeated(before, "empty", after, false, 990, ""), &scope, NULL, &error));
        ASSERT_FAILS(
            bind_value(repeated(before, "empty", after, false, 20000, ""), &scope, NULL, &error),
            "nested more than");
    }
}

START_TEST(a_definition_is_shared_by_its_uses) {
    const Expr *definitions[32] = {0};
    scope.definitions = definitions;
    const Expr **defined = &definitions[schema_find(scope.schema, "f64")];
    for (int doubling = 0; doubling < 100; doubling++)
        ASSERT_OK(*defined = bind_value("f64 + f64", &scope, NULL, &error));
    ck_assert_ptr_eq((*defined)->operands[0], (*defined)->operands[1]);
}

START_TEST(a_value_may_have_an_alias) {
    const char *alias = "";
    ASSERT_OK(bind_value("i32 + 1", &scope, &alias, &error));
    ck_assert_ptr_null(alias);
    ASSERT_OK(bind_value("i32 + 1 as 2nd-try", &scope, &alias, &error));
    ck_assert_str_eq(alias, "2nd-try");
    ASSERT_FAILS(bind_value("i32 AS x", &scope, NULL, &error), "expected an operator");
}

START_TEST(bucket_edges_become_the_least_values_that_reach_them) {
    Scalar values[5];
    size_t count = 0;
    const char *numbers[] = {"-inf", "1.2", "1.5", "255", "255.5"};
    Zones zones = {.arena = &arena};
    ASSERT_OK(
        bind_bucket_edges(numbers, 5, type_of(TYPE_UINT8), &zones, &arena, values, &count, &error));
    ck_assert(count == 4 && values[0].integer == 0 && values[1].integer == 2 &&
              values[2].integer == 2 && values[3].integer == 255);
    ASSERT_OK(bind_bucket_edges(numbers, 5, type_of(TYPE_FLOAT32), &zones, &arena, values, &count,
                                &error));
    ck_assert(count == 5 && values[1].real == 1.2F);
    const char *times[] = {"1970-01-02", "1970-01-02T12:00", "1970-01-02T13:00+01"};
    ASSERT_OK(
        bind_bucket_edges(times, 2, type_of(TYPE_DATE), &zones, &arena, values, &count, &error));
    ck_assert(count == 2 && values[0].integer == 1 && values[1].integer == 2);
    ASSERT_FAILS(
        bind_bucket_edges(times, 3, type_of(TYPE_DATE), &zones, &arena, values, &count, &error),
        "must ascend");
    ASSERT_FAILS(
        bind_bucket_edges(times, 1, type_of(TYPE_INT8), &zones, &arena, values, &count, &error),
        "'1970-01-02' is not a number");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, literals_compare_with_integers_mathematically);
    tcase_add_test(tests, literals_are_rounded_to_a_float_columns_type);
    tcase_add_test(tests, times_and_addresses_are_read_in_the_columns_units);
    tcase_add_test(tests, text_tests_become_lists_and_half_open_ranges);
    tcase_add_test(tests, logic_is_flat_and_neighbouring_ranges_merge);
    tcase_add_test(tests, columns_are_brought_to_one_unit);
    tcase_add_test(tests, a_column_without_values_gives_null_and_is_still_read);
    tcase_add_test(tests, results_have_the_narrowest_type_that_is_proved);
    tcase_add_test(tests, errors_give_the_cause_and_the_fix);
    tcase_add_test(tests, the_caret_is_under_the_fault_by_display_width);
    tcase_add_test(tests, long_lists_and_chains_stay_shallow);
    tcase_add_test(tests, a_long_expression_is_shown_around_its_fault);
    tcase_add_test(tests, depth_is_limited);
    tcase_add_test(tests, a_definition_is_shared_by_its_uses);
    tcase_add_test(tests, a_value_may_have_an_alias);
    tcase_add_test(tests, bucket_edges_become_the_least_values_that_reach_them);
}
