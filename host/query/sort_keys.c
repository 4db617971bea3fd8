#include "host/query/sort_keys.h"

#include "host/expr/excerpt.h"
#include "host/expr/lexer.h"

// One key's text, and its last tokens.
typedef struct KeyTokens {
    const char *start;
    Token before_last;
    Token last;
    Token end; // a comma, or the end of the text
} KeyTokens;

static const char *token_end(Token token) {
    return token.text.data + token.text.size;
}

static bool read_key(const char *at, KeyTokens *key, Error *error) {
    *key = (KeyTokens){.start = at};
    for (int depth = 0;; at = token_end(key->end)) {
        TRY(token_read(at, &key->end, error));
        if (key->end.kind == TOKEN_END || (depth <= 0 && token_is(key->end, ",")))
            return key->last.kind != TOKEN_END ||
                   FAIL(error, "expected a column or an expression to sort by");
        depth += token_is(key->end, "(") - token_is(key->end, ")");
        if (key->last.kind == TOKEN_END)
            key->start = key->end.text.data;
        key->before_last = key->last;
        key->last = key->end;
    }
}

// A column may be called `desc` too, alone or after an operator.
static bool ends_in_direction(const KeyTokens *key) {
    Token before = key->before_last;
    return (token_is(key->last, "ASC") || token_is(key->last, "DESC")) &&
           before.kind != TOKEN_END && (before.kind != TOKEN_SIGN || token_is(before, ")"));
}

static bool add_key(const KeyTokens *key, SortKeys *keys, Arena *arena, Error *error) {
    if (token_is(key->before_last, "NULLS") &&
        (token_is(key->last, "FIRST") || token_is(key->last, "LAST")))
        return FAIL(error, "NULL always comes last; to put it first, write 'x IS NULL DESC, x'");
    if (keys->count == MOST_SORT_KEYS)
        return FAIL(error, "a sort takes at most %d keys", MOST_SORT_KEYS);
    bool has_direction = ends_in_direction(key);
    const char *end = token_end(has_direction ? key->before_last : key->last);
    SortKey added = {arena_copy(arena, (Text){key->start, (size_t)(end - key->start)}, error),
                     has_direction && token_is(key->last, "DESC")};
    TRY(added.text && ARENA_GROW(arena, keys->items, keys->count, error));
    keys->items[keys->count++] = added;
    return true;
}

bool parse_sort_keys(const char *text, SortKeys *keys, Arena *arena, Error *error) {
    KeyTokens key;
    for (const char *at = text;; at = token_end(key.end)) {
        if (!read_key(at, &key, error)) {
            error_point_at(error, text, key.end.text.data);
            return false;
        }
        TRY(add_key(&key, keys, arena, error));
        if (key.end.kind == TOKEN_END)
            return true;
    }
}
