// bench-generate FOLDER ROWS [SEED]: writes the benchmark's table and key files as .col.
// Each value is a function of the seed, its column and its row, so threads change nothing.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/base/threads.h"
#include "host/format/col/col.h"
#include "host/table/value_parse.h"

// A part number must fit in int32.
#define MAX_ROWS (30 * (Int128)INT32_MAX)

typedef enum Pattern {
    UNIFORM,     // least + one of `choices`
    WORD,        // one of `choices` words
    ROW_QUARTER, // the row's number divided by 4
    ANY_USER,    // the id of one of `choices` users
    EACH_USER,   // the id of the user whose number is the row's
    LISTED,
} Pattern;

typedef struct Column {
    const char *name;
    Type type;
    Pattern pattern;
    uint64_t choices;
    int64_t least;
    const Vector *words;
    const int64_t *list;
} Column;

typedef struct Table {
    const char *name;
    uint64_t rows;
    const Column *columns;
    size_t count;
} Table;

typedef struct Worker {
    Arena arena;
    Piece piece;
} Worker;

typedef struct Generation {
    const Table *table;
    uint64_t seed;
    Writer *writer;
    Worker *workers;
    pthread_mutex_t lock;
    pthread_cond_t committed;
    size_t next_group;
} Generation;

// SplitMix64's finaliser, within the low bits of `mask`, on which it is one to one.
ALWAYS_INLINE uint64_t scramble(uint64_t value, uint64_t mask) {
    value &= mask;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & mask;
    value = (value ^ value >> 27) * 0x94D049BB133111EB & mask;
    return value ^ value >> 31;
}

ALWAYS_INLINE uint64_t random_bits(uint64_t stream, uint64_t counter, uint64_t mask) {
    return scramble(stream + (counter + 1) * 0x9E3779B97F4A7C15, mask);
}

ALWAYS_INLINE uint64_t random_below(uint64_t stream, uint64_t row, uint64_t limit) {
    return (uint64_t)((Uint128)random_bits(stream, row, UINT64_MAX) * limit >> 64);
}

// No two users share an id.
ALWAYS_INLINE int64_t user_id(uint64_t seed, uint64_t user) {
    return (int64_t)random_bits(scramble(seed, UINT64_MAX), user, INT64_MAX);
}

static bool make_vector(const Generation *generation, size_t number, uint64_t first, uint32_t rows,
                        Arena *arena, Vector *vector, Error *error) {
    const Column column = generation->table->columns[number];
    const uint64_t seed = generation->seed;
    const uint64_t stream = random_bits(seed, number, UINT64_MAX);
    int64_t *values = ARENA_ARRAY(arena, int64_t, round_up(rows, TILE_ROWS), error);
    TRY(values);
    *vector = (Vector){.type = column.type, .rows = rows, .data = values};
    switch (column.pattern) {
    case UNIFORM:
    case WORD:
        for (size_t i = 0; i < rows; i++)
            ((uint32_t *)values)[i] = (uint32_t)random_below(stream, first + i, column.choices);
        vector->encoding = column.pattern == WORD ? ENCODING_DICTIONARY : ENCODING_OFFSET;
        vector->width = 32;
        vector->base = column.least;
        vector->dictionary = column.words;
        break;
    case ROW_QUARTER:
        for (size_t i = 0; i < rows; i++)
            values[i] = (int64_t)((first + i) / 4);
        break;
    case ANY_USER:
        for (size_t i = 0; i < rows; i++)
            values[i] = user_id(seed, random_below(stream, first + i, column.choices));
        break;
    case EACH_USER:
        for (size_t i = 0; i < rows; i++)
            values[i] = user_id(seed, first + i);
        break;
    case LISTED: memcpy(values, column.list + first, rows * sizeof *values); break;
    }
    return true;
}

static bool encode_group(const Generation *generation, size_t group, Worker *worker, Error *error) {
    const Table *table = generation->table;
    uint64_t first = (uint64_t)group * COL_GROUP_ROWS;
    Chunk chunk = {(uint32_t)MIN(table->rows - first, COL_GROUP_ROWS), table->count, NULL};
    arena_reset(&worker->arena);
    worker->piece.bytes.size = 0;
    TRY(chunk.vectors = ARENA_ARRAY(&worker->arena, Vector, chunk.count, error));
    for (size_t i = 0; i < chunk.count; i++)
        TRY(make_vector(generation, i, first, chunk.rows, &worker->arena, &chunk.vectors[i],
                        error));
    return generation->writer->ops->encode(generation->writer, &(Slice){.chunk = chunk},
                                           &worker->arena, &worker->piece, error);
}

// Threads take turns to write, and encode while another does. A failed group still takes its turn.
static bool write_group(void *context, size_t group, unsigned thread, Error *error) {
    Generation *generation = context;
    Worker *worker = &generation->workers[thread];
    bool written = encode_group(generation, group, worker, error);
    pthread_mutex_lock(&generation->lock);
    while (generation->next_group != group)
        pthread_cond_wait(&generation->committed, &generation->lock);
    written = written && generation->writer->ops->commit(generation->writer, &worker->piece, error);
    generation->next_group++;
    pthread_mutex_unlock(&generation->lock);
    pthread_cond_broadcast(&generation->committed);
    return written;
}

