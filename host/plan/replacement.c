#include "host/plan/replacement.h"

#include <float.h>
#include <math.h>

#include "host/expr/nodes.h"
#include "host/expr/syntax.h"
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

// The expressions that a choice ends in, but for the column itself.
typedef struct Outcomes {
    const Plan *plan;
    size_t column;
    size_t steps_left; // since nodes may be shared
    bool tests_column;
    bool has_null;
    bool has_variable; // among the others, or a constant that no float32 is near
    size_t others;
    bool is_derived;
} Outcomes;

// Also through the key of a search.
static WalkStep stop_at_column(const Expr *node, void *context) {
    const Outcomes *outcomes = context;
    if (node->kind != EXPR_COLUMN)
        return WALK_ENTER;
    const Search *search = plan_search_of(outcomes->plan, node->column);
    for (size_t i = 0; search && i < search->needle_count; i++)
        for (size_t k = 0; k < search->needles[i].needs.count; k++)
            if (search->needles[i].needs.items[k] == outcomes->column)
                return WALK_STOP;
    return node->column == outcomes->column ? WALK_STOP : WALK_ENTER;
}

static bool uses_column(Outcomes *outcomes, const Expr *expr) {
    return expr_walk(expr, stop_at_column, outcomes);
}

static bool keeps_values(const Expr *retyped) {
    Type from = retyped->operands[0]->type, to = retyped->type;
    return type_is_number(from) && type_is_number(to) && from.scale == to.scale;
}

// A branch of CASE is coalesce(value WHEN condition, the rest), perhaps UNLESS that condition.
static void add_outcomes(Outcomes *outcomes, const Expr *expr) {
    if (!outcomes->steps_left) {
        outcomes->is_derived = true;
        return;
    }
    outcomes->steps_left--;
    if (expr->kind == EXPR_COALESCE) {
        const Expr *first = expr->operands[0], *rest = expr->operands[1], *tested = first;
        if (first->kind == EXPR_WHEN &&
            (first->operands[0]->kind == EXPR_CONSTANT || rest->kind == EXPR_UNLESS)) {
            tested = first->operands[1];
            first = first->operands[0];
        }
        outcomes->tests_column |= uses_column(outcomes, tested);
        add_outcomes(outcomes, first);
        add_outcomes(outcomes, rest->kind == EXPR_UNLESS && rest->operands[1] == tested
                                   ? rest->operands[0]
                                   : rest);
    } else if (expr_chooses(expr)) {
        outcomes->has_null = true;
        outcomes->tests_column |= uses_column(outcomes, expr->operands[1]);
        add_outcomes(outcomes, expr->operands[0]);
    } else if (expr->kind == EXPR_RETYPE && keeps_values(expr)) {
        add_outcomes(outcomes, expr->operands[0]);
    } else if (expr->kind == EXPR_NULL) {
        outcomes->has_null = true;
    } else if (expr->kind != EXPR_COLUMN || expr->column != outcomes->column) {
        outcomes->others++;
        outcomes->has_variable |=
            expr->kind != EXPR_CONSTANT ||
            (type_domain(expr->type) == DOMAIN_REAL && fabs(expr->low.real) > FLT_MAX);
        outcomes->is_derived |= uses_column(outcomes, expr);
    }
}

static Outcomes outcomes_of(const Plan *plan, const Expr *expr, size_t column) {
    Outcomes outcomes = {plan, column, .steps_left = EXPR_MAX_DEPTH};
    add_outcomes(&outcomes, expr);
    return outcomes;
}

// If the choice goes by the column, a new value could lead on to another.
NewValues new_values_of(const Plan *plan, const Expr *expr, size_t column) {
    Outcomes outcomes = outcomes_of(plan, expr, column);
    if (outcomes.is_derived || (outcomes.tests_column && outcomes.others + outcomes.has_null > 1))
        return VALUES_DERIVED;
    return outcomes.others ? VALUES_SETTLED : VALUES_OWN;
}

bool storage_stays(const Field *old, NewValues values) {
    return !storage_suits_only_old_values(old) &&
           (values == VALUES_OWN || storage_takes_any_value(old));
}

