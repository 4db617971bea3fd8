// How many parts a batch takes. The CPU takes one at a time. A GPU needs enough for its launches
// to pay, within the memory that each thread may pin and may take on the device.
#pragma once

#include "host/plan/plan.h"

// All but `is_sparse` are fixed before the scan.
typedef struct BatchLimits {
    uint64_t thread_rows;   // that each thread can expect in all
    uint64_t rows;          // that the host decodes
    uint64_t resident_rows; // that the backend has already
    uint64_t encoded_rows;  // that the backend decodes
    double encoded_bytes;   // of the device's memory, for those
    ColumnList encoded;     // the stored columns that the backend is to decode
    bool host_decodes;      // some others, whose values it needs
    bool is_sparse; // the latest batch selected few rows, or none are written. It is atomic.
} BatchLimits;

MUST_USE bool batch_limits_settle(BatchLimits *limits, const Plan *plan, const Backend *backend,
                                  uint64_t rows_left, Arena *arena, Error *error);

// How much of a batch a part fills: 1 is all.
double batch_share(const BatchLimits *limits, const TablePart *part);
