// A batch's columns: loading them, computing them, and searching for them.
#include "host/scan/batch.h"

#include "host/expr/specialise.h"
#include "host/scan/forecast.h"

bool check_overflow(const Tally *tally, const Expr *expr, const char *source, Error *error) {
    return !tally->overflowed || expr_fail_overflow(expr, source, error);
}

uint64_t *row_set_copy(RowSet set, uint32_t rows, Arena *arena, Error *error) {
    if (!set.bitmap || !set.count)
        return bitmap_new(rows, set.count, arena, error);
    uint64_t *copy = arena_allocate(arena, bitmap_bytes(rows), 1, error);
    return copy ? memcpy(copy, set.bitmap, bitmap_bytes(rows)) : NULL;
}

bool row_set_minus(RowSet whole, RowSet part, uint32_t rows, Arena *arena, RowSet *rest,
                   Error *error) {
    uint64_t *bitmap = row_set_copy(part, rows, arena, error);
    TRY(bitmap);
    bitmap_invert(bitmap, rows);
    if (whole.count < rows && whole.count)
        bitmap_and(bitmap, whole.bitmap, rows);
    *rest = (RowSet){whole.count ? bitmap : NULL, whole.count - part.count};
    return true;
}

// The copy is in the batch's arena, where a device can reach it.
static bool select_live_rows(Batch *batch, PartState *state, Error *error) {
    RowSet live = {state->part.live, table_part_live_count(&state->part)};
    state->selection.count = live.count;
    return (state->selection.bitmap = row_set_copy(live, state->chunk.rows, batch->arena, error));
}

bool batch_begin(Batch *batch, Error *error) {
    Scan *scan = batch->scan;
    size_t columns = scan->plan->schema.count;
    uint64_t rows = 0, first_row = 0;
    batch->is_resident = true;
    batch->narrows = !scan->plan->workload.reads_other_rows;
    FOR_EACH_PART (state, batch) {
        batch->is_resident &= table_part_is_resident(&state->part);
        state->chunk = (Chunk){state->part.is_foreign ? 0 : state->part.part.rows, columns, NULL};
        state->selection.count = state->chunk.rows;
        state->first_row = rows;
        rows += state->part.part.rows;
    }
    if (scan->needs_row_numbers) {
        stopwatch_switch(&batch->stopwatch, STAGE_WAIT);
        TRY(scan_add_in_order(scan, &scan->rows, batch->number, rows, &first_row, error));
    }
    stopwatch_switch(&batch->stopwatch, STAGE_COMPUTE);
    FOR_EACH_PART (state, batch) {
        state->first_row += first_row;
        TRY(!state->chunk.rows || !state->part.masked_rows ||
            select_live_rows(batch, state, error));
        TRY((state->chunk.vectors = ARENA_ARRAY(batch->arena, Vector, columns, error)) &&
            (state->columns = ARENA_ZEROED(batch->arena, ColumnState, columns, error)));
    }
    return true;
}

bool batch_end(Batch *batch, Error *error) {
    bool idle = !batch_ops(batch)->reset || batch_ops(batch)->reset(batch->executor, error);
    FOR_EACH_PART (state, batch) {
        table_part_close(&state->part);
    }
    arena_reset(batch->arena);
    return idle;
}

void part_want(PartState *state, const Term *term) {
    for (size_t i = 0; state->chunk.rows && i < term->needs.count; i++)
        if (state->columns[term->needs.items[i]] == COLUMN_ABSENT)
            state->columns[term->needs.items[i]] = COLUMN_WANTED;
}

void batch_want_in_selected(Batch *batch, const Term *terms, size_t count) {
    FOR_EACH_PART (state, batch) {
        for (size_t i = 0; state->selection.count && i < count; i++)
            part_want(state, &terms[i]);
    }
}

static bool load_stored(Batch *batch, PartState *state, bool may_compact, Error *error) {
    size_t stored = batch->scan->plan->dataset->schema.count, count = 0;
    for (size_t column = 0; column < stored; column++)
        count += state->columns[column] == COLUMN_WANTED;
    if (!count)
        return true;
    size_t *columns = ARENA_ARRAY(batch->arena, size_t, count, error);
    Vector *vectors = ARENA_ARRAY(batch->arena, Vector, count, error);
    TRY(columns && vectors);
    RowSet rows = rows_that_matter(batch, state);
    LoadRequest request = {columns,    0,           row_set_filter(rows, state),
                           rows.count, may_compact, batch->sifted};
    if (!request.selection)
        request.selected = state->chunk.rows;
    for (size_t column = 0; column < stored; column++)
        if (state->columns[column] == COLUMN_WANTED)
            columns[request.count++] = column;

    bool is_resident = table_part_is_resident(&state->part);
    if (!is_resident)
        stopwatch_switch(&batch->stopwatch, STAGE_READ);
    TRY(table_part_load(&state->part, &request, vectors, error));
    if (!is_resident)
        stopwatch_switch(&batch->stopwatch, STAGE_COMPUTE);
    state->skipped = false;
    for (size_t i = 0; i < count; i++) {
        state->chunk.vectors[columns[i]] = vectors[i];
        state->columns[columns[i]] = COLUMN_READY;
        batch->pages.host_chunks += batch_ops(batch)->decode &&
                                    state->part.part.reader->ops->describe_pages &&
                                    state->part.input->columns[columns[i]] != NO_COLUMN;
        // What is only written may never be needed on a device.
        if (batch_ops(batch)->send && !may_compact && !is_resident)
            TRY(batch_ops(batch)->send(batch->executor, &vectors[i], error));
    }
    return true;
}

