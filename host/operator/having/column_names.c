#include "host/operator/having/column_names.h"

#include <strings.h>

#include "host/base/buffer.h"
#include "host/expr/lexer.h"

// The column whose name the text starts with, and how many bytes that takes; or NULL.
static const char *measure_at(const char *at, const Schema *summary, size_t *size) {
    for (const Field *field = summary->fields; field < summary->fields + summary->count; field++) {
        const char *spelling = strcmp(field->name, "count") == 0 ? "count(*)" : field->name;
        size_t function = strcspn(spelling, "(");
        *size = strlen(spelling);
        if (function && function < *size && spelling[*size - 1] == ')' &&
            strncasecmp(at, spelling, function) == 0 &&
            strncmp(at + function, spelling + function, *size - function) == 0)
            return field->name;
    }
    return NULL;
}

static bool append_quoted(Buffer *out, const char *name, Error *error) {
    TRY(buffer_append(out, "\"", 1, error));
    for (; *name; name++)
        TRY(buffer_append(out, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1, error));
    return buffer_append(out, "\"", 1, error);
}

// A token that cannot be read is left for the parser to point at.
static bool rewrite(const char *at, const Schema *summary, Buffer *out, Error *error) {
    for (Token token; token_read(at, &token, &(Error){0}) && token.kind != TOKEN_END;) {
        size_t size = 0;
        const char *start = token.text.data;
        const char *name = token.kind == TOKEN_WORD ? measure_at(start, summary, &size) : NULL;
        TRY(buffer_append(out, at, (size_t)(start - at) + (name ? 0 : token.text.size), error) &&
            (!name || append_quoted(out, name, error)));
        at = start + (name ? size : token.text.size);
    }
    return buffer_append(out, at, strlen(at) + 1, error);
}

const char *quote_measures(const char *text, const Schema *summary, Arena *arena, Error *error) {
    Buffer out = {.memory = arena->memory};
    const char *quoted =
        rewrite(text, summary, &out, error) ? arena_copy(arena, text_of(out.data), error) : NULL;
    buffer_free(&out);
    return quoted;
}
