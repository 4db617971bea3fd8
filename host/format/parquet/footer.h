// A file's footer. Opening only notes where each column chunk is described.
#pragma once

#include "host/codec/codec.h"
#include "host/format/parquet/node.h"
#include "host/format/reader.h"

typedef struct RowGroup {
    uint64_t rows;
    uint64_t size;    // uncompressed, if the writer is to be believed
    uint32_t *chunks; // for each leaf, an offset into the footer's bytes
    ThriftValue sorting;
} RowGroup;

typedef struct Footer {
    Text bytes;
    uint64_t offset; // all pages and indexes lie before it
    Node *nodes;
    uint8_t *orders; // for each leaf, what its bounds are ordered by, or 0
    RowGroup *groups;
    size_t group_count;
    uint64_t rows;
    Metadata metadata; // a value that is absent has no data
    Text creator;
    int64_t version;
} Footer;

// One leaf in one row group. Offsets are unchecked, and 0 for what the file lacks.
typedef struct ColumnChunk {
    int64_t codec;
    uint64_t entries;   // pairs of levels: values, NULLs and empty lists
    uint64_t size;      // uncompressed
    uint64_t text_size; // of its byte arrays once decoded, or 0 if that is not stated
    ByteRange pages;
    uint64_t dictionary_size; // as stored, if the footer shows it
    ByteRange offset_index;
    ByteRange column_index;
    uint64_t bloom_offset;
    uint64_t bloom_size; // older writers do not state it
    ThriftValue encodings;
    ThriftValue statistics;
    ThriftValue metadata;
    ThriftValue page_counts; // by kind and encoding
} ColumnChunk;

MUST_USE bool footer_read(const Source *source, Arena *arena, Footer *footer, Error *error);

MUST_USE bool footer_chunk(const Footer *footer, const RowGroup *group, const Node *leaf,
                           ColumnChunk *chunk, Error *error);

// All 0 if the writer has not counted the chunk's pages.
typedef struct PageTally {
    uint64_t all;
    uint64_t without_codes; // data pages
} PageTally;

PageTally footer_page_counts(const ColumnChunk *chunk);

// CODEC_DEFAULT for one that is not supported.
Codec codec_from_parquet(int64_t codec);
