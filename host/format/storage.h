// What the way that an input stores a column means for new values of the same type.
#pragma once

#include "host/table/schema.h"

// Categories would keep the old values, and a bare `repeated` field of Parquet cannot be NULL.
bool storage_suits_only_old_values(const Field *field);

// False for a UUID, JSON, bytes of a fixed length, half floats, geometries and extension types.
bool storage_takes_any_value(const Field *field);
