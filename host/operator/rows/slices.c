#include "host/operator/rows/slices.h"

#include "host/backend/host_rows.h"
#include "host/operator/rows/struct_fields.h"

// What one output gets of a batch: a slice for each part.
typedef struct OutputSlices {
    Batch *batch;
    Role role;
    const Output *output;
    const Projection *projection;
    const SortedOutput *sorted; // or NULL
    bool may_compact;
    RowSet rows[BATCH_MAX_PARTS];
    Slice slices[BATCH_MAX_PARTS];
} OutputSlices;

static Route route_of(const PartState *state, Role role) {
    return state->routes ? state->routes[role] : (Route){0};
}

static bool rows_in_role(Batch *batch, const PartState *state, Role role, RowSet *rows,
                         Error *error) {
    Route route = route_of(state, role);
    uint32_t count = state->chunk.rows;
    *rows = route.is_set ? route.rows : state->selection;
    return route.is_set || role != ROLE_REST ||
           row_set_minus((RowSet){NULL, count}, state->selection, count, batch->arena, rows, error);
}

static size_t written_count(const OutputSlices *out) {
    return out->projection->schema.count - (out->sorted ? out->projection->unwritten_count : 0);
}

// The part's own column that a writer could take in place of this one, or NO_COLUMN.
static size_t stored_column(const OutputSlices *out, const PartState *state, size_t column) {
    const Projection *projection = out->projection;
    const Plan *plan = out->batch->scan->plan;
    const Term *term = &projection->terms[column];
    if (!plan_is_stored_column(plan, term))
        return NO_COLUMN;
    if (output_defers_columns(out->output))
        return state->part.input->columns[term->expr->column];
    bool is_key = column >= written_count(out) - projection->key_count;
    return is_key ? NO_COLUMN : table_part_stored_column(&state->part, term->expr->column);
}

static bool lay_out_slice(OutputSlices *out, const PartState *state, Slice *slice, Error *error) {
    size_t count = out->projection->schema.count;
    size_t *stored = ARENA_ARRAY(out->batch->arena, size_t, count, error);
    Vector *given = route_of(state, out->role).columns;
    slice->chunk.vectors = given ? given : ARENA_ZEROED(out->batch->arena, Vector, count, error);
    TRY(stored && slice->chunk.vectors);
    for (size_t i = 0; i < count; i++)
        stored[i] = stored_column(out, state, i);
    slice->chunk.count = written_count(out);
    slice->stored_columns = stored;
    slice->takes_unnamed_columns = !out->batch->scan->plan->query->select.count;
    slice->changed_rows = route_of(state, out->role).changed_rows;
    slice->stored =
        (!out->sorted || out->sorted->sorts_lines) && output_takes_stored(out->output, slice);
    return slice->stored || !slice->takes_unnamed_columns ||
           table_part_check_columns(&state->part, slice->selection, error);
}

static bool is_sort_key(const OutputSlices *out, size_t column) {
    for (size_t i = 0; out->sorted && i < out->projection->order_count; i++)
        if (out->projection->order[i].column == column)
            return true;
    return false;
}

static bool needs_vector(const OutputSlices *out, size_t part, size_t column) {
    const Slice *slice = &out->slices[part];
    return slice->chunk.vectors && (!slice->stored || slice->stored_columns[column] == NO_COLUMN ||
                                    is_sort_key(out, column));
}

static bool lacks_vector(const OutputSlices *out, size_t part, size_t column) {
    return needs_vector(out, part, column) && !out->slices[part].chunk.vectors[column].rows;
}

// What other columns are computed from comes first, since it must keep all its rows.
static bool load_columns(OutputSlices *out, Error *error) {
    Batch *batch = out->batch;
    const Scan *scan = batch->scan;
    for (int only_written = 0; only_written < 2; only_written++) {
        for (size_t column = 0; column < out->projection->schema.count; column++) {
            const Term *term = &out->projection->terms[column];
            for (size_t i = 0; i < batch->count; i++)
                if (plan_is_stored_column(scan->plan, term) == only_written &&
                    lacks_vector(out, i, column))
                    part_want(&batch->states[i], term);
        }
        TRY(only_written ? batch_load_written(batch, out->may_compact, error)
                         : batch_load(batch, error));
    }
    return true;
}

bool number_rows(const PartState *state, RowSet rows, Arena *arena, Vector *numbers, Error *error) {
    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, round_up(rows.count, TILE_ROWS), error);
    TRY(codes);
    if (row_set_filter(rows, state))
        bitmap_rows(rows.bitmap, state->chunk.rows, codes);
    else
        for (uint32_t row = 0; row < rows.count; row++)
            codes[row] = row;
    *numbers = (Vector){.type = type_of(TYPE_INT64),
                        .rows = rows.count,
                        .encoding = ENCODING_OFFSET,
                        .width = 32,
                        .data = codes,
                        .base = state->first_row};
    return true;
}

// Of the columns without an expression, only the row numbers do not come with a route.
static bool make_own_column(OutputSlices *out, size_t column, Error *error) {
    Batch *batch = out->batch;
    for (size_t i = 0; i < batch->count; i++) {
        if (!lacks_vector(out, i, column))
            continue;
        assert(column == 0 && out->projection->row_number);
        TRY(number_rows(&batch->states[i], out->rows[i], batch->arena, out->slices[i].chunk.vectors,
                        error));
    }
    return true;
}

