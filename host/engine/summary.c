#include "host/engine/summary.h"

#include "host/engine/group_order.h"

// The summary of no rows, or of nothing but their number.
static bool write_count(const Scan *scan, Output *output, Arena *arena, Error *error) {
    const Schema *summary = &scan->plan->summary;
    Chunk chunk = {1, summary->count, ARENA_ARRAY(arena, Vector, summary->count, error)};
    Scalar count = {.integer = scan->report->selected};
    TRY(chunk.vectors);
    for (size_t i = 0; i < summary->count; i++)
        TRY(vector_constant(summary->fields[i].type, i ? NULL : &count, 1, arena, &chunk.vectors[i],
                            error));
    return output_write_chunks(output, &chunk, 1, error);
}

static bool write_groups(const Scan *scan, Output *output, Arena *arena, Error *error) {
    const Plan *plan = scan->plan;
    Limit top = plan->job->top;
    Groups groups, ordered;
    if (!scan->backend->ops->finish_counter(scan->counter, top.value, &groups, error) ||
        !groups_order(&groups, plan->shape.key_count, top, scan->backend->threads, arena, &ordered,
                      error))
        return plan->shape.key_count && FAIL_AT(error, "--count-by");
    return output_write_chunks(output, ordered.chunks, ordered.count, error);
}

static bool write_rules(const Scan *scan, Output *output, Arena *arena, Error *error) {
    enum { NAME, PASS, FAIL, UNKNOWN, COLUMNS };
    const Job *job = scan->plan->job;
    size_t count = job->rule_count;
    Scalar *cells = ARENA_ARRAY(arena, Scalar, COLUMNS * count, error);
    TRY(cells);
    for (size_t rule = 0; rule < count; rule++) {
        RuleTotal total = scan->rule_totals[rule];
        uint64_t not_passed = scan->report->selected - total.passed;
        cells[NAME * count + rule].text = text_of(job->rules[rule].name);
        cells[PASS * count + rule].integer = total.passed;
        cells[FAIL * count + rule].integer = not_passed - total.unknown;
        cells[UNKNOWN * count + rule].integer = total.unknown;
        scan->report->worst_rule = MAX(scan->report->worst_rule, not_passed);
    }
    Vector vectors[COLUMNS];
    for (size_t column = 0; column < COLUMNS; column++)
        TRY(vector_of_scalars(scan->plan->summary.fields[column].type, cells + column * count,
                              (uint32_t)count, arena, &vectors[column], error));
    return output_write_chunks(output, &(Chunk){(uint32_t)count, COLUMNS, vectors}, 1, error);
}

bool summary_write(const Scan *scan, Output *output, Error *error) {
    const Plan *plan = scan->plan;
    Arena arena = {.memory = scan->backend->memory};
    bool has_groups = plan->shape.key_count || (plan->counts_groups && scan->report->selected);
    bool written = plan->job->rule_count ? write_rules(scan, output, &arena, error)
                   : has_groups          ? write_groups(scan, output, &arena, error)
                                         : write_count(scan, output, &arena, error);
    arena_free(&arena);
    return written;
}
