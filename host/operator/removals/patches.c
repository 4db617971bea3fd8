// A part's new vector takes each row from one of some sources: its old values, or a NULL where
// those are not needed, and then the runs that overlap it. Runs are the first pass's parts, which
// are nearly always this pass's too.
#include "host/operator/removals/patches.h"

#include "host/expr/nodes.h"
#include "host/table/value_print.h"

typedef struct PatchedColumn {
    const Patch *patch;
    size_t own;      // the column of the file, and so of the table
    Term old_values; // without an expression if none of them stay
    size_t column;   // the plan's for the new ones
    Type type;
} PatchedColumn;

typedef struct PatchesOperator {
    Operator base;
    const FileEdit *edit;
    PatchedColumn *columns;
} PatchesOperator;

// For a column of strings that --type has parsed.
static bool print_values(Vector *values, Arena *arena, Error *error) {
    Scalar *texts = ARENA_ZEROED(arena, Scalar, values->rows, error);
    char *room = arena_allocate(arena, values->rows, VALUE_TEXT_MAX, error);
    TRY(texts && room);
    for (uint32_t row = 0; row < values->rows; row++) {
        char *end = vector_is_valid(values, row)
                        ? print_value(room, values->type, vector_get(values, row))
                        : room;
        texts[row].text = (Text){room, (size_t)(end - room)};
        room = end;
    }
    const uint64_t *validity = values->validity;
    TRY(vector_of_scalars(type_of(TYPE_STRING), texts, values->rows, arena, values, error));
    values->validity = validity;
    return true;
}

// They are plain, or one NULL.
static bool convert(const ChangedRows *run, Vector *values, Type type, Arena *arena, Error *error) {
    Type wider;
    if (!run->stored)
        return vector_constant(type, NULL, 1, arena, values, error);
    if (type_equal(values->type, type) || types_differ_in_name_only(values->type, type)) {
        values->type = type;
        return true;
    }
    if (type.kind == TYPE_STRING && type_domain(values->type) != DOMAIN_TEXT)
        return print_values(values, arena, error);
    if (type_widen(values->type, type, &wider) && type_equal(wider, type))
        return vector_widen(values, type, arena, values, error);
    return FAIL(error, "it is stored as %s, which cannot take values of %s; leave out its --type",
                type_name(type).text, type_name(values->type).text);
}

// NULL if none overlaps the part.
static const ChangedRows *first_run_in(const Patch *patch, const PartState *state) {
    size_t ended = 0;
    for (size_t left = patch->run_count; left;) {
        const ChangedRows *middle = &patch->runs[ended + left / 2];
        bool has_ended = middle->first_row + middle->rows <= state->first_row;
        ended += has_ended ? left / 2 + 1 : 0;
        left = has_ended ? left - left / 2 - 1 : left / 2;
    }
    TRY(ended < patch->run_count &&
        patch->runs[ended].first_row < state->first_row + state->chunk.rows);
    return &patch->runs[ended];
}

static bool is_whole_run(const ChangedRows *run, const PartState *state) {
    return run && run->first_row == state->first_row && run->rows == state->chunk.rows &&
           run->count == run->rows;
}

typedef struct Mixture {
    Vector *sources;
    size_t count;
    uint32_t values; // in all of those
    uint32_t *picks; // for each row, among those values
    uint64_t *changed;
} Mixture;

static bool add_source(Mixture *mixture, Vector source, Arena *arena, Error *error) {
    TRY(ARENA_GROW(arena, mixture->sources, mixture->count, error));
    mixture->sources[mixture->count++] = source;
    mixture->values += source.rows;
    return true;
}

static bool read_run(const PatchesOperator *self, const PatchedColumn *column,
                     const ChangedRows *run, Arena *arena, const uint64_t **rows, Vector *values,
                     Error *error) {
    return changed_rows_read(self->edit->store, run, column->patch->change->field.type, arena, rows,
                             values, error) &&
           convert(run, values, column->type, arena, error);
}

// Where a run has a value for each of the part's rows, and for no others.
static bool take_whole_run(const PatchesOperator *self, const PatchedColumn *column,
                           const ChangedRows *run, Arena *arena, const uint64_t **changed,
                           Vector *out, Error *error) {
    TRY(read_run(self, column, run, arena, changed, out, error));
    Scalar value = run->stored ? vector_get(out, 0) : (Scalar){0};
    return run->stored == run->rows ||
           vector_constant(column->type, run->stored ? &value : NULL, run->rows, arena, out, error);
}

static bool add_run(const PatchesOperator *self, const PatchedColumn *column,
                    const ChangedRows *run, const PartState *state, Arena *arena, Mixture *mixture,
                    Error *error) {
    const uint64_t *rows = NULL;
    Vector values;
    TRY(read_run(self, column, run, arena, &rows, &values, error));
    for (uint32_t row = 0, pick = mixture->values; row < run->rows; row++) {
        if (!bitmap_get(rows, row))
            continue;
        uint64_t place = run->first_row + row - state->first_row;
        if (place < state->chunk.rows) {
            mixture->picks[place] = pick;
            bitmap_set(mixture->changed, place);
        }
        pick += run->stored > 1;
    }
    return add_source(mixture, values, arena, error);
}

