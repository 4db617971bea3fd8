// What a format must do to be read. Its errors name the line or column, but not the input.
#pragma once

#include "host/io/given_files.h"
#include "host/io/source.h"
#include "host/table/encoded_column.h"
#include "host/table/metadata.h"
#include "host/table/schema.h"
#include "host/table/text_sieve.h"
#include "host/table/vector.h"
#include "host/zone/zone.h"

typedef struct Format Format;
typedef struct Reader Reader;
typedef struct ReaderCache ReaderCache;

// From --type.
typedef struct DeclaredType {
    const char *column;
    Type type;
} DeclaredType;

// For a quote, an escape or a comment character: there is none. It is no byte of UTF-8.
#define NO_CHARACTER ((char)0xFF)

// What a job does with the rows of text, which decides which doubts about them matter.
typedef enum TextUse {
    TEXT_COMPUTED,
    TEXT_FILTERED,  // they go to delimited text, and are neither counted nor numbered
    TEXT_COPIED,    // all of them do, as they are
    TEXT_REWRITTEN, // they replace their file, which keeps all else that it holds
} TextUse;

// What the user said about delimited text. Zero leaves a matter to the reader.
typedef struct TextOptions {
    const char *first_flag; // the name of one that was given, or NULL
    TextUse use;
    char delimiter;
    char quote;
    char escape;
    char comment;
    bool no_header;
    bool has_skip;
    uint64_t skip;
    bool has_footer;
    uint64_t footer;
    bool sets_bad_rows_aside;
    const char *const *null_words;
    size_t null_word_count;
    bool decimal_comma;
    bool formatted_numbers;
    const char *date_format;
    const char *encoding;
    bool keep_empty_rows;
    bool shows_types; // as in WriteOptions
} TextOptions;

// What a job needs of the columns that an input shows only after its first rows, as JSON Lines may.
typedef enum LateColumns {
    LATE_COLUMNS_AWAITED, // it starts again if it turns out to need one
    LATE_COLUMNS_SOUGHT,  // it could not, so all the rows of a file are examined first
    LATE_COLUMNS_REFUSED, // the same, and in a pipe any such column is an error
} LateColumns;

// It outlives the reader.
typedef struct ReadOptions {
    const Format *format; // from --from; else NULL
    TextOptions text;
    // An input may lack some of these columns. Formats that have their own types ignore them.
    const DeclaredType *declared;
    size_t declared_count;
    ZoneOptions zones;
    // For a key file: the names that its key may have. A one-column text file has a header only if
    // its first line is one of them, and otherwise its column gets the first.
    const char *const *key_names;
    size_t key_name_count;
    LateColumns late_columns;
    bool with_filename;
    bool is_only_copied;      // to its own format, so values may stay as they are stored
    bool infer_from_all_rows; // after ERROR_TYPE_MISMATCH; only a repeatable source can comply
    bool is_reopened;         // whatever there was to say about its first lines has been said
    unsigned threads;
    Memory *memory;
    const Notes *notes;
    const GivenFiles *given;            // optional: then no path is opened, and no folder listed
    GivenFiles copies;                  // of pipes, which stand in for their paths
    ReaderCache *cache;                 // optional
    struct PartitionFilter *partitions; // optional; see bucket_listing.h
    struct InputFilter *filter;         // optional; see dataset.h
    struct Catalog *catalog;            // optional: the tables whose logs the job has read
    const uint64_t *version;            // of such tables; NULL for the current one
    const struct ColumnMap *column_map; // only for their files
} ReadOptions;

// Opens readers in the formats' place, to spare them what it has from earlier jobs.
struct ReaderCache {
    Reader *(*open_reader)(ReaderCache *cache, const Format *format, Source *source,
                           const ReadOptions *options, Error *error);
};

// A row of text that --bad-rows sets aside.
typedef struct BadRow {
    uint64_t line;
    const char *cause;
    Text text; // without its line end
} BadRow;

// A run of rows that loads by itself: a row group, a batch, a block of text. Where an input is cut
// into parts never depends on the thread count.
typedef struct Part {
    Reader *reader;
    Arena *arena;          // for all that lives as long as the part, its vectors too
    uint32_t rows;         // may be 0
    uint64_t stored_bytes; // its share of the input, once that is expanded
    void *state;           // the reader's own
    uint64_t number;       // among all the table's parts; the engine sets it
    // If it was cut from a group that is stored as one: the group's rows in earlier and later
    // parts.
    uint64_t rows_before;
    uint64_t rows_after;
    const BadRow *bad_rows; // in order; open_part leaves them out of `rows`
    size_t bad_row_count;
} Part;

// A column of text whose values may come empty where they do not pass the sieve.
typedef struct SiftedColumn {
    size_t column;
    const TextSieve *sieve; // NULL if there is no such column
} SiftedColumn;

typedef struct LoadRequest {
    const size_t *columns; // ascending
    size_t count;
    // The rows whose values matter, or NULL for all. Other rows may get any value.
    const uint64_t *selection;
    uint32_t selected;
    // The reader may then leave the other rows out, vector by vector; `rows` tells.
    bool may_compact;
    SiftedColumn sifted;
} LoadRequest;

