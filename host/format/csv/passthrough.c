// Where the output has the input's columns and dialect, runs of selected lines are copied whole.
// Otherwise fields are copied one by one, and are requoted or respelled only where the output's
// dialect would misread them.
#include "host/format/csv/passthrough.h"

#include "host/format/csv/csv.h"
#include "host/format/csv/reader.h"

CsvOutputDialect passthrough_dialect(const Format *format, const WriteOptions *options) {
    const CsvReader *first = as_csv_reader(options->first_input);
    if (!first || options->format_was_named || first->base.format != format)
        return (CsvOutputDialect){
            .delimiter = format == &format_tsv ? '\t' : ',', .line_end = "\n", .header = true};
    CsvOutputDialect dialect = {.delimiter = first->dialect.syntax.delimiter,
                                .line_end = first->dialect.line_end,
                                .header = first->dialect.has_header,
                                .is_inherited = true};
    if (first->dialect.spare_line_end && options->schema->count == first->base.schema.count)
        dialect.line_end = first->dialect.spare_line_end;
    for (size_t i = 0; i < first->base.schema.count; i++)
        dialect.decimal_comma |= first->columns[i].mark == MARK_COMMA;
    return dialect;
}

static bool quotes_as_standard(const Dialect *dialect) {
    return dialect->syntax.quote == '"' && dialect->syntax.escape == NO_CHARACTER &&
           !dialect->options->escape;
}

void passthrough_names(const CsvWriter *writer, Text *names) {
    const CsvReader *first = as_csv_reader(writer->options->first_input);
    const Schema *schema = writer->options->schema;
    if (!writer->quoting.dialect.is_inherited || writer->quoting.spreadsheet ||

        first->base.schema.count != schema->count || !quotes_as_standard(&first->dialect))
        return;
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(field_source_name(&schema->fields[i]), first->columns[i].name) != 0)
            return;
    // Row names get an empty name, as R's write.csv gives them.
    static const char empty[2 + CELL_SLACK] = "\"\"";
    const CsvLayout *layout = &first->prefix.layout;
    for (size_t i = 0; i < schema->count && layout->first.width; i++)
        names[i] = schema->fields[i].former_name ? names[i]
                   : i < layout->has_row_names
                       ? (Text){empty, 2}
                       : trim_spaces(record_field(&layout->first, i - layout->has_row_names));
}

// The column whose spelling an output column follows, or NULL.
static const TextColumn *model_column(const CsvWriter *writer, size_t output_column) {
    if (!writer->quoting.dialect.is_inherited)
        return NULL;
    const CsvReader *first = as_csv_reader(writer->options->first_input);
    const char *name = field_source_name(&writer->options->schema->fields[output_column]);
    if (output_column < first->base.schema.count &&
        strcmp(first->columns[output_column].name, name) == 0)
        return &first->columns[output_column];
    size_t position = schema_find(&first->base.schema, name);
    return position == NO_COLUMN ? NULL : &first->columns[position];
}

bool passthrough_takes(const Writer *writer, const Slice *slice) {
    (void)writer;
    return slice->part && as_csv_reader(slice->part->reader);
}

// What must happen to a column's fields on their way out.
typedef struct Treatment {
    const TextColumn *column; // NULL for an added one, which has a printer
    size_t position;
    CellPrinter printer;
    bool is_respelled; // each value is checked, and written in the output's spelling
    bool wants_comma;
} Treatment;

typedef struct Passing {
    const CsvWriter *writer;
    const CsvReader *reader;
    const Rows *rows;
    const uint32_t *selected;
    Treatment *treatments;
    bool drops_null_words; // the output's reader will not have been told of them
    bool is_requoted;
} Passing;

static bool needs_respelling(const Passing *passing, const TextColumn *column,
                             const TextColumn *model, bool wants_comma) {
    const CsvQuoting *quoting = &passing->writer->quoting;
    const Dialect *dialect = &passing->reader->dialect;
    if (type_domain(column->type) == DOMAIN_TEXT)
        return false;
    // One column must not have the day first in some rows and the month first in others.
    if (type_is_temporal(column->type) && model && column->order != ORDER_UNKNOWN)
        return column->order != model->order;
    if (!takes_decimal_mark(column->type) && column->type.kind != TYPE_NULL)
        return false;
    if (!quoting->dialect.is_inherited)
        return dialect_allows_decimal_comma(dialect) || dialect->options->formatted_numbers;
    return (column->mark == MARK_COMMA) != wants_comma;
}

