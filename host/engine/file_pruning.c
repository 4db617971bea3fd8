#include "host/engine/file_pruning.h"

#include "host/expr/extent.h"

typedef struct Candidate {
    const Plan *plan;
    const Input *input;
} Candidate;

static bool is_constant_column(const Candidate *candidate, size_t column) {
    return column < candidate->plan->dataset->schema.count &&
           candidate->input->columns[column] == NO_COLUMN;
}

static Extent column_extent(void *context, size_t column) {
    const Candidate *candidate = context;
    Type type = candidate->plan->schema.fields[column].type;
    Statistics statistics = is_constant_column(candidate, column)
                                ? input_constant_statistics(candidate->input, column, type, 1)
                                : (Statistics){0};
    return extent_of_statistics(type, &statistics, 1);
}

static bool reads_only_constants(const Candidate *candidate, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN)
        return is_constant_column(candidate, expr->column);
    for (size_t i = 0; i < expr->operand_count; i++)
        TRY(reads_only_constants(candidate, expr->operands[i]));
    return true;
}

// Other columns are no evidence: what the types of text rule out, a later row may yet hold.
static bool is_never_true(const Candidate *candidate, const Estimate *test) {
    const Expr *expr = test->expr;
    if (expr->kind != EXPR_AND && expr->kind != EXPR_OR)
        return extent_is_never_true(&test->extent) && reads_only_constants(candidate, expr);
    size_t count = 0;
    for (size_t i = 0; i < expr->operand_count; i++)
        count += is_never_true(candidate, &test->operands[i]);
    return expr->kind == EXPR_AND ? count > 0 : count == expr->operand_count;
}

static bool rule_out(const Plan *plan, Input *input, Arena *scratch, Error *error) {
    Candidate candidate = {plan, input};
    Estimate root;
    TRY(estimate(plan->predicate.expr, &(Evidence){column_extent, NULL, &candidate}, scratch, &root,
                 error));
    input->is_ruled_out = extent_is_never_true(&root.extent) && is_never_true(&candidate, &root);
    arena_reset(scratch);
    return true;
}

bool prune_files(const Plan *plan, bool needs_every_row, JobReport *report, Error *error) {
    Dataset *dataset = plan->dataset;
    Arena scratch = {.memory = dataset->options.memory};
    bool succeeded = true;
    for (size_t i = 0; succeeded && plan->predicate.expr && i < dataset->input_count; i++) {
        Input *input = &dataset->inputs[i];
        succeeded = !input->path_value_count || rule_out(plan, input, &scratch, error);
        report->skipped_files += input->is_ruled_out;
        if (!input->is_ruled_out || needs_every_row)
            continue;
        dataset_pass_over(dataset, input);
        report->rows += input->rows;
    }
    arena_free(&scratch);
    return succeeded;
}
