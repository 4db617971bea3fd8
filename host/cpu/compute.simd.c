// A program's one value, as a plain vector.
#include "host/cpu/executor.h"
#include "host/cpu/registers.h"
#include "host/expr/value_ops.h"
#include "host/table/decode.h"

// Leaves the tile's values in `registers`, zero where they are not valid.
static void compute_tile(const ComputeTask *task, size_t tile, Register *registers,
                         TileBits *valid) {
    const Program *program = &task->program;
    tile_of_bitmap(task->within, task->result->rows, tile, valid);
    ISA_NAME(value_kernels)
        .run(program->instructions, program->instruction_count, program->operands, tile, valid,
             registers);
    FOR_EACH_WORD (word) {
        task->tally->overflowed |= (valid->words[word] & registers->overflowed.words[word]) != 0;
        valid->words[word] &= ~register_flagged(registers, word);
    }
    const uint64_t zero = 0;
    size_t count = rows_in_tile(task->result->rows, tile);
    fill_nulls(registers->low, sizeof zero, valid->words, count, &zero);
    if (program->value_kind == VALUE_WIDE || program->value_kind == VALUE_TEXT)
        fill_nulls(registers->high, sizeof zero, valid->words, count, &zero);
}

ALWAYS_INLINE bool store_as(ValueKind kind, unsigned width, bool is_signed, const Register *values,
                            size_t count, void *restrict out) {
    unsigned overflows = 0;
    for (size_t row = 0; row < count; row++)
        overflows |= !value_store(kind, register_get(values, row), width, is_signed,
                                  (char *)out + row * width, 0);
    return !overflows;
}

// False if a value does not fit the type.
static bool store_numbers(ValueKind kind, Type type, const Register *values, size_t count,
                          void *out) {
    unsigned width = type_width(type);
    bool is_signed = type_is_signed(type);
    if (kind == VALUE_REAL && width == 8)
        return store_as(VALUE_REAL, 8, true, values, count, out);
    if (kind == VALUE_NARROW && width == 8)
        return store_as(VALUE_NARROW, 8, true, values, count, out);
    if (kind == VALUE_NARROW && width == 4 && is_signed)
        return store_as(VALUE_NARROW, 4, true, values, count, out);
    if (kind == VALUE_NARROW && width == 1)
        return store_as(VALUE_NARROW, 1, false, values, count, out);
    return store_as(kind, width, is_signed, values, count, out);
}

static bool compute(const ComputeTask *task, Arena *results, Arena *scratch, Error *error) {
    Vector *result = task->result;
    ValueKind kind = task->program.value_kind;
    size_t rows = result->rows, width = type_width(result->type);
    Register *registers = registers_for(&task->program, scratch, error);
    Value *texts = NULL;
    TileBits *validity = NULL;
    char *data = NULL;
    TRY(registers && (validity = ARENA_ARRAY(results, TileBits, tile_count(rows), error)));
    TRY(data = vector_allocate(result->type, result->rows, results, result, error));
    TRY(kind != VALUE_TEXT || (texts = ARENA_ARRAY(scratch, Value, rows, error)));
    result->validity = validity->words;
    task->tally->overflowed = 0;
    for (size_t tile = 0; tile < tile_count(rows); tile++) {
        size_t first = tile * TILE_ROWS, count = rows_in_tile(rows, tile);
        compute_tile(task, tile, registers, &validity[tile]);
        if (texts)
            for (size_t row = 0; row < count; row++)
                texts[first + row] = register_get(registers, row);
        else if (!store_numbers(kind, result->type, registers, count, data + first * width))
            task->tally->overflowed = 1;
    }
    return !texts || store_texts(texts, (uint64_t *)data, results, result, error);
}

const ComputeKernels ISA_NAME(compute_kernels) = {compute};
