#include "host/cpu/count_partitions.h"

void partitions_init(Partitions *partitions) {
    const RecordLayout *layout = first_layout(partitions);
    partitions->file.memory = layout->memory;
    for (size_t i = 0; i < PARTITIONS; i++)
        partitions->items[i] =
            (CountPartition){.backlog_lock = PTHREAD_MUTEX_INITIALIZER,
                             // Queued text belongs to its chunk.
                             .is_counting = layout->keeps_text,
                             .groups_lock = PTHREAD_MUTEX_INITIALIZER,
                             .groups = counted_groups_of(layout, &partitions->pool, 0)};
}

void partition_clear(Partitions *partitions, size_t number) {
    CountPartition *partition = &partitions->items[number];
    blocks_free(&partitions->pool, partition->backlog.blocks);
    partition->backlog = (Backlog){0};
    counted_clear(&partition->groups);
}

void partitions_free(Partitions *partitions) {
    for (size_t i = 0; i < PARTITIONS; i++) {
        partition_clear(partitions, i);
        counted_free(&partitions->items[i].groups);
    }
    spill_close(&partitions->file);
}

// ---- Spilling

// Whether a partition's backlog, or its groups, should go to disk. The partitions grow alike, so
// this keeps them all within as much memory as is still free, whatever else the job holds.
static bool is_too_large(const Partitions *partitions, size_t bytes) {
    const Memory *memory = partitions->file.memory;
    if (memory && memory->always_spills)
        return bytes > 0;
    size_t room = memory_room(memory);
    return bytes > room / partitions->sharers && room < memory_capacity(memory) / 2;
}

// Adds a backlog to the partition's runs, and with `takes_groups` moves its groups there. It needs
// the groups' lock.
static bool spill(Partitions *partitions, CountPartition *partition, Backlog backlog,
                  bool takes_groups, BlockSupply *supply, Error *error) {
    CountedGroups *groups = &partition->groups;
    RunWriter writer = {&partitions->file, &partition->runs, partitions->run_bytes,
                        .pending = {{.block = supply->run}}};
    bool done =
        !backlog.blocks || run_writer_add_blocks(&writer, backlog.blocks, backlog.tags, error);
    RecordList list;
    for (size_t next = 0; done && takes_groups && counted_list(groups, &next, 1, &list);)
        done = run_writer_add(&writer, groups->table.layout, listed_records(&list), error);
    done = done && run_writer_flush(&writer, error);
    supply->run = writer.pending->block;
    supply->run.size = 0;
    writer.pending->block = (Buffer){0};
    run_writer_free(&writer);
    if (takes_groups)
        counted_free(groups);
    return done;
}

// What has left for the disk no longer tells whether keys repeat in memory.
static void start_afresh(const Partitions *partitions, CountPartition *partition) {
    partition->review_words = partition->counted = 0;
    partition->is_counting = partitions->wide.keeps_text;
    partition->sketch = (Sketch){0};
}

// Spills `excess`, and the groups if they are too large. It needs the groups' lock, which comes
// before the backlog's.
static bool relieve(Partitions *partitions, CountPartition *partition, Backlog excess,
                    BlockSupply *supply, Error *error) {
    bool takes_groups = is_too_large(partitions, counted_bytes(&partition->groups));
    if (takes_groups) {
        pthread_mutex_lock(&partition->backlog_lock);
        start_afresh(partitions, partition);
        pthread_mutex_unlock(&partition->backlog_lock);
    }
    return (!takes_groups && !excess.blocks) ||
           spill(partitions, partition, excess, takes_groups, supply, error);
}

bool partition_spill(Partitions *partitions, size_t number, BlockSupply *supply, Error *error) {
    CountPartition *partition = &partitions->items[number];
    TRY(spill(partitions, partition, partition->backlog, true, supply, error));
    partition_clear(partitions, number);
    return true;
}

// ---- The backlog

static void add_to_backlog(CountPartition *partition, RecordBlock *block, size_t records,
                           const Sketch *sketch) {
    Backlog *backlog = &partition->backlog;
    TagRange tags = backlog->blocks ? backlog->tags : (TagRange){0, UINT64_MAX, 0};
    if (block->layout->serialised) {
        sketch_merge(&partition->sketch, sketch);
        tags.groups += records;
    } else {
        for (size_t word = 0, words = block->layout->words, end = block->used; word < end;
             word += words) {
            uint64_t tag = block->words[word] & low_bits(COUNT_SHIFT);
            range_add(&tags, tag);
            sketch_add_number(&partition->sketch, tag);
        }
    }
    block->next = backlog->blocks;
    *backlog = (Backlog){block, backlog->words + block->used,
                         backlog->bytes + block->room * sizeof *block->words, tags};
}

// Hashes give each partition an equal share of the keys, however the rows are skewed.
static size_t estimated_groups(const Partitions *partitions, const CountPartition *partition) {
    return divide_up(sketch_estimate(&partition->sketch),
                     partitions->wide.serialised ? PARTITIONS : 1);
}

