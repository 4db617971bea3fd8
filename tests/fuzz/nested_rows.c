#include "tests/fuzz/nested_rows.h"

#include "host/format/text/json_text.h"
#include "host/table/nested/convert.h"
#include "tests/fuzz/targets.h"

static bool print_row(const Vector *vector, Arena *arena, Text *json, Error *error) {
    NestedReader reader;
    return nested_reader_open(&reader, vector, arena, error) &&
           json_print_nested(&reader, 0, 1, json, arena, error);
}

static bool widen_leaves(const void *unused, Type a, Type b, Type *wider) {
    (void)unused;
    return type_widen(a, b, wider);
}

static bool try_row(Text bytes, Arena *arena, Error *error) {
    Type type = {.kind = TYPE_OPAQUE, .label = arena_copy(arena, bytes, error)}, joint;
    TRY(type.label);
    size_t start = MIN(strlen(type.label) + 1, bytes.size);
    Scalar row = {.text = {bytes.data + start, bytes.size - start}};
    // A label can say what no type is, such as a zone without a name.
    const NestedType *root = nested_type_of(type, arena, error);
    TRY(root && nested_type_make(root, NULL, arena, &type, error));
    Vector vector, converted;
    Text before, after;
    TRY(vector_of_scalars(type, &row, 1, arena, &vector, error) &&
        print_row(&vector, arena, &before, error) &&
        nested_join(type, type, widen_leaves, NULL, arena, &joint, error) &&
        nested_convert(&vector, joint, arena, &converted, error) &&
        print_row(&converted, arena, &after, error));
    // No bytes can stand for a row that was not loaded, and that has no value to keep.
    require(text_compare(before, after) == 0 || !row.text.size,
            "a conversion changed a nested value");
    return nested_convert(&converted, type, arena, &vector, error);
}

void try_nested_row(Trial *trial) {
    Memory memory = {.limit = 256 * MIB};
    Arena arena = {.memory = &memory};
    trial->jobs_done += try_row(trial->bytes, &arena, &(Error){0});
    arena_free(&arena);
}
