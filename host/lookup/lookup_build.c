// Reads a key file, and makes what a backend searches and what a match adds.
#include <malloc.h>

#include "host/base/threads.h"
#include "host/lookup/ascending_keys.h"
#include "host/lookup/key_bitmap.h"
#include "host/lookup/key_rows.h"
#include "host/lookup/key_thinning.h"
#include "host/lookup/lookup.h"
#include "host/lookup/whole_column.h"

// The columns of the file that are in use.
typedef struct Loaded {
    Arena arena;
    size_t *place; // of each of the file's columns, in a chunk
    bool *encoded; // by that place, as for dataset_read_all
    WholeTable table;
    AscendingKeys ascending;
    KeyRows rows;
} Loaded;

static bool load_file(const Lookup *lookup, Loaded *loaded, Error *error) {
    size_t width = lookup->dataset->schema.count, count = 0;
    size_t *columns = ARENA_ARRAY(&loaded->arena, size_t, width, error);
    TRY(columns && (loaded->place = ARENA_ZEROED(&loaded->arena, size_t, width, error)) &&
        (loaded->encoded = ARENA_ZEROED(&loaded->arena, bool, width + 2, error)));
    for (size_t i = 0; i < lookup->table.key_count + lookup->has_ends; i++)
        loaded->place[lookup->key_columns[i]] = true;
    for (size_t i = 0; i < lookup->column_count; i++)
        loaded->place[lookup->columns[i].source] |= lookup->columns[i].used;
    for (size_t column = 0; column < width; column++) {
        if (loaded->place[column]) {
            loaded->place[column] = count;
            columns[count++] = column;
        }
    }
    for (size_t i = 0; i < lookup->column_count; i++)
        if (lookup->columns[i].used)
            loaded->encoded[loaded->place[lookup->columns[i].source]] = true;
    ColumnKeeper keeper = {loaded->place[lookup->key_columns[0]], ascending_keys_keep,
                           &loaded->ascending};
    // A key that --take adds is held as it is.
    if (!loaded->encoded[keeper.place] && !lookup_is_partial(lookup))
        ascending_keys_open(&loaded->ascending, lookup);
    for (size_t i = 0; i < lookup->table.key_count + lookup->has_ends; i++)
        loaded->encoded[loaded->place[lookup->key_columns[i]]] = false;
    loaded->rows.kept = columns;
    loaded->rows.kept_count = count;
    ReadColumns read = {columns, loaded->encoded,
                        count + (lookup->test.condition != NULL) + lookup_is_partial(lookup),
                        .keeper = loaded->ascending.lookup ? &keeper : NULL};
    TRY(read.count == count || key_rows_open(&loaded->rows, &loaded->arena, &read.loader, error));
    TRY(dataset_read_all(lookup->dataset, &read, &loaded->arena, &loaded->table, error) ||
        lookup_fail_reading(lookup, error));
    return loaded->table.rows <= INT32_MAX ||
           FAIL(error, "%s: a key file can have at most %d rows", lookup->path, INT32_MAX);
}

static ColumnParts parts_of(const Lookup *lookup, const Loaded *loaded, size_t column) {
    return (ColumnParts){&loaded->table, loaded->place[column], lookup->threads};
}

static bool whole_column(Lookup *lookup, Loaded *loaded, size_t column, Vector *whole,
                         Error *error) {
    if (!loaded->table.count)
        return vector_of_scalars(lookup->dataset->schema.fields[column].type, NULL, 0,
                                 &lookup->arena, whole, error);
    return column_concatenate(parts_of(lookup, loaded, column), &lookup->arena, whole, error);
}

typedef struct RowCodes {
    const Vector *values;
    uint32_t *code_of_row;
} RowCodes;

static void number_block(void *context, size_t block) {
    const RowCodes *codes = context;
    const Vector *values = codes->values;
    uint32_t first = (uint32_t)(block * BLOCK_ROWS);
    for (uint32_t row = first, end = MIN(first + BLOCK_ROWS, values->rows); row < end; row++)
        codes->code_of_row[row] = vector_is_valid(values, row) ? row : NO_ROW;
}

