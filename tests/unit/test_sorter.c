#include <math.h>
#include <stdlib.h>

#include "host/base/threads.h"
#include "host/sort/sorter.h"
#include "tests/unit/random_vectors.h"

enum { MOST_KEYS = 3, MOST_COLUMNS = MOST_KEYS + 2, MOST_CHUNKS = 12 };

// Chunks to sort by their first columns. The last has each row's number among all of them.
typedef struct Trial {
    Dice dice;
    Memory memory;
    unsigned threads;
    Type types[MOST_COLUMNS];
    SortColumn keys[MOST_KEYS];
    SortSpec spec;
    Vector vectors[MOST_CHUNKS][MOST_COLUMNS];
    Chunk chunks[MOST_CHUNKS];
    size_t chunk_count;
    Vector whole[MOST_COLUMNS];
    uint32_t rows;
    Sorter *sorter;
} Trial;

static int compare_cells(const Vector *vector, bool descends, uint32_t a, uint32_t b) {
    if (!vector_is_valid(vector, a) || !vector_is_valid(vector, b))
        return vector_is_valid(vector, b) - vector_is_valid(vector, a);
    Scalar left = vector_get(vector, descends ? b : a),
           right = vector_get(vector, descends ? a : b);
    Domain domain = type_domain(vector->type);
    if (domain == DOMAIN_REAL && (isnan(left.real) || isnan(right.real)))
        return (isnan(left.real) != 0) - (isnan(right.real) != 0);
    return scalar_compare(domain, left, right);
}

static int compare_rows(const void *a, const void *b, void *context) {
    const Trial *trial = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    int order = 0;
    for (size_t key = 0; !order && key < trial->spec.key_count; key++)
        order = compare_cells(&trial->whole[key], trial->keys[key].descends, left, right);
    return order ? order : (left > right) - (left < right);
}

static uint32_t *numbers_from(Dice *dice, uint32_t first, uint32_t count) {
    uint32_t *numbers = random_bytes(dice, round_up(count, TILE_ROWS) * sizeof *numbers);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = first + i;
    return numbers;
}

// Its other vectors have been set.
static void add_chunk(Trial *trial, uint32_t rows) {
    size_t columns = trial->spec.column_count;
    Vector *vectors = trial->vectors[trial->chunk_count];
    vectors[columns - 1] = (Vector){.type = type_of(TYPE_UINT32),
                                    .rows = rows,
                                    .data = numbers_from(&trial->dice, trial->rows, rows)};
    trial->chunks[trial->chunk_count++] = (Chunk){rows, columns, vectors};
    trial->rows += rows;
}

static bool add_backwards(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Trial *trial = context;
    size_t number = trial->chunk_count - 1 - index;
    return sorter_add(trial->sorter, &trial->chunks[number], 7 * number, error);
}

static RowStream *sort_chunks(Trial *trial) {
    SortSpec *spec = &trial->spec;
    for (size_t i = 0; i < spec->column_count; i++) {
        Vector parts[MOST_CHUNKS];
        for (size_t chunk = 0; chunk < trial->chunk_count; chunk++)
            parts[chunk] = trial->vectors[chunk][i];
        trial->types[i] = parts->type;
        REQUIRE(vector_concatenate(parts, trial->chunk_count, &trial->dice.arena, &trial->whole[i],
                                   &error));
    }
    for (size_t i = 0; i < spec->key_count; i++)
        trial->keys[i] = (SortColumn){i, random_below(&trial->dice, 2)};
    spec->types = trial->types;
    spec->keys = trial->keys;
    spec->output_count = spec->column_count;
    Context context = {.memory = &trial->memory, .threads = trial->threads};
    RowStream *stream = NULL;
    REQUIRE((trial->sorter = sorter_open(spec, &context, &error)) &&
            parallel_for(trial->chunk_count, trial->threads, add_backwards, trial, &error) &&
            (stream = sorter_finish(trial->sorter, &error)));
    return stream;
}

static void check_chunk(const Trial *trial, const Chunk *chunk, const uint32_t *expected) {
    for (size_t i = 0; i < chunk->count; i++)
        for (uint32_t row = 0; row < chunk->rows; row++)
            EXPECT(same_row(&chunk->vectors[i], row, &trial->whole[i], expected[row]),
                   "column %zu, row %u", i, row);
}

