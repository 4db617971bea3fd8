#include "host/operator/removals/removals.h"

#include <stdlib.h>

#include "host/operator/cells.h"
#include "host/operator/removals/changed_objects.h"
#include "host/operator/removals/checks.h"
#include "host/operator/removals/mask.h"
#include "host/operator/removals/orphans.h"
#include "host/operator/removals/partitions.h"
#include "host/operator/rows/row_labels.h"
#include "host/query/names.h"
#include "host/scan/batch.h"

// Parts come in any order, so where each starts in its file is worked out at the end.
typedef struct PartRecord {
    uint64_t number;
    size_t input;
    uint32_t rows;
    uint32_t removed;
    uint64_t *kept;          // NULL if it keeps all or none
    const ChangedRows *runs; // for each column that is replaced
} PartRecord;

// What an input's schema shows of a column that is replaced.
typedef struct ColumnRecord {
    PatchKind kind;
    bool alters_schema;
} ColumnRecord;

typedef struct InputRecord {
    ColumnRecord *columns;
    Replacement original;
    bool is_seen;
    bool has_erased_folder;
    CategoryChanges categories;
} InputRecord;

typedef struct RemovalsOperator {
    Operator base;
    Plan *plan;
    pthread_mutex_t lock; // for the plan's arena and these
    PartRecord *parts;
    size_t part_count;
    InputRecord *inputs;
    Clauses clauses;
    Suspects *suspects;
    NewValueStore store;
    size_t *
        unreached; // for each column that is replaced: the files that lack it, but would get values
    Removals removals;
} RemovalsOperator;

Replacement replacement_of(const Input *input) {
    return (Replacement){*source_status(input->source), input->reader->format,
                         .codec = source_codec(input->source)};
}

static bool record_columns(RemovalsOperator *self, const Input *input, InputRecord *record,
                           Error *error) {
    const ColumnChanges *changes = &self->removals.changes;
    Plan *plan = self->plan;
    if (!changes->count || record->columns)
        return true;
    TRY(column_changes_check(plan, changes, input, error) &&
        (record->columns = ARENA_ARRAY(&plan->arena, ColumnRecord, changes->replaced, error)));
    for (size_t i = 0; i < changes->replaced; i++)
        record->columns[i] =
            (ColumnRecord){patch_kind(plan->dataset, &changes->items[i], input),
                           change_alters_schema(plan->dataset, &changes->items[i], input)};
    return true;
}

static bool record_input(RemovalsOperator *self, const Input *input, InputRecord *record,
                         CategoryChanges changes, Error *error) {
    TRY(!changes.has_erased || check_labels_stay(self->plan, input, error));
    TRY(record_columns(self, input, record, error));
    record->original = replacement_of(input);
    record->categories.has_erased |= changes.has_erased;
    if (!changes.count)
        return true;
    record->categories = changes;
    return category_changes_copy(&record->categories, &self->plan->arena, error);
}

// Looks for erased values outside the rows. `part` is NULL for an input that has none.
static bool inspect(RemovalsOperator *self, const Trial *trial, const Input *input,
                    InputRecord *record, const Part *part, Error *error) {
    bool is_first = !__atomic_exchange_n(&record->is_seen, true, __ATOMIC_RELAXED);
    CategoryChanges changes;
    TRY(find_category_changes(trial, input, part, is_first, &changes, error) &&
        (!is_first || find_erased_folder(trial, input, &record->has_erased_folder, error)));
    pthread_mutex_lock(&self->lock);
    bool recorded = record_input(self, input, record, changes, error);
    pthread_mutex_unlock(&self->lock);
    return recorded;
}

static bool inspect_empty_input(RemovalsOperator *self, Scan *scan, size_t number, Error *error) {
    const Dataset *dataset = self->plan->dataset;
    Backend *backend = scan->backend;
    Executor *executor = backend->ops->open_executor(backend, backend->memory, error);
    TRY(executor);
    executor->number = 0;
    Input input = dataset->inputs[number];
    input.source = NULL;
    input.reader = NULL;
    bool inspected = input_open(&input, &dataset->reopening, error) &&
                     inspect(self, &(Trial){self->clauses, scan, executor}, &input,
                             &self->inputs[number], NULL, error);
    Error later;
    inspected &= !backend->ops->reset || backend->ops->reset(executor, inspected ? error : &later);
    backend->ops->close_executor(executor);
    input_close(&input, &(uint64_t){0});
    return inspected;
}