static bool take_all_rows(Lookup *lookup, Loaded *loaded, size_t column, Vector *entries,
                          EntryCodes *codes, Error *error) {
    *codes = (EntryCodes){.width = 32};
    TRY(whole_column(lookup, loaded, column, entries, error));
    if (!entries->rows)
        return vector_of_scalars(entries->type, &(Scalar){0}, 1, &lookup->arena, entries, error);
    if (!entries->validity)
        return true;
    TRY(codes->of_row = ARENA_ARRAY(&lookup->arena, uint32_t, entries->rows, error));
    parallel_each(divide_up(entries->rows, BLOCK_ROWS), lookup->threads, number_block,
                  &(RowCodes){entries, codes->of_row});
    entries->validity = NULL;
    return true;
}

// The column becomes a dictionary: of its distinct values if they are few, else of all its rows.
static bool prepare_column(Lookup *lookup, Loaded *loaded, LookupColumn *column, Error *error) {
    Arena *arena = &lookup->arena;
    Vector *entries = ARENA_ARRAY(arena, Vector, 1, error);
    TRY(entries);
    ColumnParts parts = parts_of(lookup, loaded, column->source);
    EntryCodes codes = {0};
    if (loaded->table.count && loaded->encoded[parts.place])
        TRY(column_merge_dictionaries(parts, arena, entries, &codes, error));
    TRY(codes.of_row || take_all_rows(lookup, loaded, column->source, entries, &codes, error));
    column->code_of_row = codes.of_row;
    column->form = (Vector){.type = entries->type,
                            .encoding = ENCODING_DICTIONARY,
                            .width = codes.width,
                            .dictionary = entries};
    return column_find_bounds(entries, lookup->threads, arena, &column->form.statistics, error);
}

// Without either, --nulls-equal changes nothing, and the table keeps its quicker forms.
static bool may_have_null_or_nan(const Lookup *lookup, const Loaded *loaded) {
    for (uint32_t key = 0; key < exact_key_count(&lookup->table); key++) {
        if (type_domain(lookup->needles[key]) == DOMAIN_REAL)
            return true;
        for (size_t i = 0; i < loaded->table.count; i++) {
            const Vector *part =
                &loaded->table.chunks[i].vectors[loaded->place[lookup->key_columns[key]]];
            if (part->validity && bitmap_count(part->validity, part->rows) < part->rows)
                return true;
        }
    }
    return false;
}

// The items of one of the columns that KeyRows adds, or NULL if there are no rows.
static bool join_added(Lookup *lookup, const Loaded *loaded, size_t place, const void **items,
                       Error *error) {
    Vector whole = {0};
    TRY(!loaded->table.count ||
        column_concatenate((ColumnParts){&loaded->table, place, lookup->threads}, &lookup->arena,
                           &whole, error));
    *items = whole.data;
    return true;
}

// It finishes the table, or else leaves its keys in `unordered`.
static bool take_keys(Lookup *lookup, Loaded *loaded, Error *error) {
    KeyTable *table = &lookup->table;
    if (lookup->nulls_are_equal && may_have_null_or_nan(lookup, loaded))
        table->hashed = table->matches_nulls = true;
    TRY(ascending_keys_finish(&loaded->ascending, &loaded->table,
                              loaded->place[lookup->key_columns[0]], table, &lookup->arena, error));
    if (table->code_count)
        return true;
    if (!table->hashed && !lookup->has_ends && !loaded->ascending.rows) {
        NumberKeys numbers = {loaded->table.chunks, loaded->table.count,
                              loaded->place[lookup->key_columns[0]], lookup->needles[0],
                              lookup->key_zones[0]};
        TRY(key_table_gather(table, numbers, lookup->threads, &lookup->arena, error));
        if (table->codes)
            return true;
    }
    size_t count = table->key_count + lookup->has_ends;
    Vector *keys = ARENA_ARRAY(&lookup->arena, Vector, count, error);
    TRY(keys);
    for (size_t i = 0; i < count; i++)
        TRY(whole_column(lookup, loaded, lookup->key_columns[i], &keys[i], error));
    const void *file_rows = NULL;
    TRY(!lookup_is_partial(lookup) ||
        join_added(lookup, loaded, loaded->rows.kept_count + (lookup->test.condition != NULL),
                   &file_rows, error));
    lookup->unordered = (FileKeys){
        lookup->needles,   keys,      lookup->has_ends ? &keys[count - 1] : NULL,
        lookup->key_zones, file_rows, lookup->test.may_drop_rows ? lookup->verdicts : NULL};
    return true;
}

