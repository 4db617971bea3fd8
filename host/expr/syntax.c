// Recursive descent, with one function for each level of precedence.
#include "host/expr/syntax.h"

#include "host/expr/excerpt.h"
#include "host/expr/expr.h"
#include "host/expr/interval.h"
#include "host/expr/lexer.h"

typedef struct ExprParser {
    Token token;          // the next one, and so the fault after a failure
    const char *consumed; // the end of the one before
    unsigned nesting;
    size_t operators;
    Arena *arena;
    Error *error;
} ExprParser;

typedef struct Lexeme {
    const char *text;
    SyntaxKind kind;
    bool negated;
} Lexeme;

// Each list ends with an entry that has no text.
#define LEXEMES(...) {__VA_ARGS__, {0}}
#define AS(spelling, syntax_kind) {spelling, syntax_kind, false}
#define AS_NOT(spelling, syntax_kind) {spelling, syntax_kind, true}

static const Lexeme KEYWORD_VALUES[] =
    LEXEMES(AS("NULL", SYNTAX_NULL), AS("TRUE", SYNTAX_TRUE), AS("FALSE", SYNTAX_FALSE));
static const Lexeme STRING_PREFIXES[] =
    LEXEMES(AS("DATE", SYNTAX_DATE), AS("TIME", SYNTAX_TIME), AS("TIMESTAMP", SYNTAX_TIMESTAMP),
            AS("X", SYNTAX_BYTES));
static const Lexeme SIGNS[] = LEXEMES(AS("-", SYNTAX_NEGATE), AS("+", SYNTAX_PLUS));
static const Lexeme ARITHMETIC_LEVELS[][4] = {
    LEXEMES(AS("&", SYNTAX_BIT_AND)),
    LEXEMES(AS("+", SYNTAX_ADD), AS("-", SYNTAX_SUBTRACT)),
    LEXEMES(AS("*", SYNTAX_MULTIPLY), AS("/", SYNTAX_DIVIDE), AS("%", SYNTAX_REMAINDER)),
};
static const Lexeme COMPARISONS[] =
    LEXEMES(AS("=", SYNTAX_EQUAL), AS("==", SYNTAX_EQUAL), AS_NOT("!=", SYNTAX_EQUAL),
            AS_NOT("<>", SYNTAX_EQUAL), AS("<", SYNTAX_LESS), AS("<=", SYNTAX_LESS_EQUAL),
            AS(">", SYNTAX_GREATER), AS(">=", SYNTAX_GREATER_EQUAL), AS("~", SYNTAX_SEARCH),
            AS_NOT("!~", SYNTAX_SEARCH));
static const Lexeme WORD_COMPARISONS[] =
    LEXEMES(AS("BETWEEN", SYNTAX_BETWEEN), AS("IN", SYNTAX_IN_LIST), AS("LIKE", SYNTAX_LIKE),
            AS("ILIKE", SYNTAX_ILIKE));
static const Lexeme STATES[] =
    LEXEMES(AS("NULL", SYNTAX_IS_NULL), AS("TRUE", SYNTAX_IS_TRUE), AS("FALSE", SYNTAX_IS_FALSE));
static const Lexeme NOTS[] = LEXEMES(AS("NOT", SYNTAX_NOT), AS("!", SYNTAX_NOT));
static const Lexeme ANDS[] = LEXEMES(AS("AND", SYNTAX_AND), AS("&&", SYNTAX_AND));
static const Lexeme ORS[] = LEXEMES(AS("OR", SYNTAX_OR), AS("||", SYNTAX_OR));

static const Lexeme CASTS[] = LEXEMES(AS("CAST", SYNTAX_CAST), AS("TRY_CAST", SYNTAX_TRY_CAST));

// After one of these, the word `case` is a column.
static const char *const WORDS_AFTER_A_VALUE[] = {"AND",  "OR",      "NOT",  "IS",    "IN",
                                                  "AS",   "BETWEEN", "LIKE", "ILIKE", "ESCAPE",
                                                  "THEN", "ELSE",    "END"};

