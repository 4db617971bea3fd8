// The host's buffers that stay on the device, for all jobs that share it.
#pragma once

#include "device/runtime.cuh"

extern "C" {
#include "host/base/buffer.h"
}

namespace bitfilter {

struct Gpu;

struct KeptRange {
    const char *host;
    size_t size;
    char *device;
    const Gpu *owner;
};

// The device has one, under its lock. Each executor has a copy, which it reads without.
struct KeptRanges {
    Buffer ranges; // of KeptRange, ascending
    uint64_t version;
};

// The device's address of the whole buffer, or NULL. It brings `copy` up to date.
void *kept_address(Gpu *gpu, KeptRanges *copy, const void *buffer, size_t size);

// Frees what this backend has kept.
void release_kept(Gpu *gpu);

bool gpu_keep(Backend *backend, const void *buffer, size_t size, Error *error);
bool gpu_keep_vector(Backend *backend, const Vector *vector, Error *error);
bool gpu_keep_blocks(Backend *backend, const Text *items, size_t count, Error *error);

} // namespace bitfilter
