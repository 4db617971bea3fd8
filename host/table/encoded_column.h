// Some rows of one column, still in their pages: what a reader gives to a backend that decodes
// pages itself. The reader has checked the sizes stated here, but not the pages' bytes.
#pragma once

#include "host/table/stored_form.h"
#include "host/table/vector.h"

typedef enum PageCodec { PAGES_UNCOMPRESSED, PAGES_SNAPPY, PAGES_LZ4, PAGES_ZSTD } PageCodec;

// The decoded sequences and literals of a zstd page usually take up to this many times its size.
#define ZSTD_SCRATCH_RATIO 1.4

// Parquet's specification defines each of them.
typedef enum PageEncoding {
    ENCODED_PLAIN,
    ENCODED_CODES,        // a byte of width, and the hybrid of run lengths and bit packing
    ENCODED_BOOLEAN_RUNS, // a 32-bit size, and that hybrid
    ENCODED_DELTAS,       // DELTA_BINARY_PACKED
    ENCODED_DELTA_LENGTHS,
    ENCODED_BYTE_STREAMS,
} PageEncoding;

// Sums of a few sizes within a page fit 32 bits.
enum { PAGE_MOST_BYTES = 1 << 30 };

// A page has a level for each row, in the hybrid, and then a value for each row that is not NULL.
typedef struct EncodedPage {
    int64_t first_row; // in the column, whose rows the page may exceed at either end
    uint32_t rows;
    uint32_t sent_size;
    uint32_t size; // once it is expanded
    // The levels either lie apart, in this many bytes that come first and are never compressed, or
    // else follow their 32-bit size.
    uint32_t level_size;
    bool has_levels_apart;
    bool has_crc;
    uint32_t crc; // CRC-32 of the bytes that are sent
    PageCodec codec;
    PageEncoding encoding;
    bool is_expanded_by_reader; // so it can only be read whole
} EncodedPage;

typedef struct EncodedColumn {
    Type type;
    Form form;
    uint32_t
        stored_width; // bytes of a value: 0 for byte arrays, and 1 for booleans, which are bits
    uint8_t greatest_level; // that of a row which is not NULL; if it is 0, there are no levels
    uint32_t rows;

    // In order. A row that none of them has is NULL.
    EncodedPage *pages;
    size_t page_count;

    // Codes refer to one of these two. The reader decodes a dictionary that is small enough for the
    // host to test its entries, if all the pages have codes.
    const Vector *dictionary;
    bool has_dictionary_page; // the first, whose `rows` are plain entries without levels

    // Gives `size` of a page's bytes to send, from number `first` on.
    bool (*read)(void *reader, size_t page, uint32_t first, uint32_t size, char *out, Error *error);
    void *reader;
} EncodedColumn;
