#include "host/dataset/schema_union.h"

#include <strings.h>

#include "host/dataset/column_meaning.h"
#include "host/dataset/path_columns.h"
#include "host/format/text/signs.h"
#include "host/table/nested/convert.h"
#include "host/table/nested/type.h"
#include "host/zone/zone.h"

// The first column of this name that the input has not yet claimed, since names can repeat.
static size_t find_unclaimed(const Schema *schema, size_t known, const bool *claimed, size_t likely,
                             int (*compare)(const char *, const char *), const char *name) {
    if (likely < known && !(claimed && claimed[likely]) &&
        compare(schema->fields[likely].name, name) == 0)
        return likely;
    for (size_t column = schema_first_candidate(schema, name); column < known;
         column = schema_next_candidate(schema, column))
        if (!(claimed && claimed[column]) && compare(schema->fields[column].name, name) == 0)
            return column;
    return NO_COLUMN;
}

static bool is_whole_beside_float(Type whole, Type real) {
    return type_is_number(whole) && type_domain(whole) == DOMAIN_INTEGER && !whole.scale &&
           whole.kind != TYPE_IPV4 && type_domain(real) == DOMAIN_REAL;
}

bool joint_type(Type a, Type b, Type *joint) {
    if (type_widen(a, b, joint))
        return true;
    *joint = type_of(TYPE_FLOAT64);
    return is_whole_beside_float(a, b) || is_whole_beside_float(b, a);
}

// Text has no type of its own: it can be read as what the other input holds.
static bool join_types(Type ours, bool ours_is_text, Type theirs, bool theirs_is_text,
                       Type *joined) {
    if (ours.kind == TYPE_TIMESTAMP && theirs.kind == TYPE_TIMESTAMP && ours.label &&
        theirs.label && ours_is_text != theirs_is_text)
        ours.label = theirs.label = ours_is_text ? theirs.label : ours.label;
    if (joint_type(ours, theirs, joined))
        return true;
    bool numbers = type_is_number(ours) && type_is_number(theirs);
    if (ours_is_text && theirs_is_text) {
        *joined = type_of(numbers ? TYPE_FLOAT64 : TYPE_STRING);
        return true;
    }
    *joined = ours_is_text ? theirs : ours;
    return (ours_is_text || theirs_is_text) &&
           (numbers || joined->kind == TYPE_STRING || joined->kind == TYPE_IPV4);
}

static bool same_origin(Origin a, Origin b) {
    return a.format && b.format && strcmp(a.format, b.format) == 0 && a.variant == b.variant;
}

// `message` is NULL if making it failed.
static bool set_conflict(Field *field, const char *label, const char *message) {
    *field = (Field){.name = field->name,
                     .type = {.kind = TYPE_OPAQUE, .label = label},
                     .hidden = field->hidden,
                     .conflict = message};
    return message;
}

static bool record_type_conflict(SchemaUnion *joined, size_t column, const Field *theirs,
                                 const char *source, Error *error) {
    Field *ours = &joined->schema.fields[column];
    const char *why = ours->duration && theirs->duration     ? "and units are not converted"
                      : type_equal(ours->type, theirs->type) ? "which store it in different ways"
                                                             : "and no type holds both";
    const char *hint = ours->hint ? ours->hint : theirs->hint;
    return set_conflict(
        ours, "of differing types",
        arena_format(joined->arena, error,
                     "column \"%s\" is %s in %s but %s in %s, %s%s%s; leave it out with --select",
                     ours->name, field_type_name(ours).text, joined->given_by[column],
                     field_type_name(theirs).text, source, why, hint ? ": " : "",
                     hint ? hint : ""));
}

static bool record_system_conflict(SchemaUnion *joined, size_t column, const Field *theirs,
                                   const char *source, Error *error) {
    Field *ours = &joined->schema.fields[column];
    return set_conflict(
        ours, "in differing reference systems",
        arena_format(joined->arena, error,
                     "column \"%s\" has geometries in %.300s in %s but in %.300s in %s, and "
                     "reference systems are not converted; leave it out with --select",
                     ours->name, ours->geometry.system, joined->given_by[column],
                     theirs->geometry.system, source));
}

// Which of two inputs are text.
typedef struct Sides {
    bool ours_is_text, theirs_is_text;
} Sides;

static bool join_leaves(const void *context, Type ours, Type theirs, Type *joined) {
    const Sides *sides = context;
    if (ours.kind != TYPE_OPAQUE && theirs.kind != TYPE_OPAQUE)
        return join_types(ours, sides->ours_is_text, theirs, sides->theirs_is_text, joined);
    *joined = type_of(TYPE_STRING);
    return sides->ours_is_text && sides->theirs_is_text;
}

