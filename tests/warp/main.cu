#include "tests/warp/harness.cuh"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main() {
    const cudaError_t error = cudaSetDevice(0);
    if (error != cudaSuccess) {
        fprintf(stderr, "these tests need a GPU: %s\n", cudaGetErrorString(error));
        return EXIT_FAILURE;
    }

    Suite *suite = suite_create("device");
    TCase *test_case = nullptr;
    const char *file = "";
    for (const TTest *test : all_tests()) {
        if (strcmp(test->file, file) != 0) {
            file = test->file;
            test_case = tcase_create(file);
            suite_add_tcase(suite, test_case);
        }
        tcase_add_test(test_case, test);
    }

    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK); // CUDA does not survive a fork.
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