// Later columns may be computed from this one. Text is cheaper to compute than to load, and a
// float32 may have been rounded.
static bool keep_for_later_columns(Batch *batch, PartState *state, const Expr *expr,
                                   const Vector *values, Error *error) {
    if (!expr->operand_count ||
        (type_domain(expr->type) != DOMAIN_INTEGER && expr->type.kind != TYPE_FLOAT64))
        return true;
    KnownValue *known = ARENA_ARRAY(batch->arena, KnownValue, 1, error);
    TRY(known);
    *known = (KnownValue){expr, *values, state->known};
    state->known = known;
    return true;
}

static bool evaluate_column(OutputSlices *out, size_t column, Vector *values, Error *error) {
    const Term *term = &out->projection->terms[column];
    if (!term->expr)
        return make_own_column(out, column, error);
    RowSet rows[BATCH_MAX_PARTS] = {0};
    for (size_t i = 0; i < out->batch->count; i++)
        rows[i] = lacks_vector(out, i, column) ? out->rows[i] : (RowSet){0};
    TRY(term->edited ? struct_fields_evaluate(out->batch, term->edited, rows, values, error)
                     : batch_evaluate(out->batch, term, rows, values, error));
    for (size_t i = 0; i < out->batch->count; i++) {
        if (!rows[i].count)
            continue;
        out->slices[i].chunk.vectors[column] = values[i];
        TRY(keep_for_later_columns(out->batch, &out->batch->states[i], term->expr, &values[i],
                                   error));
    }
    return true;
}

static bool compact_columns(OutputSlices *out, Error *error) {
    Batch *batch = out->batch;
    size_t columns = out->projection->schema.count, count = 0;
    HostRows *wanted = ARENA_ARRAY(batch->arena, HostRows, batch->count * columns, error);
    TRY(wanted);
    for (Slice *slice = out->slices; slice < out->slices + batch->count; slice++)
        for (size_t column = 0; column < columns; column++)
            if (needs_vector(out, (size_t)(slice - out->slices), column))
                wanted[count++] =
                    (HostRows){&slice->chunk.vectors[column], slice->selection, slice->chunk.rows};
    return bring_to_host(batch->executor, wanted, count, error);
}

static bool fill_slices(OutputSlices *out, Error *error) {
    Batch *batch = out->batch;
    for (size_t i = 0; i < batch->count; i++) {
        const PartState *state = &batch->states[i];
        if (out->rows[i].count && !route_of(state, out->role).is_only_counted)
            TRY(lay_out_slice(out, state, &out->slices[i], error));
    }
    Vector *values = ARENA_ARRAY(batch->arena, Vector, batch->count, error);
    TRY(values && load_columns(out, error));
    for (size_t column = 0; column < out->projection->schema.count; column++)
        TRY(evaluate_column(out, column, values, error));
    // Another output has other rows.
    FOR_EACH_PART (state, batch) {
        state->known = NULL;
    }
    return compact_columns(out, error);
}

static bool make_slices(OutputSlices *out, bool takes_positions, Error *error) {
    Batch *batch = out->batch;
    out->projection = &batch->scan->plan->outputs[out->role];
    stopwatch_switch(&batch->stopwatch, STAGE_COMPUTE);
    for (size_t i = 0; i < batch->count; i++) {
        PartState *state = &batch->states[i];
        RowSet *rows = &out->rows[i];
        TRY(rows_in_role(batch, state, out->role, rows, error));
        if (takes_positions && !rows->count)
            TRY(rows->bitmap = bitmap_new(state->part.part.rows, false, batch->arena, error));
        out->slices[i] = (Slice){
            .chunk.rows = rows->count,
            .part = &state->part.part,
            .selection = state->part.is_foreign ? rows->bitmap : row_set_filter(*rows, state)};
    }
    return takes_positions || output_is_sated(out->output) || fill_slices(out, error);
}

bool sort_slices(Batch *batch, Role role, SortedOutput *sorted, bool may_compact, Error *error) {
    OutputSlices out = {.batch = batch,
                        .role = role,
                        .output = sorted->output,
                        .sorted = sorted,
                        .may_compact = may_compact};
    TRY(make_slices(&out, false, error));
    for (size_t i = 0; i < batch->count; i++) {
        const Slice *slice = &out.slices[i];
        ArenaMark mark = arena_mark(&batch->scratch);
        if (slice->chunk.rows && !sorted_output_add(sorted, slice, &batch->scratch, error))
            return slice->stored && FAIL_AT(error, "%s", batch->states[i].part.input->name);
        arena_rewind(&batch->scratch, mark);
    }
    return true;
}

bool write_slices(Batch *batch, Role role, bool takes_positions, bool may_compact, Error *error) {
    Output *output = batch->scan->outputs[role];
    OutputSlices out = {.batch = batch, .role = role, .output = output, .may_compact = may_compact};
    TRY(make_slices(&out, takes_positions, error));
    stopwatch_switch(&batch->stopwatch, STAGE_ENCODE);
    for (size_t i = 0; i < batch->count; i++) {
        const Slice *slice = &out.slices[i];
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the loop above set each part.
        if (!(takes_positions ? slice->part->rows : slice->chunk.rows))
            continue;
        // A writer that takes the part's own bytes reads the input too.
        if (!output_add(output, slice, &batch->pending[role], error))
            return slice->stored && FAIL_AT(error, "%s", batch->states[i].part.input->name);
    }
    return true;
}
