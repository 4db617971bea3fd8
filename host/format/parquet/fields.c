#include "host/format/parquet/fields.h"

#include <strings.h>

#include "host/format/parquet/calendar.h"
#include "host/format/parquet/column_mapping.h"
#include "host/format/parquet/input_metadata.h"
#include "host/format/parquet/nested_type.h"

static const char *dotted_name(const Node *node, Arena *arena, Error *error) {
    if (!node->parent->parent)
        return arena_copy(arena, node->name, error);
    const char *above = dotted_name(node->parent, arena, error);
    TRY(above);
    return arena_format(arena, error, "%s.%.*s", above, (int)node->name.size, node->name.data);
}

// No int64 has both the range and the precision of an INT96. Spark only ever stores microseconds.
static uint8_t int96_scale(const Footer *footer, const ReadOptions *options, const char *name) {
    if (options->column_map)
        return 6;
    for (size_t i = 0; i < options->declared_count; i++) {
        Type type = options->declared[i].type;
        if (strcasecmp(options->declared[i].column, name) == 0 && type.kind == TYPE_TIMESTAMP)
            return type.scale == 9 ? 9 : 6;
    }
    for (size_t i = 0; i < footer->metadata.count; i++)
        if (text_starts_with(footer->metadata.pairs[i].key, SPARK_PREFIX))
            return 6;
    return 9;
}

// Tells apart columns of one type that cannot hold each other's values: bytes of a fixed length,
// and JSON, BSON or enums. How a decimal or a time is stored makes no such difference.
static uint64_t variant_of(const Node *node) {
    if (node->physical == PHYSICAL_FIXED && node->form != FORM_BIG_ENDIAN)
        return (uint64_t)node->length << 32;
    bool has_syntax = node->converted == CONVERTED_JSON || node->converted == CONVERTED_BSON ||
                      node->converted == CONVERTED_ENUM;
    return has_syntax ? (uint64_t)node->converted : 0;
}

static bool add_field(Node *node, const Footer *footer, const ReadOptions *options, Arena *arena,
                      Schema *schema, Error *error) {
    Field field = {.hidden = node->parent != footer->nodes,
                   .required = node->max_definition == 0,
                   .categories = node_is_flat(node) ? node->categories : NULL,
                   .origin = {PARQUET_NAME, node, .variant = variant_of(node)}};
    TRY(field.name = dotted_name(node, arena, error));
    // No timestamp type holds every INT96, so a column that is only copied keeps its bytes.
    if (options->is_only_copied && node->form == FORM_INT96)
        node->type = type_of(TYPE_OPAQUE);
    if (node_is_nested(node)) {
        field.type = type_of(TYPE_OPAQUE);
    } else if (!node_is_flat(node)) {
        field.type = type_of(TYPE_OPAQUE);
        TRY(field.type.label = node_label(node, arena, error));
    } else {
        if (node->form == FORM_INT96)
            node->type.scale = int96_scale(footer, options, field.name);
        field.type = node->type;
    }
    return schema_add(schema, field, arena, error);
}

// They wait for the metadata, which gives leaves their zones and durations.
static bool set_nested_types(ParquetFile *file, const ReadOptions *options, Error *error) {
    Schema *schema = &file->reader.schema;
    for (Field *field = schema->fields; field < schema->fields + schema->count; field++)
        if (node_is_nested(field->origin.detail))
            TRY(node_nested_type(field->origin.detail,
                                 int96_scale(&file->footer, options, field->name), &file->arena,
                                 &field->type, error));
    return true;
}

// A field of a struct that is outside any list.
static bool is_member(const Node *node) {
    return node->parent->parent && node->max_repetition == 0 &&
           (node_is_flat(node) || (!node_is_leaf(node) && node->leaves));
}

bool fields_of_file(ParquetFile *file, const ReadOptions *options, Error *error) {
    Footer *footer = &file->footer;
    Schema *schema = &file->reader.schema;
    Node *root = footer->nodes, *end = root + root->size;
    file->is_only_copied = options->is_only_copied;
    TRY(options->is_only_copied ||
        calendar_mark_leaves(footer, options->zones, &file->arena, error));
    TRY(!options->column_map || nodes_apply_map(root, options->column_map, &file->arena, error));
    for (Node *node = root + 1; node < end; node += node->size)
        TRY(add_field(node, footer, options, &file->arena, schema, error));
    // What a file says of its columns may be outdated, and its table has the last word.
    TRY(options->column_map || apply_metadata(file, options, error));
    for (Node *node = root + 1; node < end; node++)
        if (is_member(node))
            TRY(add_field(node, footer, options, &file->arena, schema, error));
    return set_nested_types(file, options, error) &&
           pandas_add_labels(&file->reader, options, &file->arena, &file->labels, error);
}
