// The types of columns, and single values of them.
#pragma once

#include "host/base/error.h"

typedef enum TypeKind {
    TYPE_NULL, // no value was ever seen; it widens to any type
    TYPE_BOOL,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_IPV4, // a uint32 whose text is dotted
    TYPE_FLOAT32,
    TYPE_FLOAT64,
    TYPE_DECIMAL,   // the value times 10^scale: int64 up to 18 digits, else Int128
    TYPE_DATE,      // int32 days since 1970-01-01
    TYPE_TIME,      // int64 units since midnight
    TYPE_TIMESTAMP, // int64 units since 1970-01-01T00:00:00Z
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_OPAQUE, // each row is bytes: see nested/type.h, or else only its own format knows them
} TypeKind;

enum { DECIMAL_MAX_DIGITS = 38, DECIMAL_NARROW_DIGITS = 18 };

typedef struct Type {
    TypeKind kind;
    uint8_t precision; // a decimal's digits
    uint8_t scale;     // digits after the point: a decimal's, or a time's 0, 3, 6 or 9
    const char *label; // a timestamp's zone or NULL; an opaque type's description
} Type;

// The three ways that values compute. Everything but floats and bytes is an exact integer.
typedef enum Domain { DOMAIN_INTEGER, DOMAIN_REAL, DOMAIN_TEXT } Domain;

typedef union Scalar {
    Int128 integer;
    double real;
    Text text;
} Scalar;

// Not a decimal, a time or another type that is held as one.
static inline bool type_is_plain_integer(Type type) {
    return type.kind >= TYPE_INT8 && type.kind <= TYPE_UINT64;
}

static inline Type type_of(TypeKind kind) {
    Type type = {kind, 0, 0, NULL};
    return type;
}

// Whether its parameters suit its kind, as the functions below assume.
bool type_is_sound(Type type);

Domain type_domain(Type type);

// Bytes of one plain value: 1 for bool and null; 8, of an offset, in the text domain.
unsigned type_width(Type type);

// For the integer domain: whether plain values are two's complement, and what they can hold.
bool type_is_signed(Type type);
Int128 type_least(Type type);
Int128 type_greatest(Type type);

// Integers, decimals and floats.
bool type_is_number(Type type);
bool type_is_temporal(Type type);
bool type_equal(Type a, Type b);

// The narrowest type that holds every value of both without loss, if there is one.
bool type_widen(Type a, Type b, Type *wider);

// As --schema prints it and --type reads it: `decimal(12,2)`, `timestamp(us,UTC)`, `time(ms)`.
typedef struct TypeName {
    char text[96];
} TypeName;

TypeName type_name(Type type);

// A bare `time` or `timestamp` is in microseconds, and a zone can only be UTC.
MUST_USE bool type_parse(const char *text, Type *type, Error *error);

// 10^exponent, up to 38.
Int128 power_of_ten(unsigned exponent);

// Orders two values of a domain. Neither may be NaN.
int scalar_compare(Domain domain, Scalar a, Scalar b);
