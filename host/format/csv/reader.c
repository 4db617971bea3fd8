// Opening reads a prefix of the input, finds the table in it (layout.c) and infers the columns'
// types (inference.c). The rest is cut into blocks of a fixed size, wherever that falls. Each block
// is a part, which any thread opens: splitter.c makes whole rows of it, scan.c finds their
// fields, and rows.c drops the lines that are no rows. A column is parsed only when it is loaded
// (load.c).
#include "host/format/csv/reader.h"

#include "host/format/csv/bad_rows.h"
#include "host/format/csv/csv.h"
#include "host/format/csv/evidence.h"
#include "host/format/csv/inference.h"
#include "host/format/csv/key_doubts.h"
#include "host/format/csv/load.h"
#include "host/format/csv/names.h"
#include "host/format/text/hints.h"

#include <strings.h>

typedef struct CsvPart {
    TextBlock block;
    Rows rows;
} CsvPart;

const Rows *csv_part_rows(const Part *part) {
    return &((const CsvPart *)part->state)->rows;
}

uint64_t csv_part_block(const Part *part) {
    return ((const CsvPart *)part->state)->block.number;
}

// ---- Parts

static bool next_part(Reader *base, Part *part, bool *found, Error *error) {
    CsvReader *reader = (CsvReader *)base;
    *found = false;
    if (reader->has_ended)
        return true;
    CsvPart *state = ARENA_ZEROED(part->arena, CsvPart, 1, error);
    TRY(state);
    state->block.number = reader->next_block;
    TRY(block_take(&reader->input, reader->prefix.data.text, part, &state->block, error));
    reader->next_block++;
    reader->has_ended = state->block.is_last;
    part->state = state;
    *found = true;
    return true;
}

bool csv_split_rows(const CsvReader *reader, const Passage *passage, Arena *arena, Rows *rows,
                    Error *error) {
    const Dialect *dialect = &reader->dialect;
    return rows_split(passage, dialect, reader->base.schema.count, arena, rows, error) &&
           (!dialect->options->sets_bad_rows_aside ||
            set_bad_rows_aside(rows, reader->declared_columns, dialect, arena, error));
}

static bool split_block(CsvReader *reader, CsvPart *part, Arena *arena, Error *error) {
    Passage passage;
    return line_splitter_read(&reader->splitter.lines, reader->input.source, &part->block, arena,
                              error) &&
           csv_split_block(&reader->splitter, &part->block, arena, &passage, error) &&
           csv_split_rows(reader, &passage, arena, &part->rows, error);
}

// A row of totals does no harm in text that passes through, nor among keys.
static bool refuses_totals(const CsvReader *reader) {
    const TextOptions *options = &reader->options->text;
    return !options->has_footer && !reader->dialect.holds_keys && !options->shows_types &&
           options->use != TEXT_FILTERED && options->use != TEXT_COPIED;
}

static bool open_part(Part *part, Error *error) {
    CsvReader *reader = (CsvReader *)part->reader;
    CsvPart *state = part->state;
    const TextBlock *block = &state->block;
    bool is_split = split_block(reader, state, part->arena, error);
    odd_rows_track(&reader->odd_rows, block->number, is_split ? &state->rows : NULL,
                   &reader->dialect);
    TRY(is_split);
    if (block->is_last && refuses_totals(reader))
        TRY(odd_rows_check_end(&reader->odd_rows, block->number, error));
    if (reader->options->text.use == TEXT_REWRITTEN)
        TRY(gaps_keep(&reader->gaps, block->number, &state->rows, part->arena, error));
    part->rows = state->rows.count;
    part->bad_rows = state->rows.bad;
    part->bad_row_count = state->rows.bad_count;
    return true;
}

