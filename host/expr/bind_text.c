// LIKE, ILIKE, ~, and calls of functions that run on the host.
#include "host/expr/binder.h"

#include "host/base/escape.h"
#include "host/expr/functions/function.h"
#include "host/expr/regex.h"

static const Type BOOL = {.kind = TYPE_BOOL};

bool need_string(Binder *binder, const BoundTerm *operand) {
    return term_is(operand, TYPE_STRING) || term_is(operand, TYPE_NULL) ||
           wrong_type(binder, operand, "a string is needed here") ||
           fail_unless_widened(binder, operand);
}

bool need_constant_text(Binder *binder, const BoundTerm *operand, const char *what, Text *text) {
    if (term_is_constant_string(operand)) {
        *text = operand->expr->low.text;
        return true;
    }
    error_set(binder->error, "%s must be text in single quotes%s", what,
              operand->syntax->kind == SYNTAX_NULL ? "; to find NULLs, write IS NULL" : "");
    return blame(binder, operand);
}

// ---- What runs on the host

// Each part of a choice keeps its own dictionary, and its own test for ASCII, if `shape` is pushed
// down to it: lower(coalesce(a, b)) becomes coalesce(lower(a), lower(b)).
static const Expr *on_columns(Binder *binder, const Expr *shape, const Expr *text) {
    enum { MOST_COPIED_NODES = 4096 };
    Builder *nodes = &binder->nodes;
    if (text->kind == EXPR_NULL || text->type.kind == TYPE_NULL)
        return node_null(nodes, shape->type, text);
    if (expr_chooses(text) && text->node_count <= MOST_COPIED_NODES) {
        const Expr *first = on_columns(binder, shape, text->operands[0]),
                   *second = text->operands[1];
        TRY(first);
        return node_binary(nodes, text->kind, shape->type, first,
                           text->kind == EXPR_COALESCE ? on_columns(binder, shape, second)
                                                       : second);
    }
    Expr *node = node_unary(nodes, shape->kind, shape->type, text);
    TRY(node);
    node->function = shape->function;
    node->regex = shape->regex;
    return text->kind == EXPR_CONSTANT ? folded(binder, node) : node;
}

const Expr *bind_case_mapping(Binder *binder, const Function *function, const Expr *text) {
    assert(function->maps_case);
    const Expr shape = {.kind = EXPR_HOST_CALL, .type = type_of(TYPE_STRING), .function = function};
    return text ? on_columns(binder, &shape, text) : NULL;
}

// Where byte number `offset` of a pattern was written.
static const char *place_in_literal(const BoundTerm *pattern, size_t offset) {
    const char *at = pattern->syntax->at;
    if (pattern->syntax->kind == SYNTAX_STRING)
        for (at++; offset; offset--)
            at += 1 + (*at == '\'');
    return at;
}

const Regex *bind_pattern(Binder *binder, const BoundTerm *pattern, const char *options) {
    Text written = {0};
    TRY(need_constant_text(binder, pattern, "a pattern", &written));
    size_t fault = 0;
    const Regex *regex =
        regex_compile(written, options, binder->nodes.arena, &fault, binder->error);
    if (!regex)
        binder->fault = place_in_literal(pattern, MIN(fault, written.size));
    return regex;
}

const Expr *bind_search(Binder *binder, const BoundTerm *text, const BoundTerm *pattern) {
    Expr shape = {.kind = EXPR_REGEX, .type = BOOL};
    TRY(need_string(binder, text) && (shape.regex = bind_pattern(binder, pattern, NULL)));
    return on_columns(binder, &shape, text->expr);
}

// ---- LIKE

// Takes the first character off `text`. The result is empty if that is not UTF-8.
static Text take_character(Text *text) {
    Character first = text->size ? character_at(*text, 0) : (Character){0, 0};
    Text character = {text->data, first.point < 0 ? 0 : first.size};
    *text = (Text){text->data + character.size, text->size - character.size};
    return character;
}

