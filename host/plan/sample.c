#include "host/plan/sample.h"

#include <math.h>

#include "host/expr/specialise.h"

// It reads a few windows of neighbouring rows, far from each other.
enum { WINDOWS = 4, WINDOW_ROWS = 8192, HASH_SLOTS = 2 * WINDOWS * WINDOW_ROWS };

// Reaching a part means opening the inputs before it, so it passes over all but so many.
enum { SAMPLED_INPUTS = 4 * WINDOWS };

typedef struct Sampler {
    const Plan *plan;
    SampleExtent extent;
    Executor *executor;
    size_t *columns; // the stored ones of the first filter and of the groups' keys
    size_t column_count;
    uint64_t *hashes;    // of the keys so far; 0 is an empty slot
    uint8_t *windows_of; // for each of those, a bit for each window that has it
    unsigned windows;
    uint64_t rows, kept_rows, loaded_rows, keys;
} Sampler;

static bool list_columns(Sampler *sampler, Arena *arena, Error *error) {
    const Plan *plan = sampler->plan;
    const Workload *workload = &plan->workload;
    size_t filters = MIN(plan->filter_count, (size_t)1);
    size_t stored = plan->dataset->schema.count;
    TRY(sampler->columns = ARENA_ARRAY(arena, size_t, stored, error));
    for (size_t column = 0; column < stored; column++)
        if (terms_need(plan->filters, filters, column) ||
            terms_need(workload->group_keys.items, workload->group_keys.count, column))
            sampler->columns[sampler->column_count++] = column;
    return true;
}

static bool count_kept(Sampler *sampler, const Chunk *chunk, const LoadRequest *rows,
                       Error *error) {
    const Plan *plan = sampler->plan;
    Executor *executor = sampler->executor;
    Tally tally = {.true_rows = rows->selected};
    SelectTask task = {.rows = chunk->rows, .within = rows->selection, .tallies = &tally};
    if (plan->filter_count && !plan_needs_search(plan, plan->filters))
        TRY(specialise_tests(&plan->filters->expr, 1, chunk, &executor->arena, &task.program,
                             error) &&
            executor->backend->ops->select(executor, &task, 1, error));
    sampler->kept_rows += tally.true_rows;
    sampler->loaded_rows += tally.true_rows ? rows->selected : 0;
    return true;
}

// Keys that are computed or looked up mostly have few values, and are left out.
static void count_window(Sampler *sampler, const Chunk *chunk, uint32_t first, uint32_t rows) {
    const Plan *plan = sampler->plan;
    TermList keys = plan->workload.group_keys;
    for (uint32_t row = first; row < first + rows; row++) {
        uint64_t hash = 0;
        for (const Term *key = keys.items; key < keys.items + keys.count; key++) {
            if (key->expr->kind != EXPR_COLUMN || plan_needs_search(plan, key))
                continue;
            Operand operand = operand_of(&chunk->vectors[key->expr->column]);
            Value value = operand_load(&operand, row);
            hash = value.flags ? hash + 1 : hash_value(hash, operand_kind(&operand), value);
        }
        size_t slot = hash % HASH_SLOTS;
        while (sampler->hashes[slot] && sampler->hashes[slot] != (hash | SIGN_BIT))
            slot = (slot + 1) % HASH_SLOTS;
        sampler->keys++;
        sampler->hashes[slot] = hash | SIGN_BIT;
        sampler->windows_of[slot] |= (uint8_t)(1 << sampler->windows);
    }
    sampler->windows++;
}

static bool sample_part(Sampler *sampler, TablePart *part, Error *error) {
    Arena *arena = &sampler->executor->arena;
    Chunk chunk = {part->part.rows, sampler->plan->schema.count, NULL};
    uint32_t windows =
        sampler->extent == SAMPLE_THROUGHOUT ? 1 : MIN(chunk.rows, (uint32_t)WINDOWS);
    uint32_t share = chunk.rows / windows, size = MIN(share, (uint32_t)WINDOW_ROWS);
    uint64_t *in_windows = bitmap_new(chunk.rows, false, arena, error);
    TRY(in_windows);
    for (uint32_t window = 0; window < windows; window++)
        bitmap_fill(in_windows, (size_t)window * share, size, true);
    LoadRequest request = {sampler->columns, sampler->column_count, in_windows,
                           .selected = windows * size};
    table_part_prefetch(part,
                        (RangeRequest){request.columns, request.count, .selection = in_windows});
    Vector *loaded = ARENA_ARRAY(arena, Vector, request.count, error);
    TRY(loaded && (chunk.vectors = ARENA_ZEROED(arena, Vector, chunk.count, error)) &&
        (!request.count || table_part_load(part, &request, loaded, error)));
    for (size_t i = 0; i < request.count; i++)
        chunk.vectors[request.columns[i]] = loaded[i];
    sampler->rows += request.selected;
    for (uint32_t window = 0; sampler->plan->workload.group_keys.count && window < windows;
         window++)
        count_window(sampler, &chunk, window * share, size);
    return count_kept(sampler, &chunk, &request, error);
}

