#include "host/format/text/batch.h"

#include "host/format/text/fast_parse.h"
#include "host/table/value_parse.h"

#include <immintrin.h>

#if defined(__AVX2__)

// The value of 16 digits, one in each byte.
ALWAYS_INLINE uint64_t value_of_lanes(__m128i digits) {
    __m128i pairs = _mm_maddubs_epi16(digits, _mm_set1_epi16(1 << 8 | 10));
    __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
    __m128i eights =
        _mm_madd_epi16(_mm_packus_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
    uint64_t both = (uint64_t)_mm_cvtsi128_si64(eights);
    return (both & UINT32_MAX) * ten_to(8) + (both >> 32);
}

enum { LANE_DIGITS = sizeof(__m128i) };

ALWAYS_INLINE __m128i load_lanes(const char *at) {
    return _mm_xor_si128(_mm_loadu_si128((const __m128i *)at), _mm_set1_epi8('0'));
}

ALWAYS_INLINE unsigned non_digit_lanes(__m128i digits) {
    return (unsigned)_mm_movemask_epi8(_mm_adds_epu8(digits, _mm_set1_epi8(0x7F - 9)));
}

// One shuffle drops the mark, and moves the digits to the last lanes.
ALWAYS_INLINE bool read_in_lanes(const char *first, unsigned size, char mark, PlainNumber *number) {
    __m128i digits = load_lanes(first);
    unsigned others = _bzhi_u32(non_digit_lanes(digits), size);
    unsigned whole = _tzcnt_u32(others | 1U << size);
    __m128i from = _mm_add_epi8(
        _mm_setr_epi8(-16, -15, -14, -13, -12, -11, -10, -9, -8, -7, -6, -5, -4, -3, -2, -1),
        _mm_set1_epi8((char)size));
    number->digit_count = size;
    if (others) {
        if (_blsr_u32(others) || first[whole] != mark || whole + 1 == size)
            return false;
        number->digit_count--;
        number->fraction_digits = size - whole - 1;
        from = _mm_add_epi8(from, _mm_cmpgt_epi8(_mm_set1_epi8((char)(whole + 1)), from));
    }
    number->digits = value_of_lanes(_mm_shuffle_epi8(digits, from));
    return (whole == 1) | ((whole > 1) & (*first != '0'));
}

// The same as read_plain_number.
ALWAYS_INLINE bool read_number(Text text, char mark, PlainNumber *number) {
    *number = (PlainNumber){.is_negative = text.size && text.data[0] == '-'};
    const char *first = text.data + number->is_negative;
    size_t size = text.size - number->is_negative;
    if (size <= LANE_DIGITS)
        return read_in_lanes(first, (unsigned)size, mark, number);
    size_t head_size = size - LANE_DIGITS;
    uint64_t head = load_digits(first) << ((0 - 8 * head_size) & 63);
    __m128i tail = load_lanes(first + head_size);
    if (size > EXACT_DIGITS || *first == '0' || non_digits(head) || non_digit_lanes(tail))
        return read_plain_number(text, mark, number);
    number->digits = value_of_digits(head) * ten_to(LANE_DIGITS) + value_of_lanes(tail);
    number->digit_count = size;
    return true;
}

#else

ALWAYS_INLINE bool read_number(Text text, char mark, PlainNumber *number) {
    return read_plain_number(text, mark, number);
}

#endif

ALWAYS_INLINE bool read_exact(const FastReader *fast, unsigned scale, Text text, int64_t *value) {
    PlainNumber number;
    if (!read_number(text, fast->mark, &number) || number.fraction_digits > scale ||
        number.digit_count + scale - number.fraction_digits > EXACT_DIGITS)
        return false;
    uint64_t magnitude = number.digits * ten_to(scale - number.fraction_digits);
    *value = (int64_t)(number.is_negative ? 0 - magnitude : magnitude);
    return (magnitude <= INT64_MAX) & (*value >= fast->least) & (*value <= fast->greatest);
}

ALWAYS_INLINE bool read_float(const FastReader *fast, Text text, int64_t *bits) {
    PlainNumber number;
    double value = 0;
    if (!read_number(text, fast->mark, &number))
        return false;
    // Both operands are exact, so their quotient is the nearest float.
    bool is_short = number.digit_count < EXACT_DIGITS && number.digits <= (uint64_t)1 << 53;
    if (is_short) {
        value = (double)(int64_t)number.digits / (double)(int64_t)ten_to(number.fraction_digits);
        value = number.is_negative ? -value : value;
    } else if (number.fraction_digits == 0 || !parse_float64(text, &value)) {
        return false;
    }
    // Up to 2^52, the nearest float is near enough to keep the last digit.
    if ((!is_short || number.digits >> 52) && !fast->may_round &&
        !float_keeps_digits(value, &number))
        return false;
    memcpy(bits, &value, sizeof value);
    return true;
}

ALWAYS_INLINE bool read_timestamp(const FastReader *fast, Text text, int64_t *value) {
    enum { CLOCK_AT = PLAIN_DATE_SIZE + 1 };
    if (text.size <= CLOCK_AT ||
        (text.data[PLAIN_DATE_SIZE] != 'T' && text.data[PLAIN_DATE_SIZE] != ' '))
        return false;
    Text clock = {text.data + CLOCK_AT, text.size - CLOCK_AT};
    if (fast->has_zone && text.data[text.size - 1] == 'Z')
        clock.size--;
    else if (fast->needs_offset)
        return false;
    int64_t days = 0;
    int64_t units = 0;
    return read_plain_date(text.data, &days) && read_plain_clock(clock, fast->scale, &units) &&
           !__builtin_mul_overflow(days * SECONDS_PER_DAY, fast->second, value) &&
           !__builtin_add_overflow(*value, units, value);
}

ALWAYS_INLINE bool read_fast(const FastReader *fast, FastPath path, Text text, int64_t *value) {
    bool truth = false;
    uint32_t address = 0;
    switch (path) {
    case FAST_PATH_IPV4:
        TRY(parse_ipv4(text, &address));
        *value = address;
        return true;
    case FAST_PATH_BOOL:
        TRY(parse_bool(text, &truth));
        *value = truth;
        return true;
    case FAST_PATH_INTEGER: return read_exact(fast, 0, text, value);
    case FAST_PATH_DECIMAL: return read_exact(fast, fast->scale, text, value);
    case FAST_PATH_FLOAT64: return read_float(fast, text, value);
    case FAST_PATH_DATE: return text.size == PLAIN_DATE_SIZE && read_plain_date(text.data, value);
    case FAST_PATH_TIME: return read_plain_clock(text, fast->scale, value);
    case FAST_PATH_TIMESTAMP: return read_timestamp(fast, text, value);
    case FAST_PATH_NONE: break;
    }
    return false;
}

enum { UNREAD = -1 };

// Small counts and codes are the commonest numbers, and a loop without branches reads a register
// of them at once. Anything else becomes UNREAD. Returns whether that leaves nothing.
static bool read_short_integers(int64_t limit, const FieldBatch *batch, FastValues *out) {
    const size_t count = batch->count;
    uint64_t words[BATCH_ROWS];
    for (size_t i = 0; i < count; i++)
        words[i] = load_digits(batch->fields[i].data);
    uint64_t least = (uint64_t)UNREAD;
    int64_t greatest = UNREAD;
    int64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = batch->fields[i].size;
        uint64_t digits = words[i] << ((0 - 8 * size) & 63);
        int64_t value = (int64_t)value_of_digits(digits);
        bool is_plain =
            (size - 1 < 8) & !non_digits(digits) & (((words[i] & 0xFF) != 0) | (size == 1));
        value |= -(int64_t)!(is_plain & (value <= limit));
        out->values[i] = value;
        least = MIN(least, (uint64_t)value);
        greatest = MAX(greatest, value);
        all |= value;
    }
    if (greatest != UNREAD) {
        out->least = MIN(out->least, (int64_t)least);
        out->greatest = MAX(out->greatest, greatest);
    }
    return all != UNREAD;
}

