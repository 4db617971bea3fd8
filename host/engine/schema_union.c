#include "host/engine/schema_union.h"

#include <strings.h>

// The first column of this name that the input has not yet claimed, since names can repeat.
static size_t find_unclaimed(const Schema *schema, size_t known, const bool *claimed, size_t likely,
                             int (*compare)(const char *, const char *), const char *name) {
    if (likely < known && !claimed[likely] && compare(schema->fields[likely].name, name) == 0)
        return likely;
    for (size_t column = 0; column < known; column++)
        if (!claimed[column] && compare(schema->fields[column].name, name) == 0)
            return column;
    return NO_COLUMN;
}

// Text has no type of its own: it can be read as what the other input holds.
static bool join_types(Type ours, bool ours_is_text, Type theirs, bool theirs_is_text,
                       Type *joined) {
    if (type_widen(ours, theirs, joined))
        return true;
    bool numbers = type_is_number(ours) && type_is_number(theirs);
    if (ours_is_text && theirs_is_text) {
        *joined = type_of(numbers ? TYPE_FLOAT64 : TYPE_STRING);
        return true;
    }
    *joined = ours_is_text ? theirs : ours;
    return (ours_is_text || theirs_is_text) && (numbers || joined->kind == TYPE_STRING);
}

static bool join_field(SchemaUnion *joined, size_t column, const Field *theirs, Input *input,
                       Error *error) {
    Field *ours = &joined->schema.fields[column];
    bool is_text = input->reader->ops->adopt_type != NULL;
    Type type;
    if (!join_types(ours->type, !joined->typed_by[column], theirs->type, is_text, &type))
        return FAIL(error, "column \"%s\" is %s in %s but %s in %s, and no type holds both",
                    ours->name, type_name(ours->type).text, joined->given_by[column],
                    type_name(theirs->type).text, input->name);
    bool required = ours->required && theirs->required;
    bool provisional = (ours->provisional || theirs->provisional) && type.kind != TYPE_STRING;
    if (!type_equal(type, ours->type)) {
        *ours = type_equal(type, theirs->type)
                    ? *theirs
                    : (Field){.name = ours->name, .type = type, .hidden = ours->hidden};
        joined->given_by[column] = input->name;
        input->stays_open = true;
    }
    if (ours->origin.format && type.kind != TYPE_OPAQUE &&
        !(theirs->origin.format && strcmp(theirs->origin.format, ours->origin.format) == 0 &&
          theirs->origin.variant == ours->origin.variant && type_equal(type, theirs->type)))
        ours->origin = (Origin){0};
    ours->required = required;
    ours->provisional = provisional;
    if (!is_text)
        joined->typed_by[column] = input->name;
    return true;
}

static bool add_field(SchemaUnion *joined, Field field, Input *input, Error *error) {
    size_t column = joined->schema.count;
    TRY(ARENA_GROW(joined->arena, joined->given_by, column, error) &&
        ARENA_GROW(joined->arena, joined->typed_by, column, error));
    joined->given_by[column] = input->name;
    joined->typed_by[column] = input->reader->ops->adopt_type ? NULL : input->name;
    input->stays_open = true;
    return schema_add(&joined->schema, field, joined->arena, error);
}

bool schema_union_add(SchemaUnion *joined, Input *input, Error *error) {
    const Schema *own = &input->reader->schema;
    size_t known = joined->schema.count;
    bool *claimed = ARENA_ZEROED(joined->arena, bool, known, error);
    // Until schema_union_finish, this maps the other way.
    TRY(claimed && (input->columns = ARENA_ARRAY(joined->arena, size_t, own->count, error)));
    input->own_column_count = own->count;
    for (size_t i = 0; i < own->count; i++) {
        size_t column =
            find_unclaimed(&joined->schema, known, claimed, i, strcmp, own->fields[i].name);
        input->columns[i] = column;
        if (column != NO_COLUMN) {
            claimed[column] = true;
            TRY(join_field(joined, column, &own->fields[i], input, error));
        }
    }
    for (size_t i = 0; i < own->count; i++) {
        if (input->columns[i] != NO_COLUMN)
            continue;
        const char *name = own->fields[i].name;
        size_t twin = find_unclaimed(&joined->schema, known, claimed, i, strcasecmp, name);
        if (twin != NO_COLUMN)
            return FAIL(
                error,
                "column \"%s\" of %s and \"%s\" of %s differ only in letter case; rename one",
                joined->schema.fields[twin].name, joined->given_by[twin], name, input->name);
        input->columns[i] = joined->schema.count;
        TRY(add_field(joined, own->fields[i], input, error));
    }
    return true;
}

bool schema_union_finish(SchemaUnion *joined, Input *inputs, size_t count, Error *error) {
    for (Input *input = inputs; input < inputs + count; input++) {
        size_t *own_columns = ARENA_ARRAY(joined->arena, size_t, joined->schema.count, error);
        TRY(own_columns);
        for (size_t column = 0; column < joined->schema.count; column++)
            own_columns[column] = NO_COLUMN;
        for (size_t own = 0; own < input->own_column_count; own++)
            own_columns[input->columns[own]] = own;
        for (size_t column = 0; column < joined->schema.count; column++)
            joined->schema.fields[column].required &= own_columns[column] != NO_COLUMN;
        input->columns = own_columns;
    }
    return true;
}
