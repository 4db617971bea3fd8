#include "device/executor.cuh"
#include "device/kernels/predicate.cuh"

namespace bitfilter {

// The kernel picks its tests by an if-chain, commonest first, so a new kind must be added there
// too.
static Demand demand_of(const Program &program, const Test &test) {
    switch (static_cast<TestOp>(test.op)) {
    case TEST_VALUE: return Demand::values;
    case TEST_RANGE:
        return program.operands[test.operand].width > 32 ? Demand::wide_codes
                                                         : Demand::narrow_codes;
    case TEST_CONSTANT:
    case TEST_PRESENT:
    case TEST_CODE_SET:
    case TEST_NOT:
    case TEST_IS_UNKNOWN:
    case TEST_AND_THEN:
    case TEST_AND:
    case TEST_OR_ELSE:
    case TEST_OR:
    case TEST_RESULT: break;
    }
    return Demand::narrow_codes;
}

static Demand demand_of(const Program &program) {
    Demand demand = searches_zones(program) ? Demand::zones : Demand::narrow_codes;
    for (uint32_t i = 0; i < program.test_count; i++)
        demand = MAX(demand, demand_of(program, program.tests[i]));
    return demand;
}

// The end of the longest literal that may start anywhere. A shorter one would be found too often.
static Needle needle_of(Value pattern) {
    constexpr size_t least = 3;
    const uint8_t *items = text_bytes(pattern);
    size_t longest = 0, end = 0;
    bool floats = false;
    for (size_t i = 0, length = 0; i < text_size(pattern); i++) {
        floats |= items[i] == LIKE_ANY_RUN;
        length = is_like_literal(items[i]) ? length + 1 : 0;
        if (floats && length > longest) {
            longest = length;
            end = i + 1;
        }
    }
    if (longest < least)
        return {};
    const auto size = static_cast<unsigned>(MIN(longest, sizeof(uint32_t)));
    Needle needle = {0, static_cast<uint32_t>(low_bits(8 * size))};
    memcpy(&needle.bytes, items + end - size, size);
    return needle;
}

static void choose_shortcut(const Program &program, Test *test) {
    if (test->op != TEST_VALUE)
        return;
    constexpr uint32_t case_bits = 0x20202020;
    const Instruction *first = program.instructions + test->operand,
                      *last = first + test->count - 1;
    test->other = WordValue{first, test->count}.is_possible() ? by_words : no_shortcut;
    const bool changes_case =
        test->count == 3 && (first[1].op == OP_ASCII_LOWER || first[1].op == OP_ASCII_UPPER);
    if (last->op != OP_LIKE || first->op != OP_LOAD || test->count != 2U + changes_case ||
        program.operands[first->operand].encoding != ENCODING_PLAIN)
        return;
    const Needle needle = needle_of(operand_entry(program.operands + last->operand, 0));
    test->other = needle.mask ? by_needle : no_shortcut;
    test->low = needle.bytes;
    test->span = needle.mask & ~(changes_case ? case_bits : 0);
}

bool gpu_select(Executor *base, const SelectTask *tasks, size_t count, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    SelectTask *placed = arena_duplicate(executor, tasks, count, error), *end = placed + count;
    TRY(placed);
    Grid grid = {count};
    Demand demand = Demand::narrow_codes;
    // Buffers of one kind were allocated together, so placing them kind by kind joins their copies.
    for (SelectTask *task = placed; task < end; task++)
        TRY(place_bitmap(executor, &task->within, task->rows, error));
    for (SelectTask *task = placed; task < end; task++)
        TRY(place_tallies(executor, &task->tallies, task->program.result_count, error));
    for (SelectTask *task = placed; task < end; task++) {
        demand = MAX(demand, demand_of(task->program));
        TRY(place_result(executor, &task->bitmaps,
                         task->program.result_count * bitmap_bytes(task->rows), false, error) &&
            place_program(executor, &task->program, error, choose_shortcut));
        grid.most_rows = MAX(grid.most_rows, task->rows);
    }
    const auto kernel = demand == Demand::narrow_codes ? predicate_kernel<Demand::narrow_codes>
                        : demand == Demand::wide_codes ? predicate_kernel<Demand::wide_codes>
                        : demand == Demand::values     ? predicate_kernel<Demand::values>
                                                       : predicate_kernel<Demand::zones>;
    return launch_tasks(executor, placed, grid, error, kernel);
}

} // namespace bitfilter
