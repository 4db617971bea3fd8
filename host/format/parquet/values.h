// A plain vector that grows a page at a time. NULLs take no place in it.
#pragma once

#include "host/format/parquet/encodings.h"
#include "host/table/text_sieve.h"
#include "host/table/vector.h"

typedef struct Values {
    const Node *leaf;
    Arena *arena;
    uint32_t capacity;
    uint32_t count;
    char *data; // values or offsets; VALUES_LEAD bytes before it may be written too
    char *bytes;
    size_t byte_capacity;
    const TextSieve *sieve;    // optional: a text that does not pass it may be left empty
    uint64_t *passing_entries; // of the dictionary, once it is sifted
} Values;

enum { VALUES_LEAD = 64 };

// Whether a page's values are the very bytes of a vector, so that it can be decompressed into one.
static inline bool values_are_as_stored(const Node *leaf, int64_t encoding) {
    return encoding == PARQUET_PLAIN && leaf->form == FORM_SAME &&
           leaf->physical != PHYSICAL_BOOLEAN && type_domain(leaf->type) != DOMAIN_TEXT;
}

MUST_USE bool values_open(Values *values, const Node *leaf, uint32_t capacity, Arena *arena,
                          Error *error);

// Appends values that are not dictionary codes. `scratch` is for the caller to rewind.
MUST_USE bool values_decode(Values *values, Encoded encoded, Picks picks, Arena *scratch,
                            Error *error);

// Appends the entries that `codes`, an array of `bits`-bit numbers, stand for.
MUST_USE bool values_look_up(Values *values, const Vector *dictionary, const void *codes,
                             unsigned bits, uint32_t count, Arena *scratch, Error *error);

// Appends values of any encoding. `dictionary` is needed only for codes.
MUST_USE bool values_append(Values *values, Encoded encoded, Picks picks, const Vector *dictionary,
                            Arena *scratch, Error *error);

Vector values_vector(const Values *values);
