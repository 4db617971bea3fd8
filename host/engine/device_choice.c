// The link carries bytes more slowly than a CPU scans them, and reaching a GPU takes a good part of
// a second. So it pays only where the work for each row is large, or the cores are few.
#include "host/engine/device_choice.h"

#include <stdio.h>

#define GPU_START_SECONDS 0.45

// Nanoseconds of one core's time for each row, beyond reading it, which costs both backends alike.
#define TEST_COST 0.05
#define VALUE_COST 0.4
#define FEW_GROUPS_COST 0.8
#define MANY_GROUPS_COST 12.0

static double search_cost(const Lookup *lookup) {
    // The further the keys outgrow the caches, the longer each read waits.
    if (lookup->estimated_keys < 1 << 15)
        return 2;
    return lookup->estimated_keys < 1 << 22 ? 6 : 20;
}

static double expr_cost(const Expr *expr) {
    if (!expr || expr->kind == EXPR_COLUMN)
        return 0;
    bool is_test = expr->kind == EXPR_AND || expr->kind == EXPR_OR || expr->kind == EXPR_NOT ||
                   (expr->operand_count == 1 && expr->operands[0]->kind == EXPR_COLUMN);
    double cost = is_test ? TEST_COST : VALUE_COST;
    for (size_t i = 0; i < expr->operand_count; i++)
        cost += expr_cost(expr->operands[i]);
    return cost;
}

// The type is all that is known before the scan. Text and dates mostly have few values.
static bool may_have_many_groups(const Plan *plan) {
    for (size_t i = 0; i < plan->shape.key_count; i++) {
        const Expr *key = plan->keys[i].expr;
        if (key->kind == EXPR_COLUMN && key->column < plan->dataset->schema.count &&
            type_is_number(key->type) && type_width(key->type) >= 4)
            return true;
    }
    return false;
}

static double row_cost(const Plan *plan) {
    double cost = expr_cost(plan->predicate.expr) + expr_cost(plan->all_rules.expr);
    for (size_t i = 0; i < plan->search_count; i++)
        cost += plan->searches[i].used ? search_cost(plan->searches[i].lookup) : 0;
    if (plan->shape.key_count)
        cost += may_have_many_groups(plan) ? MANY_GROUPS_COST : FEW_GROUPS_COST;
    return cost;
}

// If the GPU's memory runs out, the job starts again on the CPU.
static bool can_start_again(const Plan *plan) {
    for (size_t i = 0; i < plan->search_count; i++)
        if (!plan->searches[i].lookup->repeatable)
            return false;
    return plan->dataset->repeatable;
}

DeviceChoice choose_device(const Plan *plan, unsigned threads) {
    DeviceChoice choice = {0};
    const Dataset *dataset = plan->dataset;
    if (!dataset->has_total_rows || !can_start_again(plan)) {
        (void)snprintf(choice.reason, sizeof choice.reason,
                       "text and pipes arrive more slowly than the CPU works on them");
        return choice;
    }
    double seconds = (double)dataset->total_rows * row_cost(plan) * 1e-9 / threads;
    choice.gpu = seconds > GPU_START_SECONDS;
    (void)snprintf(
        choice.reason, sizeof choice.reason,
        "a GPU would save about %.2f s of work on %u thread%s, and takes %.2f s to start", seconds,
        threads, threads == 1 ? "" : "s", GPU_START_SECONDS);
    return choice;
}
