// The pages of one column chunk, in order.
#pragma once

#include "host/format/parquet/encodings.h"
#include "host/format/parquet/file.h"
#include "host/table/vector.h"

typedef struct Page {
    uint64_t offset;
    uint32_t header_size;
    uint32_t stored_size;
    uint32_t size; // uncompressed
    uint32_t entries;
    int64_t kind;
    int64_t encoding;
    int64_t definition_encoding;
    int64_t repetition_encoding;
    uint32_t definition_size; // these two are outside the compression; 0 before version 2
    uint32_t repetition_size;
    bool compressed;
    bool crosses_parts; // another part has rows in it too; the caller sets this
    ThriftValue crc;
    ThriftValue statistics; // valid until more is read
} Page;

// It is valid until another page is read.
typedef struct PageBody {
    Levels repetition;
    Levels definition;
    Encoded values;
} PageBody;

typedef struct SharedPage SharedPage;

typedef struct PageReader {
    Part *part;
    const Node *leaf;
    Workspace *workspace;
    ColumnChunk chunk;
    uint64_t next;         // the offset of the next header
    uint64_t entries_left; // from there on; after a seek by the offset index, at most that many
    bool rows_align;       // no row continues in the next page
    uint64_t window_offset;
    SharedPage *held;
    const Vector *dictionary; // once it is loaded

    // From pages_skip_unselected.
    const struct PageStart *indexed; // the pages that are still to come
    size_t indexed_count;
    const uint64_t *selection;
    uint32_t selection_rows;
} PageReader;

// Starts at the chunk's first page.
MUST_USE bool pages_open(PageReader *pages, Part *part, const Node *leaf, Workspace *workspace,
                         Error *error);
void pages_close(PageReader *pages);

// For a flat leaf of an object, where even a header costs a request: the offset index stands in for
// those of the pages without a selected row, which have only `entries` and must not be read. The
// selection, which may be NULL, starts at the part's first row.
MUST_USE bool pages_skip_unselected(PageReader *pages, const uint64_t *selection, uint32_t rows,
                                    Error *error);

// Reads the header of the next page, of any kind, and steps past the page.
MUST_USE bool pages_next(PageReader *pages, Page *page, Error *error);

// The same for the next page that has entries.
MUST_USE bool pages_next_data(PageReader *pages, Page *page, Error *error);

// The page's header and body as they are stored, checked against the CRC.
MUST_USE bool page_stored(PageReader *pages, const Page *page, Text *bytes, Error *error);

// Reads and decompresses a page into `page->size` bytes.
MUST_USE bool page_decompress(PageReader *pages, const Page *page, char *out, Error *error);

// `place` is where to decompress the page, if that must be done, or NULL for anywhere.
MUST_USE bool page_read(PageReader *pages, const Page *page, char *place, PageBody *body,
                        Error *error);

// Reads the header of the chunk's dictionary page.
MUST_USE bool pages_find_dictionary(PageReader *pages, Page *page, Error *error);

// Loads the dictionary if the page has codes and it is the first to. Call it before page_read.
MUST_USE bool pages_load_dictionary(PageReader *pages, const Page *page, Arena *arena,
                                    Error *error);

static inline bool page_has_data(const Page *page) {
    return page->kind == PAGE_DATA || page->kind == PAGE_DATA_V2;
}
