#include "host/cpu/count_groups.h"

CountedGroups counted_groups_of(const RecordLayout *layout, BlockPool *pool, uint64_t salt) {
    return (CountedGroups){
        {.layout = layout, .salt = salt}, {.layout = layout}, {.memory = layout->memory}, pool};
}

void counted_clear(CountedGroups *counted) {
    table_free(&counted->table);
    index_free(&counted->index, counted->pool);
}

void counted_free(CountedGroups *counted) {
    counted_clear(counted);
    arena_free(&counted->text);
}

size_t counted_bytes(const CountedGroups *counted) {
    return table_bytes(&counted->table) + index_bytes(&counted->index) +
           counted->index.block_bytes + arena_bytes(&counted->text);
}

size_t counted_most_groups(const CountedGroups *counted) {
    const CountTable *table = &counted->table;
    return counted->index.count + (table->recent ? table->slots : table->hashed_groups);
}

bool counted_list(CountedGroups *counted, size_t *next, uint64_t least_rows, RecordList *list) {
    return counted->table.layout->serialised ? index_list(&counted->index, next, least_rows, list)
                                             : table_list(&counted->table, next, least_rows, list);
}

// ---- Counting

typedef struct Counting {
    CountedGroups *counted;
    BlockSupply *supply; // only for serialised keys
    bool keeps_records;  // they outlive the groups
    intptr_t ahead;      // from the block in hand to the next, which is prefetched
} Counting;

static bool add_alike(const Counting *counting, KeyedRecords groups, bool may_keep, Error *error) {
    CountedGroups *counted = counting->counted;
    CountTable *table = &counted->table;
    if (table->layout->serialised)
        return key_index_kernels()->add(&counted->index, groups.records, groups.count,
                                        counting->ahead, may_keep ? NULL : counting->supply,
                                        &counted->text, error);
    ArrayLimits limits = {PARTITION_ARRAY_WASTE, SIZE_MAX};
    TRY(table_has_room(table, groups) ||
        table_reshape(table, table_shape_for(table, groups, limits), error));
    return table_add(table, groups, &counted->text, error);
}

static bool add_widened(const Counting *counting, const RecordLayout *narrow, KeyedRecords groups,
                        Error *error) {
    Buffer storage = {.memory = narrow->memory};
    uint64_t *wide[TILE_ROWS];
    bool done = records_widen(narrow, groups, &storage, wide, error) &&
                add_alike(counting, (KeyedRecords){groups.count, groups.tags, wide}, false, error);
    buffer_free(&storage);
    return done;
}

bool counted_widen(CountedGroups *counted, const RecordLayout *layout, BlockSupply *supply,
                   Error *error) {
    if (!layout->is_wide || counted->table.layout->is_wide)
        return true;
    CountedGroups narrow = *counted; // which has no text
    *counted = counted_groups_of(layout, narrow.pool, narrow.table.salt);
    // Groups that come in the order of their hashes would crowd a smaller table's first slots.
    size_t hashed = narrow.table.hashed_groups;
    bool done =
        !hashed || table_reshape(&counted->table, table_hashed_shape(layout, hashed), error);
    RecordList list;
    for (size_t next = 0; done && counted_list(&narrow, &next, 1, &list);)
        done = !list.count || add_widened(&(Counting){counted, supply, false, 0},
                                          narrow.table.layout, listed_records(&list), error);
    counted_clear(&narrow);
    return done;
}

bool counted_reserve(CountedGroups *counted, TagRange tags, size_t groups, size_t array_bytes,
                     Error *error) {
    CountTable *table = &counted->table;
    if (table->layout->serialised)
        return key_index_kernels()->reserve(
            &counted->index, MIN(groups + groups / 4, counted->index.count + tags.groups), error);
    tags.groups = MIN(groups, tags.groups);
    ArrayLimits limits = {PARTITION_ARRAY_WASTE, array_bytes};
    return table_reshape(table, table_shape_for_range(table, tags, limits), error);
}

static bool add_groups(const Counting *counting, const RecordLayout *layout, KeyedRecords groups,
                       Error *error) {
    TRY(counted_widen(counting->counted, layout, counting->supply, error));
    return layout == counting->counted->table.layout
               ? add_alike(counting, groups, counting->keeps_records, error)
               : add_widened(counting, layout, groups, error);
}

bool counted_add(CountedGroups *counted, const RecordLayout *layout, KeyedRecords groups,
                 BlockSupply *supply, Error *error) {
    return add_groups(&(Counting){counted, supply, false, 0}, layout, groups, error);
}

bool counted_add_block(CountedGroups *counted, RecordBlock *block, bool outlives,
                       BlockSupply *supply, Error *error) {
    const RecordBlock *later = block->next ? block->next : block;
    Counting counting = {counted, supply, outlives, (intptr_t)later - (intptr_t)block};
    bool prefetches = !block->layout->serialised && later != block;
    RecordList list;
    for (size_t word = 0, fetched = 0; word < block->used;) {
        KeyedRecords groups = block_unpack(block, &word, &list);
        for (; prefetches && fetched < word; fetched += LINE_WORDS)
            __builtin_prefetch(later->words + fetched, 0, 2);
        TRY(add_groups(&counting, block->layout, groups, error));
    }
    return true;
}
