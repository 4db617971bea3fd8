// The CPU's counter with many groups, on several threads. Each row has a number, from which its
// keys are made in an order-preserving way, so plain arrays by number give the expected groups.
#include <stdlib.h>

#include "host/backend/backend.h"
#include "host/backend/search.h"
#include "host/base/threads.h"
#include "host/expr/value_ops.h"
#include "tests/unit/random_vectors.h"

enum { THREADS = 3, MOST_MEASURES = 3, LAST_DIGITS = 4, LONGEST_TEXT = 20000, NUMBER_CHARS = 5 };

typedef enum RowOrder {
    ROWS_VERY_FEW,
    ROWS_FEW,
    ROWS_REPEATING,
    ROWS_ALL_TIED,
    ROWS_RISING,
    ROWS_FALLING,
    ROWS_IN_RUNS,
    ROWS_CLUSTERED,
    ROWS_SKEWED,
} RowOrder;

typedef enum KeyKind { KEY_NEAR, KEY_FAR, KEY_REAL, KEY_WIDE, KEY_SHORT, KEY_LONG } KeyKind;

typedef enum MeasureKind {
    MEASURE_SUM,
    MEASURE_REAL_SUM,
    MEASURE_LEAST,
    MEASURE_GREATEST_REAL,
    MEASURE_LARGE_SUM,
    MEASURE_EXTREME_GREATEST,
    MEASURE_LEAST_TEXT,
} MeasureKind;

enum {
    ROW_ORDERS = ROWS_SKEWED + 1,
    KEY_KINDS = KEY_LONG + 1,
    MEASURE_KINDS = MEASURE_LEAST_TEXT + 1
};

typedef struct ExpectedGroup {
    uint64_t rows;
    Value totals[MOST_MEASURES];
    bool came_back;
} ExpectedGroup;

typedef struct CounterTrial {
    Dice *dice;
    RowOrder order;
    uint32_t rows;        // every number is below this
    uint32_t narrow_rows; // large sums and extreme values come only in some chunks after these
    KeyKind keys[2];
    Type key_types[2];
    MeasureKind measures[MOST_MEASURES];
    Accumulator accumulators[MOST_MEASURES];
    CounterShape shape;
    ExpectedGroup *expected;
    CountTask *tasks;
    size_t task_count;
    Counter *counter;
    Executor *executors[THREADS];
} CounterTrial;

static uint32_t number_of_row(const CounterTrial *trial, uint32_t row) {
    uint32_t rows = trial->rows, random = random_below(trial->dice, rows);
    switch (trial->order) {
    case ROWS_VERY_FEW: return rows - 1 - random % (2 + rows / LAST_DIGITS % 7);
    case ROWS_FEW: return rows - 1 - random % 300;
    case ROWS_REPEATING: return random % (rows / 3);
    case ROWS_ALL_TIED: return (uint32_t)((uint64_t)row * 1000003 % rows);
    case ROWS_RISING: return row / 2 * 2;
    case ROWS_FALLING: return rows - 1 - row;
    case ROWS_IN_RUNS: return (uint32_t)(hash_mix(1, row / 3 + row / 7) % rows);
    case ROWS_CLUSTERED: return (row + random % 500) % rows;
    case ROWS_SKEWED: return random >> (random_below(trial->dice, 4) ? 0 : random % 20);
    }
    UNREACHABLE();
}

// The last number of a single key is NULL, as is the last digit of a second.
static uint32_t digit_of(const CounterTrial *trial, uint32_t column, uint32_t number, bool *null) {
    bool is_single = trial->shape.key_count == 1;
    uint32_t digit = is_single ? number : column ? number % LAST_DIGITS : number / LAST_DIGITS;
    *null = digit == (column ? LAST_DIGITS - 1 : (trial->rows - 1) / (is_single ? 1 : LAST_DIGITS));
    return digit;
}

static Type type_of_key(KeyKind kind) {
    const Type types[KEY_KINDS] = {type_of(TYPE_INT32),   type_of(TYPE_INT64),
                                   type_of(TYPE_FLOAT64), {TYPE_DECIMAL, 38, 0, NULL},
                                   type_of(TYPE_STRING),  type_of(TYPE_STRING)};
    return types[kind];
}

