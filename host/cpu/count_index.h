// Groups with serialised keys, for one thread at a time. The records stay in blocks, and a hash
// index of four bytes a slot finds them, so the part that is read at random mostly fits the cache.
#pragma once

#include "host/cpu/count_blocks.h"

enum { BUCKET_SLOTS = 8, GROUPS_PER_BUCKET = 5 };

// A slot is 0, or has a number in its low bits and above them a *salt*, which is part of the hash
// and never 0. A bucket is searched without a branch, and fills from its start.
typedef struct Bucket {
    _Alignas(BUCKET_SLOTS * sizeof(uint32_t)) uint32_t slots[BUCKET_SLOTS];
} Bucket;

// `(KeyIndex){.layout = layout}` is empty.
typedef struct KeyIndex {
    const RecordLayout *layout;
    Bucket *buckets; // their slots have the numbers of `groups`
    uint64_t **groups;
    size_t count;
    size_t capacity;
    bool finds_groups;   // the last records were not all new
    RecordBlock *blocks; // with the records that it has copied
    size_t block_bytes;
} KeyIndex;

static inline size_t index_bytes(const KeyIndex *index) {
    return index->capacity / GROUPS_PER_BUCKET * sizeof(Bucket) +
           index->capacity * sizeof *index->groups;
}

typedef struct KeyIndexKernels {
    // Makes room for so many groups in all.
    bool (*reserve)(KeyIndex *index, size_t groups, Error *error);
    // Adds records to their keys' groups. A new group gets a copy of its record, or without a
    // `supply` the record itself, which must then outlive the index. Meanwhile it prefetches what
    // lies `ahead` bytes after each.
    bool (*add)(KeyIndex *index, uint64_t *const *records, size_t count, intptr_t ahead,
                BlockSupply *supply, Arena *text, Error *error);
} KeyIndexKernels;

ISA_DECLARE(KeyIndexKernels, key_index_kernels)

// Lists the groups that have at least `least_rows`, among a tile's worth from `*next` on, and moves
// that on. False at the end.
bool index_list(const KeyIndex *index, size_t *next, uint64_t least_rows, RecordList *list);

// Leaves it empty and usable.
void index_free(KeyIndex *index, BlockPool *pool);
