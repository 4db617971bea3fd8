// The CPU behind the backend interface. Each operation runs at once, on the caller's thread.
#include <stdio.h>

#include "host/base/radix_sort.h"
#include "host/cpu/count.h"
#include "host/cpu/executor.h"
#include "host/cpu/search.h"

static Executor *open_executor(Backend *backend, Memory *memory, Error *error) {
    CpuExecutor *cpu = memory_allocate(memory, sizeof *cpu, error);
    TRY(cpu);
    *cpu = (CpuExecutor){.executor = {.backend = backend, .arena = {.memory = memory}},
                         .scratch = {.memory = memory}};
    return &cpu->executor;
}

static void close_executor(Executor *executor) {
    CpuExecutor *cpu = (CpuExecutor *)executor;
    arena_free(&cpu->scratch);
    arena_free(&executor->arena);
    memory_free(cpu->scratch.memory, cpu, sizeof *cpu);
}

static Backend *share_backend(Backend *backend, Error *error) {
    (void)backend;
    return cpu_backend_open(error);
}

static void close_backend(Backend *backend) {
    memory_free(NULL, backend, sizeof *backend);
}

static bool cpu_select(Executor *executor, const SelectTask *tasks, size_t count, Error *error) {
    const PredicateKernels *kernels = predicate_kernels();
    for (size_t i = 0; i < count; i++)
        TRY(kernels->select(&tasks[i], fresh_scratch(executor), error));
    return true;
}

static bool cpu_compute(Executor *executor, const ComputeTask *tasks, size_t count, Error *error) {
    const ComputeKernels *kernels = compute_kernels();
    for (size_t i = 0; i < count; i++) {
        assert(tasks[i].program.test_count == 0 && tasks[i].program.instruction_count > 0);
        TRY(kernels->compute(&tasks[i], &executor->arena, fresh_scratch(executor), error));
    }
    return true;
}

static bool cpu_sort(Backend *backend, uint64_t *codes, uint32_t *rows, uint32_t count,
                     Error *error) {
    return radix_sort((SortPairs){codes, rows}, count, backend->threads, backend->memory, error);
}

static bool cpu_search(Executor *executor, const KeyIndex *index, const SearchTask *tasks,
                       size_t count, Error *error) {
    const SearchKernels *kernels = search_kernels();
    const CpuIndex *cpu = (const CpuIndex *)index;
    for (size_t i = 0; i < count; i++) {
        assert(search_task_is_sound(cpu->table, &tasks[i]));
        TRY(kernels->search(cpu, &tasks[i], fresh_scratch(executor), error));
    }
    return true;
}

static const BackendOps cpu_ops = {
    .open_executor = open_executor,
    .close_executor = close_executor,
    .share = share_backend,
    .close = close_backend,
    .select = cpu_select,
    .compute = cpu_compute,
    .compact = cpu_compact,
    .open_counter = cpu_open_counter,
    .close_counter = cpu_close_counter,
    .count = cpu_count,
    .finish_counter = cpu_finish_counter,
    .add_groups = cpu_add_groups,
    .sort = cpu_sort,
    .open_index = cpu_open_index,
    .close_index = cpu_close_index,
    .search = cpu_search,
};

Backend *cpu_backend_open(Error *error) {
    Backend *backend = memory_allocate(NULL, sizeof *backend, error);
    TRY(backend);
    *backend = (Backend){.ops = &cpu_ops};
    (void)snprintf(backend->name, sizeof backend->name, "CPU (%s)", isa_name(isa_active()));
    return backend;
}
