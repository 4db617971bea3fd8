// How an output relates to its first input, which decides what of that input's metadata holds.
#pragma once

#include "host/format/metadata/json.h"
#include "host/format/writer.h"

typedef struct Rewrite {
    const Schema *input;
    const Schema *output;
    bool same_format;
    bool same_columns; // in the same order, and stored as they were
    bool one_input;
    bool same_order;
    bool all_rows;    // of that input, and no others
    bool same_rows;   // and in their order
    bool all_columns; // of that input, with their names and values
    bool renames;     // some column
    bool replaces;
    bool drops_labels;
    Arena *arena;
    Error *error;
} Rewrite;

// `format` is the output's. There need not be a first input.
Rewrite rewrite_of(const WriteOptions *options, const char *format, Arena *arena, Error *error);

// A column of the first input, and what became of it.
typedef struct ColumnFate {
    const Field *before;
    const Field *after; // NULL if the output lacks it; it may have another name
    bool same_values;
    bool same_type;
    bool same_origin; // so what only metadata says of its values holds for every input
} ColumnFate;

ColumnFate column_fate(const Rewrite *rewrite, const char *name);

// One JSON value on its way to the output.
typedef struct Reviser {
    const Rewrite *rewrite;
    JsonWriter json;
} Reviser;

Reviser reviser_of(const Rewrite *rewrite);

// As column_fate, for a name in JSON. Running out of memory fails the reviser's writer.
ColumnFate reviser_fate(Reviser *reviser, Json name);

// A column's name in JSON, as the output has it.
MUST_USE Json reviser_name(Reviser *reviser, Json name);

// The pairs that are true of the output, some of them revised to make them so.
MUST_USE bool rewrite_metadata(const Rewrite *rewrite, Metadata given, Metadata *kept);

// Those of the first input's table, and then the options' own.
MUST_USE bool rewrite_table_metadata(const Rewrite *rewrite, const WriteOptions *options,
                                     Metadata *kept);
