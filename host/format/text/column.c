#include "host/format/text/column.h"

#include "host/format/text/type_mismatch.h"
#include "host/table/value_parse.h"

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

static Text bare_number(ValueSyntax syntax, Text value, Respelled *room) {
    return syntax.options->formatted_numbers
               ? strip_number_format(value, !syntax.allows_decimal_comma, room)
               : value;
}

static unsigned number_readings(ValueSyntax syntax, Text value, TextSigns *signs) {
    Respelled bare;
    value = bare_number(syntax, value, &bare);
    unsigned with_point = number_fits(value, signs);
    if (!syntax.allows_decimal_comma)
        return with_point << WITH_POINT;
    Respelled room;
    Text standard;
    unsigned with_comma = with_point;
    uint32_t address = 0;
    // `192.168.100.200` is not 192 billion.
    if (parse_ipv4(value, &address) && !syntax.options->decimal_comma)
        return 0;
    if (text_holds(value, '.') || text_holds(value, ','))
        with_comma =
            respell_decimal_comma(value, &room, &standard) ? number_fits(standard, signs) : 0;
    if (with_point && text_holds(value, '.'))
        signs->seen |= SEEN_POINT;
    return (syntax.options->decimal_comma ? 0 : with_point << WITH_POINT) | with_comma
                                                                                << WITH_COMMA;
}

static unsigned ordered_fits(Text value, DateOrder order, uint32_t *seen) {
    Respelled room;
    Text standard;
    if (respell_moment(value, order, &room, &standard))
        return moment_fits(standard, seen);
    TRY(respell_short_year(value, order, &room, &standard));
    *seen |= SEEN_SHORT_YEAR;
    return moment_fits(standard, seen);
}

static unsigned moment_readings(ValueSyntax syntax, Text value, uint32_t *seen) {
    const char *format = syntax.options->date_format;
    Respelled room;
    Text standard = value;
    if (format && respell_formatted(value, format, &room, &standard))
        *seen |= SEEN_DATE_FORMAT;
    unsigned fits = moment_fits(standard, seen);
    if (fits)
        return fits << DAY_FIRST | fits << MONTH_FIRST;
    if (respell_moment(value, ORDER_UNKNOWN, &room, &standard)) {
        fits = moment_fits(standard, seen);
        return fits << DAY_FIRST | fits << MONTH_FIRST;
    }
    unsigned readings = ordered_fits(value, ORDER_DAY_FIRST, seen) << DAY_FIRST |
                        ordered_fits(value, ORDER_MONTH_FIRST, seen) << MONTH_FIRST;
    *seen |= readings ? SEEN_OPEN_ORDER : 0U;
    return readings;
}

void evidence_add(TypeEvidence *evidence, ValueSyntax syntax, Text value) {
    uint32_t open = ALL_READINGS & ~evidence->signs.ruled_out;
    uint32_t readings = 0;
    bool truth = false;
    if (open & NUMBER_READINGS)
        readings |= number_readings(syntax, value, &evidence->signs);
    if (open & MOMENT_READINGS)
        readings |= moment_readings(syntax, value, &evidence->signs.seen);
    if ((open & BOOL_READING) && parse_bool(value, &truth))
        readings |= BOOL_READING;
    evidence->signs.ruled_out |= ALL_READINGS & ~readings;
    evidence->signs.seen |= SEEN_VALUE;
}

void evidence_add_at(TypeEvidence *evidence, ValueSyntax syntax, Text value, const Passage *passage,
                     const char *place) {
    evidence_add(evidence, syntax, value);
    const TextSigns *signs = &evidence->signs;
    bool is_doubtful = !evidence->doubtful.line && (signs->seen & (SEEN_CODE | SEEN_OPEN_ORDER));
    bool ends_numbers = !evidence->no_number.line && !(NUMBER_READINGS & ~signs->ruled_out);
    bool ends_types = !evidence->no_type.line && evidence_shows_text(evidence);
    if (!is_doubtful && !ends_numbers && !ends_types)
        return;
    ExampleValue example = {passage_line(passage, place), excerpt(value)};
    if (is_doubtful)
        evidence->doubtful = example;
    if (ends_numbers)
        evidence->no_number = example;
    if (ends_types)
        evidence->no_type = example;
}

void evidence_add_null_word(TypeEvidence *evidence, Text word) {
    evidence->signs.seen |= SEEN_NULL_WORD | (word.data[word.size - 1] == 'A' ? SEEN_NA : 0U);
}

void example_keep_earlier(ExampleValue *example, const ExampleValue *other) {
    if (other->line && (!example->line || other->line < example->line))
        *example = *other;
}

void evidence_merge(TypeEvidence *evidence, const TypeEvidence *more) {
    signs_merge(&evidence->signs, more->signs);
    evidence->forms |= more->forms;
    example_keep_earlier(&evidence->no_number, &more->no_number);
    example_keep_earlier(&evidence->no_type, &more->no_type);
    example_keep_earlier(&evidence->doubtful, &more->doubtful);
}

