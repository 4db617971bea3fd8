#include "host/cpu/text_tests.h"

#include "host/cpu/lane_masks.h"
#include "host/expr/like_sieve.h"
#include "host/expr/value_ops.h"
#include "host/table/decode.h"

// The bit that tells an ASCII letter's cases apart.
enum { CASE_BIT = 0x20 };

ALWAYS_INLINE Text as_text(Value value) {
    return (Text){(const char *)text_bytes(value), text_size(value)};
}

ALWAYS_INLINE const char *text_end(Value value) {
    return as_text(value).data + text_size(value);
}

// ---- Order

static void test_range(Register *text, const TileBits *live, const Operand *bounds) {
    const char *end = operand_text_end(text->text_source);
    bool has_upper = bounds->value_count > 1;
    Text lower = as_text(operand_entry(bounds, 0));
    Text upper = as_text(operand_entry(bounds, has_upper));
    uint64_t lower_key = text_key(lower, operand_text_end(bounds));
    uint64_t upper_key = has_upper ? text_key(upper, operand_text_end(bounds)) : UINT64_MAX;
    bool keys_decide = MAX(lower.size, upper.size) <= KEYED_BYTES;
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, live->words[word]) {
            Text value = as_text(register_get(text, row));
            uint64_t key = text_key(value, end);
            if (keys_decide || (key != lower_key && key != upper_key))
                text->low[row] = (uint64_t)(key >= lower_key) & (key < upper_key);
            else
                text->low[row] = text_compare(value, lower) >= 0 &&
                                 (!has_upper || text_compare(value, upper) < 0);
        }
    }
}

static void test_in_list(Register *text, const TileBits *live, const Operand *list) {
    const char *end = operand_text_end(text->text_source);
    uint32_t count = list->value_count;
    // Whether text is empty needs none of its bytes.
    if (count == 1 && !text_size(operand_entry(list, 0))) {
        for (size_t row = 0; row < TILE_ROWS; row++)
            text->low[row] = !text_size(register_get(text, row));
        return;
    }
    Text entries[SHORT_LIST];
    uint64_t keys[SHORT_LIST];
    bool keys_decide = true;
    for (uint32_t i = 0; i < count; i++) {
        entries[i] = as_text(operand_entry(list, i));
        keys[i] = text_key(entries[i], operand_text_end(list));
        keys_decide &= entries[i].size <= KEYED_BYTES;
    }
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, live->words[word]) {
            Text value = as_text(register_get(text, row));
            uint64_t key = text_key(value, end);
            bool found = false;
            for (uint32_t i = 0; i < count; i++)
                found |= keys_decide ? key == keys[i]
                                     : key == keys[i] && text_compare(value, entries[i]) == 0;
            text->low[row] = found;
        }
    }
}

// ---- LIKE

// Where the text lies: whole registers may be read from it up to `end`.
typedef struct Haystack {
    const char *end;
    int8_t ignored_bits; // of each byte
} Haystack;

ALWAYS_INLINE bool occurs_at(Haystack haystack, const char *at, Text needle) {
    for (size_t i = 0; i < needle.size; i++)
        TRY(((at[i] ^ needle.data[i]) & ~haystack.ignored_bits) == 0);
    return true;
}

// The first place from `at` on where all of a needle, which is not empty, lies before `limit`; or
// else `limit`. Only places where its first and last bytes match get a closer look.
ALWAYS_INLINE const char *find(Haystack haystack, const char *at, const char *limit, Text needle) {
    ptrdiff_t size = (ptrdiff_t)needle.size;
    Lanes8 ignored = (Lanes8){0} + haystack.ignored_bits;
    Lanes8 first = ignored | (int8_t)needle.data[0];
    Lanes8 last = ignored | (int8_t)needle.data[size - 1];
    for (; limit - at >= size && haystack.end - at >= size + REGISTER_BYTES; at += REGISTER_BYTES) {
        __builtin_prefetch(at + 2 * KIB);
        uint64_t likely = equal_8(*(const Lanes8 *)at | ignored, first) &
                          equal_8(*(const Lanes8 *)(at + size - 1) | ignored, last);
        FOR_EACH_SET_ROW (offset, 0, likely)
            if (occurs_at(haystack, at + offset, needle))
                return limit - (at + offset) >= size ? at + offset : limit;
    }
    for (; limit - at >= size; at++)
        if (occurs_at(haystack, at, needle))
            return at;
    return limit;
}

enum { MOST_PIECES = 8 };

// What lies between a pattern's `%` signs. Only the first and the last may be empty.
typedef struct Pieces {
    Text pieces[MOST_PIECES];
    size_t count;
} Pieces;

