#include "tests/unit/unit.h"

int main(int count, char **arguments) {
    (void)count;
    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, 300);
    add_tests(tests);
    Suite *suite = suite_create(arguments[0]);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
