#include "host/dataset/late_columns.h"

#include <strings.h>

static bool comes_from_path(const Dataset *dataset, const char *name) {
    for (const Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count;
         input++)
        for (size_t i = 0; i < input->path_value_count; i++)
            if (strcasecmp(input->path_values[i].key, name) == 0)
                return true;
    return dataset->options.with_filename && strcasecmp(name, "filename") == 0;
}

// As `a.b` is, beside a column `a`.
static bool is_inside_column(const Schema *schema, const char *name) {
    for (const Field *field = schema->fields; field < schema->fields + schema->count; field++) {
        size_t size = strlen(field->name);
        if (strncmp(field->name, name, size) == 0 && name[size] == '.')
            return true;
    }
    return false;
}

bool late_columns_declare(SchemaUnion *joined, Dataset *dataset, Error *error) {
    const ReadOptions *options = &dataset->options;
    size_t first = joined->schema.count;
    for (size_t i = 0; i < options->declared_count && (dataset->has_open_schema || !first); i++) {
        const char *name = options->declared[i].column;
        size_t column = 0;
        Error unknown;
        if (schema_resolve(&joined->schema, name, &column, &unknown) ||
            unknown.kind != ERROR_UNKNOWN_COLUMN || comes_from_path(dataset, name))
            continue;
        Field field = {.name = name, .hidden = is_inside_column(&joined->schema, name)};
        TRY(schema_union_append(joined, field, "--type", true, error));
    }
    for (size_t i = 0; i < dataset->input_count; i++)
        dataset->inputs[i].first_assumed_column =
            dataset->inputs[i].takes_late_columns ? first : NO_COLUMN;
    return true;
}

static bool lacks(const Dataset *dataset, const Input *input, size_t column) {
    return input->columns[column] == NO_COLUMN && !input_path_value(input, column) &&
           !dataset->schema.fields[column].conflict;
}

bool late_columns_number(Dataset *dataset, Error *error) {
    for (Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count; input++) {
        size_t *columns = NULL, own = input->own_column_count;
        for (size_t column = 0; input->takes_late_columns && column < dataset->stored_column_count;
             column++) {
            if (!lacks(dataset, input, column))
                continue;
            // Inputs that are alike share their map.
            if (!columns) {
                TRY(columns = ARENA_ARRAY(&dataset->arena, size_t, dataset->schema.count, error));
                input->columns =
                    memcpy(columns, input->columns, dataset->schema.count * sizeof *columns);
            }
            columns[column] = own++;
        }
    }
    return true;
}

bool late_columns_add(const Dataset *dataset, Input *input, Error *error) {
    Reader *reader = input->reader;
    for (size_t column = 0; input->takes_late_columns && column < dataset->schema.count; column++)
        if (input->columns[column] == reader->schema.count)
            TRY(reader->ops->add_column(reader, &dataset->schema.fields[column], error));
    return true;
}
