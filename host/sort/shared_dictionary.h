// One dictionary for a column of all the chunks that a sorter gets. Entries are only added, and a
// copy of `entries` stays valid as it grows.
#pragma once

#include "host/table/vector.h"

// All zero is empty.
typedef struct SharedDictionary {
    Vector entries;  // distinct, and the first is empty
    uint32_t *slots; // open addressing: an entry's number plus one
    size_t entry_room;
    size_t byte_room;
    bool is_full; // it takes no more, and gives no codes
} SharedDictionary;

// What all of a sorter's dictionaries may have.
typedef struct DictionaryAllowance {
    uint32_t most_entries; // each
    size_t bytes;          // that are left
    Arena *arena;
} DictionaryAllowance;

// Gives the code of each row of a plain vector without NULLs, unless that leaves it full.
MUST_USE bool shared_dictionary_add(SharedDictionary *dictionary, const Vector *texts,
                                    DictionaryAllowance *allowance, uint32_t *codes, Error *error);
