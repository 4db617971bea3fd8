#include "host/plan/shape.h"

#include <strings.h>

#include "host/query/column_names.h"

static bool bind_rename(NewName rename, const Schema *schema, ColumnShape *shapes,
                        const char **row_name, Error *error) {
    size_t column = 0;
    if (!schema_resolve(schema, rename.column, &column, error))
        return row_name && strcasecmp(rename.column, "row") == 0 && (*row_name = rename.name);
    ColumnShape *shape = &shapes[column];
    if (shape->is_dropped || shape->name)
        return FAIL(error, "\"%s\" is %s; keep one", rename.column,
                    shape->name ? "given two names" : "also in --drop");
    shape->name = rename.name;
    return true;
}

ColumnShape *shape_bind(const Query *query, const Schema *schema, const char **row_name,
                        Arena *arena, Error *error) {
    ColumnShape *shapes = ARENA_ZEROED(arena, ColumnShape, schema->count, error);
    TRY(shapes);
    for (size_t i = 0, column = 0; i < query->drop.count; i++) {
        TRY(schema_resolve(schema, query->drop.items[i], &column, error) ||
            FAIL_AT(error, "--drop"));
        shapes[column].is_dropped = true;
    }
    for (size_t i = 0; i < query->rename.count; i++)
        if (!bind_rename(query->rename.items[i], schema, shapes, row_name, error)) {
            error_locate(error, "--rename");
            error->unknown_name[0] = '\0'; // no other option has mistaken a new name for an old one
            return NULL;
        }
    return shapes;
}

Field field_renamed(Field field, const char *name) {
    if (name && strcmp(name, field.name) != 0) {
        field.former_name = field.name;
        field.name = name;
    }
    return field;
}

const char *member_name(const char *path, const char *name) {
    size_t size = (size_t)(strrchr(path, '.') + 1 - path);
    return strncasecmp(path, name, size) == 0 && name[size] ? name + size : name;
}

static bool is_within_a_column(const Schema *output, const char *path) {
    for (size_t i = 0; i < output->count; i++) {
        const char *name = field_source_name(&output->fields[i]);
        if (strncasecmp(path, name, strlen(name)) == 0 && path[strlen(name)] == '.')
            return true;
    }
    return false;
}

bool shape_check(const Query *query, const Schema *output, Error *error) {
    if (!output->count && query->drop.count)
        return FAIL(error, "--drop leaves no column");
    for (size_t i = 0; i < query->rename.count; i++) {
        NewName rename = query->rename.items[i];
        size_t uses = 0;
        for (size_t column = schema_first_candidate(output, rename.name); column < output->count;
             column = schema_next_candidate(output, column))
            uses += strcmp(output->fields[column].name, rename.name) == 0;
        if (uses > 1)
            return FAIL(error, "--rename: two columns would be named \"%s\"; drop or rename one",
                        rename.name);
        // In place it serves the files, and a partition's key need not be selected.
        if (!uses && !query->in_place && !is_within_a_column(output, rename.column) &&
            !names_include(query->partition_by, rename.column) &&
            !names_include(query->partition_by, rename.name))
            return FAIL(error, "--rename: \"%s\" is not written; name it in --select too",
                        rename.column);
    }
    return true;
}
