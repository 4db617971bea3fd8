// Where the rows of JSON end: at each line's end or, if objects span lines or lie in an array, at
// each outermost object's.
#pragma once

#include "host/format/text/line_splitter.h"

// Whole rows. Lines end with a line end. The last passage of other rows is followed by a NUL.
typedef struct JsonPassage {
    Passage passage;
    bool spans_lines;
    bool starts_in_array;
    bool is_last;
} JsonPassage;

// Where some text has got to.
typedef struct JsonNesting {
    uint64_t braces;
    bool in_array; // one that holds rows
    bool in_string;
    bool is_escaped;
    bool is_broken; // the last passage ended at a byte that cannot stand there
    bool row_ended_in_array;
} JsonNesting;

typedef struct JsonSplitter {
    LineSplitter lines;
    bool spans_lines;
    JsonNesting nesting;
} JsonSplitter;

// Whether an input that starts so is anything but an object on each line. `*is_known` is false if
// more text could change that.
bool json_spans_lines(Text start, bool *is_known);

// The size of `text` through the end of its last row, or 0. `nesting` moves to the text's end.
size_t json_rows_size(Text text, bool spans_lines, JsonNesting *nesting);

// Makes the end of an input's text what a passage must have. One more byte may be written.
void json_passage_close(JsonPassage *source, char *text, size_t size);

bool fail_long_object(uint64_t line, bool spans_lines, Error *error);

// Gives the rows that end in this block, which has been read. It takes the block's turn.
MUST_USE bool json_split_block(JsonSplitter *splitter, const TextBlock *block, Arena *arena,
                               JsonPassage *source, Error *error);
