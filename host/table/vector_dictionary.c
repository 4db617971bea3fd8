// Finding the distinct values of a vector.
#include "host/table/decode.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SLOT_BITS = 10, SPARSE_SLOT_BITS = 15 };

// Remapping costs a little for each entry of a dictionary, used or not, and hashing more for each
// row.
enum { REMAPPED_ENTRIES_PER_ROW = 8 };

// The top byte of a text's key is its size if the other seven bytes are all of it, else this.
#define HASHED_KEY ((uint64_t)0xFF << 56)

typedef struct Slot {
    uint64_t key;
    uint32_t number; // the code plus one; 0 in an empty slot
    uint32_t row;
} Slot;

// An open-addressed set of rows of `source`. It starts small, so few values stay in the cache.
typedef struct Distinct {
    Vector source; // plain
    Slot *slots;
    unsigned slot_bits;
    uint32_t count;
    uint32_t limit;
    uint32_t *first_rows; // of each code
    bool too_many;
    Arena *arena;
    Error *error;
} Distinct;

// In place of the size of a value.
enum { TEXT_VALUES = 0 };

ALWAYS_INLINE Text value_bytes(const Vector *source, unsigned size, uint32_t row) {
    if (size == TEXT_VALUES)
        return vector_text(source, row);
    return (Text){(const char *)source->data + (size_t)row * size, size};
}

ALWAYS_INLINE bool is_own_key(unsigned size) {
    return size != TEXT_VALUES && size <= sizeof(uint64_t);
}

ALWAYS_INLINE uint64_t key_of(const Vector *source, unsigned size, uint32_t row) {
    if (is_own_key(size))
        return array_code(source->data, 8 * size, row);
    Text text = value_bytes(source, size, row);
    if (text.size < sizeof(uint64_t))
        return text_first_bytes(text, vector_text_end(source)) | (uint64_t)text.size << 56;
    return XXH3_64bits(text.data, text.size) | HASHED_KEY;
}

ALWAYS_INLINE size_t home_slot(uint64_t key, unsigned slot_bits) {
    uint64_t mixed = key * 0x9E3779B97F4A7C15;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93 >> (64 - slot_bits);
}

ALWAYS_INLINE bool same_bytes(Text a, Text b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool resize(Distinct *set, unsigned slot_bits) {
    size_t size = (size_t)1 << slot_bits;
    Slot *slots = ARENA_ZEROED(set->arena, Slot, size, set->error);
    TRY(slots);
    for (size_t old = 0; set->slots && old < (size_t)1 << set->slot_bits; old++) {
        if (!set->slots[old].number)
            continue;
        size_t at = home_slot(set->slots[old].key, slot_bits);
        while (slots[at].number)
            at = (at + 1) & (size - 1);
        slots[at] = set->slots[old];
    }
    set->slots = slots;
    set->slot_bits = slot_bits;
    return true;
}

static uint32_t add_value(Distinct *set, Slot *empty, uint64_t key, uint32_t row) {
    set->too_many = set->count == set->limit;
    TRY(!set->too_many);
    set->first_rows[set->count++] = row;
    *empty = (Slot){key, set->count, row};
    // While it is small, the table is kept nearly empty: a collision is a mispredicted branch.
    bool small = set->slot_bits < SPARSE_SLOT_BITS;
    if (set->count > (size_t)1 << (set->slot_bits - (small ? 4 : 1)))
        TRY(resize(set, set->slot_bits + (small ? 2 : 1)));
    return set->count;
}

// The code of a row's value plus one, or 0 if there are too many or memory ran out.
ALWAYS_INLINE uint32_t number_of(Distinct *set, unsigned size, uint32_t row) {
    const Vector *source = &set->source;
    uint64_t key = key_of(source, size, row);
    size_t last = ((size_t)1 << set->slot_bits) - 1;
    for (size_t at = home_slot(key, set->slot_bits);; at = (at + 1) & last) {
        Slot *slot = &set->slots[at];
        if (!slot->number)
            return add_value(set, slot, key, row);
        if (slot->key == key &&
            (is_own_key(size) || key < HASHED_KEY ||
             same_bytes(value_bytes(source, size, row), value_bytes(source, size, slot->row))))
            return slot->number;
    }
}

// `known`, if any, remembers the number of each entry of the vector's dictionary.
ALWAYS_INLINE bool assign_codes_of_size(Distinct *set, unsigned size, const Vector *vector,
                                        uint32_t *known, uint32_t *codes) {
    bool holds_entries = vector->encoding == ENCODING_DICTIONARY;
    const uint64_t *validity = vector->validity;
    for (uint32_t row = 0, rows = vector->rows; row < rows; row++) {
        uint32_t source_row = holds_entries ? codes[row] : row;
        uint32_t number = known ? known[source_row] : 0;
        if (validity && !bitmap_get(validity, row)) {
            number = 1;
        } else if (!number) {
            TRY(number = number_of(set, size, source_row));
            if (known)
                known[source_row] = number;
        }
        codes[row] = number - 1;
    }
    return true;
}

static bool assign_codes(Distinct *set, const Vector *vector, uint32_t *codes) {
    uint32_t *known = NULL;
    if (vector->encoding == ENCODING_DICTIONARY) {
        set->source = *vector->dictionary;
        decode_kernels()->entries(vector, NULL, vector->rows, codes);
        if (set->source.rows / REMAPPED_ENTRIES_PER_ROW <= vector->rows)
            TRY(known = ARENA_ZEROED(set->arena, uint32_t, set->source.rows, set->error));
    } else {
        TRY(vector_flatten(vector, set->arena, &set->source, set->error));
    }
    TRY(resize(set, FIRST_SLOT_BITS));
#define ASSIGN_CASE(T)                                                                             \
    case sizeof(T): return assign_codes_of_size(set, sizeof(T), vector, known, codes);
    switch (type_domain(vector->type) == DOMAIN_TEXT ? TEXT_VALUES : type_width(vector->type)) {
        FOR_EACH_VALUE_SIZE(ASSIGN_CASE)
    default: return assign_codes_of_size(set, TEXT_VALUES, vector, known, codes);
    }
}

bool vector_make_dictionary(const Vector *vector, uint32_t max_entries, Arena *arena, Vector *out,
                            bool *fits, Error *error) {
    ArenaMark start = arena_mark(arena);
    size_t padded = round_up(vector->rows, TILE_ROWS);
    Distinct set = {.limit = MIN(max_entries, vector->rows), .arena = arena, .error = error};
    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, padded, error);
    TRY(codes && (set.first_rows = ARENA_ARRAY(arena, uint32_t, set.limit, error)));
    ArenaMark scratch = arena_mark(arena);
    TRY(assign_codes(&set, vector, codes) || set.too_many);
    *fits = set.count && !set.too_many;
    arena_rewind(arena, *fits ? scratch : start);
    if (!*fits)
        return true;
    memset(codes + vector->rows, 0, (padded - vector->rows) * sizeof *codes);
    Vector values = vector->encoding == ENCODING_DICTIONARY ? *vector->dictionary : *vector;
    values.validity = NULL;
    Vector *dictionary = ARENA_ARRAY(arena, Vector, 1, error);
    TRY(dictionary && vector_take(&values, set.first_rows, set.count, arena, dictionary, error));
    *out = (Vector){.type = vector->type,
                    .rows = vector->rows,
                    .encoding = ENCODING_DICTIONARY,
                    .width = 32,
                    .data = codes,
                    .validity = vector->validity,
                    .dictionary = dictionary,
                    .statistics = vector->statistics};
    return true;
}
