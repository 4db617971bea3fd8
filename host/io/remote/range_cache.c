// An object's cached bytes are segments, which do not overlap and each take one request. Leases and
// reads are a segment's users.
//
//   wanted ──▶ fetching ──▶ ready ──▶ idle, once it has no user ──▶ freed, the oldest first
//
// Wanted segments have no memory yet, and start in order while there is room. A read starts what it
// needs at once, so prefetching can be too slow but is never in the way. Idle segments serve a
// second look at the same bytes, such as a job's next pass. When memory is short, a segment that
// has been read loses its bytes even while it is leased, and another read would fetch them again.
#include "host/io/remote/range_cache.h"

#include "host/base/threads.h"
#include "host/io/remote/range_request.h"
#include "host/io/remote/ranges.h"

// Enough to keep a core busy while requests take up to a tenth of a second.
#define WINDOW_BYTES_PER_CORE (32 * MIB)
#define WINDOW_MAX_BYTES (256 * MIB)
#define WINDOW_MIN_BYTES (2 * MIB)
#define SEGMENT_MAX_BYTES (4 * MIB)
#define MISS_MIN_BYTES 1024
#define SMALL_OBJECT_BYTES (64 * KIB)

typedef enum SegmentState {
    SEGMENT_WANTED,
    SEGMENT_FETCHING,
    SEGMENT_READY,
    SEGMENT_DROPPED,
    SEGMENT_FAILED
} SegmentState;

typedef struct CacheSegment CacheSegment;
typedef struct SegmentLinks {
    CacheSegment *previous;
    CacheSegment *next;
} SegmentLinks;

struct CacheSegment {
    RemoteObject *object;
    ByteRange range;
    SegmentState state;
    size_t users; // its request is one
    size_t readers;
    char *bytes;
    pthread_cond_t arrived;
    SegmentLinks neighbours; // in the object, by offset
    SegmentLinks queued;
    struct SegmentQueue *queue; // or NULL
};

typedef struct SegmentQueue {
    CacheSegment *first;
    CacheSegment *last;
    size_t bytes;
} SegmentQueue;

struct RangeCache {
    Memory *memory;
    size_t window;
    size_t segment_bytes; // at most

    pthread_mutex_t lock;
    SegmentQueue wanted;
    SegmentQueue spent; // read, and still leased
    SegmentQueue idle;
    size_t allocated;
    uint64_t footer_bytes; // 0 until one is noted
    bool has_stopped;
    Arena failures;
};

static RangeCache *lock_cache_of(const RemoteObject *object) {
    RangeCache *cache = object->network->cache;
    pthread_mutex_lock(&cache->lock);
    return cache;
}

// ---- Segments. All of this runs under the lock.

static void enqueue(SegmentQueue *queue, CacheSegment *segment) {
    segment->queued = (SegmentLinks){queue->last, NULL};
    *(queue->last ? &queue->last->queued.next : &queue->first) = segment;
    queue->last = segment;
    segment->queue = queue;
    queue->bytes += segment->range.size;
}

static void dequeue(CacheSegment *segment) {
    SegmentQueue *queue = segment->queue;
    if (!queue)
        return;
    segment->queue = NULL;
    SegmentLinks links = segment->queued;
    *(links.previous ? &links.previous->queued.next : &queue->first) = links.next;
    *(links.next ? &links.next->queued.previous : &queue->last) = links.previous;
    queue->bytes -= segment->range.size;
}

// The last that starts at or before `offset`, or NULL. Reads are mostly near each other.
static CacheSegment *segment_before(RemoteObject *object, uint64_t offset) {
    CacheSegment *segment = object->last_found ? object->last_found : object->segments;
    while (segment && segment->range.offset > offset)
        segment = segment->neighbours.previous;
    while (segment && segment->neighbours.next && segment->neighbours.next->range.offset <= offset)
        segment = segment->neighbours.next;
    return object->last_found = segment;
}

