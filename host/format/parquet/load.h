// Loading one column of a part.
#pragma once

#include "host/format/parquet/pages.h"

// Which rows of the part matter.
typedef struct Wanted {
    const uint64_t *selection; // NULL for all
    const uint32_t *rows;      // if the others are to be left out, the selected rows
    uint32_t count;            // of the vector's rows
    const TextSieve *sieve;    // if not NULL, a text that does not pass it may come empty
} Wanted;

// A leaf that is not repeated. Rows that do not matter may come as NULL.
MUST_USE bool load_flat(Part *part, const Node *leaf, const Wanted *wanted, Workspace *workspace,
                        Vector *vector, Error *error);

// Any node outside lists, as the opaque rows that nested/levels.h describes. Values are as PLAIN
// stores them, and a boolean takes a byte. Definition levels start at the node, and count it as
// optional even if it is required, which lets files that differ in that share rows.
MUST_USE bool load_opaque(Part *part, const Field *field, const Wanted *wanted,
                          Workspace *workspace, Vector *vector, Error *error);

// What an opaque row adds to the definition levels of this node. None goes below 0.
static inline int opaque_definition_shift(const Node *node) {
    return (node->repetition == REPETITION_REQUIRED) - node->parent->max_definition;
}
