// A run's bytes are its bitmap, unless that is full, and then its values.
#include "host/operator/removals/new_values.h"

#include "host/backend/host_rows.h"
#include "host/format/dictionaries.h"
#include "host/output/row_runs.h"

NewValueStore new_value_store_new(Memory *memory) {
    return (NewValueStore){
        .lock = PTHREAD_MUTEX_INITIALIZER, .arena.memory = memory, .file.memory = memory};
}

void new_value_store_free(NewValueStore *store) {
    arena_free(&store->arena);
    spill_close(&store->file);
}

static bool keep_bytes(NewValueStore *store, Text bytes, ChangedRows *run, Error *error) {
    const Memory *memory = store->arena.memory;
    run->extent.size = bytes.size;
    pthread_mutex_lock(&store->lock);
    bool fits = !memory->always_spills && store->held + bytes.size <= memory_capacity(memory) / 4;
    if (fits) {
        store->held += bytes.size;
        run->held = arena_copy(&store->arena, bytes, error);
    }
    pthread_mutex_unlock(&store->lock);
    return fits ? run->held != NULL
                : spill_write(&store->file, bytes.data, bytes.size, &run->extent, error);
}

static size_t bitmap_size(const ChangedRows *run) {
    return run->count < run->rows ? divide_up(run->rows, 8) : 0;
}

// ---- Comparing

// Both are plain, and of one type. Floats go by their bits.
static bool are_equal(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row) {
    bool is_valid = vector_is_valid(a, a_row);
    if (!is_valid || !vector_is_valid(b, b_row))
        return is_valid == vector_is_valid(b, b_row);
    if (type_domain(a->type) == DOMAIN_TEXT)
        return text_compare(vector_text(a, a_row), vector_text(b, b_row)) == 0;
    size_t width = type_width(a->type);
    return memcmp((const char *)a->data + a_row * width, (const char *)b->data + b_row * width,
                  width) == 0;
}

// The selected rows of a part, before and after.
typedef struct Comparison {
    Vector before;
    Vector after;
    Vector after_alike; // in the type of `before`
    bool is_possible;
} Comparison;

static bool compare(const Vector *before, const Vector *after, Arena *arena, Comparison *out,
                    Error *error) {
    Type type = after->type;
    out->is_possible = type_equal(before->type, type) ||
                       ((before->type.kind == TYPE_NULL ||
                         (type_is_number(before->type) && type_is_number(type))) &&
                        type_widen(before->type, after->type, &type));
    TRY(vector_flatten(after, arena, &out->after, error));
    return !out->is_possible ||
           (vector_widen(before, type, arena, &out->before, error) &&
            vector_flatten(&out->before, arena, &out->before, error) &&
            vector_widen(&out->after, type, arena, &out->after_alike, error) &&
            vector_flatten(&out->after_alike, arena, &out->after_alike, error));
}

static uint32_t values_to_store(const Vector *values, const uint32_t *picks, uint32_t count) {
    for (uint32_t i = 1; i < count; i++)
        if (!are_equal(values, picks[0], values, picks[i]))
            return count;
    return vector_is_valid(values, picks[0]);
}

static bool make_run(NewValueStore *store, const PartState *state, Comparison *comparison,
                     bool takes_all, Arena *scratch, ChangedRows *run, Error *error) {
    uint32_t selected = state->selection.count;
    const uint64_t *selection = row_set_filter(state->selection, state);
    uint32_t *picks = ARENA_ARRAY(scratch, uint32_t, selected, error);
    uint64_t *changed = picks ? bitmap_new(run->rows, false, scratch, error) : NULL;
    TRY(changed);
    for (uint32_t row = 0, number = 0; number < selected; row++) {
        if (selection && !bitmap_get(selection, row))
            continue;
        bool differs = !comparison->is_possible ||
                       !are_equal(&comparison->before, number, &comparison->after_alike, number);
        run->differs |= differs;
        if (differs || takes_all) {
            picks[run->count++] = number;
            bitmap_set(changed, row);
        }
        number++;
    }
    if (!run->count)
        return true;
    run->stored = values_to_store(&comparison->after, picks, run->count);
    Buffer bytes = {.memory = scratch->memory};
    Chunk values = {selected, 1, &comparison->after};
    bool is_kept =
        (!bitmap_size(run) || buffer_append(&bytes, changed, bitmap_size(run), error)) &&
        (!run->stored || row_run_append(&values, picks, run->stored, scratch, &bytes, error)) &&
        (!bytes.size || keep_bytes(store, (Text){bytes.data, bytes.size}, run, error));
    buffer_free(&bytes);
    return is_kept;
}

