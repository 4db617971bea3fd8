// The CPU's index of a table's codes, and searching it a tile at a time.
#pragma once

#include "host/backend/backend.h"
#include "host/cpu/registers.h"

enum { LINE_CODES = 8 };

// A cache line of a hash set, filled from its first slot. It holds offsets from the least code, so
// 0 can mean an empty slot, and a needle that equals it is a member all the same.
typedef struct SetBucket {
    uint64_t slots[LINE_CODES];
} SetBucket;

// One of the equal parts of a table's span. Its slots cover just its own codes, and are about as
// many, so that neither a far outlier nor the uneven codes of floats crowd a few slots.
typedef struct Region {
    uint64_t least_code;
    uint32_t first_slot;
    uint32_t shift;
} Region;

// A table that has codes has one of `members`, `buckets` and `directory`.
typedef struct CpuIndex {
    const KeyTable *table;
    uint64_t span; // from the least code to the greatest

    uint64_t *members; // a bit for each offset, and a zero after the last

    SetBucket *buckets; // what a full one has no room for is in the next
    uint32_t bucket_count;

    uint32_t *directory; // how many codes lie in the slots before each
    Region *regions;     // and one after the last
    unsigned region_shift;
    bool rows_ascend; // the i-th code is that of row i
    // Optional, for MATCH_FLOOR where each hashed run has one value of all keys but the last, a
    // number: the code of that number for each of the table's `rows`.
    uint64_t *last_codes;

    uint32_t *filter;      // optional: a Bloom filter, with all of a code's bits in one word
    unsigned filter_shift; // from a filter_hash to its word
    Arena arena;
} CpuIndex;

// It never descends as the code, which is at least the table's least, ascends.
ALWAYS_INLINE uint32_t directory_slot(const CpuIndex *index, uint64_t code) {
    uint64_t offset = MIN(code - index->table->least_code, index->span);
    const Region *region = index->regions + (offset >> index->region_shift);
    uint64_t step = (MAX(code, region->least_code) - region->least_code) >> region->shift;
    return region->first_slot + (uint32_t)MIN(step, region[1].first_slot - region->first_slot - 1);
}

ALWAYS_INLINE uint64_t offset_hash(uint64_t offset) {
    uint64_t hash = (offset ^ offset >> 32) * 0x9E3779B97F4A7C15ULL;
    return (hash ^ hash >> 29) * 0xD6E8FEB86659FD93ULL;
}

ALWAYS_INLINE uint64_t hash_place(uint64_t hash, uint32_t places) {
    return (hash >> 32) * places >> 32;
}

// In 32-bit steps, of which a register does twice as many.
ALWAYS_INLINE uint32_t filter_hash(uint64_t code) {
    uint32_t hash = (uint32_t)(code >> 32) * 0x85EBCA77U;
    hash = ((uint32_t)code + (hash ^ hash >> 15)) * 0x9E3779B1U;
    return (hash ^ hash >> 15) * 0xC2B2AE3DU;
}

// The place in its word of one of a code's three bits.
ALWAYS_INLINE uint32_t filter_bit(uint32_t hash, unsigned number) {
    return hash * 0x27D4EB2FU >> (27 - 5 * number) & 31;
}

// The rows of a tile that may still have a match, in order.
typedef struct Candidates {
    uint32_t rows[TILE_ROWS];  // within the tile
    uint64_t codes[TILE_ROWS]; // of their keys
    uint32_t ranks[TILE_ROWS]; // how many of the table's codes are at most theirs
    size_t count;
} Candidates;

// They take the codes of a tile's `live` rows, and need a table that has codes.
typedef struct ProbeKernels {
    // With a filter: clears most of the rows whose codes are not there.
    void (*filter)(const CpuIndex *index, const uint64_t *codes, TileBits *live);
    // Without a directory: clears the rows that are not members.
    void (*members)(const CpuIndex *index, const uint64_t *codes, TileBits *live);
    // With one: clears the rows whose rank is 0, and lists the others.
    void (*rank)(const CpuIndex *index, const uint64_t *codes, TileBits *live, Candidates *out);
    // With `last_codes`: given each candidate's run in `ranks` and its last key in `codes`, makes
    // its rank the number of the table's rows up to its floor in that run.
    void (*rank_in_runs)(const CpuIndex *index, Candidates *candidates);
} ProbeKernels;

typedef struct SearchKernels {
    bool (*search)(const CpuIndex *index, const SearchTask *task, Arena *scratch, Error *error);
} SearchKernels;

ISA_DECLARE(ProbeKernels, probe_kernels)
ISA_DECLARE(SearchKernels, search_kernels)

MUST_USE KeyIndex *cpu_open_index(Backend *backend, const KeyTable *table, Error *error);
void cpu_close_index(KeyIndex *index);
