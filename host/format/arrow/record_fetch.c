// A record's bytes: in place if they are in memory, and otherwise only those that are asked for.
#include <pthread.h>

#include "host/format/arrow/record.h"

// No LZ4 or zstd frame expands by more than this.
enum { MOST_LZ4_RATIO = 256, MOST_ZSTD_RATIO = 1 << 16 };

// Bytes in memory, of which `readable` may be read.
typedef struct Held {
    const char *data;
    size_t size;
    size_t readable;
} Held;

typedef struct SharedBuffer {
    pthread_mutex_t lock;
    Arena arena;
    Held whole;
    uint64_t requested; // bytes so far, added to atomically
} SharedBuffer;

static void release_shared(void *object) {
    const RecordBatch *record = object;
    for (size_t i = 0; i < record->buffer_count; i++)
        arena_free(&record->shared[i].arena);
}

bool record_share(RecordBatch *record, Arena *arena, Error *error) {
    TRY(record->shared = ARENA_ARRAY(arena, SharedBuffer, record->buffer_count, error));
    for (size_t i = 0; i < record->buffer_count; i++)
        record->shared[i] =
            (SharedBuffer){.lock = PTHREAD_MUTEX_INITIALIZER, .arena.memory = arena->memory};
    return arena_adopt(arena, record, release_shared, error);
}

static char *allocate_held(size_t size, Arena *arena, Held *held, Error *error) {
    size_t readable = size + TILE_ROWS * sizeof(Int128);
    char *data = arena_allocate(arena, readable, 1, error);
    *held = (Held){data, size, readable};
    return data;
}

static bool hold_stored(const RecordBatch *record, BufferPlace place, Arena *arena, Held *held,
                        Error *error) {
    size_t offset = (size_t)place.offset, size = (size_t)place.size;
    if (record->body.data) {
        *held = (Held){record->body.data + offset, size, record->body.size - offset};
        return true;
    }
    char *data = allocate_held(size, arena, held, error);
    return data &&
           message_reader_read(record->messages, record->body_offset + offset, data, size, error);
}

static bool read_plain_size(const RecordBatch *record, BufferPlace place, int64_t *size,
                            Error *error) {
    if (place.size < (int64_t)sizeof *size)
        return DAMAGED(error, "a compressed buffer is too short to have a length");
    if (record->body.data)
        memcpy(size, record->body.data + place.offset, sizeof *size);
    else
        TRY(message_reader_read(record->messages, record->body_offset + (uint64_t)place.offset,
                                size, sizeof *size, error));
    int64_t ratio = record->codec == CODEC_ZSTD ? MOST_ZSTD_RATIO : MOST_LZ4_RATIO;
    return (*size >= STORED_PLAIN && *size / ratio <= place.size) ||
           DAMAGED(error, "a compressed buffer has an impossible length");
}

// What is only needed meanwhile goes into `scratch`, which may be `arena`.
static bool hold_whole(const RecordBatch *record, size_t buffer, Arena *arena, Arena *scratch,
                       Held *held, Error *error) {
    BufferPlace place = record->buffers[buffer];
    int64_t size = STORED_PLAIN;
    if (record->codec != CODEC_NONE && place.size) {
        TRY(read_plain_size(record, place, &size, error));
        place.offset += (int64_t)sizeof size;
        place.size -= (int64_t)sizeof size;
    }
    if (size == STORED_PLAIN || size == 0)
        return hold_stored(record, size ? place : (BufferPlace){0}, arena, held, error);
    char *plain = allocate_held((size_t)size, arena, held, error);
    ArenaMark mark = arena_mark(scratch);
    Held compressed;
    TRY(plain && hold_stored(record, place, scratch, &compressed, error) &&
        decompress_block(record->codec, (Text){compressed.data, compressed.size}, plain, held->size,
                         error));
    arena_rewind(scratch, mark);
    return true;
}

// The caller has the buffer's lock, and this gives it up. A failure is left for the next thread to
// meet again.
static bool hold_shared(const RecordBatch *record, size_t buffer, Held *held, Error *error) {
    SharedBuffer *shared = &record->shared[buffer];
    Arena scratch = {.memory = shared->arena.memory};
    *held = shared->whole;
    bool is_held = held->data || hold_whole(record, buffer, &shared->arena, &scratch, held, error);
    if (is_held)
        shared->whole = *held;
    else
        arena_free(&shared->arena);
    arena_free(&scratch);
    pthread_mutex_unlock(&shared->lock);
    return is_held;
}

