#include "host/table/packing.h"

#include "host/table/lanes.h"

ALWAYS_INLINE void pack_plane(const uint32_t *restrict codes, unsigned width,
                              uint32_t *restrict plane) {
#pragma GCC unroll 1
    for (unsigned lane = 0; lane < TILE_LANES; lane += REGISTER_LANES) {
        Lanes word = {0};
#pragma GCC unroll UNROLLED_STEPS
        for (unsigned step = 0; step < TILE_STEPS; step++) {
            unsigned shift = step * width % 32;
            Lanes code = lanes_load(codes + lane + step * TILE_LANES);
            word |= code << shift;
            if (shift + width >= 32) {
                lanes_store(plane + lane + (size_t)(step * width / 32) * TILE_LANES, word);
                word = shift + width > 32 ? code >> (32 - shift) : (Lanes){0};
            }
        }
    }
}

ALWAYS_INLINE void unpack_plane(const uint32_t *restrict plane, unsigned width,
                                uint32_t *restrict codes) {
#pragma GCC unroll 1
    for (unsigned lane = 0; lane < TILE_LANES; lane += REGISTER_LANES) {
#pragma GCC unroll UNROLLED_STEPS
        for (unsigned step = 0; step < TILE_STEPS; step++) {
            unsigned shift = step * width % 32;
            const uint32_t *words = plane + lane + (size_t)(step * width / 32) * TILE_LANES;
            Lanes code = lanes_load(words) >> shift;
            if (shift + width > 32)
                code |= lanes_load(words + TILE_LANES) << (32 - shift);
            lanes_store(codes + lane + step * TILE_LANES, code & (uint32_t)low_bits(width));
        }
    }
}

#define PACK_CASE(width)                                                                           \
    case width: pack_plane(codes, width, tile); break;
#define UNPACK_CASE(width)                                                                         \
    case width: unpack_plane(tile, width, codes); break;

static void pack(const uint32_t *codes, unsigned width, uint32_t *tile) {
    switch (width) {
        FOR_EACH_PLANE_WIDTH(PACK_CASE)
    default: break;
    }
}

static void unpack(const uint32_t *tile, unsigned width, uint32_t *codes) {
    switch (width) {
        FOR_EACH_PLANE_WIDTH(UNPACK_CASE)
    default: memset(codes, 0, TILE_ROWS * sizeof *codes);
    }
}

static void pack_wide(const uint64_t *restrict codes, unsigned width, uint32_t *restrict tile) {
    _Alignas(REGISTER_BYTES) uint32_t last_plane[TILE_ROWS];
    if (width <= 32) {
        for (unsigned row = 0; row < TILE_ROWS; row++)
            last_plane[row] = (uint32_t)codes[row];
        pack(last_plane, width, tile);
        return;
    }
    for (unsigned row = 0; row < TILE_ROWS; row++) {
        tile[row] = (uint32_t)codes[row];
        last_plane[row] = (uint32_t)(codes[row] >> 32);
    }
    pack(last_plane, width - 32, tile + TILE_ROWS);
}

static void unpack_wide(const uint32_t *restrict tile, unsigned width, uint64_t *restrict codes) {
    _Alignas(REGISTER_BYTES) uint32_t last_plane[TILE_ROWS];
    if (width <= 32) {
        unpack(tile, width, last_plane);
        for (unsigned row = 0; row < TILE_ROWS; row++)
            codes[row] = last_plane[row];
        return;
    }
    unpack(tile + TILE_ROWS, width - 32, last_plane);
    for (unsigned row = 0; row < TILE_ROWS; row++)
        codes[row] = tile[row] | (uint64_t)last_plane[row] << 32;
}

const PackingKernels ISA_NAME(packing_kernels) = {pack, unpack, pack_wide, unpack_wide};