// Some are on both sides of what is packed, of a size of one byte, and of what fits in a block.
static Text text_of_digit(KeyKind kind, uint32_t digit, char *buffer) {
    uint64_t hash = hash_mix(2, digit);
    size_t most = kind == KEY_SHORT || hash % 4 == 0 ? 11
                  : hash % 2003 == 1                 ? LONGEST_TEXT
                  : hash % 101 == 1                  ? 2200
                  : hash % 11 == 1                   ? 300
                                                     : 70;
    size_t tail = (hash >> 32) % (most + 1);
    for (unsigned i = 0; i < NUMBER_CHARS; i++)
        buffer[i] = (char)('a' + (digit >> 4 * (NUMBER_CHARS - 1 - i) & 15));
    memset(buffer + NUMBER_CHARS, (int)(hash >> 20 & 1) * 'z', tail);
    return (Text){buffer, NUMBER_CHARS + tail};
}

static Scalar key_of_digit(KeyKind kind, uint32_t digit, char *buffer) {
    Int128 centred = (Int128)digit - 1000;
    switch (kind) {
    case KEY_NEAR: return (Scalar){.integer = centred};
    case KEY_FAR: return (Scalar){.integer = centred * (1LL << 40) + (hash_mix(3, digit) >> 24)};
    case KEY_REAL: return (Scalar){.real = (double)centred / 4};
    case KEY_WIDE: return (Scalar){.integer = centred * (1LL << 50) + digit % 2};
    case KEY_SHORT:
    case KEY_LONG: return (Scalar){.text = text_of_digit(kind, digit, buffer)};
    }
    UNREACHABLE();
}

static uint32_t digit_of_key(KeyKind kind, Scalar key) {
    uint32_t digit = 0;
    switch (kind) {
    case KEY_NEAR: return (uint32_t)(key.integer + 1000);
    case KEY_FAR: return (uint32_t)((key.integer >> 40) + 1000);
    case KEY_REAL: return (uint32_t)(key.real * 4 + 1000);
    case KEY_WIDE: return (uint32_t)((key.integer >> 50) + 1000);
    case KEY_SHORT:
    case KEY_LONG:
        for (size_t i = 0; i < MIN(key.text.size, NUMBER_CHARS); i++)
            digit = digit << 4 | (uint32_t)(key.text.data[i] - 'a');
    }
    return digit;
}

static Accumulator accumulator_of(MeasureKind kind) {
    const Type sum = {TYPE_DECIMAL, 38, 0, NULL};
    const Accumulator accumulators[MEASURE_KINDS] = {
        {ACCUMULATOR_SUM, sum, "sum"},
        {ACCUMULATOR_SUM, type_of(TYPE_FLOAT64), "real sum"},
        {ACCUMULATOR_MIN, type_of(TYPE_INT64), "least"},
        {ACCUMULATOR_MAX, type_of(TYPE_FLOAT64), "greatest real"},
        {ACCUMULATOR_SUM, sum, "large sum"},
        {ACCUMULATOR_MAX, type_of(TYPE_INT64), "extreme greatest"},
        {ACCUMULATOR_MIN, type_of(TYPE_STRING), "least text"}};
    return accumulators[kind];
}

// Reals are quarters, so that every order of adding gives the same sum. `scale` is the chunk's.
static Scalar random_measure(Dice *dice, MeasureKind kind, unsigned scale) {
    static const char letters[] = "the quick brown fox jumps over the lazy dog, and back again";
    int64_t small = (int64_t)random_below(dice, 199) - 99;
    switch (kind) {
    case MEASURE_SUM:
    case MEASURE_LEAST: return (Scalar){.integer = small};
    case MEASURE_REAL_SUM:
    case MEASURE_GREATEST_REAL: return (Scalar){.real = (double)small / 4};
    case MEASURE_LARGE_SUM: return (Scalar){.integer = (Int128)(small + 28) * (1LL << scale)};
    case MEASURE_EXTREME_GREATEST:
        return (Scalar){.integer = scale && small < 0 ? INT64_MIN : small};
    case MEASURE_LEAST_TEXT:
        return (Scalar){.text = {letters + random_below(dice, 29), random_below(dice, 29)}};
    }
    UNREACHABLE();
}

static unsigned kind_of(Type type) {
    return domain_kind(type_domain(type));
}

static bool same_value(Type type, Value a, Value b) {
    if (a.flags || b.flags)
        return a.flags == b.flags;
    return type_domain(type) == DOMAIN_TEXT ? text_order(a, b) == 0
                                            : a.low == b.low && a.high == b.high;
}

