// The CPU's counter: the operations of backend.h, and the state that they share.
#pragma once

#include "host/backend/backend.h"
#include "host/cpu/count_worker.h"

typedef struct CpuCounter {
    Partition partitions[PARTITIONS + 1];
    const CounterShape *shape;
    RecordLayout layout;
    unsigned threads;
    CountWorker **workers; // for each executor, once it has counted
    Arena *results;        // for each thread that finishes
    Arena arena;           // holds this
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
