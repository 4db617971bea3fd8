// A column's rows as arrays.
#include "host/format/arrow/body.h"
#include "host/format/arrow/numbers.h"
#include "host/table/nested/items.h"
#include "host/table/uuid.h"

static bool store_fixed_bytes(const Body *body, const ArrowNode *node, const Vector *vector,
                              char *stored) {
    Vector plain;
    TRY(vector_flatten(vector, body->scratch, &plain, body->error));
    bool is_uuid = node->type.kind == TYPE_STRING;
    for (uint32_t row = 0; row < plain.rows; row++, stored += node->width) {
        Text text = vector_text(&plain, row);
        if (!vector_is_valid(&plain, row))
            memset(stored, 0, node->width);
        else if (is_uuid ? !uuid_parse(text, stored) : text.size != node->width)
            return FAIL(body->error, "a value does not fit Arrow's %s of %zu bytes",
                        is_uuid ? "UUID" : "binary", node->width);
        else if (!is_uuid)
            memcpy(stored, text.data, text.size);
    }
    return true;
}

static bool store_fixed(const Body *body, const ArrowNode *node, const Vector *vector,
                        void *stored) {
    return stored && (node->id == ARROW_FIXED_BINARY
                          ? store_fixed_bytes(body, node, vector, stored)
                          : arrow_numbers_store(node, vector, body->scratch, stored, body->error));
}

// Binary and opaque values are their own payloads, and so is text, unless it is a UUID's.
static Text *items_of(const Body *body, const ArrowNode *node, const Vector *vector) {
    Text *items = ARENA_ZEROED(body->scratch, Text, vector->rows, body->error);
    if (!items || vector->type.kind == TYPE_NULL)
        return items;
    node = arrow_values_node(node);
    Vector plain;
    char *stored = NULL;
    if (type_domain(vector->type) != DOMAIN_TEXT ||
        (vector->type.kind == TYPE_STRING && node->layout == LAYOUT_FIXED)) {
        stored = arena_allocate(body->scratch, vector->rows, node->width, body->error);
        TRY(stored && store_fixed(body, node, vector, stored));
    } else {
        TRY(vector_flatten(vector, body->scratch, &plain, body->error));
    }
    for (uint32_t row = 0; row < vector->rows; row++)
        if (vector_is_valid(vector, row))
            items[row] =
                stored ? (Text){stored + row * node->width, node->width} : vector_text(&plain, row);
    return items;
}

static bool append_items(const Body *body, const Text *items, size_t count) {
    Buffer *out = &body->piece->bytes;
    for (size_t i = 0; i < count; i++) {
        if (items[i].size >= UINT32_MAX)
            return FAIL(body->error, "a dictionary's entry takes more than 4 GiB");
        ItemTag tag = (ItemTag)items[i].size + 1;
        TRY(buffer_append(out, &tag, sizeof tag, body->error) &&
            buffer_append(out, items[i].data, items[i].size, body->error));
    }
    return true;
}

bool body_add_codes(const Body *body, const ArrowNode *node, const Vector *vector) {
    Buffer *out = &body->piece->bytes;
    Vector coded;
    bool has_values = false;
    TRY(body_add_array(body, node, vector->rows, vector->validity));
    TRY(!vector->rows || vector->type.kind == TYPE_NULL ||
        vector_make_dictionary(vector, UINT32_MAX, body->scratch, &coded, &has_values,
                               body->error));
    BodyNote note = {NOTE_CODES, {.offset = (int64_t)out->size}, vector->rows, .node = node};
    if (has_values) {
        const Text *entries = items_of(body, node, coded.dictionary);
        note.count = coded.dictionary->rows;
        TRY(entries && buffer_append(out, coded.data, note.rows * sizeof(uint32_t), body->error) &&
            append_items(body, entries, note.count));
    }
    note.place.size = (int64_t)out->size - note.place.offset;
    return body_note(body, note) && buffer_align(out, BUFFER_ALIGNMENT, body->error);
}

// NULL rows may hold anything, which must not reach the output.
static bool add_text(const Body *body, const ArrowNode *node, const Vector *vector) {
    Vector plain = *vector;
    if (vector->encoding != ENCODING_PLAIN || vector->validity || *(const uint64_t *)vector->data)
        TRY(vector_concatenate(vector, 1, body->scratch, &plain, body->error));
    return body_add_text(body, node, &plain);
}

bool body_add_vector(const Body *body, const ArrowNode *node, const Vector *vector) {
    size_t rows = vector->rows;
    if (node->layout == LAYOUT_DICTIONARY)
        return body_add_codes(body, node, vector);
    if (node->layout == LAYOUT_RUNS || vector->type.kind == TYPE_OPAQUE) {
        const Text *items = items_of(body, node, vector);
        return items && body_add_items(body, node, items, rows);
    }
    TRY(body_add_array(body, node, rows, vector->validity));
    void *stored = NULL;
    switch (node->layout) {
    case LAYOUT_NULL: return true;
    case LAYOUT_BITS:
        stored = arena_allocate(body->scratch, rows, 1, body->error);
        return store_fixed(body, node, vector, stored) && body_add_bits(body, stored, rows);
    case LAYOUT_FIXED:
        stored = body_room(body, rows * node->width);
        return store_fixed(body, node, vector, stored) &&
               body_add_buffer(body, stored, rows * node->width);
    case LAYOUT_BYTES:
    case LAYOUT_VIEWS: return add_text(body, node, vector);
    case LAYOUT_LIST:
    case LAYOUT_LIST_VIEW:
    case LAYOUT_FIXED_LIST:
    case LAYOUT_STRUCT:
    case LAYOUT_SPARSE_UNION:
    case LAYOUT_DENSE_UNION:
    case LAYOUT_RUNS:
    case LAYOUT_DICTIONARY: break;
    }
    UNREACHABLE();
}
