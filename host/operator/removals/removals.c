#include "host/operator/removals/removals.h"

#include <stdlib.h>

#include "host/operator/cells.h"
#include "host/operator/removals/checks.h"
#include "host/operator/removals/mask.h"
#include "host/operator/removals/orphans.h"
#include "host/operator/removals/partitions.h"
#include "host/operator/rows/row_labels.h"
#include "host/scan/batch.h"

// Parts come in any order, so where each starts in its file is worked out at the end.
typedef struct PartRecord {
    uint64_t number;
    size_t input;
    uint32_t rows;
    uint32_t removed;
    uint64_t *kept; // NULL if it keeps all or none
} PartRecord;

typedef struct InputRecord {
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
    Removals removals;
} RemovalsOperator;

Replacement replacement_of(const Input *input) {
    return (Replacement){*source_status(input->source), input->reader->format,
                         source_codec(input->source)};
}

static bool record_input(RemovalsOperator *self, const Input *input, InputRecord *record,
                         CategoryChanges changes, Error *error) {
    TRY(!changes.has_erased || check_labels_stay(self->plan, input, error));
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

static bool record_part(RemovalsOperator *self, const PartState *state, Error *error) {
    Arena *arena = &self->plan->arena;
    const Input *input = state->part.input;
    PartRecord record = {.number = state->part.part.number,
                         .input = (size_t)(input - self->plan->dataset->inputs),
                         .rows = state->chunk.rows,
                         .removed = state->chunk.rows - state->selection.count};
    TRY(!record.removed || check_labels_stay(self->plan, input, error));
    TRY(!record.removed || !state->selection.count ||
        (record.kept = row_set_copy(state->selection, record.rows, arena, error)));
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
    bool recorded = true;
    pthread_mutex_lock(&self->lock);
    FOR_EACH_PART (state, batch) {
        recorded = recorded && record_part(self, state, error);
    }
    pthread_mutex_unlock(&self->lock);
    return recorded;
}

static int compare_parts(const void *a, const void *b) {
    uint64_t left = ((const PartRecord *)a)->number, right = ((const PartRecord *)b)->number;
    return (left > right) - (left < right);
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
    for (; *next != self->parts + self->part_count && (*next)->input == input; ++*next) {
        const PartRecord *part = *next;
        if (part->removed) {
            TRY(ARENA_GROW(arena, file.ranges, file.range_count, error));
            file.ranges[file.range_count++] = (RemovalRange){file.rows, part->rows, part->kept};
        }
        file.rows += part->rows;
        file.removed += part->removed;
    }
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
        TRY((!is_empty || !self->clauses.count || inspect_empty_input(self, scan, i, error)) &&
            gather_file(self, i, &next, error));
    }
    TRY(mark_files_with_orphans(plan, self->suspects, removals->files, error));
    for (const FileRemoval *file = removals->files; file < removals->files + count; file++)
        if (file->removed || file->categories.has_erased ||
            (file->has_erased_folder && !file->rows))
            removals->files[removals->count++] = *file;
    return choose_deleted_files(plan, self->clauses, removals, error) ||
           FAIL_AT(error, "--in-place");
}

enum { FILE_NAME, ROWS, REMOVED };

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    RemovalsOperator *self = (RemovalsOperator *)base;
    Plan *plan = self->plan;
    if (self->part_count)
        qsort(self->parts, self->part_count, sizeof *self->parts, compare_parts);
    TRY(gather_files(self, scan, error));
    Cells cells;
    TRY(in_place_check_removals(plan, &self->removals, error) &&
        cells_new(&plan->result, self->removals.count, &plan->arena, &cells, error));
    for (size_t row = 0; row < cells.rows; row++) {
        const FileRemoval *file = &self->removals.files[row];
        cells_set_text(&cells, row, FILE_NAME, text_of(file->path));
        cells_set_integer(&cells, row, ROWS, file->rows - file->removed);
        cells_set_integer(&cells, row, REMOVED, file->removed);
    }
    return cells_stream(&cells, &plan->arena, result, error);
}

static void explain(const Operator *self, const Notes *out) {
    (void)self;
    note(out, "replace: each file that loses rows, by copying it through a mask on the host");
}

static const OperatorOps ops = {.consume = consume, .finish = finish, .explain = explain};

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
    RemovalsOperator *self = PLAN_NEW(
        plan,
        ((RemovalsOperator){.base.ops = &ops, .plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER}),
        error);
    TRY(self && in_place_check_inputs(plan, error) && clauses_find(plan, &self->clauses, error) &&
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
