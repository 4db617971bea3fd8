#include "host/format/csv/reader.h"

#include "host/base/threads.h"
#include "host/format/csv/csv.h"
#include "host/format/csv/load.h"

#include <inttypes.h>

#define BLOCK_BYTES MIB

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

static Uint128 place_of(const Block *block, size_t offset) {
    return (Uint128)block->number << 64 | offset;
}

static void track_empty_rows(EmptyRows *empty, const Block *block, const Rows *rows) {
    uint64_t line = rows->first_empty ? passage_line(&rows->passage, rows->first_empty) : 0;
    pthread_mutex_lock(&empty->lock);
    if (line && (!empty->first_line || line < empty->first_line)) {
        empty->first_line = line;
        empty->first_place = place_of(block, (size_t)(rows->first_empty - rows->passage.text.data));
    }
    if (rows->count)
        empty->last_row_place =
            MAX(empty->last_row_place, place_of(block, rows->starts[rows->count - 1]));
    pthread_mutex_unlock(&empty->lock);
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
    track_empty_rows(&reader->empty_rows, block, &state->rows);
    part->rows = state->rows.count;
    return true;
}

static bool load(Part *part, const LoadRequest *request, Vector *vectors, Error *error) {
    const CsvReader *reader = (const CsvReader *)part->reader;
    RowChoice choice = {.count = part->rows, .selection = request->selection};
    if (request->selection && request->may_compact) {
        uint32_t *rows = ARENA_ARRAY(part->arena, uint32_t, part->rows, error);
        TRY(rows);
        choice = (RowChoice){.count = (uint32_t)bitmap_rows(request->selection, part->rows, rows),
                             .rows = rows};
    }
    for (size_t i = 0; i < request->count; i++) {
        size_t position = request->columns[i];
        ColumnLoad column = {csv_part_rows(part), &reader->dialect, &reader->columns[position],
                             position, choice};
        TRY(load_column(&column, part->arena, &vectors[i], error));
    }
    return true;
}

// ---- The reader

static void adopt_type(Reader *base, size_t position, Type type, bool declared) {
    Column *column = &((CsvReader *)base)->columns[position];
    Field *field = &base->schema.fields[position];
    column->type = field->type = type;
    column->is_declared |= declared;
    if (declared && column->mark == MARK_UNKNOWN)
        column->mark = MARK_POINT;
    if (declared || type.kind != TYPE_STRING)
        field->hint = NULL;
}

static void close_reader(Reader *base) {
    CsvReader *reader = (CsvReader *)base;
    const ReadOptions *options = reader->options;
    const EmptyRows *empty = &reader->empty_rows;
    // Only now is it known which empty row was the first, whatever order the parts came in.
    if (empty->first_line && empty->first_place < empty->last_row_place && !options->key_name_count)
        note(options->notes,
             "%s: skipped empty rows, the first at line %" PRIu64
             "; --keep-empty-rows reads them as rows of NULLs",
             source_name(reader->input.source), empty->first_line);
    pthread_mutex_destroy(&reader->empty_rows.lock);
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
                              .close = close_reader};

const CsvReader *as_csv_reader(const Reader *reader) {
    return reader && reader->ops == &ops ? (const CsvReader *)reader : NULL;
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
    reader->dialect = layout->dialect;
    reader->relay.delimiter = layout->dialect.delimiter;
    reader->relay.line = reader->prefix.data.first_line;

    size_t width = MAX(layout->first.width, 1);
    const char **names = layout_names(layout, options, &reader->arena, error);
    TRY(names && (reader->columns = ARENA_ZEROED(&reader->arena, Column, width, error)));
    for (size_t i = 0; i < width; i++) {
        reader->columns[i].name = names[i];
        TRY(schema_add(&reader->base.schema, (Field){.name = names[i]}, &reader->arena, error));
    }
    return true;
}

// A reader whose columns have names, but no types yet.
static CsvReader *open_untyped(Source *source, const Format *format, const ReadOptions *options,
                               Error *error) {
    CsvReader *reader = memory_allocate(options->memory, sizeof *reader, error);
    TRY(reader);
    *reader = (CsvReader){.base = {.ops = &ops, .format = format},
                          .options = options,
                          .arena.memory = options->memory,
                          .empty_rows.lock = PTHREAD_MUTEX_INITIALIZER};
    relay_init(&reader->relay, options->memory);
    if (read_header(reader, source, error))
        return reader;
    close_reader(&reader->base);
    return NULL;
}

// ---- Types

static bool examine_prefix(CsvReader *reader, Error *error) {
    Passage passage = reader->prefix.data;
    if (!reader->input.has_ended && passage.text.size &&
        passage.text.data[passage.text.size - 1] == '\r')
        passage.text.size--;
    Survey survey = scan_kernels()->survey(passage.text, reader->dialect.delimiter);
    passage.separators = survey.separators;
    if (!reader->input.has_ended)
        passage.text.size = survey.if_quoted[0].rows_size;
    ArenaMark mark = arena_mark(&reader->arena);
    Rows rows;
    TRY(rows_split(&passage, &reader->dialect, reader->base.schema.count, &reader->arena, &rows,
                   error));
    for (size_t i = 0; i < rows.width; i++)
        evidence_gather(&reader->columns[i].evidence, &rows, i, &reader->dialect);
    arena_rewind(&reader->arena, mark);
    return true;
}

