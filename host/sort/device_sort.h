// Has a GPU sort codes, however many there are.
#pragma once

#include <pthread.h>

#include "host/backend/backend.h"
#include "host/base/radix_sort.h"

// `(DeviceSort){.backend = backend}` is ready. Threads take turns.
typedef struct DeviceSort {
    Backend *backend;
    pthread_mutex_t lock;
} DeviceSort;

// As radix_sort_using. What does not fit the card is sorted in pieces, which the threads merge.
MUST_USE bool device_sort(DeviceSort *device, SortPairs pairs, SortPairs spare, uint32_t count,
                          unsigned threads, Error *error);
