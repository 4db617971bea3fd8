#include "host/spill/spool.h"

#define HELD_LIMIT (256 * KIB)

bool spool_write(Spool *spool, const void *data, size_t size, Error *error) {
    assert(spool->position == 0);
    Buffer *held = &spool->held;
    if (held->size + size <= HELD_LIMIT)
        return buffer_append(held, data, size, error);
    spool->file.memory = held->memory;
    SpillExtent extent;
    TRY(spill_write_pieces(&spool->file, (Text[]){{held->data, held->size}, {data, size}}, 2,
                           &extent, error));
    spool->file_size += extent.size;
    held->size = 0;
    return true;
}

uint64_t spool_remaining(const Spool *spool) {
    return spool->file_size + spool->held.size - spool->position;
}

bool spool_read(Spool *spool, void *out, size_t size, Error *error) {
    assert(size <= spool_remaining(spool));
    SpillExtent stored = {spool->position, 0};
    if (spool->position < spool->file_size)
        stored.size = MIN(size, spool->file_size - spool->position);
    TRY(spill_read(&spool->file, stored, out, error));
    spill_release(&spool->file, stored);
    if (size > stored.size)
        memcpy((char *)out + stored.size,
               spool->held.data + (spool->position + stored.size - spool->file_size),
               size - stored.size);
    spool->position += size;
    return true;
}

bool spool_send(Spool *spool, uint64_t size, Sink *sink, Error *error) {
    char *block = memory_allocate(spool->held.memory, HELD_LIMIT, error);
    bool sent = block != NULL;
    for (size_t step; sent && size; size -= step) {
        step = MIN(size, HELD_LIMIT);
        sent = spool_read(spool, block, step, error) && sink_write(sink, block, step, error);
    }
    memory_free(spool->held.memory, block, HELD_LIMIT);
    return sent;
}

void spool_free(Spool *spool) {
    spill_close(&spool->file);
    buffer_free(&spool->held);
}
