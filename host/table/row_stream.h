// A table's rows, in order, that need not be in memory all at once. They come in rounds of chunks,
// and the threads that use a round's chunks also make them.
#pragma once

#include "host/table/vector.h"

typedef struct ChunkList {
    Chunk *chunks;
    size_t count;
} ChunkList;

typedef struct RowStream RowStream;

// The first member of each stream's own state. Whoever made a stream frees it.
struct RowStream {
    // Ends a round, whose chunks are then void, and begins the next. `*count` is 0 at the end.
    bool (*next)(RowStream *self, size_t *count, Error *error);

    // On any thread, at most once for each of the round's chunks. It may have no rows. The caller
    // may change its array of vectors, and keeps `arena` for as long as it uses the chunk.
    bool (*get)(const RowStream *self, size_t index, Arena *arena, Chunk *chunk, Error *error);

    unsigned most_threads; // that there is memory for, each with a chunk; 0 for no limit
};

// One round of these chunks, which it borrows.
MUST_USE RowStream *row_stream_of(ChunkList rows, Arena *arena, Error *error);

// What takes a stream's chunks, side by side. They are numbered from 0 and begun in that order.
typedef struct ChunkVisitor {
    // The chunk lasts, with `scratch`, until this returns.
    bool (*visit)(void *context, uint64_t number, const Chunk *chunk, Arena *scratch, Error *error);
    // Optional: some chunk has failed, so no visit should wait for it.
    void (*give_up)(void *context);
    void *context;
} ChunkVisitor;

// Reads the stream to its end.
MUST_USE bool row_stream_visit(RowStream *stream, ChunkVisitor visitor, unsigned threads,
                               Memory *memory, Error *error);
