// The words and signs of the expression language.
#pragma once

#include "host/base/arena.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD, // a name or a keyword, as its place decides
    TOKEN_QUOTED_NAME,
    TOKEN_NUMBER, // starts like one; number.h checks the rest
    TOKEN_STRING,
    TOKEN_SIGN,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Text text;
} Token;

// The token at or after `at`, in text that ends in a NUL. On failure `token->text` is the fault.
MUST_USE bool token_read(const char *at, Token *token, Error *error);

// Whether it is this sign, or this keyword in any letter case.
bool token_is(Token token, const char *spelling);

// Widens a word or number to the NAME of a set or an alias, which may hold `-`.
Token token_as_label(Token token);

// Its text without quotes, ending in a NUL.
MUST_USE const char *token_value(Token token, Arena *arena, Error *error);
