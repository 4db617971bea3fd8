#include "host/format/csv/column.h"

#include "host/format/csv/fast_parse.h"
#include "host/format/csv/misfit.h"
#include "host/table/value_parse.h"

#include <math.h>

// The types that standard text can have.
enum {
    FITS_INT64 = 1 << 0,
    FITS_UINT64 = 1 << 1,
    FITS_DECIMAL = 1 << 2,
    FITS_FLOAT = 1 << 3,
    FITS_NUMBER = 0xF,

    FITS_DATE = 1 << 0,
    FITS_TIME = 1 << 1,
    FITS_MICROSECONDS = 1 << 2,
    FITS_NANOSECONDS = 1 << 3,
    FITS_MOMENT = 0xF,
};

// A reading is a type in one spelling: one of those bits, shifted by one of these.
enum { WITH_POINT = 0, WITH_COMMA = 4, DAY_FIRST = 8, MONTH_FIRST = 12 };
enum {
    NUMBER_READINGS = FITS_NUMBER << WITH_POINT | FITS_NUMBER << WITH_COMMA,
    MOMENT_READINGS = FITS_MOMENT << DAY_FIRST | FITS_MOMENT << MONTH_FIRST,
    BOOL_READING = 1 << 16,
    ALL_READINGS = NUMBER_READINGS | MOMENT_READINGS | BOOL_READING,
};

enum {
    SEEN_VALUE = 1 << 0,
    SEEN_OFFSET = 1 << 1,
    SEEN_NANOSECONDS = 1 << 2,
    SEEN_DATE_FORMAT = 1 << 3, // a value in --date-format
    SEEN_POINT = 1 << 4,
    SEEN_QUOTED_NULL = 1 << 5, // `""` or `"NA"`, which is text if nothing says otherwise
};

static unsigned integer_fits(Int128 value) {
    Int128 limit = power_of_ten(DECIMAL_MAX_DIGITS);
    if (value <= -limit || value >= limit)
        return 0;
    return FITS_DECIMAL | (value >= INT64_MIN && value <= INT64_MAX ? FITS_INT64 : 0) |
           (value >= 0 && value <= UINT64_MAX ? FITS_UINT64 : 0) |
           ((Int128)(double)value == value ? FITS_FLOAT : 0);
}

static unsigned number_fits(Text text) {
    enum { FLOAT_EXACT_DIGITS = 15 };
    PlainNumber plain;
    if (read_plain_number(text, '.', &plain) && plain.digit_count <= EXACT_DIGITS) {
        if (plain.fraction_digits)
            return FITS_FLOAT;
        if (plain.digit_count <= FLOAT_EXACT_DIGITS && !plain.is_negative)
            return FITS_NUMBER;
        return integer_fits(plain.is_negative ? -(Int128)plain.digits : plain.digits);
    }
    const char *end = text.data + text.size;
    const char *first = text.data + (text.data[0] == '-' || text.data[0] == '+');
    const char *at = first;
    uint64_t wrapped = 0;
    if (take_digits(&at, end, &wrapped) > 1 && *first == '0')
        return 0;
    Int128 integer = 0;
    double real = 0;
    if (at == end)
        return parse_integer(text, &integer) ? integer_fits(integer) : 0;
    // `12e3456` is more likely a code than infinity.
    return parse_float64(text, &real) && !(isinf(real) && text.data[text.size - 1] <= '9')
               ? FITS_FLOAT
               : 0;
}

static unsigned moment_fits(Text text, uint32_t *seen) {
    Moment moment;
    if (!parse_moment(text, &moment))
        return 0;
    *seen |= (moment.has_offset ? SEEN_OFFSET : 0U) |
             (moment.nanoseconds % 1000 ? SEEN_NANOSECONDS : 0U);
    if (!moment.has_date)
        return moment.has_offset ? 0 : FITS_TIME;
    bool is_near = moment.nanoseconds >= INT64_MIN && moment.nanoseconds <= INT64_MAX;
    return (moment.has_time ? 0 : FITS_DATE) | (is_near ? FITS_NANOSECONDS : 0) |
           (moment.fraction_digits <= 6 || moment.nanoseconds % 1000 == 0 ? FITS_MICROSECONDS : 0);
}

static Text bare_number(const Dialect *dialect, Text value, Respelled *room) {
    return dialect->options->formatted_numbers
               ? strip_number_format(value, !dialect_allows_decimal_comma(dialect), room)
               : value;
}

