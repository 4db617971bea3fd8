#include "host/dataset/catalog/delta/table_schema.h"

#include <strings.h>

#include "host/base/checksum.h"
#include "host/base/utf8.h"

typedef struct DeltaSchemaParser {
    MappingMode mode;
    Arena *arena;
    Error *error;
} DeltaSchemaParser;

static const struct {
    const char *name;
    Type type;
} primitives[] = {
    {"string", {.kind = TYPE_STRING}},
    {"long", {.kind = TYPE_INT64}},
    {"integer", {.kind = TYPE_INT32}},
    {"short", {.kind = TYPE_INT16}},
    {"byte", {.kind = TYPE_INT8}},
    {"float", {.kind = TYPE_FLOAT32}},
    {"double", {.kind = TYPE_FLOAT64}},
    {"boolean", {.kind = TYPE_BOOL}},
    {"binary", {.kind = TYPE_BINARY}},
    {"date", {.kind = TYPE_DATE}},
    {"timestamp", {.kind = TYPE_TIMESTAMP, .scale = 6, .label = "UTC"}},
    {"timestamp_ntz", {.kind = TYPE_TIMESTAMP, .scale = 6}},
    {"void", {.kind = TYPE_NULL}},
    {"decimal", {.kind = TYPE_DECIMAL, .precision = 10}},
};

// ---- From JSON to a tree

static bool parse_primitive(const DeltaSchemaParser *parser, Json json, Type *type) {
    const char *name = json_content(json, parser->arena, parser->error);
    TRY(name);
    for (size_t i = 0; i < COUNT_OF(primitives); i++) {
        *type = primitives[i].type;
        if (strcmp(name, primitives[i].name) == 0)
            return true;
    }
    return (string_starts_with(name, "decimal(") && type_parse(name, type, parser->error)) ||
           FAIL(parser->error, "it has the type \"%.80s\", which bitfilter lacks", name);
}

static bool branch(const DeltaSchemaParser *parser, MappedField *field, NestedKind kind,
                   size_t count) {
    field->kind = kind;
    field->child_count = count;
    return (field->children = ARENA_ZEROED(parser->arena, MappedField, count, parser->error));
}

// The protocol lets a reader show a variant as the struct that stores it.
static bool make_variant(const DeltaSchemaParser *parser, MappedField *field) {
    static const char *const names[] = {"value", "metadata"};
    TRY(branch(parser, field, NESTED_STRUCT, COUNT_OF(names)));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        field->children[i] = (MappedField){NESTED_LEAF, names[i], names[i], NO_FIELD_ID,
                                           .type = type_of(TYPE_BINARY)};
    return true;
}

static bool check_type_changes(const DeltaSchemaParser *parser, Json changes) {
    for (JsonItems change = json_items(changes); json_next(&change);) {
        Type from, to, wider;
        TRY(parse_primitive(parser, json_member(change.value, "fromType"), &from) &&
            parse_primitive(parser, json_member(change.value, "toType"), &to));
        if (!type_widen(from, to, &wider) || !type_equal(wider, to) ||
            (from.kind == TYPE_DATE && to.label))
            return FAIL(parser->error, "its type was changed from %s to %s, which is no widening",
                        type_name(from).text, type_name(to).text);
    }
    return true;
}

static bool parse_mapping(const DeltaSchemaParser *parser, Json metadata, MappedField *field) {
    field->stored_name = field->name;
    field->id = NO_FIELD_ID;
    if (parser->mode == MAPPING_NONE)
        return true;
    TRY(field->stored_name = json_content(json_member(metadata, "delta.columnMapping.physicalName"),
                                          parser->arena, parser->error));
    if (!*field->stored_name)
        return FAIL(parser->error, "the table maps its columns, but this has no physical name");
    return parser->mode != MAPPING_BY_ID ||
           (json_integer(json_member(metadata, "delta.columnMapping.id"), &field->id) &&
            field->id != NO_FIELD_ID) ||
           FAIL(parser->error, "the table maps its columns by id, but this has none");
}

static bool parse_type(const DeltaSchemaParser *parser, Json type, unsigned depth,
                       MappedField *field);

static bool parse_field(const DeltaSchemaParser *parser, Json json, unsigned depth,
                        MappedField *field) {
    Text name;
    TRY(json_text(json_member(json, "name"), parser->arena, &name, parser->error));
    if (!name.size || strlen(name.data) != name.size ||
        utf8_kernels()->valid_prefix(name) != name.size)
        return FAIL(parser->error, "a field has no name, or one that is not text");
    field->name = name.data;
    Json metadata = json_member(json, "metadata");
    return (parse_mapping(parser, metadata, field) &&
            check_type_changes(parser, json_member(metadata, "delta.typeChanges")) &&
            parse_type(parser, json_member(json, "type"), depth, field)) ||
           (depth == 1 && FAIL_AT(parser->error, "column \"%s\"", field->name));
}

static bool parse_struct(const DeltaSchemaParser *parser, Json fields, unsigned depth,
                         MappedField *field) {
    size_t count = 0;
    for (JsonItems item = json_items(fields); json_next(&item);)
        count++;
    TRY(branch(parser, field, NESTED_STRUCT, count));
    MappedField *child = field->children;
    for (JsonItems item = json_items(fields); json_next(&item);)
        TRY(parse_field(parser, item.value, depth + 1, child++));
    return true;
}

