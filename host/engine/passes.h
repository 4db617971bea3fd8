// The scans that come before a query's own, and make masks of rows for it. They share its backend
// and its key tables. Each reads a fork of the dataset: for a shard the whole table too, unless it
// `stays_in_shard`.
#pragma once

#include "host/plan/device_choice.h"
#include "host/scan/scan.h"

// For --device auto: a GPU, if any of the plan's scans gains from one.
DeviceChoice passes_choose_device(const Plan *plan, unsigned threads);

void passes_explain(const Plan *plan, const Notes *out);

// Runs them with what the caller has set in `last`, the query's own scan, and sets its `chosen`.
// `selection` is empty, and may become that.
MUST_USE bool passes_run(Scan *last, RowMask *selection, Error *error);

// One of them, or another pass over the table of `last`'s plan. `selection` is ready to be put to.
MUST_USE bool pass_run(Pass *pass, Scan *last, RowMask *selection, Error *error);

// Before the plan is freed.
void passes_close(const Plan *plan);
