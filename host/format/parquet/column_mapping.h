// Giving a file's nodes the names that its table has for them.
#pragma once

#include "host/format/column_map.h"
#include "host/format/parquet/node.h"

// Before anything is made from the nodes' names. It fails if the map goes by ids that the file
// lacks.
MUST_USE bool nodes_apply_map(Node *root, const ColumnMap *map, Arena *arena, Error *error);
