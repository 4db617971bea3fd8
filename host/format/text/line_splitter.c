#include "host/format/text/line_splitter.h"

#include <immintrin.h>

// A block and the offsets of its values stay in a core's own cache over the several passes.
#define BLOCK_BYTES (512 * KIB)
#define HEADROOM (4 * KIB)

// A pipe that keeps up is cut into whole blocks, like a file. A slow one is cut where it pauses.
static const ReadTimeout timeout = {.pause_milliseconds = 50, .total_seconds = 0.5};

// With room before it for an unfinished row, and after it for a line end.
static bool block_allocate(TextBlock *block, size_t size, Arena *arena, Error *error) {
    char *room = arena_allocate(arena, HEADROOM + size + 1, 1, error);
    TRY(room);
    block->data = room + HEADROOM;
    return true;
}

bool block_take(TextInput *input, Text first, Part *part, TextBlock *block, Error *error) {
    uint64_t start = block->number ? input->offset : 0;
    if (block->number == 0) {
        TRY(block_allocate(block, first.size, part->arena, error));
        memcpy(block->data, first.data, first.size);
        block->size = first.size;
    } else if (text_input_is_seekable(input)) {
        block->offset = input->offset;
        block->size = MIN(BLOCK_BYTES, source_size(input->source) - input->offset);
        input->offset += block->size;
        input->has_ended = input->offset == source_size(input->source);
    } else {
        TRY(block_allocate(block, BLOCK_BYTES, part->arena, error));
        TRY(text_input_read(input, block->data, BLOCK_BYTES, timeout, &block->size, error));
    }
    block->is_last = input->has_ended;
    part->stored_bytes = input->offset - start;
    reader_count_bytes(part->reader, part->stored_bytes);
    return true;
}

void line_splitter_init(LineSplitter *splitter, Memory *memory) {
    *splitter = (LineSplitter){.lock = PTHREAD_MUTEX_INITIALIZER,
                               .turn_changed = PTHREAD_COND_INITIALIZER,
                               .unfinished.memory = memory};
}

void line_splitter_destroy(LineSplitter *splitter) {
    pthread_mutex_destroy(&splitter->lock);
    pthread_cond_destroy(&splitter->turn_changed);
    buffer_free(&splitter->unfinished);
}

static bool is_turn_of(const LineSplitter *splitter, const TextBlock *block) {
    return __atomic_load_n(&splitter->turn, __ATOMIC_ACQUIRE) == block->number;
}

// A turn takes far less time than waking a thread, so it spins for a while before it sleeps.
static void await_turn(LineSplitter *splitter, const TextBlock *block) {
    enum { SPINS = 2000 };
    for (int spin = 0; spin < SPINS && !is_turn_of(splitter, block); spin++)
        _mm_pause();
    pthread_mutex_lock(&splitter->lock);
    while (!is_turn_of(splitter, block))
        pthread_cond_wait(&splitter->turn_changed, &splitter->lock);
    pthread_mutex_unlock(&splitter->lock);
}

void line_splitter_end_turn(LineSplitter *splitter, const Error *failure) {
    if (failure && !splitter->has_failed) {
        splitter->has_failed = true;
        splitter->failure = *failure;
    }
    pthread_mutex_lock(&splitter->lock);
    __atomic_add_fetch(&splitter->turn, 1, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&splitter->lock);
    pthread_cond_broadcast(&splitter->turn_changed);
}

bool line_splitter_begin_turn(LineSplitter *splitter, const TextBlock *block, Error *error) {
    await_turn(splitter, block);
    if (splitter->has_failed)
        *error = splitter->failure;
    return !splitter->has_failed;
}

bool line_splitter_read(LineSplitter *splitter, const Source *source, TextBlock *block,
                        Arena *arena, Error *error) {
    if (block->data || (block_allocate(block, block->size, arena, error) &&
                        source_read_at(source, block->offset, block->data, block->size, error)))
        return true;
    await_turn(splitter, block);
    line_splitter_end_turn(splitter, error);
    return false;
}

char *line_splitter_join(const LineSplitter *splitter, size_t carried, const TextBlock *block,
                         Arena *arena, Error *error) {
    char *joined = NULL;
    if (carried <= HEADROOM) {
        joined = block->data - carried;
    } else {
        TRY(joined = arena_allocate(arena, carried + block->size + 1, 1, error));
        memcpy(joined + carried, block->data, block->size);
    }
    return memcpy(joined, splitter->unfinished.data, carried);
}
