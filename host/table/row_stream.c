#include "host/table/row_stream.h"

#include "host/base/arena_pool.h"
#include "host/base/threads.h"

typedef struct ListStream {
    RowStream base;
    ChunkList rows;
    bool has_begun;
} ListStream;

static bool next_of_list(RowStream *base, size_t *count, Error *error) {
    (void)error;
    ListStream *self = (ListStream *)base;
    *count = self->has_begun ? 0 : self->rows.count;
    self->has_begun = true;
    return true;
}

static bool get_of_list(const RowStream *base, size_t index, Arena *arena, Chunk *chunk,
                        Error *error) {
    (void)arena, (void)error;
    *chunk = ((const ListStream *)base)->rows.chunks[index];
    return true;
}

RowStream *row_stream_of(ChunkList rows, Arena *arena, Error *error) {
    ListStream *self = ARENA_ARRAY(arena, ListStream, 1, error);
    TRY(self);
    *self = (ListStream){{.next = next_of_list, .get = get_of_list}, rows, false};
    return &self->base;
}

typedef struct StreamVisit {
    RowStream *stream;
    ChunkVisitor visitor;
    ArenaPool scratch;
    uint64_t earlier_chunks;
} StreamVisit;

static bool visit_chunk(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    StreamVisit *visit = context;
    const ChunkVisitor *visitor = &visit->visitor;
    Arena *scratch = arena_pool_take(&visit->scratch, error);
    Chunk chunk;
    bool visited =
        scratch && visit->stream->get(visit->stream, index, scratch, &chunk, error) &&
        visitor->visit(visitor->context, visit->earlier_chunks + index, &chunk, scratch, error);
    if (scratch)
        arena_pool_return(&visit->scratch, scratch);
    if (!visited && visitor->give_up)
        visitor->give_up(visitor->context);
    return visited;
}

static bool visit_rounds(StreamVisit *visit, unsigned threads, Error *error) {
    RowStream *stream = visit->stream;
    for (size_t count = 0;; visit->earlier_chunks += count) {
        TRY(stream->next(stream, &count, error));
        if (!count)
            return true;
        TRY(parallel_for(count, stream->most_threads ? MIN(threads, stream->most_threads) : threads,
                         visit_chunk, visit, error));
    }
}

bool row_stream_visit(RowStream *stream, ChunkVisitor visitor, unsigned threads, Memory *memory,
                      Error *error) {
    StreamVisit visit = {stream, visitor, arena_pool(memory), 0};
    bool visited = visit_rounds(&visit, threads, error);
    arena_pool_free(&visit.scratch);
    return visited;
}
