// Exclusive sums, in place, by CUB.
#pragma once

#include "device/executor.cuh"

namespace bitfilter {

MUST_USE bool prefix_sum(GpuExecutor *executor, uint32_t *items, size_t count, Error *error);
MUST_USE bool prefix_sum(GpuExecutor *executor, uint64_t *items, size_t count, Error *error);

} // namespace bitfilter