// Dropping rows costs each search that finds one a further read, so it pays only if few stay.
static bool index_ascending_keys(Lookup *lookup, Error *error) {
    enum { ROWS_FOR_EACH_THAT_STAYS = 4 };
    KeyTable *table = &lookup->table;
    bool wants_bitmap = key_bitmap_pays(table);
    if (lookup->verdicts && lookup->test.may_drop_rows &&
        lookup->facts.decisive_rows <= table->row_count / ROWS_FOR_EACH_THAT_STAYS) {
        TRY(key_table_thin(table, lookup->verdicts, lookup->threads, &lookup->arena, error));
        lookup->verdicts = NULL;
    }
    return table->ranked || !table->code_count || !(wants_bitmap || key_bitmap_pays(table)) ||
           key_bitmap_add(table, lookup->threads, &lookup->arena, error);
}

static bool order_keys(Lookup *lookup, Error *error) {
    KeyTable *table = &lookup->table;
    TRY(key_table_order(table, &lookup->unordered, lookup->backend, &lookup->index, &lookup->arena,
                        error));
    if ((lookup->facts.is_indexed_on_device = lookup->index))
        return true;
    if (lookup->unordered.verdicts)
        lookup->verdicts = NULL;
    return !key_bitmap_pays(table) || key_bitmap_add(table, lookup->threads, &lookup->arena, error);
}

static bool build_table(Lookup *lookup, Loaded *loaded, Error *error) {
    const void *verdicts = NULL;
    TRY(!lookup->test.condition ||
        join_added(lookup, loaded, loaded->rows.kept_count, &verdicts, error));
    lookup->verdicts = verdicts;
    lookup->facts.parts = loaded->rows.parts;
    lookup->facts.skipped_parts = loaded->rows.skipped_parts;
    lookup->facts.decisive_rows = loaded->rows.decisive_rows;
    TRY(take_keys(lookup, loaded, error) &&
        (lookup->unordered.keys || index_ascending_keys(lookup, error)));
    for (size_t i = 0; i < lookup->column_count; i++)
        TRY(!lookup->columns[i].used || prepare_column(lookup, loaded, &lookup->columns[i], error));
    return true;
}

static bool keep_columns(const Lookup *lookup, Error *error) {
    Backend *backend = lookup->backend;
    TRY(!backend->ops->keep || !lookup->verdicts ||
        backend->ops->keep(backend, lookup->verdicts, lookup->file_rows, error));
    for (size_t i = 0; backend->ops->keep && i < lookup->column_count; i++) {
        const LookupColumn *column = &lookup->columns[i];
        TRY(!column->code_of_row ||
            backend->ops->keep(backend, column->code_of_row,
                               lookup->file_rows * column->form.width / 8, error));
        TRY(!column->used || backend->ops->keep_vector(backend, column->form.dictionary, error));
    }
    return true;
}

static bool open_index(Lookup *lookup, Error *error) {
    return key_bounds_find(&lookup->bounds, &lookup->table, lookup->needles,
                           lookup->backend->threads, &lookup->arena, error) &&
           (lookup->index || (lookup->index = lookup->backend->ops->open_index(
                                  lookup->backend, &lookup->table, error)));
}

// The allocation that failed says little of what the rest would have taken.
static void say_memory_needed(const Lookup *lookup, Error *error) {
    enum { SET_BYTES_PER_ROW = 26, ORDER_BYTES_PER_ROW = 32, BYTES_PER_THREAD = 16 * MIB };
    const KeyTable *table = &lookup->table;
    uint64_t bytes =
        is_set_of_numbers(table)
            ? lookup->file_rows * SET_BYTES_PER_ROW
            : lookup->file_rows * (ORDER_BYTES_PER_ROW + lookup->column_count * sizeof(uint32_t)) +
                  2 * lookup->file_bytes;
    bytes += lookup->threads * (uint64_t)BYTES_PER_THREAD;
    error_append(error, " (this file needs about %zu MiB)", divide_up(bytes, MIB));
}

static bool explain_failure(const Lookup *lookup, Error *error) {
    if (error->kind == ERROR_MEMORY && lookup->file_rows)
        say_memory_needed(lookup, error);
    return lookup_blame_needles(lookup, error);
}

