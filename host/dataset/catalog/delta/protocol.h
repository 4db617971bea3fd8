// What a table asks of its readers.
#pragma once

#include "host/format/metadata/json.h"

typedef enum MappingMode { MAPPING_NONE, MAPPING_BY_NAME, MAPPING_BY_ID } MappingMode;

// Takes the `protocol` and `metaData` actions. It fails, by name, for what is not built.
MUST_USE bool protocol_check(Json protocol, Json metadata, MappingMode *mode, Error *error);
