#include "host/plan/plan.h"

#include "host/expr/specialise.h"
#include "host/expr/walk.h"
#include "host/plan/table_tests.h"

Search *plan_search_of(const Plan *plan, size_t column) {
    for (Search *search = plan->searches; search != plan->searches + plan->search_count; search++)
        if (column - search->found_column <= search->lookup->column_count)
            return search;
    return NULL;
}

// `used` is a flag for each column. A wide table's are mostly clear, so they are searched as bytes.
static bool list_needs(Plan *plan, bool *used, ColumnList *needs, Error *error) {
    const bool *end = used + plan->schema.count;
    // A search only ever looks for earlier columns.
    for (const bool *at = end; (at = memrchr(used, true, (size_t)(at - used)));) {
        const Search *search = plan_search_of(plan, (size_t)(at - used));
        for (size_t i = 0; search && i < search->needle_count; i++)
            expr_mark_columns(search->needles[i].expr, used);
    }
    for (const bool *at = used; (at = memchr(at, true, (size_t)(end - at))); at++) {
        size_t column = (size_t)(at - used);
        TRY(ARENA_GROW(&plan->arena, needs->items, needs->count, error));
        needs->items[needs->count++] = column;
        Search *search = plan_search_of(plan, column);
        if (search)
            search->used = true;
        if (search && column > search->found_column)
            search->lookup->columns[column - search->found_column - 1].used = true;
    }
    return true;
}

bool plan_term(Plan *plan, const Expr *expr, Term *term, Error *error) {
    *term = (Term){.expr = expr, .has_host_text = expr_has_host_text(expr)};
    ColumnList *needs = &term->needs;
    if (expr->kind == EXPR_COLUMN && expr->column < plan->dataset->schema.count) {
        TRY(needs->items = ARENA_ARRAY(&plan->arena, size_t, 1, error));
        needs->items[needs->count++] = expr->column;
        return true;
    }
    Arena scratch = {.memory = plan->arena.memory};
    bool *used = ARENA_ZEROED(&scratch, bool, plan->schema.count, error);
    TRY(used);
    expr_mark_columns(expr, used);
    bool listed = list_needs(plan, used, needs, error);
    arena_free(&scratch);
    return listed;
}

bool plan_find_column(const Plan *plan, const char *name, size_t *column, Error *error) {
    if (schema_resolve(&plan->schema, name, column, error))
        return true;
    if (strpbrk(name, "(+*/<>"))
        error_append(error, " (an expression needs a name first: --add 'NAME=%.200s')", name);
    return false;
}

const Expr *plan_column(Plan *plan, const char *name, size_t *column, Error *error) {
    Scope scope = plan_scope(plan);
    TRY(plan_find_column(plan, name, column, error));
    return bind_column(*column, &scope, error);
}

bool plan_needs_search(const Plan *plan, const Term *term) {
    return term->needs.count && plan_search_of(plan, term->needs.items[term->needs.count - 1]);
}

bool terms_need(const Term *terms, size_t count, size_t column) {
    for (const Term *term = terms; term != terms + count; term++)
        for (size_t i = 0; i < term->needs.count; i++)
            if (term->needs.items[i] == column)
                return true;
    return false;
}

typedef struct Conditions {
    const Expr **items;
    size_t count;
} Conditions;

static bool append_condition(Plan *plan, Conditions *list, const Expr *expr, Error *error) {
    TRY(expr && ARENA_GROW(&plan->arena, list->items, list->count, error));
    list->items[list->count++] = expr;
    return true;
}

static const Expr *join_conditions(Plan *plan, Conditions list, Error *error) {
    return list.count == 1 ? list.items[0]
                           : expr_logic(EXPR_AND, list.items, list.count, &plan->arena, error);
}

static WalkStep stop_at_searched_column(const Expr *node, void *plan) {
    return node->kind == EXPR_COLUMN && plan_search_of(plan, node->column) ? WALK_STOP : WALK_ENTER;
}

