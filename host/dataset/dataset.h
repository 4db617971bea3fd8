// The inputs as one table. Errors from here name the input.
#pragma once

#include <pthread.h>

#include "host/dataset/catalog/catalog.h"
#include "host/dataset/input.h"

// Takes inputs out of a table as they are first opened.
typedef struct InputFilter InputFilter;
struct Dataset;
struct InputFilter {
    // In place of input_open, on any thread. It may set `is_passed_over`, and then change what the
    // reader's schema adds to the table's.
    bool (*open)(InputFilter *filter, const struct Dataset *dataset, Input *input, Error *error);

    // Afterwards, goes through the columns that a job may name though no input has them any more.
    // `*next` starts as 0. Each is NULL, and has a `conflict` unless the job may also use it.
    bool (*next_lost_column)(const InputFilter *filter, size_t *next, Field *field);
};

typedef struct Lookahead Lookahead; // see lookahead.h
typedef struct ForeseenPart ForeseenPart;

typedef struct Dataset {
    Schema schema;
    size_t stored_column_count; // the others, after them, come from paths alone
    Input *inputs;
    size_t input_count;
    size_t model;         // the input that stands for all, and keeps its reader: see dataset_model
    bool repeatable;      // every input can be read again
    bool is_read_twice;   // so an input must be the file that it was, whenever it is opened
    bool has_objects;     // some input is a URL
    bool has_text;        // some input's types were inferred
    bool has_open_schema; // some input may have more columns than it has shown
    bool has_total_rows;  // every input's metadata tells
    uint64_t total_rows;
    uint64_t total_bytes; // 0 if some input is a stream
    uint64_t bytes_read;  // of the inputs that have been closed

    ReadOptions options;
    ReadOptions reopening;
    bool *declared;        // for each column
    const bool *computed;  // for each column, once a plan is bound: the job computes on it
    const char **typed_by; // for each column, an input that has types of its own and holds it
    unsigned descriptors;  // as descriptor_share

    // Before the first part: deleted rows stay in the parts, since the scan will not select them.
    bool masks_deleted_rows;

    size_t current;
    uint64_t parts_found;
    unsigned inputs_in_use;
    pthread_mutex_t lock; // for opening ahead
    pthread_cond_t opened;
    size_t unclaimed;
    size_t opened_ahead;
    Catalog own_catalog;  // if the options came without one
    uint64_t bytes_ahead; // of those
    Lookahead *lookahead; // or NULL
    Arena arena;
} Dataset;

// Lists the folders, without the job's `outputs`, and reads every input's schema. Columns match by
// name; a missing one is NULL; types widen.
MUST_USE Dataset *dataset_open(Names paths, Names outputs, const ReadOptions *options,
                               Error *error);
void dataset_close(Dataset *dataset);

// Before the first part of a repeatable dataset: another reading of the same table, which borrows
// its schema. It passes over the same inputs and is the same shard, unless it `reads_all`.
MUST_USE Dataset *dataset_fork(Dataset *original, bool reads_all, Error *error);

// The same for an estimate, with at most so many of the inputs, evenly spread. No result rests on
// it, so a file may still be replaced before its turn.
MUST_USE Dataset *dataset_preview(Dataset *original, size_t most_inputs, Error *error);

// Before the first part: text inputs must parse the column as this type. Fails if another input has
// a type that does not widen to it.
MUST_USE bool dataset_declare_type(Dataset *dataset, size_t column, Type type, Error *error);

// Before the first part: the job will not work on this much of the inputs.
void dataset_reduce_totals(Dataset *dataset, uint64_t rows, uint64_t bytes);

// Before the first part: the input gives none, and leaves the totals.
void dataset_pass_over(Dataset *dataset, Input *input);

// The reader of the first input. Of a table with a log, that is an outline until dataset_open_model
// has opened the first file that the job needs.
const Reader *dataset_model(const Dataset *dataset);
MUST_USE bool dataset_open_model(Dataset *dataset, Error *error);

// Opens the next few inputs, so that dataset_next_part need not. Threads call it side by side.
void dataset_open_ahead(Dataset *dataset);

// Whether a thread that holds a part may take another.
bool dataset_has_spare_descriptors(const Dataset *dataset);

