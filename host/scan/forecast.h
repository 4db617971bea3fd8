// Tells a dataset of objects which of its bytes a scan is going to load.
#pragma once

#include "host/scan/batch.h"

// Before the first batch. What it allocates is in the scan's arena. lookahead_stop ends it.
MUST_USE bool forecast_start(Scan *scan, Error *error);

// For each batch, once its rows are selected, and again once the operators have consumed it.
void forecast_note_selected(Batch *batch);
void forecast_note_consumed(Batch *batch);

// Has the wanted columns of all the batch's parts fetched side by side.
void forecast_load(Batch *batch);