// Files it under `plain` or `searching`; an AND that has some of each is taken apart.
static bool add_condition(Plan *plan, const Expr *expr, Conditions *plain, Conditions *searching,
                          Error *error) {
    TRY(expr);
    bool needs_search = expr_walk(expr, stop_at_searched_column, plan);
    if (needs_search && expr->kind == EXPR_AND) {
        for (size_t i = 0; i < expr->operand_count; i++)
            TRY(add_condition(plan, expr->operands[i], plain, searching, error));
        return true;
    }
    return append_condition(plan, needs_search ? searching : plain, expr, error);
}

// The conditions that one table tests become one filter, in the place of the first of them.
static bool add_searching_filters(Plan *plan, Conditions searching, Conditions *filters,
                                  Error *error) {
    Search **testers = ARENA_ARRAY(&plan->arena, Search *, searching.count, error);
    TRY(testers);
    for (size_t i = 0; i < searching.count; i++)
        TRY(table_test_find(plan, searching.items[i], filters->count, &testers[i], error));
    for (size_t i = 0; i < searching.count; i++) {
        const Expr *filter = searching.items[i];
        if (testers[i] && testers[i]->lookup->test.condition)
            continue;
        Conditions own = {0};
        for (size_t later = i; testers[i] && later < searching.count; later++)
            TRY(testers[later] != testers[i] ||
                append_condition(plan, &own, searching.items[later], error));
        if (own.count)
            filter = table_test_bind(plan, testers[i], own.items, own.count, error);
        TRY(append_condition(plan, filters, filter, error));
    }
    return true;
}

static bool bind_selection(Plan *plan, Error *error) {
    const Query *query = plan->query;
    Conditions plain = {0}, searching = {0};
    for (size_t i = 0; i < query->predicates.count; i++) {
        Scope scope = plan_scope(plan);
        TRY(add_condition(plan, bind_predicate(query->predicates.items[i], &scope, error), &plain,
                          &searching, error));
    }
    for (const Step *step = query->steps; step != query->steps + query->step_count; step++)
        if (step->kind == STEP_IN || step->kind == STEP_NOT_IN)
            TRY(add_condition(plan, plan_bind_membership(plan, step, error), &plain, &searching,
                              error));

    Conditions filters = {0};
    TRY((!plain.count ||
         append_condition(plan, &filters, join_conditions(plan, plain, error), error)) &&
        add_searching_filters(plan, searching, &filters, error) &&
        (plan->filters = ARENA_ARRAY(&plan->arena, Term, filters.count, error)));
    for (size_t i = 0; i < filters.count; i++)
        TRY(plan_term(plan, filters.items[i], &plan->filters[plan->filter_count++], error));
    if (!filters.count)
        return true;
    const Expr *predicate = join_conditions(plan, filters, error);
    return predicate && plan_term(plan, predicate, &plan->predicate, error);
}

bool plan_is_stored_column(const Plan *plan, const Term *term) {
    return term->expr && term->expr->kind == EXPR_COLUMN &&
           term->expr->column < plan->dataset->schema.count;
}

void *plan_copy(Plan *plan, const void *value, size_t size, Error *error) {
    void *copy = arena_allocate(&plan->arena, 1, size, error);
    return copy ? memcpy(copy, value, size) : NULL;
}

bool plan_compute(Plan *plan, Term term, Error *error) {
    TermList *computed = &plan->workload.computed;
    TRY(ARENA_GROW(&plan->arena, computed->items, computed->count, error));
    computed->items[computed->count++] = term;
    plan->workload.reads_selection = true;
    return true;
}

bool plan_add_result_column(Plan *plan, Field field, Error *error) {
    if (schema_find(&plan->result, field.name) != NO_COLUMN)
        return FAIL(error,
                    "the summary would have two columns \"%s\"; name one with AS, or with --add",
                    field.name);
    return schema_add(&plan->result, field, &plan->arena, error);
}

static void mark_needs(const Term *terms, size_t count, bool *columns) {
    for (size_t term = 0; term < count; term++)
        for (size_t i = 0; i < terms[term].needs.count; i++)
            columns[terms[term].needs.items[i]] = true;
}

