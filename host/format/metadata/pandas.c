// The metadata is an object. `index_columns` lists the index's levels, each the name of a column or
// a range. `columns` has an entry for each column, whose dtype pandas converts the values to.
// `column_indexes` says how to turn the columns' names back into numbers or tuples.
#include "host/format/metadata/pandas.h"

#include <strings.h>

#define UNNAMED_JSON "\"" UNNAMED_LABELS "\""

static bool is_range(Json level) {
    return json_equals(json_member(level, "kind"), "range");
}

static bool read_range(Json range, RowLabels *labels) {
    int64_t stop = 0;
    TRY(is_range(range) && json_integer(json_member(range, "start"), &labels->start) &&
        json_integer(json_member(range, "stop"), &stop) &&
        json_integer(json_member(range, "step"), &labels->step) && labels->step);
    Int128 span = (Int128)stop - labels->start, step = labels->step;
    labels->count = (uint64_t)MAX((span + step - (step > 0 ? 1 : -1)) / step, 0);
    return true;
}

static bool is_wanted(const ReadOptions *options, const char *name) {
    for (size_t i = 0; i < options->key_name_count; i++)
        if (strcasecmp(options->key_names[i], name) == 0)
            return true;
    return !options->key_names;
}

bool pandas_add_labels(Reader *reader, const ReadOptions *options, Arena *arena, RowLabels *labels,
                       Error *error) {
    // The index comes first, which spares every input a pass over the entries of its columns.
    Json all = metadata_value(reader->metadata, PANDAS_KEY);
    JsonItems levels = json_items(json_member(all, "index_columns"));
    // A program that filters an Arrow table leaves its range as it was, and pandas then ignores it.
    if (!json_next(&levels) || !read_range(levels.value, labels) ||
        (reader->has_total_rows && reader->total_rows != labels->count))
        return true;
    Field field = {json_content(json_member(levels.value, "name"), arena, error),
                   type_of(TYPE_INT64), .hidden = true, .required = true, .labels_rows = true};
    TRY(field.name);
    if (!*field.name && labels->start == 0 && labels->step == 1)
        return true;
    if (!*field.name || schema_find(&reader->schema, field.name) != NO_COLUMN)
        field.name = UNNAMED_LABELS;
    return !is_wanted(options, field.name) ||
           schema_find(&reader->schema, field.name) != NO_COLUMN ||
           schema_add(&reader->schema, field, arena, error);
}

Statistics pandas_label_statistics(RowLabels labels, uint64_t first_row, uint32_t rows) {
    if (!rows)
        return (Statistics){.has_null_count = true};
    Int128 first = labels.start + (Int128)first_row * labels.step;
    Int128 last = first + (Int128)(rows - 1) * labels.step;
    return (Statistics){.has_bounds = true,
                        .has_null_count = true,
                        .least.integer = MIN(first, last),
                        .greatest.integer = MAX(first, last)};
}

bool pandas_load_labels(RowLabels labels, uint64_t first_row, uint32_t rows, Arena *arena,
                        Vector *vector, Error *error) {
    uint64_t *values = vector_allocate(type_of(TYPE_INT64), rows, arena, vector, error);
    TRY(values);
    for (uint32_t row = 0; row < rows; row++)
        values[row] = (uint64_t)labels.start + (first_row + row) * (uint64_t)labels.step;
    return true;
}

// ---- Revising

typedef struct Index {
    Json levels;
    Json range;  // the one level, if it is a range and the output has its labels as a column
    Json labels; // that column's name
} Index;

static void find_labels(Reviser *reviser, Index *index) {
    JsonItems levels = json_items(index->levels);
    if (!json_next(&levels) || !is_range(levels.value))
        return;
    Json names[] = {json_member(levels.value, "name"), text_of(UNNAMED_JSON)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ColumnFate fate = reviser_fate(reviser, names[i]);
        if (fate.after && fate.before->labels_rows) {
            index->range = levels.value;
            index->labels = names[i];
        }
    }
}

static void put_levels(Reviser *reviser, const Index *index) {
    json_put_literal(&reviser->json, "[");
    for (JsonItems levels = json_items(index->levels); json_next(&levels);) {
        if (levels.value.data == index->range.data)
            json_put(&reviser->json, reviser_name(reviser, index->labels));
        else if (is_range(levels.value)
                     ? reviser->rewrite->same_rows && !reviser->rewrite->drops_labels
                     : reviser_fate(reviser, levels.value).after != NULL)
            json_put(&reviser->json, reviser_name(reviser, levels.value));
    }
    json_put_literal(&reviser->json, "]");
}

