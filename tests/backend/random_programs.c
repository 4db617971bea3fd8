#include "tests/backend/random_programs.h"

#include <stdlib.h>

#include "host/expr/value_ops.h"

#define PICK(builder, ...)                                                                         \
    ((const unsigned[]){                                                                           \
        __VA_ARGS__})[random_below((builder)->dice, COUNT_OF(((const unsigned[]){__VA_ARGS__})))]

uint32_t build_operand(Builder *builder, const Vector *vector) {
    Program *program = &builder->program;
    REQUIRE(ARENA_GROW(&builder->dice->arena, program->operands, program->operand_count, &error));
    program->operands[program->operand_count] = operand_of(vector);
    return program->operand_count++;
}

uint32_t build_test(Builder *builder, Test test) {
    Program *program = &builder->program;
    REQUIRE(ARENA_GROW(&builder->dice->arena, program->tests, program->test_count, &error));
    program->tests[program->test_count] = test;
    return program->test_count++;
}

uint32_t build_instruction(Builder *builder, Instruction instruction) {
    Program *program = &builder->program;
    REQUIRE(ARENA_GROW(&builder->dice->arena, program->instructions, program->instruction_count,
                       &error));
    program->instructions[program->instruction_count] = instruction;
    return program->instruction_count++;
}

static void build_op(Builder *builder, unsigned op, ValueKind kind) {
    build_instruction(builder, (Instruction){.op = (uint8_t)op, .kind = (uint8_t)kind});
}

static Type random_type(Builder *builder, ValueKind kind) {
    Domain domain = kind == VALUE_TEXT   ? DOMAIN_TEXT
                    : kind == VALUE_REAL ? DOMAIN_REAL
                                         : DOMAIN_INTEGER;
    for (;;) {
        Type type = sample_types[random_below(builder->dice, SAMPLE_TYPE_COUNT)];
        if (type_domain(type) == domain)
            return type;
    }
}

static Value random_number(Builder *builder, ValueKind kind) {
    Vector one = random_plain(builder->dice, random_type(builder, kind), 1);
    Operand operand = operand_of(&one);
    return operand_entry(&operand, 0);
}

static void build_load(Builder *builder, Type type, ValueKind kind) {
    Vector vector = random_vector(builder->dice, type, builder->rows);
    build_instruction(builder, (Instruction){.op = OP_LOAD,
                                             .kind = (uint8_t)kind,
                                             .operand = build_operand(builder, &vector)});
}

static void build_leaf(Builder *builder, ValueKind kind) {
    if (kind == VALUE_TEXT || random_below(builder->dice, 8)) {
        build_load(builder, random_type(builder, kind), kind);
        return;
    }
    Value value = PICK(builder, 0, 1) ? random_number(builder, kind) : value_flagged(VALUE_IS_NULL);
    build_instruction(builder,
                      (Instruction){.op = OP_CONSTANT, .kind = (uint8_t)kind, .first = value});
}

static void build_unary(Builder *builder, unsigned op, ValueKind kind, unsigned depth) {
    build_value(builder, kind, depth);
    build_op(builder, op, kind);
}

static void build_binary(Builder *builder, unsigned op, ValueKind kind, unsigned depth) {
    Instruction instruction = {.op = (uint8_t)op,
                               .kind = (uint8_t)kind,
                               .immediate = kind != VALUE_TEXT && PICK(builder, 0, 1),
                               .swapped = PICK(builder, 0, 1)};
    build_value(builder, kind, depth);
    if (instruction.immediate)
        instruction.first = random_number(builder, kind);
    else
        build_value(builder, kind, depth);
    build_instruction(builder, instruction);
}

static void build_by_constant(Builder *builder, unsigned op, ValueKind kind, unsigned depth) {
    int64_t divisor = (int64_t)PICK(builder, 1, 10, 64, 86400) * PICK(builder, 1, 1, 1000000000);
    build_value(builder, kind, depth);
    build_instruction(builder, (Instruction){.op = (uint8_t)op,
                                             .kind = (uint8_t)kind,
                                             .immediate = true,
                                             .first = value_of_wide(divisor)});
}

static int compare_integers(const void *a, const void *b) {
    return scalar_compare(DOMAIN_INTEGER, *(const Scalar *)a, *(const Scalar *)b);
}

static int compare_reals(const void *a, const void *b) {
    return scalar_compare(DOMAIN_REAL, *(const Scalar *)a, *(const Scalar *)b);
}

