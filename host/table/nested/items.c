#include "host/table/nested/items.h"

#include "host/table/half.h"
#include "host/table/stored_form.h"

enum { INT96_SIZE = 12, DAY_IN_MILLISECONDS = SECONDS_PER_DAY * 1000 };

bool fail_nested_structure(Error *error) {
    return FAIL(error, "a nested value does not have the structure of its type");
}

bool fail_item_size(Error *error) {
    return FAIL(error, "a nested value takes more than 4 GiB");
}

static bool fail_to_fit(const NestedType *leaf, Error *error) {
    if (leaf->form == LEAF_MILLISECONDS)
        return FAIL(error, "a nested date64 value has a time of day, or is out of range");
    return FAIL(error, "a nested %svalue does not fit in %s",
                leaf->form == LEAF_INT96 ? "INT96 " : "", type_name(leaf->type).text);
}

// ---- Reading

#define LOAD(T, data) (*(const T *)memcpy(&(T){0}, data, sizeof(T)))

static bool read_little_endian(Text stored, bool is_signed, Int128 *value) {
    const char *data = stored.data;
#define READ_CASE(bits)                                                                            \
    case (bits) / 8:                                                                               \
        *value = is_signed ? (Int128)LOAD(int##bits##_t, data) : LOAD(uint##bits##_t, data);       \
        return true;
    switch (stored.size) {
        READ_CASE(8)
        READ_CASE(16)
        READ_CASE(32)
        READ_CASE(64)
    case sizeof(Int128): *value = LOAD(Int128, data); return true;
    case 2 * sizeof(Int128):
        *value = LOAD(Int128, data);
        return LOAD(Int128, data + sizeof(Int128)) == *value >> 127;
    default: return false;
    }
}

static bool read_int96(const NestedType *leaf, Text stored, Int128 *value) {
    TRY(stored.size == INT96_SIZE);
    int64_t nanos = LOAD(int64_t, stored.data), day = LOAD(int32_t, stored.data + sizeof nanos);
    int64_t units = 0;
    TRY((leaf->type.scale == 9 ? int96_in_nanos : int96_in_micros)(day, nanos, &units));
    *value = units;
    return true;
}

static bool read_integer(const NestedType *leaf, Text stored, Int128 *value) {
    switch (leaf->form) {
    case LEAF_PLAIN: return read_little_endian(stored, leaf->least < 0, value);
    case LEAF_BIG_ENDIAN:
        return big_endian_decimal((const uint8_t *)stored.data, stored.size, 1, sizeof *value,
                                  value);
    case LEAF_INT96: return read_int96(leaf, stored, value);
    case LEAF_MILLISECONDS:
        TRY(read_little_endian(stored, true, value) && *value % DAY_IN_MILLISECONDS == 0);
        *value /= DAY_IN_MILLISECONDS;
        return true;
    case LEAF_UUID: break;
    }
    return false;
}

static bool read_real(Text stored, double *value) {
    switch (stored.size) {
    case sizeof(uint16_t): *value = float_from_half(LOAD(uint16_t, stored.data)); return true;
    case sizeof(float): *value = LOAD(float, stored.data); return true;
    case sizeof(double): *value = LOAD(double, stored.data); return true;
    default: return false;
    }
}

bool leaf_value(const NestedType *leaf, Text payload, LeafValue *value, Error *error) {
    Scalar *scalar = &value->scalar;
    if (leaf->domain == DOMAIN_INTEGER)
        return (read_integer(leaf, payload, &scalar->integer) && scalar->integer >= leaf->least &&
                scalar->integer <= leaf->greatest) ||
               fail_to_fit(leaf, error);
    if (leaf->domain == DOMAIN_REAL)
        return read_real(payload, &scalar->real) || fail_nested_structure(error);
    scalar->text = payload;
    if (leaf->form != LEAF_UUID)
        return true;
    TRY(payload.size == UUID_BYTES || fail_nested_structure(error));
    uuids_print(payload.data, 1, value->uuid);
    scalar->text = (Text){value->uuid, UUID_TEXT_BYTES};
    return true;
}

// ---- Writing

// Room for any number, or a UUID.
typedef union StoredLeaf {
    Int128 integers[2];
    double real;
    float single;
    uint16_t half;
    char bytes[2 * sizeof(Int128)];
} StoredLeaf;

static bool store_integer(const NestedType *leaf, Int128 value, StoredLeaf *stored) {
    size_t width = leaf->width;
    TRY(value >= leaf->least && value <= leaf->greatest && leaf->form != LEAF_INT96 && width &&
        width <= sizeof *stored);
    if (leaf->form == LEAF_MILLISECONDS)
        value *= DAY_IN_MILLISECONDS;
    stored->integers[0] = value;
    stored->integers[1] = value >> 127;
    for (size_t i = 0; leaf->form == LEAF_BIG_ENDIAN && i < width / 2; i++) {
        char low = stored->bytes[i];
        stored->bytes[i] = stored->bytes[width - 1 - i];
        stored->bytes[width - 1 - i] = low;
    }
    return width >= sizeof value || value >> (8 * width - (leaf->least < 0)) == value >> 127;
}

static bool store_real(const NestedType *leaf, double value, StoredLeaf *stored) {
    if (leaf->width == sizeof(uint16_t))
        return half_from_float((float)value, &stored->half);
    if (leaf->width == sizeof(float))
        stored->single = (float)value;
    else
        stored->real = value;
    return leaf->width == sizeof(float) || leaf->width == sizeof(double);
}

bool item_put_value(Buffer *out, const NestedType *leaf, Scalar value, Error *error) {
    StoredLeaf stored;
    Text payload = {stored.bytes, leaf->width};
    bool fits = false;
    if (leaf->domain == DOMAIN_INTEGER) {
        fits = store_integer(leaf, value.integer, &stored);
    } else if (leaf->domain == DOMAIN_REAL) {
        fits = store_real(leaf, value.real, &stored);
    } else if (leaf->form == LEAF_UUID) {
        fits = leaf->width == UUID_BYTES && uuid_parse(value.text, stored.bytes);
    } else {
        payload = value.text.size ? value.text : text_of("");
        fits = !leaf->width || payload.size == leaf->width;
    }
    return fits ? item_put(out, payload, error) : fail_to_fit(leaf, error);
}
