#include "host/format/csv/sample.h"

#include "host/table/value_parse.h"

bool is_year(Text text) {
    Int128 year = 0;
    return parse_integer(text, &year) && year >= 1800 && year < 2200;
}

static bool counts_as_row(const CsvSample *sample, const CsvRecord *record) {
    Text line = record_line(record);
    bool is_remark =
        sample->count && record->width < sample->rows[0].width && starts_like_remark(line);
    return record_reach(record) && line.data[0] != sample->syntax.comment && !is_remark;
}

bool sample_take(Text text, CsvSyntax syntax, uint64_t footer, Arena *arena, CsvSample *sample,
                 Error *error) {
    for (size_t size = 4 * KIB;; size *= 4) {
        ArenaMark mark = arena_mark(arena);
        Passage start = {.text = {text.data, MIN(size, text.size)}};
        start.separators = scan_survey(start.text, syntax).separators;
        RecordCursor cursor;
        TRY(records_open(&start, syntax, arena, &cursor, error));
        *sample = (CsvSample){.syntax = syntax};
        while (sample->count < SAMPLE_ROWS && records_next(&cursor, &sample->rows[sample->count]))
            sample->count += counts_as_row(sample, &sample->rows[sample->count]);
        if (sample->count == SAMPLE_ROWS)
            return true;
        if (size >= text.size) {
            sample->count -= sample->count ? MIN(footer, sample->count - 1) : 0;
            return true;
        }
        arena_rewind(arena, mark);
    }
}

bool sample_names_key(const CsvSample *sample, size_t row, const ReadOptions *options) {
    for (size_t column = 0; column < sample->rows[row].width; column++)
        if (text_is_one_of(sample_cell(sample, row, column), options->key_names,
                           options->key_name_count))
            return true;
    return false;
}

// ---- Titles

static size_t count_of_width(const CsvSample *sample, size_t from, size_t width) {
    size_t count = 0;
    for (size_t row = from; row < sample->count; row++)
        count += sample->rows[row].width == width;
    return count;
}

// The commonest width above one, or one.
static size_t usual_width(const CsvSample *sample) {
    size_t usual = 1;
    size_t most = 0;
    for (size_t row = 0; row < sample->count; row++) {
        size_t width = sample->rows[row].width;
        size_t count = width > 1 && width != usual ? count_of_width(sample, row, width) : 0;
        if (count > most) {
            most = count;
            usual = width;
        }
    }
    return usual;
}

static bool has_value(const CsvSample *sample, size_t row) {
    for (size_t column = 0; column < sample->rows[row].width; column++)
        if (is_value(sample_cell(sample, row, column)))
            return true;
    return false;
}

// Words, perhaps with years after them.
static bool looks_like_names(const CsvSample *sample, size_t row) {
    for (size_t column = 0; column < sample->rows[row].width; column++) {
        Text cell = sample_cell(sample, row, column);
        TRY(!is_value(cell) || (column > 0 && is_year(cell)));
    }
    return true;
}

// Headings that each span some columns, as merged cells leave them, above a full row of names:
// `Who,,Sales,` above `id,name,units,price`.
static bool has_headings(const CsvSample *sample, size_t width) {
    TRY(sample->count > 2 && width > 2 && count_of_width(sample, 0, width) == sample->count);
    size_t headings = 0;
    bool has_gap = false;
    for (size_t column = 0; column < width; column++) {
        bool is_empty = !sample_cell(sample, 0, column).size;
        headings += !is_empty;
        has_gap |= is_empty && headings;
        TRY(cell_kind(sample_cell(sample, 1, column)) == CELL_WORD);
    }
    return has_gap &&
           (has_value(sample, 2) || (headings == 1 && record_reach(&sample->rows[0]) == 1));
}

// Rows above the first full one are a title only where a table plainly starts there. Otherwise
// they stay, and a row of another width is reported.
static size_t count_title_rows(const CsvSample *sample) {
    const CsvRecord *rows = sample->rows;
    size_t width = usual_width(sample);
    size_t header = 0;
    bool are_single = true;
    bool are_narrower = true;
    for (; header < sample->count; header++) {
        size_t reach = record_reach(&rows[header]);
        if (rows[header].width == width && 2 * reach > width)
            break;
        are_single &= rows[header].width == 1;
        are_narrower &= reach < width;
    }
    if (header <= 1 && has_headings(sample, width))
        return 1;
    if (header == 0 || header + 1 >= sample->count || rows[header + 1].width != width ||
        2 * count_of_width(sample, header, width) <= sample->count - header ||
        !looks_like_names(sample, header))
        return 0;
    bool is_set_apart = record_end(&rows[header - 1]) < rows[header].start;
    bool precedes_values = has_value(sample, header + 1);
    return is_set_apart || (are_single && header == 1) || (are_narrower && precedes_values) ? header
                                                                                            : 0;
}

// No key may be lost as a title.
static bool may_skip_title(const CsvSample *sample, size_t header, const ReadOptions *options) {
    for (size_t row = 0; options->key_name_count && row < header; row++)
        TRY(!is_value(sample_cell(sample, row, 0)));
    return !options->key_name_count || sample_names_key(sample, header, options);
}

// ---- Rows of another width than the header

static bool is_quoted(const CsvSample *sample, size_t row, size_t column) {
    return field_content(sample->syntax, record_field(&sample->rows[row], column)).was_quoted;
}

// R quotes all names. Without quotes only a matrix is sure: a word, and then numbers.
static bool starts_with_row_name(const CsvSample *sample, size_t row) {
    Text name = sample_cell(sample, row, 0);
    for (size_t other = 1; other < row; other++)
        TRY(text_compare(name, sample_cell(sample, other, 0)) != 0);
    if (is_quoted(sample, 0, 0))
        return is_quoted(sample, row, 0);
    for (size_t column = 1; column < sample->rows[row].width; column++)
        TRY(cell_kind(sample_cell(sample, row, column)) != CELL_WORD);
    return sample->rows[0].width > 1 && cell_kind(name) == CELL_WORD;
}

static void explain_widths(CsvSample *sample) {
    size_t names = sample->rows[0].width;
    size_t width = sample->rows[1].width;
    size_t count = count_of_width(sample, 1, width);
    if (width == names || 4 * count < 3 * (sample->count - 1))
        return;
    bool ends_empty = width > names;
    bool has_row_names = width == names + 1;
    for (size_t row = 1; row < sample->count; row++) {
        if (sample->rows[row].width != width)
            continue;
        ends_empty &= record_reach(&sample->rows[row]) <= names;
        has_row_names = has_row_names && starts_with_row_name(sample, row);
    }
    if (ends_empty)
        sample->spare_fields = width - names;
    else if (has_row_names || (width < names && record_reach(&sample->rows[0]) == width))
        sample->width = width;
    else
        return;
    sample->has_row_names = sample->width > names;
    sample->agreeing = count + 1;
}

void sample_find_table(CsvSample *sample, const ReadOptions *options) {
    if (!sample->count)
        return;
    size_t header =
        options->text.has_skip || options->text.no_header ? 0 : count_title_rows(sample);
    sample->header = header && may_skip_title(sample, header, options) ? header : 0;
    sample->width = sample->rows[sample->header].width;
    sample->agreeing = count_of_width(sample, sample->header, sample->width);
    if (!sample->header && sample->count > 1 && !options->text.no_header)
        explain_widths(sample);
}
