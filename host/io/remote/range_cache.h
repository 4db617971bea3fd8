// The bytes of objects that have been fetched or soon will be, within a share of the job's memory.
// Any thread may call these, for objects that are pinned.
#pragma once

#include "host/io/remote/object.h"

typedef struct RangeCache RangeCache;

// Keeps some ranges in the cache. Zero holds none.
typedef struct Lease {
    RangeCache *cache;
    Buffer segments;
} Lease;

// How much is worth leasing ahead. The cache has room for as much again, for what is being read.
size_t range_cache_window(const Memory *memory);

MUST_USE RangeCache *range_cache_open(Memory *memory, Error *error);

// The first comes before the transport closes, and the second after. Both take NULL.
void range_cache_stop(RangeCache *cache);
void range_cache_close(RangeCache *cache);

// The range lies within the object. It waits for what is not there yet.
MUST_USE bool range_cache_read(RemoteObject *object, ByteRange range, void *out, Error *error);

// Adds ranges to a lease. They are fetched as one where they are near, and in their turn unless
// that `is_due`. They may be any, and are reordered. A failure is left for the read to find.
void range_cache_prefetch(RemoteObject *object, ByteRange *ranges, size_t count, bool is_due,
                          Lease *lease);

// For a reader that goes from start to end, and is now at `offset`: moves the lease along.
void range_cache_stream(RemoteObject *object, uint64_t offset, Lease *lease);

// Leaves it empty and usable.
void lease_end(Lease *lease);

// Fetches as much of the object's end as its footer is likely to take, by those noted so far.
void range_cache_prefetch_footer(RemoteObject *object, Lease *lease);
void range_cache_note_footer(RemoteObject *object, uint64_t size);

// ---- For an object's first request

void range_cache_put(RemoteObject *object, uint64_t offset, Text bytes);

// Each later request for the object is to fail so, without its attempts. The second tells of that.
void range_cache_fail(RemoteObject *object, const Error *error);
MUST_USE bool range_cache_check(RemoteObject *object, Error *error);
