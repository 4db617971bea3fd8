// Interval analysis: the bounds of an expression's values in some rows, from the bounds of their
// columns. If x is 1 to 9, then x * 2 is 2 to 18, and x * 2 > 20 is never true. This skips row
// groups by their statistics, drops tests that a chunk decides, and picks the width of registers.
#pragma once

#include "host/expr/expr.h"

typedef struct Extent {
    bool may_be_null;
    bool may_be_nan;
    bool may_overflow;
    bool has_values; // some row may not be NULL
    // Bounds of the values other than NaN. For text, a `greatest` with no data is unbounded.
    Scalar least;
    Scalar greatest;
} Extent;

// Any value but NULL; and those from `least` to `greatest`.
Extent extent_of_domain(Domain domain);
Extent extent_of_integers(Int128 least, Int128 greatest);

Extent extent_of_statistics(Type type, const Statistics *statistics, uint32_t rows);
Extent extent_of_vector(const Vector *vector);

// The entries of an EXPR_ZONE_SHIFT that the values of its operand need.
Shifts shifts_for_extent(const Expr *expr, const Extent *operand);

// A Bloom filter's false positives add up, so a longer list is not worth asking about.
enum { MOST_BLOOM_PROBES = 64 };

// What is known of the rows' columns: their bounds, and perhaps a Bloom filter.
typedef struct Evidence {
    Extent (*column)(void *context, size_t column);
    bool (*may_contain)(void *context, size_t column, Scalar value); // optional
    void *context;
} Evidence;

// An expression with its extent. Each use of a shared node has a copy, with the same `operands`.
typedef struct Estimate {
    const Expr *expr;
    struct Estimate *operands;
    Extent extent;
    size_t sole_column; // the only column that it reads, else NO_COLUMN
    bool reads_columns;
    unsigned stack_depth;       // that its instructions need, if the deeper operand goes first
    struct Estimate *first_use; // NULL for a leaf
    struct HostValues *on_host; // of a `first_use`: its values, once the host has computed them
    uint32_t uses;              // as an operand; only `first_use` has the full count
} Estimate;

MUST_USE bool estimate(const Expr *expr, const Evidence *evidence, Arena *arena, Estimate *result,
                       Error *error);

// False only if the evidence shows that a predicate is never true, and there is memory to tell.
bool predicate_may_hold(const Expr *predicate, const Evidence *evidence, Memory *memory);

static inline bool estimate_is_shared(const Estimate *node) {
    return node->first_use && node->first_use->uses > 1;
}

// Whether recursion should take it as a whole, since going through it at each use could be slow.
static inline bool estimate_is_large_and_shared(const Estimate *node) {
    return estimate_is_shared(node) && node->expr->node_count > 64;
}

// These hold only if no row can overflow, since that must be found and reported.
static inline bool extent_is_null(const Extent *extent) {
    return !extent->may_overflow && !extent->has_values;
}

// Of integers and truth values.
static inline bool extent_is_constant(const Extent *extent) {
    return !extent->may_overflow && !extent->may_be_null &&
           extent->least.integer == extent->greatest.integer;
}

static inline bool extent_is_never_true(const Extent *extent) {
    return !extent->may_overflow && extent->greatest.integer == 0;
}

static inline bool extent_is_always_true(const Extent *extent) {
    return extent_is_constant(extent) && extent->least.integer == 1;
}
