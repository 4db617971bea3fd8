#include "host/dataset/read_all.h"

#include <pthread.h>

#include "host/backend/search.h"
#include "host/base/threads.h"
#include "host/dataset/lookahead.h"

enum { SEEN_BITS = 4 * MOST_DISTINCT_VALUES, LEAST_ENTRIES_TO_MARK = 1 << 10 };

#define UNKNOWN_ROW UINT64_MAX

// A bit for the hash of each value, so a column has at least `count` distinct values.
typedef struct SeenValues {
    uint64_t *bits;
    size_t count;
} SeenValues;

typedef struct Reading {
    Dataset *dataset;
    LoadRequest request;
    bool *encoded;
    const ColumnKeeper *keeper;
    ChunkLoader loader;
    SeenValues *seen; // for each column
    Arena *arena;
    Arena *thread_arenas;

    pthread_mutex_t lock;
    Chunk *chunks;
    size_t count;
    uint64_t next_row;                  // of the next part, or UNKNOWN_ROW
    uint64_t rows, bytes, stored_bytes; // of the chunks so far
    bool ended;
    size_t failed_part;
    Error error;
} Reading;

typedef struct ThreadArenas {
    Arena *items;
    size_t count;
} ThreadArenas;

static void free_thread_arenas(void *object) {
    const ThreadArenas *arenas = object;
    for (size_t i = 0; i < arenas->count; i++)
        arena_free(&arenas->items[i]);
}

// Where the part starts in the table, if that is known and it ends within the stated rows.
static uint64_t take_rows(Reading *reading, const Part *part) {
    uint64_t first = reading->next_row;
    bool is_known = first != UNKNOWN_ROW && part->reader->counts_rows_ahead &&
                    part->rows <= reading->dataset->total_rows - first;
    reading->next_row = is_known ? first + part->rows : UNKNOWN_ROW;
    return is_known ? first : UNKNOWN_ROW;
}

static bool claim(Reading *reading, Arena *scratch, TablePart *part, size_t *number,
                  uint64_t *first_row, bool *found, Error *error) {
    dataset_open_ahead(reading->dataset);
    pthread_mutex_lock(&reading->lock);
    *number = reading->count;
    *found = false;
    bool claimed =
        reading->ended || (ARENA_GROW(reading->arena, reading->chunks, reading->count, error) &&
                           dataset_next_part(reading->dataset, scratch, part, found, error));
    reading->ended |= !claimed || !*found;
    reading->count += !reading->ended;
    *first_row = reading->ended ? UNKNOWN_ROW : take_rows(reading, &part->part);
    pthread_mutex_unlock(&reading->lock);
    return claimed;
}

// Whether a vector's own dictionary is worth keeping, though entries may repeat or be unused.
static bool has_short_dictionary(const Vector *vector) {
    enum { LEAST_ROWS_PER_ENTRY = 16 };
    return vector->dictionary &&
           vector->dictionary->rows <= MIN(vector->rows / LEAST_ROWS_PER_ENTRY, UINT16_MAX) &&
           vector->width <= (vector->dictionary->rows <= UINT8_MAX + 1 ? 8 : 16);
}

// Copies a dictionary vector, and narrows its codes.
static bool copy_dictionary(const Vector *wide, Arena *arena, Vector *copy, Error *error) {
    bool fits_bytes = wide->dictionary->rows <= UINT8_MAX + 1;
    Vector codes = {.type = type_of(fits_bytes ? TYPE_UINT8 : TYPE_UINT16),
                    .rows = wide->rows,
                    .encoding = ENCODING_OFFSET,
                    .packed = wide->packed,
                    .width = wide->width,
                    .data = wide->data,
                    .validity = wide->validity};
    if (!codes.packed && codes.width == 8 * type_width(codes.type)) {
        codes.encoding = ENCODING_PLAIN;
        codes.width = 0;
    }
    Vector *entries = ARENA_ARRAY(arena, Vector, 1, error);
    TRY(entries && vector_concatenate(wide->dictionary, 1, arena, entries, error) &&
        vector_concatenate(&codes, 1, arena, copy, error));
    copy->type = wide->type;
    copy->encoding = ENCODING_DICTIONARY;
    copy->width = fits_bytes ? 8 : 16;
    copy->dictionary = entries;
    return true;
}

