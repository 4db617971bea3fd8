#include "host/format/csv/inference.h"

#include "host/base/threads.h"
#include "host/format/csv/text_column.h"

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
    for (size_t i = 0; i < rows.width; i++) {
        Column *column = &reader->columns[i];
        evidence_gather(&column->evidence, &rows, i, &reader->dialect);
        column->looks_typed = column_looks_typed(&column->evidence, &rows, i, &reader->dialect);
    }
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
    TRY(part->reader->ops->open_part(part, error));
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
        bool taken = scout->base.ops->next_part(&scout->base, &part, &found, error);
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
    CsvReader *scout = csv_open_untyped(source, reader->base.format, &quiet, error);
    bool examined = scout && take_census(reader, scout, error);
    if (scout)
        scout->base.ops->close(&scout->base);
    if (source != own)
        source_close(source);
    return examined;
}

bool infer_types(CsvReader *reader, Error *error) {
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
        schema->fields[i].provisional = !is_final && column->type.kind != TYPE_STRING;
        if (column->type.kind == TYPE_STRING)
            TRY(schema->fields[i].hint =
                    column_hint(column, &reader->dialect, &reader->arena, error));
    }
    for (size_t i = 0; i < options->declared_count; i++) {
        size_t position = 0;
        Error absent;
        if (schema_resolve(schema, options->declared[i].column, &position, &absent))
            reader->base.ops->adopt_type(&reader->base, position, options->declared[i].type, true);
    }
    return true;
}