// `vectors` has the old and the new values of the selected rows.
static bool find_run(NewValueStore *store, const ColumnChange *change, Batch *batch,
                     PartState *state, const Vector vectors[2], ChangedRows *run, Error *error) {
    const Input *input = state->part.input;
    PatchKind kind = patch_kind(batch->scan->plan->dataset, change, input);
    const Vector *after = &vectors[1];
    if (kind == PATCH_NONE) {
        run->differs = !after->validity || bitmap_count(after->validity, after->rows);
        return true;
    }
    Comparison comparison;
    TRY(compare(&vectors[0], after, &batch->scratch, &comparison, error) &&
        make_run(store, state, &comparison, kind == PATCH_COLUMN, &batch->scratch, run, error));
    return run->differs ||
           stored_dictionary_has_unused(&state->part.part, input->columns[change->column],
                                        &run->differs, error);
}

// The vectors come part by part, each with two for every column.
static Vector *fetch_values(const ColumnChanges *changes, Batch *batch, Error *error) {
    size_t width = 2 * changes->replaced, count = 0;
    Term *terms = ARENA_ARRAY(batch->arena, Term, width, error);
    HostRows *wanted = ARENA_ARRAY(batch->arena, HostRows, batch->count * width, error);
    TRY(terms && wanted);
    for (size_t i = 0; i < changes->replaced; i++) {
        terms[2 * i] = changes->items[i].old_values;
        terms[2 * i + 1] = changes->items[i].new_values;
    }
    Vector *vectors = batch_evaluate_selected(batch, terms, width, error), *next = vectors;
    TRY(vectors);
    FOR_EACH_PART (state, batch) {
        for (size_t i = 0; state->selection.count && i < width; i++)
            wanted[count++] = (HostRows){next + i, row_set_filter(state->selection, state),
                                         state->selection.count};
        next += width;
    }
    return bring_to_host(batch->executor, wanted, count, error) ? vectors : NULL;
}

ChangedRows *changed_rows_find(NewValueStore *store, const ColumnChanges *changes, Batch *batch,
                               Error *error) {
    ChangedRows *runs = ARENA_ZEROED(batch->arena, ChangedRows, batch->count * changes->replaced,
                                     error),
                *run = runs;
    const Vector *vectors = runs ? fetch_values(changes, batch, error) : NULL;
    TRY(vectors);
    ArenaMark mark = arena_mark(&batch->scratch);
    FOR_EACH_PART (state, batch) {
        for (size_t i = 0; i < changes->replaced; i++, run++, vectors += 2) {
            run->rows = state->chunk.rows;
            TRY(!state->selection.count ||
                find_run(store, &changes->items[i], batch, state, vectors, run, error) ||
                FAIL_AT(error, "%s", state->part.input->name));
            arena_rewind(&batch->scratch, mark);
        }
    }
    return runs;
}

// ---- Reading

bool changed_rows_read(const NewValueStore *store, const ChangedRows *run, Type type, Arena *arena,
                       const uint64_t **rows, Vector *values, Error *error) {
    const char *bytes = run->held ? run->held : "";
    if (!run->held && run->extent.size) {
        char *copy = arena_allocate(arena, run->extent.size, 1, error);
        TRY((bytes = copy) && spill_read(&store->file, run->extent, copy, error));
    }
    size_t skipped = bitmap_size(run);
    uint64_t *bitmap = bitmap_new(run->rows, !skipped, arena, error);
    TRY(*rows = bitmap);
    memcpy(bitmap, bytes, skipped);
    if (!run->stored)
        return vector_constant(type, NULL, 1, arena, values, error);
    Chunk chunk;
    Schema schema = {.fields = &(Field){.type = type}, .count = 1};
    TRY(row_runs_read((Text){bytes + skipped, run->extent.size - skipped}, &schema, arena, &chunk,
                      error));
    *values = *chunk.vectors;
    return true;
}