// Throughout, it takes the part in the middle of each equal share of the rows.
static bool sample_parts(Sampler *sampler, Dataset *dataset, Error *error) {
    bool throughout = sampler->extent == SAMPLE_THROUGHOUT;
    uint64_t end = 0, share = throughout ? dataset->total_rows / WINDOWS : 0;
    for (unsigned taken = 0; taken < (throughout ? WINDOWS : 1);) {
        TablePart part;
        bool found = false;
        arena_reset(&sampler->executor->arena);
        TRY(dataset_next_part(dataset, &sampler->executor->arena, &part, &found, error));
        if (!found)
            break;
        bool succeeded = table_part_open(&part, error);
        uint32_t rows = part.is_foreign ? 0 : part.part.rows;
        end += rows;
        if (succeeded && rows && end > taken * share + share / 2) {
            succeeded = sample_part(sampler, &part, error);
            taken++;
        }
        table_part_close(&part);
        TRY(succeeded);
    }
    return sampler->rows;
}

// Chao's estimate: the keys that only one window has, against those that two have, tell how many no
// window has. Runs and clusters repeat keys within a window and frequent keys are in all, so none
// of them misleads it. The table has no more groups for each row than a window has.
//
// It is far too low for skewed keys, whose long tail shows as many more keys in one window than in
// two. The truth then lies between it and the present rate of new keys.
static double guess_groups(const Sampler *sampler) {
    double in_windows[WINDOWS + 1] = {0}, seen = 0, sightings = 0;
    for (size_t slot = 0; slot < HASH_SLOTS; slot++)
        in_windows[__builtin_popcount(sampler->windows_of[slot])]++;
    for (int windows = 1; windows <= WINDOWS; windows++) {
        seen += in_windows[windows];
        sightings += windows * in_windows[windows];
    }
    double unseen = in_windows[1] * (in_windows[1] - 1) / (2 * (in_windows[2] + 1));
    double most =
        sightings / (double)MAX(sampler->keys, 1U) * (double)sampler->plan->dataset->total_rows;
    // With no key in two windows, there are too many to tell.
    if (in_windows[1] == seen)
        return most;
    double least = MIN(seen + unseen * (WINDOWS - 1) / WINDOWS, most);
    bool has_long_tail = in_windows[1] > WINDOWS * (in_windows[2] + WINDOW_ROWS / 64.0);
    return has_long_tail ? sqrt(least * most) : least;
}

static bool sample_with(Sampler *sampler, Arena *arena, Error *error) {
    TRY(list_columns(sampler, arena, error) &&
        (sampler->hashes = ARENA_ZEROED(arena, uint64_t, HASH_SLOTS, error)) &&
        (sampler->windows_of = ARENA_ZEROED(arena, uint8_t, HASH_SLOTS, error)));
    Dataset *preview = dataset_preview(sampler->plan->dataset, SAMPLED_INPUTS, error);
    bool sampled = preview && sample_parts(sampler, preview, error);
    dataset_close(preview);
    return sampled;
}

bool sample_table(const Plan *plan, SampleExtent extent, Sample *sample) {
    Error error;
    Arena arena = {.memory = plan->arena.memory};
    Sampler sampler = {.plan = plan, .extent = extent};
    Backend *cpu = cpu_backend_open(&error);
    TRY(cpu);
    sampler.executor = cpu->ops->open_executor(cpu, arena.memory, &error);
    bool sampled = sampler.executor && sample_with(&sampler, &arena, &error);
    if (sampled)
        *sample = (Sample){(double)sampler.kept_rows / (double)sampler.rows, guess_groups(&sampler),
                           (double)sampler.loaded_rows / (double)sampler.rows};
    if (sampler.executor)
        cpu->ops->close_executor(sampler.executor);
    cpu->ops->close(cpu);
    arena_free(&arena);
    return sampled;
}
