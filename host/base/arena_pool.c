#include "host/base/arena_pool.h"

struct PooledArena {
    Arena arena;
    PooledArena *next;
};

Arena *arena_pool_take(ArenaPool *pool, Error *error) {
    pthread_mutex_lock(&pool->lock);
    PooledArena *taken = pool->idle;
    pool->idle = taken ? taken->next : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!taken) {
        TRY(taken = memory_allocate(pool->memory, sizeof *taken, error));
        taken->arena = (Arena){.memory = pool->memory};
    }
    return &taken->arena;
}

void arena_pool_return(ArenaPool *pool, Arena *arena) {
    PooledArena *returned = (PooledArena *)arena;
    arena_reset(arena);
    pthread_mutex_lock(&pool->lock);
    returned->next = pool->idle;
    pool->idle = returned;
    pthread_mutex_unlock(&pool->lock);
}

void arena_pool_free(ArenaPool *pool) {
    for (PooledArena *idle; (idle = pool->idle); memory_free(pool->memory, idle, sizeof *idle)) {
        pool->idle = idle->next;
        arena_free(&idle->arena);
    }
}
