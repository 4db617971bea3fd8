// Between the table's columns and types, and those of one input.
#include <stdlib.h>

#include "host/dataset/deleted_rows.h"
#include "host/dataset/lookahead.h"
#include "host/dataset/stored_text.h"
#include "host/table/nested/convert.h"

static const ReaderOps *ops_of(const TablePart *part) {
    return part->part.reader->ops;
}

static Type table_type(const TablePart *part, size_t column) {
    return part->dataset->schema.fields[column].type;
}

static Type own_type(const TablePart *part, size_t own) {
    return part->part.reader->schema.fields[own].type;
}

static size_t column_of_same_type(const TablePart *part, size_t column) {
    size_t own = part->input->columns[column];
    return own != NO_COLUMN && type_equal(own_type(part, own), table_type(part, column))
               ? own
               : NO_COLUMN;
}

size_t table_part_stored_column(const TablePart *part, size_t column) {
    return part->stored ? NO_COLUMN : column_of_same_type(part, column);
}

bool table_part_is_text(const TablePart *part) {
    return reader_is_text(part->part.reader);
}

// A finer unit has a shorter range: nanoseconds end in the year 2262. A float has 53 bits.
static bool may_not_fit(Type own, Type type) {
    if (type_domain(type) == DOMAIN_REAL)
        return type_domain(own) == DOMAIN_INTEGER && type_width(own) > sizeof(int32_t);
    return type.kind == TYPE_TIMESTAMP &&
           (own.kind == TYPE_DATE || (own.kind == TYPE_TIMESTAMP && own.scale < type.scale));
}

bool table_part_may_mismatch(const TablePart *part, size_t column) {
    size_t own = column < part->dataset->schema.count ? part->input->columns[column] : NO_COLUMN;
    TRY(own != NO_COLUMN);
    if (table_part_is_text(part))
        return part->dataset->declared[column];
    Type stored = own_type(part, own), type = table_type(part, column);
    return is_parsed_from_text(stored, type) ||
           (may_not_fit(stored, type) && !table_part_statistics(part, column).has_bounds);
}

bool table_part_open(TablePart *part, Error *error) {
    if (part->is_open || (part->is_foreign && part->part.reader->counts_rows_ahead))
        return true;
    return ops_of(part)->open_part(table_part_stored(part), error) ||
           FAIL_AT(error, "%s", part->input->name);
}

bool table_part_verify(TablePart *part, Error *error) {
    return !ops_of(part)->verify || ops_of(part)->verify(table_part_stored(part), error) ||
           FAIL_AT(error, "%s", part->input->name);
}

bool table_part_check_columns(const TablePart *part, const uint64_t *selection, Error *error) {
    return !ops_of(part)->check_columns ||
           ops_of(part)->check_columns(&part->part, selection, error) ||
           FAIL_AT(error, "%s", part->input->name);
}

TablePart *table_part_keep(const TablePart *part, Arena *arena, Error *error) {
    assert(!part->stored);
    TablePart *copy = ARENA_ARRAY(arena, TablePart, 1, error);
    TRY(copy);
    *copy = *part;
    copy->part.arena = arena;
    TRY(lookahead_keep(part->foreseen, arena, error));
    TRY(ops_of(part)->keep_part(&copy->part, error));
    __atomic_add_fetch(&part->input->users, 1, __ATOMIC_RELAXED);
    return copy;
}

void table_part_move(TablePart *part, Arena *arena) {
    part->part.arena = table_part_stored(part)->arena = arena;
}

bool table_part_list_ranges(TablePart *part, RangeRequest request, Buffer *ranges, Error *error) {
    const Input *input = part->input;
    if (!request.count || input->is_sequential || !source_is_remote(input->source))
        return true;
    size_t *columns = ARENA_ARRAY(part->part.arena, size_t, request.count, error), count = 0;
    TRY(columns);
    for (size_t i = 0; i < request.count; i++)
        if (input->columns[request.columns[i]] != NO_COLUMN)
            columns[count++] = input->columns[request.columns[i]];
    request.columns = columns;
    request.count = count;
    TRY(!part->stored || live_rows_to_fetch(part, &request.selection, error));
    return ops_of(part)->list_ranges(table_part_stored(part), &request, ranges, error);
}

void table_part_prefetch(TablePart *part, RangeRequest request) {
    Buffer ranges = {.memory = part->part.arena->memory};
    if (table_part_list_ranges(part, request, &ranges, &(Error){0}))
        source_prefetch(part->input->source, (ByteRange *)ranges.data,
                        ranges.size / sizeof(ByteRange), true, part->part.arena);
    buffer_free(&ranges);
}

