// The columns that a plan adds to its table: computed ones, and those that come from searches.
#include "host/plan/plan.h"

#include <unistd.h>

#include "host/expr/text_doubts.h"
#include "host/plan/replacement.h"
#include "host/query/column_names.h"

bool plan_add_column(Plan *plan, Field field, const Expr *definition, Error *error) {
    TRY(ARENA_GROW(&plan->arena, plan->definitions, plan->schema.count, error));
    plan->definitions[plan->schema.count] = definition;
    return schema_add(&plan->schema, field, &plan->arena, error);
}

static bool fail_clash(const Step *step, const char *name, Error *error) {
    if (step->taken.count)
        return FAIL(error,
                    "--take adds a column \"%s\", but there is one already; give it a name with AS",
                    name);
    return FAIL(error, "it adds a column \"%s\", but there is one already; %s", name,
                step->kind == STEP_ADD ? "choose another name, or use --replace"
                                       : "bucket a copy of the column, which --add can make");
}

// The name then stands for neither column, and only its use is an error.
static bool defer_clash(Plan *plan, const Step *step, size_t column, Field added, Error *error) {
    Field field = {.name = added.name, .type = {TYPE_OPAQUE, .label = "in two tables"}};
    TRY(field.conflict =
            arena_format(&plan->arena, error,
                         "%s adds a column \"%s\", but there is one already; after its %s, name "
                         "the columns to add, as in --take '%s AS other'",
                         step->path, added.name, step_flag(step), added.name));
    plan->schema.fields[column].hidden &= added.hidden;
    return plan_replace_column(plan, schema_latest(&plan->schema, column), field, NULL, error);
}

static bool add_new_column(Plan *plan, const Step *step, Field field, const Expr *definition,
                           Error *error) {
    size_t other = schema_find(&plan->schema, field.name);
    if (other != NO_COLUMN)
        return step->path && !step->taken.count ? defer_clash(plan, step, other, field, error)
                                                : fail_clash(step, field.name, error);
    field.required = false;
    return plan_add_column(plan, field, definition, error);
}

static bool add_search(Plan *plan, const Step *step, const Expr *const *needles, Field *fields,
                       size_t count, Error *error) {
    Search search = {.step = step, .needle_count = count, .found_column = plan->schema.count};
    TRY(search.needles = ARENA_ARRAY(&plan->arena, Term, count, error));
    for (size_t i = 0; i < count; i++) {
        const Expr *needle = expr_widened(needles[i], &plan->arena, error);
        TRY(needle && plan_term(plan, needle, &search.needles[i], error));
        fields[i].type = needle->type;
        fields[i].zone_conflict = expr_zone_conflict(needle, &plan->schema);
    }
    TRY(ARENA_GROW(&plan->arena, plan->searches, plan->search_count, error) &&
        (search.lookup = lookup_open(step, fields, count, &plan->dataset->options, error)));
    search.lookup->nulls_are_equal = plan->query->nulls_equal;
    plan->searches[plan->search_count++] = search;

    Field found = {.name = step_flag(step), .type = type_of(TYPE_BOOL), .hidden = true};
    TRY(plan_add_column(plan, found, NULL, error));
    for (size_t i = 0; i < search.lookup->column_count; i++)
        TRY(add_new_column(plan, step, search.lookup->columns[i].field, NULL, error));
    return true;
}

// A deletion must not pass over a file because its key has another name there.
static bool check_in_every_input(const Plan *plan, size_t column, Error *error) {
    const Dataset *dataset = plan->dataset;
    for (size_t i = 0; column < dataset->schema.count && i < dataset->input_count; i++)
        if (!dataset->inputs[i].is_passed_over && !input_has_column(&dataset->inputs[i], column)) {
            error_set(error, "%s has no column \"%s\"", dataset->inputs[i].name,
                      dataset->schema.fields[column].name);
            error->kind = ERROR_UNKNOWN_COLUMN;
            return false;
        }
    return true;
}

