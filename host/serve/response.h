// A response's file: slices in any order, a trailer that lists them, room to read past the last
// vector, and where the trailer starts, in 8 bytes.
#pragma once

#include "host/query/query.h"
#include "host/query/report.h"
#include "host/table/wire.h"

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

typedef struct ResponseOutput {
    Schema schema;
    const SlicePlace *places; // in the order of the output
    size_t place_count;
} ResponseOutput;

typedef struct Remark {
    bool explains; // else it is a note
    const char *text;
} Remark;

typedef struct Trailer {
    Report report;
    CacheReport cache;
    ResponseOutput outputs[ROLE_COUNT];
    Remark *remarks;
    size_t remark_count;
} Trailer;

void wire_trailer(Wire *wire, Trailer *trailer);

// Its rows, its selection among `part_rows`, and those of its vectors that have rows.
void wire_slice(Wire *wire, const Schema *schema, uint32_t part_rows, Slice *slice);
