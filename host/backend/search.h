// Finding rows' keys in a table. A key becomes a 64-bit code, which an index finds among the
// table's sorted codes. One number is its own code. Any other key is hashed, and the hash only
// narrows the search to a run of the table's rows, in which whole keys are compared.
#pragma once

#include "host/expr/value_ops.h"

#define NO_ROW UINT32_MAX

typedef enum Match {
    MATCH_MEMBER, // only whether an equal key is there
    MATCH_EQUAL,  // the row with an equal key
    MATCH_FLOOR,  // the row with the greatest last key not above the needle's; the others are equal
} Match;

enum { RANKED_BITS = 32 };

// A word of a bitmap of codes, in which code c is bit c % RANKED_BITS.
typedef struct __attribute__((aligned(8))) RankedBits {
    uint32_t bits;
    uint32_t end; // how many codes lie before these or among them
} RankedBits;

// Its keys have the needles' types. They hold no NULL or NaN, unless it says that those match.
typedef struct KeyTable {
    Match match;
    bool hashed;
    // Ascending and distinct, perhaps none. Only for MATCH_MEMBER when it is not hashed, they come
    // in any order, with repeats, and the backend may reorder them.
    uint64_t *codes;
    uint32_t code_count;
    uint64_t least_code;
    uint64_t greatest_code;
    // The table's rows in order of code, then key. Hashed, code number i has those from
    // `run_starts[i]` to `run_starts[i + 1]`; else it has the i-th. NULL for that same case, and
    // may be NULL without hashing or ends if code number i has row i.
    const uint32_t *rows;
    uint32_t row_count;
    const uint32_t *run_starts;
    const Operand *keys; // plain, by row; only if hashed
    uint32_t key_count;
    const Operand *ends; // optional, by row: a needle above it has no match; a NULL is no end
    // Optional, by row: the range to try next for a needle above that end, or NO_ROW.
    const uint32_t *enclosing;
    uint32_t enclosing_count;
    // Optional, for MATCH_EQUAL of one number; `codes` may then be NULL. It has the words from the
    // least code's to the greatest's, and then one without bits.
    const RankedBits *ranked;
    bool matches_nulls; // only if hashed: in its exact keys NULL equals NULL, and NaN equals NaN
} KeyTable;

// How many of the first keys must equal their needles.
SHARED_INLINE uint32_t exact_key_count(const KeyTable *table) {
    return table->key_count - (table->match == MATCH_FLOOR);
}

SHARED_INLINE bool key_matches_nulls(const KeyTable *table, uint32_t key) {
    return table->matches_nulls && key < exact_key_count(table);
}

// Such a table's codes come in any order, and it has no rows.
static inline bool is_set_of_numbers(const KeyTable *table) {
    return table->match == MATCH_MEMBER && !table->hashed;
}

SHARED_INLINE size_t ranked_words(uint64_t least, uint64_t greatest) {
    return greatest / RANKED_BITS - least / RANKED_BITS + 1;
}

// A table's bitmap, as a search holds it.
typedef struct RankedCodes {
    const RankedBits *words;
    uint64_t first_word;
    uint64_t count;
} RankedCodes;

static inline RankedCodes ranked_codes_of(const KeyTable *table) {
    RankedCodes index = {table->ranked, table->least_code / RANKED_BITS,
                         ranked_words(table->least_code, table->greatest_code)};
    return index;
}

// For a code outside the bitmap, the word without bits.
SHARED_INLINE const RankedBits *ranked_word(RankedCodes index, uint64_t code) {
    return index.words + MIN(code / RANKED_BITS - index.first_word, index.count);
}

// A column that a search adds, as codes.
typedef struct SearchOutput {
    const void *code_of_row; // all ones for NULL; if it is NULL, a row's code is its number
    void *codes;             // 0 where NULL
    uint64_t *validity;      // its tail is zero
    uint8_t width;           // of both kinds of code: 8, 16 or 32 bits
} SearchOutput;

static inline size_t output_bytes(const SearchOutput *output, uint32_t rows) {
    return round_up(rows, TILE_ROWS) * output->width / 8;
}

// That of a row of the table, or NO_ROW for NULL.
SHARED_INLINE uint32_t output_code(const SearchOutput *output, uint32_t match) {
    if (!output->code_of_row)
        return match;
    uint32_t code = (uint32_t)array_code(output->code_of_row, output->width, match);
    return code == NO_ROW >> (32 - output->width) ? NO_ROW : code;
}

SHARED_INLINE void store_code(void *codes, unsigned width, uint32_t row, uint32_t code) {
    if (width == 8)
        ((uint8_t *)codes)[row] = (uint8_t)code;
    else if (width == 16)
        ((uint16_t *)codes)[row] = (uint16_t)code;
    else
        ((uint32_t *)codes)[row] = code;
}

SHARED_INLINE void output_store(const SearchOutput *output, uint32_t row, uint32_t code) {
    store_code(output->codes, output->width, row, code == NO_ROW ? 0 : code);
}

typedef struct SearchTask {
    uint32_t rows;
    const uint64_t *within; // the rows to look for, or NULL for all; the others have no match
    const Operand *needles; // one for each key
    uint64_t *found;        // its tail is zero
    const SearchOutput *outputs;
    uint32_t output_count; // none for MATCH_MEMBER
} SearchTask;

static inline bool search_task_is_sound(const KeyTable *table, const SearchTask *task) {
    return task->output_count == 0 || table->match != MATCH_MEMBER;
}