static bool patch_part(const PatchesOperator *self, const PatchedColumn *column, PartState *state,
                       const uint64_t **changed, Arena *arena, Error *error) {
    const Patch *patch = column->patch;
    uint32_t rows = state->chunk.rows;
    Vector *out = &state->chunk.vectors[column->column];
    state->columns[column->column] = COLUMN_READY;
    const ChangedRows *run = first_run_in(patch, state);
    if (is_whole_run(run, state))
        return take_whole_run(self, column, run, arena, changed, out, error);
    if (column->old_values.expr)
        *out = state->chunk.vectors[column->own];
    else
        TRY(vector_constant(column->type, NULL, rows, arena, out, error));
    if (!run)
        return true;
    const ChangedRows *end = patch->runs + patch->run_count;
    Mixture mixture = {0};
    TRY((mixture.picks = ARENA_ARRAY(arena, uint32_t, rows, error)) &&
        (*changed = mixture.changed = bitmap_new(rows, false, arena, error)) &&
        add_source(&mixture, *out, arena, error));
    for (uint32_t row = 0; row < rows; row++)
        mixture.picks[row] = row;
    for (; run != end && run->first_row < state->first_row + rows; run++)
        TRY(add_run(self, column, run, state, arena, &mixture, error));
    return vector_concatenate(mixture.sources, mixture.count, arena, out, error) &&
           vector_take(out, mixture.picks, rows, arena, out, error);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    const PatchesOperator *self = (const PatchesOperator *)base;
    const PatchedColumn *end = self->columns + self->edit->patch_count;
    FOR_EACH_PART (state, batch) {
        for (const PatchedColumn *column = self->columns; state->selection.count && column < end;
             column++)
            if (!is_whole_run(first_run_in(column->patch, state), state))
                part_want(state, &column->old_values);
    }
    TRY(batch_load(batch, error));
    FOR_EACH_PART (state, batch) {
        const uint64_t **changed =
            ARENA_ZEROED(batch->arena, const uint64_t *, state->chunk.count, error);
        TRY(changed && (state->routes = ARENA_ZEROED(batch->arena, Route, ROLE_COUNT, error)));
        state->routes[ROLE_RESULT].changed_rows = changed;
        for (const PatchedColumn *column = self->columns; state->selection.count && column < end;
             column++)
            TRY(patch_part(self, column, state, &changed[column->own], batch->arena, error) ||
                FAIL_AT(error, "%s: column \"%s\"", state->part.input->name,
                        column->patch->change->field.name));
    }
    return true;
}

// A name in another letter case will not do: the right one may come late in JSON Lines.
static bool find_exactly(const Dataset *dataset, const char *name, size_t *column, Error *error) {
    if ((*column = schema_find(&dataset->schema, name)) != NO_COLUMN)
        return true;
    error_set(error, "%s has changed; run the job again", dataset->inputs->name);
    error->kind = ERROR_UNKNOWN_COLUMN;
    return false;
}

// Where every row that stays gets a new value, the old ones are not read.
static bool bind_patch(Plan *plan, const Patch *patch, PatchedColumn *column, Error *error) {
    const ColumnChange *change = patch->change;
    *column = (PatchedColumn){patch, .column = plan->schema.count};
    TRY(find_exactly(plan->dataset, change->field.name, &column->own, error));
    Field old = plan->schema.fields[column->own];
    bool keeps_type = patch->kind == PATCH_VALUES;
    column->type = keeps_type ? old.type : change->field.type;
    Field field = field_with_new_values(
        &old, column->type, keeps_type ? old.duration : change->field.duration, change->values);
    if (keeps_type && change->new_values.expr->kind != EXPR_NULL) {
        const Expr *stored =
            node_column(&(Builder){&plan->arena, old.name, error}, &plan->schema, column->own);
        TRY(stored && plan_term(plan, stored, &column->old_values, error) &&
            plan_compute(plan, column->old_values, error));
    }
    return plan_replace_column(plan, column->own, field, NULL, error);
}

bool file_edit_reads_times(const FileEdit *edit) {
    for (size_t i = 0; i < edit->patch_count; i++)
        if (type_is_temporal(edit->patches[i].change->field.type))
            return true;
    return false;
}

bool patches_are_wanted(const Query *query) {
    return query->edit;
}

Operator *patches_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {.consume = consume};
    const FileEdit *edit = plan->query->edit;
    PatchesOperator self = {
        {.ops = &ops}, edit, ARENA_ARRAY(&plan->arena, PatchedColumn, edit->patch_count, error)};
    TRY(self.columns);
    for (size_t i = 0; i < edit->drop.count; i++)
        TRY(find_exactly(plan->dataset, edit->drop.items[i], &(size_t){0}, error));
    for (size_t i = 0; i < edit->rename.count; i++)
        TRY(find_exactly(plan->dataset, edit->rename.items[i].column, &(size_t){0}, error));
    for (size_t i = 0; i < edit->patch_count; i++)
        TRY(bind_patch(plan, &edit->patches[i], &self.columns[i], error));
    plan->workload.numbers_rows = true;
    return PLAN_NEW(plan, self, error);
}
