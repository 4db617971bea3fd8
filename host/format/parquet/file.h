// An open Parquet file, and one part of it.
#pragma once

#include "host/format/metadata/pandas.h"
#include "host/format/parquet/footer.h"

#include <pthread.h>

// A load's temporary memory. The file keeps it, so the next load finds it mapped and in the cache.
typedef struct Workspace {
    struct Workspace *next;
    pthread_t user;      // the last, in whose core's cache it is
    Buffer window;       // some of the file's bytes
    Buffer decompressed; // a page, decompressed
    Arena scratch;
} Workspace;

typedef struct SplitGroup SplitGroup;

typedef struct BloomFilter {
    const Node *leaf;
    uint64_t header_offset;
    uint64_t offset;
    uint64_t blocks; // 0 if the leaf has no filter that can be used
    unsigned probes;
} BloomFilter;

// Where a part lies. It is the Part's `state`.
typedef struct ParquetPart {
    const RowGroup *group;
    uint64_t first_row;    // in the group
    uint64_t earlier_rows; // in the groups before
    SplitGroup *split;     // NULL if the part is the whole group
    BloomFilter bloom;     // the last one asked
} ParquetPart;

typedef struct ParquetFile {
    Reader reader;
    const Source *source;
    Arena arena;
    Footer footer;
    RowLabels labels;
    bool is_only_copied; // so its dates are read in whatever calendar they have
    bool has_marked_bloom_filters;
    bool drops_categories; // for --type, so the footer's Arrow schema is not true of a copy
    uint64_t row_width;    // of all leaves, decoded, but for their text
    ParquetPart next;
    uint64_t part_rows; // of the parts of `next.group`, once it has begun

    pthread_mutex_t lock; // for `idle`
    Workspace *idle;
} ParquetFile;

// NULL if the reader is NULL or of another format.
const ParquetFile *parquet_file_of(const Reader *reader);

static inline ParquetFile *part_file(const Part *part) {
    return (ParquetFile *)part->reader;
}

// NULL for the labels of rows, which are not stored.
static inline const Node *part_node(const Part *part, size_t column) {
    return part->reader->schema.fields[column].origin.detail;
}

MUST_USE bool part_chunk(const Part *part, const Node *leaf, ColumnChunk *chunk, Error *error);

// Puts the column and row group before the message, and returns false.
bool part_locate_error(const Part *part, size_t column, Error *error);

// Reads bytes that must lie before the footer into `buffer`, in place of what it held.
MUST_USE bool file_read(ParquetFile *file, ByteRange range, Buffer *buffer, Error *error);

MUST_USE Workspace *workspace_borrow(ParquetFile *file, Error *error);
void workspace_return(ParquetFile *file, Workspace *workspace);
void workspaces_free(ParquetFile *file);
