// Each 64 bytes become bit masks of their quotes, delimiters and line ends. The prefix XOR of the
// quotes marks the bytes inside them, and the separators outside those end the fields:
//
//    text        a,"b,c",d
//    quotes      ..1...1..
//    inside      ..1111...
//    field ends  .1.....1.
//
// That is wrong if a quote is data, as in `5" disk`, which shows as an opening quote in the middle
// of a field. The quotes of such a word are then followed one by one.
#include "host/format/csv/scan.h"

#include "host/format/text/byte_masks.h"

// What 64 bytes are, whatever the quotes around them. No bit is set past the end of the text.
typedef struct Word {
    uint64_t present;
    uint64_t quotes;
    uint64_t returns;
    uint64_t line_ends;
    uint64_t separators;
} Word;

ALWAYS_INLINE Word classify(Text text, size_t at, CsvSyntax syntax) {
    const char *bytes = text.data + at;
    size_t left = text.size - at;
    Word word = {.present = ~(uint64_t)0};
    if (__builtin_expect(left < WORD_BYTES, 0))
        word.present = low_bits((unsigned)left);
    word.quotes = match(bytes, syntax.quote) & word.present;
    word.returns = match(bytes, '\r') & word.present;
    word.line_ends = match(bytes, '\n') & word.present;
    if (word.returns) {
        uint64_t feed_follows = left > WORD_BYTES && bytes[WORD_BYTES] == '\n';
        word.line_ends |= word.returns & ~(word.line_ends >> 1 | feed_follows << 63);
    }
    word.separators = word.line_ends | (match(bytes, syntax.delimiter) & word.present);
    return word;
}

// What one word leaves to the next.
typedef struct Quoting {
    uint64_t inside;    // all ones or zero
    uint64_t closed;    // 1 if its last byte was a closing quote
    uint64_t separated; // 1 if its last byte was a separator
} Quoting;

