// The walk over the syntax, with its leaves: names and literals.
#include "host/expr/binder.h"

#include <math.h>
#include <strings.h>

#include "host/expr/excerpt.h"
#include "host/table/calendar.h"
#include "host/table/nested/type.h"
#include "host/table/value_parse.h"

static const Type BOOL = {.kind = TYPE_BOOL};

static bool set_source(Binder *binder, Text text) {
    Excerpt excerpt = excerpt_of(text);
    Text source = text_of(excerpt.text);
    return (binder->nodes.source = arena_copy(binder->nodes.arena, source, binder->error));
}

// ---- Leaves

const Expr *bind_column(size_t column, const Scope *scope, Error *error) {
    assert(column < scope->schema->count);
    if (scope->definitions && scope->definitions[column])
        return scope->definitions[column];
    const Field *field = &scope->schema->fields[column];
    TRY(!field->conflict || FAIL(error, "%s", field->conflict));
    if (type_is_nested(field->type))
        TRY(FAIL(error,
                 "column '%s' is %s, which takes only len(list), x IN list and IS NULL; a struct's "
                 "field is a column (a.b), and --select chooses what is written",
                 field->name, type_name(field->type).text));
    if (field->type.kind == TYPE_OPAQUE)
        TRY(FAIL(error,
                 "column '%s' is %s, which cannot be computed on; use another column or a struct's "
                 "leaf (a.b), and choose what is written with --select",
                 field->name, type_name(field->type).text));
    Builder builder = {scope->arena, field->name, error};
    return node_column(&builder, scope->schema, column);
}

static bool is_quoted(const Syntax *name) {
    return *name->at == '"';
}

static bool is_word(const Syntax *name, const char *word) {
    return !is_quoted(name) && strcasecmp(name->value, word) == 0;
}

// `text_fits` says that a string would make sense here, so its quotes may be what is missing.
static const Expr *bind_name(Binder *binder, const Syntax *name, bool text_fits) {
    size_t column = 0;
    if (schema_resolve(&binder->named, name->value, &column, binder->error))
        return bind_column(column, binder->scope, binder->error);
    if (is_word(name, "inf") || is_word(name, "infinity"))
        return node_constant(&binder->nodes, type_of(TYPE_FLOAT64), (Scalar){.real = INFINITY});
    if (is_word(name, "nan"))
        error_set(binder->error, "NaN equals nothing; to find it, write isnan(x)");
    else if (text_fits || is_quoted(name))
        error_append(binder->error, " (for text, use single quotes: '%s')",
                     excerpt_of(text_of(name->value)).text);
    return NULL;
}

static const Expr *bind_string(Binder *binder, const Syntax *literal) {
    Text text = text_of(literal->value);
    char *bytes = arena_copy(binder->nodes.arena, text, binder->error);
    TRY(bytes);
    if (literal->kind != SYNTAX_BYTES)
        return node_constant(&binder->nodes, type_of(TYPE_STRING),
                             (Scalar){.text = {bytes, text.size}});
    TRY(parse_hex(text, bytes) ||
        FAIL(binder->error, "X'...' takes two hexadecimal digits for each byte"));
    return node_constant(&binder->nodes, type_of(TYPE_BINARY),
                         (Scalar){.text = {bytes, text.size / 2}});
}

static bool bind_moment(Binder *binder, TypeKind kind, BoundTerm *result) {
    TRY((result->expr = bind_string(binder, result->syntax)) && term_read_as(binder, result, kind));
    if (term_is(result, kind))
        return true;
    if (kind == TYPE_DATE)
        return FAIL(binder->error, "a DATE has no time of day; write TIMESTAMP");
    Scalar midnight = {.integer = result->expr->low.integer * SECONDS_PER_DAY};
    return (result->expr = node_constant(&binder->nodes, type_of(kind), midnight));
}

static bool bind_number(Binder *binder, BoundTerm *result) {
    if (number_parse(text_of(result->syntax->value), binder->scratch, &result->number,
                     binder->error))
        return true;
    error_append(binder->error, "; text goes in single quotes, and a column's name that starts "
                                "with a digit in double quotes");
    return false;
}

// ---- Conditions

static const Expr *bind_junction(Binder *binder, const Syntax *syntax, const BoundTerm *operands) {
    ExprKind kind = syntax->kind == SYNTAX_AND ? EXPR_AND : EXPR_OR;
    size_t count = syntax->operand_count;
    bool is_bars = *syntax->at == '|';
    const Expr **tests = ARENA_ARRAY(binder->scratch, const Expr *, count, binder->error);
    TRY(tests);
    for (size_t i = 0; i < count; i++) {
        if (is_bars && term_family(&operands[i]) == FAMILY_TEXT)
            TRY(wrong_type(binder, &operands[i],
                           "|| is OR, and concat(a, b) joins text: a condition is needed here"));
        TRY(tests[i] = term_truth(binder, &operands[i]));
    }
    return node_junction(&binder->nodes, kind, tests, count);
}

