// Writes an input again without some of its rows or with other fields, and with every other byte as
// its author had it.
#pragma once

#include "host/format/format.h"

// For WriteOptions.replaces_input. The first input must be text that was opened as TEXT_REWRITTEN.
MUST_USE Writer *csv_open_rewriter(Sink *sink, const WriteOptions *options, Error *error);