// pandas needs an entry for each level of its index. For `object` it goes by the stored type.
static void put_new_entry(Reviser *reviser, Json name, Json stored_name, const Field *field) {
    JsonWriter *json = &reviser->json;
    Type type = field->type;
    if (field->former_name)
        name = stored_name = reviser_name(reviser, stored_name);
    const char *dtype = type.kind == TYPE_INT64     ? "\"int64\""
                        : type.kind == TYPE_FLOAT64 ? "\"float64\""
                                                    : "\"object\"";
    json_put_literal(json, "{\"metadata\":null");
    json_put_member(json, text_of("\"name\""), name.size ? name : text_of("null"));
    json_put_member(json, text_of("\"field_name\""), stored_name);
    json_put_member(json, text_of("\"pandas_type\""), text_of(dtype));
    json_put_member(json, text_of("\"numpy_type\""), text_of(dtype));
    json_put_literal(json, "}");
}

static bool is_level(const Index *index, const char *name) {
    for (JsonItems levels = json_items(index->levels); json_next(&levels);)
        if (json_equals(levels.value, name))
            return true;
    return false;
}

// An `object` may be an extension, such as a period, whose unit another input need not share.
static bool entry_holds(const Rewrite *rewrite, Json entry, ColumnFate fate) {
    Json kind = json_member(entry, "pandas_type");
    if (json_equals(kind, "categorical"))
        return fate.same_origin && rewrite->one_input;
    return json_equals(kind, "object") ? fate.same_origin : fate.same_type;
}

static void put_renamed_entry(Reviser *reviser, Json entry, Json name) {
    json_put_literal(&reviser->json, "{");
    for (JsonItems members = json_items(entry); members.has_keys && json_next(&members);) {
        bool is_name = json_equals(members.key, "name") || json_equals(members.key, "field_name");
        json_put_member(&reviser->json, members.key, is_name ? name : members.value);
    }
    json_put_literal(&reviser->json, "}");
}

static void put_entries(Reviser *reviser, const Index *index, Json entries) {
    json_put_literal(&reviser->json, "[");
    for (JsonItems items = json_items(entries); json_next(&items);) {
        Json entry = items.value, name = json_member(entry, "name");
        Json stored_name = json_member(entry, "field_name");
        stored_name = stored_name.size ? stored_name : name;
        ColumnFate fate = reviser_fate(reviser, stored_name);
        if (!fate.after)
            continue;
        bool holds = entry_holds(reviser->rewrite, entry, fate);
        if (holds && fate.after->former_name)
            put_renamed_entry(reviser, entry, reviser_name(reviser, stored_name));
        else if (holds)
            json_put(&reviser->json, entry);
        else if (is_level(index, fate.before->name))
            put_new_entry(reviser, name, stored_name, fate.after);
    }
    const Field *labels = reviser_fate(reviser, index->labels).after;
    if (labels)
        put_new_entry(reviser, json_member(index->range, "name"), index->labels, labels);
    json_put_literal(&reviser->json, "]");
}

// The name of an added column is text, and would not convert to a number or a tuple.
static bool names_convert(const Rewrite *rewrite, Json column_indexes) {
    JsonItems levels = json_items(column_indexes);
    if (json_next(&levels) && json_equals(json_member(levels.value, "pandas_type"), "unicode") &&
        !json_next(&levels))
        return true;
    TRY(!rewrite->renames);
    for (size_t i = 0; i < rewrite->output->count; i++) {
        const Field *before = column_fate(rewrite, rewrite->output->fields[i].name).before;
        TRY(before && (!before->hidden || before->labels_rows));
    }
    return true;
}

bool pandas_revise(const Rewrite *rewrite, Json given, Text *revised) {
    Reviser reviser = reviser_of(rewrite);
    Index index = {.levels = json_member(given, "index_columns")};
    find_labels(&reviser, &index);
    json_put_literal(&reviser.json, "{");
    for (JsonItems members = json_items(given); json_next(&members);) {
        json_put_key(&reviser.json, members.key);
        if (json_equals(members.key, "index_columns"))
            put_levels(&reviser, &index);
        else if (json_equals(members.key, "columns"))
            put_entries(&reviser, &index, members.value);
        else if (json_equals(members.key, "column_indexes") &&
                 !names_convert(rewrite, members.value))
            json_put_literal(&reviser.json, "[]");
        else
            json_put(&reviser.json, members.value);
    }
    json_put_literal(&reviser.json, "}");
    return json_finish(&reviser.json, rewrite->arena, revised);
}
