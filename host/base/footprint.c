// The resident size is measured each time that a fraction of the limit has been allocated, so a job
// that is far from its limit hardly ever asks. A block counts as resident only once it is written,
// so the size to come is estimated twice: as the present one with the new block, and as all the
// job's blocks with the program itself.
//
// Reusing freed blocks saves page faults, and the allocator is tuned for that. This ends, for good,
// once the process could reach its limit by writing the blocks that it has.
#include "host/base/footprint.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/base/kernel_file.h"

// Its code and libraries, as far as a job touches them.
#define PROGRAM_BYTES (4 * MIB)
#define LEAST_RELEASED (64 * KIB)

// Fractions of the limit.
enum { LOOSE_STEP = 16, TIGHT_STEP = 256, TIGHT_WITHIN = 8, MARGIN = 32 };

static size_t runtime_bytes(const Footprint *footprint) {
    return __atomic_load_n(&footprint->runtime, __ATOMIC_RELAXED);
}

// 0 without /proc.
static size_t resident_bytes(void) {
    char text[128];
    kernel_file_read("/proc/self", "statm", text, sizeof text);
    return strtoul(text + strcspn(text, " "), NULL, 10) * (size_t)getpagesize();
}

static void tighten(Footprint *footprint) {
    __atomic_store_n(&footprint->is_tight, true, __ATOMIC_RELAXED);
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, MIB);
    mallopt(M_TOP_PAD, 256 * KIB);
    malloc_trim(0);
}

// The margin is for what grows between two measurements.
static size_t with_margin(const Footprint *footprint, size_t bytes) {
    return bytes + footprint->limit / MARGIN;
}

static size_t measure(Footprint *footprint, size_t used, size_t size) {
    size_t limit = footprint->limit, resident = resident_bytes();
    if (!footprint->is_tight &&
        resident + used + runtime_bytes(footprint) > limit - limit / TIGHT_WITHIN)
        tighten(footprint);
    if (with_margin(footprint, resident + size) > limit) {
        malloc_trim(0);
        resident = resident_bytes();
    }
    return with_margin(footprint, resident + size);
}

size_t footprint_capacity(const Footprint *footprint) {
    size_t others = with_margin(footprint, PROGRAM_BYTES + runtime_bytes(footprint));
    return footprint->limit - MIN(others, footprint->limit);
}

size_t footprint_admit(Footprint *footprint, size_t used, size_t size) {
    size_t needed = with_margin(footprint, used + PROGRAM_BYTES + runtime_bytes(footprint));
    bool is_tight = __atomic_load_n(&footprint->is_tight, __ATOMIC_RELAXED);
    size_t step = footprint->limit / (is_tight ? TIGHT_STEP : LOOSE_STEP);
    if (needed <= footprint->limit &&
        __atomic_add_fetch(&footprint->unmeasured, size, __ATOMIC_RELAXED) >= step) {
        pthread_mutex_lock(&footprint->lock);
        __atomic_store_n(&footprint->unmeasured, 0, __ATOMIC_RELAXED);
        needed = measure(footprint, used, size);
        pthread_mutex_unlock(&footprint->lock);
    }
    return needed > footprint->limit ? needed : 0;
}

void footprint_release(const Footprint *footprint, void *block, size_t size) {
    if (size < LEAST_RELEASED || !__atomic_load_n(&footprint->is_tight, __ATOMIC_RELAXED))
        return;
    size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)block % page;
    (void)madvise((char *)block + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}
