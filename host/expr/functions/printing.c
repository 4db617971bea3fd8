// Values as text: casts to a string, and strftime.
#include <math.h>
#include <stdio.h>

#include "host/expr/binder.h"
#include "host/expr/excerpt.h"
#include "host/expr/functions/conversions.h"
#include "host/expr/interval.h"
#include "host/table/value_print.h"

// Room for a value, or for what any one directive of a format gives.
enum { PIECE_BYTES = 2 * VALUE_TEXT_MAX };

// A date or timestamp as the clocks of its zone showed it.
typedef struct WallTime {
    int64_t days;
    CivilDate date;
    int64_t nanoseconds; // since midnight
    int64_t offset;      // in seconds
    const char *zone;    // or NULL
} WallTime;

static WallTime wall_time_at(const HostCall *call, uint32_t row) {
    Type type = call->arguments->type;
    const Shifts *shifts = call->expr->shifts;
    int64_t units = (int64_t)argument_value(call, 0, row).integer;
    WallTime wall = {.days = units, .zone = type.label};
    if (type.kind != TYPE_DATE) {
        int64_t second = (int64_t)power_of_ten(type.scale), day = second * SECONDS_PER_DAY;
        wall.offset = shifts ? shifts_amount_at(shifts, floor_divide(units, second)) : 0;
        int64_t rest = units % day + wall.offset * second, carried = floor_divide(rest, day);
        wall.days = units / day + carried;
        wall.nanoseconds = (rest - carried * day) * (NANOSECONDS_PER_SECOND / second);
    }
    wall.date = civil_from_days(wall.days);
    return wall;
}

static char *print_padded(char *out, int64_t number, unsigned width) {
    for (unsigned digits = width; number >= 0 && digits > 1 && number < power_of_ten(digits - 1);
         digits--)
        *out++ = '0';
    return print_integer(out, number);
}

static char *print_name(char *out, const char *name, size_t most) {
    return mempcpy(out, name, strnlen(name, most));
}

static char *print_offset(char *out, int64_t seconds) {
    int64_t size = seconds < 0 ? -seconds : seconds;
    *out++ = seconds < 0 ? '-' : '+';
    out = print_padded(out, size / 3600, 2);
    for (int64_t unit = 60; size % (60 * unit); unit /= 60) {
        *out++ = ':';
        out = print_padded(out, size / unit % 60, 2);
        if (unit == 1)
            break;
    }
    return out;
}

static char *print_wall_time(char *out, WallTime wall) {
    out = print_date(out, wall.days);
    *out++ = ' ';
    out = print_time(out, wall.nanoseconds, 9);
    return wall.zone ? print_offset(out, wall.offset) : out;
}

// As `2 days 01:30:00`.
static char *print_duration(char *out, int64_t count, unsigned scale) {
    int64_t day = (int64_t)power_of_ten(scale) * SECONDS_PER_DAY, days = count / day;
    if (days)
        out = print_name(print_integer(out, days), " days ",
                         strlen(days == 1 || days == -1 ? " day" : " days"));
    if (days && count % day)
        *out++ = ' ';
    return days && count % day == 0 ? out : print_time(out, count % day, scale);
}

static bool write_escaped(const HostCall *call, Text bytes, Buffer *out) {
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        char escape[sizeof "\\xFF"];
        Text piece = {bytes.data + i, 1};
        if (byte < ' ' || byte > '~' || strchr("\\'\"", byte))
            piece = (Text){escape, (size_t)snprintf(escape, sizeof escape, "\\x%02X", byte)};
        TRY(append_text(call, out, piece));
    }
    return true;
}

bool write_value(const HostCall *call, uint32_t row, Buffer *out) {
    const Expr *argument = call->expr->operands[0];
    Scalar value = argument_value(call, 0, row);
    Type type = argument->type;
    if (type_domain(type) == DOMAIN_TEXT)
        return write_escaped(call, value.text, out);
    char *start = buffer_reserve(out, PIECE_BYTES, call->error), *end = NULL;
    TRY(start);
    if (argument->duration)
        end = print_duration(start, (int64_t)value.integer, duration_scale(argument->duration));
    else if (type.kind == TYPE_TIMESTAMP)
        end = print_wall_time(start, wall_time_at(call, row));
    else if (type_domain(type) == DOMAIN_REAL && isnan(value.real))
        end = print_name(start, "nan", PIECE_BYTES);
    else
        end = print_value(start, type, value);
    out->size += (size_t)(end - start);
    return true;
}

// ---- strftime

static const char *const WEEKDAYS[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};
static const char *const MONTHS[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};

// From Sunday. 1970 began on a Thursday.
static int64_t weekday(int64_t days) {
    return (days % DAYS_PER_WEEK + DAYS_PER_WEEK + 4) % DAYS_PER_WEEK;
}

static int64_t days_into_year(int64_t days) {
    return days - days_from_civil((CivilDate){civil_from_days(days).year, 1, 1});
}

