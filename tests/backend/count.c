// Counters, against sorting the rows by key and adding up each run.
#include <stdlib.h>

#include "tests/backend/random_programs.h"
#include "tests/backend/suite.h"

enum { MOST_KEYS = 3, MEASURES = 3, TASKS = 4 };

// A row that was counted, or a group that came back.
typedef struct Entry {
    const CounterShape *shape;
    Value keys[MOST_KEYS];
    uint64_t count;
    Value values[MEASURES];
} Entry;

typedef struct Entries {
    Entry *items;
    size_t count;
} Entries;

static unsigned kind_of(Type type) {
    return domain_kind(type_domain(type));
}

// Any total order does, in which -0.0 is below 0.0.
static int compare_values(unsigned kind, Value a, Value b) {
    if (a.flags || b.flags)
        return (int)a.flags - (int)b.flags;
    if (kind == VALUE_REAL)
        return (real_order_code(a.low) > real_order_code(b.low)) -
               (real_order_code(a.low) < real_order_code(b.low));
    return value_less(kind, b, a) - value_less(kind, a, b);
}

static int compare_keys(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    int order = 0;
    for (uint32_t i = 0; !order && i < a->shape->key_count; i++)
        order = compare_values(kind_of(a->shape->keys[i]), a->keys[i], b->keys[i]);
    return order;
}

static Value value_at(const Vector *vector, uint32_t row) {
    Operand operand = operand_of(vector);
    return operand_load(&operand, row);
}

static void add_entry(Dice *dice, Entries *entries, const CounterShape *shape, const Vector *keys,
                      const Vector *values, uint32_t row, uint64_t count) {
    REQUIRE(ARENA_GROW(&dice->arena, entries->items, entries->count, &error));
    Entry *entry = &entries->items[entries->count++];
    *entry = (Entry){.shape = shape, .count = count};
    for (uint32_t i = 0; i < shape->key_count; i++) {
        Value key = value_at(&keys[i], row);
        entry->keys[i] =
            !key.flags && kind_of(keys[i].type) == VALUE_REAL ? real_canonical(key) : key;
    }
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        entry->values[i] = value_at(&values[i], row);
}

static void expect_measure(const Entry *first, const Entry *end, uint32_t index, Value actual) {
    const Accumulator *accumulator = &first->shape->accumulators[index];
    unsigned kind = kind_of(accumulator->type);
    Value total = value_flagged(VALUE_IS_NULL);
    double magnitude = 0;
    for (const Entry *row = first; row < end; row++) {
        Value value = row->values[index];
        bool is_sum = accumulator->kind == ACCUMULATOR_SUM;
        if (value.flags || (!is_sum && kind == VALUE_REAL && isnan(value_real(value))))
            continue;
        magnitude += is_sum && kind == VALUE_REAL ? fabs(value_real(value)) : 0;
        if (is_sum && !total.flags)
            total = plain_binary(OP_ADD, kind, total, value);
        else if (total.flags ||
                 (compare_values(kind, value, total) < 0) == (accumulator->kind == ACCUMULATOR_MIN))
            total = value;
    }
    if (accumulator->kind == ACCUMULATOR_SUM && kind == VALUE_REAL && !total.flags &&
        !actual.flags) {
        double a = value_real(total), b = value_real(actual);
        EXPECT(isfinite(a) ? fabs(a - b) <= 1e-9 * magnitude : a == b || (isnan(a) && isnan(b)),
               "the sum is %g, not %g", b, a);
    } else {
        EXPECT(compare_values(kind, total, actual) == 0, "accumulator %d of %s", accumulator->kind,
               type_name(accumulator->type).text);
    }
}

static Entries finish(Backend *backend, Counter *counter, const CounterShape *shape, uint64_t top,
                      Dice *dice) {
    Groups groups;
    Entries found = {0};
    do {
        REQUIRE(backend->ops->finish_counter(counter, top, &groups, &error));
        for (const Chunk *chunk = groups.chunks; chunk != groups.chunks + groups.count; chunk++) {
            // The entries' text must outlast the round.
            for (Vector *each = chunk->vectors; each < chunk->vectors + chunk->count; each++)
                REQUIRE(vector_concatenate(&(Vector[]){*each}[0], 1, &dice->arena, each, &error));
            const Vector *counts = chunk->vectors + shape->key_count;
            for (uint32_t row = 0; row < chunk->rows; row++)
                add_entry(dice, &found, shape, chunk->vectors, counts + 1, row,
                          value_at(counts, row).low);
        }
    } while (groups.has_more);
    if (found.count)
        qsort(found.items, found.count, sizeof(Entry), compare_keys);
    return found;
}

