#include "host/lookup/key_bitmap.h"

#include "host/base/threads.h"
#include "host/lookup/whole_column.h"

// A bitmap that fits the cache is the better index however few codes it has.
enum { CACHED_BITS = 1 << 20 };

KeyPiece key_piece_of(KeyItems keys, uint32_t first_row) {
    return (KeyPiece){key_item_code(keys, 0), key_item_code(keys, keys.count - 1), first_row,
                      keys.count, NULL};
}

// How many codes a word has cannot be predicted, so each code stores all of its word so far.
ALWAYS_INLINE bool mark_of_width(const KeyPiece *piece, KeyItems keys, unsigned width) {
    uint32_t *restrict words = piece->bits, bits = 1U << piece->least % RANKED_BITS;
    uint64_t origin = piece->least / RANKED_BITS * RANKED_BITS, end = piece->greatest - origin;
    uint64_t last = piece->least - origin;
    keys.width = width;
    keys.addend -= origin;
    words[0] = bits;
    for (uint32_t i = 1; i < keys.count; i++) {
        uint64_t offset = key_item_code(keys, i);
        TRY(offset > last && offset <= end);
        bits &= -(uint32_t)((offset ^ last) < RANKED_BITS);
        words[offset / RANKED_BITS] = bits |= 1U << offset % RANKED_BITS;
        last = offset;
    }
    return true;
}

bool key_piece_mark(KeyPiece *piece, KeyItems keys) {
    memset(piece->bits, 0, ranked_words(piece->least, piece->greatest) * sizeof *piece->bits);
    return keys.width == 32 ? mark_of_width(piece, keys, 32) : mark_of_width(piece, keys, 64);
}

void key_piece_list(const KeyPiece *piece, uint64_t *codes) {
    uint64_t first = piece->least / RANKED_BITS;
    for (size_t word = 0; word < ranked_words(piece->least, piece->greatest); word++)
        for (uint32_t bits = piece->bits[word]; bits; bits &= bits - 1)
            *codes++ = (first + word) * RANKED_BITS + (unsigned)__builtin_ctz(bits);
}

typedef struct Joining {
    const KeyTable *table;
    const KeyPiece *pieces;
    RankedBits *words;
} Joining;

static size_t word_of(const Joining *joining, uint64_t code) {
    return ranked_words(joining->table->least_code, code) - 1;
}

// The first word in which no earlier piece has a code.
static size_t first_own_word(const Joining *joining, size_t number) {
    return number ? word_of(joining, joining->pieces[number - 1].greatest) + 1 : 0;
}

static void place_piece(void *context, size_t number) {
    const Joining *joining = context;
    const KeyPiece *piece = &joining->pieces[number];
    size_t own = first_own_word(joining, number), first = word_of(joining, piece->least);
    RankedBits *words = joining->words, ranked = {0, piece->first_row};
    for (size_t word = own; word < first; word++)
        words[word] = ranked;
    for (size_t word = first, last = word_of(joining, piece->greatest); word <= last; word++) {
        ranked.bits = piece->bits[word - first];
        ranked.end += (uint32_t)__builtin_popcount(ranked.bits);
        if (word >= own)
            words[word] = ranked;
    }
}

bool key_bitmap_join(KeyTable *table, const KeyPiece *pieces, size_t count, unsigned threads,
                     Arena *arena, Error *error) {
    size_t words = ranked_words(table->least_code, table->greatest_code);
    Joining joining = {table, pieces, ARENA_ARRAY(arena, RankedBits, words + 1, error)};
    TRY(table->ranked = joining.words);
    parallel_each(count, threads, place_piece, &joining);
    for (size_t i = 0; i < count; i++) {
        size_t first = word_of(&joining, pieces[i].least);
        if (first >= first_own_word(&joining, i))
            continue;
        joining.words[first].bits |= pieces[i].bits[0];
        joining.words[first].end += (uint32_t)__builtin_popcount(pieces[i].bits[0]);
    }
    joining.words[words] = (RankedBits){0, table->code_count};
    return true;
}

static KeyItems block_of_codes(const KeyTable *table, size_t number) {
    size_t first = number * BLOCK_ROWS;
    return (KeyItems){table->codes + first, 64,
                      (uint32_t)MIN(table->code_count - first, BLOCK_ROWS), 0, 0};
}

typedef struct Marking {
    const KeyTable *table;
    KeyPiece *pieces;
} Marking;

static void mark_block(void *context, size_t number) {
    const Marking *marking = context;
    key_piece_mark(&marking->pieces[number], block_of_codes(marking->table, number));
}

static bool mark_and_join(KeyTable *table, unsigned threads, Arena *scratch, Arena *arena,
                          Error *error) {
    size_t count = divide_up(table->code_count, BLOCK_ROWS);
    KeyPiece *pieces = ARENA_ARRAY(scratch, KeyPiece, count, error);
    TRY(pieces);
    for (size_t i = 0; i < count; i++) {
        pieces[i] = key_piece_of(block_of_codes(table, i), (uint32_t)(i * BLOCK_ROWS));
        TRY(pieces[i].bits = ARENA_ARRAY(scratch, uint32_t,
                                         ranked_words(pieces[i].least, pieces[i].greatest), error));
    }
    parallel_each(count, threads, mark_block, &(Marking){table, pieces});
    return key_bitmap_join(table, pieces, count, threads, arena, error);
}

bool key_bitmap_pays(const KeyTable *table) {
    uint64_t least = table->least_code, greatest = table->greatest_code;
    return table->code_count && key_bitmap_suits(table) &&
           (greatest - least < CACHED_BITS || codes_are_dense(least, greatest, table->code_count));
}

bool key_bitmap_add(KeyTable *table, unsigned threads, Arena *arena, Error *error) {
    Arena scratch = {.memory = arena->memory};
    bool added = mark_and_join(table, threads, &scratch, arena, error);
    arena_free(&scratch);
    return added;
}

uint32_t key_bitmap_rank(const KeyTable *table, uint64_t code) {
    if (code < table->least_code)
        return 0;
    RankedBits ranked = table->ranked[ranked_words(table->least_code, code) - 1];
    return ranked.end - (uint32_t)__builtin_popcount(ranked.bits >> code % RANKED_BITS);
}
