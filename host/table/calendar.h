// The proleptic Gregorian calendar, as days since 1970-01-01.
#pragma once

#include "host/base/common.h"

enum { SECONDS_PER_DAY = 86400 };

typedef struct CivilDate {
    int64_t year;
    unsigned month; // 1 to 12
    unsigned day;   // 1 to 31
} CivilDate;

// Rounds down. The divisor is positive.
SHARED_INLINE int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

// Both directions count from 0000-03-01, which puts each leap day at the end of its year.
enum { DAYS_BEFORE_1970 = 719468, DAYS_PER_400_YEARS = 146097, DAYS_PER_4_YEARS = 1461 };

// For fewer than 2^30 days since then. It has only 32-bit steps, which vectorise.
SHARED_INLINE CivilDate civil_from_near_days(unsigned days) {
    unsigned century = (4 * days + 3) / DAYS_PER_400_YEARS;
    unsigned in_century = (4 * days + 3) % DAYS_PER_400_YEARS / 4;
    unsigned year = (4 * in_century + 3) / DAYS_PER_4_YEARS;
    unsigned in_year = (4 * in_century + 3) % DAYS_PER_4_YEARS / 4;
    // From March on, every five months have 153 days.
    unsigned since_march = (5 * in_year + 2) / 153;
    CivilDate date = {century * 100 + year + (since_march >= 10), (since_march + 2) % 12 + 1,
                      (5 * in_year + 2) % 153 / 5 + 1};
    return date;
}

SHARED_INLINE CivilDate civil_from_days(int64_t days) {
    int64_t cycle = floor_divide(days + DAYS_BEFORE_1970, DAYS_PER_400_YEARS);
    CivilDate date =
        civil_from_near_days((unsigned)(days + DAYS_BEFORE_1970 - cycle * DAYS_PER_400_YEARS));
    date.year += cycle * 400;
    return date;
}

SHARED_INLINE int64_t days_from_civil(CivilDate date) {
    int64_t year = date.year - (date.month <= 2);
    int64_t leap_days = floor_divide(year, 4) - floor_divide(year, 100) + floor_divide(year, 400);
    unsigned in_year = (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
    return year * 365 + leap_days + in_year - DAYS_BEFORE_1970;
}
