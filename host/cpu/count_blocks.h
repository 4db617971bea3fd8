// Blocks of records, which pass from a thread's queues to a partition without being copied. Those
// of the usual size are cut from huge pages, and used again and again.
#pragma once

#include <pthread.h>

#include "host/cpu/count_records.h"

// With its header and slack, a block has an odd number of lines, so that the ends of a thread's
// queues do not all fall in one set of the cache.
enum { POOLED_BLOCK_WORDS = 2048 - LINE_WORDS };

enum { PARTITION_BITS = 8, PARTITIONS = 1 << PARTITION_BITS };

// In a block, a record without a serialised key has its tag in its first word, less the bits that
// chose its partition, and above that its count less one.
enum { COUNT_SHIFT = 64 - PARTITION_BITS, MOST_QUEUED_ROWS = PARTITIONS };

// MEMORY_SLACK bytes after its room may be written.
typedef struct RecordBlock {
    struct RecordBlock *next;
    struct RecordBlock *next_list; // in the pool
    const RecordLayout *layout;
    size_t used, room;    // in words
    bool has_long_counts; // only in a run: each count has its word, and the tag follows the record
    _Alignas(MEMORY_SLACK) uint64_t words[];
} RecordBlock;

// Threads share it.
typedef struct BlockPool {
    pthread_mutex_t lock;
    RecordBlock *spare; // short lists, so that the lock is seldom taken
    size_t usual_words; // POOLED_BLOCK_WORDS, or fewer if memory is short
    Memory *memory;
} BlockPool;

typedef struct BlockSlab BlockSlab;

// One thread's way to the pool. `(BlockSupply){.pool = pool}` is ready.
typedef struct BlockSupply {
    _Alignas(MEMORY_SLACK) BlockPool *pool;
    RecordBlock *spare;
    BlockSlab *slabs;  // the newest first
    size_t slab_used;  // of that one
    size_t slab_bytes; // of them all
    Buffer run;        // kept for the thread's next spill, whose pages are then warm
} BlockSupply;

// An empty one.
MUST_USE RecordBlock *block_new(BlockSupply *supply, const RecordLayout *layout, size_t room,
                                Error *error);

// Gives some records from word number `*next` on, each only once, and moves that on.
KeyedRecords block_unpack(RecordBlock *block, size_t *next, RecordList *list);

// Frees a list of them.
void blocks_free(BlockPool *pool, RecordBlock *blocks);

// Only once no thread will use the pool or any of its blocks again.
void supply_free(BlockSupply *supply);
