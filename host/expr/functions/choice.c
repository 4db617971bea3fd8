// CASE, and the functions that choose one of their arguments.
#include "host/expr/binder.h"
#include "host/expr/functions/function.h"
#include "host/expr/text_doubts.h"

// The argument whose type the others adapt to. A literal is the last choice, since it can be read
// as another type.
static const BoundTerm *model_of(const BoundTerm *arguments, size_t count) {
    const BoundTerm *model = NULL;
    for (size_t i = 0; i < count; i++)
        if (!term_is(&arguments[i], TYPE_NULL) &&
            (!model || !model->expr || term_is_constant_string(model)))
            model = &arguments[i];
    return model;
}

// The type that holds both. For exact numbers it gives only the scale: the caller takes the
// precision from the bounds.
static Type shared_type(Type a, Type b) {
    if (type_domain(a) == DOMAIN_TEXT)
        return a.kind == TYPE_BINARY ? a : b;
    if (type_is_temporal(a)) {
        Type finer = nanoseconds_per_unit(a) <= nanoseconds_per_unit(b) ? a : b;
        finer.label = a.label ? a.label : b.label;
        return finer;
    }
    if (a.kind == b.kind && a.kind != TYPE_DECIMAL)
        return a;
    return (Type){TYPE_DECIMAL, DECIMAL_MAX_DIGITS, MAX(a.scale, b.scale), NULL};
}

static bool shared_type_of(Binder *binder, BoundTerm *arguments, size_t count, const char *verb,
                           Type *type) {
    const BoundTerm *model = model_of(arguments, count);
    bool real = false;
    for (size_t i = 0; i < count; i++) {
        if (!term_is(&arguments[i], TYPE_NULL))
            TRY(term_adapt(binder, &arguments[i], model, verb));
        real |= term_is_real(&arguments[i]);
    }
    *type = type_of(real ? TYPE_FLOAT64 : TYPE_NULL);
    for (size_t i = 0; i < count && !real; i++) {
        const Expr *expr = term_expr(binder, &arguments[i]);
        TRY(expr || fail_unless_widened(binder, model));
        if (expr->type.kind != TYPE_NULL)
            *type = type->kind == TYPE_NULL ? expr->type : shared_type(*type, expr->type);
    }
    return true;
}

// Dates and wall times are read in the zone of the first argument that has one.
static bool check_zone(Binder *binder, const BoundTerm *arguments, size_t count) {
    const Expr *zoned = NULL;
    for (size_t i = 0; i < count && !zoned; i++)
        zoned = arguments[i].expr->type.label ? arguments[i].expr : NULL;
    for (size_t i = 0; zoned && i < count; i++)
        TRY(check_zone_between(binder, zoned, arguments[i].expr));
    return true;
}

static bool is_typed_by_bounds(Type type) {
    return type_is_number(type) && type_domain(type) == DOMAIN_INTEGER && type.kind != TYPE_IPV4;
}

static const Expr *in_shared_type(Binder *binder, const BoundTerm *argument, Type type) {
    if (term_is(argument, TYPE_NULL)) {
        Expr *null = node_null(&binder->nodes, type, argument->expr);
        if (null)
            null->least = null->greatest = 0;
        return is_typed_by_bounds(type) ? with_bounds(null, 0, 0, type.scale) : null;
    }
    if (type_domain(type) == DOMAIN_REAL)
        return term_real(binder, argument);
    return in_finer_units(binder, EXPR_MULTIPLY,
                          time_like(binder, term_expr(binder, argument), type), type);
}

// The values to choose among, all in one domain and unit.
typedef struct Alternatives {
    const Expr **values;
    Type type;
    bool are_durations; // and so seconds for now
} Alternatives;

static bool unify(Binder *binder, const BoundTerm *given, size_t count, const char *verb,
                  Alternatives *choices) {
    BoundTerm *terms = ARENA_ARRAY(binder->scratch, BoundTerm, count, binder->error);
    TRY(terms &&
        (choices->values = ARENA_ARRAY(binder->scratch, const Expr *, count, binder->error)));
    memcpy(terms, given, count * sizeof *terms);
    TRY(durations_to_seconds(binder, terms, count, &choices->are_durations) &&
        shared_type_of(binder, terms, count, verb, &choices->type));
    TRY(!choices->type.label || check_zone(binder, terms, count));
    for (size_t i = 0; i < count; i++)
        TRY(choices->values[i] = in_shared_type(binder, &terms[i], choices->type));
    return true;
}

static bool set_chosen(Binder *binder, const Alternatives *choices, const Expr *chosen,
                       BoundTerm *result) {
    return term_set(binder, result, choices->are_durations ? as_duration(binder, chosen) : chosen);
}

static const Expr *first_present(Binder *binder, const Expr *first, const Expr *next, Type type) {
    Expr *node = node_binary(&binder->nodes, EXPR_COALESCE, type, first, next);
    TRY(node && with_bounds(node, MIN(first->least, next->least),
                            MAX(first->greatest, next->greatest), type.scale));
    if (is_typed_by_bounds(type))
        return with_exact_type(node);
    node->type = type;
    return node;
}

