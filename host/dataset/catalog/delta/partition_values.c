#include "host/dataset/catalog/delta/partition_values.h"

#include <strings.h>

#include "host/table/value_parse.h"

// Spark writes a binary value as a string of its bytes, and delta-rs spells out `\u00XX` for each.
static bool unescape_bytes(Text *text, Arena *arena, Error *error) {
    static const char prefix[] = "\\u00";
    const size_t prefix_size = strlen(prefix), step = prefix_size + 2;
    if (text->size % step)
        return true;
    char *bytes = arena_zeroed(arena, text->size / step + 1, 1, error);
    TRY(bytes);
    for (size_t at = 0; at < text->size; at += step)
        if (memcmp(text->data + at, prefix, prefix_size) != 0 ||
            !parse_hex((Text){text->data + at + prefix_size, 2}, bytes + at / step))
            return true;
    *text = (Text){bytes, text->size / step};
    return true;
}

static bool parse_one(Json json, const Field *field, Arena *arena, PathValue *value, Error *error) {
    *value = (PathValue){.key = field->name, .column = NO_COLUMN};
    Text text;
    TRY(json_text(json, arena, &text, error));
    // The protocol asks for strings, but a bare number has only one reading.
    if (json.size && !json_is_string(json) && text_compare(json, text_of("null")) != 0)
        TRY((text = (Text){arena_copy(arena, json, error), json.size}).data);
    if (text.size)
        value->text = text;
    TRY(!text.size || field->type.kind != TYPE_BINARY ||
        unescape_bytes(&value->text, arena, error));
    return hive_parse(value, field->type) ||
           FAIL(error, "the log gives \"%s\" the value '%.200s', which is no %s", field->name,
                text.data, type_name(field->type).text);
}

// Delta's names are the same in any letter case.
static Json find_value(Json values, const char *name) {
    Json exact = json_member(values, name);
    size_t size = strlen(name);
    for (JsonItems member = json_items(values); !exact.size && json_next(&member);)
        if (member.key.size == size + strlen("\"\"") &&
            strncasecmp(member.key.data + 1, name, size) == 0)
            return member.value;
    return exact;
}

const PathValue *partition_values_parse(Json values, const DeltaSchema *table, Arena *arena,
                                        Error *error) {
    PathValue *parsed = ARENA_ARRAY(arena, PathValue, table->partition_count, error);
    TRY(parsed);
    for (size_t i = 0; i < table->partition_count; i++) {
        size_t column = table->partition_columns[i];
        TRY(parse_one(find_value(values, table->places[column].field->stored_name),
                      &table->schema.fields[column], arena, &parsed[i], error));
    }
    return parsed;
}
