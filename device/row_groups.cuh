// Choosing, for each chunk, the cheapest way from its rows to their groups, and preparing it.
#pragma once

#include "device/counter.cuh"
#include "device/kernels/row_groups.cuh"

namespace bitfilter {

// Starts the counter if these are its first tasks, and enters their new keys. The result is in the
// arena, with the device's pointers, one for each task.
MUST_USE RowGroups *find_row_groups(GpuExecutor *executor, Counter *counter, const CountTask *tasks,
                                    size_t count, Error *error);

} // namespace bitfilter