static unsigned number_readings(const Dialect *dialect, Text value, uint32_t *seen) {
    Respelled bare;
    value = bare_number(dialect, value, &bare);
    unsigned with_point = number_fits(value);
    if (!dialect_allows_decimal_comma(dialect))
        return with_point << WITH_POINT;
    Respelled room;
    Text standard;
    unsigned with_comma = with_point;
    uint32_t address = 0;
    // `192.168.100.200` is not 192 billion.
    if (parse_ipv4(value, &address) && !dialect->options->decimal_comma)
        return 0;
    if (text_holds(value, '.') || text_holds(value, ','))
        with_comma = respell_decimal_comma(value, &room, &standard) ? number_fits(standard) : 0;
    if (with_point && text_holds(value, '.'))
        *seen |= SEEN_POINT;
    return (dialect->options->decimal_comma ? 0 : with_point << WITH_POINT) | with_comma
                                                                                  << WITH_COMMA;
}

static unsigned ordered_fits(Text value, DateOrder order, uint32_t *seen) {
    Respelled room;
    Text standard;
    return respell_moment(value, order, &room, &standard) ||
                   respell_short_year(value, order, &room, &standard)
               ? moment_fits(standard, seen)
               : 0;
}

static unsigned moment_readings(const Dialect *dialect, Text value, uint32_t *seen) {
    const char *format = dialect->options->date_format;
    Respelled room;
    Text standard = value;
    if (format && respell_formatted(value, format, &room, &standard))
        *seen |= SEEN_DATE_FORMAT;
    unsigned fits = moment_fits(standard, seen);
    if (fits)
        return fits << DAY_FIRST | fits << MONTH_FIRST;
    return ordered_fits(value, ORDER_DAY_FIRST, seen) << DAY_FIRST |
           ordered_fits(value, ORDER_MONTH_FIRST, seen) << MONTH_FIRST;
}

void evidence_add(Evidence *evidence, const Dialect *dialect, Text value) {
    uint32_t open = ALL_READINGS & ~evidence->ruled_out;
    uint32_t readings = 0;
    bool truth = false;
    if (open & NUMBER_READINGS)
        readings |= number_readings(dialect, value, &evidence->seen);
    if (open & MOMENT_READINGS)
        readings |= moment_readings(dialect, value, &evidence->seen);
    if ((open & BOOL_READING) && parse_bool(value, &truth))
        readings |= BOOL_READING;
    evidence->ruled_out |= ALL_READINGS & ~readings;
    evidence->seen |= SEEN_VALUE;
}

// The `""` that is all a row holds is how a row of NULLs is written.
static bool is_quoted_text(const Rows *rows, uint32_t row, size_t column, const Dialect *dialect) {
    Record record = rows_record(rows, row);
    Content content = field_content(record_field(&record, column));
    Text line = field_between(record.text, record.start, record.ends[record.width - 1]);
    bool marks_row = line.size == strlen("\"\"") + record.width - 1;
    return content.was_quoted && !marks_row && !is_null_word(dialect, content.text);
}

static Witness witness_at(const Rows *rows, uint32_t row, Text value) {
    return (Witness){passage_line(&rows->passage, rows->passage.text.data + rows->starts[row]),
                     excerpt(value)};
}

void evidence_gather(Evidence *evidence, const Rows *rows, size_t column, const Dialect *dialect) {
    for (uint32_t row = 0; row < rows->count && !evidence_shows_text(evidence); row++) {
        Text value;
        if (dialect->options->shows_types)
            evidence->forms |= form_of(rows_field(rows, row, column));
        if (!field_value(dialect, rows_field(rows, row, column), &value)) {
            if (!(evidence->seen & (SEEN_VALUE | SEEN_QUOTED_NULL)) &&
                is_quoted_text(rows, row, column, dialect))
                evidence->seen |= SEEN_QUOTED_NULL;
            continue;
        }
        evidence_add(evidence, dialect, value);
        if (!evidence->no_number.line && !(NUMBER_READINGS & ~evidence->ruled_out))
            evidence->no_number = witness_at(rows, row, value);
        if (evidence_shows_text(evidence))
            evidence->no_type = witness_at(rows, row, value);
    }
}

void witness_keep_earlier(Witness *witness, const Witness *other) {
    if (other->line && (!witness->line || other->line < witness->line))
        *witness = *other;
}

void evidence_merge(Evidence *evidence, const Evidence *more) {
    evidence->ruled_out |= more->ruled_out;
    evidence->seen |= more->seen;
    evidence->forms |= more->forms;
    witness_keep_earlier(&evidence->no_number, &more->no_number);
    witness_keep_earlier(&evidence->no_type, &more->no_type);
}

bool evidence_has_values(const Evidence *evidence) {
    return evidence->seen & SEEN_VALUE;
}

bool evidence_shows_text(const Evidence *evidence) {
    return evidence->ruled_out == ALL_READINGS;
}

static unsigned fits_in(const Evidence *evidence, unsigned spelling) {
    return ~evidence->ruled_out >> spelling & FITS_NUMBER;
}

