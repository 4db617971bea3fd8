// Bytes that wait until what precedes them is known: in memory at first, then in a nameless file.
#pragma once

#include "host/io/sink.h"
#include "host/spill/spill_file.h"

// `(Spool){.held.memory = memory}` is empty. All writes come before all reads.
typedef struct Spool {
    Buffer held; // the bytes after those in the file
    SpillFile file;
    uint64_t file_size;
    uint64_t position; // of the next read
} Spool;

MUST_USE bool spool_write(Spool *spool, const void *data, size_t size, Error *error);

// The bytes that have not been read.
uint64_t spool_remaining(const Spool *spool);

// Each takes the next `size` bytes, which must be there.
MUST_USE bool spool_read(Spool *spool, void *out, size_t size, Error *error);
MUST_USE bool spool_send(Spool *spool, uint64_t size, Sink *sink, Error *error);

void spool_free(Spool *spool);
