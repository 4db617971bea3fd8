// From one nested type to another.
#pragma once

#include "host/table/vector.h"

// The same values as `type`, which has the same structure, or is what nested_join gave. Its leaves
// and its rows may be stored in any way. `out` may be `vector`.
MUST_USE bool nested_convert(const Vector *vector, Type type, Arena *arena, Vector *out,
                             Error *error);

// The type that holds the values of two leaves, if there is one. A list or a struct that meets
// something else comes as an opaque type.
typedef bool LeafJoin(const void *context, Type a, Type b, Type *joint);

// The type that holds the values of two nested types; or TYPE_NULL if there is none. A struct gets
// the fields of both, by their names.
MUST_USE bool nested_join(Type a, Type b, LeafJoin *join_leaves, const void *context, Arena *arena,
                          Type *joint, Error *error);
