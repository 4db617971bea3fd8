#include "host/operator/sort/last_parts.h"

// The very last may have too few rows.
enum { LAST_PARTS = 3 };

// NaN is above the bounds, so it only counts against an ascending order.
static bool part_bound(const TablePart *part, const OrderKey *key, uint64_t rows, Scalar *bound) {
    const Expr *column = key->term.expr;
    Statistics known = table_part_statistics(part, column->column);
    bool nan_loses = type_domain(column->type) == DOMAIN_REAL && !key->descends;
    TRY(known.has_bounds && known.has_null_count && (known.has_nan_count || !nan_loses) &&
        !table_part_may_mismatch(part, column->column));
    *bound = key->descends ? known.least : known.greatest;
    return (Uint128)rows + known.null_count + (nan_loses ? known.nan_count : 0) <= part->part.rows;
}

// Whatever fails here fails again in the scan.
static bool search_parts(Dataset *last, const OrderKey *key, uint64_t rows, Arena *arena,
                         Scalar *best) {
    bool has_best = false, found = false;
    Error ignored;
    TablePart part;
    for (uint64_t left = last->total_rows;
         dataset_next_part(last, arena, &part, &found, &ignored) && found; arena_reset(arena)) {
        bool is_counted = part.part.reader->counts_rows_ahead;
        bool is_passed = is_counted && left > (uint64_t)LAST_PARTS * part.part.rows;
        Scalar bound;
        if (!is_passed && table_part_open(&part, &ignored) && is_counted &&
            part_bound(&part, key, rows, &bound) &&
            (!has_best || key_value_precedes(key, bound, *best))) {
            *best = bound;
            has_best = true;
        }
        left -= MIN(left, part.part.rows);
        table_part_close(&part);
        TRY(is_counted);
    }
    return has_best;
}

bool last_parts_bound(const Plan *plan, const OrderKey *key, uint64_t rows, Scalar *bound) {
    const Dataset *dataset = plan->dataset;
    TRY(plan->context->skips && dataset->has_total_rows && !dataset->has_text &&
        !plan->query->shard.count && plan_is_stored_column(plan, &key->term) &&
        type_domain(key->term.expr->type) != DOMAIN_TEXT);
    Dataset *last = dataset_fork(plan->dataset, false, &(Error){0});
    TRY(last);
    for (Input *input = last->inputs; input + 1 < last->inputs + last->input_count; input++)
        if (!input->is_passed_over)
            dataset_pass_over(last, input);
    Arena arena = {.memory = plan->arena.memory};
    bool has_bound = search_parts(last, key, rows, &arena, bound);
    arena_free(&arena);
    dataset_close(last);
    return has_bound;
}
