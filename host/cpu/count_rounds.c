#include "host/cpu/count_rounds.h"

#include "host/base/threads.h"
#include "host/cpu/count_results.h"

enum {
    MOST_SPLIT_WAYS = 32,
    DEEPEST_SPLIT = 12, // past which keys can only share their hashes
    CHUNK_GROUPS = 1 << 14,
    FORCED_SPLIT_GROUPS = 4,
};

#define LEAST_THREAD_BYTES (4 * MIB)
#define FORCED_ROUND_BYTES MIB

typedef struct SpilledPartition {
    CpuCounter *cpu;
    size_t number;
    unsigned depth; // how many splits it came of
    RunList runs;
} SpilledPartition;

struct CountRounds {
    CpuCounter *cpu;
    Memory *memory;
    bool is_forced;
    // Of the present round.
    uint64_t top;
    size_t thread_bytes; // for one partition's groups and their chunks
    size_t round_bytes;  // once its chunks take this much, no more partitions are begun

    pthread_mutex_t lock;
    Buffer waiting; // a stack of SpilledPartition
    Buffer chunks;
    size_t chunk_bytes;
};

static bool append_locked(CountRounds *rounds, Buffer *list, const void *item, size_t size,
                          Error *error) {
    pthread_mutex_lock(&rounds->lock);
    bool appended = buffer_append(list, item, size, error);
    pthread_mutex_unlock(&rounds->lock);
    return appended;
}

static bool add_waiting(CountRounds *rounds, const SpilledPartition *partition, Error *error) {
    return !partition->runs.last.size ||
           append_locked(rounds, &rounds->waiting, partition, sizeof *partition, error);
}

// One thread's work on a partition.
typedef struct Recount {
    CountRounds *rounds;
    SpilledPartition partition;
    ResultForm form;
    CountedGroups groups;
    BlockSupply *supply;
    Arena *results;
    Buffer run;
} Recount;

static RecordBlock *take_run(Recount *recount, Error *error) {
    return runs_take(&recount->partition.runs, &recount->partition.cpu->partitions.file,
                     &recount->run, error);
}

// ---- Splitting

typedef struct PartitionSplit {
    size_t ways;
    uint64_t seed;
    SpilledPartition parts[MOST_SPLIT_WAYS];
    RunWriter writers[MOST_SPLIT_WAYS];
} PartitionSplit;

static size_t way_of(const PartitionSplit *split, const RecordLayout *layout, KeyedRecords groups,
                     size_t i) {
    const uint64_t *key = layout->serialised ? groups.records[i] + layout->words : &groups.tags[i];
    uint64_t hash = split->seed;
    for (size_t word = 0, words = layout->serialised ? serial_key_words(key) : 1; word < words;
         word++)
        hash = hash_mix(hash, key[word]);
    return (hash >> 32) * split->ways >> 32;
}

static bool deal(PartitionSplit *split, const RecordLayout *layout, KeyedRecords groups,
                 Error *error) {
    uint8_t ways[TILE_ROWS];
    size_t ends[MOST_SPLIT_WAYS + 1] = {0};
    for (size_t i = 0; i < groups.count; i++)
        ends[(ways[i] = (uint8_t)way_of(split, layout, groups, i)) + 1]++;
    for (size_t way = 1; way < split->ways; way++)
        ends[way] += ends[way - 1];
    RecordList sorted;
    for (size_t i = 0; i < groups.count; i++) {
        size_t place = ends[ways[i]]++;
        sorted.tags[place] = layout->serialised ? 0 : groups.tags[i];
        sorted.records[place] = groups.records ? groups.records[i] : NULL;
    }
    for (size_t way = 0, first = 0; way < split->ways; first = ends[way++])
        TRY(run_writer_add(&split->writers[way], layout,
                           (KeyedRecords){ends[way] - first, sorted.tags + first,
                                          groups.records ? sorted.records + first : NULL},
                           error));
    return true;
}

static bool deal_all(Recount *recount, PartitionSplit *split, Error *error) {
    RecordList list;
    for (size_t next = 0; counted_list(&recount->groups, &next, 1, &list);)
        TRY(deal(split, recount->form.layout, listed_records(&list), error));
    counted_free(&recount->groups);
    while (recount->partition.runs.last.size) {
        RecordBlock *block = take_run(recount, error);
        TRY(block);
        for (size_t word = 0; word < block->used;)
            TRY(deal(split, block->layout, block_unpack(block, &word, &list), error));
    }
    for (size_t way = 0; way < split->ways; way++)
        TRY(run_writer_flush(&split->writers[way], error) &&
            add_waiting(recount->rounds, &split->parts[way], error));
    return true;
}

