#include "host/expr/lexer.h"

#include <strings.h>

#include "host/expr/number.h"

// A sign comes before any that it starts with.
static const char *const SIGNS[] = {"==", "!=", "<>", "<=", ">=", "&&", "||", "!~", "=", "<", ">",
                                    "!",  "~",  "+",  "-",  "*",  "/",  "%",  "&",  "(", ")", ","};

// What people bring from other languages and from word processors.
static const struct {
    const char *text;
    const char *fix;
} STRAYS[] = {
    {"|", "write OR or ||"},
    {"`", "a column's name goes in double quotes"},
    {"[", "a list goes in parentheses, and a column's name in double quotes"},
    {"=>", "write >="},
    {"=<", "write <="},
    {"=~", "write ~"},
    {"::", "write CAST(x AS type)"},
    {"\u2018", "text goes in straight single quotes"},
    {"\u2019", "text goes in straight single quotes"},
    {"\u201C", "text goes in straight single quotes, and a column's name in double ones"},
    {"#", "a comment needs a line of its own, and a column's name that holds signs goes in double "
          "quotes"},
    {";", "leave it out, and join conditions with AND"},
};

// The dot is for a struct's leaves.
static bool is_in_word(char c) {
    char lower = c | ' ';
    return (lower >= 'a' && lower <= 'z') || is_digit(c) || c == '_' || c == '.' || c & 0x80;
}

static size_t word_size(const char *at) {
    size_t size = 0;
    while (is_in_word(at[size]))
        size++;
    return size;
}

static size_t number_size(const char *at) {
    size_t size = word_size(at);
    bool hexadecimal = (at[1] | ' ') == 'x';
    if (!hexadecimal && (at[size - 1] | ' ') == 'e' && (at[size] == '+' || at[size] == '-'))
        size += 1 + word_size(at + size + 1);
    if (at[size] == ':' && is_digit(at[size + 1])) // a zone in a type, such as +05:30
        size += 1 + word_size(at + size + 1);
    return size;
}

static bool read_quoted(const char *at, Token *token, Error *error) {
    const char *end = at + 1;
    while ((end = strchr(end, *at)) && end[1] == *at)
        end += 2;
    if (!end)
        return FAIL(error, "this %c is never closed; inside quotes, write one as %c%c", *at, *at,
                    *at);
    *token = (Token){*at == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING, {at, (size_t)(end + 1 - at)}};
    return true;
}

bool token_read(const char *at, Token *token, Error *error) {
    at += strspn(at, " \t\r\n\f\v");
    *token = (Token){TOKEN_END, {at, 0}};
    if (!*at)
        return true;
    if (*at == '\'' || *at == '"')
        return read_quoted(at, token, error);
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        *token = (Token){TOKEN_NUMBER, {at, number_size(at)}};
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(STRAYS); i++)
        if (string_starts_with(at, STRAYS[i].text) && !string_starts_with(at, "||"))
            return FAIL(error, "unexpected %s; %s", STRAYS[i].text, STRAYS[i].fix);
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++)
        if (string_starts_with(at, SIGNS[i])) {
            *token = (Token){TOKEN_SIGN, {at, strlen(SIGNS[i])}};
            return true;
        }
    *token = (Token){TOKEN_WORD, {at, word_size(at)}};
    return token->text.size ||
           FAIL(error, "unexpected character; text goes in single quotes, and a column's name "
                       "that holds signs in double quotes");
}

bool token_is(Token token, const char *spelling) {
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SIGN) &&
           token.text.size == strlen(spelling) &&
           strncasecmp(token.text.data, spelling, token.text.size) == 0;
}

Token token_as_label(Token token) {
    if (token.kind != TOKEN_WORD && token.kind != TOKEN_NUMBER)
        return token;
    token.kind = TOKEN_WORD;
    while (token.text.data[token.text.size] == '-' || is_in_word(token.text.data[token.text.size]))
        token.text.size++;
    return token;
}

const char *token_value(Token token, Arena *arena, Error *error) {
    char *value = arena_copy(arena, token.text, error);
    if (!value || (token.kind != TOKEN_STRING && token.kind != TOKEN_QUOTED_NAME))
        return value;
    const char *text = token.text.data;
    size_t size = 0;
    for (size_t i = 1; i + 1 < token.text.size; i += text[i] == text[0] ? 2 : 1)
        value[size++] = text[i];
    value[size] = '\0';
    return value;
}
