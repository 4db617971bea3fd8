#include "host/expr/value_ops.h"
#include "tests/backend/random_programs.h"
#include "tests/backend/suite.h"

static Truth test_row(const Program *program, const Test *test, uint32_t row, bool *overflowed) {
    if (test->op == TEST_CONSTANT)
        return (Truth)test->low;
    if (test->op == TEST_VALUE) {
        Value value =
            value_run(program->instructions + test->operand, test->count, program->operands, row);
        *overflowed |= (value.flags & VALUE_OVERFLOWED) != 0;
        return value.flags ? TRUTH_UNKNOWN : value.low != 0;
    }
    const Operand *operand = &program->operands[test->operand];
    if (operand->validity && !bitmap_get(operand->validity, row))
        return TRUTH_UNKNOWN;
    if (test->op == TEST_PRESENT)
        return TRUTH_TRUE;
    uint64_t code = operand_code(operand, row);
    if (test->op == TEST_RANGE)
        return ((code - test->low) & low_bits(operand->width)) <= test->span;
    return bitmap_get(program->operands[test->other].validity, MIN(code, test->span));
}

// Runs the tests from `*next` up to the end of a result or of a right-hand side, for one row.
static Truth run_row(const Program *program, const Test **next, uint32_t row, bool *overflowed) {
    Truth truth = TRUTH_FALSE;
    for (;;) {
        const Test *test = (*next)++;
        Truth deciding = test->op == TEST_OR_ELSE;
        if (test->op == TEST_RESULT || test->op == TEST_AND || test->op == TEST_OR)
            return truth;
        if (test->op == TEST_NOT) {
            truth = truth == TRUTH_UNKNOWN ? truth : !truth;
        } else if (test->op == TEST_IS_UNKNOWN) {
            truth = truth == TRUTH_UNKNOWN;
        } else if (test->op != TEST_AND_THEN && test->op != TEST_OR_ELSE) {
            truth = test_row(program, test, row, overflowed);
        } else if (truth == deciding) {
            *next += test->count;
        } else {
            Truth right = run_row(program, next, row, overflowed);
            truth = right == deciding || right == TRUTH_UNKNOWN ? right : truth;
        }
    }
}

static void expect_same_as_rows(Executor *executor, Builder *builder) {
    const Program *program = &builder->program;
    uint32_t rows = builder->rows, results = program->result_count;
    SelectTask task = {.program = *program,
                       .rows = rows,
                       .within = random_within(builder->dice, rows),
                       .bitmaps =
                           result_buffer(executor, builder->dice, results * bitmap_bytes(rows)),
                       .tallies = result_buffer(executor, builder->dice, results * sizeof(Tally))};
    SelectTask tasks[] = {task, task};
    tasks[1].bitmaps = NULL;
    tasks[1].tallies = result_buffer(executor, builder->dice, results * sizeof(Tally));
    REQUIRE(executor->backend->ops->select(executor, tasks, COUNT_OF(tasks), &error));
    fetch(executor, task.bitmaps);
    const Test *first = program->tests;
    for (uint32_t result = 0; result < results; result++) {
        const uint64_t *bitmap = task.bitmaps + result * bitmap_bytes(rows) / sizeof *bitmap;
        uint32_t counts[3] = {0};
        bool overflowed = false;
        for (uint32_t row = 0; row < 8 * bitmap_bytes(rows); row++) {
            const Test *next = first;
            bool open = row < rows && (!task.within || bitmap_get(task.within, row));
            Truth truth = open ? run_row(program, &next, row, &overflowed) : TRUTH_FALSE;
            EXPECT(bitmap_get(bitmap, row) == (truth == TRUTH_TRUE), "row %u of %u", row, rows);
            counts[truth]++;
        }
        for (size_t i = 0; i < COUNT_OF(tasks); i++) {
            Tally tally = tasks[i].tallies[result];
            EXPECT(tally.true_rows == counts[TRUTH_TRUE] &&
                       tally.unknown_rows == counts[TRUTH_UNKNOWN] &&
                       !tally.overflowed == !overflowed,
                   "the tally of result %u is wrong", result);
        }
        while (first++->op != TEST_RESULT)
            continue;
    }
    end_round(executor, builder->dice);
}

