#include "host/format/csv/layout.h"

#include "host/format/csv/spelling.h"
#include "host/table/value_parse.h"

#include <strings.h>

enum { SAMPLE_ROWS = 64 };

// The first rows that are not empty, as one delimiter cuts them.
typedef struct Sample {
    char delimiter;
    size_t count;
    Record rows[SAMPLE_ROWS];
    size_t header;   // the row that starts the table
    size_t agreeing; // rows from there on that have its width
} Sample;

static bool take_sample(Text text, char delimiter, Arena *arena, Sample *sample, Error *error) {
    for (size_t size = 4 * KIB;; size *= 4) {
        ArenaMark mark = arena_mark(arena);
        Passage start = {.text = {text.data, MIN(size, text.size)}};
        start.separators = scan_kernels()->survey(start.text, delimiter).separators;
        RecordCursor cursor;
        TRY(records_open(&start, delimiter, arena, &cursor, error));
        sample->delimiter = delimiter;
        sample->count = 0;
        while (sample->count < SAMPLE_ROWS && records_next(&cursor, &sample->rows[sample->count]))
            sample->count += record_reach(&sample->rows[sample->count]) > 0;
        if (sample->count == SAMPLE_ROWS || size >= text.size)
            return true;
        arena_rewind(arena, mark);
    }
}

static size_t count_of_width(const Sample *sample, size_t from, size_t width) {
    size_t count = 0;
    for (size_t row = from; row < sample->count; row++)
        count += sample->rows[row].width == width;
    return count;
}

