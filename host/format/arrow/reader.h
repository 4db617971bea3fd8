// What a rewrite keeps of an Arrow input, besides its columns' origins.
#pragma once

#include "host/format/arrow/node.h"
#include "host/format/reader.h"

// Both are empty if the reader is NULL, or of another format.
Metadata arrow_schema_metadata(const Reader *reader);
Metadata arrow_footer_metadata(const Reader *reader);
