#include "host/serve/cache.h"

#include <search.h>

static int compare_keys(const void *a, const void *b) {
    return text_compare(*(const Text *)a, *(const Text *)b);
}

// Never under the lock, since freeing a GPU's memory waits for it.
static void destroy(CacheItem *item) {
    if (item->before_keeper)
        item->before_keeper(item);
    // A device must forget the buffers before their addresses can be reused.
    if (item->keeper)
        item->keeper->ops->close(item->keeper);
    arena_free(&item->arena);
    memory_free(NULL, item, sizeof *item);
}

static void leave_order(Cache *cache, CacheItem *item) {
    *(item->newer ? &item->newer->older : &cache->newest) = item->older;
    *(item->older ? &item->older->newer : &cache->oldest) = item->newer;
}

static void become_newest(Cache *cache, CacheItem *item) {
    item->newer = NULL;
    item->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = item;
    cache->newest = item;
}

static void unlist(Cache *cache, CacheItem *item) {
    tdelete(item, &cache->by_key, compare_keys);
    leave_order(cache, item);
    item->is_listed = false;
    cache->bytes -= item->users ? 0 : item->about.bytes;
}

CacheItem *cache_find(Cache *cache, Text key) {
    pthread_mutex_lock(&cache->lock);
    CacheItem *const *node = tfind(&key, &cache->by_key, compare_keys);
    CacheItem *item = node ? *node : NULL;
    if (item) {
        cache->bytes_in_use += item->users++ ? 0 : item->about.bytes;
        item->about.uses++;
        leave_order(cache, item);
        become_newest(cache, item);
    }
    pthread_mutex_unlock(&cache->lock);
    return item;
}

CacheItem *cache_item_new(Text key, const GivenFile *origin, const char *what, Error *error) {
    CacheItem *item = memory_allocate(NULL, sizeof *item, error);
    TRY(item);
    *item = (CacheItem){.key.size = key.size,
                        .origin = origin->identity,
                        .about.uses = 1,
                        .arena.memory = &item->memory,
                        .users = 1};
    if ((item->key.data = arena_copy(&item->arena, key, error)) &&
        (item->about.file = arena_copy(&item->arena, text_of(origin->path), error)) &&
        (item->about.what = arena_copy(&item->arena, text_of(what), error)))
        return item;
    destroy(item);
    return NULL;
}

void cache_release(Cache *cache, CacheItem *item) {
    pthread_mutex_lock(&cache->lock);
    cache->bytes_in_use -= --item->users ? 0 : item->about.bytes;
    bool ends = !item->users && !item->is_listed;
    cache->bytes -= ends ? item->about.bytes : 0;
    pthread_mutex_unlock(&cache->lock);
    if (ends)
        destroy(item);
}

static bool evict_if_above(Cache *cache, size_t bytes) {
    pthread_mutex_lock(&cache->lock);
    CacheItem *item = cache->bytes > bytes ? cache->oldest : NULL;
    while (item && item->users)
        item = item->newer;
    if (item)
        unlist(cache, item);
    pthread_mutex_unlock(&cache->lock);
    if (item)
        destroy(item);
    return item != NULL;
}

bool cache_evict_oldest(Cache *cache) {
    return evict_if_above(cache, 0);
}

bool cache_could_hold(Cache *cache, size_t bytes) {
    pthread_mutex_lock(&cache->lock);
    bool fits = cache->bytes_in_use + bytes <= cache->limit;
    pthread_mutex_unlock(&cache->lock);
    return fits;
}

bool cache_make_room(Cache *cache, CacheItem *item) {
    pthread_mutex_lock(&cache->lock);
    size_t added = MAX(item->memory.used, item->about.bytes) - item->about.bytes;
    bool fits = cache->bytes_in_use + added <= cache->limit;
    if (fits) {
        item->about.bytes += added;
        cache->bytes += added;
        cache->bytes_in_use += added;
    }
    pthread_mutex_unlock(&cache->lock);
    while (fits && evict_if_above(cache, cache->limit)) {
    }
    return fits;
}

bool cache_list(Cache *cache, CacheItem *item) {
    TRY(cache_make_room(cache, item));
    pthread_mutex_lock(&cache->lock);
    CacheItem *const *node = tsearch(item, &cache->by_key, compare_keys);
    bool is_listed = item->is_listed = node && *node == item;
    if (is_listed)
        become_newest(cache, item);
    pthread_mutex_unlock(&cache->lock);
    return is_listed;
}

void cache_drop_outdated(Cache *cache, FileIdentity current) {
    CacheItem *unused = NULL;
    pthread_mutex_lock(&cache->lock);
    for (CacheItem *item = cache->newest, *older; item; item = older) {
        older = item->older;
        if (item->origin.inode != current.inode || item->origin.device != current.device ||
            memcmp(&item->origin, &current, sizeof current) == 0)
            continue;
        unlist(cache, item);
        if (!item->users) {
            item->older = unused;
            unused = item;
        }
    }
    pthread_mutex_unlock(&cache->lock);
    for (CacheItem *next; unused; unused = next) {
        next = unused->older;
        destroy(unused);
    }
}

static bool describe_item(const CacheItem *item, ServerStatus *status, Arena *arena, Error *error) {
    HeldItem held = item->about;
    TRY((held.file = arena_copy(arena, text_of(held.file), error)) &&
        (held.what = arena_copy(arena, text_of(held.what), error)) &&
        ARENA_GROW(arena, status->items, status->item_count, error));
    status->items[status->item_count++] = held;
    return true;
}

bool cache_describe(Cache *cache, ServerStatus *status, Arena *arena, Error *error) {
    pthread_mutex_lock(&cache->lock);
    status->held_bytes = cache->bytes;
    status->most_bytes = cache->limit;
    const CacheItem *item = cache->newest;
    while (item && describe_item(item, status, arena, error))
        item = item->older;
    pthread_mutex_unlock(&cache->lock);
    return !item;
}
