// A nested value as Parquet stores it, with repetition and definition levels. Rows stay like this
// from Parquet to Parquet, and become items only where their values are needed.
//
// A row is the entries of each leaf in turn. An entry is a byte for each level, repetition first,
// and then its value, if it has one: `width` bytes, or else a 32-bit length and that many. So a
// repetition level of 0 starts the next leaf. The definition level counts the nodes above and at
// the leaf that may be NULL but are not, and the lists that are not empty. The repetition level is
// the depth of the list to which the entry adds an element. With (repetition, definition), the row
// [[7, null], []] of list<list<int8>> is (0,5)7 (2,4) (1,3).
#pragma once

#include "host/table/nested/items.h"

// Appends the row's payload. `rests` is room for a Text for each leaf. A row that is NULL appends
// nothing. It fails if the leaves disagree on the row's structure.
MUST_USE bool levels_to_items(const NestedType *root, Text row, Text *rests, Buffer *out,
                              Error *error);

// The reverse. `leaves` is an empty buffer for each leaf, and is left so.
MUST_USE bool items_to_levels(const NestedType *root, Text payload, Buffer *leaves, Buffer *out,
                              Error *error);

// These return false.
bool fail_required_item(Error *error);
bool fail_levels(Error *error);

// ---- Reading entries

enum { LEVEL_BYTES = 2 };

ALWAYS_INLINE bool skip_bytes(Text *rest, size_t size) {
    TRY(size <= rest->size);
    *rest = (Text){rest->data + size, rest->size - size};
    return true;
}

ALWAYS_INLINE bool take_value(const NestedType *leaf, Text *rest, Text *value) {
    uint32_t size = leaf->width;
    if (!size) {
        TRY(skip_bytes(rest, sizeof size));
        memcpy(&size, rest->data - sizeof size, sizeof size);
    }
    *value = (Text){rest->data, size};
    return skip_bytes(rest, size);
}

ALWAYS_INLINE bool take_levels(Text *rest, unsigned repetition, unsigned definition) {
    return skip_bytes(rest, LEVEL_BYTES) && (uint8_t)rest->data[-2] == repetition &&
           (uint8_t)rest->data[-1] == definition;
}

// ---- A list of leaves, which can be read as it is

static inline bool is_flat_list(const NestedType *root) {
    return root->layout == ROWS_OF_LEVELS && root->kind == NESTED_LIST &&
           root->children->kind == NESTED_LEAF;
}

// The entries of a row's elements: none if it is NULL or empty.
ALWAYS_INLINE Text flat_list_entries(const NestedType *list, Text row) {
    bool is_empty =
        row.size == LEVEL_BYTES && !row.data[0] && (uint8_t)row.data[1] <= !list->required;
    return (Text){row.data, is_empty ? 0 : row.size};
}

// Takes the first of them off `rest`, as item_next does.
ALWAYS_INLINE MUST_USE bool flat_list_next(const NestedType *list, bool is_first, Text *rest,
                                           Text *item, Error *error) {
    const NestedType *leaf = list->children;
    unsigned of_null = !list->required + 1U, of_value = of_null + !leaf->required;
    *item = (Text){0};
    bool is_sound = rest->size >= LEVEL_BYTES && (uint8_t)rest->data[1] == of_value
                        ? take_levels(rest, !is_first, of_value) && take_value(leaf, rest, item)
                        : take_levels(rest, !is_first, of_null);
    if (!is_sound)
        (void)fail_levels(error);
    return is_sound;
}
