// Most pairs are a user's own, and are kept unless the inputs disagree on them. Those that are
// known to describe columns, rows or the file are revised, or dropped when what they describe
// changes.
#include "host/format/metadata/rewrite.h"

#include <ctype.h>

#include "host/format/format.h"
#include "host/format/metadata/geo.h"
#include "host/format/metadata/pandas.h"

static ColumnFate fate_of(const Field *before, const Field *after) {
    bool same_type =
        after && type_equal(before->type, after->type) && before->duration == after->duration;
    return (ColumnFate){before, after, after && !after->has_new_values, same_type,
                        same_type && after->origin.detail &&
                            before->origin.detail == after->origin.detail};
}

static const Field *find_after(const Rewrite *rewrite, const char *name) {
    const Schema *output = rewrite->output;
    size_t column = schema_find(output, name);
    if (column != NO_COLUMN && !output->fields[column].former_name)
        return &output->fields[column];
    for (column = 0; rewrite->renames && column < output->count; column++)
        if (output->fields[column].former_name &&
            strcmp(output->fields[column].former_name, name) == 0)
            return &output->fields[column];
    return NULL;
}

ColumnFate column_fate(const Rewrite *rewrite, const char *name) {
    size_t before = schema_find(rewrite->input, name);
    if (before == NO_COLUMN)
        return (ColumnFate){0};
    return fate_of(&rewrite->input->fields[before], find_after(rewrite, name));
}

static bool is_untouched(const Rewrite *rewrite, const Field *before) {
    size_t column = schema_find(rewrite->output, before->name);
    return column != NO_COLUMN && !rewrite->output->fields[column].former_name &&
           !rewrite->output->fields[column].has_new_values;
}

Reviser reviser_of(const Rewrite *rewrite) {
    return (Reviser){rewrite, {.out.memory = rewrite->arena->memory, .error = rewrite->error}};
}

ColumnFate reviser_fate(Reviser *reviser, Json name) {
    const Rewrite *rewrite = reviser->rewrite;
    const char *content = json_content(name, rewrite->arena, rewrite->error);
    reviser->json.failed |= !content;
    return content && json_is_string(name) ? column_fate(rewrite, content) : (ColumnFate){0};
}

Json reviser_name(Reviser *reviser, Json name) {
    const Field *after = reviser_fate(reviser, name).after;
    if (!after || !after->former_name)
        return name;
    JsonWriter json = reviser_of(reviser->rewrite).json;
    Json renamed;
    json_put_string(&json, after->name);
    if (json_finish(&json, reviser->rewrite->arena, &renamed))
        return renamed;
    reviser->json.failed = true;
    return name;
}

// A reader lists its hidden columns last.
static bool has_same_columns(const Schema *input, const Schema *output) {
    size_t count = output->count;
    TRY(count == input->count || (count < input->count && input->fields[count].hidden));
    for (size_t i = 0; i < count; i++) {
        const Field *before = &input->fields[i], *after = &output->fields[i];
        TRY(!before->hidden && fate_of(before, after).same_origin && !after->has_new_values &&
            before->required == after->required && strcmp(before->name, after->name) == 0);
    }
    return true;
}

Rewrite rewrite_of(const WriteOptions *options, const char *format, Arena *arena, Error *error) {
    static const Schema no_columns = {0};
    const Reader *input = options->first_input;
    bool all_rows = !options->has_other_inputs && options->keeps_all_rows;
    Rewrite rewrite = {.input = input ? &input->schema : &no_columns,
                       .output = options->schema,
                       .same_format = input && strcmp(input->format->name, format) == 0,
                       .same_columns = input && has_same_columns(&input->schema, options->schema),
                       .one_input = !options->has_other_inputs,
                       .same_order = !options->is_reordered,
                       .all_rows = all_rows,
                       .same_rows = all_rows && !options->is_reordered,
                       .all_columns = true,
                       .drops_labels = options->drops_labels,
                       .arena = arena,
                       .error = error};
    for (size_t i = 0; i < rewrite.input->count; i++)
        rewrite.all_columns &=
            rewrite.input->fields[i].hidden || is_untouched(&rewrite, &rewrite.input->fields[i]);
    for (size_t i = 0; i < rewrite.output->count; i++) {
        rewrite.renames |= rewrite.output->fields[i].former_name != NULL;
        rewrite.replaces |= rewrite.output->fields[i].has_new_values;
    }
    return rewrite;
}

