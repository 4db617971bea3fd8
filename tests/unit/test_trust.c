#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "host/io/remote/trust.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"

#define VERSION "libcurl/7.88.1 OpenSSL/3.0.17"

static Trust make_system_trust(void) {
    put_file("all.crt", text_of(""));
    put_file("219c5386.0", text_of(""));
    return (Trust){"all.crt", "."};
}

START_TEST(the_folder_stands_for_the_file_until_that_is_changed) {
    Trust system = make_system_trust();
    ck_assert_pstr_eq(trust_settle((Trust){0}, system, VERSION).folder, system.folder);
    const struct timespec later[] = {{time(NULL) + 5, 0}, {time(NULL) + 5, 0}};
    ck_assert_int_eq(utimensat(AT_FDCWD, system.file, later, 0), 0);
    ck_assert_ptr_null(trust_settle((Trust){0}, system, VERSION).folder);
}
END_TEST

START_TEST(a_file_that_is_named_is_the_one_that_is_trusted) {
    Trust system = make_system_trust(), settled = trust_settle(system, system, VERSION);
    ck_assert_pstr_eq(settled.file, system.file);
    ck_assert_ptr_null(settled.folder);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_scratch_folder, leave_scratch_folder);
    tcase_add_test(tests, the_folder_stands_for_the_file_until_that_is_changed);
    tcase_add_test(tests, a_file_that_is_named_is_the_one_that_is_trusted);
}
