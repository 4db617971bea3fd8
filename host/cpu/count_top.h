// Reading the keys of finished groups, and choosing those that --top may want before any is
// written.
#pragma once

#include "host/cpu/count.h"

typedef struct TaggedGroup {
    uint64_t tag;
    const uint64_t *record;
} TaggedGroup;

// Reads a group's keys, column after column.
typedef union KeyCursor {
    SerialKeyReader serial;
    struct {
        uint64_t tag;
        uint64_t word; // packed text lies here
    };
} KeyCursor;

ALWAYS_INLINE KeyCursor key_cursor(const CpuCounter *cpu, const RecordLayout *layout,
                                   TaggedGroup group) {
    if (layout->serialised)
        return (KeyCursor){.serial = serial_key_reader(&cpu->format, group.record + layout->words)};
    return (KeyCursor){.tag = group.tag};
}

ALWAYS_INLINE Value next_key(const CpuCounter *cpu, KeyCursor *cursor, uint32_t index) {
    const KeyColumn *column = &cpu->format.columns[index];
    if (cpu->is_packed)
        return unpack_key(cpu->fields[index], column->domain, cursor->tag, &cursor->word);
    return cpu->format.serialised ? serial_key_read(&cursor->serial, &cpu->format, index)
                                  : number_of_tag(column, cursor->tag);
}

// One thread's candidates. Whenever there are twice `top`, the later half is dropped, and the last
// that stays is a bar for those to come.
typedef struct Ranking {
    _Alignas(MEMORY_SLACK) const CpuCounter *cpu;
    const RecordLayout *layout;
    size_t top;
    size_t word;     // of a record, that they are ranked by: the count, or else a sum
    Buffer groups;   // an array of TaggedGroup
    Arena records;   // their copies
    TaggedGroup bar; // without a record until then
} Ranking;

Ranking ranking_of(const CpuCounter *cpu, const RecordLayout *layout, size_t top);
void ranking_free(Ranking *ranking);

// Smaller groups need not be offered.
static inline uint64_t ranking_least_rows(const Ranking *ranking) {
    return ranking->bar.record && !ranking->word ? *ranking->bar.record : 1;
}

// Copies the records that it keeps, but not their accumulators' text.
MUST_USE bool ranking_offer(Ranking *ranking, const RecordList *list, Error *error);
