#include "device/kernels/assign.cuh"
#include "device/row_groups.cuh"

namespace bitfilter {

// Zeroing and listing a window costs less than hashing this fraction of as many rows.
constexpr uint64_t window_groups_per_row = 256;

struct Range {
    Int128 least;
    Int128 greatest;
};

static bool has_offset_codes(const Vector &key) {
    return key.encoding == ENCODING_OFFSET && key.width <= 32;
}

// The range of an integer key of at most 64 bits. Only one from offset codes is certain.
static bool likely_range(const Vector &key, Range *range) {
    if (type_domain(key.type) != DOMAIN_INTEGER || type_width(key.type) > sizeof(uint64_t))
        return false;
    if (has_offset_codes(key))
        *range = {key.base, key.base + low_bits(key.width)};
    else if (key.statistics.has_bounds)
        *range = {key.statistics.least.integer, key.statistics.greatest.integer};
    else
        *range = {type_least(key.type), type_greatest(key.type)};
    return range->least <= range->greatest;
}

// The window is fixed from the first batch's keys, with a margin for those of later chunks.
static bool choose_window(const Counter *counter, const CountTask *tasks, size_t count,
                          KeyWindow *window, Error *error) {
    *window = {0, counter->shape->key_count == 0};
    Range whole = {INT128_GREATEST, INT128_LEAST};
    uint64_t rows = 0;
    for (const CountTask *task = tasks; task < tasks + count; task++) {
        Range range;
        if (counter->shape->key_count != 1 || !likely_range(task->keys[0], &range))
            return true;
        whole = {MIN(whole.least, range.least), MAX(whole.greatest, range.greatest)};
        rows += task->selected;
    }
    size_t affordable = 0;
    TRY(affordable_window(counter, &affordable, error));
    const Int128 span = whole.greatest - whole.least + 1, margin = span / 8 + 32;
    if (span + 2 * margin <= MIN(affordable, rows * window_groups_per_row))
        *window = {whole.least - margin, static_cast<uint32_t>(span + 2 * margin)};
    return true;
}

static bool is_within_window(const GroupTable &table, const CountTask &task) {
    Range range;
    return table.records.key_count == 0 ||
           (table.records.key_count == 1 && has_offset_codes(task.keys[0]) &&
            !task.keys[0].validity && likely_range(task.keys[0], &range) &&
            range.least >= table.window_base &&
            range.greatest < table.window_base + table.window_size);
}

// Makes a digit of each key's codes, and returns how many indexes they make, or 0 for over `most`.
static uint32_t make_digits(const Operand *keys, uint32_t key_count, uint64_t most,
                            KeyDigit *digits) {
    uint64_t indexes = 1;
    for (uint32_t i = 0; i < key_count; i++) {
        const Operand &key = keys[i];
        if (key.encoding == ENCODING_PLAIN || key.width > 32)
            return 0;
        uint64_t codes = uint64_t{1} << key.width;
        if (key.encoding == ENCODING_DICTIONARY)
            codes = MIN(codes, uint64_t{key.value_count});
        digits[i] = {codes_of(key), key.validity, static_cast<uint32_t>(codes - 1),
                     static_cast<uint32_t>(indexes)};
        if ((indexes *= codes + (key.validity != nullptr)) > most)
            return 0;
    }
    return static_cast<uint32_t>(indexes);
}

// Each combination of codes finds its group once if they are fewer than the rows; else each row.
// An assignment without entries has nothing to do.
static bool plan_task(GpuExecutor *executor, const GroupTable &table, const CountTask &task,
                      RowGroups *groups, Assignment *assignment, Error *error) {
    Arena *arena = &executor->base.arena;
    const uint32_t key_count = table.records.key_count;
    Operand *keys = ARENA_ARRAY(arena, Operand, key_count, error);
    KeyDigit *digits = ARENA_ARRAY(arena, KeyDigit, key_count, error);
    *groups = {task.rows, task.selection, digits, key_count};
    TRY(keys && digits && place_bitmap(executor, &groups->selection, task.rows, error));
    for (uint32_t i = 0; i < key_count; i++)
        TRY(send_operand(executor, &(keys[i] = operand_of(&task.keys[i])), error));

    const bool is_direct = is_within_window(table, task);
    groups->index_count =
        make_digits(keys, key_count, is_direct ? UINT32_MAX : task.selected, digits);
    if (is_direct) {
        groups->first_group = key_count ? static_cast<uint32_t>(keys->base - table.window_base) : 0;
        return place_input(executor, &groups->digits, key_count, error);
    }
    const bool is_by_code = groups->index_count != 0;
    *assignment = {is_by_code ? groups->index_count : task.rows,
                   is_by_code ? nullptr : groups->selection, keys};
    TRY(assignment->groups = pool_array<uint32_t>(&executor->scratch,
                                                  round_up(assignment->entries, TILE_ROWS), error));
    if (!is_by_code) {
        digits[0] = {{assignment->groups, 32, false}, nullptr, UINT32_MAX, 1};
        groups->digit_count = 1;
        groups->index_count = UINT32_MAX;
    }
    TRY(place_input(executor, &assignment->keys, key_count, error) &&
        place_input(executor, &groups->digits, groups->digit_count, error));
    assignment->digits = is_by_code ? groups->digits : nullptr;
    groups->groups = is_by_code ? assignment->groups : nullptr;
    return true;
}

bool assign_groups(GpuExecutor *executor, Counter *counter, const RowPlan &plan, bool is_repeat,
                   bool *are_all_placed, Error *error) {
    *are_all_placed = true;
    if (!plan.grid.most_rows)
        return true;
    const Lock lock(&counter->lock);
    for (Room room = Room::made; room == Room::made; is_repeat = true) {
        TRY(launch_tasks(executor, plan.assignments, plan.grid, error, assign_kernel,
                         counter->table, is_repeat) &&
            make_room(counter, executor->queue, &room, error));
        *are_all_placed = room == Room::enough;
    }
    return true;
}

// The window never changes afterwards, so a copy of the table has it.
static bool started_table(GpuExecutor *executor, Counter *counter, const CountTask *tasks,
                          size_t count, GroupTable *table, Error *error) {
    const Lock lock(&counter->lock);
    KeyWindow window;
    TRY(counter->has_started || (choose_window(counter, tasks, count, &window, error) &&
                                 start_counter(counter, executor->queue, window, error)));
    *table = counter->table;
    return true;
}

bool plan_row_groups(GpuExecutor *executor, Counter *counter, const CountTask *tasks, size_t count,
                     RowPlan *plan, Error *error) {
    GroupTable table;
    auto *groups = ARENA_ARRAY(&executor->base.arena, RowGroups, count, error);
    auto *assignments = ARENA_ZEROED(&executor->base.arena, Assignment, count, error);
    TRY(groups && assignments && started_table(executor, counter, tasks, count, &table, error));
    *plan = {groups, assignments, {count, 0, 1}};
    for (size_t i = 0; i < count; i++) {
        TRY(plan_task(executor, table, tasks[i], &groups[i], &assignments[i], error));
        plan->grid.most_rows =
            MAX(plan->grid.most_rows,
                MIN(assignments[i].entries, UINT32_MAX / warps_in_tile) * warps_in_tile);
    }
    // Other threads should not wait for the lock while this one waits for its rows.
    return !plan->grid.most_rows ||
           (start_uploads(executor, error) && drain(executor->queue, error));
}

} // namespace bitfilter
