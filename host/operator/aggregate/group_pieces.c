#include "host/operator/aggregate/group_pieces.h"

#include <pthread.h>

#include "host/base/threads.h"
#include "host/table/decode.h"

enum { GATHERED_CHUNK_ROWS = 128 * 1024 };

bool pieces_of(const Groups *groups, Arena *arena, GroupPieces *pieces, Error *error) {
    size_t count = 0;
    for (size_t i = 0; i < groups->count; i++)
        count += divide_up(groups->chunks[i].rows, PIECE_ROWS);
    if (count > UINT32_MAX / PIECE_ROWS)
        return FAIL(error, "there are too many groups to put in order: the limit is about 4 "
                           "billion; count by fewer columns, or select fewer rows");
    *pieces = (GroupPieces){.items = ARENA_ARRAY(arena, GroupPiece, count, error)};
    TRY(pieces->items);
    for (size_t i = 0; i < groups->count; i++) {
        const Chunk *chunk = &groups->chunks[i];
        for (uint32_t first = 0; first < chunk->rows; first += PIECE_ROWS)
            pieces->items[pieces->count++] =
                (GroupPiece){chunk->vectors, first, MIN(chunk->rows - first, (uint32_t)PIECE_ROWS)};
        pieces->rows += chunk->rows;
        pieces->columns = chunk->count;
    }
    return true;
}

bool pieces_have_validity(const GroupPieces *pieces, size_t column) {
    for (const GroupPiece *piece = pieces->items; piece < pieces->items + pieces->count; piece++)
        if (!piece->first && piece->vectors[column].validity)
            return true;
    return false;
}

typedef struct Gather {
    const GroupPieces *pieces;
    const uint32_t *groups;
    Chunk *chunks;
    Arena *arena;
    pthread_mutex_t arena_lock;
} Gather;

// One column of one chunk of the result.
typedef struct Target {
    const GroupPieces *pieces;
    size_t column;
    const uint32_t *groups;
    uint32_t rows;
} Target;

static void *allocate(Gather *gather, size_t count, size_t size, Error *error) {
    pthread_mutex_lock(&gather->arena_lock);
    void *start = arena_allocate(gather->arena, count, size, error);
    pthread_mutex_unlock(&gather->arena_lock);
    return start;
}

static bool gather_validity(Gather *gather, Target target, Vector *vector, Error *error) {
    uint64_t *validity = NULL;
    for (size_t i = 0; i < target.rows; i++) {
        Cell cell = pieces_cell(target.pieces, target.column, target.groups[i]);
        if (vector_is_valid(cell.vector, cell.row))
            continue;
        if (!validity) {
            TRY(validity = allocate(gather, bitmap_bytes(target.rows), 1, error));
            memset(validity, 0, bitmap_bytes(target.rows));
            bitmap_fill(validity, 0, target.rows, true);
        }
        bitmap_clear(validity, i);
    }
    vector->validity = validity;
    return true;
}

ALWAYS_INLINE void copy_values(Target target, unsigned width, char *values) {
    for (size_t i = 0; i < target.rows; i++) {
        Cell cell =
            pieces_next_cell(target.pieces, target.column, width, target.groups, i, target.rows);
        memcpy(values + i * width, (const char *)cell.vector->data + (size_t)cell.row * width,
               width);
    }
}

static bool gather_numbers(Gather *gather, Target target, Vector *vector, Error *error) {
    unsigned width = type_width(vector->type);
    char *values = allocate(gather, round_up(target.rows, TILE_ROWS), width, error);
    TRY(values);
#define COPY_CASE(T)                                                                               \
    case sizeof(T): copy_values(target, sizeof(T), values); break;
    switch (width) {
        FOR_EACH_VALUE_SIZE(COPY_CASE)
    default: break;
    }
    const Int128 zero = 0;
    if (vector->validity)
        fill_nulls(values, width, vector->validity, target.rows, &zero);
    vector->data = values;
    return true;
}

ALWAYS_INLINE Text text_at(Target target, size_t i) {
    Cell cell = pieces_next_cell(target.pieces, target.column, sizeof(uint64_t), target.groups, i,
                                 target.rows);
    return vector_text(cell.vector, cell.row);
}

static bool gather_text(Gather *gather, Target target, Vector *vector, Error *error) {
    uint64_t *offsets =
        allocate(gather, round_up(target.rows, TILE_ROWS) + 1, sizeof *offsets, error);
    TRY(offsets);
    offsets[0] = 0;
    for (uint32_t i = 0; i < target.rows; i++)
        offsets[i + 1] = offsets[i] + (vector_is_valid(vector, i) ? text_at(target, i).size : 0);
    char *bytes = allocate(gather, offsets[target.rows], 1, error);
    TRY(bytes);
    for (size_t i = 0; i < target.rows; i++)
        if (offsets[i + 1] > offsets[i])
            memcpy(bytes + offsets[i], text_at(target, i).data, offsets[i + 1] - offsets[i]);
    vector->data = offsets;
    vector->bytes = bytes;
    return true;
}

static bool gather_chunk(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    Gather *gather = context;
    const Chunk *chunk = &gather->chunks[index];
    for (size_t column = 0; column < chunk->count; column++) {
        Target target = {gather->pieces, column, gather->groups + index * GATHERED_CHUNK_ROWS,
                         chunk->rows};
        Vector *vector = &chunk->vectors[column];
        *vector =
            (Vector){.type = gather->pieces->items->vectors[column].type, .rows = chunk->rows};
        TRY(!pieces_have_validity(gather->pieces, column) ||
            gather_validity(gather, target, vector, error));
        if (type_domain(vector->type) == DOMAIN_TEXT)
            TRY(gather_text(gather, target, vector, error));
        else
            TRY(gather_numbers(gather, target, vector, error));
    }
    return true;
}

bool pieces_gather(const GroupPieces *pieces, const uint32_t *groups, uint32_t count,
                   unsigned threads, Arena *arena, Groups *gathered, Error *error) {
    size_t chunk_count = divide_up(count, GATHERED_CHUNK_ROWS);
    Chunk *chunks = ARENA_ARRAY(arena, Chunk, chunk_count, error);
    TRY(chunks);
    for (size_t i = 0; i < chunk_count; i++) {
        uint32_t rows = (uint32_t)MIN(count - i * GATHERED_CHUNK_ROWS, GATHERED_CHUNK_ROWS);
        chunks[i] = (Chunk){rows, pieces->columns, NULL};
        TRY(chunks[i].vectors = ARENA_ARRAY(arena, Vector, pieces->columns, error));
    }
    Gather gather = {pieces, groups, chunks, arena, PTHREAD_MUTEX_INITIALIZER};
    TRY(parallel_for(chunk_count, threads, gather_chunk, &gather, error));
    *gathered = (Groups){chunks, chunk_count, false};
    return true;
}
