// The machine that runs a program's tests, a tile at a time.
#include "host/cpu/code_tests.h"
#include "host/cpu/executor.h"
#include "host/cpu/registers.h"
#include "host/cpu/tile_pieces.h"

typedef struct Frame {
    _Alignas(MEMORY_SLACK) TileBits is_true;
    TileBits unknown;
    TileBits open;
} Frame;

typedef struct Machine {
    Frame frames[TEST_STACK_DEPTH + 1];
    Frame *top; // the current pair
    const SelectTask *task;
    Register *registers;
    size_t tile;
    bool overflowed; // since the last result
} Machine;

// The rows that are NULL become unknown.
static void apply_validity(const Operand *operand, size_t tile, Frame *restrict pair) {
    if (!operand->validity) {
        FOR_EACH_PIECE (i)
            PIECE(pair->unknown, i) = (BitPiece){0};
        return;
    }
    const uint64_t *valid = operand->validity + tile * TILE_WORDS;
    FOR_EACH_WORD (word) {
        pair->is_true.words[word] &= valid[word];
        pair->unknown.words[word] = ~valid[word];
    }
}

static void test_operand(const Machine *machine, const Test *test) {
    const CodeTestKernels *kernels = &ISA_NAME(code_test_kernels);
    const Operand *operands = machine->task->program.operands;
    const Operand *operand = &operands[test->operand];
    TileBits *is_true = &machine->top->is_true;
    if (test->op == TEST_RANGE)
        kernels->range(operand, machine->tile, test->low, test->span, is_true);
    else if (test->op == TEST_CODE_SET)
        kernels->code_set(operand, machine->tile, operands[test->other].validity, test->span,
                          is_true);
    else
        tile_fill(is_true, true);
    apply_validity(operand, machine->tile, machine->top);
}

static void test_value(Machine *machine, const Test *test) {
    const Program *program = &machine->task->program;
    Frame *pair = machine->top;
    Register *result = machine->registers;
    ISA_NAME(value_kernels)
        .run(program->instructions + test->operand, test->count, program->operands, machine->tile,
             &pair->open, result);
    ISA_NAME(code_test_kernels).nonzero(result->low, &pair->is_true);
    uint64_t overflowed = 0;
    FOR_EACH_WORD (word) {
        pair->unknown.words[word] = register_flagged(result, word);
        pair->is_true.words[word] &= ~pair->unknown.words[word];
        overflowed |= result->overflowed.words[word] & pair->open.words[word];
    }
    machine->overflowed |= overflowed != 0;
}

// Pushes a frame for the rows that the pair leaves undecided, and returns whether there are any.
ALWAYS_INLINE bool open_undecided(Machine *machine, bool conjunction) {
    Frame *left = machine->top, *right = left + 1;
    BitPiece any = {0};
    FOR_EACH_PIECE (i) {
        BitPiece is_true = PIECE(left->is_true, i);
        any |= PIECE(right->open, i) =
            PIECE(left->open, i) & (conjunction ? is_true | PIECE(left->unknown, i) : ~is_true);
    }
    TRY(piece_any(any));
    machine->top = right;
    return true;
}

ALWAYS_INLINE void combine(Frame *left, bool conjunction) {
    const Frame *right = left + 1;
    FOR_EACH_PIECE (i) {
        BitPiece a = PIECE(left->is_true, i), b = PIECE(right->is_true, i);
        BitPiece maybe_a = a | PIECE(left->unknown, i), maybe_b = b | PIECE(right->unknown, i);
        BitPiece is_true = conjunction ? a & b : a | b;
        PIECE(left->is_true, i) = is_true;
        PIECE(left->unknown, i) = (conjunction ? maybe_a & maybe_b : maybe_a | maybe_b) & ~is_true;
    }
}

static void negate(Frame *pair) {
    FOR_EACH_WORD (word)
        pair->is_true.words[word] = ~(pair->is_true.words[word] | pair->unknown.words[word]);
}

static void store_bitmap(const SelectTask *task, uint32_t result, size_t tile,
                         const TileBits *bits) {
    if (task->bitmaps)
        ((TileBits *)task->bitmaps)[result * tile_count(task->rows) + tile] = *bits;
}

static void record_result(Machine *machine, uint32_t result) {
    Frame *pair = machine->top;
    BitPiece counts = {0}, unknown = {0};
    FOR_EACH_PIECE (i) {
        counts += piece_byte_counts(PIECE(pair->is_true, i) &= PIECE(pair->open, i));
        unknown |= PIECE(pair->unknown, i) &= PIECE(pair->open, i);
    }
    store_bitmap(machine->task, result, machine->tile, &pair->is_true);
    Tally *tally = &machine->task->tallies[result];
    tally->true_rows += piece_byte_sum(counts);
    if (piece_any(unknown))
        tally->unknown_rows += tile_popcount(&pair->unknown);
    tally->overflowed |= machine->overflowed;
    machine->overflowed = false;
}

static void run_tests(Machine *machine) {
    const Program *program = &machine->task->program;
    for (const Test *test = program->tests; test < program->tests + program->test_count; test++) {
        Frame *pair = machine->top;
        switch (test->op) {
        case TEST_CONSTANT:
            tile_fill(&pair->is_true, test->low == TRUTH_TRUE);
            tile_fill(&pair->unknown, test->low == TRUTH_UNKNOWN);
            break;
        case TEST_VALUE: test_value(machine, test); break;
        case TEST_NOT: negate(pair); break;
        case TEST_IS_UNKNOWN:
            pair->is_true = pair->unknown;
            tile_fill(&pair->unknown, false);
            break;
        case TEST_AND_THEN: test += open_undecided(machine, true) ? 0 : test->count; break;
        case TEST_OR_ELSE: test += open_undecided(machine, false) ? 0 : test->count; break;
        case TEST_AND: combine(--machine->top, true); break;
        case TEST_OR: combine(--machine->top, false); break;
        case TEST_RESULT: record_result(machine, test->operand); break;
        default: test_operand(machine, test);
        }
    }
}

static bool select_rows(const SelectTask *task, Arena *scratch, Error *error) {
    Machine machine = {.task = task, .top = machine.frames};
    TRY(machine.registers = registers_for(&task->program, scratch, error));
    memset(task->tallies, 0, task->program.result_count * sizeof *task->tallies);
    TileBits *open = &machine.top->open;
    for (; machine.tile < tile_count(task->rows); machine.tile++) {
        tile_of_bitmap(task->within, task->rows, machine.tile, open);
        if (!task->within || tile_any(open))
            run_tests(&machine);
        else
            for (uint32_t result = 0; result < task->program.result_count; result++)
                store_bitmap(task, result, machine.tile, open);
    }
    return true;
}

const PredicateKernels ISA_NAME(predicate_kernels) = {select_rows};
