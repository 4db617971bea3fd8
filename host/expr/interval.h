// Lengths of time as SQL spells them, for INTERVAL and date_trunc.
#pragma once

#include "host/table/calendar.h"

#define NANOSECONDS_PER_SECOND ((int64_t)1000000000)
#define NANOSECONDS_PER_MINUTE (60 * NANOSECONDS_PER_SECOND)
#define NANOSECONDS_PER_HOUR (60 * NANOSECONDS_PER_MINUTE)
#define NANOSECONDS_PER_DAY (24 * NANOSECONDS_PER_HOUR)

enum { DAYS_PER_WEEK = 7 };

// The three are kept apart, since months differ in length, and so do the days of a zone.
typedef struct Interval {
    Int128 months;
    Int128 days;
    Int128 nanoseconds;
} Interval;

// One `hour`, `HOURS` or `h`.
bool interval_of_unit(Text name, Interval *interval);

// Amounts with their units, as in `1 day 2.5 hours`, and hours on a clock, as in `-01:30:00`.
bool parse_interval(Text text, Interval *interval);