Field field_with_new_values(const Field *old, Type type, Duration duration, NewValues values) {
    if (!type_equal(old->type, type) || old->duration != duration || !storage_stays(old, values))
        return (Field){old->name, type, .duration = duration, .has_new_values = true};
    Field field = *old;
    field.has_new_values = true;
    field.required = field.provisional = field.labels_rows = false;
    field.doubt = NO_DOUBT;
    field.hint = NULL;
    return field;
}

// ---- Its type

bool types_differ_in_name_only(Type a, Type b) {
    return (a.kind == TYPE_TIMESTAMP && b.kind == TYPE_TIMESTAMP && a.scale == b.scale && a.label &&
            b.label) ||
           (MIN(a.kind, b.kind) == TYPE_UINT32 && MAX(a.kind, b.kind) == TYPE_IPV4);
}

static bool is_exact_number(Type type) {
    return type_is_number(type) && type_domain(type) == DOMAIN_INTEGER && type.kind != TYPE_IPV4;
}

// A number in a column of numbers, or a string in one of bytes, times or addresses.
static bool convert_constant(const Expr *constant, Type type, const Zone *zone, Scalar *value) {
    if (constant->type.kind == TYPE_STRING) {
        *value = constant->low;
        return type.kind == TYPE_BINARY ||
               (zone ? zone_parse_time(zone, type, constant->low.text, value)
                     : (type_is_temporal(type) || type.kind == TYPE_IPV4) &&
                           parse_value(type, constant->low.text, value));
    }
    char text[VALUE_TEXT_MAX];
    TRY(is_exact_number(constant->type) && type_is_number(type));
    size_t size = (size_t)(print_value(text, constant->type, constant->low) - text);
    return parse_value(type, (Text){text, size}, value);
}

static bool surely_fits(const Plan *plan, const Expr *expr, size_t column) {
    Type type = plan->schema.fields[column].type;
    if (type.kind == TYPE_FLOAT32) {
        Outcomes outcomes = outcomes_of(plan, expr, column);
        return expr->type.kind == TYPE_FLOAT64 && !outcomes.has_variable && !outcomes.is_derived;
    }
    return is_exact_number(expr->type) && is_exact_number(type) && expr->type.scale == type.scale &&
           expr->least >= type_least(type) && expr->greatest <= type_greatest(type);
}

// The binder gives NULL no type, and literals and choices the usual ones. Masking a column with
// those is not meant to change its type.
static const Expr *in_type_if_it_fits(Plan *plan, const Expr *expr, size_t column, Error *error) {
    const Field *old = &plan->schema.fields[column];
    Builder builder = {&plan->arena, expr->source, error};
    Type type = old->type;
    Scalar value;
    Expr *typed = NULL;
    if (expr->duration || (expr->kind != EXPR_CONSTANT && type_equal(expr->type, type)))
        return expr;
    const Zone *zone = NULL;
    if (expr->kind == EXPR_CONSTANT && expr->type.kind == TYPE_STRING &&
        type.kind == TYPE_TIMESTAMP && type.label)
        TRY((!old->zone_conflict || FAIL(error, "%s", old->zone_conflict)) &&
            (zone = zones_find(&plan->zones, type.label, error)));
    if (expr->kind == EXPR_NULL && expr->type.kind == TYPE_NULL)
        typed = node_null(&builder, type, NULL);
    else if (expr->kind == EXPR_CONSTANT && convert_constant(expr, type, zone, &value))
        typed = node_constant(&builder, type, value);
    else if (expr->kind != EXPR_CONSTANT && surely_fits(plan, expr, column))
        typed = node_retype(&builder, expr, type);
    else
        return expr;
    TRY(typed);
    typed->duration = old->duration;
    return typed;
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
    const Syntax *syntax = expr ? syntax_parse(step->text, NULL, &plan->arena, error) : NULL;
    TRY(syntax);
    NewValues values = new_values_of(plan, expr, column);
    TRY(old.conflict || syntax->kind == SYNTAX_CAST || syntax->kind == SYNTAX_TRY_CAST ||
        (expr = in_type_if_it_fits(plan, expr, column, error)));
    Field field = field_with_new_values(&old, expr->type, expr->duration, values);
    return withdraw_leaves(plan, old, error) &&
           plan_replace_column(plan, column, field, expr, error);
}
