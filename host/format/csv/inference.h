// Gives a reader's columns their types: from its prefix, from all its rows, or from --type.
#pragma once

#include "host/format/csv/reader.h"

MUST_USE bool infer_types(CsvReader *reader, Error *error);
