// The distinct payloads of a dictionary that is being written, numbered in the order they came.
#pragma once

#include "host/base/arena.h"

// `(EntrySet){.arena.memory = memory}` is empty.
typedef struct EntrySet {
    Arena arena;
    Text *entries;
    size_t count;
    uint32_t *slots; // an entry's number plus 1, or 0
    size_t slot_count;
    char *room; // for the entries' bytes
    size_t room_size;
} EntrySet;

// Finds the entry, or adds a copy of it.
MUST_USE bool entry_set_add(EntrySet *set, Text entry, uint32_t *number, Error *error);

// Leaves it empty and usable.
void entry_set_free(EntrySet *set);
