// Scratch arenas that threads borrow. There are only as many as were ever in use at once, where an
// arena for each thread would grow as soon as that thread's turn came.
#pragma once

#include <pthread.h>

#include "host/base/arena.h"

typedef struct PooledArena PooledArena;

typedef struct ArenaPool {
    Memory *memory;
    pthread_mutex_t lock;
    PooledArena *idle;
} ArenaPool;

static inline ArenaPool arena_pool(Memory *memory) {
    return (ArenaPool){memory, PTHREAD_MUTEX_INITIALIZER, NULL};
}

// An empty arena.
MUST_USE Arena *arena_pool_take(ArenaPool *pool, Error *error);
void arena_pool_return(ArenaPool *pool, Arena *arena);

// All its arenas are back.
void arena_pool_free(ArenaPool *pool);
