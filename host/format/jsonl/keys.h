// The keys of an input's objects, as a tree. Each is named by its path, as `req.status`, and the
// elements of an array count as one more key, `tags[]`.
#pragma once

#include "host/format/text/hints.h"

enum {
    KEYS_MAX_COUNT = 16384,
    KEY_MAX_BYTES = 1024, // of a name
};

typedef uint32_t KeyId;

// These come before the keys that have names.
enum {
    KEY_LATE,     // stands for whole members of a row that are no column
    KEY_UNLISTED, // any key that the tree lacks; as a link or a parent, none
    KEY_ROOT,     // the row
    KEY_FIRST,
};

// What a key's values have been, NULL aside.
enum {
    KIND_NUMBER = 1 << 0,
    KIND_OTHER_SCALAR = 1 << 1,
    KIND_OBJECT = 1 << 2,
    KIND_ARRAY = 1 << 3
};

typedef struct JsonKey {
    Text name;    // ends in a NUL
    Text own;     // the last part of the name
    KeyId parent; // KEY_UNLISTED if only its name is known, which any path may then spell
    KeyId element;
    KeyId next_in_bucket;
    uint64_t hash;
    bool is_in_array;
    bool is_column;   // a visible one
    bool is_expected; // the job computes on it, or on a key inside it
    bool was_loaded;  // set atomically
    TextColumn column;

    // From inference.
    uint64_t first_place; // where it first occurs, which orders the keys
    unsigned kinds;
    ExampleValue first_container;
    ValueSample sample; // of the first part with values
    uint64_t sample_place;
    KeyId first_child;
    KeyId next_sibling;
} JsonKey;

typedef struct JsonKeys {
    Arena *arena;
    JsonKey *items; // they move as the tree grows
    uint32_t count;
    KeyId *buckets;
    uint32_t bucket_count;
} JsonKeys;

MUST_USE bool json_keys_open(JsonKeys *keys, Arena *arena, Error *error);

// `own` has no escapes.
KeyId json_keys_find(const JsonKeys *keys, KeyId parent, Text own);

// These fail past the limits.
MUST_USE bool json_keys_add(JsonKeys *keys, KeyId parent, Text own, KeyId *key, Error *error);
MUST_USE bool json_keys_add_element(JsonKeys *keys, KeyId array, KeyId *key, Error *error);

// For a column that the rows so far lack. Where its name has dots, it may lie at any depth.
MUST_USE bool json_keys_expect(JsonKeys *keys, Text name, KeyId *key, Error *error);
