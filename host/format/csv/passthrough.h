// From delimited text to delimited text, where kept fields keep their text.
#pragma once

#include "host/format/csv/writer.h"

// The first input's, unless the user asked for another form. `format` is that of the output.
CsvOutputDialect passthrough_dialect(const Format *format, const WriteOptions *options);

// Puts back the input's own spelling of its header, if the output has just its columns.
void passthrough_names(const CsvWriter *writer, Text *names);

bool passthrough_takes(const Writer *writer, const Slice *slice);

// For a slice that it takes.
MUST_USE bool passthrough_encode(const CsvWriter *writer, const Slice *slice, Arena *scratch,
                                 Buffer *out, Error *error);
