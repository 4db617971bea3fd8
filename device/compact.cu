#include "device/kernels/compact.cuh"
#include "device/prefix_sum.cuh"

namespace bitfilter {

// The columns of a chunk share a selection.
static bool starts_selection(const CompactTask *tasks, size_t i) {
    return i == 0 || tasks[i].selection != tasks[i - 1].selection;
}

static bool place_compaction(GpuExecutor *executor, const CompactTask &task, Compaction *placed,
                             Error *error) {
    // Only the items move, so neither a dictionary nor text has to be sent.
    Operand source = task.source;
    source.domain = DOMAIN_INTEGER;
    if (source.encoding != ENCODING_PLAIN || task.row_numbers)
        source.values = nullptr;
    TRY(place_operand(&source, [&](const void *buffer, size_t size) {
        return input_address(executor, buffer, size, error);
    }));
    placed->codes = codes_of(source);
    placed->rows = source.rows;
    placed->source_validity = source.validity;
    placed->selection = task.selection;
    placed->row_numbers = task.row_numbers;
    placed->item_width = task.item_width;
    placed->items = task.items;
    placed->validity = task.validity;
    placed->selected = task.selected;
    return place_bitmap(executor, &placed->selection, source.rows, error);
}

bool gpu_compact(Executor *base, const CompactTask *tasks, size_t count, Error *error) {
    GpuExecutor *executor = gpu_executor_of(base);
    Grid grid = {count};
    size_t tiles = 0;
    for (size_t i = 0; i < count; i++) {
        grid.most_rows = MAX(grid.most_rows, tasks[i].source.rows);
        tiles += starts_selection(tasks, i) ? tile_count(tasks[i].source.rows) : 0;
    }
    Compaction *placed = ARENA_ZEROED(&base->arena, Compaction, count, error);
    auto *offsets = pool_array<uint32_t>(&executor->scratch, tiles, error), *unused = offsets;
    TRY(placed && offsets);
    for (size_t i = 0; i < count; i++) {
        TRY(place_compaction(executor, tasks[i], &placed[i], error));
        placed[i].counts_tiles = starts_selection(tasks, i);
        placed[i].tile_offsets = placed[i].counts_tiles ? unused : placed[i - 1].tile_offsets;
        unused += placed[i].counts_tiles ? tile_count(placed[i].rows) : 0;
    }
    // With their padding the results are neighbours, and come back in one copy.
    for (Compaction *task = placed; task < placed + count; task++)
        TRY(place_result(executor, &task->items,
                         round_up(task->selected, TILE_ROWS) * task->item_width / 8, true, error) &&
            place_result(executor, &task->validity, bitmap_bytes(task->selected), true, error));
    return launch_tasks(executor, placed, grid, error, count_tiles_kernel) &&
           prefix_sum(executor, offsets, tiles, error) &&
           launch_tasks(executor, placed, grid, error, compact_kernel);
}

} // namespace bitfilter