static void accumulate(const Accumulator *accumulator, Value *total, Value value) {
    unsigned kind = kind_of(accumulator->type);
    if (accumulator->kind == ACCUMULATOR_SUM && !total->flags)
        *total = kind == VALUE_REAL ? value_of_real(value_real(*total) + value_real(value))
                                    : value_of_wide(value_wide(*total) + value_wide(value));
    else if (total->flags ||
             value_less(kind, value, *total) == (accumulator->kind == ACCUMULATOR_MIN))
        *total = value;
}

static Vector key_column(const CounterTrial *trial, uint32_t column, const uint32_t *numbers,
                         uint32_t rows) {
    Arena *arena = &trial->dice->arena;
    Scalar *keys = NULL;
    uint64_t *validity = NULL;
    REQUIRE((keys = ARENA_ARRAY(arena, Scalar, rows, &error)) &&
            (validity = bitmap_new(rows, true, arena, &error)));
    Vector vector;
    bool has_nulls = false;
    for (uint32_t row = 0; row < rows; row++) {
        char buffer[NUMBER_CHARS + LONGEST_TEXT];
        bool null = false;
        uint32_t digit = digit_of(trial, column, numbers[row], &null);
        keys[row] = key_of_digit(trial->keys[column], null ? row : digit, buffer);
        if (trial->keys[column] >= KEY_SHORT)
            REQUIRE(keys[row].text.data = arena_copy(arena, keys[row].text, &error));
        if (null)
            bitmap_clear(validity, row);
        has_nulls |= null;
    }
    REQUIRE(vector_of_scalars(trial->key_types[column], keys, rows, arena, &vector, &error));
    vector.validity = has_nulls ? validity : NULL;
    return vector;
}

// It also adds the values to the expected totals.
static Program measure_program(const CounterTrial *trial, uint32_t index, const uint32_t *numbers,
                               const CountTask *task, unsigned scale) {
    Dice *dice = trial->dice;
    const Accumulator *accumulator = &trial->accumulators[index];
    Domain domain = type_domain(accumulator->type);
    Scalar *values = random_bytes(dice, task->rows * sizeof *values);
    const uint64_t *validity = random_below(dice, 2) ? random_bitmap(dice, task->rows, 70) : NULL;
    for (uint32_t row = 0; row < task->rows; row++) {
        values[row] = random_measure(dice, trial->measures[index], scale);
        if ((!validity || bitmap_get(validity, row)) &&
            (!task->selection || bitmap_get(task->selection, row)))
            accumulate(accumulator, &trial->expected[numbers[row]].totals[index],
                       value_of_scalar(domain, values[row]));
    }
    Vector vector;
    REQUIRE(vector_of_scalars(domain == DOMAIN_INTEGER ? type_of(TYPE_INT64) : accumulator->type,
                              values, task->rows, &dice->arena, &vector, &error));
    vector.validity = validity;
    ValueKind kind = domain == DOMAIN_INTEGER && random_below(dice, 2)
                         ? VALUE_NARROW
                         : (ValueKind)domain_kind(domain);
    Program program = {.instructions = random_bytes(dice, sizeof(Instruction)),
                       .operands = random_bytes(dice, sizeof(Operand)),
                       .instruction_count = 1,
                       .operand_count = 1,
                       .value_kind = kind};
    *program.instructions = (Instruction){.op = OP_LOAD, .kind = (uint8_t)kind};
    *program.operands = operand_of(&vector);
    return program;
}

static CountTask make_task(const CounterTrial *trial, uint32_t first, uint32_t rows) {
    Dice *dice = trial->dice;
    Vector *keys = random_bytes(dice, 2 * sizeof *keys);
    Program *programs = random_bytes(dice, MOST_MEASURES * sizeof *programs);
    uint64_t *selection = random_below(dice, 5) ? NULL : random_bitmap(dice, rows, 80);
    CountTask task = {rows, selection, 0, keys, programs, random_bytes(dice, sizeof(Tally))};
    if (selection) {
        bitmap_set(selection, 0);
        bitmap_keep_first(selection, rows, rows);
    }
    uint32_t *numbers = random_bytes(dice, rows * sizeof *numbers);
    for (uint32_t row = 0; row < rows; row++) {
        numbers[row] = number_of_row(trial, first + row);
        bool is_selected = !selection || bitmap_get(selection, row);
        trial->expected[numbers[row]].rows += is_selected;
        task.selected += is_selected;
    }
    for (uint32_t i = 0; i < trial->shape.key_count; i++)
        keys[i] = key_column(trial, i, numbers, rows);
    bool is_large = first + rows > trial->narrow_rows && random_below(dice, 4);
    for (uint32_t i = 0; i < trial->shape.accumulator_count; i++)
        programs[i] =
            measure_program(trial, i, numbers, &task, is_large ? 38 + random_below(dice, 18) : 0);
    return task;
}