static bool add_column_search(Plan *plan, const Step *step, Error *error) {
    size_t count = step->columns.count;
    const Expr **needles = ARENA_ARRAY(&plan->arena, const Expr *, count, error);
    Field *fields = ARENA_ARRAY(&plan->arena, Field, count, error);
    TRY(needles && fields);
    for (size_t i = 0; i < count; i++) {
        size_t column = 0;
        TRY(needles[i] = plan_column(plan, step->columns.items[i], &column, error));
        if (step->kind == STEP_IN || step->kind == STEP_NOT_IN)
            TRY(check_in_every_input(plan, column, error));
        fields[i] = plan->schema.fields[column];
    }
    if (step->kind == STEP_ASOF || step->kind == STEP_BUCKET) {
        Scope scope = plan_scope(plan);
        bool has_numeric_edges = step->edges.count && (unsigned char)*step->edges.items[0] <= '9';
        const Expr **ordered = &needles[count - 1];
        TRY((*ordered = null_words_as_null(*ordered, &scope, error)) &&
            (!has_numeric_edges || check_has_text_order(*ordered, &plan->schema, error)));
        fields[count - 1].type = (*ordered)->type;
    }
    return add_search(plan, step, needles, fields, count, error);
}

const Expr *plan_test_found(Plan *plan, size_t found_column, bool is_found, Error *error) {
    Scope scope = plan_scope(plan);
    const Expr *found = bind_column(found_column, &scope, error);
    TRY(found);
    const Expr *absent = expr_logic(EXPR_IS_NULL, &found, 1, &plan->arena, error);
    return absent && is_found ? expr_logic(EXPR_NOT, &absent, 1, &plan->arena, error) : absent;
}

const Expr *plan_bind_membership(Plan *plan, const Step *step, Error *error) {
    size_t found_column = plan->schema.count;
    if (!add_column_search(plan, step, error)) {
        error_locate(error, "%s", step_flag(step));
        return NULL;
    }
    return plan_test_found(plan, found_column, step->kind == STEP_IN, error);
}

static const Step *set_named(const Query *query, const char *name) {
    for (const Step *step = query->steps; step != query->steps + query->step_count; step++)
        if (step->kind == STEP_SET && strcmp(step->name, name) == 0)
            return step;
    return NULL;
}

// A set's file may name its keys as the needle is named, or the one column that it comes from.
static bool describe_needle(Plan *plan, const Step *set, const Expr *needle, Field *field,
                            Error *error) {
    bool *used = ARENA_ZEROED(&plan->arena, bool, plan->schema.count, error);
    TRY(used);
    expr_mark_columns(needle, used);
    *field = (Field){.name = set->name, .type = needle->type};
    for (size_t column = 0, sources = 0; column < plan->schema.count; column++) {
        const Field *named = &plan->schema.fields[column];
        if (plan->definitions[column] == needle || (used[column] && needle->kind == EXPR_COLUMN)) {
            *field = *named;
            break;
        }
        if (used[column]) {
            field->name = sources++ ? set->name : named->name;
            field->provisional |= named->provisional;
        }
    }
    return true;
}

static bool is_same_needle(const Expr *earlier, const Expr *needle) {
    if (needle->kind == EXPR_COLUMN)
        return earlier->kind == EXPR_COLUMN && earlier->column == needle->column;
    return earlier == needle || (needle->operand_count && earlier->operands == needle->operands);
}

static bool has_set(void *plan, const char *name) {
    return set_named(((const Plan *)plan)->query, name);
}

