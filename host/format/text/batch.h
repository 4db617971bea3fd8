// Reads a batch of fields in their usual spelling, and declines the rest.
#pragma once

#include "host/base/isa.h"

// Rows go through each step this many at a time, which keeps the loops simple and in the cache.
enum { BATCH_ROWS = 512 };

typedef struct FieldBatch {
    uint32_t first; // row of the vector
    uint32_t count;
    Text fields[BATCH_ROWS];
} FieldBatch;

// The loops that read a column's usual spelling. Each gives 64 bits for a value.
typedef enum FastPath {
    FAST_PATH_NONE,
    FAST_PATH_BOOL,
    FAST_PATH_IPV4,
    FAST_PATH_INTEGER,
    FAST_PATH_DECIMAL,
    FAST_PATH_FLOAT64,
    FAST_PATH_DATE,
    FAST_PATH_TIME,
    FAST_PATH_TIMESTAMP,
} FastPath;

typedef struct FastReader {
    FastPath path;
    char mark;
    unsigned scale;
    int64_t second; // in a timestamp's units
    bool has_zone;
    bool needs_offset; // a time without one is not in UTC
    bool may_round;    // the user asked for floats
    int64_t least;     // what both the type and an int64_t hold
    int64_t greatest;
} FastReader;

// What the fast loop made of a batch.
typedef struct FastValues {
    int64_t values[BATCH_ROWS];
    uint16_t declined[BATCH_ROWS];
    uint32_t declined_count;
    int64_t least; // these two run on over all batches, except of floats
    int64_t greatest;
} FastValues;

typedef struct BatchKernels {
    void (*read)(FastReader fast, const FieldBatch *batch, FastValues *out);
} BatchKernels;

ISA_DECLARE(BatchKernels, batch_kernels)
