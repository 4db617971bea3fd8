// One thread's state in the CPU backend, and the operations on one task.
#pragma once

#include "host/backend/backend.h"

typedef struct CpuExecutor {
    Executor executor;
    Arena scratch; // for what does not outlive an operation
} CpuExecutor;

// Empties the executor's scratch arena, and returns it.
static inline Arena *fresh_scratch(Executor *executor) {
    Arena *scratch = &((CpuExecutor *)executor)->scratch;
    arena_reset(scratch);
    return scratch;
}

typedef struct PredicateKernels {
    bool (*select)(const SelectTask *task, Arena *scratch, Error *error);
} PredicateKernels;

typedef struct ComputeKernels {
    bool (*compute)(const ComputeTask *task, Arena *results, Arena *scratch, Error *error);
} ComputeKernels;

ISA_DECLARE(PredicateKernels, predicate_kernels)
ISA_DECLARE(ComputeKernels, compute_kernels)

MUST_USE bool cpu_compact(Executor *executor, const CompactTask *tasks, size_t count, Error *error);

// Runs one task, given the numbers of its selected rows.
void compact_rows(const CompactTask *task, const uint32_t *rows);
