#include "host/expr/walk.h"

typedef struct Walk {
    WalkStep (*visit)(const Expr *node, void *context);
    void *context;
    const Expr *finished[1024]; // by hash; a later node takes an earlier one's place
} Walk;

static const Expr *walk_from(Walk *walk, const Expr *node) {
    const Expr **finished = &walk->finished[expr_hash(node) % COUNT_OF(walk->finished)];
    if (*finished == node)
        return NULL;
    WalkStep step = walk->visit(node, walk->context);
    const Expr *stop = step == WALK_STOP ? node : NULL;
    for (size_t i = 0; step == WALK_ENTER && !stop && i < node->operand_count; i++)
        stop = walk_from(walk, node->operands[i]);
    if (node->operand_count)
        *finished = node;
    return stop;
}

const Expr *expr_walk(const Expr *expr, WalkStep (*visit)(const Expr *node, void *context),
                      void *context) {
    if (!expr->operand_count)
        return visit(expr, context) == WALK_STOP ? expr : NULL;
    return walk_from(&(Walk){visit, context, {0}}, expr);
}

static WalkStep stop_at_column(const Expr *node, void *context) {
    (void)context;
    return node->kind == EXPR_COLUMN ? WALK_STOP : WALK_ENTER;
}

bool expr_reads_columns(const Expr *expr) {
    return expr_walk(expr, stop_at_column, NULL);
}
