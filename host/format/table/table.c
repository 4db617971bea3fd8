// No line can be drawn until every cell has been measured, so rows wait in a spool: runs of cells
// that each end in a tab, which display.h keeps out of them.
#include "host/format/table/table.h"

#include "host/format/table/display.h"
#include "host/format/table/drawing.h"
#include "host/format/text/lines.h"
#include "host/spill/spool.h"
#include "host/table/duration.h"
#include "host/table/value_parse.h"

typedef struct TableWriter {
    Writer base;
    Arena arena;
    Sink *sink;
    const WriteOptions *options;
    LineLayout waiting_layout;
    Spool waiting; // a Run, then its bytes, and so on
    Buffer run_bytes;
    Text *names;
    Text *row; // the cells last split off
    uint64_t rows;
    double greatest_bar;
    Drawing drawing;
    Zones zones;
} TableWriter;

typedef struct SpooledRows {
    uint64_t rows;
    size_t size;
} SpooledRows;

static uint64_t rows_shown_of(const Writer *writer, uint64_t rows) {
    return writer->shown_rows ? MIN(rows, writer->shown_rows) : rows;
}

// A duration shows as a time does, in hours that may pass 24.
static bool retype_durations(const Schema *schema, Chunk *chunk, Arena *arena, Error *error) {
    Vector *vectors = ARENA_ARRAY(arena, Vector, 2 * chunk->count, error);
    TRY(vectors);
    chunk->vectors = memcpy(vectors, chunk->vectors, chunk->count * sizeof *vectors);
    for (size_t i = 0; i < chunk->count; i++) {
        if (!schema->fields[i].duration)
            continue;
        vectors[i].type =
            (Type){.kind = TYPE_TIME, .scale = duration_scale(schema->fields[i].duration)};
        if (vectors[i].encoding != ENCODING_DICTIONARY)
            continue;
        Vector *dictionary = &vectors[chunk->count + i];
        *dictionary = *vectors[i].dictionary;
        dictionary->type = vectors[i].type;
        vectors[i].dictionary = dictionary;
    }
    return true;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const Chunk *chunk = &slice->chunk;
    piece->rows = chunk->rows;
    if (!chunk->vectors || chunk->count == 0)
        return true;
    CellStyle style = display_style;
    style.context = &((const TableWriter *)base)->zones;
    Chunk shown = *chunk;
    TRY(retype_durations(((const TableWriter *)base)->options->schema, &shown, scratch, error));
    const CellPrinter *printers = cell_printers_open(&shown, style, scratch, error);
    return printers && lines_print(&((const TableWriter *)base)->waiting_layout,
                                   (uint32_t)rows_shown_of(base, chunk->rows), fill_from_printers,
                                   printers, scratch, &piece->bytes, error);
}

// Splits the row at `offset` into `writer->row`, and returns the offset of the next.
static size_t split_row(TableWriter *writer, const Buffer *bytes, size_t offset) {
    for (size_t column = 0; column < writer->drawing.layout.count; column++) {
        const char *start = bytes->data + offset;
        size_t size = (size_t)((const char *)rawmemchr(start, '\t') - start);
        writer->row[column] = (Text){start, size};
        offset += size + 1;
    }
    return offset;
}

static double bar_count(const TableWriter *writer) {
    size_t column = writer->options->bar_column;
    Int128 count;
    return column != NO_COLUMN && parse_integer(writer->row[column], &count) ? (double)count : 0;
}

static void measure_row(TableWriter *writer) {
    for (size_t i = 0; i < writer->drawing.layout.count; i++) {
        TableColumn *column = &writer->drawing.layout.columns[i];
        size_t width = display_fit(writer->row[i], SIZE_MAX).width;
        column->cell_width = MAX(column->cell_width, width);
    }
    double count = bar_count(writer);
    writer->greatest_bar = MAX(writer->greatest_bar, count);
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    TableWriter *writer = (TableWriter *)base;
    uint64_t shown_before = rows_shown_of(base, writer->rows);
    writer->rows += piece->rows;
    SpooledRows run = {.rows = rows_shown_of(base, writer->rows) - shown_before};
    for (uint64_t row = 0; row < run.rows; row++) {
        run.size = split_row(writer, &piece->bytes, run.size);
        measure_row(writer);
    }
    return run.size == 0 || (spool_write(&writer->waiting, &run, sizeof run, error) &&
                             spool_write(&writer->waiting, piece->bytes.data, run.size, error));
}