// Ends any wait for a pipe. Any thread may call it.
void dataset_interrupt(Dataset *dataset);

bool dataset_reads_file(const Dataset *dataset, const struct stat *file);

uint64_t dataset_bytes_read(const Dataset *dataset);

// What the parts' `file_bytes` will add up to, or 0 if some input is a pipe.
uint64_t dataset_file_bytes(const Dataset *dataset);

// How many of the allowed threads are worth starting, for it and some other rows.
unsigned dataset_useful_threads(const Dataset *dataset, uint64_t other_rows);

// As ReaderOps has them, for the first input. The first is for the columns that are computed on.
void dataset_read_ahead(const Dataset *dataset, const bool *is_enough);
bool dataset_encoded_size(const Dataset *dataset, size_t column, EncodedSize *size);

// A part of one input, seen through the table's columns. It must not move while it is open.
typedef struct TablePart {
    Part part;
    Dataset *dataset;
    Input *input;
    ForeseenPart *foreseen; // if a lookahead found it
    bool is_open;           // and has opened it
    uint64_t file_bytes;    // its share of the input as that lies on disk, for progress
    bool is_foreign;        // it is another shard's, and only the number of its rows may be used

    // Only where its group has deleted rows: see deleted_rows.h.
    const uint64_t *live;      // a bit for each stored row
    uint32_t masked_rows;      // the deleted ones, if `part` still has them
    Part *stored;              // if it does not: the part as its reader knows it
    const uint32_t *live_rows; // and their places in that, once they are needed
} TablePart;

static inline uint32_t table_part_live_count(const TablePart *part) {
    return part->part.rows - part->masked_rows;
}

// What its reader's operations take.
static inline Part *table_part_stored(const TablePart *part) {
    return part->stored ? part->stored : (Part *)&part->part;
}

// One thread at a time. Each part found needs table_part_open at once, and table_part_close.
MUST_USE bool dataset_next_part(Dataset *dataset, Arena *arena, TablePart *part, bool *found,
                                Error *error);

// These match ReaderOps, and any thread may call them.
MUST_USE bool table_part_open(TablePart *part, Error *error);
MUST_USE bool table_part_load(TablePart *part, const LoadRequest *request, Vector *vectors,
                              Error *error);
bool table_part_encoded_size(const TablePart *part, size_t column, EncodedSize *size);
MUST_USE bool table_part_describe_pages(TablePart *part, size_t column, const PageRequest *request,
                                        EncodedColumn *encoded);
Statistics table_part_statistics(const TablePart *part, size_t column);
bool table_part_may_contain(TablePart *part, size_t column, Scalar value);
MUST_USE bool table_part_prune(TablePart *part, const Pruner *pruner, uint64_t **candidates,
                               Error *error);
MUST_USE bool table_part_verify(TablePart *part, Error *error);
MUST_USE bool table_part_check_columns(const TablePart *part, const uint64_t *selection,
                                       Error *error);
void table_part_close(TablePart *part);

// For an object, and by the table's columns. The second has them fetched now, and leaves a failure
// for the loading to find.
MUST_USE bool table_part_list_ranges(TablePart *part, RangeRequest request, Buffer *ranges,
                                     Error *error);
void table_part_prefetch(TablePart *part, RangeRequest request);

// What it allocates from now on comes from `arena`.
void table_part_move(TablePart *part, Arena *arena);

// A copy in `arena` of a part that was cut from a group. It needs a table_part_close of its own.
MUST_USE TablePart *table_part_keep(const TablePart *part, Arena *arena, Error *error);

// The part's own column, if it has the table's type and rows; else NO_COLUMN.
size_t table_part_stored_column(const TablePart *part, size_t column);

// Whether the backend has the vectors that the job computes on already, whatever the selection.
static inline bool table_part_is_resident(const TablePart *part) {
    return part->part.reader->is_resident && !part->input->converts;
}

// Whether its types are guesses, which only loading a column puts to the test.
bool table_part_is_text(const TablePart *part);

// Whether only loading the plan's column shows that its values fit a type that cannot change.
bool table_part_may_mismatch(const TablePart *part, size_t column);
