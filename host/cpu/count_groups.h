// The counted groups of one partition, for one thread at a time: in a table or, if their keys are
// serialised, in an index. Their records turn wide when the first wide ones come.
#pragma once

#include "host/cpu/count_index.h"
#include "host/cpu/count_table.h"

typedef struct CountedGroups {
    CountTable table; // these two have the same layout, and one is in use
    KeyIndex index;
    Arena text;
    BlockPool *pool;
} CountedGroups;

// An array may take this many times the bytes of a full hash table.
enum { PARTITION_ARRAY_WASTE = 4 };

// Empty ones. Tables with different `salt` keep their groups in unrelated orders.
CountedGroups counted_groups_of(const RecordLayout *layout, BlockPool *pool, uint64_t salt);

// Frees the records, but not their text.
void counted_clear(CountedGroups *counted);

// Leaves them empty and usable.
void counted_free(CountedGroups *counted);

size_t counted_bytes(const CountedGroups *counted);

// At least as many as there are.
size_t counted_most_groups(const CountedGroups *counted);

// Makes the records wide if that layout is.
MUST_USE bool counted_widen(CountedGroups *counted, const RecordLayout *layout, BlockSupply *supply,
                            Error *error);

// Makes room for about `groups` in all, given that records with these `tags` are to come. An array
// may take at most `array_bytes`.
MUST_USE bool counted_reserve(CountedGroups *counted, TagRange tags, size_t groups,
                              size_t array_bytes, Error *error);

// `supply` is only for serialised keys.
MUST_USE bool counted_add(CountedGroups *counted, const RecordLayout *layout, KeyedRecords groups,
                          BlockSupply *supply, Error *error);

// It changes the block. If that `outlives` the groups, its records need no copies.
MUST_USE bool counted_add_block(CountedGroups *counted, RecordBlock *block, bool outlives,
                                BlockSupply *supply, Error *error);

// As table_list and index_list.
bool counted_list(CountedGroups *counted, size_t *next, uint64_t least_rows, RecordList *list);
