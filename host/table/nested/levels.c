#include "host/table/nested/levels.h"

// Where a value lies in its row.
typedef struct Place {
    unsigned definition; // of its parent
    unsigned lists;      // above it
    unsigned repetition; // of its first entry in each leaf
} Place;

static Place first_element(Place list, unsigned definition) {
    return (Place){definition + 1, list.lists + 1, list.repetition};
}

// ---- Assembling

typedef struct Assembler {
    Text *rests; // each leaf's entries that are still to come
    Buffer *out;
    Error *error;
} Assembler;

bool fail_levels(Error *error) {
    return FAIL(error, "the Parquet file is damaged: the repetition and definition levels of a "
                       "nested value contradict each other");
}

static bool split_row(const NestedType *node, unsigned definition, Text *row, Text *rests) {
    definition += (unsigned)(!node->required + nested_is_sequence(node));
    for (size_t i = 0; i < node->child_count; i++)
        TRY(split_row(&node->children[i], definition, row, rests));
    if (node->kind != NESTED_LEAF)
        return true;
    const char *start = row->data;
    do {
        Text value;
        TRY(skip_bytes(row, LEVEL_BYTES) &&
            ((uint8_t)row->data[-1] != definition || take_value(node, row, &value)));
    } while (row->size && *row->data);
    rests[node->first_leaf] = (Text){start, (size_t)(row->data - start)};
    return true;
}

// A NULL, or an empty list, is one entry in each of its leaves.
static bool take_absence(const Assembler *assembler, const NestedType *node, unsigned repetition,
                         unsigned definition) {
    for (size_t i = 0; i < node->leaves; i++)
        TRY(take_levels(&assembler->rests[node->first_leaf + i], repetition, definition) ||
            fail_levels(assembler->error));
    return true;
}

static bool assemble_payload(const Assembler *assembler, const NestedType *node, Place place);

// A node's first leaf tells what comes, and the others must agree.
ALWAYS_INLINE bool assemble_item(const Assembler *assembler, const NestedType *node, Place place) {
    Text *rest = &assembler->rests[node->first_leaf], value = {0};
    Buffer *out = assembler->out;
    Error *error = assembler->error;
    TRY(rest->size >= LEVEL_BYTES || fail_levels(error));
    if (!node->required && (uint8_t)rest->data[1] == place.definition)
        return take_absence(assembler, node, place.repetition, place.definition) &&
               item_put(out, value, error);
    if (node->kind == NESTED_LEAF)
        return take_levels(rest, place.repetition, place.definition + !node->required) &&
                       take_value(node, rest, &value)
                   ? item_put(out, value, error)
                   : fail_levels(error);
    size_t start = 0;
    return item_open(out, &start, error) && assemble_payload(assembler, node, place) &&
           item_close(out, start, error);
}

static bool assemble_payload(const Assembler *assembler, const NestedType *node, Place place) {
    place.definition += !node->required;
    if (!nested_is_sequence(node)) {
        for (size_t i = 0; i < node->child_count; i++)
            TRY(assemble_item(assembler, &node->children[i], place));
        return true;
    }
    const Text *rest = &assembler->rests[node->first_leaf];
    if ((uint8_t)rest->data[1] == place.definition)
        return take_absence(assembler, node, place.repetition, place.definition);
    Place element = first_element(place, place.definition);
    do {
        TRY(assemble_item(assembler, node->children, element));
        element.repetition = element.lists;
    } while (rest->size && (uint8_t)*rest->data == element.lists);
    return true;
}

bool levels_to_items(const NestedType *root, Text row, Text *rests, Buffer *out, Error *error) {
    const Assembler assembler = {rests, out, error};
    *rests = row;
    TRY((root->leaves == 1 ? row.size >= LEVEL_BYTES : split_row(root, 0, &row, rests)) ||
        fail_levels(error));
    TRY(!root->required && rests->data[1] == 0 ? take_absence(&assembler, root, 0, 0)
                                               : assemble_payload(&assembler, root, (Place){0}));
    for (size_t i = 0; i < root->leaves; i++)
        TRY(!rests[i].size || fail_levels(error));
    return true;
}

// ---- Shredding

bool fail_required_item(Error *error) {
    return FAIL(error, "a nested value is NULL where its type allows none, as in a map's key or a "
                       "field that is declared not null");
}

ALWAYS_INLINE char *put_entry(Buffer *leaf, unsigned repetition, unsigned definition, size_t size,
                              Error *error) {
    char *entry = items_extend(leaf, LEVEL_BYTES + size, error);
    TRY(entry);
    entry[0] = (char)repetition;
    entry[1] = (char)definition;
    return entry + LEVEL_BYTES;
}

static bool put_absence(const NestedType *node, Place place, Buffer *leaves, Error *error) {
    for (size_t i = 0; i < node->leaves; i++)
        TRY(put_entry(&leaves[node->first_leaf + i], place.repetition, place.definition, 0, error));
    return true;
}

static bool put_value(const NestedType *node, Text value, Place place, Buffer *leaf, Error *error) {
    TRY(!node->width || value.size == node->width || fail_nested_structure(error));
    uint32_t size = (uint32_t)value.size;
    size_t prefix = node->width ? 0 : sizeof size;
    char *out = put_entry(leaf, place.repetition, place.definition, prefix + size, error);
    TRY(out);
    if (prefix)
        memcpy(out, &size, sizeof size);
    memcpy(out + prefix, value.data, size);
    return true;
}

static bool shred(const NestedType *node, Text payload, Place place, Buffer *leaves, Error *error) {
    if (item_is_null(node, payload))
        return node->required ? fail_required_item(error) : put_absence(node, place, leaves, error);
    place.definition += !node->required;
    if (node->kind == NESTED_LEAF)
        return put_value(node, payload, place, &leaves[node->first_leaf], error);
    Text item;
    if (node->kind == NESTED_STRUCT) {
        for (size_t i = 0; i < node->child_count; i++)
            TRY(item_next(&payload, &item, error) &&
                shred(&node->children[i], item, place, leaves, error));
        return true;
    }
    if (!payload.size)
        return put_absence(node, place, leaves, error);
    for (Place element = first_element(place, place.definition); payload.size;
         element.repetition = element.lists)
        TRY(item_next(&payload, &item, error) &&
            shred(node->children, item, element, leaves, error));
    return true;
}

bool items_to_levels(const NestedType *root, Text payload, Buffer *leaves, Buffer *out,
                     Error *error) {
    TRY(shred(root, payload, (Place){0}, leaves, error));
    for (Buffer *leaf = leaves; leaf < leaves + root->leaves; leaf++) {
        TRY(buffer_append(out, leaf->data, leaf->size, error));
        leaf->size = 0;
    }
    return true;
}
