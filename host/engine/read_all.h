// Some columns of a whole table, in memory: for key files.
#pragma once

#include "host/engine/dataset.h"

// Gives plain vectors, a chunk for each part that has rows, in order. `columns` ascend.
MUST_USE bool dataset_read_all(Dataset *dataset, const size_t *columns, size_t column_count,
                               Arena *arena, Chunk **chunks, size_t *chunk_count, Error *error);
