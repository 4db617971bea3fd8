// Choosing, for each chunk, the cheapest way from its rows to their groups, and preparing it.
#pragma once

#include "device/counter.cuh"
#include "device/kernels/row_groups.cuh"

namespace bitfilter {

struct Assignment;

// The arrays are in the arena, with the device's pointers, and have an item for each task.
struct RowPlan {
    const RowGroups *groups;
    const Assignment *assignments;
    Grid grid; // of those
};

// Starts the counter if these are its first tasks.
MUST_USE bool plan_row_groups(GpuExecutor *executor, Counter *counter, const CountTask *tasks,
                              size_t count, RowPlan *plan, Error *error);

// Enters the rows' new keys, as far as the device has room. A repeat takes only the rows that have
// found no group before.
MUST_USE bool assign_groups(GpuExecutor *executor, Counter *counter, const RowPlan &plan,
                            bool is_repeat, bool *are_all_placed, Error *error);

} // namespace bitfilter
