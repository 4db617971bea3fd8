#include "host/format/jsonl/keys.h"

#include "host/format/text/type_mismatch.h"

// FNV-1a, since a name's hash must follow from that of its start.
#define EMPTY_HASH 0xCBF29CE484222325

static uint64_t hash_on(uint64_t hash, Text text) {
    for (size_t at = 0; at < text.size; at++)
        hash = (hash ^ (uint8_t)text.data[at]) * 0x100000001B3;
    return hash;
}

static KeyId *bucket_of(const JsonKeys *keys, uint64_t hash) {
    return &keys->buckets[(hash ^ hash >> 32) & (keys->bucket_count - 1)];
}

static bool is_element(const JsonKeys *keys, KeyId key) {
    return keys->items[keys->items[key].parent].element == key;
}

static void enter(JsonKeys *keys, KeyId key) {
    KeyId *bucket = bucket_of(keys, keys->items[key].hash);
    keys->items[key].next_in_bucket = *bucket;
    *bucket = key;
}

static bool make_buckets(JsonKeys *keys, uint32_t count, Error *error) {
    TRY(keys->buckets = ARENA_ARRAY(keys->arena, KeyId, count, error));
    keys->bucket_count = count;
    for (uint32_t i = 0; i < count; i++)
        keys->buckets[i] = KEY_UNLISTED;
    for (KeyId key = KEY_FIRST; key < keys->count; key++)
        if (!is_element(keys, key))
            enter(keys, key);
    return true;
}

static bool append(JsonKeys *keys, KeyId parent, Text name, size_t own_size, KeyId *key,
                   Error *error) {
    TRY(keys->count < keys->bucket_count || make_buckets(keys, 2 * keys->bucket_count, error));
    TRY(ARENA_GROW(keys->arena, keys->items, keys->count, error));
    *key = keys->count++;
    keys->items[*key] = (JsonKey){.name = name,
                                  .own = {name.data + name.size - own_size, own_size},
                                  .parent = parent,
                                  .element = KEY_UNLISTED,
                                  .hash = hash_on(EMPTY_HASH, name),
                                  .column.name = name.data,
                                  .first_place = UINT64_MAX,
                                  .first_child = KEY_UNLISTED,
                                  .next_sibling = KEY_UNLISTED};
    return true;
}

bool json_keys_open(JsonKeys *keys, Arena *arena, Error *error) {
    *keys = (JsonKeys){.arena = arena};
    TRY(make_buckets(keys, 64, error));
    for (KeyId key = 0; keys->count < KEY_FIRST;)
        TRY(append(keys, KEY_UNLISTED, text_of(""), 0, &key, error));
    return true;
}

KeyId json_keys_find(const JsonKeys *keys, KeyId parent, Text own) {
    KeyId named = KEY_UNLISTED;
    if (parent == KEY_UNLISTED)
        return named;
    const JsonKey *above = &keys->items[parent];
    size_t start = parent == KEY_ROOT ? 0 : above->name.size + 1;
    uint64_t hash = hash_on(start ? hash_on(above->hash, text_of(".")) : EMPTY_HASH, own);
    for (KeyId id = *bucket_of(keys, hash); id != KEY_UNLISTED;
         id = keys->items[id].next_in_bucket) {
        const JsonKey *key = &keys->items[id];
        if (key->hash != hash || key->name.size != start + own.size ||
            memcmp(key->name.data + start, own.data, own.size) != 0)
            continue;
        if (key->parent == parent)
            return id;
        if (key->parent == KEY_UNLISTED &&
            memcmp(key->name.data, above->name.data, above->name.size) == 0)
            named = id;
    }
    return named;
}

// Nearly always some object is a map, whose keys are data.
static bool fail_many_keys(const JsonKeys *keys, Error *error) {
    uint32_t *children = ARENA_ZEROED(keys->arena, uint32_t, keys->count, error);
    TRY(children);
    KeyId widest = KEY_ROOT;
    for (KeyId key = KEY_FIRST; key < keys->count; key++)
        if (++children[keys->items[key].parent] > children[widest])
            widest = keys->items[key].parent;
    while (keys->items[widest].is_in_array)
        widest = keys->items[widest].parent;
    error_set(error, "its objects have more than the limit of %d different keys", KEYS_MAX_COUNT);
    const char *name = keys->items[widest].name.data;
    if (widest != KEY_ROOT)
        error_append(error, ", mostly in \"%.200s\"; %s keeps that as JSON text", name,
                     type_flag(name, type_of(TYPE_STRING)).text);
    return false;
}

static bool add_below(JsonKeys *keys, KeyId parent, const char *joint, Text own, KeyId *key,
                      Error *error) {
    TRY(keys->count < KEY_FIRST + KEYS_MAX_COUNT || fail_many_keys(keys, error));
    Text above = keys->items[parent].name;
    if (above.size + strlen(joint) + own.size > KEY_MAX_BYTES)
        return FAIL(error,
                    "the key '%s' is longer, with those above it, than the limit of %d bytes",
                    excerpt(own).text, KEY_MAX_BYTES);
    if (text_holds(own, '\0'))
        return FAIL(error, "the key '%s' holds \\u0000, which no column's name can",
                    excerpt(own).text);
    const char *name =
        arena_format(keys->arena, error, "%s%s%.*s", above.data, joint, (int)own.size, own.data);
    TRY(name && append(keys, parent, text_of(name), own.size, key, error));
    keys->items[*key].is_in_array = keys->items[parent].is_in_array;
    return true;
}

bool json_keys_add(JsonKeys *keys, KeyId parent, Text own, KeyId *key, Error *error) {
    TRY(add_below(keys, parent, parent == KEY_ROOT ? "" : ".", own, key, error));
    enter(keys, *key);
    return true;
}

bool json_keys_add_element(JsonKeys *keys, KeyId array, KeyId *key, Error *error) {
    TRY(add_below(keys, array, "[]", text_of(""), key, error));
    keys->items[array].element = *key;
    keys->items[*key].is_in_array = true;
    return true;
}

// A key that has only this name or, if `is_placed` will do, any of this name.
static KeyId find_named(const JsonKeys *keys, Text name, bool is_placed) {
    KeyId id = *bucket_of(keys, hash_on(EMPTY_HASH, name));
    while (id != KEY_UNLISTED && (text_compare(keys->items[id].name, name) != 0 ||
                                  (!is_placed && keys->items[id].parent != KEY_UNLISTED)))
        id = keys->items[id].next_in_bucket;
    return id;
}

// Each start of the name gets a key too, or the scanner would not look inside such an object.
bool json_keys_expect(JsonKeys *keys, Text name, KeyId *key, Error *error) {
    for (size_t size = 0; size <= name.size; size++) {
        if (size < name.size && name.data[size] != '.')
            continue;
        Text start = {name.data, size};
        if ((*key = find_named(keys, start, size < name.size)) != KEY_UNLISTED)
            continue;
        TRY((start.data = arena_copy(keys->arena, start, error)) &&
            append(keys, KEY_UNLISTED, start, size, key, error));
        enter(keys, *key);
    }
    return true;
}
