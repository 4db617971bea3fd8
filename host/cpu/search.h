// The CPU's index of a key table's codes, and searching it a tile at a time. It is one of:
//   - a bitmap, for a set of numbers that lie close together;
//   - a hash set with a cache line for each bucket, for any other set of numbers;
//   - the table's own bitmap with ranks, if it has one;
//   - a directory over the sorted codes, for any other table. Interpolation takes a code to one
//     cache line of the directory, and to a 15-bit *digit*, its position within that line's range.
//     Comparing it with the line's digits gives the code's rank, mostly without reading a code.
// Those that are not bitmaps mostly have a Bloom filter in front. Each step is done for all of a
// tile's rows before the next, so that their cache misses overlap.
#pragma once

#include "host/backend/backend.h"
#include "host/cpu/registers.h"

enum { LINE_CODES = 8, CODES_PER_BUCKET = LINE_CODES / 2 };

#define NO_BUCKET UINT32_MAX

// A cache line of a hash set, filled from its first slot. It holds offsets from the least code, so
// 0 can mean an empty slot, and a needle that equals it is a member all the same.
typedef struct SetBucket {
    uint64_t slots[LINE_CODES];
} SetBucket;

enum { LINE_DIGITS = 30, NO_DIGIT = INT16_MAX };

// A cache line of a directory. Digits ascend as its first codes do, so a needle needs the codes
// themselves only if its own digit ties with one, or passes all of a full line's.
typedef struct DirectoryLine {
    uint32_t first; // how many codes lie in the lines before
    int16_t digits[LINE_DIGITS];
} DirectoryLine;

// One of the equal parts of a table's span. Its lines cover just its own codes, and are in step
// with their number, so that neither a far outlier nor the uneven codes of floats crowd a few
// lines.
typedef struct Region {
    uint64_t least_code;
    uint32_t first_line;
    uint32_t shift; // from a code's distance to its step
    uint32_t last_step;
    uint32_t step_size; // in 2^-32 lines
} Region;

// A table that has codes and is not `ranked` has one of `members`, `buckets` and `directory`.
typedef struct CpuIndex {
    const KeyTable *table;
    uint64_t span; // from the least code to the greatest

    uint64_t *members; // a bit for each offset, and a zero after the last

    SetBucket *buckets; // what a full one has no room for is in the next
    uint32_t bucket_count;

    DirectoryLine *directory; // and one after the last
    Region *regions;
    unsigned region_shift;
    // Optional, for MATCH_FLOOR where each hashed run has one value of all keys but the last, a
    // number: the code of that number for each of the table's `rows`.
    uint64_t *last_codes;

    uint32_t *filter;      // optional: a Bloom filter, with all of a code's bits in one word
    unsigned filter_shift; // from a code_hash to its word
    Arena arena;
} CpuIndex;

typedef struct DirectoryPlace {
    uint32_t line;
    int16_t digit;
} DirectoryPlace;

// Monotonic: a greater code never gets an earlier place. The code is at least the table's least.
ALWAYS_INLINE DirectoryPlace directory_place(const CpuIndex *index, uint64_t code) {
    uint64_t offset = MIN(code - index->table->least_code, index->span);
    const Region *region = index->regions + (offset >> index->region_shift);
    uint64_t step = (MAX(code, region->least_code) - region->least_code) >> region->shift;
    uint64_t place = MIN(step, region->last_step) * region->step_size;
    return (DirectoryPlace){region->first_line + (uint32_t)(place >> 32),
                            (int16_t)((place & UINT32_MAX) * NO_DIGIT >> 32)};
}

ALWAYS_INLINE uint32_t hash_place(uint32_t hash, uint32_t places) {
    return (uint32_t)((uint64_t)hash * places >> 32);
}

// In 32-bit steps, of which a register does twice as many.
ALWAYS_INLINE uint32_t code_hash(uint64_t code) {
    uint32_t hash = (uint32_t)(code >> 32) * 0x85EBCA77U;
    hash = ((uint32_t)code + (hash ^ hash >> 15)) * 0x9E3779B1U;
    return (hash ^ hash >> 15) * 0xC2B2AE3DU;
}

// The place in its word of one of a code's three bits.
ALWAYS_INLINE uint32_t filter_bit(uint32_t hash, unsigned number) {
    return hash * 0x27D4EB2FU >> (27 - 5 * number) & 31;
}

ALWAYS_INLINE uint32_t filter_bits(uint32_t hash) {
    return 1U << filter_bit(hash, 0) | 1U << filter_bit(hash, 1) | 1U << filter_bit(hash, 2);
}

static inline size_t filter_words(const CpuIndex *index) {
    return (size_t)1 << (32 - index->filter_shift);
}

typedef struct CodeList {
    const uint64_t *items;
    size_t count;
} CodeList;

// Rows that may still have a match, in order.
typedef struct Candidates {
    uint32_t rows[TILE_ROWS];  // within their tile; for a set, within the task
    uint64_t codes[TILE_ROWS]; // of their keys
    uint32_t ranks[TILE_ROWS]; // how many of the table's codes are at most theirs
    size_t count;
} Candidates;

// They take the codes of a tile's `live` rows, and need a table that has codes.
typedef struct ProbeKernels {
    // With a filter: clears most of the rows whose codes are not there.
    void (*filter)(const CpuIndex *index, const uint64_t *codes, TileBits *live);
    // Without a directory: clears the rows that are not known to be members. Those that need the
    // buckets wait for the rows of more tiles, so that many reads overlap, and then members are set
    // in `found`.
    void (*members)(const CpuIndex *index, const uint64_t *codes, TileBits *live, size_t tile,
                    Candidates *waiting, uint64_t *found);
    void (*end_waiting)(const CpuIndex *index, Candidates *waiting, uint64_t *found);
    // With one: clears the rows whose rank is 0, and lists the others.
    void (*rank)(const CpuIndex *index, const uint64_t *codes, TileBits *live, Candidates *out);
    // With `last_codes`: given each candidate's run in `ranks` and its last key in `codes`, makes
    // its rank the number of the table's rows up to its floor in that run.
    void (*rank_in_runs)(const CpuIndex *index, Candidates *candidates);
    // Adds codes to the buckets and the filter. False if some were left out of the buckets, for
    // want of room before bucket number `end`; with NO_BUCKET they go round.
    bool (*insert)(const CpuIndex *index, CodeList codes, uint32_t end);
} ProbeKernels;

typedef struct SearchKernels {
    bool (*search)(const CpuIndex *index, const SearchTask *task, Arena *scratch, Error *error);
} SearchKernels;

ISA_DECLARE(ProbeKernels, probe_kernels)
ISA_DECLARE(SearchKernels, search_kernels)

// Needs the filter's shift. It reorders the table's codes.
MUST_USE bool build_hash_set(CpuIndex *index, unsigned threads, Error *error);

MUST_USE KeyIndex *cpu_open_index(Backend *backend, const KeyTable *table, Error *error);
void cpu_close_index(KeyIndex *index);
