// The objects of a passage, and where the value of each of their keys lies.
#pragma once

#include "host/format/jsonl/keys.h"
#include "host/format/jsonl/splitter.h"

// Of objects and arrays, with the row's own.
enum { JSON_ROW_MAX_DEPTH = 64 };

// A value that does not count: its line is bad, or its key comes again in the same object.
#define NO_ROW UINT32_MAX

// Offsets are into the passage.
typedef struct ValuePlace {
    uint32_t row;
    uint32_t start;
    uint32_t end;
    uint32_t earlier; // the place of the same key's value before it; 0 if there is none
} ValuePlace;

// With its line end, if rows are lines.
typedef struct RowPlace {
    uint32_t start;
    uint32_t end;
} RowPlace;

typedef struct JsonRows {
    JsonPassage source;
    uint32_t count;
    RowPlace *places;
    ValuePlace *values; // in the order of their ends, from number 1 on
    uint32_t value_count;
    uint32_t *latest;    // for each key, the place of its last value
    bool has_all_places; // else only the keys that are expected have any, and KEY_LATE
    BadRow *bad;         // under --bad-rows
    size_t bad_count;
} JsonRows;

typedef struct RowSearch {
    JsonKeys *keys;
    // The keys that the tree lacks are added to it, and arrays' elements get places too.
    bool learns;
    bool places_all;
    const ReadOptions *options;
} RowSearch;

// Checks all of the text. Under --bad-rows it sets aside the lines that are not JSON, and the rows
// with a value that does not fit a --type.
MUST_USE bool json_rows_find(const JsonPassage *source, RowSearch search, Arena *arena,
                             JsonRows *rows, Error *error);

static inline Text json_rows_text(const JsonRows *rows, uint32_t start, uint32_t end) {
    return (Text){rows->source.passage.text.data + start, end - start};
}

// Each row's value of a key, as its JSON text; empty where a row lacks the key.
MUST_USE Text *json_rows_values(const JsonRows *rows, KeyId key, Arena *arena, Error *error);

// The values of a key that count, in their order.
MUST_USE ValuePlace *json_rows_places(const JsonRows *rows, KeyId key, Arena *arena,
                                      uint32_t *count, Error *error);

// A place of KEY_LATE as `"key":value`.
Text json_rows_late_member(const JsonRows *rows, ValuePlace place);

static inline ValueSyntax json_value_syntax(const ReadOptions *options) {
    return (ValueSyntax){
        .options = &options->text, .holds_keys = options->key_name_count, .marks_strings = true};
}
