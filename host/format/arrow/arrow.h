// Arrow IPC, as a file (also called Feather version 2) and as a stream: see docs/arrow.md.
#pragma once

#include "host/format/format.h"

// They read alike. The first writes a stream only to a pipe, and the second always does.
extern const Format format_arrow;
extern const Format format_arrow_stream;

MUST_USE Reader *arrow_open_reader(Source *source, const ReadOptions *options, Error *error);
MUST_USE Writer *arrow_open_writer(Sink *sink, const WriteOptions *options, bool as_stream,
                                   Error *error);