static bool write_rows(const Table *table, uint64_t seed, Writer *writer, Arena *arena,
                       Error *error) {
    unsigned threads = available_cores();
    Generation generation = {.table = table,
                             .seed = seed,
                             .writer = writer,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .committed = PTHREAD_COND_INITIALIZER};
    TRY(generation.workers = ARENA_ZEROED(arena, Worker, threads, error));
    bool written = parallel_for(divide_up(table->rows, COL_GROUP_ROWS), threads, write_group,
                                &generation, error);
    for (unsigned thread = 0; thread < threads; thread++) {
        arena_free(&generation.workers[thread].arena);
        buffer_free(&generation.workers[thread].piece.bytes);
    }
    return written && writer->ops->finish(writer, error);
}

static bool write_table(const Table *table, const char *folder, uint64_t seed, Arena *arena,
                        Error *error) {
    Schema schema = {0};
    for (const Column *column = table->columns; column < table->columns + table->count; column++)
        TRY(schema_add(&schema, (Field){.name = column->name, .type = column->type}, arena, error));
    const char *path = arena_format(arena, error, "%s/%s.col", folder, table->name);
    TRY(path);
    Sink *sink = sink_open(path, (Compression){CODEC_NONE, 0}, NULL, NULL, error);
    TRY(sink);
    WriteOptions options = {.schema = &schema};
    Writer *writer = col_format.open_writer(sink, &options, error);
    bool written = writer && write_rows(table, seed, writer, arena, error) &&
                   sink_finish(sink, error) && sink_publish(sink, error);
    if (writer)
        writer->ops->close(writer);
    sink_close(sink);
    return written;
}

static int compare_ids(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int64_t *ascending_ids(uint64_t seed, size_t count, Arena *arena, Error *error) {
    int64_t *ids = ARENA_ARRAY(arena, int64_t, count, error);
    TRY(ids);
    for (size_t user = 0; user < count; user++)
        ids[user] = user_id(seed, user);
    qsort(ids, count, sizeof *ids, compare_ids);
    return ids;
}

static bool make_modes(Arena *arena, Vector *modes, Error *error) {
    static const char *const words[] = {"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"};
    Scalar values[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++)
        values[i].text = text_of(words[i]);
    return vector_of_scalars(type_of(TYPE_STRING), values, COUNT_OF(words), arena, modes, error);
}

static bool generate(const char *folder, uint64_t rows, uint64_t seed, Arena *arena, Error *error) {
    enum { JANUARY_2_1992 = 8036 };
    Type int32 = type_of(TYPE_INT32);
    Type int64 = type_of(TYPE_INT64);
    Vector modes;
    TRY(make_modes(arena, &modes, error));
    const Column facts[] = {
        {"id", int64, .pattern = ROW_QUARTER},
        {"usr", int64, ANY_USER, .choices = divide_up(rows, 3)},
        {"part", int32, UNIFORM, .choices = divide_up(rows, 30)},
        {"qty", int32, UNIFORM, .choices = 50, .least = 1},
        {"price", {TYPE_DECIMAL, 12, 2, NULL}, UNIFORM, .choices = 10400001, .least = 90000},
        {"disc", {TYPE_DECIMAL, 4, 2, NULL}, UNIFORM, .choices = 11},
        {"day", type_of(TYPE_DATE), UNIFORM, .choices = 2526, .least = JANUARY_2_1992},
        {"mode", modes.type, WORD, .choices = modes.rows, .words = &modes},
        {"x", int32, UNIFORM, .choices = 1000},
    };
    uint64_t few = divide_up(rows, 600);
    const int64_t *edges = ascending_ids(seed, few, arena, error);
    TRY(edges);
    const Column keys[] = {{"usr", int64, .pattern = EACH_USER}};
    const Column regions[] = {{"usr", int64, LISTED, .list = edges},
                              {"region", int32, UNIFORM, .choices = 250}};
    // The main table comes last, so that its presence shows that all are complete.
    const Table tables[] = {{"small", few, keys, COUNT_OF(keys)},
                            {"big", divide_up(rows, 12), keys, COUNT_OF(keys)},
                            {"edges", few, regions, COUNT_OF(regions)},
                            {"table", rows, facts, COUNT_OF(facts)}};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        TRY(write_table(&tables[i], folder, seed, arena, error));
    return true;
}

int main(int count, char **arguments) {
    Int128 rows = 0;
    Int128 seed = 1;
    if (count < 3 || count > 4 || !parse_integer(text_of(arguments[2]), &rows) || rows < 0 ||
        rows > MAX_ROWS || (count == 4 && !parse_integer(text_of(arguments[3]), &seed))) {
        (void)fputs("usage: bench-generate FOLDER ROWS [SEED]\n", stderr);
        return 2;
    }
    Arena arena = {0};
    Error error;
    bool generated = generate(arguments[1], (uint64_t)rows, (uint64_t)seed, &arena, &error);
    if (!generated)
        (void)fprintf(stderr, "bench-generate: %s\n", error.message);
    arena_free(&arena);
    return generated ? 0 : 2;
}
