// A bit for each row of one tile.
#pragma once

#include "host/expr/operand.h"

enum { TILE_WORDS = TILE_ROWS / 64 };

typedef struct TileBits {
    uint64_t words[TILE_WORDS];
} TileBits;

#define FOR_EACH_WORD(word) for (size_t word = 0; (word) < TILE_WORDS; (word)++)

// Visits the rows whose bits are set in word number `word`. `break` does not leave it.
#define FOR_EACH_SET_ROW(row, word, bits)                                                          \
    for (uint64_t unvisited = (bits), row;                                                         \
         unvisited && ((row) = 64 * (word) + (uint64_t)__builtin_ctzll(unvisited), true);          \
         unvisited &= unvisited - 1)

ALWAYS_INLINE void tile_fill(TileBits *bits, bool value) {
    FOR_EACH_WORD (word)
        bits->words[word] = value ? UINT64_MAX : 0;
}

ALWAYS_INLINE bool tile_any(const TileBits *bits) {
    uint64_t any = 0;
    FOR_EACH_WORD (word)
        any |= bits->words[word];
    return any;
}

ALWAYS_INLINE uint32_t tile_popcount(const TileBits *bits) {
    uint32_t count = 0;
    FOR_EACH_WORD (word)
        count += (uint32_t)__builtin_popcountll(bits->words[word]);
    return count;
}

// Writes the numbers of the set rows, ascending, and returns how many.
ALWAYS_INLINE size_t tile_list_rows(const TileBits *bits, uint32_t *rows) {
    size_t count = 0;
    FOR_EACH_WORD (word) {
        if (bits->words[word] == UINT64_MAX) {
            for (uint32_t bit = 0; bit < 64; bit++)
                rows[count + bit] = 64 * (uint32_t)word + bit;
            count += 64;
            continue;
        }
        FOR_EACH_SET_ROW (row, word, bits->words[word])
            rows[count++] = (uint32_t)row;
    }
    return count;
}

// How many of `rows` rows lie in tile number `tile`.
ALWAYS_INLINE size_t rows_in_tile(size_t rows, size_t tile) {
    return MIN(rows - MIN(rows, tile * TILE_ROWS), TILE_ROWS);
}

// One tile of a bitmap of `rows` rows, without its tail. A NULL bitmap has every row set.
ALWAYS_INLINE void tile_of_bitmap(const uint64_t *bitmap, size_t rows, size_t tile,
                                  TileBits *restrict bits) {
    size_t count = rows_in_tile(rows, tile);
    if (bitmap && count) {
        FOR_EACH_WORD (word)
            bits->words[word] = bitmap[tile * TILE_WORDS + word];
    } else {
        tile_fill(bits, true);
    }
    if (count < TILE_ROWS)
        bitmap_fill(bits->words, count, TILE_ROWS - count, false);
}
