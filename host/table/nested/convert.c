#include "host/table/nested/convert.h"

#include "host/table/calendar.h"
#include "host/table/nested/levels.h"
#include "host/table/nested/rows.h"

// How one node of the new type gets its values.
typedef struct NodeConversion NodeConversion;
struct NodeConversion {
    const NestedType *from; // NULL if it has none
    const NestedType *to;
    bool keeps_bytes;
    NodeConversion *children; // for those of `to`
    Text *fields;             // room for those of `from`
    Int128 multiplier, divisor;
};

static Int128 units_per_whole(Type type, Type other) {
    bool has_days = type.kind == TYPE_TIMESTAMP && other.kind == TYPE_DATE;
    return power_of_ten(type.scale) * (has_days ? SECONDS_PER_DAY : 1);
}

static bool plan_leaf(NodeConversion *conversion) {
    const NestedType *from = conversion->from, *to = conversion->to;
    Int128 before = units_per_whole(from->type, to->type);
    Int128 after = units_per_whole(to->type, from->type);
    conversion->multiplier = MAX(after / before, 1);
    conversion->divisor = MAX(before / after, 1);
    conversion->keeps_bytes = from->domain == to->domain && from->form == to->form &&
                              from->width == to->width && before == after &&
                              from->least >= to->least && from->greatest <= to->greatest;
    return from->domain == to->domain ||
           (from->domain == DOMAIN_INTEGER && to->domain == DOMAIN_REAL && before == 1);
}

// The key and value of a map's entry have no names, and so go by their positions.
static bool plan(NodeConversion *conversion, const NestedType *from, const NestedType *to,
                 Arena *arena, Error *error) {
    *conversion = (NodeConversion){.to = to};
    if (!from || (from->kind == NESTED_LEAF && from->type.kind == TYPE_NULL))
        return true;
    conversion->from = from;
    if (from->kind != to->kind || (to->kind == NESTED_LEAF && !plan_leaf(conversion)))
        return fail_nested_structure(error);
    if (to->kind == NESTED_LEAF)
        return true;
    TRY((conversion->children = ARENA_ARRAY(arena, NodeConversion, to->child_count, error)) &&
        (conversion->fields = ARENA_ARRAY(arena, Text, from->child_count, error)));
    conversion->keeps_bytes =
        from->child_count == to->child_count && (!to->width || to->width == from->width);
    for (size_t i = 0, likely = 0; i < to->child_count; i++) {
        NodeConversion *child = &conversion->children[i];
        const NestedType *source = nested_field(from, to->children[i].name, likely);
        likely = source ? (size_t)(source - from->children) + 1 : likely;
        TRY(plan(child, source, &to->children[i], arena, error));
        conversion->keeps_bytes &= source && child->keeps_bytes && likely == i + 1 &&
                                   (source->required || !child->to->required);
    }
    return true;
}

static bool convert_leaf(const NodeConversion *conversion, Text payload, Buffer *out,
                         Error *error) {
    LeafValue value;
    TRY(leaf_value(conversion->from, payload, &value, error));
    if (conversion->from->domain != DOMAIN_INTEGER)
        return item_put_value(out, conversion->to, value.scalar, error);
    Int128 integer = value.scalar.integer;
    bool is_exact = true;
    if (conversion->to->domain == DOMAIN_REAL) {
        value.scalar.real = (double)integer;
        is_exact = value.scalar.real < 0x1p127 && (Int128)value.scalar.real == integer;
    } else if (conversion->divisor > 1) {
        value.scalar.integer /= conversion->divisor;
        is_exact = integer % conversion->divisor == 0;
    } else if (conversion->multiplier > 1) {
        is_exact = !__builtin_mul_overflow(integer, conversion->multiplier, &value.scalar.integer);
    }
    return is_exact
               ? item_put_value(out, conversion->to, value.scalar, error)
               : FAIL(error, "a nested value of %s would change if it were read as %s",
                      type_name(conversion->from->type).text, type_name(conversion->to->type).text);
}

static bool convert_payload(const NodeConversion *conversion, Text payload, Buffer *out,
                            Error *error);

