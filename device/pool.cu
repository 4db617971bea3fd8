#include "device/pool.cuh"

// The emulator's device memory is the host's.
#include "host/base/poison.h"

namespace bitfilter {

constexpr size_t least_block = 2 * MIB;

static void start_block(DevicePool *pool, size_t number) {
    pool->current = number;
    pool->next = pool->blocks[number].start;
    pool->left = pool->blocks[number].size;
    ASAN_POISON_MEMORY_REGION(pool->next, pool->left);
}

bool pool_reserve(DevicePool *pool, size_t size, Error *error) {
    while (size > pool->left && pool->current + 1 < pool->block_count)
        start_block(pool, pool->current + 1);
    if (size <= pool->left)
        return true;
    size_t total = 0;
    for (size_t i = 0; i < pool->block_count; i++)
        total += pool->blocks[i].size;
    const size_t ample =
        pool->usual_size ? MAX(size + size / 4, MIN(16 * size, pool->usual_size)) : size;
    const size_t block_size = round_up(MAX(ample, total / 2), least_block);
    auto *block = static_cast<char *>(device_allocate(block_size, pool->what, error));
    TRY(block);
    pool->blocks[pool->block_count] = {block, block_size};
    start_block(pool, pool->block_count++);
    return true;
}

void *pool_allocate(DevicePool *pool, size_t size, Error *error) {
    const size_t padded = round_up(MAX(size, size_t{1}), pool_alignment);
    TRY(pool_reserve(pool, padded, error));
    ASAN_UNPOISON_MEMORY_REGION(pool->next, size);
    pool->left -= padded;
    pool->next += padded;
    return pool->next - padded;
}

void pool_reset(DevicePool *pool) {
    if (pool->block_count)
        start_block(pool, 0);
}

void pool_free(DevicePool *pool) {
    while (pool->block_count) {
        const PoolBlock &block = pool->blocks[--pool->block_count];
        ASAN_UNPOISON_MEMORY_REGION(block.start, block.size);
        device_free(block.start);
    }
    pool->current = pool->left = 0;
}

} // namespace bitfilter
