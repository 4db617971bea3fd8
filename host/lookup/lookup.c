// Which of a key file's columns are its keys, and which it adds.
#include "host/lookup/lookup.h"

#include "host/expr/bind.h"
#include "host/expr/time_literal.h"
#include "host/lookup/key_conversion.h"
#include "host/lookup/key_table.h"

// A guess at a line of a text file of keys.
enum { BYTES_PER_TEXT_KEY = 16 };

static Match match_of(const Step *step) {
    if (step->kind == STEP_LOOKUP)
        return MATCH_EQUAL;
    return step->kind == STEP_ASOF || step->kind == STEP_BUCKET ? MATCH_FLOOR : MATCH_MEMBER;
}

bool lookup_blame_needles(const Lookup *lookup, Error *error) {
    if (lookup->has_provisional_needle && lookup->repeatable && error->kind == ERROR_FINAL)
        error->kind = ERROR_TYPE_MISMATCH;
    return false;
}

bool lookup_fail_reading(const Lookup *lookup, Error *error) {
    if (error->suggests_flag)
        error_append(error,
                     " (flags do not apply to a key file, so convert it first: bitfilter FLAGS %s "
                     "-o keys.col, with --no-header if it has none)",
                     lookup->path);
    return false;
}

// An edge without an offset is read in the needle's zone.
static bool check_zone_of_edges(const Step *step, Field needle, Error *error) {
    Moment edge;
    for (size_t i = 0; needle.zone_conflict && i < step->edges.count; i++)
        if (parse_time_literal(text_of(step->edges.items[i]), &edge) && !edge.has_offset)
            return FAIL(error, "%s", needle.zone_conflict);
    return true;
}

static bool open_buckets(Lookup *lookup, const Step *step, Field needle, Error *error) {
    Arena *arena = &lookup->arena;
    size_t reachable = 0;
    TRY(check_zone_of_edges(step, needle, error));
    TRY((lookup->edges = ARENA_ZEROED(arena, Scalar, step->edges.count + 1, error)) &&
        (lookup->columns = ARENA_ZEROED(arena, LookupColumn, 1, error)) &&
        (bind_bucket_edges(step->edges.items, step->edges.count, needle.type, &lookup->zones, arena,
                           lookup->edges + 1, &reachable, error) ||
         lookup_blame_needles(lookup, error)));
    // The first bucket starts at the least of all values.
    if (type_domain(needle.type) == DOMAIN_REAL)
        lookup->edges[0].real = -INFINITY;
    else if (type_domain(needle.type) == DOMAIN_INTEGER)
        lookup->edges[0].integer = type_least(needle.type);
    lookup->estimated_keys = reachable + 1;
    lookup->column_count = 1;
    lookup->columns[0].field.type = type_of(TYPE_INT32);
    return (lookup->columns[0].field.name = arena_format(arena, error, "%s_bucket", needle.name));
}

static bool find_key(const Lookup *lookup, const char *given, const char *needle, size_t *column,
                     Error *error) {
    const Schema *schema = &lookup->dataset->schema;
    if (given)
        return schema_resolve(schema, given, column, error);
    if (schema_resolve(schema, needle, column, error))
        return true;
    *column = 0;
    if (lookup->dataset->stored_column_count == 1 && lookup->table.key_count == 1)
        return true;
    if (schema->count == 1)
        return FAIL(error, "it has one column, but the key has %u", lookup->table.key_count);
    bool is_compound = lookup->table.key_count > 1;
    error_append(error, "%s name %s, as in %s:%s",
                 strchr(error->message, '\0')[-1] == '?' ? " If not," : ";",
                 is_compound ? "each key" : "its column of keys", lookup->path,
                 is_compound ? "KEY,KEY" : "KEY");
    if (lookup->dataset->has_text)
        error_append(error,
                     " (a file of several columns must start with its header, with no title above; "
                     "if each line is one key, put it in double quotes)");
    return false;
}

