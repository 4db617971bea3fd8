#include "host/backend/host_rows.h"

bool executor_fetch(Executor *executor, const void *buffer, Error *error) {
    const BackendOps *ops = executor->backend->ops;
    return !buffer || !ops->fetch || ops->fetch(executor, buffer, error);
}

bool executor_wait(Executor *executor, Error *error) {
    const BackendOps *ops = executor->backend->ops;
    return !ops->wait || ops->wait(executor, error);
}

static bool fetch_rows(Executor *executor, const Vector *vector, Error *error) {
    return executor_fetch(executor, vector->data, error) &&
           executor_fetch(executor, vector->validity, error);
}

// Compaction is also what moves the items of a vector that only the device has.
static bool compact_all(Executor *executor, const HostRows *wanted, size_t count, Error *error) {
    Arena *arena = &executor->arena;
    CompactTask *tasks = ARENA_ARRAY(arena, CompactTask, count, error), *task = tasks;
    TRY(tasks);
    for (const HostRows *each = wanted; each < wanted + count; each++) {
        Vector *vector = each->vector;
        bool is_whole = vector->rows == each->selected;
        TRY(vector->is_on_device || executor_fetch(executor, vector->bytes, error));
        if (is_whole && !vector->is_on_device) {
            TRY(fetch_rows(executor, vector, error));
            continue;
        }
        const uint64_t *selection =
            is_whole ? bitmap_new(vector->rows, true, arena, error) : each->selection;
        TRY(selection &&
            compact_task(vector, selection, each->selected, arena, task++, vector, error));
    }
    return task == tasks ||
           executor->backend->ops->compact(executor, tasks, (size_t)(task - tasks), error);
}

static bool has_entries_on_device(const Vector *vector) {
    return vector->encoding == ENCODING_DICTIONARY && vector->dictionary->is_on_device;
}

static bool prepare_look_up(Vector *vector, Arena *arena, ComputeTask *task, Error *error) {
    Instruction *load = ARENA_ARRAY(arena, Instruction, 1, error);
    Operand *codes = ARENA_ARRAY(arena, Operand, 1, error);
    TRY(load && codes && (task->tally = ARENA_ZEROED(arena, Tally, 1, error)));
    *load = (Instruction){.op = OP_LOAD, .kind = VALUE_TEXT};
    *codes = operand_of(vector);
    task->program = (Program){.instructions = load,
                              .operands = codes,
                              .instruction_count = 1,
                              .operand_count = 1,
                              .value_kind = VALUE_TEXT};
    *(task->result = vector) = (Vector){.type = vector->type, .rows = vector->rows};
    return true;
}

// Only the texts that the rows refer to come back.
static bool look_up_texts(Executor *executor, const HostRows *wanted, size_t count, Error *error) {
    size_t needed = 0;
    for (size_t i = 0; i < count; i++)
        needed += has_entries_on_device(wanted[i].vector);
    if (!needed)
        return true;
    ComputeTask *tasks = ARENA_ZEROED(&executor->arena, ComputeTask, needed, error), *task = tasks;
    TRY(tasks);
    for (size_t i = 0; i < count; i++)
        if (has_entries_on_device(wanted[i].vector))
            TRY(prepare_look_up(wanted[i].vector, &executor->arena, task++, error));
    TRY(executor->backend->ops->compute(executor, tasks, needed, error));
    for (task = tasks; task < tasks + needed; task++)
        TRY(executor_fetch(executor, task->result->bytes, error) &&
            fetch_rows(executor, task->result, error));
    return true;
}

bool bring_to_host(Executor *executor, const HostRows *wanted, size_t count, Error *error) {
    return compact_all(executor, wanted, count, error) &&
           look_up_texts(executor, wanted, count, error) && executor_wait(executor, error);
}