// The commonest width above one, or one.
static size_t usual_width(const Sample *sample) {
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

static Text cell(const Record *record, size_t column) {
    return field_trimmed(record_field(record, column));
}

// Whether it is a number, a date or a truth value, in any spelling.
static bool is_typed(Text text) {
    Respelled room;
    Text standard = text;
    double real = 0;
    bool truth = false;
    return parse_bool(text, &truth) || parse_float64(text, &real) ||
           (respell_decimal_comma(text, &room, &standard) && parse_float64(standard, &real)) ||
           respell_moment(text, ORDER_DAY_FIRST, &room, &standard);
}

static bool is_year(Text text) {
    Int128 year = 0;
    return parse_integer(text, &year) && year >= 1800 && year < 2200;
}

static bool has_typed_cell(const Record *record) {
    for (size_t column = 0; column < record->width; column++)
        if (is_typed(cell(record, column)))
            return true;
    return false;
}

// Words, perhaps with years after them.
static bool looks_like_names(const Record *record) {
    for (size_t column = 0; column < record->width; column++)
        if (is_typed(cell(record, column)) && !(column > 0 && is_year(cell(record, column))))
            return false;
    return true;
}

// Years are names, as above, unless the next row has one in the same place.
static Text find_value(const Record *header, const Record *next) {
    for (size_t column = 0; column < header->width; column++) {
        Text text = cell(header, column);
        bool is_above_year = next && column < next->width && is_year(cell(next, column));
        if (is_typed(text) && (column == 0 || !is_year(text) || is_above_year))
            return text;
    }
    return (Text){0};
}

static size_t record_end(const Record *record) {
    return record->ends[record->width - 1] + 1;
}

// Rows above the first full one are a title only where a table plainly starts there. Otherwise
// they stay, and a row of another width is reported.
static size_t count_title_rows(const Sample *sample) {
    const Record *rows = sample->rows;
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
    if (header == 0 || header + 1 >= sample->count || rows[header + 1].width != width ||
        2 * count_of_width(sample, header, width) <= sample->count - header ||
        !looks_like_names(&rows[header]))
        return 0;
    bool is_set_apart = record_end(&rows[header - 1]) < rows[header].start;
    bool precedes_values = has_typed_cell(&rows[header + 1]);
    return is_set_apart || (are_single && header == 1) || (are_narrower && precedes_values) ? header
                                                                                            : 0;
}

static void find_table(Sample *sample, const ReadOptions *options) {
    bool may_have_title =
        !options->text.has_skip && !options->text.no_header && !options->key_name_count;
    sample->header = may_have_title ? count_title_rows(sample) : 0;
    sample->agreeing =
        sample->count ? count_of_width(sample, sample->header, sample->rows[sample->header].width)
                      : 0;
}

// The delimiter that gives the most rows of one width wins. In a tie, commas are more likely to be
// part of the values than tabs or semicolons are.
static bool choose_sample(Text text, char delimiter, const ReadOptions *options, Arena *arena,
                          Sample *best, Error *error) {
    size_t most = 0;
    for (const char *candidate = delimiter ? "" : "\t;,|"; *candidate; candidate++) {
        if (!text_holds(text, *candidate))
            continue;
        ArenaMark mark = arena_mark(arena);
        TRY(take_sample(text, *candidate, arena, best, error));
        find_table(best, options);
        if (best->agreeing > most && best->rows[best->header].width > 1) {
            most = best->agreeing;
            delimiter = *candidate;
        }
        arena_rewind(arena, mark);
    }
    if (!delimiter)
        delimiter = options->text.decimal_comma ? ';' : ',';
    TRY(take_sample(text, delimiter, arena, best, error));
    find_table(best, options);
    return true;
}

// Excel's `sep=;` line. Returns its size, or 0.
static size_t separator_line(Text text, char *delimiter) {
    enum { NAMED_AT = 4 };
    if (text.size < NAMED_AT + 2 || strncasecmp(text.data, "sep=", NAMED_AT) != 0)
        return 0;
    char named = text.data[NAMED_AT];
    size_t size = NAMED_AT + 1;
    size += text.data[size] == '\r';
    size += size < text.size && text.data[size] == '\n';
    if (size == NAMED_AT + 1 || named <= 0 || strchr("\"\r\n", named))
        return 0;
    if (!*delimiter)
        *delimiter = named;
    return size;
}

static bool is_padded(const Record *record) {
    for (size_t column = 1; column < record->width; column++) {
        Text field = record_field(record, column);
        if (field.size == 0 || field.data[0] != ' ')
            return false;
    }
    return record->width > 1;
}

static bool names_key(Text text, const ReadOptions *options) {
    for (size_t i = 0; i < options->key_name_count; i++)
        if (strlen(options->key_names[i]) == text.size &&
            strncasecmp(options->key_names[i], text.data, text.size) == 0)
            return true;
    return false;
}

static const char *line_end_of(const Record *record) {
    size_t last = record_end(record) - 1;
    if (record->text[last] == '\r')
        return "\r";
    return last > record->start && record->text[last - 1] == '\r' ? "\r\n" : "\n";
}

bool layout_find(Text text, char delimiter, const ReadOptions *options, Arena *arena,
                 Layout *layout, Error *error) {
    size_t skipped = separator_line(text, &delimiter);
    text = (Text){text.data + skipped, text.size - skipped};
    Sample sample;
    TRY(choose_sample(text, delimiter, options, arena, &sample, error));
    *layout = (Layout){
        .dialect = {.options = &options->text, .delimiter = sample.delimiter, .line_end = "\n"},
        .data_start = skipped};
    if (sample.count == 0)
        return true;
    const Record *first = &sample.rows[sample.header];
    Dialect *dialect = &layout->dialect;
    layout->first = *first;
    dialect->line_end = line_end_of(first);
    dialect->is_padded = is_padded(first);
    dialect->has_header = !options->text.no_header;
    if (options->key_name_count && first->width == 1)
        dialect->has_header = names_key(cell(first, 0), options);
    if (dialect->has_header)
        layout->data_start += record_end(first);
    if (dialect->has_header && !sample.header)
        layout->header_value = find_value(first, sample.count > 1 ? first + 1 : NULL);
    if (sample.header)
        layout->title = record_field(&sample.rows[0], 0);
    layout->is_settled = sample.agreeing > dialect->has_header || sample.count == SAMPLE_ROWS;
    return true;
}

static const char *written_name(const Layout *layout, size_t column, Arena *arena, Error *error) {
    Content content = field_content(record_field(&layout->first, column));
    if (!content.was_quoted)
        content.text = trim_spaces(content.text);
    char *name = arena_allocate(arena, content.text.size + 1, 1, error);
    TRY(name);
    *content_copy(content, name) = '\0';
    return name;
}

static bool is_taken(const Schema *taken, const char *name) {
    return schema_find(taken, name) != NO_COLUMN;
}

// Names that the header gives are claimed first, so that a made-up one never displaces them.
static bool name_columns(const Layout *layout, const char **names, Arena *arena, Error *error) {
    size_t width = layout->first.width;
    Schema taken = {0};
    for (size_t column = 0; column < width && layout->dialect.has_header; column++) {
        const char *name = written_name(layout, column, arena, error);
        TRY(name);
        names[column] = *name && !is_taken(&taken, name) ? name : NULL;
        TRY(!names[column] || schema_add(&taken, (Field){.name = name}, arena, error));
    }
    for (size_t column = 0; column < width; column++) {
        if (names[column])
            continue;
        const char *name =
            layout->dialect.has_header ? written_name(layout, column, arena, error) : "";
        TRY(name);
        do
            TRY(name = arena_format(arena, error, "%s%s%zu", name, *name ? "_" : "c", column + 1));
        while (is_taken(&taken, name));
        TRY(schema_add(&taken, (Field){.name = name}, arena, error));
        names[column] = name;
    }
    return true;
}

const char **layout_names(const Layout *layout, const ReadOptions *options, Arena *arena,
                          Error *error) {
    size_t width = MAX(layout->first.width, 1);
    const char **names = ARENA_ZEROED(arena, const char *, width, error);
    TRY(names);
    if (options->key_name_count && !layout->dialect.has_header) {
        names[0] = options->key_names[0];
        if (width == 1)
            return names;
    }
    return name_columns(layout, names, arena, error) ? names : NULL;
}
