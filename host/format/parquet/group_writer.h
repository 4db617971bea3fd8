// One row group on its way out: its pages, and what the footer must say of them.
#pragma once

#include "host/codec/codec.h"
#include "host/format/parquet/file.h"
#include "host/format/parquet/write_index.h"
#include "host/format/writer.h"

// In a Piece's details, each group starts with one of these. Its sorting columns follow, encoded.
typedef struct GroupRecord {
    uint64_t rows;
    size_t sorting_size;
} GroupRecord;

// Then there is one of these for each leaf, followed by the rest of its ChunkDetails. A group's
// Bloom filters lie after its last chunk in the file, and all page indexes before the footer.
typedef struct ChunkRecord {
    // The chunk is the piece's next bytes, or else it is still in this input, at this offset.
    ParquetFile *input;
    uint64_t input_offset;
    uint64_t dictionary_size; // as stored
    uint64_t stored_size;
    uint64_t size;
    uint64_t entries;
    uint64_t encodings; // a bit for each that is used
    int64_t codec;
    size_t statistics_size;
    size_t metadata_size;
    size_t column_index_size;
    size_t locations_size;
    size_t bloom_size;
} ChunkRecord;

// A record and what follows it. All but the locations are encoded.
typedef struct ChunkDetails {
    ChunkRecord record;
    Text statistics;
    Text metadata;
    Text column_index;
    Text locations; // of its pages; none if they cannot be indexed
    Text bloom;
} ChunkDetails;

GroupRecord take_group_details(ByteCursor *details, Text *sorting);
ChunkDetails take_chunk_details(ByteCursor *details);

typedef struct GroupWriter {
    const uint8_t *codecs; // for each leaf
    int level;
    uint32_t rows;
    bool is_sorted;
    Arena *scratch;
    Piece *piece;
    Buffer page; // before compression
    Buffer compressed;
    // Of the chunk in hand, until that is recorded.
    Buffer bloom;
    PageIndex index;
    uint64_t rows_in_pages;
} GroupWriter;

// One leaf's entries. Levels are NULL where all are the greatest, or for repetition, 0.
typedef struct LeafEntries {
    const Node *leaf; // with the type of the values
    size_t count;
    const uint32_t *repetition;
    const uint32_t *definition;
    Vector values; // its NULLs are left out
    bool ordered;  // the values compare as those of the column do
} LeafEntries;

// Each appends the chunks of a top-level column's leaves to the piece.
MUST_USE bool write_flat(GroupWriter *group, const Node *leaf, const Vector *vector, Error *error);
MUST_USE bool write_opaque(GroupWriter *group, const Node *node, const Vector *vector,
                           Error *error);
MUST_USE bool write_copy(GroupWriter *group, Part *part, size_t column, Error *error);

MUST_USE bool write_chunk(GroupWriter *group, LeafEntries entries, Error *error);

// Whether so many stay that the input's row groups and pages are worth keeping.
static inline bool loses_few_rows(uint32_t rows, uint32_t kept) {
    return rows - kept <= rows / 8;
}

// Appends the slice's rows of a column that can_copy accepts, if it can keep some of the pages.
MUST_USE bool write_thinned(GroupWriter *group, const Slice *slice, size_t column, const Node *leaf,
                            bool *written, Error *error);

// ---- The steps of write_flat

typedef struct PageFacts {
    int kind;
    size_t entries;
    int encoding;
    size_t int64s;  // how many plain ones it ends in
    size_t repeats; // entries that start no row
    Statistics statistics;
} PageFacts;

static inline size_t int64s_among(const Node *leaf, size_t values) {
    return leaf->physical == PHYSICAL_INT64 ? values : 0;
}

// Some rows of a plain vector without NULLs. Text keeps its offsets.
static inline Vector plain_rows(const Vector *plain, uint32_t first, uint32_t count) {
    return (Vector){.type = plain->type,
                    .rows = count,
                    .data = (const char *)plain->data + (size_t)first * type_width(plain->type),
                    .bytes = plain->bytes};
}

// For a chunk without pages yet.
static inline ChunkRecord begin_chunk(GroupWriter *group, const Node *leaf) {
    page_index_begin(&group->index, leaf);
    group->rows_in_pages = 0;
    return (ChunkRecord){.encodings = 1U << PARQUET_RLE, .codec = group->codecs[leaf->first_leaf]};
}

MUST_USE bool flat_entries(GroupWriter *group, const Node *leaf, const Vector *vector,
                           LeafEntries *entries, Error *error);

// Appends a chunk's first pages to the piece, and makes its Bloom filter.
MUST_USE bool put_entries(GroupWriter *group, LeafEntries entries, ChunkRecord *record,
                          Error *error);

// `levels` is NULL if all are the greatest.
MUST_USE bool put_levels(Buffer *page, const uint32_t *levels, uint8_t greatest, size_t count,
                         Error *error);

// Compresses the page that the group's buffer holds, and appends it to the piece with its header.
// A data page joins the chunk's index.
MUST_USE bool put_page(GroupWriter *group, ChunkRecord *record, PageFacts facts, Error *error);

// The same for a page of `size` bytes that is compressed already.
MUST_USE bool put_compressed_page(GroupWriter *group, ChunkRecord *record, PageFacts facts,
                                  Text compressed, size_t size, Error *error);

// ---- Copying and recording

// Whether the column's pages can be copied: they are stored as `node` says, with these codecs.
bool can_copy(const Part *part, size_t column, const Node *node, const uint8_t *codecs);

// Whether a dictionary page has entries that no row of the group uses. Copying it could keep the
// values of rows that were removed from other groups. The part is the whole group.
MUST_USE bool find_unused_entries(Part *group, size_t column, const Node *node, bool *found,
                                  Error *error);

// Adds the chunk to the piece's details. `exact` says that the bounds are values of the chunk.
MUST_USE bool record_chunk(GroupWriter *group, ChunkRecord record, const Statistics *statistics,
                           bool exact, ThriftValue metadata, Error *error);

// Writes the piece's chunks, each from where it is, and the Bloom filters.
MUST_USE bool commit_chunks(const Piece *piece, size_t leaves, Sink *sink, Error *error);

#define NULL_IN_REQUIRED                                                                           \
    "it holds a NULL, though its input declares that it cannot; name it in --type to allow NULLs"
