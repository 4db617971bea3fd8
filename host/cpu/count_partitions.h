// The groups of a whole job, which threads share. They are split by key among many partitions, so
// that each is counted within a small part of the memory, and under a lock of its own.
//
// A partition only stores the blocks that it is handed, its *backlog*, until their keys repeat
// enough for counting to save memory. While nearly every row is a group of its own, they wait for
// the end of the scan. When memory runs short, a partition that has more than its share moves its
// backlog, or its counted groups, to runs on disk, and starts afresh.
#pragma once

#include "host/cpu/count_groups.h"
#include "host/cpu/count_runs.h"
#include "host/cpu/count_sketch.h"

// A partition's table knows a key by the tag's high bits. The low ones, scrambled by those, choose
// the partition: any tags spread evenly, and dense ones are dense in every table.
ALWAYS_INLINE size_t partition_of(uint64_t tag) {
    uint64_t scramble = (tag >> PARTITION_BITS) * 0x9E3779B97F4A7C15ULL >> (64 - PARTITION_BITS);
    return (tag ^ scramble) % PARTITIONS;
}

ALWAYS_INLINE uint64_t whole_tag(size_t partition, uint64_t high_bits) {
    return high_bits << PARTITION_BITS | partition_of(high_bits << PARTITION_BITS | partition);
}

typedef struct Backlog {
    RecordBlock *blocks;
    size_t words;
    size_t bytes;  // with the blocks' spare room
    TagRange tags; // it takes each record for a group
} Backlog;

typedef struct CountPartition {
    _Alignas(MEMORY_SLACK) pthread_mutex_t backlog_lock;
    Backlog backlog;
    size_t review_words; // at this size of the backlog, it is decided again whether to count it
    size_t counted;      // about how many groups earlier backlogs made
    bool is_counting;    // blocks are counted as they come
    Sketch sketch;       // of its tags so far; for serialised keys, of all the partitions'

    pthread_mutex_t groups_lock;
    CountedGroups groups;
    RunList runs;
} CountPartition;

typedef struct Partitions {
    CountPartition items[PARTITIONS];
    RecordLayout narrow;
    RecordLayout wide;
    BlockPool pool;
    size_t cheap_words; // a backlog may grow to this for speed's sake
    SpillFile file;
    size_t sharers; // a partition's share of the free memory is one in so many
    size_t run_bytes;
} Partitions;

// That of a counter's first records.
static inline const RecordLayout *first_layout(const Partitions *partitions) {
    return partitions->wide.keeps_text ? &partitions->wide : &partitions->narrow;
}

// The other members are set already.
void partitions_init(Partitions *partitions);
void partitions_free(Partitions *partitions);

// Takes a block of `records`. `sketch` is of all the serialised keys that the thread has queued.
// Unless it leaves NULL in `*block`, it has counted them, and the caller keeps the block.
MUST_USE bool partition_take(Partitions *partitions, size_t number, RecordBlock **block,
                             size_t records, const Sketch *sketch, BlockSupply *supply,
                             Error *error);

// Adds a group whose key is not serialised, however many rows it has.
MUST_USE bool partition_add_group(Partitions *partitions, const RecordLayout *layout, uint64_t tag,
                                  uint64_t *record, BlockSupply *supply, Error *error);

// ---- After the scan, each partition on one thread

// Of what is in memory.
typedef struct PartitionTotals {
    size_t records; // and slots: a measure of the work that is left
    size_t groups;  // roughly
    size_t bytes;
    bool has_spilled;
} PartitionTotals;

PartitionTotals partitions_total(const Partitions *partitions);

// Moves all that it holds to its runs.
MUST_USE bool partition_spill(Partitions *partitions, size_t number, BlockSupply *supply,
                              Error *error);

// Counts the backlog, and leaves all the groups in that layout.
MUST_USE bool partition_complete(Partitions *partitions, size_t number, const RecordLayout *layout,
                                 BlockSupply *supply, Error *error);

// Frees its records, but not their text.
void partition_clear(Partitions *partitions, size_t number);
