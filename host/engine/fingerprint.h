// Tells the shards of one query over one input from all others.
#pragma once

#include "host/query/context.h"

// A Fingerprint's `order`.
uint64_t hash_row_order(const Query *query);

// Sets the label of a shard's summary, and that of its sorted rows, as shard_label.h defines them.
MUST_USE bool label_shard(const Query *query, const Context *context, Arena *arena, Pair *label,
                          Pair *rows_label, Error *error);
