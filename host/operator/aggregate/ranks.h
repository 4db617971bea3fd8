// Finds the codes that have some ranks among a group's, without sorting them all.
#pragma once

#include "host/operator/aggregate/collector.h"

// An item is one word, which is a code; or else this, which stands for `weight` equal codes.
typedef struct WeightedCode {
    uint64_t low;
    uint64_t high;
    uint64_t weight; // positive, and those of a group add up to less than 2^63
} WeightedCode;

enum { WEIGHTED_WORDS = sizeof(WeightedCode) / sizeof(uint64_t) };

typedef struct Ranks {
    const uint64_t *wanted; // ascending, from 0
    Uint128 *found;         // for each of those
    size_t count;
} Ranks;

// What some items hold.
typedef struct CodeSpread {
    uint64_t codes;
    Uint128 least;
    Uint128 greatest;
} CodeSpread;

// How many codes they stand for.
uint64_t count_codes(const uint64_t *items, size_t count, size_t item_words);

// It overwrites the items, and as many words at `spare`.
void select_ranks(uint64_t *items, size_t count, size_t item_words, uint64_t *spare, Ranks ranks);

// The same two steps for a large group.
MUST_USE bool measure_large_group(const LargeGroup *group, Arena *scratch, CodeSpread *range,
                                  Error *error);
MUST_USE bool select_large_ranks(const LargeGroup *group, CodeSpread range, Ranks ranks,
                                 Arena *scratch, Error *error);
