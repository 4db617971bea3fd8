// A file's schema: a tree in an array, each node before its descendants.
#pragma once

#include "host/format/parquet/constants.h"
#include "host/format/parquet/thrift.h"
#include "host/table/schema.h"
#include "host/table/stored_form.h"

// It is what Field.origin points to.
typedef struct Node {
    // As stored. A number may be ABSENT.
    Text name;
    int32_t physical;
    int32_t length;
    int32_t repetition;
    int32_t converted;
    int32_t scale;
    int32_t precision;
    uint32_t children;
    ThriftValue id;
    ThriftValue logical;

    // Set by nodes_link.
    const struct Node *parent;
    uint32_t size; // nodes in this subtree
    uint32_t first_leaf;
    uint32_t leaves;
    uint8_t max_definition;
    uint8_t max_repetition;
    // Opaque for a group or an unknown annotation. It is a nested type only in an output's column
    // whose rows must be converted to it.
    Type type;
    Form form;

    // For a leaf, from the file's key-value metadata.
    const struct LegacyCalendar *calendar; // if its dates or timestamps are stored in one
    const struct Vector *categories;       // if it is text with an order of its own
    Duration duration;
    bool is_arrow_array; // Arrow gave it to the writer without a dictionary

    bool has_bloom_filter; // once bloom_mark_leaves has looked
} Node;

static inline bool node_is_leaf(const Node *node) {
    return node->physical != ABSENT;
}

// Whether it is read as values of its type, and not as opaque rows.
static inline bool node_is_flat(const Node *node) {
    return node->type.kind != TYPE_OPAQUE && node->max_repetition == 0;
}

// Whether its values are byte arrays that are read as they are.
static inline bool leaf_is_plain_text(const Node *leaf) {
    return leaf->physical == PHYSICAL_BYTE_ARRAY && leaf->form == FORM_SAME &&
           type_domain(leaf->type) == DOMAIN_TEXT;
}

static inline unsigned node_logical_type(const Node *node) {
    return thrift_union(node->logical, NULL);
}

// Reads one schema element.
Node node_read(ByteCursor *cursor);

// Checks that the nodes form one tree, and works out the rest of each.
MUST_USE bool nodes_link(Node *nodes, size_t count, Error *error);

// Sets a leaf's type and form from its annotations.
void leaf_interpret(Node *leaf);

// Bytes of one stored value: 1 for a boolean, once unpacked, and 0 for a byte array.
size_t leaf_width(const Node *leaf);

// The same leaf with a type that holds its stored values as they are.
Node leaf_as_stored(const Node *leaf);

// Describes a subtree. Equal labels mean that opaque rows are interchangeable.
MUST_USE const char *node_label(const Node *node, Arena *arena, Error *error);

// About the bytes that a row of all the leaves takes in memory, apart from its text.
uint64_t decoded_row_width(const Node *root);
