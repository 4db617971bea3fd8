// Finds the function of a call, and checks what is the same for all of them.
#include "host/expr/functions/function.h"

#include <strings.h>

#include "host/expr/binder.h"
#include "host/expr/excerpt.h"
#include "host/expr/function_ops.h"

const Function *function_at(size_t index) {
    static const Function *const tables[] = {NUMBER_FUNCTIONS, CHOICE_FUNCTIONS, TEXT_FUNCTIONS,
                                             TIME_FUNCTIONS};
    for (size_t table = 0; table < COUNT_OF(tables); table++)
        for (const Function *function = tables[table]; function->name; function++)
            if (index-- == 0)
                return function;
    return NULL;
}

const Function *function_named(const char *name) {
    const Function *function = NULL;
    for (size_t i = 0; (function = function_at(i)); i++)
        if (!strcasecmp(name, function->name) ||
            (function->alias && !strcasecmp(name, function->alias)))
            break;
    return function;
}

bool function_takes_text(const char *name) {
    const Function *named = function_named(name);
    for (const Function *function = TEXT_FUNCTIONS; function->name; function++)
        if (function == named)
            return true;
    return false;
}

static bool fail_unknown(Binder *binder, const char *name) {
    const char **names = NULL;
    size_t count = 0;
    for (; function_at(count); count++) {
        TRY(ARENA_GROW(binder->scratch, names, count, binder->error));
        names[count] = function_at(count)->name;
    }
    Excerpt typed = excerpt_of(text_of(name));
    const char *nearest = nearest_name(name, names, count);
    if (nearest)
        return FAIL(binder->error, "there is no function '%s'; did you mean '%s'?", typed.text,
                    nearest);
    error_set(binder->error, "there is no function '%s'; there are", typed.text);
    for (size_t i = 0; i < count; i++)
        error_append(binder->error, "%s %s", i ? "," : "", names[i]);
    return false;
}

static bool check_arity(const Function *function, size_t count, Error *error) {
    uint32_t least = function->least_arguments, most = function->most_arguments;
    if (count >= least && count <= most)
        return true;
    uint32_t limit = count < least ? least : most;
    const char *side = least == most ? "" : count < least ? "at least " : "at most ";
    if (limit == 1)
        return FAIL(error, "%s takes %sone argument, not %zu", function->name, side, count);
    return FAIL(error, "%s takes %s%u arguments, not %zu", function->name, side, limit, count);
}

bool bind_call(Binder *binder, const Syntax *syntax, BoundTerm *arguments, BoundTerm *result) {
    const Call call = {function_named(syntax->value), arguments, syntax->operand_count};
    if (!call.function)
        return fail_unknown(binder, syntax->value);
    TRY(check_arity(call.function, call.count, binder->error));
    for (size_t i = 0; i < call.count && !call.function->takes_null; i++)
        if (term_is(&arguments[i], TYPE_NULL))
            return (result->expr = arguments[i].expr);
    TRY(call.function->bind(binder, &call, result));
    return !result->expr || term_set(binder, result, folded(binder, result->expr));
}

// ---- Ops that ascend

static Value op_result(const Expr *call, Scalar argument) {
    const Expr *operand = call->operands[0];
    Domain domain = type_domain(operand->type);
    if (call->function->takes_int64) // loose bounds may lie outside what the op takes
        argument.integer = MIN(MAX(argument.integer, operand->least), operand->greatest);
    return function_unary(call->function->op, domain == DOMAIN_REAL ? VALUE_REAL : VALUE_WIDE,
                          value_of_scalar(domain, argument), value_of_wide(call->low.integer));
}

Extent ascending_extent(const Expr *call, const Extent *argument) {
    Domain domain = type_domain(call->type);
    Value least = op_result(call, argument->least), greatest = op_result(call, argument->greatest);
    Extent extent = extent_of_domain(domain);
    // An op that can fail takes a real. Infinity may pass it, but then hides the values that do
    // not.
    extent.may_overflow =
        call->function->may_fail && (least.flags || greatest.flags || isinf(argument->least.real) ||
                                     isinf(argument->greatest.real));
    if (extent.may_overflow)
        return extent;
    if (domain == DOMAIN_REAL)
        return (Extent){.has_values = true,
                        .may_be_nan = argument->may_be_nan,
                        .least.real = value_real(least),
                        .greatest.real = value_real(greatest)};
    extent = extent_of_integers(value_wide(least), value_wide(greatest));
    extent.may_overflow = argument->may_be_nan;
    return extent;
}

const Expr *ascending_call(Binder *binder, const Function *function, const Expr *argument,
                           Scalar parameter) {
    assert(function->ascends);
    Expr *node = node_call(&binder->nodes, function, type_of(TYPE_INT64), argument);
    TRY(node);
    node->low = parameter;
    Extent any = type_domain(argument->type) == DOMAIN_REAL
                     ? extent_of_domain(DOMAIN_REAL)
                     : extent_of_integers(argument->least, argument->greatest);
    any = ascending_extent(node, &any);
    return with_bounds(node, any.least.integer, any.greatest.integer, 0);
}
