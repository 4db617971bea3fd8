// Encodes one column chunk as version 1 pages. A random sample tells whether the values repeat
// enough to try a dictionary, which is used if it makes the chunk smaller. Otherwise the values are
// PLAIN. A page ends at the first row boundary after about PAGE_BYTES, or in a sorted group after
// SORTED_PAGE_ROWS, so that its index rules out more.
#include "host/codec/snappy_numbers.h"
#include "host/format/parquet/bloom.h"
#include "host/format/parquet/group_writer.h"
#include "host/format/parquet/hadoop_lz4.h"
#include "host/format/parquet/hybrid.h"
#include "host/format/parquet/thrift_writer.h"
#include "host/format/parquet/to_stored.h"

#include <libdeflate.h>
#include <math.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define PAGE_BYTES MIB
#define LARGEST_DICTIONARY (16 * MIB)
enum { LEAST_SAMPLED = 4096, LEAST_REPEATS = 16, SORTED_PAGE_ROWS = 1 << 14 };

typedef struct ChunkWriter {
    GroupWriter *group;
    // Its values are plain, without NULLs; the distinct ones, if there are codes.
    LeafEntries entries;
    const uint32_t *codes;
    Vector dictionary; // as it is stored, with any categories that no row has
    unsigned code_width;
    uint32_t value_count;
    ChunkRecord *record;
} ChunkWriter;

// Where a page starts or ends.
typedef struct PageBoundary {
    size_t entry;
    uint32_t value;
} PageBoundary;

static bool is_byte_array(const Node *leaf) {
    return leaf->physical == PHYSICAL_BYTE_ARRAY && leaf->form == FORM_SAME;
}

// A decimal in a byte array takes about as much as in memory.
static size_t value_overhead(const Node *leaf) {
    return is_byte_array(leaf) ? sizeof(uint32_t)
           : leaf_width(leaf)  ? leaf_width(leaf)
                               : type_width(leaf->type);
}

static size_t plain_size(const Node *leaf, const Vector *values, uint32_t first, uint32_t end) {
    const uint64_t *offsets = values->data;
    return (end - first) * value_overhead(leaf) +
           (is_byte_array(leaf) ? offsets[end] - offsets[first] : 0);
}

static size_t page_bytes(const ChunkWriter *chunk) {
    return chunk->record->codec == PARQUET_LZ4_HADOOP ? HADOOP_LZ4_PAGE_BYTES : PAGE_BYTES;
}

static bool dictionary_pays(const ChunkWriter *chunk, const Vector *dictionary,
                            const uint32_t *codes, unsigned width) {
    const Node *leaf = chunk->entries.leaf;
    size_t size = plain_size(leaf, dictionary, 0, dictionary->rows);
    size_t plain = chunk->value_count * value_overhead(leaf);
    size_t coded = size + (size_t)chunk->value_count * width / 8,
           decisive = MAX(coded, 4 * size) + 4;
    for (size_t i = 0; is_byte_array(leaf) && i < chunk->value_count && plain < decisive; i++)
        plain += vector_text(dictionary, codes[i]).size;
    size_t largest = page_bytes(chunk) < PAGE_BYTES ? page_bytes(chunk) : LARGEST_DICTIONARY;
    // A larger one is a burden to readers, but less so than many times its size in plain values.
    bool is_bearable = size <= largest || (size < plain / 4 && size < INT32_MAX / 2);
    return is_bearable && coded < plain;
}

