// Builds a FlatBuffer from the front. Each object is appended after the link that leads to it, and
// fills that link in. Once memory has run out nothing is done, so a caller checks `failed` once.
#pragma once

#include "host/base/buffer.h"

typedef struct FlatBuilder {
    Buffer *out; // the FlatBuffer starts at a multiple of 8
    Error *error;
    bool failed;
} FlatBuilder;

// Positions in `out`.
typedef size_t FlatLink;
typedef size_t FlatPlace;

FlatLink flat_put_root(FlatBuilder *builder);

// All its fields are absent until they are set or linked.
FlatPlace flat_put_table(FlatBuilder *builder, FlatLink link, unsigned slots);
void flat_set(FlatBuilder *builder, FlatPlace table, unsigned slot, int64_t number);
FlatLink flat_link(FlatBuilder *builder, FlatPlace table, unsigned slot);

// Numbers or structs.
void flat_put_vector(FlatBuilder *builder, FlatLink link, Text items, size_t item_size);
void flat_put_text(FlatBuilder *builder, FlatLink link, Text text);

// Returns the link to the first table. The others follow at steps of FLAT_LINK_BYTES.
FlatLink flat_put_tables(FlatBuilder *builder, FlatLink link, size_t count);
enum { FLAT_LINK_BYTES = 4 };
