// What the engine asks of the CPU or a GPU.
//
// Each operation takes a table of tasks, one for each chunk. Every buffer is known by its address
// on the host, even while only a device has its contents: a later operation may use an earlier
// one's result at once, but the host may read it only after `fetch` and `wait`. Until `reset`, the
// host neither changes nor frees a buffer that it has passed in. Buffers for results come from the
// executor's arena.
#pragma once

#include "host/backend/counter.h"
#include "host/backend/quantile.h"
#include "host/backend/search.h"
#include "host/table/encoded_column.h"

// Needs no fetch.
typedef struct Tally {
    uint32_t true_rows;
    uint32_t unknown_rows;
    uint32_t overflowed; // not 0 if arithmetic overflowed in a row that mattered
} Tally;

// Runs a program's tests.
typedef struct SelectTask {
    Program program;
    uint32_t rows;
    const uint64_t *within; // the rows to look at, or NULL for all; the others are false
    // Optional: where each result is true, one after another, bitmap_bytes(rows) each, tails zero.
    uint64_t *bitmaps;
    Tally *tallies; // one for each result
} SelectTask;

// Runs a program's one value.
typedef struct ComputeTask {
    Program program;
    const uint64_t *within; // the rows to compute, or NULL for all; the others are NULL
    // Comes with its type and rows, and leaves plain, with a validity. NULL rows are zero or empty.
    Vector *result;
    Tally *tally; // only `overflowed` is set; also if a value does not fit the type
} ComputeTask;

// Moves the selected rows of a vector together, in order. Needs no fetch.
typedef struct CompactTask {
    Operand source;
    const uint64_t *selection; // its tail is zero
    uint32_t selected;
    // Where items go: those of `source.data`, or row numbers if `row_numbers`. NULL at width 0.
    void *items;
    uint8_t item_width; // 8 to 128 bits
    bool row_numbers;
    uint64_t *validity; // NULL if the source has none; else to be zeroed and filled
} CompactTask;

// Prepares the task, and the vector that it will fill. Codes stay codes, and plain text becomes a
// dictionary over its source.
MUST_USE bool compact_task(const Vector *source, const uint64_t *selection, uint32_t selected,
                           Arena *arena, CompactTask *task, Vector *result, Error *error);

// Expands and decodes a column's pages. Needs no wait.
typedef struct DecodeTask {
    EncodedColumn column;
    // A page was damaged, or of a form that kernels do not take. The host's decoder tells which.
    bool is_refused;
    // Otherwise the rows, without statistics. They are on the device until the reset, and so is
    // their dictionary, unless that is the column's own.
    Vector result;
} DecodeTask;

typedef struct Backend Backend;
typedef struct Executor Executor;
typedef struct KeyIndex KeyIndex;
typedef struct Counter Counter;
typedef struct ValueStore ValueStore;

