// Numbers that lie close together are looked up in a bitmap with ranks: KeyTable.ranked. It is
// joined from pieces, each of which a thread marks by itself.
#pragma once

#include "host/backend/search.h"

// Plain integers of 32 or 64 bits. A code is (item ^ flips) + addend.
typedef struct KeyItems {
    const void *items;
    unsigned width;
    uint32_t count; // not 0
    uint64_t flips;
    uint64_t addend;
} KeyItems;

static inline uint64_t key_item_code(KeyItems keys, uint32_t i) {
    return (array_code(keys.items, keys.width, i) ^ keys.flips) + keys.addend;
}

// The codes of some consecutive rows.
typedef struct KeyPiece {
    uint64_t least;
    uint64_t greatest;
    uint32_t first_row;
    uint32_t count;
    uint32_t *bits; // from the word of the least code, as in KeyTable.ranked
} KeyPiece;

// Whether a bitmap takes no more than `count` codes themselves.
static inline bool codes_are_dense(uint64_t least, uint64_t greatest, uint64_t count) {
    enum { MOST_BITS_PER_CODE = 32 };
    return greatest - least < count * MOST_BITS_PER_CODE;
}

// Whether a table of this kind can have one.
static inline bool key_bitmap_suits(const KeyTable *table) {
    return table->match == MATCH_EQUAL && !table->hashed && !table->ends;
}

// Takes its bounds from the first key and the last, which is not less. The caller allocates `bits`.
KeyPiece key_piece_of(KeyItems keys, uint32_t first_row);

// False if the keys do not ascend strictly.
bool key_piece_mark(KeyPiece *piece, KeyItems keys);

// The reverse.
void key_piece_list(const KeyPiece *piece, uint64_t *codes);

// The pieces ascend, and hold all the table's codes. It has their bounds already.
MUST_USE bool key_bitmap_join(KeyTable *table, const KeyPiece *pieces, size_t count,
                              unsigned threads, Arena *arena, Error *error);

// Whether a bitmap is the better index for a table that has its count and its bounds.
bool key_bitmap_pays(const KeyTable *table);

// Gives a finished table that has codes a bitmap beside them.
MUST_USE bool key_bitmap_add(KeyTable *table, unsigned threads, Arena *arena, Error *error);

// How many of such a table's codes are below this one, which is at most the greatest.
uint32_t key_bitmap_rank(const KeyTable *table, uint64_t code);
