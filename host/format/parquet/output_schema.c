#include "host/format/parquet/output_schema.h"

#include "host/format/parquet/nested_type.h"
#include "host/format/parquet/thrift_writer.h"
#include "host/table/nested/type.h"

static const Node blank_node = {.physical = ABSENT,
                                .length = ABSENT,
                                .repetition = ABSENT,
                                .converted = ABSENT,
                                .scale = ABSENT,
                                .precision = ABSENT};

const Node *field_origin(const Field *field) {
    const char *format = field->origin.format;
    const Node *node = format && strcmp(format, PARQUET_NAME) == 0 ? field->origin.detail : NULL;
    return node && (field->type.kind == TYPE_OPAQUE || type_equal(field->type, node->type)) ? node
                                                                                            : NULL;
}

const Node *node_in_input(const Field *field, const Node *root) {
    const Node *origin = field_origin(field);
    for (const Node *above = origin; above && origin->leaves; above = above->parent)
        if (above == root)
            return origin;
    return NULL;
}

static const Node *child_named(const Node *group, Text name) {
    for (const Node *node = group + 1; node < group + group->size; node += node->size)
        if (text_compare(node->name, name) == 0)
            return node;
    return NULL;
}

const Node *replaced_node(const Field *field, const Node *root) {
    return root && field->has_new_values ? child_named(root, text_of(field_source_name(field)))
                                         : NULL;
}

// A struct's fields keep their order, so they go by name only if some were dropped.
static void inherit(Node *node, const Node *old) {
    node->id = old->id;
    node->has_bloom_filter =
        old->has_bloom_filter && node_is_leaf(node) && node->physical != PHYSICAL_BOOLEAN;
    const Node *next = old + 1;
    for (Node *child = node + 1; child < node + node->size; child += child->size) {
        const Node *model = node->children == old->children ? next : child_named(old, child->name);
        if (!model)
            continue;
        inherit(child, model);
        next = model + model->size;
    }
}

static void describe_integer(Type type, Node *leaf, ThriftWriter *logical) {
    unsigned width = type_width(type);
    bool is_signed = type_is_signed(type);
    leaf->physical = width == 8 ? PHYSICAL_INT64 : PHYSICAL_INT32;
    if (is_signed && width >= 4)
        return;
    leaf->converted = (is_signed ? CONVERTED_INT_8 : CONVERTED_UINT_8) + __builtin_ctz(width);
    thrift_begin(logical, LOGICAL_INTEGER);
    thrift_put_i8(logical, 1, (uint8_t)(8 * width));
    thrift_put_bool(logical, 2, is_signed);
}

static void describe_decimal(Type type, Node *leaf, ThriftWriter *logical) {
    enum { INT32_DIGITS = 9 };
    leaf->physical = type.precision <= INT32_DIGITS ? PHYSICAL_INT32 : PHYSICAL_INT64;
    if (type.precision > DECIMAL_NARROW_DIGITS) {
        leaf->physical = PHYSICAL_FIXED;
        leaf->length = 8;
        while (power_of_ten(type.precision) >> (8 * leaf->length - 1))
            leaf->length++;
    }
    leaf->converted = CONVERTED_DECIMAL;
    leaf->scale = type.scale;
    leaf->precision = type.precision;
    thrift_begin(logical, LOGICAL_DECIMAL);
    thrift_put_i32(logical, 1, type.scale);
    thrift_put_i32(logical, 2, type.precision);
}

// Parquet has no seconds. Its converted types mean UTC, but it asks for them on local times too.
static void describe_time(Type type, Node *leaf, ThriftWriter *logical) {
    unsigned unit = MAX(type.scale / 3U, 1);
    leaf->physical = type.kind == TYPE_TIME && unit == 1 ? PHYSICAL_INT32 : PHYSICAL_INT64;
    int in_millis = type.kind == TYPE_TIME ? CONVERTED_TIME_MILLIS : CONVERTED_TIMESTAMP_MILLIS;
    if (unit < 3)
        leaf->converted = in_millis + (unit == 2);
    thrift_begin(logical, type.kind == TYPE_TIME ? LOGICAL_TIME : LOGICAL_TIMESTAMP);
    thrift_put_bool(logical, 1, type.label != NULL);
    thrift_put_choice(logical, 2, unit);
}

// If the type needs a logical type, this leaves that member of the union open.
static void describe_type(Type type, Node *leaf, ThriftWriter *logical) {
    switch (type.kind) {
    case TYPE_BOOL: leaf->physical = PHYSICAL_BOOLEAN; break;
    case TYPE_FLOAT32: leaf->physical = PHYSICAL_FLOAT; break;
    case TYPE_FLOAT64: leaf->physical = PHYSICAL_DOUBLE; break;
    case TYPE_BINARY: leaf->physical = PHYSICAL_BYTE_ARRAY; break;
    case TYPE_DECIMAL: describe_decimal(type, leaf, logical); break;
    case TYPE_TIME:
    case TYPE_TIMESTAMP: describe_time(type, leaf, logical); break;
    case TYPE_NULL:
        leaf->physical = PHYSICAL_INT32;
        thrift_begin(logical, LOGICAL_NULL);
        break;
    case TYPE_DATE:
        leaf->physical = PHYSICAL_INT32;
        leaf->converted = CONVERTED_DATE;
        thrift_begin(logical, LOGICAL_DATE);
        break;
    case TYPE_STRING:
        leaf->physical = PHYSICAL_BYTE_ARRAY;
        leaf->converted = CONVERTED_UTF8;
        thrift_begin(logical, LOGICAL_STRING);
        break;
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_UINT8:
    case TYPE_UINT16:
    case TYPE_UINT32:
    case TYPE_UINT64:
    case TYPE_IPV4: describe_integer(type, leaf, logical); break;
    case TYPE_OPAQUE: UNREACHABLE();
    }
}

