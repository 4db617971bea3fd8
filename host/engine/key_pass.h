// A pass that gathers the needles of the searches that have a `most_asked`, so that their tables
// can be built of just those keys. It applies as much of the selection as needs no search.
#pragma once

#include "host/scan/scan.h"

// Runs it with what the caller has set in `last`, the query's own scan, and reads those searches'
// key files. If more rows ask than were expected, it leaves the files unread. `selection` is empty,
// and may become the scan's `first_filter`.
MUST_USE bool key_pass_run(Scan *last, RowMask *selection, Error *error);
