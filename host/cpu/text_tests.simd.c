#include "host/cpu/text_tests.h"

#include "host/cpu/lane_masks.h"
#include "host/expr/value_ops.h"
#include "host/table/decode.h"

// The bit that tells an ASCII letter's cases apart.
enum { CASE_BIT = 0x20 };

ALWAYS_INLINE Text as_text(Value value) {
    return (Text){(const char *)text_bytes(value), text_size(value)};
}

// Nothing from here on may be read.
static const char *bytes_end(const Operand *operand) {
    return operand->bytes + ((const uint64_t *)operand->values)[operand->value_count];
}

// ---- Order

enum { KEYED_BYTES = 7 };

// The first seven bytes, then the size or 8. Texts order as their keys do, unless the keys are
// equal and the texts are longer than seven bytes.
ALWAYS_INLINE uint64_t order_key(Text text, const char *end) {
    uint64_t first_bytes = __builtin_bswap64(text_first_bytes(text, end));
    return (first_bytes & ~(uint64_t)0xFF) | MIN(text.size, KEYED_BYTES + 1);
}

static void test_range(Register *text, const TileBits *live, const Operand *bounds) {
    const char *end = bytes_end(text->text_source);
    bool has_upper = bounds->value_count > 1;
    Text lower = as_text(operand_entry(bounds, 0));
    Text upper = as_text(operand_entry(bounds, has_upper));
    uint64_t lower_key = order_key(lower, bytes_end(bounds));
    uint64_t upper_key = has_upper ? order_key(upper, bytes_end(bounds)) : UINT64_MAX;
    bool keys_decide = MAX(lower.size, upper.size) <= KEYED_BYTES;
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, live->words[word]) {
            Text value = as_text(register_get(text, row));
            uint64_t key = order_key(value, end);
            if (keys_decide || (key != lower_key && key != upper_key))
                text->low[row] = (uint64_t)(key >= lower_key) & (key < upper_key);
            else
                text->low[row] = text_compare(value, lower) >= 0 &&
                                 (!has_upper || text_compare(value, upper) < 0);
        }
    }
}

static void test_in_list(Register *text, const TileBits *live, const Operand *list) {
    const char *end = bytes_end(text->text_source);
    uint32_t count = list->value_count;
    Text entries[SHORT_LIST];
    uint64_t keys[SHORT_LIST];
    bool keys_decide = true;
    for (uint32_t i = 0; i < count; i++) {
        entries[i] = as_text(operand_entry(list, i));
        keys[i] = order_key(entries[i], bytes_end(list));
        keys_decide &= entries[i].size <= KEYED_BYTES;
    }
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, live->words[word]) {
            Text value = as_text(register_get(text, row));
            uint64_t key = order_key(value, end);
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

// Where the last live row ends, in a register of text that ascends.
static const char *end_of_rows(const Register *text, const TileBits *live) {
    size_t last = 0;
    FOR_EACH_WORD (word)
        if (live->words[word])
            last = 64 * word + bit_width(live->words[word]) - 1;
    Text value = as_text(register_get(text, last));
    return value.data + value.size;
}

// Plain rows lie end to end, so one search for the literal passes over all the rows that lack it.
static void test_like(Register *text, const TileBits *live, const Operand *pattern_operand) {
    if (!tile_any(live))
        return;
    Value pattern = operand_entry(pattern_operand, 0);
    Haystack haystack = {bytes_end(text->text_source), text->text_case ? CASE_BIT : 0};
    Pieces split;
    bool by_pieces = split_pattern(as_text(pattern), &split) && !text->text_case;
    bool ascends = text->text_source->encoding == ENCODING_PLAIN;
    Text literal = longest_literal(as_text(pattern));
    bool search_first = literal.size && (!by_pieces || (ascends && split.count > 2));
    const char *rows_end = ascends ? end_of_rows(text, live) : NULL;
    const char *found = NULL;
    FOR_EACH_WORD (word) {
        FOR_EACH_SET_ROW (row, word, live->words[word]) {
            Value value = register_get(text, row);
            Text stored = as_text(value);
            const char *row_end = stored.data + stored.size;
            if (search_first && (!ascends || (uintptr_t)found < value.low))
                found = find(haystack, stored.data, ascends ? rows_end : row_end, literal);
            if (search_first && row_end - found < (ptrdiff_t)literal.size)
                text->low[row] = false;
            else
                text->low[row] = by_pieces ? matches_pieces(haystack, stored, &split)
                                           : text_like(value, pattern);
        }
    }
}

const TextTestKernels ISA_NAME(text_test_kernels) = {test_like, test_range, test_in_list};