// For the bytes of an object that loading some columns would read.
typedef struct RangeRequest {
    const size_t *columns;
    size_t count;
    const uint64_t *selection; // the rows whose values matter, or NULL for all
    bool may_be_copied;        // as they are stored, with their indexes
} RangeRequest;

// The bytes that a column's pages take for each row, if the metadata is to be believed.
typedef struct EncodedSize {
    double stored;
    double expanded;
    bool has_short_dictionary; // of a few hundred entries, in each group
    bool outgrows_dictionary;  // in each group, the writer filled a long one and gave it up
    Codec codec;
    bool is_expanded_by_reader;
} EncodedSize;

// For the rows of a part, and perhaps of the next parts of its group.
typedef struct PageRequest {
    uint32_t rows;
    const uint64_t *selection; // the rows that matter, or NULL for all
} PageRequest;

// Asks the predicate whether any row can match, given this much about one column in some rows.
typedef struct Pruner {
    const size_t *columns; // those worth asking about
    size_t count;
    bool (*may_match)(void *context, size_t column, const Statistics *statistics, uint32_t rows);
    void *context;
} Pruner;

// Only next_part and close run one at a time. The rest run on many threads, each with its own part.
// Those marked optional may be NULL.
typedef struct ReaderOps {
    // Fills in `part`, whose reader and arena are set, or finds the end. On a seekable source it
    // does as little as it can.
    bool (*next_part)(Reader *reader, Part *part, bool *found, Error *error);

    // Called at once for every part found, even when the job is ending, so it may wait for
    // open_part of earlier parts, provided that their failure releases it. A reader that
    // `counts_rows_ahead` must not wait: a part that is only counted is closed without this.
    bool (*open_part)(Part *part, Error *error);

    // Fills `vectors[i]` with column `request->columns[i]`, with what statistics it has.
    bool (*load)(Part *part, const LoadRequest *request, Vector *vectors, Error *error);

    // Optional, for a backend that decodes pages itself. Both are false for a column that only
    // `load` can give; if that is because something is wrong, `load` will say what. Without a part,
    // the first judges the whole input by a sample. `encoded` must not move while it is in use.
    bool (*encoded_size)(const Reader *reader, const Part *part, size_t column, EncodedSize *size);
    bool (*describe_pages)(Part *part, size_t column, const PageRequest *request,
                           EncodedColumn *encoded);

    // Optional, before the first part: asks the system to fetch some columns from the disk, until
    // `*is_enough`, which is atomic.
    void (*read_ahead)(const Reader *reader, const size_t *columns, size_t count,
                       const bool *is_enough);

    // Optional, for a reader that `counts_rows_ahead`, whose parts may then be found and opened
    // long before their turn. Appends a ByteRange for each piece that it expects to read.
    bool (*list_ranges)(Part *part, const RangeRequest *request, Buffer *ranges, Error *error);

    // Optional. What the metadata of an open part knows of a column.
    Statistics (*statistics)(const Part *part, size_t column);

    // Optional. False only if a Bloom filter proves that no row of the part has this value.
    bool (*may_contain)(Part *part, size_t column, Scalar value);

    // Optional. Sets `*candidates` to a bitmap without the rows that finer statistics rule out,
    // or leaves it NULL.
    bool (*prune)(Part *part, const Pruner *pruner, uint64_t **candidates, Error *error);

    // Optional. Checks what loading every column of the part does not.
    bool (*verify)(Part *part, Error *error);

    // For a reader that cuts groups. Makes a copy of an open part, whose arena is its own, an open
    // part by itself.
    bool (*keep_part)(Part *copy, Error *error);

    // Optional. Called once for every part found or kept.
    void (*close_part)(Part *part);

    // Optional, for text, before the first part: parse a column as this field's type, and change
    // the schema. A value that does not fit is ERROR_TYPE_MISMATCH, or a final error if `declared`.
    void (*adopt_type)(Reader *reader, size_t column, const Field *field, bool declared);

    // Optional, for an input whose rows name their own columns. Before the first part: appends a
    // column of this field's name to the schema, with no type yet.
    bool (*add_column)(Reader *reader, const Field *field, Error *error);

    // Optional, likewise. Fails with ERROR_TYPE_MISMATCH if a selected row has a column that the
    // schema lacks. NULL selects all.
    bool (*check_columns)(const Part *part, const uint64_t *selection, Error *error);

    // Optional, before the first part: the job computes on this column.
    void (*expect)(Reader *reader, size_t column);

    // Optional, once every part is closed: the next part is the first again.
    void (*rewind)(Reader *reader);

    void (*close)(Reader *reader);
} ReaderOps;

// The first member of each format's own reader. The source is borrowed.
struct Reader {
    const ReaderOps *ops;
    const Format *format;
    Schema schema;
    Metadata metadata;      // of the whole table; it lives as long as the reader
    bool counts_rows_ahead; // next_part sets `rows`; otherwise open_part does
    bool is_resident;       // the backend has its vectors already, and they need no selection
    bool reads_in_order;    // all its bytes, so it has no use for list_ranges
    bool has_open_schema;   // later rows may show more columns
    bool has_total_rows;
    uint64_t total_rows;
    uint64_t bytes_read; // added to atomically, for --stats
};

static inline void reader_count_bytes(Reader *reader, uint64_t bytes) {
    __atomic_add_fetch(&reader->bytes_read, bytes, __ATOMIC_RELAXED);
}
