// Sorting a table's codes, by CUB.
#pragma once

#include "device/backend.cuh"

namespace bitfilter {

// The device's copy of the table's codes, ascending and distinct. It is the caller's to free.
MUST_USE uint64_t *send_sorted_codes(Gpu *gpu, const KeyTable *table, uint32_t *count,
                                     Error *error);

} // namespace bitfilter
