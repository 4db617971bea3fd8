// Seeded programs that use every instruction on operands of every encoding.
#pragma once

#include "host/expr/program.h"
#include "tests/unit/random_vectors.h"

typedef struct Builder {
    Dice *dice;
    uint32_t rows;
    Program program;
} Builder;

// Each returns the number of what it added.
uint32_t build_operand(Builder *builder, const Vector *vector);
uint32_t build_test(Builder *builder, Test test);
uint32_t build_instruction(Builder *builder, Instruction instruction);

// Each adds the instructions of one value, nested up to `depth` deep.
void build_value(Builder *builder, ValueKind kind, unsigned depth);
void build_truth(Builder *builder, unsigned depth);
