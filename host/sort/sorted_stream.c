// A chunk ends when it has as many rows as its columns' types allow, or when the next row's text
// would not fit. Rows at the end of a round that make no whole chunk wait for the next, so the
// chunks are the same however the rows were spilled.
#include "host/sort/sorted_stream.h"

#include "host/base/threads.h"
#include "host/sort/unpack.h"

enum { MOST_CHUNK_ROWS = 1 << 17, MEASURED_ROWS = 1 << 15 };

// A thread holds its chunk, and what its taker makes of that.
enum { COPIES_OF_A_CHUNK = 3 };

static size_t value_bytes(const SortLayout *layout) {
    size_t bytes = 0;
    for (size_t i = 0; i < layout->output_count; i++)
        bytes += type_width(layout->fields[i].type);
    return MAX(bytes, 1);
}

static size_t most_chunk_rows(const SortLayout *layout) {
    size_t fitting = SORTED_CHUNK_BYTES / value_bytes(layout) / TILE_ROWS * TILE_ROWS;
    return MIN(MAX(fitting, TILE_ROWS), MOST_CHUNK_ROWS);
}

// No row has more text.
static size_t text_bound(const SortLayout *layout) {
    size_t bytes = 0;
    for (size_t i = 0; i < layout->output_count; i++)
        bytes += layout->fields[i].facts.longest;
    return bytes;
}

typedef struct TextMeasuring {
    const SortLayout *layout;
    SortList list;
    uint32_t *sizes; // of each row's text, up to just more than a chunk may have
} TextMeasuring;

static void measure_text(void *context, size_t task) {
    enum { AHEAD = 16 };
    const TextMeasuring *measuring = context;
    const SortLayout *layout = measuring->layout;
    size_t end = MIN((task + 1) * MEASURED_ROWS, measuring->list.count);
    for (size_t row = task * MEASURED_ROWS; row < end; row++) {
        __builtin_prefetch(measuring->list.items[MIN(row + AHEAD, end - 1)]);
        size_t size = 0;
        for (size_t i = 0; i < layout->text_count; i++) {
            if (layout->text_columns[i] >= layout->output_count)
                continue;
            const RecordField *field = &layout->fields[layout->text_columns[i]];
            uint32_t slot = record_word(measuring->list.items[row], field->offset);
            size += slot & SLOT_IS_CODE
                        ? vector_text(&field->facts.dictionary, slot & ~SLOT_IS_CODE).size
                        : slot;
        }
        measuring->sizes[row] = (uint32_t)MIN(size, SORTED_CHUNK_BYTES + 1);
    }
}

// Where the chunk that starts at `first` ends, if that is by `end`.
static size_t text_end(const uint32_t *sizes, size_t first, size_t end) {
    size_t bytes = sizes[first++];
    while (first < end && (bytes += sizes[first]) <= SORTED_CHUNK_BYTES)
        first++;
    return first;
}

static bool cut_chunks(SortedStream *self, bool is_last, size_t *count, Error *error) {
    const SortLayout *layout = self->layout;
    size_t rows = self->records.count, most_rows = most_chunk_rows(layout);
    TextMeasuring measuring = {layout, self->records, NULL};
    if (text_bound(layout) > SORTED_CHUNK_BYTES / most_rows) {
        TRY(measuring.sizes = ARENA_ARRAY(&self->arena, uint32_t, rows, error));
        parallel_each(divide_up(rows, MEASURED_ROWS), self->threads, measure_text, &measuring);
    }
    self->starts = NULL;
    for (size_t first = 0, end = 0;; first = end, (*count)++) {
        TRY(ARENA_GROW(&self->arena, self->starts, *count, error));
        self->starts[*count] = first;
        if (first == rows)
            return true;
        end = MIN(first + most_rows, rows);
        end = measuring.sizes ? text_end(measuring.sizes, first, end) : end;
        if (end == rows && end - first < most_rows && !is_last)
            return true;
    }
}

static bool begin_round(SortedStream *self, size_t *count, Error *error) {
    TRY(!self->merge || run_merge_next(self->merge, self->used, &self->records, error));
    size_t first = MIN(self->skipped, self->records.count);
    size_t rows = MIN(self->wanted, self->records.count - first);
    self->records = sort_list_part(self->records, first, first + rows);
    self->has_ended = !self->merge || run_merge_has_ended(self->merge) || rows == self->wanted;
    arena_reset(&self->arena);
    TRY(cut_chunks(self, self->has_ended, count, error));
    self->skipped -= first;
    self->wanted -= self->starts[*count];
    self->used = first + self->starts[*count];
    return true;
}

static bool next_round(RowStream *base, size_t *count, Error *error) {
    SortedStream *self = (SortedStream *)base;
    for (*count = 0; !*count && !self->has_ended;)
        TRY(begin_round(self, count, error));
    // The threads keep their memory from round to round.
    if (!base->most_threads) {
        size_t rows = most_chunk_rows(self->layout);
        size_t bytes = rows * value_bytes(self->layout) +
                       MIN(rows * text_bound(self->layout), SORTED_CHUNK_BYTES);
        size_t affordable = memory_room(self->arena.memory) / COPIES_OF_A_CHUNK / bytes;
        base->most_threads = (unsigned)MAX(MIN(affordable, self->threads), 1);
    }
    return true;
}

static bool get_chunk(const RowStream *base, size_t index, Arena *arena, Chunk *chunk,
                      Error *error) {
    const SortedStream *self = (const SortedStream *)base;
    SortList list = sort_list_part(self->records, self->starts[index], self->starts[index + 1]);
    return unpack_records(self->layout, list, arena, chunk, error);
}

RowStream *sorted_stream_open(SortedStream *stream, Memory *memory) {
    stream->base = (RowStream){.next = next_round, .get = get_chunk};
    stream->arena = (Arena){.memory = memory};
    return &stream->base;
}

void sorted_stream_close(SortedStream *stream) {
    arena_free(&stream->arena);
}
