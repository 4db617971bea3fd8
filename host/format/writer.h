// What a format must do to be written. Slices are encoded side by side and committed in order.
// The bytes depend on the rows and options alone: never on the device or the thread count.
#pragma once

#include "host/format/reader.h"
#include "host/io/sink.h"

typedef struct Writer Writer;

// One key of an order. Text goes by its bytes, and NaN is the greatest number.
typedef struct SortedColumn {
    size_t column; // of the schema that is written
    bool descends;
    bool has_nulls_first;
} SortedColumn;

// It outlives the writer, as do the schema and the first input.
typedef struct WriteOptions {
    const Schema *schema;
    // For what a rewrite keeps: a dialect, metadata, a codec. NULL for a summary.
    const Reader *first_input;
    bool replaces_input; // --in-place: it keeps that input's schema, layout and codec
    // But for changes to its columns. The schema then has its structs as they are, and after them
    // all their fields that stay. One that is renamed has just its new name, and not a path.
    bool edits_members;
    bool has_other_inputs; // whose rows may be written too
    bool keeps_all_rows;   // no row of the inputs is left out
    bool drops_labels;     // --drop names a pandas RangeIndex
    Metadata own_metadata; // bitfilter's own pairs, for a format that has room for them
    bool format_was_named; // by --to, which asks for the format's standard form
    bool to_pipe;
    // The rows are not in the inputs' order. They are sorted by `sorting`, which stops before the
    // first key that is not written, and so may be empty.
    bool is_reordered;
    const SortedColumn *sorting;
    size_t sorting_count;
    bool no_header;
    bool spreadsheet;
    bool shows_types;        // text is spelled so that its values read back as the same kinds
    Compression compression; // within the format
    unsigned terminal_width; // 0 if it is not a terminal
    bool colour;
    ZoneOptions zones;
    size_t bar_column; // a table draws this column's counts as bars too; or NO_COLUMN
    Memory *memory;
} WriteOptions;

// Some rows of the output.
typedef struct Slice {
    // The rows, in any encoding, as the schema has them. A dictionary may be far longer than they
    // are. There is at least one row, except for a writer that takes positions.
    Chunk chunk;

    // Where they come from. These are zero for a summary, and once slices have been regrouped. For
    // a writer that copies groups, the rows may be all of a group that begins with `part`.
    Part *part;
    const uint64_t *selection; // over the part's rows; NULL for all of them
    // For each output column, the part's column that it is, or NO_COLUMN. After takes_stored, only
    // those with NO_COLUMN are in the chunk.
    const size_t *stored_columns;
    bool stored;
    // Only when text replaces its input. For each of the part's columns that has new values, the
    // part's rows in which those differ; the chunk's other values mean nothing.
    const uint64_t *const *changed_rows;
    bool takes_unnamed_columns; // no --select names them, so any that the schema lacks belong too

    unsigned spare_threads; // that encode may start

    // Only for a writer that `gives_lines`.
    uint64_t *line_ends; // optional: encode sets where each row ends in the piece's bytes
    bool has_lines;      // one vector of such lines stands for all the stored columns
} Slice;

// An encoded slice. The buffers start empty, and the caller frees them.
typedef struct Piece {
    Buffer bytes;
    Buffer details; // whatever else commit needs to know, such as entries for a footer
    uint64_t rows;
} Piece;

typedef struct WriterOps {
    // Optional. Whether to copy from the part's own bytes, given the slice without its vectors.
    bool (*takes_stored)(const Writer *writer, const Slice *slice);

    // On any thread. `scratch` is freed afterwards.
    bool (*encode)(const Writer *writer, const Slice *slice, Arena *scratch, Piece *piece,
                   Error *error);

    // In order. Optional: without it, the piece's bytes are appended to the sink.
    bool (*commit)(Writer *writer, Piece *piece, Error *error);

    // Optional. Writes what follows the last row.
    bool (*finish)(Writer *writer, Error *error);

    void (*close)(Writer *writer);
} WriterOps;

// The first member of each format's own writer. The sink is borrowed.
struct Writer {
    const WriterOps *ops;
    // Small slices are joined until they have about this many rows. 0 takes them as they come.
    uint32_t group_rows;
    // It shows no more rows than this, and only counts the rest: once it has them, a slice may come
    // with no vectors. 0 for no limit.
    uint32_t shown_rows;
    // Where it takes every row of a group's parts as stored, it would have them as one slice. That
    // slice's part stays open until its piece is committed.
    bool copies_groups;
    // Text that has a dictionary stays coded, and so takes little memory however often it repeats.
    bool keeps_dictionaries;
    // Its pieces are a line for each row, so rows can change places after they have been encoded.
    bool gives_lines;
};
