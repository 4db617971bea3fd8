// Visits the nodes of an expression, in time that goes by the distinct nodes. Added columns are
// shared by all their uses, so plain recursion could take exponentially long.
#pragma once

#include "host/expr/expr.h"

typedef enum WalkStep { WALK_ENTER, WALK_SKIP_OPERANDS, WALK_STOP } WalkStep;

// Goes left to right, a node before its operands, and returns the node that stopped it, or NULL.
// It remembers only so many nodes, so a shared one may still be visited again.
const Expr *expr_walk(const Expr *expr, WalkStep (*visit)(const Expr *node, void *context),
                      void *context);

bool expr_reads_columns(const Expr *expr);

// For tables of nodes: 32 bits from its address.
static inline size_t expr_hash(const Expr *expr) {
    return (uintptr_t)expr * 0x9E3779B97F4A7C15 >> 32;
}
