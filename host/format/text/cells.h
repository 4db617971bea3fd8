// A column's values as text, some rows at a time, for the formats that print rows.
#pragma once

#include "host/table/nested/rows.h"

// A cell is a Text past whose end this many bytes can be read, as they can in any arena or buffer.
enum { CELL_SLACK = 32 };

// Returns the copy's end. It always writes `usual_size` bytes, a constant of at most CELL_SLACK,
// which spares most cells a call and the branches on their length.
ALWAYS_INLINE char *cell_copy(char *out, Text cell, size_t usual_size) {
    memcpy(out, cell.data, usual_size);
    if (__builtin_expect(cell.size > usual_size, 0))
        memcpy(out, cell.data, cell.size);
    return out + cell.size;
}

// Replaces those cells that a format spells otherwise, as by quoting, with new ones in `arena`.
// They come as standard text: a string's own bytes, binary as hex, a nested value as JSON, and the
// rest from value_print.h.
typedef bool Respell(const void *context, Type type, Text *cells, size_t count, Arena *arena,
                     Error *error);

typedef struct CellStyle {
    const char *null_text;
    Respell *respell;
    const void *context;
} CellStyle;

// It lives in the arena that it was opened with.
typedef struct CellPrinter {
    CellStyle style;
    Text null_cell;
    Vector values; // plain, unless there are `entries`
    // A dictionary, or a range of integers, that is shorter than the vector is printed once.
    const Text *entries;
    const uint32_t *entry_numbers;
    NestedReader nested; // if the values are
} CellPrinter;

MUST_USE bool cell_printer_open(CellPrinter *printer, const Vector *vector, CellStyle style,
                                Arena *arena, Error *error);

// A printer for each of a chunk's vectors.
MUST_USE CellPrinter *cell_printers_open(const Chunk *chunk, CellStyle style, Arena *arena,
                                         Error *error);

// Fills `cells` with the `count` rows from `first` on.
MUST_USE bool cell_printer_fill(const CellPrinter *printer, uint32_t first, uint32_t count,
                                Text *cells, Arena *arena, Error *error);

// The names of the columns, as cells of strings.
MUST_USE Text *cells_of_names(const Schema *schema, CellStyle style, Arena *arena, Error *error);

// Fails if a column has a type without a text, naming the column and `format`.
MUST_USE bool cells_check_schema(const Schema *schema, const char *format, Memory *memory,
                                 Error *error);