static bool find_set(void *context, const char *name, const Expr *needle, size_t *column,
                     Error *error) {
    Plan *plan = context;
    const Step *step = set_named(plan->query, name);
    if (!step) {
        error_set(error, "there is no set \"%s\"; name one with --set %s=FILE, or write IN (...)",
                  name, name);
        error->kind = ERROR_UNKNOWN_COLUMN; // a list could have been meant
        return false;
    }
    for (const Search *search = plan->searches; search != plan->searches + plan->search_count;
         search++) {
        if (search->step != step)
            continue;
        const Expr *earlier = search->needles[0].expr;
        *column = search->found_column;
        if (is_same_needle(earlier, needle))
            return true;
        if (!search->lookup->repeatable)
            return FAIL(error,
                        "set \"%s\" comes from a pipe, which can be read for one column only; "
                        "save it to a file",
                        name);
    }
    Field field;
    *column = plan->schema.count;
    return describe_needle(plan, step, needle, &field, error) &&
           add_search(plan, step, &needle, &field, 1, error);
}

Scope plan_scope(Plan *plan) {
    return (Scope){.schema = &plan->schema,
                   .definitions = plan->definitions,
                   .find_set = find_set,
                   .has_set = has_set,
                   .sets_match_nulls = plan->query->nulls_equal,
                   .context = plan,
                   .now = plan->query->now,
                   .zones = &plan->zones,
                   .arena = &plan->arena};
}

static bool add_computed_column(Plan *plan, const Step *step, Error *error) {
    Scope scope = plan_scope(plan);
    const Expr *expr = bind_value(step->text, &scope, NULL, error);
    return expr && add_new_column(
                       plan, step,
                       (Field){.name = step->name, .type = expr->type, .duration = expr->duration},
                       expr, error);
}

// A set's file is read only if an expression uses the set, but a wrong name is an error anyway.
static bool check_set_file(const Plan *plan, const Step *step, Error *error) {
    return plan->dataset->options.given || strcmp(step->path, "-") == 0 ||
           access(step->path, R_OK) == 0 || FAIL_SYSTEM(error, "%s: cannot open", step->path);
}

static bool bind_step(Plan *plan, const Step *step, Error *error) {
    switch (step->kind) {
    case STEP_IN:
    case STEP_NOT_IN: return true;
    case STEP_SET: return check_set_file(plan, step, error);
    case STEP_LOOKUP:
    case STEP_ASOF:
    case STEP_BUCKET: return add_column_search(plan, step, error);
    case STEP_ADD: return add_computed_column(plan, step, error);
    case STEP_REPLACE: return plan_bind_replacement(plan, step, error);
    }
    UNREACHABLE();
}

// Tries the later steps first, to see whether the failed one only came too early. It is false.
static bool advise_on_order(Plan *plan, const Step *failed, Error *error) {
    const Query *query = plan->query;
    TRY(strstr(error->message, "no column '"));
    Error ignored;
    for (const Step *later = failed + 1; later != query->steps + query->step_count; later++) {
        size_t first = plan->schema.count;
        if (!bind_step(plan, later, &ignored))
            continue;
        for (size_t column = first; column < plan->schema.count; column++) {
            const char *name = plan->schema.fields[column].name;
            if (schema_find(&plan->schema, name) == column &&
                (text_mentions(failed->text, name) || names_include(failed->columns, name)))
                return FAIL(error,
                            "\"%s\" comes from the later %s %s, and columns are added in the order "
                            "given; swap the two",
                            name, step_flag(later), query->settings[later->setting].value);
        }
    }
    return false;
}

bool plan_bind_steps(Plan *plan, Error *error) {
    plan->zones = (Zones){.options = plan->dataset->options.zones, .arena = &plan->arena};
    const Schema *stored = &plan->dataset->schema;
    for (size_t column = 0; column < stored->count; column++)
        TRY(plan_add_column(plan, stored->fields[column], NULL, error));
    const Query *query = plan->query;
    for (const Step *step = query->steps; step != query->steps + query->step_count; step++)
        TRY(bind_step(plan, step, error) || advise_on_order(plan, step, error) ||
            FAIL_AT(error, "%s", step_flag(step)));
    const char *tested = query_tests_before_replacing(query);
    if (tested)
        note(&plan->context->notes,
             "conditions test the new values of \"%s\", wherever they stand; to test the old ones, "
             "--add a copy before the --replace",
             tested);
    return true;
}
