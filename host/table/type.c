#include "host/table/type.h"

typedef struct PlainLayout {
    uint8_t width;
    bool is_signed;
} PlainLayout;

static const PlainLayout layouts[] = {
    [TYPE_NULL] = {1, false},   [TYPE_BOOL] = {1, false},     [TYPE_INT8] = {1, true},
    [TYPE_INT16] = {2, true},   [TYPE_INT32] = {4, true},     [TYPE_INT64] = {8, true},
    [TYPE_UINT8] = {1, false},  [TYPE_UINT16] = {2, false},   [TYPE_UINT32] = {4, false},
    [TYPE_UINT64] = {8, false}, [TYPE_IPV4] = {4, false},     [TYPE_FLOAT32] = {4, true},
    [TYPE_FLOAT64] = {8, true}, [TYPE_DECIMAL] = {8, true},   [TYPE_DATE] = {4, true},
    [TYPE_TIME] = {8, true},    [TYPE_TIMESTAMP] = {8, true}, [TYPE_STRING] = {8, false},
    [TYPE_BINARY] = {8, false}, [TYPE_OPAQUE] = {8, false},
};

bool type_is_sound(Type type) {
    if (type.kind > TYPE_OPAQUE ||
        (type.label && type.kind != TYPE_TIMESTAMP && type.kind != TYPE_OPAQUE))
        return false;
    switch (type.kind) {
    case TYPE_DECIMAL:
        return type.precision >= 1 && type.precision <= DECIMAL_MAX_DIGITS &&
               type.scale <= type.precision;
    case TYPE_TIME:
    case TYPE_TIMESTAMP: return type.precision == 0 && type.scale <= 9 && type.scale % 3 == 0;
    case TYPE_NULL:
    case TYPE_BOOL:
    case TYPE_INT8 ... TYPE_UINT64:
    case TYPE_IPV4:
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
    case TYPE_DATE:
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_OPAQUE: break;
    }
    return type.precision == 0 && type.scale == 0;
}

Domain type_domain(Type type) {
    if (type.kind == TYPE_FLOAT32 || type.kind == TYPE_FLOAT64)
        return DOMAIN_REAL;
    return type.kind >= TYPE_STRING ? DOMAIN_TEXT : DOMAIN_INTEGER;
}

unsigned type_width(Type type) {
    if (type.kind == TYPE_DECIMAL && type.precision > DECIMAL_NARROW_DIGITS)
        return sizeof(Int128);
    return layouts[type.kind].width;
}

bool type_is_signed(Type type) {
    return layouts[type.kind].is_signed;
}

Int128 type_least(Type type) {
    if (type.kind == TYPE_DECIMAL)
        return -type_greatest(type);
    return type_is_signed(type) ? -type_greatest(type) - 1 : 0;
}

Int128 type_greatest(Type type) {
    switch (type.kind) {
    case TYPE_NULL: return 0;
    case TYPE_BOOL: return 1;
    case TYPE_DECIMAL: return power_of_ten(type.precision) - 1;
    case TYPE_INT8 ... TYPE_UINT64:
    case TYPE_IPV4:
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_OPAQUE: break;
    }
    return low_bits(8 * type_width(type) - type_is_signed(type));
}

bool type_is_number(Type type) {
    return type.kind >= TYPE_INT8 && type.kind <= TYPE_DECIMAL;
}

bool type_is_temporal(Type type) {
    return type.kind >= TYPE_DATE && type.kind <= TYPE_TIMESTAMP;
}

static bool labels_equal(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool type_equal(Type a, Type b) {
    return a.kind == b.kind && a.precision == b.precision && a.scale == b.scale &&
           labels_equal(a.label, b.label);
}

// How many digits an integer or a decimal may have before the point.
static unsigned whole_digits(Type type) {
    unsigned digits = 0;
    for (Int128 rest = type_greatest(type); rest; rest /= 10)
        digits++;
    return digits - type.scale;
}

static bool widen_to_decimal(Type a, Type b, Type *wider) {
    uint8_t scale = MAX(a.scale, b.scale);
    unsigned precision = MAX(whole_digits(a), whole_digits(b)) + scale;
    TRY(precision <= DECIMAL_MAX_DIGITS);
    *wider = (Type){.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = scale};
    return true;
}

static bool widen_integers(Type a, Type b, Type *wider) {
    bool is_signed = type_is_signed(a) || type_is_signed(b);
    TypeKind narrowest = is_signed ? TYPE_INT8 : TYPE_UINT8;
    TypeKind widest = is_signed ? TYPE_INT64 : TYPE_UINT64;
    for (TypeKind kind = narrowest; kind <= widest; kind++) {
        if (type_greatest(type_of(kind)) >= MAX(type_greatest(a), type_greatest(b))) {
            *wider = type_of(kind);
            return true;
        }
    }
    return widen_to_decimal(a, b, wider);
}

static bool widen_to_timestamp(Type a, Type timestamp, Type *wider) {
    TRY(a.kind == TYPE_DATE || a.kind == TYPE_TIMESTAMP);
    TRY(!a.label == !timestamp.label);
    *wider = (Type){.kind = TYPE_TIMESTAMP,
                    .scale = MAX(a.scale, timestamp.scale),
                    .label = labels_equal(a.label, timestamp.label) ? a.label : "UTC"};
    return true;
}

// Sets `*wider` only if `possible`, which it returns.
static bool offer(bool possible, Type type, Type *wider) {
    if (possible)
        *wider = type;
    return possible;
}

bool type_widen(Type a, Type b, Type *wider) {
    Type low = a.kind <= b.kind ? a : b;
    Type high = a.kind <= b.kind ? b : a;
    if (low.kind == TYPE_NULL || type_equal(low, high))
        return offer(true, high, wider);
    switch (high.kind) {
    case TYPE_IPV4: return offer(low.kind == TYPE_UINT32, high, wider);
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
        return offer(low.kind == TYPE_FLOAT32 ||
                         (type_is_plain_integer(low) && type_width(low) <= 4),
                     type_of(TYPE_FLOAT64), wider);
    case TYPE_DECIMAL:
        return (type_is_plain_integer(low) || low.kind == TYPE_DECIMAL) &&
               widen_to_decimal(low, high, wider);
    case TYPE_TIME: return offer(low.kind == TYPE_TIME, low.scale > high.scale ? low : high, wider);
    case TYPE_TIMESTAMP: return widen_to_timestamp(low, high, wider);
    case TYPE_BINARY: return offer(low.kind == TYPE_STRING, high, wider);
    case TYPE_INT8 ... TYPE_UINT64:
        return type_is_plain_integer(low) && widen_integers(low, high, wider);
    case TYPE_NULL:
    case TYPE_BOOL:
    case TYPE_DATE:
    case TYPE_STRING:
    case TYPE_OPAQUE: break;
    }
    return false;
}

Int128 power_of_ten(unsigned exponent) {
    static const uint32_t below_eight[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    Int128 power = below_eight[exponent % 8];
    for (unsigned eights = exponent / 8; eights; eights--)
        power *= 100000000;
    return power;
}

int scalar_compare(Domain domain, Scalar a, Scalar b) {
    switch (domain) {
    case DOMAIN_INTEGER: return (a.integer > b.integer) - (a.integer < b.integer);
    case DOMAIN_REAL: return (a.real > b.real) - (a.real < b.real);
    case DOMAIN_TEXT: break;
    }
    return text_compare(a.text, b.text);
}