bool evidence_has_values(const TypeEvidence *evidence) {
    return evidence->signs.seen & SEEN_VALUE;
}

bool evidence_shows_text(const TypeEvidence *evidence) {
    return evidence->signs.ruled_out == ALL_READINGS;
}

bool evidence_is_blank(const TypeEvidence *evidence) {
    return !evidence->signs.seen;
}

bool evidence_shows_decimal_point(const TypeEvidence *evidence) {
    return signs_fits(evidence->signs, WITH_POINT) && !signs_fits(evidence->signs, WITH_COMMA);
}

bool looks_like_code(Text value) {
    for (size_t at = 0; at < value.size; at++)
        TRY(value.data[at] && strchr("0123456789+eE", value.data[at]));
    return true;
}

// With --date-format nothing is guessed, or one column could be read in both orders. A date that
// does not match it is then an error.
static uint32_t show_order(TextSigns signs, ValueSyntax syntax) {
    bool day_first = signs_fits(signs, DAY_FIRST), month_first = signs_fits(signs, MONTH_FIRST);
    if (syntax.options->date_format)
        return signs.seen & ~(uint32_t)SEEN_SHORT_YEAR;
    if (day_first != month_first)
        return signs.seen | (day_first ? SHOWS_DAY_FIRST : SHOWS_MONTH_FIRST);
    return signs.seen | (day_first && (signs.seen & SEEN_OPEN_ORDER) ? SHOWS_NO_ORDER : 0U);
}

// Codes that are all as long have the same order as text and as numbers.
static uint8_t size_of_codes(const TextColumn *column) {
    const TypeEvidence *evidence = &column->evidence;
    const ExampleValue *example = evidence->no_type.line ? &evidence->no_type : &evidence->doubtful;
    Text odd = text_of(example->value.text);
    bool is_alike = !odd.size || (odd.size == column->code_size && looks_like_code(odd));
    return is_alike && column->code_size <= UINT8_MAX ? (uint8_t)column->code_size : 0;
}

void column_infer(TextColumn *column, ValueSyntax syntax, bool has_points) {
    const TypeEvidence *evidence = &column->evidence;
    TextSigns signs = evidence->signs;
    unsigned point = signs_fits(signs, WITH_POINT);
    unsigned comma = signs_fits(signs, WITH_COMMA);
    unsigned moment = signs_fits(signs, DAY_FIRST) | signs_fits(signs, MONTH_FIRST);

    column->mark = syntax.options->decimal_comma || (comma && !point) ? MARK_COMMA : MARK_POINT;
    if (point && comma && (signs.seen & SEEN_POINT) && !has_points)
        column->mark = MARK_UNKNOWN;
    signs.seen = show_order(signs, syntax);
    if (!column->is_final)
        signs.seen &= ~(uint32_t)SEEN_QUOTED_NULL;
    if (signs.seen & SEEN_VALUE)
        signs.ruled_out = ALL_READINGS & ~((point ? point : comma) << WITH_POINT |
                                           moment << DAY_FIRST | (~signs.ruled_out & BOOL_READING));
    signs.code_size = size_of_codes(column);
    if (column->looks_typed && !signs.code_size &&
        signs_type(signs, &column->doubt).kind == TYPE_STRING && !column->doubt)
        signs.seen |= SHOWS_STRAY_VALUE;
    signs.are_known = !syntax.options->shows_types;
    column->signs = signs;
    column->order = signs_order(signs);
    column->type = type_of_forms(evidence->forms, signs_type(signs, &column->doubt));
    if (evidence->forms && column->type.kind == TYPE_STRING)
        column_adopt(column, &(Field){.type = column->type}, true);
}

void column_adopt(TextColumn *column, const Field *field, bool declared) {
    Type type = column->type = field->type;
    column->is_declared |= declared;
    column->doubt = declared ? NO_DOUBT : field->doubt;
    if (field->signs.are_known && !declared)
        column->signs = field->signs;
    if (column->order == ORDER_UNKNOWN)
        column->order = signs_order(field->signs);
    // `12.000` as an integer is still 12 or 12000.
    if (declared && column->mark == MARK_UNKNOWN &&
        (type_domain(type) != DOMAIN_INTEGER || type.scale || !takes_decimal_mark(type)))
        column->mark = MARK_POINT;
}

// A time without an offset is read in its column's zone. A key with one, for a column without a
// zone, is what the clocks of --tz showed.
static void find_zone(Zones *zones, TextColumn *column, Type type, bool is_key) {
    const char *name = type.label ? type.label : is_key ? zones->options.chosen : NULL;
    if (!name || (type.kind != TYPE_TIMESTAMP && type.kind != TYPE_DATE))
        return;
    Error error;
    const Zone *zone = zones_find(zones, name, &error);
    column->zone = zone && !shifts_are_none(&zone->to_wall) ? zone : NULL;
    const char *message = zone ? NULL : arena_copy(zones->arena, text_of(error.message), &error);
    column->zone_error = zone || message ? message : "out of memory";
}

