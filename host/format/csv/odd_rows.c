#include "host/format/csv/odd_rows.h"

#include "host/format/csv/sample.h"

#include <inttypes.h>

// A row's first value, if that is a word for totals and a number follows it.
static Text totals_label(const Rows *rows, uint32_t row, CsvSyntax syntax) {
    Text label = {0};
    size_t column = 0;
    while (column < rows->width && !label.size)
        label = field_trimmed(syntax, rows_field(rows, row, column++));
    for (; is_totals_label(label) && column < rows->width; column++)
        if (cell_kind(field_trimmed(syntax, rows_field(rows, row, column))) == CELL_NUMBER)
            return label;
    return (Text){0};
}

// The last row, but for a few footnotes in the first column.
static uint32_t last_full_row(const Rows *rows) {
    enum { FOOTNOTES = 8 };
    uint32_t row = rows->count - 1;
    for (; row && rows->count - row <= FOOTNOTES; row--) {
        CsvRecord record = rows_record(rows, row);
        if (record_reach(&record) > 1)
            break;
    }
    return row;
}

// Cheaply, since it may be asked of every row.
static bool has_label_before(const Rows *rows, uint32_t end, CsvSyntax syntax) {
    for (uint32_t row = 0; row < end; row++) {
        const char *start = rows->passage.text.data + rows->starts[row];
        char letter = (char)(start[*start == syntax.quote] | ('a' ^ 'A'));
        if ((letter == 't' || letter == 'g' || letter == 's' || *start == syntax.delimiter) &&
            totals_label(rows, row, syntax).size)
            return true;
    }
    return false;
}

void odd_rows_preview(OddRows *odd, const Rows *rows, const Dialect *dialect) {
    odd->totals_are_a_group =
        rows->count && has_label_before(rows, last_full_row(rows), dialect->syntax);
}

static Uint128 place_of(uint64_t block, size_t offset) {
    return (Uint128)block << 64 | offset;
}

static void track_skipped(OddRows *odd, const Rows *rows) {
    for (SkippedKind kind = SKIPPED_EMPTY; kind < SKIPPED_KINDS; kind++) {
        const char *first = rows->first_skipped[kind];
        uint64_t *known = &odd->skipped_lines[kind];
        if (!first || (*known && *known < rows->passage.first_line))
            continue;
        *known = passage_line(&rows->passage, first);
    }
}

static void track_last_row(OddRows *odd, uint64_t block, const Rows *rows, CsvSyntax syntax) {
    Uint128 place = place_of(block, rows->starts[rows->count - 1]);
    if (place < odd->last_place)
        return;
    odd->last_place = place;
    odd->totals = (ExampleValue){0};
    uint32_t row = last_full_row(rows);
    Text label = totals_label(rows, row, syntax);
    // With no row above it, it is the total of nothing in this input.
    if (!label.size || !(block || row) || has_label_before(rows, row, syntax))
        return;
    odd->totals = (ExampleValue){passage_line(&rows->passage, label.data), excerpt(label)};
    // --footer does not count empty rows.
    for (odd->totals_rows = 0; row < rows->count; row++) {
        CsvRecord record = rows_record(rows, row);
        odd->totals_rows += record_reach(&record) > 0;
    }
}

void odd_rows_track(OddRows *odd, uint64_t block, const Rows *rows, const Dialect *dialect) {
    pthread_mutex_lock(&odd->lock);
    if (rows)
        track_skipped(odd, rows);
    if (rows && rows->count)
        track_last_row(odd, block, rows, dialect->syntax);
    odd->block_count++;
    pthread_cond_broadcast(&odd->tracked);
    pthread_mutex_unlock(&odd->lock);
}

bool odd_rows_check_end(OddRows *odd, uint64_t block, Error *error) {
    pthread_mutex_lock(&odd->lock);
    while (odd->block_count <= block)
        pthread_cond_wait(&odd->tracked, &odd->lock);
    pthread_mutex_unlock(&odd->lock);
    return !odd->totals.line || odd->totals_are_a_group ||
           FAIL_WITH_FLAG(error,
                          "line %" PRIu64
                          " ('%s') looks like the total of the rows above it; --footer %" PRIu32
                          " leaves it out, and --footer 0 reads it as a row",
                          odd->totals.line, odd->totals.value.text, odd->totals_rows);
}

void note_skipped_rows(const OddRows *odd, const char *input, const Notes *notes) {
    static const char *const remarks[SKIPPED_KINDS][2] = {
        [SKIPPED_EMPTY] = {"empty rows at the end",
                           "--keep-empty-rows reads them as rows of NULLs"},
        [SKIPPED_COMMENT] = {"comments", "--comment '#' confirms that"},
        [SKIPPED_HEADER] = {"repeats of the header", "--skip 1 --no-header reads them as rows"}};
    for (SkippedKind kind = SKIPPED_EMPTY; kind < SKIPPED_KINDS; kind++)
        if (odd->skipped_lines[kind])
            note(notes, "%s: skipped %s, the first at line %" PRIu64 "; %s", input,
                 remarks[kind][0], odd->skipped_lines[kind], remarks[kind][1]);
}