// Whether a dictionary is worth trying. If at most half of n values are distinct, a random sample
// of 8 sqrt(n) is expected to hold 32 repeats or more. With under 16 they are taken to be mostly
// distinct. `rows` are those that are not NULL, or NULL if none is.
static bool sample_repeats(const ChunkWriter *chunk, const uint32_t *rows, bool *repeats,
                           Error *error) {
    Arena *scratch = chunk->group->scratch;
    uint32_t values = chunk->value_count, size = 8 * (uint32_t)sqrt(values);
    *repeats = true;
    if (values < LEAST_SAMPLED)
        return true;
    uint64_t *chosen = bitmap_new(values, false, scratch, error);
    uint32_t *sample = chosen ? ARENA_ARRAY(scratch, uint32_t, size, error) : NULL;
    TRY(sample);
    for (uint64_t i = 0; i < size; i++)
        bitmap_set(chosen, XXH3_64bits(&i, sizeof i) % values);
    size = (uint32_t)bitmap_rows(chosen, values, sample);
    for (size_t i = 0; rows && i < size; i++)
        sample[i] = rows[sample[i]];
    Vector taken;
    return vector_take(&chunk->entries.values, sample, size, scratch, &taken, error) &&
           vector_make_dictionary(&taken, size - LEAST_REPEATS, scratch, &taken, repeats, error);
}

static const uint32_t *codes_of_values(const ChunkWriter *chunk, const uint32_t *codes,
                                       const uint32_t *rows, Error *error) {
    if (!rows)
        return codes;
    uint32_t *kept = ARENA_ARRAY(chunk->group->scratch, uint32_t, chunk->value_count, error);
    for (size_t i = 0; kept && i < chunk->value_count; i++)
        kept[i] = codes[rows[i]];
    return kept;
}

static unsigned code_width_for(const Vector *dictionary) {
    return MAX(bit_width(dictionary->rows - 1), 1);
}

// Readers take the order of categories from the dictionary, so it starts with all of them.
static bool use_categories(ChunkWriter *chunk, const uint32_t *rows, Error *error) {
    Arena *scratch = chunk->group->scratch;
    Vector *values = &chunk->entries.values, own, merged;
    Vector parts[2] = {*chunk->entries.leaf->categories};
    bool has_values = false, fits = false;
    TRY(!chunk->value_count ||
        vector_make_dictionary(values, UINT32_MAX, scratch, &own, &has_values, error));
    if (has_values)
        parts[1] = *own.dictionary;
    parts[0].type = values->type;
    TRY(vector_concatenate(parts, 1 + has_values, scratch, &merged, error) &&
        vector_make_dictionary(&merged, UINT32_MAX, scratch, &merged, &fits, error));
    uint32_t *codes = ARENA_ARRAY(scratch, uint32_t, chunk->value_count, error);
    TRY(chunk->codes = codes);
    const uint32_t *renumbered = (const uint32_t *)merged.data + parts[0].rows;
    for (size_t i = 0; has_values && i < chunk->value_count; i++)
        codes[i] = renumbered[((const uint32_t *)own.data)[rows ? rows[i] : i]];
    chunk->dictionary = *merged.dictionary;
    chunk->code_width = code_width_for(merged.dictionary);
    *values = parts[1];
    return true;
}

// `rows` are those that are not NULL, or NULL if none is.
static bool try_dictionary(ChunkWriter *chunk, const uint32_t *rows, Error *error) {
    Arena *scratch = chunk->group->scratch;
    Vector coded;
    bool fits = false;
    if (chunk->entries.leaf->physical != PHYSICAL_BOOLEAN)
        TRY(sample_repeats(chunk, rows, &fits, error));
    if (fits)
        TRY(vector_make_dictionary(&chunk->entries.values, chunk->value_count / 2, scratch, &coded,
                                   &fits, error));
    if (!fits)
        return true;
    const uint32_t *codes = codes_of_values(chunk, coded.data, rows, error);
    TRY(codes);
    unsigned width = code_width_for(coded.dictionary);
    if (dictionary_pays(chunk, coded.dictionary, codes, width)) {
        chunk->entries.values = chunk->dictionary = *coded.dictionary;
        chunk->codes = codes;
        chunk->code_width = width;
    }
    return true;
}

