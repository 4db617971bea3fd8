#include "host/operator/rows/projection.h"

#include "host/operator/rows/path_columns.h"
#include "host/operator/rows/row_labels.h"
#include "host/operator/sort/order.h"

static bool project(Plan *plan, Projection *projection, Field field, Term term, Error *error) {
    TRY(ARENA_GROW(&plan->arena, projection->terms, projection->schema.count, error));
    projection->terms[projection->schema.count] = term;
    field.hidden = false;
    return schema_add(&projection->schema, field, &plan->arena, error);
}

static bool project_column(Plan *plan, Projection *projection, size_t column, Error *error) {
    Field field = plan->schema.fields[column];
    if (field.conflict)
        return FAIL(error, "%s", field.conflict);
    // Not through the binder, which refuses a column that it cannot compute on.
    Expr *plain = ARENA_ARRAY(&plan->arena, Expr, 1, error);
    TRY(plain);
    *plain = (Expr){.kind = EXPR_COLUMN, .type = field.type, .column = column};
    Term term;
    return plan_term(plan, plan->definitions[column] ? plan->definitions[column] : plain, &term,
                     error) &&
           project(plan, projection, field, term, error);
}

static bool check_unique(const Schema *schema, size_t column, const char *flag, Error *error) {
    const char *name = schema->fields[column].name;
    for (size_t other = 0; other < schema->count; other++)
        if (other != column && strcmp(schema->fields[other].name, name) == 0)
            return FAIL(error,
                        "%s adds a column \"%s\", but there is one already; leave that one "
                        "out with --select",
                        flag, name);
    return true;
}

static bool bind_rows(Plan *plan, const Destinations *destinations, Projection *rows,
                      Error *error) {
    const Query *query = plan->query;
    rows->row_number = query->row_number;
    if (query->row_number)
        TRY(project(plan, rows, (Field){.name = "row", .type = type_of(TYPE_INT64)}, (Term){0},
                    error));
    for (size_t i = 0; i < query->select.count; i++) {
        size_t column = 0;
        if (!plan_find_column(plan, query->select.items[i], &column, error))
            return FAIL_AT(error, "--select");
        size_t earlier = schema_find(&rows->schema, plan->schema.fields[column].name);
        if (earlier != NO_COLUMN && earlier >= (size_t)query->row_number)
            return FAIL(error, "--select: \"%s\" is named twice; copy a column with --add",
                        query->select.items[i]);
        TRY(project_column(plan, rows, column, error));
    }
    for (size_t column = 0; !query->select.count && column < plan->schema.count; column++)
        if (!plan->schema.fields[column].hidden ||
            labels_need_storing(plan, destinations, &plan->schema.fields[column]))
            TRY(project_column(plan, rows, column, error));
    return !query->row_number || check_unique(&rows->schema, 0, "--row-number", error);
}

static bool bind_failed_rows(Plan *plan, const Projection *rows, Projection *failed, Error *error) {
    failed->row_number = rows->row_number;
    for (size_t i = 0; i < rows->schema.count; i++)
        TRY(project(plan, failed, rows->schema.fields[i], rows->terms[i], error));
    return project(plan, failed, (Field){.name = "failed_rules", .type = type_of(TYPE_STRING)},
                   (Term){0}, error) &&
           check_unique(&failed->schema, failed->schema.count - 1, "--failed", error);
}

static bool bind_partition_keys(Plan *plan, Projection *keys, Error *error) {
    Names names = plan->query->partition_by;
    for (size_t i = 0; i < names.count; i++) {
        size_t column = 0;
        TRY(plan_column(plan, names.items[i], &column, error));
        if (schema_find(&keys->schema, plan->schema.fields[column].name) != NO_COLUMN)
            return FAIL(error, "\"%s\" is named twice", names.items[i]);
        if (!*names.items[i])
            return FAIL(error, "a folder's key needs a name; give the column one with --add");
        TRY(project_column(plan, keys, column, error));
    }
    return true;
}

static bool bind_partitioned_rows(Plan *plan, const Projection *rows, Projection *partitioned,
                                  Error *error) {
    Projection keys = {0};
    if (!bind_partition_keys(plan, &keys, error))
        return FAIL_AT(error, "--partition-by");
    *partitioned = (Projection){.row_number = rows->row_number, .key_count = keys.schema.count};
    for (size_t i = 0; i < rows->schema.count; i++)
        if (schema_find(&keys.schema, rows->schema.fields[i].name) == NO_COLUMN)
            TRY(project(plan, partitioned, rows->schema.fields[i], rows->terms[i], error));
    if (!partitioned->schema.count)
        return FAIL(error, "--partition-by leaves no column for the files; keep one, or add -n");
    for (size_t i = 0; i < keys.schema.count; i++)
        TRY(project(plan, partitioned, keys.schema.fields[i], keys.terms[i], error));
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

bool projections_bind(Plan *plan, const Destinations *destinations, Error *error) {
    const Query *query = plan->query;
    Projection rows = {0}, failed = {0}, result = {0};
    const OrderKey *keys = NULL;
    TRY(!query_sorts_rows(query) || (keys = order_bind(plan, error)));
    for (size_t i = 0; keys && i < query->sort.count; i++)
        TRY(plan_compute(plan, keys[i].term, error));
    TRY(bind_rows(plan, destinations, &rows, error) &&
        (!query->failed || bind_failed_rows(plan, &rows, &failed, error)));
    if (query->partition_by.count)
        TRY(bind_partitioned_rows(plan, &rows, &result, error));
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