static int compare_columns(const void *a, const void *b) {
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static bool load_constant(const TablePart *part, size_t column, Vector *vector, Error *error) {
    const PathValue *given = part->dataset->schema.fields[column].conflict
                                 ? NULL
                                 : input_path_value(part->input, column);
    return vector_constant(table_type(part, column),
                           given && !given->is_null ? &given->value : NULL, part->part.rows,
                           part->part.arena, vector, error);
}

// The other rows become NULL, so that their values cannot fail the job.
static bool widen_selected(const Vector *own, const uint64_t *selection, Type type, Arena *arena,
                           Vector *vector, Error *error) {
    uint64_t *validity = bitmap_new(own->rows, true, arena, error);
    TRY(validity);
    bitmap_and(validity, selection, own->rows);
    if (own->validity)
        bitmap_and(validity, own->validity, own->rows);
    Vector selected = *own;
    selected.validity = validity;
    selected.statistics.has_null_count = true;
    selected.statistics.null_count = own->rows - bitmap_count(validity, own->rows);
    return vector_widen(&selected, type, arena, vector, error);
}

static bool as_table_type(const TablePart *part, const LoadRequest *request, const Vector *own,
                          Type type, Vector *vector, Error *error) {
    Arena *arena = part->part.arena;
    const uint64_t *selection = own->rows == part->part.rows ? request->selection : NULL;
    if (own->type.kind == TYPE_OPAQUE)
        return nested_convert(own, type, arena, vector, error);
    if (is_parsed_from_text(own->type, type))
        return parse_stored_text(own, selection, type, arena, vector, error);
    return selection && may_not_fit(own->type, type)
               ? widen_selected(own, selection, type, arena, vector, error)
               : vector_widen(own, type, arena, vector, error);
}

// A stored value of another type must not come empty: it is still to be converted.
static SiftedColumn own_sifted_column(const TablePart *part, SiftedColumn sifted) {
    size_t own = sifted.sieve ? part->input->columns[sifted.column] : NO_COLUMN;
    if (own == NO_COLUMN || !type_equal(own_type(part, own), table_type(part, sifted.column)))
        return (SiftedColumn){0};
    return (SiftedColumn){own, sifted.sieve};
}

static bool load_columns(TablePart *part, const LoadRequest *request, Vector *vectors,
                         Error *error) {
    Arena *arena = part->part.arena;
    size_t *columns = ARENA_ARRAY(arena, size_t, request->count, error);
    Vector *loaded = ARENA_ZEROED(arena, Vector, request->count, error);
    TRY(columns && loaded);
    LoadRequest own = *request;
    own.columns = columns;
    own.count = 0;
    own.sifted = own_sifted_column(part, request->sifted);
    for (size_t i = 0; i < request->count; i++)
        if (part->input->columns[request->columns[i]] != NO_COLUMN)
            columns[own.count++] = part->input->columns[request->columns[i]];
    qsort(columns, own.count, sizeof *columns, compare_columns);
    if (own.count)
        TRY(part->stored ? live_rows_load(part, &own, loaded, error)
                         : ops_of(part)->load(&part->part, &own, loaded, error));

    for (size_t i = 0; i < request->count; i++) {
        const Field *field = &part->dataset->schema.fields[request->columns[i]];
        const size_t *at = bsearch(&part->input->columns[request->columns[i]], columns, own.count,
                                   sizeof *columns, compare_columns);
        if (!at || field->conflict)
            TRY(load_constant(part, request->columns[i], &vectors[i], error));
        else if (type_equal(loaded[at - columns].type, field->type))
            vectors[i] = loaded[at - columns];
        else if (!as_table_type(part, request, &loaded[at - columns], field->type, &vectors[i],
                                error))
            return FAIL_AT(error, "column \"%s\"", field->name);
        vectors[i].type = field->type; // whose label outlasts the reader
    }
    return true;
}

bool table_part_load(TablePart *part, const LoadRequest *request, Vector *vectors, Error *error) {
    return load_columns(part, request, vectors, error) || FAIL_AT(error, "%s", part->input->name);
}

// A column that must be converted to the table's type is loaded on the host.
static size_t encoded_column(const Dataset *dataset, const Input *input, const Reader *reader,
                             size_t column) {
    const Field *field = &dataset->schema.fields[column];
    size_t own = input->columns[column];
    return reader->ops->describe_pages && own != NO_COLUMN && !field->conflict &&
                   type_equal(reader->schema.fields[own].type, field->type)
               ? own
               : NO_COLUMN;
}

void dataset_read_ahead(const Dataset *dataset, const bool *is_enough) {
    enum { MOST_COLUMNS = 64 };
    const Input *input = &dataset->inputs[dataset->model];
    size_t columns[MOST_COLUMNS], count = 0;
    for (size_t i = 0; i < dataset->schema.count && count < MOST_COLUMNS; i++)
        if (dataset->computed[i] && input->columns[i] != NO_COLUMN)
            columns[count++] = input->columns[i];
    // A preview may have read the file to its end, which gives up the descriptor.
    if (dataset_model(dataset)->ops->read_ahead && !input->is_ruled_out && !input->is_passed_over &&
        !input->range.is_set && source_resume(input->source, &(Error){0}))
        input->reader->ops->read_ahead(input->reader, columns, count, is_enough);
}

bool dataset_encoded_size(const Dataset *dataset, size_t column, EncodedSize *size) {
    const Reader *reader = dataset_model(dataset);
    size_t own = encoded_column(dataset, &dataset->inputs[dataset->model], reader, column);
    return own != NO_COLUMN && reader->ops->encoded_size(reader, NULL, own, size);
}

bool table_part_encoded_size(const TablePart *part, size_t column, EncodedSize *size) {
    size_t own = encoded_column(part->dataset, part->input, part->part.reader, column);
    return own != NO_COLUMN && !part->stored &&
           ops_of(part)->encoded_size(part->part.reader, &part->part, own, size);
}

bool table_part_describe_pages(TablePart *part, size_t column, const PageRequest *request,
                               EncodedColumn *encoded) {
    size_t own = encoded_column(part->dataset, part->input, part->part.reader, column);
    return own != NO_COLUMN && !part->stored &&
           ops_of(part)->describe_pages(&part->part, own, request, encoded);
}

static Statistics as_table_statistics(const TablePart *part, size_t column, Statistics statistics) {
    Type own = own_type(part, part->input->columns[column]), type = table_type(part, column);
    if (is_parsed_from_text(own, type))
        return (Statistics){.has_null_count = statistics.has_null_count,
                            .null_count = statistics.null_count};
    return type_equal(own, type) ? statistics : statistics_widen(statistics, own, type);
}

Statistics table_part_statistics(const TablePart *part, size_t column) {
    size_t own = part->input->columns[column];
    if (part->dataset->schema.fields[column].conflict)
        return (Statistics){0};
    if (own == NO_COLUMN)
        return input_constant_statistics(part->input, column, table_type(part, column),
                                         part->part.rows);
    if (!ops_of(part)->statistics)
        return (Statistics){0};
    Statistics stored = ops_of(part)->statistics(table_part_stored(part), own);
    return as_table_statistics(part, column,
                               part->stored ? live_rows_statistics(part, stored) : stored);
}

bool table_part_may_contain(TablePart *part, size_t column, Scalar value) {
    size_t own = column_of_same_type(part, column);
    return own == NO_COLUMN || !ops_of(part)->may_contain ||
           ops_of(part)->may_contain(table_part_stored(part), own, value);
}

typedef struct Translation {
    const TablePart *part;
    const Pruner *pruner;
} Translation;

static bool may_match_own_column(void *context, size_t own, const Statistics *statistics,
                                 uint32_t rows) {
    const Translation *translation = context;
    const Pruner *pruner = translation->pruner;
    for (size_t i = 0; i < pruner->count; i++) {
        size_t column = pruner->columns[i];
        if (translation->part->input->columns[column] == own) {
            Statistics widened = as_table_statistics(translation->part, column, *statistics);
            return pruner->may_match(pruner->context, column, &widened, rows);
        }
    }
    return true;
}

bool table_part_prune(TablePart *part, const Pruner *pruner, uint64_t **candidates, Error *error) {
    *candidates = NULL;
    if (!ops_of(part)->prune)
        return true;
    size_t *columns = ARENA_ARRAY(part->part.arena, size_t, pruner->count, error);
    TRY(columns);
    Translation translation = {part, pruner};
    Pruner own = {columns, 0, may_match_own_column, &translation};
    for (size_t i = 0; i < pruner->count; i++)
        if (part->input->columns[pruner->columns[i]] != NO_COLUMN)
            columns[own.count++] = part->input->columns[pruner->columns[i]];
    return (ops_of(part)->prune(table_part_stored(part), &own, candidates, error) &&
            (!part->stored || !*candidates || live_rows_compact(part, candidates, error))) ||
           FAIL_AT(error, "%s", part->input->name);
}