// `records` includes the groups of earlier backlogs.
static bool is_due(const Partitions *partitions, Backlog backlog, size_t records, size_t groups) {
    // An index reads three places for a record, so it waits for enough to repay caching those.
    if (partitions->wide.serialised)
        return records > (backlog.words < partitions->cheap_words ? 5 : 2) * groups;
    // A hash table is at most 5/8 full, so up to there the backlog is the smaller. An array is
    // worth having as soon as the keys are seen to repeat.
    bool is_dense = (backlog.tags.greatest - backlog.tags.least) / PARTITION_ARRAY_WASTE < groups;
    return is_dense ? 4 * records > 5 * groups : 5 * records > 8 * groups;
}

// Returns the backlog, which it takes away, if it is time to count it.
static Backlog review_backlog(const Partitions *partitions, CountPartition *partition) {
    Backlog backlog = partition->backlog;
    if (backlog.words < partition->review_words)
        return (Backlog){0};
    partition->review_words = backlog.words + backlog.words / 16;
    size_t groups = estimated_groups(partitions, partition);
    size_t records = partition->counted + backlog.tags.groups;
    if (!is_due(partitions, backlog, records, groups))
        return (Backlog){0};
    partition->backlog = (Backlog){0};
    partition->review_words = backlog.words / 2;
    partition->counted = groups;
    partition->is_counting = !partitions->wide.serialised;
    return backlog;
}

// With the earlier ones, its records make about so many `groups`.
static bool count_backlog(CountPartition *partition, Backlog backlog, size_t groups, bool outlives,
                          BlockSupply *supply, Error *error) {
    if (!backlog.blocks)
        return true;
    TRY(counted_widen(&partition->groups, backlog.blocks->layout, supply, error) &&
        counted_reserve(&partition->groups, backlog.tags, groups, SIZE_MAX, error));
    for (RecordBlock *block = backlog.blocks; block; block = block->next)
        TRY(counted_add_block(&partition->groups, block, outlives, supply, error));
    return true;
}

bool partition_take(Partitions *partitions, size_t number, RecordBlock **block, size_t records,
                    const Sketch *sketch, BlockSupply *supply, Error *error) {
    CountPartition *partition = &partitions->items[number];
    Backlog due = {0}, excess = {0};
    pthread_mutex_lock(&partition->backlog_lock);
    if (!partition->is_counting) {
        add_to_backlog(partition, *block, records, sketch);
        *block = NULL;
        due = review_backlog(partitions, partition);
        if (is_too_large(partitions, partition->backlog.bytes)) {
            excess = partition->backlog;
            partition->backlog = (Backlog){0};
            start_afresh(partitions, partition);
        }
    }
    size_t groups = partition->counted;
    pthread_mutex_unlock(&partition->backlog_lock);
    if (!*block && !due.blocks && !excess.blocks)
        return true;

    pthread_mutex_lock(&partition->groups_lock);
    bool done = (*block ? counted_add_block(&partition->groups, *block, false, supply, error)
                        : count_backlog(partition, due, groups, false, supply, error)) &&
                relieve(partitions, partition, excess, supply, error);
    pthread_mutex_unlock(&partition->groups_lock);
    blocks_free(&partitions->pool, due.blocks);
    blocks_free(&partitions->pool, excess.blocks);
    return done;
}

bool partition_add_group(Partitions *partitions, const RecordLayout *layout, uint64_t tag,
                         uint64_t *record, BlockSupply *supply, Error *error) {
    CountPartition *partition = &partitions->items[partition_of(tag)];
    tag >>= PARTITION_BITS;
    pthread_mutex_lock(&partition->groups_lock);
    bool done =
        counted_add(&partition->groups, layout, (KeyedRecords){1, &tag, &record}, supply, error) &&
        relieve(partitions, partition, (Backlog){0}, supply, error);
    pthread_mutex_unlock(&partition->groups_lock);
    return done;
}

// ---- After the scan

PartitionTotals partitions_total(const Partitions *partitions) {
    PartitionTotals totals = {0};
    for (const CountPartition *each = partitions->items; each < partitions->items + PARTITIONS;
         each++) {
        size_t waiting = each->backlog.tags.groups;
        totals.records += each->groups.table.slots + each->groups.index.count + waiting;
        totals.groups += counted_most_groups(&each->groups) +
                         (waiting ? MIN(waiting, estimated_groups(partitions, each)) : 0);
        totals.bytes += counted_bytes(&each->groups) + each->backlog.bytes;
        totals.has_spilled |= each->runs.last.size > 0;
    }
    return totals;
}

bool partition_complete(Partitions *partitions, size_t number, const RecordLayout *layout,
                        BlockSupply *supply, Error *error) {
    CountPartition *partition = &partitions->items[number];
    return counted_widen(&partition->groups, layout, supply, error) &&
           (!partition->backlog.blocks ||
            count_backlog(partition, partition->backlog, estimated_groups(partitions, partition),
                          true, supply, error));
}
