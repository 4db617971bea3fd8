#include "host/engine/key_pass.h"

#include "host/engine/passes.h"
#include "host/plan/demand.h"
#include "host/scan/batch.h"

typedef struct NeedleOperator {
    Operator base;
    TermList needles; // of all the searches in turn
    uint64_t most_rows;

    pthread_mutex_t lock;
    Arena arena;
    Vector **pieces; // for each needle, `piece_count` plain vectors
    size_t piece_count;
    uint64_t rows;
} NeedleOperator;

static bool keep_piece(NeedleOperator *self, const Vector *values, Error *error) {
    self->rows += values->rows;
    TRY(self->rows <= self->most_rows || FAIL(error, "too many rows ask for keys"));
    for (size_t i = 0; i < self->needles.count; i++)
        TRY(ARENA_GROW(&self->arena, self->pieces[i], self->piece_count, error) &&
            vector_concatenate(&values[i], 1, &self->arena, &self->pieces[i][self->piece_count],
                               error));
    self->piece_count++;
    return true;
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    NeedleOperator *self = (NeedleOperator *)base;
    size_t width = self->needles.count;
    const Vector *values = batch_selected_on_host(batch, self->needles.items, width, error);
    TRY(values);
    bool are_kept = true;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; are_kept && i < batch->count; i++)
        are_kept = !batch->states[i].selection.count || keep_piece(self, values + i * width, error);
    pthread_mutex_unlock(&self->lock);
    return are_kept;
}

static bool list_needles(NeedleOperator *self, const Plan *plan, Error *error) {
    TermList *needles = &self->needles;
    for (const Search *search = plan->searches; search != plan->searches + plan->search_count;
         search++)
        for (size_t key = 0; search->most_asked && key < search->needle_count; key++) {
            TRY(ARENA_GROW(&self->arena, needles->items, needles->count, error));
            needles->items[needles->count++] = search->needles[key];
            self->most_rows = MAX(self->most_rows, search->most_asked);
        }
    return !needles->count ||
           (self->pieces = ARENA_ZEROED(&self->arena, Vector *, needles->count, error));
}

static bool gather_needles(NeedleOperator *self, Scan *last, RowMask *selection, Error *error) {
    Plan plan = *last->plan;
    Query query = *plan.query;
    EarlySelection early = plan_early_selection(&plan);
    query.invert = false;
    if (!early.has_limit) {
        query.max_count = (Limit){0};
        query.quiet = false;
    }
    plan.query = &query;
    plan.filter_count = early.has_filter;
    plan.predicate = early.has_filter ? plan.filters[0] : (Term){0};
    Pass pass = {.operators = &self->base,
                 .workload = {.computed = self->needles,
                              .reads_selection = true,
                              .reads_selection_on_host = true,
                              .records_selection = early.is_recorded,
                              .stays_in_shard = !plan.passes}};
    Scan scan = {.plan = &plan,
                 .backend = last->backend,
                 .masks = early.narrows ? last->masks : &(Masks){0},
                 .report = last->report};
    plan_init_mask(&plan, selection);
    TRY(pass_run(&pass, &scan, selection, error));
    last->first_filter = scan.chosen;
    return true;
}

static bool read_key_file(NeedleOperator *self, const Search *search, Vector *const *pieces,
                          unsigned threads, Error *error) {
    Vector *values = ARENA_ARRAY(&self->arena, Vector, search->needle_count, error);
    TRY(values);
    for (size_t key = 0; key < search->needle_count; key++)
        TRY(self->piece_count ? vector_concatenate(pieces[key], self->piece_count, &self->arena,
                                                   &values[key], error)
                              : vector_of_scalars(search->lookup->needles[key], NULL, 0,
                                                  &self->arena, &values[key], error));
    return lookup_read(search->lookup, values, threads, error);
}

// Whatever is wrong with the input, the query's own scan says so, if it gets that far.
static bool concerns_input(ErrorKind kind) {
    switch (kind) {
    case ERROR_FINAL:
    case ERROR_UNKNOWN_COLUMN:
    case ERROR_TYPE_MISMATCH: return true;
    case ERROR_MEMORY:
    case ERROR_DEVICE_MEMORY:
    case ERROR_DEVICE_FAULT: break;
    }
    return false;
}

static bool run_pass(NeedleOperator *self, Scan *last, RowMask *selection, Error *error) {
    const Plan *plan = last->plan;
    TRY(list_needles(self, plan, error));
    if (!self->needles.count)
        return true;
    if (!gather_needles(self, last, selection, error))
        return concerns_input(error->kind);
    Vector *const *pieces = self->pieces;
    for (const Search *search = plan->searches; search != plan->searches + plan->search_count;
         search++) {
        if (!search->most_asked)
            continue;
        TRY(self->rows > search->most_asked ||
            read_key_file(self, search, pieces, last->report->threads, error) ||
            FAIL_AT(error, "%s", step_flag(search->step)));
        pieces += search->needle_count;
    }
    return true;
}

bool key_pass_run(Scan *last, RowMask *selection, Error *error) {
    static const OperatorOps ops = {.consume = consume};
    NeedleOperator self = {.base.ops = &ops,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .arena = {.memory = last->plan->arena.memory}};
    bool has_run = run_pass(&self, last, selection, error);
    arena_free(&self.arena);
    return has_run;
}
