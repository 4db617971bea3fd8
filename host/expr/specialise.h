// From bound expressions to the program for one chunk. Binding goes by the schema, but bases,
// widths and dictionaries differ by chunk. The program and whatever it needs are put in the arena.
#pragma once

#include "host/expr/expr.h"
#include "host/expr/program.h"

// A list of expressions whose values are at hand, in all the rows that will be asked for.
typedef struct KnownValue {
    const Expr *expr;
    Vector values;
    const struct KnownValue *next;
} KnownValue;

// One result for each predicate.
MUST_USE bool specialise_tests(const Expr *const *predicates, size_t count, const Chunk *chunk,
                               Arena *arena, Program *program, Error *error);

// An integer, date or timestamp that its type cannot hold is an overflow. `known` may be NULL.
MUST_USE bool specialise_value(const Expr *expr, const Chunk *chunk, const KnownValue *known,
                               Arena *arena, Program *program, Error *error);

// What the host may do, where it is the backend too.
typedef struct HostShortcuts {
    const uint64_t *within; // if not NULL, routines leave out the other rows
    // If not NULL, and the host computes all of a text in which no row fails, that is put here.
    // The program then has no instructions.
    Vector *text;
} HostShortcuts;

MUST_USE bool specialise_or_compute(const Expr *expr, const Chunk *chunk, const KnownValue *known,
                                    HostShortcuts shortcuts, Arena *arena, Program *program,
                                    Error *error);

// The one row of an expression that reads no column.
MUST_USE bool evaluate_constant(const Expr *expr, Arena *arena, Vector *value, bool *overflowed,
                                Error *error);

// Whether it has a regular expression or a host routine. Specialising then reads the rows of their
// columns, which must be in the host's memory.
bool expr_has_host_text(const Expr *expr);
