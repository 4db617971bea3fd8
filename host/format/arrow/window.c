#include "host/format/arrow/window.h"

enum { VALIDITY_BUFFER, VALUES_BUFFER, SECOND_BUFFER };

typedef struct Opener {
    const Record *record;
    Arena *arena;
    Error *error;
} Opener;

static const ArrowArray *array_of(const Opener *opener, const ArrowNode *node) {
    return &opener->record->arrays[node->array];
}

static const void *fetch(const Opener *opener, const Window *window, Span span) {
    return record_fetch(opener->record, window->node, span, opener->arena, opener->error);
}

static const uint64_t *fetch_bits(const Opener *opener, const Window *window, size_t buffer) {
    size_t skipped = window->first % 8;
    Span span = {buffer, window->first / 8, divide_up(skipped + window->rows, 8), .width = 1};
    const uint64_t *bits = fetch(opener, window, span);
    if (!bits || !skipped)
        return bits;
    uint64_t *shifted = bitmap_new(window->rows, false, opener->arena, opener->error);
    if (shifted)
        bitmap_copy(shifted, 0, bits, skipped, window->rows);
    return shifted;
}

// Statistics come from the count of NULLs, so it has to be true.
static bool fetch_validity(const Opener *opener, Window *window) {
    const ArrowArray *array = array_of(opener, window->node);
    if (!array->nulls || !shape_has_validity(window->node->shape))
        return true;
    TRY(window->validity = fetch_bits(opener, window, VALIDITY_BUFFER));
    uint64_t valid = bitmap_count(window->validity, window->rows);
    return (valid <= array->length - array->nulls && window->rows - valid <= array->nulls) ||
           DAMAGED(opener->error, "an array's count of NULLs does not match its bitmap");
}

static bool fetch_values(const Opener *opener, Window *window, size_t count) {
    const ArrowNode *node = window->node;
    Span span = {VALUES_BUFFER, window->first, count, node->width, node->id == ARROW_FIXED_BINARY};
    return (window->values = fetch(opener, window, span));
}

static bool fetch_extents(const Opener *opener, Window *window, size_t width) {
    Span span = {SECOND_BUFFER, window->first, window->rows, .width = width};
    return (window->extents = fetch(opener, window, span));
}

// Finds what the offsets span.
static bool fetch_offsets(const Opener *opener, Window *window, Stretch *spanned) {
    TRY(fetch_values(opener, window, (size_t)window->rows + 1));
    spanned->start = offset_at(window->values, window->node->width, 0);
    spanned->end = offset_at(window->values, window->node->width, window->rows);
    return (spanned->start <= spanned->end && spanned->end <= INT64_MAX) ||
           DAMAGED(opener->error, "an array's offsets do not ascend");
}

static bool fetch_stretch(const Opener *opener, Window *window, size_t number) {
    Stretch *stretch = &window->stretches[number];
    Span span = {SECOND_BUFFER + number, stretch->start, stretch->end - stretch->start, 1, true};
    return (stretch->data = fetch(opener, window, span));
}

static bool open_bytes(const Opener *opener, Window *window) {
    TRY(window->stretches = ARENA_ARRAY(opener->arena, Stretch, 1, opener->error));
    return fetch_offsets(opener, window, window->stretches) && fetch_stretch(opener, window, 0);
}

static bool open_views(const Opener *opener, Window *window) {
    size_t count = array_of(opener, window->node)->buffer_count - SECOND_BUFFER;
    Stretch *stretches = ARENA_ARRAY(opener->arena, Stretch, count, opener->error);
    TRY((window->stretches = stretches) && fetch_values(opener, window, window->rows));
    for (size_t i = 0; i < count; i++)
        stretches[i] = (Stretch){.start = UINT64_MAX};
    const StringView *views = window->values;
    for (size_t row = 0; row < window->rows; row++) {
        StringView view = views[row];
        if (view.size <= VIEW_INLINE_BYTES || !window_is_valid(window, row))
            continue;
        if (view.buffer >= count)
            return DAMAGED(opener->error, "a view points into a buffer that does not exist");
        Stretch *stretch = &stretches[view.buffer];
        stretch->start = MIN(stretch->start, view.offset);
        stretch->end = MAX(stretch->end, (uint64_t)view.offset + view.size);
    }
    for (size_t i = 0; i < count; i++)
        TRY(!stretches[i].end || fetch_stretch(opener, window, i));
    return true;
}

static bool open_window(const Opener *opener, const ArrowNode *node, Uint128 first, Uint128 rows,
                        Window *window);

static bool open_children(const Opener *opener, Window *window, Uint128 first, Uint128 rows) {
    for (size_t i = 0; i < window->node->child_count; i++)
        TRY(open_window(opener, &window->node->children[i], first, rows, &window->children[i]));
    return true;
}

