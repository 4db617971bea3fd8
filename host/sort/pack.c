#include "host/sort/pack.h"

#include <math.h>

#include "host/table/decode.h"

// The records of this many rows stay in the cache while each column is written to them.
enum { PACKED_ROWS = 128 };

// A block is one thread's task in a sort.
enum { MOST_BLOCK_ROWS = 1 << 17 };

struct PackColumn {
    const uint64_t *validity;
    Vector values;     // plain; of text, that which `entries` refers to
    uint32_t *entries; // NULL if row i is value i
    uint32_t *slots;
    uint32_t *codes; // of each of `values`, if the shared dictionary may have them
    ColumnFacts facts;
};

// ---- Preparing

static void widen_range(ColumnFacts *facts, Uint128 code) {
    facts->least = facts->has_range ? MIN(facts->least, code) : code;
    facts->greatest = facts->has_range ? MAX(facts->greatest, code) : code;
    facts->has_range = true;
}

static void include_value(const RecordField *field, Scalar value, ColumnFacts *facts) {
    Uint128 plain = 0;
    plain_set(field->type, &plain, 0, value);
    widen_range(facts, ordered_number(field, field->width, (const char *)&plain));
}

static bool prepare_numbers(const RecordField *field, const Vector *vector, Arena *scratch,
                            PackColumn *column, Error *error) {
    TRY(vector_flatten(vector, scratch, &column->values, error));
    Statistics measured = field->is_key ? vector_measure(&column->values) : (Statistics){0};
    if (measured.has_bounds) {
        include_value(field, measured.least, &column->facts);
        include_value(field, measured.greatest, &column->facts);
    }
    if (measured.nan_count)
        include_value(field, (Scalar){.real = NAN}, &column->facts);
    return true;
}

// `most_entries` is 0 if the text is not to have codes.
static bool prepare_text(const Vector *vector, uint32_t most_entries, Arena *scratch,
                         PackColumn *column, Error *error) {
    Vector coded = *vector;
    bool fits = false;
    TRY(!most_entries ||
        vector_make_dictionary(vector, most_entries, scratch, &coded, &fits, error));
    bool has_entries = coded.encoding == ENCODING_DICTIONARY;
    column->values = has_entries ? *coded.dictionary : coded;
    TRY(!has_entries || (column->entries = fits ? (uint32_t *)coded.data
                                                : vector_entry_numbers(&coded, scratch, error)));
    TRY(column->slots = ARENA_ARRAY(scratch, uint32_t, vector->rows, error));
    if (!fits && vector_first_valid(vector) < vector->rows)
        return true;
    column->values.rows = fits ? column->values.rows : 0;
    return (column->codes = ARENA_ARRAY(scratch, uint32_t, column->values.rows, error));
}

static bool share_text(RecordPacker *packer, size_t index, PackColumn *column, Error *error) {
    SharedDictionary *dictionary = &packer->dictionaries[index];
    pthread_mutex_lock(&packer->lock);
    dictionary->is_full |= !column->codes;
    bool shared = shared_dictionary_add(dictionary, &column->values, &packer->allowance,
                                        column->codes, error);
    if (dictionary->is_full)
        column->codes = NULL;
    packer->layout.fields[index].facts.dictionary = dictionary->entries;
    pthread_mutex_unlock(&packer->lock);
    return shared;
}

// NULL is the empty text.
static bool fill_slots(PackColumn *column, uint32_t rows, uint32_t *sizes, Error *error) {
    const uint64_t *offsets = column->values.data;
    uint64_t longest = 0, total = 0, largest = 0;
    for (uint32_t row = 0; row < rows; row++) {
        if (column->validity && !bitmap_get(column->validity, row)) {
            column->slots[row] = column->codes ? SLOT_IS_CODE : 0;
            continue;
        }
        size_t entry = column->entries ? column->entries[row] : row;
        uint64_t size = offsets[entry + 1] - offsets[entry];
        longest = MAX(longest, size);
        total += size;
        if (column->codes) {
            column->slots[row] = column->codes[entry] | SLOT_IS_CODE;
            continue;
        }
        largest = MAX(largest, sizes[row] + size);
        sizes[row] += column->slots[row] = (uint32_t)size;
    }
    column->facts.longest = longest;
    column->facts.text_bytes = total;
    column->facts.has_uncoded_text = !column->codes;
    return largest <= GREATEST_RECORD || FAIL(error, "a row of 2 GiB or more cannot be sorted");
}

static uint32_t entries_allowed(RecordPacker *packer, size_t index) {
    pthread_mutex_lock(&packer->lock);
    bool is_full = packer->dictionaries[index].is_full;
    pthread_mutex_unlock(&packer->lock);
    return is_full ? 0 : packer->allowance.most_entries;
}

static void add_facts(ColumnFacts *all, const ColumnFacts *more) {
    all->has_nulls |= more->has_nulls;
    all->has_uncoded_text |= more->has_uncoded_text;
    all->longest = MAX(all->longest, more->longest);
    all->text_bytes += more->text_bytes;
    if (more->has_range) {
        widen_range(all, more->least);
        widen_range(all, more->greatest);
    }
}

static void publish_facts(RecordPacker *packer, const PackSource *source) {
    SortLayout *layout = &packer->layout;
    pthread_mutex_lock(&packer->lock);
    for (size_t i = 0; i < layout->column_count; i++)
        add_facts(&layout->fields[i].facts, &source->columns[i].facts);
    if (layout->field_count > layout->column_count) {
        RecordField *position = &layout->fields[layout->column_count];
        widen_range(&position[0].facts, source->sequence);
        widen_range(&position[1].facts, 0);
        widen_range(&position[1].facts, source->rows - 1);
    }
    pthread_mutex_unlock(&packer->lock);
}

