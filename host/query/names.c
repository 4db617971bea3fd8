#include "host/query/names.h"

#include <ctype.h>
#include <strings.h>

bool names_add(Names *names, const char *name, Arena *arena, Error *error) {
    TRY(ARENA_GROW(arena, names->items, names->count, error));
    names->items[names->count++] = name;
    return true;
}

Text trim_spaces(Text text) {
    while (text.size && isspace((unsigned char)text.data[0]))
        text = (Text){text.data + 1, text.size - 1};
    while (text.size && isspace((unsigned char)text.data[text.size - 1]))
        text.size--;
    return text;
}

static bool cut(Text *text, const char *separator, bool from_end, Text *after) {
    size_t length = strlen(separator);
    bool quoted = false;
    for (size_t step = 0; step < text->size; step++) {
        size_t at = from_end ? text->size - 1 - step : step;
        quoted ^= text->data[at] == '"';
        if (quoted || length > text->size - at || memcmp(text->data + at, separator, length) != 0)
            continue;
        *after = (Text){text->data + at + length, text->size - at - length};
        text->size = at;
        return true;
    }
    return false;
}

bool cut_at_first(Text *text, const char *separator, Text *after) {
    return cut(text, separator, false, after);
}

bool cut_at_last(Text *text, const char *separator, Text *after) {
    return cut(text, separator, true, after);
}

bool cut_assignment(const char *text, const char *form, Text *left, const char **right,
                    Error *error) {
    Text after;
    *left = text_of(text);
    if (!cut_at_first(left, "=", &after) || !trim_spaces(*left).size || !trim_spaces(after).size)
        return FAIL(error, "'%.200s' should have the form %s", text, form);
    *right = after.data;
    return true;
}

static bool unquote(char *name, Error *error) {
    char *out = name;
    for (const char *in = name + 1; *in; in++) {
        if (*in == '"' && in[1] != '"') {
            *out = '\0';
            return !in[1] || FAIL(error, "text follows the closing quote of \"%.200s\"", name);
        }
        in += *in == '"';
        *out++ = *in;
    }
    *out = '\0';
    return FAIL(error, "the name \"%.200s has no closing quote", name);
}

const char *parse_column(Text text, Arena *arena, Error *error) {
    char *name = arena_copy(arena, trim_spaces(text), error);
    TRY(name);
    TRY(*name || FAIL(error, "a name or value is missing"));
    TRY(*name != '"' || unquote(name, error));
    return name;
}

bool parse_columns(Text text, Names *names, Arena *arena, Error *error) {
    for (bool more = true; more;) {
        Text item = text;
        more = cut_at_first(&item, ",", &text);
        const char *name = parse_column(item, arena, error);
        TRY(name && names_add(names, name, arena, error));
    }
    return true;
}

bool parse_key_columns(Text text, KeyColumns *columns, Arena *arena, Error *error) {
    if (text_compare(trim_spaces(text), text_of("*")) == 0)
        columns->is_whole_row = true;
    else
        TRY(parse_columns(text, &columns->names, arena, error));
    return !columns->is_whole_row || !columns->names.count ||
           FAIL(error, "'*' is the whole row; give either that or columns");
}

bool parse_unique_rule(const char *text, KeyColumns *columns, Arena *arena, Error *error) {
    Text name = text_of(text), inside, after;
    if (!cut_at_first(&name, "(", &inside) || (name = trim_spaces(name)).size != strlen("unique") ||
        strncasecmp(name.data, "unique", name.size) != 0)
        return true;
    if (!cut_at_first(&inside, ")", &after) || trim_spaces(after).size)
        return FAIL(error, "unique(COL[,COL...]) is a rule by itself, and takes only columns; an "
                           "expression needs a name from --add");
    return parse_key_columns(inside, columns, arena, error);
}

const char *parse_new_name(Text text, Arena *arena, Error *error) {
    const char *name = arena_copy(arena, trim_spaces(text), error);
    TRY(name);
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++)
        TRY(isalnum(*byte) || *byte == '_' || *byte == '-' || !isascii(*byte) ||
            FAIL(error, "'%.200s' before the '=' is no NAME: use letters, digits, '_' and '-'",
                 name));
    return name;
}
