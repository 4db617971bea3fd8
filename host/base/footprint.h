// Holds the process's resident memory under a limit. That is more than a job's blocks: the
// allocator keeps freed ones, and the program, its stacks and its libraries take their own.
#pragma once

#include <pthread.h>

#include "host/base/common.h"

// `(Footprint){.limit = limit}` is ready. Threads share it.
typedef struct Footprint {
    size_t limit;
    size_t runtime;    // what a device's runtime takes, or soon will; atomic
    size_t unmeasured; // allocated since the last measurement
    bool is_tight;     // the limit has come near, so freed memory goes back to the system
    pthread_mutex_t lock;
} Footprint;

// Before a block of `size` is allocated, which brings its job's blocks to `used`. Returns 0 if it
// fits, or else the limit that it would need.
size_t footprint_admit(Footprint *footprint, size_t used, size_t size);

// The most that a job's blocks can take.
size_t footprint_capacity(const Footprint *footprint);

// Before a block is freed.
void footprint_release(const Footprint *footprint, void *block, size_t size);