static bool plan_columns(Passing *passing, const Slice *slice, Arena *scratch, Error *error) {
    const CsvWriter *writer = passing->writer;
    TRY(passing->treatments = ARENA_ZEROED(scratch, Treatment, writer->layout.columns, error));
    for (size_t i = 0; i < writer->layout.columns; i++) {
        Treatment *treatment = &passing->treatments[i];
        treatment->position = slice->stored_columns[i];
        if (treatment->position == NO_COLUMN) {
            TRY(cell_printer_open(&treatment->printer, &slice->chunk.vectors[i],
                                  csv_cell_style(&writer->quoting), scratch, error));
            continue;
        }
        const TextColumn *model = model_column(writer, i);
        treatment->column = &passing->reader->columns[treatment->position];
        treatment->wants_comma =
            model ? model->mark == MARK_COMMA : writer->quoting.dialect.decimal_comma;
        treatment->is_respelled =
            needs_respelling(passing, treatment->column, model, treatment->wants_comma);
    }
    return true;
}

// ---- Whole lines

static bool keeps_whole_lines(const Passing *passing) {
    size_t columns = passing->writer->layout.columns;
    // An empty row that was kept must get its `""`.
    if (passing->is_requoted || passing->drops_null_words || columns != passing->rows->width ||
        passing->rows->has_empty_rows)
        return false;
    for (size_t i = 0; i < columns; i++)
        if (passing->treatments[i].position != i || passing->treatments[i].is_respelled)
            return false;
    return true;
}

// A row's text, and where the next line starts.
static Text line_of(const Rows *rows, uint32_t row, const char **next) {
    CsvRecord record = rows_record(rows, row);
    uint32_t end = record.ends[record.width - 1];
    *next = record.text + end + 1;
    return field_between(record.text, record.start, end);
}

static bool copy_lines(const Passing *passing, uint32_t count, uint64_t *ends, Buffer *out,
                       Error *error) {
    const Text line_end = text_of(passing->writer->quoting.dialect.line_end);
    const char *next = NULL;
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        size += line_of(passing->rows, passing->selected[i], &next).size + line_end.size;
        if (ends)
            ends[i] = out->size + size;
    }
    char *end = buffer_reserve(out, size, error);
    TRY(end);
    for (uint32_t i = 0; i < count;) {
        // A run goes on over lines that touch, and already end as they should.
        Text run = line_of(passing->rows, passing->selected[i++], &next);
        while (i < count &&
               next ==
                   passing->rows->passage.text.data + passing->rows->starts[passing->selected[i]] &&
               run.data + run.size + line_end.size == next &&
               run.data[run.size] == *line_end.data) {
            Text line = line_of(passing->rows, passing->selected[i++], &next);
            run.size = (size_t)(line.data + line.size - run.data);
        }
        end = mempcpy(end, run.data, run.size);
        for (size_t at = 0; at < line_end.size; at++)
            *end++ = line_end.data[at];
    }
    out->size += size;
    return true;
}

// ---- Field by field

static bool check_value(const Passing *passing, const TextColumn *column, Text value,
                        Error *error) {
    Scalar scalar;
    return column_read(column, value_syntax(&passing->reader->dialect), &passing->rows->passage,
                       value, &scalar, error);
}

static bool respell_cell(const Passing *passing, const Treatment *treatment, Text *cell,
                         Arena *arena, Error *error) {
    const Dialect *dialect = &passing->reader->dialect;
    const TextColumn *column = treatment->column;
    Text value;
    if (!field_value(dialect, *cell, &value) ||
        !(type_is_temporal(column->type) || dialect->options->formatted_numbers ||
          text_holds(value, ',') || text_holds(value, '.')))
        return true;
    Respelled room;
    Text standard;
    TRY(check_value(passing, column, value, error));
    (void)column_respell(column, value_syntax(dialect), value, &room, &standard);
    char *copy = arena_copy(arena, standard, error);
    TRY(copy);
    char *point = strchr(copy, '.');
    if (point && treatment->wants_comma && takes_decimal_mark(column->type))
        *point = ',';
    *cell = (Text){copy, standard.size};
    return true;
}

// Writes what the field stands for, as a string of a typed input would be.
static bool requote_cell(const Passing *passing, Text *cell, Arena *arena, Error *error) {
    CsvSyntax syntax = passing->reader->dialect.syntax;
    if (is_null_mark(*cell))
        return true;
    char *bare = arena_allocate(arena, cell->size, 1, error);
    TRY(bare);
    *cell = (Text){bare, (size_t)(content_copy(syntax, field_content(syntax, *cell), bare) - bare)};
    CellStyle style = csv_cell_style(&passing->writer->quoting);
    return style.respell(style.context, type_of(TYPE_STRING), cell, 1, arena, error);
}