static bool make_leaf(Type type, Arena *arena, Node *leaf, Error *error) {
    *leaf = blank_node;
    Buffer bytes = {.memory = arena->memory};
    ThriftWriter logical = {.out = &bytes, .error = error};
    thrift_begin(&logical, NO_FIELD);
    describe_type(type, leaf, &logical);
    bool annotated = logical.depth > 1;
    while (logical.depth)
        thrift_end(&logical);
    const char *kept =
        logical.failed ? NULL : arena_copy(arena, (Text){bytes.data, bytes.size}, error);
    if (annotated)
        leaf->logical = (ThriftValue){THRIFT_STRUCT, 0, {kept, bytes.size}};
    buffer_free(&bytes);
    return kept;
}

// A schema's nodes, as they are appended.
typedef struct NodeList {
    Node *nodes;
    size_t count;
    Arena *arena;
    Error *error;
} NodeList;

static bool append(NodeList *list, Node node) {
    TRY(ARENA_GROW(list->arena, list->nodes, list->count, list->error));
    list->nodes[list->count++] = node;
    return true;
}

// Their logical types are each a union with an empty struct in it.
static void annotate_sequence(NestedKind kind, Node *group) {
    static const char list[3] = {LOGICAL_LIST << 4 | THRIFT_STRUCT};
    static const char map[3] = {LOGICAL_MAP << 4 | THRIFT_STRUCT};
    group->converted = kind == NESTED_MAP ? CONVERTED_MAP : CONVERTED_LIST;
    group->logical = (ThriftValue){THRIFT_STRUCT, 0, {kind == NESTED_MAP ? map : list, sizeof map}};
}

// In the standard layout, with three levels to a list or a map.
static bool append_nested(NodeList *list, const NestedType *nested, Text name, bool required) {
    Node node = blank_node;
    TRY(nested->kind != NESTED_LEAF || make_leaf(nested->type, list->arena, &node, list->error));
    node.name = name;
    node.children = (uint32_t)nested->child_count;
    node.repetition = required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
    if (!nested_is_sequence(nested)) {
        TRY(nested->kind == NESTED_LEAF || nested->child_count ||
            FAIL(list->error, "Parquet cannot hold a struct without fields; leave the column out "
                              "with --select"));
        TRY(append(list, node));
        for (size_t i = 0; i < nested->child_count; i++)
            TRY(append_nested(list, &nested->children[i], nested->children[i].name,
                              nested->children[i].required));
        return true;
    }
    const NestedType *element = nested->children;
    Node repeated = blank_node;
    repeated.name = text_of(nested->kind == NESTED_MAP ? "key_value" : "list");
    repeated.children = nested->kind == NESTED_MAP ? 2 : 1;
    repeated.repetition = REPETITION_REPEATED;
    annotate_sequence(nested->kind, &node);
    TRY(append(list, node) && append(list, repeated));
    if (nested->kind == NESTED_LIST)
        return append_nested(list, element, text_of("element"), element->required);
    const NestedType *key = element->children, *value = key + 1;
    return append_nested(list, key, text_of("key"), true) &&
           append_nested(list, value, text_of("value"), value->required);
}

static bool append_column(NodeList *list, const Field *field) {
    const Node *origin = field_origin(field);
    size_t first = list->count;
    if (origin) {
        for (size_t i = 0; i < origin->size; i++)
            TRY(append(list, origin[i]));
    } else if (field->type.kind == TYPE_OPAQUE) {
        const NestedType *nested = nested_type_to_write(field, "Parquet", list->arena, list->error);
        TRY(nested && (append_nested(list, nested, text_of(""), false) ||
                       FAIL_AT(list->error, "column '%s'", field->name)));
    } else {
        TRY(append(list, blank_node) &&
            make_leaf(field->type, list->arena, &list->nodes[first], list->error));
    }
    Node *node = &list->nodes[first];
    node->name = text_of(field->name);
    if (field->type.kind != TYPE_OPAQUE)
        node->categories =
            node->physical == PHYSICAL_BYTE_ARRAY && type_domain(field->type) == DOMAIN_TEXT
                ? field->categories
                : NULL;
    if (node->repetition != REPETITION_REPEATED)
        node->repetition = field->required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
    return true;
}

Node *output_schema(const Schema *schema, const Node *root, Arena *arena, Error *error) {
    NodeList list = {.arena = arena, .error = error};
    TRY(append(&list, root ? *root : blank_node));
    list.nodes->name = root ? root->name : text_of("schema");
    list.nodes->children = (uint32_t)schema->count;
    for (size_t i = 0; i < schema->count; i++)
        TRY(append_column(&list, &schema->fields[i]));
    TRY(nodes_link(list.nodes, list.count, error));
    Node *node = list.nodes + 1;
    for (size_t i = 0; i < schema->count; node += node->size, i++) {
        const Field *field = &schema->fields[i];
        const Node *replaced = field_origin(field) ? NULL : replaced_node(field, root);
        if (replaced)
            inherit(node, replaced);
        // An INT96 does not say in which unit it was read.
        if (node_is_flat(node) && node->form == FORM_INT96)
            node->type = field->type;
        if (field->type.kind == TYPE_OPAQUE && !field_origin(field))
            TRY(node_nested_type(node, 0, arena, &node->type, error));
    }
    return list.nodes;
}
