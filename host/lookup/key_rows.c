#include "host/lookup/key_rows.h"

#include "host/dataset/survey.h"
#include "host/expr/specialise.h"
#include "host/lookup/key_conversion.h"

// ---- By statistics

// The metadata of a part, or of some of its rows if one column's statistics are finer.
typedef struct KeyFacts {
    const Lookup *lookup;
    TablePart *part;
    size_t finer_column;
    const Statistics *finer;
    uint32_t finer_rows;
} KeyFacts;

static Type key_type(const Lookup *lookup, size_t key) {
    return lookup->dataset->schema.fields[lookup->key_columns[key]].type;
}

static bool is_as_needles(const Lookup *lookup, size_t key) {
    return type_equal(key_type(lookup, key), lookup->needles[key]) && !lookup->key_zones[key];
}

// Whether the key's bounds are those of the needles that equal it. A bound of floats may tell the
// two zeros apart, which are one key.
static bool has_comparable_bounds(const Lookup *lookup, size_t key) {
    Type needle = lookup->needles[key];
    return (is_as_needles(lookup, key) && type_domain(needle) != DOMAIN_REAL) ||
           (type_is_plain_integer(key_type(lookup, key)) && type_is_plain_integer(needle));
}

static Extent key_extent(const KeyFacts *facts, size_t key) {
    size_t column = facts->lookup->key_columns[key];
    Type type = key_type(facts->lookup, key);
    if (facts->finer && column == facts->finer_column)
        return extent_of_statistics(type, facts->finer, facts->finer_rows);
    Statistics statistics = table_part_statistics(facts->part, column);
    return extent_of_statistics(type, &statistics, facts->part->part.rows);
}

// Of the input's rows that would find their keys here.
static Extent input_extent(void *context, size_t column) {
    const KeyFacts *facts = context;
    const Demand *demand = &facts->lookup->demand;
    for (size_t key = 0; key < facts->lookup->table.key_count; key++)
        if (demand->needle_columns[key] == column && has_comparable_bounds(facts->lookup, key))
            return key_extent(facts, key);
    return extent_of_statistics(demand->schema->fields[column].type, &(Statistics){0}, 1);
}

static bool part_may_contain(void *context, size_t column, Scalar value) {
    const KeyFacts *facts = context;
    return facts->finer || table_part_may_contain(facts->part, column, value);
}

static bool may_be_demanded(KeyFacts *facts) {
    const Lookup *lookup = facts->lookup;
    const Demand *demand = &lookup->demand;
    for (size_t key = 0; demand->asked && key < lookup->table.key_count; key++) {
        Extent extent = key_extent(facts, key);
        Evidence filter = {NULL, part_may_contain, facts};
        TRY(!has_comparable_bounds(lookup, key) ||
            key_bounds_may_match(&demand->asked->bounds, key, &extent, &filter,
                                 lookup->key_columns[key]));
    }
    return !demand->condition ||
           predicate_may_hold(demand->condition, &(Evidence){input_extent, NULL, facts},
                              lookup->arena.memory);
}

static bool rows_may_be_demanded(void *context, size_t column, const Statistics *statistics,
                                 uint32_t rows) {
    const KeyFacts *whole = context;
    return may_be_demanded(&(KeyFacts){whole->lookup, whole->part, column, statistics, rows});
}

typedef struct Surveying {
    const Lookup *lookup;
    KeySurvey *survey;
    Int128 greatest; // key of the last group
} Surveying;

static bool survey_part(void *context, TablePart *part) {
    Surveying *self = context;
    const Lookup *lookup = self->lookup;
    if (may_be_demanded(&(KeyFacts){lookup, .part = part}))
        self->survey->demanded_rows += part->part.rows;
    Statistics keys = table_part_statistics(part, lookup->key_columns[0]);
    if (part->part.rows_before || !keys.has_bounds ||
        type_domain(key_type(lookup, 0)) != DOMAIN_INTEGER)
        return true;
    self->survey->is_shuffled |= keys.least.integer < self->greatest;
    self->greatest = keys.greatest.integer;
    return true;
}

bool key_rows_survey(const Lookup *lookup, KeySurvey *survey) {
    *survey = (KeySurvey){0};
    return dataset_survey(lookup->dataset, SIZE_MAX, survey_part,
                          &(Surveying){lookup, survey, INT128_LEAST});
}

// ---- By values

