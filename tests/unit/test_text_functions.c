#include "host/expr/text_functions.h"
#include "tests/unit/unit.h"

static Arena arena;
static Error error;

static void tear_down(void) {
    arena_free(&arena);
}

static Vector strings(const char *first, const char *second) {
    const Scalar values[] = {{.text = text_of(first)}, {.text = text_of(second)}};
    Vector vector;
    ASSERT_OK(vector_of_scalars(type_of(TYPE_STRING), values, 2, &arena, &vector, &error));
    return vector;
}

static void check_mapping(ExprKind kind, Vector text, Vector expected) {
    ASSERT_OK(text_map_case(kind, &text, &arena, &text, &error));
    for (uint32_t row = 0; row < 2; row++)
        ck_assert_int_eq(text_compare(vector_text(&text, row), vector_text(&expected, row)), 0);
}

static bool search(const char *pattern, Vector text, Vector *found) {
    size_t fault = 0;
    const Regex *regex = regex_compile(text_of(pattern), &arena, &fault, &error);
    return regex && text_search(regex, &text, &arena, found, &error);
}

START_TEST(case_mapping_changes_only_letters) {
    check_mapping(EXPR_LOWER, strings("@AZ[", "`az{"), strings("@az[", "`az{"));
    check_mapping(EXPR_UPPER, strings("@AZ[", "`az{"), strings("@AZ[", "`AZ{"));
}

START_TEST(case_mapping_may_change_the_size_and_keeps_invalid_bytes) {
    check_mapping(EXPR_LOWER, strings("ȺȺȺİ", "A\xff\xc3"), strings("ⱥⱥⱥi", "a\xff\xc3"));
}

START_TEST(a_search_is_by_code_point_and_passes_over_invalid_bytes) {
    Vector found;
    const char *const patterns[] = {"a.z", "(*NO_JIT)a.z"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        ASSERT_OK(search(patterns[i], strings("\xff aéz", "a\xffz"), &found));
        ck_assert(vector_get(&found, 0).integer == 1 && vector_get(&found, 1).integer == 0);
    }
}

START_TEST(a_search_that_gives_up_is_an_error) {
    Vector found;
    ASSERT_FAILS(search("^(a+)+$", strings("", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"), &found),
                 "gave up");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, case_mapping_changes_only_letters);
    tcase_add_test(tests, case_mapping_may_change_the_size_and_keeps_invalid_bytes);
    tcase_add_test(tests, a_search_is_by_code_point_and_passes_over_invalid_bytes);
    tcase_add_test(tests, a_search_that_gives_up_is_an_error);
}