typedef Syntax *Rule(ExprParser *parser);
static Rule parse_or, parse_primary;

static const Lexeme *next_among(const ExprParser *parser, const Lexeme *lexemes) {
    for (; lexemes->text; lexemes++)
        if (token_is(parser->token, lexemes->text))
            return lexemes;
    return NULL;
}

static bool advance(ExprParser *parser) {
    parser->consumed = parser->token.text.data + parser->token.text.size;
    return token_read(parser->consumed, &parser->token, parser->error);
}

static bool expected(ExprParser *parser, const char *what) {
    if (parser->token.kind == TOKEN_END)
        return FAIL(parser->error, "expected %s, but the expression ends", what);
    return FAIL(parser->error, "expected %s, not %s", what, excerpt_of(parser->token.text).text);
}

static bool skip(ExprParser *parser, const char *spelling, const char *what) {
    return token_is(parser->token, spelling) ? advance(parser) : expected(parser, what);
}

static bool within_depth(ExprParser *parser, unsigned depth) {
    return depth <= EXPR_MAX_DEPTH ||
           FAIL(parser->error, "the expression is nested more than %d deep; simplify it",
                EXPR_MAX_DEPTH);
}

static Syntax *parse_nested(ExprParser *parser, Rule *rule) {
    TRY(within_depth(parser, ++parser->nesting));
    Syntax *node = rule(parser);
    parser->nesting--;
    return node;
}

static Syntax *ending_here(const ExprParser *parser, Syntax *node) {
    node->text.size = (size_t)(parser->consumed - node->text.data);
    return node;
}

// A NULL operand is a failure that has been reported.
static bool add_operand(ExprParser *parser, Syntax *node, Syntax *operand) {
    TRY(operand && ARENA_GROW(parser->arena, node->operands, node->operand_count, parser->error));
    node->operands[node->operand_count++] = operand;
    node->depth = MAX(node->depth, operand->depth + 1);
    return within_depth(parser, ending_here(parser, node)->depth);
}

// A node that starts with `first`, or else at the next token.
static Syntax *new_node(ExprParser *parser, SyntaxKind kind, Syntax *first) {
    // An operator and its operand bind to at least two nodes, so this text would fail later anyway.
    if (first && kind != SYNTAX_NOT && ++parser->operators > EXPR_MAX_NODES / 2)
        TRY(FAIL(parser->error,
                 "the expression has more than %d parts; put long lists of values in IN (...)",
                 EXPR_MAX_NODES));
    Syntax *node = ARENA_ARRAY(parser->arena, Syntax, 1, parser->error);
    TRY(node);
    Text text = parser->token.text;
    *node = (Syntax){.kind = kind, .depth = 1, .text = first ? first->text : text, .at = text.data};
    TRY(!first || add_operand(parser, node, first));
    return node;
}

// The same, moving past the next token, which is the node's operator.
static Syntax *take_node(ExprParser *parser, SyntaxKind kind, Syntax *first) {
    Syntax *node = new_node(parser, kind, first);
    TRY(node && advance(parser));
    return node;
}

static Syntax *negated_if(ExprParser *parser, bool negated, Syntax *node) {
    Syntax *result = negated ? new_node(parser, SYNTAX_NOT, node) : node;
    TRY(result);
    result->at = node->at;
    return result;
}

static bool take_value(ExprParser *parser, const char **value) {
    return (*value = token_value(parser->token, parser->arena, parser->error)) && advance(parser);
}

static bool take_label(ExprParser *parser, const char *what, const char **label) {
    parser->token = token_as_label(parser->token);
    bool named = parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_QUOTED_NAME;
    return named ? take_value(parser, label) : expected(parser, what);
}

static bool add_expression(ExprParser *parser, Syntax *node) {
    return add_operand(parser, node, parse_nested(parser, parse_or));
}

