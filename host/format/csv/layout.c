// Works from a sample of the first rows, in this order, wherever the user has not said:
//  1. Excel's `sep=;` line, and `#` comments above the table.
//  2. The delimiter: the candidate that gives the most rows of one width.
//  3. Title lines above the header (sample.c), and the quoting convention (quoting.c).
//  4. Whether the first line is a header (header.c).
#include "host/format/csv/layout.h"

#include "host/format/csv/header.h"
#include "host/format/csv/quoting.h"

#include <strings.h>

typedef struct LayoutSearch {
    const ReadOptions *options;
    CsvSyntax syntax; // its delimiter is 0 to have it found
    bool is_named_tsv;
    Arena *arena;
    Error *error;
} LayoutSearch;

static bool take_table(const LayoutSearch *search, Text text, char delimiter, CsvSample *sample) {
    CsvSyntax syntax = search->syntax;
    syntax.delimiter = delimiter;
    TRY(sample_take(text, syntax, search->options->text.footer, search->arena, sample,
                    search->error));
    sample_find_table(sample, search->options);
    return true;
}

// ---- The delimiter

static Text first_line_of(Text text) {
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    return (Text){text.data, size};
}

// A file named .tsv is read with another delimiter only if it has a header, and all its rows agree.
static bool overrules_name(const CsvSample *sample, const ReadOptions *options) {
    Text value;
    return !options->text.no_header && sample->agreeing == sample->count - sample->header &&
           judge_first_line(sample, &value) <= FIRST_LINE_WORDS &&
           (!options->key_name_count || sample_names_key(sample, sample->header, options));
}

// The delimiter that gives the most rows of one width wins. In a tie, commas are more likely to be
// part of the values than tabs or semicolons are.
static bool choose_sample(const LayoutSearch *search, Text text, CsvSample *best) {
    CsvSyntax syntax = search->syntax;
    char delimiter = syntax.delimiter;
    if (!delimiter && search->is_named_tsv && text_holds(text, '\t'))
        delimiter = '\t';
    // R's write.table puts spaces between quoted names, and after the quoted number of each row.
    Text line = first_line_of(text);
    bool may_be_space = text_starts_with(line, "\"") &&
                        (memmem(line.data, line.size, "\" \"", 3) ||
                         memmem(text.data, MIN(text.size, line.size + 6), "\n\"1\" ", 5));
    const char *candidate = delimiter ? "" : may_be_space ? "\t;,| " : "\t;,|";
    for (size_t most = 0; *candidate; candidate++) {
        if (!text_holds(text, *candidate) || *candidate == syntax.quote ||
            *candidate == syntax.escape || *candidate == syntax.comment)
            continue;
        ArenaMark mark = arena_mark(search->arena);
        TRY(take_table(search, text, *candidate, best));
        if (best->agreeing > most && best->width + best->spare_fields > 1 &&
            (!search->is_named_tsv || overrules_name(best, search->options))) {
            most = best->agreeing;
            delimiter = *candidate;
        }
        arena_rewind(search->arena, mark);
    }
    if (!delimiter && (search->is_named_tsv || strchr(",;", syntax.quote) ||
                       strchr(",;", syntax.escape) || strchr(",;", syntax.comment)))
        delimiter = '\t';
    if (!delimiter)
        delimiter = search->options->text.decimal_comma ? ';' : ',';
    return take_table(search, text, delimiter, best);
}

// Excel's `sep=;` line. Returns its size, or 0.
static size_t separator_line(Text text, CsvSyntax *syntax) {
    enum { NAMED_AT = 4 };
    if (text.size < NAMED_AT + 2 || strncasecmp(text.data, "sep=", NAMED_AT) != 0)
        return 0;
    char named = text.data[NAMED_AT];
    size_t size = NAMED_AT + 1;
    size += text.data[size] == '\r';
    size += size < text.size && text.data[size] == '\n';
    if (size == NAMED_AT + 1 || named <= 0 || strchr("\"\r\n", named) || named == syntax->quote ||
        named == syntax->escape || named == syntax->comment)
        return 0;
    if (!syntax->delimiter)
        syntax->delimiter = named;
    return size;
}

