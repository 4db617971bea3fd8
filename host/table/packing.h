// Bit-packed tiles, laid out so that a warp's loads coalesce and the CPU's vectorise.
//
// A tile of `width`-bit codes is `width` rows of 32 words, a word for each lane. A lane's 32 codes
// (those of rows lane, lane + 32, ...) fill its words from the least significant bit of the first.
// Wider than 32 bits, the tile is two such planes: the low 32 bits of every code, then the rest.
#pragma once

#include "host/base/isa.h"
#include "host/table/bitmap.h"

SHARED_INLINE size_t packed_tile_words(unsigned width) {
    return (size_t)width * TILE_LANES;
}

SHARED_INLINE size_t packed_bytes(size_t rows, unsigned width) {
    return tile_count(rows) * packed_tile_words(width) * sizeof(uint32_t);
}

// One code of a plane that is 1 to 32 bits wide.
SHARED_INLINE uint32_t plane_code(const uint32_t *plane, unsigned width, unsigned row) {
    unsigned bit = row / TILE_LANES * width;
    const uint32_t *word = plane + (bit / 32 * TILE_LANES + row % TILE_LANES);
    uint32_t code = word[0] >> (bit % 32);
    if (bit % 32 + width > 32)
        code |= word[TILE_LANES] << (32 - bit % 32);
    return code & (~0U >> (32 - width));
}

// One code of a run of tiles that are 0 to 64 bits wide.
SHARED_INLINE uint64_t packed_code(const uint32_t *tiles, unsigned width, uint32_t row) {
    if (width == 0)
        return 0;
    const uint32_t *tile = tiles + row / TILE_ROWS * packed_tile_words(width);
    row %= TILE_ROWS;
    if (width <= 32)
        return plane_code(tile, width, row);
    return tile[row] | (uint64_t)plane_code(tile + TILE_ROWS, width - 32, row) << 32;
}

// Each takes one whole tile. Codes must fit in `width`: at most 32 bits, or 64 for the wide forms.
typedef struct PackingKernels {
    void (*pack)(const uint32_t *codes, unsigned width, uint32_t *tile);
    void (*unpack)(const uint32_t *tile, unsigned width, uint32_t *codes);
    void (*pack_wide)(const uint64_t *codes, unsigned width, uint32_t *tile);
    void (*unpack_wide)(const uint32_t *tile, unsigned width, uint64_t *codes);
} PackingKernels;

ISA_DECLARE(PackingKernels, packing_kernels)
