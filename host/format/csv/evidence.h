// What the fields of one column show about its type.
#pragma once

#include "host/format/csv/rows.h"

void evidence_gather(TypeEvidence *evidence, const Rows *rows, size_t column,
                     const Dialect *dialect);

// Sets `looks_typed` and `code_size` from the input's first rows, which gave the evidence.
void column_sample(TextColumn *column, const Rows *rows, size_t position, const Dialect *dialect);

// As column_check_doubt, for all the rows.
MUST_USE bool rows_check_doubt(const TextColumn *column, const Rows *rows, size_t position,
                               const Dialect *dialect, Error *error);
