#include "host/format/csv/line_editor.h"

#include "host/format/text/cells.h"

static bool put(Buffer *out, Text text, Error *error) {
    return !text.size || buffer_append(out, text.data, text.size, error);
}

static Text between(const char *start, const char *end) {
    return (Text){start, (size_t)(end - start)};
}

static const char *end_of(Text text) {
    return text.data + text.size;
}

// ---- Spelling a field

static bool holds_any(Text text, const char *bytes) {
    for (; *bytes; bytes++)
        if (text_holds(text, *bytes))
            return true;
    return false;
}

static bool splits_field(CsvSyntax syntax, char byte) {
    return byte == syntax.delimiter || byte == '\n' || byte == '\r';
}

// A lone column has no delimiters of its own to tell a reader which one is meant.
static bool misleads_at_start(const LineEditor *editor, Text bare) {
    return bare.size &&
           (*bare.data == '#' || *bare.data == editor->reader->dialect.syntax.comment ||
            (editor->schema->count == 1 && holds_any(bare, ",;\t|")));
}

static bool needs_quotes(const LineEditor *editor, Text text, bool is_string) {
    const Dialect *dialect = &editor->reader->dialect;
    CsvSyntax syntax = dialect->syntax;
    return holds_any(text,
                     (char[]){syntax.delimiter, '\n', '\r', syntax.quote, syntax.escape, 0}) ||
           misleads_at_start(editor, text) ||
           (is_string &&
            (!text.size || trim_spaces(text).size != text.size || is_usual_null(text) ||
             is_null_word(dialect->options, text) || text_starts_with(text, BYTE_ORDER_MARK)));
}

// As databases dump tab-separated text.
static char escaped_form(CsvSyntax syntax, char byte) {
    bool has_letters =
        syntax.quote == NO_CHARACTER && syntax.delimiter == '\t' && syntax.escape == '\\';
    return (char)(!has_letters   ? byte
                  : byte == '\t' ? 't'
                  : byte == '\n' ? 'n'
                  : byte == '\r' ? 'r'
                                 : byte);
}

// With whatever the dialect has to keep a field whole: quotes, or else an escape.
static bool protect(CsvSyntax syntax, Text *field, Arena *arena, Error *error) {
    char *start = arena_allocate(arena, field->size + 1, 2, error), *out = start;
    TRY(start);
    bool has_quotes = syntax.quote != NO_CHARACTER, has_escape = syntax.escape != NO_CHARACTER;
    if (has_quotes)
        *out++ = syntax.quote;
    for (const char *at = field->data; at < end_of(*field); at++) {
        bool is_special = *at == syntax.quote || *at == syntax.escape ||
                          (!has_quotes && (splits_field(syntax, *at) ||
                                           (at == field->data && *at == syntax.comment)));
        if (is_special && !has_quotes && !has_escape)
            return FAIL(error, "'%s' cannot be a field of text without quotes or an escape",
                        excerpt(*field).text);
        if (is_special)
            *out++ = (char)(has_escape ? syntax.escape : syntax.quote);
        *out++ = (char)(is_special ? escaped_form(syntax, *at) : *at);
    }
    if (has_quotes)
        *out++ = syntax.quote;
    *field = between(start, out);
    return true;
}

typedef struct ReplacedField {
    const LineEditor *editor;
    bool has_decimal_comma;
    const uint64_t *changed; // NULL for a column that keeps its values
    const Vector *values;
    Text *cells; // for the selected rows
} ReplacedField;

static bool respell(const void *context, Type type, Text *cells, size_t count, Arena *arena,
                    Error *error) {
    const ReplacedField *column = context;
    for (Text *cell = cells; cell < cells + count; cell++) {
        if (column->has_decimal_comma && takes_decimal_mark(type) && text_holds(*cell, '.')) {
            char *copy = arena_copy(arena, *cell, error);
            TRY(cell->data = copy);
            *strchr(copy, '.') = ',';
        }
        TRY(!needs_quotes(column->editor, *cell, type_domain(type) == DOMAIN_TEXT) ||
            protect(column->editor->reader->dialect.syntax, cell, arena, error));
    }
    return true;
}

// A column without fractions follows the others.
static bool has_decimal_comma(const CsvReader *reader, size_t position) {
    const TextColumn *own = &reader->columns[position];
    bool has_fractions =
        takes_decimal_mark(own->type) && (own->type.scale || type_domain(own->type) == DOMAIN_REAL);
    bool has_comma = reader->dialect.options->decimal_comma;
    for (size_t i = 0; i < reader->base.schema.count; i++)
        has_comma |= reader->columns[i].mark == MARK_COMMA && (i == position || !has_fractions);
    return has_comma;
}

// ---- Lines