bool record_decompress_ahead(const RecordBatch *record, const ArrowNode *node, Error *error) {
    if (!record->shared || record->codec == CODEC_NONE)
        return true;
    const BatchArray *array = &record->arrays[node->array];
    Held held;
    for (size_t i = 1; i < array->buffer_count; i++)
        if (pthread_mutex_trylock(&record->shared[array->first_buffer + i].lock) == 0)
            TRY(hold_shared(record, array->first_buffer + i, &held, error));
    for (size_t i = 0; node->layout != LAYOUT_DICTIONARY && i < node->child_count; i++)
        TRY(record_decompress_ahead(record, &node->children[i], error));
    return true;
}

// Values of varying length lie only roughly where their share of the rows would.
static ByteRange share_of_buffer(const RecordBatch *record, BufferPlace place, uint64_t first_row,
                                 uint32_t rows) {
    uint64_t size = (uint64_t)place.size, offset = record->body_offset + (uint64_t)place.offset;
    if (record->codec != CODEC_NONE)
        return (ByteRange){offset, first_row ? 0 : size};
    uint64_t from = (uint64_t)((Uint128)size * first_row / record->rows);
    uint64_t to = (uint64_t)((Uint128)size * (first_row + rows) / record->rows);
    uint64_t margin = (to - from) / 4 + sizeof(StringView);
    from -= MIN(from, margin);
    return (ByteRange){offset + from, MIN(to + margin, size) - from};
}

bool record_list_ranges(const RecordBatch *record, const ArrowNode *node, uint64_t first_row,
                        uint32_t rows, Buffer *ranges, Error *error) {
    const BatchArray *array = &record->arrays[node->array];
    for (size_t i = 0; i < array->buffer_count; i++) {
        ByteRange range =
            share_of_buffer(record, record->buffers[array->first_buffer + i], first_row, rows);
        TRY(buffer_append(ranges, &range, sizeof range, error));
    }
    for (size_t i = 0; node->layout != LAYOUT_DICTIONARY && i < node->child_count; i++)
        TRY(record_list_ranges(record, &node->children[i], first_row, rows, ranges, error));
    return true;
}

// String views may point anywhere, so each part may ask for most of a buffer. After four times its
// size has been asked for, it is read once and shared.
static bool is_read_again_and_again(const RecordBatch *record, size_t buffer, size_t size) {
    return record->shared &&
           __atomic_add_fetch(&record->shared[buffer].requested, size, __ATOMIC_RELAXED) / 4 >
               (uint64_t)record->buffers[buffer].size;
}

// Leaves `data` NULL if the wanted bytes are better read by themselves.
static bool hold(const RecordBatch *record, size_t buffer, size_t wanted, Arena *arena, Held *held,
                 Error *error) {
    bool is_plain = record->codec == CODEC_NONE;
    *held = (Held){.size = (size_t)record->buffers[buffer].size};
    if (is_plain && !record->body.data && !is_read_again_and_again(record, buffer, wanted))
        return true;
    if (!record->shared || (is_plain && record->body.data))
        return hold_whole(record, buffer, arena, arena, held, error);
    pthread_mutex_lock(&record->shared[buffer].lock);
    return hold_shared(record, buffer, held, error);
}

const void *record_fetch(const RecordBatch *record, const ArrowNode *node, BufferSpan span,
                         Arena *arena, Error *error) {
    size_t buffer = record->arrays[node->array].first_buffer + span.buffer;
    Uint128 end = ((Uint128)span.first + span.count) * span.width;
    size_t start = span.first * span.width, size = span.count * span.width;
    Held held = {0};
    if (size)
        TRY(hold(record, buffer, size, arena, &held, error));
    TRY(!span.count || end <= held.size || DAMAGED(error, "a buffer is too short for its array"));
    size_t readable = span.is_text ? size : round_up(span.count, TILE_ROWS) * span.width;
    size_t alignment = span.is_text ? 1 : span.width >= sizeof(Int128) ? sizeof(Int128) : 8;
    if (held.data && start + readable <= held.readable &&
        (uintptr_t)(held.data + start) % alignment == 0)
        return held.data + start;
    char *copy = arena_allocate(arena, readable, 1, error);
    TRY(copy);
    if (held.data)
        return memcpy(copy, held.data + start, size);
    uint64_t offset = record->body_offset + (uint64_t)record->buffers[buffer].offset + start;
    return !size || message_reader_read(record->messages, offset, copy, size, error) ? copy : NULL;
}
