// Tells the user why a column is text, where a number or a date may have been meant.
#pragma once

#include "host/format/text/column.h"

// The first values of a column, which have already given their evidence. It starts as zero.
typedef struct ValueSample {
    uint32_t values;
    uint32_t typed;
    uint32_t strays;
} ValueSample;

// Returns whether more values are wanted.
bool column_sample_add(TextColumn *column, ValueSample *sample, ValueSyntax syntax, Text value);

// Sets `looks_typed` and `code_size`.
void column_sample_end(TextColumn *column, ValueSample sample);

// Gives the field the column's type and, if that is text, the reason.
MUST_USE bool column_describe(const TextColumn *column, ValueSyntax syntax, Arena *arena,
                              Field *field, Error *error);

// For a column that was used: says so if a stray value made it text.
void note_text_column(const TextColumn *column, ValueSyntax syntax, const char *input,
                      const Notes *notes);