static bool ask_for(Lookup *lookup, const Vector *needles, AskedKeys *asked, Arena *arena,
                    Error *error) {
    lookup->demand.asked = asked;
    lookup->facts.was_asked = true;
    lookup->facts.asking_rows = needles->rows;
    AskedNeedles all = {needles, lookup->needles, lookup->table.key_count, lookup->nulls_are_equal};
    return asked_keys_build(asked, all, arena, error);
}

bool lookup_read(Lookup *lookup, const Vector *needles, unsigned threads, Error *error) {
    if (lookup->is_read || lookup->edges)
        return true;
    Backend *cpu = cpu_backend_open(error);
    TRY(cpu);
    cpu->threads = lookup->threads = threads;
    cpu->memory = lookup->arena.memory;
    AskedKeys asked = {.cpu = cpu};
    Loaded loaded = {.arena = {.memory = cpu->memory}, .rows = {lookup, cpu}};
    lookup->is_read = (!needles || ask_for(lookup, needles, &asked, &loaded.arena, error)) &&
                      load_file(lookup, &loaded, error) &&
                      (build_table(lookup, &loaded, error) || FAIL_AT(error, "%s", lookup->path));
    lookup->demand.asked = NULL;
    asked_keys_close(&asked);
    cpu->ops->close(cpu);
    lookup->file_rows = loaded.table.rows;
    lookup->file_bytes = loaded.table.bytes;
    ascending_keys_close(&loaded.ascending);
    arena_free(&loaded.arena);
    // The index is read at random, so it should get huge pages and not what the parts have left.
    if (lookup->unordered.keys && lookup->file_bytes > 64 * MIB)
        malloc_trim(0);
    return lookup->is_read || explain_failure(lookup, error);
}

static bool build_from_file(Lookup *lookup, Error *error) {
    TRY(lookup_read(lookup, NULL, lookup->backend->threads, error));
    return ((!lookup->unordered.keys || order_keys(lookup, error)) && keep_columns(lookup, error) &&
            open_index(lookup, error)) ||
           FAIL_AT(error, "%s", lookup->path) || explain_failure(lookup, error);
}

// Edges that are one value in the column's type make empty buckets: only the last of them is a key.
static bool build_buckets(Lookup *lookup, Error *error) {
    Type type = lookup->needles[0];
    uint32_t count = (uint32_t)lookup->estimated_keys;
    Vector edges;
    uint64_t *distinct = bitmap_new(count, true, &lookup->arena, error);
    TRY(distinct && vector_of_scalars(type, lookup->edges, count, &lookup->arena, &edges, error));
    edges.validity = distinct;
    for (uint32_t i = 0; i + 1 < count; i++)
        if (scalar_compare(type_domain(type), lookup->edges[i], lookup->edges[i + 1]) == 0)
            bitmap_clear(distinct, i);
    lookup->columns[0].form =
        (Vector){.type = lookup->columns[0].field.type,
                 .encoding = ENCODING_OFFSET,
                 .width = 32,
                 .statistics = {.has_bounds = true, .greatest.integer = count - 1}};
    return key_table_order(&lookup->table, &(FileKeys){&type, .keys = &edges}, lookup->backend,
                           NULL, &lookup->arena, error);
}

bool lookup_build(Lookup *lookup, Backend *backend, Error *error) {
    lookup->backend = backend;
    return lookup->edges ? build_buckets(lookup, error) && open_index(lookup, error)
                         : build_from_file(lookup, error);
}

// A type's label belongs to the job that read it, so the borrower's types replace the lender's.
bool lookup_borrow(Lookup *lookup, const Lookup *built, Error *error) {
    lookup->is_borrowed = true;
    lookup->index = built->index;
    lookup->table = built->table;
    lookup->bounds = built->bounds;
    lookup->bounds.needles = lookup->needles;
    for (size_t i = 0; i < lookup->column_count; i++) {
        LookupColumn *column = &lookup->columns[i];
        if (!column->used)
            continue;
        Vector *entries = ARENA_ARRAY(&lookup->arena, Vector, 1, error);
        TRY(entries);
        column->code_of_row = built->columns[i].code_of_row;
        column->form = built->columns[i].form;
        *entries = *column->form.dictionary;
        column->form.type = entries->type = column->field.type;
        column->form.dictionary = entries;
    }
    return true;
}