static int compare_texts(const void *a, const void *b) {
    return scalar_compare(DOMAIN_TEXT, *(const Scalar *)a, *(const Scalar *)b);
}

// Ascending, and without NaN.
static uint32_t build_list(Builder *builder, ValueKind kind, uint32_t count) {
    static int (*const comparisons[])(const void *, const void *) = {compare_integers,
                                                                     compare_reals, compare_texts};
    Type type = kind == VALUE_NARROW ? type_of(TYPE_INT64) : random_type(builder, kind);
    Vector list = random_plain(builder->dice, type, count);
    Scalar *entries = random_bytes(builder->dice, count * sizeof *entries);
    for (uint32_t i = 0; i < count; i++) {
        entries[i] = vector_get(&list, i);
        if (kind == VALUE_REAL && isnan(entries[i].real))
            entries[i].real = 0;
    }
    qsort(entries, count, sizeof *entries, comparisons[type_domain(type)]);
    REQUIRE(vector_of_scalars(type, entries, count, &builder->dice->arena, &list, &error));
    return build_operand(builder, &list);
}

// Its transitions lie among the values of columns, in tables around the sizes of a warp's search.
static void build_zone_shift(Builder *builder, unsigned depth) {
    uint32_t size = PICK(builder, 1, 2, 31, 32, 33, 65, 1100), count = 0;
    Vector drawn = random_plain(builder->dice, type_of(TYPE_INT64), size), table;
    Scalar *entries = random_bytes(builder->dice, 2 * sizeof *entries * size);
    for (uint32_t i = 0; i < size; i++)
        entries[i] = vector_get(&drawn, i);
    qsort(entries, size, sizeof *entries, compare_integers);
    for (uint32_t i = 0; i < size; i++)
        if (!count || entries[count - 1].integer < entries[i].integer)
            entries[count++] = entries[i];
    for (uint32_t i = 0; i < count; i++)
        entries[count + i].integer =
            (int)random_below(builder->dice, SHIFT_LIMIT) - SHIFT_LIMIT / 2;
    REQUIRE(
        vector_of_scalars(drawn.type, entries, 2 * count, &builder->dice->arena, &table, &error));
    int64_t cycle_end = PICK(builder, 0, 1) ? INT64_MAX : random_below(builder->dice, INT32_MAX);
    Instruction shift = {.op = OP_ZONE_SHIFT,
                         .operand = build_operand(builder, &table),
                         .first = value_of_narrow(cycle_end)};
    build_value(builder, VALUE_NARROW, depth);
    build_instruction(builder, shift);
}

static uint32_t build_pattern(Builder *builder) {
    enum { RUN = LIKE_ANY_RUN, LONGEST = 20 };
    char bytes[LONGEST];
    Scalar pattern = {.text = {bytes, PICK(builder, 0, 1, 2, 3, 3, 4, 4, 5, 6, 7, LONGEST)}};
    for (size_t i = 0; i < pattern.text.size; i++)
        bytes[i] = (char)(PICK(builder, 0, 1, 1, 1, 1)
                              ? PICK(builder, RUN, RUN, RUN, 'a', 'a', 'b')
                              : PICK(builder, LIKE_ANY_ONE, LIKE_ANY_ONE, 'B', 0xC3, 0xA9, 0));
    Vector vector;
    REQUIRE(vector_of_scalars(type_of(TYPE_BINARY), &pattern, 1, &builder->dice->arena, &vector,
                              &error));
    return build_operand(builder, &vector);
}

static void build_match(Builder *builder, unsigned op, ValueKind kind, unsigned depth) {
    Instruction instruction = {.op = (uint8_t)op, .kind = (uint8_t)kind};
    if (op == OP_LIKE) {
        instruction.operand = build_pattern(builder);
    } else if (op == OP_IN_LIST) {
        instruction.operand = build_list(builder, kind, PICK(builder, 1, 3, 16, 17, 200));
    } else if (kind == VALUE_TEXT) {
        instruction.operand = build_list(builder, kind, PICK(builder, 1, 2, 2));
    } else {
        instruction.first = random_number(builder, kind);
        instruction.second = random_number(builder, kind);
    }
    build_value(builder, kind, depth);
    build_instruction(builder, instruction);
}

static void build_text_pair(Builder *builder, unsigned op, unsigned depth) {
    build_value(builder, VALUE_TEXT, depth);
    build_value(builder, VALUE_TEXT, depth);
    build_op(builder, op, VALUE_TEXT);
}

