#include "host/expr/time_literal.h"

#include "host/table/calendar.h"

enum { LONGEST_LITERAL = 63 };

// With room for the marks that are added.
typedef struct Spelled {
    char text[LONGEST_LITERAL + sizeof "--:00"];
} Spelled;

static void insert(char *at, const char *marks) {
    size_t count = strlen(marks);
    memmove(at + count, at, strlen(at) + 1);
    memcpy(at, marks, count); // NOLINT(bugprone-not-null-terminated-result): the rest follows
}

static size_t leading_digits(const char *text) {
    return strspn(text, "0123456789");
}

static void extend_time(char *time) {
    size_t digits = leading_digits(time);
    if (digits == strlen("hhmmss"))
        insert(time + strlen("hhmm"), ":");
    if (digits >= strlen("hh") && time[strlen("hh")] != ':')
        insert(time + strlen("hh"), digits == strlen("hh") ? ":00" : ":");
    char *comma = strchr(time, ',');
    if (comma)
        *comma = '.';
}

static bool is_end_of_day(const char *time) {
    return strncmp(time, "24", 2) == 0 && !leading_digits(time + 2 + strspn(time + 2, ":0."));
}

bool parse_time_literal(Text text, Moment *moment) {
    if (parse_moment(text, moment))
        return true;
    TRY(text.size <= LONGEST_LITERAL);
    Spelled spelled = {""};
    memcpy(spelled.text, text.data, text.size);
    if (leading_digits(spelled.text) == strlen("YYYYMMDD")) {
        insert(spelled.text + strlen("YYYYMM"), "-");
        insert(spelled.text + strlen("YYYY"), "-");
    }
    char *separator = strpbrk(spelled.text, "Tt ");
    if (separator)
        extend_time(separator + 1);
    bool is_next_day = separator && is_end_of_day(separator + 1);
    if (is_next_day)
        memset(separator + 1, '0', strlen("hh"));
    TRY(parse_moment(text_of(spelled.text), moment));
    moment->nanoseconds += is_next_day ? SECONDS_PER_DAY * power_of_ten(9) : 0;
    return true;
}