static CacheSegment *segment_after(const RemoteObject *object, const CacheSegment *before) {
    return before ? before->neighbours.next : object->segments;
}

static CacheSegment *add_segment(RangeCache *cache, RemoteObject *object, CacheSegment *before,
                                 ByteRange range, Error *error) {
    CacheSegment *segment = memory_allocate(cache->memory, sizeof *segment, error);
    TRY(segment);
    CacheSegment *after = segment_after(object, before);
    *segment = (CacheSegment){object, range, .users = 1, .arrived = PTHREAD_COND_INITIALIZER,
                              .neighbours = {before, after}};
    *(before ? &before->neighbours.next : &object->segments) = segment;
    if (after)
        after->neighbours.previous = segment;
    enqueue(&cache->wanted, segment);
    return segment;
}

static void free_bytes(RangeCache *cache, CacheSegment *segment) {
    dequeue(segment);
    cache->allocated -= segment->bytes ? segment->range.size : 0;
    memory_free(cache->memory, segment->bytes, segment->range.size);
    segment->bytes = NULL;
    segment->state = SEGMENT_DROPPED;
}

static void free_segment(RangeCache *cache, CacheSegment *segment) {
    RemoteObject *object = segment->object;
    SegmentLinks links = segment->neighbours;
    *(links.previous ? &links.previous->neighbours.next : &object->segments) = links.next;
    if (links.next)
        links.next->neighbours.previous = links.previous;
    object->last_found = links.previous;
    free_bytes(cache, segment);
    memory_free(cache->memory, segment, sizeof *segment);
}

static void trim_idle(RangeCache *cache, size_t bytes) {
    while (cache->idle.bytes > bytes)
        free_segment(cache, cache->idle.first);
}

// The job's own needs come first.
static bool has_spare_memory(const RangeCache *cache) {
    return memory_room(cache->memory) >= 4 * cache->window;
}

// For the segments that have users.
static bool has_room(const RangeCache *cache, size_t more, bool is_due) {
    size_t windows = !has_spare_memory(cache) ? 1 : is_due ? 4 : 2;
    return cache->allocated - cache->idle.bytes + more <= windows * cache->window;
}

static void trim(RangeCache *cache) {
    trim_idle(cache, has_spare_memory(cache) ? cache->window / 2 : cache->segment_bytes);
    while (cache->spent.bytes > cache->window / 2 && !has_room(cache, cache->window / 2, true))
        free_bytes(cache, cache->spent.first);
}

static void release(RangeCache *cache, CacheSegment *segment) {
    if (--segment->users)
        return;
    dequeue(segment);
    if (segment->state == SEGMENT_READY)
        enqueue(&cache->idle, segment);
    else
        free_segment(cache, segment);
}

// The segment that has the first byte of `range`. A new one takes as much of the range as it can.
static CacheSegment *acquire(RangeCache *cache, RemoteObject *object, ByteRange range,
                             Error *error) {
    CacheSegment *before = segment_before(object, range.offset);
    if (before && end_of(before->range) > range.offset) {
        if (!before->users++)
            dequeue(before);
        return before;
    }
    const CacheSegment *after = segment_after(object, before);
    uint64_t size = after ? MIN(range.size, after->range.offset - range.offset) : range.size;
    range.size = divide_up(size, divide_up(size, cache->segment_bytes));
    return add_segment(cache, object, before, range, error);
}

static bool give_memory(RangeCache *cache, CacheSegment *segment, Error *error) {
    if (!(segment->bytes = memory_allocate(cache->memory, segment->range.size, error))) {
        trim_idle(cache, 0);
        while (cache->spent.first)
            free_bytes(cache, cache->spent.first);
        TRY(segment->bytes = memory_allocate(cache->memory, segment->range.size, error));
    }
    cache->allocated += segment->range.size;
    dequeue(segment);
    return true;
}

