#include "host/format/csv/writer.h"

#include "host/format/csv/passthrough.h"
#include "host/format/csv/sample.h"

typedef struct CsvSlice {
    const CsvWriter *writer;
    const CellPrinter *printers;
} CsvSlice;

void csv_mark_empty_rows(const CsvWriter *writer, const CellBatch *batch) {
    static const char mark[2 + CELL_SLACK] = "\"\"";
    if (batch->columns == 0)
        return;
    Text *marked = batch_column(batch, writer->marked_column);
    for (uint32_t row = 0; row < batch->rows; row++) {
        bool is_empty = marked[row].size == 0;
        for (size_t column = 0; is_empty && column < batch->columns; column++)
            is_empty = batch_column(batch, column)[row].size == 0;
        if (is_empty)
            marked[row] = (Text){mark, 2};
    }
}

static bool fill_batch(const void *context, const CellBatch *batch, Arena *arena, Error *error) {
    const CsvSlice *slice = context;
    TRY(fill_from_printers(slice->printers, batch, arena, error));
    csv_mark_empty_rows(slice->writer, batch);
    return true;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const CsvWriter *writer = (const CsvWriter *)base;
    if (slice->has_lines)
        return lines_append(slice->chunk.vectors, scratch, &piece->bytes, error);
    if (slice->stored)
        return passthrough_encode(writer, slice, scratch, &piece->bytes, error);
    CellStyle style = csv_cell_style(&writer->quoting);
    CsvSlice context = {writer, cell_printers_open(&slice->chunk, style, scratch, error)};
    LineLayout layout = writer->layout;
    layout.ends = slice->line_ends;
    return context.printers && lines_print(&layout, slice->chunk.rows, fill_batch, &context,
                                           scratch, &piece->bytes, error);
}

static void close_writer(Writer *base) {
    Arena arena = ((CsvWriter *)base)->arena;
    arena_free(&arena);
}

// `""` reads back as NULL only where it cannot be a string.
static size_t first_column_not_text(const Schema *schema) {
    for (size_t column = 0; column < schema->count; column++)
        if (type_domain(schema->fields[column].type) != DOMAIN_TEXT)
            return column;
    return 0;
}

static bool lay_out(CsvWriter *writer, size_t columns, Error *error) {
    CsvOutputDialect dialect = writer->quoting.dialect;
    const char *bytes =
        arena_format(&writer->arena, error, "%c%s", dialect.delimiter, dialect.line_end);
    Text *joints = ARENA_ARRAY(&writer->arena, Text, columns + 1, error);
    TRY(bytes && joints);
    for (size_t column = 0; column < columns; column++)
        joints[column] = (Text){bytes, column > 0};
    joints[columns] = text_of(bytes + 1);
    writer->layout = (LineLayout){.columns = columns, .joints = joints};
    return true;
}

// Bare, they could make the header read as a row or a comment.
static bool quote_doubtful_names(const CellBatch *names, Arena *arena, Error *error) {
    for (Text *name = names->cells; name < names->cells + names->columns; name++) {
        bool is_first = name == names->cells;
        if (!(is_first && text_starts_with(*name, "#")) &&
            (text_starts_with(*name, "\"") || !is_value(*name) || (!is_first && is_year(*name))))
            continue;
        const char *quoted = arena_format(arena, error, "\"%.*s\"", (int)name->size, name->data);
        TRY(quoted);
        *name = text_of(quoted);
    }
    return true;
}

static bool write_header(CsvWriter *writer, const Schema *schema, Sink *sink, Error *error) {
    CsvQuoting quoting = writer->quoting;
    quoting.any_delimiter = true;
    CellBatch names = {.rows = 1, .columns = schema->count};
    TRY(names.cells = cells_of_names(schema, csv_cell_style(&quoting), &writer->arena, error));
    TRY(quote_doubtful_names(&names, &writer->arena, error));
    passthrough_names(writer, names.cells);
    Buffer line = {.memory = writer->arena.memory};
    bool written = lines_join(&writer->layout, &names, &line, error) &&
                   sink_write(sink, line.data, line.size, error);
    buffer_free(&line);
    return written;
}

// Delimited text has no metadata, so each pair becomes the name of an empty column at the end.
static bool end_lines_with(CsvWriter *writer, Metadata pairs, bool as_names, Error *error) {
    CsvOutputDialect dialect = writer->quoting.dialect;
    const char *end = dialect.line_end;
    for (const Pair *pair = pairs.pairs + pairs.count; pair != pairs.pairs;) {
        pair--;
        TRY(end = as_names ? arena_format(&writer->arena, error, "%c%.*s=%.*s%s", dialect.delimiter,
                                          (int)pair->key.size, pair->key.data,
                                          (int)pair->value.size, pair->value.data, end)
                           : arena_format(&writer->arena, error, "%c%s", dialect.delimiter, end));
        writer->layout.joints[writer->layout.columns] = text_of(end);
    }
    return true;
}

static bool start(CsvWriter *writer, Sink *sink, const WriteOptions *options, Error *error) {
    TRY(lay_out(writer, options->schema->count, error));
    if (options->spreadsheet)
        TRY(sink_write(sink, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK), error));
    if (writer->quoting.dialect.header && !options->no_header)
        TRY(end_lines_with(writer, options->own_metadata, true, error) &&
            write_header(writer, options->schema, sink, error));
    return end_lines_with(writer, options->own_metadata, false, error);
}

Writer *csv_open_writer(Sink *sink, const WriteOptions *options, CsvOutputDialect dialect,
                        Error *error) {
    static const WriterOps ops = {
        .takes_stored = passthrough_takes, .encode = encode, .close = close_writer};
    const Schema *schema = options->schema;
    TRY(cells_check_schema(schema, "delimited text", options->memory, error));
    Arena arena = {.memory = options->memory};
    CsvWriter *writer = ARENA_ARRAY(&arena, CsvWriter, 1, error);
    TRY(writer);
    // A lone column has no delimiters of its own to tell a reader which one is meant.
    *writer = (CsvWriter){
        .base = {.ops = &ops, .gives_lines = true},
        .options = options,
        .arena = arena,
        .quoting = {dialect, options->spreadsheet, schema->count == 1, options->shows_types},
        .marked_column = first_column_not_text(schema)};
    if (start(writer, sink, options, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}
