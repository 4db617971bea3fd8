// The GPU's GROUP BY: the state that all executors count into, and how it grows.
//
// Groups are numbered, and their counts and totals are arrays by that number. For a batch of
// chunks:
//   1. row_groups.cu finds each row's group, entering new keys in a hash table on the device;
//   2. count.cu launches a kernel for the counts, and one for each accumulator.
// A kernel that finds the table full gives up. The host then enlarges it and launches it again.
//
// If the device has no room for that, the rows that have found a group are counted, and the table
// is *drained*: count_drain.cu moves its groups to a counter on the CPU, and it starts empty with
// the other rows. In the end that counter takes what is left, and gives the groups.
#pragma once

#include "device/executor.cuh"
#include "device/kernels/totals.cuh"

struct HostCounter {
    Backend *backend;
    Counter *counter; // the CPU's kind
    bool is_own;
};

struct Counter {
    bitfilter::Gpu *gpu;
    const CounterShape *shape;
    // Shared by the threads that are using groups' numbers, which draining makes void.
    pthread_rwlock_t numbering;
    // Guards what follows. It is held until a kernel that uses the table or the heap has finished.
    // Any other kernel needs it only to be launched, since the arrays move only on an idle device.
    pthread_mutex_t lock;
    bool has_started;
    bool refers_to_rows;
    bitfilter::GroupTable table;
    uint32_t record_count;
    // For each group that the window and the table have room for.
    uint32_t *counts;
    uint64_t *carried; // NULL until the counts might have wrapped
    bitfilter::GpuTotals totals;

    uint64_t rows;
    uint32_t rows_in_counts;
    bitfilter::DevicePool memory; // for what never moves
    uint32_t *word;               // there, for a kernel's one answer
    bool has_plenty;              // of memory, when the table last grew
    Buffer outgrown;              // of arrays to free with the counter
    bitfilter::ValueHeap first_heap;
    Buffer heap_blocks;     // the later ones
    size_t full_heap_bytes; // in all but the present one
    size_t heap_used;       // of that

    bool needs_drain; // atomic, and so read without the lock
    bool was_drained_at_this_size;
    uint32_t *drain_list; // on the device, once it has been drained
    HostCounter host;

    // The groups to give, once it has begun to finish.
    uint32_t *list;
    uint32_t listed;
    uint32_t fetched;
    Arena results;
};

namespace bitfilter {

// The keys from `base` on that get groups without the hash table.
struct KeyWindow {
    Int128 base;
    uint32_t size;
};

Accumulation accumulation_of(const Accumulator &accumulator);

// How many groups a window may have, given the GPU's free memory.
MUST_USE bool affordable_window(const Counter *counter, size_t *groups, Error *error);

inline bool is_forced_to_spill(const Counter *counter) {
    return counter->results.memory && counter->results.memory->always_spills;
}

// The rest need the lock.

MUST_USE bool start_counter(Counter *counter, const Queue &queue, KeyWindow window, Error *error);

// What kernels had. Unless it was enough they must run again, and if it is lacking, after a drain.
enum class Room : uint8_t { enough, made, lacking };

// Waits for the queue. If its kernels found the table or the heap full, it tries to enlarge that.
// Room is never lacking while totals refer to rows.
MUST_USE bool make_room(Counter *counter, const Queue &queue, Room *room, Error *error);

// These two also need `numbering`, unshared. The first leaves the table as it is.
MUST_USE bool drain_counter(Counter *counter, Error *error);
MUST_USE bool empty_counter(Counter *counter, Error *error);

// Makes sure that this many more rows cannot wrap a count.
MUST_USE bool admit_rows(Counter *counter, const Queue &queue, uint32_t rows, Error *error);

inline uint32_t group_count(const Counter *counter) {
    return counter->table.window_size + counter->record_count;
}

} // namespace bitfilter