static bool is_wanted(const Search *search, const PartState *state) {
    for (size_t i = 0; i <= search->lookup->column_count; i++)
        if (state->columns[search->found_column + i] == COLUMN_WANTED)
            return true;
    return false;
}

static bool allocate_output(Batch *batch, SearchOutput *output, uint32_t rows, Error *error) {
    return (output->codes = arena_allocate(batch->arena, output_bytes(output, rows), 1, error)) &&
           (output->validity = arena_allocate(batch->arena, bitmap_bytes(rows), 1, error));
}

// Sets up the task, and the vectors that it will fill.
static bool prepare_search(Batch *batch, const Search *search, PartState *state, SearchTask *task,
                           Error *error) {
    const Lookup *lookup = search->lookup;
    uint32_t rows = state->chunk.rows;
    Vector *found = &state->chunk.vectors[search->found_column];
    SearchOutput *outputs =
        ARENA_ARRAY(batch->arena, SearchOutput, lookup->column_count + 1, error);
    TRY(outputs && (task->found = arena_allocate(batch->arena, bitmap_bytes(rows), 1, error)));
    *found = (Vector){.type = type_of(TYPE_BOOL),
                      .rows = rows,
                      .encoding = ENCODING_OFFSET,
                      .packed = true,
                      .validity = task->found,
                      .base = 1};
    task->rows = rows;
    task->outputs = outputs;
    if (lookup->verdicts) {
        outputs[task->output_count++] = (SearchOutput){lookup->verdicts, .width = 8};
        TRY(allocate_output(batch, outputs, rows, error));
        found->validity = outputs->validity;
    }
    for (size_t i = 0; i < lookup->column_count; i++) {
        if (!lookup->columns[i].used)
            continue;
        SearchOutput *output = &outputs[task->output_count++];
        output->code_of_row = lookup->columns[i].code_of_row;
        output->width = lookup->columns[i].form.width;
        TRY(allocate_output(batch, output, rows, error));
        Vector *added = found + 1 + i;
        *added = lookup->columns[i].form;
        added->rows = rows;
        added->data = output->codes;
        added->validity = output->validity;
    }
    for (size_t i = 0; i <= lookup->column_count; i++)
        state->columns[search->found_column + i] = COLUMN_READY;
    return true;
}

static bool run_search(Batch *batch, const Search *search, Error *error) {
    RowSet rows[BATCH_MAX_PARTS];
    size_t count = 0, keys = search->needle_count;
    for (size_t i = 0; i < batch->count; i++) {
        const PartState *state = &batch->states[i];
        rows[i] = is_wanted(search, state) ? rows_that_matter(batch, state) : (RowSet){0};
        count += rows[i].count != 0;
    }
    if (!count)
        return true;
    SearchTask *tasks = ARENA_ZEROED(batch->arena, SearchTask, count, error);
    Vector *values = ARENA_ARRAY(batch->arena, Vector, batch->count, error);
    Operand *needles = ARENA_ARRAY(batch->arena, Operand, batch->count * keys, error);
    TRY(tasks && values && needles);
    for (size_t key = 0; key < keys; key++) {
        TRY(batch_evaluate(batch, &search->needles[key], rows, values, error));
        for (size_t i = 0; i < batch->count; i++)
            if (rows[i].count)
                needles[i * keys + key] = operand_of(&values[i]);
    }
    SearchTask *task = tasks;
    for (size_t i = 0; i < batch->count; i++) {
        if (!rows[i].count)
            continue;
        task->within = row_set_filter(rows[i], &batch->states[i]);
        task->needles = needles + i * keys;
        TRY(prepare_search(batch, search, &batch->states[i], task++, error));
    }
    return batch_ops(batch)->search(batch->executor, search->lookup->index, tasks, count, error);
}

bool batch_load_written(Batch *batch, bool may_compact, Error *error) {
    forecast_load(batch);
    TRY(batch_decode(batch, true, error));
    FOR_EACH_PART (state, batch) {
        TRY(load_stored(batch, state, may_compact, error));
    }
    return true;
}