static bool split_partition(Recount *recount, size_t ways, Error *error) {
    const SpilledPartition *whole = &recount->partition;
    Partitions *partitions = &whole->cpu->partitions;
    PartitionSplit split = {MIN(ways, (size_t)MOST_SPLIT_WAYS), .seed = hash_mix(1, whole->depth)};
    size_t run_bytes = MIN(partitions->run_bytes, recount->rounds->thread_bytes / 4 / split.ways);
    for (size_t way = 0; way < split.ways; way++) {
        split.parts[way] = (SpilledPartition){whole->cpu, whole->number, .depth = whole->depth + 1};
        split.writers[way] =
            (RunWriter){&partitions->file, &split.parts[way].runs, .run_bytes = run_bytes};
    }
    bool done = deal_all(recount, &split, error);
    for (size_t way = 0; way < split.ways; way++)
        run_writer_free(&split.writers[way]);
    return done;
}

// ---- Writing

static bool keep_chunk(CountRounds *rounds, const Chunk *chunk, Error *error) {
    return !chunk->rows || append_locked(rounds, &rounds->chunks, chunk, sizeof *chunk, error);
}

static bool write_listed(const Recount *recount, Buffer *listed, Error *error) {
    Chunk chunk = {0};
    TRY(results_write(&recount->form, listed, recount->results, &chunk, error));
    listed->size = 0;
    return keep_chunk(recount->rounds, &chunk, error);
}

static bool write_groups(Recount *recount, Error *error) {
    enum { WORTH_RANKING = 8 };
    uint64_t top = recount->rounds->top;
    bool ranks = top && top < counted_most_groups(&recount->groups) / WORTH_RANKING;
    Ranking ranking = ranking_of(recount->form.cpu, recount->form.layout, top);
    Buffer *listed = &ranking.groups;
    size_t next = 0;
    bool done = true;
    for (bool has_more = true; done && has_more;) {
        done = results_collect(&recount->form, &recount->groups, recount->partition.number, &next,
                               &has_more, ranks ? &ranking : NULL, listed, error);
        if (done && (!has_more || (!ranks && listed->size >= CHUNK_GROUPS * sizeof(TaggedGroup))))
            done = write_listed(recount, listed, error);
    }
    ranking_free(&ranking);
    return done;
}

// ---- Counting

static bool is_too_large(const Recount *recount) {
    const CountRounds *rounds = recount->rounds;
    size_t groups = counted_most_groups(&recount->groups), bytes = counted_bytes(&recount->groups);
    if (groups < 2 || recount->partition.depth == DEEPEST_SPLIT)
        return false;
    if (rounds->is_forced && groups >> 4 * recount->partition.depth >= FORCED_SPLIT_GROUPS)
        return true;
    size_t chunks = groups * recount->form.row_bytes + (recount->form.has_text ? bytes : 0);
    // A table that grows needs its old slots and twice as many new ones.
    return bytes + MAX(chunks, 2 * table_bytes(&recount->groups.table)) > rounds->thread_bytes;
}

static bool reserve_groups(Recount *recount, double groups_per_record, Error *error) {
    TagRange tags = recount->partition.runs.tags;
    size_t bytes = recount->rounds->thread_bytes / 4;
    // A hash table may be as little as 5/16 full.
    size_t most = bytes / ((recount->form.layout->words + 1) * sizeof(uint64_t)) * 5 / 16;
    size_t likely = (size_t)(groups_per_record * (double)tags.groups) + 1;
    return counted_reserve(&recount->groups, tags, MIN(likely, most) + 1, bytes, error);
}

static bool recount_partition(Recount *recount, double *groups_per_record, Error *error) {
    const RunList *runs = &recount->partition.runs;
    TRY(reserve_groups(recount, *groups_per_record, error));
    for (uint64_t taken = 0; runs->last.size;) {
        taken += runs->last.size;
        RecordBlock *block = take_run(recount, error);
        TRY(block && counted_add_block(&recount->groups, block, false, recount->supply, error));
        if (is_too_large(recount))
            return split_partition(recount, 2 + 3 * runs->bytes / taken / 2, error);
    }
    *groups_per_record = (double)counted_most_groups(&recount->groups) / (double)runs->tags.groups;
    return write_groups(recount, error);
}

