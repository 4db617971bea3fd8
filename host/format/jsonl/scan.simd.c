// Objects of one input mostly have the same keys in the same order, spelled and spaced alike. So
// the scanner guesses that a value is followed by the joint that followed the same key's value last
// time. In
//
//    {"id":1,"user":"ann"}
//    {"id":22,"user":"bob"}
//
// the second `,"user":` is one comparison with the first, which both checks it and names its key.
// Only the values are left to scan. A joint that was not guessed is parsed, and its key looked up
// (scan.c).
//
// The passage ends with a control character, at which every loop stops.
#include "host/format/jsonl/scan.h"

#include "host/format/text/json_escapes.h"

#include <immintrin.h>

#if defined(__AVX2__)
typedef uint8_t Lanes __attribute__((vector_size(32), aligned(1), may_alias));
#define LANE_BITS(lanes) ((uint32_t)_mm256_movemask_epi8((__m256i)(lanes)))
#else
typedef uint8_t Lanes __attribute__((vector_size(16), aligned(1), may_alias));
#define LANE_BITS(lanes) ((uint32_t)_mm_movemask_epi8((__m128i)(lanes)))
#endif

typedef int8_t SignedLanes __attribute__((vector_size(sizeof(Lanes))));

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

ALWAYS_INLINE Lanes lanes_at(const char *at) {
    return *(const Lanes *)at;
}

// A byte in every lane, from memory. A constant would be built anew after each call.
ALWAYS_INLINE Lanes repeated(const JsonScanner *scanner, RepeatedByte byte) {
    return lanes_at(scanner->repeated[byte]);
}

static __attribute__((noinline)) const char *scan_escape(JsonScanner *scanner, const char *at) {
    if (*at != '\\')
        return json_scanner_fail(scanner, at, "a string holds a control character");
    Text rest = {at, (size_t)(scanner->end - at)};
    char bytes[4];
    return json_take_escape(&rest, bytes)
               ? rest.data
               : json_scanner_fail(scanner, at, "a string holds an unknown escape");
}

ALWAYS_INLINE const char *scan_string(JsonScanner *scanner, const char *at) {
    for (at++;;) {
        Lanes bytes = lanes_at(at);
        // Flipping a bit puts the quote right above the control characters.
        SignedLanes moved = (SignedLanes)(bytes ^ repeated(scanner, REPEATED_FLIP));
        uint32_t stops = LANE_BITS(((SignedLanes)repeated(scanner, REPEATED_PLAIN) > moved) |
                                   (bytes == repeated(scanner, REPEATED_BACKSLASH)));
        if (!stops) {
            at += sizeof bytes;
            continue;
        }
        at += (unsigned)__builtin_ctz(stops);
        if (LIKELY(*at == '"'))
            return at + 1;
        TRY(at = scan_escape(scanner, at));
    }
}

static __attribute__((noinline)) const char *scan_any_string(JsonScanner *scanner, const char *at) {
    return scan_string(scanner, at);
}

ALWAYS_INLINE bool is_digit(char byte) {
    return (uint8_t)(byte - '0') <= 9;
}

ALWAYS_INLINE const char *skip_digits(const char *at) {
    for (;; at += sizeof(__m128i)) {
        __m128i values = _mm_xor_si128(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
        uint32_t stops =
            (uint32_t)_mm_movemask_epi8(_mm_adds_epu8(values, _mm_set1_epi8(0x7F - 9)));
        if (LIKELY(stops))
            return at + (unsigned)__builtin_ctz(stops);
    }
}

// From its first digit on.
ALWAYS_INLINE const char *scan_number(JsonScanner *scanner, const char *at) {
    const char *first = at;
    at = skip_digits(at);
    if (!LIKELY((*first != '0') | (at == first + 1)))
        return json_scanner_fail(scanner, first, "a number starts with 0");
    if (*at == '.') {
        if (!is_digit(*++at))
            return json_scanner_fail(scanner, at, "expected a digit");
        at = skip_digits(at);
    }
    if (LIKELY((*at | ('e' ^ 'E')) != 'e'))
        return at;
    at += 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*at) ? skip_digits(at) : json_scanner_fail(scanner, at, "expected a digit");
}

#define TAKE_WORD(at, word)                                                                        \
    if (memcmp(at, word, sizeof(word) - 1) == 0)                                                   \
    return (at) + sizeof(word) - 1

// Python writes NaN and Infinity.
ALWAYS_INLINE const char *scan_word(JsonScanner *scanner, const char *at) {
    TAKE_WORD(at, "null");
    TAKE_WORD(at, "true");
    TAKE_WORD(at, "false");
    TAKE_WORD(at, "NaN");
    TAKE_WORD(at, "Infinity");
    TAKE_WORD(at, "-Infinity");
    return json_scanner_fail(scanner, at, "expected a value");
}

