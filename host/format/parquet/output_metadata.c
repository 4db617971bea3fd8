#include "host/format/parquet/output_metadata.h"

#include "host/format/parquet/output_schema.h"
#include "host/format/parquet/thrift_writer.h"

// Readers take the schema from these rather than from the footer.
static bool describes_schema(Text key) {
    static const char *const keys[] = {
        "ARROW:schema",        "org.apache.spark.sql.parquet.row.metadata",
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

bool output_metadata(const Schema *schema, const ParquetFile *input, Buffer *out, Error *error) {
    if (!input || !input->footer.metadata.type)
        return true;
    bool same_columns = has_same_columns(schema, input);
    ThriftWriter thrift = {.out = out, .error = error};
    thrift_put_list(&thrift, NO_FIELD, THRIFT_STRUCT,
                    put_kept_pairs(NULL, input->footer.metadata, same_columns));
    put_kept_pairs(&thrift, input->footer.metadata, same_columns);
    return !thrift.failed;
}