// ---- Lines that start with `#`, above the table

typedef struct Hashes {
    Text first;
    Text last;
    size_t size; // through the last one's line end
} Hashes;

static Hashes leading_hashes(Text text) {
    Hashes hashes = {0};
    for (size_t at = 0; at < text.size;) {
        Text line = first_line_of((Text){text.data + at, text.size - at});
        at += line.size + 1;
        if (at > text.size || (line.size && line.data[0] != '#'))
            break;
        if (!line.size)
            continue;
        hashes.first = hashes.first.size ? hashes.first : line;
        hashes.last = line;
        hashes.size = at;
    }
    return hashes;
}

static bool fits_table(Text line, const CsvSample *sample) {
    size_t width = 1;
    bool is_quoted = false;
    for (size_t at = 0; at < line.size; at++) {
        is_quoted ^= line.data[at] == sample->syntax.quote;
        width += !is_quoted && line.data[at] == sample->syntax.delimiter;
    }
    return width == sample->width;
}

// They are comments, but the last may be the header, as in `#chrom,pos`, and all may be rows, as in
// `#ff0000,red`. Sets `*size` to that of the comments.
static bool find_comments(const LayoutSearch *search, Text text, CsvLayout *layout, size_t *size) {
    const ReadOptions *options = search->options;
    Hashes hashes = leading_hashes(text);
    CsvSample below = {0};
    *size = 0;
    TRY(!hashes.size ||
        choose_sample(search, (Text){text.data + hashes.size, text.size - hashes.size}, &below));
    if (!below.count)
        return true;
    bool is_alone = hashes.first.data == hashes.last.data;
    bool is_prose = starts_like_remark(hashes.first);
    Text value;
    FirstLine next = judge_first_line(&below, &value);
    bool precedes_header = !fits_table(hashes.last, &below) || next == FIRST_LINE_NAMES;
    if (is_prose && next == FIRST_LINE_WORDS && text_starts_with(hashes.last, "# "))
        precedes_header |= !is_alone || below.width == 1;
    if (options->key_name_count)
        precedes_header = sample_names_key(&below, below.header, options);
    if (precedes_header || (is_prose && options->text.no_header))
        *size = hashes.size;
    else if (!options->key_name_count && (is_prose || !fits_table(hashes.first, &below)))
        *size = is_alone ? 0 : (size_t)(hashes.last.data - text.data);
    if (*size)
        layout->title = hashes.first;
    else if (is_prose && next == FIRST_LINE_WORDS && !options->key_name_count)
        layout->odd_comment = hashes.last;
    return true;
}

// ---- The header

static bool is_padded(const CsvRecord *record) {
    for (size_t column = 1; column < record->width; column++) {
        Text field = record_field(record, column);
        if (field.size == 0 || field.data[0] != ' ')
            return false;
    }
    return record->width > 1;
}

static const char *line_end_of(const CsvRecord *record) {
    size_t last = record_end(record) - 1;
    if (record->text[last] == '\r')
        return "\r";
    return last > record->start && record->text[last - 1] == '\r' ? "\r\n" : "\n";
}

static void read_first_line(const CsvSample *sample, const ReadOptions *options,
                            CsvLayout *layout) {
    const TextOptions *text = &options->text;
    Dialect *dialect = &layout->dialect;
    Text value;
    FirstLine line = judge_first_line(sample, &value);
    bool names_key = options->key_name_count && sample_names_key(sample, sample->header, options);
    if (text->no_header || text->has_skip)
        dialect->has_header = !text->no_header;
    else if (options->key_name_count && sample->width == 1)
        dialect->has_header = names_key;
    else if (line >= FIRST_LINE_UNCLEAR &&
             !(names_key && !is_value(text_of(options->key_names[0]))))
        layout->header_value = value;
    if (layout->header_value.size)
        dialect->has_header = line == FIRST_LINE_UNCLEAR;
    // In a single column of words, the name could well be a value too.
    if (dialect->has_header && !text->shows_types &&
        (sample->width > 1 || line == FIRST_LINE_NAMES))
        dialect->header_line = record_line(&layout->first);
    if (dialect->has_header && !text->has_skip && !text->sets_bad_rows_aside &&
        !dialect->holds_keys)
        layout->unit = find_unit(sample);
    if (is_null_word(dialect->options, layout->unit))
        layout->unit = (Text){0};
    dialect->starts_with_value = column_kind(sample, 0) >= CELL_NUMBER;
}

