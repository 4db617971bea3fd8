// An expression as it was written, before its names and types are known.
#pragma once

#include "host/base/arena.h"

typedef enum SyntaxKind {
    // These have a `value`.
    SYNTAX_NAME,
    SYNTAX_NUMBER,
    SYNTAX_STRING,
    SYNTAX_BYTES, // X'00ff'
    SYNTAX_DATE,
    SYNTAX_TIME,
    SYNTAX_TIMESTAMP,
    SYNTAX_CALL,
    SYNTAX_IN_SET,
    SYNTAX_CAST, // to the type that `value` names
    SYNTAX_TRY_CAST,
    SYNTAX_INTERVAL, // a count of the unit `value`; or, where that is NULL, a string with units

    SYNTAX_NULL,
    SYNTAX_TRUE,
    SYNTAX_FALSE,

    SYNTAX_PLUS,
    SYNTAX_NEGATE,
    SYNTAX_ADD,
    SYNTAX_SUBTRACT,
    SYNTAX_MULTIPLY,
    SYNTAX_DIVIDE,
    SYNTAX_REMAINDER,
    SYNTAX_BIT_AND,

    // `!=`, NOT IN and their kin are a SYNTAX_NOT around one of these.
    SYNTAX_EQUAL,
    SYNTAX_LESS,
    SYNTAX_LESS_EQUAL,
    SYNTAX_GREATER,
    SYNTAX_GREATER_EQUAL,
    SYNTAX_BETWEEN,
    SYNTAX_IN_LIST, // the needle, then the items
    SYNTAX_LIKE,    // the text, the pattern, and perhaps the escape
    SYNTAX_ILIKE,
    SYNTAX_SEARCH,
    SYNTAX_IS_NULL,
    SYNTAX_IS_TRUE,
    SYNTAX_IS_FALSE,
    SYNTAX_IS_NOT_DISTINCT,

    SYNTAX_CASE,    // each WHEN and its THEN, and perhaps the ELSE
    SYNTAX_CASE_OF, // the same after the value that each WHEN is compared with

    SYNTAX_NOT,
    SYNTAX_AND, // two operands or more
    SYNTAX_OR,
} SyntaxKind;

typedef struct Syntax {
    SyntaxKind kind;
    unsigned depth;
    Text text;         // all of it
    const char *at;    // its operator, or its start
    const char *value; // without quotes
    struct Syntax **operands;
    size_t operand_count;
} Syntax;

// If `alias` is not NULL, the text may end in `AS NAME`. The tree is at most EXPR_MAX_DEPTH deep,
// and points into `text`. An error shows the text, with a caret under the fault.
MUST_USE const Syntax *syntax_parse(const char *text, const char **alias, Arena *arena,
                                    Error *error);
