// Loads a nested column as opaque rows, whose form load.h defines. Parquet stores each leaf by
// itself, as entries of a repetition level, a definition level and perhaps a value. A row begins at
// repetition level 0. The wanted rows of each leaf are gathered first, and then interleaved: the
// leaves `a1 a2` and `b1 b2` give the rows `a1 b1` and `a2 b2`.
#include "host/format/parquet/load.h"
#include "host/format/parquet/split_group.h"
#include "host/format/parquet/values.h"

enum { SHORT_VALUE = 16 };

// One leaf's entries, for all of the vector's rows.
typedef struct LeafRows {
    Buffer entries;
    uint64_t *starts; // of each row in `entries`, and then their end
} LeafRows;

typedef struct Gatherer {
    PageReader pages;
    const Wanted *wanted;
    LeafRows *output;
    int definition_shift;
    uint64_t first, end; // the part's rows in the group
    uint64_t begun;      // rows of the group that have begun
    uint32_t rows;       // of the vector, so far
    bool keeping;        // whether the current row is wanted
} Gatherer;

static void begin_row(Gatherer *gatherer, uint64_t start) {
    const Wanted *wanted = gatherer->wanted;
    uint64_t row = gatherer->begun++;
    gatherer->keeping = false;
    if (row < gatherer->first || row >= gatherer->end)
        return;
    gatherer->keeping = !wanted->selection || bitmap_get(wanted->selection, row - gatherer->first);
    if (gatherer->keeping || !wanted->rows)
        gatherer->output->starts[gatherer->rows++] = start;
}

static size_t entries_bound(const Node *leaf, const Vector *values, size_t entries) {
    size_t size = 2 * entries + values->rows * leaf_width(leaf);
    if (leaf->physical == PHYSICAL_BYTE_ARRAY)
        size += values->rows * sizeof(uint32_t) + ((const uint64_t *)values->data)[values->rows];
    return size;
}

// Some entries of a page, which belong to the part's rows.
typedef struct PageEntries {
    const uint8_t *repetition;
    const uint8_t *definition;
    uint32_t count;
    const Vector *values;
} PageEntries;

