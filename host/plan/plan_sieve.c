// Whether a reader may sift a column for a LIKE in the first filter, and so leave out the bytes of
// the texts that cannot match. Those rows come empty, which fails the pattern just the same. So it
// is right wherever nothing else reads the column in them.
#include "host/expr/like_sieve.h"
#include "host/plan/plan.h"

static const Expr *like_of_column(const Expr *condition) {
    const Expr *like = condition->kind == EXPR_NOT ? condition->operands[0] : condition;
    return like->kind == EXPR_LIKE && like->operands[0]->kind == EXPR_COLUMN ? like : NULL;
}

bool plan_needs_after_first_filter(const Plan *plan, size_t column) {
    const Workload *workload = &plan->workload;
    return workload->loads_every_column ||
           terms_need(plan->filters + 1, plan->filter_count - 1, column) ||
           terms_need(workload->computed.items, workload->computed.count, column) ||
           terms_need(workload->group_keys.items, workload->group_keys.count, column) ||
           terms_need(workload->written.items, workload->written.count, column);
}

bool plan_choose_sieve(Plan *plan, Error *error) {
    if (!plan->filter_count)
        return true;
    const Expr *filter = plan->filters[0].expr;
    const Expr *const *conditions = filter->kind == EXPR_AND ? filter->operands : &filter;
    size_t count = filter->kind == EXPR_AND ? filter->operand_count : 1, place = 0;
    while (place < count && !like_of_column(conditions[place]))
        place++;
    if (place == count)
        return true;
    const Expr *like = like_of_column(conditions[place]);
    size_t column = like->operands[0]->column;
    TextSieve sieve = like_sieve(like->low.text);
    if (!sieve.count || column >= plan->dataset->schema.count)
        return true;

    // If the emptied rows are dropped here for good, whatever comes later may read the column.
    bool drops_rows =
        like == conditions[place] && !plan->query->invert && !plan->workload.reads_other_rows;
    bool *is_read = ARENA_ZEROED(&plan->arena, bool, plan->schema.count, error);
    TRY(is_read);
    for (size_t i = 0; i < (drops_rows ? place : count); i++)
        if (i != place)
            expr_mark_columns(conditions[i], is_read);
    if (is_read[column] || (!drops_rows && plan_needs_after_first_filter(plan, column)))
        return true;
    plan->sifted.column = column;
    plan->sieve_drops_rows = drops_rows;
    return (plan->sifted.sieve = PLAN_NEW(plan, sieve, error));
}
