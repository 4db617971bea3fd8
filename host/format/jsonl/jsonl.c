#include "host/format/jsonl/jsonl.h"

#include "host/format/text/json_text.h"
#include "host/format/text/lines.h"

typedef struct JsonlWriter {
    Writer base;
    Arena arena;
    LineLayout layout;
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
    const CellPrinter *printers = cell_printers_open(&slice->chunk, json_style, scratch, error);
    return printers && lines_print(&((const JsonlWriter *)base)->layout, slice->chunk.rows,
                                   fill_from_printers, printers, scratch, &piece->bytes, error);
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
    return true;
}

static Writer *open_writer(Sink *sink, const WriteOptions *options, Error *error) {
    static const WriterOps ops = {.encode = encode, .close = close_writer};
    (void)sink;
    TRY(cells_check_schema(options->schema, "JSON Lines", options->memory, error));
    Arena arena = {.memory = options->memory};
    JsonlWriter *writer = ARENA_ARRAY(&arena, JsonlWriter, 1, error);
    TRY(writer);
    *writer = (JsonlWriter){.base.ops = &ops, .arena = arena};
    if (lay_out(writer, options->schema, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}

const Format format_jsonl = {
    .name = "jsonl",
    .extensions = (const char *const[]){"jsonl", "ndjson", NULL},
    .open_writer = open_writer,
};
