// Values as bytes, for a process of the same build. One function describes a message for both
// directions. After a failure nothing moves, and whatever is read is zero.
#pragma once

#include "host/base/buffer.h"
#include "host/table/schema.h"
#include "host/table/vector.h"

// Blocks start at multiples of this from the message's start, so that a warp's loads coalesce.
enum { WIRE_ALIGNMENT = 128 };

// This much must be readable after a message that holds vectors: a tile of the widest values.
#define WIRE_TAIL (TILE_ROWS * sizeof(Int128))

typedef struct Wire {
    Buffer *out; // NULL when reading
    Text in;     // what is read points into it
    size_t position;
    Arena *arena; // for arrays that are read
    Error *error;
    bool failed;
} Wire;

static inline Wire wire_to(Buffer *out, Error *error) {
    return (Wire){.out = out, .error = error};
}

static inline Wire wire_from(Text in, Arena *arena, Error *error) {
    return (Wire){.in = in, .arena = arena, .error = error};
}

// Fails the wire unless this holds. Returns whether all is well.
bool wire_require(Wire *wire, bool holds);

// For a value of which any bytes are safe to use, or that the caller then checks.
#define WIRE_VALUE(wire, value) wire_bytes(wire, &(value), sizeof(value))
void wire_bytes(Wire *wire, void *value, size_t size);
void wire_flag(Wire *wire, bool *flag);

// The string may be NULL only where it is optional.
void wire_string(Wire *wire, const char **string);
void wire_optional_string(Wire *wire, const char **string);

// Moves the count, and makes zeroed room for the items that are read. The caller moves those.
#define WIRE_ARRAY(wire, items, count)                                                             \
    wire_array(wire, (void **)&(items), &(count), sizeof *(items))
void wire_array(Wire *wire, void **items, size_t *count, size_t item_size);
void wire_strings(Wire *wire, const char ***strings, size_t *count);

// Bytes that are read in place.
void wire_block(Wire *wire, const void **block, size_t size);

void wire_type(Wire *wire, Type *type);

// Only names and types.
void wire_schema(Wire *wire, Schema *schema);

// In its encoding, and with its statistics. Both ends know the type. One that is read has its
// values within the message, but nothing shows that its statistics are true.
void wire_vector(Wire *wire, Type type, Vector *vector);
