#include "host/operator/rows/rows.h"

#include "host/operator/rows/projection.h"
#include "host/operator/rows/slices.h"

// Of a CPU thread's time to sort a row's code, which is the part of a sort that a GPU takes over.
#define SORT_NANOSECONDS 15.0

typedef struct RowsOperator {
    Operator base;
    Plan *plan;
    Destinations *destinations;
    size_t output_count;
    SortedOutput sorted[ROLE_COUNT]; // those that have a sorter are not the scan's outputs
} RowsOperator;

// A partition's own keys are the same in all its rows, and are not in its files.
static bool tell_order(Plan *plan, const Projection *projection, Destination *destination,
                       Error *error) {
    size_t written = projection->schema.count - projection->unwritten_count, count = 0;
    SortedColumn *sorting = ARENA_ARRAY(&plan->arena, SortedColumn, projection->order_count, error);
    TRY(sorting);
    for (size_t i = 0; i < projection->order_count && projection->order[i].column < written; i++)
        if (projection->order[i].column < written - projection->key_count)
            sorting[count++] = projection->order[i];
    destination->is_reordered = true;
    destination->sorting = sorting;
    destination->sorting_count = count;
    return true;
}

// A server only selects the rows, and sends their keys along for the client to sort by.
static bool open_output(RowsOperator *self, Scan *scan, Role role, Error *error) {
    Plan *plan = self->plan;
    const Projection *projection = &plan->outputs[role];
    Destination *destination = &self->destinations->roles[role];
    bool sorts = projection->order_count && !plan->context->writers;
    Schema *schema = PLAN_NEW(plan, projection->schema, error);
    TRY(schema && (!sorts || tell_order(plan, projection, destination, error)));
    if (sorts)
        *schema = (Schema){.fields = schema->fields,
                           .count = schema->count - projection->unwritten_count};
    TRY(destination_begin(self->destinations, role, schema, dataset_model(plan->dataset),
                          scan->backend->threads, error));
    self->output_count++;
    if (!sorts) {
        scan->outputs[role] = destination->output;
        return true;
    }
    self->sorted[role] = (SortedOutput){.output = destination->output, .projection = projection};
    size_t shares = plan->query->passed && plan->query->failed ? 2 : 1;
    return sorted_output_open(&self->sorted[role], plan, scan->backend, shares, error);
}

static bool open_outputs(Operator *base, Scan *scan, Error *error) {
    RowsOperator *self = (RowsOperator *)base;
    const Plan *plan = self->plan;
    for (Role role = plan->result.count ? ROLE_REST : ROLE_RESULT; role < ROLE_BAD; role++)
        TRY(!query_output_path(plan->query, role) || open_output(self, scan, role, error));
    return true;
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    RowsOperator *self = (RowsOperator *)base;
    for (Role role = ROLE_RESULT; role < ROLE_BAD; role++) {
        // Routed rows are fewer than the selected ones, which are those that a reader keeps.
        bool may_compact = self->output_count == 1 && (role == ROLE_RESULT || role == ROLE_REST);
        if (self->sorted[role].sorter)
            TRY(sort_slices(batch, role, &self->sorted[role], may_compact, error));
        else if (batch->scan->outputs[role])
            TRY(write_slices(batch, role,
                             destination_takes_positions(&self->destinations->roles[role]),
                             may_compact, error));
    }
    return true;
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    (void)result;
    RowsOperator *self = (RowsOperator *)base;
    for (SortedOutput *sorted = self->sorted; sorted < self->sorted + ROLE_COUNT; sorted++)
        TRY(!sorted->sorter || sorted_output_finish(sorted, scan, error));
    return true;
}

static bool sorts_some_output(const Plan *plan) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        if (plan->outputs[role].order_count)
            return true;
    return false;
}

static void explain(const Operator *base, const Notes *out) {
    const Plan *plan = ((const RowsOperator *)base)->plan;
    note(out, "rows:    %zu columns", plan->workload.written.count);
    if (!sorts_some_output(plan))
        return;
    size_t keys = plan->query->sort.count;
    note(out, "sort:    %zu key%s", keys, keys == 1 ? "" : "s");
    note(out, plan->context->writers
                  ? "on host: sorting the selected rows, in the client"
                  : "on host: packing the rows, and breaking ties of their keys' first 64 bits");
}

static void close_sorters(Operator *base) {
    for (Role role = ROLE_RESULT; role < ROLE_COUNT; role++)
        sorted_output_close(&((RowsOperator *)base)->sorted[role]);
}

Operator *rows_bind(Plan *plan, Destinations *destinations, Error *error) {
    static const OperatorOps ops = {.open = open_outputs,
                                    .consume = consume,
                                    .finish = finish,
                                    .explain = explain,
                                    .close = close_sorters,
                                    .only_writes = true};
    TRY(projections_bind(plan, destinations, error));
    Workload *workload = &plan->workload;
    workload->reads_selection = workload->reads_selection_on_host = true;
    workload->numbers_rows |= plan->query->row_number;
    workload->reads_other_rows |= plan->query->rest != NULL;
    if (sorts_some_output(plan) && !plan->query->top.given)
        workload->row_nanoseconds += SORT_NANOSECONDS;
    for (Role role = ROLE_RESULT; role < ROLE_BAD; role++)
        workload->needs_every_part |= destination_takes_positions(&destinations->roles[role]);
    return PLAN_NEW(plan,
                    ((RowsOperator){.base.ops = &ops, .plan = plan, .destinations = destinations}),
                    error);
}
