#include "host/format/parquet/input_metadata.h"

#include <strings.h>

#include "host/format/arrow/embedded_schema.h"
#include "host/format/arrow/meaning.h"
#include "host/format/metadata/geo.h"
#include "host/format/parquet/pages.h"

static const Vector no_categories = {.type.kind = TYPE_BINARY};

// Arrow's writers store all the categories, in their order, as each row group's dictionary.
static bool read_first_dictionary(ParquetFile *file, Node *leaf, Workspace *workspace,
                                  Error *error) {
    Part part = {&file->reader, &file->arena,
                 .state = &(ParquetPart){.group = file->footer.groups}};
    PageReader pages;
    Page first;
    TRY(pages_open(&pages, &part, leaf, workspace, error) && pages_next(&pages, &first, error));
    if (first.kind != PAGE_DICTIONARY)
        return true;
    TRY(pages_load_dictionary(&pages, &(Page){.encoding = PARQUET_RLE_DICTIONARY}, &file->arena,
                              error));
    leaf->categories = pages.dictionary;
    return true;
}

static bool read_categories(ParquetFile *file, Node *leaf, Error *error) {
    leaf->categories = &no_categories;
    if (!file->footer.group_count || !leaf_is_plain_text(leaf))
        return true;
    Workspace *workspace = workspace_borrow(file, error);
    TRY(workspace);
    bool read = read_first_dictionary(file, leaf, workspace, error);
    workspace_return(file, workspace);
    return read;
}

static size_t count_leaves(const ArrowNode *node) {
    const ArrowNode *values = arrow_values_node(node);
    size_t leaves = !values->child_count;
    for (size_t i = 0; i < values->child_count; i++)
        leaves += count_leaves(&values->children[i]);
    return leaves;
}

// The two schemas nest differently, but have the same leaves in order. `*next` moves past those
// used.
static bool annotate_leaves(ParquetFile *file, ArrowNode *node, Node **next, Error *error) {
    const ArrowNode *values = arrow_values_node(node);
    for (size_t i = 0; i < values->child_count; i++)
        TRY(annotate_leaves(file, &values->children[i], next, error));
    if (values->child_count)
        return true;
    while (!node_is_leaf(*next))
        ++*next;
    Node *leaf = (*next)++;
    leaf->is_arrow_array = node->layout != LAYOUT_DICTIONARY;
    if (leaf->type.kind == TYPE_INT64)
        leaf->duration = arrow_duration(values);
    if (leaf->type.kind == TYPE_TIMESTAMP && leaf->type.label && values->zone)
        leaf->type.label = values->zone;
    TRY(!node->is_ordered || read_categories(file, leaf, error));
    node->categories = leaf->categories;
    return true;
}

// Another program may have changed the column and kept the old schema, so its own type comes first.
static bool annotate_column(ParquetFile *file, ArrowNode *arrow, Node *node, Field *field,
                            Error *error) {
    if (count_leaves(arrow) == node->leaves)
        TRY(annotate_leaves(file, arrow, &(Node *){node}, error) ||
            FAIL_AT(error, "column '%s'", field->name));
    if (field->type.kind == TYPE_TIMESTAMP)
        field->type.label = node->type.label;
    if (field->type.kind == TYPE_INT64)
        field->duration = arrow_duration(arrow);
    field->categories = arrow->categories;
    return arrow_note_meaning(arrow, &file->arena, field, error);
}

// The footer's own pairs go before those of the Arrow schema, which mostly repeats them.
static bool gather_pairs(ParquetFile *file, Metadata embedded, Error *error) {
    Metadata own = file->footer.metadata, *all = &file->reader.metadata;
    for (size_t i = 0; i < own.count + embedded.count; i++) {
        Pair pair = i < own.count ? own.pairs[i] : embedded.pairs[i - own.count];
        if (text_compare(pair.key, text_of(EMBEDDED_SCHEMA_KEY)) != 0 &&
            (i < own.count || !metadata_find(own, pair.key)))
            TRY(metadata_add(all, pair, &file->arena, error));
    }
    return true;
}

static bool annotate_geometry(ParquetFile *file, const Node *node, Field *field, Error *error) {
    ThriftValue member, fields[GEOMETRY_FIELDS];
    unsigned kind = thrift_union(node->logical, &member);
    if (kind != LOGICAL_GEOMETRY && kind != LOGICAL_GEOGRAPHY)
        return true;
    thrift_fields(member, fields, GEOMETRY_FIELDS);
    return geo_of_parquet_type(fields[GEOMETRY_CRS].bytes, kind == LOGICAL_GEOGRAPHY,
                               file->reader.metadata, &file->arena, &field->geometry, error);
}

static bool is_declared(const ReadOptions *options, const char *name) {
    for (size_t i = 0; i < options->declared_count; i++)
        if (strcasecmp(options->declared[i].column, name) == 0)
            return true;
    return false;
}

bool apply_metadata(ParquetFile *file, const ReadOptions *options, Error *error) {
    Schema *schema = &file->reader.schema;
    ArrowNode root;
    TRY(arrow_read_embedded(metadata_value(file->footer.metadata, EMBEDDED_SCHEMA_KEY),
                            &file->arena, &root, error) &&
        gather_pairs(file, root.metadata, error));
    Node *node = file->footer.nodes + 1;
    for (size_t i = 0; i < schema->count; i++, node += node->size) {
        Field *field = &schema->fields[i];
        if (root.child_count == schema->count)
            TRY(annotate_column(file, &root.children[i], node, field, error));
        TRY(annotate_geometry(file, node, field, error));
        // As in Arrow, --type asks for text without a dictionary.
        if (leaf_is_plain_text(node) && field->origin.arrow_field &&
            field->origin.arrow_field->layout == LAYOUT_DICTIONARY &&
            is_declared(options, field->name)) {
            *field =
                (Field){.name = field->name, .type = field->type, .origin = {PARQUET_NAME, node}};
            file->drops_categories = true;
        }
    }
    return geo_annotate(file->reader.metadata, &file->arena, schema, error);
}
