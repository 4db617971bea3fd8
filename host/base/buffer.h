// Bytes that grow at their end.
#pragma once

#include "host/base/arena.h"

// `(Buffer){.memory = memory}` is empty.
typedef struct Buffer {
    Memory *memory;
    char *data;
    size_t size;
    size_t capacity;
} Buffer;

// An empty one that the arena frees. Its `data` is not NULL.
MUST_USE Buffer *arena_buffer(Arena *arena, Error *error);

// Makes room for `extra` bytes after `size`, and returns where they go. The caller adds what it
// wrote to `size`. Earlier pointers into the buffer are void.
MUST_USE char *buffer_reserve(Buffer *buffer, size_t extra, Error *error);
MUST_USE bool buffer_append(Buffer *buffer, const void *data, size_t size, Error *error);
MUST_USE bool buffer_append_string(Buffer *buffer, const char *string, Error *error);

// Appends zeros up to a multiple of `alignment`.
MUST_USE bool buffer_align(Buffer *buffer, size_t alignment, Error *error);

// Leaves it empty and usable.
void buffer_free(Buffer *buffer);
