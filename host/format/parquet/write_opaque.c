// The reverse of load_opaque.c: takes opaque rows apart into the entries of each leaf. The rows are
// walked twice, first to size the arrays and then to fill them.
#include "host/format/parquet/file_reference.h"
#include "host/format/parquet/load.h"
#include "host/table/nested/convert.h"
#include "host/table/nested/type.h"

// The rows are walked twice: to count, and then, once there are arrays, to fill them.
typedef struct LeafBuilder {
    Node stored;
    bool ordered;
    size_t width;
    size_t entries, values, size;
    uint32_t *repetition, *definition;
    uint64_t *offsets;
    char *bytes;
} LeafBuilder;

static void add_entry(LeafBuilder *builder, unsigned repetition, unsigned definition) {
    if (builder->bytes) {
        builder->repetition[builder->entries] = repetition;
        builder->definition[builder->entries] = definition;
    }
    builder->entries++;
}

static void add_value(LeafBuilder *builder, Text value) {
    if (builder->bytes) {
        memcpy(builder->bytes + builder->size, value.data, value.size);
        builder->offsets[builder->values + 1] = builder->size + value.size;
    }
    builder->size += value.size;
    builder->values++;
}

static bool take_leaf(ByteCursor *row, unsigned shift, LeafBuilder *builder) {
    const Node *leaf = &builder->stored;
    do {
        unsigned repetition = cursor_byte(row), definition = cursor_byte(row) - shift;
        TRY(repetition <= leaf->max_repetition && definition <= leaf->max_definition);
        add_entry(builder, repetition, definition);
        if (definition == leaf->max_definition)
            add_value(builder,
                      builder->width ? cursor_take(row, builder->width) : cursor_sized(row));
    } while (cursor_left(row) && *row->at);
    return !row->failed;
}

static bool walk_rows(const Node *node, const Vector *rows, LeafBuilder *builders, Error *error) {
    unsigned shift = (unsigned)opaque_definition_shift(node);
    for (uint32_t row = 0; row < rows->rows; row++) {
        if (!vector_is_valid(rows, row)) {
            TRY(node->max_definition || FAIL(error, NULL_IN_REQUIRED));
            for (size_t i = 0; i < node->leaves; i++)
                add_entry(&builders[i], 0, 0);
            continue;
        }
        ByteCursor cursor = cursor_of(vector_text(rows, row));
        for (size_t i = 0; i < node->leaves; i++)
            if (!take_leaf(&cursor, shift, &builders[i]))
                return FAIL(error, "a row does not have the column's structure");
    }
    return true;
}

static bool make_room(LeafBuilder *builder, Arena *arena, Error *error) {
    if (builder->values > UINT32_MAX)
        return FAIL(error, "a row group would hold more than 2^32 of its values");
    size_t padded = round_up(builder->values, TILE_ROWS);
    TRY(builder->repetition = ARENA_ARRAY(arena, uint32_t, builder->entries, error));
    TRY(builder->definition = ARENA_ARRAY(arena, uint32_t, builder->entries, error));
    TRY(builder->offsets = ARENA_ARRAY(arena, uint64_t, padded + 1, error));
    TRY(builder->bytes =
            arena_allocate(arena, builder->size + TILE_ROWS * sizeof(uint64_t), 1, error));
    builder->offsets[0] = builder->entries = builder->values = builder->size = 0;
    return true;
}

static LeafEntries entries_of(const LeafBuilder *builder) {
    const Node *leaf = &builder->stored;
    Vector values = {.type = leaf->type, .rows = (uint32_t)builder->values, .data = builder->bytes};
    if (type_domain(leaf->type) == DOMAIN_TEXT) {
        values.data = builder->offsets;
        values.bytes = builder->bytes;
    }
    return (LeafEntries){leaf,   builder->entries, builder->repetition, builder->definition,
                         values, builder->ordered};
}

bool write_opaque(GroupWriter *group, const Node *node, const Vector *vector, Error *error) {
    Arena *scratch = group->scratch;
    Vector rows;
    LeafBuilder *builders = ARENA_ZEROED(scratch, LeafBuilder, node->leaves, error),
                *builder = builders;
    TRY(builders &&
        (type_is_nested(node->type) ? nested_convert(vector, node->type, scratch, &rows, error)
                                    : vector_flatten(vector, scratch, &rows, error)));
    for (const Node *leaf = node; leaf < node + node->size; leaf++) {
        if (!node_is_leaf(leaf))
            continue;
        builder->stored = leaf_as_stored(leaf);
        builder->width = leaf_width(leaf);
        builder->ordered = leaf->form == FORM_NARROWED || leaf->form == FORM_WIDENED ||
                           type_equal(builder->stored.type, leaf->type);
        builder++;
    }
    TRY(walk_rows(node, &rows, builders, error));
    for (size_t i = 0; i < node->leaves; i++)
        TRY(make_room(&builders[i], scratch, error));
    TRY(walk_rows(node, &rows, builders, error));
    LeafEntries *leaves = ARENA_ARRAY(scratch, LeafEntries, node->leaves, error);
    TRY(leaves);
    for (size_t i = 0; i < node->leaves; i++)
        leaves[i] = entries_of(&builders[i]);
    TRY(refuse_own_file_references(node, leaves, error));
    for (size_t i = 0; i < node->leaves; i++)
        TRY(write_chunk(group, leaves[i], error));
    return true;
}
