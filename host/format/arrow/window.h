// A run of an array's rows with the bytes that they need, and the same for its children.
#pragma once

#include "host/format/arrow/record.h"

// Part of a buffer of bytes.
typedef struct Stretch {
    const char *data;
    uint64_t start;
    uint64_t end;
} Stretch;

// Row 0 of everything here is the array's row `first`.
typedef struct Window Window;
struct Window {
    const ArrowNode *node;
    uint64_t first;
    uint32_t rows;
    const uint64_t *validity; // NULL if all are set
    // The buffer after that. For runs, each row's as a uint32 that counts from the window's first.
    const void *values;
    const void *extents; // a list view's sizes; a dense union's offsets
    Stretch *stretches;  // one for offsets; for views, one for each buffer, with all that they need
    Window *children;
    DictionaryView dictionary;
    Vector payloads; // the dictionary's, once arrow_load_payloads has wanted them
};

MUST_USE bool window_open(const Record *record, const ArrowNode *node, uint64_t first,
                          uint64_t rows, Arena *arena, Window *window, Error *error);

// Makes the rows NULL in which a struct around the window's node is.
MUST_USE bool window_inherit_nulls(const Record *record, Window *window, Arena *arena,
                                   Error *error);

// Points `*validity` at the rows that are set in both. Either may be NULL, for all rows.
MUST_USE bool validity_narrow(const uint64_t **validity, const uint64_t *valid, uint32_t rows,
                              Arena *arena, Error *error);

static inline bool window_is_valid(const Window *window, size_t row) {
    return !window->validity || bitmap_get(window->validity, row);
}

// One of an array of 16-, 32- or 64-bit numbers that should not be negative. If it is, it is huge.
ALWAYS_INLINE uint64_t offset_at(const void *offsets, size_t width, size_t index) {
    return (uint64_t)(width == 4   ? ((const int32_t *)offsets)[index]
                      : width == 8 ? ((const int64_t *)offsets)[index]
                                   : ((const int16_t *)offsets)[index]);
}

// Of a row that is not NULL.
ALWAYS_INLINE Text window_view(const Window *window, size_t row) {
    const StringView *view = (const StringView *)window->values + row;
    if (view->size <= VIEW_INLINE_BYTES)
        return (Text){(const char *)view + offsetof(StringView, prefix), view->size};
    const Stretch *stretch = &window->stretches[view->buffer];
    return (Text){stretch->data + (view->offset - stretch->start), view->size};
}
