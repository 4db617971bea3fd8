#include "host/format/jsonl/jsonl.h"

#include "host/format/jsonl/line_editor.h"
#include "host/format/jsonl/reader.h"
#include "host/format/text/json_text.h"
#include "host/format/text/lines.h"

typedef struct JsonlWriter {
    Writer base;
    Arena arena;
    LineLayout layout;
    JsonOutput output;
    JsonEditor editor;
} JsonlWriter;

static bool respell(const void *unused, Type type, Text *cells, size_t count, Arena *arena,
                    Error *error) {
    (void)unused;
    bool is_float = type_domain(type) == DOMAIN_REAL;
    if (type.kind == TYPE_OPAQUE || (is_bare_in_json(type) && !is_float))
        return true;
    size_t room = CELL_SLACK;
    for (size_t i = 0; i < count; i++)
        room += type.kind == TYPE_STRING ? json_string_bound(cells[i]) : 2 + cells[i].size;
    char *out = arena_allocate(arena, room, 1, error);
    TRY(out);
    for (Text *cell = cells; cell < cells + count; cell++) {
        if (is_float && float_text_is_finite(*cell))
            continue;
        char *end = json_print_string(out, *cell);
        *cell = (Text){out, (size_t)(end - out)};
        out = end;
    }
    return true;
}

static const CellStyle json_style = {.null_text = "null", .respell = respell};

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    const JsonlWriter *writer = (const JsonlWriter *)base;
    if (slice->has_lines)
        return lines_append(slice->chunk.vectors, scratch, &piece->bytes, error);
    if (slice->stored && writer->editor.count)
        return json_editor_put_slice(&writer->editor, slice, scratch, &piece->bytes, error);
    if (slice->stored)
        return json_passthrough_encode(&writer->output, slice, scratch, &piece->bytes, error);
    const CellPrinter *printers = cell_printers_open(&slice->chunk, json_style, scratch, error);
    LineLayout layout = writer->layout;
    layout.ends = slice->line_ends;
    return printers && lines_print(&layout, slice->chunk.rows, fill_from_printers, printers,
                                   scratch, &piece->bytes, error);
}

static void close_writer(Writer *base) {
    Arena arena = ((JsonlWriter *)base)->arena;
    arena_free(&arena);
}

static bool lay_out(JsonlWriter *writer, const Schema *schema, Error *error) {
    Arena *arena = &writer->arena;
    const Text *names = cells_of_names(schema, json_style, arena, error);
    Text *joints = ARENA_ARRAY(arena, Text, schema->count + 1, error);
    TRY(names && joints);
    for (size_t column = 0; column < schema->count; column++) {
        const char *joint = arena_format(arena, error, "%c%.*s:", column ? ',' : '{',
                                         (int)names[column].size, names[column].data);
        TRY(joint);
        joints[column] = text_of(joint);
    }
    const char *end = arena_copy(arena, text_of(schema->count ? "}\n" : "{}\n"), error);
    TRY(end);
    joints[schema->count] = text_of(end);
    writer->layout = (LineLayout){.columns = schema->count, .joints = joints};
    writer->output = (JsonOutput){schema, names, json_style};
    return true;
}

static Writer *open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    static const WriterOps ops = {
        .takes_stored = json_passthrough_takes, .encode = encode, .close = close_writer};
    TRY(cells_check_schema(options->schema, "JSON Lines", options->memory, error));
    Arena arena = {.memory = options->memory};
    JsonlWriter *writer = ARENA_ARRAY(&arena, JsonlWriter, 1, error);
    TRY(writer);
    *writer = (JsonlWriter){.base = {.ops = &ops, .gives_lines = true}, .arena = arena};
    if (lay_out(writer, options->schema, error) &&
        (!options->edits_members ||
         json_editor_open(&writer->editor, &writer->output, options->first_input, &writer->arena,
                          error)) &&
        json_passthrough_start(options, sink, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}

// Bytes that no JSON starts with are passed over too: byte order marks, and the zeros of UTF-16.
bool starts_like_json(Text start) {
    char first[2] = {0};
    size_t count = 0;
    for (size_t at = 0; at < start.size && count < sizeof first; at++) {
        char byte = start.data[at];
        if (byte && !strchr(count ? " \t\r\n" : " \t\r\n" BYTE_ORDER_MARK "\xFF\xFE", byte))
            first[count++] = byte;
    }
    return (first[0] == '{' && (count == 1 || first[1] == '"' || first[1] == '}')) ||
           (first[0] == '[' && (count == 1 || first[1] == '{' || first[1] == ']'));
}

const Format format_jsonl = {
    .name = "jsonl",
    .extensions = (const char *const[]){"jsonl", "ndjson", NULL},
    .open_reader = jsonl_open_reader,
    .open_writer = open_writer,
};
