// Asking for a source's bytes before they are read: an object's of its store, a file's of the
// system.
#include <fcntl.h>

#include "host/base/environment.h"
#include "host/io/source_state.h"

static void end_lease(void *lease) {
    lease_end(lease);
}

void source_prefetch(const Source *source, ByteRange *ranges, size_t count, bool is_due,
                     Arena *owner) {
    Error ignored;
    Lease *lease = count && cached_object(source) ? ARENA_ZEROED(owner, Lease, 1, &ignored) : NULL;
    if (lease && arena_adopt(owner, lease, end_lease, &ignored))
        range_cache_prefetch(source->object, ranges, count, is_due, lease);
}

size_t source_prefetch_window(void) {
    return range_cache_window(environment()->network->memory);
}

void source_prefetch_start(Source *source, uint64_t size) {
    if (!cached_object(source) || source->scan)
        return;
    lease_end(&source->lease);
    source->scan = &source->lease;
    ByteRange start = {source->decompressor ? source->position : 0, size};
    range_cache_prefetch(source->object, &start, 1, false, source->scan);
}

void source_expect_scan(Source *source) {
    source_prefetch_start(source, 0);
}

void source_note_footer(const Source *source, uint64_t size) {
    if (source->object)
        range_cache_note_footer(source->object, size);
}

bool source_read_ahead(const Source *source, uint64_t offset, uint64_t size,
                       const bool *is_enough) {
    // Linux fetches no more for one call than its usual window.
    const uint64_t step = 128 * KIB;
    TRY(!source->object);
    for (uint64_t done = 0; done < size; done += step) {
        TRY(!__atomic_load_n(is_enough, __ATOMIC_RELAXED));
        (void)posix_fadvise(source->descriptor, (off_t)(source->start + offset + done),
                            (off_t)MIN(step, size - done), POSIX_FADV_WILLNEED);
    }
    return true;
}
