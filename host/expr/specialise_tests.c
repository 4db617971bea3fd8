// Turns the logic of predicates into the tests of program.h. Each node takes the cheapest form that
// fits: a constant if the chunk's bounds decide it, a test of stored codes, AND, OR or NOT over
// other tests, or else value instructions for each row.
#include "host/expr/specialiser.h"

static bool emit_test(Specialiser *specialiser, const Estimate *node, unsigned depth);

typedef struct Chain {
    bool is_and;
    unsigned depth;
    bool has_started;
} Chain;

static bool emit_link(Specialiser *specialiser, Chain *chain, const Estimate *operand) {
    if (extent_is_constant(&operand->extent) && operand->extent.least.integer == chain->is_and)
        return true;
    if (!chain->has_started) {
        chain->has_started = true;
        return emit_test(specialiser, operand, chain->depth);
    }
    Program *program = &specialiser->program;
    uint32_t opening = program->test_count;
    TRY(add_test(specialiser, (Test){.op = chain->is_and ? TEST_AND_THEN : TEST_OR_ELSE}) &&
        emit_test(specialiser, operand, chain->depth + 1) &&
        add_test(specialiser, (Test){.op = chain->is_and ? TEST_AND : TEST_OR}));
    program->tests[opening].count = program->test_count - opening - 1;
    return true;
}

// Such a test mostly reads only codes, and takes the same time however many rows are open.
static bool is_range_of_numbers(const Expr *expr) {
    return expr->kind == EXPR_RANGE && expr->operands[0]->kind == EXPR_COLUMN &&
           type_domain(expr->operands[0]->type) != DOMAIN_TEXT;
}

// Ranges go first, to leave the other operands fewer rows. None passes an operand that may
// overflow, since the rows that reach it decide whether the job fails.
static bool emit_chain(Specialiser *specialiser, const Estimate *node, unsigned depth) {
    Chain chain = {node->expr->kind == EXPR_AND, depth, false};
    const Estimate *last = node->operands + node->expr->operand_count - 1;
    for (const Estimate *first = node->operands, *end; first <= last; first = end + 1) {
        for (end = first; end < last && !end->extent.may_overflow;)
            end++;
        for (int ranges = true; ranges >= false; ranges--)
            for (const Estimate *operand = first; operand <= end; operand++)
                TRY(is_range_of_numbers(operand->expr) != ranges ||
                    emit_link(specialiser, &chain, operand));
    }
    return true;
}

static bool emit_value_test(Specialiser *specialiser, const Estimate *node) {
    uint32_t first = specialiser->program.instruction_count;
    ValueKind kind;
    TRY(emit_value(specialiser, node, &kind));
    return add_test(specialiser, (Test){.op = TEST_VALUE,
                                        .operand = first,
                                        .count = specialiser->program.instruction_count - first});
}

static bool emit_test(Specialiser *specialiser, const Estimate *node, unsigned depth) {
    if (extent_is_null(&node->extent))
        return add_test(specialiser, (Test){.op = TEST_CONSTANT, .low = TRUTH_UNKNOWN});
    if (extent_is_constant(&node->extent))
        return add_test(specialiser,
                        (Test){.op = TEST_CONSTANT,
                               .low = node->extent.least.integer ? TRUTH_TRUE : TRUTH_FALSE});
    bool emitted = false;
    TRY(emit_code_test(specialiser, node, &emitted));
    if (emitted)
        return true;

    if (estimate_is_large_and_shared(node))
        return emit_value_test(specialiser, node);
    const Expr *expr = node->expr;
    if (expr->kind == EXPR_NOT ||
        (expr->kind == EXPR_IS_NULL && expr->operands[0]->type.kind == TYPE_BOOL))
        return emit_test(specialiser, &node->operands[0], depth) &&
               add_test(specialiser,
                        (Test){.op = expr->kind == EXPR_NOT ? TEST_NOT : TEST_IS_UNKNOWN});
    // One level stays free, for a range of plain floats.
    if ((expr->kind == EXPR_AND || expr->kind == EXPR_OR) && depth + 1 < TEST_STACK_DEPTH)
        return emit_chain(specialiser, node, depth);
    return emit_value_test(specialiser, node);
}

bool specialise_tests(const Expr *const *predicates, size_t count, const Chunk *chunk, Arena *arena,
                      Program *program, Error *error) {
    Specialiser specialiser;
    TRY(specialiser_start(&specialiser, chunk, NULL, arena, error));
    for (uint32_t result = 0; result < count; result++) {
        Estimate root;
        TRY(specialiser_estimate(&specialiser, predicates[result], &root) &&
            emit_test(&specialiser, &root, 0) &&
            add_test(&specialiser, (Test){.op = TEST_RESULT, .operand = result}));
    }
    *program = specialiser.program;
    program->result_count = (uint32_t)count;
    return true;
}
