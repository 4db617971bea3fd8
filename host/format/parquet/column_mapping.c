#include "host/format/parquet/column_mapping.h"

#include <strings.h>

#include "host/format/parquet/nested_type.h"

typedef struct FieldMatch {
    Node *node;
    const MappedField *field; // NULL if the table has none for it
} FieldMatch;

static bool is_field(const Node *node, const MappedField *field, bool ignores_case) {
    if (field->id != NO_FIELD_ID)
        return thrift_integer_or(node->id, NO_FIELD_ID) == field->id;
    size_t size = strlen(field->stored_name);
    return node->name.size == size &&
           (ignores_case ? strncasecmp(node->name.data, field->stored_name, size)
                         : memcmp(node->name.data, field->stored_name, size)) == 0;
}

// Fields mostly come in the table's order, so the search goes round from `*likely`.
static bool match_field(FieldMatch *matches, size_t count, const MappedField *field,
                        bool ignores_case, size_t *likely) {
    for (size_t i = 0; i < count; i++) {
        FieldMatch *match = &matches[(*likely + i) % count];
        if (!match->field && is_field(match->node, field, ignores_case)) {
            match->field = field;
            *likely += i + 1;
            return true;
        }
    }
    return false;
}

// An INT96 has no zone, and some writers leave out the annotation of a string.
static void annotate_leaf(Node *leaf, Type type) {
    if (leaf->type.kind == TYPE_TIMESTAMP && type.kind == TYPE_TIMESTAMP)
        leaf->type.label = type.label;
    if (leaf_is_plain_text(leaf) && type.kind == TYPE_STRING)
        leaf->type = type;
}

static bool map_struct(Node *group, const MappedField *field, Arena *arena, Error *error);

// A node of another structure than the table's stays as it is, and is refused when it is converted.
static bool map_value(Node *node, const MappedField *field, Arena *arena, Error *error) {
    Node *repeated = node + 1;
    switch (field->kind) {
    case NESTED_LEAF: annotate_leaf(node, field->type); return true;
    case NESTED_STRUCT: return node_is_leaf(node) || map_struct(node, field, arena, error);
    case NESTED_MAP:
        return !node_wraps_repeated(node) || repeated->children != 2 ||
               (map_value(repeated + 1, &field->children[0], arena, error) &&
                map_value(repeated + 1 + repeated[1].size, &field->children[1], arena, error));
    case NESTED_LIST: break;
    }
    if (!node_wraps_repeated(node) || !node_is_list(node))
        return node->repetition != REPETITION_REPEATED ||
               map_value(node, field->children, arena, error);
    if (!list_has_two_levels(node))
        return map_value(repeated + 1, field->children, arena, error);
    // Its layout may have shown only in its name being the list's, which is about to change.
    repeated->name = text_of("array");
    return map_value(repeated, field->children, arena, error);
}

static bool map_struct(Node *group, const MappedField *field, Arena *arena, Error *error) {
    size_t count = 0, likely = 0;
    FieldMatch *matches = ARENA_ARRAY(arena, FieldMatch, group->children, error);
    TRY(matches);
    for (Node *child = group + 1; child < group + group->size; child += child->size)
        matches[count++] = (FieldMatch){child, NULL};
    for (size_t i = 0; i < field->child_count; i++)
        if (!match_field(matches, count, &field->children[i], false, &likely))
            (void)match_field(matches, count, &field->children[i], true, &likely);
    for (const FieldMatch *match = matches; match < matches + count; match++) {
        TRY(!match->field || map_value(match->node, match->field, arena, error));
        const char *name = match->field ? match->field->name : "";
        TRY(name = arena_copy(arena, text_of(name), error));
        match->node->name = text_of(name);
    }
    return true;
}

bool nodes_apply_map(Node *root, const ColumnMap *map, Arena *arena, Error *error) {
    bool lacks_ids =
        root->children && map->root.child_count && map->root.children->id != NO_FIELD_ID;
    for (const Node *node = root + 1; node < root + root->size; node += node->size)
        lacks_ids &= thrift_integer_or(node->id, NO_FIELD_ID) == NO_FIELD_ID;
    if (lacks_ids)
        return FAIL(error, "its table finds columns by their field ids, but it has none");
    return map_struct(root, &map->root, arena, error);
}
