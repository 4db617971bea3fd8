// The value machine, an instruction at a time over a tile. Each loop calls value_ops.h with a
// constant operation and kind, so it shrinks to that operation, and vectorises where it can.
#include "host/cpu/text_tests.h"
#include "host/expr/value_ops.h"

// Up to this many open rows are cheaper one by one than as a tile.
enum { FEW_ROWS = 8 };

// With no more open rows, only their entries of a dictionary are read.
enum { MOST_LISTED_ROWS = TILE_ROWS / 4 };

// One instruction's work. `out` is `left` or `right`, which are the same if there is one operand.
typedef struct ValueStep {
    const Instruction *instruction;
    const Operand *operands;
    const TileBits *open;
    Register *out;
    const Register *left;
    const Register *right;
    // What a row number is masked with: an immediate operand fills only one word's rows.
    size_t left_rows;
    size_t right_rows;
    TileBits live; // open, and without flags
} ValueStep;

ALWAYS_INLINE bool has_high(unsigned op, unsigned kind) {
    return op == OP_WIDEN || op == OP_TO_INTEGER || kind == VALUE_WIDE || kind == VALUE_TEXT;
}

ALWAYS_INLINE void add_flags(Register *out, size_t row, uint32_t flags) {
    out->null.words[row / 64] |= (uint64_t)((flags & VALUE_IS_NULL) != 0) << row % 64;
    out->overflowed.words[row / 64] |= (uint64_t)((flags & VALUE_OVERFLOWED) != 0) << row % 64;
}

ALWAYS_INLINE void register_set(Register *out, size_t row, Value value) {
    out->low[row] = value.low;
    out->high[row] = value.high;
    bitmap_clear(out->null.words, row);
    bitmap_clear(out->overflowed.words, row);
    add_flags(out, row, value.flags);
}

static void fill(Register *out, size_t rows, unsigned kind, Value value) {
    for (size_t row = 0; row < rows; row++)
        out->low[row] = value.low;
    for (size_t row = 0; has_high(OP_CONSTANT, kind) && row < rows; row++)
        out->high[row] = value.high;
    tile_fill(&out->null, value.flags & VALUE_IS_NULL);
    tile_fill(&out->overflowed, value.flags & VALUE_OVERFLOWED);
    out->text_source = NULL;
}

ALWAYS_INLINE Value apply(unsigned op, unsigned kind, const Instruction *instruction,
                          const Operand *operands, Value left, Value right) {
    return op_is_binary(op) ? plain_binary(op, kind, left, right)
                            : plain_unary(op, kind, instruction, operands, left);
}

// For operations that are safe on any bits and cheaper than a branch. Only division flags a row.
ALWAYS_INLINE void apply_to_all(const ValueStep *step, unsigned op, unsigned kind) {
    const Instruction instruction = *step->instruction;
    Register *out = step->out;
    FOR_EACH_WORD (word) {
        if (!step->live.words[word])
            continue;
        size_t first = 64 * word;
        const uint64_t *left = step->left->low + (first & step->left_rows);
        const uint64_t *right = step->right->low + (first & step->right_rows);
        uint64_t flags[64], any_flags = 0;
#pragma GCC ivdep
        for (uint64_t i = 0; i < 64; i++) {
            Value result = apply(op, kind, &instruction, NULL, (Value){.low = left[i]},
                                 (Value){.low = right[i]});
            out->low[first + i] = result.low;
            if (op == OP_WIDEN)
                out->high[first + i] = (uint64_t)((int64_t)result.low >> 63);
            flags[i] = result.flags;
            any_flags |= result.flags;
        }
        for (size_t i = 0; any_flags && i < 64; i++)
            add_flags(out, first + i, (uint32_t)flags[i]);
    }
}

ALWAYS_INLINE void apply_to_live(const ValueStep *step, unsigned op, unsigned kind) {
    const Instruction instruction = *step->instruction;
    const ValueStep local = *step;
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, local.live.words[word]) {
            Value result = apply(op, kind, &instruction, local.operands,
                                 register_get(local.left, row & local.left_rows),
                                 register_get(local.right, row & local.right_rows));
            local.out->low[row] = result.low;
            if (has_high(op, kind))
                local.out->high[row] = result.high;
            if (result.flags)
                add_flags(local.out, row, result.flags);
        }
    }
}

