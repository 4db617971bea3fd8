#include "host/cpu/count_table.h"

#include "host/backend/search.h"

enum { LOOK_AHEAD = 8 };

GroupTable group_table(const RecordLayout *layout) {
    return (GroupTable){.layout = layout,
                        .spellings = {.memory = layout->memory},
                        .text = {.memory = layout->memory}};
}

size_t shape_bytes(TableShape shape) {
    return shape.slots * (shape.stride * sizeof(uint64_t) + shape.is_array);
}

static size_t slot_bytes(const GroupTable *table) {
    return shape_bytes((TableShape){table->recent, table->first_tag, table->slots, table->stride});
}

static void free_slots(GroupTable *table) {
    memory_free(table->layout->memory, table->records, slot_bytes(table));
}

void table_free(GroupTable *table) {
    free_slots(table);
    buffer_free(&table->spellings);
    arena_free(&table->text);
    *table = group_table(table->layout);
}

// Linear probing slows down when it is fuller.
static size_t most_groups(size_t slots) {
    return slots * 5 / 8;
}

bool table_has_room(const GroupTable *table, Keys keys) {
    if (!table->recent)
        return table->hashed_groups + keys.count <= most_groups(table->slots);
    // A slot outside sets the top bit of one of the two, and this vectorises.
    uint64_t signs = 0, last = table->slots - 1;
    for (size_t i = 0; i < keys.count; i++) {
        uint64_t slot = keys.tags[i] - table->first_tag;
        signs |= slot | (last - slot);
    }
    return !(signs & SIGN_BIT);
}

ALWAYS_INLINE uint32_t home_slot(const GroupTable *table, uint64_t tag) {
    return (uint32_t)(hash_mix(0, tag) & (table->slots - 1));
}

// The groups of a table and some keys, as if all of those were new.
typedef struct Census {
    size_t groups;
    uint64_t least;
    uint64_t greatest;
} Census;

ALWAYS_INLINE void census_add(Census *census, uint64_t tag) {
    *census = (Census){census->groups + 1, MIN(census->least, tag), MAX(census->greatest, tag)};
}

static Census take_census(const GroupTable *table, Keys keys) {
    Census census = {0, UINT64_MAX, 0};
    for (size_t slot = 0; slot < table->slots; slot++)
        if (table_rows(table, slot))
            census_add(&census, table_tag(table, slot));
    for (size_t i = 0; i < keys.count; i++)
        census_add(&census, keys.tags[i]);
    return census;
}

// Tags that have outgrown an array are likely to drift further the same way.
static TableShape shape_array(const GroupTable *old, Census census) {
    uint64_t span = census.greatest - census.least + 1;
    bool sinks = old->recent && (int64_t)(census.least - old->first_tag) < 0;
    bool rises = old->recent && (int64_t)(census.greatest - old->first_tag - old->slots) >= 0;
    uint64_t below = span / (sinks ? 2 : 64), above = span / (rises ? 2 : 64);
    return (TableShape){true, census.least - below, below + span + above,
                        record_words(old->layout)};
}

TableShape table_shape_for(const GroupTable *table, Keys keys, ArrayLimits limits) {
    const RecordLayout *layout = table->layout;
    size_t words = record_words(layout);
    Census census = {table->hashed_groups + keys.count, 0, UINT64_MAX};
    if (!layout->spelled)
        census = take_census(table, keys);
    if (census.greatest - census.least < limits.waste * census.groups * (words + 1) / words) {
        TableShape array = shape_array(table, census);
        if (shape_bytes(array) <= limits.bytes)
            return array;
    }
    TableShape hashed = {.slots = 4, .stride = words + 1 + layout->spelled};
    while (most_groups(hashed.slots) < census.groups)
        hashed.slots *= 2;
    return hashed;
}

static void move_groups(const GroupTable *from, GroupTable *to) {
    size_t words = record_words(from->layout);
    for (size_t slot = 0; slot < from->slots; slot++) {
        uint64_t rows = table_rows(from, slot);
        if (!rows)
            continue;
        uint64_t tag = table_tag(from, slot);
        size_t place = to->recent ? tag - to->first_tag : home_slot(to, tag);
        while (*table_record(to, place))
            place = (place + 1) & (to->slots - 1);
        uint64_t *record = table_record(to, place);
        for (size_t word = 1; word < MIN(from->stride, to->stride); word++)
            record[word] = table_record(from, slot)[word];
        record[0] = rows;
        if (!to->recent) {
            record[words] = tag;
            to->hashed_groups++;
        }
    }
}

