#include "host/sort/unpack.h"

#include "host/table/decode.h"

// The records of this many rows stay in the cache while each column is read from them. It is also a
// word of validity.
enum { UNPACKED_ROWS = 64 };

// Text is copied in moves of this size, which may pass its end.
enum { TEXT_MOVE = 32 };

typedef struct Unpacking {
    const SortLayout *layout;
    Arena *arena;
    Vector *vectors;
    size_t *text_room; // for each column

    // The records in hand.
    const char *const *records;
    const char *text_starts[UNPACKED_ROWS];
    size_t first;
    size_t count;
} Unpacking;

static bool allocate_vector(const RecordField *field, uint32_t rows, Arena *arena, Vector *vector,
                            Error *error) {
    if (field->domain != DOMAIN_TEXT || field->facts.has_uncoded_text) {
        TRY(vector_allocate(field->type, rows, arena, vector, error));
    } else {
        *vector = (Vector){.type = field->type,
                           .rows = rows,
                           .encoding = ENCODING_DICTIONARY,
                           .width = 32,
                           .dictionary = &field->facts.dictionary};
        TRY(vector->data = ARENA_ARRAY(arena, uint32_t, round_up(rows, TILE_ROWS), error));
    }
    return !field->facts.has_nulls || (vector->validity = bitmap_new(rows, false, arena, error));
}

ALWAYS_INLINE void get_of_width(const Unpacking *unpacking, size_t offset, char *restrict values,
                                size_t width) {
    const char *const *records = unpacking->records;
    for (size_t i = 0, count = unpacking->count; i < count; i++)
        memcpy(values + i * width, records[i] + offset, width);
}

static void get_values(const Unpacking *unpacking, const RecordField *field, const Vector *vector) {
    char *values = (char *)vector->data + unpacking->first * field->width;
#define GET_CASE(T)                                                                                \
    case sizeof(T): get_of_width(unpacking, field->offset, values, sizeof(T)); break;
    switch (field->width) {
        FOR_EACH_VALUE_SIZE(GET_CASE)
    default: UNREACHABLE();
    }
}

static void get_codes(const Unpacking *unpacking, const RecordField *field, const Vector *vector) {
    uint32_t *restrict codes = (uint32_t *)vector->data + unpacking->first;
    for (size_t i = 0; i < unpacking->count; i++)
        codes[i] = record_word(unpacking->records[i], field->offset) & ~SLOT_IS_CODE;
}

static void get_validity(const Unpacking *unpacking, const RecordField *field,
                         const Vector *vector) {
    uint64_t word = 0;
    for (size_t i = 0; i < unpacking->count; i++)
        word |= (uint64_t)!record_is_null(field, unpacking->records[i]) << i;
    ((uint64_t *)vector->validity)[unpacking->first / UNPACKED_ROWS] = word;
}

// The rows so far tell how much all of them may need, unless they are unusually long.
static bool reserve_text(Unpacking *unpacking, size_t column, size_t needed, Error *error) {
    enum { MOST_GROWTH = 64 };
    Vector *vector = &unpacking->vectors[column];
    if (vector->bytes && needed <= unpacking->text_room[column])
        return true;
    size_t expected = needed * vector->rows / (unpacking->first + unpacking->count);
    size_t room = MIN(expected, MOST_GROWTH * needed) + MIN(needed, expected / 8) + expected / 32;
    room = MIN(room, 2 * needed + SORTED_CHUNK_BYTES);
    char *bytes = arena_allocate(unpacking->arena, room + TEXT_MOVE, 1, error);
    TRY(bytes);
    if (vector->bytes)
        memcpy(bytes, vector->bytes, ((const uint64_t *)vector->data)[unpacking->first]);
    vector->bytes = bytes;
    unpacking->text_room[column] = room;
    return true;
}

// Also of a column that is only a key, since the next one's text comes after it.
static bool get_text(Unpacking *unpacking, size_t column, Error *error) {
    const RecordField *field = &unpacking->layout->fields[column];
    Text texts[UNPACKED_ROWS];
    size_t count = unpacking->count;
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = record_word(unpacking->records[i], field->offset);
        texts[i] = slot & SLOT_IS_CODE ? vector_text(&field->facts.dictionary, slot & ~SLOT_IS_CODE)
                                       : (Text){unpacking->text_starts[i], slot};
        unpacking->text_starts[i] += slot_bytes(slot);
    }
    if (column >= unpacking->layout->output_count)
        return true;
    uint64_t *offsets = (uint64_t *)unpacking->vectors[column].data + unpacking->first;
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + texts[i].size;
    TRY(reserve_text(unpacking, column, offsets[count], error));
    char *bytes = (char *)unpacking->vectors[column].bytes;
    for (size_t i = 0; i < count; i++)
        for (size_t done = 0; done < texts[i].size; done += TEXT_MOVE)
            memcpy(bytes + offsets[i] + done, texts[i].data + done, TEXT_MOVE);
    return true;
}

static bool unpack_some(Unpacking *unpacking, Error *error) {
    const SortLayout *layout = unpacking->layout;
    for (size_t i = 0; i < layout->output_count; i++) {
        const RecordField *field = &layout->fields[i];
        const Vector *vector = &unpacking->vectors[i];
        if (field->domain != DOMAIN_TEXT)
            get_values(unpacking, field, vector);
        else if (vector->dictionary)
            get_codes(unpacking, field, vector);
        if (vector->validity)
            get_validity(unpacking, field, vector);
    }
    for (size_t i = 0; i < layout->text_count; i++)
        TRY(!layout->fields[layout->text_columns[i]].facts.has_uncoded_text ||
            get_text(unpacking, layout->text_columns[i], error));
    return true;
}

static void settle_nulls(const RecordField *field, Vector *vector) {
    if (vector->validity && bitmap_count(vector->validity, vector->rows) == vector->rows)
        vector->validity = NULL;
    if (vector->validity && field->domain != DOMAIN_TEXT)
        fill_nulls((void *)vector->data, field->width, vector->validity, vector->rows,
                   &(Int128){0});
}

bool unpack_records(const SortLayout *layout, SortList list, Arena *arena, Chunk *chunk,
                    Error *error) {
    size_t columns = layout->output_count;
    Unpacking unpacking = {.layout = layout, .arena = arena};
    TRY((unpacking.vectors = ARENA_ARRAY(arena, Vector, columns, error)) &&
        (unpacking.text_room = ARENA_ZEROED(arena, size_t, columns, error)));
    *chunk = (Chunk){(uint32_t)list.count, columns, unpacking.vectors};
    for (size_t i = 0; i < columns; i++)
        TRY(allocate_vector(&layout->fields[i], chunk->rows, arena, &chunk->vectors[i], error));
    for (; unpacking.first < list.count; unpacking.first += unpacking.count) {
        unpacking.count = MIN(list.count - unpacking.first, UNPACKED_ROWS);
        unpacking.records = list.items + unpacking.first;
        for (size_t i = 0; i < unpacking.count; i++)
            unpacking.text_starts[i] =
                sort_list_next(list, unpacking.first + i) + layout->fixed_size;
        TRY(unpack_some(&unpacking, error));
    }
    for (size_t i = 0; i < columns; i++)
        settle_nulls(&layout->fields[i], &chunk->vectors[i]);
    return true;
}