static const char *scan_object(JsonScanner *scanner, const char *at, KeyId parent, unsigned depth);
static const char *scan_array(JsonScanner *scanner, const char *at, KeyId array, unsigned depth);

// It moves `*start` past any spaces.
ALWAYS_INLINE const char *scan_value(JsonScanner *scanner, const char **start, KeyId key,
                                     unsigned depth) {
    if (**start == '"')
        return scan_string(scanner, *start);
    if (!LIKELY(**start > ' '))
        *start = json_scanner_skip_spaces(scanner, *start);
    const char *at = *start;
    if (is_digit(*at) || (*at == '-' && is_digit(at[1])))
        return scan_number(scanner, at + (*at == '-'));
    if (*at != '{' && *at != '[')
        return *at == '"' ? scan_any_string(scanner, at) : scan_word(scanner, at);
    if (depth == JSON_ROW_MAX_DEPTH)
        return json_scanner_fail(scanner, at, "it is nested more than the limit of 64 levels");
    return *at == '{' ? scan_object(scanner, at, key, depth + 1)
                      : scan_array(scanner, at, key, depth + 1);
}

// Of a key that comes twice since place `first`, the last value counts, as it does in jq.
ALWAYS_INLINE bool add_place(JsonScanner *scanner, KeyId key, const char *start, const char *end,
                             uint32_t first) {
    JsonRows *rows = scanner->rows;
    uint32_t place = rows->value_count, earlier = rows->latest[key];
    TRY(LIKELY(place < scanner->value_capacity) || json_scanner_grow(scanner));
    if (!LIKELY(earlier < first))
        json_scanner_void(scanner, earlier);
    rows->values[place] = (ValuePlace){rows->count, (uint32_t)(start - scanner->text),
                                       (uint32_t)(end - scanner->text), earlier};
    rows->latest[key] = place;
    rows->value_count = place + 1;
    return true;
}

static const char *scan_array(JsonScanner *scanner, const char *at, KeyId array, unsigned depth) {
    at = json_scanner_skip_spaces(scanner, at + 1);
    if (*at == ']')
        return at + 1;
    KeyId element = KEY_UNLISTED;
    TRY(!scanner->search.learns || json_scanner_element(scanner, array, &element));
    for (;; at++) {
        const char *start = at;
        TRY(at = scan_value(scanner, &start, element, depth));
        TRY(element == KEY_UNLISTED || add_place(scanner, element, start, at, UINT32_MAX));
        if (!LIKELY(*at > ' '))
            at = json_scanner_skip_spaces(scanner, at);
        if (*at != ',')
            return *at == ']' ? at + 1 : json_scanner_fail(scanner, at, "expected ',' or ']'");
    }
}

ALWAYS_INLINE bool is_right(const JsonScanner *scanner, const JointGuess *guess, const char *at,
                            KeyId parent) {
    TRY(guess->parent == parent);
    uint32_t equal = LANE_BITS(lanes_at(at) == lanes_at(guess->text));
    return !(guess->lanes & ~equal) &&
           (LIKELY(guess->size <= sizeof(Lanes)) ||
            (guess->size <= scanner->end - at && memcmp(at, guess->text, guess->size) == 0));
}

static const char *scan_object(JsonScanner *scanner, const char *at, KeyId parent, unsigned depth) {
    const uint32_t first = scanner->rows->value_count;
    const char *const brace = at;
    KeyGuesses *const of_key = scanner->guesses;
    JointGuess *guess = of_key[parent].inside;
    do {
        if (!LIKELY(is_right(scanner, guess, at, parent))) {
            if (is_right(scanner, guess + 1, at, parent)) {
                guess++;
            } else {
                bool is_closed = false;
                const char *end =
                    json_scanner_read_joint(scanner, at, parent, at == brace, guess, &is_closed);
                if (!end || is_closed)
                    return end ? end + 1 : NULL;
            }
        }
        const KeyId key = guess->key;
        const bool has_place = guess->has_place, is_late = guess->is_late;
        const char *joint = at, *start = at + guess->size;
        TRY(at = scan_value(scanner, &start, key, depth));
        TRY(!has_place || add_place(scanner, key, start, at, first));
        TRY(LIKELY(!is_late) || add_place(scanner, KEY_LATE, joint, at, UINT32_MAX));
        guess = of_key[key].after;
    } while (*at != '}');
    return at + 1;
}

static const char *scan_row(JsonScanner *scanner, const char *at) {
    return scan_object(scanner, at, KEY_ROOT, 1);
}

const JsonKernels ISA_NAME(json_kernels) = {scan_row, scan_any_string, sizeof(Lanes)};
