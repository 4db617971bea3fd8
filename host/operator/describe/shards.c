#include "host/operator/describe/shards.h"

#include "host/operator/aggregate/merge.h"
#include "host/operator/aggregate/visit.h"
#include "host/output/partition_split.h"
#include "host/table/value_parse.h"

// `read_as` is the type that the values' text has, as --type spells it, or one of the two words.
enum { POSITION, NAME, TYPE, READ_AS, VALUE, COUNT, COLUMNS };
static const char *const names[COLUMNS] = {"position", "column", "type",
                                           "read_as",  "value",  "count"};
static const char *const depth_words[] = {[PROFILE_NULLS] = "nested", [PROFILE_NOTHING] = "unread"};

bool for_each_column(const Chunk *groups, ColumnValues *take, void *context, Arena *scratch,
                     Error *error) {
    Split split;
    TRY(split_by_keys(&(Chunk){groups->rows, 1, groups->vectors}, scratch, &split, error));
    ArenaMark mark = arena_mark(scratch);
    for (uint32_t set = 0, first = 0; set < split.count; first = split.ends[set++]) {
        const uint32_t *rows = split.rows + first, count = split.ends[set] - first;
        Vector values, counts;
        TRY(!count || (vector_take(&groups->vectors[1], rows, count, scratch, &values, error) &&
                       vector_take(&groups->vectors[2], rows, count, scratch, &counts, error) &&
                       take(context, (size_t)vector_get(groups->vectors, *rows).integer, &values,
                            &counts, scratch, error)));
        arena_rewind(scratch, mark);
    }
    return true;
}

// ---- A shard

bool shard_bind_columns(Shaping *rows, Error *error) {
    for (size_t i = 0; i < COLUMNS; i++) {
        Type type = type_of(i == POSITION || i == COUNT ? TYPE_INT64 : TYPE_STRING);
        TRY(plan_add_result_column(rows->plan, (Field){.name = names[i], .type = type}, error));
    }
    return shaping_add_key(rows, POSITION, error) && shaping_add_key(rows, NAME, error) &&
           shaping_add_key(rows, VALUE, error) && shaping_bind(rows, error);
}

// Hexadecimal digits order as their bytes do, and a time's text is in UTC whatever its zone.
static Type type_of_text(Type type) {
    type.label = type.kind == TYPE_TIMESTAMP && type.label ? "UTC" : NULL;
    return type.kind == TYPE_BINARY || type.kind == TYPE_NULL ? type_of(TYPE_STRING) : type;
}

bool shard_add_columns(Shaping *rows, const Profile *profiles, size_t count, Error *error) {
    Arena *arena = &rows->plan->arena;
    Cells cells;
    Chunk chunk;
    TRY(cells_new(&rows->columns, count, arena, &cells, error));
    for (size_t row = 0; row < count; row++) {
        const Profile *profile = &profiles[row];
        const char *read_as =
            profile->depth == PROFILE_VALUES
                ? arena_format(arena, error, "%s", type_name(type_of_text(profile->type)).text)
                : depth_words[profile->depth];
        TRY(read_as);
        cells_set_integer(&cells, row, POSITION, row);
        cells_set_text(&cells, row, NAME, text_of(profile->name));
        cells_set_text(&cells, row, TYPE, text_of(profile->type_text));
        cells_set_text(&cells, row, READ_AS, text_of(read_as));
        cells_set_integer(&cells, row, COUNT, 0);
    }
    return cells_finish(&cells, arena, &chunk, error) && shaping_add(rows, &chunk, NULL, 0, error);
}

bool shard_add_values(Shaping *rows, size_t number, const Vector *values, const Vector *counts,
                      Arena *scratch, Error *error) {
    Vector vectors[COLUMNS];
    Scalar *texts = ARENA_ZEROED(scratch, Scalar, values->rows, error);
    TRY(texts);
    for (uint32_t row = 0; row < values->rows; row++)
        TRY(!vector_is_valid(values, row) ||
            value_as_text(values->type, vector_get(values, row), scratch, &texts[row].text, error));
    for (size_t i = 0; i < VALUE; i++)
        TRY(vector_constant(rows->columns.fields[i].type, i ? NULL : &(Scalar){.integer = number},
                            values->rows, scratch, &vectors[i], error));
    TRY(vector_of_scalars(type_of(TYPE_STRING), texts, values->rows, scratch, &vectors[VALUE],
                          error));
    vectors[VALUE].validity = values->validity;
    vectors[COUNT] = *counts;
    return shaping_add(rows, &(Chunk){values->rows, COLUMNS, vectors}, NULL, 0, error);
}

// ---- The merge

typedef struct DescribeMerger {
    Operator base;
    Plan *plan;
    Schema columns; // of the result
    Grouping names; // by the first four of the summaries'
    Grouping values;
    pthread_mutex_t lock;
    Profile *profiles;
    size_t count;
} DescribeMerger;

static bool open_counters(Operator *base, Scan *scan, Error *error) {
    DescribeMerger *self = (DescribeMerger *)base;
    return grouping_open(&self->names, scan->backend, error) &&
           grouping_open(&self->values, scan->backend, error);
}

static bool consume(Operator *base, Batch *batch, Error *error) {
    DescribeMerger *self = (DescribeMerger *)base;
    return grouping_consume(&self->names, batch, error) &&
           grouping_consume(&self->values, batch, error);
}

static bool fail_on_columns(Error *error) {
    return FAIL(error,
                "--merge: the summaries do not describe the same columns, of the same types; "
                "give all shards the same inputs and options");
}

