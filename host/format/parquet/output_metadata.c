#include "host/format/parquet/output_metadata.h"

#include "host/format/arrow/embedded_schema.h"
#include "host/format/arrow/meaning.h"
#include "host/format/metadata/rewrite.h"
#include "host/format/parquet/calendar.h"
#include "host/format/parquet/output_schema.h"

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

// `root` is left without columns if one of them cannot be described.
static bool describe_columns(const Rewrite *rewrite, const Node *node, ArrowNode *root) {
    const Schema *schema = rewrite->output;
    TRY(root->children = ARENA_ARRAY(rewrite->arena, ArrowNode, schema->count, rewrite->error));
    for (size_t i = 0; i < schema->count; i++, node += node->size) {
        const Field *field = &schema->fields[i];
        FieldRequest request = {field, field_origin(field) && field->origin.arrow_field,
                                stored_type(field, node), .for_parquet = true,
                                .one_input = rewrite->one_input};
        if (!request.keeps_storage && request.stored.kind == TYPE_OPAQUE && field_origin(field))
            return true;
        TRY(arrow_describe(request, rewrite->arena, &root->children[i], rewrite->error));
    }
    root->child_count = schema->count;
    return true;
}

// Columns from different inputs may have had the same ids.
static void number_dictionaries(ArrowNode *node, int64_t *next) {
    if (node->layout == LAYOUT_DICTIONARY)
        node->dictionary_id = (*next)++;
    for (size_t i = 0; i < node->child_count; i++)
        number_dictionaries(&node->children[i], next);
}

static bool says_more_than_parquet(const ArrowNode *root) {
    for (size_t i = 0; i < root->child_count; i++) {
        const ArrowNode *node = &root->children[i];
        if (node->id == ARROW_DURATION || node->child_count || node->metadata.count ||
            (node->zone && strcmp(node->zone, "UTC") != 0))
            return true;
    }
    return false;
}

// Arrow's readers take the table's metadata from it, and not from the footer.
static bool add_arrow_schema(const Rewrite *rewrite, const Node *root, bool input_has_one,
                             Metadata *metadata) {
    ArrowNode arrow = {.id = ARROW_STRUCT, .metadata = *metadata};
    TRY(describe_columns(rewrite, root + 1, &arrow));
    if (!arrow.child_count || !(input_has_one || says_more_than_parquet(&arrow)))
        return true;
    number_dictionaries(&arrow, &(int64_t){0});
    Pair pair = {.key = text_of(EMBEDDED_SCHEMA_KEY)};
    return arrow_embed_schema(&arrow, rewrite->arena, &pair.value, rewrite->error) &&
           metadata_add(metadata, pair, rewrite->arena, rewrite->error);
}

static bool are_equal(Metadata a, Metadata b) {
    TRY(a.count == b.count);
    for (size_t i = 0; i < a.count; i++)
        TRY(text_compare(a.pairs[i].key, b.pairs[i].key) == 0 &&
            text_compare(a.pairs[i].value, b.pairs[i].value) == 0);
    return true;
}

bool output_metadata(const WriteOptions *options, Node *root, Arena *arena, Metadata *metadata,
                     Error *error) {
    const ParquetFile *input = parquet_file_of(options->first_input);
    Rewrite rewrite = rewrite_of(options, PARQUET_NAME, arena, error);
    TRY(rewrite_table_metadata(&rewrite, options, metadata));
    bool keeps_schema = input && rewrite.one_input && rewrite.same_columns;
    if (keeps_schema && !input->drops_categories && are_equal(*metadata, input->reader.metadata)) {
        *metadata = input->footer.metadata;
        return true;
    }
    if (!keeps_schema && !(input && input->is_only_copied)) {
        for (Node *node = root; node < root + root->size; node++)
            node->calendar = NULL;
        calendar_renounce(metadata);
    }
    bool input_has_one = input && metadata_value(input->footer.metadata, EMBEDDED_SCHEMA_KEY).size;
    return add_arrow_schema(&rewrite, root, input_has_one, metadata);
}
