#include "host/table/measure.h"

#include <math.h>

#include "host/table/decode.h"

// Floats are measured as integers that order as they do, which tells -0.0 from 0.0 and vectorises.
typedef struct Extremes {
    Int128 least;
    Int128 greatest;
    uint64_t nans;
} Extremes;

typedef void Extend(const void *values, size_t count, Extremes *extremes);

#define DEFINE_EXTEND_INTEGERS(T)                                                                  \
    static void extend_##T(const void *values, size_t count, Extremes *extremes) {                 \
        T least = *(const T *)values;                                                              \
        T greatest = least;                                                                        \
        _Pragma("GCC unroll 2") for (size_t i = 0; i < count; i++) {                               \
            T value = ((const T *)values)[i];                                                      \
            least = MIN(least, value);                                                             \
            greatest = MAX(greatest, value);                                                       \
        }                                                                                          \
        extremes->least = MIN(extremes->least, least);                                             \
        extremes->greatest = MAX(extremes->greatest, greatest);                                    \
    }

DEFINE_EXTEND_INTEGERS(int8_t)
DEFINE_EXTEND_INTEGERS(int16_t)
DEFINE_EXTEND_INTEGERS(int32_t)
DEFINE_EXTEND_INTEGERS(int64_t)
DEFINE_EXTEND_INTEGERS(Int128)
DEFINE_EXTEND_INTEGERS(uint8_t)
DEFINE_EXTEND_INTEGERS(uint16_t)
DEFINE_EXTEND_INTEGERS(uint32_t)
DEFINE_EXTEND_INTEGERS(uint64_t)

// From a float's bits to its place in the order, and back.
#define FLIP_IF_NEGATIVE(value, bits) ((value) ^ (((value) >> ((bits) - 1)) & INT##bits##_MAX))

#define DEFINE_EXTEND_FLOATS(bits, infinity)                                                       \
    static void extend_float##bits(const void *values, size_t count, Extremes *extremes) {         \
        int##bits##_t least = INT##bits##_MAX;                                                     \
        int##bits##_t greatest = INT##bits##_MIN;                                                  \
        int##bits##_t nans = 0;                                                                    \
        for (size_t i = 0; i < count; i++) {                                                       \
            int##bits##_t value = ((const int##bits##_t *)values)[i];                              \
            int##bits##_t nan = -(int##bits##_t)((value & INT##bits##_MAX) > (infinity));          \
            int##bits##_t place = FLIP_IF_NEGATIVE(value, bits) & ~nan;                            \
            least = MIN(least, place | (nan & INT##bits##_MAX));                                   \
            greatest = MAX(greatest, place | (nan & INT##bits##_MIN));                             \
            nans -= nan;                                                                           \
        }                                                                                          \
        extremes->least = MIN(extremes->least, least);                                             \
        extremes->greatest = MAX(extremes->greatest, greatest);                                    \
        extremes->nans += (uint64_t)nans;                                                          \
    }

DEFINE_EXTEND_FLOATS(32, 0x7F800000)
DEFINE_EXTEND_FLOATS(64, 0x7FF0000000000000)

static Extend *extend_for(Type type) {
    bool is_signed = type_is_signed(type);
    if (type_domain(type) == DOMAIN_REAL)
        return type.kind == TYPE_FLOAT32 ? extend_float32 : extend_float64;
    switch (type_width(type)) {
    case 1: return is_signed ? extend_int8_t : extend_uint8_t;
    case 2: return is_signed ? extend_int16_t : extend_uint16_t;
    case 4: return is_signed ? extend_int32_t : extend_uint32_t;
    case 8: return is_signed ? extend_int64_t : extend_uint64_t;
    default: return extend_Int128;
    }
}

static Scalar bound_of(Type type, Int128 extreme) {
    if (type_domain(type) == DOMAIN_INTEGER)
        return (Scalar){.integer = extreme};
    int64_t bits = type.kind == TYPE_FLOAT32 ? FLIP_IF_NEGATIVE((int32_t)extreme, 32)
                                             : FLIP_IF_NEGATIVE((int64_t)extreme, 64);
    return vector_get(&(Vector){.type = type, .rows = 1, .data = &bits}, 0);
}

// NULL rows are measured as copies of a row that is not, so that the loops need no mask.
static void measure_numbers(const Vector *vector, uint32_t first_valid, Statistics *statistics) {
    unsigned width = type_width(vector->type);
    Extend *extend = extend_for(vector->type);
    const char *filler = (const char *)vector->data + (size_t)first_valid * width;
    Extremes extremes = {INT128_GREATEST, INT128_LEAST, 0};
    Int128 filled[TILE_ROWS];
    for (size_t first = 0; first < vector->rows; first += TILE_ROWS) {
        size_t count = MIN(vector->rows - first, TILE_ROWS);
        const void *values = (const char *)vector->data + first * width;
        if (vector->validity) {
            values = memcpy(filled, values, count * width);
            fill_nulls(filled, width, vector->validity + first / 64, count, filler);
        }
        extend(values, count, &extremes);
    }
    bool filler_is_nan =
        type_domain(vector->type) == DOMAIN_REAL && isnan(vector_get(vector, first_valid).real);
    statistics->nan_count = extremes.nans - (filler_is_nan ? statistics->null_count : 0);
    statistics->has_bounds = statistics->null_count + statistics->nan_count < vector->rows;
    if (statistics->has_bounds) {
        statistics->least = bound_of(vector->type, extremes.least);
        statistics->greatest = bound_of(vector->type, extremes.greatest);
    }
}

ALWAYS_INLINE bool text_precedes(Text a, uint64_t a_key, Text b, uint64_t b_key) {
    // Short texts often tie, and that must not be a branch.
    bool may_precede = a_key < b_key + (a.size > KEYED_BYTES);
    return may_precede && (a_key < b_key || text_compare(a, b) < 0);
}

static void measure_text(const Vector *vector, uint32_t first_valid, Statistics *statistics) {
    const char *end = vector_text_end(vector);
    Text least = vector_text(vector, first_valid);
    Text greatest = least;
    uint64_t least_key = text_key(least, end);
    uint64_t greatest_key = least_key;
    for (uint32_t row = first_valid + 1; row < vector->rows; row++) {
        Text text = vector_text(vector, row);
        uint64_t key = text_key(text, end);
        if (text_precedes(text, key, least, least_key) && vector_is_valid(vector, row)) {
            least = text;
            least_key = key;
        }
        if (text_precedes(greatest, greatest_key, text, key) && vector_is_valid(vector, row)) {
            greatest = text;
            greatest_key = key;
        }
    }
    statistics->has_bounds = true;
    statistics->least.text = least;
    statistics->greatest.text = greatest;
}

static void measure(const Vector *vector, Statistics *statistics) {
    uint32_t first_valid = vector_first_valid(vector);
    if (type_domain(vector->type) == DOMAIN_TEXT)
        measure_text(vector, first_valid, statistics);
    else
        measure_numbers(vector, first_valid, statistics);
}

const MeasureKernels ISA_NAME(measure_kernels) = {measure};
