// A list has several layouts, which LogicalTypes.md tells apart under "Backward-compatibility
// rules". All give the levels of the standard one, so the type need not say which it was.
#include "host/format/parquet/nested_type.h"

#include "host/table/nested/type.h"

typedef struct GroupWalk {
    uint8_t int96_scale;
    bool is_legacy;       // some list or map does not have the standard layout
    const char *obstacle; // what keeps even the structure of its rows from being read
    Arena *arena;
    Error *error;
} GroupWalk;

static LeafForm form_of(const Node *leaf) {
    switch (leaf->form) {
    case FORM_BIG_ENDIAN: return LEAF_BIG_ENDIAN;
    case FORM_INT96: return LEAF_INT96;
    case FORM_UUID: return LEAF_UUID;
    case FORM_SAME:
    case FORM_NARROWED:
    case FORM_WIDENED:
    case FORM_FLOAT16: break;
    }
    return LEAF_PLAIN;
}

static const char *foreign_name(const Node *node) {
    unsigned logical = node_logical_type(node);
    if (logical == LOGICAL_DECIMAL || node->converted == CONVERTED_DECIMAL)
        return "a decimal of more digits than bitfilter reads";
    return node->converted == CONVERTED_INTERVAL ? "an INTERVAL"
           : logical == LOGICAL_VARIANT          ? "a VARIANT"
           : logical == LOGICAL_GEOMETRY         ? "a GEOMETRY"
           : logical == LOGICAL_GEOGRAPHY        ? "a GEOGRAPHY"
           : logical == LOGICAL_FILE             ? "a FILE"
                                                 : "a type with an unknown annotation";
}

static void read_leaf(const GroupWalk *walk, const Node *node, NestedType *leaf) {
    leaf->type = node->type;
    if (node->form == FORM_INT96)
        leaf->type = (Type){.kind = TYPE_TIMESTAMP, .scale = walk->int96_scale};
    leaf->duration = node->duration;
    leaf->form = form_of(node);
    leaf->width = (uint32_t)leaf_width(node);
    if (leaf->type.kind == TYPE_OPAQUE)
        leaf->foreign = text_of(foreign_name(node));
}

bool node_is_list(const Node *node) {
    return node_logical_type(node) == LOGICAL_LIST || node->converted == CONVERTED_LIST;
}

static bool is_map(const Node *node) {
    return node_logical_type(node) == LOGICAL_MAP || node->converted == CONVERTED_MAP ||
           node->converted == CONVERTED_MAP_KEY_VALUE;
}

static bool is_named_as_tuple(const Node *repeated, Text list) {
    Text name = repeated->name;
    return text_compare(name, text_of("array")) == 0 ||
           (name.size > list.size && text_compare((Text){name.data, list.size}, list) == 0 &&
            text_compare((Text){name.data + list.size, name.size - list.size}, text_of("_tuple")) ==
                0);
}

bool list_has_two_levels(const Node *list) {
    const Node *repeated = list + 1;
    return repeated->children != 1 || repeated[1].repetition == REPETITION_REPEATED ||
           is_named_as_tuple(repeated, list->name);
}

static bool branch(GroupWalk *walk, NestedType *nested, NestedKind kind, size_t children,
                   unsigned depth) {
    if (depth >= NESTED_MAX_DEPTH)
        walk->obstacle = "values nested more than 64 deep";
    else if (!children)
        walk->obstacle = "a group without fields";
    return nested_branch(nested, kind, children, walk->arena, walk->error);
}

static bool read_field(GroupWalk *walk, const Node *node, unsigned depth, NestedType *nested);

static bool read_struct(GroupWalk *walk, const Node *group, unsigned depth, NestedType *nested) {
    TRY(branch(walk, nested, NESTED_STRUCT, group->children, depth));
    NestedType *field = nested->children;
    for (const Node *child = group + 1; child < group + group->size; child += child->size)
        TRY(read_field(walk, child, depth + 1, field++));
    return true;
}

// One occurrence of the node, which is required if the node is repeated.
static bool read_value(GroupWalk *walk, const Node *node, unsigned depth, NestedType *nested) {
    nested->required = node->repetition != REPETITION_OPTIONAL;
    if (node_is_leaf(node)) {
        read_leaf(walk, node, nested);
        return true;
    }
    const Node *repeated = node + 1;
    bool is_wrapper = node_wraps_repeated(node);
    walk->is_legacy |=
        is_wrapper &&
        (node_is_list(node)
             ? list_has_two_levels(node) || text_compare(repeated->name, text_of("list")) != 0
             : node->converted == CONVERTED_MAP_KEY_VALUE || repeated->children != 2);
    if (is_wrapper && node_is_list(node))
        return branch(walk, nested, NESTED_LIST, 1, depth) &&
               read_value(walk, repeated + !list_has_two_levels(node), depth + 1, nested->children);
    // A map without values is a list of its keys.
    if (is_wrapper && is_map(node) && repeated->children == 1)
        return branch(walk, nested, NESTED_LIST, 1, depth) &&
               read_field(walk, repeated + 1, depth + 1, nested->children);
    if (is_wrapper && is_map(node) && repeated->children == 2) {
        TRY(branch(walk, nested, NESTED_MAP, 1, depth));
        nested->children->required = true;
        return read_struct(walk, repeated, depth + 1, nested->children);
    }
    if (node->logical.type && !node_is_list(node) && !is_map(node))
        nested->foreign = text_of(foreign_name(node));
    return read_struct(walk, node, depth, nested);
}

// A repeated field that no annotation wraps is a required list.
static bool read_field(GroupWalk *walk, const Node *node, unsigned depth, NestedType *nested) {
    nested->name = node->name;
    if (node->repetition != REPETITION_REPEATED)
        return read_value(walk, node, depth, nested);
    nested->required = walk->is_legacy = true;
    return branch(walk, nested, NESTED_LIST, 1, depth) &&
           read_value(walk, node, depth + 1, nested->children);
}

// node_label would show a legacy list as the groups that store it.
static const char *describe(const GroupWalk *walk, const Node *node, const NestedType *root) {
    if (!walk->is_legacy || nested_foreign_part(root))
        return node_label(node, walk->arena, walk->error);
    Type plain;
    TRY(nested_type_make(root, NULL, walk->arena, &plain, walk->error));
    return arena_format(walk->arena, walk->error, PARQUET_NAME " %s", opaque_description(plain));
}

bool node_nested_type(const Node *node, uint8_t int96_scale, Arena *arena, Type *type,
                      Error *error) {
    Arena scratch = {.memory = arena->memory};
    GroupWalk walk = {int96_scale, .arena = &scratch, .error = error};
    NestedType root = {.layout = ROWS_OF_LEVELS};
    bool is_read = read_field(&walk, node, 1, &root);
    root.required = node->repetition == REPETITION_REPEATED;
    if (walk.obstacle)
        root = (NestedType){.type = type_of(TYPE_OPAQUE), .foreign = text_of(walk.obstacle)};
    const char *label = is_read ? describe(&walk, node, &root) : NULL;
    bool made = label && nested_type_make(&root, label, arena, type, error);
    arena_free(&scratch);
    return made;
}
