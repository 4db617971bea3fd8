// A partition's records on disk. A *run* is the image of one block, followed by the text of its
// accumulators. Each has a link to the one before, so memory holds only the last one's place.
#pragma once

#include "host/cpu/count_blocks.h"
#include "host/cpu/count_table.h"
#include "host/spill/spill_file.h"

// All zero is empty.
typedef struct RunList {
    SpillExtent last;
    uint64_t bytes; // of the runs that are left
    TagRange tags;  // it takes each record for a group
} RunList;

typedef struct PendingRun {
    Buffer block;
    Buffer text;
} PendingRun;

// The caller sets the first three members, and zeroes the rest.
typedef struct RunWriter {
    SpillFile *file;
    RunList *list;
    size_t run_bytes;
    PendingRun pending[2]; // by `has_long_counts`
} RunWriter;

// Their tags, like those in a block, are without the partition's bits.
MUST_USE bool run_writer_add(RunWriter *writer, const RecordLayout *layout, KeyedRecords groups,
                             Error *error);

// A list of blocks without text, whose records have these `tags`.
MUST_USE bool run_writer_add_blocks(RunWriter *writer, const RecordBlock *blocks, TagRange tags,
                                    Error *error);

MUST_USE bool run_writer_flush(RunWriter *writer, Error *error);
void run_writer_free(RunWriter *writer);

// Takes the last run off a list that has one, and off the disk. It lasts until `storage` is used
// again.
MUST_USE RecordBlock *runs_take(RunList *list, SpillFile *file, Buffer *storage, Error *error);
