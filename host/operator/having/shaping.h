// The last steps of a summary, in this order: --having, --sort, --offset and --top, --select. In a
// shard they wait for the merge, and the rows are only put in the order of their keys.
#pragma once

#include "host/plan/plan.h"
#include "host/sort/sorter.h"

// `(Shaping){.plan = plan}` has no keys.
typedef struct Shaping {
    Plan *plan;
    Schema columns; // of the rows that it takes
    size_t *keys;
    size_t key_count;

    const Expr *condition;
    const Expr **sorted; // the columns of the sorter, of which the result's are the first
    SortSpec spec;
    size_t chosen_keys; // the first of the spec's, which the user asked for

    Backend *cpu;
    Sorter *sorter;
} Shaping;

// The rows' own order is by these columns, which together tell them apart. Without any, it is by
// their sequence numbers.
MUST_USE bool shaping_add_key(Shaping *shaping, size_t column, Error *error);

// Takes the plan's result as its columns, and leaves there those that are selected.
MUST_USE bool shaping_bind(Shaping *shaping, Error *error);

// If all that it needs are the rows with the greatest values of one column, and among equals the
// first by key: how many. Otherwise 0.
uint64_t shaping_top(const Shaping *shaping, size_t *column);

void shaping_explain(const Shaping *shaping, const Notes *out);

// `backend` sorts.
MUST_USE bool shaping_open(Shaping *shaping, Backend *backend, Error *error);

// On any thread. It copies the rows that are in `kept`, or all if that is NULL.
MUST_USE bool shaping_add(Shaping *shaping, const Chunk *rows, const uint64_t *kept,
                          uint64_t sequence, Error *error);

// The stream lasts until the close.
MUST_USE RowStream *shaping_finish(Shaping *shaping, Error *error);
void shaping_close(Shaping *shaping);
