// Which format applies where the user has named none, and what each can be trusted with. Nothing
// above host/format/ knows a format by its name.
#pragma once

#include "host/format/format.h"

// By its first bytes, else its name. `asked` is that of --from, or NULL.
MUST_USE const Format *format_of_input(const Format *asked, Text start, const char *path,
                                       Error *error);

// `named` is the format of its path, or NULL. A bitmap has no magic, so the name comes first.
MUST_USE const Format *format_of_mask(const Format *named, Text start, Error *error);

// `first_input` is NULL for a summary.
const Format *format_for_pipe(const Reader *first_input);
const Format *format_for_terminal(void);
const Format *format_for_partitions(void);

// What the files and the checkpoints of a Delta table are in.
const Format *format_of_table_files(void);

// The mask of a portable Roaring bitmap, whose bytes outlive it. `wide` is the 64-bit form.
MUST_USE Mask *format_open_row_numbers(Text bytes, bool wide, Memory *memory, Error *error);

// How many rows a terminal is shown in this format, which may be NULL for the default; 0 for all.
uint32_t format_rows_on_terminal(const Format *format);

// The type that a column comes back with from a binary format.
Type format_stored_type(const Format *format, Type type);

// Whether it can be read, and can hold columns of several types, and a shard's label.
bool format_reads_back_tables(const Format *format);

// Whether an input without any bytes is a table without rows. `asked` is that of --from, or NULL.
bool format_may_be_empty(const Format *asked, const char *path);

// Whether it can be written without knowing all the columns first.
bool format_keeps_late_columns(const Format *format);

// Whether it has columns, and not just an array.
bool format_names_columns(const Format *format);

// Whether its writer can change the fields of its input's structs where they stand.
bool format_edits_members(const Format *format);

// Whether it has a place for each row of the input, selected or not.
bool format_covers_every_row(const Format *format);

// The format that an input probably has, if that is one with a footer; or NULL.
const Format *format_with_footer(const Format *asked, const char *path);
