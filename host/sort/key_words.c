#include "host/sort/key_words.h"

#include <stdlib.h>

#include "host/table/decode.h"

enum { WORD_BITS = 64, TEXT_GOES_ON = KEYED_BYTES + 1 };

typedef enum PartKind { PART_IS_NULL, PART_NUMBER, PART_RANK, PART_TEXT } PartKind;

// Some bits of a key's distance from the value that comes first.
struct WordPart {
    PartKind kind;
    const RecordField *field;
    bool descends;
    unsigned shift;
    unsigned bits;
    const uint32_t *ranks; // of each code, in the key's direction
};

// ---- Planning

static bool is_text(const KeyWord *word) {
    return word->parts->kind == PART_TEXT;
}

// `*next` is where the part goes, after those that the last word has.
static void add_bits(KeyWords *words, WordPart **next, WordPart part, unsigned bits) {
    while (bits) {
        if (!words->count || words->words[words->count - 1].bits == WORD_BITS ||
            part.kind == PART_TEXT)
            words->words[words->count++] = (KeyWord){.parts = *next};
        KeyWord *word = &words->words[words->count - 1];
        part.bits = MIN(bits, WORD_BITS - word->bits);
        part.shift = bits -= part.bits;
        *(*next)++ = part;
        word->part_count++;
        word->bits += part.bits;
    }
}

static unsigned range_bits(const ColumnFacts *facts) {
    Uint128 range = facts->has_range ? facts->greatest - facts->least : 0;
    return range >> WORD_BITS ? WORD_BITS + bit_width((uint64_t)(range >> WORD_BITS))
                              : bit_width((uint64_t)range);
}

static int compare_entries(const void *a, const void *b, void *dictionary) {
    return text_compare(vector_text(dictionary, *(const uint32_t *)a),
                        vector_text(dictionary, *(const uint32_t *)b));
}

static bool rank_entries(WordPart *part, Arena *arena, Error *error) {
    const Vector *dictionary = &part->field->facts.dictionary;
    uint32_t count = dictionary->rows;
    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, count, error);
    uint32_t *ranks = ARENA_ARRAY(arena, uint32_t, count, error);
    TRY(codes && (part->ranks = ranks));
    for (uint32_t code = 0; code < count; code++)
        codes[code] = code;
    qsort_r(codes, count, sizeof *codes, compare_entries, (void *)dictionary);
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[codes[rank]] = part->descends ? count - 1 - rank : rank;
    return true;
}

bool key_words_plan(const SortLayout *layout, size_t key_count, size_t rows, Arena *arena,
                    KeyWords *words, Error *error) {
    // A bit for NULL, and 128 that may lie in three words.
    enum { MOST_PARTS_OF_A_KEY = 4, ROWS_WORTH_A_RANK = 4 };
    WordPart *next = ARENA_ARRAY(arena, WordPart, MOST_PARTS_OF_A_KEY * key_count, error);
    *words = (KeyWords){.layout = layout};
    TRY(next &&
        (words->words = ARENA_ARRAY(arena, KeyWord, MOST_PARTS_OF_A_KEY * key_count, error)));
    for (const SortColumn *key = layout->keys; key < layout->keys + key_count; key++) {
        const RecordField *field = &layout->fields[key->column];
        const ColumnFacts *facts = &field->facts;
        bool has_ranks =
            !facts->has_uncoded_text && facts->dictionary.rows <= rows / ROWS_WORTH_A_RANK;
        WordPart part = {.kind = field->domain != DOMAIN_TEXT ? PART_NUMBER
                                 : has_ranks                  ? PART_RANK
                                                              : PART_TEXT,
                         .field = field,
                         .descends = key->descends};
        if (part.kind != PART_TEXT)
            add_bits(words, &next, (WordPart){.kind = PART_IS_NULL, .field = field},
                     facts->has_nulls);
        TRY(part.kind != PART_RANK || rank_entries(&part, arena, error));
        add_bits(words, &next, part,
                 part.kind == PART_NUMBER ? range_bits(facts)
                 : part.kind == PART_RANK ? bit_width(facts->dictionary.rows - 1)
                                          : WORD_BITS);
    }
    return true;
}

