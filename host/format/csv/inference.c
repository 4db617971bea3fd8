// Types come from the rows of the prefix: each value rules out the types that cannot hold it
// (text/signs.h). If a later row does not fit, the job starts again with `infer_from_all_rows`, and
// a second reader then scans the whole input first.
#include "host/format/csv/inference.h"

#include "host/format/csv/evidence.h"
#include "host/format/csv/quote_faults.h"
#include "host/format/text/full_scan.h"
#include "host/format/text/hints.h"

#include <strings.h>

// The whole rows of the prefix.
static bool split_prefix(CsvReader *reader, Rows *rows, Error *error) {
    const Dialect *dialect = &reader->dialect;
    Passage passage = reader->prefix.data;
    if (!reader->input.has_ended && passage.text.size &&
        passage.text.data[passage.text.size - 1] == '\r')
        passage.text.size--;
    Survey survey = scan_survey(passage.text, dialect->syntax);
    passage.separators = survey.separators;
    if (!reader->input.has_ended)
        passage.text.size = survey.if_quoted[0].rows_size;
    uint64_t footer = dialect->options->footer;
    TRY(!footer || passage_cut_footer(&passage, dialect->syntax, footer, &reader->arena, error));
    return csv_split_rows(reader, &passage, &reader->arena, rows, error);
}

static bool examine_prefix(CsvReader *reader, Error *error) {
    ArenaMark mark = arena_mark(&reader->arena);
    Rows rows;
    TRY(split_prefix(reader, &rows, error));
    odd_rows_preview(&reader->odd_rows, &rows, &reader->dialect);
    for (size_t i = 0; i < rows.width; i++) {
        TextColumn *column = &reader->columns[i];
        column->evidence = (TypeEvidence){0};
        evidence_gather(&column->evidence, &rows, i, &reader->dialect);
        column_sample(column, &rows, i, &reader->dialect);
    }
    arena_rewind(&reader->arena, mark);
    return true;
}

// A pass over the whole input, by a second reader whose columns collect the evidence.
typedef struct EvidenceScan {
    const TextColumn *known; // from the prefix
    CsvReader *second;
    pthread_mutex_t merging;
} EvidenceScan;

static bool examine_part(void *context, Part *part, Error *error) {
    EvidenceScan *scan = context;
    TRY(part->reader->ops->open_part(part, error));
    const Rows *rows = csv_part_rows(part);
    for (size_t i = 0; i < rows->width; i++) {
        TextColumn column = scan->known[i];
        bool lacked_values = !evidence_has_values(&column.evidence);
        evidence_gather(&column.evidence, rows, i, &scan->second->dialect);
        if (lacked_values)
            column_sample(&column, rows, i, &scan->second->dialect);
        pthread_mutex_lock(&scan->merging);
        evidence_merge(&scan->second->columns[i].evidence, &column.evidence);
        scan->second->columns[i].looks_typed |= column.looks_typed;
        pthread_mutex_unlock(&scan->merging);
    }
    return true;
}

static bool examine_source(void *context, Source *source, const ReadOptions *options,
                           Error *error) {
    CsvReader *reader = context;
    CsvReader *second = csv_open_untyped(source, reader->base.format, options, error);
    TRY(second);
    second->declared_columns = reader->columns;
    second->splitter.syntax = second->dialect.syntax = reader->dialect.syntax;
    second->odd_rows.totals_are_a_group = reader->odd_rows.totals_are_a_group;
    EvidenceScan scan = {reader->columns, second, PTHREAD_MUTEX_INITIALIZER};
    size_t width = reader->base.schema.count;
    bool examined =
        (second->base.schema.count == width || FAIL(error, "it changed while it was being read")) &&
        examine_parts(&second->base, options, examine_part, &scan, error);
    for (size_t i = 0; examined && i < width; i++) {
        reader->columns[i].evidence = second->columns[i].evidence;
        reader->columns[i].looks_typed = second->columns[i].looks_typed;
    }
    second->base.ops->close(&second->base);
    return examined;
}

