#include "host/format/csv/reader.h"

#include "host/format/csv/csv.h"
#include "host/format/csv/inference.h"
#include "host/format/csv/load.h"
#include "host/format/csv/text_column.h"

#include <strings.h>

// A block and its fields' offsets stay in a core's own cache over the several passes.
#define BLOCK_BYTES (512 * KIB)

// A pipe that keeps up is cut into whole blocks, like a file. A slow one is cut where it pauses.
static const Patience patience = {.pause_milliseconds = 50, .total_seconds = 0.5};

typedef struct CsvPart {
    Block block;
    uint64_t offset; // where to read a block that has no data yet
    Rows rows;
} CsvPart;

const Rows *csv_part_rows(const Part *part) {
    return &((const CsvPart *)part->state)->rows;
}

// ---- Parts

static bool take_block(CsvReader *reader, CsvPart *part, Arena *arena, Error *error) {
    TextInput *input = &reader->input;
    Block *block = &part->block;
    if (block->number == 0) {
        Text data = reader->prefix.data.text;
        TRY(block_allocate(block, data.size, arena, error));
        memcpy(block->data, data.data, data.size);
        block->size = data.size;
    } else if (text_input_is_seekable(input)) {
        part->offset = input->offset;
        block->size = MIN(BLOCK_BYTES, source_size(input->source) - input->offset);
        input->offset += block->size;
        input->has_ended = input->offset == source_size(input->source);
    } else {
        TRY(block_allocate(block, BLOCK_BYTES, arena, error));
        TRY(text_input_read(input, block->data, BLOCK_BYTES, patience, &block->size, error));
    }
    block->is_last = input->has_ended;
    return true;
}

static bool next_part(Reader *base, Part *part, bool *found, Error *error) {
    CsvReader *reader = (CsvReader *)base;
    *found = false;
    if (reader->has_ended)
        return true;
    CsvPart *state = ARENA_ZEROED(part->arena, CsvPart, 1, error);
    TRY(state);
    state->block.number = reader->next_block;
    uint64_t start = reader->next_block ? reader->input.offset : 0;
    TRY(take_block(reader, state, part->arena, error));
    reader->next_block++;
    reader->has_ended = state->block.is_last;
    part->state = state;
    part->stored_bytes = reader->input.offset - start;
    reader_count_bytes(base, part->stored_bytes);
    *found = true;
    return true;
}

static bool open_part(Part *part, Error *error) {
    CsvReader *reader = (CsvReader *)part->reader;
    CsvPart *state = part->state;
    Block *block = &state->block;
    if (!block->data &&
        !(block_allocate(block, block->size, part->arena, error) &&
          source_read_at(reader->input.source, state->offset, block->data, block->size, error))) {
        relay_fail(&reader->relay, block, error);
        return false;
    }
    Passage passage;
    TRY(relay_pass(&reader->relay, block, part->arena, &passage, error));
    TRY(rows_split(&passage, &reader->dialect, reader->base.schema.count, part->arena, &state->rows,
                   error));
    // Where values are parsed, a repeated header that matters shows as a misfit, at no cost.
    bool seeks_header = reader->dialect.has_header && !reader->parses_values;
    odd_rows_track(&reader->odd_rows, block->number, &state->rows,
                   seeks_header ? &reader->prefix.layout.first : NULL);
    part->rows = state->rows.count;
    return true;
}

static bool holds_text_keys(const CsvReader *reader, const Column *column) {
    const ReadOptions *options = reader->options;
    bool is_key = options->key_name_count && reader->base.schema.count == 1;
    for (size_t i = 0; i < options->key_name_count; i++)
        is_key |= strcasecmp(options->key_names[i], column->name) == 0;
    return is_key && column->type.kind == TYPE_STRING && !reader->dialect.is_padded;
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    CsvReader *reader = (CsvReader *)part->reader;
    RowChoice choice = {.count = part->rows, .selection = request->selection};
    if (request->selection && request->may_compact) {
        uint32_t *rows = ARENA_ARRAY(part->arena, uint32_t, part->rows, error);
        TRY(rows);
        choice = (RowChoice){.count = (uint32_t)bitmap_rows(request->selection, part->rows, rows),
                             .rows = rows};
    }
    for (size_t i = 0; i < request->count; i++) {
        size_t position = request->columns[i];
        __atomic_store_n(&reader->loaded[position], true, __ATOMIC_RELAXED);
        ColumnLoad column = {csv_part_rows(part), &reader->dialect, &reader->columns[position],
                             position, choice};
        TRY(load_column(&column, part->arena, &vectors[i], error));
        if (holds_text_keys(reader, column.column))
            odd_rows_track_keys(&reader->odd_rows, column.rows, position);
    }
    return true;
}

// ---- The reader

static void adopt_type(Reader *base, size_t position, Type type, bool declared) {
    Column *column = &((CsvReader *)base)->columns[position];
    Field *field = &base->schema.fields[position];
    column->type = field->type = type;
    column->is_declared |= declared;
    // `12.000` as an integer is still 12 or 12000.
    if (declared && column->mark == MARK_UNKNOWN &&
        (type_domain(type) != DOMAIN_INTEGER || type.scale || !takes_decimal_mark(type)))
        column->mark = MARK_POINT;
    if (declared || type.kind != TYPE_STRING)
        field->hint = NULL;
}

static void expect(Reader *base, size_t position) {
    ((CsvReader *)base)->parses_values |= base->schema.fields[position].type.kind != TYPE_STRING;
}

