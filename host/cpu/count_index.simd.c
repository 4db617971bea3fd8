#include "host/cpu/count_buckets.h"

enum { MOST_GROUPS = 1 << 30, STAGE_RECORDS = 64 };

static size_t bucket_count(const KeyIndex *index) {
    return index->capacity / GROUPS_PER_BUCKET;
}

// What searching an index needs, to keep in registers.
typedef struct Probe {
    Bucket *buckets;
    size_t bucket_count;
    uint64_t **groups;
    uint32_t salt_mask;
    size_t key_word;
} Probe;

static Probe probe_of(const KeyIndex *index) {
    return (Probe){index->buckets, bucket_count(index), index->groups,
                   ~(uint32_t)low_bits(bit_width(index->capacity)), index->layout->words};
}

ALWAYS_INLINE Bucket *home_bucket(Probe probe, uint64_t hash) {
    return probe.buckets + ((hash >> 32) * probe.bucket_count >> 32);
}

// The record of the key's group, or else NULL and the slot for it.
ALWAYS_INLINE uint64_t *find_group(Probe probe, uint64_t hash, const uint64_t *serial_key,
                                   uint32_t **slot) {
    uint32_t salt = salt_of(hash, probe.salt_mask);
    for (Bucket *bucket = home_bucket(probe, hash);;) {
        for (unsigned found = bucket_find(bucket, salt, probe.salt_mask); found;
             found &= found - 1) {
            uint64_t *group = probe.groups[bucket->slots[__builtin_ctz(found)] ^ salt];
            if (same_serial_key(serial_key, group + probe.key_word))
                return group;
        }
        unsigned empty = bucket_find(bucket, 0, probe.salt_mask);
        if (__builtin_expect(empty != 0, true)) {
            *slot = &bucket->slots[__builtin_ctz(empty)];
            return NULL;
        }
        if (++bucket == probe.buckets + probe.bucket_count)
            bucket = probe.buckets;
    }
}

// Hashes the keys, and fetches their buckets and then the records that are likely to be theirs.
// `hints` is false if they are likely to be new.
ALWAYS_INLINE void fetch_ahead(Probe probe, uint64_t *const *records, size_t count, bool hints,
                               uint64_t *restrict hashes) {
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_serial_key(records[i] + probe.key_word);
        __builtin_prefetch(home_bucket(probe, hashes[i]), 1);
    }
    for (size_t i = 0; hints && i < count; i++) {
        const Bucket *bucket = home_bucket(probe, hashes[i]);
        unsigned found = bucket_find(bucket, salt_of(hashes[i], probe.salt_mask), probe.salt_mask);
        uint32_t slot = bucket->slots[__builtin_ctz(found | 1 << (BUCKET_SLOTS - 1))];
        const uint64_t *group = probe.groups[slot & ~probe.salt_mask & -(uint32_t)(found != 0)];
        __builtin_prefetch(group, 1);
        __builtin_prefetch(group + probe.key_word + (uint8_t)records[i][probe.key_word] - 1);
    }
}

static bool reserve(KeyIndex *index, size_t groups, Error *error) {
    if (groups <= index->capacity)
        return true;
    if (groups > MOST_GROUPS)
        return FAIL(error, "there are too many groups; count by fewer columns");
    KeyIndex grown = *index;
    grown.capacity =
        round_up(MAX(groups, MIN(index->capacity * 3 / 2, (size_t)MOST_GROUPS)), GROUPS_PER_BUCKET);
    TRY(grown.buckets = memory_allocate(index->layout->memory, index_bytes(&grown), error));
    grown.groups = (uint64_t **)(grown.buckets + bucket_count(&grown));
    memset(grown.buckets, 0, bucket_count(&grown) * sizeof(Bucket));
    Probe probe = probe_of(&grown);
    for (size_t first = 0; first < index->count; first += STAGE_RECORDS) {
        size_t count = MIN(index->count - first, (size_t)STAGE_RECORDS);
        uint64_t hashes[STAGE_RECORDS];
        fetch_ahead(probe, index->groups + first, count, false, hashes);
        for (size_t i = 0; i < count; i++) {
            uint64_t *group = grown.groups[first + i] = index->groups[first + i];
            uint32_t *slot = NULL;
            if (!find_group(probe, hashes[i], group + probe.key_word, &slot))
                *slot = salt_of(hashes[i], probe.salt_mask) | (uint32_t)(first + i);
        }
    }
    memory_free(index->layout->memory, index->buckets, index_bytes(index));
    *index = grown;
    return true;
}

// Each block is twice the last, up to the usual size, so that few groups take little room.
static uint64_t *copy_record(KeyIndex *index, const uint64_t *record, BlockSupply *supply,
                             Error *error) {
    size_t words = record_words(index->layout, record);
    RecordBlock *block = index->blocks;
    if (!block || block->room - block->used < words) {
        size_t room = MIN(2 * (block ? block->room : words), supply->pool->usual_words);
        TRY(block = block_new(supply, index->layout, MAX(room, words), error));
        block->next = index->blocks;
        index->blocks = block;
        index->block_bytes += block->room * sizeof *block->words;
    }
    uint64_t *copy = block->words + block->used;
    block->used += words;
    append_record(copy, record, words);
    return copy;
}

static bool add_stage(KeyIndex *index, uint64_t *const *records, size_t count, intptr_t ahead,
                      BlockSupply *supply, Arena *text, Error *error) {
    const RecordLayout *layout = index->layout;
    TRY(reserve(index, index->count + count, error));
    Probe probe = probe_of(index);
    uint64_t hashes[STAGE_RECORDS], *targets[STAGE_RECORDS], *sources[STAGE_RECORDS];
    size_t merges = 0, groups = index->count;
    fetch_ahead(probe, records, count, index->finds_groups, hashes);
    for (size_t i = 0; i < count; i++) {
        const char *later = (const char *)records[i] + ahead;
        __builtin_prefetch(later, 0, 2);
        __builtin_prefetch(later + MEMORY_SLACK, 0, 2);
        uint32_t *slot = NULL;
        uint64_t *group = find_group(probe, hashes[i], records[i] + probe.key_word, &slot);
        if (!group) {
            TRY(group = supply ? copy_record(index, records[i], supply, error) : records[i]);
            *slot = salt_of(hashes[i], probe.salt_mask) | (uint32_t)groups;
            probe.groups[groups++] = group;
            if (!layout->keeps_text)
                continue;
            // Merging gives it a copy of the text.
            memset(group, 0, layout->words * sizeof *group);
        }
        group[0] += records[i][0];
        targets[merges] = group;
        sources[merges++] = records[i];
    }
    index->count = groups;
    index->finds_groups = merges > 1;
    return records_merge(layout, targets, sources, merges, text, error);
}

static bool add(KeyIndex *index, uint64_t *const *records, size_t count, intptr_t ahead,
                BlockSupply *supply, Arena *text, Error *error) {
    assert(supply || !index->layout->keeps_text);
    for (size_t first = 0; first < count; first += STAGE_RECORDS)
        TRY(add_stage(index, records + first, MIN(count - first, (size_t)STAGE_RECORDS), ahead,
                      supply, text, error));
    return true;
}

const KeyIndexKernels ISA_NAME(key_index_kernels) = {reserve, add};