static void build_function(Builder *builder, unsigned op, ValueKind kind, Value first,
                           unsigned depth) {
    build_value(builder, kind, depth);
    build_instruction(builder,
                      (Instruction){.op = (uint8_t)op, .kind = (uint8_t)kind, .first = first});
}

static void build_quotient(Builder *builder, ValueKind kind, unsigned depth) {
    build_function(builder, PICK(builder, OP_FLOOR_QUOTIENT, OP_NEAREST_QUOTIENT), kind,
                   value_of_wide(power_of_ten(PICK(builder, 1, 3, 18, 20, 38))), depth);
}

static void build_substring(Builder *builder, unsigned depth) {
    int64_t start = (int64_t)PICK(builder, 0, 2, 3, 4, 5, 15) - 3;
    int64_t length = (int64_t)PICK(builder, 0, 2, 3, 14, SPAN_TO_THE_END + 2U) - 2;
    build_value(builder, VALUE_TEXT, depth);
    build_instruction(
        builder, (Instruction){.op = OP_SUBSTRING,
                               .kind = VALUE_TEXT,
                               .immediate = true,
                               .first = value_of_narrow(start * SPAN_UNIT + length - INT32_MIN)});
}

// The operations that may make a value NULL.
static void build_conditional(Builder *builder, ValueKind kind, unsigned depth) {
    Instruction instruction = {.op = (uint8_t)PICK(builder, OP_WHEN, OP_UNLESS, OP_TRY),
                               .kind = (uint8_t)kind};
    instruction.swapped = instruction.op != OP_TRY && PICK(builder, 0, 1);
    if (instruction.swapped)
        build_truth(builder, depth);
    build_value(builder, kind, depth);
    if (instruction.op != OP_TRY && !instruction.swapped)
        build_truth(builder, depth);
    build_instruction(builder, instruction);
}

void build_truth(Builder *builder, unsigned depth) {
    ValueKind kind = PICK(builder, VALUE_NARROW, VALUE_WIDE, VALUE_REAL, VALUE_TEXT, VALUE_TEXT);
    if (depth-- == 0) {
        build_load(builder, type_of(TYPE_BOOL), VALUE_NARROW);
        return;
    }
    switch (random_below(builder->dice, 11)) {
    case 0: build_unary(builder, OP_IS_NULL, kind, depth); break;
    case 1:
        build_truth(builder, depth);
        build_op(builder, OP_NOT, VALUE_NARROW);
        break;
    case 2:
        build_truth(builder, depth);
        build_truth(builder, depth);
        build_instruction(builder, (Instruction){.op = (uint8_t)PICK(builder, OP_AND, OP_OR),
                                                 .swapped = PICK(builder, 0, 1)});
        break;
    case 3: build_text_pair(builder, PICK(builder, OP_STARTS_WITH, OP_ENDS_WITH), depth); break;
    case 4:
    case 10: build_match(builder, OP_LIKE, VALUE_TEXT, depth); break;
    case 5:
    case 6:
    case 7: build_match(builder, PICK(builder, OP_RANGE, OP_IN_LIST), kind, depth); break;
    default: build_binary(builder, PICK(builder, OP_EQUAL, OP_LESS, OP_LESS_EQUAL), kind, depth);
    }
}

static void build_square_digit(Builder *builder, ValueKind kind, unsigned depth) {
    build_value(builder, kind, depth);
    build_instruction(builder, (Instruction){.op = OP_SQUARE_DIGIT,
                                             .kind = (uint8_t)kind,
                                             .first = value_of_narrow(PICK(builder, 0, 1, 2, 3))});
}

static void build_narrow(Builder *builder, unsigned depth) {
    ValueKind kind = VALUE_NARROW;
    switch (random_below(builder->dice, 14)) {
    case 0: build_truth(builder, depth); break;
    case 1:
        build_unary(builder,
                    PICK(builder, OP_ABS, OP_YEAR, OP_MONTH, OP_DAY, OP_MONTHS, OP_MONTH_START),
                    kind, depth);
        break;
    case 2:
        build_unary(builder, PICK(builder, OP_CODE_POINTS, OP_BYTE_COUNT), VALUE_TEXT, depth);
        break;
    case 3:
        build_by_constant(builder, PICK(builder, OP_FLOOR_DIVIDE, OP_FLOOR_MODULO), kind, depth);
        break;
    case 4: build_match(builder, OP_WITHIN, kind, depth); break;
    case 5:
    case 6: build_zone_shift(builder, depth); break;
    case 7: build_square_digit(builder, PICK(builder, VALUE_NARROW, VALUE_WIDE), depth); break;
    case 8: build_unary(builder, OP_REAL_BAND, VALUE_REAL, depth); break;
    case 9: build_quotient(builder, kind, depth); break;
    case 10: build_text_pair(builder, OP_POSITION, depth); break;
    default:
        build_binary(builder,
                     PICK(builder, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_MULTIPLY_SMALL,
                          OP_REMAINDER, OP_REMAINDER_SMALL, OP_BIT_AND, OP_COALESCE),
                     kind, depth);
    }
}