// Its keys would be NULL and match nothing, so an erasure would miss them.
static bool check_key_is_in_every_file(const Dataset *dataset, size_t column, Error *error) {
    for (size_t i = 0; i < dataset->input_count; i++)
        if (!input_has_column(&dataset->inputs[i], column))
            return FAIL(error, "%s has no column \"%s\", which holds the keys of the other files",
                        dataset->inputs[i].name, dataset->schema.fields[column].name);
    return true;
}

// A date or wall time is matched with an instant in the instant's zone.
static bool check_zone_beside(const Field *field, Type other, Error *error) {
    bool needs_zone = !other.label && (type_is_temporal(other) || other.kind == TYPE_STRING);
    return !field->zone_conflict || !needs_zone || FAIL(error, "%s", field->zone_conflict);
}

static bool suit_key(Lookup *lookup, size_t column, Field needle, Error *error) {
    Dataset *dataset = lookup->dataset;
    Field *key = &dataset->schema.fields[column];
    if (key->conflict)
        return FAIL(error, "%s", key->conflict);
    TRY(check_zone_beside(&needle, key->type, error) && check_zone_beside(key, needle.type, error));
    // A time in a path keeps its own type, so that it is converted in the right zone.
    bool is_path_time = column >= dataset->stored_column_count && type_is_temporal(key->type) &&
                        type_is_temporal(needle.type);
    if (!dataset->typed_by[column] && needle.type.kind != TYPE_NULL && !is_path_time) {
        TRY(dataset_declare_type(dataset, column, needle.type, error));
        key->zone_conflict = needle.zone_conflict; // for a later row without an offset
        return true;
    }
    if (key_type_suits(key->type, needle.type))
        return true;
    error_set(error, "its column \"%s\" is %s, which cannot be compared with %s%s%s", key->name,
              type_name(key->type).text, type_name(needle.type).text, needle.hint ? ": " : "",
              needle.hint ? needle.hint : "");
    return lookup_blame_needles(lookup, error);
}

static bool choose_keys(Lookup *lookup, const Step *step, const Field *needles, bool *is_key,
                        Error *error) {
    size_t keys = lookup->table.key_count;
    for (size_t i = 0; i < keys + lookup->has_ends; i++) {
        const char *given = i == keys          ? step->end_key
                            : step->keys.count ? step->keys.items[i]
                                               : NULL;
        Field needle = needles[MIN(i, keys - 1)];
        size_t column = 0;
        TRY(find_key(lookup, given, needle.name, &column, error));
        if (is_key[column])
            return FAIL(error, "its column \"%s\" is named twice as a key",
                        lookup->dataset->schema.fields[column].name);
        TRY(check_key_is_in_every_file(lookup->dataset, column, error) &&
            suit_key(lookup, column, needle, error));
        TRY(find_key_zone(lookup->dataset->schema.fields[column].type, needle.type, &lookup->zones,
                          &lookup->key_zones[i], error));
        is_key[column] = true;
        lookup->key_columns[i] = column;
    }
    return true;
}

static bool add_column(Lookup *lookup, size_t source, Field field, Error *error) {
    TRY(ARENA_GROW(&lookup->arena, lookup->columns, lookup->column_count, error));
    lookup->columns[lookup->column_count++] = (LookupColumn){.field = field, .source = source};
    return true;
}

// A struct brings its leaves.
static bool take_column(Lookup *lookup, NewName taken, Error *error) {
    const Schema *schema = &lookup->dataset->schema;
    size_t source = 0;
    TRY(schema_resolve(schema, taken.column, &source, error) || FAIL_AT(error, "--take"));
    Field field = schema->fields[source];
    const char *own_name = field.name;
    field.name = taken.name ? taken.name : own_name;
    field.hidden = field.labels_rows = false;
    TRY(add_column(lookup, source, field, error));
    for (size_t column = 0; field.type.kind == TYPE_OPAQUE && column < schema->count; column++) {
        Field leaf = schema->fields[column];
        TRY(!field_is_leaf_of(&leaf, own_name) ||
            ((leaf.name = arena_format(&lookup->arena, error, "%s%s", field.name,
                                       leaf.name + strlen(own_name))) &&
             add_column(lookup, column, leaf, error)));
    }
    return true;
}

