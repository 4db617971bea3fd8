// Allocation moves a pointer through the newest block. Each new block is four times larger than the
// last, up to GREATEST_STEP. Rewinding puts blocks on a spare list, which later allocations reuse.
#include "host/base/arena.h"

#include <stdarg.h>
#include <stdio.h>

#include "host/base/poison.h"

// The fuzzers keep allocations this far apart, so that AddressSanitizer sees an overrun of one.
// Those of a watched arena stay together, since neighbours go to the GPU in one copy.
#ifndef ARENA_GAP
#define ARENA_GAP 0
#endif

#define LEAST_BLOCK (16 * KIB)
#define GREATEST_STEP (4 * MIB)
#define HEADER MEMORY_SLACK

struct ArenaBlock {
    ArenaBlock *next;
    size_t size; // with this header
};

struct ArenaCleanup {
    ArenaCleanup *next;
    void *object;
    void (*release)(void *object);
};

static void free_blocks(Arena *arena, ArenaBlock **list) {
    while (*list) {
        ArenaBlock *block = *list;
        *list = block->next;
        if (arena->watcher)
            arena->watcher->lost(arena->watcher->context, block);
        memory_free(arena->memory, block, block->size);
    }
}

static ArenaBlock *take_spare(Arena *arena, size_t size) {
    for (ArenaBlock **link = &arena->spare; *link; link = &(*link)->next) {
        ArenaBlock *block = *link;
        if (block->size >= size) {
            *link = block->next;
            return block;
        }
    }
    return NULL;
}

static ArenaBlock *new_block(Arena *arena, size_t needed, Error *error) {
    // No spare was large enough. Dropping them keeps an arena near its largest single use.
    free_blocks(arena, &arena->spare);
    size_t step = arena->blocks ? MIN(arena->blocks->size * 4, GREATEST_STEP) : LEAST_BLOCK;
    if (arena->watcher)
        step = arena->watcher->least_block;
    size_t size = MAX(step, needed);
    // With some room to spare, the block also fits the next, slightly larger, request of its kind.
    if (size > step && size < 64 * MIB)
        size = round_up(size, (size_t)1 << (bit_width(size) - 3));
    ArenaBlock *block = memory_allocate(arena->memory, size, error);
    TRY(block);
    if (arena->watcher && !arena->watcher->gained(arena->watcher->context, block, size, error)) {
        memory_free(arena->memory, block, size);
        return NULL;
    }
    block->size = size;
    ASAN_POISON_MEMORY_REGION((char *)block + HEADER, size - HEADER);
    return block;
}

void *arena_allocate(Arena *arena, size_t count, size_t size, Error *error) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4) {
        error_set(error, "out of memory: %zu items of %zu bytes were needed", count, size);
        return NULL;
    }
    // Even an empty allocation has an address of its own.
    size_t usable = round_up(MAX(bytes, 1), MEMORY_SLACK);
    bytes = usable;
    if (!arena->watcher)
        bytes += ARENA_GAP;
    if (!arena->blocks || arena->blocks->size - arena->used < bytes) {
        ArenaBlock *block = take_spare(arena, HEADER + bytes);
        TRY(block || (block = new_block(arena, HEADER + bytes, error)));
        block->next = arena->blocks;
        arena->blocks = block;
        arena->used = HEADER;
    }
    char *start = (char *)arena->blocks + arena->used;
    arena->used += bytes;
    ASAN_POISON_MEMORY_REGION(start + usable, bytes - usable);
    ASAN_UNPOISON_MEMORY_REGION(start, usable + MEMORY_SLACK);
    return start;
}

void *arena_zeroed(Arena *arena, size_t count, size_t size, Error *error) {
    void *start = arena_allocate(arena, count, size, error);
    return start ? memset(start, 0, count * size) : NULL;
}

char *arena_copy(Arena *arena, Text text, Error *error) {
    char *copy = arena_allocate(arena, text.size + 1, 1, error);
    TRY(copy);
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

char *arena_format(Arena *arena, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size, 1, error);
    TRY(text);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_grow(Arena *arena, void **items, size_t count, size_t size, Error *error) {
    enum { FIRST_CAPACITY = 4 };
    bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full)
        return true;
    void *grown = arena_allocate(arena, MAX(2 * count, FIRST_CAPACITY), size, error);
    TRY(grown);
    if (count)
        memcpy(grown, *items, count * size);
    *items = grown;
    return true;
}

bool arena_adopt(Arena *arena, void *object, void (*release)(void *object), Error *error) {
    ArenaCleanup *cleanup = ARENA_ARRAY(arena, ArenaCleanup, 1, error);
    if (!cleanup) {
        release(object);
        return false;
    }
    *cleanup = (ArenaCleanup){arena->cleanups, object, release};
    arena->cleanups = cleanup;
    return true;
}

ArenaMark arena_mark(const Arena *arena) {
    return (ArenaMark){arena->blocks, arena->used, arena->cleanups};
}

void arena_rewind(Arena *arena, ArenaMark mark) {
    for (; arena->cleanups != mark.cleanups; arena->cleanups = arena->cleanups->next)
        arena->cleanups->release(arena->cleanups->object);
    while (arena->blocks != mark.block) {
        ArenaBlock *block = arena->blocks;
        arena->blocks = block->next;
        block->next = arena->spare;
        arena->spare = block;
        ASAN_POISON_MEMORY_REGION((char *)block + HEADER, block->size - HEADER);
    }
    arena->used = mark.used;
}

void arena_reset(Arena *arena) {
    arena_rewind(arena, (ArenaMark){0});
}

bool arena_holds(const Arena *arena, const void *start, size_t size) {
    for (const ArenaBlock *block = arena->blocks; block; block = block->next) {
        uintptr_t offset = (uintptr_t)start - (uintptr_t)block;
        if (offset < block->size && size <= block->size - offset)
            return true;
    }
    return false;
}

size_t arena_bytes(const Arena *arena) {
    size_t bytes = 0;
    for (const ArenaBlock *block = arena->blocks; block; block = block->next)
        bytes += block->size;
    return bytes;
}

void arena_free(Arena *arena) {
    arena_reset(arena);
    free_blocks(arena, &arena->spare);
}

static void free_child(void *child) {
    arena_free(child);
}

Arena *arena_children(Arena *arena, size_t count, Error *error) {
    Arena *children = ARENA_ARRAY(arena, Arena, count, error);
    for (size_t i = 0; children && i < count; i++) {
        children[i] = (Arena){.memory = arena->memory};
        TRY(arena_adopt(arena, &children[i], free_child, error));
    }
    return children;
}
