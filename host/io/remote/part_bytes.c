#include "host/io/remote/part_bytes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/io/descriptor.h"
#include "host/io/remote/upload_pool.h"

// A multiple of every size of page.
#define SLOT_ALIGNMENT (64 * KIB)

size_t part_bytes_budget(const Memory *memory) {
    return MIN(memory_capacity(memory) / 16, 256 * MIB);
}

static void count_as_waiting(PartBytes *bytes, size_t size) {
    __atomic_add_fetch(&upload_pool()->held, size - bytes->counted, __ATOMIC_RELAXED);
    bytes->counted = size;
}

static bool hold(PartBytes *bytes, Text more, size_t limit) {
    Buffer *held = &bytes->held;
    size_t needed = held->size + more.size;
    if (needed <= held->capacity)
        return buffer_append(held, more.data, more.size, &(Error){0});
    // Few steps, since each copies.
    size_t capacity = MIN(MAX(needed, 8 * held->capacity), limit);
    size_t waiting = __atomic_load_n(&upload_pool()->held, __ATOMIC_RELAXED) - bytes->counted;
    TRY(waiting + capacity <= part_bytes_budget(held->memory) &&
        !(held->memory && held->memory->always_spills));
    Buffer larger = {held->memory, memory_allocate(held->memory, capacity, &(Error){0}), needed,
                     capacity};
    TRY(larger.data);
    if (held->size)
        memcpy(larger.data, held->data, held->size);
    memcpy(larger.data + held->size, more.data, more.size);
    buffer_free(held);
    *held = larger;
    count_as_waiting(bytes, capacity);
    return true;
}

static bool fail_on_scratch(Error *error) {
    return FAIL_SYSTEM(error, "cannot keep a part in %s (TMPDIR chooses where)",
                       environment()->scratch_folder);
}

static bool write_to_slot(const PartBytes *bytes, size_t at, Text more, Error *error) {
    return descriptor_write_at(upload_pool()->scratch, more.data, more.size, bytes->offset + at) ||
           fail_on_scratch(error);
}

static bool spill(PartBytes *bytes, size_t limit, Error *error) {
    UploadPool *pool = upload_pool();
    pthread_mutex_lock(&pool->lock);
    bytes->is_spilled = pool->scratch_end || descriptor_open_scratch(&pool->scratch, error);
    bytes->offset = pool->scratch_end;
    pool->scratch_end += bytes->is_spilled ? round_up(limit, SLOT_ALIGNMENT) : 0;
    pthread_mutex_unlock(&pool->lock);
    TRY(bytes->is_spilled &&
        write_to_slot(bytes, 0, (Text){bytes->held.data, bytes->held.size}, error));
    buffer_free(&bytes->held);
    count_as_waiting(bytes, 0);
    return true;
}

bool part_bytes_append(PartBytes *bytes, Text more, size_t limit, Error *error) {
    assert(bytes->size + more.size <= limit && !bytes->mapping);
    if (bytes->is_spilled || !hold(bytes, more, limit))
        TRY((bytes->is_spilled || spill(bytes, limit, error)) &&
            write_to_slot(bytes, bytes->size, more, error));
    bytes->size += more.size;
    return true;
}

void part_bytes_send(PartBytes *bytes) {
    count_as_waiting(bytes, 0);
}

bool part_bytes_view(PartBytes *bytes, Text *all, Error *error) {
    if (bytes->is_spilled && !bytes->mapping) {
        void *mapping = mmap(NULL, bytes->size, PROT_READ, MAP_SHARED, upload_pool()->scratch,
                             (off_t)bytes->offset);
        TRY(mapping != MAP_FAILED || fail_on_scratch(error));
        bytes->mapping = mapping;
    }
    *all = bytes->size ? (Text){bytes->is_spilled ? bytes->mapping : bytes->held.data, bytes->size}
                       : text_of("");
    return true;
}

void part_bytes_free(PartBytes *bytes) {
    if (bytes->mapping)
        munmap(bytes->mapping, bytes->size);
    if (bytes->is_spilled && bytes->size)
        (void)fallocate(upload_pool()->scratch, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                        (off_t)bytes->offset, (off_t)round_up(bytes->size, SLOT_ALIGNMENT));
    count_as_waiting(bytes, 0);
    buffer_free(&bytes->held);
    *bytes = (PartBytes){.held = bytes->held};
}
