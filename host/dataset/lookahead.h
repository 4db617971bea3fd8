// Keeps the network busy while a job computes on objects. Scouts, which are threads that mostly
// wait, open the next inputs, find their parts, read the indexes that rule rows out, and have the
// bytes of the rest prefetched. dataset_next_part then hands those parts out in their usual order.
// None of this changes a result, and with local files there are no scouts.
#pragma once

#include "host/dataset/dataset.h"

// What a job will load of a part. Each array has an entry for each of the table's columns, or is
// NULL for none.
typedef struct PartNeeds {
    const bool *certain;
    const bool *possible; // only if some row passes the conditions
    const uint64_t *rows; // NULL for all
} PartNeeds;

typedef struct Forecaster {
    // On any scout, with an open part, whose first row has this number among the parts'. A failure
    // is left for the job to meet again.
    bool (*forecast)(const void *context, TablePart *part, uint64_t first_row, PartNeeds *needs,
                     Error *error);
    const void *context;
    bool writes;       // so a writer may copy whole chunks, with their indexes
    bool may_end_soon; // so little is fetched ahead at first
    bool expects_rows; // in most parts, until those have shown otherwise
} Forecaster;

// Before the first part. If it fails, the dataset just does without.
void lookahead_start(Dataset *dataset, Forecaster forecaster);

// For a job that needs every row of these columns, which must outlast the lookahead.
Forecaster forecaster_of_columns(const bool *columns);

// Once no thread asks for parts any more. Those that were found ahead are lost.
void lookahead_stop(Dataset *dataset);

// Tells how many of a part's rows need its `possible` columns. If most parts have needed them, they
// are prefetched for those to come.
void lookahead_note_need(TablePart *part, uint32_t rows);

// Keeps what has been prefetched for a part as long as `arena`. It takes NULL.
MUST_USE bool lookahead_keep(ForeseenPart *foreseen, Arena *arena, Error *error);

// The share of the memory for prefetching that the part holds.
double lookahead_share(const TablePart *part);

// ---- For dataset_parts.c

MUST_USE bool lookahead_next_part(Lookahead *lookahead, Arena *arena, TablePart *part, bool *found,
                                  Error *error);
