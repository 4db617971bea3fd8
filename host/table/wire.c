#include "host/table/wire.h"

bool wire_require(Wire *wire, bool holds) {
    if (!holds && !wire->failed) {
        error_set(wire->error, "the message is damaged");
        wire->failed = true;
    }
    return !wire->failed;
}

static const char *take(Wire *wire, size_t size) {
    TRY(wire_require(wire, size <= wire->in.size - wire->position));
    wire->position += size;
    return wire->in.data + wire->position - size;
}

static void put(Wire *wire, const void *data, size_t size) {
    wire->failed = wire->failed || (size && !buffer_append(wire->out, data, size, wire->error));
}

void wire_bytes(Wire *wire, void *value, size_t size) {
    if (wire->out) {
        put(wire, value, size);
        return;
    }
    const char *bytes = take(wire, size);
    if (bytes)
        memcpy(value, bytes, size);
    else
        memset(value, 0, size);
}

void wire_flag(Wire *wire, bool *flag) {
    uint8_t byte = wire->out && *flag;
    WIRE_VALUE(wire, byte);
    if (!wire->out)
        *flag = byte;
}

void wire_optional_string(Wire *wire, const char **string) {
    size_t size = wire->out && *string ? strlen(*string) + 1 : 0;
    WIRE_VALUE(wire, size);
    if (wire->out) {
        put(wire, *string, size);
        return;
    }
    const char *bytes = size ? take(wire, size) : NULL;
    *string = bytes && wire_require(wire, !bytes[size - 1]) ? bytes : NULL;
}

void wire_string(Wire *wire, const char **string) {
    wire_optional_string(wire, string);
    (void)wire_require(wire, *string);
}

void wire_array(Wire *wire, void **items, size_t *count, size_t item_size) {
    WIRE_VALUE(wire, *count);
    if (wire->out)
        return;
    *items = NULL;
    // No item takes fewer bytes than a count does, which bounds the room.
    if (wire_require(wire, *count <= (wire->in.size - wire->position) / sizeof *count) && *count)
        wire->failed = !(*items = arena_zeroed(wire->arena, *count, item_size, wire->error));
    if (wire->failed)
        *count = 0;
}

void wire_strings(Wire *wire, const char ***strings, size_t *count) {
    WIRE_ARRAY(wire, *strings, *count);
    for (size_t i = 0; i < *count; i++)
        wire_string(wire, &(*strings)[i]);
}

void wire_block(Wire *wire, const void **block, size_t size) {
    if (wire->out) {
        wire->failed = wire->failed || !buffer_align(wire->out, WIRE_ALIGNMENT, wire->error);
        put(wire, *block, size);
        return;
    }
    (void)take(wire, round_up(wire->position, WIRE_ALIGNMENT) - wire->position);
    *block = take(wire, size);
}

void wire_type(Wire *wire, Type *type) {
    WIRE_VALUE(wire, type->kind);
    WIRE_VALUE(wire, type->precision);
    WIRE_VALUE(wire, type->scale);
    wire_optional_string(wire, &type->label);
    (void)wire_require(wire, type_is_sound(*type));
}

void wire_schema(Wire *wire, Schema *schema) {
    WIRE_ARRAY(wire, schema->fields, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        wire_string(wire, &schema->fields[i].name);
        wire_type(wire, &schema->fields[i].type);
        Duration *duration = &schema->fields[i].duration;
        WIRE_VALUE(wire, *duration);
        (void)wire_require(
            wire,
            *duration <= (schema->fields[i].type.kind == TYPE_INT64 ? DURATION_NS : NO_DURATION));
    }
}

// A text bound without data stands for no bound.
static void wire_bound(Wire *wire, Domain domain, Scalar *bound) {
    if (domain != DOMAIN_TEXT) {
        WIRE_VALUE(wire, *bound);
        return;
    }
    Text *text = &bound->text;
    bool has_data = text->data;
    wire_flag(wire, &has_data);
    WIRE_VALUE(wire, text->size);
    if (has_data && wire->out)
        put(wire, text->data, text->size);
    else if (has_data)
        text->data = take(wire, text->size);
}

