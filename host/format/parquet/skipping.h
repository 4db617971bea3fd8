// The reader's operations that rule rows out without reading them: see ReaderOps.
#pragma once

#include "host/format/parquet/file.h"

Statistics part_statistics(const Part *part, size_t column);
bool part_may_contain(Part *part, size_t column, Scalar value);
MUST_USE bool part_prune(Part *part, const Pruner *pruner, uint64_t **candidates, Error *error);
