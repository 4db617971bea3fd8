#include "host/format/csv/text_column.h"

#include "host/format/csv/misfit.h"

#include <inttypes.h>

static bool is_typed_under(const Dialect *dialect, Text value, bool formatted_numbers,
                           bool decimal_comma) {
    TextOptions options = *dialect->options;
    options.formatted_numbers |= formatted_numbers;
    options.decimal_comma |= decimal_comma;
    Evidence evidence = {0};
    evidence_add(&evidence, &(Dialect){.options = &options, .delimiter = dialect->delimiter},
                 value);
    return !evidence_shows_text(&evidence);
}

bool column_looks_typed(const Evidence *evidence, const Rows *rows, size_t column,
                        const Dialect *dialect) {
    enum { SAMPLE_VALUES = 16 };
    if (!evidence_shows_text(evidence))
        return evidence_has_values(evidence);
    size_t values = 0;
    size_t typed = 0;
    for (uint32_t row = 0; row < rows->count && values < SAMPLE_VALUES; row++) {
        Text value;
        if (!field_value(dialect, rows_field(rows, row, column), &value))
            continue;
        values++;
        typed += is_typed_under(dialect, value, true, false) ||
                 is_typed_under(dialect, value, true, true);
    }
    return 2 * typed > values;
}

static bool is_digits(const char *text) {
    return text[strspn(text, "0123456789")] == '\0';
}

// How to have this value read as a number, or "".
static const char *advice_on(const Witness *witness, const Dialect *dialect) {
    char padded[sizeof witness->value + MEMORY_SLACK] = {0};
    Text value = text_of(memcpy(padded, witness->value.text, sizeof witness->value));
    if (is_digits(padded))
        return ", whose digits a number would not keep; --type overrides that";
    if (is_typed_under(dialect, value, false, false))
        return "";
    bool is_formatted = is_typed_under(dialect, value, true, false);
    if (is_typed_under(dialect, value, false, true))
        return is_formatted ? "; --decimal-comma reads a comma as the decimal mark, and "
                              "--formatted-numbers as one between thousands"
                            : "; --decimal-comma reads such numbers";
    if (is_formatted)
        return "; --formatted-numbers reads such numbers";
    return is_typed_under(dialect, value, true, true)
               ? "; --formatted-numbers with --decimal-comma reads such numbers"
               : "";
}

const char *column_hint(const Column *column, const Dialect *dialect, Arena *arena, Error *error) {
    const Witness *witness = &column->evidence.no_number;
    if (!evidence_has_values(&column->evidence))
        return "it holds no number, only words for NULL in quotes";
    if (!witness->line)
        return "its numbers have no one type and spelling; choose with --type";
    return arena_format(arena, error, "line %" PRIu64 " holds '%s'%s", witness->line,
                        witness->value.text, advice_on(witness, dialect));
}

void note_text_column(const Column *column, const Dialect *dialect, bool in_key_file,
                      const char *input, const Notes *notes) {
    const Witness *witness = &column->evidence.no_type;
    // Codes such as `00123` are meant to be text.
    if (!column->looks_typed || column->is_declared || !witness->line ||
        is_digits(witness->value.text))
        return;
    const char *advice = advice_on(witness, dialect);
    note(notes,
         "%s: read column \"%s\" as text, since line %" PRIu64 " holds '%s'%s; %s confirms text%s",
         input, column->name, witness->line, witness->value.text,
         *advice ? advice : "; --null names a word for a missing value",
         type_flag(column->name, column->type).text,
         in_key_file ? " (flags do not apply to a key file, so convert it to .col first)" : "");
}