static bool convert_item(const NodeConversion *conversion, Text payload, Buffer *out,
                         Error *error) {
    if (!payload.data || !conversion->from)
        return conversion->to->required ? fail_required_item(error)
                                        : item_put(out, (Text){0}, error);
    if (conversion->keeps_bytes)
        return item_put(out, payload, error);
    if (conversion->to->kind == NESTED_LEAF)
        return convert_leaf(conversion, payload, out, error);
    size_t start = 0;
    return item_open(out, &start, error) && convert_payload(conversion, payload, out, error) &&
           item_close(out, start, error);
}

static bool convert_fields(const NodeConversion *conversion, Text payload, Buffer *out,
                           Error *error) {
    const NestedType *from = conversion->from;
    for (size_t i = 0; i < from->child_count; i++)
        TRY(item_next(&payload, &conversion->fields[i], error));
    for (size_t i = 0; i < conversion->to->child_count; i++) {
        const NodeConversion *child = &conversion->children[i];
        Text field = child->from ? conversion->fields[child->from - from->children] : (Text){0};
        TRY(convert_item(child, field, out, error));
    }
    return true;
}

static bool convert_payload(const NodeConversion *conversion, Text payload, Buffer *out,
                            Error *error) {
    if (conversion->keeps_bytes)
        return buffer_append(out, payload.data, payload.size, error);
    if (!nested_is_sequence(conversion->to))
        return convert_fields(conversion, payload, out, error);
    size_t count = 0, size = conversion->to->width;
    for (Text element; payload.size; count++)
        TRY(item_next(&payload, &element, error) &&
            convert_item(conversion->children, element, out, error));
    return !size || count == size ||
           FAIL(error, "a list has %zu elements, but its type has a fixed size of %zu", count,
                size);
}

typedef struct Converter {
    NodeConversion root;
    Buffer *items; // a row, on its way to levels
    Buffer *leaves;
} Converter;

static bool convert_row(const Converter *converter, Text payload, Buffer *out, Error *error) {
    const NodeConversion *root = &converter->root;
    if (root->to->layout == ROWS_OF_ITEMS)
        return convert_payload(root, payload, out, error);
    Buffer *items = converter->items;
    if (!root->keeps_bytes) {
        items->size = 0;
        TRY(convert_payload(root, payload, items, error));
        payload = (Text){items->data, items->size};
    }
    return items_to_levels(root->to, payload, converter->leaves, out, error);
}

static bool convert_rows(const Converter *converter, const NestedReader *reader,
                         NestedBuilder *builder, Error *error) {
    for (uint32_t row = 0; row < reader->rows.rows; row++) {
        Text payload;
        TRY(nested_reader_row(reader, row, &payload, error) &&
            (!payload.data || convert_row(converter, payload, builder->out, error)));
        nested_builder_end_row(builder, !vector_is_valid(&reader->rows, row));
    }
    return true;
}

bool nested_convert(const Vector *vector, Type type, Arena *arena, Vector *out, Error *error) {
    NestedReader reader;
    NestedBuilder builder;
    Converter converter;
    const NestedType *to = nested_type_of(type, arena, error);
    TRY(to && nested_reader_open(&reader, vector, arena, error) &&
        plan(&converter.root, reader.root, to, arena, error));
    TRY((converter.root.from && to->kind != NESTED_LEAF) || fail_nested_structure(error));
    if (converter.root.keeps_bytes && reader.root->layout == ROWS_OF_ITEMS &&
        to->layout == ROWS_OF_ITEMS) {
        *out = reader.rows;
        out->type = type;
        return true;
    }
    const uint64_t *offsets = reader.rows.data;
    size_t size = offsets[reader.rows.rows] - offsets[0];
    TRY((converter.items = arena_buffer(arena, error)) &&
        (converter.leaves = ARENA_ARRAY(arena, Buffer, to->leaves, error)) &&
        nested_builder_open(&builder, type, reader.rows.rows, arena, out, error) &&
        buffer_reserve(builder.out, size + size / 4, error));
    for (size_t i = 0; i < to->leaves; i++)
        converter.leaves[i] = (Buffer){.memory = arena->memory};
    bool converted = convert_rows(&converter, &reader, &builder, error);
    for (size_t i = 0; i < to->leaves; i++)
        buffer_free(&converter.leaves[i]);
    return converted;
}
