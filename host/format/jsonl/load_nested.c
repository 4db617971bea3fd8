// Turns arrays and objects into the items of their column's type. That type may be one that joins
// several inputs, so it leads, and the input's own keys only add how their values are spelled.
#include "host/format/jsonl/load.h"

#include "host/format/jsonl/value.h"
#include "host/format/text/type_mismatch.h"
#include "host/table/nested/rows.h"
#include "host/table/value_parse.h"

#include <inttypes.h>

// A part of the type, with what reading it takes.
typedef struct JsonShape JsonShape;
struct JsonShape {
    const NestedType *type;
    TextColumn *column; // of a leaf
    JsonShape *children;
    Text *members; // of a struct: the values of the object in hand
};

typedef struct NestedLoad {
    const JsonLoad *load;
    ValueSyntax syntax;
    Zones zones;
    Buffer *out;
    Buffer *text;
    Error *error;
} NestedLoad;

static bool make_shape(NestedLoad *nested, const NestedType *type, KeyId id, JsonShape *shape) {
    const JsonKeys *keys = nested->load->keys;
    Arena *arena = nested->load->arena;
    *shape = (JsonShape){.type = type};
    if (type->kind == NESTED_LEAF) {
        TRY(shape->column = ARENA_ARRAY(arena, TextColumn, 1, nested->error));
        *shape->column = keys->items[id].column;
        if (!type_equal(shape->column->type, type->type))
            column_adopt_field(shape->column, &(Field){0}, &(Field){.type = type->type}, false,
                               &nested->zones);
        return true;
    }
    TRY((shape->children = ARENA_ARRAY(arena, JsonShape, type->child_count, nested->error)) &&
        (shape->members = ARENA_ARRAY(arena, Text, type->child_count, nested->error)));
    for (size_t i = 0; i < type->child_count; i++) {
        const NestedType *child = &type->children[i];
        KeyId below = type->kind == NESTED_STRUCT ? json_keys_find(keys, id, child->name)
                                                  : keys->items[id].element;
        TRY(make_shape(nested, child, below, &shape->children[i]));
    }
    return true;
}

static bool fail_misfit(const NestedLoad *nested, Text value, const char *how) {
    const JsonLoad *load = nested->load;
    const TextColumn *column = &load->keys->items[load->key].column;
    error_set_with_flag(nested->error,
                        "line %" PRIu64 ", column \"%s\": '%s' %s the type that other rows gave "
                        "the column; %s keeps it as JSON text",
                        passage_line(&load->rows->source.passage, value.data), column->name,
                        excerpt(value).text, how,
                        type_flag(column->name, type_of(TYPE_STRING)).text);
    nested->error->kind = column->is_final ? ERROR_FINAL : ERROR_TYPE_MISMATCH;
    return false;
}

// It lasts until the next call.
static bool plain_text(const NestedLoad *nested, Text value, Text *plain) {
    *plain = json_value_inside(value);
    if (json_value_is_plain_string(value))
        return true;
    char *room = buffer_reserve(nested->text, value.size, nested->error);
    TRY(room);
    *plain = (Text){room, (size_t)(json_value_as_text(value, room) - room)};
    return true;
}

static bool put_leaf(const NestedLoad *nested, const JsonShape *shape, Text value) {
    Scalar scalar = {0};
    TypeKind kind = shape->column->type.kind;
    bool fits = true;
    if (kind == TYPE_STRING) {
        TRY(plain_text(nested, value, &scalar.text));
    } else if (kind == TYPE_BINARY) {
        char *room = buffer_reserve(nested->text, value.size, nested->error);
        TRY(room);
        const char *end = parse_hex(json_value_inside(value), room);
        scalar.text = (Text){room, end ? (size_t)(end - room) : 0};
        fits = end;
    } else {
        fits =
            kind != TYPE_OPAQUE && json_value_parse(shape->column, nested->syntax, value, &scalar);
    }
    return fits ? item_put_value(nested->out, shape->type, scalar, nested->error)
                : fail_misfit(nested, value, "does not fit");
}

static bool put_payload(const NestedLoad *nested, const JsonShape *shape, Text value);

static bool put_item(const NestedLoad *nested, const JsonShape *shape, Text value) {
    const TextOptions *options = nested->syntax.options;
    bool is_text = shape->column && shape->column->type.kind == TYPE_STRING;
    if (is_text ? json_value_is_null_text(value, options) : json_value_is_missing(value, options))
        return item_put(nested->out, (Text){0}, nested->error);
    if (shape->column)
        return put_leaf(nested, shape, value);
    size_t start = 0;
    return item_open(nested->out, &start, nested->error) && put_payload(nested, shape, value) &&
           item_close(nested->out, start, nested->error);
}

static bool put_fields(const NestedLoad *nested, const JsonShape *shape, Text object) {
    const NestedType *type = shape->type;
    memset(shape->members, 0, type->child_count * sizeof *shape->members);
    size_t likely = 0;
    for (JsonCursor cursor = json_cursor(object); json_cursor_next(&cursor);) {
        Text name;
        TRY(plain_text(nested, cursor.key, &name));
        const NestedType *field = nested_field(type, name, likely);
        TRY(field || fail_misfit(nested, cursor.key, "is not a key in"));
        likely = (size_t)(field - type->children);
        shape->members[likely++] = cursor.value;
    }
    for (size_t i = 0; i < type->child_count; i++)
        TRY(put_item(nested, &shape->children[i], shape->members[i]));
    return true;
}

static bool put_payload(const NestedLoad *nested, const JsonShape *shape, Text value) {
    NestedKind kind = shape->type->kind;
    if (kind == NESTED_STRUCT && value.data[0] == '{')
        return put_fields(nested, shape, value);
    TRY((kind == NESTED_LIST && value.data[0] == '[' && !shape->type->width) ||
        fail_misfit(nested, value, "does not fit"));
    for (JsonCursor cursor = json_cursor(value); json_cursor_next(&cursor);)
        TRY(put_item(nested, shape->children, cursor.value));
    return true;
}

bool json_load_nested(const JsonLoad *load, const Text *values, Vector *vector, Error *error) {
    Type type = load->keys->items[load->key].column.type;
    NestedLoad nested = {.load = load,
                         .syntax = json_value_syntax(load->options),
                         .zones = {.options = load->options->zones, .arena = load->arena},
                         .error = error};
    // A type that only a typed input can fill takes nothing but NULL.
    const NestedType *root = type_is_nested(type) ? nested_type_of(type, load->arena, error)
                                                  : ARENA_ZEROED(load->arena, NestedType, 1, error);
    JsonShape shape;
    NestedBuilder builder;
    TRY(root && make_shape(&nested, root, load->key, &shape) &&
        (nested.text = arena_buffer(load->arena, error)) &&
        nested_builder_open(&builder, type, load->choice.count, load->arena, vector, error));
    nested.out = builder.out;
    for (const Text *value = values; value < values + load->choice.count; value++) {
        bool is_null = json_value_is_missing(*value, nested.syntax.options);
        TRY(is_null ||
            (root->layout == ROWS_OF_ITEMS ? put_payload(&nested, &shape, *value)
                                           : fail_misfit(&nested, *value, "does not fit")));
        nested_builder_end_row(&builder, is_null);
    }
    return true;
}