void column_adopt_field(TextColumn *column, Field *field, const Field *wanted, bool declared,
                        Zones *zones) {
    // What --type declared is in UTC, whatever zone --tz then gives it.
    if (!column->is_declared)
        find_zone(zones, column, wanted->type, declared);
    if (wanted->zone_conflict)
        column->zone_error = wanted->zone_conflict;
    column_adopt(column, wanted, declared);
    field->type = column->type;
    field->doubt = column->doubt;
    field->signs.are_known &= !declared;
    if (declared || field->type.kind != TYPE_STRING)
        field->hint = NULL;
}

void adopt_declared_types(Reader *reader, const ReadOptions *options) {
    for (size_t i = 0; i < options->declared_count; i++) {
        size_t position = 0;
        Error absent;
        if (schema_resolve(&reader->schema, options->declared[i].column, &position, &absent))
            reader->ops->adopt_type(reader, position, &(Field){.type = options->declared[i].type},
                                    true);
    }
}

bool column_check_doubt(const TextColumn *column, TextColumn *later, ValueSyntax syntax,
                        const Passage *passage, Text value, Error *error) {
    evidence_add(&later->evidence, syntax, value);
    column_infer(later, syntax, true);
    return (column->doubt != DOUBT_NULL_WORDS && later->type.kind == TYPE_STRING) ||
           fail_type_mismatch(column, syntax, passage, value, error);
}

static bool respell_number(const TextColumn *column, ValueSyntax syntax, Text value,
                           Respelled *room, Text *standard) {
    *standard = value = bare_number(syntax, value, room);
    // The user's type cannot wait for a comma to turn up among the first rows.
    if (column->mark == MARK_COMMA ||
        (column->is_declared && syntax.allows_decimal_comma && text_holds(value, ',')))
        return respell_decimal_comma(value, room, standard);
    return column->mark == MARK_POINT || !text_holds(value, '.');
}

bool column_respell(const TextColumn *column, ValueSyntax syntax, Text value, Respelled *room,
                    Text *standard) {
    const char *format = syntax.options->date_format;
    Moment moment;
    *standard = value;
    if (takes_decimal_mark(column->type))
        return respell_number(column, syntax, value, room, standard);
    if (!type_is_temporal(column->type))
        return column->type.kind != TYPE_NULL;
    return (format && respell_formatted(value, format, room, standard)) ||
           parse_moment(value, &moment) || respell_moment(value, column->order, room, standard);
}

// A type that the user did not choose takes only what would have been inferred as that type, so
// that a value reads the same wherever in the input it stands: `007` is not 7.
static bool would_be_inferred(const TextColumn *column, Text standard) {
    Type type = column->type;
    if (takes_decimal_mark(type)) {
        TextSigns signs = column->signs;
        unsigned fits = number_fits(standard, &signs);
        TRY(!(signs.seen & SEEN_CODE) || (signs.seen & SEEN_QUANTITY));
        if (type_domain(type) != DOMAIN_REAL)
            return type.scale ? fits : fits & FITS_WHOLE;
        fits &= FITS_FLOAT | (signs_fits(signs, WITH_POINT) & FITS_DECIMAL);
        return number_type(fits, signs).kind == TYPE_FLOAT64;
    }
    if (!type_is_temporal(type))
        return true;
    uint32_t seen = 0;
    unsigned fits = moment_fits(standard, &seen);
    if (type.kind == TYPE_DATE)
        return fits & FITS_DATE;
    return type.label || !(seen & SEEN_OFFSET);
}

// Whether only one of the text and the column has an offset or a zone.
static bool needs_zone(const TextColumn *column, Text standard) {
    Moment moment;
    return parse_moment(standard, &moment) && moment.has_offset != (column->type.label != NULL);
}

static bool parse_standard(const TextColumn *column, Text standard, Scalar *scalar) {
    if (column->zone)
        return zone_parse_time(column->zone, column->type, standard, scalar);
    return !(column->zone_error && needs_zone(column, standard)) &&
           parse_value(column->type, standard, scalar);
}

bool column_parse(const TextColumn *column, ValueSyntax syntax, Text value, Scalar *scalar) {
    Respelled room;
    Text standard;
    return column_respell(column, syntax, value, &room, &standard) &&
           (column->is_declared || would_be_inferred(column, standard)) &&
           parse_standard(column, standard, scalar);
}

bool column_fail_to_read(const TextColumn *column, ValueSyntax syntax, const Passage *passage,
                         Text value, Error *error) {
    return column->zone_error && needs_zone(column, value)
               ? FAIL(error, "%s", column->zone_error)
               : fail_type_mismatch(column, syntax, passage, value, error);
}

bool column_read(const TextColumn *column, ValueSyntax syntax, const Passage *passage, Text value,
                 Scalar *scalar, Error *error) {
    return column_parse(column, syntax, value, scalar) ||
           column_fail_to_read(column, syntax, passage, value, error);
}
