// One file or stream of a table. Errors from here name it.
#pragma once

#include "host/dataset/catalog/snapshot.h"

typedef struct OpenLoggedFile OpenLoggedFile;

// Opening text takes more memory and time than a footer does, so fewer objects are opened at once.
enum { MOST_OPENED_STREAMS = 128 };

// A shard's share of an input, in the unit of input_length.
typedef struct ShardRange {
    bool is_set;
    uint64_t start;
    uint64_t end;
    uint64_t reached; // by the parts so far
} ShardRange;

typedef struct Input {
    const char *path;
    const char *name;
    bool is_listed; // it was found in a folder
    PathValue *path_values;
    size_t path_value_count;
    const SnapshotFile *logged;  // if it is a file of a table with a log: see logged_input.h
    OpenLoggedFile *open_logged; // while such a one is open

    Source *source; // with the reader, NULL while it is closed
    Reader *reader;
    bool keeps_reader; // to the end: the table points into it, or it cannot be opened again
    // A fork's first input may have the original's source and reader, which had read this much.
    bool is_borrowed;
    uint64_t lender_bytes_read;

    // What its first opening showed.
    const size_t *columns; // for each of the table's columns, the reader's, or NO_COLUMN
    size_t own_column_count;
    bool takes_late_columns;     // its reader has add_column
    size_t first_assumed_column; // from here on, the table's are only named by --type
    bool is_text;
    bool is_sequential; // its reader takes all its bytes in order
    bool is_repeatable;
    bool has_rows;
    uint64_t rows;         // 0 if its metadata does not tell
    uint64_t bytes;        // 0 for a stream
    uint64_t packed_bytes; // of a compressed file, which is a stream
    struct stat status;    // of a repeatable one

    ShardRange range;
    const char *shard_label; // if it is a summary to merge, and has one

    bool is_ruled_out;   // its path shows that the predicate holds for none of its rows
    bool is_passed_over; // and nothing else needs them
    bool converts;   // rows are taken out, or a column that the job computes on has another type
    bool is_opening; // some thread is at it
    uint64_t bytes_ahead;        // of its start, which are prefetched while it waits for its turn
    uint64_t packed_bytes_found; // how many of those its parts have come from
    unsigned users;              // its open parts, and the dataset until it has found the last
} Input;

// The reader whose schema it brings to the table.
static inline const Reader *input_outline(const Input *input) {
    return input->logged ? &input->logged->snapshot->outline : input->reader;
}

// On failure too, it needs input_close.
MUST_USE bool input_open(Input *input, const ReadOptions *options, Error *error);

// Adds the bytes that it read to `*bytes_read`, atomically.
void input_close(Input *input, uint64_t *bytes_read);

// What its parts add up to, where that is known without reading them: rows, or else stored bytes.
// 0 for an input that shards cannot split.
uint64_t input_length(const Input *input);

// Whether its next part, which is this long, lies in its range.
bool input_range_takes(Input *input, uint32_t rows, uint64_t stored_bytes);

// What its path gives to a column of the table, or NULL.
PathValue *input_path_value(const Input *input, size_t column);

// Whether it is known to: a late column that it is only searched for does not count.
bool input_has_column(const Input *input, size_t column);

// Of a column that the file does not store, which has one value in all `rows`.
Statistics input_constant_statistics(const Input *input, size_t column, Type type, uint32_t rows);
