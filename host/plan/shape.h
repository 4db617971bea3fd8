// What --drop and --rename make of a table's columns, be it rows or a summary.
#pragma once

#include "host/query/query.h"

typedef struct ColumnShape {
    bool is_dropped;
    const char *name; // NULL if it keeps its own
} ColumnShape;

// Gives an item for each column. If `row_name` is not NULL, the output also has row numbers, and
// it gets their name.
MUST_USE ColumnShape *shape_bind(const Query *query, const Schema *schema, const char **row_name,
                                 Arena *arena, Error *error);

Field field_renamed(Field field, const char *name);

// What a struct's field is called within it after `--rename path=name`, where the name may be a
// path.
const char *member_name(const char *path, const char *name);

// Fails if the output is left without a column, or a new name is not on exactly one.
MUST_USE bool shape_check(const Query *query, const Schema *output, Error *error);
