// The form in which a counter holds keys, and the way there and back.
//
// Each key has a 64-bit tag. That of one number of up to 64 bits is its code, which says it all.
// Any other key is spelled out in words, and its tag is their hash.
#pragma once

#include "host/backend/counter.h"
#include "host/base/buffer.h"
#include "host/cpu/registers.h"

bool keys_are_spelled(const CounterShape *shape);

// A spelling starts with 32 bits of length and a NULL bit for each column. Every other column
// follows: a number in one word or two, or text as its size and its bytes, padded with zeros.
ALWAYS_INLINE size_t spelling_words(const uint64_t *spelling) {
    return (uint32_t)spelling[0];
}

// Up to a tile's worth.
typedef struct Keys {
    size_t count;
    const uint64_t *tags;
    const uint64_t *const *spellings; // if the shape's keys are spelled
} Keys;

// Where keys are made. Each use overwrites the last.
typedef struct Speller {
    const CounterShape *shape;
    const LoadKernels *load;
    Register *columns; // one for each
    Buffer words;
    uint64_t tags[TILE_ROWS];
    const uint64_t *spellings[TILE_ROWS];
} Speller;

void speller_load(Speller *speller, const Operand *columns, size_t tile);

// Makes the keys of the listed rows of the loaded tile. A key that is not spelled must not be NULL.
MUST_USE bool spell_rows(Speller *speller, const Operand *columns, const uint32_t *rows,
                         size_t count, Error *error);

// The `count` keys that were made last.
static inline Keys spelled_keys(const Speller *speller, size_t count) {
    return (Keys){count, speller->tags,
                  keys_are_spelled(speller->shape) ? speller->spellings : NULL};
}

Scalar number_of_tag(Type type, uint64_t tag);

// Reads a spelling, column after column. `(SpellingReader){spelling}` is at the start.
typedef struct SpellingReader {
    const uint64_t *spelling;
    size_t words_read; // after the NULL bits
} SpellingReader;

// False for NULL. Text points into the spelling.
bool spelling_read(SpellingReader *reader, const CounterShape *shape, uint32_t column,
                   Scalar *value);

// The inverse of real_order_code.
double real_of_order_code(uint64_t code);
