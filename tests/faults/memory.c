// Allocations that fail: `heap` for the program's own, `malloc` for its libraries', and `arena` for
// each request to an arena or a buffer, since any one of them may be the one that needs a new
// block.
#include <search.h>
#include <stdlib.h>

#include "host/base/arena.h"
#include "host/base/buffer.h"
#include "tests/faults/trigger.h"

WRAP(int, posix_memalign, void **block, size_t alignment, size_t size) {
    return FAILS("heap", ENOMEM) ? ENOMEM : real_posix_memalign(block, alignment, size);
}

WRAP(void *, calloc, size_t count, size_t size) {
    return FAILS("heap", ENOMEM) ? NULL : real_calloc(count, size);
}

WRAP(char *, strdup, const char *text) {
    return FAILS("heap", ENOMEM) ? NULL : real_strdup(text);
}

WRAP(int, hcreate_r, size_t count, struct hsearch_data *table) {
    return FAILS("heap", ENOMEM) ? 0 : real_hcreate_r(count, table);
}

WRAP(void *, tsearch, const void *key, void **root, comparison_fn_t compare) {
    return FAILS("heap", ENOMEM) ? NULL : real_tsearch(key, root, compare);
}

WRAP(void *, malloc, size_t size) {
    return FAILS("malloc", ENOMEM) ? NULL : real_malloc(size);
}

#define REFUSED(error) (FAILS("arena", ENOMEM) && !FAIL(error, "out of memory"))

WRAP(void *, arena_allocate, Arena *arena, size_t count, size_t size, Error *error) {
    return REFUSED(error) ? NULL : real_arena_allocate(arena, count, size, error);
}

WRAP(void *, arena_zeroed, Arena *arena, size_t count, size_t size, Error *error) {
    return REFUSED(error) ? NULL : real_arena_zeroed(arena, count, size, error);
}

WRAP(char *, arena_copy, Arena *arena, Text text, Error *error) {
    return REFUSED(error) ? NULL : real_arena_copy(arena, text, error);
}

WRAP(bool, arena_grow, Arena *arena, void **items, size_t count, size_t size, Error *error) {
    return !REFUSED(error) && real_arena_grow(arena, items, count, size, error);
}

WRAP(char *, buffer_reserve, Buffer *buffer, size_t extra, Error *error) {
    return REFUSED(error) ? NULL : real_buffer_reserve(buffer, extra, error);
}

WRAP(bool, buffer_append, Buffer *buffer, const void *data, size_t size, Error *error) {
    bool grows = size > buffer->capacity - buffer->size;
    return !(grows && REFUSED(error)) && real_buffer_append(buffer, data, size, error);
}
