#include "device/kernels/accumulate_words.cuh"
#include "device/kernels/count.cuh"
#include "device/kernels/extremes.cuh"
#include "device/kernels/placed_rows.cuh"
#include "device/row_groups.cuh"

namespace bitfilter {

// Some tasks, with their rows' groups found.
struct Counting {
    GpuExecutor *executor;
    Counter *counter;
    const CountTask *tasks;
    const RowGroups *groups;
    Tally **tallies;
    Grid grid;
};

static AccumulateTask *place_accumulator(const Counting &counting, uint32_t accumulator,
                                         Error *error) {
    GpuExecutor *executor = counting.executor;
    auto *placed = ARENA_ARRAY(&executor->base.arena, AccumulateTask, counting.grid.tasks, error);
    TRY(placed);
    for (size_t i = 0; i < counting.grid.tasks; i++) {
        placed[i] = {counting.groups[i], counting.tasks[i].values[accumulator], accumulator,
                     counting.tallies[i]};
        TRY(place_program(executor, &placed[i].program, error));
    }
    return placed;
}

static bool has_no_values(const Counting &counting, uint32_t accumulator) {
    for (size_t i = 0; i < counting.grid.tasks; i++) {
        const Program &program = counting.tasks[i].values[accumulator];
        TRY(program.instruction_count == 1 && program.instructions->op == OP_CONSTANT &&
            program.instructions->first.flags == VALUE_IS_NULL);
    }
    return true;
}

static auto choose_kernel(const Counting &counting, uint32_t accumulator) {
    uint64_t rows = 0, selected = 0;
    uint32_t most_indexes = 0;
    for (size_t i = 0; i < counting.grid.tasks; i++) {
        const Program &program = counting.tasks[i].values[accumulator];
        if (!WordValue{program.instructions, program.instruction_count}.is_possible())
            return accumulate_kernel;
        rows += counting.tasks[i].rows;
        selected += counting.tasks[i].selected;
        most_indexes = MAX(most_indexes, counting.groups[i].index_count);
    }
    return selected < rows / rows_per_selected_word ? accumulate_kernel
           : most_indexes <= SharedTotals::count    ? accumulate_few_kernel
                                                    : accumulate_many_kernel;
}

static bool accumulate(const Counting &counting, uint32_t accumulator, Error *error) {
    GpuExecutor *executor = counting.executor;
    Counter *counter = counting.counter;
    const AccumulateTask *tasks = place_accumulator(counting, accumulator, error);
    TRY(tasks);
    const Lock lock(&counter->lock);
    if (accumulation_of(counter->shape->accumulators[accumulator]).form !=
        AccumulatorForm::extreme_value)
        return launch_tasks(executor, tasks, counting.grid, error,
                            choose_kernel(counting, accumulator), counter->totals);

    // Until the copies are made, totals refer to rows that no other launch can read.
    TRY(!counter->refers_to_rows || FAIL(error, "another thread failed to count its rows"));
    counter->refers_to_rows = true;
    TRY(launch_tasks(executor, tasks, counting.grid, error, nominate_kernel, counter->totals));
    while (counter->refers_to_rows) {
        Room room = Room::enough;
        TRY(launch_tasks(executor, tasks, counting.grid, error, copy_nominees_kernel,
                         counter->totals, counter->table.heap) &&
            make_room(counter, executor->queue, &room, error));
        counter->refers_to_rows = room != Room::enough;
    }
    return true;
}

static bool add_counts(const Counting &counting, uint32_t rows, Error *error) {
    // A block's shared counters must see enough rows to be worth emptying.
    constexpr unsigned tiles_per_warp = 16;
    Counter *counter = counting.counter;
    const Lock lock(&counter->lock);
    return admit_rows(counter, counting.executor->queue, rows, error) &&
           launch_tasks(counting.executor, counting.groups,
                        {counting.grid.tasks, counting.grid.most_rows, tiles_per_warp}, error,
                        count_kernel, counter->counts);
}

// From now on the tasks select only the rows that placed_rows_kernel last found.
static PlacementTask *select_placed_rows(Counting *counting, Error *error) {
    GpuExecutor *executor = counting->executor;
    const size_t count = counting->grid.tasks;
    auto *placements = ARENA_ARRAY(&executor->base.arena, PlacementTask, count, error);
    auto *groups = arena_duplicate(executor, counting->groups, count, error);
    TRY(placements && groups);
    for (size_t i = 0; i < count; i++) {
        const size_t words = bitmap_bytes(groups[i].rows) / sizeof(uint64_t);
        auto *bitmaps = pool_array<uint64_t>(&executor->scratch, 2 * words, error);
        TRY(bitmaps);
        placements[i] = {groups[i], bitmaps, bitmaps + words};
        groups[i].selection = bitmaps;
    }
    counting->groups = groups;
    return placements;
}

// Counts the rows that find a group. `*placements` is NULL until some have not.
static bool count_placed_rows(Counting *counting, const RowPlan &plan, uint32_t rows,
                              const PlacementTask **placements, bool *are_all_placed,
                              Error *error) {
    GpuExecutor *executor = counting->executor;
    Counter *counter = counting->counter;
    const bool is_repeat = *placements;
    TRY(assign_groups(executor, counter, plan, is_repeat, are_all_placed, error) &&
        (is_repeat || *are_all_placed || (*placements = select_placed_rows(counting, error))));
    TRY(!*placements ||
        launch_tasks(executor, *placements, counting->grid, error, placed_rows_kernel, is_repeat));
    TRY(add_counts(*counting, rows, error));
    for (uint32_t accumulator = 0; accumulator < counter->shape->accumulator_count; accumulator++)
        TRY(has_no_values(*counting, accumulator) || accumulate(*counting, accumulator, error));
    return true;
}

static bool drain_if_needed(Counter *counter, Error *error) {
    if (!__atomic_load_n(&counter->needs_drain, __ATOMIC_RELAXED))
        return true;
    pthread_rwlock_wrlock(&counter->numbering);
    const Lock lock(&counter->lock);
    const bool drained =
        !counter->needs_drain || (drain_counter(counter, error) && empty_counter(counter, error));
    pthread_rwlock_unlock(&counter->numbering);
    return drained;
}

static bool count_tasks(Counting counting, uint32_t rows, Error *error) {
    GpuExecutor *executor = counting.executor;
    Counter *counter = counting.counter;
    const size_t count = counting.grid.tasks;
    TRY(counting.tallies = ARENA_ARRAY(&executor->base.arena, Tally *, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(place_tallies(executor, &(counting.tallies[i] = counting.tasks[i].tally), 1, error));
    RowPlan plan;
    TRY(plan_row_groups(executor, counter, counting.tasks, count, &plan, error));
    counting.groups = plan.groups;
    const PlacementTask *placements = nullptr;
    for (bool are_all_placed = false; !are_all_placed;) {
        pthread_rwlock_rdlock(&counter->numbering);
        const bool counted =
            count_placed_rows(&counting, plan, rows, &placements, &are_all_placed, error);
        pthread_rwlock_unlock(&counter->numbering);
        TRY(counted && drain_if_needed(counter, error));
    }
    return true;
}

// It takes as many tasks at a time as one grid and 32-bit counts allow.
bool gpu_count(Executor *executor, Counter *counter, const CountTask *tasks, size_t count,
               Error *error) {
    for (const CountTask *end = tasks + count; tasks < end;) {
        Counting counting = {gpu_executor_of(executor), counter, tasks};
        uint32_t rows = 0;
        for (; tasks < end && tasks->selected <= UINT32_MAX - rows &&
               counting.grid.tasks < most_tasks_in_grid;
             tasks++, counting.grid.tasks++) {
            assert(count_task_is_sound(tasks));
            rows += tasks->selected;
            counting.grid.most_rows = MAX(counting.grid.most_rows, tasks->rows);
        }
        TRY(count_tasks(counting, rows, error));
    }
    return true;
}

} // namespace bitfilter
