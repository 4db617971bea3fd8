// Drops, renames and replaces the fields of a struct.
#pragma once

#include "host/table/nested/type.h"
#include "host/table/vector.h"

typedef struct MemberEdit {
    const char *path; // within the struct, as in `b.c`
    bool is_dropped;
    const char *name; // NULL if it keeps its own
    bool has_values;
    Type type; // of those values; a nested field can only become NULL
    Duration duration;
    bool keeps_storage; // which can hold them
} MemberEdit;

typedef struct StructEdit {
    MemberEdit *members;
    size_t count;
    // From struct_edit_bind. The second is the struct's own type if that can stay.
    Type as_items;
    Type type;
} StructEdit;

MUST_USE bool struct_edit_bind(StructEdit *edit, Type type, Arena *arena, Error *error);

// `values` has a vector of the same rows at the place of each member that has values. A NULL struct
// stays NULL.
MUST_USE bool struct_edit_apply(const StructEdit *edit, const Vector *structs, const Vector *values,
                                Arena *arena, Vector *out, Error *error);
