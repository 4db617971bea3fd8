#include "host/spill/spill_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "host/base/threads.h"
#include "host/io/descriptor.h"
#include "host/table/wire.h"

// An offset has its stripe's number above this many bits.
enum { STRIPE_SHIFT = 56 };

#define DISK_BLOCK (4 * KIB)
#define LEAST_RELEASED (64 * KIB)

static bool fail(const SpillFile *file, const char *verb, Error *error) {
    if (file->folder)
        return FAIL_SYSTEM(error, "cannot %s %s", verb, folder_name(file->folder));
    return FAIL_SYSTEM(error, "cannot %s a temporary file in %s (TMPDIR chooses where)", verb,
                       environment()->scratch_folder);
}

// The first that is free, or else one at random.
static SpillStripe *lock_stripe(SpillFile *file) {
    enum { DESCRIPTORS_FOR_A_STRIPE = 16 };
    if (pthread_mutex_trylock(&file->stripes->lock) == 0)
        return file->stripes;
    unsigned count = MIN(descriptor_share() / DESCRIPTORS_FOR_A_STRIPE + 1, SPILL_STRIPES);
    for (unsigned i = 1; i < count; i++)
        if (pthread_mutex_trylock(&file->stripes[i].lock) == 0)
            return &file->stripes[i];
    SpillStripe *stripe = &file->stripes[(unsigned)gettid() % count];
    pthread_mutex_lock(&stripe->lock);
    return stripe;
}

static bool open_stripe(const SpillFile *file, SpillStripe *stripe, Error *error) {
    TRY(file->folder ? folder_open_scratch(file->folder, &stripe->descriptor, error)
                     : descriptor_open_scratch(&stripe->descriptor, error));
    stripe->is_open = true;
    if (file->memory && !file->folder && folder_is_in_memory(environment()->scratch_folder))
        stripe->host_memory = available_memory();
    return true;
}

// Files in memory count against the cgroup, which would kill the process without a word.
static bool charge_tmpfs(const SpillFile *file, SpillStripe *stripe, size_t size, Error *error) {
    Memory *memory = file->memory;
    __atomic_add_fetch(&stripe->held, size, __ATOMIC_RELAXED);
    uint64_t held = __atomic_add_fetch(&memory->spilled_to_tmpfs, size, __ATOMIC_RELAXED);
    return held + __atomic_load_n(&memory->used, __ATOMIC_RELAXED) <= stripe->host_memory ||
           FAIL(error,
                "%s keeps temporary files in memory, of which this process may have %zu MiB; set "
                "TMPDIR to a folder on a disk",
                environment()->scratch_folder, stripe->host_memory / MIB);
}

static void refund_tmpfs(const SpillFile *file, SpillStripe *stripe, uint64_t size) {
    if (!stripe->host_memory)
        return;
    __atomic_sub_fetch(&stripe->held, size, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&file->memory->spilled_to_tmpfs, size, __ATOMIC_RELAXED);
}

static bool append(const SpillFile *file, SpillStripe *stripe, Text bytes, Error *error) {
    TRY(stripe->is_open || open_stripe(file, stripe, error));
    TRY(!stripe->host_memory || charge_tmpfs(file, stripe, bytes.size, error));
    if (descriptor_write(stripe->descriptor, bytes.data, bytes.size)) {
        stripe->size += bytes.size;
        return true;
    }
    (void)fail(file, "write", error);
    // Other threads go on until they hear of the failure, and their offsets must be right.
    (void)lseek(stripe->descriptor, (off_t)stripe->size, SEEK_SET);
    return false;
}

bool spill_write_pieces(SpillFile *file, const Text *pieces, size_t count, SpillExtent *extent,
                        Error *error) {
    SpillStripe *stripe = lock_stripe(file);
    uint64_t start = stripe->size;
    bool written = true;
    for (size_t i = 0; written && i < count; i++)
        written = !pieces[i].size || append(file, stripe, pieces[i], error);
    *extent = (SpillExtent){(uint64_t)(stripe - file->stripes) << STRIPE_SHIFT | start,
                            stripe->size - start};
    pthread_mutex_unlock(&stripe->lock);
    if (file->memory)
        __atomic_add_fetch(&file->memory->spilled, extent->size, __ATOMIC_RELAXED);
    return written;
}