typedef struct Figure {
    int64_t number;
    unsigned width; // 0 if the directive is no number
} Figure;

static Figure figure_of(char directive, const WallTime *wall) {
    int64_t hour = wall->nanoseconds / NANOSECONDS_PER_HOUR, year = wall->date.year;
    int64_t fraction = wall->nanoseconds % NANOSECONDS_PER_SECOND;
    int64_t from_sunday = weekday(wall->days), from_monday = weekday(wall->days - 1);
    // An ISO week belongs to the year of its Thursday.
    int64_t thursday = wall->days - from_monday + 3;
    switch (directive) {
    case 'Y': return (Figure){year, 4};
    case 'y': return (Figure){(year < 0 ? -year : year) % 100, 2};
    case 'm': return (Figure){wall->date.month, 2};
    case 'd': return (Figure){wall->date.day, 2};
    case 'H': return (Figure){hour, 2};
    case 'I': return (Figure){(hour + 11) % 12 + 1, 2};
    case 'M': return (Figure){wall->nanoseconds / NANOSECONDS_PER_MINUTE % 60, 2};
    case 'S': return (Figure){wall->nanoseconds / NANOSECONDS_PER_SECOND % 60, 2};
    case 'g': return (Figure){fraction / 1000000, 3};
    case 'f': return (Figure){fraction / 1000, 6};
    case 'n': return (Figure){fraction, 9};
    case 'j': return (Figure){days_into_year(wall->days) + 1, 3};
    case 'w': return (Figure){from_sunday, 1};
    case 'u': return (Figure){from_monday + 1, 1};
    case 'U': return (Figure){(days_into_year(wall->days) - from_sunday + 7) / DAYS_PER_WEEK, 2};
    case 'W': return (Figure){(days_into_year(wall->days) - from_monday + 7) / DAYS_PER_WEEK, 2};
    case 'V': return (Figure){days_into_year(thursday) / DAYS_PER_WEEK + 1, 2};
    case 'G': return (Figure){civil_from_days(thursday).year, 4};
    default: return (Figure){0};
    }
}

static char *print_directive(char *out, Text *format, const WallTime *wall);

static char *print_format(char *out, const char *letters, const WallTime *wall) {
    for (Text format = text_of(letters); format.size;)
        out = print_directive(out, &format, wall);
    return out;
}

// Takes one byte or one directive off the format. NULL if that is a directive without a meaning.
static char *print_directive(char *out, Text *format, const WallTime *wall) {
    enum { SHORT_NAME = 3 };
    const char *at = format->data;
    size_t size = *at != '%' ? 1 : format->size > 2 && at[1] == '-' ? 3 : 2;
    TRY(size <= format->size);
    *format = (Text){at + size, format->size - size};
    if (size == 1 || at[1] == '%')
        return mempcpy(out, at, 1);
    Figure figure = figure_of(at[size - 1], wall);
    if (figure.width)
        return print_padded(out, figure.number, size == 2 ? figure.width : 1);
    switch (at[1]) {
    case 'a': return print_name(out, WEEKDAYS[weekday(wall->days)], SHORT_NAME);
    case 'A': return print_name(out, WEEKDAYS[weekday(wall->days)], PIECE_BYTES);
    case 'b':
    case 'h': return print_name(out, MONTHS[wall->date.month - 1], SHORT_NAME);
    case 'B': return print_name(out, MONTHS[wall->date.month - 1], PIECE_BYTES);
    case 'p': return print_name(out, wall->nanoseconds < NANOSECONDS_PER_DAY / 2 ? "AM" : "PM", 2);
    case 'z': return print_offset(out, wall->offset);
    case 'Z': return print_name(out, wall->zone ? wall->zone : "", PIECE_BYTES);
    case 'c': return print_format(out, "%Y-%m-%d %H:%M:%S", wall);
    case 'x':
    case 'F': return print_format(out, "%Y-%m-%d", wall);
    case 'X':
    case 'T': return print_format(out, "%H:%M:%S", wall);
    default: return NULL;
    }
}

bool check_time_format(Text format, Error *error) {
    const WallTime epoch = {.date = civil_from_days(0)};
    char piece[PIECE_BYTES];
    for (Text rest = format; rest.size; format = rest)
        if (!print_directive(piece, &rest, &epoch))
            return FAIL(error,
                        "the format has no directive at '%s'; a date and time is "
                        "'%%Y-%%m-%%d %%H:%%M:%%S', and a percent sign is %%%%",
                        excerpt_of(format).text);
    return true;
}

bool write_formatted_time(const HostCall *call, uint32_t row, Buffer *out) {
    WallTime wall = wall_time_at(call, row);
    for (Text format = argument_text(call, 1, row); format.size;) {
        char *start = buffer_reserve(out, PIECE_BYTES, call->error);
        TRY(start);
        out->size += (size_t)(print_directive(start, &format, &wall) - start);
    }
    return true;
}
