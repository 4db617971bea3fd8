#include "host/cpu/count_queues.h"
#include "host/cpu/count_buckets.h"

// A frequent key's rows would all be counted under one lock, so a hit on one is worth several.
enum { FREQUENT_ROWS = 64, FREQUENT_HITS = 6 };

#define QUEUE_SALT_MASK 0xFFFF0000U
_Static_assert(POOLED_BLOCK_WORDS <= ~QUEUE_SALT_MASK, "a slot has room for a record's place");

ALWAYS_INLINE bool has_room(const PartitionQueue *queue, size_t words) {
    return __builtin_expect(
        (uintptr_t)queue->end - (uintptr_t)queue->next >= words * sizeof *queue->next, true);
}

// `words` is 0 if there are no records.
ALWAYS_INLINE bool add_numbers(PartitionQueues *queues, size_t words, KeyedRecords groups,
                               Error *error) {
    for (size_t i = 0; i < groups.count; i++) {
        uint64_t tag = groups.tags[i], rows = words ? groups.records[i][0] : 1;
        if (__builtin_expect(rows > MOST_QUEUED_ROWS, false)) {
            TRY(partition_add_group(queues->partitions, queues->layout, tag, groups.records[i],
                                    queues->supply, error));
            continue;
        }
        PartitionQueue *queue = &queues->queues[partition_of(tag)];
        TRY(has_room(queue, MAX(words, 1)) ||
            queue_make_room(queues, partition_of(tag), MAX(words, 1), error));
        uint64_t *queued = queue->next;
        queue->next += MAX(words, 1);
        __builtin_prefetch(queued + words + LINE_WORDS, 1);
        queued[0] = (rows - 1) << COUNT_SHIFT | tag >> PARTITION_BITS;
        // In pairs, which may reach into the slack: a loop of single words would become a call.
        for (size_t word = 1; word < words; word += 2)
            memcpy(queued + word, groups.records[i] + word, 2 * sizeof *queued);
    }
    return true;
}

// There is room for it. A hash needs no scrambling to choose a partition.
ALWAYS_INLINE void append_serial(PartitionQueues *queues, uint64_t hash, const uint64_t *record,
                                 size_t words) {
    PartitionQueue *queue = &queues->queues[hash % PARTITIONS];
    uint64_t *queued = queue->next;
    queue->next += words;
    queue->records++;
    append_record(queued, record, words);
    sketch_add_hash(&queues->sketch, hash);
}

static bool add(PartitionQueues *queues, KeyedRecords groups, Error *error) {
    const RecordLayout layout = *queues->layout;
    if (!groups.records)
        return add_numbers(queues, 0, groups, error);
    if (!layout.serialised)
        return add_numbers(queues, layout.words, groups, error);
    for (size_t i = 0; i < groups.count; i++) {
        size_t words = record_words(&layout, groups.records[i]);
        size_t number = groups.tags[i] % PARTITIONS;
        TRY(has_room(&queues->queues[number], words) ||
            queue_make_room(queues, number, words, error));
        append_serial(queues, groups.tags[i], groups.records[i], words);
    }
    return true;
}

ALWAYS_INLINE Bucket *bucket_of(const PartitionQueues *queues, uint64_t hash) {
    return queues->buckets + ((hash % PARTITIONS << 32 | hash >> 32) * queues->buckets_each >> 32);
}

// The first queued record that may have the key, or NULL.
ALWAYS_INLINE uint64_t *likely_record(const PartitionQueues *queues, uint64_t hash) {
    const Bucket *bucket = bucket_of(queues, hash);
    unsigned found = bucket_find(bucket, salt_of(hash, QUEUE_SALT_MASK), QUEUE_SALT_MASK);
    TRY(found);
    return queues->queues[hash % PARTITIONS].block->words +
           (bucket->slots[__builtin_ctz(found)] & ~QUEUE_SALT_MASK);
}

ALWAYS_INLINE void remember_next(PartitionQueues *queues, uint64_t hash) {
    PartitionQueue *queue = &queues->queues[hash % PARTITIONS];
    Bucket *bucket = bucket_of(queues, hash);
    unsigned empty = bucket_find(bucket, 0, QUEUE_SALT_MASK);
    bucket->slots[empty ? (size_t)__builtin_ctz(empty) : queue->records % BUCKET_SLOTS] =
        salt_of(hash, QUEUE_SALT_MASK) | (uint32_t)(queue->next - queue->block->words);
    queue->has_slots = true;
}

static bool merge(PartitionQueues *queues, KeyedRecords groups, size_t *hits, Error *error) {
    const RecordLayout layout = *queues->layout;
    TRY(queues->buckets || queues_make_buckets(queues, error));
    uint64_t *targets[TILE_ROWS], *sources[TILE_ROWS];
    size_t found = 0, done = 0, frequent = 0;
    for (size_t i = 0; i < groups.count; i++)
        __builtin_prefetch(bucket_of(queues, groups.tags[i]));
    for (size_t i = 0; i < groups.count; i++) {
        uint64_t hash = groups.tags[i], *record = groups.records[i];
        uint64_t *queued = likely_record(queues, hash);
        if (queued && same_serial_key(record + layout.words, queued + layout.words)) {
            queued[0] += record[0];
            frequent += queued[0] >= FREQUENT_ROWS;
            targets[found] = queued;
            sources[found++] = record;
            continue;
        }
        size_t words = record_words(&layout, record);
        if (!has_room(&queues->queues[hash % PARTITIONS], words)) {
            // Some of the targets may be in the block that leaves.
            TRY(records_merge(&layout, targets + done, sources + done, found - done, &queues->text,
                              error) &&
                queue_make_room(queues, hash % PARTITIONS, words, error));
            done = found;
        }
        remember_next(queues, hash);
        append_serial(queues, hash, record, words);
    }
    *hits = MIN(found + (FREQUENT_HITS - 1) * frequent, groups.count);
    return records_merge(&layout, targets + done, sources + done, found - done, &queues->text,
                         error);
}

const QueueKernels ISA_NAME(queue_kernels) = {add, merge};
