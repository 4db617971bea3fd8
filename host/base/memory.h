// Heap memory, counted against the job's limit.
#pragma once

#include "host/base/error.h"

typedef struct Footprint Footprint;

// Shared by threads. A NULL Memory, or a limit of 0, has no limit.
typedef struct Memory {
    size_t limit;
    size_t used;
    size_t peak;
    Footprint *footprint; // optional: the whole process has a limit too

    bool always_spills;        // for tests: whatever can spill does so at tiny sizes
    uint64_t spilled;          // bytes written to spill files
    uint64_t spilled_to_tmpfs; // those that take memory even so, until they are released
} Memory;

// How much may be allocated in all: the limit, less what the process needs beside the job's blocks.
size_t memory_capacity(const Memory *memory);

// How much of that is left now.
size_t memory_room(const Memory *memory);

// Counts bytes that were obtained elsewhere. The error says how much was needed.
MUST_USE bool memory_charge(Memory *memory, size_t size, Error *error);
void memory_refund(Memory *memory, size_t size);

// Every allocation from here, from an Arena or for a Buffer is aligned to this, and this many
// bytes past its end may be read, so that vector loops need no scalar tail.
enum { MEMORY_SLACK = 64 };

// Uninitialised. Large blocks are offered huge pages.
MUST_USE void *memory_allocate(Memory *memory, size_t size, Error *error);
void memory_free(Memory *memory, void *block, size_t size);
