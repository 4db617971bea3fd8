#include "host/format/jsonl/rows.h"

#include "host/base/utf8.h"
#include "host/format/jsonl/scan.h"
#include "host/format/jsonl/value.h"
#include "host/format/text/bad_rows.h"

#include <inttypes.h>

static bool is_line_end(char byte) {
    return byte == '\n' || byte == '\r';
}

static bool add_row(JsonScanner *scanner, const char *start, const char *end) {
    JsonRows *rows = scanner->rows;
    TRY(ARENA_GROW(scanner->arena, rows->places, rows->count, scanner->error));
    rows->places[rows->count++] =
        (RowPlace){(uint32_t)(start - scanner->text), (uint32_t)(end - scanner->text)};
    return true;
}

static bool add_bad_row(JsonRows *rows, Text text, const char *cause, Arena *arena, Error *error) {
    TRY(cause && ARENA_GROW(arena, rows->bad, rows->bad_count, error));
    rows->bad[rows->bad_count++] = (BadRow){.cause = cause, .text = text};
    return true;
}

// ---- Text that is not JSON

// The rest of the line from `at` on.
static Text rest_of_line(const JsonScanner *scanner, const char *at) {
    const char *end = at;
    while (end < scanner->end && !is_line_end(*end))
        end++;
    return (Text){at, (size_t)(end - at)};
}

static const char *describe_fault(const JsonScanner *scanner) {
    Text rest = rest_of_line(scanner, scanner->fault_at);
    if (scanner->fault_at == scanner->end)
        return "the input ends too early";
    if (!rest.size)
        return scanner->spans_lines ? "it ends inside a string" : "it ends before its object does";
    rest.size = MIN(rest.size, 24);
    rest.size = utf8_kernels()->valid_prefix(rest);
    return arena_format(scanner->arena, scanner->error, "%s, at '%s'", scanner->fault,
                        excerpt(rest).text);
}

static bool fail_syntax(const JsonScanner *scanner) {
    const char *cause = scanner->fault ? describe_fault(scanner) : NULL;
    TRY(cause);
    const JsonPassage *source = &scanner->rows->source;
    uint64_t line = passage_line(&source->passage, MIN(scanner->fault_at, scanner->end - 1));
    if (source->spans_lines)
        return FAIL(scanner->error, "line %" PRIu64 " is not part of JSON objects: %s", line,
                    cause);
    error_set(scanner->error, "line %" PRIu64 " is not a JSON object: %s", line, cause);
    bool starts_object = memchr(scanner->text, '{', (size_t)(scanner->fault_at - scanner->text));
    if (line == 1 && starts_object && strchr("\r\n{,", *scanner->fault_at))
        error_append(scanner->error, "; `jq -c .` puts each object on a line of its own");
    else if (!scanner->search.options->key_name_count)
        error_append(scanner->error, "; --bad-rows FILE sets such lines aside");
    return false;
}

// ---- An object on each line

// Returns the place of the line's end.
static const char *scan_line(JsonScanner *scanner, const JsonKernels *kernels, const char *at) {
    if (*at != '{')
        return json_scanner_fail(scanner, at, "expected '{'");
    TRY(at = kernels->scan_row(scanner, at));
    at = json_scanner_skip_spaces(scanner, at);
    return is_line_end(*at) ? at : json_scanner_fail(scanner, at, "text follows the object");
}

static const char *first_invalid_byte(const JsonScanner *scanner, const char *from) {
    return from + utf8_kernels()->valid_prefix((Text){from, (size_t)(scanner->end - from)});
}

static bool set_line_aside(JsonScanner *scanner, Text line, bool is_utf8, uint32_t first_value) {
    JsonRows *rows = scanner->rows;
    if (!scanner->search.options->text.sets_bad_rows_aside)
        return is_utf8 ? fail_syntax(scanner)
                       : passage_check_utf8(&rows->source.passage, scanner->error);
    for (uint32_t place = first_value; place < rows->value_count; place++)
        rows->values[place].row = NO_ROW;
    const char *cause = is_utf8 ? describe_fault(scanner) : "it is not valid UTF-8";
    scanner->fault = NULL;
    return add_bad_row(rows, line, cause, scanner->arena, scanner->error);
}

