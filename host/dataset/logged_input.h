// The inputs that are files of a table with a log. The log gives their schema and their sizes, so
// each is opened only once the job is known to need it.
#pragma once

#include "host/dataset/dataset.h"

// What such an input has while it is open.
struct OpenLoggedFile {
    ReadOptions options;           // its reader's
    const size_t *outline_columns; // the input's `columns` before they were the file's; or NULL
    uint64_t *deleted;             // a bit for each stored row; NULL if none is
    uint64_t next_row;             // of those, where its next part starts
    bool group_has_deletions;      // that of the last part
    Arena arena;                   // holds this struct too
};

// Appends the snapshot's files. A table without any gets an input that is always passed over.
MUST_USE bool logged_inputs_add(Dataset *dataset, const Snapshot *snapshot, Error *error);

// For input_open, before and after it opens the reader, and for input_close.
MUST_USE bool logged_input_begin(Input *input, const ReadOptions **options, Error *error);
MUST_USE bool logged_input_complete(Input *input, Error *error);
void logged_input_end(Input *input);

// Makes a copy of an input one that is closed.
void logged_input_fork(Input *copy);

// Once it is open, and the table has its schema: makes its `columns` those of the file.
MUST_USE bool logged_input_find_columns(Input *input, const Schema *table, Error *error);

// What the log knows of a column that the file may store, as if the file had one row.
MUST_USE bool logged_input_statistics(const Input *input, size_t column, Type type, Arena *arena,
                                      Statistics *statistics, Error *error);
