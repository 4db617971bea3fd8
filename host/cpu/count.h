// The CPU's GROUP BY: the counter operations of backend.h, and the state that they share.
//
// A chunk's rows reach their groups through up to three stages, each of which takes what it can:
//   1. If the chunk's key codes have few combinations, its rows are aggregated in an array indexed
//      by combination, and only those groups go on (count_codes.h).
//   2. Rows become records (count_records.h) with 64-bit tags (count_keys.h, count_packing.h), and
//      the thread pre-aggregates them without locks, for as long as that pays (count_worker.h).
//   3. What is left is queued in blocks for one of 256 partitions, chosen by the tag
//      (count_queues.h). A partition only stores them until their keys repeat enough
//      (count_partitions.h), and then counts them (count_groups.h). If memory runs short, it
//      moves them to disk (count_runs.h).
// At the end, count_finish.c completes the partitions one by one, and writes out their groups
// (count_results.h) or those that count_top.c has kept for --top. Groups that do not fit in memory
// leave through count_rounds.h instead.
#pragma once

#include "host/backend/backend.h"
#include "host/cpu/count_worker.h"

typedef struct CountRounds CountRounds;

typedef struct CpuCounter {
    Partitions partitions;
    const CounterShape *shape;
    KeyFormat format;
    unsigned threads;
    CountWorker **workers;         // for each executor, once it has counted
    pthread_mutex_t *worker_locks; // since `add_groups` borrows the workers
    CountRounds *rounds;           // once it has begun to finish from the disk
    BlockSupply *supplies;         // for each executor, and then for each thread that finishes
    Arena *results;                // for each thread that finishes
    Arena arena;                   // holds this
    // Optional: a counter of the keys that fit in one number, which has their `fields`.
    struct CpuCounter *packed;
    bool is_packed;
    KeyField fields[MOST_PACKED_KEYS];
} CpuCounter;

MUST_USE Counter *cpu_open_counter(Backend *backend, const CounterShape *shape, Error *error);
void cpu_close_counter(Counter *counter);
MUST_USE bool cpu_count(Executor *executor, Counter *counter, const CountTask *tasks, size_t count,
                        Error *error);
MUST_USE bool cpu_finish_counter(Counter *counter, uint64_t top, Groups *groups, Error *error);
MUST_USE bool cpu_add_groups(Counter *counter, const Groups *partial, Error *error);

// The caller holds its lock.
MUST_USE CountWorker *cpu_worker(CpuCounter *cpu, unsigned number, Error *error);

// Gives the pool's memory back, once none of its blocks is in use.
void cpu_free_blocks(CpuCounter *cpu);