static void record_failure(RangeCache *cache, RemoteObject *object, const Error *error) {
    static const Error out_of_memory = {.message = "out of memory"};
    if (object->failure)
        return;
    Error ignored, *copy = ARENA_ARRAY(&cache->failures, Error, 1, &ignored);
    object->failure = copy ? memcpy(copy, error, sizeof *copy) : &out_of_memory;
}

static bool check_failure(const RemoteObject *object, Error *error) {
    if (object->failure)
        *error = *object->failure;
    return !object->failure;
}

// ---- Fetching

static void start_wanted(RangeCache *cache);

static void on_fetched(void *context, const Error *failure) {
    CacheSegment *segment = context;
    RangeCache *cache = lock_cache_of(segment->object);
    if (failure)
        record_failure(cache, segment->object, failure);
    segment->state = failure ? SEGMENT_FAILED : SEGMENT_READY;
    pthread_cond_broadcast(&segment->arrived);
    release(cache, segment);
    start_wanted(cache);
    pthread_mutex_unlock(&cache->lock);
}

// False if there is no memory for its bytes.
static bool start_fetch(RangeCache *cache, CacheSegment *segment, bool can_wait, Error *error) {
    RemoteObject *object = segment->object;
    TRY(give_memory(cache, segment, error));
    RangeOrder order = {object, segment->range, segment->bytes, can_wait, on_fetched, segment};
    bool has_started = check_failure(object, error) && range_request_start(order, error);
    if (!has_started)
        record_failure(cache, object, error);
    segment->state = has_started ? SEGMENT_FETCHING : SEGMENT_FAILED;
    segment->users += has_started;
    return true;
}

// After anything that may have made or needed room.
static void start_wanted(RangeCache *cache) {
    trim(cache);
    Error ignored;
    for (CacheSegment *next; !cache->has_stopped && (next = cache->wanted.first);)
        if (!has_room(cache, next->range.size, false) || !start_fetch(cache, next, true, &ignored))
            return;
}

static bool is_absent(const CacheSegment *segment) {
    return segment->state == SEGMENT_WANTED || segment->state == SEGMENT_DROPPED;
}

// ---- Leases

static CacheSegment **segments_of(const Lease *lease, size_t *count) {
    *count = lease->segments.size / sizeof(CacheSegment *);
    return (CacheSegment **)lease->segments.data;
}

// It covers `range`, and a new segment at its end may reach on to `reach`.
static bool lease_range(RangeCache *cache, RemoteObject *object, ByteRange range, uint64_t reach,
                        Lease *lease, Error *error) {
    lease->cache = cache;
    for (uint64_t at = range.offset; at < end_of(range);) {
        CacheSegment **slot =
            (CacheSegment **)buffer_reserve(&lease->segments, sizeof *slot, error);
        TRY(slot && (*slot = acquire(cache, object, (ByteRange){at, reach - at}, error)));
        lease->segments.size += sizeof *slot;
        at = end_of((*slot)->range);
    }
    return true;
}

static void release_first(Lease *lease, size_t released) {
    size_t count;
    CacheSegment **segments = segments_of(lease, &count);
    for (size_t i = 0; i < released; i++)
        release(lease->cache, segments[i]);
    lease->segments.size -= released * sizeof *segments;
    if (released)
        memmove(segments, segments + released, lease->segments.size);
}

void lease_end(Lease *lease) {
    if (lease->segments.size) {
        pthread_mutex_lock(&lease->cache->lock);
        release_first(lease, lease->segments.size / sizeof(CacheSegment *));
        start_wanted(lease->cache);
        pthread_mutex_unlock(&lease->cache->lock);
    }
    buffer_free(&lease->segments);
}

void range_cache_prefetch(RemoteObject *object, ByteRange *ranges, size_t count, bool is_due,
                          Lease *lease) {
    if (!count)
        return;
    count = merge_ranges(ranges, count, object->size);
    RangeCache *cache = lock_cache_of(object);
    Error ignored;
    for (size_t i = 0; i < count; i++)
        if (!lease_range(cache, object, ranges[i], end_of(ranges[i]), lease, &ignored))
            break;
    CacheSegment **segments = segments_of(lease, &count);
    for (size_t i = 0; is_due && i < count; i++)
        if (is_absent(segments[i]) && has_room(cache, segments[i]->range.size, true))
            (void)start_fetch(cache, segments[i], false, &ignored);
    start_wanted(cache);
    pthread_mutex_unlock(&cache->lock);
}

