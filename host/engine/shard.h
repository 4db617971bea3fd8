// One of several jobs that split a table between them, without talking to each other.
#pragma once

#include "host/output/destinations.h"
#include "host/plan/plan.h"

// Fails if an output would change the other shards' input, or could not be combined with theirs.
MUST_USE bool shard_check_outputs(const Destinations *destinations, Error *error);

// Fails if the format of the summary, or of sorted rows, would give --merge another type for a
// column.
MUST_USE bool shard_check_merged_types(const Destinations *destinations, const Plan *plan,
                                       Error *error);

// For a merge of sorted rows: checks that they are complete, and may open them again, in the order
// of their shards. On failure, `*dataset` may be NULL.
MUST_USE bool shard_arrange_inputs(Dataset **dataset, const Query *query, Arena *arena,
                                   Error *error);

// Before the scan: gives each input its range, and leaves the dataset's totals as this shard's,
// roughly. With `numbers_rows`, the parts of earlier shards still go by, to be counted.
MUST_USE bool shard_divide(Dataset *dataset, const Query *query, bool numbers_rows, Error *error);

// Under --in-place, whether the input with this number is the shard's.
bool shard_has_file(Shard shard, size_t number, size_t count);

// Fails if shards could read different versions of a table unnoticed, and --at-version would help.
MUST_USE bool shard_check_version(const Dataset *dataset, const Query *query, Error *error);
