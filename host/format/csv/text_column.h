// Tells the user why a column is text, where a number or a date may have been meant.
#pragma once

#include "host/format/csv/column.h"

// For Column.looks_typed, from the input's first rows and the evidence that they gave.
bool column_looks_typed(const Evidence *evidence, const Rows *rows, size_t column,
                        const Dialect *dialect);

// Why a column of text holds no numbers, for Field.hint.
MUST_USE const char *column_hint(const Column *column, const Dialect *dialect, Arena *arena,
                                 Error *error);

// For a column that was used: says so if it looks typed but is text, which sorts differently.
void note_text_column(const Column *column, const Dialect *dialect, bool in_key_file,
                      const char *input, const Notes *notes);
