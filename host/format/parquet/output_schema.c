#include "host/format/parquet/output_schema.h"

#include "host/format/parquet/thrift_writer.h"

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

static size_t column_size(const Field *field) {
    const Node *origin = field_origin(field);
    return origin ? origin->size : 1;
}

static bool make_column(const Field *field, Arena *arena, Node *node, Error *error) {
    const Node *origin = field_origin(field);
    if (origin)
        memcpy(node, origin, origin->size * sizeof *node);
    else if (field->type.kind == TYPE_OPAQUE)
        return FAIL(
            error,
            "column '%s' is %s, which cannot be written as Parquet; leave it out with --select",
            field->name, type_name(field->type).text);
    else
        TRY(make_leaf(field->type, arena, node, error));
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
    size_t count = 1;
    for (size_t i = 0; i < schema->count; i++)
        count += column_size(&schema->fields[i]);
    Node *nodes = ARENA_ARRAY(arena, Node, count, error);
    TRY(nodes);
    nodes[0] = root ? *root : blank_node;
    nodes->name = root ? root->name : text_of("schema");
    nodes->children = (uint32_t)schema->count;
    Node *node = nodes + 1;
    for (size_t i = 0; i < schema->count; node += column_size(&schema->fields[i++]))
        TRY(make_column(&schema->fields[i], arena, node, error));
    TRY(nodes_link(nodes, count, error));
    // An INT96 does not say in which unit it was read.
    node = nodes + 1;
    for (size_t i = 0; i < schema->count; node += node->size, i++)
        if (node_is_flat(node) && node->form == FORM_INT96)
            node->type = schema->fields[i].type;
    return nodes;
}