ALWAYS_INLINE uint64_t prefix_xor(uint64_t bits) {
    for (unsigned shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

static bool starts_field(Text text, size_t at, CsvSyntax syntax) {
    while (at > 0 && text.data[at - 1] == ' ' && syntax.delimiter != ' ')
        at--;
    if (at == 0)
        return true;
    char before = text.data[at - 1];
    return before == syntax.delimiter || before == '\n' || before == '\r';
}

// Goes through a word's quotes one by one, and returns those that are not data, as in `5" disk`.
static uint64_t working_quotes(Text text, size_t at, CsvSyntax syntax, uint64_t quotes, bool inside,
                               uint64_t after_closing) {
    uint64_t working = 0;
    for (; quotes; quotes &= quotes - 1) {
        unsigned index = (unsigned)__builtin_ctzll(quotes);
        uint64_t bit = (uint64_t)1 << index;
        if (inside)
            after_closing = bit << 1;
        else if (bit != after_closing && !starts_field(text, at + index, syntax))
            continue;
        working |= bit;
        inside = !inside;
    }
    return working;
}

// Returns the word's bytes that are inside quotes, and sets those that follow a closing quote.
ALWAYS_INLINE uint64_t follow_quotes(Text text, size_t at, CsvSyntax syntax, Word word,
                                     Quoting *state, uint64_t *after_closing) {
    uint64_t inside = state->inside;
    uint64_t closing = 0;
    if (word.quotes) {
        // Parity is right if every quote that it takes to open follows a separator or a quote.
        inside ^= prefix_xor(word.quotes);
        closing = word.quotes & ~inside;
        uint64_t may_open = (word.separators | closing) << 1 | state->closed | state->separated;
        if (word.quotes & inside & ~may_open) {
            uint64_t quotes =
                working_quotes(text, at, syntax, word.quotes, state->inside, state->closed);
            inside = state->inside ^ prefix_xor(quotes);
            closing = quotes & ~inside;
        }
    }
    *after_closing = closing << 1 | state->closed;
    *state = (Quoting){0 - (inside >> 63), closing >> 63, word.separators >> 63};
    return inside;
}

ALWAYS_INLINE void follow_rows(Text text, size_t at, CsvSyntax syntax, Word word, Quoting *state,
                               size_t *rows_size) {
    uint64_t after_closing = 0;
    uint64_t ends = word.line_ends & ~follow_quotes(text, at, syntax, word, state, &after_closing);
    *rows_size = ends ? at + bit_width(ends) : *rows_size;
}

// Gives up at the first quote.
static bool survey_without_quotes(Text text, CsvSyntax syntax, Survey *found) {
    size_t lines = 0;
    size_t separators = 0;
    for (size_t at = 0; at < text.size; at += WORD_BYTES) {
        Word word = classify(text, at, syntax);
        if (word.quotes)
            return false;
        lines += (size_t)__builtin_popcountll(word.line_ends);
        separators += (size_t)__builtin_popcountll(word.separators);
    }
    size_t rows_size = lines ? text.size : 0;
    while (rows_size && text.data[rows_size - 1] != '\n' && text.data[rows_size - 1] != '\r')
        rows_size--;
    *found = (Survey){lines, separators, {{.rows_size = rows_size}, {.ends_quoted = true}}};
    return true;
}

static Survey survey(Text text, CsvSyntax syntax) {
    Survey found = {0};
    if (survey_without_quotes(text, syntax, &found))
        return found;
    Quoting bare = {.separated = 1};
    Quoting quoted = {.inside = ~(uint64_t)0};
    size_t bare_size = 0;
    size_t quoted_size = 0;
    // The two cases soon fall into step where there are quotes, and are then followed as one.
    bool in_step = false;
    for (size_t at = 0; at < text.size; at += WORD_BYTES) {
        Word word = classify(text, at, syntax);
        found.lines += (size_t)__builtin_popcountll(word.line_ends);
        found.separators += (size_t)__builtin_popcountll(word.separators);
        follow_rows(text, at, syntax, word, &bare, &bare_size);
        if (!in_step) {
            follow_rows(text, at, syntax, word, &quoted, &quoted_size);
            in_step = bare.inside == quoted.inside && bare.closed == quoted.closed &&
                      bare_size == quoted_size;
        }
    }
    found.if_quoted[0].rows_size = bare_size;
    found.if_quoted[0].ends_quoted = bare.inside;
    found.if_quoted[1].rows_size = in_step ? bare_size : quoted_size;
    found.if_quoted[1].ends_quoted = in_step ? bare.inside : quoted.inside;
    return found;
}

// write_offsets writes `base` plus the number of each set bit, and returns their end. To spare
// branches it writes more than that, which the next word's offsets then cover.
#if defined(__AVX512BW__)

ALWAYS_INLINE uint32_t *write_offsets(uint32_t *out, uint32_t base, uint64_t bits) {
    __m512i offsets = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    offsets = _mm512_add_epi32(offsets, _mm512_set1_epi32((int)base));
    for (unsigned shift = 0; shift < 64; shift += 16) {
        uint16_t some = (uint16_t)(bits >> shift);
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi32(some, offsets));
        out += __builtin_popcount(some);
        offsets = _mm512_add_epi32(offsets, _mm512_set1_epi32(16));
    }
    return out;
}

#else

#if defined(__BMI__)
#define LOWEST_BIT(bits) _tzcnt_u64(bits)
#else
#define LOWEST_BIT(bits) __builtin_ctzll((bits) | (uint64_t)1 << 63)
#endif

ALWAYS_INLINE uint32_t *write_offsets(uint32_t *out, uint32_t base, uint64_t bits) {
    enum { GROUP = 11 };
    uint32_t *end = out + __builtin_popcountll(bits);
    do {
        // As volatile stores they stay scalar: gathering them into a vector is slower.
        for (unsigned i = 0; i < GROUP; i++, bits &= bits - 1)
            *(volatile uint32_t *)out++ = base + (uint32_t)LOWEST_BIT(bits);
    } while (out < end);
    return end;
}

#endif

// Text is taken in strips: one loop finds the separators, and another writes their offsets. In a
// single loop the stores would wait for the compares.
enum { STRIP_WORDS = 64, STRIP_BYTES = STRIP_WORDS * WORD_BYTES };

// What the strips so far have held. The last four are nonzero if there was such a byte.
typedef struct ScanTotals {
    Quoting state;
    size_t rows;
    uint64_t quotes;
    uint64_t returns;
    uint64_t loose;
    uint64_t high;
} ScanTotals;

ALWAYS_INLINE void mark_strip(Text text, size_t at, size_t words, CsvSyntax syntax,
                              ScanTotals *totals, uint64_t *separators, uint64_t *quoted_lines) {
    for (size_t i = 0; i < words; i++, at += WORD_BYTES) {
        Word word = classify(text, at, syntax);
        uint64_t after_closing = 0;
        uint64_t outside = ~follow_quotes(text, at, syntax, word, &totals->state, &after_closing);
        totals->quotes |= word.quotes;
        totals->returns |= word.returns;
        totals->loose |= after_closing & ~(word.separators | word.quotes | word.returns);
        quoted_lines[at / WORD_BYTES] = word.line_ends & ~outside;
        totals->high |= high_bits(text.data + at) & word.present;
        totals->rows += (size_t)__builtin_popcountll(word.line_ends & outside);
        separators[i] = word.separators & outside;
    }
}

// The same in half the time, for a whole strip. It gives up if that has a quote or a CR.
ALWAYS_INLINE bool mark_plain_strip(const char *bytes, CsvSyntax syntax, ScanTotals *totals,
                                    uint64_t *separators) {
    size_t rows = 0;
    uint64_t special = 0;
    uint64_t high = 0;
    for (size_t i = 0; i < STRIP_WORDS; i++, bytes += WORD_BYTES) {
        uint64_t line_ends = match(bytes, '\n');
        special |= match(bytes, syntax.quote) | match(bytes, '\r');
        high |= high_bits(bytes);
        rows += (size_t)__builtin_popcountll(line_ends);
        separators[i] = line_ends | match(bytes, syntax.delimiter);
    }
    if (special)
        return false;
    totals->rows += rows;
    totals->high |= high;
    totals->state.separated = separators[STRIP_WORDS - 1] >> 63;
    return true;
}

static FieldCount find_fields(Text text, CsvSyntax syntax, uint32_t *ends, uint64_t *quoted_lines) {
    uint64_t separators[STRIP_WORDS];
    ScanTotals totals = {.state.separated = 1};
    uint32_t *out = ends;
    size_t first_quoted_word = 0;
    for (size_t start = 0; start < text.size; start += STRIP_BYTES) {
        size_t left = text.size - start;
        size_t words = MIN(STRIP_WORDS, divide_up(left, WORD_BYTES));
        first_quoted_word = totals.quotes ? first_quoted_word : start / WORD_BYTES;
        if (totals.quotes || totals.returns || left < STRIP_BYTES ||
            !mark_plain_strip(text.data + start, syntax, &totals, separators))
            mark_strip(text, start, words, syntax, &totals, separators, quoted_lines);
        for (size_t i = 0; i < words; i++)
            out = write_offsets(out, (uint32_t)(start + i * WORD_BYTES), separators[i]);
    }
    return (FieldCount){.fields = (size_t)(out - ends),
                        .rows = totals.rows,
                        .ends_quoted = totals.state.inside,
                        .has_quotes = totals.quotes,
                        .has_returns = totals.returns,
                        .has_loose_quotes = totals.loose,
                        .first_quoted_word = first_quoted_word,
                        .is_ascii = !totals.high};
}

const ScanKernels ISA_NAME(scan_kernels) = {survey, find_fields};