// The next token is the opening parenthesis. Only a call may have nothing in it.
static bool parse_list(ExprParser *parser, Syntax *node) {
    TRY(advance(parser));
    TRY((node->kind == SYNTAX_CALL && token_is(parser->token, ")")) ||
        add_expression(parser, node));
    while (token_is(parser->token, ","))
        TRY(advance(parser) && add_expression(parser, node));
    if (node->kind == SYNTAX_CALL && token_is(parser->token, "FROM"))
        return FAIL(parser->error, "arguments take commas, as in substr(s, 2, 3), and a part of a "
                                   "time has its own function, such as hour(t)");
    return skip(parser, ")", "a comma or )") && ending_here(parser, node);
}

static bool starts_case(Token token) {
    for (size_t i = 0; i < COUNT_OF(WORDS_AFTER_A_VALUE); i++)
        TRY(!token_is(token, WORDS_AFTER_A_VALUE[i]));
    return token.kind != TOKEN_END && (token.kind != TOKEN_SIGN || token_is(token, "("));
}

static bool parse_case(ExprParser *parser, Syntax *node) {
    node->kind = token_is(parser->token, "WHEN") ? SYNTAX_CASE : SYNTAX_CASE_OF;
    TRY(node->kind == SYNTAX_CASE || add_expression(parser, node));
    do
        TRY(skip(parser, "WHEN", "WHEN") && add_expression(parser, node) &&
            skip(parser, "THEN", "THEN") && add_expression(parser, node));
    while (token_is(parser->token, "WHEN"));
    if (!token_is(parser->token, "ELSE"))
        return skip(parser, "END", "WHEN, ELSE or END");
    return advance(parser) && add_expression(parser, node) && skip(parser, "END", "END");
}

// A type is all the text up to the cast's closing parenthesis.
static bool parse_cast(ExprParser *parser, Syntax *node) {
    TRY(advance(parser) && add_expression(parser, node) && skip(parser, "AS", "AS and a type"));
    TRY(parser->token.kind == TOKEN_WORD || expected(parser, "a type"));
    Text *type = &parser->token.text;
    node->at = type->data;
    for (size_t open = 1; type->data[type->size]; type->size++) {
        open += type->data[type->size] == '(';
        if (type->data[type->size] == ')' && !--open)
            break;
    }
    return take_value(parser, &node->value) && skip(parser, ")", ")");
}

static bool parse_interval_form(ExprParser *parser, Syntax *node) {
    bool may_have_units = parser->token.kind == TOKEN_STRING;
    node->kind = SYNTAX_INTERVAL;
    node->value = NULL;
    TRY(add_operand(parser, node, parse_nested(parser, parse_primary)));
    if (parser->token.kind == TOKEN_WORD && interval_of_unit(parser->token.text, &(Interval){0}))
        return take_value(parser, &node->value);
    return may_have_units || expected(parser, "a unit, such as DAY or HOUR");
}

// A column, a call, a typed literal or a form of its own: what follows the word tells which.
static Syntax *parse_word(ExprParser *parser) {
    const Lexeme *prefix = next_among(parser, STRING_PREFIXES), *cast = next_among(parser, CASTS);
    Token word = parser->token;
    Syntax *node = new_node(parser, SYNTAX_NAME, NULL);
    TRY(node && take_value(parser, &node->value));
    bool opens = token_is(parser->token, "(");
    if (token_is(word, "CASE") && starts_case(parser->token)) {
        TRY(parse_case(parser, node));
    } else if (token_is(word, "INTERVAL") && (opens || parser->token.kind == TOKEN_STRING ||
                                              parser->token.kind == TOKEN_NUMBER)) {
        TRY(parse_interval_form(parser, node));
    } else if (cast && opens) {
        node->kind = cast->kind;
        TRY(parse_cast(parser, node));
    } else if (opens) {
        node->kind = SYNTAX_CALL;
        TRY(parse_list(parser, node));
    } else if (prefix && parser->token.kind == TOKEN_STRING &&
               (prefix->kind != SYNTAX_BYTES || parser->consumed == parser->token.text.data)) {
        node->kind = prefix->kind;
        TRY(take_value(parser, &node->value));
    }
    return ending_here(parser, node);
}