bool pack_prepare(RecordPacker *packer, const Chunk *chunk, uint32_t sequence, Arena *scratch,
                  PackSource *source, Error *error) {
    const SortLayout *layout = &packer->layout;
    assert(chunk->rows && chunk->count >= layout->column_count);
    PackColumn *columns = ARENA_ZEROED(scratch, PackColumn, layout->column_count, error);
    uint32_t *sizes = NULL;
    TRY(columns &&
        (!layout->text_count || (sizes = ARENA_ARRAY(scratch, uint32_t, chunk->rows, error))));
    for (uint32_t row = 0; sizes && row < chunk->rows; row++)
        sizes[row] = layout->fixed_size;
    for (size_t i = 0; i < layout->column_count; i++) {
        const Vector *vector = &chunk->vectors[i];
        const RecordField *field = &layout->fields[i];
        PackColumn *column = &columns[i];
        assert(vector->rows == chunk->rows && type_width(vector->type) == type_width(field->type));
        column->facts.has_nulls =
            vector->validity && bitmap_count(vector->validity, chunk->rows) < chunk->rows;
        column->validity = column->facts.has_nulls ? vector->validity : NULL;
        if (sizes && field->domain == DOMAIN_TEXT)
            TRY(prepare_text(vector, entries_allowed(packer, i), scratch, column, error) &&
                share_text(packer, i, column, error) &&
                fill_slots(column, chunk->rows, sizes, error));
        else
            TRY(prepare_numbers(field, vector, scratch, column, error));
    }
    *source = (PackSource){layout, columns, chunk->rows, sequence, sizes};
    publish_facts(packer, source);
    return true;
}

// ---- Packing

ALWAYS_INLINE size_t size_of_row(const PackSource *source, size_t row) {
    return source->sizes ? source->sizes[row] : source->layout->fixed_size;
}

SortBlock pack_measure(const PackSource *source, uint32_t first, size_t most_bytes) {
    SortBlock block = {.position = (uint64_t)source->sequence << 32 | first};
    uint32_t most_rows = MIN(source->rows - first, (uint32_t)MOST_BLOCK_ROWS);
    do
        block.size += size_of_row(source, first + block.rows++);
    while (block.rows < most_rows &&
           block.size + size_of_row(source, first + block.rows) <= most_bytes);
    return block;
}

// The records of some consecutive rows.
typedef struct PackTile {
    char *records[PACKED_ROWS];
    char *text_ends[PACKED_ROWS];
    size_t first;
    size_t count;
} PackTile;

ALWAYS_INLINE void put_of_width(const PackTile *tile, size_t offset, const char *values,
                                size_t width) {
    for (size_t i = 0, count = tile->count; i < count; i++)
        memcpy(tile->records[i] + offset, values + i * width, width);
}

static void put_values(const PackTile *tile, size_t offset, const void *values, size_t width) {
    const char *first = (const char *)values + tile->first * width;
#define PUT_CASE(T)                                                                                \
    case sizeof(T): put_of_width(tile, offset, first, sizeof(T)); break;
    switch (width) {
        FOR_EACH_VALUE_SIZE(PUT_CASE)
    default: UNREACHABLE();
    }
}

static void put_text(PackTile *tile, const PackColumn *column) {
    for (size_t i = 0, row = tile->first; i < tile->count; i++, row++) {
        size_t size = column->slots[row];
        if (!size)
            continue;
        uint32_t entry = column->entries ? column->entries[row] : (uint32_t)row;
        memcpy(tile->text_ends[i], vector_text(&column->values, entry).data, size);
        tile->text_ends[i] += size;
    }
}

static void put_nulls(const PackTile *tile, const RecordField *field, const uint64_t *validity) {
    size_t offset = field->null_offset;
    uint8_t mask = field->null_mask;
    for (size_t i = 0; mask == 1 && i < tile->count; i++)
        tile->records[i][offset] = 0;
    for (size_t i = 0; validity && i < tile->count; i++)
        ((uint8_t *)tile->records[i])[offset] |= bitmap_get(validity, tile->first + i) ? 0 : mask;
}

static void pack_tile(const PackSource *source, PackTile *tile) {
    const SortLayout *layout = source->layout;
    if (source->sizes)
        put_values(tile, 0, source->sizes, sizeof *source->sizes);
    for (size_t i = 0; i < layout->column_count; i++) {
        const RecordField *field = &layout->fields[i];
        const PackColumn *column = &source->columns[i];
        put_values(tile, field->offset, column->slots ? column->slots : column->values.data,
                   field->width);
        put_nulls(tile, field, column->validity);
    }
    for (size_t i = 0; i < layout->text_count; i++)
        if (!source->columns[layout->text_columns[i]].codes)
            put_text(tile, &source->columns[layout->text_columns[i]]);
    if (layout->field_count == layout->column_count)
        return;
    size_t offset = layout->fields[layout->column_count].offset;
    for (size_t i = 0; i < tile->count; i++) {
        uint32_t position[POSITION_FIELDS] = {source->sequence, (uint32_t)(tile->first + i)};
        memcpy(tile->records[i] + offset, position, sizeof position);
    }
}

void pack_block(const PackSource *source, SortBlock block) {
    PackTile tile = {.first = (uint32_t)block.position};
    char *next = block.bytes;
    for (size_t end = tile.first + block.rows; tile.first < end; tile.first += tile.count) {
        tile.count = MIN(end - tile.first, PACKED_ROWS);
        for (size_t i = 0; i < tile.count; next += size_of_row(source, tile.first + i++)) {
            tile.records[i] = next;
            tile.text_ends[i] = next + source->layout->fixed_size;
        }
        pack_tile(source, &tile);
    }
}
