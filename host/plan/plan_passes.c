// What a plan has for the scans that come before its own.
#include "host/expr/nodes.h"
#include "host/plan/plan.h"

const Expr *plan_add_own_column(Plan *plan, Type type, Error *error) {
    Field field = {.name = "(internal)",
                   .type = type,
                   .hidden = true,
                   .conflict = "there is no column \"(internal)\""};
    TRY(plan_add_column(plan, field, NULL, error));
    return node_column(&(Builder){&plan->arena, field.name, error}, &plan->schema,
                       plan->schema.count - 1);
}

RowMask *plan_add_pass(Plan *plan, struct Operator *operators, bool selects, Error *error) {
    Pass **last = &plan->passes;
    while (*last)
        last = &(*last)->next;
    Pass pass = {.operators = operators, .workload = plan->workload, .selects = selects};
    plan->workload = (Workload){0};
    TRY(*last = PLAN_NEW(plan, pass, error));
    return &(*last)->mask;
}

// Together they take an eighth. Beside each pass's, there are the selection and a sample's draft.
void plan_init_mask(const Plan *plan, RowMask *mask) {
    size_t masks = 2;
    for (const Pass *pass = plan->passes; pass; pass = pass->next)
        masks++;
    Memory *memory = plan->context->memory;
    row_mask_init(mask, memory_capacity(memory) / 8 / masks, memory);
}