// The distance ahead grows with that behind, so a job that soon has enough wastes little.
void range_cache_stream(RemoteObject *object, uint64_t offset, Lease *lease) {
    enum { GROWTH = 8 };
    RangeCache *cache = lock_cache_of(object);
    size_t count, passed = 0;
    CacheSegment **segments = segments_of(lease, &count);
    // Threads read their blocks out of order, and a header is read before the body that precedes
    // it.
    uint64_t behind = offset - MIN(offset, cache->window / 2);
    bool starts_again = count && offset + cache->window / 2 < segments[0]->range.offset;
    while (passed < count && (starts_again || end_of(segments[passed]->range) <= behind))
        passed++;
    uint64_t start = passed < count ? end_of(segments[count - 1]->range) : offset;
    release_first(lease, passed);
    uint64_t ahead = MIN(MAX(MIN(offset, cache->window) * GROWTH, 2 * MIB), cache->window);
    uint64_t end = MIN(offset + ahead, object->size);
    uint64_t reach = MIN(MAX(end, start + MIN(ahead, cache->segment_bytes)), object->size);
    Error ignored;
    if (start < end)
        (void)lease_range(cache, object, (ByteRange){start, end - start}, reach, lease, &ignored);
    start_wanted(cache);
    pthread_mutex_unlock(&cache->lock);
}

void range_cache_note_footer(RemoteObject *object, uint64_t size) {
    RangeCache *cache = lock_cache_of(object);
    // A table's footers differ a little. One that is far longer is soon forgotten.
    uint64_t old = cache->footer_bytes;
    cache->footer_bytes = MAX(size + size / 32, old - old / (size < old / 2 ? 4 : 256));
    pthread_mutex_unlock(&cache->lock);
}

void range_cache_prefetch_footer(RemoteObject *object, Lease *lease) {
    RangeCache *cache = lock_cache_of(object);
    uint64_t size = cache->footer_bytes ? cache->footer_bytes
                                        : MIN(MAX(object->size / 1024, 16 * KIB), 512 * KIB);
    const CacheSegment *last = segment_before(object, object->size);
    bool has_end = last && end_of(last->range) == object->size;
    pthread_mutex_unlock(&cache->lock);
    size = MIN(size, object->size);
    range_cache_prefetch(object, &(ByteRange){object->size - size, size}, !has_end, true, lease);
}

// ---- Reading

// Where a read that nobody foresaw may fetch up to. Each that follows on the last gets twice as
// much.
static uint64_t reach_of_miss(const RangeCache *cache, RemoteObject *object, ByteRange range) {
    uint64_t at = range.offset;
    for (const CacheSegment *segment = segment_before(object, at);
         segment && segment->range.offset <= at && at < end_of(range);
         segment = segment->neighbours.next)
        at = MAX(at, end_of(segment->range));
    if (at >= end_of(range))
        return end_of(range);
    ByteRange last = object->last_miss;
    uint64_t size = at == end_of(last) ? MIN(2 * last.size, cache->segment_bytes) : 0;
    if (at == 0 && object->size <= SMALL_OBJECT_BYTES)
        size = object->size;
    size = MAX(MAX(size, MISS_MIN_BYTES), end_of(range) - at);
    object->last_miss = (ByteRange){at, MIN(size, object->size - at)};
    return end_of(object->last_miss);
}

