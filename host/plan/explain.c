#include "host/plan/explain.h"

#include <inttypes.h>

#include "host/expr/functions/function.h"
#include "host/expr/walk.h"

// A line for each table with a log.
static void explain_logs(const Dataset *dataset, const Notes *out) {
    for (size_t i = 0; i < dataset->input_count; i++) {
        const SnapshotFile *file = dataset->inputs[i].logged;
        const Snapshot *table = file ? file->snapshot : NULL;
        if (!table || (table->file_count && file != table->files))
            continue;
        uint64_t deleted = 0;
        for (size_t j = 0; j < table->file_count; j++)
            deleted += table->files[j].deleted_rows;
        note(out, "log:     %s (%s) at version %" PRIu64 ", with %zu file%s", table->folder,
             table->outline.format->name, table->version, table->file_count,
             table->file_count == 1 ? "" : "s");
        if (deleted && dataset->masks_deleted_rows)
            note(out, "mask:    its %" PRIu64 " deleted rows", deleted);
        else if (deleted)
            note(out, "on host: decoding the row groups that hold its %" PRIu64 " deleted rows",
                 deleted);
    }
}

static void explain_inputs(const Plan *plan, const Notes *out) {
    const Dataset *dataset = plan->dataset;
    const Input *first = &dataset->inputs[0];
    const char *format = input_outline(first)->format->name;
    if (dataset->input_count == 1)
        note(out, "input:   %s (%s)", first->name, format);
    else
        note(out, "input:   %s (%s) and %zu more", first->name, format, dataset->input_count - 1);
    explain_logs(dataset, out);
    size_t ruled_out = 0;
    for (size_t i = 0; i < dataset->input_count; i++)
        ruled_out += dataset->inputs[i].is_ruled_out;
    if (ruled_out)
        note(out, "skip:    %zu of them, by %s", ruled_out,
             first->logged ? "what the log says of them" : "their paths");
    Shard shard = plan->query->shard;
    if (shard.count)
        note(out, "shard:   %" PRIu32 " of %" PRIu32 ", by %s", shard.number, shard.count,
             plan->query->in_place     ? "files"
             : dataset->has_total_rows ? "rows"
                                       : "bytes; a text file is not split");
    if (dataset->has_total_rows && !shard.count)
        note(out, "table:   %" PRIu64 " rows, %zu columns", dataset->total_rows,
             dataset->schema.count);
    else
        note(out, "table:   %zu columns", dataset->schema.count);
}

static void explain_search(const Search *search, const Notes *out) {
    const Step *step = search->step;
    bool is_bucket = step->kind == STEP_BUCKET;
    note(out, "search:  %s %s%s among %" PRIu32 " %s%s%s%s", step_flag(step),
         search->needles[0].expr->source, search->needle_count > 1 ? ",..." : "",
         search->lookup->table.row_count, is_bucket ? "buckets" : "keys", step->path ? " of " : "",
         step->path ? step->path : "",
         !search->used    ? " (nothing uses it, so it does not run)"
         : search->lender ? " (built already)"
                          : "");
    const Lookup *lookup = search->lookup;
    const BuildFacts *facts = &lookup->facts;
    if (facts->was_asked)
        note(out, "         only those that %" PRIu64 " rows ask for in a first pass",
             facts->asking_rows);
    else if (search->most_asked)
        note(out, "         a first pass for the keys that rows ask for was given up");
    if (facts->was_asked || lookup->demand.condition)
        note(out, "         from %" PRIu64 " of its %" PRIu64 " groups, by their statistics",
             facts->parts - facts->skipped_parts, facts->parts);
    if (lookup->test.condition)
        note(out,
             "         the host tests its %" PRIu64 " rows as it reads them, and %" PRIu64 " %s%s",
             lookup->file_rows, facts->decisive_rows,
             lookup->test.holds_without_match ? "fail" : "pass",
             lookup->verdicts ? "" : "; only those are indexed");
    if (facts->is_indexed_on_device)
        note(out, "         sorted, checked for repeats and indexed on the GPU");
}

