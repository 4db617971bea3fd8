#include "device/executor.cuh"
#include "device/kernels/predicate.cuh"

namespace bitfilter {

bool gpu_select(Executor *base, const SelectTask *tasks, size_t count, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    SelectTask *placed = arena_duplicate(executor, tasks, count, error), *end = placed + count;
    TRY(placed);
    Grid grid = {count};
    bool runs_values = false;
    // Like buffers are neighbours, so taking them kind by kind makes for few copies.
    for (SelectTask *task = placed; task < end; task++)
        TRY(place_bitmap(executor, &task->within, task->rows, error));
    for (SelectTask *task = placed; task < end; task++)
        TRY(place_tallies(executor, &task->tallies, task->program.result_count, error));
    for (SelectTask *task = placed; task < end; task++) {
        TRY(place_result(executor, &task->bitmaps,
                         task->program.result_count * bitmap_bytes(task->rows), false, error) &&
            place_program(executor, &task->program, error));
        grid.most_rows = MAX(grid.most_rows, task->rows);
        runs_values |= task->program.instruction_count != 0;
    }
    return launch_tasks(executor, placed, grid, error,
                        runs_values ? predicate_kernel<true> : predicate_kernel<false>);
}

} // namespace bitfilter