static void make_rows(CounterTrial *trial) {
    Dice *dice = trial->dice;
    REQUIRE(trial->expected = ARENA_ZEROED(&dice->arena, ExpectedGroup, trial->rows, &error));
    for (uint32_t number = 0; number < trial->rows; number++)
        for (size_t i = 0; i < MOST_MEASURES; i++)
            trial->expected[number].totals[i] = value_flagged(VALUE_IS_NULL);
    for (uint32_t first = 0, rows = 0; first < trial->rows; first += rows) {
        rows = 1 + random_below(dice, trial->rows / 8);
        rows = MIN(rows, trial->rows - first);
        REQUIRE(ARENA_GROW(&dice->arena, trial->tasks, trial->task_count, &error));
        trial->tasks[trial->task_count++] = make_task(trial, first, rows);
    }
}

static void set_shape(CounterTrial *trial, uint32_t keys, uint32_t measures) {
    trial->shape =
        (CounterShape){trial->key_types, keys, trial->accumulators, measures, .omits_keys = false};
    for (size_t i = 0; i < keys; i++)
        trial->key_types[i] = type_of_key(trial->keys[i]);
    for (size_t i = 0; i < measures; i++)
        trial->accumulators[i] = accumulator_of(trial->measures[i]);
}

static void choose_shape(CounterTrial *trial, KeyKind first_key) {
    Dice *dice = trial->dice;
    trial->narrow_rows = random_below(dice, trial->rows);
    trial->keys[0] = first_key;
    trial->keys[1] = (KeyKind)random_below(dice, KEY_LONG);
    for (size_t i = 0; i < MOST_MEASURES; i++)
        trial->measures[i] = (MeasureKind)random_below(dice, MEASURE_KINDS);
    uint32_t keys = random_below(dice, 3) ? 1 : 2;
    set_shape(trial, keys, random_below(dice, MOST_MEASURES + 1));
}

static Value value_at(const Vector *vector, uint32_t row) {
    Operand operand = operand_of(vector);
    return operand_load(&operand, row);
}

static uint32_t number_of_group(const CounterTrial *trial, const Vector *keys, uint32_t row) {
    uint32_t number = 0, key_count = trial->shape.key_count;
    for (uint32_t i = 0; i < key_count; i++) {
        char buffer[NUMBER_CHARS + LONGEST_TEXT];
        bool null = false;
        uint32_t digit = digit_of(trial, i, trial->rows - 1, &null);
        if (vector_is_valid(&keys[i], row)) {
            digit = digit_of_key(trial->keys[i], vector_get(&keys[i], row));
            Scalar key = key_of_digit(trial->keys[i], digit, buffer);
            EXPECT(same_value(keys[i].type, value_at(&keys[i], row),
                              value_of_scalar(type_domain(keys[i].type), key)),
                   "key %u of digit %u has changed", i, digit);
        }
        number = number * LAST_DIGITS + digit;
    }
    EXPECT(number < trial->rows, "no row had number %u", number);
    return number;
}

static void expect_group(const CounterTrial *trial, const Vector *vectors, uint32_t row) {
    uint32_t number = number_of_group(trial, vectors, row);
    ExpectedGroup *group = &trial->expected[number];
    const Vector *counts = vectors + trial->shape.key_count;
    EXPECT(!group->came_back, "group %u comes twice", number);
    group->came_back = true;
    EXPECT(group->rows && value_at(counts, row).low == group->rows, "group %u should have %lu rows",
           number, group->rows);
    for (uint32_t i = 0; i < trial->shape.accumulator_count; i++)
        EXPECT(same_value(trial->accumulators[i].type, value_at(counts + 1 + i, row),
                          group->totals[i]),
               "group %u has the wrong %s", number, trial->accumulators[i].name);
}

