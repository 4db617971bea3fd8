#include "host/table/calendar.h"
#include "tests/unit/unit.h"

static CivilDate day_after(CivilDate date) {
    bool is_leap = date.year % 400 == 0 || (date.year % 4 == 0 && date.year % 100 != 0);
    const unsigned lengths[] = {31, is_leap ? 29 : 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (date.day < lengths[date.month - 1])
        return (CivilDate){date.year, date.month, date.day + 1};
    if (date.month < 12)
        return (CivilDate){date.year, date.month + 1, 1};
    return (CivilDate){date.year + 1, 1, 1};
}

// Leap years repeat every 400 years, so these are all at a known distance from 1970-01-01.
static const int64_t first_cycles[] = {-730000000, -14700, -6, -1, 0, 19, 14690, 730000000};

START_TEST(both_directions_agree_with_counting_day_by_day) {
    CivilDate date = {1970 + 400 * first_cycles[_i], 1, 1};
    int64_t first = first_cycles[_i] * DAYS_PER_400_YEARS;
    for (int64_t days = first; days < first + 2 * DAYS_PER_400_YEARS; days++) {
        CivilDate found = civil_from_days(days);
        if (found.year != date.year || found.month != date.month || found.day != date.day ||
            days_from_civil(date) != days)
            ck_abort_msg("day %lld", (long long)days);
        date = day_after(date);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, both_directions_agree_with_counting_day_by_day, 0,
                        COUNT_OF(first_cycles));
}
