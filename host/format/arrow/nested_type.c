#include "host/format/arrow/nested_type.h"

// ---- Reading

static const char *foreign_name(const ArrowNode *node) {
    return node->id == ARROW_UNION      ? "a union"
           : node->id == ARROW_INTERVAL ? "an interval"
           : node->id == ARROW_INT ? "a 128-bit integer"
                                   : "a decimal of over 38 digits, or with a scale outside them";
}

static void read_leaf(const ArrowNode *node, NestedType *leaf) {
    leaf->type = node->type;
    leaf->duration = arrow_duration(node);
    if (node->layout == LAYOUT_FIXED || node->layout == LAYOUT_BITS)
        leaf->width = (uint32_t)node->width;
    if (node->type.kind == TYPE_OPAQUE) {
        leaf->foreign = text_of(foreign_name(node));
    } else if (node->id == ARROW_DATE && node->width == sizeof(int64_t)) {
        leaf->type = type_of(TYPE_DATE);
        leaf->form = LEAF_MILLISECONDS;
    } else if (node->id == ARROW_FIXED_BINARY && node->type.kind == TYPE_STRING) {
        leaf->form = LEAF_UUID;
    }
}

static NestedKind kind_of(const ArrowNode *node) {
    if (node->id == ARROW_MAP && node->children->layout == LAYOUT_STRUCT &&
        node->children->child_count == 2)
        return NESTED_MAP;
    return node->layout == LAYOUT_STRUCT                         ? NESTED_STRUCT
           : node->child_count && !layout_is_union(node->layout) ? NESTED_LIST
                                                                 : NESTED_LEAF;
}

static bool read_node(const ArrowNode *field, Arena *arena, NestedType *nested, Error *error) {
    const ArrowNode *node = arrow_values_node(field);
    *nested = (NestedType){.name = field->name,
                           .required = !field->nullable && node->layout != LAYOUT_NULL};
    if (kind_of(node) == NESTED_LEAF) {
        read_leaf(node, nested);
        return true;
    }
    TRY(nested_branch(nested, kind_of(node), node->child_count, arena, error));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(read_node(&node->children[i], arena, &nested->children[i], error));
    if (node->layout == LAYOUT_FIXED_LIST)
        nested->width = (uint32_t)node->width;
    if (nested->kind == NESTED_MAP)
        nested->children->required = true;
    return true;
}

bool arrow_opaque_type(const ArrowNode *node, Arena *arena, Type *type, Error *error) {
    *type = (Type){TYPE_OPAQUE, .label = arrow_label(node, arena, error)};
    if (!type->label || kind_of(arrow_values_node(node)) == NESTED_LEAF)
        return type->label;
    Arena scratch = {.memory = arena->memory};
    NestedType root;
    bool is_read = read_node(node, &scratch, &root, error);
    root.required = false;
    bool made = is_read && nested_type_make(&root, type->label, arena, type, error);
    arena_free(&scratch);
    return made;
}

// ---- Writing

typedef struct Describer {
    FieldRequest request;
    Arena *arena;
    Error *error;
} Describer;

static bool describe_leaf(const Describer *describer, const NestedType *leaf,
                          const ArrowNode *given, ArrowNode *node) {
    Type type = leaf->type;
    bool for_parquet = describer->request.for_parquet;
    if (for_parquet && (type.kind == TYPE_TIME || type.kind == TYPE_TIMESTAMP))
        type.scale = MAX(type.scale, 3); // Parquet has no seconds
    TRY(arrow_node_of_type(type, leaf->duration, node, describer->error));
    if (given && type_equal(given->type, type) && arrow_duration(given) == leaf->duration &&
        (!for_parquet || given->layout == LAYOUT_BYTES))
        *node = *given;
    return true;
}

static void choose_list(const Describer *describer, const ArrowNode *given, ArrowNode *node) {
    bool keeps_size = given && given->id == ARROW_FIXED_LIST && given->width &&
                      describer->request.field->origin.list_sizes;
    node->id = keeps_size || (given && given->id == ARROW_LARGE_LIST) ? given->id : ARROW_LIST;
    node->numbers[0] = keeps_size ? given->numbers[0] : 0;
}

static bool is_stored_alike(const ArrowNode *a, const ArrowNode *b) {
    TRY(a->id == b->id && a->layout == b->layout && a->child_count == b->child_count &&
        memcmp(a->numbers, b->numbers, sizeof a->numbers) == 0);
    for (size_t i = 0; i < a->child_count; i++)
        TRY(is_stored_alike(&a->children[i], &b->children[i]));
    return true;
}

static bool describe_node(const Describer *describer, const NestedType *nested,
                          const ArrowNode *field, ArrowNode *node);

static bool describe_branch(const Describer *describer, const NestedType *nested,
                            const ArrowNode *given, ArrowNode *node) {
    *node = (ArrowNode){.id = nested->kind == NESTED_MAP ? ARROW_MAP : ARROW_STRUCT,
                        .child_count = nested->child_count};
    if (nested->kind == NESTED_LIST)
        choose_list(describer, given, node);
    TRY(node->children =
            ARENA_ARRAY(describer->arena, ArrowNode, node->child_count, describer->error));
    for (size_t i = 0; i < node->child_count; i++) {
        const ArrowNode *below = given ? &given->children[i] : NULL;
        TRY(describe_node(describer, &nested->children[i], below, &node->children[i]));
    }
    if (nested->kind == NESTED_LIST)
        node->children->name = text_of("item");
    if (nested->kind == NESTED_MAP) {
        ArrowNode *entries = node->children;
        entries->name = text_of("entries");
        entries->children[0].name = text_of("key");
        entries->children[1].name = text_of("value");
        entries->nullable = entries->children[0].nullable = false;
    }
    return arrow_node_settle(node, describer->error);
}

// `field` is the input's own for this node, if it has one. Its metadata may depend on how the
// values are stored, as an extension's and an enum's do.
static bool describe_node(const Describer *describer, const NestedType *nested,
                          const ArrowNode *field, ArrowNode *node) {
    const ArrowNode *given = field ? arrow_values_node(field) : NULL;
    if (given && (kind_of(given) != nested->kind || given->child_count != nested->child_count))
        given = NULL;
    TRY(nested->kind == NESTED_LEAF ? describe_leaf(describer, nested, given, node)
                                    : describe_branch(describer, nested, given, node));
    node->name = nested->name;
    node->nullable = !nested->required || node->layout == LAYOUT_NULL;
    bool keeps_metadata =
        given && given == field && (!arrow_extension(given).size || is_stored_alike(given, node));
    node->metadata = keeps_metadata ? given->metadata : (Metadata){0};
    return true;
}

bool arrow_describe_nested(FieldRequest request, Arena *arena, ArrowNode *node, Error *error) {
    NestedType *root = nested_type_to_write(request.field, "Arrow", arena, error);
    TRY(root);
    return describe_node(&(Describer){request, arena, error}, root,
                         request.field->origin.arrow_field, node);
}
