#include "host/format/csv/quoting.h"

#include "host/format/csv/quote_faults.h"

bool sample_has_single_quotes(const CsvSample *sample) {
    const CsvRecord *first = &sample->rows[sample->header];
    CsvSyntax single = sample->syntax;
    single.quote = '\'';
    for (size_t column = 0; sample->count && column < first->width; column++)
        TRY(field_content(single, record_field(first, column)).was_quoted);
    return sample->count && first->width > 1;
}

// A writer that quotes does so in the header, or in most rows.
bool sample_may_lack_quoting(const CsvSample *sample) {
    size_t quoted_rows = 0;
    for (size_t row = sample->header; row < sample->count; row++) {
        bool is_quoted = false;
        for (size_t column = 0; column < sample->rows[row].width; column++) {
            Text field = record_field(&sample->rows[row], column);
            is_quoted |= field_content(sample->syntax, field).was_quoted;
        }
        TRY(!is_quoted || row > sample->header);
        quoted_rows += is_quoted;
    }
    return sample->syntax.delimiter == '\t' && sample->syntax.quote == '"' && sample->width > 1 &&
           2 * quoted_rows < sample->count - sample->header;
}

typedef struct Faults {
    size_t broken; // fields that cannot have been meant as they were cut
    size_t loose;  // those like `"Big" Al`
    size_t widths; // rows of another width than the one before
} Faults;

static bool count_faults(Text text, bool is_whole, CsvSyntax syntax, Arena *arena, Faults *faults,
                         Error *error) {
    // At the end of a prefix, a quote that has been open for this long is taken as unclosed.
    enum { LONGEST_OPEN_QUOTE = 64 };
    ArenaMark mark = arena_mark(arena);
    Passage passage = {.text = text, .separators = scan_survey(text, syntax).separators};
    RecordCursor cursor;
    TRY(records_open(&passage, syntax, arena, &cursor, error));
    *faults = (Faults){0};
    size_t width = 0;
    for (CsvRecord record; records_next(&cursor, &record);) {
        if (!record_reach(&record) || record.text[record.start] == '#' ||
            record.text[record.start] == syntax.comment)
            continue;
        faults->widths += width && record.width != width;
        width = record.width;
        for (size_t i = 0; cursor.count.has_loose_quotes && i < record.width; i++) {
            Text field = record_field(&record, i);
            if (!is_loosely_quoted(syntax, field))
                continue;
            faults->loose++;
            faults->broken += text_holds(field, '\n') || has_escaped_quote(syntax, field);
        }
    }
    Text rest = {text.data + cursor.next_start, text.size - cursor.next_start};
    faults->broken +=
        cursor.count.ends_quoted && (is_whole || count_lines(rest) > LONGEST_OPEN_QUOTE);
    arena_rewind(arena, mark);
    return true;
}

bool correct_quoting(Text text, bool is_whole, Dialect *dialect, Arena *arena, Error *error) {
    for (int index = 0; index < OTHER_QUOTINGS; index++) {
        CsvSyntax other;
        if (!other_quoting(dialect, index, &other) ||
            !(other.quote == NO_CHARACTER ? text_holds(text, '"') : has_escaped_quote(other, text)))
            continue;
        Faults now, then;
        TRY(count_faults(text, is_whole, dialect->syntax, arena, &now, error));
        if (!now.broken && !now.widths)
            return true;
        TRY(count_faults(text, is_whole, other, arena, &then, error));
        if (!then.broken && !then.loose && then.widths < now.widths + (now.broken > 0)) {
            dialect->syntax = other;
            return true;
        }
    }
    return true;
}
