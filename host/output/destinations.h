// Where a query's outputs go, and in what format. They outlast an attempt that has to start again.
#pragma once

#include "host/output/append.h"
#include "host/output/output.h"
#include "host/query/context.h"

// Takes the outputs of a query whose caller, and not a file, is to get them.
struct WriterSource {
    const Format
        *formats[ROLE_COUNT]; // that the rows will end up in; NULL where there is no output
    Writer *(*open)(WriterSource *source, Role role, const WriteOptions *options, Error *error);
};

// An input that the result is to replace, in the form that it has.
typedef struct Replacement {
    struct stat version; // which must still be there
    const Format *format;
    Codec codec; // of the file as a whole
    bool keeps_all_rows;
    const struct FileMarks *marks; // for the new file
} Replacement;

typedef struct Destination {
    Sink *sink; // NULL if the job has no such output, or a folder
    Folder *folder;
    const Format *format;    // NULL for a pipe, which follows the first input
    Compression compression; // within the format
    Compression packing;     // around each file of a folder
    bool replaces_input;

    // During an attempt. The order is as in WriteOptions, and is set before destination_begin.
    Output *output;
    bool is_reordered;
    const SortedColumn *sorting;
    size_t sorting_count;
} Destination;

typedef struct Destinations {
    const Query *query;
    const Context *context;
    const Replacement *replacement; // or NULL
    Pair label;                     // for a shard's summary
    Pair rows_label;                // and for its sorted rows
    Append append;
    size_t input_count; // once the inputs are found
    bool drops_labels;  // as in WriteOptions; once the outputs' columns are bound
    Destination roles[ROLE_COUNT];
} Destinations;

// `replacement` is optional. On failure too, they need destinations_close.
MUST_USE bool destinations_open(Destinations *destinations, const Query *query,
                                const Context *context, const Replacement *replacement,
                                Error *error);
void destinations_close(Destinations *destinations);

// For an output that has been published by itself.
void destination_close(Destination *destination);

// FileMarks the outputs that replace a file of the dataset, by whatever name. It is the query's own
// table, or else a key file.
MUST_USE bool destinations_find_inputs(Destinations *destinations, const Dataset *dataset,
                                       bool is_key_file, Error *error);

// Opens a role's output for this attempt. `first_input` is NULL unless its rows are the input's.
MUST_USE bool destination_begin(Destinations *destinations, Role role, const Schema *schema,
                                const Reader *first_input, unsigned threads, Error *error);

// Whether its format takes the selection, and no columns.
bool destination_takes_positions(const Destination *destination);

// As in WriteOptions.
bool destinations_edit_members(const Destinations *destinations);

// As the writer's `shown_rows` will be.
uint32_t destination_shown_rows(const Destination *destination);

// As for sinks.
void destinations_expect_rewind(Destinations *destinations);
MUST_USE bool destinations_rewind(Destinations *destinations, Error *error);

// Finishes every output, then gives all of them their names, or none.
MUST_USE bool destinations_publish(Destinations *destinations, Error *error);

// Closes the attempt's outputs.
void destinations_end_attempt(Destinations *destinations);