static CsvSyntax syntax_asked_for(const TextOptions *options) {
    CsvSyntax syntax = standard_syntax(options->delimiter);
    if (options->quote)
        syntax.quote = options->quote;
    if (options->escape && options->escape != syntax.quote)
        syntax.escape = options->escape;
    if (options->comment)
        syntax.comment = options->comment;
    return syntax;
}

static bool find_syntax(LayoutSearch *search, Text text, bool is_whole, Dialect *dialect,
                        CsvSample *sample) {
    const TextOptions *options = dialect->options;
    TRY(choose_sample(search, text, sample));
    dialect->syntax = sample->syntax;
    if (!options->quote && !dialect->holds_keys && sample_has_single_quotes(sample))
        dialect->syntax.quote = '\'';
    dialect->may_lack_quoting = !options->quote && sample_may_lack_quoting(sample);
    size_t start = sample->count ? sample->rows[sample->header].start : 0;
    TRY(correct_quoting((Text){text.data + start, text.size - start}, is_whole, dialect,
                        search->arena, search->error));
    if (memcmp(&dialect->syntax, &sample->syntax, sizeof sample->syntax) == 0)
        return true;
    search->syntax.quote = dialect->syntax.quote;
    search->syntax.escape = dialect->syntax.escape;
    TRY(choose_sample(search, text, sample));
    dialect->syntax = sample->syntax;
    dialect->may_lack_quoting = false;
    return true;
}

bool layout_find(Text text, bool is_whole, bool is_named_tsv, const ReadOptions *options,
                 Arena *arena, CsvLayout *layout, Error *error) {
    LayoutSearch search = {options, syntax_asked_for(&options->text), is_named_tsv, arena, error};
    if (is_named_tsv && options->format && !search.syntax.delimiter)
        search.syntax.delimiter = '\t';
    Dialect *dialect = &layout->dialect;
    *layout = (CsvLayout){
        .dialect = {.options = &options->text,
                    .line_end = "\n",
                    .has_header = true,
                    .holds_keys = options->key_name_count,
                    .guesses_comments = !options->text.comment && !options->text.shows_types},
        .data_start = separator_line(text, &search.syntax)};
    text = (Text){text.data + layout->data_start, text.size - layout->data_start};
    size_t comments = 0;
    if (dialect->guesses_comments && !options->text.has_skip)
        TRY(find_comments(&search, text, layout, &comments));
    // Not between the two bytes of a CRLF.
    comments += comments && comments < text.size && text.data[comments] == '\n';
    dialect->has_comments = comments;
    layout->data_start += comments;
    text = (Text){text.data + comments, text.size - comments};

    CsvSample sample;
    TRY(find_syntax(&search, text, is_whole, dialect, &sample));
    if (sample.count == 0) {
        dialect->has_header = false;
        return true;
    }
    const CsvRecord *first = &sample.rows[sample.header];
    layout->first = *first;
    layout->width = sample.width;
    layout->has_row_names = sample.has_row_names;
    dialect->spare_fields = sample.spare_fields;
    dialect->line_end = line_end_of(first);
    dialect->is_padded = is_padded(first);
    read_first_line(&sample, options, layout);
    if (dialect->has_header)
        layout->data_start += record_end(first);
    if (sample.header && !comments)
        layout->title = record_field(&sample.rows[0], 0);
    bool needs_second_row = dialect->has_header || layout->header_value.size;
    bool is_all_hashes =
        !comments && sample.rows[sample.count - 1].text[sample.rows[sample.count - 1].start] == '#';
    layout->is_settled =
        (sample.agreeing > needs_second_row && !is_all_hashes) || sample.count == SAMPLE_ROWS;
    return true;
}
