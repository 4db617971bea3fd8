// The header of a row group: sealing one for its place in a file, and checking one that was read.
#pragma once

#include "host/format/col/layout.h"
#include "host/table/schema.h"

// `seed` is the checksum of the file's header.
void col_group_seal(ColGroupHeader *header, size_t columns, uint64_t first_row, uint64_t seed);

// Once this has passed, no field can lead outside the group. Fills `offsets` with where in the
// group each column's block starts, and then with the group's end.
MUST_USE bool col_group_check(const ColGroupHeader *header, const Schema *schema,
                              uint64_t first_row, uint64_t seed, size_t *offsets, Error *error);

static inline ColColumn col_group_column(const ColGroupHeader *header, const Schema *schema,
                                         size_t column) {
    return (ColColumn){&header->entries[column], schema->fields[column].type, header->rows};
}
