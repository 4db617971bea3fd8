#include "host/format/arrow/meaning.h"

#include "host/base/checksum.h"
#include "host/format/arrow/constants.h"
#include "host/format/arrow/nested_type.h"
#include "host/format/metadata/geo.h"

#define EXTENSION_METADATA_KEY "ARROW:extension:metadata"

// ---- Reading

static uint64_t add_text(Text text, uint64_t sum) {
    return text.size ? checksum(text.data, text.size, sum) : sum;
}

static bool is_geoarrow(const ArrowNode *node) {
    return text_starts_with(arrow_extension(node), GEOARROW_PREFIX);
}

// A column's own reference system is compared apart, since it has several spellings. Polars lists
// an enum's members in the field's metadata, and reads any other value as NULL.
static uint64_t add_meaning(const ArrowNode *node, bool is_column, uint64_t meaning) {
    if (node->id == ARROW_DURATION)
        meaning = checksum(node->numbers, sizeof *node->numbers, meaning);
    meaning = add_text(arrow_extension(node), meaning);
    if (!is_column || !is_geoarrow(node))
        meaning = add_text(metadata_value(node->metadata, EXTENSION_METADATA_KEY), meaning);
    for (size_t i = 0; node->layout == LAYOUT_DICTIONARY && i < node->metadata.count; i++) {
        Pair pair = node->metadata.pairs[i];
        if (pair.key.size && memmem(pair.key.data, pair.key.size, "ENUM", strlen("ENUM")))
            meaning = add_text(pair.value, meaning);
    }
    if (!is_column && node->categories)
        meaning = categories_checksum(node->categories, meaning);
    // A dictionary's values repeat its metadata.
    const ArrowNode *values = arrow_values_node(node);
    if (values != node && values->id == ARROW_DURATION)
        meaning = checksum(values->numbers, sizeof *values->numbers, meaning);
    for (size_t i = 0; i < values->child_count; i++)
        meaning = add_meaning(&values->children[i], false, meaning);
    return meaning;
}

static uint64_t add_list_sizes(const ArrowNode *node, uint64_t sum) {
    uint64_t size = node->layout == LAYOUT_FIXED_LIST ? node->width + 1 : 0;
    sum = checksum(&size, sizeof size, sum);
    for (size_t i = 0; i < node->child_count; i++)
        sum = add_list_sizes(&node->children[i], sum);
    return sum;
}

uint64_t categories_checksum(const Vector *categories, uint64_t seed) {
    for (uint32_t row = 0; row < categories->rows; row++)
        seed = add_text(vector_text(categories, row), seed + 1);
    return seed;
}

bool arrow_note_meaning(const ArrowNode *node, Arena *arena, Field *field, Error *error) {
    field->origin.arrow_field = node;
    field->origin.variant ^= add_meaning(node, true, 0);
    field->origin.list_sizes = add_list_sizes(node, 0);
    return !is_geoarrow(node) ||
           geo_of_extension(metadata_value(node->metadata, EXTENSION_METADATA_KEY), arena,
                            &field->geometry, error);
}

// ---- Writing

static bool make_indices_int32(ArrowNode *node, Error *error) {
    ArrowNode wide;
    TRY(arrow_node_of_type(type_of(TYPE_INT32), NO_DURATION, &wide, error));
    memcpy(node->numbers, wide.numbers, sizeof wide.numbers);
    node->id = wide.id;
    node->width = wide.width;
    node->type = wide.type;
    return true;
}

// In Parquet the inputs may have had lists of other sizes, and together more distinct values than
// the first one's indices can number.
static bool copy_tree(FieldRequest request, Arena *arena, ArrowNode *node, Error *error) {
    const ArrowNode *theirs = node->children;
    TRY(node->children = ARENA_ARRAY(arena, ArrowNode, node->child_count, error));
    for (size_t i = 0; i < node->child_count; i++) {
        node->children[i] = theirs[i];
        TRY(copy_tree(request, arena, &node->children[i], error));
    }
    if (!request.for_parquet || request.one_input)
        return true;
    if (node->layout == LAYOUT_FIXED_LIST && !request.field->origin.list_sizes) {
        node->id = ARROW_LIST;
        return arrow_node_settle(node, error);
    }
    return node->layout != LAYOUT_DICTIONARY || node->is_ordered ||
           node->width >= sizeof(int32_t) || make_indices_int32(node, error);
}

// An extension needs its own storage type, which the output must be able to give it.
static bool can_store_as(const ArrowNode *wanted, const ArrowNode *usual, bool for_parquet) {
    return wanted->layout == LAYOUT_BYTES || wanted->layout == LAYOUT_VIEWS || !for_parquet ||
           (wanted->id == usual->id &&
            memcmp(wanted->numbers, usual->numbers, sizeof usual->numbers) == 0);
}

// Only ordered categories are known to fit the input's indices.
static bool add_dictionary(const Field *field, const ArrowNode *given, Arena *arena,
                           ArrowNode *node, Error *error) {
    ArrowNode *values = ARENA_ARRAY(arena, ArrowNode, 1, error);
    TRY(values);
    *values = *node;
    bool keeps_indices = given && given->layout == LAYOUT_DICTIONARY &&
                         (given->width >= sizeof(int32_t) ||
                          (field->categories && field->categories->rows &&
                           field->categories->rows <= type_greatest(given->type) + 1));
    TRY(arrow_node_of_type(keeps_indices ? given->type : type_of(TYPE_INT32), NO_DURATION, node,
                           error));
    node->metadata = values->metadata;
    node->layout = LAYOUT_DICTIONARY;
    node->children = values;
    node->child_count = 1;
    return true;
}

static bool describe_anew(FieldRequest request, Arena *arena, ArrowNode *node, Error *error) {
    const Field *field = request.field;
    TRY(arrow_node_of_type(request.stored, field->duration, node, error));
    const ArrowNode *given = field->origin.arrow_field;
    const ArrowNode *values = given ? arrow_values_node(given) : NULL;
    if (given &&
        (!type_equal(values->type, field->type) || arrow_duration(given) != field->duration))
        given = NULL;
    if (given && !arrow_extension(given).size)
        node->metadata = given->metadata;
    else if (given && can_store_as(values, node, request.for_parquet))
        *node = *values;
    bool has_dictionary = field->categories || (given && given->layout == LAYOUT_DICTIONARY);
    return !has_dictionary || type_domain(field->type) != DOMAIN_TEXT ||
           add_dictionary(field, given, arena, node, error);
}

bool arrow_describe(FieldRequest request, Arena *arena, ArrowNode *node, Error *error) {
    const Field *field = request.field;
    if (request.keeps_storage)
        *node = *field->origin.arrow_field;
    else
        TRY((field->type.kind == TYPE_OPAQUE ? arrow_describe_nested
                                             : describe_anew)(request, arena, node, error));
    if (node->layout == LAYOUT_DICTIONARY) {
        node->categories = field->categories;
        node->is_ordered = field->categories;
        if (field->categories && field->categories->rows > type_greatest(node->type) + 1)
            TRY(make_indices_int32(node, error));
    }
    node->name = text_of(field->name);
    node->nullable = !field->required;
    return !request.keeps_storage || copy_tree(request, arena, node, error);
}
