#include "host/format/arrow/embedded_schema.h"

#include "host/base/base64.h"
#include "host/base/checksum.h"
#include "host/format/arrow/schema.h"

enum { PREFIX_BYTES = 8 };

static const ArrowNode no_columns = {.id = ARROW_STRUCT};

// One that cannot be read has no columns: the Parquet file is whole without it.
static ArrowNode read_root(Text message, Arena *arena) {
    const int32_t mark = CONTINUATION_MARK;
    if (message.size < PREFIX_BYTES)
        return no_columns;
    size_t prefix = memcmp(message.data, &mark, sizeof mark) == 0 ? PREFIX_BYTES : sizeof mark;
    Flat flat = {.bytes = {message.data + prefix, message.size - prefix}};
    ArrowSchema schema;
    Error ignored;
    return arrow_schema_read(flat_table(flat_root(&flat), MESSAGE_HEADER), arena, &schema, &ignored)
               ? schema.root
               : no_columns;
}

static bool put_schema(const ArrowNode *root, Buffer *out, Error *error) {
    int32_t prefix[] = {CONTINUATION_MARK, 0};
    TRY(buffer_append(out, prefix, sizeof prefix, error));
    FlatBuilder builder = {out, .error = error};
    arrow_schema_write(&builder, arrow_message_write(&builder, KIND_SCHEMA, 0), root);
    TRY(!builder.failed && buffer_align(out, PREFIX_BYTES, error));
    prefix[1] = (int32_t)(out->size - sizeof prefix);
    memcpy(out->data, prefix, sizeof prefix);
    return true;
}

bool arrow_embed_schema(Text earlier, size_t earlier_count, const EmbeddedColumn *columns,
                        size_t count, Arena *arena, Text *embedded, Error *error) {
    *embedded = text_of("");
    TRY(base64_decode(earlier, arena, &earlier, error));
    ArrowNode old = read_root(earlier, arena);
    ArrowNode root = {.id = ARROW_STRUCT, .metadata = old.metadata, .child_count = count};
    TRY(root.children = ARENA_ARRAY(arena, ArrowNode, count, error));
    for (size_t i = 0; i < count; i++) {
        ArrowNode *node = &root.children[i];
        if (columns[i].earlier != NO_COLUMN && old.child_count == earlier_count)
            *node = old.children[columns[i].earlier];
        else if (columns[i].stored.kind == TYPE_OPAQUE)
            return true;
        else
            TRY(arrow_node_of_type(columns[i].stored, columns[i].field->duration, node, error));
        node->name = text_of(columns[i].field->name);
        node->nullable = !columns[i].field->required;
    }
    Buffer message = {.memory = arena->memory};
    bool built = put_schema(&root, &message, error) &&
                 base64_encode((Text){message.data, message.size}, arena, embedded, error);
    buffer_free(&message);
    return built;
}

// Polars lists an enum's members in the field's metadata, and reads any other value as NULL.
static uint64_t add_meaning(const ArrowNode *node, uint64_t meaning) {
    if (node->id == ARROW_DURATION)
        meaning = checksum(node->numbers, sizeof *node->numbers, meaning);
    for (size_t i = 0; node->shape == SHAPE_DICTIONARY && i < node->metadata.count; i++) {
        Pair pair = node->metadata.pairs[i];
        if (pair.key.size && memmem(pair.key.data, pair.key.size, "ENUM", strlen("ENUM")))
            meaning = checksum(pair.value.data, pair.value.size, meaning);
    }
    for (size_t i = 0; i < node->child_count; i++)
        meaning = add_meaning(&node->children[i], meaning);
    return meaning;
}

// Another program may have changed the column and kept the old schema, so its own type comes first.
static bool annotate_field(const ArrowNode *node, Arena *arena, Field *field, Error *error) {
    const char *zone = arrow_values_node(node)->zone;
    field->origin.variant ^= add_meaning(node, 0);
    if (field->type.kind == TYPE_INT64)
        field->duration = arrow_duration(node);
    return field->type.kind != TYPE_TIMESTAMP || !field->type.label || !zone ||
           (field->type.label = arena_copy(arena, text_of(zone), error));
}

bool arrow_apply_embedded(Text embedded, Arena *arena, Schema *schema, Error *error) {
    Arena scratch = {.memory = arena->memory};
    bool applied = base64_decode(embedded, &scratch, &embedded, error);
    ArrowNode root = applied ? read_root(embedded, &scratch) : no_columns;
    for (size_t i = 0; applied && root.child_count == schema->count && i < schema->count; i++)
        applied = annotate_field(&root.children[i], arena, &schema->fields[i], error);
    arena_free(&scratch);
    return applied;
}
