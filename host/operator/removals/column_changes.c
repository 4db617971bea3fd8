#include "host/operator/removals/column_changes.h"

#include <strings.h>

#include "host/expr/nodes.h"
#include "host/format/choice.h"
#include "host/format/storage.h"
#include "host/plan/shape.h"

// ---- Binding

static bool add_change(Plan *plan, ColumnChanges *changes, ColumnChange change, Error *error) {
    TRY(ARENA_GROW(&plan->arena, changes->items, changes->count, error));
    changes->items[changes->count++] = change;
    return true;
}

// The leaves of a struct that is replaced have new values too, but go with it.
static bool is_named_by_replace(const Plan *plan, size_t latest) {
    const Query *query = plan->query;
    size_t column = 0;
    for (const Step *step = query->steps; step < query->steps + query->step_count; step++)
        if (step->kind == STEP_REPLACE &&
            schema_resolve(&plan->schema, step->name, &column, &(Error){0}) && column == latest)
            return true;
    return false;
}

static bool bind_replaced(Plan *plan, ColumnChange *change, size_t latest, Error *error) {
    const Field *old = &plan->schema.fields[change->column];
    const Expr *values = plan->definitions[latest];
    const Expr *stored =
        node_column(&(Builder){&plan->arena, old->name, error}, &plan->schema, change->column);
    change->field = plan->schema.fields[latest];
    change->values = new_values_of(plan, values, change->column);
    change->changes_type =
        !type_equal(old->type, values->type) || old->duration != change->field.duration;
    return stored && plan_term(plan, stored, &change->old_values, error) &&
           plan_term(plan, values, &change->new_values, error) &&
           plan_compute(plan, change->old_values, error) &&
           plan_compute(plan, change->new_values, error);
}

static bool is_repeatable(const ColumnChanges *changes, const ColumnChange *change) {
    ColumnList needs = change->new_values.needs;
    for (size_t i = 0; i < needs.count; i++)
        for (const ColumnChange *other = changes->items; other < changes->items + changes->count;
             other++)
            TRY(other == change || other->column != needs.items[i]);
    return change->values != VALUES_DERIVED;
}

// A folder's name would go on showing the old value, or give the column a second meaning.
static bool check_folders(const Plan *plan, const ColumnChanges *changes, const Input *input,
                          Arena *scratch, Error *error) {
    PathValue *folders = NULL;
    size_t count = 0;
    TRY(hive_split_path(input->path, scratch, &folders, &count, error));
    for (const ColumnChange *change = changes->items; change < changes->items + changes->count;
         change++) {
        const char *name = plan->schema.fields[change->column].name, *key = NULL;
        for (size_t i = 0; i < count; i++)
            if (strcasecmp(folders[i].key, name) == 0 ||
                (change->name && strcasecmp(folders[i].key, change->name) == 0))
                key = folders[i].key;
        if (key || input_path_value(input, change->column))
            return FAIL(error,
                        "\"%s\" comes from the path of %s, which stays as it is; write a new "
                        "folder with --partition-by and -o",
                        key ? key : name, input->name);
    }
    return true;
}

