// Apache Parquet, in and out: see docs/parquet.md.
#pragma once

#include "host/format/format.h"

extern const Format format_parquet;

MUST_USE Reader *parquet_open_reader(Source *source, const ReadOptions *options, Error *error);
MUST_USE Writer *parquet_open_writer(Sink *sink, const WriteOptions *options, Error *error);
