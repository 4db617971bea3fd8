#include "host/plan/skipping_estimate.h"

#include "host/dataset/survey.h"
#include "host/expr/extent.h"

// If so many groups are all open, and no column of the filter has moved on from the first one's
// range, the rest are taken to be like them.
enum { TRIAL_GROUPS = 8 };

typedef struct OpenRows {
    const Term *filter;
    Memory *memory;
    Statistics *first; // for each column that the filter needs
    uint64_t groups, rows, open_rows;
} OpenRows;

static Extent column_extent(void *context, size_t column) {
    const TablePart *part = context;
    Statistics statistics = table_part_statistics(part, column);
    return extent_of_statistics(part->dataset->schema.fields[column].type, &statistics,
                                part->part.rows);
}

// The bounds of text end with their part.
static bool has_moved_on(const OpenRows *counts, const TablePart *part) {
    ColumnList needs = counts->filter->needs;
    for (size_t i = 0; i < needs.count; i++) {
        Domain domain = type_domain(part->dataset->schema.fields[needs.items[i]].type);
        Statistics first = counts->first[i], own = table_part_statistics(part, needs.items[i]);
        if (domain != DOMAIN_TEXT && first.has_bounds && own.has_bounds &&
            (scalar_compare(domain, own.least, first.greatest) >= 0 ||
             scalar_compare(domain, own.greatest, first.least) <= 0))
            return true;
    }
    return false;
}

static bool count_open_rows(void *context, TablePart *part) {
    OpenRows *counts = context;
    const Term *filter = counts->filter;
    for (size_t i = 0; !counts->rows && i < filter->needs.count; i++)
        counts->first[i] = table_part_statistics(part, filter->needs.items[i]);
    counts->rows += part->part.rows;
    if (predicate_may_hold(filter->expr, &(Evidence){column_extent, NULL, part}, counts->memory))
        counts->open_rows += part->part.rows;
    return part->part.rows_before || ++counts->groups != TRIAL_GROUPS ||
           counts->open_rows < counts->rows || has_moved_on(counts, part);
}

double share_left_by_statistics(const Plan *plan, size_t most_inputs) {
    Arena arena = {.memory = plan->arena.memory};
    OpenRows counts = {
        plan->filters, arena.memory,
        .first = ARENA_ARRAY(&arena, Statistics, plan->filters->needs.count, &(Error){0})};
    bool is_known = counts.first &&
                    dataset_survey(plan->dataset, most_inputs, count_open_rows, &counts) &&
                    counts.rows;
    arena_free(&arena);
    double unseen = plan->dataset->input_count > most_inputs ? 1 / (double)most_inputs : 0;
    return is_known ? MIN((double)counts.open_rows / (double)counts.rows + unseen, 1.0) : 1;
}
