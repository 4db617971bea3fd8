// A record's place in the order, spelled as a series of 64-bit words.
//
// Each key takes just the bits that its values' range needs, after a bit for NULL if it has any,
// and the keys' bits run on from word to word. Dates within ten years and then ids below a million
// make one word of 12 + 20 bits. Text that always has a code goes by its entry's rank. Other text
// has words of its own, with seven bytes in each.
#pragma once

#include "host/sort/record.h"

typedef struct WordPart WordPart;

typedef struct KeyWord {
    const WordPart *parts;
    size_t part_count;
    unsigned bits;
} KeyWord;

typedef struct KeyWords {
    const SortLayout *layout;
    KeyWord *words;
    size_t count;
} KeyWords;

// Which word.
typedef struct WordDepth {
    size_t word;
    size_t text_offset;
} WordDepth;

// For a sort of `rows` records by the layout's first `key_count` keys.
MUST_USE bool key_words_plan(const SortLayout *layout, size_t key_count, size_t rows, Arena *arena,
                             KeyWords *words, Error *error);

// The word of each record. Their words before it are equal.
void key_words_spell(const KeyWords *words, WordDepth depth, SortList list, uint64_t *out);

// Where records that have this word at this depth can differ next.
WordDepth key_words_after(const KeyWords *words, WordDepth depth, uint64_t word);

// Whether records that share the word at this depth tie for good.
bool key_words_end_at(const KeyWords *words, WordDepth depth);
