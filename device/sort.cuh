// Sorting a table's codes, by CUB.
#pragma once

#include "device/backend.cuh"

extern "C" {
#include "host/base/radix_sort.h"
}

namespace bitfilter {

// CUB's own storage, which one sort leaves to the next.
struct SortScratch {
    DevicePool *pool;
    void *storage;
    size_t size;
};

// Sorts pairs that are on the device by their codes' low `bits`, keeping ties in order. It does not
// wait.
MUST_USE bool sort_on_device(const Queue &queue, SortScratch *scratch, SortPairs from, SortPairs to,
                             uint32_t count, unsigned bits, Error *error);

// The device's copy of the table's codes, ascending and distinct. It is the caller's to free.
MUST_USE uint64_t *send_sorted_codes(Gpu *gpu, const KeyTable *table, uint32_t *count,
                                     Error *error);

} // namespace bitfilter
