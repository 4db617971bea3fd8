#include "host/plan/replacement.h"

#include <strings.h>

#include "host/expr/nodes.h"
#include "host/expr/walk.h"
#include "host/format/storage.h"
#include "host/query/names.h"
#include "host/table/value_parse.h"
#include "host/table/value_print.h"

bool plan_replace_column(Plan *plan, size_t column, Field field, const Expr *definition,
                         Error *error) {
    field.hidden = true;
    field.replaced_by = 0;
    TRY(plan_add_column(plan, field, definition, error));
    plan->schema.fields[column].replaced_by = plan->schema.count - 1;
    return true;
}

// ---- Which values it gives

static WalkStep stop_at_column(const Expr *node, void *column) {
    return node->kind == EXPR_COLUMN && node->column == *(size_t *)column ? WALK_STOP : WALK_ENTER;
}

// The expressions that a choice ends in, but for the column itself.
typedef struct Outcomes {
    size_t column;
    size_t steps_left; // since nodes may be shared
    bool has_null;
    size_t others;
    bool is_derived;
} Outcomes;

static void add_outcomes(Outcomes *outcomes, const Expr *expr) {
    if (!outcomes->steps_left) {
        outcomes->is_derived = true;
        return;
    }
    outcomes->steps_left--;
    if (expr->kind == EXPR_COALESCE) {
        add_outcomes(outcomes, expr->operands[0]);
        add_outcomes(outcomes, expr->operands[1]);
    } else if (expr->kind == EXPR_NULL) {
        outcomes->has_null = true;
    } else if (expr->kind != EXPR_COLUMN || expr->column != outcomes->column) {
        outcomes->others++;
        outcomes->is_derived |= expr_walk(expr, stop_at_column, &outcomes->column) != NULL;
    }
}

NewValues new_values_of(const Expr *expr, size_t column) {
    Outcomes outcomes = {column, .steps_left = EXPR_MAX_DEPTH};
    add_outcomes(&outcomes, expr);
    if (!outcomes.others && !outcomes.is_derived)
        return VALUES_OWN;
    if (!expr_walk(expr, stop_at_column, &column))
        return VALUES_OTHER;
    return outcomes.is_derived || outcomes.others + outcomes.has_null > 1 ? VALUES_DERIVED
                                                                          : VALUES_OWN_OR_ONE;
}

Field field_with_new_values(const Field *old, Type type, NewValues values) {
    bool keeps_storage = type_equal(old->type, type) && !storage_lists_values(old) &&
                         (values == VALUES_OWN || storage_takes_any_value(old));
    if (!keeps_storage)
        return (Field){.name = old->name, .type = type, .has_new_values = true};
    Field field = *old;
    field.has_new_values = true;
    field.required = field.provisional = field.labels_rows = false;
    field.doubt = NO_DOUBT;
    field.hint = NULL;
    return field;
}

// ---- Its type

static bool is_exact_number(Type type) {
    return type_is_number(type) && type_domain(type) == DOMAIN_INTEGER && type.kind != TYPE_IPV4;
}

static bool is_cast(const char *text) {
    text += strspn(text, " \t\n(");
    text += strncasecmp(text, "try_", strlen("try_")) == 0 ? strlen("try_") : 0;
    return strncasecmp(text, "cast", strlen("cast")) == 0 &&
           *trim_spaces(text_of(text + strlen("cast"))).data == '(';
}

// A number in a column of numbers, or a string in one of bytes, times or addresses.
static bool convert_constant(const Expr *constant, Type type, Scalar *value) {
    if (constant->type.kind == TYPE_STRING) {
        Moment moment;
        *value = constant->low;
        bool needs_zone =
            type.kind == TYPE_TIMESTAMP && type.label && strcmp(type.label, "UTC") != 0;
        return type.kind == TYPE_BINARY ||
               ((type_is_temporal(type) || type.kind == TYPE_IPV4) &&
                (!needs_zone || (parse_moment(constant->low.text, &moment) && moment.has_offset)) &&
                parse_value(type, constant->low.text, value));
    }
    char text[VALUE_TEXT_MAX];
    TRY(is_exact_number(constant->type) && type_is_number(type));
    size_t size = (size_t)(print_value(text, constant->type, constant->low) - text);
    return parse_value(type, (Text){text, size}, value);
}

// The binder gives NULL no type, and literals and integer results the usual ones. Masking a column
// with those is not meant to change its type.
static const Expr *in_type_if_it_fits(Plan *plan, const Expr *expr, Type type, Error *error) {
    Builder builder = {&plan->arena, expr->source, error};
    Scalar value;
    if (type_equal(expr->type, type))
        return expr;
    if (expr->kind == EXPR_NULL && expr->type.kind == TYPE_NULL)
        return node_null(&builder, type, NULL);
    if (expr->kind == EXPR_CONSTANT && convert_constant(expr, type, &value))
        return node_constant(&builder, type, value);
    if (expr->kind == EXPR_COLUMN || !is_exact_number(expr->type) || !is_exact_number(type) ||
        expr->type.scale != type.scale || expr->least < type_least(type) ||
        expr->greatest > type_greatest(type))
        return expr;
    Expr retyped = *expr;
    retyped.type = type;
    return PLAN_NEW(plan, retyped, error);
}

// They would still show the old values.
static bool withdraw_leaves(Plan *plan, Field parent, Error *error) {
    size_t count = plan->schema.count;
    for (size_t column = 0; parent.type.kind == TYPE_OPAQUE && column < count; column++) {
        Field leaf = plan->schema.fields[column];
        if (leaf.replaced_by || !field_is_leaf_of(&leaf, parent.name))
            continue;
        const Expr *null = node_null(&(Builder){&plan->arena, leaf.name, error}, leaf.type, NULL);
        TRY(null &&
            plan_replace_column(plan, column, (Field){leaf.name, leaf.type, .has_new_values = true},
                                null, error));
    }
    return true;
}

bool plan_bind_replacement(Plan *plan, const Step *step, Error *error) {
    size_t column = 0;
    if (!schema_resolve(&plan->schema, step->name, &column, error)) {
        error_append(error, " (--add makes a new column)");
        return false;
    }
    Field old = plan->schema.fields[column];
    Scope scope = plan_scope(plan);
    const Expr *expr = bind_value(step->text, &scope, NULL, error);
    TRY(expr && (old.conflict || is_cast(step->text) ||
                 (expr = in_type_if_it_fits(plan, expr, old.type, error))));
    Field field = field_with_new_values(&old, expr->type, new_values_of(expr, column));
    return withdraw_leaves(plan, old, error) &&
           plan_replace_column(plan, column, field, expr, error);
}
