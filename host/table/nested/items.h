// A nested value as bytes that stand alone. This payload is, for
//   a leaf: its bytes, in its form;    a list, a map or a struct: its items, end to end.
// An item is a tag, then a payload: 0 for NULL, or else the payload's size plus 1. A row is just a
// payload, since its vector says whether it is NULL. So, with <n> for a tag, the row
// {"a": [7, null], "b": "hi"} of struct<a: list<int8>; b: string> is <10><2>7<0><3>hi.
#pragma once

#include "host/base/buffer.h"
#include "host/table/nested/type.h"
#include "host/table/uuid.h"

typedef uint32_t ItemTag;

// ---- Reading

// Takes the first item off `rest`, and returns its payload. NULL has no `data`.
ALWAYS_INLINE Text item_take(Text *rest) {
    ItemTag tag;
    memcpy(&tag, rest->data, sizeof tag);
    Text payload = {tag ? rest->data + sizeof tag : NULL, tag ? tag - 1 : 0};
    *rest = (Text){rest->data + sizeof tag + payload.size, rest->size - sizeof tag - payload.size};
    return payload;
}

// Returns false.
bool fail_nested_structure(Error *error);

// The same as item_take, but it fails if `rest` does not start with a whole item.
ALWAYS_INLINE MUST_USE bool item_next(Text *rest, Text *payload, Error *error) {
    ItemTag tag = 0;
    if (rest->size >= sizeof tag)
        memcpy(&tag, rest->data, sizeof tag);
    if (rest->size < sizeof tag || tag > rest->size - sizeof tag + 1) {
        (void)fail_nested_structure(error);
        return false;
    }
    *payload = item_take(rest);
    return true;
}

// Parquet can store values in a leaf of TYPE_NULL.
ALWAYS_INLINE bool item_is_null(const NestedType *node, Text payload) {
    return !payload.data || (node->kind == NESTED_LEAF && node->type.kind == TYPE_NULL);
}

typedef struct LeafValue {
    Scalar scalar;
    char uuid[2 * UUID_TEXT_BYTES]; // which the scalar may point to, with room to read past it
} LeafValue;

// `leaf` is from nested_type_of. It fails for a value that the leaf's type cannot hold.
MUST_USE bool leaf_value(const NestedType *leaf, Text payload, LeafValue *value, Error *error);

// ---- Writing

// Makes `size` more bytes part of the buffer, and returns them to be filled.
ALWAYS_INLINE MUST_USE char *items_extend(Buffer *out, size_t size, Error *error) {
    TRY((size && size <= out->capacity - out->size) || buffer_reserve(out, size, error));
    out->size += size;
    return out->data + out->size - size;
}

// Returns false.
bool fail_item_size(Error *error);

// Appends an item, which is NULL if the payload has no `data`.
ALWAYS_INLINE MUST_USE bool item_put(Buffer *out, Text payload, Error *error) {
    TRY(payload.size < UINT32_MAX || fail_item_size(error));
    ItemTag tag = payload.data ? (ItemTag)payload.size + 1 : 0;
    char *start = items_extend(out, sizeof tag + payload.size, error);
    TRY(start);
    memcpy(start, &tag, sizeof tag);
    if (payload.data && payload.size == sizeof(uint64_t))
        memcpy(start + sizeof tag, payload.data, sizeof(uint64_t));
    else if (payload.data)
        memcpy(start + sizeof tag, payload.data, payload.size);
    return true;
}

// What is appended between these two is the payload of one item.
ALWAYS_INLINE MUST_USE bool item_open(Buffer *out, size_t *start, Error *error) {
    *start = out->size;
    return items_extend(out, sizeof(ItemTag), error);
}

ALWAYS_INLINE MUST_USE bool item_close(Buffer *out, size_t start, Error *error) {
    size_t size = out->size - start - sizeof(ItemTag);
    ItemTag tag = (ItemTag)size + 1;
    memcpy(out->data + start, &tag, sizeof tag);
    return size < UINT32_MAX || fail_item_size(error);
}

// Appends an item for a value of the leaf's type. `leaf` is from nested_type_of. It fails if the
// leaf's type or form cannot hold the value.
MUST_USE bool item_put_value(Buffer *out, const NestedType *leaf, Scalar value, Error *error);