bool evidence_shows_decimal_point(const Evidence *evidence) {
    return fits_in(evidence, WITH_POINT) && !fits_in(evidence, WITH_COMMA);
}

static Type number_type(unsigned fits) {
    if (fits & (FITS_INT64 | FITS_UINT64))
        return type_of(fits & FITS_INT64 ? TYPE_INT64 : TYPE_UINT64);
    if (fits & FITS_DECIMAL)
        return (Type){.kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_DIGITS};
    return type_of(TYPE_FLOAT64);
}

static Type moment_type(unsigned fits, uint32_t seen) {
    if (fits & FITS_DATE)
        return type_of(TYPE_DATE);
    if (fits & FITS_TIME)
        return (Type){.kind = TYPE_TIME, .scale = seen & SEEN_NANOSECONDS ? 9 : 6};
    return (Type){.kind = TYPE_TIMESTAMP,
                  .scale = fits & FITS_MICROSECONDS ? 6 : 9,
                  .label = seen & SEEN_OFFSET ? "UTC" : NULL};
}

void column_infer(Column *column, const Dialect *dialect, bool has_points) {
    const Evidence *evidence = &column->evidence;
    unsigned point = fits_in(evidence, WITH_POINT);
    unsigned comma = fits_in(evidence, WITH_COMMA);
    unsigned day_first = fits_in(evidence, DAY_FIRST);
    unsigned month_first = fits_in(evidence, MONTH_FIRST);
    unsigned moment = day_first | month_first;

    column->mark = dialect->options->decimal_comma || (comma && !point) ? MARK_COMMA : MARK_POINT;
    if (point && comma && (evidence->seen & SEEN_POINT) && !has_points)
        column->mark = MARK_UNKNOWN;
    column->order = ORDER_UNKNOWN;
    // With --date-format nothing is guessed, or one column could be read in both orders.
    if (!day_first != !month_first && !dialect->options->date_format)
        column->order = day_first ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;

    if (!(evidence->seen & SEEN_VALUE))
        column->type = type_of(column->is_final && (evidence->seen & SEEN_QUOTED_NULL) ? TYPE_STRING
                                                                                       : TYPE_NULL);
    else if (!(evidence->ruled_out & BOOL_READING))
        column->type = type_of(TYPE_BOOL);
    else if ((point || comma) && !(moment && (evidence->seen & SEEN_DATE_FORMAT)))
        column->type = number_type(point ? point : comma);
    else
        column->type = moment ? moment_type(moment, evidence->seen) : type_of(TYPE_STRING);
    column->type = type_of_forms(evidence->forms, column->type);
    column->is_declared |= evidence->forms && column->type.kind == TYPE_STRING;
}

static bool respell_number(const Column *column, const Dialect *dialect, Text value,
                           Respelled *room, Text *standard) {
    *standard = value = bare_number(dialect, value, room);
    // The user's type cannot wait for a comma to turn up among the first rows.
    if (column->mark == MARK_COMMA ||
        (column->is_declared && dialect_allows_decimal_comma(dialect) && text_holds(value, ',')))
        return respell_decimal_comma(value, room, standard);
    return column->mark == MARK_POINT || !text_holds(value, '.');
}

bool column_respell(const Column *column, const Dialect *dialect, Text value, Respelled *room,
                    Text *standard) {
    const char *format = dialect->options->date_format;
    Moment moment;
    *standard = value;
    if (takes_decimal_mark(column->type))
        return respell_number(column, dialect, value, room, standard);
    if (!type_is_temporal(column->type))
        return column->type.kind != TYPE_NULL;
    return (format && respell_formatted(value, format, room, standard)) ||
           parse_moment(value, &moment) || respell_moment(value, column->order, room, standard);
}

// A type that the user did not choose takes only what would have been inferred as that type, so
// that a value reads the same wherever in the input it stands: `007` is not 7.
static bool would_be_inferred(Type type, Text standard) {
    if (takes_decimal_mark(type)) {
        unsigned fits = number_fits(standard);
        if (type_domain(type) == DOMAIN_REAL)
            return fits & FITS_FLOAT;
        return type.scale ? fits : fits & FITS_DECIMAL;
    }
    if (!type_is_temporal(type))
        return true;
    uint32_t seen = 0;
    unsigned fits = moment_fits(standard, &seen);
    if (type.kind == TYPE_DATE)
        return fits & FITS_DATE;
    return type.label || !(seen & SEEN_OFFSET);
}

bool column_read(const Column *column, const Dialect *dialect, const Passage *passage, Text value,
                 Scalar *scalar, Error *error) {
    Respelled room;
    Text standard;
    if (column_respell(column, dialect, value, &room, &standard) &&
        (column->is_declared || would_be_inferred(column->type, standard)) &&
        parse_value(column->type, standard, scalar))
        return true;
    return fail_misfit(column, dialect, passage, value, error);
}
