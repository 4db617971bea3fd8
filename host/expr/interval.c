#include "host/expr/interval.h"

#include <strings.h>

#include "host/table/value_parse.h"

static const struct {
    const char *names; // each also takes an `s`
    Interval length;
} UNITS[] = {
    {"millennium millennia", {.months = 12000}},
    {"century centuries", {.months = 1200}},
    {"decade", {.months = 120}},
    {"year yr y", {.months = 12}},
    {"quarter", {.months = 3}},
    {"month mon", {.months = 1}},
    {"week w", {.days = DAYS_PER_WEEK}},
    {"day d", {.days = 1}},
    {"hour hr h", {.nanoseconds = (Int128)NANOSECONDS_PER_HOUR}},
    {"millisecond msec ms", {.nanoseconds = 1000000}}, // before `m` with an `s`
    {"minute min m", {.nanoseconds = (Int128)NANOSECONDS_PER_MINUTE}},
    {"second sec s", {.nanoseconds = NANOSECONDS_PER_SECOND}},
    {"microsecond usec us", {.nanoseconds = 1000}},
    {"nanosecond nsec ns", {.nanoseconds = 1}},
};

// Skips spaces, and takes the bytes that are among `set`.
static Text take_run(Text *rest, const char *set) {
    while (rest->size && *rest->data == ' ')
        *rest = (Text){rest->data + 1, rest->size - 1};
    Text run = {rest->data, 0};
    while (run.size < rest->size && run.data[run.size] && strchr(set, run.data[run.size]))
        run.size++;
    *rest = (Text){rest->data + run.size, rest->size - run.size};
    return run;
}

static Text take_word(Text *rest) {
    return take_run(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool interval_of_unit(Text name, Interval *interval) {
    bool is_plural = name.size && (name.data[name.size - 1] | ' ') == 's';
    for (size_t unit = 0; unit < COUNT_OF(UNITS); unit++) {
        for (Text rest = text_of(UNITS[unit].names); rest.size;) {
            Text known = take_word(&rest);
            if ((name.size == known.size || name.size == known.size + is_plural) &&
                strncasecmp(name.data, known.data, known.size) == 0) {
                *interval = UNITS[unit].length;
                return true;
            }
        }
    }
    return false;
}

// A fraction of a day goes to the hours. One of a month has no meaning.
static bool add_amount(Interval *total, Text amount, Interval unit) {
    enum { PLACES = 9 };
    const Int128 one = power_of_ten(PLACES), most = power_of_ten(PLACES + 18);
    Int128 parts = 0;
    TRY(parse_decimal(amount, PLACES, &parts) && parts > -most && parts < most);
    Int128 fine = parts * unit.days % one * NANOSECONDS_PER_DAY + parts % one * unit.nanoseconds;
    TRY(parts * unit.months % one == 0 && fine % one == 0);
    total->months += parts * unit.months / one;
    total->days += parts * unit.days / one;
    total->nanoseconds += parts / one * unit.nanoseconds + fine / one;
    return true;
}

// Hours, minutes and perhaps seconds, with one sign for all.
static bool add_clock(Interval *total, Text clock) {
    Interval size = {0}, unit = {.nanoseconds = (Int128)NANOSECONDS_PER_HOUR};
    bool is_negative = *clock.data == '-';
    for (char mark = *clock.data == '+' || is_negative ? *clock.data : '\0'; clock.size;
         mark = ':') {
        TRY(unit.nanoseconds >= NANOSECONDS_PER_SECOND && (!mark || *clock.data == mark));
        clock = (Text){clock.data + (mark != '\0'), clock.size - (mark != '\0')};
        TRY(add_amount(&size, take_run(&clock, ".0123456789"), unit));
        unit.nanoseconds /= 60;
    }
    total->nanoseconds += is_negative ? -size.nanoseconds : size.nanoseconds;
    return true;
}

bool parse_interval(Text text, Interval *interval) {
    enum { MOST_PARTS = 16 }; // so that no total overflows
    *interval = (Interval){0};
    for (size_t part = 0; part < MOST_PARTS; part++) {
        Text amount = take_run(&text, "+-.:0123456789");
        Interval unit;
        if (!amount.size)
            return part && !text.size;
        if (memchr(amount.data, ':', amount.size))
            TRY(add_clock(interval, amount));
        else
            TRY(interval_of_unit(take_word(&text), &unit) && add_amount(interval, amount, unit));
    }
    return false;
}
