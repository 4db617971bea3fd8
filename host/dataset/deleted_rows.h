// A file's deleted rows are taken out as its parts are read. So nothing above counts them, numbers
// them or copies them, and -v and --rest do not bring them back. That takes decoding on the host.
// A scan that looks only at selected rows has them masked instead, and its parts stay as stored.
#pragma once

#include "host/dataset/dataset.h"

// For each part of an input that has deleted rows, in order, as soon as it is found. If its group
// has any, this sets `live`, and then `masked_rows`, or else `stored` and its fewer `rows`.
MUST_USE bool deleted_rows_take_out(TablePart *part, Error *error);

// These are for a part with `stored`, and do for its live rows what its reader does for them all.
MUST_USE bool live_rows_load(TablePart *part, const LoadRequest *request, Vector *vectors,
                             Error *error);
Statistics live_rows_statistics(const TablePart *part, Statistics stored);

// From a selection of the live rows to the stored ones that loading it may read. NULL is all.
MUST_USE bool live_rows_to_fetch(TablePart *part, const uint64_t **selection, Error *error);

// Leaves only the bits of the live rows in a bitmap of the stored ones.
MUST_USE bool live_rows_compact(TablePart *part, uint64_t **bitmap, Error *error);