// Dropping the column unasked could lose a value that comes late.
static void note_trailing_delimiter(const CsvReader *reader) {
    size_t last = reader->base.schema.count - 1;
    const Column *column = &reader->columns[last];
    if (last && reader->loaded[last] && column->type.kind == TYPE_NULL &&
        record_reach(&reader->prefix.layout.first) <= last)
        note(reader->options->notes,
             "%s: a delimiter ends each line, which makes the empty column \"%s\"; --select leaves "
             "it out",
             source_name(reader->input.source), column->name);
}

// Only at the end is it known what there is to say, whatever order the parts came in.
static void note_doubts(const CsvReader *reader) {
    const Notes *notes = reader->options->notes;
    const char *input = source_name(reader->input.source);
    bool holds_keys = reader->options->key_name_count;
    for (size_t i = 0; i < reader->base.schema.count; i++)
        if (reader->loaded[i])
            note_text_column(&reader->columns[i], &reader->dialect, holds_keys, input, notes);
    if (holds_keys) {
        note_odd_key(&reader->odd_rows, input, notes);
        return;
    }
    note_trailing_delimiter(reader);
    note_repeated_header(&reader->odd_rows, reader->columns, input, notes);
    note_empty_rows(&reader->odd_rows, input, notes);
    if (reader->has_ended)
        note_totals(&reader->odd_rows, reader->columns, input, notes);
}

static void close_reader(Reader *base) {
    CsvReader *reader = (CsvReader *)base;
    const ReadOptions *options = reader->options;
    if (reader->next_block)
        note_doubts(reader);
    pthread_mutex_destroy(&reader->odd_rows.lock);
    relay_destroy(&reader->relay);
    text_input_close(&reader->input);
    buffer_free(&reader->prefix.bytes);
    arena_free(&reader->arena);
    memory_free(options->memory, reader, sizeof *reader);
}

static const ReaderOps ops = {.next_part = next_part,
                              .open_part = open_part,
                              .load = load,
                              .adopt_type = adopt_type,
                              .expect = expect,
                              .close = close_reader};

const CsvReader *as_csv_reader(const Reader *reader) {
    return reader && reader->ops == &ops ? (const CsvReader *)reader : NULL;
}

static void note_misleading_extension(const CsvReader *reader) {
    const ReadOptions *options = reader->options;
    const Record *first = &reader->prefix.layout.first;
    if (reader->base.format != &format_tsv || options->format || options->text.delimiter ||
        options->key_name_count || first->width != 1)
        return;
    Content line = field_content(record_field(first, 0));
    for (const char *other = ";,|"; *other && !line.was_quoted; other++) {
        if (text_holds(line.text, *other)) {
            note(options->notes,
                 "%s: read as one column, since its name means tabs and its first line has none; "
                 "-d '%c' splits it, and --from tsv confirms it",
                 source_name(reader->input.source), *other);
            return;
        }
    }
}

static bool read_header(CsvReader *reader, Source *source, Error *error) {
    const ReadOptions *options = reader->options;
    char delimiter = options->text.delimiter;
    if (delimiter && (delimiter < 0 || strchr("\"\r\n", delimiter)))
        return FAIL(error, "--delimiter must be an ASCII character, and not a quote or a line end");
    if (!delimiter && reader->base.format == &format_tsv)
        delimiter = '\t';
    TRY(text_input_open(&reader->input, source, options->text.encoding, options->memory, error));
    TRY(prefix_read(&reader->input, delimiter, options, &reader->arena, &reader->prefix, error));
    const Layout *layout = &reader->prefix.layout;
    note_misleading_extension(reader);
    reader->dialect = layout->dialect;
    reader->relay.delimiter = layout->dialect.delimiter;
    reader->relay.line = reader->prefix.data.first_line;

    size_t width = MAX(layout->first.width, 1);
    if (!schema_check_width(width, error)) {
        error_append(error, "; check that its rows end in LF or CR");
        return false;
    }
    const char **names = layout_names(layout, options, &reader->arena, error);
    TRY(names && (reader->columns = ARENA_ZEROED(&reader->arena, Column, width, error)));
    TRY(reader->loaded = ARENA_ZEROED(&reader->arena, bool, width, error));
    for (size_t i = 0; i < width; i++) {
        reader->columns[i].name = names[i];
        TRY(schema_add(&reader->base.schema, (Field){.name = names[i]}, &reader->arena, error));
    }
    return true;
}

CsvReader *csv_open_untyped(Source *source, const Format *format, const ReadOptions *options,
                            Error *error) {
    CsvReader *reader = memory_allocate(options->memory, sizeof *reader, error);
    TRY(reader);
    *reader = (CsvReader){.base = {.ops = &ops, .format = format},
                          .options = options,
                          .arena.memory = options->memory,
                          .odd_rows.lock = PTHREAD_MUTEX_INITIALIZER};
    relay_init(&reader->relay, options->memory);
    if (read_header(reader, source, error))
        return reader;
    close_reader(&reader->base);
    return NULL;
}

static Reader *open_reader(Source *source, const Format *format, const ReadOptions *options,
                           Error *error) {
    CsvReader *reader = csv_open_untyped(source, format, options, error);
    TRY(reader);
    if (infer_types(reader, error))
        return &reader->base;
    close_reader(&reader->base);
    return NULL;
}

Reader *csv_open_reader(Source *source, const ReadOptions *options, Error *error) {
    return open_reader(source, &format_csv, options, error);
}

Reader *tsv_open_reader(Source *source, const ReadOptions *options, Error *error) {
    return open_reader(source, &format_tsv, options, error);
}
