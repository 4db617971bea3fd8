#include "host/cpu/count_table.h"

#define NO_SLOT UINT32_MAX

enum { LOOK_AHEAD = 32 };

ALWAYS_INLINE uint64_t *table_record(const CountTable *table, size_t slot) {
    return table->records + slot * table->stride;
}

// 0 if the slot has no group.
ALWAYS_INLINE uint64_t table_rows(const CountTable *table, size_t slot) {
    return *table_record(table, slot) + (table->recent ? table->recent[slot] : 0);
}

ALWAYS_INLINE uint64_t table_tag(const CountTable *table, size_t slot) {
    return table->recent ? table->first_tag + slot : table_record(table, slot)[table->stride - 1];
}

size_t shape_bytes(TableShape shape) {
    return shape.slots * (shape.stride * sizeof(uint64_t) + shape.is_array);
}

size_t table_bytes(const CountTable *table) {
    return shape_bytes((TableShape){table->recent, table->first_tag, table->slots, table->stride});
}

static void free_slots(CountTable *table) {
    memory_free(table->layout->memory, table->records, table_bytes(table));
}

void table_free(CountTable *table) {
    free_slots(table);
    *table = (CountTable){.layout = table->layout, .salt = table->salt};
}

// Linear probing slows down when it is fuller.
static size_t most_groups(size_t slots) {
    return slots * 5 / 8;
}

bool table_has_room(const CountTable *table, KeyedRecords groups) {
    if (!table->recent)
        return table->hashed_groups + groups.count <= most_groups(table->slots);
    // A slot outside sets the top bit of one of the two, and this vectorises.
    uint64_t signs = 0, last = table->slots - 1;
    for (size_t i = 0; i < groups.count; i++) {
        uint64_t slot = groups.tags[i] - table->first_tag;
        signs |= slot | (last - slot);
    }
    return !(signs & SIGN_BIT);
}

// By the hash's high bits, so that groups keep their order as the table grows.
ALWAYS_INLINE uint32_t home_slot(const CountTable *table, uint64_t tag) {
    uint64_t hash = tag * (0xD6E8FEB86659FD93ULL + 2 * table->salt);
    return (uint32_t)((hash ^ hash >> 32) * 0x9E3779B97F4A7C15ULL >>
                      (64 - __builtin_ctzll(table->slots)));
}

// Which of a tile's worth of slots have so many rows. It does not branch: that is unpredictable.
ALWAYS_INLINE size_t list_slots(const CountTable *table, size_t first, uint64_t least_rows,
                                uint32_t *restrict used) {
    size_t count = 0;
    for (size_t slot = first, end = MIN(first + TILE_ROWS, table->slots); slot < end; slot++) {
        used[count] = (uint32_t)slot;
        count += table_rows(table, slot) >= least_rows;
    }
    return count;
}

static TagRange tag_range(const CountTable *table, TagRange more) {
    TagRange range = {0, UINT64_MAX, 0};
    uint32_t used[TILE_ROWS];
    for (size_t first = 0; first < table->slots; first += TILE_ROWS) {
        for (size_t i = 0, count = list_slots(table, first, 1, used); i < count; i++)
            range_add(&range, table_tag(table, used[i]));
        if (!table->recent && range.greatest - range.least > UINT32_MAX && range.groups) {
            range.groups = table->hashed_groups; // no array is that long
            break;
        }
    }
    return (TagRange){range.groups + more.groups, MIN(range.least, more.least),
                      MAX(range.greatest, more.greatest)};
}

// Tags that have outgrown an array are likely to drift further the same way.
static TableShape shape_array(const CountTable *old, TagRange range) {
    uint64_t span = range.greatest - range.least + 1;
    bool sinks = old->recent && (int64_t)(range.least - old->first_tag) < 0;
    bool rises = old->recent && (int64_t)(range.greatest - old->first_tag - old->slots) >= 0;
    uint64_t below = span / (sinks ? 2 : 64), above = span / (rises ? 2 : 64);
    return (TableShape){true, range.least - below, below + span + above, old->layout->words};
}

TableShape table_hashed_shape(const RecordLayout *layout, size_t groups) {
    TableShape shape = {.slots = 4, .stride = layout->words + 1};
    while (most_groups(shape.slots) < groups)
        shape.slots *= 2;
    return shape;
}

TableShape table_shape_for_range(const CountTable *table, TagRange more, ArrayLimits limits) {
    const RecordLayout *layout = table->layout;
    size_t words = layout->words;
    TagRange range = tag_range(table, more);
    if (range.greatest - range.least < limits.waste * range.groups * (words + 1) / words) {
        TableShape array = shape_array(table, range);
        if (shape_bytes(array) <= limits.bytes)
            return array;
    }
    return table_hashed_shape(layout, range.groups);
}