typedef struct BackendOps {
    Executor *(*open_executor)(Backend *backend, Memory *memory, Error *error);
    void (*close_executor)(Executor *executor);
    // A second backend on the same device, at little cost, for a job that runs beside others. The
    // first, which runs no job itself, outlives it.
    Backend *(*share)(Backend *backend, Error *error);
    void (*close)(Backend *backend);

    bool (*select)(Executor *executor, const SelectTask *tasks, size_t count, Error *error);
    bool (*compute)(Executor *executor, const ComputeTask *tasks, size_t count, Error *error);
    bool (*compact)(Executor *executor, const CompactTask *tasks, size_t count, Error *error);

    // Before any executor is open. Sorts `count` codes, and their rows with them, keeping ties in
    // order.
    bool (*sort)(Backend *backend, uint64_t *codes, uint32_t *rows, uint32_t count, Error *error);
    // Likewise. The table outlives the index.
    KeyIndex *(*open_index)(Backend *backend, const KeyTable *table, Error *error);
    void (*close_index)(KeyIndex *index);
    bool (*search)(Executor *executor, const KeyIndex *index, const SearchTask *tasks, size_t count,
                   Error *error);

    // All executors count into one counter, side by side.
    Counter *(*open_counter)(Backend *backend, const CounterShape *shape, Error *error);
    void (*close_counter)(Counter *counter);
    bool (*count)(Executor *executor, Counter *counter, const CountTask *tasks, size_t count,
                  Error *error);
    // After the last count, and again while `groups->has_more`. The counter owns a round until the
    // next call. If `top` is not 0, it may leave out groups that come after that many others, by
    // key_order.h.
    bool (*finish_counter)(Counter *counter, uint64_t top, Groups *groups, Error *error);
    // Only on the CPU, and from any thread: adds groups that were counted in part. Their integer
    // totals have 128 bits. If a sum has passed those, a column for each accumulator follows: an
    // int64 that says how often it has, upwards less downwards.
    bool (*add_groups)(Counter *counter, const Groups *partial, Error *error);

    // These are NULL where the backend works in the host's memory.
    // As `sort` and then `open_index`, for a table without ends that has a code for each of `rows`,
    // its own, in any order. If some codes are equal, it only sorts, and `*index` is NULL. Else the
    // host's rows stay as they were, and so do its codes if they are hashes.
    bool (*sort_and_index)(Backend *backend, const KeyTable *table, uint32_t *rows,
                           bool wants_bitmap, KeyIndex **index, Error *error);
    // Before the first count. The counter's groups will join those of one on the CPU, which has the
    // same shape and outlives it, and `finish_counter` will finish both.
    void (*join_counter)(Counter *counter, Backend *cpu, Counter *joined);
    // A store keeps values by group, for their quantiles. The shape outlives it.
    ValueStore *(*open_values)(Backend *backend, const QuantileShape *shape, Error *error);
    void (*close_values)(ValueStore *store);
    // A task's values are one more of its `keys`. It takes all the tasks, or none if it is full.
    bool (*keep_values)(Executor *executor, ValueStore *store, const CountTask *tasks, size_t count,
                        bool *are_kept, Error *error);
    // Gives the keys and the quantiles of each group that has values. If it was ever full, or has
    // no room to sort, it gives each value with its keys to the other visitor instead.
    bool (*finish_values)(ValueStore *store, const GroupVisitor *quantiles,
                          const GroupVisitor *values, Error *error);
    // In place of `close`, if the process is about to end.
    void (*abandon)(Backend *backend);
    // A buffer that tasks, also those of other shares, will use until the backend closes. Errors of
    // the kind ERROR_DEVICE_MEMORY, here and above, say what did not fit.
    bool (*keep)(Backend *backend, const void *buffer, size_t size, Error *error);
    bool (*keep_vector)(Backend *backend, const Vector *plain, Error *error);
    // The same, once, for large blocks of many buffers, if they leave room for jobs to run.
    bool (*keep_blocks)(Backend *backend, const Text *blocks, size_t count, Error *error);
    // Starts a vector on its way to the device, while the caller reads the next.
    bool (*send)(Executor *executor, const Vector *vector, Error *error);
    bool (*decode)(Executor *executor, DecodeTask *tasks, size_t count, Error *error);
    // Asks for a result's contents. `buffer` is the start of one; any other buffer is left alone.
    bool (*fetch)(Executor *executor, const void *buffer, Error *error);
    bool (*wait)(Executor *executor, Error *error);
    // Waits, and forgets every buffer.
    bool (*reset)(Executor *executor, Error *error);
} BackendOps;

// The first member of each backend's own state. Threads share it.
struct Backend {
    const BackendOps *ops;
    char name[128];
    unsigned threads; // the most executors there will be, and what the backend itself may use
    Memory *memory;
    size_t batch_bytes;  // how much input makes a launch worth its cost; 0 for one part at a time
    size_t decode_bytes; // how much of the device's memory all threads' pages and rows should take
    uint64_t bytes_sent;
    uint64_t launches;
    uint64_t drained_groups; // that left for the host, since the device had no room for more
};

static inline size_t decode_bytes_per_thread(const Backend *backend) {
    // More than this keeps the device no busier.
    const size_t most = 384 * MIB;
    return MIN(backend->decode_bytes / backend->threads, most);
}

// The first member of one thread's state in a backend.
struct Executor {
    Backend *backend;
    unsigned number; // below `backend->threads`
    Arena arena;     // for the thread's inputs and results; a GPU's is pinned
};

// The caller sets `threads` and `memory`, and each executor's `number`.
MUST_USE Backend *cpu_backend_open(Error *error);

// Optional: the executors to get ready while CUDA starts, and what their memory is charged to.
typedef struct GpuWarmUp {
    unsigned executors;
    Memory *memory;
} GpuWarmUp;

// Fails, saying why, if this build or this machine has no such GPU.
MUST_USE Backend *gpu_backend_open(int number, GpuWarmUp warm_up, Error *error);