static void explain_condition(const Plan *plan, const Term *filter, const Notes *out) {
    const Expr *expr = filter->expr;
    size_t count = expr->kind == EXPR_AND ? expr->operand_count : 1;
    const Search *search = filter->needs.count
                               ? plan_search_of(plan, filter->needs.items[filter->needs.count - 1])
                               : NULL;
    if (search && (search->step->kind == STEP_IN || search->step->kind == STEP_NOT_IN)) {
        note(out, "select:  %s %s", step_flag(search->step), search->step->path);
        return;
    }
    for (size_t i = 0; i < count; i++)
        note(out, "%s %s",
             i ? "         and" : "select: ", (count > 1 ? expr->operands[i] : expr)->source);
}

static WalkStep explain_host_node(const Expr *expr, void *notes) {
    const Notes *out = notes;
    if (expr->kind == EXPR_REGEX)
        note(out, "on host: the regular expression in %s", expr->source);
    else if (expr->kind == EXPR_HOST_CALL)
        note(out, "on host: %s in %s%s",
             expr->function->maps_case ? "the letter case" : expr->function->name, expr->source,
             expr->function->maps_case ? ", where the text is not ASCII" : "");
    else
        return WALK_ENTER;
    return WALK_SKIP_OPERANDS;
}

static void explain_host_text(const Expr *expr, const Notes *out) {
    if (expr)
        expr_walk(expr, explain_host_node, (void *)out);
}

static void explain_pages(const Plan *plan, size_t column, const Notes *out) {
    const char *name = plan->schema.fields[column].name;
    const char *when = plan->dataset->computed[column] ? "" : ", where few rows are selected";
    EncodedSize size;
    if (plan->host_columns[column] || !dataset_encoded_size(plan->dataset, column, &size))
        note(out, "on host: checking, expanding and decoding %s", name);
    else if (!size.is_expanded_by_reader)
        note(out, "on GPU:  checking, expanding and decoding %s%s", name, when);
    else
        note(out, "on GPU:  decoding %s%s; the host checks it and expands its %s", name, when,
             codec_name(size.codec));
}

static void explain_host_work(const Plan *plan, bool has_gpu, const Notes *out) {
    const Dataset *dataset = plan->dataset;
    bool sends_pages = has_gpu && dataset_model(dataset)->ops->describe_pages;
    for (size_t column = 0; sends_pages && column < dataset->schema.count; column++)
        if (plan_loads_column(plan, column) &&
            input_has_column(&dataset->inputs[dataset->model], column))
            explain_pages(plan, column, out);
    note(out, "on host: reading, %s, tests of a dictionary's entries, writing",
         sends_pages ? "small dictionaries" : "checksums, decompression, decoding");
    explain_host_text(plan->predicate.expr, out);
    for (size_t column = 0; column < plan->schema.count; column++)
        explain_host_text(plan->definitions[column], out);
    for (size_t i = 0; i < plan->workload.computed.count; i++)
        explain_host_text(plan->workload.computed.items[i].expr, out);
}

void explain_selection(const Plan *plan, const Notes *out) {
    const Query *query = plan->query;
    explain_inputs(plan, out);
    for (size_t i = 0; i < plan->search_count; i++)
        explain_search(&plan->searches[i], out);
    for (size_t i = 0; i < query->masks.count; i++)
        note(out, "select:  --mask %s", query->masks.items[i]);
    for (size_t i = 0; i < plan->filter_count; i++)
        explain_condition(plan, &plan->filters[i], out);
    if (query->invert)
        note(out, "select:  the other rows instead");
    if (query->max_count.given)
        note(out, "select:  only the first %" PRIu64, query->max_count.value);
}

void explain_device(const Plan *plan, const Backend *backend, const DeviceChoice *choice,
                    const Notes *out) {
    bool is_shared = choice->place == ON_BOTH;
    note(out, "device:  %s%s, because %s", backend->name,
         is_shared ? ", joined by a GPU if there is one and enough is left" : "", choice->reason);
    note(out, "threads: %u", backend->threads);
    explain_host_work(plan, is_shared || backend->ops->decode, out);
}