static bool bind_coalesce(Binder *binder, const Call *call, BoundTerm *result) {
    Alternatives choices;
    TRY(unify(binder, call->arguments, call->count, "coalesce", &choices));
    const Expr *first = choices.values[0];
    for (size_t i = 1; i < call->count; i++)
        TRY(first = first_present(binder, first, choices.values[i], choices.type));
    return set_chosen(binder, &choices, first, result);
}

// ---- CASE and nullif

// Each branch is coalesce(value WHEN condition, the rest UNLESS condition).
bool bind_case(Binder *binder, const BoundTerm *operands, BoundTerm *result) {
    Builder *nodes = &binder->nodes;
    bool has_subject = result->syntax->kind == SYNTAX_CASE_OF;
    const BoundTerm *subject = operands;
    operands += has_subject;
    size_t count = result->syntax->operand_count - has_subject, branches = count / 2;
    BoundTerm *values = ARENA_ARRAY(binder->scratch, BoundTerm, count - branches, binder->error);
    TRY(values);
    for (size_t i = 0; i < count - branches; i++)
        values[i] = operands[MIN(2 * i + 1, count - 1)];
    Alternatives choices;
    TRY(unify(binder, values, count - branches, "choose between", &choices));
    const Expr *rest = count % 2 ? choices.values[branches] : NULL;
    for (size_t i = branches; i--;) {
        const Expr *condition = has_subject ? bind_sameness(binder, *subject, operands[2 * i])
                                            : term_truth(binder, &operands[2 * i]);
        const Expr *taken = node_or_null(nodes, EXPR_WHEN, choices.values[i], condition);
        TRY(taken);
        if (rest && choices.values[i]->kind != EXPR_CONSTANT)
            TRY(rest = node_or_null(nodes, EXPR_UNLESS, rest, condition));
        TRY(rest = rest ? first_present(binder, taken, rest, choices.type) : taken);
    }
    return set_chosen(binder, &choices, rest, result);
}

static bool bind_nullif(Binder *binder, const Call *call, BoundTerm *result) {
    const BoundTerm *value = call->arguments, *unwanted = value + 1;
    const Expr *expr = term_expr(binder, value);
    TRY(expr);
    if (value->syntax->kind == SYNTAX_NULL || unwanted->syntax->kind == SYNTAX_NULL)
        return term_set(binder, result, expr);
    return (result->expr = node_or_null(&binder->nodes, EXPR_UNLESS, expr,
                                        bind_sameness(binder, *value, *unwanted)));
}

// ---- least and greatest

const Expr *extreme(Binder *binder, bool is_greatest, const Expr *a, const Expr *b, Type type) {
    Builder *nodes = &binder->nodes;
    const Type truth = type_of(TYPE_BOOL);
    const Expr *lower = is_greatest ? a : b, *higher = is_greatest ? b : a;
    const Expr *b_wins = node_binary(nodes, EXPR_LESS, truth, lower, higher);
    if (type_domain(type) == DOMAIN_REAL)
        b_wins = node_join(nodes, EXPR_OR, b_wins, node_unary(nodes, EXPR_IS_NAN, truth, higher));
    const Expr *winner = first_present(binder, node_or_null(nodes, EXPR_WHEN, b, b_wins), a, type);
    return first_present(binder, winner, b, type);
}

static bool bind_extreme(Binder *binder, const Call *call, bool is_greatest, BoundTerm *result) {
    Alternatives choices;
    TRY(unify(binder, call->arguments, call->count, "compare", &choices));
    const Expr **values = choices.values;
    for (size_t i = 0; type_domain(choices.type) == DOMAIN_TEXT && i < call->count; i++)
        TRY(check_has_text_order(values[i], binder->scope->schema, binder->error) ||
            blame(binder, &call->arguments[i]));
    // As a tournament, so that many arguments do not nest deeply.
    for (size_t step = 1; step < call->count; step *= 2)
        for (size_t i = 0; i + step < call->count; i += 2 * step)
            TRY(values[i] =
                    extreme(binder, is_greatest, values[i], values[i + step], choices.type));
    return set_chosen(binder, &choices, values[0], result);
}

static bool bind_least(Binder *binder, const Call *call, BoundTerm *result) {
    return bind_extreme(binder, call, false, result);
}

static bool bind_greatest(Binder *binder, const Call *call, BoundTerm *result) {
    return bind_extreme(binder, call, true, result);
}

const Function CHOICE_FUNCTIONS[] = {
    {"coalesce", "a, b, ...", "The first argument that is not NULL, in a type that suits them all",
     1, ANY_NUMBER, bind_coalesce, .alias = "ifnull", .takes_null = true},
    {"nullif", "a, b", "NULL where they are equal, and else a", 2, 2, bind_nullif,
     .takes_null = true},
    {"least", "a, b, ...", "The least argument that is not NULL", 1, ANY_NUMBER, bind_least,
     .takes_null = true},
    {"greatest", "a, b, ...", "The greatest one; for both, NaN is above all numbers", 1, ANY_NUMBER,
     bind_greatest, .takes_null = true},
    {0},
};
