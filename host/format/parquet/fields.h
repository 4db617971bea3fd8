// The columns that a file's schema gives the table.
#pragma once

#include "host/format/parquet/footer.h"

// A field for each top-level column, then a hidden one for each leaf of a struct that is not
// repeated. It settles the types that the nodes leave open.
MUST_USE bool fields_of_footer(Footer *footer, const ReadOptions *options, Arena *arena,
                               Schema *schema, Error *error);
