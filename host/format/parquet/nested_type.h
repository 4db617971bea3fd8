// From Parquet's groups to the types of nested columns.
#pragma once

#include "host/format/parquet/node.h"

// Whether the node is a list, a map or a struct.
static inline bool node_is_nested(const Node *node) {
    return !node_is_leaf(node) || node->repetition == REPETITION_REPEATED;
}

// Whether it has the shape of a list or a map, whatever its annotation.
static inline bool node_wraps_repeated(const Node *node) {
    return node->size > 1 && node->children == 1 && node[1].repetition == REPETITION_REPEATED;
}

bool node_is_list(const Node *node);

// Whether a list's repeated field is itself the element.
bool list_has_two_levels(const Node *list);

// The type of a nested node, whose rows are those that load.h describes. An INT96 is read with
// `int96_scale` digits after the point.
MUST_USE bool node_nested_type(const Node *node, uint8_t int96_scale, Arena *arena, Type *type,
                               Error *error);