static void expect_none_missing(const CounterTrial *trial, uint64_t top) {
    const ExpectedGroup *first = NULL, *end = trial->expected + trial->rows;
    for (const ExpectedGroup *group = trial->expected; group < end; group++)
        if (!group->came_back && group->rows > (first ? first->rows : 0))
            first = group;
    uint64_t earlier = 0;
    for (const ExpectedGroup *group = trial->expected; first && group < end; group++)
        earlier += group->rows + (group < first) > first->rows;
    EXPECT(!first || (top && earlier >= top), "group %td is missing", first - trial->expected);
}

static bool count_task(void *context, size_t index, unsigned thread, Error *error) {
    const CounterTrial *trial = context;
    Executor *executor = trial->executors[thread];
    return executor->backend->ops->count(executor, trial->counter, &trial->tasks[index], 1, error);
}

static bool count_and_check(CounterTrial *trial, Backend *backend, unsigned threads, uint64_t top,
                            Error *error) {
    Groups groups;
    TRY((trial->counter = backend->ops->open_counter(backend, &trial->shape, error)) &&
        parallel_for(trial->task_count, threads, count_task, trial, error));
    do {
        TRY(backend->ops->finish_counter(trial->counter, top, &groups, error));
        for (size_t i = 0; i < groups.count; i++)
            for (uint32_t row = 0; row < groups.chunks[i].rows; row++)
                expect_group(trial, groups.chunks[i].vectors, row);
    } while (groups.has_more);
    expect_none_missing(trial, top);
    return true;
}

// A limit is shared out as if among many threads. That makes blocks and tables small, so that few
// rows outgrow them.
static bool run_trial(CounterTrial *trial, unsigned threads, Memory memory, uint64_t top,
                      Error *failure) {
    size_t used = memory.used;
    Backend *backend = NULL;
    REQUIRE(backend = cpu_backend_open(&error));
    backend->threads = memory.limit ? 32 * THREADS : threads;
    backend->memory = &memory;
    for (unsigned i = 0; i < threads; i++) {
        REQUIRE(trial->executors[i] = backend->ops->open_executor(backend, NULL, &error));
        trial->executors[i]->number = i;
    }
    bool done = count_and_check(trial, backend, threads, top, failure);
    if (trial->counter)
        backend->ops->close_counter(trial->counter);
    for (unsigned i = 0; i < threads; i++)
        backend->ops->close_executor(trial->executors[i]);
    backend->ops->close(backend);
    EXPECT(memory.used == used, "%zu bytes were not given back", memory.used - used);
    return done;
}

static bool is_short_run(void) {
    return getenv("BITFILTER_TEST_SHORT");
}

static uint64_t random_top(Dice *dice) {
    return random_below(dice, 2) ? 0 : 1 + random_below(dice, 1U << random_below(dice, 16));
}

START_TEST(any_keys_in_any_order_give_their_groups) {
    Dice dice = {.seed = (uint64_t)_i};
    for (unsigned step = is_short_run() ? 3 : 1, key = (unsigned)_i % step; key < KEY_KINDS;
         key += step) {
        use_isa((Isa)random_below(&dice, (uint32_t)isa_best() + 1));
        CounterTrial trial = {&dice, (RowOrder)((unsigned)_i % ROW_ORDERS),
                              .rows = LAST_DIGITS * (10000 + random_below(&dice, 20000))};
        choose_shape(&trial, (KeyKind)key);
        make_rows(&trial);
        unsigned threads = 1 + random_below(&dice, THREADS);
        Memory memory = {.limit = random_below(&dice, 4) ? 128 * MIB : 0,
                         .always_spills = (key + (unsigned)_i) % 4 == 0};
        REQUIRE(run_trial(&trial, threads, memory, random_top(&dice), &error));
        arena_reset(&dice.arena);
    }
    arena_free(&dice.arena);
}

enum { LARGE_TRIALS = 7 }; // they come first

