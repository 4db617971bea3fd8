// Any Arrow value as bytes that stand alone, so that rows of nested columns can be filtered and
// joined like strings. This payload is, for
//   a bool or a value of fixed width: its stored bytes;    text or binary: its bytes;
//   any list, a map or a struct: its items, end to end;    a union: its child's number, an item;
//   a dictionary or runs: that of the value.
// An item is a tag, then a payload: 0 for NULL, or else the payload's size plus 1.
#pragma once

#include "host/base/common.h"

typedef uint32_t ItemTag;

// Takes the first item off `rest`, and returns its payload. NULL has no `data`.
ALWAYS_INLINE Text item_take(Text *rest) {
    ItemTag tag;
    memcpy(&tag, rest->data, sizeof tag);
    Text payload = {tag ? rest->data + sizeof tag : NULL, tag ? tag - 1 : 0};
    *rest = (Text){rest->data + sizeof tag + payload.size, rest->size - sizeof tag - payload.size};
    return payload;
}