// Opaque values of one type may still mean different things, as those of two extensions do.
static bool join_fields(SchemaUnion *joined, const Field *ours, const Field *theirs, Sides sides,
                        Type *type, bool *is_joined, Error *error) {
    Type a = text_field_type_beside(ours, theirs->type);
    Type b = text_field_type_beside(theirs, ours->type);
    *type = a;
    if (a.kind == TYPE_OPAQUE && type_equal(a, b)) {
        *is_joined = !ours->origin.format || same_origin(ours->origin, theirs->origin);
    } else if (type_is_nested(a) && type_is_nested(b)) {
        TRY(nested_join(a, b, join_leaves, &sides, joined->arena, type, error));
        *is_joined = type->kind != TYPE_NULL || join_leaves(&sides, a, b, type);
    } else {
        *is_joined = a.kind == TYPE_NULL || b.kind == TYPE_NULL
                         ? join_types(a, sides.ours_is_text, b, sides.theirs_is_text, type)
                         : join_leaves(&sides, a, b, type);
    }
    return true;
}

static Duration join_durations(const Field *ours, const Field *theirs) {
    if (ours->type.kind == TYPE_NULL)
        return theirs->duration;
    return theirs->duration || theirs->type.kind == TYPE_NULL ? ours->duration : NO_DURATION;
}

// Text has no zone of its own: it takes that of the typed inputs.
static bool record_zone_conflict(SchemaUnion *joined, size_t column, const Field *theirs,
                                 const char *source, bool is_text, Error *error) {
    Field *ours = &joined->schema.fields[column];
    const char *a = ours->type.label, *b = theirs->type.label;
    if (ours->zone_conflict || is_text || !joined->typed_by[column] || !a || !b ||
        strcmp(a, b) == 0 || (zone_is_utc(a) && zone_is_utc(b)))
        return true;
    return (ours->zone_conflict = arena_format(
                joined->arena, error,
                "column \"%s\" has the time zone %.64s in %s but %.64s in %s, and the result "
                "depends on the zone; choose one with --tz",
                ours->name, a, joined->typed_by[column], b, source));
}

bool schema_union_join(SchemaUnion *joined, size_t column, const Field *theirs, const char *source,
                       bool is_text, Error *error) {
    Field *ours = &joined->schema.fields[column];
    if (ours->conflict)
        return true;
    bool is_theirs = false;
    if (text_fields_join(ours, theirs, &is_theirs)) {
        joined->given_by[column] = is_theirs ? source : joined->given_by[column];
        return true;
    }
    if (systems_differ(ours, theirs))
        return record_system_conflict(joined, column, theirs, source, error);
    Type type;
    bool is_joined = false;
    TRY(join_fields(joined, ours, theirs, (Sides){!joined->typed_by[column], is_text}, &type,
                    &is_joined, error));
    if (!is_joined || (ours->duration && theirs->duration && ours->duration != theirs->duration))
        return record_type_conflict(joined, column, theirs, source, error);
    TRY(type.kind != TYPE_TIMESTAMP ||
        record_zone_conflict(joined, column, theirs, source, is_text, error));
    const char *zone_conflict = ours->zone_conflict;
    Duration duration = join_durations(ours, theirs);
    bool required = ours->required && theirs->required;
    bool adds_nothing = ours->type.kind == TYPE_NULL || theirs->type.kind == TYPE_NULL;
    TextDoubt doubt = adds_nothing ? MAX(ours->doubt, theirs->doubt) : NO_DOUBT;
    bool provisional =
        (ours->provisional || theirs->provisional) && (type.kind != TYPE_STRING || doubt);
    if (!type_equal(type, ours->type)) {
        *ours = type_equal(type, theirs->type)
                    ? *theirs
                    : (Field){.name = ours->name, .type = type, .hidden = ours->hidden};
        joined->given_by[column] = source;
    }
    if (type.kind != TYPE_OPAQUE &&
        !(same_origin(ours->origin, theirs->origin) && type_equal(type, theirs->type)))
        ours->origin = (Origin){0};
    if (join_meanings(ours, theirs))
        joined->given_by[column] = source;
    ours->zone_conflict = zone_conflict;
    ours->duration = duration;
    ours->required = required;
    ours->provisional = provisional;
    ours->doubt = doubt;
    ours->signs.are_known = false;
    if (!is_text && theirs->type.kind != TYPE_NULL)
        joined->typed_by[column] = source;
    return true;
}

bool schema_union_append(SchemaUnion *joined, Field field, const char *source, bool is_text,
                         Error *error) {
    size_t column = joined->schema.count;
    TRY(ARENA_GROW(joined->arena, joined->given_by, column, error) &&
        ARENA_GROW(joined->arena, joined->typed_by, column, error));
    joined->given_by[column] = source;
    joined->typed_by[column] = is_text || field.type.kind == TYPE_NULL ? NULL : source;
    return schema_add(&joined->schema, field, joined->arena, error);
}

bool schema_union_check_case(SchemaUnion *joined, const bool *claimed, size_t known, Error *error) {
    size_t last = joined->schema.count - 1;
    Field *fields = joined->schema.fields;
    size_t twin = find_unclaimed(&joined->schema, known, claimed, 0, strcasecmp, fields[last].name);
    if (twin == NO_COLUMN)
        return true;
    const char *label = "named in differing letter case";
    const char *message = arena_format(
        joined->arena, error,
        "column \"%s\" of %s and \"%s\" of %s differ only in letter case; rename one, or leave "
        "both out with --select",
        fields[twin].name, joined->given_by[twin], fields[last].name, joined->given_by[last]);
    return set_conflict(&fields[twin], label, message) &&
           set_conflict(&fields[last], label, message);
}

