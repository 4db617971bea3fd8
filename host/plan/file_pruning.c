#include "host/plan/file_pruning.h"

#include "host/dataset/logged_input.h"
#include "host/expr/extent.h"
#include "host/expr/walk.h"
#include "host/plan/path_search.h"

typedef struct Candidate {
    const Plan *plan;
    const uint64_t **found; // as from search_paths; or NULL
    const Input *input;
    bool has_keys; // the lookups are built
    Arena *scratch;
} Candidate;

// Whether the column has one value in all the input's rows. If so, these are its statistics.
static bool is_constant_column(const Candidate *candidate, size_t column, Statistics *statistics) {
    const Plan *plan = candidate->plan;
    const Input *input = candidate->input;
    if (column < plan->dataset->schema.count) {
        TRY(input->columns[column] == NO_COLUMN);
        *statistics = input_constant_statistics(input, column, plan->schema.fields[column].type, 1);
        return true;
    }
    const Search *search = plan_search_of(plan, column);
    const uint64_t *found =
        search && candidate->found ? candidate->found[search - plan->searches] : NULL;
    TRY(found && search_is_constant(plan, search, input));
    bool matches = bitmap_get(found, (size_t)(input - plan->dataset->inputs));
    TRY(!matches || (column == search->found_column && !search->lookup->verdicts));
    *statistics = (Statistics){.has_bounds = matches,
                               .has_null_count = true,
                               .null_count = !matches,
                               .least.integer = 1,
                               .greatest.integer = 1};
    return true;
}

static Extent column_extent(void *context, size_t column) {
    const Candidate *candidate = context;
    const Plan *plan = candidate->plan;
    Type type = plan->schema.fields[column].type;
    Statistics statistics = {0};
    if (is_constant_column(candidate, column, &statistics) || !candidate->input->logged)
        return extent_of_statistics(type, &statistics, 1);
    if (column >= plan->dataset->schema.count) {
        Evidence evidence = {column_extent, NULL, context};
        if (candidate->has_keys && plan_search_finds_nothing(plan, column, &evidence))
            return (Extent){.may_be_null = true};
    } else if (!logged_input_statistics(candidate->input, column, type, candidate->scratch,
                                        &statistics, &(Error){0})) {
        statistics = (Statistics){0};
    }
    return extent_of_statistics(type, &statistics, 1);
}

static WalkStep stop_at_varying_column(const Expr *node, void *candidate) {
    bool varies =
        node->kind == EXPR_COLUMN && !is_constant_column(candidate, node->column, &(Statistics){0});
    return varies ? WALK_STOP : WALK_ENTER;
}

// Other columns are no evidence: what the types of text rule out, a later row may yet hold.
static bool is_never_true(Candidate *candidate, const Estimate *test) {
    const Expr *expr = test->expr;
    if ((expr->kind != EXPR_AND && expr->kind != EXPR_OR) || estimate_is_large_and_shared(test))
        return extent_is_never_true(&test->extent) &&
               !expr_walk(expr, stop_at_varying_column, candidate);
    size_t count = 0;
    for (size_t i = 0; i < expr->operand_count; i++)
        count += is_never_true(candidate, &test->operands[i]);
    return expr->kind == EXPR_AND ? count > 0 : count == expr->operand_count;
}

// Whether a log has given the types of all that the predicate reads, and no --type.
static bool is_fully_typed(const Candidate *candidate) {
    const Dataset *dataset = candidate->plan->dataset;
    ColumnList needs = candidate->plan->predicate.needs;
    for (size_t i = 0; i < needs.count; i++)
        TRY(needs.items[i] >= dataset->schema.count || !dataset->declared[needs.items[i]]);
    return candidate->input->logged;
}

static bool rule_out(Candidate *candidate, bool *is_ruled_out, Error *error) {
    Arena *scratch = candidate->scratch;
    ArenaMark mark = arena_mark(scratch);
    Estimate root;
    TRY(estimate(candidate->plan->predicate.expr, &(Evidence){column_extent, NULL, candidate},
                 scratch, &root, error));
    *is_ruled_out = extent_is_never_true(&root.extent) &&
                    (is_fully_typed(candidate) || is_never_true(candidate, &root));
    arena_rewind(scratch, mark);
    return true;
}

bool path_rules_out(const Plan *plan, const Input *input, Arena *scratch, bool *is_ruled_out,
                    Error *error) {
    *is_ruled_out = false;
    return !plan->predicate.expr ||
           rule_out(&(Candidate){plan, NULL, input, false, scratch}, is_ruled_out, error);
}

static bool prune(const Plan *plan, Backend *backend, bool keeps_files, Arena *scratch,
                  Report *report, Error *error) {
    Dataset *dataset = plan->dataset;
    const uint64_t **found = ARENA_ZEROED(scratch, const uint64_t *, plan->search_count, error);
    TRY(found && (!backend || search_paths(plan, backend, scratch, found, error)));
    for (Input *input = dataset->inputs; input < dataset->inputs + dataset->input_count; input++) {
        if (!(input->path_value_count || input->logged) || input->is_ruled_out ||
            input->is_passed_over)
            continue;
        TRY(rule_out(&(Candidate){plan, found, input, backend != NULL, scratch},
                     &input->is_ruled_out, error));
        report->skipped_files += input->is_ruled_out;
        if (!input->is_ruled_out || keeps_files)
            continue;
        dataset_pass_over(dataset, input);
        report->rows += input->rows;
    }
    return true;
}

bool prune_files(const Plan *plan, Backend *backend, bool keeps_files, Report *report,
                 Error *error) {
    Arena scratch = {.memory = plan->dataset->options.memory};
    bool succeeded = !plan->predicate.expr || !plan->context->skips ||
                     prune(plan, backend, keeps_files, &scratch, report, error);
    arena_free(&scratch);
    return succeeded;
}
