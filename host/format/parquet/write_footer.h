// Encoding a footer and the page indexes before it, a row group at a time.
#pragma once

#include "host/format/parquet/group_writer.h"

typedef struct FooterWriter {
    const Node *root;
    int64_t version;
    Metadata metadata;
    Buffer groups; // without the places of their chunks' indexes
    Buffer column_indexes;
    Buffer offset_indexes;
    Buffer chunk_ends; // where those places go
    // Some readers take one chunk's missing OffsetIndex for damage, so then no chunk gets an index.
    bool lacks_an_index;
    size_t group_count;
    uint64_t rows;
} FooterWriter;

FooterWriter footer_writer(Memory *memory);
void footer_writer_free(FooterWriter *footer);

// Describes a piece that lies at `offset` in the file.
MUST_USE bool footer_add_groups(FooterWriter *footer, const Piece *piece, uint64_t offset,
                                Error *error);

// Writes all that follows the last row group.
MUST_USE bool footer_write(const FooterWriter *footer, Sink *sink, Error *error);