static size_t groups_before(Entries groups, const Entry *key, uint64_t size) {
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++)
        count += groups.items[i].count > size ||
                 (groups.items[i].count == size && compare_keys(&groups.items[i], key) < 0);
    return count;
}

static void expect_groups(Entries rows, Entries groups, uint64_t top) {
    const Entry *group = groups.items, *last = rows.items + rows.count;
    const Entry *first_left_out = NULL;
    uint64_t largest_left_out = 0;
    qsort(rows.items, rows.count, sizeof(Entry), compare_keys);
    for (const Entry *first = rows.items, *end = first; first < last; first = end) {
        while (end < last && compare_keys(first, end) == 0)
            end++;
        if (group == groups.items + groups.count || compare_keys(first, group) != 0) {
            first_left_out = (uint64_t)(end - first) > largest_left_out ? first : first_left_out;
            largest_left_out = MAX(largest_left_out, (uint64_t)(end - first));
            continue;
        }
        EXPECT(group->count == (uint64_t)(end - first), "a count is %lu, not %td", group->count,
               end - first);
        for (uint32_t i = 0; i < first->shape->accumulator_count; i++)
            expect_measure(first, end, i, group->values[i]);
        group++;
    }
    EXPECT(group == groups.items + groups.count, "a group has no rows, or comes twice");
    EXPECT(!largest_left_out ||
               (top && groups_before(groups, first_left_out, largest_left_out) >= top),
           "a group of %lu rows is missing", largest_left_out);
}

// Codes from a base near 0, as a file's chunks have: in runs, or half of them 0, or neither.
static Vector nearby_integers(Dice *dice, Type type, uint32_t rows, unsigned width) {
    uint32_t *codes = random_bytes(dice, round_up(rows, TILE_ROWS) * sizeof *codes);
    uint32_t *packed = random_bytes(dice, packed_bytes(rows, width)),
             pattern = random_below(dice, 3);
    for (uint32_t row = 0; row < round_up(rows, TILE_ROWS); row++) {
        uint32_t patterns[] = {row / 5, codes[row] >> 31 ? 0 : codes[row], codes[row]};
        codes[row] = patterns[pattern] & (uint32_t)low_bits(width);
    }
    for (size_t tile = 0; tile < tile_count(rows); tile++)
        packing_kernels()->pack(codes + tile * TILE_ROWS, width,
                                packed + tile * packed_tile_words(width));
    return (Vector){.type = type,
                    .rows = rows,
                    .encoding = ENCODING_OFFSET,
                    .packed = true,
                    .width = (uint8_t)width,
                    .data = packed,
                    .validity = random_below(dice, 4) ? NULL : random_bitmap(dice, rows, 90),
                    .base = random_below(dice, random_below(dice, 4) ? 20 : 20000)};
}

typedef struct Trial {
    Dice *dice;
    Type key_types[MOST_KEYS];
    Type value_types[MEASURES];
    Accumulator accumulators[MEASURES];
    CounterShape shape;
    unsigned key_width; // if not 0, keys are nearby integers
    Entries rows;
} Trial;

static void choose_shape(Trial *trial) {
    Dice *dice = trial->dice;
    trial->shape = (CounterShape){
        trial->key_types, random_below(dice, 2) ? 1 : random_below(dice, MOST_KEYS + 1),
        trial->accumulators, random_below(dice, MEASURES + 1), .omits_keys = false};
    trial->key_width =
        random_below(dice, 2) ? 0 : 1 + random_below(dice, 16 / MAX(trial->shape.key_count, 1));
    for (size_t i = 0; i < MOST_KEYS; i++)
        trial->key_types[i] = trial->key_width
                                  ? type_of(TYPE_INT32)
                                  : sample_types[random_below(dice, SAMPLE_TYPE_COUNT)];
    for (size_t i = 0; i < MEASURES; i++) {
        Type type = trial->value_types[i] = sample_types[random_below(dice, SAMPLE_TYPE_COUNT)];
        bool has_sum = type_is_number(type) && type_width(type) <= 8;
        AccumulatorKind kind =
            (AccumulatorKind)(has_sum ? random_below(dice, 3) : 1 + random_below(dice, 2));
        Type sum = type_domain(type) == DOMAIN_REAL ? type_of(TYPE_FLOAT64)
                                                    : (Type){TYPE_DECIMAL, 38, type.scale, NULL};
        trial->accumulators[i] =
            (Accumulator){kind, kind == ACCUMULATOR_SUM ? sum : type, "accumulator"};
    }
}

static Program program_that_loads(Dice *dice, const Vector *vector) {
    Builder builder = {.dice = dice};
    ValueKind kind = (ValueKind)kind_of(vector->type);
    if (kind == VALUE_WIDE && type_greatest(vector->type) <= INT64_MAX && random_below(dice, 2))
        kind = VALUE_NARROW;
    builder.program.value_kind = kind;
    build_instruction(&builder, (Instruction){.op = OP_LOAD,
                                              .kind = (uint8_t)kind,
                                              .operand = build_operand(&builder, vector)});
    return builder.program;
}

