#include "host/base/utf8.h"
#include "host/expr/functions/letter_case.h"
#include "host/expr/regex.h"
#include "tests/unit/random_vectors.h"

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

static void check_mapping(const char *function, Vector text, Vector expected) {
    ASSERT_OK(
        (strcmp(function, "lower") ? text_to_upper : text_to_lower)(&text, &arena, &text, &error));
    for (uint32_t row = 0; row < 2; row++)
        ck_assert_int_eq(text_compare(vector_text(&text, row), vector_text(&expected, row)), 0);
}

static bool search(const char *pattern, Vector text, Vector *found) {
    size_t fault = 0;
    const Regex *regex = regex_compile(text_of(pattern), NULL, &arena, &fault, &error);
    return regex && regex_search(regex, &text, &arena, found, &error);
}

START_TEST(case_mapping_changes_only_letters) {
    check_mapping("lower", strings("@AZ[", "`az{"), strings("@az[", "`az{"));
    check_mapping("upper", strings("@AZ[", "`az{"), strings("@AZ[", "`AZ{"));
}

START_TEST(case_mapping_may_change_the_size_and_keeps_invalid_bytes) {
    check_mapping("lower", strings("ȺȺȺİ", "A\xff\xc3"), strings("ⱥⱥⱥi", "a\xff\xc3"));
}

START_TEST(a_search_is_by_code_point_and_passes_over_invalid_bytes) {
    Vector found;
    const char *const patterns[] = {"a.z", "(*NO_JIT)a.z"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        ASSERT_OK(search(patterns[i], strings("\xff aéz", "a\xffz"), &found));
        ck_assert(vector_get(&found, 0).integer == 1 && vector_get(&found, 1).integer == 0);
    }
}

// Whether the pattern is found in each of two rows, as "TF", with the JIT and without.
static void check_search(const char *pattern, Vector text, const char *expected) {
    for (int interprets = 0; interprets < 2; interprets++) {
        Vector found;
        const char *whole =
            arena_format(&arena, &error, "%s%s", interprets ? "(*NO_JIT)" : "", pattern);
        ASSERT_OK(search(whole, text, &found));
        for (uint32_t row = 0; row < 2; row++)
            ck_assert_msg(vector_get(&found, row).integer == (expected[row] == 'T'), "%s in row %u",
                          whole, row);
    }
}

START_TEST(negated_classes_match_what_is_not_ascii) {
    check_search("^\\S+$", strings("José", "é 日"), "TF");
    check_search("^\\D\\D$", strings("日😀", "é1"), "TF");
    check_search("\\W", strings("\xffé", "\xff"), "TF");
}

START_TEST(anchors_hold_only_at_the_ends_of_a_row_with_invalid_bytes) {
    Vector text = strings("a\xff", "\x80\x80"
                                   "a");
    check_search("^a", text, "TF");
    check_search("\\Aa", text, "TF");
    check_search("a$", text, "FT");
    check_search("a\\z", text, "FT");
    check_search("a(?=\\Z)", text, "FT");
    check_search("\\ba\\b", text, "TT");
    check_search("\\Q\\A\\E", strings("\xff\\A", "\xff"), "TF");
}

START_TEST(a_character_cannot_span_two_rows) {
    check_search("^.$|é", strings("\xc3", "\xa9"), "FF");
    check_search("^a.", strings("a\xf0\x9f\x98", "\x80"), "FF");
    check_search("^.$", strings("\xed\xa0\x80", "é"), "FT");
}

START_TEST(the_valid_prefix_ends_before_the_first_broken_character) {
    const char *const broken[] = {"\x80",         "\xc0\x80",         "\xc3",
                                  "\xe6\x97",     "\xe0\x9f\x80",     "\xed\xa0\x80",
                                  "\xf0\x9f\x98", "\xf4\x90\x80\x80", "\xff"};
    const char *const characters[] = {"a", "é", "日", "😀"};
    const char *character = characters[_i];
    char text[1024];
    for (size_t valid = 0; valid < 600; valid += strlen(character)) {
        for (size_t i = 0; i < COUNT_OF(broken); i++) {
            memset(text + valid, 'a', sizeof text - valid);
            memcpy(text + valid, broken[i], strlen(broken[i]));
            const size_t sizes[] = {valid, valid + strlen(broken[i]), sizeof text};
            for (size_t j = 0; j < COUNT_OF(sizes); j++)
                if (utf8_kernels()->valid_prefix((Text){text, sizes[j]}) != valid)
                    ck_abort_msg("fault %zu after %zu bytes of %zu", i, valid, sizes[j]);
        }
        stpcpy(text + valid, character);
    }
}

START_TEST(a_stretch_is_judged_as_its_bytes_are_one_by_one) {
    use_isa((Isa)_i);
    const Utf8Kernels *utf8 = utf8_kernels();
    const char *const rests[] = {"aa",
                                 "\x80"
                                 "a",
                                 "\xbf\x80"};
    char text[600];
    memset(text, 'a', sizeof text);
    for (unsigned pair = 0; pair < 1 << 16; pair++) {
        for (size_t i = 0; i < COUNT_OF(rests); i++) {
            // The first stretch ends at byte 259.
            size_t at = 255 + (pair + pair / 256) % 5;
            memcpy(text + at, (char[]){(char)(pair >> 8), (char)pair, rests[i][0], rests[i][1]}, 4);
            size_t alone = utf8->valid_prefix((Text){text + at, 5});
            EXPECT(utf8->valid_prefix((Text){text, sizeof text}) ==
                       (alone == 5 ? sizeof text : at + alone),
                   "%04x", pair);
            memset(text + at, 'a', 4);
        }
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
    tcase_add_test(tests, negated_classes_match_what_is_not_ascii);
    tcase_add_test(tests, anchors_hold_only_at_the_ends_of_a_row_with_invalid_bytes);
    tcase_add_test(tests, a_character_cannot_span_two_rows);
    tcase_add_loop_test(tests, the_valid_prefix_ends_before_the_first_broken_character, 0, 4);
    ADD_ISA_TEST(tests, a_stretch_is_judged_as_its_bytes_are_one_by_one);
    tcase_add_test(tests, a_search_that_gives_up_is_an_error);
}
