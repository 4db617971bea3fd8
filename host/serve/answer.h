// An answer's file: slices in any order, a closing part that lists them, room to read past the last
// vector, and where the closing part starts, in 8 bytes.
#pragma once

#include "host/engine/delegation.h"
#include "host/serve/wire.h"

// What a job had from the cache, and what it brought there.
typedef struct CacheReport {
    uint64_t found_columns;
    uint64_t added_columns;
    uint64_t found_key_tables;
    uint64_t added_key_tables;
    uint64_t added_bytes;
    uint64_t uncached_files;
} CacheReport;

typedef struct SlicePlace {
    uint64_t part; // 0 in a summary
    uint64_t offset;
    uint64_t size;
} SlicePlace;

typedef struct AnsweredOutput {
    Schema schema;
    const SlicePlace *places; // in the order of the output
    size_t place_count;
} AnsweredOutput;

typedef struct Remark {
    bool explains; // else it is a note
    const char *text;
} Remark;

typedef struct Closing {
    JobReport report;
    CacheReport cache;
    AnsweredOutput outputs[ROLE_COUNT];
    Remark *remarks;
    size_t remark_count;
} Closing;

void wire_closing(Wire *wire, Closing *closing);

// Its rows, its selection among `part_rows`, and those of its vectors that have rows.
void wire_slice(Wire *wire, const Schema *schema, uint32_t part_rows, Slice *slice);
