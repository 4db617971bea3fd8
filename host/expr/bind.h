// From an expression's text to its bound form.
#pragma once

#include "host/expr/expr.h"
#include "host/zone/zone.h"

// What names mean.
typedef struct Scope {
    const Schema *schema;
    // Optional: for each column, the expression that stands in for it, or NULL.
    const Expr *const *definitions;
    // Optional, for `needle IN name`: plans a search of that set, and gives the column of its
    // result, which is NULL where the needle is not found. It may add columns to the schema.
    bool (*find_set)(void *context, const char *name, const Expr *needle, size_t *column,
                     Error *error);
    // Optional: whether there is such a set, which then goes before a list column of its name.
    bool (*has_set)(void *context, const char *name);
    bool sets_match_nulls; // so that such a test is never NULL
    void *context;
    const char *now; // the text of now()'s instant, or NULL if the job has none
    Zones *zones;    // they outlive the result
    Arena *arena;    // owns the result, compiled regular expressions included
} Scope;

// An error shows the text, with a caret under the fault.
MUST_USE const Expr *bind_predicate(const char *text, const Scope *scope, Error *error);

// Any type. If `alias` is not NULL, the text may end in `AS NAME`; `*alias` is the name or NULL.
MUST_USE const Expr *bind_value(const char *text, const Scope *scope, const char **alias,
                                Error *error);

// A column of the scope, or its definition.
MUST_USE const Expr *bind_column(size_t column, const Scope *scope, Error *error);

// An integer that can outgrow 64 bits, retyped as a decimal so that it is no overflow; anything
// else as it is. It is for values that are only summed or searched for. A copy shares its
// `operands`.
MUST_USE const Expr *expr_widened(const Expr *expr, Arena *arena, Error *error);

// The edges of buckets over a column of `type`, read as literals without their quotes, which must
// ascend strictly. `values[i]` is the least value of the type that is not below edge i, so values
// may repeat; text points into `edges`. Edges above every value come last, and are left out of
// `*reachable`.
MUST_USE bool bind_bucket_edges(const char *const *edges, size_t count, Type type, Zones *zones,
                                Arena *arena, Scalar *values, size_t *reachable, Error *error);

// AND, OR, NOT or IS_NULL over bound operands, which are copied.
MUST_USE const Expr *expr_logic(ExprKind kind, const Expr *const *operands, size_t count,
                                Arena *arena, Error *error);

// The `zone_conflict` of the column that a timestamp has its zone from, or NULL.
const char *expr_zone_conflict(const Expr *expr, const Schema *schema);

// Fails, saying what may have gone wrong in a row of `expr`, which the user knows as `source`.
// `expr` may be NULL.
bool expr_fail_overflow(const Expr *expr, const char *source, Error *error);

// Sets `used[column]` for each column that it reads.
void expr_mark_columns(const Expr *expr, bool *used);
