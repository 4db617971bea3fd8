// Loads a column that is not repeated, page by page:
//  1. A page without a wanted row is skipped, and never decompressed.
//  2. Its definition levels tell which wanted rows are NULL, and which values the others have.
//  3. Those values are appended without gaps. They stay codes while every page has codes.
//  4. At the end they are spread over the rows, in place.
//
// For example, the levels 1 0 1 1 and the values a b c are the rows a NULL b c. If rows 1 and 3 are
// wanted, value 2 is decoded, and the vector is NULL c.
#include "host/format/parquet/load.h"
#include "host/format/parquet/split_group.h"
#include "host/format/parquet/values.h"

// What a dictionary-encoded chunk may spend on levels, run headers and page headers.
enum { SPARE_BITS_PER_CODE = 4, SPARE_BYTES = 1 << 18 };

typedef struct Loader {
    PageReader pages;
    const Wanted *wanted;
    Arena *arena;
    Arena *scratch;
    uint32_t rows;      // of the vector, so far
    uint64_t *validity; // NULL until there is a NULL

    // Codes are kept as they are until a page has none. From then on there are only values.
    char *codes;
    unsigned code_bits;
    uint32_t code_count;
    Values values;
} Loader;

// The rows that a page and the part have in common.
typedef struct Overlap {
    uint32_t in_page;
    uint32_t in_part;
    uint32_t count;
    uint32_t wanted; // how many of them the vector gets
} Overlap;

static bool allow_nulls(Loader *loader, Error *error) {
    return loader->validity ||
           (loader->validity = bitmap_new(loader->wanted->count, true, loader->arena, error));
}

static uint32_t count_wanted(const Loader *loader, Overlap overlap) {
    const Wanted *wanted = loader->wanted;
    if (!wanted->rows)
        return overlap.count;
    uint32_t low = loader->rows, high = MIN(wanted->count, low + overlap.count);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (wanted->rows[middle] < overlap.in_part + overlap.count)
            low = middle + 1;
        else
            high = middle;
    }
    return low - loader->rows;
}

// Finds each selected row's number among the page's values, or notes that it is NULL.
static uint32_t rank_rows(Loader *loader, Overlap overlap, const uint64_t *present, uint32_t first,
                          uint32_t *indexes) {
    const uint32_t *rows = loader->wanted->rows + loader->rows;
    uint32_t count = 0, before_word = 0;
    for (size_t i = 0, word = 0; i < overlap.wanted; i++) {
        size_t row = rows[i] - overlap.in_part + overlap.in_page;
        for (; word < row / 64; word++)
            before_word += (uint32_t)__builtin_popcountll(present[word]);
        uint32_t in_word = (uint32_t)__builtin_popcountll(present[word] & low_bits(row % 64));
        if (bitmap_get(present, row))
            indexes[count++] = before_word + in_word - first;
        else
            bitmap_clear(loader->validity, loader->rows + i);
    }
    return count;
}

// Notes the NULLs among the wanted rows, and says which values the others have.
static bool pick_values(Loader *loader, Levels definition, Overlap overlap, Picks *picks,
                        Error *error) {
    uint32_t end = overlap.in_page + overlap.count;
    const uint64_t *present;
    TRY(decode_presence(definition, end, loader->scratch, &present, error));
    *picks = picks_of_range(overlap.in_page, overlap.count);
    if (present) {
        TRY(allow_nulls(loader, error));
        uint32_t first = (uint32_t)bitmap_count(present, overlap.in_page);
        *picks = picks_of_range(first, (uint32_t)bitmap_count(present, end) - first);
    }
    if (overlap.wanted == overlap.count) {
        if (present)
            bitmap_copy(loader->validity, loader->rows, present, overlap.in_page, overlap.count);
        return true;
    }
    uint32_t *indexes = ARENA_ARRAY(loader->scratch, uint32_t, overlap.wanted, error);
    TRY(picks->indexes = indexes);
    picks->count = overlap.wanted;
    if (present) {
        picks->count = rank_rows(loader, overlap, present, picks->first, indexes);
    } else {
        const uint32_t *rows = loader->wanted->rows + loader->rows;
        for (size_t i = 0; i < overlap.wanted; i++)
            indexes[i] = rows[i] - overlap.in_part;
    }
    return true;
}

