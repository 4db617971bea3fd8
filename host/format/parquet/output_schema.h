// The Parquet schema of a table that is to be written.
#pragma once

#include "host/format/parquet/node.h"

// A column that came from Parquet keeps its subtree. `root` is copied if it is not NULL.
MUST_USE Node *output_schema(const Schema *schema, const Node *root, Arena *arena, Error *error);

// The node that a field was read from, or NULL.
const Node *field_origin(const Field *field);

// The same, or NULL if that is not in the schema of the input with this root.
const Node *node_in_input(const Field *field, const Node *root);

// For a field with new values: the column that it replaces in an input, whose root may be NULL.
const Node *replaced_node(const Field *field, const Node *root);