static void wire_statistics(Wire *wire, Domain domain, Statistics *statistics) {
    wire_flag(wire, &statistics->has_bounds);
    wire_flag(wire, &statistics->has_null_count);
    wire_flag(wire, &statistics->has_nan_count);
    WIRE_VALUE(wire, statistics->null_count);
    WIRE_VALUE(wire, statistics->nan_count);
    if (statistics->has_bounds) {
        wire_bound(wire, domain, &statistics->least);
        wire_bound(wire, domain, &statistics->greatest);
    }
}

static bool has_sound_encoding(const Vector *vector) {
    unsigned width = vector->width;
    bool is_array = width == 0 || width == 8 || width == 16 || width == 32 || width == 64;
    TRY(vector->packed ? width <= 64 : is_array);
    Domain domain = type_domain(vector->type);
    switch (vector->encoding) {
    case ENCODING_PLAIN: return width == 0;
    case ENCODING_OFFSET: return domain == DOMAIN_INTEGER;
    case ENCODING_SCALED: return domain == DOMAIN_REAL && vector->exponent <= DECIMAL_MAX_DIGITS;
    case ENCODING_DICTIONARY: return width <= 32;
    }
    return false;
}

static bool wire_encoding(Wire *wire, Vector *vector) {
    WIRE_VALUE(wire, vector->rows);
    WIRE_VALUE(wire, vector->encoding);
    wire_flag(wire, &vector->packed);
    WIRE_VALUE(wire, vector->width);
    WIRE_VALUE(wire, vector->exponent);
    wire_flag(wire, &vector->sorted);
    WIRE_VALUE(wire, vector->base);
    return wire_require(wire, has_sound_encoding(vector));
}

static bool ascend(const uint64_t *offsets, size_t rows) {
    bool falls = false;
    for (size_t row = 0; row < rows; row++)
        falls |= offsets[row] > offsets[row + 1];
    return !falls;
}

// The offsets come to start at 0.
static void wire_text_values(Wire *wire, Vector *vector) {
    const void *bytes = NULL;
    size_t size = 0;
    if (wire->out && !wire->failed) {
        uint64_t *offsets = (uint64_t *)(wire->out->data + wire->out->size) - vector->rows - 1;
        uint64_t first = offsets[0];
        for (size_t row = 0; first && row <= vector->rows; row++)
            offsets[row] -= first;
        size = offsets[vector->rows];
        bytes = size ? vector->bytes + first : NULL;
    } else if (!wire->failed && wire_require(wire, ascend(vector->data, vector->rows))) {
        size = ((const uint64_t *)vector->data)[vector->rows];
    }
    wire_block(wire, &bytes, size);
    vector->bytes = bytes;
}

// All but the dictionary. Whoever writes gives a copy, since this changes its pointers.
static void wire_rows(Wire *wire, Vector *vector) {
    Domain domain = type_domain(vector->type);
    if (!wire_encoding(wire, vector))
        return;
    wire_statistics(wire, domain, &vector->statistics);
    bool has_validity = vector->validity;
    wire_flag(wire, &has_validity);
    if (has_validity)
        wire_block(wire, (const void **)&vector->validity, bitmap_bytes(vector->rows));
    wire_block(wire, &vector->data, vector_data_bytes(vector));
    if (domain == DOMAIN_TEXT && vector->encoding == ENCODING_PLAIN)
        wire_text_values(wire, vector);
}

static void wire_dictionary(Wire *wire, Vector *vector) {
    Vector entries = wire->out ? *vector->dictionary : (Vector){0};
    entries.type = vector->type;
    wire_rows(wire, &entries);
    if (!wire_require(wire, entries.rows && entries.encoding == ENCODING_PLAIN) || wire->out)
        return;
    Vector *kept = ARENA_ARRAY(wire->arena, Vector, 1, wire->error);
    if (!(wire->failed = !kept))
        *kept = entries;
    vector->dictionary = kept;
}

void wire_vector(Wire *wire, Type type, Vector *vector) {
    Vector moved = wire->out ? *vector : (Vector){0};
    moved.type = type;
    wire_rows(wire, &moved);
    if (moved.encoding == ENCODING_DICTIONARY)
        wire_dictionary(wire, &moved);
    if (!wire->out)
        *vector = moved;
}
