// The keys that a job's rows will look for. A key file's other rows need not be loaded or built.
#pragma once

#include "host/backend/backend.h"
#include "host/lookup/key_bounds.h"

// It must not move.
typedef struct AskedKeys {
    KeyTable table;
    KeyBounds bounds;
    KeyIndex *index;
    Backend *cpu;
} AskedKeys;

typedef struct AskedNeedles {
    const Vector *values; // plain, one for each key; they may repeat
    const Type *types;
    uint32_t key_count;
    bool nulls_are_equal;
} AskedNeedles;

// `asked` has only its `cpu`. The needles' values and types outlive it. On failure too, it needs
// asked_keys_close.
MUST_USE bool asked_keys_build(AskedKeys *asked, AskedNeedles needles, Arena *arena, Error *error);
void asked_keys_close(AskedKeys *asked);
