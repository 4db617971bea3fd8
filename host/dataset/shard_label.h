// What a shard's summary says of where it came from, so that --merge can tell a complete set.
// docs/scale-out.md defines its text.
#pragma once

#include "host/dataset/dataset.h"

#define SHARD_LABEL_KEY "bitfilter.shard"

// Hashes, of which a label keeps 48 bits each.
typedef struct Fingerprint {
    uint64_t job;    // the options that decide a summary, and the contents of key files and masks
    uint64_t inputs; // their contents, so equal on every host
    uint64_t copy;   // their paths and times, which tell two days with equal contents apart
    uint64_t order;  // of sorted rows: the keys, and how many rows are needed; else 0
} Fingerprint;

MUST_USE const char *shard_label_write(Shard shard, Fingerprint fingerprint, Arena *arena,
                                       Error *error);

// Sets the `shard_label` of an input that has just been opened for a merge.
MUST_USE bool shard_label_take(Input *input, Arena *arena, Error *error);

// Fails unless the inputs that have labels make complete sets, each once.
MUST_USE bool shard_labels_check(const Dataset *dataset, Arena *arena, Error *error);

// The same for sorted rows, which must have this `order`. Ties go by the order of the shards, so
// unless the inputs have that, it gives their paths in it.
MUST_USE bool shard_labels_arrange(const Dataset *dataset, uint64_t order, Arena *arena,
                                   Names *paths, Error *error);
