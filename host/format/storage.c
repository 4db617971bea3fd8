#include "host/format/storage.h"

#include "host/format/arrow/node.h"
#include "host/format/parquet/output_schema.h"

static const ArrowNode *arrow_node_of(const Field *field) {
    return field->origin.arrow_field;
}

bool storage_suits_only_old_values(const Field *field) {
    const ArrowNode *node = arrow_node_of(field);
    while (node && node->layout == LAYOUT_RUNS)
        node = &node->children[1];
    const Node *stored = field_origin(field);
    return field->categories || (node && node->layout == LAYOUT_DICTIONARY) ||
           (stored && stored->repetition == REPETITION_REPEATED);
}

static bool parquet_takes_any_value(const Node *leaf) {
    return (leaf->physical != PHYSICAL_FIXED || leaf->form == FORM_BIG_ENDIAN) &&
           leaf->converted != CONVERTED_JSON && leaf->converted != CONVERTED_BSON &&
           leaf->converted != CONVERTED_ENUM;
}

static bool arrow_takes_any_value(const ArrowNode *node) {
    const ArrowNode *values = arrow_values_node(node);
    bool is_narrower =
        values->layout == LAYOUT_FIXED &&
        (type_domain(values->type) == DOMAIN_TEXT ||
         (type_domain(values->type) == DOMAIN_REAL && values->width < type_width(values->type)));
    return !is_narrower && !arrow_extension(node).size;
}

bool storage_takes_any_value(const Field *field) {
    const Node *leaf = field_origin(field);
    const ArrowNode *node = arrow_node_of(field);
    return !field->geometry.system && (!leaf || parquet_takes_any_value(leaf)) &&
           (!node || arrow_takes_any_value(node));
}
