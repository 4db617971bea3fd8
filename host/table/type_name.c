// Types as text, both ways.
#include "host/table/type.h"

#include <stdio.h>
#include <strings.h>

#include "host/table/nested/type.h"

static const char *const kind_names[] = {
    [TYPE_NULL] = "null",       [TYPE_BOOL] = "bool",           [TYPE_INT8] = "int8",
    [TYPE_INT16] = "int16",     [TYPE_INT32] = "int32",         [TYPE_INT64] = "int64",
    [TYPE_UINT8] = "uint8",     [TYPE_UINT16] = "uint16",       [TYPE_UINT32] = "uint32",
    [TYPE_UINT64] = "uint64",   [TYPE_IPV4] = "ipv4",           [TYPE_FLOAT32] = "float32",
    [TYPE_FLOAT64] = "float64", [TYPE_DECIMAL] = "decimal",     [TYPE_DATE] = "date",
    [TYPE_TIME] = "time",       [TYPE_TIMESTAMP] = "timestamp", [TYPE_STRING] = "string",
    [TYPE_BINARY] = "binary",   [TYPE_OPAQUE] = "opaque",
};

enum { UNIT_DIGITS = 3, MICROSECOND_SCALE = 6 };
static const char *const unit_names[] = {"s", "ms", "us", "ns"};

static bool has_unit(Type type) {
    return type.kind == TYPE_TIME || type.kind == TYPE_TIMESTAMP;
}

TypeName type_name(Type type) {
    TypeName name;
    const char *kind = kind_names[type.kind];
    if (type.kind == TYPE_DECIMAL)
        (void)snprintf(name.text, sizeof name.text, "%s(%d,%d)", kind, type.precision, type.scale);
    else if (has_unit(type))
        (void)snprintf(name.text, sizeof name.text, "%s(%s%s%.64s)", kind,
                       unit_names[type.scale / UNIT_DIGITS], type.label ? "," : "",
                       type.label ? type.label : "");
    else
        (void)snprintf(name.text, sizeof name.text, "%s",
                       type.label ? opaque_description(type) : kind);
    return name;
}

static bool is_spelled(const char *text, const char *name) {
    for (;; text++, name++) {
        text += strspn(text, " ");
        if (strncasecmp(text, name, 1) != 0)
            return false;
        if (!*name)
            return true;
    }
}

static bool accept(const char *text, Type candidate, Type *type) {
    TRY(is_spelled(text, type_name(candidate).text));
    *type = candidate;
    return true;
}

// There are few enough types to try the name of each, so the parser cannot drift from the printer.
static bool parse_decimal(const char *text, Type *type) {
    for (unsigned digits = 1; digits <= DECIMAL_MAX_DIGITS; digits++)
        for (unsigned scale = 0; scale <= digits; scale++)
            if (accept(text, (Type){TYPE_DECIMAL, (uint8_t)digits, (uint8_t)scale, NULL}, type))
                return true;
    return false;
}

static bool parse_with_unit(const char *text, Type *type) {
    for (size_t unit = 0; unit < COUNT_OF(unit_names); unit++) {
        uint8_t scale = (uint8_t)(unit * UNIT_DIGITS);
        if (accept(text, (Type){TYPE_TIME, 0, scale, NULL}, type) ||
            accept(text, (Type){TYPE_TIMESTAMP, 0, scale, NULL}, type) ||
            accept(text, (Type){TYPE_TIMESTAMP, 0, scale, "UTC"}, type))
            return true;
    }
    return false;
}

bool type_parse(const char *text, Type *type, Error *error) {
    for (TypeKind kind = TYPE_BOOL; kind < TYPE_OPAQUE; kind++) {
        if (kind != TYPE_DECIMAL && is_spelled(text, kind_names[kind])) {
            *type = type_of(kind);
            type->scale = has_unit(*type) ? MICROSECOND_SCALE : 0;
            return true;
        }
    }
    if (parse_with_unit(text, type) || parse_decimal(text, type))
        return true;
    if (strcasestr(text, "decimal"))
        return FAIL(error,
                    "'%s' is not a type: write decimal(P,S), with P from 1 to %d digits, S of "
                    "them after the point",
                    text, DECIMAL_MAX_DIGITS);
    if (strcasestr(text, "time"))
        return FAIL(error,
                    "'%s' is not a type: write time(UNIT), timestamp(UNIT) or timestamp(UNIT,UTC), "
                    "where UNIT is s, ms, us or ns",
                    text);
    return FAIL(error,
                "'%s' is not a type: choose bool, int8 to int64, uint8 to uint64, float32, "
                "float64, decimal(P,S), date, time, timestamp, string, binary or ipv4",
                text);
}