// Fills `columns` with the table's column for each of the input's.
static bool join_columns(SchemaUnion *joined, Input *input, size_t *columns, bool *claimed,
                         Error *error) {
    const Schema *own = &input_outline(input)->schema;
    size_t known = joined->schema.count;
    for (size_t i = 0; i < own->count; i++) {
        columns[i] =
            find_unclaimed(&joined->schema, known, claimed, i, strcmp, own->fields[i].name);
        if (columns[i] == NO_COLUMN)
            continue;
        claimed[columns[i]] = true;
        TRY(schema_union_join(joined, columns[i], &own->fields[i], input->name, input->is_text,
                              error));
        input->keeps_reader |= joined->given_by[columns[i]] == input->name;
    }
    for (size_t i = 0; i < own->count; i++) {
        if (columns[i] != NO_COLUMN)
            continue;
        columns[i] = joined->schema.count;
        input->keeps_reader = true;
        TRY(schema_union_append(joined, own->fields[i], input->name, input->is_text, error) &&
            schema_union_check_case(joined, claimed, known, error));
    }
    return true;
}

// Until schema_union_finish, an input's `columns` map the other way. Most inputs are like the one
// before, and share them.
static bool keep_columns(SchemaUnion *joined, Input *input, const size_t *columns, Error *error) {
    const Input *previous = joined->previous;
    size_t count = input->own_column_count = input_outline(input)->schema.count;
    joined->previous = input;
    if (previous && previous->own_column_count == count && !previous->logged && !input->logged &&
        memcmp(previous->columns, columns, count * sizeof *columns) == 0) {
        input->columns = previous->columns;
        return true;
    }
    size_t *kept = ARENA_ARRAY(joined->arena, size_t, count, error);
    TRY(kept);
    input->columns = memcpy(kept, columns, count * sizeof *columns);
    return true;
}

bool schema_union_add(SchemaUnion *joined, Input *input, Error *error) {
    const Input *previous = joined->previous;
    const Reader *outline = input_outline(input);
    if (previous && input->logged && input_outline(previous) == outline) {
        input->columns = previous->columns;
        input->own_column_count = previous->own_column_count;
        return true;
    }
    if (previous)
        metadata_dispute(joined->metadata, outline->metadata);
    else
        joined->metadata = outline->metadata;
    Arena scratch = {.memory = joined->arena->memory};
    bool *claimed = ARENA_ZEROED(&scratch, bool, joined->schema.count, error);
    size_t *columns = ARENA_ARRAY(&scratch, size_t, outline->schema.count, error);
    bool added = claimed && columns && join_columns(joined, input, columns, claimed, error) &&
                 keep_columns(joined, input, columns, error);
    arena_free(&scratch);
    return added && (input->logged || path_columns_find(input, joined->arena, error));
}

// Columns match by name, so the rows of a file without a header would get columns of their own.
static bool check_guessed_names(const SchemaUnion *joined, const Input *input,
                                const size_t *own_columns, Error *error) {
    for (size_t column = 0; input->own_column_count && column < joined->schema.count; column++)
        if (own_columns[column] == NO_COLUMN &&
            (joined->schema.fields[column].signs.seen & SHOWS_GUESSED_NAME))
            return FAIL(error,
                        "%s seems to have no header, so its columns cannot be matched with those "
                        "of %s; give every file a header, or pass --no-header if none has one, or "
                        "--skip 0 if all do",
                        joined->given_by[column], input->name);
    return true;
}

static const size_t *turn_map(SchemaUnion *joined, const Input *input, Error *error) {
    size_t *own_columns = ARENA_ARRAY(joined->arena, size_t, joined->schema.count, error);
    TRY(own_columns);
    for (size_t column = 0; column < joined->schema.count; column++)
        own_columns[column] = NO_COLUMN;
    for (size_t own = 0; own < input->own_column_count; own++)
        own_columns[input->columns[own]] = own;
    // A log's schema has its partition columns too, whose values only the log gives.
    for (size_t i = 0; input->logged && i < input->path_value_count; i++)
        own_columns[input->path_values[i].column] = NO_COLUMN;
    for (size_t column = 0; column < joined->schema.count; column++)
        joined->schema.fields[column].required &= own_columns[column] != NO_COLUMN;
    return check_guessed_names(joined, input, own_columns, error) ? own_columns : NULL;
}

bool schema_union_finish(SchemaUnion *joined, Input *inputs, size_t count, Error *error) {
    TRY(path_columns_add(joined, inputs, count, error));
    const size_t *shared = NULL, *turned = NULL;
    for (Input *input = inputs; input < inputs + count; input++) {
        if (input->columns != shared)
            TRY(turned = turn_map(joined, input, error));
        shared = input->columns;
        input->columns = turned;
    }
    return true;
}
