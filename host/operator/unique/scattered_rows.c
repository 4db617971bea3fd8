#include "host/operator/unique/scattered_rows.h"

#include "host/base/threads.h"

enum { PIECE_ROWS = 1 << 18, MEMORY_SHARE = 16, FORCED_WINDOWS = 3, FORCED_BUDGET = 2048 };

// One window takes a bit for each row. With several, the list of one takes up to four bytes.
static uint64_t choose_window(uint64_t total, size_t budget, bool always_spills) {
    uint64_t listed = MIN(budget, (size_t)UINT32_MAX + 1);
    if (always_spills)
        return MIN(total / FORCED_WINDOWS, listed);
    return total / 8 <= budget ? total : listed;
}

bool scattered_rows_open(ScatteredRows *rows, uint64_t total, Memory *memory, Error *error) {
    size_t budget = memory_capacity(memory) / MEMORY_SHARE;
    uint64_t window_rows = choose_window(total, budget, memory->always_spills);
    *rows = (ScatteredRows){.total = total,
                            .window_rows = round_up(MAX(window_rows, 1U), 64),
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .store = {.file = {.memory = memory},
                                      .budget = memory->always_spills ? FORCED_BUDGET : budget},
                            .arena = {.memory = memory}};
    size_t count = divide_up(total, rows->window_rows);
    TRY((rows->window = bitmap_new(rows->window_rows, false, &rows->arena, error)) &&
        (rows->lists = ARENA_ZEROED(&rows->arena, SpillBuffer, count, error)));
    rows->window_count = count;
    return true;
}

void scattered_rows_close(ScatteredRows *rows) {
    for (size_t i = 0; i < rows->window_count; i++)
        buffer_free(&rows->lists[i].held);
    spill_close(&rows->store.file);
    arena_free(&rows->arena);
}

static bool add_to_lists(ScatteredRows *rows, const uint64_t *numbers, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        uint32_t place = (uint32_t)(numbers[i] % rows->window_rows);
        TRY(spill_append(&rows->store, &rows->lists[numbers[i] / rows->window_rows],
                         (Text){(const char *)&place, sizeof place}, error));
    }
    return true;
}

bool scattered_rows_add(ScatteredRows *rows, uint64_t *numbers, size_t count, Error *error) {
    size_t later = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t row = numbers[i];
        assert(row < rows->total);
        if (row < rows->window_rows)
            __atomic_fetch_or(&rows->window[row / 64], (uint64_t)1 << row % 64, __ATOMIC_RELAXED);
        else
            numbers[later++] = row;
    }
    if (!later)
        return true;
    pthread_mutex_lock(&rows->lock);
    bool added = add_to_lists(rows, numbers, later, error);
    pthread_mutex_unlock(&rows->lock);
    return added;
}

static bool fill_window(ScatteredRows *rows, size_t number, Error *error) {
    SpillBuffer list = spill_detach(&rows->store, &rows->lists[number]);
    Buffer places = {0};
    bool is_read = spill_collect(&rows->store, &list, &places, error);
    memset(rows->window, 0, bitmap_bytes(rows->window_rows));
    for (size_t i = 0; is_read && i < places.size / sizeof(uint32_t); i++)
        bitmap_set(rows->window, ((const uint32_t *)places.data)[i]);
    buffer_free(&places);
    return is_read;
}

typedef struct FullWindow {
    const uint64_t *bitmap;
    uint64_t first_row;
    uint64_t rows;
    RowMask *mask;
} FullWindow;

static bool put_piece(void *context, size_t index, unsigned thread, Error *error) {
    (void)thread;
    const FullWindow *window = context;
    uint64_t skipped = index * PIECE_ROWS;
    uint32_t rows = (uint32_t)MIN(window->rows - skipped, (uint64_t)PIECE_ROWS);
    const uint64_t *bitmap = window->bitmap + skipped / 64;
    return row_mask_put(window->mask, window->first_row + skipped, rows, bitmap,
                        (uint32_t)bitmap_count(bitmap, rows), error);
}

bool scattered_rows_finish(ScatteredRows *rows, unsigned threads, RowMask *mask, Error *error) {
    for (size_t number = 0; number < rows->window_count; number++) {
        uint64_t first_row = number * rows->window_rows;
        FullWindow window = {rows->window, first_row,
                             MIN(rows->total - first_row, rows->window_rows), mask};
        TRY((!number || fill_window(rows, number, error)) &&
            parallel_for(divide_up(window.rows, PIECE_ROWS), threads, put_piece, &window, error));
    }
    row_mask_seal(mask);
    return true;
}