static bool name_profile(Profile *profile, const Vector *vectors, uint32_t row, Plan *plan,
                         Error *error) {
    const char *texts[VALUE];
    for (size_t i = NAME; i < VALUE; i++)
        TRY((vector_is_valid(&vectors[i], row) || fail_on_columns(error)) &&
            (texts[i] = arena_copy(&plan->arena, vector_text(&vectors[i], row), error)));
    *profile = (Profile){texts[NAME], texts[TYPE], .type = type_of(TYPE_BOOL)};
    for (ProfileDepth depth = PROFILE_NULLS; depth <= PROFILE_NOTHING; depth++)
        profile->depth = strcmp(texts[READ_AS], depth_words[depth]) ? profile->depth : depth;
    return (profile->depth != PROFILE_VALUES || type_parse(texts[READ_AS], &profile->type, error) ||
            fail_on_columns(error)) &&
           profile_open(profile, plan->query->draws_histograms, &plan->arena, error);
}

// With the lock. Every position of every row comes this way, so no later step need check one.
static bool read_names(DescribeMerger *self, const Chunk *groups, Error *error) {
    const Vector *vectors = groups->vectors;
    for (uint32_t row = 0; row < groups->rows; row++) {
        Int128 position = vector_is_valid(vectors, row) ? vector_get(vectors, row).integer : -1;
        TRY((position >= 0 && position < SCHEMA_MAX_COLUMNS) || fail_on_columns(error));
        for (; self->count <= position; self->count++) {
            TRY(ARENA_GROW(&self->plan->arena, self->profiles, self->count, error));
            self->profiles[self->count] = (Profile){0};
        }
        Profile *profile = &self->profiles[position];
        if (vector_is_valid(&vectors[NAME], row))
            TRY(profile->name ? fail_on_columns(error)
                              : name_profile(profile, vectors, row, self->plan, error));
    }
    return true;
}

static bool take_names(void *context, Executor *executor, const Chunk *given, Error *error) {
    DescribeMerger *self = context;
    Chunk groups;
    TRY(fetch_groups(executor, given, &groups, error));
    pthread_mutex_lock(&self->lock);
    bool is_read = read_names(self, &groups, error);
    pthread_mutex_unlock(&self->lock);
    return is_read;
}

static bool parse_values(void *context, size_t number, const Vector *texts, const Vector *counts,
                         Arena *scratch, Error *error) {
    Profile *profile = &((DescribeMerger *)context)->profiles[number];
    if (type_domain(profile->type) == DOMAIN_TEXT)
        return profile_add(profile, texts, counts->data, error);
    Scalar *parsed = ARENA_ZEROED(scratch, Scalar, texts->rows, error);
    TRY(parsed);
    for (uint32_t row = 0; row < texts->rows; row++)
        if (vector_is_valid(texts, row) &&
            !parse_value(profile->type, vector_text(texts, row), &parsed[row]))
            return FAIL(error, "--merge: a value of \"%s\" is no %s; run its shard again",
                        profile->name, profile->type_text);
    Vector values;
    TRY(vector_of_scalars(profile->type, parsed, texts->rows, scratch, &values, error));
    values.validity = texts->validity;
    return profile_add(profile, &values, counts->data, error);
}

static bool take_values(void *context, Executor *executor, const Chunk *given, Error *error) {
    DescribeMerger *self = context;
    Arena scratch = {.memory = executor->arena.memory};
    Chunk groups;
    bool taken =
        fetch_groups(executor, given, &groups, error) &&
        merge_restore_counts(&self->values, &groups, &scratch, &groups.vectors[2], error) &&
        for_each_column(&groups, parse_values, self, &scratch, error);
    arena_free(&scratch);
    return taken;
}

static bool finish(Operator *base, Scan *scan, RowStream **result, Error *error) {
    (void)scan;
    DescribeMerger *self = (DescribeMerger *)base;
    TRY(grouping_visit(&self->names, 0, take_names, self, error));
    for (size_t i = 0; i < self->count; i++)
        TRY(self->profiles[i].name || fail_on_columns(error));
    return grouping_visit(&self->values, 0, take_values, self, error) &&
           profiles_stream(self->profiles, self->count, &self->columns, &self->plan->arena, result,
                           error);
}

static void close_merger(Operator *base) {
    DescribeMerger *self = (DescribeMerger *)base;
    grouping_close(&self->names);
    grouping_close(&self->values);
    for (size_t i = 0; i < self->count; i++)
        profile_close(&self->profiles[i]);
}

static bool bind_groupings(DescribeMerger *self, Error *error) {
    Plan *plan = self->plan;
    const char *of_values[] = {names[POSITION], names[VALUE]};
    for (size_t i = NAME; i <= VALUE; i++)
        TRY(merge_read_as_text(plan, names[i], error));
    TRY(merge_bind_keys(&self->names, (Names){(const char **)names, VALUE}, error) &&
        merge_integers(plan, names[POSITION], error) &&
        merge_bind_keys(&self->values, (Names){of_values, COUNT_OF(of_values)}, error) &&
        merge_add_count(&self->values, names[COUNT], error));
    self->names.flag = self->values.flag = "--describe";
    for (size_t key = 0; key < VALUE; key++)
        TRY(plan_compute(plan, self->names.keys[key], error));
    return true;
}

Operator *merged_describe_bind(Plan *plan, Destinations *destinations, Error *error) {
    (void)destinations;
    static const OperatorOps ops = {
        .open = open_counters, .consume = consume, .finish = finish, .close = close_merger};
    DescribeMerger merger = {{.ops = &ops},
                             plan,
                             .names.plan = plan,
                             .values.plan = plan,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    DescribeMerger *self = PLAN_NEW(plan, merger, error);
    TRY(self && (bind_groupings(self, error) || FAIL_AT(error, "--merge")) &&
        profile_columns(plan->query->draws_histograms, &plan->arena, &plan->result, error));
    self->columns = plan->result;
    return &self->base;
}
