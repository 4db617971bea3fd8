#include "host/plan/table_tests.h"

#include "host/expr/extent.h"
#include "host/expr/specialise.h"
#include "host/expr/walk.h"

// Testing so many rows takes little time, whatever the condition.
enum { FEW_TABLE_ROWS = 1 << 14 };

typedef struct Ownership {
    const Plan *plan;
    Search *search;
} Ownership;

static WalkStep stop_at_foreign_column(const Expr *node, void *context) {
    Ownership *owner = context;
    if (node->kind != EXPR_COLUMN)
        return WALK_ENTER;
    Search *search = plan_search_of(owner->plan, node->column);
    // The plan must still see that a column with doubtful dates is computed on.
    if (!search || !search->step->path || node->column == search->found_column ||
        (owner->search && search != owner->search) ||
        owner->plan->schema.fields[node->column].doubt == DOUBT_DATE_SPELLING)
        return WALK_STOP;
    owner->search = search;
    return WALK_ENTER;
}

static Extent any_value(void *schema, size_t column) {
    return extent_of_statistics(((const Schema *)schema)->fields[column].type, &(Statistics){0}, 1);
}

static Extent null_value(void *schema, size_t column) {
    (void)schema, (void)column;
    return (Extent){.may_be_null = true};
}

static bool extent_with(Plan *plan, const Expr *condition, Extent (*column)(void *, size_t),
                        Extent *extent, Error *error) {
    ArenaMark mark = arena_mark(&plan->arena);
    Estimate root;
    TRY(estimate(condition, &(Evidence){column, NULL, &plan->schema}, &plan->arena, &root, error));
    *extent = root.extent;
    arena_rewind(&plan->arena, mark);
    return true;
}

// A routine of the host costs more than keeping its column, so it must not run on many more rows
// than the scan would give it.
static bool is_worth_testing(const Plan *plan, const Lookup *lookup, const Expr *condition,
                             bool has_plain_filter) {
    const Query *query = plan->query;
    if (!expr_has_host_text(condition) || lookup->estimated_keys <= FEW_TABLE_ROWS)
        return true;
    return !has_plain_filter && !query->max_count.given && !query->quiet && !query->masks.count &&
           !query->shard.count && plan->dataset->has_total_rows &&
           plan->dataset->total_rows >= lookup->estimated_keys;
}

// A server keeps a table for other conditions too, and --in-place takes the conditions apart.
bool table_test_find(Plan *plan, const Expr *condition, bool has_plain_filter, Search **search,
                     Error *error) {
    *search = NULL;
    Ownership owner = {plan, NULL};
    if (plan->context->lookups || plan->query->in_place ||
        expr_walk(condition, stop_at_foreign_column, &owner) || !owner.search ||
        !is_worth_testing(plan, owner.search->lookup, condition, has_plain_filter))
        return true;
    Extent any, unmatched;
    TRY(extent_with(plan, condition, any_value, &any, error) &&
        extent_with(plan, condition, null_value, &unmatched, error));
    // A row that nothing looks up must not fail the job.
    if (!any.may_overflow &&
        (extent_is_never_true(&unmatched) || extent_is_always_true(&unmatched)))
        *search = owner.search;
    return true;
}

const Expr *table_test_bind(Plan *plan, Search *search, const Expr *const *conditions, size_t count,
                            Error *error) {
    Arena *arena = &plan->arena;
    Lookup *lookup = search->lookup;
    TableTest test = {.first_column = search->found_column + 1, .holds_without_match = true};
    bool *is_read = ARENA_ZEROED(arena, bool, plan->schema.count, error);
    const char *source = NULL;
    TRY(is_read &&
        (test.condition =
             count == 1 ? conditions[0] : expr_logic(EXPR_AND, conditions, count, arena, error)));
    for (size_t i = 0; i < count; i++) {
        Extent unmatched;
        TRY(extent_with(plan, conditions[i], null_value, &unmatched, error) &&
            (source = i ? arena_format(arena, error, "%s and %s", source, conditions[i]->source)
                        : conditions[i]->source));
        test.holds_without_match &= extent_is_always_true(&unmatched);
    }
    expr_mark_columns(test.condition, is_read);
    for (size_t i = 0; i < lookup->column_count; i++)
        lookup->columns[i].is_tested = is_read[test.first_column + i];
    lookup->test = test;

    const Expr *filter =
        plan_test_found(plan, search->found_column, !test.holds_without_match, error);
    Expr *named = filter ? PLAN_NEW(plan, *filter, error) : NULL;
    TRY(named);
    named->source = source;
    return named;
}
