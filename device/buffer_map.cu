#include "device/buffer_map.cuh"

namespace bitfilter {

constexpr size_t least_capacity = 64;

static DeviceBuffer *slot_for(const BufferMap *map, const void *host) {
    for (size_t slot = hash_mix(0, reinterpret_cast<uintptr_t>(host));; slot++) {
        DeviceBuffer *buffer = &map->slots[slot & (map->capacity - 1)];
        if (buffer->host == host || !buffer->host)
            return buffer;
    }
}

DeviceBuffer *buffer_map_find(const BufferMap *map, const void *host) {
    DeviceBuffer *buffer = map->count ? slot_for(map, host) : nullptr;
    return buffer && buffer->host ? buffer : nullptr;
}

static bool grow(BufferMap *map, Error *error) {
    BufferMap grown = {map->memory, nullptr, MAX(2 * map->capacity, least_capacity), map->count};
    const size_t size = grown.capacity * sizeof(DeviceBuffer);
    TRY(grown.slots = static_cast<DeviceBuffer *>(memory_allocate(map->memory, size, error)));
    memset(grown.slots, 0, size);
    for (const DeviceBuffer *buffer = map->slots; buffer < map->slots + map->capacity; buffer++)
        if (buffer->host)
            *slot_for(&grown, buffer->host) = *buffer;
    buffer_map_free(map);
    *map = grown;
    return true;
}

bool buffer_map_add(BufferMap *map, DeviceBuffer buffer, Error *error) {
    TRY(2 * map->count < map->capacity || grow(map, error));
    DeviceBuffer *slot = slot_for(map, buffer.host);
    map->count += !slot->host;
    *slot = buffer;
    return true;
}

void buffer_map_clear(BufferMap *map) {
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof(DeviceBuffer));
    map->count = 0;
}

void buffer_map_free(BufferMap *map) {
    memory_free(map->memory, map->slots, map->capacity * sizeof(DeviceBuffer));
    *map = {map->memory};
}

} // namespace bitfilter