static void end_result(Builder *builder) {
    build_test(builder, (Test){.op = TEST_RESULT, .operand = builder->program.result_count++});
}

static uint32_t build_codes(Builder *builder, unsigned width, bool packed) {
    Dice *dice = builder->dice;
    Vector vector = {.type = type_of(TYPE_UINT64),
                     .rows = builder->rows,
                     .encoding = ENCODING_OFFSET,
                     .packed = packed,
                     .width = (uint8_t)width,
                     .data = random_bytes(dice, packed_bytes(builder->rows, width))};
    if (random_below(dice, 2))
        vector.validity = random_bitmap(dice, builder->rows, 80);
    return build_operand(builder, &vector);
}

// A code that some row has, or one beside it, or an extreme.
static uint64_t telling_code(Builder *builder, uint32_t operand) {
    Dice *dice = builder->dice;
    bool extreme = builder->rows == 0 || random_below(dice, 4) == 0;
    const Operand *codes = &builder->program.operands[operand];
    uint64_t code = extreme ? 0 : operand_code(codes, random_below(dice, builder->rows));
    return (code + random_below(dice, 3) - 1) & low_bits(codes->width);
}

static void build_range(Builder *builder, unsigned width, bool packed) {
    uint32_t operand = build_codes(builder, width, packed);
    uint64_t low = telling_code(builder, operand);
    uint64_t span = (telling_code(builder, operand) - low) & low_bits(width);
    build_test(builder, (Test){.op = TEST_RANGE, .operand = operand, .low = low, .span = span});
}

static void build_code_set(Builder *builder, unsigned width, bool packed) {
    static const uint32_t lasts[] = {0, 5, 31, 32, 127, 128, 255, 256, 511, 512, 5000};
    uint32_t last = lasts[random_below(builder->dice, COUNT_OF(lasts))];
    Vector set = {.rows = last + 1,
                  .validity = random_bytes(builder->dice, bitmap_bytes(last + 1))};
    Test test = {.op = TEST_CODE_SET, .span = last, .other = build_operand(builder, &set)};
    test.operand = build_codes(builder, width, packed);
    build_test(builder, test);
}

