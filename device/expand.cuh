// Checks and expands pages that are on the device.
#pragma once

#include "device/kernels/expansion.cuh"
#include "device/pool.cuh"

namespace bitfilter {

// The most that expand_pages takes from its pool for this page; for zstd, the usual.
size_t expansion_scratch(const Expansion &page);

// Gives the device's copy of the tasks, which has their outcomes. It waits for the queue.
MUST_USE const Expansion *expand_pages(const Queue &queue, Expansion *pages, uint32_t count,
                                       DevicePool *scratch, Error *error);

// One of its steps. It changes both copies of the tasks.
MUST_USE bool expand_zstd_pages(const Queue &queue, Expansion *pages, Expansion *on_device,
                                uint32_t count, DevicePool *pool, Error *error);

} // namespace bitfilter
