#include "host/cpu/registers.h"

Register *registers_for(const Program *program, Arena *arena, Error *error) {
    // Each value leaves its result behind here, which can only overstate the depth.
    size_t depth = 0, deepest = 0;
    for (uint32_t i = 0; i < program->instruction_count; i++) {
        const Instruction *instruction = &program->instructions[i];
        depth += op_pushes(instruction->op);
        deepest = MAX(deepest, depth + instruction->immediate);
        depth -= op_is_binary(instruction->op) && !instruction->immediate;
    }
    // Beyond the stack are its top and an immediate operand.
    return ARENA_ARRAY(arena, Register, MIN(deepest, VALUE_STACK_DEPTH + 2), error);
}