static bool prepare_values(ChunkWriter *chunk, Error *error) {
    Arena *scratch = chunk->group->scratch;
    Vector *values = &chunk->entries.values;
    uint32_t *rows = NULL;
    chunk->value_count = values->rows;
    if (values->validity) {
        TRY(rows = ARENA_ARRAY(scratch, uint32_t, values->rows, error));
        chunk->value_count = (uint32_t)bitmap_rows(values->validity, values->rows, rows);
    }
    const Vector *categories = chunk->entries.leaf->categories;
    TRY((categories && categories->rows ? use_categories : try_dictionary)(chunk, rows, error));
    if (chunk->codes)
        return true;
    values->validity = NULL;
    return rows ? vector_take(values, rows, chunk->value_count, scratch, values, error)
                : vector_flatten(values, scratch, values, error);
}

bool put_compressed_page(GroupWriter *group, ChunkRecord *record, PageFacts facts, Text compressed,
                         size_t size, Error *error) {
    Buffer *out = &group->piece->bytes;
    size_t start = out->size;
    enum { LONGEST_HEADER = 64 };
    if (MAX(MAX(size, compressed.size + LONGEST_HEADER), facts.entries) > INT32_MAX)
        return FAIL(error, "a row holds more than the 2 GiB that fit in a Parquet page");
    ThriftWriter header = {.out = out, .error = error};
    thrift_begin(&header, NO_FIELD);
    thrift_put_i32(&header, HEADER_KIND, facts.kind);
    thrift_put_i32(&header, HEADER_SIZE, (int64_t)size);
    thrift_put_i32(&header, HEADER_STORED_SIZE, (int64_t)compressed.size);
    thrift_put_i32(&header, HEADER_CRC, libdeflate_crc32(0, compressed.data, compressed.size));
    thrift_begin(&header, facts.kind == PAGE_DATA ? HEADER_DATA : HEADER_DICTIONARY);
    thrift_put_i32(&header, DATA_ENTRIES, (int64_t)facts.entries);
    thrift_put_i32(&header, DATA_ENCODING, facts.encoding);
    if (facts.kind == PAGE_DATA) {
        thrift_put_i32(&header, DATA_DEFINITION_ENCODING, PARQUET_RLE);
        thrift_put_i32(&header, DATA_REPETITION_ENCODING, PARQUET_RLE);
    }
    thrift_end(&header);
    thrift_end(&header);
    PageLocation location = {record->stored_size, out->size - start + compressed.size,
                             group->rows_in_pages};
    record->size += out->size - start + size;
    record->stored_size += location.size;
    record->encodings |= 1U << facts.encoding;
    TRY(!header.failed && buffer_append(out, compressed.data, compressed.size, error));
    if (facts.kind != PAGE_DATA)
        return true;
    group->rows_in_pages += facts.entries - facts.repeats;
    return page_index_add(&group->index, location, facts.entries, facts.statistics, error);
}

bool put_page(GroupWriter *group, ChunkRecord *record, PageFacts facts, Error *error) {
    Buffer *compressed = &group->compressed;
    Compression compression = {codec_from_parquet(record->codec), group->level};
    Text plain = {group->page.data, group->page.size};
    compressed->size = group->page.size = 0;
    bool is_done = record->codec == PARQUET_LZ4_HADOOP;
    if (is_done)
        TRY(hadoop_lz4_compress(plain, compressed, error));
    else if (record->codec == PARQUET_SNAPPY)
        TRY(snappy_compress_numbers(plain, facts.int64s, compressed, &is_done, error));
    TRY(is_done || compress_block(compression, plain, compressed, error));
    return put_compressed_page(group, record, facts, (Text){compressed->data, compressed->size},
                               plain.size, error);
}

bool put_levels(Buffer *page, const uint32_t *levels, uint8_t greatest, size_t count,
                Error *error) {
    if (greatest == 0)
        return true;
    unsigned width = bit_width(greatest);
    char *out = buffer_reserve(page, sizeof(uint32_t) + hybrid_bound(count, width), error);
    TRY(out);
    char *runs = out + sizeof(uint32_t);
    char *end = levels ? hybrid_kernels()->encode(levels, count, width, runs)
                       : put_repeated_run(runs, greatest, count, width);
    memcpy(out, &(uint32_t){(uint32_t)(end - runs)}, sizeof(uint32_t));
    page->size = (size_t)(end - page->data);
    return true;
}

