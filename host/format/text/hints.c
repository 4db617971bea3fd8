#include "host/format/text/hints.h"

#include "host/format/text/type_mismatch.h"

#include <inttypes.h>

static bool is_typed_under(ValueSyntax syntax, Text value, bool formatted_numbers,
                           bool decimal_comma) {
    TextOptions options = *syntax.options;
    options.formatted_numbers |= formatted_numbers;
    options.decimal_comma |= decimal_comma;
    syntax.options = &options;
    syntax.allows_decimal_comma |= decimal_comma;
    TypeEvidence evidence = {0};
    evidence_add(&evidence, syntax, value);
    return !evidence_shows_text(&evidence);
}

// Without the value that made the column text, and the usual words for a missing one.
bool column_sample_add(TextColumn *column, ValueSample *sample, ValueSyntax syntax, Text value) {
    enum { SAMPLE_VALUES = 16, MOST_STRAYS = 4096 };
    if (text_compare(value, text_of(column->evidence.no_type.value.text)) == 0 ||
        is_missing_word(value))
        return ++sample->strays < MOST_STRAYS;
    bool is_alike = looks_like_code(value) && (!sample->values || value.size == column->code_size);
    column->code_size = is_alike ? value.size : 0;
    sample->typed += !evidence_shows_text(&column->evidence) || looks_like_code(value) ||
                     is_typed_under(syntax, value, true, false) ||
                     is_typed_under(syntax, value, true, true);
    return ++sample->values < SAMPLE_VALUES;
}

void column_sample_end(TextColumn *column, ValueSample sample) {
    Text stray = text_of(column->evidence.no_type.value.text);
    column->looks_typed = 2 * sample.typed > sample.values + (cell_kind(stray) == CELL_WORD);
    if (!sample.values && looks_like_code(stray))
        column->code_size = stray.size;
}

// How to have this value read as a number, or "".
static const char *advice_on(const ExampleValue *example, ValueSyntax syntax) {
    char padded[sizeof example->value + MEMORY_SLACK] = {0};
    Text value = text_of(memcpy(padded, example->value.text, sizeof example->value));
    if (syntax.marks_strings)
        return cell_kind(value) == CELL_NUMBER ? " as a string; --type reads such numbers" : "";
    if (value.size > 1 && looks_like_code(value) && padded[0] <= '9')
        return ", whose digits a number would not keep; --type overrides that";
    if (is_totals_label(value))
        return "; --footer 1 leaves out a last row";
    if (is_typed_under(syntax, value, false, false))
        return "";
    bool is_formatted = is_typed_under(syntax, value, true, false);
    if (is_typed_under(syntax, value, false, true))
        return is_formatted ? "; --decimal-comma reads a comma as the decimal mark, and "
                              "--formatted-numbers as one between thousands"
                            : "; --decimal-comma reads such numbers";
    if (is_formatted)
        return "; --formatted-numbers reads such numbers";
    return is_typed_under(syntax, value, true, true)
               ? "; --formatted-numbers with --decimal-comma reads such numbers"
               : "";
}

// The value to blame, or none if no one value is.
static const ExampleValue *culprit(const TypeEvidence *evidence) {
    if (evidence->no_type.line)
        return &evidence->no_type;
    return evidence->signs.seen & SEEN_CODE ? &evidence->doubtful : &evidence->no_number;
}

static const char *column_hint(const TextColumn *column, ValueSyntax syntax, Arena *arena,
                               Error *error) {
    const TypeEvidence *evidence = &column->evidence;
    if (column->doubt == DOUBT_NULL_WORDS)
        return "it holds nothing but NA or N/A, which --null would read as NULL";
    if (column->doubt == DOUBT_DATE_SPELLING) {
        char padded[sizeof evidence->doubtful.value + MEMORY_SLACK] = {0};
        memcpy(padded, evidence->doubtful.value.text, sizeof evidence->doubtful.value);
        Error why;
        if (!explain_date(column, syntax, text_of(padded), &why))
            error_set(&why, "some of its years have two digits; pass a --date-format with %%y");
        return arena_format(arena, error, "line %" PRIu64 ": %s", evidence->doubtful.line,
                            why.message);
    }
    const ExampleValue *example = culprit(evidence);
    if (!evidence_has_values(evidence))
        return "it holds no number, only words for NULL in quotes";
    if (!example->line)
        return "its numbers have no one type and spelling; choose with --type";
    const char *advice = advice_on(example, syntax);
    return arena_format(
        arena, error, "line %" PRIu64 " holds '%s'%s", example->line, example->value.text,
        *advice || !column->doubt ? advice : "; --null names a word for a missing value");
}

bool column_describe(const TextColumn *column, ValueSyntax syntax, Arena *arena, Field *field,
                     Error *error) {
    field->type = column->type;
    field->provisional = column_is_provisional(column);
    field->doubt = column->doubt;
    field->signs = column->signs;
    field->hint = NULL;
    return column->type.kind != TYPE_STRING ||
           (field->hint = column_hint(column, syntax, arena, error));
}

void note_text_column(const TextColumn *column, ValueSyntax syntax, const char *input,
                      const Notes *notes) {
    const ExampleValue *example = &column->evidence.no_type;
    // Codes such as `00123` are meant to be text.
    if (column->doubt != DOUBT_STRAY_VALUE || !example->line ||
        (!syntax.marks_strings && looks_like_code(text_of(example->value.text))))
        return;
    const char *advice = advice_on(example, syntax);
    note(notes,
         "%s: read column \"%s\" as text, since line %" PRIu64 " holds '%s'%s; %s confirms text%s",
         input, column->name, example->line, example->value.text,
         *advice ? advice : "; --null names a word for a missing value",
         type_flag(column->name, column->type).text,
         syntax.holds_keys ? " (flags do not apply to a key file, so convert it to .col first)"
                           : "");
}