bool table_reshape(GroupTable *table, TableShape shape, Error *error) {
    GroupTable grown = *table;
    TRY(grown.records = memory_allocate(table->layout->memory, shape_bytes(shape), error));
    memset(grown.records, 0, shape_bytes(shape));
    grown.stride = shape.stride;
    grown.slots = shape.slots;
    grown.recent = shape.is_array ? (uint8_t *)table_record(&grown, grown.slots) : NULL;
    grown.first_tag = shape.first_tag;
    grown.hashed_groups = 0;
    move_groups(table, &grown);
    free_slots(table);
    *table = grown;
    return true;
}

ALWAYS_INLINE void count_in_array(const GroupTable table, Keys keys, const uint64_t *weights,
                                  bool all_fit, uint32_t *restrict slots) {
    for (size_t i = 0; i < keys.count; i++) {
        uint64_t slot = keys.tags[i] - table.first_tag;
        bool fits = all_fit || slot < table.slots;
        slots[i] = fits ? (uint32_t)slot : NO_SLOT;
        if (fits && weights)
            *table_record(&table, slot) += weights[i];
        else if (fits && __builtin_expect(++table.recent[slot] == 0, 0))
            *table_record(&table, slot) += UINT8_MAX + 1;
    }
}

// The first words hold the lengths, so it reads past neither.
ALWAYS_INLINE bool same_spelling(const uint64_t *a, const uint64_t *b) {
    for (size_t word = 0; word < spelling_words(a); word++)
        if (a[word] != b[word])
            return false;
    return true;
}

// The key's slot, or the empty one where it belongs.
ALWAYS_INLINE size_t probe(const GroupTable *table, bool spelled, Keys keys, size_t i,
                           size_t slot) {
    for (;; slot = (slot + 1) & (table->slots - 1)) {
        const uint64_t *record = table_record(table, slot);
        if (!record[0] ||
            (record[table->stride - 1 - spelled] == keys.tags[i] &&
             (!spelled || same_spelling(keys.spellings[i], table_spelling(table, slot)))))
            return slot;
    }
}

// New groups are added only if `may_add`, and their spellings have room.
ALWAYS_INLINE void count_hashed(GroupTable *shared, bool spelled, bool may_add, Keys keys,
                                const uint64_t *weights, uint32_t *restrict slots) {
    GroupTable table = *shared;
    for (size_t i = 0; i < keys.count; i++)
        slots[i] = home_slot(&table, keys.tags[i]);
    for (size_t i = 0; i < keys.count; i++) {
        __builtin_prefetch(table_record(&table, slots[MIN(i + 2 * LOOK_AHEAD, keys.count - 1)]), 1);
        if (spelled)
            __builtin_prefetch(table_spelling(&table, slots[MIN(i + LOOK_AHEAD, keys.count - 1)]));
        size_t slot = probe(&table, spelled, keys, i, slots[i]);
        uint64_t *record = table_record(&table, slot);
        if (!record[0] && !may_add) {
            slots[i] = NO_SLOT;
            continue;
        }
        if (!record[0]) {
            record[table.stride - 1 - spelled] = keys.tags[i];
            table.hashed_groups++;
        }
        if (!record[0] && spelled) {
            size_t size = spelling_words(keys.spellings[i]) * sizeof(uint64_t);
            record[table.stride - 1] = table.spellings.size / sizeof(uint64_t);
            memcpy(table.spellings.data + table.spellings.size, keys.spellings[i], size);
            table.spellings.size += size;
        }
        record[0] += weights ? weights[i] : 1;
        slots[i] = (uint32_t)slot;
    }
    shared->hashed_groups = table.hashed_groups;
    shared->spellings.size = table.spellings.size;
}

bool table_count(GroupTable *table, Keys keys, const uint64_t *weights, uint32_t *slots,
                 Error *error) {
    if (table->recent) {
        count_in_array(*table, keys, weights, true, slots);
    } else if (table->layout->spelled) {
        size_t words = 0;
        for (size_t i = 0; i < keys.count; i++)
            words += spelling_words(keys.spellings[i]);
        TRY(buffer_reserve(&table->spellings, words * sizeof(uint64_t), error));
        count_hashed(table, true, true, keys, weights, slots);
    } else {
        count_hashed(table, false, true, keys, weights, slots);
    }
    return true;
}

void table_count_known(GroupTable *table, Keys keys, const uint64_t *weights, uint32_t *slots) {
    if (table->recent)
        count_in_array(*table, keys, weights, false, slots);
    else
        count_hashed(table, table->layout->spelled, false, keys, weights, slots);
}

bool table_fold(GroupTable *table, const uint32_t *slots, const uint64_t *const *records,
                size_t count, Error *error) {
    for (uint32_t measure = 0; measure < table->layout->measure_count; measure++)
        TRY(table->layout->kernels->fold_records(table_totals(table, measure), slots, records,
                                                 total_word(measure), count, error));
    return true;
}