// ---- Spelling

// The first part finds zeros, so a word of one part needs no shift by 64.
ALWAYS_INLINE void append_bits(uint64_t *word, unsigned bits, uint64_t value) {
    *word = *word << bits % WORD_BITS | (value & low_bits(bits));
}

ALWAYS_INLINE void spell_numbers(WordPart part, unsigned width, SortList list,
                                 uint64_t *restrict out) {
    const RecordField *restrict field = part.field;
    Uint128 least = field->facts.least, greatest = field->facts.greatest;
    for (size_t i = 0; i < list.count; i++) {
        Uint128 code = ordered_number(field, width, list.items[i] + field->offset);
        Uint128 distance = part.descends ? greatest - code : code - least;
        uint64_t value = width == sizeof code ? (uint64_t)(distance >> part.shift)
                                              : (uint64_t)distance >> part.shift;
        append_bits(&out[i], part.bits, record_is_null(field, list.items[i]) ? 0 : value);
    }
}

// Seven bytes, then how many there were or TEXT_GOES_ON. NULL is above all of those.
static void spell_text(const SortLayout *layout, WordPart part, size_t offset, SortList list,
                       uint64_t *out) {
    const RecordField *field = part.field;
    for (size_t i = 0; i < list.count; i++) {
        const char *record = list.items[i];
        Text text = record_text(layout, field, record);
        // Another thread may be adding to the dictionary, just past an entry's end.
        size_t slack = record_word(record, field->offset) & SLOT_IS_CODE ? 0 : sizeof *out;
        uint64_t word =
            text_key((Text){text.data + offset, text.size - offset}, text.data + text.size + slack);
        out[i] = record_is_null(field, record) ? UINT64_MAX
                 : part.descends               ? ~word - (UINT8_MAX - TEXT_GOES_ON)
                                               : word;
    }
}

static void spell_part(const SortLayout *layout, WordPart part, size_t text_offset, SortList list,
                       uint64_t *out) {
    switch (part.kind) {
    case PART_IS_NULL:
        for (size_t i = 0; i < list.count; i++)
            append_bits(&out[i], 1, record_is_null(part.field, list.items[i]));
        return;
    case PART_RANK:
        for (size_t i = 0; i < list.count; i++) {
            uint32_t code = record_word(list.items[i], part.field->offset) & ~SLOT_IS_CODE;
            append_bits(&out[i], part.bits, part.ranks[code] >> part.shift);
        }
        return;
    case PART_TEXT: spell_text(layout, part, text_offset, list, out); return;
    case PART_NUMBER: break;
    }
#define SPELL_CASE(T)                                                                              \
    case sizeof(T): spell_numbers(part, sizeof(T), list, out); break;
    switch (part.field->width) {
        FOR_EACH_VALUE_SIZE(SPELL_CASE)
    default: UNREACHABLE();
    }
}

void key_words_spell(const KeyWords *words, WordDepth depth, SortList list, uint64_t *out) {
    const KeyWord *word = &words->words[depth.word];
    memset(out, 0, list.count * sizeof *out);
    for (size_t i = 0; i < word->part_count; i++)
        spell_part(words->layout, word->parts[i], depth.text_offset, list, out);
}

WordDepth key_words_after(const KeyWords *words, WordDepth depth, uint64_t word) {
    const KeyWord *spelled = &words->words[depth.word];
    if (is_text(spelled) && (uint8_t)word == (spelled->parts->descends ? 0 : TEXT_GOES_ON))
        return (WordDepth){depth.word, depth.text_offset + KEYED_BYTES};
    return (WordDepth){depth.word + 1, 0};
}

bool key_words_end_at(const KeyWords *words, WordDepth depth) {
    return depth.word + 1 == words->count && !is_text(&words->words[depth.word]);
}
