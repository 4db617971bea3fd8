#include "host/lookup/whole_column.h"

#include "host/backend/search.h"
#include "host/base/threads.h"

static const Vector *part_of(ColumnParts column, size_t number) {
    return &column.table->chunks[number].vectors[column.place];
}

static bool is_text(const Vector *vector) {
    return type_domain(vector->type) == DOMAIN_TEXT;
}

ALWAYS_INLINE uint32_t entry_of(const Vector *part, unsigned width, uint32_t row) {
    return MIN((uint32_t)array_code(part->data, width, row), part->dictionary->rows - 1);
}

// Where a part starts in the whole.
typedef struct PartStart {
    size_t row;
    size_t byte; // of text
} PartStart;

typedef struct Concatenation {
    ColumnParts column;
    Memory *memory;
    PartStart *starts; // and the end
    void *data;
    char *bytes;
} Concatenation;

// Leaves its size in the next part's start.
static void measure_text(void *context, size_t number) {
    const Concatenation *whole = context;
    const Vector *part = part_of(whole->column, number);
    size_t size = 0;
    if (part->encoding == ENCODING_PLAIN)
        size = ((const uint64_t *)part->data)[part->rows];
    for (uint32_t row = 0; part->encoding != ENCODING_PLAIN && row < part->rows; row++)
        if (vector_is_valid(part, row))
            size += vector_text(part->dictionary, entry_of(part, part->width, row)).size;
    whole->starts[number + 1].byte = size;
}

static void place_part(const Concatenation *whole, const Vector *plain, PartStart start) {
    if (!is_text(plain)) {
        memcpy((char *)whole->data + start.row * type_width(plain->type), plain->data,
               vector_data_bytes(plain));
        return;
    }
    const uint64_t *from = plain->data;
    uint64_t *to = (uint64_t *)whole->data + start.row;
    for (size_t row = 1, rows = plain->rows; row <= rows; row++)
        to[row] = start.byte + from[row];
    memcpy(whole->bytes + start.byte, plain->bytes, from[plain->rows]);
}

static bool copy_part(void *context, size_t number, unsigned thread, Error *error) {
    (void)thread;
    const Concatenation *whole = context;
    Arena scratch = {.memory = whole->memory};
    const Vector *part = part_of(whole->column, number);
    Vector plain = *part;
    bool is_plain =
        part->encoding == ENCODING_PLAIN || vector_concatenate(part, 1, &scratch, &plain, error);
    if (is_plain)
        place_part(whole, &plain, whole->starts[number]);
    arena_free(&scratch);
    return is_plain;
}

bool column_concatenate(ColumnParts column, Arena *arena, Vector *whole, Error *error) {
    size_t count = column.table->count;
    Concatenation copy = {.column = column, .memory = arena->memory};
    TRY((copy.starts = ARENA_ZEROED(arena, PartStart, count + 1, error)) &&
        (copy.data = vector_allocate(part_of(column, 0)->type, (uint32_t)column.table->rows, arena,
                                     whole, error)));
    if (is_text(whole))
        parallel_each(count, column.threads, measure_text, &copy);
    uint64_t *validity = NULL;
    for (size_t i = 0; i < count; i++) {
        const Vector *part = part_of(column, i);
        copy.starts[i + 1].row = copy.starts[i].row + part->rows;
        copy.starts[i + 1].byte += copy.starts[i].byte;
        if (!part->validity)
            continue;
        TRY(validity || (validity = bitmap_new(whole->rows, true, arena, error)));
        bitmap_copy(validity, copy.starts[i].row, part->validity, 0, part->rows);
    }
    whole->validity = validity;
    if (is_text(whole))
        TRY(whole->bytes = copy.bytes = arena_allocate(arena, copy.starts[count].byte, 1, error));
    return parallel_for(count, column.threads, copy_part, &copy, error);
}

