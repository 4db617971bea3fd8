// A query from start to end, in steps for callers that have something to do between them.
#pragma once

#include "host/dataset/masks.h"
#include "host/engine/earlier_runs.h"
#include "host/engine/note_filter.h"
#include "host/operator/operators.h"
#include "host/plan/device_choice.h"
#include "host/plan/partition_pruning.h"
#include "host/scan/scan.h"

// For a query that copies one file over itself, without some of its rows or with other columns.
typedef struct InPlaceCopy {
    Mask *kept_rows;
    const Replacement *original;
} InPlaceCopy;

// One try at the query.
typedef struct Attempt {
    Dataset *dataset;
    Plan plan;
    Operator *operators;
    DeviceChoice choice;
    Backend *backend;
    RowMask selection;    // if a pass records it
    RowMask first_filter; // if the pass for keys records it
    Scan scan;
    RowStream *result; // NULL if there is no summary
    double scanned;    // when
} Attempt;

// It must not move.
typedef struct Run {
    const Query *query;
    Context context; // the caller's, but it says each note once
    Report *report;
    NoteFilter notes;
    Arena arena;
    ReadOptions read;
    Catalog catalog;
    PartitionPruning pruning;
    bool must_list_all;  // an attempt found that it had left out partitions in error
    EarlierRuns earlier; // if it changes columns in place
    Masks masks;
    Destinations destinations;
    Attempt attempt;

    // Optional, for the caller to set before run_scan: an operator that already has the selection
    // and the result. It is dropped if the query has to start again.
    Operator *stand_in;

    bool can_start_again;
    bool must_keep_types; // the other shards, which read other rows, have the same ones
    bool gpu_has_failed;
    Error first_failure; // that made it start again
    bool has_succeeded;
} Run;

// Opens the masks and outputs. `in_place` is optional. On failure too, it needs run_close.
MUST_USE bool run_open(Run *run, const Query *query, const Context *context,
                       const InPlaceCopy *in_place, Report *report, Error *error);

// Reads the inputs, writes the rows, and computes the result. It starts again if text outgrows its
// types, or the GPU fails `auto`.
MUST_USE bool run_scan(Run *run, Error *error);

// In place of that, for a query that writes no rows: the caller has the result.
MUST_USE bool run_take_result(Run *run, const Schema *schema, RowStream *rows, Error *error);

// Writes the result, publishes the outputs, and completes the report.
MUST_USE bool run_publish(Run *run, Error *error);

// Releases the device and the tables, which can take a while.
void run_close(Run *run);
