// GROUP BY: counts rows, and accumulates values, for each distinct key. A *counter* is its state.
#pragma once

#include "host/expr/program.h"

typedef enum AccumulatorKind { ACCUMULATOR_SUM, ACCUMULATOR_MIN, ACCUMULATOR_MAX } AccumulatorKind;

// NULLs are left out, and by MIN and MAX so are NaNs; an accumulator of no values is NULL. -0.0 is
// less than 0.0. An integer sum overflows only if its total does, whatever the order of the rows.
typedef struct Accumulator {
    AccumulatorKind kind;
    Type type;        // of the result: that of the values; for a sum, decimal(38,s) or float64
    const char *name; // for an error
} Accumulator;

// Fails, saying that one of the accumulator's totals does not fit its type.
static inline bool accumulator_overflows(const Accumulator *accumulator, Error *error) {
    switch (accumulator->kind) {
    case ACCUMULATOR_SUM:
        return FAIL(error, "%s overflows 128 bits; divide by 1 to sum in float64",
                    accumulator->name);
    case ACCUMULATOR_MIN:
    case ACCUMULATOR_MAX: break;
    }
    return FAIL(error, "%s overflows its type; leave out the extreme rows", accumulator->name);
}

enum { COUNTER_MAX_KEYS = 64 };

struct Executor;

// Takes chunks of groups as they are made, on many threads. A chunk lasts until `visit` returns,
// and is like a result of that executor's `compute`: a further task can use it where it is.
typedef struct GroupVisitor {
    struct Backend *backend; // of the executors
    bool (*visit)(void *context, struct Executor *executor, const Chunk *groups, Error *error);
    void *context;
} GroupVisitor;

// For groups that are on the host. `thread` is below the backend's `threads`.
MUST_USE bool visit_host_groups(const GroupVisitor *visitor, unsigned thread, const Chunk *groups,
                                Error *error);

// It outlives the counter. NULL is a key like any other, as is NaN; -0.0 counts as 0.0.
typedef struct CounterShape {
    const Type *keys;
    uint32_t key_count; // with none, all rows are one group
    const Accumulator *accumulators;
    uint32_t accumulator_count;
    bool omits_keys; // the groups' keys and counts are not wanted: those vectors may have no rows
    uint32_t
        siblings; // other counters that are filled beside it, and share its allowance of memory

    // These two are optional, and are read only once it finishes.
    // What `top` goes by, in place of the count: an integer sum that is NULL, or else is positive
    // and fits 62 bits.
    const Accumulator *ranked;
    // It may be given groups, which are then in no round.
    const GroupVisitor *visitor;
} CounterShape;

typedef struct CountTask {
    uint32_t rows;
    const uint64_t *selection; // NULL for all rows
    uint32_t selected;         // never 0
    // In any encoding. Their statistics may guide a choice, but a file can get them wrong.
    const Vector *keys;
    const Program *values; // the value of each accumulator
    struct Tally *tally;   // only `overflowed` is set
} CountTask;

static inline bool count_task_is_sound(const CountTask *task) {
    return task->selected > 0 && task->selected <= task->rows &&
           (task->selection || task->selected == task->rows);
}

// The one form in which counters leave a backend: chunks of plain vectors, in any order, with a row
// for each group that has rows. The columns are the keys, the int64 count, and the accumulators.
//
// This is one *round* of them. Each group is in one round, with all its rows. Groups that do not
// fit in memory come in several, each of which takes at most about a third of it and may be empty.
typedef struct Groups {
    Chunk *chunks;
    size_t count;
    bool has_more; // rounds; never without keys
} Groups;

// What a group takes in a chunk, without its text.
static inline size_t group_row_bytes(const CounterShape *shape) {
    size_t bytes = sizeof(int64_t);
    for (uint32_t i = 0; i < shape->key_count; i++)
        bytes += type_width(shape->keys[i]);
    for (uint32_t i = 0; i < shape->accumulator_count; i++)
        bytes += type_width(shape->accumulators[i].type);
    return bytes;
}

// What one of several rounds may take, and the work of making it.
static inline size_t round_memory(const Memory *memory) {
    return MIN(memory_capacity(memory) / 3, memory_room(memory) / 3 * 2);
}