bool batch_load(Batch *batch, Error *error) {
    const Plan *plan = batch->scan->plan;
    forecast_load(batch);
    TRY(batch_decode(batch, false, error));
    FOR_EACH_PART (state, batch) {
        TRY(load_stored(batch, state, false, error));
    }
    for (size_t i = 0; i < plan->search_count; i++)
        TRY(run_search(batch, &plan->searches[i], error));
    return true;
}

bool batch_prepare_term(Batch *batch, const Term *term, Error *error) {
    if (!term->has_host_text)
        return true;
    size_t stored = batch->scan->plan->dataset->schema.count;
    FOR_EACH_PART (state, batch) {
        for (size_t i = 0; i < term->needs.count; i++) {
            size_t column = term->needs.items[i];
            const Vector *vector = &state->chunk.vectors[column];
            if (column >= stored && state->columns[column] == COLUMN_READY)
                TRY(executor_fetch(batch->executor, vector->data, error) &&
                    executor_fetch(batch->executor, vector->validity, error));
        }
    }
    return executor_wait(batch->executor, error);
}

// With `takes_host_text`, the CPU leaves text as its routines made it, perhaps as a dictionary.
static bool evaluate(Batch *batch, const Term *term, const RowSet *rows, bool takes_host_text,
                     Vector *values, Error *error) {
    const Expr *expr = term->expr;
    if (expr->kind == EXPR_COLUMN) {
        for (size_t i = 0; i < batch->count; i++)
            if (rows[i].count)
                values[i] = batch->states[i].chunk.vectors[expr->column];
        return true;
    }
    ComputeTask *tasks = ARENA_ARRAY(batch->arena, ComputeTask, batch->count, error);
    Tally *tallies = ARENA_ZEROED(batch->arena, Tally, batch->count, error);
    TRY(tasks && tallies && batch_prepare_term(batch, term, error));
    size_t count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const PartState *state = &batch->states[i];
        if (!rows[i].count)
            continue;
        values[i] = (Vector){.type = expr->type, .rows = state->chunk.rows};
        tasks[count] = (ComputeTask){.within = row_set_filter(rows[i], state),
                                     .result = &values[i],
                                     .tally = &tallies[count]};
        HostShortcuts shortcuts = {tasks[count].within, takes_host_text ? &values[i] : NULL};
        TRY(specialise_or_compute(expr, &state->chunk, state->known,
                                  batch_ops(batch)->send ? (HostShortcuts){0} : shortcuts,
                                  batch->arena, &tasks[count].program, error));
        count += tasks[count].program.instruction_count > 0;
    }
    TRY(!count || (batch_ops(batch)->compute(batch->executor, tasks, count, error) &&
                   executor_wait(batch->executor, error)));
    for (size_t i = 0; i < count; i++)
        TRY(check_overflow(&tallies[i], expr, expr->source, error));
    return true;
}

bool batch_evaluate(Batch *batch, const Term *term, const RowSet *rows, Vector *values,
                    Error *error) {
    return evaluate(batch, term, rows, false, values, error);
}

Vector *batch_evaluate_selected(Batch *batch, const Term *terms, size_t count, Error *error) {
    RowSet rows[BATCH_MAX_PARTS] = {0};
    for (size_t i = 0; i < batch->count; i++)
        rows[i] = batch->states[i].selection;
    batch_want_in_selected(batch, terms, count);
    Vector *all = ARENA_ARRAY(batch->arena, Vector, batch->count * count, error);
    Vector *values = ARENA_ZEROED(batch->arena, Vector, batch->count, error);
    TRY(all && values && batch_load(batch, error));
    for (size_t term = 0; term < count; term++) {
        TRY(evaluate(batch, &terms[term], rows, true, values, error));
        for (size_t i = 0; i < batch->count; i++)
            all[i * count + term] = values[i];
    }
    return all;
}

Vector *batch_selected_on_host(Batch *batch, const Term *terms, size_t count, Error *error) {
    Vector *all = batch_evaluate_selected(batch, terms, count, error);
    HostRows *wanted =
        all ? ARENA_ARRAY(batch->arena, HostRows, batch->count * count, error) : NULL;
    TRY(wanted);
    size_t wanted_count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        RowSet rows = batch->states[i].selection;
        for (size_t term = 0; rows.count && term < count; term++)
            wanted[wanted_count++] = (HostRows){&all[i * count + term], rows.bitmap, rows.count};
    }
    return bring_to_host(batch->executor, wanted, wanted_count, error) ? all : NULL;
}

bool part_load_everything(Batch *batch, PartState *state, Error *error) {
    for (size_t column = 0; state->chunk.rows && column < state->chunk.count; column++)
        state->columns[column] = COLUMN_WANTED;
    return load_stored(batch, state, true, error);
}