// The statistics of the entries that some codes stand for. NaNs are counted once each.
static bool measure_entries(const ChunkWriter *chunk, const uint32_t *codes, uint32_t count,
                            Statistics *statistics, Error *error) {
    Arena *scratch = chunk->group->scratch;
    Vector used = chunk->entries.values;
    if (count < chunk->value_count && count < chunk->dictionary.rows / 2) {
        TRY(vector_take(&chunk->dictionary, codes, count, scratch, &used, error));
    } else if (count < chunk->value_count) {
        used = chunk->dictionary;
        bool *is_used = ARENA_ZEROED(scratch, bool, used.rows, error);
        uint64_t *validity = is_used ? bitmap_new(used.rows, false, scratch, error) : NULL;
        TRY(used.validity = validity);
        for (size_t i = 0; i < count; i++)
            is_used[codes[i]] = true;
        for (size_t entry = 0; entry < used.rows; entry++)
            validity[entry / 64] |= (uint64_t)is_used[entry] << entry % 64;
    }
    *statistics = vector_measure(&used);
    return true;
}

static bool measure_page(const ChunkWriter *chunk, PageBoundary from, PageBoundary to,
                         Statistics *statistics, Error *error) {
    uint32_t count = to.value - from.value;
    *statistics = (Statistics){.has_nan_count = chunk->entries.ordered};
    if (chunk->entries.ordered && count && !chunk->codes) {
        Vector values = plain_rows(&chunk->entries.values, from.value, count);
        *statistics = vector_measure(&values);
    } else if (chunk->entries.ordered && count) {
        const uint32_t *codes = chunk->codes + from.value;
        TRY(measure_entries(chunk, codes, count, statistics, error));
        bool has_nans = statistics->nan_count;
        statistics->nan_count = 0;
        for (size_t i = 0; has_nans && i < count; i++)
            statistics->nan_count += isnan(vector_get(&chunk->dictionary, codes[i]).real) != 0;
    }
    statistics->has_null_count = true;
    statistics->null_count = to.entry - from.entry - count;
    return true;
}

static bool put_data_page(ChunkWriter *chunk, PageBoundary from, PageBoundary to, Error *error) {
    const LeafEntries *entries = &chunk->entries;
    Buffer *page = &chunk->group->page;
    uint32_t count = to.value - from.value;
    PageFacts facts = {PAGE_DATA, to.entry - from.entry,
                       chunk->codes ? PARQUET_RLE_DICTIONARY : PARQUET_PLAIN,
                       .int64s = chunk->codes ? 0 : int64s_among(entries->leaf, count)};
    for (size_t i = from.entry; entries->leaf->max_repetition && i < to.entry; i++)
        facts.repeats += entries->repetition[i] != 0;
    TRY(measure_page(chunk, from, to, &facts.statistics, error));
    TRY(put_levels(page, entries->repetition ? entries->repetition + from.entry : NULL,
                   entries->leaf->max_repetition, facts.entries, error));
    TRY(put_levels(page, entries->definition ? entries->definition + from.entry : NULL,
                   entries->leaf->max_definition, facts.entries, error));
    if (!chunk->codes)
        return to_stored(entries->leaf, &entries->values, from.value, count, page, error) &&
               put_page(chunk->group, chunk->record, facts, error);
    char *out = buffer_reserve(page, 1 + hybrid_bound(count, chunk->code_width), error);
    TRY(out);
    *out = (char)chunk->code_width;
    out = hybrid_kernels()->encode(chunk->codes + from.value, count, chunk->code_width, out + 1);
    page->size = (size_t)(out - page->data);
    return put_page(chunk->group, chunk->record, facts, error);
}

