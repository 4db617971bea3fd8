// Reads JSON Lines. A part is the rows that end in one block of the input.
#pragma once

#include "host/format/format.h"
#include "host/format/jsonl/rows.h"

typedef struct JsonReader {
    Reader base;
    const ReadOptions *options;
    Arena arena;
    TextInput input;
    Buffer prefix; // the first block
    bool had_byte_order_mark;
    JsonSplitter splitter;
    uint64_t next_block;
    bool has_ended;

    JsonKeys keys;
    KeyId *column_keys; // as many as the schema has
    bool places_all;    // set atomically, once a key that was not expected has been needed
    Zones zones;
} JsonReader;

Reader *jsonl_open_reader(Source *source, const ReadOptions *options, Error *error);

// A reader without columns, whose parts can only be split.
MUST_USE JsonReader *jsonl_open_untyped(Source *source, const ReadOptions *options, Error *error);

// The first step of open_part, for which later parts wait.
MUST_USE bool json_part_split(Part *part, JsonPassage *source, Error *error);

// NULL if `reader` is NULL, or of another format.
const JsonReader *as_json_reader(const Reader *reader);

// Of an open part.
const JsonRows *json_part_rows(const Part *part);

// The same with the places of all keys, for which it may have to scan them again.
MUST_USE bool json_part_whole_rows(const Part *part, Arena *arena, JsonRows *rows, Error *error);

// The error for a member of a row that is no column.
bool fail_late_member(const JsonReader *reader, const JsonRows *rows, Text member, Error *error);