static bool append_codes(Loader *loader, Text bytes, Picks picks, Error *error) {
    uint32_t entries = loader->pages.dictionary->rows;
    if (!loader->codes) {
        loader->code_bits = entries <= UINT8_MAX ? 8 : entries <= UINT16_MAX ? 16 : 32;
        size_t capacity = round_up(loader->wanted->count, TILE_ROWS) + HYBRID_OVERRUN;
        TRY(loader->codes = arena_allocate(loader->arena, capacity, loader->code_bits / 8, error));
    }
    char *out = loader->codes + (size_t)loader->code_count * loader->code_bits / 8;
    loader->code_count += picks.count;
    return decode_codes(bytes, picks, entries, loader->code_bits, out, loader->scratch, error);
}

static bool turn_to_values(Loader *loader, Error *error) {
    if (loader->values.data)
        return true;
    TRY(values_open(&loader->values, loader->pages.leaf, loader->wanted->count, loader->arena,
                    error));
    loader->values.sieve = loader->wanted->sieve;
    return loader->code_count == 0 ||
           values_look_up(&loader->values, loader->pages.dictionary, loader->codes,
                          loader->code_bits, loader->code_count, loader->scratch, error);
}

static bool decode_page(Loader *loader, const Page *page, Overlap overlap, char *place,
                        Error *error) {
    PageBody body;
    Picks picks;
    TRY(page_read(&loader->pages, page, place, &body, error));
    TRY(pick_values(loader, body.definition, overlap, &picks, error));
    if (picks.count == 0)
        return true;
    picks.is_whole_page = overlap.wanted == page->entries;
    if (!loader->values.data)
        return append_codes(loader, body.values.bytes, picks, error);
    return values_append(&loader->values, body.values, picks, loader->pages.dictionary,
                         loader->scratch, error);
}

// A PLAIN page of numbers without NULLs is a few bytes of levels, followed by exactly the bytes
// that the vector needs. So it is decompressed straight into the vector. The levels overwrite the
// values before it, which are saved and put back. If the page is not of that form, its values are
// moved.
static bool decode_page_in_place(Loader *loader, const Page *page, Overlap overlap, Error *error) {
    const Node *leaf = loader->pages.leaf;
    size_t width = leaf_width(leaf), lead = page->size - page->entries * width;
    if (!values_are_as_stored(leaf, page->encoding) || lead > VALUES_LEAD ||
        overlap.wanted != page->entries)
        return decode_page(loader, page, overlap, NULL, error);
    char *place = loader->values.data + loader->values.count * width - lead;
    char borrowed[VALUES_LEAD];
    memcpy(borrowed, place, lead);
    TRY(decode_page(loader, page, overlap, place, error));
    memcpy(place, borrowed, lead);
    return true;
}

// Whether the writer gave up its dictionary within this chunk, judging by a chunk that is larger
// than its dictionary and codes could be. The first pages' codes are then not worth keeping.
static bool outgrew_dictionary(const PageReader *pages) {
    const Vector *dictionary = pages->dictionary;
    uint64_t entries = dictionary->rows, size = entries * leaf_width(pages->leaf);
    if (type_domain(dictionary->type) == DOMAIN_TEXT)
        size = entries * sizeof(uint32_t) + ((const uint64_t *)dictionary->data)[entries];
    uint64_t codes_size = pages->chunk.entries * (bit_width(entries) + SPARE_BITS_PER_CODE) / 8;
    return pages->chunk.size > size + codes_size + SPARE_BYTES;
}

static bool load_page(Loader *loader, const Page *page, Overlap overlap, Error *error) {
    const Wanted *wanted = loader->wanted;
    if (!wanted->rows && wanted->selection &&
        !bitmap_any(wanted->selection, overlap.in_part, overlap.count)) {
        TRY(allow_nulls(loader, error));
        bitmap_fill(loader->validity, loader->rows, overlap.count, false);
        return true;
    }
    TRY(pages_load_dictionary(&loader->pages, page, loader->arena, error));
    TRY((is_dictionary_encoding(page->encoding) && !outgrew_dictionary(&loader->pages)) ||
        turn_to_values(loader, error));
    return decode_page_in_place(loader, page, overlap, error);
}