// The value after the one that fills a page.
static uint32_t end_of_values(const ChunkWriter *chunk, uint32_t first) {
    if (chunk->codes)
        return (uint32_t)MIN(first + 8 * page_bytes(chunk) / chunk->code_width, chunk->value_count);
    uint32_t low = first, high = chunk->value_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (plain_size(chunk->entries.leaf, &chunk->entries.values, first, middle) <
            page_bytes(chunk))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// A page ends where a row does.
static PageBoundary end_of_page(const ChunkWriter *chunk, PageBoundary from) {
    const LeafEntries *entries = &chunk->entries;
    uint32_t values = end_of_values(chunk, from.value);
    size_t rows_left = chunk->group->is_sorted ? SORTED_PAGE_ROWS : entries->count;
    if (values == chunk->value_count && entries->count - from.entry <= rows_left)
        return (PageBoundary){entries->count, values};
    if (!entries->definition) {
        values = (uint32_t)MIN(values, from.value + rows_left);
        return (PageBoundary){values, values};
    }
    PageBoundary to = from;
    for (; to.entry < entries->count; to.entry++) {
        bool starts_row = !entries->repetition || !entries->repetition[to.entry];
        if (starts_row && (!rows_left-- || (to.value >= values && values < chunk->value_count)))
            break;
        to.value += entries->definition[to.entry] == entries->leaf->max_definition;
    }
    return to;
}

bool put_entries(GroupWriter *group, LeafEntries entries, ChunkRecord *record, Error *error) {
    const Node *leaf = entries.leaf;
    ChunkWriter chunk = {group, entries, .record = record};
    TRY(prepare_values(&chunk, error));
    group->page.size = 0;
    const Vector *dictionary = &chunk.dictionary;
    if (chunk.codes)
        TRY(to_stored(leaf, dictionary, 0, dictionary->rows, &group->page, error) &&
            put_page(group, record,
                     (PageFacts){PAGE_DICTIONARY, dictionary->rows, PARQUET_PLAIN,
                                 .int64s = int64s_among(leaf, dictionary->rows)},
                     error));
    record->dictionary_size = record->stored_size;
    ArenaMark mark = arena_mark(group->scratch);
    for (PageBoundary from = {0}, to; from.entry < entries.count; from = to) {
        to = end_of_page(&chunk, from);
        TRY(put_data_page(&chunk, from, to, error));
        arena_rewind(group->scratch, mark);
    }
    return !leaf->has_bloom_filter ||
           bloom_build(leaf, &chunk.entries.values, &group->page, &group->bloom, error);
}

bool write_chunk(GroupWriter *group, LeafEntries entries, Error *error) {
    ChunkRecord record = begin_chunk(group, entries.leaf);
    record.entries = entries.count;
    ArenaMark mark = arena_mark(group->scratch);
    TRY(put_entries(group, entries, &record, error) &&
        record_chunk(group, record, &group->index.whole, true, (ThriftValue){0}, error));
    arena_rewind(group->scratch, mark);
    return true;
}

bool flat_entries(GroupWriter *group, const Node *leaf, const Vector *vector, LeafEntries *entries,
                  Error *error) {
    *entries = (LeafEntries){leaf, vector->rows, .values = *vector,
                             .ordered = leaf->physical != PHYSICAL_INT96};
    Vector *values = &entries->values;
    if (leaf->type.kind == TYPE_NULL)
        TRY(values->validity = bitmap_new(vector->rows, false, group->scratch, error));
    if (values->validity && bitmap_count(values->validity, vector->rows) == vector->rows)
        values->validity = NULL;
    if (vector->type.scale != leaf->type.scale) {
        Type finer = vector->type;
        finer.scale = leaf->type.scale;
        TRY(vector_widen(values, finer, group->scratch, values, error));
    }
    if (values->validity) {
        TRY(leaf->max_definition || FAIL(error, NULL_IN_REQUIRED));
        uint32_t *definition = ARENA_ARRAY(group->scratch, uint32_t, vector->rows, error);
        TRY(entries->definition = definition);
        for (size_t row = 0; row < vector->rows; row++)
            definition[row] = bitmap_get(values->validity, row);
    }
    return true;
}

bool write_flat(GroupWriter *group, const Node *leaf, const Vector *vector, Error *error) {
    LeafEntries entries;
    return flat_entries(group, leaf, vector, &entries, error) && write_chunk(group, entries, error);
}