// A space after each delimiter belongs to the place, and not to the value.
static bool put_field(const LineEditor *editor, Text field, bool is_first, Buffer *out,
                      Error *error) {
    const Dialect *dialect = &editor->reader->dialect;
    bool is_padded = field.size && is_space(*field.data);
    Text joint = {(char[]){dialect->syntax.delimiter, ' '},
                  1U + (dialect->is_padded && !is_padded)};
    if (is_first)
        return put(out, dialect->is_padded ? trim_spaces(field) : field, error);
    return put(out, joint, error) && put(out, field, error);
}

// For a field that other columns used to precede or follow.
static bool guard_first_field(const LineEditor *editor, Text *field, Arena *arena, Error *error) {
    CsvSyntax syntax = editor->reader->dialect.syntax;
    Text bare = editor->reader->dialect.is_padded ? trim_spaces(*field) : *field;
    if (editor->schema->count == editor->reader->base.schema.count ||
        !misleads_at_start(editor, bare))
        return true;
    Content content = field_content(syntax, bare);
    if (content.was_quoted)
        return true;
    char *plain = arena_allocate(arena, bare.size, 1, error);
    TRY(plain);
    *field = between(plain, content_copy(syntax, content, plain));
    return protect(syntax, field, arena, error);
}

static bool take_new_value(const ReplacedField *column, uint32_t number, Text *field, Arena *arena,
                           Error *error) {
    CsvSyntax syntax = column->editor->reader->dialect.syntax;
    bool was_quoted = field_content(syntax, *field).was_quoted;
    *field = column->cells[number];
    return !was_quoted || !vector_is_valid(column->values, number) || !field->size ||
           *field->data == syntax.quote || protect(syntax, field, arena, error);
}

// Readers skip a row of nothing, and `""` reads back as NULL where it cannot be a string.
static void mark_if_empty(const LineEditor *editor, Text *fields, char mark[2]) {
    const Schema *schema = editor->schema;
    size_t marked = 0;
    for (size_t i = schema->count; i--;) {
        if (trim_spaces(fields[i]).size)
            return;
        marked = type_domain(schema->fields[i].type) == DOMAIN_TEXT ? marked : i;
    }
    char quote = mark[0] = mark[1] = editor->reader->dialect.syntax.quote;
    fields[marked] = quote == NO_CHARACTER ? text_of("\\N") : (Text){mark, 2};
}

typedef struct PassageEditor {
    const LineEditor *editor;
    const Rows *rows;
    ReplacedField *columns;
    Text *fields;
    Arena *arena;
} PassageEditor;

// `number` counts the selected rows.
static bool put_row(const PassageEditor *self, uint32_t row, uint32_t number, Buffer *out,
                    Error *error) {
    const LineEditor *editor = self->editor;
    size_t count = editor->schema->count;
    Text line = rows_line(self->rows, row);
    bool changes = count < self->rows->width;
    for (size_t i = 0; i < count; i++) {
        const ReplacedField *column = &self->columns[i];
        Text *field = &self->fields[i];
        *field = rows_field(self->rows, row, editor->sources[i]);
        bool is_new = column->changed && bitmap_get(column->changed, row);
        changes |= is_new;
        TRY(is_new ? take_new_value(column, number, field, self->arena, error)
                   : i || guard_first_field(editor, field, self->arena, error));
    }
    if (!changes)
        return put(out, line, error);
    char mark[2];
    mark_if_empty(editor, self->fields, mark);
    for (size_t i = 0; i < count; i++)
        TRY(put_field(editor, self->fields[i], i == 0, out, error));
    return put(out,
               between(end_of(rows_field(self->rows, row, self->rows->width - 1)), end_of(line)),
               error);
}

static bool print_new_columns(PassageEditor *self, const Slice *slice, Error *error) {
    const LineEditor *editor = self->editor;
    const TextOptions *options = editor->reader->dialect.options;
    for (size_t i = 0; i < editor->schema->count; i++) {
        if (!editor->schema->fields[i].has_new_values)
            continue;
        ReplacedField *column = &self->columns[i];
        size_t position = editor->sources[i];
        *column =
            (ReplacedField){editor, has_decimal_comma(editor->reader, position),
                            slice->changed_rows[position], .values = &slice->chunk.vectors[i]};
        CellStyle style = {options->null_word_count ? *options->null_words : "", respell, column};
        CellPrinter printer;
        TRY(!column->changed ||
            ((column->cells = ARENA_ARRAY(self->arena, Text, slice->chunk.rows, error)) &&
             cell_printer_open(&printer, column->values, style, self->arena, error) &&
             cell_printer_fill(&printer, 0, slice->chunk.rows, column->cells, self->arena, error)));
    }
    return true;
}