bool spill_write(SpillFile *file, const void *data, size_t size, SpillExtent *extent,
                 Error *error) {
    return spill_write_pieces(file, &(Text){data, size}, 1, extent, error);
}

bool spill_read(const SpillFile *file, SpillExtent extent, void *out, Error *error) {
    const SpillStripe *stripe = &file->stripes[extent.offset >> STRIPE_SHIFT];
    uint64_t start = extent.offset & low_bits(STRIPE_SHIFT);
    for (size_t done = 0; done < extent.size;) {
        ssize_t got = pread(stripe->descriptor, (char *)out + done, extent.size - done,
                            (off_t)(start + done));
        if (got == 0)
            errno = EIO;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return fail(file, "read", error);
    }
    return true;
}

bool spill_descriptor(SpillFile *file, int *descriptor, Error *error) {
    TRY(file->stripes->is_open || open_stripe(file, file->stripes, error));
    *descriptor = file->stripes->descriptor;
    return true;
}

// Some file systems write a range out before they punch it, and the caller would wait for that.
static bool is_space_scarce(const SpillFile *file, const SpillStripe *stripe) {
    enum { AMPLE = 4 }; // times what the job has spilled
    struct statfs system;
    return !file->memory || stripe->host_memory || fstatfs(stripe->descriptor, &system) != 0 ||
           system.f_bavail * (uint64_t)system.f_bsize / AMPLE <
               __atomic_load_n(&file->memory->spilled, __ATOMIC_RELAXED);
}

void spill_release(SpillFile *file, SpillExtent extent) {
    SpillStripe *stripe = &file->stripes[extent.offset >> STRIPE_SHIFT];
    if (extent.size < LEAST_RELEASED || !is_space_scarce(file, stripe))
        return;
    uint64_t offset = extent.offset & low_bits(STRIPE_SHIFT), start = round_up(offset, DISK_BLOCK);
    uint64_t size = (offset + extent.size - start) / DISK_BLOCK * DISK_BLOCK;
    if (fallocate(stripe->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                  (off_t)size) == 0)
        refund_tmpfs(file, stripe, size);
}

void spill_close(SpillFile *file) {
    for (SpillStripe *stripe = file->stripes; stripe < file->stripes + SPILL_STRIPES; stripe++) {
        if (stripe->is_open)
            close(stripe->descriptor);
        refund_tmpfs(file, stripe, stripe->held);
        *stripe = (SpillStripe){0};
    }
}

// ---- Chunks

// A few rows of a part would otherwise take its whole dictionary along.
static bool put_vector(Wire *wire, Vector vector) {
    assert(!vector.is_on_device);
    if (vector.encoding == ENCODING_DICTIONARY && vector.dictionary->rows > vector.rows)
        TRY(vector_flatten(&vector, wire->arena, &vector, wire->error));
    WIRE_VALUE(wire, vector.type);
    wire_vector(wire, vector.type, &vector);
    return !wire->failed;
}

bool spill_write_chunk(SpillFile *file, const Chunk *chunk, Buffer *scratch, SpillExtent *extent,
                       Error *error) {
    scratch->size = 0;
    Arena arena = {.memory = file->memory};
    Wire wire = {.out = scratch, .arena = &arena, .error = error};
    Chunk header = *chunk;
    WIRE_VALUE(&wire, header.rows);
    WIRE_VALUE(&wire, header.count);
    bool is_whole = !wire.failed;
    for (size_t i = 0; is_whole && i < chunk->count; i++)
        is_whole = put_vector(&wire, chunk->vectors[i]);
    arena_free(&arena);
    return is_whole && spill_write(file, scratch->data, scratch->size, extent, error);
}

bool spill_read_chunk(const SpillFile *file, SpillExtent extent, Arena *arena, Chunk *chunk,
                      Error *error) {
    char *bytes = arena_allocate(arena, extent.size + WIRE_TAIL, 1, error);
    TRY(bytes && spill_read(file, extent, bytes, error));
    Wire wire = wire_from((Text){bytes, extent.size}, arena, error);
    WIRE_VALUE(&wire, chunk->rows);
    WIRE_ARRAY(&wire, chunk->vectors, chunk->count);
    for (size_t i = 0; i < chunk->count; i++) {
        Type type;
        WIRE_VALUE(&wire, type);
        wire_vector(&wire, type, &chunk->vectors[i]);
    }
    return !wire.failed;
}
