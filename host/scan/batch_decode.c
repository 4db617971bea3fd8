// Has the backend decode the wanted columns that it can, from their pages.
#include "host/scan/batch.h"
#include "host/scan/spans.h"

typedef struct DecodedSpan {
    PartState *first;
    PartState *end;
    size_t column;
} DecodedSpan;

typedef struct BatchDecoding {
    Batch *batch;
    bool is_only_written;
    DecodedSpan *spans;
    DecodeTask *tasks;
    size_t count;
} BatchDecoding;

static bool is_for_backend(const BatchDecoding *decoding, const PartState *state, size_t column) {
    return state->columns[column] == COLUMN_WANTED &&
           (!decoding->is_only_written ||
            rows_that_matter(decoding->batch, state).count <= state->chunk.rows / SPARSE_SELECTION);
}

static DecodedSpan span_from(const BatchDecoding *decoding, PartState *first, size_t column) {
    const PartState *last = decoding->batch->states + decoding->batch->count;
    PartState *end = first + 1;
    while (end < last && end->part.input == first->part.input &&
           part_continues(&end[-1].part.part, &end->part.part) &&
           is_for_backend(decoding, end, column))
        end++;
    return (DecodedSpan){first, end, column};
}

static bool request_rows(Batch *batch, DecodedSpan span, PageRequest *request, Error *error) {
    bool has_filter = false;
    for (const PartState *state = span.first; state < span.end; state++) {
        request->rows += state->chunk.rows;
        has_filter |= row_set_filter(rows_that_matter(batch, state), state) != NULL;
    }
    if (!has_filter)
        return true;
    uint64_t *words = bitmap_new(request->rows, true, &batch->scratch, error);
    TRY(request->selection = words);
    for (const PartState *state = span.first; state < span.end; state++) {
        const uint64_t *filter = row_set_filter(rows_that_matter(batch, state), state);
        if (filter)
            memcpy(words, filter, bitmap_bytes(state->chunk.rows));
        words += bitmap_bytes(state->chunk.rows) / sizeof *words;
    }
    return true;
}

static bool add_task(BatchDecoding *decoding, DecodedSpan span, Error *error) {
    Batch *batch = decoding->batch;
    ArenaMark mark = arena_mark(&batch->scratch);
    PageRequest request = {0};
    TRY(request_rows(batch, span, &request, error));
    DecodeTask *task = &decoding->tasks[decoding->count];
    *task = (DecodeTask){0};
    if (table_part_describe_pages(&span.first->part, span.column, &request, &task->column))
        decoding->spans[decoding->count++] = span;
    arena_rewind(&batch->scratch, mark);
    return true;
}

static void cut_result(DecodedSpan span, Vector rest) {
    for (PartState *state = span.first; state < span.end; state++) {
        Vector *vector = &state->chunk.vectors[span.column];
        *vector = span_cut(&rest, state->chunk.rows);
        Statistics *statistics = &vector->statistics;
        *statistics = table_part_statistics(&state->part, span.column);
        statistics->has_null_count = !vector->validity;
        statistics->null_count = 0;
        // Rows that were left out are NULL, and may have been the NaNs.
        if (vector->validity && statistics->nan_count) {
            statistics->has_nan_count = false;
            statistics->nan_count = 0;
        }
        state->columns[span.column] = COLUMN_READY;
        state->skipped = false;
    }
}

bool batch_decode(Batch *batch, bool is_only_written, Error *error) {
    const Scan *scan = batch->scan;
    if (!batch_ops(batch)->decode || batch->is_resident)
        return true;
    ColumnList columns = scan->limits.encoded;
    size_t most = 0;
    FOR_EACH_PART (state, batch) {
        for (size_t i = 0; i < columns.count; i++)
            most += state->columns[columns.items[i]] == COLUMN_WANTED;
    }
    if (!most)
        return true;
    BatchDecoding decoding = {.batch = batch, .is_only_written = is_only_written};
    TRY((decoding.spans = ARENA_ARRAY(batch->arena, DecodedSpan, most, error)) &&
        (decoding.tasks = ARENA_ARRAY(batch->arena, DecodeTask, most, error)));
    stopwatch_switch(&batch->stopwatch, STAGE_READ);
    for (const size_t *column = columns.items; column < columns.items + columns.count; column++) {
        FOR_EACH_PART (state, batch) {
            if (!is_for_backend(&decoding, state, *column))
                continue;
            DecodedSpan span = span_from(&decoding, state, *column);
            TRY(add_task(&decoding, span, error));
            state = span.end - 1;
        }
    }
    TRY(!decoding.count ||
        batch_ops(batch)->decode(batch->executor, decoding.tasks, decoding.count, error));
    stopwatch_switch(&batch->stopwatch, STAGE_COMPUTE);
    for (size_t i = 0; i < decoding.count; i++) {
        span_count_pages(&decoding.tasks[i], &batch->pages);
        if (!decoding.tasks[i].is_refused)
            cut_result(decoding.spans[i], decoding.tasks[i].result);
    }
    return true;
}
