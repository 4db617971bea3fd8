#include "host/spill/spill_buffer.h"

#define GATHERED_BYTES (256 * KIB)

static bool write_file(SpillStore *store, const Buffer *bytes, Error *error) {
    SpillExtent next_in_file;
    return spill_write(&store->file, bytes->data, bytes->size, &next_in_file, error);
}

static bool flush(SpillStore *store, Buffer *gathered, Error *error) {
    TRY(write_file(store, gathered, error));
    gathered->size = 0;
    return true;
}

static bool spill_one(SpillStore *store, SpillBuffer *buffer, Buffer *gathered, Error *error) {
    Buffer *held = &buffer->held;
    if (gathered->size + held->size <= GATHERED_BYTES)
        TRY(buffer_append(gathered, held->data, held->size, error));
    else
        TRY(flush(store, gathered, error) && write_file(store, held, error));
    TRY(buffer_append(gathered, &buffer->last, sizeof buffer->last, error));
    buffer->last = (SpillExtent){store->file_size, sizeof buffer->last + held->size};
    store->file_size += buffer->last.size;
    store->held -= held->capacity;
    buffer_free(held);
    return true;
}

static bool spill(SpillStore *store, Error *error) {
    Buffer gathered = {.memory = store->file.memory};
    bool written = true;
    for (; written && store->holders; store->holders = store->holders->next) {
        store->holders->is_listed = false;
        written = !store->holders->held.size || spill_one(store, store->holders, &gathered, error);
    }
    written = written && flush(store, &gathered, error);
    buffer_free(&gathered);
    return written;
}

bool spill_append(SpillStore *store, SpillBuffer *buffer, Text bytes, Error *error) {
    size_t capacity = buffer->held.capacity;
    buffer->held.memory = store->file.memory;
    TRY(buffer_append(&buffer->held, bytes.data, bytes.size, error));
    buffer->size += bytes.size;
    store->held += buffer->held.capacity - capacity;
    if (!buffer->is_listed) {
        buffer->is_listed = true;
        buffer->next = store->holders;
        store->holders = buffer;
    }
    return store->held <= store->budget || spill(store, error);
}

SpillBuffer spill_detach(SpillStore *store, SpillBuffer *buffer) {
    SpillBuffer detached = {.size = buffer->size, .last = buffer->last, .held = buffer->held};
    store->held -= buffer->held.capacity;
    *buffer = (SpillBuffer){.next = buffer->next, .is_listed = buffer->is_listed};
    return detached;
}

// From the last to the first. Each link is read over the bytes that follow, which are put back.
static bool read_stretches(SpillStore *store, SpillExtent range, char *end, Error *error) {
    while (range.size) {
        char following[sizeof range], *start = end + sizeof range - range.size;
        memcpy(following, end, sizeof following);
        TRY(spill_read(&store->file, range, start, error));
        spill_release(&store->file, range);
        memcpy(&range, end, sizeof range);
        memcpy(end, following, sizeof following);
        end = start;
    }
    return true;
}

bool spill_collect(SpillStore *store, SpillBuffer *detached, Buffer *bytes, Error *error) {
    Buffer held = detached->held;
    detached->held = (Buffer){0};
    *bytes = detached->last.size ? (Buffer){.memory = store->file.memory} : held;
    if (!detached->last.size)
        return true;
    char *room = buffer_reserve(bytes, detached->size + sizeof(SpillExtent), error);
    bytes->size = detached->size - held.size;
    bool collected = room && read_stretches(store, detached->last, room + bytes->size, error) &&
                     buffer_append(bytes, held.data, held.size, error);
    buffer_free(&held);
    return collected;
}
