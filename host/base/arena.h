// Many allocations with one owner and one lifetime. An arena serves one thread at a time.
#pragma once

#include "host/base/memory.h"

typedef struct ArenaBlock ArenaBlock;
typedef struct ArenaCleanup ArenaCleanup;

// Told of each block that an arena gains and loses. The GPU backend pins them.
typedef struct ArenaWatcher {
    size_t least_block;
    bool (*gained)(void *context, void *block, size_t size, Error *error);
    void (*lost)(void *context, void *block);
    void *context;
} ArenaWatcher;

// `(Arena){.memory = memory}` is an empty arena. Copying the struct moves it.
typedef struct Arena {
    Memory *memory;
    const ArenaWatcher *watcher;
    ArenaBlock *blocks; // in use, the newest first
    ArenaBlock *spare;
    size_t used; // of the newest block
    ArenaCleanup *cleanups;
} Arena;

// `count * size` uninitialised bytes. The product may overflow: that is an error.
MUST_USE void *arena_allocate(Arena *arena, size_t count, size_t size, Error *error);
MUST_USE void *arena_zeroed(Arena *arena, size_t count, size_t size, Error *error);
#define ARENA_ARRAY(arena, T, count, error) ((T *)arena_allocate(arena, count, sizeof(T), error))
#define ARENA_ZEROED(arena, T, count, error) ((T *)arena_zeroed(arena, count, sizeof(T), error))

// The copy ends in a NUL.
MUST_USE char *arena_copy(Arena *arena, Text text, Error *error);
MUST_USE char *arena_format(Arena *arena, Error *error, const char *format, ...) PRINTF_LIKE(3);

// Makes room for item number `count` in an array that only this macro has grown from NULL.
#define ARENA_GROW(arena, items, count, error)                                                     \
    arena_grow(arena, (void **)&(items), count, sizeof *(items), error)
MUST_USE bool arena_grow(Arena *arena, void **items, size_t count, size_t size, Error *error);

// Makes the arena own an object from elsewhere: `release` is called when an allocation made now
// would be freed, or at once if this fails.
MUST_USE bool arena_adopt(Arena *arena, void *object, void (*release)(void *object), Error *error);

// Empty arenas that it owns in that way.
MUST_USE Arena *arena_children(Arena *arena, size_t count, Error *error);

// Rewinding to a mark frees what came after it. The memory is kept for reuse, warm in the cache.
typedef struct ArenaMark {
    ArenaBlock *block;
    size_t used;
    ArenaCleanup *cleanups;
} ArenaMark;

ArenaMark arena_mark(const Arena *arena);
void arena_rewind(Arena *arena, ArenaMark mark);
void arena_reset(Arena *arena);

// Whether all of the range lies in one of the arena's blocks.
bool arena_holds(const Arena *arena, const void *start, size_t size);

// Of the blocks that are in use.
size_t arena_bytes(const Arena *arena);

// Leaves it empty and usable.
void arena_free(Arena *arena);
