#include "device/column.cuh"
#include "device/group_visit.cuh"
#include "device/kernels/group_results.cuh"

namespace bitfilter {

bool list_at_least(const Counter *counter, GroupSizes sizes, uint64_t least, uint32_t *list,
                   uint32_t *listed, Error *error) {
    *listed = 0;
    return ask(counter, sizes.groups, listed, error, list_groups_kernel, sizes, least,
               counter->word, list);
}

bool find_overflow(const Counter *counter, const Accumulator **accumulator, Error *error) {
    const uint32_t groups = group_count(counter);
    uint32_t first = UINT32_MAX;
    TRY(!counter->shape->accumulator_count ||
        ask(counter, groups, &first, error, check_totals_kernel, counter->totals, groups,
            counter->word));
    *accumulator = first == UINT32_MAX ? nullptr : &counter->shape->accumulators[first];
    return true;
}

static size_t row_text_bytes(const Counter *counter, uint32_t groups) {
    return (counter->full_heap_bytes + counter->heap_used) /
           MAX(MAX(counter->record_count, groups), 1U);
}

size_t fetched_row_bytes(const Counter *counter, uint32_t groups) {
    return group_row_bytes(counter->shape) + row_text_bytes(counter, groups);
}

uint32_t fetched_chunk_rows(const Counter *counter, uint32_t groups) {
    // A column should fit the pinned block that an executor starts with.
    constexpr size_t column_bytes = 4 * MIB, chunks_in_round = 16, forced_chunks = 3;
    if (is_forced_to_spill(counter))
        return MIN(groups / static_cast<uint32_t>(forced_chunks) + 1, most_fetched_rows);
    const size_t rows = MIN(column_bytes / (row_text_bytes(counter, groups) + 1),
                            round_memory(counter->results.memory) / chunks_in_round /
                                fetched_row_bytes(counter, groups));
    return static_cast<uint32_t>(MIN(rows + 1, size_t{most_fetched_rows}));
}

static Type column_type(const CounterShape *shape, GroupForm form, uint32_t column) {
    if (column < shape->key_count)
        return shape->keys[column];
    if (column == shape->key_count || column > shape->key_count + shape->accumulator_count)
        return type_of(TYPE_INT64);
    const Type type = shape->accumulators[column - shape->key_count - 1].type;
    const bool is_widened = form != GroupForm::whole && type_domain(type) == DOMAIN_INTEGER;
    return is_widened ? Type{TYPE_DECIMAL, DECIMAL_MAX_DIGITS, 0, nullptr} : type;
}

// Fills `count` vectors, which have their types and rows, with the columns from `first` on.
static bool make_group_columns(const Counter *counter, GpuExecutor *executor, ListedGroups listed,
                               uint32_t first, uint32_t count, Vector *vectors, Error *error) {
    const GroupTable &table = counter->table;
    Arena *arena = &executor->base.arena;
    auto *tasks = ARENA_ZEROED(arena, ColumnTask<GroupValue>, count, error);
    Tally *tally = ARENA_ARRAY(arena, Tally, 1, error);
    TRY(tasks && tally && place_tallies(executor, &tally, 1, error));
    for (uint32_t i = 0; i < count; i++) {
        tasks[i].source = {table.window_base,  table.window_size, table.records,
                           sizes_of(counter),  counter->totals,   listed.list,
                           listed.first_group, first + i};
        tasks[i].column.kind = static_cast<uint8_t>(domain_kind(type_domain(vectors[i].type)));
        tasks[i].column.tally = tally;
    }
    return make_columns(executor, tasks, count, [&](size_t i) { return &vectors[i]; }, error);
}

bool start_chunk(const Counter *counter, GpuExecutor *executor, const uint32_t *list, uint32_t made,
                 uint32_t width, Chunk *chunk, Error *error) {
    chunk->count = width;
    TRY(chunk->vectors = ARENA_ARRAY(&executor->base.arena, Vector, width, error));
    for (uint32_t column = 0; column < made; column++)
        chunk->vectors[column] = {column_type(counter->shape, GroupForm::whole, column),
                                  chunk->rows};
    return !made || make_group_columns(counter, executor, {list, chunk->rows}, 0, made,
                                       chunk->vectors, error);
}

unsigned threads_to_visit(Gpu *gpu) {
    const Lock lock(&gpu->root->lock);
    unsigned idle = 0;
    for (const GpuExecutor *executor = gpu->root->idle; executor; executor = executor->next_idle)
        idle++;
    return MAX(MIN(idle, gpu->base.threads), 1U);
}

static bool fetch_column(Counter *counter, GpuExecutor *executor, ListedGroups listed,
                         uint32_t column, Vector *vector, Error *error) {
    Executor *base = &executor->base;
    Vector pinned = *vector;
    TRY(make_group_columns(counter, executor, listed, column, 1, &pinned, error) &&
        gpu_fetch(base, pinned.data, error) && gpu_fetch(base, pinned.validity, error) &&
        gpu_fetch(base, pinned.bytes, error) && gpu_wait(base, error));
    if (bitmap_count(pinned.validity, pinned.rows) == pinned.rows)
        pinned.validity = nullptr;
    TRY(vector_concatenate(&pinned, 1, &counter->results, vector, error) && gpu_reset(base, error));
    arena_reset(&base->arena);
    return true;
}

bool fetch_chunk(Counter *counter, GpuExecutor *executor, ListedGroups listed, GroupForm form,
                 Groups *groups, Error *error) {
    const CounterShape *shape = counter->shape;
    const uint32_t leading = shape->key_count + 1;
    const uint32_t columns =
        leading + shape->accumulator_count * (form == GroupForm::partial_with_wraps ? 2 : 1);
    auto *vectors = ARENA_ZEROED(&counter->results, Vector, columns, error);
    TRY(vectors && arena_grow(&counter->results, reinterpret_cast<void **>(&groups->chunks),
                              groups->count, sizeof(Chunk), error));
    groups->chunks[groups->count++] = {listed.count, columns, vectors};
    for (uint32_t column = form == GroupForm::whole && shape->omits_keys ? leading : 0;
         column < columns; column++) {
        vectors[column] = {column_type(shape, form, column), listed.count};
        TRY(fetch_column(counter, executor, listed, column, &vectors[column], error));
    }
    return true;
}

} // namespace bitfilter