// ---- Pairs that are kept whole or not at all

typedef enum Subject {
    ABOUT_FORMAT,  // how this format stores values
    ABOUT_COLUMNS, // which readers may then take from it, and not from the file's own schema
    ABOUT_ORDER,   // which a filter keeps
    ABOUT_ROWS,
    ABOUT_VALUES, // some of which it shows
    ABOUT_BYTES,  // this very file: where things lie in it, or how it was made
} Subject;

// A pattern is matched against the key's letters and digits, in lower case. It may start or end in
// *.
static const struct {
    const char *pattern;
    Subject subject;
} known_keys[] = {
    {"orgapachesparksqlparquetrowmetadata", ABOUT_COLUMNS},
    {"*avroschema", ABOUT_COLUMNS},
    {"icebergschema", ABOUT_COLUMNS},
    {"parquetproto*", ABOUT_COLUMNS},
    {"thriftdescriptor", ABOUT_COLUMNS},
    {"orgapachespark*", ABOUT_FORMAT},
    {"writermodelname", ABOUT_FORMAT},
    {"*sortedby", ABOUT_ORDER},
    {"*sortorder", ABOUT_ORDER},
    {"*sortingcolumns", ABOUT_ORDER},
    {"*numrows", ABOUT_ROWS},
    {"nrows", ABOUT_ROWS},
    {"rows", ABOUT_ROWS},
    {"*totalrows", ABOUT_ROWS},
    {"*rowcount", ABOUT_ROWS},
    {"*numrecords", ABOUT_ROWS},
    {"*recordcount", ABOUT_ROWS},
    // Hudi's least and greatest keys, and its Bloom filter of them.
    {"hoodie*", ABOUT_VALUES},
    {"orgapachehudi*", ABOUT_VALUES},
    // Petastorm's.
    {"datasettoolkitnumrowgroups*", ABOUT_BYTES},
    {"datasettoolkitrowgroupsindex*", ABOUT_BYTES},
    {"contentdefinedchunking", ABOUT_BYTES},
    {"bitfilter*", ABOUT_BYTES},
};

static bool matches(Text letters, const char *pattern) {
    Text fixed = text_of(pattern + (*pattern == '*'));
    bool is_prefix = fixed.data[fixed.size - 1] == '*';
    fixed.size -= is_prefix;
    TRY(letters.size >= fixed.size);
    size_t extra = letters.size - fixed.size;
    return (!extra || is_prefix || *pattern == '*') &&
           memcmp(letters.data + (is_prefix ? 0 : extra), fixed.data, fixed.size) == 0;
}

static bool names_changed_column(const Rewrite *rewrite, Text value) {
    for (size_t i = 0; value.size && i < rewrite->output->count; i++) {
        const Field *field = &rewrite->output->fields[i];
        const char *old = field_source_name(field);
        if ((field->former_name || field->has_new_values) &&
            (memmem(value.data, value.size, old, strlen(old)) ||
             memmem(value.data, value.size, field->name, strlen(field->name))))
            return true;
    }
    return false;
}

static bool is_unchanged(const Rewrite *rewrite, Subject subject, Text value) {
    switch (subject) {
    case ABOUT_FORMAT: return rewrite->same_format;
    case ABOUT_COLUMNS: return rewrite->same_format && rewrite->same_columns;
    case ABOUT_ORDER:
        return rewrite->one_input && rewrite->same_order && !names_changed_column(rewrite, value);
    case ABOUT_ROWS: return rewrite->all_rows;
    case ABOUT_VALUES: return rewrite->all_rows && rewrite->all_columns;
    case ABOUT_BYTES: break;
    }
    return false;
}

// R's attributes are serialised, and so cannot be revised. Some describe rows, as sf's bounds do.
static bool r_attributes_hold(const Rewrite *rewrite, Text value) {
    static const char *const of_rows[] = {"bbox", "row.names", "groups", "sorted"};
    TRY(!rewrite->renames && !rewrite->replaces);
    bool is_whole = rewrite->same_rows && rewrite->all_columns;
    for (size_t i = 0; value.size && !is_whole && i < COUNT_OF(of_rows); i++)
        TRY(!memmem(value.data, value.size, of_rows[i], strlen(of_rows[i])));
    for (size_t i = 0; i < rewrite->output->count; i++) {
        ColumnFate fate = column_fate(rewrite, rewrite->output->fields[i].name);
        TRY(!fate.before || fate.same_type);
    }
    return true;
}