static bool record_part(RemovalsOperator *self, const PartState *state, const ChangedRows *runs,
                        Error *error) {
    Arena *arena = &self->plan->arena;
    const Input *input = state->part.input;
    PartRecord record = {.number = state->part.part.number,
                         .input = (size_t)(input - self->plan->dataset->inputs),
                         .rows = state->chunk.rows,
                         .removed = state->chunk.rows - state->selection.count};
    TRY(!record.removed || check_labels_stay(self->plan, input, error));
    TRY(!record.removed || !state->selection.count ||
        (record.kept = row_set_copy(state->selection, record.rows, arena, error)));
    TRY(!runs || (record.runs = plan_copy(self->plan, runs,
                                          self->removals.changes.replaced * sizeof *runs, error)));
    TRY(ARENA_GROW(arena, self->parts, self->part_count, error));
    self->parts[self->part_count++] = record;
    return true;
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    RemovalsOperator *self = (RemovalsOperator *)base;
    Trial trial = {self->clauses, batch->scan, batch->executor};
    FOR_EACH_PART (state, batch) {
        const Input *input = state->part.input;
        TRY(inspect(self, &trial, input, &self->inputs[input - self->plan->dataset->inputs],
                    &state->part.part, error) &&
            suspects_add(self->plan, self->suspects, &self->lock, state, error));
    }
    const ColumnChanges *changes = &self->removals.changes;
    const ChangedRows *runs = NULL;
    TRY(!changes->replaced || (runs = changed_rows_find(&self->store, changes, batch, error)));
    bool recorded = true;
    pthread_mutex_lock(&self->lock);
    FOR_EACH_PART (state, batch) {
        recorded = recorded && record_part(self, state, runs, error);
        runs = runs ? runs + changes->replaced : NULL;
    }
    pthread_mutex_unlock(&self->lock);
    return recorded;
}

static int compare_parts(const void *a, const void *b) {
    uint64_t left = ((const PartRecord *)a)->number, right = ((const PartRecord *)b)->number;
    return (left > right) - (left < right);
}

// Of the replaced column with this number, from the file's parts.
static bool gather_patch(RemovalsOperator *self, size_t number, const PartRecord *part,
                         const PartRecord *end, FileRemoval *file, Error *error) {
    Arena *arena = &self->plan->arena;
    ColumnRecord column = self->inputs[file->input].columns[number];
    Patch patch = {&self->removals.changes.items[number], .kind = column.kind};
    bool differs = column.alters_schema;
    for (uint64_t first_row = 0; part != end; first_row += part->rows, part++) {
        ChangedRows run = part->runs[number];
        run.first_row = first_row;
        differs |= run.differs;
        if (!run.count)
            continue;
        TRY(ARENA_GROW(arena, patch.runs, patch.run_count, error));
        patch.runs[patch.run_count++] = run;
    }
    self->unreached[number] += differs && column.kind == PATCH_NONE;
    if (!differs || column.kind == PATCH_NONE)
        return true;
    TRY(ARENA_GROW(arena, file->edit.patches, file->edit.patch_count, error));
    file->edit.patches[file->edit.patch_count++] = patch;
    return true;
}

static bool gather_edit(RemovalsOperator *self, const PartRecord *first, const PartRecord *end,
                        FileRemoval *file, Error *error) {
    Plan *plan = self->plan;
    const ColumnChanges *changes = &self->removals.changes;
    const Input *input = &plan->dataset->inputs[file->input];
    FileEdit *edit = &file->edit;
    edit->store = &self->store;
    for (size_t i = 0; !input->is_passed_over && i < changes->count; i++) {
        const ColumnChange *change = &changes->items[i];
        const char *name = plan->schema.fields[change->column].name;
        TRY(i >= changes->replaced || gather_patch(self, i, first, end, file, error));
        if (input->columns[change->column] >= input->own_column_count)
            continue;
        TRY(!change->is_dropped || names_add(&edit->drop, name, &plan->arena, error));
        if (!change->name)
            continue;
        TRY(ARENA_GROW(&plan->arena, edit->rename.items, edit->rename.count, error));
        edit->rename.items[edit->rename.count++] = (NewName){name, change->name};
    }
    return true;
}

// Takes the parts of one file from `*next` on.
static bool gather_file(RemovalsOperator *self, size_t input, const PartRecord **next,
                        Error *error) {
    Arena *arena = &self->plan->arena;
    const InputRecord *record = &self->inputs[input];
    FileRemoval file = {.kept_rows = kept_rows_mask(),
                        .input = input,
                        .path = self->plan->dataset->inputs[input].path,
                        .original = record->original,
                        .categories = record->categories,
                        .has_erased_folder = record->has_erased_folder};
    const PartRecord *first = *next;
    for (; *next != self->parts + self->part_count && (*next)->input == input; ++*next) {
        const PartRecord *part = *next;
        if (part->removed) {
            TRY(ARENA_GROW(arena, file.ranges, file.range_count, error));
            file.ranges[file.range_count++] = (RemovalRange){file.rows, part->rows, part->kept};
        }
        file.rows += part->rows;
        file.removed += part->removed;
    }
    TRY(gather_edit(self, first, *next, &file, error));
    self->removals.files[input] = file;
    return true;
}

