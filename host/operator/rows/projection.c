#include "host/operator/rows/projection.h"

#include "host/operator/rows/path_columns.h"
#include "host/operator/rows/row_labels.h"
#include "host/operator/rows/struct_fields.h"
#include "host/operator/sort/order.h"

static bool project(Plan *plan, Projection *projection, Field field, Term term, Error *error) {
    TRY(ARENA_GROW(&plan->arena, projection->terms, projection->schema.count, error));
    projection->terms[projection->schema.count] = term;
    field.hidden = false;
    return schema_add(&projection->schema, field, &plan->arena, error);
}

// Not through the binder, which refuses a column that it cannot compute on.
static bool column_term(Plan *plan, size_t column, Term *term, Error *error) {
    Expr plain = {.kind = EXPR_COLUMN, .type = plan->schema.fields[column].type, .column = column};
    const Expr *expr =
        plan->definitions[column] ? plan->definitions[column] : PLAN_NEW(plan, plain, error);
    return expr && plan_term(plan, expr, term, error);
}

static bool project_column(Plan *plan, Projection *projection, const ColumnShape *shapes,
                           size_t column, Error *error) {
    Field field = plan->schema.fields[column];
    if (field.conflict)
        return FAIL(error, "%s", field.conflict);
    Term term;
    return column_term(plan, column, &term, error) &&
           struct_fields_bind(plan, shapes, column, &field, &term, error) &&
           project(plan, projection, field_renamed(field, shapes[column].name), term, error);
}

static bool check_unique(const Schema *schema, size_t column, const char *flag, Error *error) {
    const char *name = schema->fields[column].name;
    for (size_t other = 0; other < schema->count; other++)
        if (other != column && strcmp(schema->fields[other].name, name) == 0)
            return FAIL(error,
                        "%s adds a column \"%s\", but there is one already; leave that one "
                        "out with --select or --drop, or --rename it",
                        flag, name);
    return true;
}

static bool bind_selected(Plan *plan, const ColumnShape *shapes, Projection *rows, Error *error) {
    Names names = plan->query->select;
    bool *is_named = ARENA_ZEROED(&plan->arena, bool, plan->schema.count, error);
    TRY(is_named);
    for (size_t i = 0, column = 0; i < names.count; i++) {
        if (!plan_find_column(plan, names.items[i], &column, error))
            return FAIL_AT(error, "--select");
        if (is_named[column])
            return FAIL(error, "--select: \"%s\" is named twice; copy a column with --add",
                        names.items[i]);
        is_named[column] = true;
        TRY(shapes[column].is_dropped || project_column(plan, rows, shapes, column, error));
    }
    return true;
}

static bool bind_all(Plan *plan, const Destinations *destinations, const ColumnShape *shapes,
                     Projection *rows, Error *error) {
    for (size_t column = 0; column < plan->schema.count; column++) {
        const Field *field = &plan->schema.fields[column];
        size_t latest = schema_latest(&plan->schema, column);
        // A range in the metadata cannot stand for labels that change.
        bool is_written = !field->hidden || labels_need_storing(plan, destinations, field) ||
                          (field->labels_rows && (latest != column || shapes[latest].name) &&
                           column < plan->dataset->schema.count);
        if (is_written && !shapes[latest].is_dropped)
            TRY(project_column(plan, rows, shapes, latest, error));
    }
    return true;
}

// For a writer that edits members.
static bool bind_members(Plan *plan, const ColumnShape *shapes, Projection *rows, Error *error) {
    for (size_t column = 0; column < plan->dataset->stored_column_count; column++) {
        size_t latest = schema_latest(&plan->schema, column);
        const Field *field = &plan->schema.fields[latest];
        const char *name = shapes[latest].name;
        if (name && plan->schema.fields[column].hidden)
            name = member_name(field->name, name);
        Term term;
        TRY(shapes[latest].is_dropped ||
            (column_term(plan, latest, &term, error) &&
             project(plan, rows, field_renamed(*field, name), term, error)));
    }
    return true;
}

static bool bind_rows(Plan *plan, Destinations *destinations, const ColumnShape *shapes,
                      const char *row_name, Projection *rows, Error *error) {
    const Query *query = plan->query;
    if (destinations_edit_members(destinations))
        return bind_members(plan, shapes, rows, error);
    rows->row_number = query->row_number;
    if (query->row_number)
        TRY(project(plan, rows,
                    field_renamed((Field){.name = "row", .type = type_of(TYPE_INT64)}, row_name),
                    (Term){0}, error));
    for (size_t column = 0; column < plan->dataset->schema.count; column++)
        destinations->drops_labels |= plan->schema.fields[column].labels_rows &&
                                      shapes[schema_latest(&plan->schema, column)].is_dropped;
    TRY(query->select.count ? bind_selected(plan, shapes, rows, error)
                            : bind_all(plan, destinations, shapes, rows, error));
    return shape_check(query, &rows->schema, error) &&
           (!query->row_number || check_unique(&rows->schema, 0, "--row-number", error));
}

