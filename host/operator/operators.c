#include "host/operator/operators.h"

#include "host/operator/aggregate/aggregate.h"
#include "host/operator/bad_rows/bad_rows.h"
#include "host/operator/describe/describe.h"
#include "host/operator/having/having.h"
#include "host/operator/removals/patches.h"
#include "host/operator/removals/removals.h"
#include "host/operator/rows/rows.h"
#include "host/operator/rules/rules.h"
#include "host/operator/sample/sample.h"
#include "host/operator/schema/schema.h"
#include "host/operator/sort/top.h"
#include "host/operator/unique/unique.h"
#include "host/operator/verify/verify.h"

// In the order of the chain. Those that give a result or route rows come before `rows`.
static const struct {
    bool (*is_wanted)(const Query *query);
    BindOperator *bind;
} operators[] = {
    {schema_is_wanted, schema_bind},      {verify_is_wanted, verify_bind},
    {query_has_counters, aggregate_bind}, {describe_is_wanted, describe_bind},
    {rules_are_wanted, rules_bind},       {having_is_wanted, having_bind},
    {removals_are_wanted, removals_bind}, {patches_are_wanted, patches_bind},
    {query_writes_rows, rows_bind},       {bad_rows_are_wanted, bad_rows_bind},
};

bool operators_bind(Plan *plan, Destinations *destinations, Operator **chain, Error *error) {
    *chain = NULL;
    TRY((!plan->query->sample.given || sample_bind_pass(plan, error)) &&
        (!key_columns_given(plan->query->unique) || unique_bind_pass(plan, error)) &&
        top_bind_pass(plan, error));
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!operators[i].is_wanted(plan->query))
            continue;
        TRY(*chain = operators[i].bind(plan, destinations, error));
        chain = &(*chain)->next;
    }
    return true;
}

bool operators_open(Operator *chain, Scan *scan, Error *error) {
    for (; chain; chain = chain->next)
        TRY(!chain->ops->open || chain->ops->open(chain, scan, error));
    return true;
}

bool operators_finish(Operator *chain, Scan *scan, RowStream **result, Error *error) {
    for (*result = NULL; chain; chain = chain->next)
        TRY(!chain->ops->finish || chain->ops->finish(chain, scan, result, error));
    return true;
}

void operators_explain(const Operator *chain, const Notes *out) {
    for (; chain; chain = chain->next)
        if (chain->ops->explain)
            chain->ops->explain(chain, out);
}

void operators_close(Operator *chain) {
    for (; chain; chain = chain->next)
        if (chain->ops->close)
            chain->ops->close(chain);
}

void operators_replace(Operator **chain, Operator *stand_in) {
    Operator *rest = *chain, **link = &stand_in->next;
    *chain = stand_in;
    for (; rest; rest = rest->next) {
        // The others have not been opened, so they hold nothing.
        if (!rest->ops->only_writes)
            continue;
        *link = rest;
        link = &rest->next;
    }
    *link = NULL;
}