static const Expr *bind_between(Binder *binder, const BoundTerm *operands) {
    const Expr *above = bind_comparison(binder, SYNTAX_GREATER_EQUAL, operands[0], operands[1]);
    TRY(above);
    return node_join(&binder->nodes, EXPR_AND, above,
                     bind_comparison(binder, SYNTAX_LESS_EQUAL, operands[0], operands[2]));
}

static const Expr *bind_is(Binder *binder, SyntaxKind kind, const BoundTerm *operand) {
    Builder *nodes = &binder->nodes;
    if (kind == SYNTAX_IS_NULL)
        return operand->expr ? node_unary(nodes, EXPR_IS_NULL, BOOL, operand->expr)
                             : node_truth(nodes, false);
    const Expr *truth = term_truth(binder, operand);
    TRY(truth);
    return node_binary(nodes, EXPR_COALESCE, BOOL,
                       kind == SYNTAX_IS_TRUE ? truth : node_not(nodes, truth),
                       node_truth(nodes, false));
}

static const Expr *bind_not_distinct(Binder *binder, const BoundTerm *left,
                                     const BoundTerm *right) {
    Builder *nodes = &binder->nodes;
    const Expr *left_is_null = bind_is(binder, SYNTAX_IS_NULL, left);
    const Expr *right_is_null = bind_is(binder, SYNTAX_IS_NULL, right);
    const Expr *both_null = node_join(nodes, EXPR_AND, left_is_null, right_is_null);
    if (!both_null || term_is(left, TYPE_NULL) || term_is(right, TYPE_NULL))
        return both_null;
    const Expr *same = bind_sameness(binder, *left, *right);
    // In this form, stored codes can decide it.
    if (term_is_constant(left) || term_is_constant(right))
        return node_join(nodes, EXPR_AND, same,
                         node_not(nodes, term_is_constant(left) ? right_is_null : left_is_null));
    return node_binary(nodes, EXPR_COALESCE, BOOL, same, both_null);
}

// ---- The walk

// Not inlined, so that its frame is not part of every level of the recursion.
static __attribute__((noinline)) bool lower(Binder *binder, BoundTerm *operands, bool text_fits,
                                            BoundTerm *result) {
    const Syntax *syntax = result->syntax;
    size_t count = syntax->operand_count;
    TRY(set_source(binder, syntax->text));
    *result = (BoundTerm){.syntax = syntax};
    bool is_arithmetic = syntax->kind >= SYNTAX_PLUS && syntax->kind <= SYNTAX_MULTIPLY;
    for (size_t i = 0; i < count && !is_arithmetic; i++)
        TRY(refuse_months(binder, &operands[i]));
    switch (syntax->kind) {
    case SYNTAX_NAME: return term_set(binder, result, bind_name(binder, syntax, text_fits));
    case SYNTAX_NUMBER: return bind_number(binder, result);
    case SYNTAX_STRING:
    case SYNTAX_BYTES: return (result->expr = bind_string(binder, syntax));
    case SYNTAX_DATE: return bind_moment(binder, TYPE_DATE, result);
    case SYNTAX_TIME: return bind_moment(binder, TYPE_TIME, result);
    case SYNTAX_TIMESTAMP: return bind_moment(binder, TYPE_TIMESTAMP, result);
    case SYNTAX_NULL: return (result->expr = node_null(&binder->nodes, type_of(TYPE_NULL), NULL));
    case SYNTAX_CALL: return bind_call(binder, syntax, operands, result);
    case SYNTAX_CAST:
    case SYNTAX_TRY_CAST: return bind_cast(binder, operands, result);
    case SYNTAX_INTERVAL: return bind_interval(binder, operands, result);
    case SYNTAX_CASE:
    case SYNTAX_CASE_OF: return bind_case(binder, operands, result);
    case SYNTAX_IS_NOT_DISTINCT:
        return (result->expr = bind_not_distinct(binder, operands, operands + 1));
    case SYNTAX_PLUS:
        *result = *operands;
        result->syntax = syntax;
        return term_is(operands, TYPE_NULL) || term_is_duration(operands) ||
               need_number(binder, operands);
    case SYNTAX_NEGATE: return bind_negation(binder, operands, result);
    case SYNTAX_ADD: return bind_arithmetic(binder, EXPR_ADD, operands[0], operands[1], result);
    case SYNTAX_SUBTRACT:
        return bind_arithmetic(binder, EXPR_SUBTRACT, operands[0], operands[1], result);
    case SYNTAX_MULTIPLY:
        return bind_arithmetic(binder, EXPR_MULTIPLY, operands[0], operands[1], result);
    case SYNTAX_DIVIDE:
        return bind_arithmetic(binder, EXPR_DIVIDE, operands[0], operands[1], result);
    case SYNTAX_REMAINDER:
        return bind_arithmetic(binder, EXPR_REMAINDER, operands[0], operands[1], result);
    case SYNTAX_BIT_AND:
        return bind_arithmetic(binder, EXPR_BIT_AND, operands[0], operands[1], result);
    case SYNTAX_EQUAL:
    case SYNTAX_LESS:
    case SYNTAX_LESS_EQUAL:
    case SYNTAX_GREATER:
    case SYNTAX_GREATER_EQUAL:
        return (result->expr = bind_comparison(binder, syntax->kind, operands[0], operands[1]));
    case SYNTAX_BETWEEN: return (result->expr = bind_between(binder, operands));
    case SYNTAX_IN_LIST:
        return (result->expr = bind_in_list(binder, operands, operands + 1, count - 1));
    case SYNTAX_IN_SET: return (result->expr = bind_in_set(binder, operands, syntax->value));
    case SYNTAX_LIKE:
    case SYNTAX_ILIKE: return (result->expr = bind_like(binder, syntax, operands));
    case SYNTAX_SEARCH: return (result->expr = bind_search(binder, operands, operands + 1));
    case SYNTAX_IS_NULL:
    case SYNTAX_IS_TRUE:
    case SYNTAX_IS_FALSE: return (result->expr = bind_is(binder, syntax->kind, operands));
    case SYNTAX_TRUE: return (result->expr = node_truth(&binder->nodes, true));
    case SYNTAX_FALSE: return (result->expr = node_truth(&binder->nodes, false));
    case SYNTAX_NOT: return (result->expr = node_not(&binder->nodes, term_truth(binder, operands)));
    case SYNTAX_AND:
    case SYNTAX_OR: return (result->expr = bind_junction(binder, syntax, operands));
    }
    UNREACHABLE();
}