// Small parts each fit a dictionary even if no value ever repeats. To stop encoding such a column
// early, the parts whose values mostly differ count them together.
static bool count_distinct(Reading *reading, size_t place, const Vector *coded, bool *are_few,
                           Error *error) {
    const Operand entries = operand_of(coded->dictionary);
    if (entries.rows < MAX(coded->rows / 2, LEAST_ENTRIES_TO_MARK))
        return true;
    SeenValues *seen = &reading->seen[place];
    pthread_mutex_lock(&reading->lock);
    if (!seen->bits)
        seen->bits = bitmap_new(SEEN_BITS, false, reading->arena, error);
    uint64_t *bits = seen->bits;
    pthread_mutex_unlock(&reading->lock);
    TRY(bits);
    size_t added = 0;
    for (uint32_t i = 0; i < entries.rows; i++) {
        uint64_t hash =
            hash_value(0, operand_kind(&entries), operand_load(&entries, i)) % SEEN_BITS;
        uint64_t *word = bits + hash / 64, bit = (uint64_t)1 << hash % 64;
        if (!(__atomic_load_n(word, __ATOMIC_RELAXED) & bit))
            added += !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit);
    }
    *are_few = __atomic_add_fetch(&seen->count, added, __ATOMIC_RELAXED) <= MOST_DISTINCT_VALUES;
    return true;
}

static bool copy_vector(Reading *reading, size_t place, const Vector *loaded, Arena *scratch,
                        Arena *arena, Vector *copy, Error *error) {
    bool *encoded = &reading->encoded[place];
    if (__atomic_load_n(encoded, __ATOMIC_RELAXED) &&
        (!loaded->validity || bitmap_count(loaded->validity, loaded->rows))) {
        if (has_short_dictionary(loaded))
            return copy_dictionary(loaded, arena, copy, error);
        Vector wide;
        bool fits = false;
        TRY(vector_make_dictionary(loaded, MOST_DISTINCT_VALUES, scratch, &wide, &fits, error) &&
            (!fits || count_distinct(reading, place, &wide, &fits, error)));
        if (fits)
            return copy_dictionary(&wide, arena, copy, error);
        __atomic_store_n(encoded, false, __ATOMIC_RELAXED);
    }
    return vector_concatenate(loaded, 1, arena, copy, error);
}

static bool copy_part(Reading *reading, TablePart *part, uint64_t first_row, Arena *arena,
                      Chunk *chunk, Error *error) {
    TRY(table_part_open(part, error));
    LoadRequest request = reading->request;
    request.selected = part->part.rows;
    *chunk = (Chunk){part->part.rows, request.count, NULL};
    if (!chunk->rows)
        return true;
    Vector *loaded = ARENA_ARRAY(part->part.arena, Vector, chunk->count, error);
    ChunkLoader loader = reading->loader;
    TRY(chunk->vectors = loaded);
    TRY(loader.load ? loader.load(loader.context, part, first_row, chunk, error)
                    : table_part_load(part, &request, loaded, error));
    if (!chunk->rows)
        return true;
    TRY(chunk->vectors = ARENA_ZEROED(arena, Vector, chunk->count, error));
    const ColumnKeeper *keeper = reading->keeper;
    if (keeper && first_row != UNKNOWN_ROW)
        TRY(keeper->keep(keeper->context, &loaded[keeper->place], first_row, part->part.arena,
                         arena, &chunk->vectors[keeper->place], error));
    for (size_t i = 0; i < chunk->count; i++)
        TRY(chunk->vectors[i].rows || copy_vector(reading, i, &loaded[i], part->part.arena, arena,
                                                  &chunk->vectors[i], error));
    return true;
}

// For a dictionary, as if its entries were used evenly.
static uint64_t plain_bytes(const Vector *vector) {
    const Vector *values = vector->dictionary ? vector->dictionary : vector;
    uint64_t bytes = vector_data_bytes(values);
    if (type_domain(values->type) == DOMAIN_TEXT)
        bytes += ((const uint64_t *)values->data)[values->rows];
    return (uint64_t)((Uint128)bytes * vector->rows / values->rows);
}