static bool still_holds(const Rewrite *rewrite, Pair pair) {
    // Spark tells the calendar by this version, so it stays even if the inputs differ in it. The
    // Parquet writer corrects it.
    TRY(!pair.is_disputed || text_compare(pair.key, text_of("org.apache.spark.version")) == 0);
    if (text_compare(pair.key, text_of("r")) == 0)
        return r_attributes_hold(rewrite, pair.value);
    char letters[128];
    size_t size = 0;
    for (size_t i = 0; i < pair.key.size && size < sizeof letters; i++)
        if (isalnum((uint8_t)pair.key.data[i]))
            letters[size++] = (char)tolower((uint8_t)pair.key.data[i]);
    for (size_t i = 0; i < COUNT_OF(known_keys); i++)
        if (matches((Text){letters, size}, known_keys[i].pattern))
            return is_unchanged(rewrite, known_keys[i].subject, pair.value);
    return true;
}

// ---- Pairs that are revised

// Hugging Face's `datasets` finds cached results by the fingerprint, and counts rows under `info`.
// Only the features of columns that are as they were stay true.
static bool hugging_face_revise(const Rewrite *rewrite, Json given, Text *revised) {
    Reviser reviser = reviser_of(rewrite);
    json_put_literal(&reviser.json, "{\"info\":{\"features\":{");
    JsonItems features = json_items(json_member(json_member(given, "info"), "features"));
    while (json_next(&features)) {
        ColumnFate fate = reviser_fate(&reviser, features.key);
        if (fate.same_origin && fate.same_values)
            json_put_member(&reviser.json, reviser_name(&reviser, features.key), features.value);
    }
    json_put_literal(&reviser.json, "}}}");
    return json_finish(&reviser.json, rewrite->arena, revised);
}

// Each leaves `revised` empty if nothing true remains.
static const struct {
    const char *key;
    bool (*revise)(const Rewrite *rewrite, Json given, Text *revised);
    bool may_differ; // between inputs, since their columns are compared instead
} revisers[] = {
    {PANDAS_KEY, pandas_revise, true},
    {GEO_KEY, geo_revise, true},
    {"huggingface", hugging_face_revise, false},
};

static bool rewrite_pair(const Rewrite *rewrite, Pair *pair, bool *is_kept) {
    size_t i = 0;
    while (i < COUNT_OF(revisers) && text_compare(pair->key, text_of(revisers[i].key)) != 0)
        i++;
    if (i == COUNT_OF(revisers) ||
        (rewrite->same_rows && rewrite->same_columns && !rewrite->drops_labels)) {
        *is_kept = still_holds(rewrite, *pair);
        return true;
    }
    Json given = json_parse(pair->value);
    Text revised = {0};
    if (json_is_object(given) && (revisers[i].may_differ || !pair->is_disputed))
        TRY(revisers[i].revise(rewrite, given, &revised));
    *is_kept = revised.size;
    if (!json_differs_only_in_spaces(given, revised))
        pair->value = revised;
    return true;
}

bool rewrite_metadata(const Rewrite *rewrite, Metadata given, Metadata *kept) {
    *kept = (Metadata){0};
    for (size_t i = 0; i < given.count; i++) {
        Pair pair = given.pairs[i];
        bool is_kept = false;
        TRY(rewrite_pair(rewrite, &pair, &is_kept) &&
            (!is_kept || metadata_add(kept, pair, rewrite->arena, rewrite->error)));
    }
    return true;
}

bool rewrite_table_metadata(const Rewrite *rewrite, const WriteOptions *options, Metadata *kept) {
    const Reader *input = options->first_input;
    TRY(rewrite_metadata(rewrite, input ? input->metadata : (Metadata){0}, kept));
    for (size_t i = 0; i < options->own_metadata.count; i++)
        TRY(metadata_add(kept, options->own_metadata.pairs[i], rewrite->arena, rewrite->error));
    return true;
}