static void check_every_layout(int variant, unsigned widest,
                               void (*build)(Builder *builder, unsigned width, bool packed)) {
    Executor *executor = open_executor(open_backend(variant));
    Dice dice = {0};
    for (unsigned width = 1; width <= widest; width++) {
        bool fits_array = width >= 8 && (width & (width - 1)) == 0;
        for (unsigned round = 0; round < rounds(fits_array ? 90 : 30); round++) {
            Builder builder = {.dice = &dice, .rows = random_rows(&dice)};
            build(&builder, width, round < rounds(30));
            end_result(&builder);
            expect_same_as_rows(executor, &builder);
        }
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

START_TEST(ranges_agree_with_single_codes_at_every_width) {
    check_every_layout(_i, 64, build_range);
}

START_TEST(code_sets_agree_with_single_codes_at_every_width) {
    check_every_layout(_i, 32, build_code_set);
}

static void build_value_test(Builder *builder) {
    uint32_t first = builder->program.instruction_count;
    build_truth(builder, 1 + random_below(builder->dice, 3));
    build_test(builder, (Test){.op = TEST_VALUE,
                               .operand = first,
                               .count = builder->program.instruction_count - first});
}

static void build_leaf(Builder *builder) {
    Dice *dice = builder->dice;
    switch (random_below(dice, 6)) {
    case 0: build_test(builder, (Test){.op = TEST_CONSTANT, .low = random_below(dice, 3)}); break;
    case 1:
        build_test(builder, (Test){.op = TEST_PRESENT, .operand = build_codes(builder, 0, true)});
        break;
    case 2: build_code_set(builder, 7, true); break;
    case 3: build_value_test(builder); break;
    default: build_range(builder, 10, true);
    }
}

// Its rightmost branch is `depth` deep.
static void build_logic(Builder *builder, unsigned depth) {
    Dice *dice = builder->dice;
    if (depth == 0) {
        build_leaf(builder);
    } else {
        bool conjunction = random_below(dice, 2);
        build_logic(builder, random_below(dice, MIN(depth, 2)));
        uint32_t start =
            build_test(builder, (Test){.op = conjunction ? TEST_AND_THEN : TEST_OR_ELSE});
        build_logic(builder, depth - 1);
        uint32_t end = build_test(builder, (Test){.op = conjunction ? TEST_AND : TEST_OR});
        builder->program.tests[start].count = end - start;
    }
    if (random_below(dice, 4) == 0)
        build_test(builder, (Test){.op = random_below(dice, 3) ? TEST_NOT : TEST_IS_UNKNOWN});
}

START_TEST(logic_agrees_with_one_row_at_a_time) {
    Executor *executor = open_executor(open_backend(_i));
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(300); round++) {
        Builder builder = {.dice = &dice, .rows = random_rows(&dice)};
        // More tiles than the CPU tests at once.
        builder.rows += round % 8 == 1 ? 7 * TILE_ROWS : 0;
        for (unsigned result = 0; result < (round % 16 ? 1 + round % 2 : 35); result++) {
            build_logic(&builder, random_below(&dice, TEST_STACK_DEPTH + 1));
            end_result(&builder);
        }
        expect_same_as_rows(executor, &builder);
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

START_TEST(value_tests_agree_with_one_row_at_a_time) {
    Executor *executor = open_executor(open_backend(_i));
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(3000); round++) {
        Builder builder = {.dice = &dice, .rows = random_rows(&dice)};
        build_value_test(&builder);
        end_result(&builder);
        expect_same_as_rows(executor, &builder);
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

START_TEST(every_short_like_pattern_agrees_with_one_row_at_a_time) {
    enum { LENGTH = 6 };
    static const uint8_t items[4] = {LIKE_ANY_RUN, LIKE_ANY_ONE, 'a', 'b'};
    Executor *executor = open_executor(open_backend(_i));
    Dice dice = {0};
    for (unsigned choices = 0; choices < 1U << 2 * LENGTH;
         choices += 4 * (subject_slowness - 1) + 1) {
        char bytes[LENGTH];
        for (unsigned i = 0; i < LENGTH; i++)
            bytes[i] = (char)items[choices >> 2 * i & 3];
        Builder builder = {.dice = &dice, .rows = 100};
        Vector pattern;
        REQUIRE(vector_of_scalars(type_of(TYPE_BINARY), &(Scalar){.text = {bytes, LENGTH}}, 1,
                                  &dice.arena, &pattern, &error));
        build_value(&builder, VALUE_TEXT, 0);
        build_instruction(&builder, (Instruction){.op = OP_LIKE,
                                                  .kind = VALUE_TEXT,
                                                  .operand = build_operand(&builder, &pattern)});
        build_test(&builder, (Test){.op = TEST_VALUE, .count = 2});
        end_result(&builder);
        expect_same_as_rows(executor, &builder);
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

void add_select_tests(TCase *tests) {
    ADD_TEST(tests, ranges_agree_with_single_codes_at_every_width);
    ADD_TEST(tests, code_sets_agree_with_single_codes_at_every_width);
    ADD_TEST(tests, logic_agrees_with_one_row_at_a_time);
    ADD_TEST(tests, value_tests_agree_with_one_row_at_a_time);
    ADD_TEST(tests, every_short_like_pattern_agrees_with_one_row_at_a_time);
}