static void build_wide(Builder *builder, unsigned depth) {
    switch (random_below(builder->dice, 10)) {
    case 4: build_quotient(builder, VALUE_WIDE, depth); break;
    case 5:
        build_function(builder, OP_TO_INTEGER, VALUE_REAL, value_of_real(PICK(builder, 0, 100)),
                       depth);
        break;
    case 0: build_unary(builder, OP_WIDEN, VALUE_NARROW, depth); break;
    case 1: build_unary(builder, OP_ABS, VALUE_WIDE, depth); break;
    case 2: build_by_constant(builder, OP_SCALE_SATURATE, VALUE_WIDE, depth); break;
    case 3: build_match(builder, OP_WITHIN, VALUE_WIDE, depth); break;
    default:
        build_binary(builder,
                     PICK(builder, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_MULTIPLY, OP_REMAINDER,
                          OP_BIT_AND, OP_COALESCE),
                     VALUE_WIDE, depth);
    }
}

static void build_real(Builder *builder, unsigned depth) {
    switch (random_below(builder->dice, 8)) {
    case 0: build_unary(builder, OP_TO_REAL, PICK(builder, VALUE_NARROW, VALUE_WIDE), depth); break;
    case 1: build_unary(builder, OP_ABS, VALUE_REAL, depth); break;
    case 3:
        build_function(builder, PICK(builder, OP_ROUND, OP_FLOOR, OP_CEIL, OP_SQRT, OP_TO_FLOAT32),
                       VALUE_REAL, value_of_real(PICK(builder, 0, 1) ? 100 : -10), depth);
        break;
    case 2:
        build_value(builder, VALUE_WIDE, depth);
        build_value(builder, VALUE_REAL, depth);
        build_op(builder, OP_EXACT_ORDER, VALUE_WIDE);
        break;
    default:
        build_binary(
            builder,
            PICK(builder, OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_REMAINDER, OP_COALESCE),
            VALUE_REAL, depth);
    }
}

// coalesce(coalesce(x, y), x), with x kept meanwhile in a slot that nothing within y uses.
static void build_shared(Builder *builder, ValueKind kind, unsigned depth) {
    Instruction slot = {.op = OP_KEEP, .kind = (uint8_t)kind, .operand = VALUE_SLOTS - 1 - depth};
    build_value(builder, kind, depth);
    build_instruction(builder, slot);
    build_value(builder, kind, depth);
    build_op(builder, OP_COALESCE, kind);
    slot.op = OP_RECALL;
    build_instruction(builder, slot);
    build_instruction(
        builder,
        (Instruction){.op = OP_COALESCE, .kind = (uint8_t)kind, .swapped = PICK(builder, 0, 1, 1)});
}

void build_value(Builder *builder, ValueKind kind, unsigned depth) {
    if (depth == 0 || random_below(builder->dice, 4) == 0)
        build_leaf(builder, kind);
    else if (depth <= VALUE_SLOTS && random_below(builder->dice, 8) == 0)
        build_shared(builder, kind, depth - 1);
    else if (random_below(builder->dice, 8) == 0)
        build_conditional(builder, kind, depth - 1);
    else if (kind == VALUE_NARROW)
        build_narrow(builder, depth - 1);
    else if (kind == VALUE_WIDE)
        build_wide(builder, depth - 1);
    else if (kind == VALUE_REAL)
        build_real(builder, depth - 1);
    else if (PICK(builder, 0, 0, 0, 1))
        build_substring(builder, depth - 1);
    else if (PICK(builder, 0, 1, 1))
        build_unary(builder, PICK(builder, OP_ASCII_LOWER, OP_ASCII_UPPER), kind, depth - 1);
    else
        build_binary(builder, OP_COALESCE, kind, depth - 1);
}
