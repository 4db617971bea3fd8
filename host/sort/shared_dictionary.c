#include "host/sort/shared_dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { SLOTS_PER_ENTRY = 2 };

static uint32_t *find_slot(const SharedDictionary *dictionary, Text text) {
    size_t mask = SLOTS_PER_ENTRY * dictionary->entry_room - 1;
    size_t at = XXH3_64bits(text.data, text.size) & mask;
    while (dictionary->slots[at] &&
           text_compare(vector_text(&dictionary->entries, dictionary->slots[at] - 1), text) != 0)
        at = (at + 1) & mask;
    return &dictionary->slots[at];
}

static size_t bytes_in_use(const SharedDictionary *dictionary) {
    const Vector *entries = &dictionary->entries;
    return entries->rows ? ((const uint64_t *)entries->data)[entries->rows] : 0;
}

// The old arrays stay, for the copies that refer to them.
static bool grow(SharedDictionary *dictionary, size_t entry_room, size_t byte_room, Arena *arena,
                 Error *error) {
    Vector *entries = &dictionary->entries;
    uint64_t *offsets = ARENA_ZEROED(arena, uint64_t, entry_room + 1, error);
    uint32_t *slots = ARENA_ZEROED(arena, uint32_t, SLOTS_PER_ENTRY *entry_room, error);
    char *bytes = arena_allocate(arena, byte_room, 1, error);
    TRY(offsets && slots && bytes);
    if (entries->rows) {
        memcpy(offsets, entries->data, (entries->rows + 1) * sizeof *offsets);
        memcpy(bytes, entries->bytes, bytes_in_use(dictionary));
    }
    entries->data = offsets;
    entries->bytes = bytes;
    *dictionary = (SharedDictionary){*entries, slots, entry_room, byte_room, false};
    for (uint32_t i = 0; i < entries->rows; i++)
        *find_slot(dictionary, vector_text(entries, i)) = i + 1;
    return true;
}

// For one more entry of this size. It may find the dictionary full.
static bool make_room(SharedDictionary *dictionary, size_t size, DictionaryAllowance *allowance,
                      Error *error) {
    size_t count = dictionary->entries.rows, needed = bytes_in_use(dictionary) + size;
    dictionary->is_full = count == allowance->most_entries;
    if (dictionary->is_full || (count < dictionary->entry_room && needed <= dictionary->byte_room))
        return true;
    size_t entry_room = MAX((size_t)1 << bit_width(count), TILE_ROWS);
    size_t byte_room = MAX(2 * needed, 4 * KIB);
    size_t cost = entry_room * (sizeof(uint64_t) + SLOTS_PER_ENTRY * sizeof(uint32_t)) + byte_room;
    dictionary->is_full = cost > allowance->bytes;
    if (dictionary->is_full)
        return true;
    allowance->bytes -= cost;
    return grow(dictionary, entry_room, byte_room, allowance->arena, error);
}

static bool add_entry(SharedDictionary *dictionary, Text text, DictionaryAllowance *allowance,
                      uint32_t *code, Error *error) {
    TRY(make_room(dictionary, text.size, allowance, error));
    if (dictionary->is_full)
        return true;
    Vector *entries = &dictionary->entries;
    size_t start = bytes_in_use(dictionary);
    memcpy((char *)entries->bytes + start, text.data, text.size);
    ((uint64_t *)entries->data)[entries->rows + 1] = start + text.size;
    *code = entries->rows++;
    *find_slot(dictionary, text) = *code + 1;
    return true;
}

bool shared_dictionary_add(SharedDictionary *dictionary, const Vector *texts,
                           DictionaryAllowance *allowance, uint32_t *codes, Error *error) {
    dictionary->entries.type = texts->type;
    TRY(dictionary->entries.rows || dictionary->is_full ||
        add_entry(dictionary, text_of(""), allowance, &(uint32_t){0}, error));
    for (uint32_t i = 0; i < texts->rows && !dictionary->is_full; i++) {
        Text text = vector_text(texts, i);
        uint32_t number = *find_slot(dictionary, text);
        codes[i] = number - 1;
        TRY(number || add_entry(dictionary, text, allowance, &codes[i], error));
    }
    return true;
}
