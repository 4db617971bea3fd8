#include "host/table/nested/rows.h"

#include "host/table/nested/levels.h"

bool nested_reader_open(NestedReader *reader, const Vector *vector, Arena *arena, Error *error) {
    return (reader->root = nested_type_of(vector->type, arena, error)) &&
           (reader->payload = arena_buffer(arena, error)) &&
           (reader->rests = ARENA_ARRAY(arena, Text, reader->root->leaves, error)) &&
           vector_flatten(vector, arena, &reader->rows, error);
}

bool nested_reader_row(const NestedReader *reader, uint32_t row, Text *payload, Error *error) {
    const NestedType *root = reader->root;
    Text bytes = vector_text(&reader->rows, row);
    bool has_levels = root->layout == ROWS_OF_LEVELS;
    bool is_never_empty = has_levels || (root->kind == NESTED_STRUCT && root->child_count);
    *payload = (Text){0};
    if (!vector_is_valid(&reader->rows, row) || (is_never_empty && !bytes.size))
        return true;
    Buffer *out = reader->payload;
    out->size = 0;
    TRY(has_levels ? levels_to_items(root, bytes, reader->rests, out, error)
                   : buffer_append(out, bytes.data, bytes.size, error));
    *payload = (Text){out->data, out->size};
    return true;
}

bool nested_builder_open(NestedBuilder *builder, Type type, uint32_t rows, Arena *arena,
                         Vector *vector, Error *error) {
    *builder = (NestedBuilder){.vector = vector};
    TRY((builder->offsets = vector_allocate(type, rows, arena, vector, error)) &&
        (builder->validity = bitmap_new(rows, true, arena, error)) &&
        (builder->out = arena_buffer(arena, error)));
    builder->offsets[0] = 0;
    vector->bytes = builder->out->data;
    return true;
}

void nested_builder_end_row(NestedBuilder *builder, bool is_null) {
    if (is_null) {
        bitmap_clear(builder->validity, builder->row);
        builder->vector->validity = builder->validity;
    }
    builder->offsets[++builder->row] = builder->out->size;
    builder->vector->bytes = builder->out->data;
}
