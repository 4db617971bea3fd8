// Each key of the rows is a column, and each key inside their objects a hidden one. A key's scalars
// give it a type as those of delimited text do (text/signs.h). If it has only objects or only
// arrays, it is a struct or a list of what lies below it, and if it has a mix, text.
#include "host/format/jsonl/inference.h"

#include "host/format/jsonl/evidence.h"
#include "host/format/text/full_scan.h"
#include "host/table/nested/type.h"

#include <stdlib.h>

// ---- Evidence

// Makes a tree of the passage's own keys.
static bool examine_passage(const JsonPassage *source, uint64_t block, const ReadOptions *options,
                            Arena *arena, JsonKeys *keys, Error *error) {
    JsonRows rows;
    return json_keys_open(keys, arena, error) &&
           json_rows_find(source,
                          (RowSearch){keys, .learns = true, .places_all = true, .options = options},
                          arena, &rows, error) &&
           json_gather_evidence(keys, &rows, block, json_value_syntax(options), arena, error);
}

static bool examine_prefix(JsonReader *reader, Arena *scratch, Error *error) {
    Buffer *prefix = &reader->prefix;
    JsonPassage source = {.passage = {.text = {prefix->data, prefix->size}, .first_line = 1},
                          .spans_lines = reader->splitter.spans_lines};
    if (reader->input.has_ended)
        json_passage_close(&source, prefix->data, prefix->size);
    else
        source.passage.text.size =
            json_rows_size(source.passage.text, source.spans_lines, &(JsonNesting){0});
    JsonKeys keys;
    return examine_passage(&source, 0, reader->options, scratch, &keys, error) &&
           json_merge_evidence(&reader->keys, &keys, scratch, error);
}

typedef struct KeyScan {
    JsonReader *reader;
    pthread_mutex_t merging;
} KeyScan;

static bool examine_part(void *context, Part *part, Error *error) {
    KeyScan *scan = context;
    const ReadOptions *options = scan->reader->options;
    JsonKeys keys;
    JsonPassage source;
    TRY(json_part_split(part, &source, error) &&
        examine_passage(&source, part->number, options, part->arena, &keys, error));
    pthread_mutex_lock(&scan->merging);
    bool is_merged = json_merge_evidence(&scan->reader->keys, &keys, part->arena, error);
    pthread_mutex_unlock(&scan->merging);
    return is_merged;
}

static bool examine_source(void *reader, Source *source, const ReadOptions *options, Error *error) {
    JsonReader *second = jsonl_open_untyped(source, options, error);
    TRY(second);
    KeyScan scan = {reader, PTHREAD_MUTEX_INITIALIZER};
    bool examined = examine_parts(&second->base, options, examine_part, &scan, error);
    second->base.ops->close(&second->base);
    return examined;
}

// ---- Types

static void infer_scalar_type(JsonKey *key, ValueSyntax syntax, bool is_final) {
    TextColumn *column = &key->column;
    if (key->kinds & (KIND_OBJECT | KIND_ARRAY)) {
        column->evidence.signs.ruled_out = ALL_READINGS;
        column->evidence.signs.seen |= SEEN_VALUE;
        example_keep_earlier(&column->evidence.no_type, &key->first_container);
    }
    column->looks_typed = 2 * key->sample.typed > key->sample.values;
    // Unlike the `""` of delimited text, JSON's is a string from the start.
    column->is_final = true;
    column_infer(column, syntax, true);
    column->is_final = is_final;
}

// An object that never has a key stays text, since Parquet has no struct without fields.
static bool is_nested(const JsonKey *key) {
    return !key->column.is_declared &&
           (key->kinds == KIND_ARRAY ||
            (key->kinds == KIND_OBJECT && key->first_child != KEY_UNLISTED));
}

static bool describe_key(const JsonKeys *keys, KeyId id, Arena *arena, NestedType *node,
                         Error *error) {
    const JsonKey *key = &keys->items[id];
    node->name = key->own;
    if (!is_nested(key)) {
        node->type = key->column.type;
        return true;
    }
    if (key->kinds == KIND_ARRAY)
        return nested_branch(node, NESTED_LIST, 1, arena, error) &&
               (key->element == KEY_UNLISTED ||
                describe_key(keys, key->element, arena, node->children, error));
    size_t count = 0;
    for (id = key->first_child; id != KEY_UNLISTED; id = keys->items[id].next_sibling)
        count++;
    TRY(nested_branch(node, NESTED_STRUCT, count, arena, error));
    NestedType *child = node->children;
    for (id = key->first_child; id != KEY_UNLISTED; id = keys->items[id].next_sibling)
        TRY(describe_key(keys, id, arena, child++, error));
    return true;
}