bool line_editor_put_slice(const LineEditor *editor, const Slice *slice, Arena *scratch,
                           Buffer *out, Error *error) {
    const Rows *rows = csv_part_rows(slice->part);
    if (!editor->edits_rows && !editor->header.size)
        return append_selected_text(rows, slice->selection, out, error);
    size_t count = editor->schema->count;
    PassageEditor self = {editor, rows, ARENA_ZEROED(scratch, ReplacedField, count, error),
                          ARENA_ARRAY(scratch, Text, count, error), scratch};
    TRY(self.columns && self.fields && print_new_columns(&self, slice, error));
    const char *at = rows->passage.text.data;
    for (uint32_t row = 0, number = 0; row < rows->count; row++) {
        Text line = rows_line(rows, row);
        TRY(line_editor_put_gap(editor, between(at, line.data), out, error) &&
            ((slice->selection && !bitmap_get(slice->selection, row)) ||
             put_row(&self, row, number++, out, error)));
        at = end_of(line);
    }
    const char *end = end_of(rows->passage.text) + rows->passage.footer_size;
    return line_editor_put_gap(editor, between(at, end), out, error);
}

// ---- The header

static bool is_whole_line(Text gap, Text line) {
    Text before = between(gap.data, line.data);
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (before.size >= mark && memcmp(line.data - mark, BYTE_ORDER_MARK, mark) == 0)
        before.size -= mark;
    return (!before.size || holds_any((Text){end_of(before) - 1, 1}, "\r\n")) &&
           (end_of(line) == end_of(gap) || holds_any((Text){end_of(line), 1}, "\r\n"));
}

bool line_editor_put_gap(const LineEditor *editor, Text gap, Buffer *out, Error *error) {
    const char *at = gap.data;
    Text old = editor->header.size && gap.size ? record_line(&editor->reader->prefix.layout.first)
                                               : (Text){0};
    for (const char *next = at;
         old.size && (next = memmem(next, (size_t)(end_of(gap) - next), old.data, old.size));) {
        if (!is_whole_line(gap, (Text){next, old.size})) {
            next++;
            continue;
        }
        TRY(put(out, between(at, next), error) && put(out, editor->header, error));
        at = next += old.size;
    }
    return !gap.size || put(out, between(at, end_of(gap)), error);
}

// Bare, a name that looks like a value could make the header read as a row.
static bool respell_name(const LineEditor *editor, const char *name, Text *field, Arena *arena,
                         Error *error) {
    CsvSyntax syntax = editor->reader->dialect.syntax;
    bool was_quoted = field->size && field_content(syntax, *field).was_quoted;
    *field = text_of(name);
    return !(was_quoted || needs_quotes(editor, *field, true) ||
             cell_kind(*field) >= CELL_NUMBER) ||
           protect(syntax, field, arena, error);
}

// Over R's row names there is no name, unless they get one.
static bool put_header(const LineEditor *editor, Arena *arena, Buffer *out, Error *error) {
    const CsvLayout *layout = &editor->reader->prefix.layout;
    size_t named = 0, unnamed = layout->has_row_names;
    for (size_t i = 0; i < editor->schema->count; i++) {
        const Field *column = &editor->schema->fields[i];
        size_t position = editor->sources[i];
        if (position < unnamed && !column->former_name && editor->schema->count > 1)
            continue;
        Text field =
            position < unnamed ? text_of("") : record_field(&layout->first, position - unnamed);
        bool is_spelled_anew =
            column->former_name || (editor->schema->count == 1 && !trim_spaces(field).size);
        TRY(is_spelled_anew ? respell_name(editor, column->name, &field, arena, error)
                            : named || guard_first_field(editor, &field, arena, error));
        TRY(put_field(editor, field, !named++, out, error));
    }
    Text last = record_field(&layout->first, editor->reader->base.schema.count - 1 - unnamed);
    return put(out, between(end_of(last), end_of(record_line(&layout->first))), error);
}

bool line_editor_open(LineEditor *editor, const CsvReader *reader, const Schema *schema,
                      Arena *arena, Error *error) {
    const Schema *own = &reader->base.schema;
    *editor = (LineEditor){reader, schema, ARENA_ARRAY(arena, size_t, schema->count, error),
                           .edits_rows = schema->count < own->count};
    TRY(editor->sources);
    bool renames = false;
    for (size_t i = 0, position = 0; i < schema->count; i++) {
        const Field *field = &schema->fields[i];
        while (position < own->count &&
               strcmp(own->fields[position].name, field_source_name(field)) != 0)
            position++;
        TRY(position < own->count ||
            FAIL(error, "text can be rewritten only with its own columns, in their order; write a "
                        "new file with -o"));
        editor->sources[i] = position++;
        editor->edits_rows |= field->has_new_values;
        renames |= field->former_name != NULL;
    }
    if (!reader->dialect.has_header)
        return !renames || FAIL(error, "it has no header in which to rename a column");
    if (!renames && schema->count == own->count)
        return true;
    Buffer line = {.memory = arena->memory};
    bool is_made = put_header(editor, arena, &line, error) &&
                   (editor->header.data = arena_copy(arena, (Text){line.data, line.size}, error));
    editor->header.size = line.size;
    buffer_free(&line);
    return is_made;
}
