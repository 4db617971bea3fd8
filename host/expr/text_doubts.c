#include "host/expr/text_doubts.h"

#include "host/expr/binder.h"
#include "host/expr/functions/function.h"
#include "host/expr/time_literal.h"
#include "host/expr/walk.h"

typedef struct DoubtSearch {
    const Schema *schema;
    TextDoubt doubt;
} DoubtSearch;

static WalkStep stop_at_doubt(const Expr *node, void *context) {
    const DoubtSearch *search = context;
    if (node->kind == EXPR_COLUMN && search->schema->fields[node->column].doubt == search->doubt)
        return WALK_STOP;
    return expr_chooses(node) ? WALK_ENTER : WALK_SKIP_OPERANDS;
}

static const Field *field_in_doubt(const Expr *expr, const Schema *schema, TextDoubt doubt) {
    const Expr *column = expr_walk(expr, stop_at_doubt, &(DoubtSearch){schema, doubt});
    return column ? &schema->fields[column->column] : NULL;
}

bool check_has_text_order(const Expr *expr, const Schema *schema, Error *error) {
    const Field *field = field_in_doubt(expr, schema, DOUBT_STRAY_VALUE);
    return !field || FAIL(error,
                          "\"%s\" would be ordered as text, in which 9 comes after 10 (%s); "
                          "--type %s=string confirms text",
                          field->name, field->hint, field->name);
}

const Expr *null_words_as_null(const Expr *expr, const Scope *scope, Error *error) {
    if (expr->kind != EXPR_COLUMN || scope->schema->fields[expr->column].doubt != DOUBT_NULL_WORDS)
        return expr;
    return node_null(&(Builder){scope->arena, expr->source, error}, type_of(TYPE_NULL), expr);
}

static bool holds_null_words(const Binder *binder, const BoundTerm *operand) {
    return operand->expr && operand->expr->kind == EXPR_COLUMN &&
           field_in_doubt(operand->expr, binder->scope->schema, DOUBT_NULL_WORDS);
}

static bool make_null(Binder *binder, const Syntax *syntax, BoundTerm *operands) {
    for (BoundTerm *operand = operands; operand < operands + syntax->operand_count; operand++)
        if (holds_null_words(binder, operand))
            TRY(operand->expr = null_words_as_null(operand->expr, binder->scope, binder->error));
    return true;
}

bool read_null_words_as_null(Binder *binder, const Syntax *syntax, BoundTerm *operands) {
    bool has_any = false;
    for (size_t i = 0; i < syntax->operand_count; i++)
        has_any |= holds_null_words(binder, &operands[i]);
    // A set's file may be a pipe, which cannot be tried twice.
    TRY(has_any && syntax->kind != SYNTAX_IN_SET);
    binder->fault = NULL;
    return make_null(binder, syntax, operands);
}

static bool is_time_literal(const BoundTerm *operand) {
    Moment moment;
    TRY(term_is_constant_string(operand));
    Text text = operand->expr->low.text;
    return (memchr(text.data, '-', text.size) || memchr(text.data, ':', text.size)) &&
           parse_time_literal(text, &moment);
}

// `code >= 'A'` asks for the order of text.
static bool is_word_literal(const BoundTerm *operand) {
    return term_is_constant_string(operand) && operand->expr->low.text.size &&
           (unsigned char)operand->expr->low.text.data[0] > '9';
}

bool heed_text_doubts(Binder *binder, const Syntax *syntax, BoundTerm *operands) {
    bool orders = syntax->kind >= SYNTAX_LESS && syntax->kind <= SYNTAX_BETWEEN;
    bool meets_time = false;
    for (size_t i = 0; i < syntax->operand_count; i++) {
        meets_time |= is_time_literal(&operands[i]);
        orders &= term_family(&operands[i]) == FAMILY_TEXT && !is_word_literal(&operands[i]);
    }
    for (size_t i = 0; orders && i < syntax->operand_count; i++)
        TRY(check_has_text_order(operands[i].expr, binder->scope->schema, binder->error) ||
            blame(binder, &operands[i]));
    // A function of text takes `NA` as the text that it is.
    bool takes_text = syntax->kind == SYNTAX_CALL && function_takes_text(syntax->value);
    return !meets_time || takes_text || make_null(binder, syntax, operands);
}
