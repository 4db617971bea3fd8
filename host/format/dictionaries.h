// The values that an input holds for a column outside its rows, whether or not a row uses them.
#pragma once

#include "host/format/reader.h"

// Whether its Arrow type is a dictionary.
bool is_categorical(const Field *field);

// How many dictionaries a column may have in a part or, if that is NULL, in an input without parts.
size_t stored_dictionary_count(const Reader *reader, const Part *part);

// One of them, as a plain vector that may have NULLs. It has no rows if there is none, or if the
// file's writer is known to store only values that rows use.
MUST_USE bool stored_dictionary(Reader *reader, const Part *part, size_t column, size_t number,
                                Arena *arena, Vector *entries, Error *error);

// Whether the dictionary of the group that starts with this part has an entry that no row uses.
MUST_USE bool stored_dictionary_has_unused(const Part *part, size_t column, bool *found,
                                           Error *error);

// The members of a Polars Enum, as plain strings; none for any other column.
MUST_USE bool listed_members(const Field *field, Arena *arena, Vector *members, Error *error);

// Makes a copy of the input list these instead.
MUST_USE bool replace_listed_members(Reader *reader, size_t column, const Vector *members,
                                     Arena *arena, Error *error);
