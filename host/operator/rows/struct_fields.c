#include "host/operator/rows/struct_fields.h"

#include "host/backend/host_rows.h"
#include "host/expr/nodes.h"

// An earlier run of --in-place has taken it out of every file.
static bool is_lost(const Dataset *dataset, size_t column) {
    for (size_t i = 0; column < dataset->schema.count && i < dataset->input_count; i++)
        TRY(dataset->inputs[i].columns[column] >= dataset->inputs[i].own_column_count);
    return column < dataset->schema.count && dataset->options.filter;
}

// Values from before the whole struct was replaced no longer count.
static bool add_member(Plan *plan, EditedStruct *edited, const ColumnShape *shapes, size_t parent,
                       size_t leaf, Error *error) {
    size_t latest = schema_latest(&plan->schema, leaf);
    const Field *old = &plan->schema.fields[leaf], *field = &plan->schema.fields[latest];
    MemberEdit member = {
        .path = old->name + strlen(plan->schema.fields[parent].name) + 1,
        .is_dropped = shapes[latest].is_dropped,
        .name = shapes[latest].name ? member_name(old->name, shapes[latest].name) : NULL,
        .has_values = field->has_new_values && latest > parent && !shapes[latest].is_dropped,
        .type = field->type,
        .duration = field->duration,
        .keeps_storage =
            type_equal(old->type, field->type) && old->origin.detail == field->origin.detail};
    if ((!member.is_dropped && !member.name && !member.has_values) || is_lost(plan->dataset, leaf))
        return true;
    const Expr *values = plan->definitions[latest];
    if (member.has_values && (old->type.kind == TYPE_OPAQUE || field->type.kind == TYPE_OPAQUE) &&
        ((values && values->kind != EXPR_NULL) || !type_equal(old->type, field->type)))
        return FAIL(error, "its field \"%s\" is nested, and can only become NULL", member.path);
    StructEdit *edit = &edited->edit;
    TRY(ARENA_GROW(&plan->arena, edit->members, edit->count, error) &&
        ARENA_GROW(&plan->arena, edited->values, edit->count, error));
    Term *term = &edited->values[edit->count];
    *term = (Term){0};
    edit->members[edit->count++] = member;
    Builder builder = {&plan->arena, field->name, error};
    return !member.has_values ||
           ((values || (values = node_column(&builder, &plan->schema, latest))) &&
            plan_term(plan, values, term, error));
}

// Its expression only says which columns it needs.
static bool make_term(Plan *plan, EditedStruct *edited, Term *term, Error *error) {
    const Expr **operands = ARENA_ARRAY(&plan->arena, const Expr *, edited->edit.count + 1, error);
    TRY(operands);
    Expr needs = {.kind = EXPR_NULL, .type = edited->edit.type, .operands = operands, .source = ""};
    operands[needs.operand_count++] = edited->whole.expr;
    for (size_t i = 0; i < edited->edit.count; i++)
        if (edited->values[i].expr)
            operands[needs.operand_count++] = edited->values[i].expr;
    const Expr *expr = PLAN_NEW(plan, needs, error);
    return expr && plan_term(plan, expr, term, error) &&
           (term->edited = PLAN_NEW(plan, *edited, error));
}

static bool bind_edits(Plan *plan, const ColumnShape *shapes, size_t column, Field *field,
                       Term *term, Error *error) {
    EditedStruct edited = {.whole = *term};
    for (size_t leaf = 0; leaf < plan->schema.count; leaf++) {
        const Field *other = &plan->schema.fields[leaf];
        if (!other->has_new_values && field_is_leaf_of(other, field->name))
            TRY(add_member(plan, &edited, shapes, column, leaf, error));
    }
    if (!edited.edit.count)
        return true;
    TRY(struct_edit_bind(&edited.edit, field->type, &plan->arena, error) &&
        make_term(plan, &edited, term, error));
    if (!type_equal(edited.edit.type, field->type))
        *field = (Field){field->name, edited.edit.type, .required = field->required};
    field->has_new_values = true;
    return true;
}

bool struct_fields_bind(Plan *plan, const ColumnShape *shapes, size_t column, Field *field,
                        Term *term, Error *error) {
    return field->type.kind != TYPE_OPAQUE || !query_changes_columns(plan->query) ||
           bind_edits(plan, shapes, column, field, term, error) ||
           FAIL_AT(error, "column \"%s\"", field->name);
}

// The vectors come part by part, `width` apart.
static bool fetch_term(Batch *batch, const Term *term, const RowSet *rows, Vector *out,
                       size_t width, Error *error) {
    Vector *values = ARENA_ARRAY(batch->arena, Vector, batch->count, error);
    HostRows *wanted = ARENA_ARRAY(batch->arena, HostRows, batch->count, error);
    TRY(values && wanted && batch_evaluate(batch, term, rows, values, error));
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (!rows[i].count)
            continue;
        out[i * width] = values[i];
        wanted[count++] =
            (HostRows){&out[i * width], row_set_filter(rows[i], &batch->states[i]), rows[i].count};
    }
    return bring_to_host(batch->executor, wanted, count, error);
}

bool struct_fields_evaluate(Batch *batch, const EditedStruct *edited, const RowSet *rows,
                            Vector *values, Error *error) {
    size_t width = edited->edit.count;
    Vector *structs = ARENA_ARRAY(batch->arena, Vector, batch->count, error);
    Vector *members = ARENA_ZEROED(batch->arena, Vector, batch->count * width, error);
    TRY(structs && members && fetch_term(batch, &edited->whole, rows, structs, 1, error));
    for (size_t i = 0; i < width; i++)
        TRY(!edited->values[i].expr ||
            fetch_term(batch, &edited->values[i], rows, members + i, width, error));
    for (size_t i = 0; i < batch->count; i++)
        TRY(!rows[i].count || struct_edit_apply(&edited->edit, &structs[i], members + i * width,
                                                batch->arena, &values[i], error));
    return true;
}
