// One thread's stream, and the traffic between its arena and the device.
//
// Each block of the arena is pinned, and has a mirror of its size on the device. A buffer has the
// same offset in both, so buffers that are neighbours travel in one copy.
#pragma once

#include "device/backend.cuh"

namespace bitfilter {

struct Mirror {
    char *host;
    char *device; // NULL until the block is pinned
    size_t size;
    size_t results_end; // past this offset, the device has nothing that the host lacks
};

// A copy in either direction.
struct Transfer {
    char *host;
    char *device;
    size_t size;
};

// Tasks refer by turns to buffers in a few places, each of which can travel in one copy.
constexpr size_t most_waiting_uploads = 4;

struct GpuExecutor {
    Executor base;
    Queue queue; // without a stream until it is first opened
    ArenaWatcher watcher;
    Buffer mirrors;                         // of Mirror
    BufferMap buffers;                      // since the last reset
    Transfer uploads[most_waiting_uploads]; // not started yet, the oldest first
    size_t upload_count;
    Buffer fetches;     // of Transfer, to start at the next wait
    DevicePool scratch; // until the next reset
    DevicePool pages;   // while they are decoded
    char *ring;         // in the arena, once pages have been sent
    Buffer long_page;   // one that its reader expands, and that the ring cannot hold
    KeptRanges kept;
    GpuExecutor *next_idle;
};

inline GpuExecutor *gpu_executor_of(Executor *executor) {
    return reinterpret_cast<GpuExecutor *>(executor);
}

// Adds an executor to a list of idle ones, with its memory mapped in. It needs nothing of CUDA.
MUST_USE bool prepare_executor(Memory *memory, GpuExecutor **idle, Error *error);
void free_executors(GpuExecutor *idle);

Executor *gpu_open_executor(Backend *backend, Memory *memory, Error *error);
void gpu_close_executor(Executor *base);
bool gpu_send(Executor *executor, const Vector *vector, Error *error);
bool gpu_fetch(Executor *base, const void *buffer, Error *error);
bool gpu_wait(Executor *base, Error *error);
bool gpu_reset(Executor *base, Error *error);

// The device's address of an input, whose contents are there after the next start_uploads.
MUST_USE void *input_address(GpuExecutor *executor, const void *buffer, size_t size, Error *error);

// The device's address of a buffer that a kernel will fill. With `fetched`, the next wait brings it
// back.
MUST_USE void *result_address(GpuExecutor *executor, void *buffer, size_t size, bool fetched,
                              Error *error);

MUST_USE bool start_uploads(GpuExecutor *executor, Error *error);

// The place_ functions turn the host's pointers into the device's, and leave NULL as it is.

template <typename T>
MUST_USE bool place_input(GpuExecutor *executor, T **items, size_t count, Error *error) {
    return !*items ||
           (*items = static_cast<T *>(input_address(executor, *items, count * sizeof(T), error)));
}

template <typename T>
MUST_USE bool place_result(GpuExecutor *executor, T **buffer, size_t size, bool fetched,
                           Error *error) {
    return !*buffer ||
           (*buffer = static_cast<T *>(result_address(executor, *buffer, size, fetched, error)));
}

MUST_USE bool place_bitmap(GpuExecutor *executor, const uint64_t **bitmap, uint32_t rows,
                           Error *error);
MUST_USE bool send_operand(GpuExecutor *executor, Operand *operand, Error *error);
MUST_USE bool place_operands(GpuExecutor *executor, const Operand **operands, size_t count,
                             Error *error);

// May change the device's copy of one of a program's tests.
using AdaptTest = void(const Program &program, Test *test);
MUST_USE bool place_program(GpuExecutor *executor, Program *program, Error *error,
                            AdaptTest *adapt = nullptr);

// They start at zero, and come back at the next wait.
MUST_USE bool place_tallies(GpuExecutor *executor, Tally **tallies, size_t count, Error *error);

// A copy in the arena, in which to change pointers.
template <typename T>
MUST_USE T *arena_duplicate(GpuExecutor *executor, const T *items, size_t count, Error *error) {
    T *copy = ARENA_ARRAY(&executor->base.arena, T, count, error);
    if (copy && count)
        memcpy(copy, items, count * sizeof(T));
    return copy;
}

// Sends a table of tasks and all that they use, and runs `kernel(leading..., tasks)` on it.
template <typename Task, typename Kernel, typename... Leading>
MUST_USE bool launch_tasks(GpuExecutor *executor, const Task *tasks, Grid grid, Error *error,
                           Kernel kernel, Leading... leading) {
    TRY(place_input(executor, &tasks, grid.tasks, error) && start_uploads(executor, error));
    for (size_t first = 0, count = grid.tasks; first < count; first += grid.tasks) {
        grid.tasks = MIN(count - first, most_tasks_in_grid);
        TRY(launch(executor->queue, grid, error, kernel, leading..., tasks + first));
    }
    return true;
}

} // namespace bitfilter