static bool await_segments(RangeCache *cache, CacheSegment **segments, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++)
        TRY(!is_absent(segments[i]) || start_fetch(cache, segments[i], false, error));
    for (size_t i = 0; i < count; i++) {
        while (segments[i]->state == SEGMENT_FETCHING)
            pthread_cond_wait(&segments[i]->arrived, &cache->lock);
        TRY(segments[i]->state == SEGMENT_READY || check_failure(segments[i]->object, error));
    }
    return true;
}

static bool read_piece(RemoteObject *object, ByteRange range, char *out, Error *error) {
    Lease lease = {0};
    RangeCache *cache = lock_cache_of(object);
    bool is_read =
        lease_range(cache, object, range, reach_of_miss(cache, object, range), &lease, error);
    size_t count;
    CacheSegment **segments = segments_of(&lease, &count);
    for (size_t i = 0; i < count; i++) {
        segments[i]->readers++;
        if (segments[i]->queue == &cache->spent)
            dequeue(segments[i]);
    }
    is_read = is_read && await_segments(cache, segments, count, error);
    pthread_mutex_unlock(&cache->lock);
    for (size_t i = 0; is_read && i < count; i++)
        copy_overlap(segments[i]->range, segments[i]->bytes, range, out);
    pthread_mutex_lock(&cache->lock);
    for (size_t i = 0; i < count; i++)
        if (!--segments[i]->readers && segments[i]->state == SEGMENT_READY)
            enqueue(&cache->spent, segments[i]);
    release_first(&lease, count);
    start_wanted(cache);
    pthread_mutex_unlock(&cache->lock);
    lease_end(&lease);
    return is_read;
}

bool range_cache_read(RemoteObject *object, ByteRange range, void *out, Error *error) {
    size_t step = object->network->cache->window / 4;
    for (uint64_t done = 0; done < range.size; done += step)
        TRY(read_piece(object, (ByteRange){range.offset + done, MIN(step, range.size - done)},
                       (char *)out + done, error));
    return true;
}

// ---- The rest

void range_cache_put(RemoteObject *object, uint64_t offset, Text bytes) {
    RangeCache *cache = lock_cache_of(object);
    assert(!object->segments);
    Error ignored;
    CacheSegment *segment =
        add_segment(cache, object, NULL, (ByteRange){offset, bytes.size}, &ignored);
    if (segment && give_memory(cache, segment, &ignored)) {
        memcpy(segment->bytes, bytes.data, bytes.size);
        segment->state = SEGMENT_READY;
    }
    if (segment)
        release(cache, segment);
    trim(cache);
    pthread_mutex_unlock(&cache->lock);
}

void range_cache_fail(RemoteObject *object, const Error *error) {
    RangeCache *cache = lock_cache_of(object);
    object->failure = NULL;
    record_failure(cache, object, error);
    pthread_mutex_unlock(&cache->lock);
}

bool range_cache_check(RemoteObject *object, Error *error) {
    RangeCache *cache = lock_cache_of(object);
    bool is_sound = check_failure(object, error);
    pthread_mutex_unlock(&cache->lock);
    return is_sound;
}

size_t range_cache_window(const Memory *memory) {
    size_t useful = MIN(MAX(available_cores(), 2) * WINDOW_BYTES_PER_CORE, WINDOW_MAX_BYTES);
    return MAX(MIN(memory_capacity(memory) / 20, useful), WINDOW_MIN_BYTES);
}

RangeCache *range_cache_open(Memory *memory, Error *error) {
    RangeCache *cache = memory_allocate(NULL, sizeof *cache, error);
    TRY(cache);
    size_t window = range_cache_window(memory);
    *cache = (RangeCache){memory, window, MIN(window / 4, SEGMENT_MAX_BYTES),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void range_cache_stop(RangeCache *cache) {
    if (!cache)
        return;
    pthread_mutex_lock(&cache->lock);
    cache->has_stopped = true;
    pthread_mutex_unlock(&cache->lock);
}

void range_cache_close(RangeCache *cache) {
    if (!cache)
        return;
    trim_idle(cache, 0);
    arena_free(&cache->failures);
    memory_free(NULL, cache, sizeof *cache);
}
