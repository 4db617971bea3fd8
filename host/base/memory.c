#include "host/base/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "host/base/footprint.h"

#define HUGE_PAGE (2 * MIB)

static bool refuse(Memory *memory, size_t size, size_t needed, size_t limit, Error *error) {
    memory_refund(memory, size);
    error_set(error, "the job needs at least %zu MiB of memory but may use %zu MiB; raise --memory",
              divide_up(needed, MIB), limit / MIB);
    error->kind = ERROR_MEMORY;
    return false;
}

bool memory_charge(Memory *memory, size_t size, Error *error) {
    if (!memory)
        return true;
    size_t used = __atomic_add_fetch(&memory->used, size, __ATOMIC_RELAXED);
    size_t needed = memory->footprint ? footprint_admit(memory->footprint, used, size) : 0;
    if (needed)
        return refuse(memory, size, needed, memory->footprint->limit, error);
    if (memory->limit && used > memory->limit)
        return refuse(memory, size, used, memory->limit, error);
    size_t peak = __atomic_load_n(&memory->peak, __ATOMIC_RELAXED);
    while (peak < used && !__atomic_compare_exchange_n(&memory->peak, &peak, used, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return true;
}

void memory_refund(Memory *memory, size_t size) {
    if (memory)
        __atomic_sub_fetch(&memory->used, size, __ATOMIC_RELAXED);
}

size_t memory_capacity(const Memory *memory) {
    size_t own = memory && memory->limit ? memory->limit : SIZE_MAX / 4;
    return memory && memory->footprint ? MIN(own, footprint_capacity(memory->footprint)) : own;
}

size_t memory_room(const Memory *memory) {
    size_t capacity = memory_capacity(memory);
    size_t used = memory ? __atomic_load_n(&memory->used, __ATOMIC_RELAXED) : 0;
    return capacity - MIN(used, capacity);
}

// Aligns by hand. posix_memalign would free the bytes that it skips, and the freed block would then
// be too small for the next request of its size. The real start is stored just before the block.
static void *align_to_huge_page(char *start, size_t size) {
    char *block = start + HUGE_PAGE - (uintptr_t)start % HUGE_PAGE;
    ((char **)block)[-1] = start;
    (void)madvise(block, size, MADV_HUGEPAGE);
    return block;
}

void *memory_allocate(Memory *memory, size_t size, Error *error) {
    if (size > SIZE_MAX / 4) {
        error_set(error, "out of memory: %zu MiB were needed", size / MIB);
        return NULL;
    }
    TRY(memory_charge(memory, size, error));
    bool huge = size >= HUGE_PAGE;
    void *block = NULL;
    if (posix_memalign(&block, huge ? sizeof block : MEMORY_SLACK,
                       size + MEMORY_SLACK + (huge ? HUGE_PAGE : 0)) != 0) {
        memory_refund(memory, size);
        error_set(error, "out of memory: %zu MiB more were needed", divide_up(size, MIB));
        return NULL;
    }
    return huge ? align_to_huge_page(block, size) : block;
}

void memory_free(Memory *memory, void *block, size_t size) {
    if (!block)
        return;
    if (memory && memory->footprint)
        footprint_release(memory->footprint, block, size);
    memory_refund(memory, size);
    free(size >= HUGE_PAGE ? ((void **)block)[-1] : block);
}
