// The bytes of one part of an upload. They wait in memory while the job's uploads have room there,
// and otherwise in the pool's scratch file, so that neither thousands of uploads nor large parts
// need more memory.
#pragma once

#include "host/base/buffer.h"

// `(PartBytes){.held.memory = memory}` is empty.
typedef struct PartBytes {
    size_t size;
    Buffer held;
    bool is_spilled;
    uint64_t offset; // in the scratch file
    void *mapping;
    size_t counted; // among the pool's bytes that wait
} PartBytes;

// How many bytes may wait in memory, and how many more may be under way.
size_t part_bytes_budget(const Memory *memory);

// It will never hold more than `limit`, which is the same for each call.
MUST_USE bool part_bytes_append(PartBytes *bytes, Text more, size_t limit, Error *error);

// Once it is complete.
MUST_USE bool part_bytes_view(PartBytes *bytes, Text *all, Error *error);

// From now on its memory counts as under way, and no longer as waiting.
void part_bytes_send(PartBytes *bytes);

// Leaves it empty and usable. Any thread may call it.
void part_bytes_free(PartBytes *bytes);