ALWAYS_INLINE void read_batch_by(FastReader fast, FastPath path, bool only_unread,
                                 const FieldBatch *batch, FastValues *out) {
    uint32_t declined = 0;
    int64_t least = out->least;
    int64_t greatest = out->greatest;
    for (uint32_t i = 0, count = batch->count; i < count; i++) {
        int64_t value = 0;
        if (only_unread && out->values[i] != UNREAD)
            continue;
        if (!read_fast(&fast, path, batch->fields[i], &value)) {
            value = 0;
            out->declined[declined++] = (uint16_t)i;
        } else if (path != FAST_PATH_FLOAT64) {
            least = MIN(least, value);
            greatest = MAX(greatest, value);
        }
        out->values[i] = value;
    }
    out->declined_count = declined;
    out->least = least;
    out->greatest = greatest;
}

static void read_integers(FastReader fast, const FieldBatch *batch, FastValues *out) {
    out->declined_count = 0;
    if (batch->fields[0].size > 8)
        read_batch_by(fast, FAST_PATH_INTEGER, false, batch, out);
    else if (!read_short_integers(fast.greatest, batch, out))
        read_batch_by(fast, FAST_PATH_INTEGER, true, batch, out);
}

// The commonest paths get a loop of their own.
static void read_batch(FastReader fast, const FieldBatch *batch, FastValues *out) {
    switch (fast.path) {
    case FAST_PATH_INTEGER: read_integers(fast, batch, out); break;
    case FAST_PATH_DECIMAL: read_batch_by(fast, FAST_PATH_DECIMAL, false, batch, out); break;
    case FAST_PATH_FLOAT64: read_batch_by(fast, FAST_PATH_FLOAT64, false, batch, out); break;
    case FAST_PATH_DATE: read_batch_by(fast, FAST_PATH_DATE, false, batch, out); break;
    case FAST_PATH_NONE:
    case FAST_PATH_BOOL:
    case FAST_PATH_IPV4:
    case FAST_PATH_TIME:
    case FAST_PATH_TIMESTAMP: read_batch_by(fast, fast.path, false, batch, out);
    }
}

const BatchKernels ISA_NAME(batch_kernels) = {read_batch};
