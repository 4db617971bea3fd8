#include "host/format/text/type_mismatch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

TypeFlag type_flag(const char *column, Type type) {
    TypeFlag flag;
    TypeName name = type_name(type);
    const char *inner = strpbrk(column, ",=:") ? "\"" : "";
    const char *outer = *inner || strpbrk(column, " ()$&;|<>") || strchr(name.text, '(') ? "'" : "";
    (void)snprintf(flag.text, sizeof flag.text, "--type %s%s%.128s%s=%s%s", outer, inner, column,
                   inner, name.text, outer);
    return flag;
}

bool explain_date(const TextColumn *column, ValueSyntax syntax, Text value, Error *error) {
    const char *format = syntax.options->date_format;
    Respelled room;
    Text standard;
    bool is_short = respell_short_year(value, ORDER_DAY_FIRST, &room, &standard);
    if (!is_short && (column->order != ORDER_UNKNOWN ||
                      !respell_moment(value, ORDER_DAY_FIRST, &room, &standard) ||
                      respell_moment(value, ORDER_UNKNOWN, &room, &standard)))
        return false;
    FieldExcerpt shown = excerpt(value);
    const char *mark = shown.text + strspn(shown.text, "0123456789");
    char year = is_short ? 'y' : 'Y';
    if (format)
        error_set_with_flag(error, "'%s' does not match --date-format %s", shown.text, format);
    else if (mark == shown.text || mark[1] > '9')
        error_set_with_flag(
            error,
            "the year of '%s' has two digits; pass a --date-format with %%y, such as %%d-%%b-%%y",
            shown.text);
    else
        error_set_with_flag(
            error,
            "dates like '%s' %s; pass --date-format %%d%c%%m%c%%%c or --date-format "
            "%%m%c%%d%c%%%c, or %s",
            shown.text,
            is_short ? "do not say which number is the year"
                     : "could have the day or the month first",
            *mark, *mark, year, *mark, *mark, year,
            type_flag(column->name, type_of(TYPE_STRING)).text);
    return true;
}

// Returns whether the type was the user's choice, so that no other rows could change it.
static bool explain(const TextColumn *column, ValueSyntax syntax, Text value, Error *error) {
    if (type_is_temporal(column->type) && explain_date(column, syntax, value, error))
        return false;
    FieldExcerpt shown = excerpt(value);
    TextColumn widened = *column;
    evidence_add(&widened.evidence, syntax, value);
    column_infer(&widened, syntax, true);
    if (column->mark == MARK_UNKNOWN && takes_decimal_mark(widened.type) &&
        text_holds(value, '.')) {
        error_set_with_flag(
            error,
            "a point in numbers like '%s' could mark decimals or thousands; pass %s for "
            "decimals, or --decimal-comma for thousands",
            shown.text, type_flag(column->name, type_of(TYPE_FLOAT64)).text);
        return false;
    }
    if (column->is_declared)
        error_set(error,
                  "'%s' is not a valid %s; correct the value, or choose a type that holds it%s",
                  shown.text, type_name(column->type).text,
                  syntax.holds_keys ? "" : ", or set such rows aside with --bad-rows FILE");
    else if (column->doubt == DOUBT_DATE_SPELLING)
        error_set_with_flag(
            error,
            "'%s' is its first date to show the order of day and month, too late to give the "
            "column a type; pass --date-format, or %s",
            shown.text, type_flag(column->name, column->type).text);
    else if (column->type.kind == TYPE_NULL || column->doubt == DOUBT_NULL_WORDS)
        error_set_with_flag(error,
                            "'%s' is its first value, too late to give the column a type; pass %s",
                            shown.text, type_flag(column->name, widened.type).text);
    else
        error_set_with_flag(
            error, "'%s' does not fit %s, the type that other rows gave the column; pass %s",
            shown.text, type_name(column->type).text,
            type_flag(column->name,
                      type_equal(widened.type, column->type) ? type_of(TYPE_STRING) : widened.type)
                .text);
    return column->is_declared;
}

bool has_two_readings(const TextColumn *column, ValueSyntax syntax, Text value) {
    Error ignored;
    return !(type_is_temporal(column->type) && syntax.options->date_format) &&
           !explain(column, syntax, value, &ignored);
}

// Only such a first line is suggested as a header. For a mistyped key, that advice would lose it.
static bool starts_like_name(Text text) {
    return text.size &&
           (isalpha((unsigned char)*text.data) || *text.data == '_' || *text.data & 0x80);
}

bool fail_type_mismatch(const TextColumn *column, ValueSyntax syntax, const Passage *passage,
                        Text value, Error *error) {
    if (!explain(column, syntax, value, error) && !column->is_final)
        error->kind = ERROR_TYPE_MISMATCH;
    uint64_t line = passage_line(passage, value.data);
    const char *quote = text_holds(value, ' ') ? "'" : "";
    if (line == 1 && syntax.may_start_with_name && starts_like_name(value))
        error_append(error, "; if it is the header, name it as the key, as in %sFILE:%s%s", quote,
                     excerpt(value).text, quote);
    return FAIL_AT(error, "line %" PRIu64 ", column \"%s\"", line, column->name);
}
