// Drops, renames and replaces the members of objects that are rewritten, at any depth, and keeps
// every other byte.
#pragma once

#include "host/format/jsonl/passthrough.h"

typedef struct MemberChange {
    const char *path;
    bool is_inner; // of an object within the row's
    size_t own;    // the reader's column
    size_t column; // the output's; NO_COLUMN if it is dropped
    Text key;      // the path's last, in JSON, for a row that lacks it and gets a value
} MemberChange;

typedef struct JsonEditor {
    const JsonOutput *output;
    MemberChange *changes;
    size_t count; // 0 if each line stays as it is
} JsonEditor;

// The output has all of the input's columns that stay, with the fields of its structs.
MUST_USE bool json_editor_open(JsonEditor *editor, const JsonOutput *output, const Reader *input,
                               Arena *arena, Error *error);

// Appends the slice's lines.
MUST_USE bool json_editor_put_slice(const JsonEditor *editor, const Slice *slice, Arena *scratch,
                                    Buffer *out, Error *error);
