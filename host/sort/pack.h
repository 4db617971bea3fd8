// From chunks to records.
#pragma once

#include <pthread.h>

#include "host/sort/record.h"
#include "host/sort/shared_dictionary.h"

// What the threads that pack have in common.
typedef struct RecordPacker {
    pthread_mutex_t lock; // for the dictionaries, and the layout's facts
    SortLayout layout;
    SharedDictionary *dictionaries; // for each column
    DictionaryAllowance allowance;
} RecordPacker;

typedef struct PackColumn PackColumn;

// A chunk that is ready to be packed.
typedef struct PackSource {
    const SortLayout *layout;
    PackColumn *columns;
    uint32_t rows;
    uint32_t sequence;
    const uint32_t *sizes; // of each record; NULL if they have no text
} PackSource;

// On any thread. Afterwards the layout's facts cover the chunk.
MUST_USE bool pack_prepare(RecordPacker *packer, const Chunk *chunk, uint32_t sequence,
                           Arena *scratch, PackSource *source, Error *error);

// A block, as yet without bytes, of the rows from `first` on that fit this size, or else of one.
SortBlock pack_measure(const PackSource *source, uint32_t first, size_t most_bytes);

// Fills it, once it has them.
void pack_block(const PackSource *source, SortBlock block);
