#include "host/format/csv/odd_rows.h"

#include "host/format/csv/key_doubts.h"
#include "host/format/csv/misfit.h"

#include <inttypes.h>
#include <strings.h>

static bool is_totals_label(Text text) {
    static const char *const labels[] = {"total", "totals", "grand total", "sum"};
    text.size -= text.size && text.data[text.size - 1] == ':';
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (strlen(labels[i]) == text.size && strncasecmp(labels[i], text.data, text.size) == 0)
            return true;
    return false;
}

// The last row's first value, if it labels totals. A label that other rows have too is a category.
static Witness find_totals(const Rows *rows, size_t *column) {
    uint32_t last = rows->count - 1;
    Text label = {0};
    for (*column = 0; *column + 1 < rows->width; ++*column)
        if ((label = field_trimmed(rows_field(rows, last, *column))).size)
            break;
    if (!is_totals_label(label))
        return (Witness){0};
    for (uint32_t row = 0; row < last; row++)
        if (text_compare(label, field_trimmed(rows_field(rows, row, *column))) == 0)
            return (Witness){0};
    return (Witness){passage_line(&rows->passage, label.data), excerpt(label)};
}

static Uint128 place_of(uint64_t block, size_t offset) {
    return (Uint128)block << 64 | offset;
}

static bool has_same_fields(const Rows *rows, uint32_t row, const Record *header) {
    for (size_t column = 0; column < header->width; column++)
        TRY(text_compare(rows_field(rows, row, column), record_field(header, column)) == 0);
    return true;
}

// As `cat a.csv b.csv` leaves it. In a single column, it could well be a value.
static uint64_t find_header(const Rows *rows, const Record *header) {
    const char *text = rows->passage.text.data;
    uint32_t start, other;
    if (!header || header->width < 2)
        return 0;
    memcpy(&start, header->text + header->start, sizeof start);
    // The line ends may differ, so only the bytes before them count.
    uint32_t mask = header->ends[header->width - 1] - header->start > sizeof start ? ~0U : 0xFFFF;
    for (uint32_t row = 0; row < rows->count; row++) {
        memcpy(&other, text + rows->starts[row], sizeof other);
        if (!((start ^ other) & mask) && has_same_fields(rows, row, header))
            return passage_line(&rows->passage, text + rows->starts[row]);
    }
    return 0;
}

void odd_rows_track(OddRows *odd, uint64_t block, const Rows *rows, const Record *header) {
    uint64_t header_line = find_header(rows, header);
    uint64_t line = rows->first_empty ? passage_line(&rows->passage, rows->first_empty) : 0;
    size_t column = 0;
    Witness totals = rows->count ? find_totals(rows, &column) : (Witness){0};
    pthread_mutex_lock(&odd->lock);
    if (header_line && (!odd->header_line || header_line < odd->header_line))
        odd->header_line = header_line;
    if (line && (!odd->empty_line || line < odd->empty_line)) {
        odd->empty_line = line;
        odd->empty_place = place_of(block, (size_t)(rows->first_empty - rows->passage.text.data));
    }
    if (rows->count && place_of(block, rows->starts[rows->count - 1]) >= odd->last_place) {
        odd->last_place = place_of(block, rows->starts[rows->count - 1]);
        odd->totals = totals;
        odd->totals_column = column;
    }
    pthread_mutex_unlock(&odd->lock);
}

void odd_rows_track_keys(OddRows *odd, const Rows *rows, size_t column) {
    for (uint32_t row = 0; row < rows->count; row++) {
        Text field = rows_field(rows, row, column);
        const char *doubt = doubt_about_key(field);
        if (!doubt)
            continue;
        Witness key = {passage_line(&rows->passage, field.data), excerpt(field)};
        pthread_mutex_lock(&odd->lock);
        witness_keep_earlier(&odd->odd_key, &key);
        if (odd->odd_key.line == key.line)
            odd->key_doubt = doubt;
        pthread_mutex_unlock(&odd->lock);
        return;
    }
}

void note_odd_key(const OddRows *odd, const char *input, const Notes *notes) {
    if (odd->odd_key.line)
        note(notes,
             "%s: the key '%s' on line %" PRIu64 " matches only text with the same %s, or confirm "
             "the key with double quotes",
             input, odd->odd_key.value.text, odd->odd_key.line, odd->key_doubt);
}

void note_repeated_header(const OddRows *odd, const Column *columns, const char *input,
                          const Notes *notes) {
    if (odd->header_line && !columns->is_declared)
        note(notes,
             "%s: line %" PRIu64 " repeats the header, and was read as a row; give joined files as "
             "separate inputs, or confirm the row with %s",
             input, odd->header_line, type_flag(columns->name, type_of(TYPE_STRING)).text);
}

void note_empty_rows(const OddRows *odd, const char *input, const Notes *notes) {
    if (odd->empty_line && odd->empty_place < odd->last_place)
        note(notes,
             "%s: skipped empty rows, the first at line %" PRIu64
             "; --keep-empty-rows reads them as rows of NULLs",
             input, odd->empty_line);
}

void note_totals(const OddRows *odd, const Column *columns, const char *input, const Notes *notes) {
    const Column *column = &columns[odd->totals_column];
    if (odd->totals.line && !column->is_declared)
        note(notes,
             "%s: read line %" PRIu64 " ('%s') as a row like any other; remove it if it holds "
             "totals, or confirm it with %s",
             input, odd->totals.line, odd->totals.value.text,
             type_flag(column->name, type_of(TYPE_STRING)).text);
}
