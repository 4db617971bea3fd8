#include "host/expr/specialiser.h"

bool specialiser_start(Specialiser *specialiser, const Chunk *chunk, const Vector *stand_in,
                       Arena *arena, Error *error) {
    *specialiser =
        (Specialiser){.chunk = chunk, .stand_in = stand_in, .arena = arena, .error = error};
    return (specialiser->column_operands = ARENA_ZEROED(arena, uint32_t, chunk->count, error));
}

const Vector *specialiser_column(const Specialiser *specialiser, size_t column) {
    assert(column < specialiser->chunk->count);
    return specialiser->stand_in ? specialiser->stand_in : &specialiser->chunk->vectors[column];
}

static Extent column_extent(void *specialiser, size_t column) {
    return extent_of_vector(specialiser_column(specialiser, column));
}

bool specialiser_estimate(Specialiser *specialiser, const Expr *expr, Estimate *result) {
    Evidence evidence = {.column = column_extent, .context = specialiser};
    return estimate(expr, &evidence, specialiser->arena, result, specialiser->error);
}

bool add_operand(Specialiser *specialiser, Operand operand, uint32_t *number) {
    Program *program = &specialiser->program;
    TRY(ARENA_GROW(specialiser->arena, program->operands, program->operand_count,
                   specialiser->error));
    *number = program->operand_count++;
    program->operands[*number] = operand;
    return true;
}

bool add_test(Specialiser *specialiser, Test test) {
    Program *program = &specialiser->program;
    TRY(ARENA_GROW(specialiser->arena, program->tests, program->test_count, specialiser->error));
    program->tests[program->test_count++] = test;
    return true;
}

bool add_input(Specialiser *specialiser, const Expr *expr, InputVector *input) {
    assert(expr->kind == EXPR_COLUMN);
    input->vector = specialiser_column(specialiser, expr->column);
    uint32_t *known = &specialiser->column_operands[expr->column];
    if (!*known) {
        TRY(add_operand(specialiser, operand_of(input->vector), &input->operand));
        *known = input->operand + 1;
    }
    input->operand = *known - 1;
    return true;
}
