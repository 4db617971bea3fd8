#include "host/format/csv/rewrite.h"

#include "host/format/csv/line_editor.h"

#include <errno.h>

typedef struct Rewriter {
    Writer base;
    CsvReader *reader;
    Sink *sink;
    Arena arena;
    LineEditor editor;
    uint64_t next_block;
    bool converts;
    iconv_t converter;
} Rewriter;

static bool write_text(Rewriter *writer, Text text, Error *error) {
    if (!writer->converts)
        return !text.size || sink_write(writer->sink, text.data, text.size, error);
    for (char *next = (char *)text.data; text.size;) {
        char converted[16 * KIB], *out = converted;
        size_t room = sizeof converted;
        size_t inexact = iconv(writer->converter, &next, &text.size, &out, &room);
        if (inexact && !(inexact == (size_t)-1 && errno == E2BIG))
            return FAIL(error, "its text cannot be written in %s again",
                        writer->reader->input.encoding);
        TRY(sink_write(writer->sink, converted, sizeof converted - room, error));
    }
    return true;
}

static bool write_gap(Rewriter *writer, Text gap, Error *error) {
    Buffer edited = {.memory = writer->arena.memory};
    bool written = line_editor_put_gap(&writer->editor, gap, &edited, error) &&
                   write_text(writer, (Text){edited.data, edited.size}, error);
    buffer_free(&edited);
    return written;
}

// Of the blocks before `end` that had no selected row.
static bool write_gaps(Rewriter *writer, uint64_t end, Error *error) {
    for (Text gap;
         writer->next_block < end && gaps_find(&writer->reader->gaps, writer->next_block, &gap);
         writer->next_block++)
        TRY(write_gap(writer, gap, error));
    return true;
}

static bool takes_stored(const Writer *base, const Slice *slice) {
    const LineEditor *editor = &((const Rewriter *)base)->editor;
    TRY(slice->part && slice->part->reader == &editor->reader->base);
    for (size_t i = 0; i < editor->schema->count; i++)
        TRY(editor->schema->fields[i].has_new_values
                ? slice->changed_rows != NULL
                : slice->stored_columns[i] == editor->sources[i]);
    return true;
}

static bool encode(const Writer *base, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error) {
    TRY(slice->stored || FAIL(error, "internal error: the rows are not those of the input"));
    uint64_t block = csv_part_block(slice->part);
    return buffer_append(&piece->details, &block, sizeof block, error) &&
           line_editor_put_slice(&((const Rewriter *)base)->editor, slice, scratch, &piece->bytes,
                                 error);
}

static bool commit(Writer *base, Piece *piece, Error *error) {
    Rewriter *writer = (Rewriter *)base;
    uint64_t block = 0;
    memcpy(&block, piece->details.data, sizeof block);
    TRY(write_gaps(writer, block, error));
    writer->next_block = block + 1;
    return write_text(writer, (Text){piece->bytes.data, piece->bytes.size}, error);
}

static bool finish(Writer *base, Error *error) {
    return write_gaps((Rewriter *)base, UINT64_MAX, error);
}

static void close_writer(Writer *base) {
    Rewriter *writer = (Rewriter *)base;
    if (writer->converts)
        iconv_close(writer->converter);
    Arena arena = writer->arena;
    arena_free(&arena);
}

// For an input without a byte order mark: iconv puts one before the first character of UTF-16.
static void forestall_mark(iconv_t converter) {
    char first[] = "\n", converted[16] = {0}, *in = first, *out = converted;
    size_t size = 1, room = sizeof converted;
    (void)iconv(converter, &in, &size, &out, &room);
    if (converted[0] != '\xFF' && converted[0] != '\xFE')
        (void)iconv(converter, NULL, NULL, NULL, NULL);
}

// The input's own encoding. A name such as `utf-16` leaves the byte order to the input's mark,
// which iconv drops, and would write in this machine's order.
static bool open_converter(Rewriter *writer, Error *error) {
    static const struct {
        Text mark;
        const char *name;
    } marked[] = {{{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
                  {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
                  {{"\xFF\xFE", 2}, "UTF-16LE"},
                  {{"\xFE\xFF", 2}, "UTF-16BE"}};
    const TextInput *input = &writer->reader->input;
    const char *name = input->encoding;
    size_t i = 0;
    while (i < COUNT_OF(marked) &&
           memcmp(input->start, marked[i].mark.data, marked[i].mark.size) != 0)
        i++;
    if (i < COUNT_OF(marked))
        name = marked[i].name;
    writer->converter = iconv_open(name, "UTF-8");
    TRY((intptr_t)writer->converter != -1 || FAIL(error, "%s can be read, but not written", name));
    writer->converts = true;
    if (i == COUNT_OF(marked)) {
        forestall_mark(writer->converter);
        return true;
    }
    const Buffer *dropped = &writer->reader->prefix.dropped;
    return text_starts_with((Text){dropped->data, dropped->size}, BYTE_ORDER_MARK) ||
           write_text(writer, text_of(BYTE_ORDER_MARK), error);
}

static bool start(Rewriter *writer, const WriteOptions *options, Error *error) {
    TRY(line_editor_open(&writer->editor, writer->reader, options->schema, &writer->arena, error));
    if (options->spreadsheet || options->no_header)
        return FAIL(error, "a text file that is rewritten keeps its own form, so --spreadsheet and "
                           "--no-output-header cannot apply; write a new file with -o");
    const Prefix *prefix = &writer->reader->prefix;
    return (!writer->reader->input.encoding || open_converter(writer, error)) &&
           write_text(writer, (Text){prefix->dropped.data, prefix->dropped.size}, error) &&
           write_gap(writer, (Text){prefix->bytes.data, prefix->layout.data_start}, error);
}

Writer *csv_open_rewriter(Sink *sink, const WriteOptions *options, Error *error) {
    static const WriterOps ops = {.takes_stored = takes_stored,
                                  .encode = encode,
                                  .commit = commit,
                                  .finish = finish,
                                  .close = close_writer};
    CsvReader *reader = (CsvReader *)as_csv_reader(options->first_input);
    TRY((reader && reader->options->text.use == TEXT_REWRITTEN) ||
        FAIL(error, "internal error: the input was not opened to be rewritten"));
    Arena arena = {.memory = options->memory};
    Rewriter *writer = ARENA_ARRAY(&arena, Rewriter, 1, error);
    TRY(writer);
    *writer = (Rewriter){.base.ops = &ops, .reader = reader, .sink = sink, .arena = arena};
    if (start(writer, options, error))
        return &writer->base;
    close_writer(&writer->base);
    return NULL;
}
