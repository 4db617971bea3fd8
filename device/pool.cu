#include "device/pool.cuh"

namespace bitfilter {

constexpr size_t alignment = 256;
constexpr size_t least_block = 2 * MIB;

void *pool_allocate(DevicePool *pool, size_t size, Error *error) {
    size = round_up(MAX(size, size_t{1}), alignment);
    if (size > pool->left) {
        // After a reset, `total` is what the pool needed the last time.
        const size_t step = pool->block_count ? pool->total / 2 : pool->total;
        const size_t block_size = round_up(MAX(size, step), least_block);
        auto *block = static_cast<char *>(device_allocate(block_size, pool->what, error));
        TRY(block);
        pool->total = (pool->block_count ? pool->total : 0) + block_size;
        pool->blocks[pool->block_count++] = pool->next = block;
        pool->left = block_size;
    }
    pool->left -= size;
    pool->next += size;
    return pool->next - size;
}

void pool_reset(DevicePool *pool) {
    if (pool->block_count != 1)
        return pool_free(pool);
    pool->next = pool->blocks[0];
    pool->left = pool->total;
}

void pool_free(DevicePool *pool) {
    while (pool->block_count)
        device_free(pool->blocks[--pool->block_count]);
    pool->left = 0;
}

} // namespace bitfilter
