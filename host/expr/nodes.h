// Makes the nodes of bound expressions. Each function returns NULL if an operand is NULL, which is
// a failure that has been reported, so that calls can nest. Each fails past EXPR_MAX_DEPTH.
// A new node has the bounds of its type.
#pragma once

#include "host/expr/expr.h"

typedef struct Builder {
    Arena *arena;
    const char *source; // for the nodes made next
    Error *error;
} Builder;

// Fails past EXPR_MAX_NODES.
MUST_USE bool check_node_count(size_t count, Error *error);

MUST_USE Expr *node_column(Builder *builder, const Schema *schema, size_t column);
MUST_USE Expr *node_unary(Builder *builder, ExprKind kind, Type type, const Expr *operand);
MUST_USE Expr *node_binary(Builder *builder, ExprKind kind, Type type, const Expr *left,
                           const Expr *right);

// An EXPR_CALL. An integer has the bounds in the function's row.
MUST_USE Expr *node_call(Builder *builder, const Function *function, Type type,
                         const Expr *argument);
MUST_USE Expr *node_binary_call(Builder *builder, const Function *function, Type type,
                                const Expr *left, const Expr *right);

// An EXPR_HOST_CALL. An argument that does not fit its type is an overflow.
MUST_USE Expr *node_host_call(Builder *builder, const Function *function, Type type,
                              const Expr *const *arguments, size_t count);

// These keep the bounds of their first operand. The second makes an EXPR_WHEN, an EXPR_UNLESS or,
// without a condition, an EXPR_TRY, which keep its type too.
MUST_USE Expr *node_retype(Builder *builder, const Expr *operand, Type type);
MUST_USE Expr *node_or_null(Builder *builder, ExprKind kind, const Expr *value,
                            const Expr *condition);

// Text is not copied.
MUST_USE Expr *node_constant(Builder *builder, Type type, Scalar value);
MUST_USE Expr *node_truth(Builder *builder, bool value);

// A NULL of `type`. If `cause` is given, it is an expression of TYPE_NULL that makes it so.
MUST_USE Expr *node_null(Builder *builder, Type type, const Expr *cause);

MUST_USE const Expr *node_not(Builder *builder, const Expr *operand);

// AND or OR, flat, and with neighbouring ranges of one operand merged under AND.
MUST_USE const Expr *node_junction(Builder *builder, ExprKind kind, const Expr *const *operands,
                                   size_t count);
MUST_USE const Expr *node_join(Builder *builder, ExprKind kind, const Expr *left,
                               const Expr *right);

// An EXPR_RANGE. It is pushed down through operations that never fall as their operand rises:
// `year(at) = 2024` becomes a range of `at`, which statistics and stored codes can decide.
MUST_USE const Expr *node_range(Builder *builder, const Expr *operand, Scalar low, Scalar high);

// False, or NULL where the operand is.
MUST_USE const Expr *node_never(Builder *builder, const Expr *operand);

// Whether the operand is one of `values`, which may repeat, and which this sorts.
MUST_USE const Expr *node_among(Builder *builder, const Expr *operand, Scalar *values,
                                size_t count);

// An integer as it is, but an overflow outside `least` to `greatest`.
MUST_USE const Expr *node_within(Builder *builder, const Expr *operand, Int128 least,
                                 Int128 greatest);

// Makes a value that does not fit its type an overflow, so that the caller can rely on the type.
// Decimals are checked by the writers instead, since a text output can hold a 39th digit.
MUST_USE const Expr *node_within_type(Builder *builder, const Expr *expr);

// Arithmetic that stops at the ends of 128 bits.
Int128 saturating_add(Int128 a, Int128 b);
Int128 saturating_subtract(Int128 a, Int128 b);
Int128 saturating_multiply(Int128 a, Int128 b);
Int128 greatest_magnitude(Int128 least, Int128 greatest);