static bool bind_failed_rows(Plan *plan, const Projection *rows, Projection *failed, Error *error) {
    failed->row_number = rows->row_number;
    for (size_t i = 0; i < rows->schema.count; i++)
        TRY(project(plan, failed, rows->schema.fields[i], rows->terms[i], error));
    return project(plan, failed, (Field){.name = "failed_rules", .type = type_of(TYPE_STRING)},
                   (Term){0}, error) &&
           check_unique(&failed->schema, failed->schema.count - 1, "--failed", error);
}

// It is as much a part of the output as of the input, so either name will do.
static const char *name_before_renaming(const Plan *plan, const char *name) {
    const NewNames *renames = &plan->query->rename;
    for (size_t i = 0; schema_find(&plan->schema, name) == NO_COLUMN && i < renames->count; i++)
        if (strcmp(renames->items[i].name, name) == 0)
            return renames->items[i].column;
    return name;
}

static bool bind_partition_keys(Plan *plan, const ColumnShape *shapes, Projection *keys,
                                Error *error) {
    Names names = plan->query->partition_by;
    for (size_t i = 0; i < names.count; i++) {
        size_t column = 0;
        TRY(plan_column(plan, name_before_renaming(plan, names.items[i]), &column, error));
        const char *name = field_renamed(plan->schema.fields[column], shapes[column].name).name;
        if (schema_find(&keys->schema, name) != NO_COLUMN)
            return FAIL(error, "\"%s\" is named twice", name);
        if (!*name)
            return FAIL(error, "a folder's key needs a name; give the column one with --rename");
        TRY(project_column(plan, keys, shapes, column, error));
    }
    return true;
}

static bool bind_partitioned_rows(Plan *plan, const ColumnShape *shapes, const Projection *rows,
                                  Projection *partitioned, Error *error) {
    Projection keys = {0};
    if (!bind_partition_keys(plan, shapes, &keys, error))
        return FAIL_AT(error, "--partition-by");
    *partitioned = (Projection){.row_number = rows->row_number, .key_count = keys.schema.count};
    for (size_t i = 0; i < rows->schema.count; i++) {
        const Field *field = &rows->schema.fields[i];
        size_t key = schema_find(&keys.schema, field->name);
        if (key == NO_COLUMN ||
            strcmp(field_source_name(&keys.schema.fields[key]), field_source_name(field)) != 0)
            TRY(project(plan, partitioned, *field, rows->terms[i], error));
    }
    if (!partitioned->schema.count)
        return FAIL(error, "--partition-by leaves no column for the files; keep one, or add -n");
    for (size_t i = 0; i < keys.schema.count; i++)
        TRY(project(plan, partitioned, keys.schema.fields[i], keys.terms[i], error));
    TRY(shape_check(plan->query, &partitioned->schema, error));
    return !rows->row_number || check_unique(&partitioned->schema, 0, "--row-number", error);
}

// For a bitmap the order can only choose the rows, with --top, --offset or --unique.
static bool order_output(Plan *plan, const Destination *destination, const OrderKey *keys,
                         Projection *projection, Error *error) {
    const Query *query = plan->query;
    if (!destination_takes_positions(destination))
        return order_add_to_projection(plan, keys, projection, error);
    bool has_limits = query->top.given || query->offset.value;
    return (has_limits ? query_selects_by_rank(query) : key_columns_given(query->unique)) ||
           FAIL(error, "--sort: %s marks rows, and has no order; choose another format",
                destination->format->name);
}

bool projections_bind(Plan *plan, Destinations *destinations, Error *error) {
    const Query *query = plan->query;
    Projection rows = {0}, failed = {0}, result = {0};
    const OrderKey *keys = NULL;
    TRY(!query_sorts_rows(query) || (keys = order_bind(plan, error)));
    for (size_t i = 0; keys && i < query->sort.count; i++)
        TRY(plan_compute(plan, keys[i].term, error));
    const char *row_name = "row";
    const ColumnShape *shapes =
        shape_bind(query, &plan->schema, query->row_number ? &row_name : NULL, &plan->arena, error);
    TRY(shapes && bind_rows(plan, destinations, shapes, row_name, &rows, error) &&
        (!query->failed || bind_failed_rows(plan, &rows, &failed, error)));
    if (query->partition_by.count)
        TRY(bind_partitioned_rows(plan, shapes, &rows, &result, error));
    else
        result = rows;
    plan->workload.written = (TermList){result.terms, result.schema.count};
    for (Role role = plan->result.count ? ROLE_REST : ROLE_RESULT; role < ROLE_BAD; role++) {
        const Projection *all = role == ROLE_RESULT   ? &result
                                : role == ROLE_FAILED ? &failed
                                                      : &rows;
        if (!query_output_path(query, role))
            continue;
        TRY(leave_out_path_columns(plan, role, all, &plan->outputs[role], error));
        TRY(!keys || role == ROLE_REST ||
            order_output(plan, &destinations->roles[role], keys, &plan->outputs[role], error));
    }
    return true;
}
