// Some groups' records, by a tag that is the whole key, for one thread at a time. While its tags
// lie close together it is an array that they index, and otherwise a hash table; it changes between
// the two as it grows.
#pragma once

#include "host/cpu/count_records.h"

// `(CountTable){.layout = layout}` is empty.
typedef struct CountTable {
    const RecordLayout *layout;
    uint64_t *records; // hashed, each ends in its tag
    size_t stride;     // in words
    size_t slots;
    // Only an array has these two. `recent` is a byte-sized count for each slot, which carries into
    // the record every 256 rows, so that plain counting touches an eighth of the memory.
    uint8_t *recent;
    uint64_t first_tag; // of slot 0
    size_t hashed_groups;
    uint64_t salt; // optional, for the hash
} CountTable;

size_t table_bytes(const CountTable *table);

// Leaves it empty and usable.
void table_free(CountTable *table);

// Whether the groups fit as it is, even if all are new.
bool table_has_room(const CountTable *table, KeyedRecords groups);

typedef struct TableShape {
    bool is_array;
    uint64_t first_tag;
    size_t slots;
    size_t stride;
} TableShape;

size_t shape_bytes(TableShape shape);

// The most that an array may take: so many times the bytes that its groups would in a full hash
// table, and so many in all.
typedef struct ArrayLimits {
    size_t waste;
    size_t bytes;
} ArrayLimits;

// Some keys, as if each were a new group.
typedef struct TagRange {
    size_t groups;
    uint64_t least;
    uint64_t greatest;
} TagRange;

ALWAYS_INLINE void range_add(TagRange *range, uint64_t tag) {
    *range = (TagRange){range->groups + 1, MIN(range->least, tag), MAX(range->greatest, tag)};
}

TableShape table_hashed_shape(const RecordLayout *layout, size_t groups);

// A shape in which the table would have room for more groups, within a range.
TableShape table_shape_for_range(const CountTable *table, TagRange more, ArrayLimits limits);

// A shape in which the table would have room for the groups.
TableShape table_shape_for(const CountTable *table, KeyedRecords groups, ArrayLimits limits);

// Moves the records to new storage.
MUST_USE bool table_reshape(CountTable *table, TableShape shape, Error *error);

// It has room for them.
MUST_USE bool table_add(CountTable *table, KeyedRecords groups, Arena *text, Error *error);

// The same for a table without room: the groups that have no place yet are listed as `missed`.
// `hastily`, it looks only at each key's home slot, and so also misses a key that a collision
// moved. The earliest keys of a table that never grew are in their home slots.
MUST_USE bool table_add_known(CountTable *table, KeyedRecords groups, bool hastily, Arena *text,
                              RecordList *missed, Error *error);

// Lists the groups that have at least `least_rows`, which is not 0, among a tile's worth of slots
// from `*next` on, and moves that on. False at the end.
bool table_list(CountTable *table, size_t *next, uint64_t least_rows, RecordList *list);

// How many groups it has, which for an array takes a pass over it.
size_t table_groups(const CountTable *table);