static bool choose_columns(Lookup *lookup, const Step *step, const Field *needles, Error *error) {
    const Schema *schema = &lookup->dataset->schema;
    size_t keys = lookup->table.key_count;
    bool is_set = lookup->table.match == MATCH_MEMBER;
    bool *is_key = ARENA_ZEROED(&lookup->arena, bool, schema->count, error);
    TRY(is_key && (lookup->key_columns = ARENA_ZEROED(&lookup->arena, size_t, keys + 1, error)) &&
        (lookup->key_zones = ARENA_ZEROED(&lookup->arena, const Zone *, keys + 1, error)));
    lookup->has_ends = step->end_key != NULL;
    TRY(choose_keys(lookup, step, needles, is_key, error));
    for (size_t i = 0; i < step->taken.count; i++)
        TRY(take_column(lookup, step->taken.items[i], error));
    for (size_t column = 0; !is_set && !step->taken.count && column < schema->count; column++)
        TRY(is_key[column] || add_column(lookup, column, schema->fields[column], error));
    return is_set || lookup->column_count ||
           FAIL(error, "it has no column to add beside its key; --in tests for membership");
}

static bool open_key_file(Lookup *lookup, const Step *step, const Field *needles,
                          const ReadOptions *options, Error *error) {
    // A header names the key, or the column that is looked for.
    size_t count = 0;
    const char **names =
        ARENA_ARRAY(&lookup->arena, const char *, 2 * lookup->table.key_count, error);
    TRY(names);
    for (size_t i = 0; i < step->keys.count; i++)
        names[count++] = step->keys.items[i];
    for (size_t i = 0; i < lookup->table.key_count; i++)
        names[count++] = needles[i].name;
    ReadOptions own = {.key_names = names,
                       .key_name_count = count,
                       .zones = options->zones,
                       .late_columns = match_of(step) == MATCH_MEMBER ? LATE_COLUMNS_AWAITED
                                                                      : LATE_COLUMNS_REFUSED,
                       .infer_from_all_rows = options->infer_from_all_rows,
                       .threads = options->threads,
                       .memory = options->memory,
                       .notes = options->notes,
                       .given = options->given,
                       .catalog = options->catalog};
    lookup->path = step->path;
    TRY((lookup->dataset = dataset_open((Names){&lookup->path, 1}, (Names){0}, &own, error)) ||
        lookup_fail_reading(lookup, error));
    const Dataset *dataset = lookup->dataset;
    lookup->repeatable = dataset->repeatable;
    lookup->estimated_keys =
        dataset->has_total_rows ? dataset->total_rows : dataset->total_bytes / BYTES_PER_TEXT_KEY;
    if (choose_columns(lookup, step, needles, error))
        return true;
    if (error->kind == ERROR_UNKNOWN_COLUMN)
        error->kind = dataset->has_open_schema ? ERROR_TYPE_MISMATCH : ERROR_FINAL;
    return FAIL_AT(error, "%s", lookup->path);
}

static bool check_has_order(const Field *needle, Error *error) {
    Type type = needle->type;
    return type_is_number(type) || type_is_temporal(type) || type.kind == TYPE_IPV4 ||
           type.kind == TYPE_NULL ||
           FAIL(error,
                "\"%s\" is %s%s%s%s, but must be a number or a time; for dotted addresses, pass "
                "--type %s=ipv4",
                needle->name, type_name(type).text, needle->hint ? " (" : "",
                needle->hint ? needle->hint : "", needle->hint ? ")" : "", needle->name);
}

