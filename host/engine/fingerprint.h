// Tells the shards of one query over one input from all others.
#pragma once

#include "host/query/context.h"

// A Fingerprint's `order`.
uint64_t hash_row_order(const Query *query);

// Sets the label of a shard's summary, and that of its sorted rows, as shard_label.h defines them.
MUST_USE bool label_shard(const Query *query, const Context *context, const ReadOptions *read,
                          Arena *arena, Pair *label, Pair *rows_label, Error *error);

// Equal for two runs of --in-place that would do the same to a file, whatever their shards and
// outputs. It leaves out the time. One with keys from a pipe is like no other.
MUST_USE bool hash_upkeep(const Query *query, const ReadOptions *read, Arena *arena, uint64_t *hash,
                          Error *error);
