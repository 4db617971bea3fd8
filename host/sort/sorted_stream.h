// Cuts sorted records into chunks.
#pragma once

#include "host/sort/merge.h"

typedef struct SortedStream {
    RowStream base;

    // The caller sets these, and zeroes the rest.
    const SortLayout *layout;
    RunMerge *merge; // NULL if `records` are all there are
    SortList records;
    uint64_t skipped; // how many records are yet to be left out,
    uint64_t wanted;  // and to be given after those
    unsigned threads;

    Arena arena;
    size_t *starts; // in `records`, of each of the round's chunks and of what comes after them
    size_t used;
    bool has_ended;
} SortedStream;

RowStream *sorted_stream_open(SortedStream *stream, Memory *memory);
void sorted_stream_close(SortedStream *stream);