static CountTask random_task(Trial *trial, Executor *executor) {
    Dice *dice = trial->dice;
    uint32_t rows = 1 + random_rows(dice);
    Vector *keys = random_bytes(dice, MOST_KEYS * sizeof *keys), values[MEASURES];
    Program *programs = random_bytes(dice, MEASURES * sizeof *programs);
    for (uint32_t i = 0; i < trial->shape.key_count; i++)
        keys[i] = trial->key_width
                      ? nearby_integers(dice, trial->key_types[i], rows, trial->key_width)
                      : random_vector(dice, trial->key_types[i], rows);
    for (uint32_t i = 0; i < trial->shape.accumulator_count; i++) {
        values[i] = random_vector(dice, trial->value_types[i], rows);
        programs[i] = program_that_loads(dice, &values[i]);
    }
    uint64_t *selection = (uint64_t *)random_within(dice, rows);
    if (selection) {
        bitmap_set(selection, 0);
        bitmap_keep_first(selection, rows, rows);
    }
    size_t before = trial->rows.count;
    for (uint32_t row = 0; row < rows; row++)
        if (!selection || bitmap_get(selection, row))
            add_entry(dice, &trial->rows, &trial->shape, keys, values, row, 1);
    Tally *tally = memset(result_buffer(executor, dice, sizeof *tally), 0, sizeof *tally);
    return (CountTask){rows, selection, (uint32_t)(trial->rows.count - before),
                       keys, programs,  tally};
}

START_TEST(groups_agree_with_sorted_rows) {
    Backend *backend = open_backend(_i);
    Dice dice = {0};
    Executor *executors[] = {open_executor(backend), open_executor(backend)};
    executors[1]->number = 1;
    Memory *usual = backend->memory, spilling = {.always_spills = true};
    for (unsigned round = 0; round < rounds(400); round++) {
        backend->memory = round % 7 == 4 ? &spilling : usual;
        Trial trial = {.dice = &dice};
        choose_shape(&trial);
        Counter *counter = NULL;
        REQUIRE(counter = backend->ops->open_counter(backend, &trial.shape, &error));
        for (size_t i = 0; i < TASKS / 2; i++) {
            CountTask tasks[2];
            for (size_t task = 0; task < COUNT_OF(tasks); task++)
                tasks[task] = random_task(&trial, executors[i]);
            REQUIRE(backend->ops->count(executors[i], counter, tasks, COUNT_OF(tasks), &error));
        }
        fetch(executors[0], NULL);
        fetch(executors[1], NULL);
        uint64_t top = round % 4 ? 0 : 1 + random_below(&dice, 20);
        expect_groups(trial.rows, finish(backend, counter, &trial.shape, top, &dice), top);
        backend->ops->close_counter(counter);
        end_round(executors[0], &dice);
        end_round(executors[1], &dice);
    }
    arena_free(&dice.arena);
    backend->memory = usual;
    backend->ops->close_executor(executors[1]);
    close_executor(executors[0]);
}

START_TEST(a_group_can_have_more_rows_than_32_bits_count) {
    enum { ROWS = 1 << 30, CHUNKS = 5 };
    Executor *executor = open_executor(open_backend(_i));
    Backend *backend = executor->backend;
    Dice dice = {0};
    Vector key = {
        .type = type_of(TYPE_INT8), .rows = ROWS, .encoding = ENCODING_OFFSET, .packed = true};
    CounterShape shape = {.keys = &key.type, .key_count = 1};
    Counter *counter = NULL;
    REQUIRE(counter = backend->ops->open_counter(backend, &shape, &error));
    CountTask tasks[CHUNKS];
    for (size_t i = 0; i < CHUNKS; i++)
        tasks[i] = (CountTask){ROWS, NULL, ROWS,
                               &key, NULL, result_buffer(executor, &dice, sizeof(Tally))};
    REQUIRE(backend->ops->count(executor, counter, tasks, CHUNKS, &error));
    fetch(executor, NULL);
    Entries groups = finish(backend, counter, &shape, 0, &dice);
    EXPECT(groups.count == 1 && groups.items->count == (uint64_t)CHUNKS * ROWS, "rows were lost");
    backend->ops->close_counter(counter);
    arena_free(&dice.arena);
    close_executor(executor);
}

void add_count_tests(TCase *tests) {
    ADD_TEST(tests, groups_agree_with_sorted_rows);
    if (rounds(2) == 2)
        ADD_TEST(tests, a_group_can_have_more_rows_than_32_bits_count);
}
