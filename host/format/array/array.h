// One column of fixed-width values: NumPy's .npy, and the same without a header.
#pragma once

#include "host/format/format.h"

extern const Format format_npy;
extern const Format format_raw;

// Their entry points.
MUST_USE Reader *npy_open_reader(Source *source, const ReadOptions *options, Error *error);
MUST_USE Reader *raw_open_reader(Source *source, const ReadOptions *options, Error *error);
MUST_USE Writer *npy_open_writer(Sink *sink, const WriteOptions *options, Error *error);