static bool start_lookup(Lookup *lookup, const Step *step, const Field *needles, size_t count,
                         const ReadOptions *options, Error *error) {
    TRY(step->kind != STEP_ASOF || check_has_order(&needles[count - 1], error));
    TRY((lookup->needles = ARENA_ARRAY(&lookup->arena, Type, count, error)) &&
        (lookup->needle_fields = ARENA_ARRAY(&lookup->arena, Field, count, error)));
    for (size_t i = 0; i < count; i++) {
        lookup->needle_fields[i] = needles[i];
        lookup->needles[i] = needles[i].type;
        lookup->has_provisional_needle |= needles[i].provisional;
    }
    lookup->table = (KeyTable){.match = match_of(step), .key_count = (uint32_t)count};
    key_table_start(&lookup->table, lookup->needles);
    return step->kind == STEP_BUCKET ? open_buckets(lookup, step, needles[0], error)
                                     : open_key_file(lookup, step, needles, options, error);
}

Lookup *lookup_open(const Step *step, const Field *needles, size_t needle_count,
                    const ReadOptions *options, Error *error) {
    Arena arena = {.memory = options->memory};
    Lookup *lookup = ARENA_ARRAY(&arena, Lookup, 1, error);
    TRY(lookup);
    *lookup = (Lookup){.repeatable = true, .step = step, .arena = arena};
    lookup->zones = (Zones){.options = options->zones, .arena = &lookup->arena};
    if (start_lookup(lookup, step, needles, needle_count, options, error))
        return lookup;
    lookup_close(lookup);
    return NULL;
}

Lookup *lookup_open_again(const Lookup *lookup, const ReadOptions *options, Error *error) {
    Lookup *again =
        lookup_open(lookup->step, lookup->needle_fields, lookup->table.key_count, options, error);
    TRY(again);
    again->nulls_are_equal = lookup->nulls_are_equal;
    for (size_t i = 0; i < MIN(again->column_count, lookup->column_count); i++)
        again->columns[i].used = lookup->columns[i].used;
    return again;
}

// Text must be parsed whole to settle its types, and a key that does not parse is always an error.
bool lookup_can_be_partial(const Lookup *lookup) {
    const Dataset *file = lookup->dataset;
    TRY(lookup->table.match != MATCH_FLOOR && file->repeatable && !file->has_text &&
        file->has_total_rows && file->total_rows <= INT32_MAX);
    for (size_t key = 0; key < lookup->table.key_count; key++) {
        size_t column = lookup->key_columns[key];
        TRY(!file->declared[column] &&
            (type_domain(file->schema.fields[column].type) == DOMAIN_TEXT) ==
                (type_domain(lookup->needles[key]) == DOMAIN_TEXT));
    }
    return true;
}

// A reader gives a lone column without a header the very name that it was asked for.
static bool lacks_header(const Dataset *dataset) {
    const Reader *reader = dataset->inputs[0].reader;
    return reader && reader->schema.count == 1 &&
           reader->schema.fields[0].name == dataset->options.key_names[0];
}

// A needle's name can pick the file's column, and decide whether its first line is a header.
bool lookup_has_same_keys(const Lookup *a, const Lookup *b) {
    assert(a->step == b->step && a->table.key_count == 1);
    const Field *needle = a->needle_fields, *other = b->needle_fields;
    TRY(type_equal(needle->type, other->type) && !needle->zone_conflict && !other->zone_conflict);
    if (strcmp(needle->name, other->name) == 0)
        return true;
    const Field *key = &a->dataset->schema.fields[a->key_columns[0]];
    const Field *other_key = &b->dataset->schema.fields[b->key_columns[0]];
    TRY(!a->dataset->has_text || a->dataset->input_count == 1);
    return a->key_columns[0] == b->key_columns[0] && type_equal(key->type, other_key->type) &&
           (strcmp(key->name, other_key->name) == 0 ||
            (lacks_header(a->dataset) && lacks_header(b->dataset)));
}

void lookup_close_file(Lookup *lookup) {
    dataset_close(lookup->dataset);
    lookup->dataset = NULL;
}

void lookup_close(Lookup *lookup) {
    if (lookup->index && !lookup->is_borrowed)
        lookup->backend->ops->close_index(lookup->index);
    lookup_close_file(lookup);
    Arena arena = lookup->arena;
    arena_free(&arena);
}
