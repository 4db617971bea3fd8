#include "host/scan/batch_size.h"

#include "host/scan/spans.h"

static size_t term_width(const Plan *plan, const Term *term) {
    size_t bytes = 0;
    for (size_t i = 0; i < term->needs.count; i++) {
        Type type = plan->schema.fields[term->needs.items[i]].type;
        bytes += type_domain(type) == DOMAIN_TEXT ? 8 : type_width(type) / 2 + 1;
    }
    return bytes;
}

static size_t terms_width(const Plan *plan, TermList terms) {
    size_t bytes = 0;
    for (size_t i = 0; i < terms.count; i++)
        bytes += term_width(plan, &terms.items[i]);
    return bytes;
}

// A guess at the bytes of a row in use, taking numbers to pack to about half.
static size_t row_width(const Plan *plan) {
    const Workload *workload = &plan->workload;
    return 1 + workload->row_bytes + term_width(plan, &plan->predicate) +
           terms_width(plan, workload->computed) + terms_width(plan, workload->group_keys) +
           terms_width(plan, workload->written);
}

// The same for what is made from the stored columns.
static size_t derived_width(const Plan *plan) {
    enum { SEARCHED_BYTES = 5, COMPUTED_BYTES = 16 };
    size_t width = 1;
    for (size_t i = 0; i < plan->search_count; i++) {
        const Lookup *lookup = plan->searches[i].lookup;
        for (size_t column = 0; column < lookup->column_count; column++)
            width += lookup->columns[column].used ? SEARCHED_BYTES : 0;
    }
    width += plan->search_count;
    for (size_t i = 0; i < plan->workload.group_keys.count; i++)
        width += plan->workload.group_keys.items[i].expr->kind == EXPR_COLUMN ? 0 : COMPUTED_BYTES;
    return width;
}

// Several batches for each thread keep them all busy to the end.
static uint64_t even_rows(const BatchLimits *limits, unsigned batches, uint64_t least) {
    return MAX(limits->thread_rows / batches, least);
}

static uint64_t resident_rows(const BatchLimits *limits, const Plan *plan, const Backend *backend) {
    size_t width = derived_width(plan) + (plan->workload.written.count ? row_width(plan) : 0);
    return MIN(4 * backend->batch_bytes / width, even_rows(limits, 2, 1 << 22));
}

static bool list_encoded_columns(BatchLimits *limits, const Plan *plan, Arena *arena,
                                 Error *error) {
    size_t stored = plan->dataset->schema.count;
    ColumnList *list = &limits->encoded;
    TRY(list->items = ARENA_ARRAY(arena, size_t, stored, error));
    for (size_t column = 0; column < stored; column++) {
        limits->host_decodes |= plan->host_columns[column];
        if (plan_loads_column(plan, column) && !plan->host_columns[column])
            list->items[list->count++] = column;
    }
    return true;
}

static bool settle_encoded(BatchLimits *limits, const Plan *plan, const Backend *backend,
                           Arena *arena, Error *error) {
    const Workload *workload = &plan->workload;
    size_t width = derived_width(plan) + workload->row_bytes;
    size_t bytes = decode_bytes_per_thread(backend);
    if (workload->written.count) {
        width += row_width(plan) / SPARSE_SELECTION;
        // If the selection turns dense, the host decodes all of such a batch.
        if (plan->context->memory->limit)
            bytes = MIN(bytes, plan->context->memory->limit / (8 * backend->threads));
    }
    for (size_t i = 0; i < workload->written.count; i++)
        width += plan_is_stored_column(plan, &workload->written.items[i]) ? 0 : sizeof(Int128);
    limits->encoded_rows = MIN(2 * backend->batch_bytes / width, even_rows(limits, 4, 1 << 18));
    limits->encoded_bytes = (double)bytes + 1;
    limits->is_sparse = !workload->written.count;
    return list_encoded_columns(limits, plan, arena, error);
}

bool batch_limits_settle(BatchLimits *limits, const Plan *plan, const Backend *backend,
                         uint64_t rows_left, Arena *arena, Error *error) {
    *limits = (BatchLimits){.thread_rows = rows_left / backend->threads,
                            .rows = backend->batch_bytes / row_width(plan)};
    limits->resident_rows = resident_rows(limits, plan, backend);
    return !backend->ops->decode || settle_encoded(limits, plan, backend, arena, error);
}

// What the backend needs for each row, or 0 if the host would decode one of the columns.
static double device_row_bytes(const BatchLimits *limits, const TablePart *part) {
    double bytes = 0;
    for (size_t i = 0; i < limits->encoded.count; i++) {
        size_t column = limits->encoded.items[i];
        Type type = part->dataset->schema.fields[column].type;
        EncodedSize size;
        if (part->input->columns[column] == NO_COLUMN)
            continue;
        TRY(table_part_encoded_size(part, column, &size));
        bytes += span_row_bytes(&size, type);
    }
    return bytes;
}

static double share_of_rows(const TablePart *part, uint64_t limit) {
    return limit ? part->part.rows / (double)limit : 1;
}

// Parts whose rows are not known ahead come one at a time, since opening one may wait for another.
double batch_share(const BatchLimits *limits, const TablePart *part) {
    if (table_part_is_resident(part))
        return share_of_rows(part, limits->resident_rows);
    if (!part->part.reader->counts_rows_ahead || !source_is_seekable(part->input->source))
        return 1;
    bool is_encoded =
        !limits->host_decodes && __atomic_load_n(&limits->is_sparse, __ATOMIC_RELAXED);
    double row_bytes = is_encoded ? device_row_bytes(limits, part) : 0;
    if (row_bytes == 0)
        return share_of_rows(part, limits->rows);
    return MAX(share_of_rows(part, limits->encoded_rows),
               row_bytes * part->part.rows / limits->encoded_bytes);
}
