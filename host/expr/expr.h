// A bound expression: typed, with every rule about literals, NULL and NaN already applied, so that
// what remains has one plain meaning. Nodes are immutable and may be shared.
#pragma once

#include "host/table/schema.h"
#include "host/table/vector.h"
#include "host/zone/shifts.h"

// Unless it says otherwise, an operation is NULL where an operand is. Truth values are the
// integers 0 and 1, of type bool. Two operands are of one domain, and integers of one scale.
typedef enum ExprKind {
    EXPR_COLUMN,
    EXPR_CONSTANT, // `low`
    EXPR_NULL,     // always NULL. Its operand, if any, is only there so that its column gets loaded

    // Three-valued. AND and OR take two operands or more, and go left to right: an overflow counts
    // only in a row that the operands before it did not decide.
    EXPR_AND,
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL, // never NULL

    // One operand against constants. All are false for NaN.
    EXPR_RANGE,   // numbers: low <= it <= high, which may be empty. Text: low <= it < high, where a
                  // `high` with no data is unbounded
    EXPR_IN_LIST, // `list`: plain, strictly ascending, not empty, without NaN, and of any type in
                  // the operand's domain. A zero stands for both zeros
    EXPR_LIKE,    // the pattern `low`, of bytes, LIKE_ANY_RUN and LIKE_ANY_ONE
    EXPR_REGEX,   // `regex`, which the host runs
    EXPR_IS_NAN,

    // Two operands. All are false for NaN.
    EXPR_EQUAL,
    EXPR_LESS,
    EXPR_LESS_EQUAL,

    // Integers or reals. An integer past 128 bits is an overflow. Dividing by zero gives NULL.
    // Where a sum or a product of integers has a `low` other than 0, that is its right operand.
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY, // the scales of integers add up
    EXPR_REMAINDER,
    EXPR_DIVIDE,  // reals only
    EXPR_BIT_AND, // integers only
    EXPR_NEGATE,

    EXPR_RETYPE,         // a number or a time as it is held, under another type of its domain
    EXPR_WITHIN,         // an integer as it is, but an overflow outside `low` to `high`
    EXPR_TO_REAL,        // an integer as the nearest double, divided by the double `low`
    EXPR_SCALE_SATURATE, // an integer times `low`, held within 128 bits: only for comparing
    EXPR_EXACT_ORDER,    // an integer against a real: the real -1, 0 or 1, or NaN
    EXPR_FLOOR_DIVIDE,   // an integer that fits int64, by the positive `low`
    EXPR_FLOOR_MODULO,
    EXPR_ZONE_SHIFT, // seconds that fit int64, moved by `shifts`; an overflow if they then do not

    EXPR_COALESCE, // the first of two operands that is not NULL
    // The first operand where the second is true, or where it is not; else NULL. The first one's
    // overflow counts only in those rows.
    EXPR_WHEN,
    EXPR_UNLESS,
    EXPR_TRY, // the operand, but NULL where it overflows

    // Of `function`: see functions/function.h.
    EXPR_CALL,      // its value op, whose `first` is `low`
    EXPR_HOST_CALL, // its host routine, of one operand or more
} ExprKind;

// Bytes that UTF-8 never uses stand for a pattern's `%` and `_`.
enum { LIKE_ANY_RUN = 0xFF, LIKE_ANY_ONE = 0xFE };

// The depth includes the definitions of added columns. The nodes are those of one text, of one AND
// or OR, or that one value computes.
enum { EXPR_MAX_DEPTH = 1000, EXPR_MAX_NODES = 1 << 20 };

typedef struct Function Function;
typedef struct Regex Regex;

typedef struct Expr {
    ExprKind kind;
    // An integer, date or timestamp is computed in 128 bits, so `least` and `greatest` may lie
    // outside this type. A value outside it is an overflow only when a program outputs it.
    Type type;
    Duration duration; // what an int64 counts, if it is a length of time
    bool is_cast;      // it is a CAST that can fail
    const struct Expr *const *operands;
    size_t operand_count;
    size_t column;
    Scalar low;
    Scalar high;
    const Vector *list;
    const Function *function;
    const Regex *regex;
    const Shifts *shifts;
    const char *source; // the user's text for this node, for messages and --explain
    Int128 least;       // of an integer: the bounds that the columns' types alone prove
    Int128 greatest;
    uint32_t depth;
    uint32_t node_count; // with shared nodes counted at each use, up to UINT32_MAX
} Expr;

// Whether its value is that of an operand.
static inline bool expr_chooses(const Expr *expr) {
    return expr->kind == EXPR_COALESCE || expr->kind == EXPR_WHEN || expr->kind == EXPR_UNLESS;
}