// A field of each date, a word's rows at a time where all are within three million years.
ALWAYS_INLINE void apply_calendar(const ValueStep *step, unsigned op) {
    ValueStep far = *step;
    FOR_EACH_WORD (word) {
        uint64_t *days = step->out->low + 64 * word, live = step->live.words[word], bits = 0;
        for (uint64_t i = 0; i < 64; i++)
            bits |= (days[i] + DAYS_BEFORE_1970) & -(live >> i & 1);
        if (!live || bits >> 30)
            continue;
        far.live.words[word] = 0;
        for (size_t i = 0; i < 64; i++) {
            CivilDate date = civil_from_near_days((unsigned)days[i] + DAYS_BEFORE_1970);
            days[i] = op == OP_YEAR ? (uint64_t)date.year : op == OP_MONTH ? date.month : date.day;
        }
    }
    apply_to_live(&far, op, VALUE_NARROW);
}

// Keeps to the transitions within the tile's own times, and searches them for a word's rows side by
// side. False for times so far off that they must be folded, or could overflow.
static bool shift_near_times(const ValueStep *step) {
    const int64_t far = (int64_t)1 << 62;
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    FOR_EACH_WORD (word) {
        const int64_t *times = (const int64_t *)step->out->low + 64 * word;
        for (uint64_t i = 0, live = step->live.words[word]; i < 64; i++) {
            int64_t keep = -(int64_t)(live >> i & 1);
            int64_t low = (times[i] & keep) | (INT64_MAX & ~keep);
            int64_t high = (times[i] & keep) | (INT64_MIN & ~keep);
            least = MIN(least, low);
            greatest = MAX(greatest, high);
        }
    }
    Shifts shifts = shifts_of(step->instruction, step->operands);
    TRY(least >= -far && greatest <= MIN(shifts.cycle_end, far));
    shifts = shifts_between(&shifts, least, greatest);
    FOR_EACH_WORD (word) {
        uint64_t *restrict times = step->out->low + 64 * word, entries[64] = {0};
        if (!step->live.words[word])
            continue;
        for (uint64_t left = shifts.count; left > 1; left -= left / 2)
            for (size_t i = 0; i < 64; i++)
                entries[i] += left / 2 & -(uint64_t)(shifts.starts[entries[i] + left / 2] <=
                                                     (int64_t)times[i]);
        for (size_t i = 0; i < 64; i++)
            times[i] += (uint64_t)shifts.amounts[entries[i]];
    }
    return true;
}

// Divides by a positive constant by multiplying with its reciprocal, which is exact for 63 bits.
// For a negative x, floor(x / d) is ~(~x / d).
ALWAYS_INLINE void apply_floor_division(const ValueStep *step, unsigned op) {
    uint64_t divisor = step->instruction->first.low;
    unsigned shift = bit_width(divisor - 1);
    uint64_t reciprocal = (uint64_t)(((Uint128)1 << (63 + shift)) / divisor) + 1;
    FOR_EACH_WORD (word) {
        uint64_t *values = step->out->low + 64 * word;
        for (size_t i = 0; step->live.words[word] && i < 64; i++) {
            uint64_t sign = (uint64_t)((int64_t)values[i] >> 63);
            uint64_t product = (uint64_t)((Uint128)((values[i] ^ sign) << 1) * reciprocal >> 64);
            uint64_t quotient = product >> shift ^ sign;
            values[i] = op == OP_FLOOR_DIVIDE ? quotient : values[i] - quotient * divisor;
        }
    }
}

// For the operations that look at their operands' flags.
ALWAYS_INLINE void apply_with_flags(const ValueStep *step, unsigned op) {
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, step->open->words[word]) {
            Value left = register_get(step->left, row & step->left_rows);
            Value right = register_get(step->right, row & step->right_rows);
            left.flags = register_flags(step->left, row);
            right.flags = register_flags(step->right, row);
            register_set(step->out, row,
                         op_is_binary(op) ? value_binary(op, VALUE_NARROW, left, right)
                                          : value_unary(op, VALUE_NARROW, NULL, NULL, left));
        }
    }
}

ALWAYS_INLINE void blend(uint64_t *restrict out, const uint64_t *restrict other, uint64_t taken) {
    for (uint64_t i = 0; i < 64; i++)
        out[i] ^= (out[i] ^ other[i]) & -(taken >> i & 1);
}