static bool parse_type(const DeltaSchemaParser *parser, Json type, unsigned depth,
                       MappedField *field) {
    if (depth > NESTED_MAX_DEPTH)
        return FAIL(parser->error, "values are nested more than %d deep", NESTED_MAX_DEPTH);
    if (!json_is_object(type))
        return json_equals(type, "variant") ? make_variant(parser, field)
                                            : parse_primitive(parser, type, &field->type);
    Json kind = json_member(type, "type");
    if (json_equals(kind, "struct"))
        return parse_struct(parser, json_member(type, "fields"), depth, field);
    if (json_equals(kind, "array"))
        return branch(parser, field, NESTED_LIST, 1) &&
               parse_type(parser, json_member(type, "elementType"), depth + 1, field->children);
    if (json_equals(kind, "map"))
        return branch(parser, field, NESTED_MAP, 2) &&
               parse_type(parser, json_member(type, "keyType"), depth + 2, field->children) &&
               parse_type(parser, json_member(type, "valueType"), depth + 2, field->children + 1);
    // Spark's user-defined types, such as its vectors, say how they are stored.
    return parse_type(parser, json_equals(kind, "udt") ? json_member(type, "sqlType") : kind,
                      depth + 1, field);
}

// ---- From the tree to columns

static bool make_nested(const MappedField *field, Arena *arena, NestedType *node, Error *error) {
    node->name = text_of(field->name ? field->name : "");
    node->type = field->type;
    if (field->kind == NESTED_LEAF)
        return true;
    if (field->kind == NESTED_MAP) {
        TRY(nested_branch(node, NESTED_MAP, 1, arena, error));
        node = node->children;
    }
    TRY(nested_branch(node, field->kind == NESTED_LIST ? NESTED_LIST : NESTED_STRUCT,
                      field->child_count, arena, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(make_nested(&field->children[i], arena, &node->children[i], error));
    return true;
}

// None is `required`: a file that was written before a constraint may yet hold NULL.
static bool add_column(DeltaSchema *table, ColumnPlace place, Arena *arena, Error *error) {
    Schema *schema = &table->schema;
    const MappedField *mapped = place.field;
    Field field = {.name = mapped->name, .type = mapped->type, .hidden = place.parent != NO_COLUMN};
    TRY(!field.hidden ||
        (field.name =
             arena_format(arena, error, "%s.%s", schema->fields[place.parent].name, field.name)));
    NestedType root = {0};
    TRY(mapped->kind == NESTED_LEAF || (make_nested(mapped, arena, &root, error) &&
                                        nested_type_make(&root, NULL, arena, &field.type, error)));
    TRY(ARENA_GROW(arena, table->places, schema->count, error));
    table->places[schema->count] = place;
    return schema_add(schema, field, arena, error);
}

static bool add_members(DeltaSchema *table, size_t parent, Arena *arena, Error *error) {
    const MappedField *field = table->places[parent].field;
    for (size_t i = 0; field->kind == NESTED_STRUCT && i < field->child_count; i++)
        TRY(add_column(table, (ColumnPlace){&field->children[i], parent}, arena, error) &&
            add_members(table, table->schema.count - 1, arena, error));
    return true;
}

// Delta's names differ in more than letter case.
static size_t find_column(const Schema *schema, const char *name) {
    for (size_t column = schema_first_candidate(schema, name); column < schema->count;
         column = schema_next_candidate(schema, column))
        if (!schema->fields[column].hidden && strcasecmp(schema->fields[column].name, name) == 0)
            return column;
    return NO_COLUMN;
}

static bool add_columns(DeltaSchema *table, Arena *arena, Error *error) {
    const MappedField *root = &table->map.root;
    for (const MappedField *field = root->children; field < root->children + root->child_count;
         field++) {
        if (find_column(&table->schema, field->name) != NO_COLUMN)
            return FAIL(error, "two columns are called \"%s\"", field->name);
        TRY(add_column(table, (ColumnPlace){field, NO_COLUMN}, arena, error));
    }
    for (size_t column = 0; column < root->child_count; column++)
        TRY(add_members(table, column, arena, error));
    return true;
}

static bool find_partition_columns(DeltaSchema *table, Json names, Arena *arena, Error *error) {
    for (JsonItems item = json_items(names); json_next(&item);) {
        const char *name = json_content(item.value, arena, error);
        TRY(name && ARENA_GROW(arena, table->partition_columns, table->partition_count, error));
        size_t column = find_column(&table->schema, name);
        if (column == NO_COLUMN || table->places[column].field->kind != NESTED_LEAF)
            return FAIL(error, "the partition column \"%s\" is missing or nested", name);
        table->partition_columns[table->partition_count++] = column;
    }
    return true;
}

bool delta_schema_parse(Json metadata, MappingMode mode, Arena *arena, DeltaSchema *schema,
                        Error *error) {
    Text text;
    TRY(json_text(json_member(metadata, "schemaString"), arena, &text, error));
    *schema = (DeltaSchema){.map.checksum = checksum(text.data, text.size, mode)};
    Json fields = json_member(json_parse(text), "fields");
    if (!json_is_array(fields))
        return FAIL(error, "it is missing or malformed");
    TRY(parse_struct(&(DeltaSchemaParser){mode, arena, error}, fields, 0, &schema->map.root));
    return (schema->map.root.child_count || FAIL(error, "it has no columns")) &&
           add_columns(schema, arena, error) &&
           find_partition_columns(schema, json_member(metadata, "partitionColumns"), arena, error);
}
