// A query bound to its table's schema: what is searched and tested, and what the operators need.
#pragma once

#include "host/dataset/dataset.h"
#include "host/dataset/row_mask.h"
#include "host/expr/bind.h"
#include "host/lookup/lookup.h"
#include "host/query/context.h"
#include "host/query/steps.h"

// Ascending. With each searched column come those that its search needs.
typedef struct ColumnList {
    size_t *items;
    size_t count;
} ColumnList;

// An expression, with what must be at hand to run it.
typedef struct Term {
    const Expr *expr;
    ColumnList needs;
    bool has_host_text;
    const struct EditedStruct *edited; // only in a Projection: what is written in place of `expr`
} Term;

typedef struct TermList {
    Term *items;
    size_t count;
} TermList;

// A search in a key table. It adds columns to the plan: a hidden one that is NULL in the rows
// without a match, and then those of the lookup.
typedef struct Search {
    const Step *step;
    Lookup *lookup;
    Term *needles;
    size_t needle_count;
    size_t found_column;
    bool used;
    const Lookup *lender; // if not NULL, an earlier search that builds the same set
    uint64_t most_asked;  // if not 0, a pass is to gather its needles from up to this many rows
} Search;

// The columns of an output of rows. One that an operator makes itself has a term without an `expr`.
typedef struct Projection {
    Schema schema;
    Term *terms;
    bool row_number;  // is the first
    size_t key_count; // the last columns that are written name partitions

    // If it is sorted: the keys, and how many columns at the end are there only as keys.
    const SortedColumn *order;
    size_t order_count;
    size_t unwritten_count;
} Projection;

// A GPU decodes a column that is only written if at most one row in this many is to come back.
enum { SPARSE_SELECTION = 8 };

// What the operators ask of the scan. The choice of device goes by it too.
typedef struct Workload {
    TermList computed;      // in the selected rows
    TermList group_keys;    // likewise, and rows are grouped by them
    TermList written;       // these may just be copied
    double row_nanoseconds; // of a CPU thread's time for a selected row, beyond those terms
    size_t row_bytes;       // that a row takes in a batch, beyond its columns

    bool reads_selection; // and not only how many rows are selected
    bool reads_selection_on_host;
    bool reads_other_rows; // those that are not selected
    bool numbers_rows;
    bool needs_every_part; // also where no row is selected
    bool loads_every_column;
    bool counts_groups_again; // by fewer keys, once the scan has found them
    bool needs_one_device;    // what two of them have gathered would be slow to unite
    bool reads_no_rows;       // so there is no scan, and no device
    bool records_selection;   // in a pass: as a mask, unless an earlier one has
    bool stays_in_shard;      // a pass that need not see the other shards' rows
    bool only_compares_keys;  // so doubts about what they mean do not matter
} Workload;

// A scan before the query's own, whose operators make a mask of rows.
typedef struct Pass {
    struct Operator *operators;
    Workload workload;
    RowMask mask;
    bool selects; // the mask is the selection of the later scans
    struct Pass *next;
} Pass;

typedef struct Plan {
    Arena arena;
    const Query *query;
    const Context *context;
    Dataset *dataset;
    Schema schema; // the table's columns, then the added ones
    const Expr **definitions;
    Zones zones;
    Search *searches;
    size_t search_count;

    // The conditions one after another, those that need no search first and as one; and all of them
    // together, for statistics to settle. Without conditions, its expression is NULL.
    Term *filters;
    size_t filter_count;
    Term predicate;

    // What a reader may sift for the first filter. Unless that drops the rows that come empty, the
    // column serves nothing else.
    SiftedColumn sifted;
    bool sieve_drops_rows;

    // For each column: the host reads its values, so a device must not be the one to decode it.
    const bool *host_columns;
    const bool *written_columns; // for each column: it is written as it is stored

    // The operators set these.
    Pass *passes;
    Workload workload;
    Schema result;                  // empty if the result is rows of the input
    Projection outputs[ROLE_COUNT]; // of those that get such rows
} Plan;

// Binds the steps and the selection. On failure too, the plan needs plan_free.
MUST_USE bool plan_bind(Plan *plan, const Query *query, const Context *context, Dataset *dataset,
                        Error *error);

// Once the operators are bound: tells the dataset which columns are computed on.
MUST_USE bool plan_seal(Plan *plan, Error *error);

// Whether every input and key file can be read again.
bool plan_can_start_again(const Plan *plan);

// Before the backend closes.
void plan_free(Plan *plan);

// The search that adds this column, or NULL.
Search *plan_search_of(const Plan *plan, size_t column);

// Whether it is just one of the table's own columns.
bool plan_is_stored_column(const Plan *plan, const Term *term);

bool plan_needs_search(const Plan *plan, const Term *term);
bool terms_need(const Term *terms, size_t count, size_t column);

// For a plan that has a filter: whether a later one, or an operator, reads the column.
bool plan_needs_after_first_filter(const Plan *plan, size_t column);

// Once it is sealed: whether the job computes on a column, or writes it.
static inline bool plan_loads_column(const Plan *plan, size_t column) {
    return plan->dataset->computed[column] || plan->written_columns[column];
}

// ---- For binding

Scope plan_scope(Plan *plan);
MUST_USE bool plan_term(Plan *plan, const Expr *expr, Term *term, Error *error);

// The column that a user means by this name; the second also binds it.
MUST_USE bool plan_find_column(const Plan *plan, const char *name, size_t *column, Error *error);
MUST_USE const Expr *plan_column(Plan *plan, const char *name, size_t *column, Error *error);

// `definition` is the expression that stands in for it, or NULL.
MUST_USE bool plan_add_column(Plan *plan, Field field, const Expr *definition, Error *error);

// A column that no user can name, and whose vectors an operator makes.
MUST_USE const Expr *plan_add_own_column(Plan *plan, Type type, Error *error);

// Adds a pass, and gives its mask. It takes the workload so far, so passes are bound first.
MUST_USE RowMask *plan_add_pass(Plan *plan, struct Operator *operators, bool selects, Error *error);

// An empty mask, with its share of the memory.
void plan_init_mask(const Plan *plan, RowMask *mask);

// Adds a term to the workload's `computed`.
MUST_USE bool plan_compute(Plan *plan, Term term, Error *error);
MUST_USE bool plan_add_result_column(Plan *plan, Field field, Error *error);

// A copy of a value, in the plan's arena.
#define PLAN_NEW(plan, value, error) plan_copy(plan, &(value), sizeof(value), error)
MUST_USE void *plan_copy(Plan *plan, const void *value, size_t size, Error *error);

// The part of plan_seal that sets `sifted`.
MUST_USE bool plan_choose_sieve(Plan *plan, Error *error);

// The parts of plan_bind that are in plan_steps.c.
MUST_USE bool plan_bind_steps(Plan *plan, Error *error);
MUST_USE const Expr *plan_bind_membership(Plan *plan, const Step *step, Error *error);

// True where a search has found a row, or else where it has not; never NULL.
MUST_USE const Expr *plan_test_found(Plan *plan, size_t found_column, bool is_found, Error *error);
