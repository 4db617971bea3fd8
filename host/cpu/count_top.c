#include "host/cpu/count_top.h"

#include "host/backend/key_order.h"

Ranking ranking_of(const CpuCounter *cpu, const RecordLayout *layout, size_t top) {
    // A cell ascends with its sum, and so does the low word of a Total.
    const Accumulator *ranked = cpu->shape->ranked;
    size_t index = ranked ? (size_t)(ranked - cpu->shape->accumulators) : 0;
    size_t word = !ranked ? 0 : layout->is_wide ? total_word(index) : 1 + index;
    return (Ranking){cpu, layout, top, word, {.memory = layout->memory}, {.memory = layout->memory},
                     {0}};
}

void ranking_free(Ranking *ranking) {
    buffer_free(&ranking->groups);
    arena_free(&ranking->records);
}

static bool keys_come_before(const Ranking *ranking, TaggedGroup group, TaggedGroup other) {
    const CpuCounter *cpu = ranking->cpu;
    KeyCursor a = key_cursor(cpu, ranking->layout, group);
    KeyCursor b = key_cursor(cpu, ranking->layout, other);
    int order = 0;
    for (uint32_t i = 0; !order && i < cpu->format.count; i++)
        order = group_key_order(domain_kind(cpu->format.columns[i].domain), next_key(cpu, &a, i),
                                next_key(cpu, &b, i));
    return order < 0;
}

// A number that ascends with the first key, though keys that differ may share it.
ALWAYS_INLINE uint64_t key_prefix(const Ranking *ranking, TaggedGroup group) {
    const CpuCounter *cpu = ranking->cpu;
    const KeyColumn *column = cpu->format.columns;
    if (!cpu->format.serialised)
        return group.tag;
    KeyCursor cursor = key_cursor(cpu, ranking->layout, group);
    Value key = next_key(cpu, &cursor, 0);
    if (key.flags)
        return UINT64_MAX;
    switch (column->domain) {
    case DOMAIN_INTEGER:
        if (column->width <= sizeof key.low)
            return key.low ^ (column->is_signed ? SIGN_BIT : 0);
        return (uint64_t)MAX(MIN(value_wide(key), INT64_MAX), INT64_MIN) ^ SIGN_BIT;
    case DOMAIN_REAL: return real_order_code(key.low);
    case DOMAIN_TEXT: {
        uint64_t bytes = 0; // a whole word can be read there, in a cursor as in a record
        memcpy(&bytes, text_bytes(key), sizeof bytes);
        return __builtin_bswap64(bytes & low_bits(8 * (unsigned)MIN(key.high, sizeof bytes)));
    }
    }
    UNREACHABLE();
}

// `other_prefix` is its key_prefix.
ALWAYS_INLINE bool comes_before(const Ranking *ranking, TaggedGroup group, TaggedGroup other,
                                uint64_t other_prefix) {
    if (group.record[ranking->word] != other.record[ranking->word])
        return group.record[ranking->word] > other.record[ranking->word];
    uint64_t prefix = key_prefix(ranking, group);
    return prefix != other_prefix ? prefix < other_prefix : keys_come_before(ranking, group, other);
}

static void swap_groups(TaggedGroup *a, TaggedGroup *b) {
    TaggedGroup held = *a;
    *a = *b;
    *b = held;
}

// Quickselect: puts the group that belongs at `place` there, with all the earlier ones before it.
static void select_place(const Ranking *ranking, TaggedGroup *groups, size_t count, size_t place) {
    uint64_t random = 0;
    for (size_t first = 0, end = count; end - first > 1;) {
        random = hash_mix(random, end);
        swap_groups(&groups[first + random % (end - first)], &groups[end - 1]);
        TaggedGroup pivot = groups[end - 1];
        uint64_t prefix = key_prefix(ranking, pivot);
        size_t middle = first;
        for (size_t i = first; i < end - 1; i++)
            if (comes_before(ranking, groups[i], pivot, prefix))
                swap_groups(&groups[i], &groups[middle++]);
        swap_groups(&groups[middle], &groups[end - 1]);
        first = place < middle ? first : middle + (place > middle);
        end = place > middle ? end : middle;
    }
}

static bool copy_record(Ranking *ranking, TaggedGroup *group, Error *error) {
    size_t words = record_words(ranking->layout, group->record);
    uint64_t *copy = ARENA_ARRAY(&ranking->records, uint64_t, words, error);
    TRY(copy);
    group->record = memcpy(copy, group->record, words * sizeof *copy);
    return true;
}

static bool drop_later_half(Ranking *ranking, Error *error) {
    TaggedGroup *groups = (TaggedGroup *)ranking->groups.data;
    select_place(ranking, groups, 2 * ranking->top, ranking->top - 1);
    ranking->groups.size = ranking->top * sizeof *groups;
    Arena old = ranking->records;
    ranking->records = (Arena){.memory = old.memory};
    bool done = true;
    for (size_t i = 0; done && i < ranking->top; i++)
        done = copy_record(ranking, &groups[i], error);
    arena_free(&old);
    ranking->bar = groups[ranking->top - 1];
    return done;
}

// Lists those that may come before the bar. Nothing else happens in its loop, so that what depends
// on the keys' types is worked out once.
__attribute__((noinline)) static size_t shortlist(const Ranking *ranking, const RecordList *list,
                                                  uint32_t *restrict kept) {
    size_t word = ranking->word;
    uint64_t least = ranking->bar.record ? ranking->bar.record[word] : 0;
    uint64_t last = ranking->bar.record ? key_prefix(ranking, ranking->bar) : UINT64_MAX;
    size_t count = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        TaggedGroup group = {list->tags[i], list->records[i]};
        kept[count] = i;
        count += group.record[word] + (key_prefix(ranking, group) <= last) > least;
    }
    return count;
}

bool ranking_offer(Ranking *ranking, const RecordList *list, Error *error) {
    uint32_t kept[TILE_ROWS];
    for (size_t i = 0, count = shortlist(ranking, list, kept); i < count; i++) {
        TaggedGroup group = {list->tags[kept[i]], list->records[kept[i]]}, bar = ranking->bar;
        if (bar.record && !comes_before(ranking, group, bar, key_prefix(ranking, bar)))
            continue;
        TRY(copy_record(ranking, &group, error) &&
            buffer_append(&ranking->groups, &group, sizeof group, error));
        TRY(ranking->groups.size / sizeof group / 2 < ranking->top ||
            drop_later_half(ranking, error));
    }
    return true;
}
