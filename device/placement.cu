// Sending what tasks refer to: bitmaps, operands, programs and tallies.
#include "device/executor.cuh"

namespace bitfilter {

bool send_operand(GpuExecutor *executor, Operand *operand, Error *error) {
    return place_operand(operand, [&](const void *buffer, size_t size) {
        return input_address(executor, buffer, size, error);
    });
}

bool gpu_send(Executor *executor, const Vector *vector, Error *error) {
    Operand operand = operand_of(vector);
    return send_operand(gpu_executor_of(executor), &operand, error);
}

bool place_bitmap(GpuExecutor *executor, const uint64_t **bitmap, uint32_t rows, Error *error) {
    return place_input(executor, bitmap, bitmap_bytes(rows) / sizeof **bitmap, error);
}

bool place_operands(GpuExecutor *executor, const Operand **operands, size_t count, Error *error) {
    Operand *placed = arena_duplicate(executor, *operands, count, error);
    TRY(placed);
    for (size_t i = 0; i < count; i++)
        TRY(send_operand(executor, &placed[i], error));
    *operands = placed;
    return place_input(executor, operands, count, error);
}

// The copies lie beside the table of tasks, and travel with it.
bool place_program(GpuExecutor *executor, Program *program, Error *error, AdaptTest *adapt) {
    Test *tests = arena_duplicate(executor, program->tests, program->test_count, error);
    for (uint32_t i = 0; tests && adapt && i < program->test_count; i++)
        adapt(*program, &tests[i]);
    Instruction *instructions =
        arena_duplicate(executor, program->instructions, program->instruction_count, error);
    const Operand *operands = program->operands;
    TRY(tests && instructions &&
        place_operands(executor, &operands, program->operand_count, error) &&
        place_input(executor, &instructions, program->instruction_count, error) &&
        place_input(executor, &tests, program->test_count, error));
    program->tests = tests;
    program->instructions = instructions;
    program->operands = const_cast<Operand *>(operands);
    return true;
}

bool place_tallies(GpuExecutor *executor, Tally **tallies, size_t count, Error *error) {
    const size_t size = count * sizeof **tallies;
    return input_address(executor, memset(*tallies, 0, size), size, error) &&
           place_result(executor, tallies, size, true, error);
}

} // namespace bitfilter
