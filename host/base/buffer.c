#include "host/base/buffer.h"

static void release_buffer(void *buffer) {
    buffer_free(buffer);
}

Buffer *arena_buffer(Arena *arena, Error *error) {
    Buffer *buffer = ARENA_ARRAY(arena, Buffer, 1, error);
    TRY(buffer);
    *buffer = (Buffer){.memory = arena->memory};
    TRY(arena_adopt(arena, buffer, release_buffer, error) && buffer_reserve(buffer, 1, error));
    return buffer;
}

char *buffer_reserve(Buffer *buffer, size_t extra, Error *error) {
    if (!buffer->data || extra > buffer->capacity - buffer->size) {
        size_t needed = extra > SIZE_MAX - buffer->size ? SIZE_MAX : buffer->size + extra;
        size_t capacity = MAX(MAX(needed, 2 * buffer->capacity), 256);
        char *data = memory_allocate(buffer->memory, capacity, error);
        TRY(data);
        if (buffer->data)
            memcpy(data, buffer->data, buffer->size);
        memory_free(buffer->memory, buffer->data, buffer->capacity);
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

bool buffer_append(Buffer *buffer, const void *data, size_t size, Error *error) {
    char *end = buffer_reserve(buffer, size, error);
    TRY(end);
    if (size)
        memcpy(end, data, size);
    buffer->size += size;
    return true;
}

bool buffer_append_string(Buffer *buffer, const char *string, Error *error) {
    return buffer_append(buffer, string, strlen(string), error);
}

bool buffer_align(Buffer *buffer, size_t alignment, Error *error) {
    assert(alignment > 0);
    size_t padding = round_up(buffer->size, alignment) - buffer->size;
    char *end = buffer_reserve(buffer, padding, error);
    TRY(end);
    memset(end, 0, padding);
    buffer->size += padding;
    return true;
}

void buffer_free(Buffer *buffer) {
    memory_free(buffer->memory, buffer->data, buffer->capacity);
    *buffer = (Buffer){.memory = buffer->memory};
}