static Syntax *parse_parenthesised(ExprParser *parser) {
    const char *start = parser->token.text.data;
    Syntax *node = NULL;
    TRY(advance(parser) && (node = parse_nested(parser, parse_or)));
    TRY(skip(parser, ")", "an operator or )"));
    node->text.data = start;
    return ending_here(parser, node);
}

static Syntax *parse_primary(ExprParser *parser) {
    TokenKind token = parser->token.kind;
    const Lexeme *keyword = next_among(parser, KEYWORD_VALUES);
    if (keyword)
        return take_node(parser, keyword->kind, NULL);
    if (token_is(parser->token, "("))
        return parse_parenthesised(parser);
    bool reserved = next_among(parser, NOTS) || next_among(parser, ANDS) || next_among(parser, ORS);
    if (reserved || token == TOKEN_SIGN || token == TOKEN_END)
        TRY(expected(parser, "a column or a value"));
    if (token == TOKEN_WORD)
        return parse_word(parser);
    SyntaxKind literal = token == TOKEN_NUMBER ? SYNTAX_NUMBER : SYNTAX_STRING;
    Syntax *node = new_node(parser, token == TOKEN_QUOTED_NAME ? SYNTAX_NAME : literal, NULL);
    TRY(node && take_value(parser, &node->value));
    return node;
}

static Syntax *parse_prefixed(ExprParser *parser, const Lexeme *prefixes, Rule *self,
                              Rule *tighter) {
    const Lexeme *prefix = next_among(parser, prefixes);
    if (!prefix)
        return tighter(parser);
    Syntax *node = take_node(parser, prefix->kind, NULL);
    TRY(node && add_operand(parser, node, parse_nested(parser, self)));
    return node;
}

static Syntax *parse_signed(ExprParser *parser) {
    return parse_prefixed(parser, SIGNS, parse_signed, parse_primary);
}

static Syntax *parse_arithmetic(ExprParser *parser, size_t level) {
    if (level == COUNT_OF(ARITHMETIC_LEVELS))
        return parse_signed(parser);
    Syntax *node = parse_arithmetic(parser, level + 1);
    for (const Lexeme *sign; node && (sign = next_among(parser, ARITHMETIC_LEVELS[level]));) {
        TRY(node = take_node(parser, sign->kind, node));
        TRY(add_operand(parser, node, parse_arithmetic(parser, level + 1)));
    }
    return node;
}

static bool add_arithmetic(ExprParser *parser, Syntax *node) {
    return add_operand(parser, node, parse_arithmetic(parser, 0));
}

// What follows a comparison's operator.
static bool parse_compared(ExprParser *parser, Syntax *node) {
    if (node->kind == SYNTAX_IN_LIST) {
        if (token_is(parser->token, "("))
            return parse_list(parser, node);
        node->kind = SYNTAX_IN_SET;
        node->at = parser->token.text.data;
        return take_label(parser, "a list in parentheses or the name of a set", &node->value) &&
               ending_here(parser, node);
    }
    TRY(add_arithmetic(parser, node));
    if (node->kind == SYNTAX_BETWEEN) {
        TRY(next_among(parser, ANDS) || expected(parser, "AND and the upper bound"));
        return advance(parser) && add_arithmetic(parser, node);
    }
    bool like = node->kind == SYNTAX_LIKE || node->kind == SYNTAX_ILIKE;
    if (like && token_is(parser->token, "ESCAPE"))
        return advance(parser) && add_arithmetic(parser, node);
    return true;
}

static bool refuse_chain(ExprParser *parser, const Syntax *node) {
    if (!next_among(parser, COMPARISONS))
        return true;
    if (node->operands[node->operand_count - 1]->kind == SYNTAX_BIT_AND)
        return FAIL(parser->error, "& joins the bits of integers; join conditions with AND or &&");
    return FAIL(parser->error,
                "comparisons do not chain; write x BETWEEN a AND b, or a < x AND x < b");
}