// Makes a word's rows those of the right operand where a bit is set, and else those of the left.
static void choose_rows(const ValueStep *step, size_t word, uint64_t from_right) {
    Register *out = step->out;
    bool is_left = out == step->left;
    const Register *other = is_left ? step->right : step->left;
    uint64_t taken = is_left ? from_right : ~from_right;
    size_t first = 64 * word, other_first = first & (is_left ? step->right_rows : step->left_rows);
    if (!(taken & step->open->words[word]))
        return;
    blend(out->low + first, other->low + other_first, taken);
    if (has_high(OP_COALESCE, step->instruction->kind))
        blend(out->high + first, other->high + other_first, taken);
    out->null.words[word] ^= (out->null.words[word] ^ other->null.words[word]) & taken;
    out->overflowed.words[word] ^=
        (out->overflowed.words[word] ^ other->overflowed.words[word]) & taken;
}

static void apply_coalesce(const ValueStep *step) {
    FOR_EACH_WORD (word)
        choose_rows(step, word, step->left->null.words[word] & ~step->left->overflowed.words[word]);
}

static void apply_condition(const ValueStep *step, bool wanted) {
    Register *out = step->out;
    FOR_EACH_WORD (word) {
        const uint64_t *truths = step->right->low + (64 * word & step->right_rows);
        uint64_t holds = 0, failed = step->right->overflowed.words[word];
        for (uint64_t i = 0; i < 64; i++)
            holds |= (truths[i] & 1) << i;
        holds &= ~step->right->null.words[word];
        uint64_t kept = wanted ? holds : ~holds;
        choose_rows(step, word, 0);
        out->null.words[word] = (out->null.words[word] | ~kept) & ~failed;
        out->overflowed.words[word] = (out->overflowed.words[word] & kept) | failed;
    }
}

static void apply_try(Register *out) {
    FOR_EACH_WORD (word)
        out->null.words[word] |= out->overflowed.words[word];
    tile_fill(&out->overflowed, false);
}

ALWAYS_INLINE void find_in_short_list(const ValueStep *step, unsigned kind, const Operand *list) {
    uint64_t entries[SHORT_LIST];
    for (uint32_t entry = 0; entry < list->value_count; entry++)
        entries[entry] = operand_entry(list, entry).low;
    FOR_EACH_WORD (word) {
        uint64_t *values = step->out->low + 64 * word;
        uint64_t found[64] = {0};
        for (uint32_t entry = 0; entry < list->value_count; entry++)
            for (size_t i = 0; i < 64; i++)
                found[i] |=
                    value_equal(kind, (Value){.low = values[i]}, (Value){.low = entries[entry]});
        memcpy(values, found, sizeof found);
    }
}

// False if the instruction has no faster way than value_ops.h.
static bool take_shortcut(const ValueStep *step) {
    unsigned op = step->instruction->op, kind = step->instruction->kind;
    if (op == OP_ZONE_SHIFT)
        return shift_near_times(step);
    TRY(op == OP_LIKE || op == OP_IN_LIST || (op == OP_RANGE && kind == VALUE_TEXT));
    const Operand *operand = &step->operands[step->instruction->operand];
    TRY(operand->value_count <= SHORT_LIST && kind != VALUE_WIDE);
    const TextTestKernels *tests = &ISA_NAME(text_test_kernels);
    if (kind == VALUE_NARROW)
        find_in_short_list(step, VALUE_NARROW, operand);
    else if (kind == VALUE_REAL)
        find_in_short_list(step, VALUE_REAL, operand);
    else if (step->out->text_source && op == OP_LIKE)
        tests->like(step->out, &step->live, operand);
    else if (step->out->text_source && !step->out->text_case)
        (op == OP_RANGE ? tests->range : tests->in_list)(step->out, &step->live, operand);
    else
        return false;
    return true;
}

#define VARIANT(op, kind) ((op) * (VALUE_TEXT + 1) + (kind))
#define ON_ALL(op, kind)                                                                           \
    case VARIANT(op, kind): apply_to_all(step, op, kind); break;
#define ON_LIVE(op, kind)                                                                          \
    case VARIANT(op, kind): apply_to_live(step, op, kind); break;