static bool scan_lines(JsonScanner *scanner) {
    const JsonKernels *kernels = json_kernels();
    const char *invalid = first_invalid_byte(scanner, scanner->text);
    for (const char *start = scanner->text, *end = NULL; start < scanner->end; start = end) {
        // Files that were joined may each bring a mark.
        if (memcmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            start += strlen(BYTE_ORDER_MARK);
        const char *first = json_scanner_skip_spaces(scanner, start);
        if (is_line_end(*first)) {
            end = first + 1;
            continue;
        }
        uint32_t first_value = scanner->rows->value_count;
        end = scan_line(scanner, kernels, first);
        if (end && end < invalid) {
            end += 1 + (end[0] == '\r' && end + 1 < scanner->end && end[1] == '\n');
            TRY(add_row(scanner, start, end));
            continue;
        }
        Text line = rest_of_line(scanner, start);
        end = line.data + line.size;
        TRY((scanner->fault || invalid < end) &&
            set_line_aside(scanner, line, invalid > end, first_value));
        invalid = invalid > end ? invalid : first_invalid_byte(scanner, end);
    }
    return true;
}

// ---- Objects that span lines, alone or in arrays

typedef enum Between {
    BETWEEN_VALUES, // outside any array
    BETWEEN_BRACKET_AND_OBJECT,
    BETWEEN_OBJECT_AND_COMMA,
    BETWEEN_COMMA_AND_OBJECT,
} Between;

// Takes one character between the objects, or the opening brace of the next.
static bool step_between(JsonScanner *scanner, const char *at, Between *between) {
    switch (*between) {
    case BETWEEN_VALUES:
        *between = *at == '[' ? BETWEEN_BRACKET_AND_OBJECT : BETWEEN_VALUES;
        return *at == '[' || *at == '{' || json_scanner_fail(scanner, at, "expected '{' or '['");
    case BETWEEN_BRACKET_AND_OBJECT:
    case BETWEEN_COMMA_AND_OBJECT: {
        bool closes = *at == ']' && *between == BETWEEN_BRACKET_AND_OBJECT;
        *between = closes ? BETWEEN_VALUES : BETWEEN_OBJECT_AND_COMMA;
        return closes || *at == '{' ||
               json_scanner_fail(scanner, at, "expected an object, since each is a row");
    }
    case BETWEEN_OBJECT_AND_COMMA:
        *between = *at == ',' ? BETWEEN_COMMA_AND_OBJECT : BETWEEN_VALUES;
        return *at == ',' || *at == ']' || json_scanner_fail(scanner, at, "expected ',' or ']'");
    }
    UNREACHABLE();
}

static bool scan_objects(JsonScanner *scanner) {
    const JsonKernels *kernels = json_kernels();
    const JsonPassage *source = &scanner->rows->source;
    Between between = source->starts_in_array ? BETWEEN_OBJECT_AND_COMMA : BETWEEN_VALUES;
    for (const char *at = scanner->text; at < scanner->end;) {
        const char *start = at++;
        if (is_space(*start) || is_line_end(*start))
            continue;
        TRY(step_between(scanner, start, &between) || fail_syntax(scanner));
        if (*start != '{')
            continue;
        if (!(at = kernels->scan_row(scanner, start)))
            return fail_syntax(scanner);
        TRY(add_row(scanner, start, at));
    }
    if (!source->is_last || between == BETWEEN_VALUES)
        return passage_check_utf8(&source->passage, scanner->error);
    return FAIL(scanner->error, "it ends before its array does, as a failed export leaves it");
}

// ---- Values that do not fit a --type

static bool find_misfits(const JsonRows *rows, const JsonKey *key, KeyId id, ValueSyntax syntax,
                         const char **causes, Arena *arena, Error *error) {
    for (uint32_t at = rows->latest[id]; at; at = rows->values[at].earlier) {
        ValuePlace place = rows->values[at];
        Text value = json_rows_text(rows, place.start, place.end);
        if (place.row != NO_ROW && !causes[place.row] &&
            json_value_is_bad(&key->column, syntax, value))
            TRY(causes[place.row] = misfit_cause(&key->column, value, arena, error));
    }
    return true;
}

static bool set_misfits_aside(JsonRows *rows, RowSearch search, Arena *arena, Error *error) {
    const char **causes = ARENA_ZEROED(arena, const char *, rows->count, error);
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, rows->count, error);
    TRY(causes && numbers);
    for (KeyId id = KEY_FIRST; id < search.keys->count; id++) {
        const JsonKey *key = &search.keys->items[id];
        if (key->column.is_declared && key->column.type.kind != TYPE_STRING)
            TRY(find_misfits(rows, key, id, json_value_syntax(search.options), causes, arena,
                             error));
    }
    uint32_t kept = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        Text text = json_rows_text(rows, rows->places[row].start, rows->places[row].end);
        while (is_line_end(text.data[text.size - 1]))
            text.size--;
        TRY(!causes[row] || add_bad_row(rows, text, causes[row], arena, error));
        numbers[row] = causes[row] ? NO_ROW : kept;
        rows->places[kept] = rows->places[row];
        kept += !causes[row];
    }
    for (uint32_t at = 1; at < rows->value_count && kept < rows->count; at++)
        if (rows->values[at].row != NO_ROW)
            rows->values[at].row = numbers[rows->values[at].row];
    rows->count = kept;
    return true;
}