static bool gather_files(RemovalsOperator *self, Scan *scan, Error *error) {
    Plan *plan = self->plan;
    Removals *removals = &self->removals;
    size_t count = plan->dataset->input_count;
    TRY(removals->files = ARENA_ARRAY(&plan->arena, FileRemoval, count, error));
    const PartRecord *next = self->parts;
    for (size_t i = 0; i < count; i++) {
        bool is_empty = !self->inputs[i].is_seen && !plan->dataset->inputs[i].is_passed_over;
        TRY((!is_empty || !(self->clauses.count || removals->changes.count) ||
             inspect_empty_input(self, scan, i, error)) &&
            gather_file(self, i, &next, error));
    }
    TRY(mark_files_with_orphans(plan, self->suspects, removals->files, error) &&
        find_emptied_files(plan, removals->files, error));
    for (const FileRemoval *file = removals->files; file < removals->files + count; file++)
        if (file->removed || file->categories.has_erased || !file_edit_is_empty(&file->edit) ||
            (file->has_erased_folder && !file->rows) || file->was_emptied)
            removals->files[removals->count++] = *file;
    return choose_deleted_files(plan, self->clauses, removals, error) ||
           FAIL_AT(error, "--in-place");
}

static void note_surprises(const RemovalsOperator *self) {
    const Plan *plan = self->plan;
    const Notes *notes = &plan->context->notes;
    for (size_t i = 0; i < self->removals.changes.replaced; i++) {
        const ColumnChange *change = &self->removals.changes.items[i];
        const Field *old = &plan->schema.fields[change->column];
        if (self->unreached[i])
            note(notes, "--replace: \"%s\" stays NULL in %zu file%s without that column", old->name,
                 self->unreached[i], self->unreached[i] == 1 ? "" : "s");
        if (change->changes_type && plan->dataset->typed_by[change->column] && !old->conflict)
            note(notes, "--replace: \"%s\" was %s, and is now %s", old->name,
                 field_type_name(old).text, field_type_name(&change->field).text);
    }
}

enum { FILE_NAME, ROWS, REMOVED };

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    RemovalsOperator *self = (RemovalsOperator *)base;
    Plan *plan = self->plan;
    if (self->part_count)
        qsort(self->parts, self->part_count, sizeof *self->parts, compare_parts);
    TRY(gather_files(self, scan, error));
    prefetch_changed_objects(plan, &self->removals);
    Cells cells;
    TRY(in_place_check_removals(plan, &self->removals, error) &&
        cells_new(&plan->result, self->removals.count, &plan->arena, &cells, error));
    note_surprises(self);
    for (size_t row = 0; row < cells.rows; row++) {
        const FileRemoval *file = &self->removals.files[row];
        cells_set_text(&cells, row, FILE_NAME, text_of(file->path));
        cells_set_integer(&cells, row, ROWS, file->rows - file->removed);
        cells_set_integer(&cells, row, REMOVED, file->removed);
    }
    return cells_stream(&cells, &plan->arena, result, error);
}

static void explain(const Operator *base, const Notes *out) {
    const ColumnChanges *changes = &((const RemovalsOperator *)base)->removals.changes;
    note(out, "replace: each file that %s, by copying it through a mask on the host",
         changes->count ? "changes" : "loses rows");
    if (changes->replaced)
        note(out, "on host: comparing the new values with the old ones");
}

static void close_operator(Operator *base) {
    new_value_store_free(&((RemovalsOperator *)base)->store);
}

static const OperatorOps ops = {
    .consume = consume, .finish = finish, .explain = explain, .close = close_operator};

const Removals *removals_in(const Operator *chain) {
    while (chain->ops != &ops)
        chain = chain->next;
    return &((const RemovalsOperator *)chain)->removals;
}

bool removals_are_wanted(const Query *query) {
    return query->in_place;
}

Operator *removals_bind(Plan *plan, Destinations *destinations, Error *error) {
    const Sink *rest = destinations->roles[ROLE_REST].sink;
    TRY(!rest || !sink_is_direct(rest) ||
        FAIL(error, "--in-place: --rest must be a file, to be on disk before any row is removed"));
    plan->workload.reads_selection = plan->workload.reads_selection_on_host = true;
    plan->workload.needs_every_part = true;
    RemovalsOperator *self =
        PLAN_NEW(plan,
                 ((RemovalsOperator){.base.ops = &ops,
                                     .plan = plan,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .store = new_value_store_new(plan->arena.memory)}),
                 error);
    TRY(self && column_changes_bind(plan, &self->removals.changes, error) &&
        (self->unreached =
             ARENA_ZEROED(&plan->arena, size_t, self->removals.changes.replaced, error)) &&
        in_place_check_inputs(plan, error) && clauses_find(plan, &self->clauses, error) &&
        (self->suspects =
             ARENA_ZEROED(&plan->arena, Suspects, plan->dataset->schema.count, error)) &&
        (self->inputs =
             ARENA_ZEROED(&plan->arena, InputRecord, plan->dataset->input_count, error)) &&
        plan_add_result_column(plan, (Field){.name = "file", .type = type_of(TYPE_STRING)},
                               error) &&
        plan_add_result_column(plan, (Field){.name = "rows", .type = type_of(TYPE_INT64)}, error) &&
        plan_add_result_column(plan, (Field){.name = "removed", .type = type_of(TYPE_INT64)},
                               error));
    return &self->base;
}