// Dictionaries are merged in two rounds: each thread merges those of a range of parts, and then one
// merges the ranges'. A merge puts its dictionaries end to end and encodes that as a vector, whose
// codes then translate the old entries to the new.
typedef struct Merged {
    Arena arena;
    Vector coded; // it has no dictionary if there are no entries
    bool has_too_many;
    size_t first_entry; // of a range's, among those of all ranges
} Merged;

typedef struct PartCodes {
    size_t first_row;
    size_t first_entry; // among those of its range
} PartCodes;

typedef struct Merging {
    ColumnParts column;
    size_t range_size; // in parts
    size_t range_count;
    Merged *ranges;
    Merged all;
    PartCodes *parts;
    EntryCodes codes;
} Merging;

static bool merge(const Vector *dictionaries, size_t count, Merged *merged, Error *error) {
    if (!count)
        return true;
    Arena scratch = {.memory = merged->arena.memory};
    Vector entries;
    bool fits = false;
    bool succeeded = vector_concatenate(dictionaries, count, &scratch, &entries, error) &&
                     vector_make_dictionary(&entries, MOST_DISTINCT_VALUES, &merged->arena,
                                            &merged->coded, &fits, error);
    merged->has_too_many = !fits;
    arena_free(&scratch);
    return succeeded;
}

static bool merge_range(void *context, size_t number, unsigned thread, Error *error) {
    (void)thread;
    const Merging *merging = context;
    Merged *range = &merging->ranges[number];
    size_t first = number * merging->range_size, count = 0, entries = 0;
    Vector *dictionaries = ARENA_ARRAY(&range->arena, Vector, merging->range_size, error);
    TRY(dictionaries);
    for (size_t i = first; i < MIN(first + merging->range_size, merging->column.table->count);
         i++) {
        const Vector *dictionary = part_of(merging->column, i)->dictionary;
        if (!dictionary)
            continue;
        merging->parts[i].first_entry = entries;
        entries += dictionary->rows;
        dictionaries[count++] = *dictionary;
    }
    return merge(dictionaries, count, range, error);
}

static bool merge_ranges(Merging *merging, Error *error) {
    TRY(parallel_for(merging->range_count, merging->column.threads, merge_range, merging, error));
    Vector *dictionaries = ARENA_ARRAY(&merging->all.arena, Vector, merging->range_count, error);
    TRY(dictionaries);
    size_t count = 0, entries = 0;
    for (Merged *range = merging->ranges; range < merging->ranges + merging->range_count; range++) {
        if (range->has_too_many)
            return true;
        if (!range->coded.dictionary)
            continue;
        range->first_entry = entries;
        entries += range->coded.dictionary->rows;
        dictionaries[count++] = *range->coded.dictionary;
    }
    return merge(dictionaries, count, &merging->all, error);
}

ALWAYS_INLINE void translate_of_widths(const Vector *part, unsigned width,
                                       const uint32_t *new_codes, unsigned new_width,
                                       void *restrict out) {
    const void *codes = part->data;
    for (uint32_t row = 0, rows = part->rows, last = part->dictionary->rows - 1; row < rows; row++)
        store_code(out, new_width, row, new_codes[MIN(array_code(codes, width, row), last)]);
}

static void translate_bytes(const Vector *part, const uint32_t *new_codes, uint8_t *restrict out) {
    uint8_t table[UINT8_MAX + 1];
    for (uint32_t code = 0; code <= UINT8_MAX; code++)
        table[code] = (uint8_t)new_codes[MIN(code, part->dictionary->rows - 1)];
    const uint8_t *codes = part->data;
#pragma GCC unroll 8
    for (size_t row = 0, rows = part->rows; row < rows; row++)
        out[row] = table[codes[row]];
}