static Syntax *parse_comparison(ExprParser *parser) {
    Syntax *node = parse_arithmetic(parser, 0);
    TRY(node);
    bool negated = token_is(parser->token, "NOT");
    TRY(!negated || advance(parser));
    const Lexeme *comparison = next_among(parser, WORD_COMPARISONS);
    TRY(comparison || !negated || expected(parser, "BETWEEN, IN, LIKE or ILIKE after NOT"));
    if (!comparison && !(comparison = next_among(parser, COMPARISONS)))
        return node;
    TRY(node = take_node(parser, comparison->kind, node));
    TRY(parse_compared(parser, node) && refuse_chain(parser, node));
    return negated_if(parser, negated || comparison->negated, node);
}

static Syntax *parse_is(ExprParser *parser) {
    Syntax *node = parse_comparison(parser);
    while (node && token_is(parser->token, "IS")) {
        TRY(advance(parser));
        bool negated = token_is(parser->token, "NOT");
        TRY(!negated || advance(parser));
        if (token_is(parser->token, "DISTINCT")) {
            TRY((node = take_node(parser, SYNTAX_IS_NOT_DISTINCT, node)) &&
                skip(parser, "FROM", "FROM") &&
                add_operand(parser, node, parse_comparison(parser)));
            node = negated_if(parser, !negated, node);
            continue;
        }
        const Lexeme *state = next_among(parser, STATES);
        if (!state) {
            expected(parser, "NULL, TRUE, FALSE or DISTINCT FROM after IS");
            return NULL;
        }
        TRY(node = take_node(parser, state->kind, node));
        node = negated_if(parser, negated, ending_here(parser, node));
    }
    return node;
}

static Syntax *parse_not(ExprParser *parser) {
    return parse_prefixed(parser, NOTS, parse_not, parse_is);
}

// One node for the whole chain, however long.
static Syntax *parse_chain(ExprParser *parser, const Lexeme *joiners, Rule *tighter) {
    Syntax *node = tighter(parser);
    if (!node || !next_among(parser, joiners))
        return node;
    TRY(node = new_node(parser, joiners->kind, node));
    while (next_among(parser, joiners))
        TRY(advance(parser) && add_operand(parser, node, tighter(parser)));
    return node;
}

static Syntax *parse_and(ExprParser *parser) {
    return parse_chain(parser, ANDS, parse_not);
}

static Syntax *parse_or(ExprParser *parser) {
    return parse_chain(parser, ORS, parse_and);
}

static Syntax *parse_all(ExprParser *parser, const char **alias) {
    Syntax *node = NULL;
    TRY(advance(parser) && (node = parse_or(parser)));
    if (alias && token_is(parser->token, "AS"))
        TRY(advance(parser) && take_label(parser, "a name after AS", alias));
    if (token_is(parser->token, ")"))
        TRY(FAIL(parser->error, "this ) closes nothing"));
    if (token_is(parser->token, ","))
        TRY(FAIL(parser->error,
                 "expected an operator, not a comma; for several expressions, repeat the flag"));
    if (parser->token.kind == TOKEN_WORD)
        TRY(FAIL(parser->error,
                 "expected an operator, not %s; a column's name with spaces goes in double quotes",
                 excerpt_of(parser->token.text).text));
    TRY(parser->token.kind == TOKEN_END || expected(parser, "an operator"));
    return node;
}

const Syntax *syntax_parse(const char *text, const char **alias, Arena *arena, Error *error) {
    ExprParser parser = {.token.text = {text, 0}, .arena = arena, .error = error};
    if (alias)
        *alias = NULL;
    const Syntax *node = parse_all(&parser, alias);
    if (!node)
        error_point_at(error, text, parser.token.text.data);
    return node;
}