// A line that was cut within a character must not spoil the file that it goes to.
static bool mend_bad_row(BadRow *row, Arena *arena, Error *error) {
    const Utf8Kernels *utf8 = utf8_kernels();
    size_t at = utf8->valid_prefix(row->text), size = row->text.size;
    if (at == size)
        return true;
    char *copy = arena_copy(arena, row->text, error);
    TRY(row->text.data = copy);
    for (; at < size; at += utf8->valid_prefix((Text){copy + at, size - at}))
        copy[at] = '?';
    return true;
}

bool json_rows_find(const JsonPassage *source, RowSearch search, Arena *arena, JsonRows *rows,
                    Error *error) {
    *rows = (JsonRows){.source = *source, .has_all_places = search.places_all};
    JsonScanner scanner;
    TRY(json_scanner_open(&scanner, rows, search, arena, error) &&
        (source->spans_lines ? scan_objects : scan_lines)(&scanner));
    if (!search.options->text.sets_bad_rows_aside)
        return true;
    TRY(!search.options->declared_count || set_misfits_aside(rows, search, arena, error));
    number_bad_rows(rows->bad, rows->bad_count, source->passage);
    for (size_t i = 0; i < rows->bad_count; i++)
        TRY(mend_bad_row(&rows->bad[i], arena, error));
    return true;
}

// ---- Values

Text *json_rows_values(const JsonRows *rows, KeyId key, Arena *arena, Error *error) {
    Text *values = ARENA_ARRAY(arena, Text, rows->count, error);
    TRY(values);
    for (uint32_t row = 0; row < rows->count; row++)
        values[row] = json_rows_text(rows, 0, 0);
    for (uint32_t at = rows->latest[key]; at; at = rows->values[at].earlier) {
        ValuePlace place = rows->values[at];
        if (place.row != NO_ROW)
            values[place.row] = json_rows_text(rows, place.start, place.end);
    }
    return values;
}

ValuePlace *json_rows_places(const JsonRows *rows, KeyId key, Arena *arena, uint32_t *count,
                             Error *error) {
    *count = 0;
    for (uint32_t at = rows->latest[key]; at; at = rows->values[at].earlier)
        *count += rows->values[at].row != NO_ROW;
    ValuePlace *places = ARENA_ARRAY(arena, ValuePlace, *count, error);
    TRY(places);
    for (uint32_t at = rows->latest[key], left = *count; left; at = rows->values[at].earlier)
        if (rows->values[at].row != NO_ROW)
            places[--left] = rows->values[at];
    return places;
}

Text json_rows_late_member(const JsonRows *rows, ValuePlace place) {
    while (rows->source.passage.text.data[place.start] != '"')
        place.start++;
    return json_rows_text(rows, place.start, place.end);
}
