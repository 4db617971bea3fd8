// A pass over a whole input before the job's own, to infer types from every row.
#pragma once

#include "host/format/reader.h"

typedef bool ExamineSource(void *context, Source *source, const ReadOptions *options, Error *error);

// Calls `examine` with the same bytes from their start, and with options that give no notes.
// `source` must be repeatable, and keeps its place.
MUST_USE bool examine_again(Source *source, const ReadOptions *options, ExamineSource *examine,
                            void *context, Error *error);

// It gets a part that has only been found.
typedef bool ExaminePart(void *context, Part *part, Error *error);

// On all threads. The error is that of the first part to have one.
MUST_USE bool examine_parts(Reader *reader, const ReadOptions *options, ExaminePart *examine,
                            void *context, Error *error);
