#include "host/format/parquet/output_metadata.h"

#include "host/format/arrow/embedded_schema.h"
#include "host/format/parquet/output_schema.h"
#include "host/format/parquet/thrift_writer.h"

// Readers take the schema from these rather than from the footer.
static bool describes_schema(Text key) {
    static const char *const keys[] = {
        EMBEDDED_SCHEMA_KEY,   "org.apache.spark.sql.parquet.row.metadata",
        "parquet.avro.schema", "avro.schema",
        "iceberg.schema",      "parquet.proto.descriptor",
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_compare(key, text_of(keys[i])) == 0)
            return true;
    return false;
}

static bool has_same_columns(const Schema *schema, const ParquetFile *input) {
    TRY(schema->count == input->footer.nodes->children);
    for (size_t i = 0; i < schema->count; i++) {
        const Field *ours = &schema->fields[i], *theirs = &input->reader.schema.fields[i];
        TRY(field_origin(ours) == theirs->origin.detail && ours->required == theirs->required &&
            strcmp(ours->name, theirs->name) == 0);
    }
    return true;
}

// Returns how many pairs there are. Without a writer, it only counts them.
static size_t put_kept_pairs(ThriftWriter *thrift, ThriftValue metadata, bool same_columns) {
    size_t count = 0;
    for (ThriftList pairs = thrift_list(metadata); pairs.left;) {
        ThriftValue pair = thrift_item(&pairs), fields[PAIR_FIELDS];
        thrift_fields(pair, fields, PAIR_FIELDS);
        if (!fields[PAIR_KEY].type || (!same_columns && describes_schema(fields[PAIR_KEY].bytes)))
            continue;
        count++;
        if (thrift)
            thrift_put_encoded(thrift, NO_FIELD, pair);
    }
    return count;
}

static bool has_zone_or_duration(const Schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        Type type = schema->fields[i].type;
        if (schema->fields[i].duration ||
            (type.kind == TYPE_TIMESTAMP && type.label && strcmp(type.label, "UTC") != 0))
            return true;
    }
    return false;
}

static size_t input_column(const Field *field, const ParquetFile *input) {
    const Node *origin = field_origin(field);
    for (size_t i = 0; origin && input && i < input->footer.nodes->children; i++)
        if (input->reader.schema.fields[i].origin.detail == origin)
            return i;
    return NO_COLUMN;
}

// Opaque where the usual Arrow type for the column would not match the way that it is stored.
static Type stored_type(const Field *field, const Node *node) {
    bool is_unusual = node->physical == PHYSICAL_INT96 ||
                      (node->physical == PHYSICAL_FIXED && node->type.kind != TYPE_DECIMAL);
    if (is_unusual || !node_is_flat(node))
        return type_of(TYPE_OPAQUE);
    Type type = field->type;
    type.scale = node->type.scale;
    return type;
}

// Left empty unless it could say more than the footer's own schema.
static bool describe_for_arrow(const Schema *schema, const Node *root, const ParquetFile *input,
                               Arena *arena, Text *embedded, Error *error) {
    Text earlier = input ? footer_value(&input->footer, EMBEDDED_SCHEMA_KEY) : text_of("");
    if (!earlier.size && !has_zone_or_duration(schema))
        return true;
    EmbeddedColumn *columns = ARENA_ARRAY(arena, EmbeddedColumn, schema->count, error);
    TRY(columns);
    const Node *node = root + 1;
    for (size_t i = 0; i < schema->count; i++, node += node->size) {
        const Field *field = &schema->fields[i];
        columns[i] = (EmbeddedColumn){field, input_column(field, input), stored_type(field, node)};
    }
    return arrow_embed_schema(earlier, input ? input->footer.nodes->children : 0, columns,
                              schema->count, arena, embedded, error);
}

bool output_metadata(const Schema *schema, const Node *root, const ParquetFile *input, Arena *arena,
                     Buffer *out, Error *error) {
    ThriftValue metadata = input ? input->footer.metadata : (ThriftValue){0};
    bool same_columns = input && has_same_columns(schema, input);
    Text embedded = text_of("");
    TRY(same_columns || describe_for_arrow(schema, root, input, arena, &embedded, error));
    if (!metadata.type && !embedded.size)
        return true;
    ThriftWriter thrift = {.out = out, .error = error};
    thrift_put_list(&thrift, NO_FIELD, THRIFT_STRUCT,
                    put_kept_pairs(NULL, metadata, same_columns) + (embedded.size > 0));
    put_kept_pairs(&thrift, metadata, same_columns);
    if (embedded.size) {
        thrift_begin(&thrift, NO_FIELD);
        thrift_put_binary(&thrift, PAIR_KEY, text_of(EMBEDDED_SCHEMA_KEY));
        thrift_put_binary(&thrift, PAIR_VALUE, embedded);
        thrift_end(&thrift);
    }
    return !thrift.failed;
}