// Text is guarded as any string is. Anything else must be what its column says, or a formula could
// hide among numbers that nothing has parsed.
static bool guard_cell(const Passing *passing, const TextColumn *column, Text *cell, Arena *arena,
                       Error *error) {
    Text value;
    if (type_domain(column->type) != DOMAIN_TEXT)
        return !field_value(&passing->reader->dialect, *cell, &value) ||
               check_value(passing, column, value, error);
    return requote_cell(passing, cell, arena, error);
}

static bool treat_cell(const Passing *passing, const Treatment *treatment, Text *cell, Arena *arena,
                       Error *error) {
    const Dialect *dialect = &passing->reader->dialect;
    const CsvQuoting *quoting = &passing->writer->quoting;
    bool is_text = type_domain(treatment->column->type) == DOMAIN_TEXT;
    if (dialect->is_padded || !is_text)
        *cell = trim_spaces(*cell);
    if (passing->drops_null_words &&
        is_null_word(dialect->options, field_trimmed(dialect->syntax, *cell)))
        cell->size = 0;
    if (cell->size == 0)
        return true;
    if (quoting->spreadsheet)
        TRY(guard_cell(passing, treatment->column, cell, arena, error));
    if (treatment->is_respelled)
        TRY(respell_cell(passing, treatment, cell, arena, error));
    if (quoting->spreadsheet && is_text)
        return true;
    Content content = field_content(dialect->syntax, *cell);
    if (!quotes_as_standard(dialect) && (content.is_encoded || content.was_quoted)) {
        if (is_text || content.is_encoded)
            return requote_cell(passing, cell, arena, error);
        *cell = content.text;
        return !cell->size || csv_quote_if_split(quoting, cell, arena, error);
    }
    if (!content.was_quoted)
        return csv_quote_if_split(quoting, cell, arena, error);
    *cell = trim_spaces(*cell);
    return true;
}

static bool fill_column(const Passing *passing, const Treatment *treatment, const CellBatch *batch,
                        Text *cells, Arena *arena, Error *error) {
    if (!treatment->column)
        return cell_printer_fill(&treatment->printer, batch->first, batch->rows, cells, arena,
                                 error);
    const Rows rows = *passing->rows;
    bool all_are_treated =
        passing->is_requoted || passing->drops_null_words || treatment->is_respelled;
    for (uint32_t i = 0; i < batch->rows; i++) {
        cells[i] = rows_field(&rows, passing->selected[batch->first + i], treatment->position);
        // Bare spaces alone could leave a row that reads as empty.
        if (all_are_treated || (is_space(cells[i].data[0]) && trim_spaces(cells[i]).size == 0))
            TRY(treat_cell(passing, treatment, &cells[i], arena, error));
    }
    return true;
}

static bool fill_batch(const void *context, const CellBatch *batch, Arena *arena, Error *error) {
    const Passing *passing = context;
    for (size_t i = 0; i < batch->columns; i++)
        TRY(fill_column(passing, &passing->treatments[i], batch, batch_column(batch, i), arena,
                        error));
    csv_mark_empty_rows(passing->writer, batch);
    return true;
}

bool passthrough_encode(const CsvWriter *writer, const Slice *slice, Arena *scratch, Buffer *out,
                        Error *error) {
    const CsvQuoting *quoting = &writer->quoting;
    const CsvReader *reader = as_csv_reader(slice->part->reader);
    const Dialect *dialect = &reader->dialect;
    const Rows *rows = csv_part_rows(slice->part);
    uint32_t count = 0;
    uint32_t *selected = list_selected_rows(slice->selection, rows->count, scratch, &count, error);
    TRY(selected);
    Passing passing = {
        .writer = writer,
        .reader = reader,
        .rows = rows,
        .selected = selected,
        .drops_null_words = dialect->options->null_word_count && !quoting->dialect.is_inherited,
        .is_requoted = dialect->syntax.delimiter != quoting->dialect.delimiter ||
                       dialect->is_padded || !quotes_as_standard(dialect) || quoting->spreadsheet ||
                       (quoting->any_delimiter && rows->width > 1)};
    TRY(plan_columns(&passing, slice, scratch, error));
    if (keeps_whole_lines(&passing))
        return copy_lines(&passing, count, slice->line_ends, out, error);
    LineLayout layout = writer->layout;
    layout.ends = slice->line_ends;
    return lines_print(&layout, count, fill_batch, &passing, scratch, out, error);
}
