// One run of a routine on the host, over some rows or a dictionary's entries.
#pragma once

#include "host/base/buffer.h"
#include "host/expr/expr.h"

typedef struct HostCall {
    const Expr *expr;
    const Vector *arguments; // plain; after the first, a constant has one row
    uint32_t rows;
    const uint64_t *within; // if not NULL, the other rows may get any value
    uint8_t *failed;        // if the function `may_fail`: a zero for each row, to set where it does
    void *state;            // the routine's own
    Arena *arena;
    Error *error;
} HostCall;

static inline bool row_is_wanted(const HostCall *call, uint32_t row) {
    return !call->within || bitmap_get(call->within, row);
}

static inline uint32_t argument_row(const HostCall *call, size_t index, uint32_t row) {
    return call->arguments[index].rows == 1 ? 0 : row;
}

static inline bool argument_is_valid(const HostCall *call, size_t index, uint32_t row) {
    return vector_is_valid(&call->arguments[index], argument_row(call, index, row));
}

static inline Text argument_text(const HostCall *call, size_t index, uint32_t row) {
    Text text = vector_text(&call->arguments[index], argument_row(call, index, row));
    return text.size ? text : text_of("");
}

static inline Scalar argument_value(const HostCall *call, size_t index, uint32_t row) {
    return vector_get(&call->arguments[index], argument_row(call, index, row));
}

static inline bool append_text(const HostCall *call, Buffer *out, Text text) {
    return buffer_append(out, text.data, text.size, call->error);
}

// Appends one row's result.
typedef bool TextWriter(const HostCall *call, uint32_t row, Buffer *out);

// The routine of a function that has a `write_text`. Unless the function `takes_null`, a row with a
// NULL argument is NULL.
MUST_USE bool map_to_text(HostCall *call, Vector *out);