// Where an entry has a value cannot be predicted, so each is given the next one, which only counts
// if it has. Short text is copied at one size, if that stays before the `end` of the page's.
ALWAYS_INLINE char *put_value(char *out, const char *value, size_t size, size_t width,
                              bool has_value, const char *end) {
    if (width)
        return (char *)memcpy(out, value, width) + (has_value ? width : 0);
    memcpy(out, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    if (size <= SHORT_VALUE && end - value >= SHORT_VALUE)
        memcpy(out + sizeof(uint32_t), value, SHORT_VALUE);
    else if (has_value && size)
        memcpy(out + sizeof(uint32_t), value, size);
    return out + (-(size_t)has_value & (sizeof(uint32_t) + size));
}

ALWAYS_INLINE void put_entries_as(Gatherer *gatherer, PageEntries page, size_t width,
                                  bool keeps_all) {
    const Node *leaf = gatherer->pages.leaf;
    const Vector *values = page.values;
    Buffer *entries = &gatherer->output->entries;
    const char *bytes = type_domain(leaf->type) == DOMAIN_TEXT ? values->bytes : values->data;
    const uint64_t *offsets = values->data;
    const char *end = width || !values->rows ? bytes : bytes + offsets[values->rows];
    char *start = entries->data, *out = start + entries->size;
    uint64_t *starts = gatherer->output->starts;
    uint32_t rows = gatherer->rows, value_count = values->rows;
    int shift = gatherer->definition_shift, greatest = leaf->max_definition;
    for (uint32_t i = 0, value = 0; i < page.count; i++) {
        uint8_t repetition = page.repetition[i], definition = page.definition[i];
        bool has_value = definition == greatest;
        if (keeps_all) {
            starts[rows] = (uint64_t)(out - start);
            rows += repetition == 0;
        } else if (repetition == 0) {
            begin_row(gatherer, (uint64_t)(out - start));
        }
        if (keeps_all || gatherer->keeping) {
            *out++ = (char)repetition;
            *out++ = (char)MAX(definition + shift, 0);
            if (value < value_count)
                out = put_value(out, bytes + (width ? value * width : offsets[value]),
                                width ? width : offsets[value + 1] - offsets[value], width,
                                has_value, end);
        }
        value += has_value;
    }
    entries->size = (size_t)(out - start);
    if (keeps_all) {
        gatherer->begun += rows - gatherer->rows;
        gatherer->rows = rows;
    }
}

static bool put_entries(Gatherer *gatherer, PageEntries page, Error *error) {
    const Node *leaf = gatherer->pages.leaf;
    size_t width = leaf_width(leaf), overrun = width + sizeof(uint32_t) + SHORT_VALUE;
    TRY(buffer_reserve(&gatherer->output->entries,
                       entries_bound(leaf, page.values, page.count) + overrun, error));
    if (gatherer->wanted->selection)
        put_entries_as(gatherer, page, width, false);
    else if (width == 0)
        put_entries_as(gatherer, page, 0, true);
    else if (width == sizeof(uint32_t))
        put_entries_as(gatherer, page, sizeof(uint32_t), true);
    else if (width == sizeof(uint64_t))
        put_entries_as(gatherer, page, sizeof(uint64_t), true);
    else
        put_entries_as(gatherer, page, width, true);
    return true;
}

static uint32_t count_values(const uint8_t *levels, size_t count, uint8_t level) {
    uint32_t values = 0;
    for (size_t i = 0; i < count; i++)
        values += levels[i] == level;
    return values;
}

// The entry at which row number `row` of the group begins, or `count`, given that `*begun` rows
// begin before entry `from`. It counts those that it passes.
static uint32_t find_row(const uint8_t *repetition, uint32_t from, uint32_t count, uint64_t *begun,
                         uint64_t row) {
    enum { STRIDE = 256 };
    for (; count - from >= STRIDE && *begun + STRIDE <= row; from += STRIDE)
        *begun += count_values(repetition + from, STRIDE, 0);
    for (; from < count && (repetition[from] || *begun < row); from++)
        *begun += repetition[from] == 0;
    return from;
}

// Sets `*complete` on meeting the row after the part's last.
static bool gather_page(Gatherer *gatherer, const Page *page, bool *complete, Error *error) {
    PageReader *pages = &gatherer->pages;
    Arena *scratch = &pages->workspace->scratch;
    PageBody body;
    TRY(page_read(pages, page, NULL, &body, error));
    const uint8_t *repetition = decode_levels(body.repetition, page->entries, scratch, error);
    TRY(repetition);
    if (gatherer->begun == 0 && repetition[0])
        return DAMAGED(error, "a list starts before the first row");
    uint32_t from = 0;
    if (gatherer->begun <= gatherer->first)
        from = find_row(repetition, 0, page->entries, &gatherer->begun, gatherer->first);
    uint64_t begun = gatherer->begun;
    uint32_t to = find_row(repetition, from, page->entries, &begun, gatherer->end);
    *complete = to < page->entries;
    const uint8_t *definition = decode_levels(body.definition, to, scratch, error);
    TRY(definition);
    uint8_t greatest = pages->leaf->max_definition;
    Picks picks = picks_of_range(count_values(definition, from, greatest),
                                 count_values(definition + from, to - from, greatest));
    Values values;
    TRY(values_open(&values, pages->leaf, picks.count, scratch, error));
    TRY(values_append(&values, body.values, picks, pages->dictionary, scratch, error));
    Vector vector = values_vector(&values);
    return put_entries(
        gatherer, (PageEntries){repetition + from, definition + from, to - from, &vector}, error);
}

static bool gather_pages(Gatherer *gatherer, Error *error) {
    PageReader *pages = &gatherer->pages;
    Arena *scratch = &pages->workspace->scratch;
    TRY(pages_seek_part(pages, &gatherer->begun, error));
    bool complete = false;
    while (!complete &&
           (gatherer->begun < gatherer->end || (!pages->rows_align && pages->entries_left))) {
        Page page;
        TRY(pages_next_data(pages, &page, error));
        TRY(pages_load_dictionary(pages, &page, scratch, error));
        ArenaMark mark = arena_mark(scratch);
        TRY(gather_page(gatherer, &page, &complete, error));
        arena_rewind(scratch, mark);
    }
    if (complete && gatherer->end == ((const ParquetPart *)pages->part->state)->group->rows)
        return DAMAGED(error, "the pages hold more rows than the footer says");
    gatherer->output->starts[gatherer->rows] = gatherer->output->entries.size;
    return true;
}

static bool gather_leaves(Part *part, const Node *node, const Wanted *wanted, Workspace *workspace,
                          LeafRows *output, Error *error) {
    uint64_t first = ((const ParquetPart *)part->state)->first_row;
    Arena *scratch = &workspace->scratch;
    for (const Node *leaf = node; leaf < node + node->size; leaf++) {
        if (!node_is_leaf(leaf))
            continue;
        Node stored = leaf_as_stored(leaf);
        output->entries.memory = scratch->memory;
        TRY(output->starts = ARENA_ARRAY(scratch, uint64_t, (size_t)wanted->count + 1, error));
        Gatherer gatherer = {.wanted = wanted,
                             .output = output++,
                             .definition_shift = opaque_definition_shift(node),
                             .first = first,
                             .end = first + part->rows};
        ArenaMark mark = arena_mark(scratch);
        bool gathered = pages_open(&gatherer.pages, part, &stored, workspace, error) &&
                        gather_pages(&gatherer, error);
        pages_close(&gatherer.pages);
        TRY(gathered);
        arena_rewind(scratch, mark);
    }
    return true;
}

static bool interleave(const Node *node, const LeafRows *leaves, Arena *arena, Vector *vector,
                       Error *error) {
    size_t size = 0;
    for (size_t i = 0; i < node->leaves; i++)
        size += leaves[i].entries.size;
    uint64_t *offsets, *validity;
    char *bytes;
    TRY(offsets = vector_allocate(vector->type, vector->rows, arena, vector, error));
    TRY(validity = bitmap_new(vector->rows, true, arena, error));
    TRY(vector->bytes = bytes = arena_allocate(arena, size, 1, error));
    bool may_be_null = node->max_definition && node->repetition != REPETITION_REPEATED;
    offsets[0] = 0;
    bool is_in_order = node->leaves == 1 && size;
    if (is_in_order)
        memcpy(bytes, leaves->entries.data, size);
    for (size_t row = 0; row < vector->rows; row++) {
        char *start = bytes + offsets[row],
             *out = is_in_order ? bytes + leaves->starts[row + 1] : start;
        for (const LeafRows *output = leaves; !is_in_order && output < leaves + node->leaves;
             output++)
            out = mempcpy(out, output->entries.data + output->starts[row],
                          output->starts[row + 1] - output->starts[row]);
        offsets[row + 1] = (uint64_t)(out - bytes);
        if (may_be_null && (out == start || start[1] == 0)) {
            bitmap_clear(validity, row);
            vector->validity = validity;
        }
    }
    return true;
}

bool load_opaque(Part *part, const Field *field, const Wanted *wanted, Workspace *workspace,
                 Vector *vector, Error *error) {
    const Node *node = field->origin.detail;
    LeafRows *leaves = ARENA_ZEROED(&workspace->scratch, LeafRows, node->leaves, error);
    TRY(leaves);
    *vector = (Vector){.type = field->type, .rows = wanted->count};
    bool loaded = gather_leaves(part, node, wanted, workspace, leaves, error) &&
                  interleave(node, leaves, part->arena, vector, error);
    for (size_t i = 0; i < node->leaves; i++)
        buffer_free(&leaves[i].entries);
    return loaded;
}
