// Turns a batch's rows into slices for one output.
#pragma once

#include "host/operator/sort/sorted_output.h"
#include "host/scan/batch.h"

// With `takes_positions`, the slices have only their selections. `may_compact` if nothing else will
// read the columns that are only written, so that a reader may load just their selected rows.
MUST_USE bool write_slices(Batch *batch, Role role, bool takes_positions, bool may_compact,
                           Error *error);

// The table's numbers of some rows of a part, if the scan numbers rows.
MUST_USE bool number_rows(const PartState *state, RowSet rows, Arena *arena, Vector *numbers,
                          Error *error);

// As write_slices, for an output that is sorted.
MUST_USE bool sort_slices(Batch *batch, Role role, SortedOutput *sorted, bool may_compact,
                          Error *error);
