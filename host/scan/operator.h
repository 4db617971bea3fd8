// What a scan feeds. A query's operators form a chain, and each step goes along it in order.
//
//   bind      one thread, before the device is chosen. See host/operator/operators.h
//   open      one thread, once the backend runs
//   consume   many threads, each with its own batch, in any order
//   finish    one thread, after the last batch
//   close     always, also after a failure at any step
//
// An operator lives in its plan's arena. Every function may be NULL.
#pragma once

#include "host/output/output.h"

typedef struct Operator Operator;
typedef struct Batch Batch;
typedef struct Scan Scan;

typedef struct OperatorOps {
    bool (*open)(Operator *self, Scan *scan, Error *error);

    // The batch's rows have been selected, and earlier operators may have routed some.
    bool (*consume)(Operator *self, Batch *batch, Error *error);

    // `*result` is the rows that the operators before it gave, or NULL, and it may replace them.
    // They last until it closes. The last operator's must have the schema of the plan's `result`.
    bool (*finish)(Operator *self, Scan *scan, RowStream **result, Error *error);

    void (*explain)(const Operator *self, const Notes *out);
    void (*close)(Operator *self);

    bool selects;     // its `consume` takes the place of the scan's own selection
    bool only_writes; // so it is needed even where another process has done the computing
} OperatorOps;

// The first member of each operator's own state.
struct Operator {
    const OperatorOps *ops;
    Operator *next;
};
