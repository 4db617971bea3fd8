// One job's dealings with the cache. What it finds or adds stays until it ends.
#pragma once

#include "host/lookup/lookup.h"
#include "host/serve/cache.h"
#include "host/serve/freshness.h"
#include "host/serve/response.h"

typedef struct CacheUse {
    ReaderCache readers; // these two are for the query's Context
    LookupCache lookups;
    const Query *query;
    Cache *cache;
    Backend *backend;
    const Freshness *freshness;
    const bool *is_stopping; // the server; read atomically
    bool writes_rows;
    bool found_no_room; // for some file's columns, so that later files do not try

    pthread_mutex_t lock;
    Buffer held;         // of CacheItem *
    PageCounts pages;    // of the columns that it adds
    CacheReport report;  // added to by cache_use_count
    uint64_t bytes_read; // likewise, by readers that the job does not see
} CacheUse;

// Makes an item in use the job's, and returns it. Without the memory for that, it is released.
CacheItem *cache_use_hold(CacheUse *use, CacheItem *item);

// The item, held; or NULL.
CacheItem *cache_use_find(CacheUse *use, const Buffer *key);

// Lists a finished item if it can, and adds its size to the report.
bool cache_use_list(CacheUse *use, CacheItem *item);

void cache_use_end(CacheUse *use);

static inline void cache_use_count(uint64_t *counter, uint64_t amount) {
    __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
}

// Notes that record whether there were any. What is cached could not repeat them.
typedef struct NoteWatch {
    Notes notes;
    const Notes *listener; // optional
    bool was_told;
} NoteWatch;

void note_watch_init(NoteWatch *watch, const Notes *listener);
