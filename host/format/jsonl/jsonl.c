#include "host/format/jsonl/jsonl.h"

#include <utf8proc.h>

#include "host/format/text/cell_search.h"
#include "host/format/text/lines.h"

typedef struct JsonlWriter {
    Writer base;
    Arena arena;
    LineLayout layout;
} JsonlWriter;

// Bytes above 127 are negative here, so those that UTF-8 must account for are found too.
ALWAYS_INLINE __m128i needs_care(__m128i bytes, const void *unused) {
    (void)unused;
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) | bytes_equal(bytes, '"') |
           bytes_equal(bytes, '\\');
}

enum { LONGEST_ESCAPE = sizeof "\\u0000" - 1 };

// Writes the first character of `text`, and returns how many of its bytes that took.
static size_t escape_character(char **out, Text text) {
    static const char plain[] = "\"\\\n\r\t\b\f";
    static const char escaped[] = "\"\\nrtbf";
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] > 127) {
        utf8proc_int32_t point;
        utf8proc_ssize_t size = utf8proc_iterate(bytes, (utf8proc_ssize_t)text.size, &point);
        *out = size > 0 ? mempcpy(*out, bytes, (size_t)size) : stpcpy(*out, "\\ufffd");
        return size > 0 ? (size_t)size : 1;
    }
    const char *known = bytes[0] ? strchr(plain, bytes[0]) : NULL;
    char *end = stpcpy(*out, known ? "\\" : bytes[0] < 16 ? "\\u000" : "\\u001");
    *end = *(known ? &escaped[known - plain] : &"0123456789abcdef"[bytes[0] % 16]);
    *out = end + 1;
    return 1;
}

static char *print_string(char *out, Text text) {
    *out++ = '"';
    for (;;) {
        size_t done = cell_find(text, needs_care, NULL);
        out = cell_copy(out, (Text){text.data, done}, CELL_SLACK);
        if (done == text.size)
            break;
        done += escape_character(&out, (Text){text.data + done, text.size - done});
        text = (Text){text.data + done, text.size - done};
    }
    *out++ = '"';
    return out;
}

static bool respell(const void *unused, Type type, Text *cells, size_t count, Arena *arena,
                    Error *error) {
    (void)unused;
    bool is_float = type_domain(type) == DOMAIN_REAL;
    if (type.kind == TYPE_BOOL || (type_is_number(type) && type.kind != TYPE_IPV4 && !is_float))
        return true;
    size_t room = CELL_SLACK;
    for (size_t i = 0; i < count; i++) {
        size_t safe =
            type.kind == TYPE_STRING ? cell_find(cells[i], needs_care, NULL) : cells[i].size;
        room += 2 + safe + (cells[i].size - safe) * LONGEST_ESCAPE;
    }
    char *out = arena_allocate(arena, room, 1, error);
    TRY(out);
    for (Text *cell = cells; cell < cells + count; cell++) {
        // A float that ends in a letter is NaN or infinite, which JSON has no number for.
        if (is_float && cell->data[cell->size - 1] <= '9')
            continue;
        char *end = print_string(out, *cell);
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
    TRY(cells_check_schema(options->schema, "JSON Lines", error));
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
