#include "host/format/col/col.h"
#include "host/format/col/decode.h"
#include "host/format/col/encode.h"

static char *copy_block(const Buffer *block, ColColumn column, Arena *arena, Error *error) {
    size_t readable = MAX(block->size, col_sections(column).readable);
    char *copy = arena_allocate(arena, readable, 1, error);
    TRY(copy);
    if (block->size)
        memcpy(copy, block->data, block->size);
    memset(copy + block->size, 0, readable - block->size);
    return copy;
}

bool col_pack(const Vector *vector, Arena *arena, Vector *packed, Error *error) {
    if (vector->rows > COL_MAX_GROUP_ROWS || vector->type.kind == TYPE_OPAQUE)
        return FAIL(error, ".col cannot hold it as one block");
    ColEntry *entry = ARENA_ARRAY(arena, ColEntry, 1, error);
    ColColumn column = {entry, vector->type, vector->rows};
    Buffer block = {.memory = arena->memory};
    const char *copy = NULL;
    bool encoded = entry &&
                   col_encode(vector, (Compression){CODEC_NONE, 0}, arena, &block, entry, error) &&
                   (copy = copy_block(&block, column, arena, error));
    buffer_free(&block);
    return encoded && col_decode(column, copy, arena, packed, error);
}
