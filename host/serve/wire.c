#include "host/serve/wire.h"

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
    (void)wire_require(wire, type->kind <= TYPE_OPAQUE && type->precision <= DECIMAL_MAX_DIGITS &&
                                 type->scale <= DECIMAL_MAX_DIGITS);
}

void wire_schema(Wire *wire, Schema *schema) {
    WIRE_ARRAY(wire, schema->fields, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        wire_string(wire, &schema->fields[i].name);
        wire_type(wire, &schema->fields[i].type);
    }
}

// A text bound without data stands for no bound.
static void wire_bound(Wire *wire, Text *bound) {
    if (!bound->data)
        return;
    if (wire->out)
        put(wire, bound->data, bound->size);
    else
        bound->data = take(wire, bound->size);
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
    } else if (!wire->failed) {
        size = ((const uint64_t *)vector->data)[vector->rows];
    }
    wire_block(wire, &bytes, size);
    vector->bytes = bytes;
}

static void wire_dictionary(Wire *wire, Vector *vector) {
    Vector *entries = (Vector *)vector->dictionary;
    if (!wire->out && !wire->failed)
        wire->failed =
            !(vector->dictionary = entries = ARENA_ARRAY(wire->arena, Vector, 1, wire->error));
    if (wire->failed)
        return;
    wire_vector(wire, vector->type, entries);
    (void)wire_require(wire, entries->rows && entries->encoding == ENCODING_PLAIN);
}

// The pointers travel too, but only to say whether they are NULL.
void wire_vector(Wire *wire, Type type, Vector *vector) {
    Vector moved = wire->out ? *vector : (Vector){0};
    WIRE_VALUE(wire, moved);
    moved.type = type;
    bool is_text = type_domain(type) == DOMAIN_TEXT;
    if (is_text && moved.statistics.has_bounds) {
        wire_bound(wire, &moved.statistics.least.text);
        wire_bound(wire, &moved.statistics.greatest.text);
    }
    if (moved.validity)
        wire_block(wire, (const void **)&moved.validity, bitmap_bytes(moved.rows));
    wire_block(wire, &moved.data, vector_data_bytes(&moved));
    if (is_text && moved.encoding == ENCODING_PLAIN)
        wire_text_values(wire, &moved);
    if (moved.encoding == ENCODING_DICTIONARY)
        wire_dictionary(wire, &moved);
    else
        moved.dictionary = NULL;
    if (!wire->out)
        *vector = moved;
}