static bool load_pages(Loader *loader, Error *error) {
    const Part *part = loader->pages.part;
    uint64_t first = ((const ParquetPart *)part->state)->first_row, page_first;
    TRY(pages_seek_part(&loader->pages, &page_first, error) &&
        pages_skip_unselected(&loader->pages, loader->wanted->selection, part->rows, error));
    ArenaMark mark = arena_mark(loader->scratch);
    for (Page page; loader->rows < loader->wanted->count; page_first += page.entries) {
        TRY(pages_next_data(&loader->pages, &page, error));
        uint64_t from = MAX(first, page_first);
        uint64_t to = MIN(first + part->rows, page_first + page.entries);
        if (to <= from)
            continue;
        Overlap overlap = {(uint32_t)(from - page_first), (uint32_t)(from - first),
                           (uint32_t)(to - from), 0};
        page.crosses_parts = overlap.count < page.entries;
        overlap.wanted = count_wanted(loader, overlap);
        TRY(overlap.wanted == 0 || load_page(loader, &page, overlap, error));
        loader->rows += overlap.wanted;
        arena_rewind(loader->scratch, mark);
    }
    return true;
}

// Going backwards, no value is overwritten before it has moved. A NULL row gets the next value,
// which for an offset makes its text empty.
ALWAYS_INLINE void spread_as(char *data, size_t width, size_t values, const uint64_t *validity,
                             size_t rows) {
    while (rows > values) {
        size_t start = (rows - 1) / 64 * 64;
        uint64_t word = validity[start / 64];
        if (word == ~(uint64_t)0) {
            values -= 64;
            memmove(data + start * width, data + values * width, 64 * width);
        } else {
            for (size_t row = rows; row-- > start;) {
                values -= word >> (row - start) & 1;
                memmove(data + row * width, data + values * width, width);
            }
        }
        rows = start;
    }
}

static void spread(char *data, size_t width, size_t values, const uint64_t *validity, size_t rows) {
    switch (width) {
    case 1: spread_as(data, 1, values, validity, rows); break;
    case 2: spread_as(data, 2, values, validity, rows); break;
    case 4: spread_as(data, 4, values, validity, rows); break;
    case 8: spread_as(data, 8, values, validity, rows); break;
    default: spread_as(data, 16, values, validity, rows);
    }
}

static bool finish(Loader *loader, Vector *vector, Error *error) {
    Type type = loader->pages.leaf->type;
    char *data = loader->codes;
    size_t width = loader->code_bits / 8;
    if (loader->values.data || !loader->codes) {
        TRY(turn_to_values(loader, error));
        *vector = values_vector(&loader->values);
        data = loader->values.data;
        width = type_width(type);
    } else {
        *vector = (Vector){.type = type,
                           .rows = loader->code_count,
                           .encoding = ENCODING_DICTIONARY,
                           .width = (uint8_t)loader->code_bits,
                           .data = data,
                           .dictionary = loader->pages.dictionary};
    }
    size_t values = vector->rows;
    vector->rows = loader->rows;
    if (values == loader->rows)
        return true;
    if (vector->encoding == ENCODING_PLAIN && type_domain(type) == DOMAIN_TEXT)
        ((uint64_t *)data)[loader->rows] = ((uint64_t *)data)[values];
    else
        memset(data + values * width, 0, width);
    spread(data, width, values, loader->validity, loader->rows);
    vector->validity = loader->validity;
    return true;
}

bool load_flat(Part *part, const Node *leaf, const Wanted *wanted, Workspace *workspace,
               Vector *vector, Error *error) {
    assert(node_is_flat(leaf));
    if (leaf->type.kind == TYPE_NULL)
        return vector_constant(leaf->type, NULL, wanted->count, part->arena, vector, error);
    Loader loader = {.wanted = wanted, .arena = part->arena, .scratch = &workspace->scratch};
    bool loaded = pages_open(&loader.pages, part, leaf, workspace, error) &&
                  load_pages(&loader, error) && finish(&loader, vector, error);
    pages_close(&loader.pages);
    return loaded;
}