// How operand_load gives the values of a domain.
SHARED_INLINE unsigned domain_kind(unsigned domain) {
    if (domain == DOMAIN_INTEGER)
        return VALUE_WIDE;
    return domain == DOMAIN_REAL ? VALUE_REAL : VALUE_TEXT;
}

SHARED_INLINE unsigned operand_kind(const Operand *operand) {
    return domain_kind(operand->domain);
}

#define SIGN_BIT ((uint64_t)1 << 63)

// Codes that ascend as the doubles do, with -0.0 just below 0.0.
SHARED_INLINE uint64_t real_order_code(uint64_t bits) {
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

// One value for both zeros, and one for every NaN.
SHARED_INLINE Value real_canonical(Value value) {
    double real = value_real(value);
    return value_of_real(real == real ? real + 0.0 : (double)NAN);
}

// The code of a number of at most 64 bits. Codes ascend as the numbers do.
SHARED_INLINE uint64_t number_code(const Operand *operand, Value value) {
    if (operand->domain == DOMAIN_REAL)
        return real_order_code(real_canonical(value).low);
    return operand->is_signed ? value.low ^ SIGN_BIT : value.low;
}

SHARED_INLINE uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93ULL;
    return hash ^ hash >> 32;
}

// Adds a value, as operand_load gives it, to a key's hash, which starts at 0.
SHARED_INLINE uint64_t hash_value(uint64_t hash, unsigned kind, Value value) {
    if (kind == VALUE_REAL)
        return hash_mix(hash, real_canonical(value).low);
    if (kind != VALUE_TEXT)
        return hash_mix(hash + value.high, value.low);
    uint64_t size = text_size(value);
    hash = hash_mix(hash, size + 1);
    for (uint64_t at = 0; at < size; at += 8)
        hash = hash_mix(hash, text_word(text_bytes(value) + at, size - at));
    return hash;
}

// False if the key holds a NULL or a NaN that matches nothing. Any other NULL hashes as zero does.
SHARED_INLINE bool key_code(const KeyTable *table, const Operand *keys, uint32_t row,
                            uint64_t *code) {
    *code = 0;
    for (uint32_t i = 0; i < table->key_count; i++) {
        Value value = operand_load(keys + i, row);
        if ((value.flags || (keys[i].domain == DOMAIN_REAL && isnan(value_real(value)))) &&
            !key_matches_nulls(table, i))
            return false;
        if (!table->hashed)
            *code = number_code(keys, value);
        else if (i < exact_key_count(table))
            *code = hash_value(*code, operand_kind(keys + i), value);
    }
    return true;
}

// 0 for equal keys. Otherwise its sign orders them, and its size is the number, from 1, of the
// first column that differs. NaN comes after the numbers, and NULL last.
SHARED_INLINE int key_order(const Operand *a, uint32_t a_row, const Operand *b, uint32_t b_row,
                            uint32_t key_count) {
    for (uint32_t i = 0; i < key_count; i++) {
        unsigned kind = operand_kind(a + i);
        Value left = operand_load(a + i, a_row), right = operand_load(b + i, b_row);
        if (left.flags != right.flags)
            return right.flags ? -(int)(i + 1) : (int)(i + 1);
        if (kind == VALUE_REAL) {
            left.low = number_code(a + i, left) ^ SIGN_BIT;
            right.low = number_code(b + i, right) ^ SIGN_BIT;
            kind = VALUE_NARROW;
        }
        if (!value_equal(kind, left, right))
            return value_less(kind, left, right) ? -(int)(i + 1) : (int)(i + 1);
    }
    return 0;
}

SHARED_INLINE uint32_t match_in_run(const KeyTable *table, const Operand *needles, uint32_t row,
                                    uint32_t run) {
    uint32_t match = NO_ROW;
    for (uint32_t first = table->run_starts[run], end = table->run_starts[run + 1]; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        int order = key_order(needles, row, table->keys, table->rows[middle], table->key_count);
        if (order == 0)
            return table->rows[middle];
        if (order < 0) {
            end = middle;
            continue;
        }
        first = middle + 1;
        bool is_floor = table->match == MATCH_FLOOR && order == (int)table->key_count;
        match = is_floor ? table->rows[middle] : NO_ROW;
    }
    return match;
}

// The last range to start, from `match` back, that holds the needle; or NO_ROW.
SHARED_INLINE uint32_t range_holding(const KeyTable *table, uint32_t match, Value needle) {
    while (match != NO_ROW) {
        Value end = operand_load(table->ends, match);
        if (end.flags || value_less_equal(operand_kind(table->ends), needle, end))
            break;
        match = table->enclosing ? table->enclosing[match] : NO_ROW;
    }
    return match;
}

// The row that matches, or NO_ROW, given how many of the table's codes are at most the needle's,
// and whether the last of them equals it. Any row stands for a member.
SHARED_INLINE uint32_t key_match(const KeyTable *table, const Operand *needles, uint32_t row,
                                 uint32_t rank, bool equal) {
    if (!equal && (rank == 0 || table->hashed || table->match != MATCH_FLOOR))
        return NO_ROW;
    if (!table->rows)
        return rank - 1;
    uint32_t match =
        table->hashed ? match_in_run(table, needles, row, rank - 1) : table->rows[rank - 1];
    if (match == NO_ROW || !table->ends)
        return match;
    return range_holding(table, match, operand_load(needles + table->key_count - 1, row));
}
