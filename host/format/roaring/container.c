#include "host/format/roaring/container.h"

enum { ARRAY_MAX_VALUES = 4096 };

// Sets the rows that differ from the one before: the start of each run, and the row after its end.
static void find_edges(const uint64_t *restrict window, uint64_t *restrict edges) {
    edges[0] = window[0] ^ window[0] << 1;
    for (size_t i = 1; i < WINDOW_WORDS; i++)
        edges[i] = window[i] ^ (window[i] << 1 | window[i - 1] >> 63);
}

Container container_encode(const uint64_t *window, uint16_t *out) {
    Container container = {.cardinality = (uint32_t)bitmap_count(window, WINDOW_ROWS)};
    container.size = container_plain_size(container.cardinality);
    if (container.cardinality == 0)
        return container;
    uint64_t edges[WINDOW_WORDS];
    find_edges(window, edges);
    uint32_t runs = (uint32_t)divide_up(bitmap_count(edges, WINDOW_ROWS), 2);
    uint32_t rows[ARRAY_MAX_VALUES];
    if (2 + 4 * runs < container.size) {
        container.is_runs = true;
        container.size = 2 + 4 * runs;
        rows[bitmap_rows(edges, WINDOW_ROWS, rows)] = WINDOW_ROWS;
        *out++ = (uint16_t)runs;
        for (size_t i = 0; i < 2 * (size_t)runs; i += 2) {
            out[i] = (uint16_t)rows[i];
            out[i + 1] = (uint16_t)(rows[i + 1] - rows[i] - 1);
        }
    } else if (container.cardinality <= ARRAY_MAX_VALUES) {
        size_t count = bitmap_rows(window, WINDOW_ROWS, rows);
        for (size_t i = 0; i < count; i++)
            out[i] = (uint16_t)rows[i];
    } else {
        memcpy(out, window, container.size);
    }
    return container;
}

static bool decode_runs(const uint16_t *pairs, size_t runs, uint64_t *window) {
    size_t end = 0;
    for (const uint16_t *run = pairs; run < pairs + 2 * runs; run += 2) {
        size_t length = (size_t)run[1] + 1;
        TRY(run[0] >= end && run[0] + length <= WINDOW_ROWS);
        bitmap_fill(window, run[0], length, true);
        end = run[0] + length;
    }
    return true;
}

static bool decode_array(const uint16_t *values, size_t count, uint64_t *window) {
    for (size_t i = 0; i < count; i++) {
        TRY(i == 0 || values[i] > values[i - 1]);
        bitmap_set(window, values[i]);
    }
    return true;
}

bool container_decode(const Container *container, const uint16_t *stored, uint64_t *window) {
    memset(window, 0, WINDOW_ROWS / 8);
    if (container->is_runs)
        TRY(decode_runs(stored + 1, container->size / 4, window));
    else if (container->cardinality <= ARRAY_MAX_VALUES)
        TRY(decode_array(stored, container->cardinality, window));
    else
        memcpy(window, stored, WINDOW_ROWS / 8);
    return bitmap_count(window, WINDOW_ROWS) == container->cardinality;
}