static bool holds_text_keys(const CsvReader *reader, const TextColumn *column) {
    const ReadOptions *options = reader->options;
    bool is_key = options->key_name_count && reader->base.schema.count == 1;
    for (size_t i = 0; i < options->key_name_count; i++)
        is_key |= strcasecmp(options->key_names[i], column->name) == 0;
    return is_key && column->type.kind == TYPE_STRING && !reader->dialect.is_padded;
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    CsvReader *reader = (CsvReader *)part->reader;
    RowChoice choice;
    TRY(choose_rows(part, request, &choice, error));
    for (size_t i = 0; i < request->count; i++) {
        size_t position = request->columns[i];
        __atomic_store_n(&reader->loaded[position], true, __ATOMIC_RELAXED);
        ColumnLoad column = {csv_part_rows(part), &reader->dialect, &reader->columns[position],
                             position, choice};
        if (column.column->type.kind == TYPE_STRING && column_is_provisional(column.column))
            TRY(rows_check_doubt(column.column, column.rows, position, &reader->dialect, error));
        TRY(load_column(&column, part->arena, &vectors[i], error));
        if (holds_text_keys(reader, column.column))
            TRY(check_text_keys(column.rows, position, reader->dialect.syntax, error));
    }
    return true;
}

// ---- The reader

static void adopt_type(Reader *base, size_t position, const Field *wanted, bool declared) {
    CsvReader *reader = (CsvReader *)base;
    column_adopt_field(&reader->columns[position], &base->schema.fields[position], wanted, declared,
                       &reader->zones);
}

// Notes wait until the end, so that they do not depend on the order in which parts were read.
static void note_doubts(const CsvReader *reader) {
    const Notes *notes = reader->options->notes;
    const char *input = source_name(reader->input.source);
    for (size_t i = 0; i < reader->base.schema.count; i++)
        if (reader->loaded[i])
            note_text_column(&reader->columns[i], value_syntax(&reader->dialect), input, notes);
    if (!reader->dialect.holds_keys && reader->options->text.use != TEXT_REWRITTEN)
        note_skipped_rows(&reader->odd_rows, input, notes);
}

static void close_reader(Reader *base) {
    CsvReader *reader = (CsvReader *)base;
    const ReadOptions *options = reader->options;
    if (reader->next_block)
        note_doubts(reader);
    pthread_mutex_destroy(&reader->odd_rows.lock);
    pthread_cond_destroy(&reader->odd_rows.tracked);
    pthread_mutex_destroy(&reader->gaps.lock);
    arena_free(&reader->gaps.arena);
    buffer_free(&reader->prefix.dropped);
    line_splitter_destroy(&reader->splitter.lines);
    text_input_close(&reader->input);
    buffer_free(&reader->prefix.bytes);
    arena_free(&reader->arena);
    memory_free(options->memory, reader, sizeof *reader);
}

static const ReaderOps ops = {.next_part = next_part,
                              .open_part = open_part,
                              .load = load,
                              .adopt_type = adopt_type,
                              .close = close_reader};

const CsvReader *as_csv_reader(const Reader *reader) {
    return reader && reader->ops == &ops ? (const CsvReader *)reader : NULL;
}

static bool read_header(CsvReader *reader, Source *source, Error *error) {
    const ReadOptions *options = reader->options;
    TRY(text_input_open(&reader->input, source, options->text.encoding, options->memory, error));
    TRY(prefix_read(&reader->input, reader->base.format == &format_tsv, options, &reader->arena,
                    &reader->prefix, error));
    const CsvLayout *layout = &reader->prefix.layout;
    reader->dialect = layout->dialect;
    reader->splitter.syntax = layout->dialect.syntax;
    reader->splitter.footer = options->text.footer;
    reader->splitter.holds_empty_rows = !options->text.keep_empty_rows;
    reader->splitter.lines.line = reader->prefix.data.first_line;

    size_t width = MAX(layout->width, 1);
    if (!schema_check_width(width, error)) {
        error_append(error, "; check that its rows end in LF or CR");
        return false;
    }
    const char **names = layout_names(layout, options, &reader->arena, error);
    TRY(names && (reader->columns = ARENA_ZEROED(&reader->arena, TextColumn, width, error)));
    reader->declared_columns = reader->columns;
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
    *reader = (CsvReader){
        .base = {.ops = &ops, .format = format},
        .options = options,
        .arena.memory = options->memory,
        .zones = {.options = options->zones, .arena = &reader->arena},
        .odd_rows = {.lock = PTHREAD_MUTEX_INITIALIZER, .tracked = PTHREAD_COND_INITIALIZER},
        .gaps = {.lock = PTHREAD_MUTEX_INITIALIZER, .arena.memory = options->memory}};
    line_splitter_init(&reader->splitter.lines, options->memory);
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