// `chunk_bytes` is what the thread has added to the round since it last asked.
static bool take_waiting(CountRounds *rounds, size_t chunk_bytes, SpilledPartition *partition) {
    pthread_mutex_lock(&rounds->lock);
    rounds->chunk_bytes += chunk_bytes;
    bool takes = rounds->waiting.size && rounds->chunk_bytes <= rounds->round_bytes;
    if (takes) {
        rounds->waiting.size -= sizeof *partition;
        *partition = *(SpilledPartition *)(rounds->waiting.data + rounds->waiting.size);
    }
    pthread_mutex_unlock(&rounds->lock);
    return takes;
}

static bool fill_round(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    CountRounds *rounds = context;
    Recount recount = {.rounds = rounds,
                       .results = &rounds->cpu->results[index],
                       .run = {.memory = rounds->memory}};
    double groups_per_record = 1;
    bool done = true;
    for (size_t reported = 0, held = 0;
         done && take_waiting(rounds, held - reported, &recount.partition);
         reported = held, held = arena_bytes(recount.results)) {
        CpuCounter *cpu = recount.partition.cpu;
        recount.form = result_form_of(cpu);
        recount.supply = &cpu->supplies[index];
        // Runs of counted groups are in the order of their table's slots.
        recount.groups = counted_groups_of(recount.form.layout, &cpu->partitions.pool,
                                           hash_mix(2, recount.partition.depth));
        done = recount_partition(&recount, &groups_per_record, error);
        counted_free(&recount.groups);
    }
    buffer_free(&recount.run);
    return done;
}

bool rounds_next(CountRounds *rounds, uint64_t top, Groups *groups, Error *error) {
    CpuCounter *cpu = rounds->cpu;
    for (unsigned i = 0; i < cpu->threads; i++)
        arena_free(&cpu->results[i]);
    size_t bytes = round_memory(rounds->memory);
    unsigned threads = (unsigned)MAX(MIN(bytes / LEAST_THREAD_BYTES, cpu->threads), 1U);
    rounds->top = top;
    rounds->round_bytes = rounds->is_forced ? FORCED_ROUND_BYTES : bytes / 4;
    rounds->thread_bytes = MAX(bytes / 4 * 3 / threads, MIB);
    rounds->chunks.size = rounds->chunk_bytes = 0;
    TRY(parallel_for(threads, threads, fill_round, rounds, error));
    if (!rounds->waiting.size) {
        Chunk untagged = {0};
        TRY(results_write_untagged(cpu, cpu->results, &untagged, error) &&
            keep_chunk(rounds, &untagged, error));
        for (CpuCounter *each = cpu; each; each = each->packed) {
            partitions_free(&each->partitions);
            cpu_free_blocks(each);
        }
    }
    *groups = (Groups){(Chunk *)rounds->chunks.data, rounds->chunks.size / sizeof(Chunk),
                       rounds->waiting.size > 0};
    return true;
}

static bool spill_partition(void *context, size_t number, unsigned thread, Error *error) {
    CpuCounter *cpu = context;
    return partition_spill(&cpu->partitions, number, &cpu->supplies[thread], error);
}

bool rounds_start(CpuCounter *cpu, Error *error) {
    Memory *memory = cpu->arena.memory;
    CountRounds *rounds = cpu->rounds = ARENA_ARRAY(&cpu->arena, CountRounds, 1, error);
    TRY(rounds);
    *rounds = (CountRounds){.cpu = cpu,
                            .memory = memory,
                            .is_forced = memory && memory->always_spills,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .waiting = {.memory = memory},
                            .chunks = {.memory = memory}};
    for (CpuCounter *each = cpu; each; each = each->packed) {
        Partitions *partitions = &each->partitions;
        TRY(parallel_for(PARTITIONS, each->threads, spill_partition, each, error));
        cpu_free_blocks(each);
        for (size_t i = 0; i < PARTITIONS; i++)
            TRY(add_waiting(rounds, &(SpilledPartition){each, i, 0, partitions->items[i].runs},
                            error));
    }
    return true;
}

void rounds_free(CountRounds *rounds) {
    buffer_free(&rounds->waiting);
    buffer_free(&rounds->chunks);
}
