// From Parquet's groups to the types of nested columns.
#pragma once

#include "host/format/parquet/node.h"

// Whether the node is a list, a map or a struct.
static inline bool node_is_nested(const Node *node) {
    return !node_is_leaf(node) || node->repetition == REPETITION_REPEATED;
}

// The type of such a node, whose rows are those that load.h describes. An INT96 is read with
// `int96_scale` digits after the point.
MUST_USE bool node_nested_type(const Node *node, uint8_t int96_scale, Arena *arena, Type *type,
                               Error *error);