// Of one part, in whose arena it lives.
typedef struct PartRows {
    const Lookup *lookup;
    TablePart *part;
    Arena *arena;
    Executor *executor;
    Vector *vectors;     // by the file's columns
    uint64_t *selection; // NULL for all
    uint32_t selected;
} PartRows;

static bool load_columns(PartRows *rows, const bool *wanted, bool may_compact, Error *error) {
    size_t width = rows->lookup->dataset->schema.count;
    size_t *columns = ARENA_ARRAY(rows->arena, size_t, width, error);
    TRY(columns);
    LoadRequest request = {columns, 0, rows->selection, rows->selected, .may_compact = may_compact};
    for (size_t column = 0; column < width; column++)
        if (wanted[column])
            columns[request.count++] = column;
    table_part_prefetch(rows->part,
                        (RangeRequest){columns, request.count, .selection = rows->selection});
    Vector *loaded = ARENA_ARRAY(rows->arena, Vector, request.count, error);
    TRY(loaded && (!request.count || table_part_load(rows->part, &request, loaded, error)));
    for (size_t i = 0; i < request.count; i++)
        rows->vectors[columns[i]] = loaded[i];
    return true;
}

static void narrow_to(PartRows *rows, uint64_t *selection) {
    uint32_t all = rows->part->part.rows;
    rows->selected = selection ? (uint32_t)bitmap_count(selection, all) : all;
    rows->selection = rows->selected < all ? selection : NULL;
}

static bool keep_possible_rows(PartRows *rows, Error *error) {
    const Lookup *lookup = rows->lookup;
    KeyFacts facts = {lookup, .part = rows->part};
    if (!may_be_demanded(&facts)) {
        rows->selected = 0;
        return true;
    }
    Pruner pruner = {lookup->key_columns, lookup->table.key_count, rows_may_be_demanded, &facts};
    uint64_t *candidates = NULL;
    TRY(table_part_prune(rows->part, &pruner, &candidates, error));
    narrow_to(rows, candidates);
    return true;
}

static bool keep_asked_rows(PartRows *rows, Error *error) {
    const Lookup *lookup = rows->lookup;
    Arena *arena = rows->arena;
    size_t count = lookup->table.key_count;
    Operand *keys = ARENA_ARRAY(arena, Operand, count, error);
    SearchTask task = {rows->part->part.rows, rows->selection, .needles = keys};
    TRY(keys && (task.found = bitmap_new(task.rows, false, arena, error)));
    for (size_t key = 0; key < count; key++) {
        Vector vector = rows->vectors[lookup->key_columns[key]];
        TRY(is_as_needles(lookup, key) ||
            (vector_flatten(&vector, arena, &vector, error) &&
             convert_keys(&vector, 0, lookup->needles[key], lookup->key_zones[key], ROUND_NEVER, 1,
                          arena, &vector, error)));
        keys[key] = operand_of(&vector);
    }
    TRY(rows->executor->backend->ops->search(rows->executor, lookup->demand.asked->index, &task, 1,
                                             error));
    narrow_to(rows, task.found);
    return true;
}

// Leaves each vector with just the selected rows, and numbers those.
static bool compact_rows(PartRows *rows, uint64_t first_row, Vector *file_rows, Error *error) {
    uint32_t count = rows->selected;
    uint32_t *numbers = vector_allocate(type_of(TYPE_UINT32), count, rows->arena, file_rows, error);
    TRY(numbers);
    if (rows->selection)
        bitmap_rows(rows->selection, rows->part->part.rows, numbers);
    for (size_t column = 0; column < rows->lookup->dataset->schema.count; column++) {
        Vector *vector = &rows->vectors[column];
        TRY(vector->rows <= count ||
            vector_take(vector, numbers, count, rows->arena, vector, error));
    }
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)first_row + (rows->selection ? numbers[i] : i);
    return true;
}

