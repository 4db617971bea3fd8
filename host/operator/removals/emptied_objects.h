// The steps of partitions.h, in a bucket.
#pragma once

#include "host/operator/removals/removals.h"

// What Spark, Hadoop and bitfilter leave beside their files.
bool name_is_marker(const char *name);

// Whether a file or folder of this name keeps its folder from being empty.
bool name_is_data(const char *name);

// Deletes an object that the job has emptied, unless another writer has changed it since. If
// `target` is not NULL and nothing has that name, it is copied there first.
MUST_USE bool remove_emptied_object(const FileRemoval *file, const char *target, Memory *memory,
                                    Error *error);

// Deletes the objects that only mark a prefix, unless it has data: `*is_gone` then stays false.
// Other hidden objects would keep a partition's name unnoticed, and are an error.
MUST_USE bool delete_prefix_if_empty(const char *url, bool is_partition, bool *is_gone,
                                     Error *error);
