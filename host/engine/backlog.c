#include "host/engine/backlog.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "host/base/descriptor.h"

#define GATHERED_BYTES (256 * KIB)

static bool write_file(const BacklogStore *store, const Buffer *bytes, Error *error) {
    return descriptor_write(store->file, bytes->data, bytes->size) ||
           FAIL_SYSTEM(error, "cannot write %s", folder_name(store->folder));
}

static bool flush(const BacklogStore *store, Buffer *gathered, Error *error) {
    TRY(write_file(store, gathered, error));
    gathered->size = 0;
    return true;
}

static bool spill_one(BacklogStore *store, Backlog *backlog, Buffer *gathered, Error *error) {
    Buffer *held = &backlog->held;
    if (gathered->size + held->size <= GATHERED_BYTES)
        TRY(buffer_append(gathered, held->data, held->size, error));
    else
        TRY(flush(store, gathered, error) && write_file(store, held, error));
    TRY(buffer_append(gathered, &backlog->last, sizeof backlog->last, error));
    backlog->last = (Stretch){store->file_size, sizeof backlog->last + held->size};
    store->file_size += backlog->last.size;
    store->held -= held->capacity;
    buffer_free(held);
    return true;
}

static bool spill(BacklogStore *store, Error *error) {
    TRY(store->has_file || folder_open_scratch(store->folder, &store->file, error));
    store->has_file = true;
    Buffer gathered = {.memory = store->memory};
    bool written = true;
    for (; written && store->holders; store->holders = store->holders->next) {
        store->holders->is_listed = false;
        written = !store->holders->held.size || spill_one(store, store->holders, &gathered, error);
    }
    written = written && flush(store, &gathered, error);
    buffer_free(&gathered);
    return written;
}

bool backlog_append(BacklogStore *store, Backlog *backlog, Text bytes, Error *error) {
    size_t capacity = backlog->held.capacity;
    backlog->held.memory = store->memory;
    TRY(buffer_append(&backlog->held, bytes.data, bytes.size, error));
    backlog->size += bytes.size;
    store->held += backlog->held.capacity - capacity;
    if (!backlog->is_listed) {
        backlog->is_listed = true;
        backlog->next = store->holders;
        store->holders = backlog;
    }
    return store->held <= store->budget || spill(store, error);
}

Backlog backlog_detach(BacklogStore *store, Backlog *backlog) {
    Backlog detached = {.size = backlog->size, .last = backlog->last, .held = backlog->held};
    store->held -= backlog->held.capacity;
    *backlog = (Backlog){.next = backlog->next, .is_listed = backlog->is_listed};
    return detached;
}

static bool read_stretch(const BacklogStore *store, Stretch stretch, char *out, Error *error) {
    for (size_t done = 0; done < stretch.size;) {
        ssize_t got =
            pread(store->file, out + done, stretch.size - done, (off_t)(stretch.offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return FAIL_SYSTEM(error, "cannot read a temporary file in %s",
                               folder_name(store->folder));
    }
    // The disk need not hold these rows twice.
    if (stretch.size >= GATHERED_BYTES)
        (void)fallocate(store->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)stretch.offset, (off_t)stretch.size);
    return true;
}

// From the last to the first. Each link is read over the bytes that follow, which are put back.
static bool read_stretches(const BacklogStore *store, Stretch stretch, char *end, Error *error) {
    while (stretch.size) {
        char following[sizeof stretch], *start = end + sizeof stretch - stretch.size;
        memcpy(following, end, sizeof following);
        TRY(read_stretch(store, stretch, start, error));
        memcpy(&stretch, end, sizeof stretch);
        memcpy(end, following, sizeof following);
        end = start;
    }
    return true;
}

bool backlog_collect(const BacklogStore *store, Backlog *detached, Buffer *bytes, Error *error) {
    Buffer held = detached->held;
    detached->held = (Buffer){0};
    *bytes = detached->last.size ? (Buffer){.memory = store->memory} : held;
    if (!detached->last.size)
        return true;
    char *room = buffer_reserve(bytes, detached->size + sizeof(Stretch), error);
    bytes->size = detached->size - held.size;
    bool collected = room && read_stretches(store, detached->last, room + bytes->size, error) &&
                     buffer_append(bytes, held.data, held.size, error);
    buffer_free(&held);
    return collected;
}

void backlog_store_close(BacklogStore *store) {
    if (store->has_file)
        close(store->file);
    store->has_file = false;
}