static bool check_all_folders(const Plan *plan, const ColumnChanges *changes, Error *error) {
    Arena scratch = {.memory = plan->arena.memory};
    bool is_sound = true;
    for (size_t i = 0; is_sound && changes->count && i < plan->dataset->input_count; i++) {
        is_sound = check_folders(plan, changes, &plan->dataset->inputs[i], &scratch, error);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return is_sound;
}

static bool check_added_column(const Plan *plan, const ColumnShape *shapes, size_t column,
                               Error *error) {
    const Field *field = &plan->schema.fields[column];
    return field->hidden || !shapes[schema_latest(&plan->schema, column)].name ||
           FAIL(error,
                "--rename: the added column \"%s\" is not written to the files; --replace gives "
                "one of theirs new values",
                field->name);
}

// The name that one of the table's columns will have there, which for a struct's field is its path.
static const char *final_name(Plan *plan, const ColumnChange *change, Error *error) {
    const Field *field = &plan->schema.fields[change->column];
    const char *dot = field->hidden ? strrchr(field->name, '.') : NULL;
    return !dot ? change->name
                : arena_format(&plan->arena, error, "%.*s.%s", (int)(dot - field->name),
                               field->name, member_name(field->name, change->name));
}

static bool bind_changes(Plan *plan, ColumnChanges *changes, Error *error) {
    const Query *query = plan->query;
    size_t stored = plan->dataset->schema.count;
    const ColumnShape *shapes =
        shape_bind(query, &plan->schema, query->row_number ? &(const char *){NULL} : NULL,
                   &plan->arena, error);
    TRY(shapes);
    for (int replaces = 1; replaces >= 0; replaces--) {
        for (size_t column = 0; column < stored; column++) {
            size_t latest = schema_latest(&plan->schema, column);
            const Field *field = &plan->schema.fields[latest];
            ColumnChange change = {column, shapes[latest].is_dropped, .name = shapes[latest].name};
            if (change.name && strcmp(change.name, field->name) == 0)
                change.name = NULL;
            bool is_replaced =
                field->has_new_values && !change.is_dropped && is_named_by_replace(plan, latest);
            if (is_replaced == replaces && (is_replaced || change.is_dropped || change.name))
                TRY((!change.name || (change.final_name = final_name(plan, &change, error))) &&
                    (!is_replaced || bind_replaced(plan, &change, latest, error)) &&
                    add_change(plan, changes, change, error));
        }
        changes->replaced = replaces ? changes->count : changes->replaced;
    }
    for (size_t i = 0; i < changes->replaced; i++)
        changes->items[i].is_repeatable = is_repeatable(changes, &changes->items[i]);
    for (size_t column = stored; column < plan->schema.count; column++)
        TRY(check_added_column(plan, shapes, column, error));
    return check_all_folders(plan, changes, error);
}

bool column_changes_bind(Plan *plan, ColumnChanges *changes, Error *error) {
    *changes = (ColumnChanges){0};
    return !query_changes_columns(plan->query) || bind_changes(plan, changes, error) ||
           FAIL_AT(error, "--in-place");
}

// ---- One file

static const Field *own_field(const Input *input, size_t column) {
    size_t own = input->columns[column];
    return own >= input->own_column_count ? NULL : &input->reader->schema.fields[own];
}

// The table's type may be wider than a file's, or be that of --type or --tz.
static bool keeps_own_type(const Dataset *dataset, const ColumnChange *change, Type own) {
    Type type = change->field.type;
    if (change->changes_type)
        return false;
    return change->values == VALUES_OWN || type_equal(own, type) ||
           (dataset->declared[change->column] && own.kind == TYPE_STRING) ||
           types_differ_in_name_only(own, type);
}

PatchKind patch_kind(const Dataset *dataset, const ColumnChange *change, const Input *input) {
    const Field *own = own_field(input, change->column);
    if (!own)
        return PATCH_NONE;
    if (input->is_text)
        return PATCH_FIELDS;
    return keeps_own_type(dataset, change, own->type) ? PATCH_VALUES : PATCH_COLUMN;
}

bool change_alters_schema(const Dataset *dataset, const ColumnChange *change, const Input *input) {
    const Field *own = own_field(input, change->column);
    if (!own || change->is_dropped || change->name)
        return own;
    if (input->is_text)
        return false;
    bool changes_type =
        patch_kind(dataset, change, input) == PATCH_COLUMN && change->changes_type &&
        (!type_equal(own->type, change->field.type) || own->duration != change->field.duration);
    return changes_type || !storage_stays(own, change->values);
}

static const ColumnChange *change_of(const ColumnChanges *changes, size_t column) {
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].column == column)
            return &changes->items[i];
    return NULL;
}

static bool check_new_name(const Plan *plan, const ColumnChanges *changes,
                           const ColumnChange *change, const Input *input, Error *error) {
    bool is_hidden = own_field(input, change->column)->hidden;
    size_t holder = schema_find(&plan->dataset->schema, change->final_name);
    const Field *held = holder == NO_COLUMN ? NULL : own_field(input, holder);
    const ColumnChange *fate = held ? change_of(changes, holder) : NULL;
    bool is_taken =
        held && held->hidden == is_hidden && !(fate && (fate->is_dropped || fate->name));
    for (const ColumnChange *other = changes->items; other < change; other++)
        is_taken |= other->name && own_field(input, other->column) &&
                    strcmp(other->final_name, change->final_name) == 0;
    return !is_taken || FAIL(error, "two of its columns would be named \"%s\"; drop or rename one",
                             change->final_name);
}

static bool check_file(const Plan *plan, const ColumnChanges *changes, const Input *input,
                       Error *error) {
    const Reader *reader = input->reader;
    size_t left = 0;
    for (size_t i = 0; i < reader->schema.count; i++)
        left += !reader->schema.fields[i].hidden;
    for (const ColumnChange *change = changes->items; change < changes->items + changes->count;
         change++) {
        const Field *own = own_field(input, change->column);
        if (!own)
            continue;
        if (!format_names_columns(reader->format))
            return FAIL(error, "it is %s, which has no columns to change; write a new file with -o",
                        reader->format->name);
        if (own->labels_rows)
            return FAIL(error,
                        "it has the pandas index \"%s\" only as a range; first store it in each "
                        "file, with FILE -p true -o FILE",
                        own->name);
        TRY(!change->name || check_new_name(plan, changes, change, input, error));
        if (change->is_dropped && !own->hidden && !--left)
            return FAIL(error, "--drop would leave it no column");
    }
    return true;
}

bool column_changes_check(const Plan *plan, const ColumnChanges *changes, const Input *input,
                          Error *error) {
    return check_file(plan, changes, input, error) || FAIL_AT(error, "--in-place: %s", input->name);
}