static bool send_drawing(TableWriter *writer, Error *error) {
    Buffer *out = &writer->drawing.out;
    TRY(out->size == 0 || sink_write(writer->sink, out->data, out->size, error));
    out->size = 0;
    return true;
}

static bool draw_next_run(TableWriter *writer, Error *error) {
    SpooledRows run;
    TRY(spool_read(&writer->waiting, &run, sizeof run, error));
    char *bytes = buffer_reserve(&writer->run_bytes, run.size, error);
    TRY(bytes && spool_read(&writer->waiting, bytes, run.size, error));
    for (size_t offset = 0; offset < run.size;) {
        offset = split_row(writer, &writer->run_bytes, offset);
        TRY(draw_row(&writer->drawing, writer->row, bar_count(writer) / writer->greatest_bar,
                     error));
        TRY(send_drawing(writer, error));
    }
    return true;
}

static bool finish(Writer *base, Error *error) {
    TableWriter *writer = (TableWriter *)base;
    const WriteOptions *options = writer->options;
    table_fit(&writer->drawing.layout, options->terminal_width, options->bar_column != NO_COLUMN);
    if (!options->no_header)
        TRY(draw_header(&writer->drawing, writer->names, error));
    while (spool_remaining(&writer->waiting))
        TRY(draw_next_run(writer, error));
    if (options->terminal_width)
        TRY(draw_total(&writer->drawing, rows_shown_of(base, writer->rows), writer->rows,
                       options->terminal_width, error));
    return send_drawing(writer, error);
}

static void close_writer(Writer *base) {
    TableWriter *writer = (TableWriter *)base;
    spool_free(&writer->waiting);
    buffer_free(&writer->run_bytes);
    buffer_free(&writer->drawing.out);
    Arena arena = writer->arena;
    arena_free(&arena);
}

static bool describe_columns(TableWriter *writer, const Schema *schema, Error *error) {
    static const char tab[1 + CELL_SLACK] = "\t";
    Arena *arena = &writer->arena;
    TableColumn *columns = ARENA_ARRAY(arena, TableColumn, schema->count, error);
    Text *joints = ARENA_ARRAY(arena, Text, schema->count + 1, error);
    writer->row = ARENA_ARRAY(arena, Text, schema->count, error);
    writer->names = cells_of_names(schema, display_style, arena, error);
    TRY(columns && joints && writer->row && writer->names);
    joints[0] = (Text){tab, 0};
    writer->zones = (Zones){.options = writer->options->zones, .arena = arena};
    for (size_t i = 0; i < schema->count; i++) {
        Type type = schema->fields[i].type;
        // A time in a zone that is unknown here is still true in UTC.
        TRY(type.kind != TYPE_TIMESTAMP || !type.label ||
            zones_find(&writer->zones, type.label, error) || error->kind != ERROR_MEMORY);
        joints[i + 1] = text_of(tab);
        columns[i] = (TableColumn){.name_width = display_fit(writer->names[i], SIZE_MAX).width,
                                   .is_text = type_domain(type) == DOMAIN_TEXT,
                                   .is_number = type_is_number(type) && type.kind != TYPE_IPV4};
    }
    writer->waiting_layout = (LineLayout){.columns = schema->count, .joints = joints};
    writer->drawing.layout = (TableLayout){.columns = columns, .count = schema->count};
    return true;
}

static Writer *open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    static const WriterOps ops = {
        .encode = encode, .commit = commit, .finish = finish, .close = close_writer};
    TRY(cells_check_schema(options->schema, "a table", options->memory, error));
    Memory *memory = options->memory;
    Arena arena = {.memory = memory};
    TableWriter *writer = ARENA_ARRAY(&arena, TableWriter, 1, error);
    TRY(writer);
    *writer = (TableWriter){
        .base = {.ops = &ops, .shown_rows = options->terminal_width ? TERMINAL_ROWS : 0},
        .arena = arena,
        .sink = sink,
        .options = options,
        .waiting.held.memory = memory,
        .run_bytes.memory = memory,
        .greatest_bar = 1,
        .drawing = {.colour = options->colour, .out.memory = memory},
    };
    if (describe_columns(writer, options->schema, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}

const Format format_table = {
    .name = "table",
    .extensions = (const char *const[]){NULL},
    .open_writer = open_writer,
};