static bool bind_syntax(Binder *binder, const Syntax *syntax, bool text_fits, BoundTerm *result) {
    BoundTerm *operands =
        ARENA_ARRAY(binder->scratch, BoundTerm, syntax->operand_count, binder->error);
    TRY(operands);
    for (size_t i = 0; i < syntax->operand_count; i++) {
        bool after_text = i && term_family(&operands[0]) == FAMILY_TEXT;
        TRY(bind_nested_operand(binder, syntax, syntax->operands[i], &operands[i]) &&
            (operands[i].expr ||
             bind_syntax(binder, syntax->operands[i], after_text, &operands[i])));
    }
    *result = (BoundTerm){.syntax = syntax};
    if (heed_text_doubts(binder, syntax, operands) &&
        (lower(binder, operands, text_fits, result) ||
         (read_null_words_as_null(binder, syntax, operands) &&
          lower(binder, operands, text_fits, result))))
        return true;
    if (!binder->fault)
        binder->fault = syntax->at;
    return false;
}

typedef const Expr *Conversion(Binder *binder, const BoundTerm *operand);

static const Expr *bind_in_scratch(Binder *binder, const char *text, Conversion *convert,
                                   const char **alias) {
    const Syntax *syntax = syntax_parse(text, alias, binder->scratch, binder->error);
    TRY(syntax);
    if (alias && *alias)
        TRY(*alias = arena_copy(binder->nodes.arena, text_of(*alias), binder->error));
    BoundTerm operand;
    const Expr *expr =
        bind_syntax(binder, syntax, false, &operand) && refuse_months(binder, &operand)
            ? convert(binder, &operand)
            : NULL;
    if (!expr)
        error_point_at(binder->error, text, binder->fault ? binder->fault : text);
    return expr;
}

static const Expr *bind_as(const char *text, const Scope *scope, Conversion *convert,
                           const char **alias, Error *error) {
    Arena scratch = {.memory = scope->arena->memory};
    Binder binder = {.nodes = {scope->arena, "", error},
                     .scope = scope,
                     .zones = scope->zones,
                     .named = *scope->schema,
                     .scratch = &scratch,
                     .error = error};
    const Expr *expr = bind_in_scratch(&binder, text, convert, alias);
    arena_free(&scratch);
    return expr;
}

const Expr *bind_predicate(const char *text, const Scope *scope, Error *error) {
    return bind_as(text, scope, term_truth, NULL, error);
}

const Expr *bind_value(const char *text, const Scope *scope, const char **alias, Error *error) {
    return bind_as(text, scope, term_expr, alias, error);
}