static void add_chunk(Reading *reading, size_t number, Chunk chunk, const Part *part) {
    reading->chunks[number] = chunk;
    reading->rows += chunk.rows;
    reading->stored_bytes += part->stored_bytes;
    for (size_t i = 0; chunk.rows && i < chunk.count; i++)
        reading->bytes += plain_bytes(&chunk.vectors[i]);
}

static bool read_parts(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Reading *reading = context;
    Arena scratch = {.memory = reading->arena->memory};
    for (bool found = true, succeeded = true; found && succeeded; arena_reset(&scratch)) {
        TablePart part;
        Chunk chunk = {0};
        size_t number = 0;
        uint64_t first_row;
        succeeded = claim(reading, &scratch, &part, &number, &first_row, &found, error);
        if (succeeded && found) {
            succeeded =
                copy_part(reading, &part, first_row, &reading->thread_arenas[index], &chunk, error);
            table_part_close(&part);
        }
        pthread_mutex_lock(&reading->lock);
        if (succeeded && found)
            add_chunk(reading, number, chunk, &part.part);
        if (!succeeded && number < reading->failed_part) {
            reading->failed_part = number;
            reading->error = *error;
            reading->ended = true;
        }
        pthread_mutex_unlock(&reading->lock);
    }
    arena_free(&scratch);
    return true;
}

static void guess_size(const Reading *reading, WholeTable *whole) {
    const Dataset *dataset = reading->dataset;
    if (dataset->has_total_rows)
        whole->rows = dataset->total_rows;
    else if (reading->stored_bytes)
        whole->rows =
            (uint64_t)((Uint128)reading->rows * dataset->total_bytes / reading->stored_bytes);
    whole->bytes = reading->rows ? whole->rows * divide_up(reading->bytes, reading->rows)
                                 : whole->rows * reading->request.count * sizeof(uint64_t) +
                                       dataset->total_bytes;
}

bool dataset_read_all(Dataset *dataset, const ReadColumns *read, Arena *arena, WholeTable *whole,
                      Error *error) {
    *whole = (WholeTable){0};
    unsigned threads = dataset_useful_threads(dataset, 0);
    ThreadArenas *arenas = ARENA_ZEROED(arena, ThreadArenas, 1, error);
    TRY(arenas && (arenas->items = ARENA_ARRAY(arena, Arena, threads, error)));
    while (arenas->count < threads)
        arenas->items[arenas->count++] = (Arena){.memory = arena->memory};
    Reading reading = {.dataset = dataset,
                       .request = {.columns = read->columns, .count = read->count},
                       .encoded = read->encoded,
                       .keeper = read->keeper,
                       .loader = read->loader,
                       .next_row = dataset->has_total_rows ? 0 : UNKNOWN_ROW,
                       .arena = arena,
                       .thread_arenas = arenas->items,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .failed_part = SIZE_MAX};
    bool *is_read = NULL;
    TRY((reading.seen = ARENA_ZEROED(arena, SeenValues, read->count, error)) &&
        (is_read = ARENA_ZEROED(arena, bool, dataset->schema.count, error)) &&
        arena_adopt(arena, arenas, free_thread_arenas, error));
    for (size_t i = 0; !read->loader.load && i < read->count; i++)
        is_read[read->columns[i]] = true;
    lookahead_start(dataset,
                    read->loader.load ? read->loader.forecaster : forecaster_of_columns(is_read));
    bool has_run = parallel_for(threads, threads, read_parts, &reading, error);
    lookahead_stop(dataset);
    TRY(has_run);
    if (reading.failed_part != SIZE_MAX) {
        *error = reading.error;
        guess_size(&reading, whole);
        return false;
    }
    *whole = (WholeTable){reading.chunks, 0, reading.rows, reading.bytes};
    for (size_t i = 0; i < reading.count; i++)
        if (reading.chunks[i].rows)
            whole->chunks[whole->count++] = reading.chunks[i];
    return true;
}