#define ON_DATES(op)                                                                               \
    case VARIANT(op, VALUE_NARROW): apply_calendar(step, op); break;
#define BY_CONSTANT(op)                                                                            \
    case VARIANT(op, VALUE_NARROW): apply_floor_division(step, op); break;
#define ON_NUMBERS(op) ON_ALL(op, VALUE_NARROW) ON_ALL(op, VALUE_REAL) ON_LIVE(op, VALUE_WIDE)

// The common pairs of op and kind get loops of their own. The default is slower, but right for any.
static void apply_plain(const ValueStep *step) {
    switch (VARIANT(step->instruction->op, step->instruction->kind)) {
        ON_NUMBERS(OP_ADD)
        ON_NUMBERS(OP_SUBTRACT)
        ON_NUMBERS(OP_MULTIPLY)
        ON_NUMBERS(OP_ABS)
        ON_NUMBERS(OP_RANGE)
        ON_NUMBERS(OP_EQUAL)
        ON_NUMBERS(OP_LESS)
        ON_NUMBERS(OP_LESS_EQUAL)
        ON_ALL(OP_WIDEN, VALUE_NARROW)
        ON_ALL(OP_TO_REAL, VALUE_NARROW)
        ON_ALL(OP_ORDER_CODE, VALUE_REAL)
        ON_ALL(OP_NOT, VALUE_NARROW)
        ON_ALL(OP_MULTIPLY_SMALL, VALUE_NARROW)
        ON_ALL(OP_BIT_AND, VALUE_NARROW)
        ON_ALL(OP_DIVIDE, VALUE_REAL)
        ON_ALL(OP_SQUARE_DIGIT, VALUE_NARROW)
        ON_LIVE(OP_SQUARE_DIGIT, VALUE_WIDE)
        ON_ALL(OP_REAL_BAND, VALUE_REAL)
        ON_ALL(OP_REAL_UNITS, VALUE_REAL)
        ON_LIVE(OP_REMAINDER, VALUE_NARROW)
        ON_LIVE(OP_REMAINDER_SMALL, VALUE_NARROW)
        BY_CONSTANT(OP_FLOOR_DIVIDE)
        BY_CONSTANT(OP_FLOOR_MODULO)
        ON_LIVE(OP_ZONE_SHIFT, VALUE_NARROW)
        ON_DATES(OP_YEAR)
        ON_DATES(OP_MONTH)
        ON_DATES(OP_DAY)
        ON_LIVE(OP_MONTHS, VALUE_NARROW)
        ON_LIVE(OP_MONTH_START, VALUE_NARROW)
        ON_LIVE(OP_ROUND, VALUE_REAL)
        ON_ALL(OP_FLOOR, VALUE_REAL)
        ON_ALL(OP_CEIL, VALUE_REAL)
        ON_LIVE(OP_SQRT, VALUE_REAL)
        ON_LIVE(OP_TO_INTEGER, VALUE_REAL)
        ON_LIVE(OP_NEAREST_QUOTIENT, VALUE_NARROW)
        ON_LIVE(OP_SUBSTRING, VALUE_TEXT)
        ON_LIVE(OP_POSITION, VALUE_TEXT)
        ON_LIVE(OP_WITHIN, VALUE_NARROW)
        ON_LIVE(OP_WITHIN, VALUE_WIDE)
        ON_LIVE(OP_IN_LIST, VALUE_NARROW)
        ON_LIVE(OP_EXACT_ORDER, VALUE_WIDE)
        ON_LIVE(OP_EQUAL, VALUE_TEXT)
        ON_LIVE(OP_CODE_POINTS, VALUE_TEXT)
        ON_LIVE(OP_ASCII_LOWER, VALUE_TEXT)
        ON_LIVE(OP_ASCII_UPPER, VALUE_TEXT)
    default: apply_to_live(step, step->instruction->op, step->instruction->kind);
    }
}

// A flag on either operand is a flag on the result.
static void pass_flags_on(ValueStep *step) {
    Register *out = step->out;
    const Register *other = out == step->left ? step->right : step->left;
    FOR_EACH_WORD (word) {
        out->null.words[word] |= other->null.words[word];
        out->overflowed.words[word] |= other->overflowed.words[word];
        step->live.words[word] = step->open->words[word] & ~register_flagged(out, word);
    }
}

