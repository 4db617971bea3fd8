#include "host/dataset/logged_input.h"

#include <inttypes.h>

#include "host/dataset/catalog/logged_tables.h"
#include "host/dataset/schema_union.h"
#include "host/format/choice.h"

static bool add_input(Dataset *dataset, const SnapshotFile *file, Error *error) {
    size_t count = file->partition_values ? file->snapshot->partition_count : 0;
    PathValue *values = count ? ARENA_ARRAY(&dataset->arena, PathValue, count, error) : NULL;
    TRY((values || !count) &&
        ARENA_GROW(&dataset->arena, dataset->inputs, dataset->input_count, error));
    for (size_t i = 0; i < count; i++)
        values[i] = file->partition_values[i];
    dataset->inputs[dataset->input_count++] =
        (Input){.path = file->path,
                .name = file->path,
                .logged = file,
                .path_values = values,
                .path_value_count = count,
                .is_repeatable = true,
                .has_rows = file->has_rows,
                .rows = file->has_rows ? file->stored_rows - file->deleted_rows : 0,
                .bytes = file->bytes,
                .status.st_size = (off_t)file->bytes};
    return true;
}

bool logged_inputs_add(Dataset *dataset, const Snapshot *snapshot, Error *error) {
    for (size_t i = 0; i < snapshot->file_count; i++)
        TRY(add_input(dataset, &snapshot->files[i], error));
    if (snapshot->file_count)
        return true;
    SnapshotFile *none = ARENA_ARRAY(&dataset->arena, SnapshotFile, 1, error);
    TRY(none);
    *none = (SnapshotFile){snapshot, snapshot->log_files.items[0], .bytes = 1, .has_rows = true};
    TRY(add_input(dataset, none, error));
    Input *input = &dataset->inputs[dataset->input_count - 1];
    input->name = snapshot->folder;
    input->is_passed_over = true;
    return true;
}

bool logged_input_begin(Input *input, const ReadOptions **options, Error *error) {
    TRY((*options)->given || refuse_special_file(input->path, error));
    Arena arena = {.memory = (*options)->memory};
    OpenLoggedFile *file = input->open_logged = ARENA_ARRAY(&arena, OpenLoggedFile, 1, error);
    TRY(file);
    *file = (OpenLoggedFile){.options = **options, .arena = arena};
    file->options.format = format_of_table_files();
    file->options.column_map = &input->logged->snapshot->column_map;
    file->options.is_reopened = false;
    *options = &file->options;
    return true;
}

bool logged_input_complete(Input *input, Error *error) {
    const SnapshotFile *logged = input->logged;
    OpenLoggedFile *file = input->open_logged;
    uint64_t rows = input->reader->total_rows;

    if (input->has_rows && rows != input->rows + logged->deleted_rows)
        return FAIL(error, "it has %" PRIu64 " rows, but its table's log says %" PRIu64, rows,
                    input->rows + logged->deleted_rows);
    TRY(!logged->deleted_rows ||
        ((file->deleted = bitmap_new(rows, false, &file->arena, error)) &&
         logged->snapshot->ops->find_deleted(logged, rows, &file->options, file->deleted, error)));
    if (!input->has_rows) {
        input->has_rows = true;
        input->rows = rows - logged->deleted_rows;
    }
    return true;
}

static const size_t *outline_columns(const Input *input) {
    const OpenLoggedFile *file = input->open_logged;
    return file && file->outline_columns ? file->outline_columns : input->columns;
}

void logged_input_end(Input *input) {
    OpenLoggedFile *file = input->open_logged;
    if (!file)
        return;
    input->columns = outline_columns(input);
    input->own_column_count = input->logged->snapshot->outline.schema.count;
    input->open_logged = NULL;
    Arena arena = file->arena;
    arena_free(&arena);
}

void logged_input_fork(Input *copy) {
    copy->columns = outline_columns(copy);
    copy->open_logged = NULL;
    copy->is_passed_over |= !copy->logged->snapshot->file_count;
}

// A column's name may have a dot, as that of a struct's field does.
static size_t find_field(const Schema *schema, const Field *field) {
    for (size_t column = schema_first_candidate(schema, field->name); column < schema->count;
         column = schema_next_candidate(schema, column))
        if (schema->fields[column].hidden == field->hidden &&
            strcmp(schema->fields[column].name, field->name) == 0)
            return column;
    return NO_COLUMN;
}

// Nested values are checked as they are converted.
static bool reads_as(Type stored, Type logged) {
    Type wider;
    return (type_is_nested(stored) && type_is_nested(logged)) ||
           (joint_type(stored, logged, &wider) && type_equal(wider, logged));
}

bool logged_input_find_columns(Input *input, const Schema *table, Error *error) {
    OpenLoggedFile *file = input->open_logged;
    if (file->outline_columns)
        return true;
    const Schema *outline = &input->logged->snapshot->outline.schema, *own = &input->reader->schema;
    size_t *columns = ARENA_ARRAY(&file->arena, size_t, table->count, error);
    TRY(columns);
    for (size_t column = 0; column < table->count; column++) {
        size_t place = input->columns[column];
        const Field *logged = place == NO_COLUMN ? NULL : &outline->fields[place];
        columns[column] =
            logged && logged->type.kind != TYPE_NULL ? find_field(own, logged) : NO_COLUMN;
        if (logged && columns[column] != NO_COLUMN &&
            !reads_as(own->fields[columns[column]].type, logged->type))
            return FAIL(error, "%s: column \"%s\" is %s, but its table's log says %s", input->name,
                        logged->name, type_name(own->fields[columns[column]].type).text,
                        type_name(logged->type).text);
    }
    file->outline_columns = input->columns;
    input->columns = columns;
    input->own_column_count = own->count;
    return true;
}

bool logged_input_statistics(const Input *input, size_t column, Type type, Arena *arena,
                             Statistics *statistics, Error *error) {
    const SnapshotFile *file = input->logged;
    size_t place = outline_columns(input)[column];
    Type logged = file->snapshot->outline.schema.fields[place].type;
    *statistics = (Statistics){0};
    // With another type, as from --type, a value may fail the job, which statistics must not hide.
    return logged.kind != type.kind || logged.scale != type.scale ||
           file->snapshot->ops->statistics(file, place, arena, statistics, error);
}