// Every chunk but the last must have `chunk_rows`.
static void check_order(Trial *trial, uint32_t chunk_rows) {
    RowStream *stream = sort_chunks(trial);
    uint32_t *expected = numbers_from(&trial->dice, 0, trial->rows);
    qsort_r(expected, trial->rows, sizeof *expected, compare_rows, trial);
    Limit limit = trial->spec.limit;
    uint64_t place = MIN(trial->spec.offset, trial->rows);
    uint64_t end = limit.given ? MIN(place + limit.value, trial->rows) : trial->rows;
    for (size_t count = 1; count;) {
        REQUIRE(stream->next(stream, &count, &error));
        for (size_t i = 0; i < count; i++) {
            Chunk chunk;
            REQUIRE(stream->get(stream, i, &trial->dice.arena, &chunk, &error));
            ck_assert_uint_eq(chunk.rows, MIN(end - place, chunk_rows));
            check_chunk(trial, &chunk, expected + place);
            place += chunk.rows;
        }
    }
    ck_assert_uint_eq(place, end);
    sorter_close(trial->sorter);
    ck_assert_uint_eq(trial->memory.used, 0);
    arena_free(&trial->dice.arena);
}

enum { FULL_CHUNK = 1 << 17 };

START_TEST(keys_of_every_type_order_rows_stably) {
    for (unsigned round = 0; round < 24; round++) {
        Trial trial = {.dice.seed = 100 * (uint64_t)_i + round, .threads = 1 + round % 2};
        Dice *dice = &trial.dice;
        trial.memory.always_spills = round % 3 == 0;
        size_t keys = trial.spec.key_count = round ? 1 + random_below(dice, MOST_KEYS) : 0;
        trial.spec.column_count = keys + 2;
        trial.spec.limit = (Limit){round % 4 > 1, random_below(dice, 1U << random_below(dice, 12))};
        trial.spec.offset = round % 5 ? 0 : random_below(dice, 500);
        for (size_t i = 0; i <= keys; i++)
            trial.types[i] = sample_types[i ? random_below(dice, SAMPLE_TYPE_COUNT) : (size_t)_i];
        for (uint32_t chunks = 1 + random_below(dice, 3); chunks--;) {
            uint32_t rows = random_rows(dice);
            for (size_t i = 0; i <= keys; i++)
                trial.vectors[trial.chunk_count][i] = random_vector(dice, trial.types[i], rows);
            add_chunk(&trial, rows);
        }
        check_order(&trial, FULL_CHUNK);
    }
}
END_TEST

START_TEST(threads_share_large_ties_in_memory_and_past_it) {
    enum { ROWS = 25000 };
    Trial trial = {.threads = 4, .spec = {.key_count = 3, .column_count = 4}};
    trial.spec.budget = _i % 2 ? 2 * MIB : 0;
    trial.spec.limit = (Limit){_i > 1, _i == 2 ? 20000 : 200000};
    while (trial.chunk_count < MOST_CHUNKS) {
        uint8_t *mostly_zero = random_bytes(&trial.dice, round_up(ROWS, TILE_ROWS));
        for (uint32_t row = 0; row < ROWS; row++)
            mostly_zero[row] = mostly_zero[row] > 200;
        Vector *vectors = trial.vectors[trial.chunk_count];
        vectors[0] = (Vector){.type = type_of(TYPE_UINT8), .rows = ROWS, .data = mostly_zero};
        vectors[1] = random_plain(&trial.dice, type_of(TYPE_BINARY), ROWS);
        vectors[2] = random_vector(&trial.dice, type_of(TYPE_INT64), ROWS);
        add_chunk(&trial, ROWS);
    }
    check_order(&trial, FULL_CHUNK);
    ck_assert((trial.memory.spilled > 0) == _i % 2);
}
END_TEST

START_TEST(long_text_makes_short_chunks_and_needs_no_deep_stack) {
    enum { ROWS = 20, SIZE = MIB };
    Trial trial = {.threads = 1, .spec = {.key_count = 1, .column_count = 2}};
    trial.memory.always_spills = _i;
    const char *bytes = random_bytes(&trial.dice, SIZE);
    Scalar values[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        values[row].text = (Text){bytes, SIZE - row};
    REQUIRE(vector_of_scalars(type_of(TYPE_BINARY), values, ROWS, &trial.dice.arena,
                              trial.vectors[0], &error));
    add_chunk(&trial, ROWS);
    check_order(&trial, SORTED_CHUNK_BYTES / SIZE);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, keys_of_every_type_order_rows_stably, 0, SAMPLE_TYPE_COUNT);
    tcase_add_loop_test(tests, threads_share_large_ties_in_memory_and_past_it, 0, 4);
    tcase_add_loop_test(tests, long_text_makes_short_chunks_and_needs_no_deep_stack, 0, 2);
}