static void run_step(ValueStep *step) {
    unsigned op = step->instruction->op;
    switch (op) {
    case OP_IS_NULL: apply_with_flags(step, OP_IS_NULL); break;
    case OP_AND: apply_with_flags(step, OP_AND); break;
    case OP_OR: apply_with_flags(step, OP_OR); break;
    case OP_COALESCE: apply_coalesce(step); break;
    case OP_WHEN:
    case OP_UNLESS: apply_condition(step, op == OP_WHEN); break;
    case OP_TRY: apply_try(step->out); break;
    default: // right for any op that is NULL where an operand is
        pass_flags_on(step);
        if (!take_shortcut(step))
            apply_plain(step);
    }
    if (op == OP_ASCII_LOWER || op == OP_ASCII_UPPER)
        step->out->text_case = op == OP_ASCII_LOWER ? TEXT_AS_LOWER : TEXT_AS_UPPER;
    else
        step->out->text_source = NULL;
}

// Gives the step its operands from the stack that ends at `top`, and returns the new top.
static Register *choose_operands(ValueStep *step, Register *top) {
    const Instruction *instruction = step->instruction;
    bool binary = op_is_binary(instruction->op);
    bool swapped = binary && instruction->swapped;
    size_t second_rows = TILE_ROWS - 1;
    if (binary && instruction->immediate) {
        second_rows = 63;
        fill(top + 1, second_rows + 1, instruction->kind, instruction->first);
    } else {
        top -= binary;
    }
    step->out = top;
    step->left = top + swapped;
    step->right = top + (binary && !swapped);
    step->left_rows = swapped ? second_rows : TILE_ROWS - 1;
    step->right_rows = swapped ? TILE_ROWS - 1 : second_rows;
    return top;
}

static void copy_register(Register *to, const Register *from, unsigned kind) {
    memcpy(to->low, from->low, sizeof to->low);
    size_t rest = has_high(OP_KEEP, kind) ? offsetof(Register, high) : offsetof(Register, null);
    memcpy((char *)to + rest, (const char *)from + rest, sizeof *to - rest);
}

static void run_rows(const Instruction *instructions, uint32_t count, const Operand *operands,
                     size_t tile, const TileBits *open, Register *out) {
    fill(out, 0, VALUE_NARROW, value_flagged(VALUE_IS_NULL));
    FOR_EACH_WORD (word)
        FOR_EACH_SET_ROW (row, word, open->words[word])
            register_set(
                out, row,
                value_run(instructions, count, operands, (uint32_t)(tile * TILE_ROWS + row)));
}

static void run_tile(const Instruction *instructions, uint32_t count, const Operand *operands,
                     size_t tile, const TileBits *open, Register *registers) {
    uint32_t open_count = tile_popcount(open), listed[MOST_LISTED_ROWS];
    if (open_count <= FEW_ROWS) {
        run_rows(instructions, count, operands, tile, open, registers);
        return;
    }
    bool is_listed = false;
    ValueStep step = {.operands = operands, .open = open};
    Register *unused = registers;
    for (const Instruction *next = instructions; next < instructions + count; next++) {
        step.instruction = next;
        if (next->op == OP_LOAD && open_count <= MOST_LISTED_ROWS &&
            loads_rows_singly(&operands[next->operand], next->kind)) {
            is_listed = is_listed || bitmap_rows(open->words, TILE_ROWS, listed);
            ISA_NAME(load_kernels)
                .listed_values(&operands[next->operand], tile, listed, open_count, unused++);
        } else if (next->op == OP_LOAD) {
            ISA_NAME(load_kernels).values(&operands[next->operand], next->kind, tile, unused++);
        } else if (next->op == OP_CONSTANT) {
            fill(unused++, TILE_ROWS, next->kind, next->first);
        } else if (next->op == OP_RECALL) {
            copy_register(unused++, &registers[FIRST_SLOT_REGISTER + next->operand], next->kind);
        } else if (next->op == OP_KEEP) {
            copy_register(&registers[FIRST_SLOT_REGISTER + next->operand], unused - 1, next->kind);
        } else {
            unused = choose_operands(&step, unused - 1) + 1;
            run_step(&step);
        }
    }
}

const ValueKernels ISA_NAME(value_kernels) = {run_tile};