static bool read_escape(Binder *binder, const BoundTerm *operand, Text *escape) {
    Text rest = text_of("");
    TRY(need_constant_text(binder, operand, "an escape", &rest));
    *escape = take_character(&rest);
    if (!rest.size)
        return true;
    error_set(binder->error, "an escape must be one character");
    return blame(binder, operand);
}

// From the pattern as written to the form of EXPR_LIKE.
static bool read_pattern(Binder *binder, Text rest, Text escape, Text *pattern) {
    char *bytes = arena_allocate(binder->nodes.arena, rest.size, 1, binder->error);
    TRY(bytes);
    size_t size = 0;
    while (rest.size) {
        Text character = take_character(&rest);
        bool escaped = escape.size && text_compare(character, escape) == 0;
        if (escaped && !rest.size)
            return FAIL(binder->error,
                        "the pattern ends in its escape; write that twice to find it");
        if (escaped)
            character = take_character(&rest);
        if (!character.size)
            return FAIL(binder->error, "the pattern is not UTF-8");
        if (!escaped && character.data[0] == '_') {
            bytes[size++] = (char)LIKE_ANY_ONE;
        } else if (escaped || character.data[0] != '%') {
            memcpy(bytes + size, character.data, character.size);
            size += character.size;
        } else if (!size || bytes[size - 1] != (char)LIKE_ANY_RUN) {
            bytes[size++] = (char)LIKE_ANY_RUN;
        }
    }
    *pattern = (Text){bytes, size};
    return true;
}

static const Expr *starts_with(Binder *binder, const Expr *text, Text prefix) {
    Scalar after = {.text = {NULL, 0}};
    if (prefix.size) {
        char *bytes = arena_copy(binder->nodes.arena, prefix, binder->error);
        TRY(bytes);
        // UTF-8 has no byte 0xFF, so this cannot wrap.
        bytes[prefix.size - 1]++;
        after.text = (Text){bytes, prefix.size};
    }
    return node_range(&binder->nodes, text, (Scalar){.text = prefix}, after);
}

// 'abc' becomes an equality and 'abc%' a range, since statistics can decide those.
const Expr *match_pattern(Binder *binder, const Expr *text, Scalar pattern) {
    const uint8_t *bytes = (const uint8_t *)pattern.text.data;
    size_t literal = 0;
    while (literal < pattern.text.size && bytes[literal] < LIKE_ANY_ONE)
        literal++;
    if (literal == pattern.text.size)
        return node_among(&binder->nodes, text, &pattern, 1);
    if (literal + 1 == pattern.text.size && bytes[literal] == LIKE_ANY_RUN)
        return starts_with(binder, text, (Text){pattern.text.data, literal});
    Expr *node = node_unary(&binder->nodes, EXPR_LIKE, BOOL, text);
    TRY(node);
    node->low = pattern;
    return node;
}

const Expr *bind_like(Binder *binder, const Syntax *like, const BoundTerm *operands) {
    Text written = {0}, escape = {0};
    Scalar pattern;
    TRY(need_string(binder, &operands[0]));
    TRY(need_constant_text(binder, &operands[1], "a pattern", &written));
    TRY(like->operand_count < 3 || read_escape(binder, &operands[2], &escape));
    TRY(read_pattern(binder, written, escape, &pattern.text) || blame(binder, &operands[1]));
    const Expr *text = operands[0].expr;
    if (text->type.kind == TYPE_NULL)
        return node_null(&binder->nodes, BOOL, text);
    if (like->kind == SYNTAX_ILIKE) {
        const Function *lower = function_named("lower");
        const Expr *lowered = bind_case_mapping(
            binder, lower, node_constant(&binder->nodes, type_of(TYPE_STRING), pattern));
        TRY(lowered && (text = bind_case_mapping(binder, lower, text)));
        pattern = lowered->low;
    }
    return match_pattern(binder, text, pattern);
}
