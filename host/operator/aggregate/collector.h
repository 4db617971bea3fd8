// Gathers all the items of each group, for a result that no running total can give. An *item* is a
// few words.
//
// Each chunk becomes a *segment*, in which the items of a key lie together as a *run*, and the runs
// are ordered by one of 256 partitions of the keys. So an item takes only its own bytes, and no
// thread waits for another. A segment stays in memory while there is room, and else is spilled. At
// the end each partition finds its groups among its runs' keys, and copies their items together.
#pragma once

#include "host/backend/backend.h"
#include "host/cpu/count_keys.h"
#include "host/spill/spill_file.h"

enum { RUN_PARTITIONS = 256 };

// A run's record is a word with its number of items below 32 bits of its key's hash, and then the
// serialised key. The items of all the runs follow the last record.
typedef struct Segment {
    struct Segment *next;
    const uint64_t *words; // NULL if it was spilled
    SpillExtent extent;
    uint32_t records[RUN_PARTITIONS + 1]; // the word at which each partition's start
    uint32_t items[RUN_PARTITIONS + 1];   // and the item
} Segment;

typedef struct ItemRun {
    const Segment *segment;
    uint32_t first;
    uint32_t count;
} ItemRun;

typedef struct Collector {
    const Type *key_types;
    KeyFormat format;
    size_t item_words;
    Memory *memory;
    SpillFile file;
    pthread_mutex_t lock; // for the rest
    Arena arena;
    Segment *segments;
    uint64_t item_count;
} Collector;

// It takes the keys of the shape, which outlive it. All zero, a collector may be freed too.
void collector_init(Collector *collector, const CounterShape *shape, size_t item_words,
                    Memory *memory);
void collector_free(Collector *collector);

// On any thread. There is an item for each row of `keys`, but only those in `present` count, unless
// that is NULL.
MUST_USE bool collector_add(Collector *collector, const Chunk *keys, const uint64_t *items,
                            const uint64_t *present, Arena *scratch, Error *error);

// Some words of a segment: where they lie, or else as read into `room`.
MUST_USE const uint64_t *segment_words(const Collector *collector, const Segment *segment,
                                       size_t first, size_t count, Buffer *room, Error *error);
MUST_USE const uint64_t *run_items(const Collector *collector, ItemRun run, Buffer *room,
                                   Error *error);

// ---- The end, which is in collector_finish.c

// A group that is too large for one thread, so that its items stay where they are.
typedef struct LargeGroup {
    const Collector *collector;
    const ItemRun *runs;
    size_t run_count;
    unsigned threads;
    size_t budget; // the bytes that work on it may take
} LargeGroup;

// Visits all its items, side by side.
typedef void ItemVisitor(void *context, const uint64_t *items, size_t count, unsigned thread);
MUST_USE bool large_group_scan(const LargeGroup *group, ItemVisitor *visit, void *context,
                               Error *error);

// Makes a group's results, which are numbers or NULL, from its items.
typedef struct Reducer {
    Type type;
    size_t result_count;
    // On any thread. It may overwrite the items, and as many words at `spare`.
    void (*reduce)(const void *context, uint64_t *items, size_t count, uint64_t *spare,
                   Value *results);
    // NULL if groups have few items.
    bool (*reduce_large)(const void *context, const LargeGroup *group, Arena *scratch,
                         Value *results, Error *error);
    const void *context;
} Reducer;

// Once, after the last add. Each group that has items is visited once: its keys, and its results.
MUST_USE bool collector_finish(Collector *collector, const Reducer *reducer,
                               const GroupVisitor *visitor, Error *error);
