// A file's integer keys are indexed as its parts are read, while they ascend. A part whose keys lie
// close together becomes a piece of a bitmap, and the keys of any other go to their places among
// the table's codes. So a sorted file's keys are held once at most, and not read from memory again.
#pragma once

#include <pthread.h>

#include "host/dataset/read_all.h"
#include "host/lookup/lookup.h"

typedef struct AscendingKeys {
    const Lookup *lookup; // NULL if the table or its file does not suit
    uint64_t sign_bit;    // what a key differs from its code by
    uint64_t rows;        // that are kept, in either way
    pthread_mutex_t lock; // for the next two
    Arena arena;
    uint64_t *codes; // once a part needs them
} AscendingKeys;

void ascending_keys_open(AscendingKeys *keys, const Lookup *lookup);
void ascending_keys_close(AscendingKeys *keys);

// As ColumnKeeper.keep. It keeps the parts that ascend.
MUST_USE bool ascending_keys_keep(void *context, const Vector *loaded, uint64_t first_row,
                                  Arena *scratch, Arena *arena, Vector *kept, Error *error);

// If all the file's keys ascend, gives them to the table, and their memory to `arena`. Otherwise
// it leaves vectors at that place in the file's chunks, as offsets from the least code.
MUST_USE bool ascending_keys_finish(AscendingKeys *keys, const WholeTable *file, size_t place,
                                    KeyTable *table, Arena *arena, Error *error);
