// The rows that a table has deleted from a file which still holds them.
#pragma once

#include "host/format/metadata/json.h"
#include "host/query/query.h"

typedef struct DeletionVector {
    const char *path; // NULL if it is in the log
    Text encoded;     // if so
    uint64_t offset;
    uint32_t size;
    uint64_t cardinality;
} DeletionVector;

// Whether two descriptors, which may be absent, have the same unique id.
MUST_USE bool deletion_vectors_match(Json a, Json b, Arena *scratch, bool *match, Error *error);

// `folder` is the table's.
MUST_USE bool deletion_vector_describe(Json descriptor, const char *folder, Arena *arena,
                                       DeletionVector *vector, Error *error);

// As `find_deleted` in SnapshotOps. It checks the checksum and the cardinality.
MUST_USE bool deletion_vector_read(const DeletionVector *vector, uint64_t rows,
                                   const ReadOptions *options, uint64_t *bitmap, Error *error);
