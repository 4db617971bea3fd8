// Sends memory that is not pinned, through the pinned arenas of executors that are not yet at work.
#pragma once

#include "device/backend.cuh"

namespace bitfilter {

// On the calling thread, which may be one of several.
MUST_USE bool send_staged(Gpu *gpu, char *device, Text bytes, Error *error);

// A large buffer goes on all of the backend's threads: the driver's own staging has only one.
MUST_USE bool send_buffer(Gpu *gpu, void *device, const void *host, size_t size, Error *error);

} // namespace bitfilter
