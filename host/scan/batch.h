// The parts that one thread has in hand, and that go to the backend together.
#pragma once

#include "host/backend/host_rows.h"
#include "host/expr/specialise.h"
#include "host/scan/scan.h"

// Some of a part's rows. The bitmap may be NULL if they are all or none, or if nothing reads it.
typedef struct RowSet {
    const uint64_t *bitmap;
    uint32_t count;
} RowSet;

typedef enum ColumnState { COLUMN_ABSENT, COLUMN_WANTED, COLUMN_READY } ColumnState;

// The rows of a part that an operator sends to one output, in place of those that its role implies.
typedef struct Route {
    bool is_set;
    RowSet rows;
    // Optional: a vector for each of the output's columns. Those that have rows are ready, with
    // just the routed rows.
    Vector *columns;
    const uint64_t *const *changed_rows; // as in a Slice
    bool is_only_counted; // the output will show no more rows, so they need no columns
} Route;

// What a batch knows of one of its parts.
typedef struct PartState {
    TablePart part;
    uint64_t first_row; // if the scan needs row numbers
    Chunk chunk;        // a vector for each of the plan's columns; no rows of a foreign part
    ColumnState *columns;
    RowSet selection;
    bool settled;            // statistics have answered the predicate
    bool skipped;            // and nothing had to be read for it
    Route *routes;           // optional: one for each role
    const KnownValue *known; // what batch_evaluate need not compute again
} PartState;

enum { BATCH_MAX_PARTS = 256 };

struct Batch {
    Scan *scan;
    Executor *executor;
    Arena *arena;  // the executor's: all that lives as long as the batch
    Arena scratch; // for estimates from statistics
    Stopwatch stopwatch;
    PageCounts pages; // of all the thread's batches
    uint64_t number;
    PartState states[BATCH_MAX_PARTS];
    size_t count;
    bool is_resident;    // all its parts are
    bool narrows;        // the rows that are not selected now are of no further interest
    SiftedColumn sifted; // for what is loaded now
    PendingList pending[ROLE_COUNT];
};

// Of the backend that has this batch.
static inline const BackendOps *batch_ops(const Batch *batch) {
    return batch->executor->backend->ops;
}

#define FOR_EACH_PART(state, batch)                                                                \
    for (PartState * (state) = (batch)->states; (state) < (batch)->states + (batch)->count;        \
         (state)++)

// For the scan, which has the operators consume it after the second. The parts are open, and
// batch_end closes them.
MUST_USE bool batch_begin(Batch *batch, Error *error);
MUST_USE bool batch_select(Batch *batch, Error *error);
MUST_USE bool batch_end(Batch *batch, Error *error);

// The first steps of batch_select, which need no column, for a part that is in no batch.
MUST_USE bool part_preselect(const Scan *scan, PartState *state, Error *error);

// ---- For operators

// Leaves selected only the rows where a further condition is true. The host reads their bitmaps.
MUST_USE bool batch_narrow(Batch *batch, const Term *condition, Error *error);

// These mark the columns that the next batch_load is to bring.
void part_want(PartState *state, const Term *term);
void batch_want_in_selected(Batch *batch, const Term *terms, size_t count);

// Loads or searches for every wanted column, in the rows that can still matter. The vectors may be
// on the device.
MUST_USE bool batch_load(Batch *batch, Error *error);

// The same for stored columns that are only written. With `may_compact`, one may come with only the
// selected rows.
MUST_USE bool batch_load_written(Batch *batch, bool may_compact, Error *error);

// The part of those two that is in batch_decode.c. What it cannot load stays wanted.
MUST_USE bool batch_decode(Batch *batch, bool is_only_written, Error *error);

// Decodes all of a part's stored columns, on the host.
MUST_USE bool part_load_everything(Batch *batch, PartState *state, Error *error);

// Lets the specialiser read, on the host, any searched columns that it needs for the term.
MUST_USE bool batch_prepare_term(Batch *batch, const Term *term, Error *error);

// The term's value in each part, in the given rows; a part with none is passed over. Its columns
// are loaded. The vectors may be on the device.
MUST_USE bool batch_evaluate(Batch *batch, const Term *term, const RowSet *rows, Vector *values,
                             Error *error);

// Loads and evaluates some terms in the selected rows. The vectors come part by part, each with all
// its terms.
MUST_USE Vector *batch_evaluate_selected(Batch *batch, const Term *terms, size_t count,
                                         Error *error);

// The same, but they are on the host, and have just the selected rows.
MUST_USE Vector *batch_selected_on_host(Batch *batch, const Term *terms, size_t count,
                                        Error *error);

// Fails if the tally reports an overflow.
MUST_USE bool check_overflow(const Tally *tally, const Expr *expr, const char *source,
                             Error *error);

// The bitmap of a set that the backend can take: NULL for all rows.
static inline const uint64_t *row_set_filter(RowSet set, const PartState *state) {
    return set.count == state->chunk.rows ? NULL : set.bitmap;
}

static inline RowSet rows_that_matter(const Batch *batch, const PartState *state) {
    return batch->narrows ? state->selection : (RowSet){NULL, state->chunk.rows};
}

// A bitmap of the set that the caller may change.
MUST_USE uint64_t *row_set_copy(RowSet set, uint32_t rows, Arena *arena, Error *error);

// The rows of `whole` that are not in `part`, which it includes.
MUST_USE bool row_set_minus(RowSet whole, RowSet part, uint32_t rows, Arena *arena, RowSet *rest,
                            Error *error);