// For offsets that come in any order.
static bool open_whole_children(const Opener *opener, Window *window, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ArrowNode *child = &window->node->children[i];
        TRY(open_window(opener, child, 0, array_of(opener, child)->length, &window->children[i]));
    }
    return true;
}

static size_t first_run_past(const Window *ends, uint64_t row) {
    size_t low = 0;
    for (size_t high = ends->rows; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (offset_at(ends->values, ends->node->width, middle) > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool open_runs(const Opener *opener, Window *window) {
    TRY(open_whole_children(opener, window, 1));
    const Window *ends = window->children;
    uint32_t *runs =
        ARENA_ARRAY(opener->arena, uint32_t, round_up(window->rows, TILE_ROWS), opener->error);
    TRY(window->values = runs);
    size_t first_run = first_run_past(ends, window->first);
    uint32_t count = 0;
    for (uint64_t row = 0; row < window->rows; count++) {
        size_t run = first_run + count;
        uint64_t end = run < ends->rows ? offset_at(ends->values, ends->node->width, run) : 0;
        if (end <= window->first + row || end > INT64_MAX)
            return DAMAGED(opener->error, "its runs do not ascend to the array's length");
        for (end = MIN(end - window->first, window->rows); row < end; row++)
            runs[row] = count;
    }
    return open_window(opener, &window->node->children[1], first_run, count, &window->children[1]);
}

static bool open_shape(const Opener *opener, Window *window) {
    const ArrowNode *node = window->node;
    Uint128 first = window->first, rows = window->rows;
    Stretch spanned;
    switch (node->shape) {
    case SHAPE_NULL: return true;
    case SHAPE_BITS: return (window->values = fetch_bits(opener, window, VALUES_BUFFER));
    case SHAPE_BYTES: return open_bytes(opener, window);
    case SHAPE_VIEWS: return open_views(opener, window);
    case SHAPE_LIST:
        return fetch_offsets(opener, window, &spanned) &&
               open_children(opener, window, spanned.start, spanned.end - spanned.start);
    case SHAPE_FIXED_LIST:
        return open_children(opener, window, first * node->width, rows * node->width);
    case SHAPE_STRUCT: return open_children(opener, window, first, rows);
    case SHAPE_SPARSE_UNION:
        return fetch_values(opener, window, window->rows) &&
               open_children(opener, window, first, rows);
    case SHAPE_LIST_VIEW:
    case SHAPE_DENSE_UNION:
        return fetch_values(opener, window, window->rows) &&
               fetch_extents(opener, window, MAX(node->width, sizeof(int32_t))) &&
               open_whole_children(opener, window, node->child_count);
    case SHAPE_RUNS: return open_runs(opener, window);
    default: return fetch_values(opener, window, window->rows);
    }
}

static bool begin_window(const Opener *opener, const ArrowNode *node, Uint128 first, Uint128 rows,
                         Window *window) {
    const ArrowArray *array = array_of(opener, node);
    if (first + rows > array->length)
        return DAMAGED(opener->error, "an array is shorter than its parent needs");
    if (rows > UINT32_MAX)
        return FAIL(opener->error, "a few rows hold more than %u nested values", UINT32_MAX);
    *window = (Window){node, (uint64_t)first, (uint32_t)rows, .dictionary = array->dictionary};
    return !rows || fetch_validity(opener, window);
}

// An empty array need not have any buffers, so an empty window has nothing, not even children.
static bool open_window(const Opener *opener, const ArrowNode *node, Uint128 first, Uint128 rows,
                        Window *window) {
    TRY(begin_window(opener, node, first, rows, window));
    if (!rows)
        return true;
    TRY(window->children = ARENA_ARRAY(opener->arena, Window, node->child_count, opener->error));
    return open_shape(opener, window);
}

bool window_open(const Record *record, const ArrowNode *node, uint64_t first, uint64_t rows,
                 Arena *arena, Window *window, Error *error) {
    return open_window(&(Opener){record, arena, error}, node, first, rows, window);
}

bool validity_narrow(const uint64_t **validity, const uint64_t *valid, uint32_t rows, Arena *arena,
                     Error *error) {
    if (!*validity || !valid) {
        *validity = valid ? valid : *validity;
        return true;
    }
    uint64_t *both = bitmap_new(rows, true, arena, error);
    TRY(both);
    bitmap_and(both, *validity, rows);
    bitmap_and(both, valid, rows);
    *validity = both;
    return true;
}

bool window_inherit_nulls(const Record *record, Window *window, Arena *arena, Error *error) {
    const Opener opener = {record, arena, error};
    for (const ArrowNode *node = window->node->parent; node->parent; node = node->parent) {
        Window around;
        TRY(begin_window(&opener, node, window->first, window->rows, &around) &&
            validity_narrow(&window->validity, around.validity, window->rows, arena, error));
    }
    return true;
}