TableShape table_shape_for(const CountTable *table, KeyedRecords groups, ArrayLimits limits) {
    TagRange range = {0, UINT64_MAX, 0};
    for (size_t i = 0; i < groups.count; i++)
        range_add(&range, groups.tags[i]);
    return table_shape_for_range(table, range, limits);
}

static void move_groups(const CountTable from, const CountTable to, const uint32_t *slots,
                        size_t count) {
    size_t words = from.layout->words;
    for (size_t i = 0; i < count; i++) {
        uint64_t tag = table_tag(&from, slots[i]);
        size_t place = to.recent ? tag - to.first_tag : home_slot(&to, tag);
        while (*table_record(&to, place))
            place = (place + 1) & (to.slots - 1);
        uint64_t *record = table_record(&to, place);
        for (size_t word = 1; word < MIN(from.stride, to.stride); word++)
            record[word] = table_record(&from, slots[i])[word];
        record[0] = table_rows(&from, slots[i]);
        if (!to.recent)
            record[words] = tag;
    }
}

bool table_reshape(CountTable *table, TableShape shape, Error *error) {
    CountTable grown = *table;
    TRY(grown.records = memory_allocate(table->layout->memory, shape_bytes(shape), error));
    memset(grown.records, 0, shape_bytes(shape));
    grown.stride = shape.stride;
    grown.slots = shape.slots;
    grown.recent = shape.is_array ? (uint8_t *)table_record(&grown, grown.slots) : NULL;
    grown.first_tag = shape.first_tag;
    grown.hashed_groups = 0;
    uint32_t used[TILE_ROWS];
    for (size_t first = 0; first < table->slots; first += TILE_ROWS) {
        size_t count = list_slots(table, first, 1, used);
        move_groups(*table, grown, used, count);
        grown.hashed_groups += shape.is_array ? 0 : count;
    }
    free_slots(table);
    *table = grown;
    return true;
}

ALWAYS_INLINE void prefetch_record(const CountTable *table, size_t slot) {
    __builtin_prefetch(table_record(table, slot), 1);
    __builtin_prefetch(table_record(table, slot + 1) - 1, 1);
}

ALWAYS_INLINE void count_in_array(const CountTable table, KeyedRecords groups, bool all_fit,
                                  uint32_t *restrict slots) {
    for (size_t i = 0; i < groups.count; i++) {
        uint64_t slot = groups.tags[i] - table.first_tag;
        bool fits = all_fit || slot < table.slots;
        slots[i] = fits ? (uint32_t)slot : NO_SLOT;
        if (groups.records) {
            uint64_t ahead = groups.tags[MIN(i + LOOK_AHEAD, groups.count - 1)] - table.first_tag;
            prefetch_record(&table, all_fit || ahead < table.slots ? ahead : 0);
            if (fits)
                *table_record(&table, slot) += groups.records[i][0];
        } else if (fits && __builtin_expect(++table.recent[slot] == 0, 0)) {
            *table_record(&table, slot) += UINT8_MAX + 1;
        }
    }
}

ALWAYS_INLINE bool holds_other_tag(const CountTable *table, size_t slot, uint64_t tag) {
    const uint64_t *record = table_record(table, slot);
    uint64_t difference = record[table->stride - 1] ^ tag;
    uint64_t both = MIN(record[0], difference);
    __asm__("" : "+r"(both)); // or the compiler would branch on each
    return both != 0;
}

// Gives each tag the first slot that has it or is empty. All take their steps together, since a
// loop for each would end in a mispredicted branch.
ALWAYS_INLINE void find_tags(const CountTable *table, KeyedRecords groups,
                             uint32_t *restrict slots) {
    uint32_t open[TILE_ROWS], last = (uint32_t)(table->slots - 1);
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++)
        slots[i] = home_slot(table, groups.tags[i]);
    for (size_t i = 0; i < MIN(groups.count, LOOK_AHEAD); i++)
        prefetch_record(table, slots[i]);
    for (uint32_t i = 0; i < groups.count; i++) {
        prefetch_record(table, slots[MIN(i + LOOK_AHEAD, groups.count - 1)]);
        uint32_t goes_on = holds_other_tag(table, slots[i], groups.tags[i]);
        __builtin_prefetch(table_record(table, (slots[i] + 3 * goes_on) & last), 1);
        open[count] = i;
        count += goes_on;
    }
    for (size_t kept = 0; count; count = kept, kept = 0) {
        for (size_t at = 0; at < count; at++) {
            uint32_t i = open[kept] = open[at];
            slots[i] = (slots[i] + 1) & last;
            kept += holds_other_tag(table, slots[i], groups.tags[i]);
        }
    }
}