// What the random trials are too small for, or seldom draw. Sums grow large in the last quarter.
static const struct {
    RowOrder order;
    uint32_t rows;
    KeyKind key;
    uint32_t key_count, measure_count;
    unsigned threads;
    size_t limit;
    uint64_t top;
    MeasureKind third_measure;
} chosen_trials[] = {
    // The partitions count during the scan, in narrow records and then in wide ones.
    {ROWS_REPEATING, 400000, KEY_NEAR, 1, 2, THREADS, 128 * MIB, 0, MEASURE_EXTREME_GREATEST},
    {ROWS_REPEATING, 400000, KEY_FAR, 1, 2, THREADS, 128 * MIB, 0, MEASURE_EXTREME_GREATEST},
    {ROWS_REPEATING, 400000, KEY_WIDE, 1, 2, THREADS, 128 * MIB, 0, MEASURE_EXTREME_GREATEST},
    // Merging in the queues is given up.
    {ROWS_ALL_TIED, 240000, KEY_REAL, 2, 2, 1, 0, 30, MEASURE_EXTREME_GREATEST},
    {ROWS_SKEWED, 240000, KEY_LONG, 1, 0, 1, 128 * MIB, 0, MEASURE_EXTREME_GREATEST},
    // Blocks of the usual size go back to the pool, and are used again.
    {ROWS_REPEATING, 320000, KEY_LONG, 2, 0, 2, 0, 5, MEASURE_EXTREME_GREATEST},
    // An array's byte-sized counts carry.
    {ROWS_SKEWED, 400000, KEY_NEAR, 1, 0, 1, 0, 3, MEASURE_EXTREME_GREATEST},
    // Queued text is released after each chunk, and the leading groups keep theirs.
    {ROWS_REPEATING, 40000, KEY_SHORT, 1, 3, THREADS, 0, 50, MEASURE_LEAST_TEXT},
    // Totals pass 64 bits: those of a chunk's codes, of a thread's table and of queued records.
    {ROWS_VERY_FEW, 40000, KEY_NEAR, 1, 3, 2, 0, 0, MEASURE_EXTREME_GREATEST},
    {ROWS_FEW, 80000, KEY_NEAR, 1, 3, 2, 0, 0, MEASURE_EXTREME_GREATEST},
    {ROWS_VERY_FEW, 40000, KEY_FAR, 1, 3, 2, 0, 0, MEASURE_EXTREME_GREATEST},
    {ROWS_VERY_FEW, 40000, KEY_SHORT, 2, 3, 2, 0, 0, MEASURE_EXTREME_GREATEST},
};

START_TEST(groups_survive_each_change_of_method) {
    Dice dice = {.seed = (uint64_t)_i};
    CounterTrial trial = {
        &dice,
        chosen_trials[_i].order,
        chosen_trials[_i].rows,
        .narrow_rows = chosen_trials[_i].rows / 4 * 3,
        .keys = {chosen_trials[_i].key, KEY_NEAR},
        .measures = {MEASURE_LARGE_SUM, MEASURE_REAL_SUM, chosen_trials[_i].third_measure}};
    set_shape(&trial, chosen_trials[_i].key_count, chosen_trials[_i].measure_count);
    make_rows(&trial);
    REQUIRE(run_trial(&trial, chosen_trials[_i].threads, (Memory){.limit = chosen_trials[_i].limit},
                      chosen_trials[_i].top, &error));
    arena_free(&dice.arena);
}

START_TEST(running_out_of_memory_anywhere_is_an_error_and_leaks_nothing) {
    Dice dice = {.seed = (uint64_t)_i};
    CounterTrial trial = {&dice,
                          ROWS_REPEATING,
                          12000,
                          .narrow_rows = 8000,
                          .keys = {_i % 2 ? KEY_SHORT : KEY_FAR},
                          .measures = {MEASURE_LARGE_SUM}};
    set_shape(&trial, 1, 1);
    make_rows(&trial);
    Error error;
    size_t limit = 32 * MIB, spare = 64 * KIB;
    for (; !run_trial(&trial, 2, (Memory){.limit = limit, .used = limit - spare}, _i < 2 ? 0 : 500,
                      &error);
         spare += spare / 8)
        EXPECT(error.kind == ERROR_MEMORY && spare < limit / 2, "%s", error.message);
    EXPECT(spare > 64 * KIB, "it never ran out");
    arena_free(&dice.arena);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, any_keys_in_any_order_give_their_groups, 0, ROW_ORDERS);
    tcase_add_loop_test(tests, groups_survive_each_change_of_method,
                        is_short_run() ? LARGE_TRIALS : 0, COUNT_OF(chosen_trials));
    tcase_add_loop_test(tests, running_out_of_memory_anywhere_is_an_error_and_leaks_nothing, 0, 4);
}
