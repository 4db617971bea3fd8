// A shard's summary must read back with the types that it was written with. So each value's form,
// which is how it is written, shows its type: a string that looks like something else is quoted,
// and a float has an exponent, which a decimal never has.
#pragma once

#include "host/table/schema.h"

// Respells cells of `type` that have already been quoted where they must be.
MUST_USE bool forms_show_type(Type type, Text *cells, size_t count, Arena *arena, Error *error);

// A bit for each form that a column's fields have.
typedef uint64_t Forms;

Forms form_of(Text field);

// The type that they show, or else `inferred`.
Type type_of_forms(Forms forms, Type inferred);