static bool test_rows(const PartRows *rows, Vector *verdicts, uint64_t *decisive, Error *error) {
    const Lookup *lookup = rows->lookup;
    const TableTest *test = &lookup->test;
    Arena *arena = rows->arena;
    Chunk chunk = {rows->selected, test->first_column + lookup->column_count, NULL};
    Tally tally = {0};
    SelectTask task = {.rows = chunk.rows, .tallies = &tally};
    uint8_t *bytes = vector_allocate(type_of(TYPE_UINT8), chunk.rows, arena, verdicts, error);
    TRY(bytes && (chunk.vectors = ARENA_ZEROED(arena, Vector, chunk.count, error)) &&
        (task.bitmaps = bitmap_new(chunk.rows, false, arena, error)));
    for (size_t i = 0; i < lookup->column_count; i++)
        chunk.vectors[test->first_column + i] = rows->vectors[lookup->columns[i].source];
    TRY(specialise_tests(&test->condition, 1, &chunk, arena, &task.program, error) &&
        rows->executor->backend->ops->select(rows->executor, &task, 1, error));
    if (test->holds_without_match)
        bitmap_invert(task.bitmaps, chunk.rows);
    memset(bytes, VERDICT_AS_NO_MATCH, chunk.rows);
    for (size_t word = 0; word < divide_up(chunk.rows, 64); word++)
        for (uint64_t bits = task.bitmaps[word]; bits; bits &= bits - 1)
            bytes[64 * word + (unsigned)__builtin_ctzll(bits)] = VERDICT_DECISIVE;
    __atomic_add_fetch(decisive, bitmap_count(task.bitmaps, chunk.rows), __ATOMIC_RELAXED);
    return true;
}

static bool load_rows(KeyRows *file, PartRows *rows, uint64_t first_row, Chunk *loaded,
                      Error *error) {
    const Lookup *lookup = file->lookup;
    bool is_partial = lookup_is_partial(lookup);
    TRY(!is_partial || keep_possible_rows(rows, error));
    __atomic_add_fetch(&file->parts, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&file->skipped_parts, !rows->selected, __ATOMIC_RELAXED);
    TRY(!lookup->demand.asked || !rows->selected ||
        (load_columns(rows, file->choosing, false, error) && keep_asked_rows(rows, error)));
    if (rows->part->foreseen && lookup->demand.asked)
        lookahead_note_need(rows->part, rows->selected);
    if (!(loaded->rows = rows->selected))
        return true;
    TRY(load_columns(rows, file->chosen, true, error) &&
        (!is_partial || compact_rows(rows, first_row, &loaded->vectors[loaded->count - 1], error)));
    for (size_t i = 0; i < file->kept_count; i++)
        loaded->vectors[i] = rows->vectors[file->kept[i]];
    return !lookup->test.condition ||
           test_rows(rows, &loaded->vectors[file->kept_count], &file->decisive_rows, error);
}

static bool load_part(void *context, TablePart *part, uint64_t first_row, Chunk *loaded,
                      Error *error) {
    KeyRows *file = context;
    Backend *cpu = file->cpu;
    size_t width = file->lookup->dataset->schema.count;
    PartRows rows = {file->lookup, part, part->part.arena, .selected = part->part.rows};
    TRY((rows.vectors = ARENA_ZEROED(rows.arena, Vector, width, error)) &&
        (rows.executor = cpu->ops->open_executor(cpu, cpu->memory, error)));
    bool is_loaded = load_rows(file, &rows, first_row, loaded, error);
    cpu->ops->close_executor(rows.executor);
    return is_loaded;
}

static bool forecast_part(const void *context, TablePart *part, uint64_t first_row,
                          PartNeeds *needs, Error *error) {
    (void)first_row;
    const KeyRows *file = context;
    PartRows rows = {file->lookup, part, .selected = part->part.rows};
    TRY(!rows.selected || !lookup_is_partial(file->lookup) || keep_possible_rows(&rows, error));
    if (rows.selected)
        *needs = file->lookup->demand.asked
                     ? (PartNeeds){file->choosing, file->chosen, rows.selection}
                     : (PartNeeds){file->chosen, NULL, rows.selection};
    return true;
}

bool key_rows_open(KeyRows *file, Arena *arena, ChunkLoader *loader, Error *error) {
    const Lookup *lookup = file->lookup;
    size_t width = lookup->dataset->schema.count;
    TRY((file->choosing = ARENA_ZEROED(arena, bool, width, error)) &&
        (file->chosen = ARENA_ZEROED(arena, bool, width, error)));
    for (size_t i = 0; i < file->kept_count; i++)
        file->chosen[file->kept[i]] = true;
    for (size_t i = 0; i < lookup->column_count; i++)
        file->chosen[lookup->columns[i].source] |= lookup->columns[i].is_tested;
    for (size_t key = 0; lookup->demand.asked && key < lookup->table.key_count; key++) {
        file->choosing[lookup->key_columns[key]] = true;
        file->chosen[lookup->key_columns[key]] = false;
    }
    *loader = (ChunkLoader){load_part, file, {forecast_part, .context = file}};
    return true;
}