static bool infer_nested_type(JsonReader *reader, size_t column, Arena *scratch, Error *error) {
    KeyId id = reader->column_keys[column];
    JsonKey *key = &reader->keys.items[id];
    if (!is_nested(key))
        return true;
    ArenaMark mark = arena_mark(scratch);
    NestedType root = {0};
    TRY(describe_key(&reader->keys, id, scratch, &root, error) &&
        nested_type_make(&root, NULL, &reader->arena, &key->column.type, error));
    arena_rewind(scratch, mark);
    Field *field = &reader->base.schema.fields[column];
    *field = (Field){.name = field->name,
                     .type = key->column.type,
                     .hidden = field->hidden,
                     .provisional = !key->column.is_final};
    return true;
}

// ---- Columns

static int compare_places(const void *a, const void *b, void *keys) {
    const JsonKey *items = ((const JsonKeys *)keys)->items;
    uint64_t left = items[*(const KeyId *)a].first_place;
    uint64_t right = items[*(const KeyId *)b].first_place;
    return (left > right) - (left < right);
}

// The keys in the order of their first values, in which it also links each object's.
static KeyId *order_keys(JsonKeys *keys, Arena *scratch, Error *error) {
    uint32_t count = keys->count - KEY_FIRST;
    KeyId *order = ARENA_ARRAY(scratch, KeyId, count, error);
    TRY(order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = KEY_FIRST + i;
    qsort_r(order, count, sizeof *order, compare_places, keys);
    for (uint32_t i = count; i--;) {
        JsonKey *key = &keys->items[order[i]], *parent = &keys->items[key->parent];
        if (parent->element == order[i])
            continue;
        key->next_sibling = parent->first_child;
        parent->first_child = order[i];
    }
    return order;
}

static bool add_field(JsonReader *reader, KeyId id, Error *error) {
    Schema *schema = &reader->base.schema;
    JsonKey *key = &reader->keys.items[id];
    key->is_column = key->parent == KEY_ROOT;
    Field field = {.name = key->name.data, .hidden = !key->is_column};
    TRY(column_describe(&key->column, json_value_syntax(reader->options), &reader->arena, &field,
                        error) &&
        ARENA_GROW(&reader->arena, reader->column_keys, schema->count, error));
    reader->column_keys[schema->count] = id;
    return schema_add(schema, field, &reader->arena, error);
}

static bool settle_columns(JsonReader *reader, Arena *scratch, Error *error) {
    const ReadOptions *options = reader->options;
    JsonKeys *keys = &reader->keys;
    Schema *schema = &reader->base.schema;
    const KeyId *order = order_keys(keys, scratch, error);
    TRY(order);
    for (KeyId id = KEY_FIRST; id < keys->count; id++)
        infer_scalar_type(&keys->items[id], json_value_syntax(options),
                          !reader->base.has_open_schema);
    for (int hidden = 0; hidden < 2; hidden++)
        for (const KeyId *id = order; id < order + keys->count - KEY_FIRST; id++)
            if (!keys->items[*id].is_in_array && (keys->items[*id].parent != KEY_ROOT) == hidden)
                TRY(add_field(reader, *id, error));
    adopt_declared_types(&reader->base, options);
    for (size_t column = 0; column < schema->count; column++)
        TRY(infer_nested_type(reader, column, scratch, error));
    return true;
}

bool json_infer_columns(JsonReader *reader, Error *error) {
    const ReadOptions *options = reader->options;
    Source *source = reader->input.source;
    bool examines_all = !reader->input.has_ended && source_is_repeatable(source) &&
                        (options->infer_from_all_rows || options->late_columns);
    reader->base.has_open_schema = !reader->input.has_ended && !examines_all;
    Arena scratch = {.memory = options->memory};
    bool is_inferred = json_keys_open(&reader->keys, &reader->arena, error) &&
                       (examines_all ? examine_again(source, options, examine_source, reader, error)
                                     : examine_prefix(reader, &scratch, error)) &&
                       settle_columns(reader, &scratch, error);
    arena_free(&scratch);
    return is_inferred;
}