// New groups are added only if `may_add`.
ALWAYS_INLINE void count_hashed(CountTable *shared, bool may_add, KeyedRecords groups,
                                uint32_t *restrict slots) {
    CountTable table = *shared;
    find_tags(&table, groups, slots);
    for (size_t i = 0; i < groups.count; i++) {
        size_t slot = slots[i];
        // An earlier one of these groups may have taken it.
        while (may_add && __builtin_expect(holds_other_tag(&table, slot, groups.tags[i]), false))
            slot = (slot + 1) & (table.slots - 1);
        uint64_t *record = table_record(&table, slot);
        uint64_t is_new = !record[0], left_out = may_add ? 0 : -is_new;
        if (may_add) {
            record[table.stride - 1] = groups.tags[i];
            table.hashed_groups += is_new;
        }
        record[0] += (groups.records ? groups.records[i][0] : 1) & ~left_out;
        slots[i] = (uint32_t)(slot | left_out);
    }
    shared->hashed_groups = table.hashed_groups;
}

static void count_in_home_slots(const CountTable table, KeyedRecords groups,
                                uint32_t *restrict slots) {
    for (size_t i = 0; i < groups.count; i++)
        slots[i] = home_slot(&table, groups.tags[i]);
    for (size_t i = 0; i < groups.count; i++) {
        uint64_t *record = table_record(&table, slots[i]);
        uint64_t is_there = (record[table.stride - 1] == groups.tags[i]) & (record[0] != 0);
        record[0] += (groups.records ? groups.records[i][0] : 1) & -is_there;
        slots[i] |= (uint32_t)is_there - 1;
    }
}

// Of the groups that have a slot.
static bool merge_accumulators(const CountTable table, KeyedRecords groups, const uint32_t *slots,
                               Arena *text, Error *error) {
    if (!table.layout->accumulator_count)
        return true;
    uint64_t *targets[TILE_ROWS], *sources[TILE_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++) {
        bool has_slot = slots[i] != NO_SLOT;
        targets[count] = table_record(&table, slots[i] & -(uint32_t)has_slot);
        sources[count] = groups.records[i];
        count += has_slot;
    }
    return records_merge(table.layout, targets, sources, count, text, error);
}

bool table_add(CountTable *table, KeyedRecords groups, Arena *text, Error *error) {
    assert(groups.count <= TILE_ROWS && (table->recent || table_has_room(table, groups)));
    uint32_t slots[TILE_ROWS];
    if (table->recent)
        count_in_array(*table, groups, true, slots);
    else
        count_hashed(table, true, groups, slots);
    return merge_accumulators(*table, groups, slots, text, error);
}

bool table_add_known(CountTable *table, KeyedRecords groups, bool hastily, Arena *text,
                     RecordList *missed, Error *error) {
    uint32_t slots[TILE_ROWS];
    if (table->recent)
        count_in_array(*table, groups, false, slots);
    else if (hastily)
        count_in_home_slots(*table, groups, slots);
    else
        count_hashed(table, false, groups, slots);
    size_t count = 0;
    for (size_t i = 0; i < groups.count; i++) {
        missed->tags[count] = groups.tags[i];
        if (groups.records)
            missed->records[count] = groups.records[i];
        count += slots[i] == NO_SLOT;
    }
    missed->count = count;
    return merge_accumulators(*table, groups, slots, text, error);
}

bool table_list(CountTable *shared, size_t *next, uint64_t least_rows, RecordList *list) {
    const CountTable table = *shared;
    TRY(*next < table.slots);
    uint32_t slots[TILE_ROWS];
    list->count = list_slots(&table, *next, least_rows, slots);
    *next += TILE_ROWS;
    for (size_t i = 0; i < list->count; i++) {
        list->tags[i] = table_tag(&table, slots[i]);
        list->records[i] = table_record(&table, slots[i]);
        if (table.recent && table.recent[slots[i]]) {
            list->records[i][0] += table.recent[slots[i]];
            table.recent[slots[i]] = 0;
        }
    }
    return true;
}

size_t table_groups(const CountTable *table) {
    size_t groups = table->hashed_groups;
    for (size_t slot = 0; table->recent && slot < table->slots; slot++)
        groups += table_rows(table, slot) != 0;
    return groups;
}