// As opposed to those that are only written.
static bool *computed_columns(Plan *plan, Error *error) {
    const Workload *workload = &plan->workload;
    bool *columns = ARENA_ARRAY(&plan->arena, bool, plan->schema.count, error);
    TRY(columns);
    memset(columns, workload->loads_every_column, plan->schema.count);
    mark_needs(&plan->predicate, 1, columns);
    mark_needs(workload->computed.items, workload->computed.count, columns);
    if (!workload->only_compares_keys)
        mark_needs(workload->group_keys.items, workload->group_keys.count, columns);
    for (size_t i = 0; i < workload->written.count; i++) {
        const Term *term = &workload->written.items[i];
        mark_needs(term, !plan_is_stored_column(plan, term), columns);
    }
    return columns;
}

static WalkStep mark_host_text(const Expr *node, void *columns) {
    if (node->kind != EXPR_HOST_CALL && node->kind != EXPR_REGEX)
        return WALK_ENTER;
    expr_mark_columns(node, columns);
    return WALK_SKIP_OPERANDS;
}

static void mark_host_columns(const Term *terms, size_t count, bool *columns) {
    for (size_t i = 0; i < count; i++)
        if (terms[i].has_host_text)
            expr_walk(terms[i].expr, mark_host_text, columns);
}

static bool mark_other_uses(Plan *plan, Error *error) {
    const Workload *workload = &plan->workload;
    bool *on_host = ARENA_ZEROED(&plan->arena, bool, plan->schema.count, error);
    bool *written = ARENA_ZEROED(&plan->arena, bool, plan->schema.count, error);
    TRY((plan->host_columns = on_host) && (plan->written_columns = written));
    memset(on_host, workload->loads_every_column, plan->schema.count);
    mark_host_columns(&plan->predicate, 1, on_host);
    mark_host_columns(workload->computed.items, workload->computed.count, on_host);
    mark_host_columns(workload->group_keys.items, workload->group_keys.count, on_host);
    mark_host_columns(workload->written.items, workload->written.count, on_host);
    for (size_t i = 0; i < plan->search_count; i++)
        mark_host_columns(plan->searches[i].needles, plan->searches[i].needle_count, on_host);
    mark_needs(workload->written.items, workload->written.count, written);
    return true;
}

// Such dates pass through as text, but no answer about them would be sure.
static bool check_dates_have_one_reading(const Plan *plan, const bool *computed, Error *error) {
    for (size_t i = 0; i < plan->schema.count && !plan->workload.loads_every_column; i++) {
        const Field *field = &plan->schema.fields[i];
        if (!computed[i] || field->doubt != DOUBT_DATE_SPELLING)
            continue;
        error_set(error, "column \"%s\": %s", field->name, field->hint);
        error->kind = field->provisional ? ERROR_TYPE_MISMATCH : ERROR_FINAL;
        return false;
    }
    return true;
}

bool plan_bind(Plan *plan, const Query *query, const Context *context, Dataset *dataset,
               Error *error) {
    *plan = (Plan){.arena = {.memory = context->memory},
                   .query = query,
                   .context = context,
                   .dataset = dataset};
    return plan_bind_steps(plan, error) && bind_selection(plan, error);
}

static void share_sets(Plan *plan) {
    for (Search *search = plan->searches; search != plan->searches + plan->search_count; search++)
        for (const Search *earlier = plan->searches; earlier != search && !search->lender;
             earlier++)
            if (earlier->step == search->step && earlier->used &&
                lookup_has_same_keys(earlier->lookup, search->lookup))
                search->lender = earlier->lookup;
}

bool plan_seal(Plan *plan, Error *error) {
    share_sets(plan);
    bool *computed = computed_columns(plan, error);
    TRY(computed && check_dates_have_one_reading(plan, computed, error));
    mark_needs(plan->workload.group_keys.items, plan->workload.group_keys.count, computed);
    plan->dataset->computed = computed;
    return mark_other_uses(plan, error) && plan_choose_sieve(plan, error);
}

bool plan_can_start_again(const Plan *plan) {
    for (size_t i = 0; i < plan->search_count; i++)
        TRY(plan->searches[i].lookup->repeatable);
    return plan->dataset->repeatable;
}

void plan_free(Plan *plan) {
    for (size_t i = 0; i < plan->search_count; i++)
        lookup_close(plan->searches[i].lookup);
    arena_free(&plan->arena);
    *plan = (Plan){0};
}
