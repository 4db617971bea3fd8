// The operations that make vectors: compute and compact.
#include "host/expr/value_ops.h"
#include "tests/backend/random_programs.h"
#include "tests/backend/suite.h"

static void expect_text(Text text, Value value, uint32_t row) {
    EXPECT(text.size == text_size(value), "row %u has %zu bytes", row, text.size);
    for (size_t i = 0; i < text.size; i++)
        EXPECT((uint8_t)text.data[i] == text_byte(value, i), "row %u, byte %zu", row, i);
}

static void expect_same_as_rows(Executor *executor, Builder *builder, Type type) {
    const Program *program = &builder->program;
    Vector result = {.type = type, .rows = builder->rows};
    Tally *tally = result_buffer(executor, builder->dice, sizeof *tally);
    ComputeTask task = {*program, random_within(builder->dice, builder->rows), &result, tally};
    REQUIRE(executor->backend->ops->compute(executor, &task, 1, &error));
    fetch(executor, result.data);
    fetch(executor, result.validity);
    fetch(executor, result.bytes);
    bool overflowed = false;
    for (uint32_t row = 0; row < builder->rows; row++) {
        Value value = value_flagged(VALUE_IS_NULL);
        if (!task.within || bitmap_get(task.within, row))
            value = value_run(program->instructions, program->instruction_count, program->operands,
                              row);
        EXPECT(bitmap_get(result.validity, row) == !value.flags, "row %u's validity", row);
        overflowed |= (value.flags & VALUE_OVERFLOWED) != 0;
        value = value.flags ? (Value){0} : value;
        if (program->value_kind == VALUE_TEXT) {
            expect_text(vector_text(&result, row), value, row);
            continue;
        }
        Int128 expected = 0;
        size_t width = type_width(type);
        overflowed |= !value_store(program->value_kind, value, type_width(type),
                                   type_is_signed(type), &expected, 0);
        EXPECT(memcmp((const char *)result.data + row * width, &expected, width) == 0,
               "row %u of %s", row, type_name(type).text);
    }
    EXPECT(!tally->overflowed == !overflowed, "overflowed is %u", tally->overflowed);
    end_round(executor, builder->dice);
}

START_TEST(computed_values_agree_with_one_row_at_a_time) {
    Executor *executor = open_executor(open_backend(_i));
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(3000); round++) {
        Type type = sample_types[round % SAMPLE_TYPE_COUNT];
        Builder builder = {.dice = &dice, .rows = random_rows(&dice)};
        ValueKind kinds[] = {[DOMAIN_INTEGER] = random_below(&dice, 2) ? VALUE_NARROW : VALUE_WIDE,
                             [DOMAIN_REAL] = VALUE_REAL,
                             [DOMAIN_TEXT] = VALUE_TEXT};
        builder.program.value_kind = kinds[type_domain(type)];
        build_value(&builder, builder.program.value_kind, random_below(&dice, 4));
        expect_same_as_rows(executor, &builder, type);
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

START_TEST(the_deepest_value_has_registers_enough) {
    Executor *executor = open_executor(open_backend(_i));
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(10); round++) {
        Builder builder = {.dice = &dice, .rows = 100};
        for (int i = 0; i <= VALUE_STACK_DEPTH; i++)
            build_value(&builder, VALUE_NARROW, 0);
        build_instruction(&builder, (Instruction){.op = OP_ADD, .immediate = true, .first = {7}});
        for (int i = 0; i < VALUE_STACK_DEPTH; i++)
            build_instruction(&builder, (Instruction){.op = OP_COALESCE, .swapped = true});
        expect_same_as_rows(executor, &builder, type_of(TYPE_INT64));
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

static void expect_selected_rows(const Vector *result, const Vector *source,
                                 const uint64_t *selection) {
    uint32_t next = 0;
    for (uint32_t row = 0; row < source->rows; row++)
        EXPECT(!bitmap_get(selection, row) || same_row(result, next++, source, row),
               "%s, encoding %d, width %d: row %u", type_name(source->type).text, source->encoding,
               source->width, row);
    for (; result->validity && next < 8 * bitmap_bytes(result->rows); next++)
        EXPECT(!bitmap_get(result->validity, next), "tail bit %u is set", next);
}

START_TEST(compaction_keeps_the_selected_rows_in_order) {
    enum { COLUMNS = 4 };
    static const unsigned percents[] = {0, 1, 10, 50, 90, 100};
    Executor *executor = open_executor(open_backend(_i));
    Dice dice = {0};
    for (unsigned round = 0; round < rounds(300); round++) {
        Vector sources[COLUMNS], results[COLUMNS];
        CompactTask tasks[COLUMNS];
        uint64_t *selection = NULL;
        uint32_t rows = 0;
        for (size_t i = 0; i < COLUMNS; i++) {
            if (i % 2 == 0) {
                rows = random_rows(&dice);
                selection = random_bitmap(&dice, rows, percents[round % COUNT_OF(percents)]);
                bitmap_keep_first(selection, rows, rows);
            }
            Type type = sample_types[random_below(&dice, SAMPLE_TYPE_COUNT)];
            sources[i] = random_vector(&dice, type, rows);
            REQUIRE(compact_task(&sources[i], selection, (uint32_t)bitmap_count(selection, rows),
                                 &executor->arena, &tasks[i], &results[i], &error));
        }
        REQUIRE(executor->backend->ops->compact(executor, tasks, COLUMNS, &error));
        fetch(executor, NULL);
        for (size_t i = 0; i < COLUMNS; i++)
            expect_selected_rows(&results[i], &sources[i], tasks[i].selection);
        end_round(executor, &dice);
    }
    arena_free(&dice.arena);
    close_executor(executor);
}

void add_vector_tests(TCase *tests) {
    ADD_TEST(tests, computed_values_agree_with_one_row_at_a_time);
    ADD_TEST(tests, the_deepest_value_has_registers_enough);
    ADD_TEST(tests, compaction_keeps_the_selected_rows_in_order);
}
