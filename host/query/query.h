// What to compute, as data. Strings are borrowed.
#pragma once

#include "host/format/format.h"
#include "host/query/aggregates.h"
#include "host/query/options.h"

typedef struct Names {
    const char **items;
    size_t count;
} Names;

// `OLD=NEW`, or `COL [AS NAME]`.
typedef struct NewName {
    const char *column;
    const char *name; // NULL if it keeps its own
} NewName;

typedef struct NewNames {
    NewName *items;
    size_t count;
} NewNames;

// What tells duplicates: some columns, or `*`.
typedef struct KeyColumns {
    bool is_whole_row;
    Names names;
} KeyColumns;

static inline bool key_columns_given(KeyColumns columns) {
    return columns.is_whole_row || columns.names.count;
}

// `NAME=TEXT`: an added column or a rule.
typedef struct Definition {
    const char *name;
    const char *text;
    const char *place; // where it was written, for errors: "--add", "rules.txt:7"
    KeyColumns unique; // of a rule whose text is `unique(...)`
} Definition;

typedef enum StepKind {
    STEP_IN,
    STEP_NOT_IN,
    STEP_SET,
    STEP_LOOKUP,
    STEP_ASOF,
    STEP_BUCKET,
    STEP_ADD,
    STEP_REPLACE,
} StepKind;

// A key file or an added column. A step can use the columns and sets of those before it.
typedef struct Step {
    StepKind kind;
    const char *name;    // of a set, or of a column that is added or replaced
    const char *text;    // of that column
    Names columns;       // COL[,COL...]
    const char *path;    // FILE
    Names keys;          // KEY[,KEY...]; none if it was left out
    const char *end_key; // END of START..END, whose START is the last key
    Names edges;         // of buckets
    NewNames taken;      // the columns that a lookup adds; none for all but its keys
    size_t setting;      // its place among the query's
} Step;

typedef struct SortKey {
    const char *text; // EXPR
    bool descends;
} SortKey;

typedef struct SortKeys {
    SortKey *items;
    size_t count;
} SortKeys;

typedef enum DeviceKind { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU } DeviceKind;

typedef enum Action { ACTION_QUERY, ACTION_SCHEMA, ACTION_VERIFY } Action;

// A count that the user may have left out.
typedef struct Limit {
    bool given;
    uint64_t value;
} Limit;

// How many rows may fail: a count or, if `out_of` is not 0, that many in every so many.
typedef struct Allowance {
    Limit rows;
    uint64_t out_of;
} Allowance;

// The `number`th, from 1, of `count` jobs that split the input. Zero is all of it.
typedef struct Shard {
    uint32_t number;
    uint32_t count;
} Shard;

// An option as it was given.
typedef struct Setting {
    OptionId id;
    const char *value; // NULL if it takes none
    const char *line;  // where a file gave it, like "rules.txt:7"; else NULL
} Setting;

// The outputs that a query can have.
typedef enum Role { ROLE_RESULT, ROLE_REST, ROLE_PASSED, ROLE_FAILED, ROLE_BAD, ROLE_COUNT } Role;

typedef struct Query {
    Action action;
    Names inputs; // at least one; "-" is standard input
    ReadOptions read;
    Shard shard;
    bool merge; // the inputs are summaries, which the job's counters or rules made

    Step *steps;
    size_t step_count;
    bool nulls_equal;
    Limit at_version;
    Names predicates;
    Names masks;
    bool invert;
    Limit max_count;
    Limit sample;
    Limit seed;
    const char *now; // what now() gives, as ISO 8601
    KeyColumns unique;

    bool count;
    Names count_by;
    Aggregate *aggregates;
    size_t aggregate_count;
    bool describe;
    bool draws_histograms; // the result of that goes to a terminal, as a table
    Names having;
    Definition *rules;
    size_t rule_count;
    Allowance max_fail;

    SortKeys sort; // of a summary's rows if counters make one, else of the input's
    Limit top;
    Limit offset;

    const char *output; // NULL for standard output
    const char *rest;
    const char *passed;
    const char *failed;
    const char *bad_rows;
    const Format *to;
    bool in_place;
    const char *run_id;
    const struct FileEdit *edit; // no option: the new values of the one file that is rewritten
    Names partition_by;
    bool append;
    Names select;
    Names drop;
    NewNames rename;
    bool row_number;
    bool no_output_header;
    bool spreadsheet;
    Compression compression;
    bool quiet;

    DeviceKind device;
    int gpu_number;
    unsigned threads;    // 0 for the default
    size_t memory_limit; // 0 for the default

    // What it was built from, in order.
    Setting *settings;
    size_t setting_count;
    OptionSet given;
} Query;

static inline bool query_has(const Query *query, OptionId id) {
    return query->given & OPTION_BIT(id);
}

// Whether its result is counters; and whether it is those, rules or --describe.
bool query_has_counters(const Query *query);
bool query_has_summary(const Query *query);

// Whether --sort and --top are for the summary, and whether --select, --drop and --rename are.
bool query_sorts_summary(const Query *query);
bool query_selects_from_summary(const Query *query);

// Whether it has --drop, --rename or --replace.
bool query_changes_columns(const Query *query);

// Whether --sample or --unique leaves out some of the rows that the conditions select.
bool query_thins_rows(const Query *query);

// Whether it must read the inputs more than once.
bool query_needs_passes(const Query *query);

// Whether --sort orders outputs of rows: the result, or else --passed and --failed.
bool query_sorts_rows(const Query *query);

// Whether its result is a bitmap of the input's rows, plain or Roaring.
bool query_marks_rows(const Query *query);

// Whether --top and --offset must take part in the selection, since an output shows which rows they
// leave out: --rest, or a bitmap.
bool query_selects_by_rank(const Query *query);

// How many of the first sorted rows there must be for --offset and --top.
Limit query_sorted_rows_needed(const Query *query);

// Its `read`, with --at-version.
ReadOptions query_read_options(const Query *query);

// Whether any output gets rows of the input.
bool query_writes_rows(const Query *query);

// Whether its one output of rows gets every row of the inputs.
bool query_keeps_all_rows(const Query *query);

// NULL if it has no such output; "-" for standard output.
const char *query_output_path(const Query *query, Role role);

// All of them, which are put in `room`.
Names query_output_paths(const Query *query, const char *room[ROLE_COUNT]);

// Whether an input, a key file or a mask is one.
bool query_reads_urls(const Query *query);

// Whether an output is one, or an input of --in-place.
bool query_writes_urls(const Query *query);

// Appends the wanted settings, as bytes that do not depend on the order of different options.
MUST_USE bool query_spell_settings(const Query *query, OptionSet wanted, Buffer *out, Error *error);
