// Bytes and chunks that wait on disk. The files have no name and are the user's alone, so they
// vanish however the process ends.
#pragma once

#include <pthread.h>

#include "host/base/buffer.h"
#include "host/io/folder.h"
#include "host/table/vector.h"

// Where some bytes lie. Any range within one is an extent too.
typedef struct SpillExtent {
    uint64_t offset;
    uint64_t size;
} SpillExtent;

// A file takes one write at a time, so threads that meet open more.
enum { SPILL_STRIPES = 8 };

typedef struct SpillStripe {
    pthread_mutex_t lock;
    bool is_open;
    int descriptor;
    uint64_t size;
    size_t host_memory; // if its file system keeps files in memory, how much there is; else 0
    uint64_t held;      // and then how much of that it takes
} SpillStripe;

// `(SpillFile){.memory = memory}` is empty, and opens nothing before the first write. Any thread
// may write, read and release. Writes that never meet lie one after another from offset 0.
typedef struct SpillFile {
    Memory *memory;
    Folder *folder; // optional: an output to put the file in, and not the scratch folder
    SpillStripe stripes[SPILL_STRIPES];
} SpillFile;

// The pieces become one extent. Each is a system call, so they should be large.
MUST_USE bool spill_write_pieces(SpillFile *file, const Text *pieces, size_t count,
                                 SpillExtent *extent, Error *error);
MUST_USE bool spill_write(SpillFile *file, const void *data, size_t size, SpillExtent *extent,
                          Error *error);
MUST_USE bool spill_read(const SpillFile *file, SpillExtent extent, void *out, Error *error);

// The vectors keep their encodings and statistics. Their types' labels must outlive the reading.
// `scratch` is the thread's own.
MUST_USE bool spill_write_chunk(SpillFile *file, const Chunk *chunk, Buffer *scratch,
                                SpillExtent *extent, Error *error);
MUST_USE bool spill_read_chunk(const SpillFile *file, SpillExtent extent, Arena *arena,
                               Chunk *chunk, Error *error);

// The one file, perhaps empty, of writes that never met. It lasts until spill_close.
MUST_USE bool spill_descriptor(SpillFile *file, int *descriptor, Error *error);

// Gives back the disk space of bytes that will not be read again, unless they are few or the disk
// has plenty.
void spill_release(SpillFile *file, SpillExtent extent);

// Leaves it empty and usable.
void spill_close(SpillFile *file);