static void translate_codes(void *context, size_t number) {
    const Merging *merging = context;
    const Vector *part = part_of(merging->column, number);
    unsigned width = merging->codes.width;
    void *out = (char *)merging->codes.of_row + merging->parts[number].first_row * width / 8;
    if (part->dictionary) {
        const Merged *range = &merging->ranges[number / merging->range_size];
        const uint32_t *in_all = (const uint32_t *)merging->all.coded.data + range->first_entry;
        uint32_t *new_codes = (uint32_t *)range->coded.data + merging->parts[number].first_entry;
        for (uint32_t entry = 0; entry < part->dictionary->rows; entry++)
            new_codes[entry] = in_all[new_codes[entry]];
        if (part->width == 8 && width == 8)
            translate_bytes(part, new_codes, out);
        else if (part->width == 16 && width == 16)
            translate_of_widths(part, 16, new_codes, 16, out);
        else
            translate_of_widths(part, part->width, new_codes, width, out);
    }
    for (uint32_t row = 0; part->validity && row < part->rows; row++)
        store_code(out, width, row,
                   bitmap_get(part->validity, row) ? (uint32_t)array_code(out, width, row)
                                                   : NO_ROW);
}

static bool translate_parts(Merging *merging, Arena *arena, Vector *entries, Error *error) {
    const WholeTable *table = merging->column.table;
    TRY(vector_concatenate(merging->all.coded.dictionary, 1, arena, entries, error));
    EntryCodes *codes = &merging->codes;
    codes->width = entries->rows <= UINT8_MAX ? 8 : entries->rows <= UINT16_MAX ? 16 : 32;
    TRY(codes->of_row = arena_allocate(arena, table->rows, codes->width / 8, error));
    for (size_t i = 0, row = 0; i < table->count; row += table->chunks[i++].rows)
        merging->parts[i].first_row = row;
    parallel_each(table->count, merging->column.threads, translate_codes, merging);
    return true;
}

bool column_merge_dictionaries(ColumnParts column, Arena *arena, Vector *entries, EntryCodes *codes,
                               Error *error) {
    size_t count = column.table->count;
    Merging merging = {.column = column,
                       .range_size = divide_up(count, column.threads),
                       .all = {.arena = {.memory = arena->memory}}};
    merging.range_count = divide_up(count, merging.range_size);
    TRY((merging.ranges = ARENA_ARRAY(arena, Merged, merging.range_count, error)) &&
        (merging.parts = ARENA_ARRAY(arena, PartCodes, count, error)));
    for (size_t i = 0; i < merging.range_count; i++)
        merging.ranges[i] = merging.all;
    bool succeeded =
        merge_ranges(&merging, error) &&
        (!merging.all.coded.dictionary || translate_parts(&merging, arena, entries, error));
    *codes = merging.codes;
    for (size_t i = 0; i < merging.range_count; i++)
        arena_free(&merging.ranges[i].arena);
    arena_free(&merging.all.arena);
    return succeeded;
}

typedef struct Measuring {
    const Vector *whole;
    Statistics *blocks;
} Measuring;

static void measure_block(void *context, size_t number) {
    const Measuring *measuring = context;
    Vector block = *measuring->whole;
    size_t first = number * BLOCK_ROWS;
    block.rows = (uint32_t)MIN(block.rows - first, BLOCK_ROWS);
    block.data = (const char *)block.data + first * type_width(block.type);
    if (block.validity)
        block.validity += first / 64;
    measuring->blocks[number] = vector_measure(&block);
}

bool column_find_bounds(const Vector *whole, unsigned threads, Arena *arena, Statistics *bounds,
                        Error *error) {
    size_t count = divide_up(whole->rows, BLOCK_ROWS);
    Statistics *blocks = ARENA_ARRAY(arena, Statistics, count, error);
    Scalar *extremes = blocks ? ARENA_ARRAY(arena, Scalar, 2 * count, error) : NULL;
    TRY(extremes);
    parallel_each(count, threads, measure_block, &(Measuring){whole, blocks});
    uint32_t found = 0;
    for (const Statistics *block = blocks; block < blocks + count; block++) {
        if (!block->has_bounds)
            continue;
        extremes[found++] = block->least;
        extremes[found++] = block->greatest;
    }
    Vector candidates;
    TRY(vector_of_scalars(whole->type, extremes, found, arena, &candidates, error));
    *bounds = vector_measure(&candidates);
    bounds->has_null_count = bounds->has_nan_count = false;
    return true;
}
