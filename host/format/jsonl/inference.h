// Gives a reader its columns and their types: from its prefix, from all its rows, or from --type.
#pragma once

#include "host/format/jsonl/reader.h"

MUST_USE bool json_infer_columns(JsonReader *reader, Error *error);
