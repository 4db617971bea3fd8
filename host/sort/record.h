// A sorter holds each row as a record, so that moving a row to its place is one access to memory
// and not one for each column. Records lie end to end, without alignment:
//
//   size     4 bytes, of the whole record; only if some column is text
//   slots    4 bytes for each column of text, the keys' first: a size, or a code with SLOT_IS_CODE
//   values   of the other columns, as in a plain vector
//   nulls    a bit for each column
//   text     of the slots that are sizes, in their order
#pragma once

#include "host/sort/sorter.h"

#define SLOT_IS_CODE ((uint32_t)1 << 31)
#define GREATEST_RECORD (SLOT_IS_CODE - 1)

// What is known of all the values that a column has had.
typedef struct ColumnFacts {
    bool has_nulls;
    bool has_range; // of a key's numbers, as ordered_number gives them
    Uint128 least;
    Uint128 greatest;
    uint64_t longest;      // text
    uint64_t text_bytes;   // in all its rows
    bool has_uncoded_text; // in some record
    Vector dictionary;
} ColumnFacts;

typedef struct RecordField {
    Type type;
    Domain domain;
    bool is_signed;
    bool is_key;
    uint32_t width;
    uint32_t offset;
    uint32_t null_offset;
    uint8_t null_mask;
    ColumnFacts facts;
} RecordField;

// Unless rows cannot tie, a record has two more fields than there are columns: its chunk's sequence
// number, and its row there. This position makes the last two keys, so no records are equal.
enum { POSITION_FIELDS = 2 };

typedef struct SortLayout {
    RecordField *fields;
    size_t field_count;
    size_t column_count;
    size_t output_count;
    const SortColumn *keys;
    size_t key_count;
    const size_t *text_columns; // in the order of their slots
    size_t text_count;
    uint32_t fixed_size; // all but the text
} SortLayout;

MUST_USE bool sort_layout_init(SortLayout *layout, const SortSpec *spec, Arena *arena,
                               Error *error);

// A copy whose facts stay as they are now, and so suit the records that exist now.
MUST_USE bool sort_layout_copy(const SortLayout *layout, Arena *arena, SortLayout *copy,
                               Error *error);

// Records that lie end to end. MEMORY_SLACK bytes after them may be read.
typedef struct SortBlock {
    char *bytes;
    size_t size;
    uint32_t rows;
    bool is_mixed;     // else its records are consecutive rows of one chunk,
    uint64_t position; // and this is the sequence number and the row of the first
} SortBlock;

typedef struct SortList {
    const char **items;
    size_t count;
} SortList;

static inline SortList sort_list_part(SortList list, size_t first, size_t end) {
    return (SortList){list.items + first, end - first};
}

// Item `i`, in a loop that reads the whole of each record.
ALWAYS_INLINE const char *sort_list_next(SortList list, size_t i) {
    enum { AHEAD = 16, CACHE_LINE = 64 };
    if (i + AHEAD < list.count)
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch(list.items[i + AHEAD] + line * CACHE_LINE, 0, 2);
    return list.items[i];
}

ALWAYS_INLINE uint32_t record_word(const char *record, size_t offset) {
    uint32_t word;
    memcpy(&word, record + offset, sizeof word);
    return word;
}

ALWAYS_INLINE size_t record_size(const SortLayout *layout, const char *record) {
    return layout->text_count ? record_word(record, 0) : layout->fixed_size;
}

ALWAYS_INLINE bool record_is_null(const RecordField *field, const char *record) {
    return (uint8_t)record[field->null_offset] & field->null_mask;
}

// How much of a record's text is this slot's.
ALWAYS_INLINE uint32_t slot_bytes(uint32_t slot) {
    return slot & SLOT_IS_CODE ? 0 : slot;
}

ALWAYS_INLINE Text record_text(const SortLayout *layout, const RecordField *field,
                               const char *record) {
    uint32_t slot = record_word(record, field->offset);
    if (slot & SLOT_IS_CODE)
        return vector_text(&field->facts.dictionary, slot & ~SLOT_IS_CODE);
    const char *start = record + layout->fixed_size;
    for (size_t offset = sizeof slot; offset < field->offset; offset += sizeof slot)
        start += slot_bytes(record_word(record, offset));
    return (Text){start, slot};
}

// A plain value of `width` bytes, as an unsigned number of that width with the same order.
ALWAYS_INLINE Uint128 ordered_number(const RecordField *field, unsigned width, const char *value) {
    if (width == sizeof(Uint128)) {
        Uint128 wide;
        memcpy(&wide, value, sizeof wide);
        return wide ^ (Uint128)1 << 127;
    }
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * width - 1);
    memcpy(&bits, value, width);
    if (field->domain != DOMAIN_REAL)
        return field->is_signed ? bits ^ sign : bits;
    uint64_t infinity = width == sizeof(float) ? 0x7F800000 : 0x7FF0000000000000;
    uint64_t magnitude = bits & ~sign;
    return magnitude > infinity ? sign + infinity + 1
           : bits & sign        ? sign - magnitude
                                : sign + magnitude;
}

// It is slow. Text points into the record or the dictionary.
Scalar record_value(const SortLayout *layout, const RecordField *field, const char *record);

bool record_precedes(const SortLayout *layout, const char *a, const char *b);

// The bytes that the listed records take, and a copy of them there.
size_t records_size(const SortLayout *layout, SortList list);
SortBlock records_copy(const SortLayout *layout, SortList list, char *bytes);
