#include "device/backend.cuh"
#include "device/staging.cuh"

extern "C" {
#include "host/base/threads.h"
}

namespace bitfilter {

// One part in this many of the device's memory is left for the jobs themselves.
constexpr size_t share_for_jobs = 8;
constexpr size_t block_alignment = 256;

// The first range that starts after the buffer does.
static KeptRange *range_after(const KeptRanges *kept, const void *buffer) {
    const Items<KeptRange> ranges{kept->ranges};
    KeptRange *first = ranges.begin();
    for (KeptRange *end = ranges.end(); first < end;) {
        KeptRange *middle = first + (end - first) / 2;
        if (reinterpret_cast<uintptr_t>(middle->host) <= reinterpret_cast<uintptr_t>(buffer))
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

// Without the memory for a copy, buffers are sent as if they were not kept.
static void refresh(Gpu *root, KeptRanges *copy) {
    const Lock lock(&root->lock);
    const Buffer &ranges = root->kept.ranges;
    Error ignored;
    copy->ranges.size = 0;
    if (!ranges.size || buffer_append(&copy->ranges, ranges.data, ranges.size, &ignored))
        copy->version = root->kept.version;
}

void *kept_address(Gpu *gpu, KeptRanges *copy, const void *buffer, size_t size) {
    if (copy->version != __atomic_load_n(&gpu->root->kept.version, __ATOMIC_ACQUIRE))
        refresh(gpu->root, copy);
    const KeptRange *range = range_after(copy, buffer);
    if (range == Items<KeptRange>{copy->ranges}.begin())
        return nullptr;
    range--;
    const size_t offset =
        reinterpret_cast<uintptr_t>(buffer) - reinterpret_cast<uintptr_t>(range->host);
    return offset < range->size && size <= range->size - offset ? range->device + offset : nullptr;
}

static bool add_range(Gpu *gpu, KeptRange range, Error *error) {
    const Lock lock(&gpu->root->lock);
    KeptRanges *kept = &gpu->root->kept;
    TRY(buffer_reserve(&kept->ranges, sizeof range, error));
    KeptRange *place = range_after(kept, range.host);
    memmove(place + 1, place,
            static_cast<size_t>(Items<KeptRange>{kept->ranges}.end() - place) * sizeof range);
    *place = range;
    kept->ranges.size += sizeof range;
    __atomic_add_fetch(&kept->version, 1, __ATOMIC_RELEASE);
    return true;
}

static void remove_ranges(Gpu *gpu) {
    const Lock lock(&gpu->root->lock);
    KeptRanges *kept = &gpu->root->kept;
    const Items<KeptRange> ranges{kept->ranges};
    size_t count = 0;
    for (const KeptRange &range : ranges)
        if (range.owner != gpu)
            ranges.begin()[count++] = range;
    kept->ranges.size = count * sizeof(KeptRange);
    __atomic_add_fetch(&kept->version, 1, __ATOMIC_RELEASE);
}

void release_kept(Gpu *gpu) {
    if (gpu->kept_blocks || gpu->kept_memory.block_count)
        remove_ranges(gpu);
    pool_free(&gpu->kept_memory);
    device_free(gpu->kept_blocks);
}

static const void *keep_buffer(Gpu *gpu, const void *buffer, size_t size, Error *error) {
    TRY(make_current(&gpu->base, error));
    auto *device = pool_array<char>(&gpu->kept_memory, size + tile_padding, error);
    TRY(device && send_buffer(gpu, device, buffer, size, error) &&
        (!size || add_range(gpu, {static_cast<const char *>(buffer), size, device, gpu}, error)));
    return device;
}

bool gpu_keep(Backend *backend, const void *buffer, size_t size, Error *error) {
    return keep_buffer(gpu_of(backend), buffer, size, error);
}

bool gpu_keep_vector(Backend *backend, const Vector *vector, Error *error) {
    Operand operand = operand_of(vector);
    return place_operand(&operand, [&](const void *buffer, size_t size) {
        return keep_buffer(gpu_of(backend), buffer, size, error);
    });
}

static bool allocate_blocks(Gpu *gpu, size_t size, Error *error) {
    size_t available = 0, total = 0;
    TRY_CUDA(cudaMemGetInfo(&available, &total));
    if (size + total / share_for_jobs <= available)
        return (gpu->kept_blocks = static_cast<char *>(device_allocate(size, "a column", error)));
    error_set(error, "the GPU has no room to keep %zu MiB more", divide_up(size, MIB));
    error->kind = ERROR_DEVICE_MEMORY;
    return false;
}

struct Blocks {
    Gpu *gpu;
    const Text *items;

    size_t bytes_before(size_t index) const {
        size_t size = 0;
        for (size_t i = 0; i < index; i++)
            size += round_up(items[i].size, block_alignment);
        return size;
    }
};

static bool keep_block(void *context, size_t index, unsigned, Error *error) {
    const auto *blocks = static_cast<const Blocks *>(context);
    Gpu *gpu = blocks->gpu;
    const Text block = blocks->items[index];
    char *device = gpu->kept_blocks + blocks->bytes_before(index);
    return send_staged(gpu, device, block, error) &&
           add_range(gpu, {block.data, block.size, device, gpu}, error);
}

bool gpu_keep_blocks(Backend *backend, const Text *items, size_t count, Error *error) {
    Blocks blocks = {gpu_of(backend), items};
    return allocate_blocks(blocks.gpu, blocks.bytes_before(count) + tile_padding, error) &&
           parallel_for(count, backend->threads, keep_block, &blocks, error);
}

} // namespace bitfilter
