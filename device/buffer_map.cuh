// Which of the host's buffers the device has, and where.
#pragma once

#include "device/kernels/host_types.cuh"

namespace bitfilter {

struct DeviceBuffer {
    const void *host; // NULL in an empty slot
    void *device;
    size_t size;
    bool needs_fetch; // a result that only the device has
};

// `BufferMap{memory}` is empty.
struct BufferMap {
    Memory *memory;
    DeviceBuffer *slots;
    size_t capacity;
    size_t count;
};

// The buffer that starts at `host`, or NULL.
DeviceBuffer *buffer_map_find(const BufferMap *map, const void *host);

// It replaces a buffer with the same start.
MUST_USE bool buffer_map_add(BufferMap *map, DeviceBuffer buffer, Error *error);

void buffer_map_clear(BufferMap *map);
void buffer_map_free(BufferMap *map);

} // namespace bitfilter
