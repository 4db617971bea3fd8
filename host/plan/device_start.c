#include "host/plan/device_start.h"

#include "host/base/footprint.h"
#include "host/base/threads.h"

// The least that CUDA takes of the host's memory. Any more shows when the process is measured.
#define CUDA_RUNTIME_BYTES (96 * MIB)
// With less for each thread, its buffers must wait until the key files have been read.
#define AMPLE_THREAD_BYTES (256 * MIB)

typedef struct DeviceStart {
    const Plan *plan;
    DeviceChoice *choice;
    unsigned threads;
    bool was_tried; // atomic
    Backend *backend;
} DeviceStart;

// CUDA allocates as it starts, and cannot be refused then.
static bool make_room_for_cuda(Memory *memory, Error *error) {
    if (memory->footprint)
        __atomic_store_n(&memory->footprint->runtime, CUDA_RUNTIME_BYTES, __ATOMIC_RELAXED);
    return memory_charge(memory, 0, error) || FAIL_AT(error, "--device gpu");
}

Backend *start_gpu(const Plan *plan, unsigned threads, Error *error) {
    Memory *memory = plan->context->memory;
    TRY(make_room_for_cuda(memory, error));
    GpuWarmUp warm_up = {memory_room(memory) / threads >= AMPLE_THREAD_BYTES ? threads : 0, memory};
    Backend *gpu = gpu_backend_open(plan->query->gpu_number, warm_up, error);
    TRY(gpu);
    gpu->threads = threads;
    gpu->memory = memory;
    return gpu;
}

// A thread that feeds a GPU waits for its kernels half of the time, so few cores each get two.
static unsigned feeding_threads(const Plan *plan, const DeviceChoice *choice, unsigned threads) {
    const Context *context = plan->context;
    if (choice->place == ON_CPU || plan->query->threads || threads < context->threads)
        return threads;
    size_t wanted = MIN(2 * threads, (unsigned)FEEDING_THREADS);
    return MAX((unsigned)MIN(wanted, context_affordable_threads(context)), threads);
}

static Backend *open_chosen(const Plan *plan, DeviceChoice *choice, unsigned threads,
                            Error *error) {
    const Query *query = plan->query;
    Backend *shared = plan->context->backend;
    if (shared)
        return shared->ops->share(shared, error);
    if (choice->place == ON_GPU) {
        Backend *gpu = start_gpu(plan, feeding_threads(plan, choice, threads), error);
        if (gpu || query->device == DEVICE_GPU)
            return gpu;
        *choice = (DeviceChoice){.place = ON_CPU, .reason = "there is no usable GPU"};
    }
    return cpu_backend_open(error);
}

static bool open_backend(DeviceStart *start, Error *error) {
    if ((start->backend = open_chosen(start->plan, start->choice, start->threads, error))) {
        start->backend->threads = feeding_threads(start->plan, start->choice, start->threads);
        start->backend->memory = start->plan->context->memory;
    }
    __atomic_store_n(&start->was_tried, true, __ATOMIC_RELAXED);
    return start->backend;
}

static bool open_or_read_keys(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    DeviceStart *start = context;
    if (index == 0)
        return open_backend(start, error);
    const Plan *plan = start->plan;
    for (const Search *search = plan->searches; search < plan->searches + plan->search_count;
         search++)
        if (search->used && !search->lender && !search->most_asked &&
            !lookup_read(search->lookup, NULL, start->threads, error))
            return FAIL_AT(error, "%s", step_flag(search->step));
    dataset_read_ahead(plan->dataset, &start->was_tried);
    return true;
}

Backend *start_device(const Plan *plan, DeviceChoice *choice, unsigned threads, Error *error) {
    DeviceStart start = {plan, choice, .threads = threads};
    size_t tasks = choice->place == ON_GPU ? 2 : 1;
    if (parallel_for(tasks, 2, open_or_read_keys, &start, error))
        return start.backend;
    if (start.backend)
        start.backend->ops->close(start.backend);
    return NULL;
}