// False for a pattern without `%`, or one that depends on where code points start.
static bool split_pattern(Text pattern, Pieces *split) {
    *split = (Pieces){.pieces = {{pattern.data, 0}}, .count = 1};
    for (size_t i = 0; i < pattern.size; i++) {
        Text *piece = &split->pieces[split->count - 1];
        uint8_t byte = (uint8_t)pattern.data[i];
        if (byte != LIKE_ANY_RUN) {
            TRY(byte != LIKE_ANY_ONE && (piece->size || !continues_code_point(byte)));
            piece->size++;
        } else if (split->count > 1 && piece->size == 0) {
            piece->data++;
        } else {
            TRY(split->count < MOST_PIECES);
            split->pieces[split->count++] = (Text){pattern.data + i + 1, 0};
        }
    }
    return split->count > 1;
}

ALWAYS_INLINE bool matches_pieces(Haystack haystack, Text text, const Pieces *split) {
    Text first = split->pieces[0];
    Text last = split->pieces[split->count - 1];
    TRY(text.size >= first.size + last.size);
    const char *at = text.data + first.size;
    const char *limit = text.data + text.size - last.size;
    TRY(occurs_at(haystack, text.data, first) && occurs_at(haystack, limit, last));
    for (size_t i = 1; i + 1 < split->count; i++) {
        at = find(haystack, at, limit, split->pieces[i]);
        TRY(at != limit);
        at += split->pieces[i].size;
    }
    return true;
}

// The longest run of plain bytes after a `%`, which any match must hold. It may be empty.
static Text longest_literal(Text pattern) {
    Text longest = {pattern.data, 0};
    bool floating = false;
    for (size_t i = 0, start = 0; i < pattern.size; i++) {
        uint8_t byte = (uint8_t)pattern.data[i];
        floating |= byte == LIKE_ANY_RUN;
        if (byte == LIKE_ANY_RUN || byte == LIKE_ANY_ONE)
            start = i + 1;
        else if (floating && i + 1 - start > longest.size)
            longest = (Text){pattern.data + start, i + 1 - start};
    }
    return longest;
}

// Plain rows lie end to end, so one search passes over all the rows that lack the literals.
static void sift_plain_rows(Text pattern, const Register *text, TileBits *rows) {
    size_t first_word = 0, last = 0;
    while (!rows->words[first_word])
        first_word++;
    FOR_EACH_WORD (word)
        if (rows->words[word])
            last = 64 * word + bit_width(rows->words[word]) - 1;
    const Operand *source = text->text_source;
    const uint64_t *offsets = (const uint64_t *)source->values + text->first_row + 64 * first_word;
    TextSieve sieve = like_sieve(pattern);
    sieve.ignores_ascii_case = text->text_case;
    TileBits passing = {0};
    ISA_NAME(sieve_kernels)
        .sift(&sieve, source->bytes, offsets, last + 1 - 64 * first_word,
              passing.words + first_word);
    FOR_EACH_WORD (word)
        rows->words[word] &= passing.words[word];
}

static void keep_rows_with(Text literal, Haystack haystack, const Register *text, TileBits *rows) {
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, rows->words[word]) {
            Value value = register_get(text, row);
            if (find(haystack, as_text(value).data, text_end(value), literal) == text_end(value))
                bitmap_clear(rows->words, row);
        }
    }
}

static void test_like(Register *text, const TileBits *live, const Operand *pattern_operand) {
    if (!tile_any(live))
        return;
    Value pattern = operand_entry(pattern_operand, 0);
    Haystack haystack = {operand_text_end(text->text_source), text->text_case ? CASE_BIT : 0};
    Pieces split;
    bool by_pieces = split_pattern(as_text(pattern), &split) && !text->text_case;
    Text literal = longest_literal(as_text(pattern));
    bool needs_search = literal.size && !(by_pieces && split.count == 2);
    TileBits likely = *live;
    if (needs_search && text->text_source->encoding == ENCODING_PLAIN)
        sift_plain_rows(as_text(pattern), text, &likely);
    else if (needs_search && !by_pieces)
        keep_rows_with(literal, haystack, text, &likely);
    FOR_EACH_WORD (word) {
        uint64_t matches[64] = {0};
        FOR_EACH_SET_ROW (row, word, likely.words[word]) {
            Value value = register_get(text, row);
            matches[row % 64] = by_pieces ? matches_pieces(haystack, as_text(value), &split)
                                          : text_like(value, pattern);
        }
        memcpy(text->low + 64 * word, matches, sizeof matches);
    }
}

const TextTestKernels ISA_NAME(text_test_kernels) = {test_like, test_range, test_in_list};