// A pass over the whole input, by a second reader whose columns collect the evidence.
typedef struct Census {
    const Column *known; // from the prefix
    CsvReader *scout;
    pthread_mutex_t taking;
    pthread_mutex_t merging;
    uint64_t failed_block; // the first, so that the error does not depend on the threads
    Error failure;
} Census;

static bool examine_part(Census *census, Part *part, Error *error) {
    TRY(open_part(part, error));
    const Rows *rows = csv_part_rows(part);
    for (size_t i = 0; i < rows->width; i++) {
        Evidence evidence = census->known[i].evidence;
        evidence_gather(&evidence, rows, i, &census->scout->dialect);
        pthread_mutex_lock(&census->merging);
        evidence_merge(&census->scout->columns[i].evidence, &evidence);
        pthread_mutex_unlock(&census->merging);
    }
    return true;
}

static bool examine_parts(void *context, size_t index, unsigned thread, Error *error) {
    (void)index, (void)thread;
    Census *census = context;
    CsvReader *scout = census->scout;
    Arena arena = {.memory = scout->options->memory};
    for (bool found = true; found; arena_reset(&arena)) {
        Part part = {.reader = &scout->base, .arena = &arena};
        pthread_mutex_lock(&census->taking);
        uint64_t block = scout->next_block;
        bool taken = next_part(&scout->base, &part, &found, error);
        scout->has_ended |= !taken;
        pthread_mutex_unlock(&census->taking);
        if (taken && (!found || examine_part(census, &part, error)))
            continue;
        pthread_mutex_lock(&census->taking);
        scout->has_ended = true;
        if (block < census->failed_block) {
            census->failed_block = block;
            census->failure = *error;
        }
        pthread_mutex_unlock(&census->taking);
    }
    arena_free(&arena);
    return true;
}

static bool take_census(CsvReader *reader, CsvReader *scout, Error *error) {
    size_t width = reader->base.schema.count;
    if (scout->base.schema.count != width)
        return FAIL(error, "it changed while it was being read");
    Census census = {.known = reader->columns,
                     .scout = scout,
                     .taking = PTHREAD_MUTEX_INITIALIZER,
                     .merging = PTHREAD_MUTEX_INITIALIZER,
                     .failed_block = UINT64_MAX};
    unsigned threads = MAX(reader->options->threads, 1);
    TRY(parallel_for(threads, threads, examine_parts, &census, error));
    if (census.failed_block != UINT64_MAX) {
        *error = census.failure;
        return false;
    }
    for (size_t i = 0; i < width; i++)
        reader->columns[i].evidence = scout->columns[i].evidence;
    return true;
}

static bool examine_all_rows(CsvReader *reader, Error *error) {
    ReadOptions quiet = *reader->options;
    quiet.notes = NULL;
    Source *own = reader->input.source;
    Source *source = source_is_seekable(own) ? own : source_open_again(own, error);
    TRY(source);
    CsvReader *scout = open_untyped(source, reader->base.format, &quiet, error);
    bool examined = scout && take_census(reader, scout, error);
    if (scout)
        close_reader(&scout->base);
    if (source != own)
        source_close(source);
    return examined;
}

static bool choose_types(CsvReader *reader, Error *error) {
    const ReadOptions *options = reader->options;
    Schema *schema = &reader->base.schema;
    bool is_final = reader->input.has_ended;
    TRY(examine_prefix(reader, error));
    if (!is_final && options->infer_from_all_rows && source_is_repeatable(reader->input.source)) {
        TRY(examine_all_rows(reader, error));
        is_final = true;
    }
    bool has_points = false;
    for (size_t i = 0; i < schema->count; i++)
        has_points |= evidence_shows_decimal_point(&reader->columns[i].evidence);
    for (size_t i = 0; i < schema->count; i++) {
        Column *column = &reader->columns[i];
        column->is_final = is_final;
        column_infer(column, &reader->dialect, has_points);
        schema->fields[i].type = column->type;
        if (column->type.kind == TYPE_STRING)
            TRY(schema->fields[i].hint =
                    column_hint(column, &reader->dialect, &reader->arena, error));
    }
    for (size_t i = 0; i < options->declared_count; i++) {
        size_t position = 0;
        Error absent;
        if (schema_resolve(schema, options->declared[i].column, &position, &absent))
            adopt_type(&reader->base, position, options->declared[i].type, true);
    }
    return true;
}

static Reader *open_reader(Source *source, const Format *format, const ReadOptions *options,
                           Error *error) {
    CsvReader *reader = open_untyped(source, format, options, error);
    TRY(reader);
    if (choose_types(reader, error))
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