static bool examine_all_rows(CsvReader *reader, Error *error) {
    return examine_again(reader->input.source, reader->options, examine_source, reader, error);
}

// After a quoting error beyond the prefix: tries the other conventions on the whole input. If none
// reads it, the error stands.
static bool examine_in_other_quoting(CsvReader *reader, const Error *error) {
    const Dialect first = reader->dialect;
    for (int index = 0; index < OTHER_QUOTINGS && error->kind == ERROR_TYPE_MISMATCH; index++) {
        Error ignored;
        if (other_quoting(&first, index, &reader->dialect.syntax) &&
            examine_prefix(reader, &ignored) && examine_all_rows(reader, &ignored)) {
            reader->splitter.syntax = reader->dialect.syntax;
            return true;
        }
    }
    return false;
}

static bool is_declared(const ReadOptions *options, const char *name) {
    for (size_t i = 0; i < options->declared_count; i++)
        if (strcasecmp(options->declared[i].column, name) == 0)
            return true;
    return false;
}

// A delimiter after each line, the header too, makes a last column with neither name nor value.
static bool drop_spare_columns(CsvReader *reader, Error *error) {
    const CsvLayout *layout = &reader->prefix.layout;
    Dialect *dialect = &reader->dialect;
    Schema *schema = &reader->base.schema;
    if (!dialect->has_header || layout->first.width != layout->width || dialect->spare_fields)
        return true;
    size_t count = schema->count;
    while (count > record_reach(&layout->first) &&
           evidence_is_blank(&reader->columns[count - 1].evidence) &&
           !is_declared(reader->options, reader->columns[count - 1].name))
        count--;
    size_t spare = dialect->spare_fields = schema->count - count;
    if (!spare)
        return true;
    // Without its index, which would still hold the dropped names.
    *schema = (Schema){.fields = schema->fields, .count = count};
    char *line_end =
        arena_format(&reader->arena, error, "%*s%s", (int)spare, "", dialect->line_end);
    TRY(line_end);
    dialect->spare_line_end = memset(line_end, dialect->syntax.delimiter, spare);
    return true;
}

static bool settle_types(CsvReader *reader, bool is_final, Error *error) {
    const ReadOptions *options = reader->options;
    Schema *schema = &reader->base.schema;
    ValueSyntax syntax = value_syntax(&reader->dialect);
    bool has_points = false;
    for (size_t i = 0; i < schema->count; i++)
        has_points |= evidence_shows_decimal_point(&reader->columns[i].evidence);
    for (size_t i = 0; i < schema->count; i++) {
        TextColumn *column = &reader->columns[i];
        column->is_final = is_final;
        column_infer(column, syntax, has_points);
        TRY(column_describe(column, syntax, &reader->arena, &schema->fields[i], error));
        if (reader->prefix.layout.header_value.size)
            schema->fields[i].signs.seen |= SHOWS_GUESSED_NAME;
    }
    adopt_declared_types(&reader->base, options);
    return true;
}

bool infer_types(CsvReader *reader, Error *error) {
    const ReadOptions *options = reader->options;
    bool is_final = reader->input.has_ended;
    TRY(examine_prefix(reader, error));
    // Bad rows must not affect the inferred types. Only declared types tell which rows are bad, so
    // those are set first, and the prefix is examined again.
    if (options->text.sets_bad_rows_aside && options->declared_count)
        TRY(settle_types(reader, is_final, error) && examine_prefix(reader, error));
    if (!is_final && options->infer_from_all_rows && source_is_repeatable(reader->input.source)) {
        TRY(examine_all_rows(reader, error) || examine_in_other_quoting(reader, error));
        is_final = true;
    }
    return drop_spare_columns(reader, error) && settle_types(reader, is_final, error);
}
